"""One run: the opening readings, the load, the closing readings and the wait for the backlog."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from analysis import phrases
from analysis.capture.interrupts import Interrupts
from analysis.capture.load import Limits, run_load
from analysis.capture.load_command import LoadCommand
from analysis.capture.preflight import Preflight
from analysis.capture.run_folder import RunFolder, stamp
from analysis.capture.sampler import Sampler
from analysis.capture.sources import Probe
from analysis.capture.steps import StepOutcome, attempt
from analysis.session.manifest.keys import Manifest

_PATIENCE_STEPS = 3
"""How many step timeouts the command gets to stop, and an unreadable backlog to come back."""
_TELL_BACKLOG_EVERY_S = 10


class Recorded(NamedTuple):
    """`halt` says why no further run should follow this one."""

    halt: str | None
    problems: tuple[str, ...]
    may_lack_result: bool = False
    """The command is of no tool that we know, and it succeeded."""


@dataclass(frozen=True)
class Recorder:
    """What stays the same from run to run."""

    command: LoadCommand
    manifest: Manifest
    interrupts: Interrupts
    tell: Callable[[str], None]

    def record(self, path: Path, checked: Preflight, facts: Mapping[str, object]) -> Recorded:
        """Record a run into the new folder `path`. `facts` go into its times file."""
        capture, sources = self.manifest.capture, checked.sources
        folder = RunFolder(path)
        exit_key = "k6_exit" if self.command.tool == "k6" else "exit_code"
        times = {"start": stamp(time.time()), "end": "-", exit_key: "-", **facts}
        _save_times(folder, times)
        _save(folder, "before", {probe: checked.outcomes[probe] for probe in sources.probes})
        if folder.lost:
            return Recorded("its files cannot be written", tuple(_problems(folder, {}, [])))

        samplers = {watch: Sampler(watch, folder, capture.step_timeout_s) for watch in sources.watches}
        for sampler in samplers.values():
            sampler.start()
        limits = Limits(capture.load_timeout_s, self.manifest.load.duration_s, self._patience_s)
        ending = run_load(self.command, folder, limits, self.interrupts, self.tell)
        for watch in sources.during_load:
            samplers[watch].stop()
        exit_code = "-" if ending.exit_code is None else ending.exit_code
        times |= {"end": stamp(ending.ended_s), exit_key: exit_code, "stopped_short": int(bool(ending.stopped))}
        _save_times(folder, times)
        if ending.summary:
            folder.save("summary.json", ending.summary.saved)
        closing = self._read_closing(folder, [probe for probe in sources.probes if "{phase}" in probe.file])

        halt = ending.stopped
        if sources.backlog and capture.settle_s and not halt:
            halt = self._wait_for_drain(samplers[sources.backlog], ending.ended_s)
            closing |= self._read_again(folder, [probe for probe in closing if probe.grows_after_load])
        for sampler in samplers.values():
            sampler.stop()
        for probe in [probe for probe in closing if probe.lag_s and capture.settle_s and not halt]:
            self._wait_until(ending.ended_s + probe.lag_s, f"Waiting for the counters of {probe.what} to catch up.")
            closing |= self._read_again(folder, [probe])
        for sampler in samplers.values():
            sampler.join()
        problems = list(_problems(folder, closing, samplers.values()))
        if ending.summary and ending.summary.failure:
            problems.insert(0, f"{ending.summary.failure}.")
        halt = halt or ("its files cannot be written" if folder.lost else None)
        is_unknown_tool = self.command.tool == "the command" and not ending.summary
        return Recorded(halt, tuple(problems), is_unknown_tool and ending.exit_code == 0)

    @property
    def _patience_s(self) -> float:
        return _PATIENCE_STEPS * self.manifest.capture.step_timeout_s

    def _read(self, probes: Sequence[Probe]) -> dict[Probe, StepOutcome]:
        outcomes = attempt([probe.step for probe in probes], self.manifest.capture.step_timeout_s)
        return dict(zip(probes, outcomes, strict=True))

    def _read_closing(self, folder: RunFolder, probes: Sequence[Probe]) -> dict[Probe, StepOutcome]:
        """A closing reading cannot be taken tomorrow, so one that fails gets a second try."""
        outcomes = self._read(probes)
        _save(folder, "after", outcomes)
        if self.interrupts.count < 2:
            outcomes |= self._read_again(folder, [probe for probe in probes if outcomes[probe].failure])
        return outcomes

    def _read_again(self, folder: RunFolder, probes: Sequence[Probe]) -> dict[Probe, StepOutcome]:
        """Only a good reading replaces the one that is saved."""
        good = {probe: outcome for probe, outcome in self._read(probes).items() if not outcome.failure}
        _save(folder, "after", good)
        return good

    def _wait_until(self, time_s: float, reason: str) -> None:
        if time.time() < time_s:
            self.tell(reason)
        while time.time() < time_s and not self.interrupts.count:
            time.sleep(0.1)

    def _wait_for_drain(self, backlog: Sampler, ended_s: float) -> str | None:
        """Wait until the backlog has stayed at zero. Gives the reason if it did not."""
        settle_s, max_drain_s = self.manifest.capture.settle_s, self.manifest.rules.max_drain_s
        self.tell(f"Waiting for the backlog to stay at zero for {phrases.duration(settle_s)}.")
        seen, known_at_s, told_at_s = 0, ended_s, ended_s
        zero_since_s: float | None = None
        while not self.interrupts.count:
            time.sleep(0.1)
            for time_s, outcome in backlog.samples[seen:]:
                seen += 1
                if time_s < ended_s:
                    continue
                is_zero = not outcome.failure and float(outcome.text) == 0
                zero_since_s = (zero_since_s or time_s) if is_zero else None
                known_at_s = known_at_s if outcome.failure else time_s
                if zero_since_s and time_s - zero_since_s >= settle_s:
                    return None
                if time_s - known_at_s > self._patience_s:
                    return "its backlog cannot be read"
                if not is_zero and time_s - ended_s > max_drain_s:
                    return f"its backlog did not clear within {phrases.duration(max_drain_s)}"
                if time_s - told_at_s >= _TELL_BACKLOG_EVERY_S:
                    told_at_s = time_s
                    self.tell(f"Backlog after {time_s - ended_s:.0f} s: {outcome.text or 'unknown'}")
        return "the wait for its backlog was interrupted"


def _save(folder: RunFolder, phase: str, outcomes: Mapping[Probe, StepOutcome]) -> None:
    for probe, outcome in outcomes.items():
        folder.save(probe.file.format(phase=phase), outcome.saved)


def _save_times(folder: RunFolder, times: Mapping[str, object]) -> None:
    folder.save("times.tsv", "".join(f"{key}\t{value}\n" for key, value in times.items()))


def _problems(folder: RunFolder, closing: Mapping[Probe, StepOutcome], samplers: Iterable[Sampler]) -> Iterator[str]:
    for probe, outcome in closing.items():
        if outcome.failure:
            yield f"{probe.what}: the closing reading failed: {outcome.failure}."
    for sampler in samplers:
        reasons = Counter(outcome.failure for _, outcome in sampler.samples if outcome.failure)
        if reasons:
            share = f"{reasons.total()} of {phrases.counted(len(sampler.samples), 'sample')}"
            yield f"{sampler.watch.probe.what}: {share} failed: {reasons.most_common(1)[0][0]}."
    for name, reason in folder.lost.items():
        yield f"Cannot write {folder.path / name}: {reason}."
