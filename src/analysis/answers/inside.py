"""What happened inside the runs that saved raw samples?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from analysis.answers.capacity.knee import knee_of
from analysis.formulas.steady import TOLERANCE, SteadyState, steady_state
from analysis.measures.inside.run import NoTimeline, RunInside, look_inside
from analysis.measures.runs import Measurements, once

MOST_CHARTED = 6
_SETTLING_SHARE = 0.1
_FLATTERING_SHARE = 0.01


class EndToEnd(NamedTuple):
    """Runs of the same load, laid one after another without the pauses between them."""

    runs: tuple[str, ...]
    starts: tuple[int, ...]
    """Each run's first index in `medians_ms`."""
    bucket_s: float
    medians_ms: tuple[float | None, ...]
    steady: SteadyState
    flat_alone: frozenset[str]
    """The runs that show no step by themselves."""
    left_out: tuple[str, ...]
    """The other runs that came between these."""
    unlike_rates_per_s: tuple[float, float] | None
    """The lowest and highest rate offered, where they differ by more than the tolerance."""

    @property
    def steady_from(self) -> tuple[str, float] | None:
        """The run in which the steady part begins, and the seconds into it."""
        start = self.steady.start
        if start is None:
            return None
        run, first = [pair for pair in zip(self.runs, self.starts, strict=True) if pair[1] <= start][-1]
        return run, (start - first) * self.bucket_s


class Skipped(NamedTuple):
    """A run whose raw samples give no timeline."""

    id: str
    cause: NoTimeline
    sampled_instances: int
    instances: int


class Flattered(NamedTuple):
    """A run whose dropped iterations would have met the system at its slowest: coordinated omission."""

    run: RunInside
    dropped_share: float
    p95_ms: float

    @property
    def vouched_share(self) -> float:
        """The share of the planned load that is known to have been faster than the p95."""
        return 0.95 * (1 - self.dropped_share)


@dataclass(frozen=True)
class InsideFigures:
    runs: tuple[RunInside, ...]
    skipped: tuple[Skipped, ...]
    end_to_end: EndToEnd | None
    flattered: tuple[Flattered, ...]
    """Those that dropped most come first."""
    settled_late: tuple[RunInside, ...]
    unsettled: tuple[RunInside, ...]
    lacking_trend: Mapping[str, str]
    """By run, the latency trend that was asked for and that its samples lack."""
    damaged: tuple[str, ...]
    interrupted: tuple[str, ...]
    unsampled: tuple[str, ...]

    @property
    def has_uncharted(self) -> bool:
        return len(self.runs) > MOST_CHARTED

    def most_telling(self, count: int) -> list[RunInside]:
        """The runs with most to show, in their own order: ramps, trouble in measured runs, then the rest."""
        ranked = sorted(self.runs, key=_interest, reverse=True)[:count]
        return [run for run in self.runs if any(run is chosen for chosen in ranked)]


@once
def figures(measured: Measurements) -> InsideFigures:
    """Each sampled run's median latency over time, judged by `steady_state`, and then all runs end to end."""
    session = measured.session
    sampled = [run for run in session.runs if run.raw]
    looked = {
        run.id: look_inside(run.evidence, run.load, knee_of(run, session.manifest))
        for run in measured.runs
        if run.evidence.raw
    }
    runs = tuple(found for found in looked.values() if isinstance(found, RunInside))
    wanted = {run.id: run.latency_metric for run in sampled}
    judged = [run for run in runs if run.load.role == "measured"]
    return InsideFigures(
        runs=runs,
        skipped=tuple(
            Skipped(run.id, cause, len(run.raw), run.report.instances if run.report else len(run.raw))
            for run in sampled
            if not isinstance(cause := looked[run.id], RunInside)
        ),
        end_to_end=_end_to_end(runs, measured) if session.order_is_known else None,
        flattered=_flattered(runs, min(_FLATTERING_SHARE, session.manifest.rules.max_dropped)),
        settled_late=tuple(filter(_settled_late, judged)),
        unsettled=tuple(run for run in judged if run.steady.kind in ("slowdown", "no steady state")),
        lacking_trend={run.id: wanted[run.id] for run in runs if run.latency_metric != wanted[run.id]},
        damaged=tuple(
            run.id for run in sampled if any(p.fact("cut_short") or p.fact("damaged_lines") for p in run.raw)
        ),
        interrupted=tuple(run.id for run in sampled if run.report and run.report.interrupted),
        unsampled=tuple(run.id for run in session.runs if not run.raw),
    )


def _flattered(runs: Sequence[RunInside], allowed_share: float) -> tuple[Flattered, ...]:
    found = (
        Flattered(run, share, run.whole.p95_ms.value)
        for run in runs
        if run.whole and (share := run.load.dropped_share) and share > allowed_share
    )
    return tuple(sorted(found, key=lambda one: -one.dropped_share))


def _settled_late(run: RunInside) -> bool:
    from_s = run.steady_from_s
    return run.steady.kind == "warmup" and from_s is not None and from_s > _SETTLING_SHARE * run.load_s


def _interest(run: RunInside) -> tuple[bool, ...]:
    troubled = bool(run.stalls) or run.load.verdict != "valid" or run.steady.kind not in ("flat", "unknown")
    measured = run.load.role == "measured"
    return bool(run.knee), troubled and measured, troubled, measured


def _end_to_end(runs: Sequence[RunInside], measured: Measurements) -> EndToEnd | None:
    """The runs of the commonest configuration, set rate and metric. Another would look like a change."""
    by_id = {run.id: run for run in measured.runs}
    even = [run for run in runs if not run.knee and run.load.role != "control"]

    def setting(run: RunInside) -> tuple[object, ...]:
        return by_id[run.id].configuration, by_id[run.id].evidence.rate_per_s, run.latency_metric

    judged = [run for run in even if run.load.role == "measured"] or even
    if not judged:
        return None
    usual = mode(map(setting, judged))
    alike = [run for run in even if setting(run) == usual]
    bucket_s = max((run.bucket_s for run in alike), default=0)
    if len(alike) < 2 or any(bucket_s not in run.medians_ms for run in alike):
        return None
    medians_ms: list[float | None] = []
    starts = []
    for run in alike:
        starts.append(len(medians_ms))
        medians_ms += run.medians_ms[bucket_s]
    ids, order = tuple(run.id for run in alike), list(by_id)
    loads = [by_id[run.id].workload for run in alike]
    # Looping users start fewer iterations as the system slows, which is no other load.
    rates = [rate for load in loads if load.model != "closed" and (rate := load.rate_per_s or load.offered_per_s)]
    unlike = len(rates) == len(alike) and max(rates) > (1 + TOLERANCE) * min(rates)
    return EndToEnd(
        runs=ids,
        starts=tuple(starts),
        bucket_s=bucket_s,
        medians_ms=tuple(medians_ms),
        steady=steady_state(medians_ms),
        flat_alone=frozenset(run.id for run in alike if run.steady.kind == "flat"),
        left_out=tuple(run for run in order[order.index(ids[0]) : order.index(ids[-1])] if run not in ids),
        unlike_rates_per_s=(min(rates), max(rates)) if unlike else None,
    )
