"""Runs in a row: warm-ups until the system is ready, then measured runs with their retries."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from analysis import phrases
from analysis.capture.preflight import Outlook, describe, disk_outlook, preflight
from analysis.capture.recorder import Recorder
from analysis.capture.run_folder import check_id, is_taken
from analysis.capture.sources import Sources

Result = Literal["done", "gave up", "halted"]
_NO_RESULT = "It has no verdict, because the command left no result that Loadbook reads. Have it write one into {run}."


class RunOutcome(NamedTuple):
    """`ready` is whether the run meets the warm-up rule."""

    verdict: Literal["valid", "invalid", "unknown"]
    ready: bool
    sentence: str
    lacks_result: bool = False


class Judge(Protocol):
    """The analysis, which capture itself never does."""

    def verdict(self, run_id: str) -> RunOutcome: ...
    def outlook(self) -> Outlook: ...


@dataclass
class Campaign:
    """Records runs into `session`, and says how each went."""

    session: Path
    sources: Sources
    recorder: Recorder
    judge: Judge
    say: Callable[[str], None]
    facts: Mapping[str, object]
    """For each run's times file."""
    _described: bool = field(default=False, init=False)

    def record(self, first_id: str | None, role: str | None, until_warm: bool, repeat: int | None) -> Result:
        """Warm-ups, `repeat` valid runs, or both. With neither, one run, whatever its verdict."""
        if first_id:  # refused now, and not after the warm-up runs
            check_id(self.session, next(self._ids(first_id, None, numbered=(repeat or 1) > 1)))
        if not (until_warm or repeat):
            return "done" if self._run(next(self._ids(first_id, role)), role, needs_verdict=False) else "halted"
        result = self._until_warm(None if repeat else first_id) if until_warm else "done"
        return self._repeat(repeat, first_id, role or "measured") if repeat and result == "done" else result

    def _until_warm(self, first_id: str | None) -> Result:
        """Warm-up runs, until one meets the readiness rule or `max_warmups` are spent."""
        allowed, ids = self.recorder.manifest.rules.max_warmups, self._ids(first_id, "warmup")
        for _ in range(allowed):
            run_id = next(ids)
            if not (verdict := self._run(run_id, "warmup")):
                return "halted"
            if verdict.ready:
                self.say(f"The system is warm after {run_id}.")
                return "done"
        spent = phrases.counted(allowed, "warm-up run")
        self.say(f"Not warm after {spent}. Lower the rate, or raise rules.max_warmups.")
        return "gave up"

    def _repeat(self, wanted: int, first_id: str | None, role: str) -> Result:
        """`wanted` valid runs. Invalid ones are kept, and made up for `max_retries` times in all."""
        allowed = wanted + self.recorder.manifest.rules.max_retries
        valid, tried, ids = 0, 0, self._ids(first_id, role, numbered=wanted > 1)
        while valid < wanted and tried < allowed:
            if not (verdict := self._run(next(ids), role)):
                return "halted"
            tried += 1
            valid += verdict.verdict == "valid"
        spent = f" {wanted} were wanted, but max_retries is spent." if valid < wanted else ""
        self.say(f"{valid} of {phrases.counted(tried, 'run')} valid.{spent}")
        return "done" if valid == wanted else "gave up"

    def _ids(self, first_id: str | None, role: str | None, *, numbered: bool = False) -> Iterator[str]:
        """`first_id` and the free ids after it: m3, m4; or spread, spread-r2. Default: w1, m1 or c1 on."""
        stem, number, width = (role or "measured")[0], 1, 1
        if first_id:
            parts = re.fullmatch(r"(.*?)(\d+)", first_id)
            stem, number = (parts[1], int(parts[2]) + 1) if parts else (f"{first_id}-r", 2)
            width = len(parts[2]) if parts else 1
            yield first_id if parts or not numbered else f"{stem}1"
        following = (f"{stem}{n:0{width}}" for n in count(number))
        yield from (run_id for run_id in following if not is_taken(self.session, run_id))

    def _run(self, run_id: str, role: str | None, *, needs_verdict: bool = True) -> RunOutcome | None:
        """None when nothing should follow: another run would go the same way, or start unclean."""
        check_id(self.session, run_id)
        recorder, manifest = self.recorder, self.recorder.manifest
        recorder.command.check_outputs(self.session / run_id)
        outlook = self.judge.outlook()
        checked = preflight(self.sources, manifest.capture.step_timeout_s, manifest.disk.path)
        holds, on_disk = disk_outlook(checked.space, outlook) if checked.space else (None, "")
        if not self._described:
            outlook = outlook._replace(has_warmup=outlook.has_warmup or role == "warmup")
            self.say("\n  ".join(filter(None, ["Preflight", *describe(checked, outlook), on_disk])))
            self._described = True
        elif holds is False:
            self.say(on_disk)
        if recorder.interrupts.count:
            self.say(f"Interrupted before {run_id} began.")
            return None

        recorder.tell(f"Recording {self.session / run_id}")
        recorded = recorder.record(self.session / run_id, checked, {**self.facts, **({"role": role} if role else {})})
        for problem in recorded.problems:
            recorder.tell(problem)
        verdict = self.judge.verdict(run_id)
        evidence_only = recorded.may_lack_result and verdict.lacks_result
        self.say(f"{run_id}: saved. {_NO_RESULT}" if evidence_only else verdict.sentence)
        is_stuck = verdict.verdict == "unknown" and (needs_verdict or not evidence_only)
        halt = recorded.halt or ("it gave no result to judge" if is_stuck else None)
        if halt:
            self.say(f"Stopped at {run_id}, because {halt}.")
        return None if halt else verdict
