"""One side of a comparison: which runs of a session count, and what each of them measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.errors import InputError
from analysis.methods.assessment import Assessment
from analysis.methods.counters import Count
from analysis.methods.run_load import RunLoad, RunVerdict
from analysis.phrases import listed


class Measure(NamedTuple):
    """`good` is the way in which it improves, or None for a counter whose name does not say."""

    key: str
    name: str
    unit: str
    good: Literal["up", "down"] | None

    @property
    def is_counter(self) -> bool:
        return self not in MEASURES


THROUGHPUT = Measure("accepted_per_s", "throughput", "orders/s", "up")
MEDIAN = Measure("latency_median_ms", "median latency", "ms", "down")
P95 = Measure("latency_p95_ms", "p95 latency", "ms", "down")
HOLD = Measure("hold_ms", "hold time", "ms", "down")
CAPACITY = Measure("capacity_per_s", "capacity", "acquisitions/s", "up")
ACQUISITIONS = Measure("acquisitions_per_order", "acquisitions", "per order", "down")
BYTES = Measure("bytes_per_order", "disk growth", "bytes per order", "down")
MEASURES = (THROUGHPUT, MEDIAN, P95, HOLD, CAPACITY, ACQUISITIONS, BYTES)


@dataclass(frozen=True)
class UsedRun:
    """A warm run that met no fault of the environment. `values` holds only what is known."""

    id: str
    verdict: RunVerdict
    planned_per_s: float | None
    pool_size: int | None
    accepted: float | None
    values: Mapping[Measure, float]
    counters_known: bool

    def value(self, measure: Measure) -> float | None:
        """A counter that a run's good scrapes lack never counted."""
        return self.values.get(measure, 0.0 if measure.is_counter and self.counters_known else None)


@dataclass(frozen=True)
class Side:
    """A session, or a group of its runs."""

    label: str
    session: str
    group: str | None
    digest: str
    evidence: frozenset[str]
    """The digests of the session's files, which a copy shares whatever its settings."""
    tried: tuple[RunLoad, ...]
    """The measured runs, or the group's: those of which the valid ones are a share."""
    used: tuple[UsedRun, ...]
    left_out: Mapping[str, str]
    """The other runs, each with the reason."""
    latency_metrics: frozenset[str]
    accepted_metrics: frozenset[str]

    @property
    def valid_runs(self) -> int:
        return sum(run.verdict == "valid" for run in self.tried)

    @property
    def valid_share(self) -> float | None:
        return self.valid_runs / len(self.tried) if self.tried else None

    @property
    def never_delivered(self) -> bool:
        """No run was valid, and neither missing evidence nor the environment accounts for that."""
        return {run.verdict for run in self.tried if not run.faults} == {"invalid"}

    @property
    def pool_sizes(self) -> list[int]:
        return sorted({run.pool_size for run in self.used if run.pool_size})

    @property
    def rates_per_s(self) -> list[float]:
        """The planned rates. Those worked out from counts differ by an iteration or two, and are one rate."""
        rates: list[float] = []
        for rate in sorted(run.planned_per_s for run in self.used if run.planned_per_s):
            if not rates or rate > rates[-1] * 1.01:
                rates.append(rate)
        return rates

    def values(self, measure: Measure) -> list[float]:
        return [value for run in self.used if (value := run.value(measure)) is not None]

    def shares_runs_with(self, other: "Side") -> list[str]:
        theirs = {run.id for run in other.used} if self.evidence == other.evidence else set()
        return [run.id for run in self.used if run.id in theirs]


def side_of(assessment: Assessment, label: str, group: str | None = None) -> Side:
    """Invalid runs are used too: a slowdown is what makes runs invalid, so leaving them out would hide it."""
    session, loads = assessment.session, assessment.load.runs
    members = _members(assessment, group)
    left_out = {loads[at].id: why for at in members if (why := _why_left_out(assessment, at))}
    used = [at for at in members if loads[at].id not in left_out]
    runs = [session.runs[at] for at in used]
    return Side(
        label=label,
        session=session.name,
        group=group,
        digest=session.digest,
        evidence=frozenset(source.digest for source in session.sources if source.use == "used"),
        tried=tuple(loads[at] for at in members if group or loads[at].role == "measured"),
        used=tuple(_measured(assessment, at) for at in used),
        left_out=left_out,
        latency_metrics=frozenset(run.latency_metric for run in runs if run.k6),
        accepted_metrics=frozenset(run.accepted_metric for run in runs if run.k6),
    )


def _members(assessment: Assessment, group: str | None) -> list[int]:
    """Each of the names, between commas, is a group, else a role, else a run."""
    runs = assessment.session.runs
    if not group:
        return list(range(len(runs)))

    def called(name: str) -> list[int]:
        found = (
            [at for at, run in enumerate(runs) if spelt(getattr(run, key) or "") == spelt(name.strip())]
            for spelt in (str, str.casefold)
            for key in ("group", "role", "id")
        )
        return next(filter(None, found), []) if name.strip() else []

    names = [group] if called(group) else group.split(",")
    if unknown := [name for name in names if not called(name)]:
        choices = dict.fromkeys(name for run in runs for name in (run.group, run.role) if name)
        raise InputError(
            f"The session {assessment.session.name} has no group, role or run called {unknown[0].strip()!r}. Choose "
            f"{listed(choices, 12, 'or')}, or runs between commas from {listed((run.id for run in runs), 20)}. "
            "Groups are set under `runs` in the manifest."
        )
    return sorted({at for name in names for at in called(name)})


def _why_left_out(assessment: Assessment, at: int) -> str | None:
    warmth = assessment.warmup.runs[at]
    return "environment fault" if assessment.load.runs[at].faults else None if warmth.warm else warmth.state


def _measured(assessment: Assessment, at: int) -> UsedRun:
    load, pool, counters = assessment.load.runs[at], assessment.pool.runs[at], assessment.counters.runs[at]
    figures = vars(load) | vars(pool) | vars(assessment.disk.runs[at])
    values = {measure: figures[measure.key] for measure in MEASURES}
    values |= {_counter(count): count.per_thousand_orders for count in counters.counts}
    return UsedRun(
        id=load.id,
        verdict=load.verdict,
        planned_per_s=load.planned_per_s,
        pool_size=pool.size,
        accepted=load.accepted,
        values={measure: value for measure, value in values.items() if value is not None and value >= 0},
        counters_known=not counters.gap and bool(load.accepted),
    )


def _counter(count: Count) -> Measure:
    return Measure(count.name, count.name, "per 1,000 orders", "down" if count.is_trouble else None)
