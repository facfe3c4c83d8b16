"""Which runs carried their load, and what that makes of the session."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

from analysis.measures.failures import deciding as deciding_threshold
from analysis.measures.load import RunLoad
from analysis.measures.runs import Measurements, once
from analysis.measures.tabulation import runs_table
from analysis.session.manifest.keys import Manifest
from analysis.session.model import tool_in

Verdict = Literal["pass", "fail", "unknown"]


class Decision(NamedTuple):
    """The session's verdict, with its cause and the runs that are to blame."""

    verdict: Verdict
    cause: Literal["passed", "run_failed", "run_undecided", "fault", "missing_evidence", "too_few", "none_carried"]
    runs: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class LoadResult:
    measurements: Measurements
    runs: tuple[RunLoad, ...]
    measured: tuple[RunLoad, ...]
    decision: Decision
    mixed: tuple[RunLoad, ...]
    """The sound, measured runs that have a repeat of the opposite verdict."""
    failed_checks_share: float | None
    """The highest of a run that passed although no threshold judged its checks, if it is over the limit on failures."""
    manifest: Manifest
    tool: str

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def planned(self) -> bool:
        """Whether every run that has counts had a set load to deliver."""
        counted = [run for run in self.runs if run.iterations is not None or run.planned]
        return bool(counted) and all(run.planned for run in counted)

    @property
    def marginal(self) -> bool:
        """Whether the same load gave both valid and invalid warm runs."""
        return bool(self.mixed)


@once
def figures(measured: Measurements) -> LoadResult:
    """Each run's verdict and the session's, which passes with `min_valid_runs` valid measured runs, none failed.

    It is unknown when missing evidence or a fault of the environment is all that stands in the way.
    """
    session = measured.session
    loads = tuple(run.load for run in measured.runs)
    deciding = tuple(load for load in loads if load.role == "measured")
    return LoadResult(
        measurements=measured,
        runs=loads,
        measured=deciding,
        decision=_decide(deciding, session.manifest.rules.min_valid_runs) if deciding else _decide_unmeasured(loads),
        mixed=_mixed(measured),
        failed_checks_share=max(_unjudged_check_failures(measured), default=None),
        manifest=session.manifest,
        tool=tool_in(session.runs),
    )


def _unjudged_check_failures(measured: Measurements) -> Iterator[float]:
    for run in measured.runs:
        if (report := run.evidence.report) and run.load.passed and run.load.role == "measured":
            share = report.checked.failed_share
            is_judged = deciding_threshold(run.load.thresholds, report.checks_metric)
            if share and share > measured.session.manifest.max_failed and not is_judged:
                yield share


def _decide(measured: Sequence[RunLoad], needed: int) -> Decision:
    valid = [load for load in measured if load.verdict == "valid"]
    # A ladder's top is meant to fall behind, so such a run fails nothing. But a script that never passed does,
    # even where another script's pass would be enough.
    passed = {load.workload.script for load in measured if load.passed}
    unexcused = {load.workload.script for load in measured} - passed if passed else set()
    judged = (load for load in measured if load.verdict != "invalid" or load.workload.script in unexcused)
    if failed := [load.id for load in judged if load.passed is False]:
        return Decision("fail", "run_failed", failed)
    undecided = [load.id for load in valid if load.passed is None]
    if undecided and sum(load.passed is not False for load in measured) >= needed:
        return Decision("unknown", "run_undecided", undecided)
    if len(valid) >= needed:
        return Decision("pass", "passed")
    excused = [load for load in measured if load.verdict != "valid" and load.passed is None]
    if len(valid) + len(excused) >= needed:
        ids = [load.id for load in excused]
        return Decision("unknown", "fault" if any(load.faults for load in excused) else "missing_evidence", ids)
    return Decision("fail", "too_few")


def _decide_unmeasured(loads: Sequence[RunLoad]) -> Decision:
    """Warm-ups and controls cannot pass a session. They fail it when each is known not to have carried its load."""
    if all(load.passed is False and not load.delivered for load in loads):
        return Decision("fail", "none_carried", [load.id for load in loads])
    return Decision("unknown", "missing_evidence")


def _mixed(measured: Measurements) -> tuple[RunLoad, ...]:
    runs = runs_table(measured)
    judged = runs["verdict"].where(runs["sound"] & runs["role"].eq("measured") & runs["verdict"].ne("unknown"))
    is_mixed = judged.notna() & judged.groupby(runs["repeat_set"]).transform("nunique").gt(1)
    return tuple(run.load for run in compress(measured.runs, is_mixed))
