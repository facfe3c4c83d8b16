"""What a load generator's module provides, and what all of them do alike to merge a run's outputs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from analysis.readers.documents import Document
from analysis.readers.generators.report import Ending, LoadReport, MetricKey, Metrics, Plan
from analysis.readers.generators.stats import percentile_stat
from analysis.readers.output import Output
from analysis.readers.raw.format import RawFormat
from analysis.readers.sample import RUN_FACTS, Reading

Facts = Mapping[str, float]
"""The stats of `RUN_FACTS`."""


class Mark(NamedTuple):
    """A figure on which all outputs of one execution agree, within `tolerance` (relative, or absolute near zero)."""

    value: float
    tolerance: float = 0


class Execution(NamedTuple):
    """All that one run left of its load generator."""

    instances: Sequence[Sequence[Reading]]
    """Each process's outputs, the most exact first."""
    pooled: Reading | None = None
    """The summary of several instances' raw samples taken together."""
    exit_code: int | None = None

    @property
    def outputs(self) -> list[Reading]:
        return [reading for outputs in self.instances for reading in outputs]

    @property
    def facts(self) -> list[Facts]:
        """Each instance's."""
        return [facts_of(*outputs) for outputs in self.instances]


class LongTable(NamedTuple):
    """A table that grows for as long as a test lasts, and so is abridged while it is read."""

    starts_so: Callable[[str], bool]
    abridged: Callable[[Iterable[str]], str]


@dataclass(frozen=True, kw_only=True)
class Generator:
    """A load generator. Its module makes one, and `registry.GENERATORS` lists it."""

    name: str
    formats: tuple[str, ...]
    """Those of its results, the most exact first."""
    noise_words: tuple[str, ...]
    """Words in a file's name that name the tool and not the run."""
    marks: Callable[[Reading], Mapping[str, Mark]]
    report: Callable[[Execution], LoadReport]
    own_names: str = ""
    """A pattern for what the tool itself puts in its results' paths, which names no run."""
    save_result: str = ""
    """How to make it save a result, as advice."""
    appends: bool = False
    """Several outputs in one file are several runs."""
    log_readers: tuple[Callable[[Output], list[Reading]], ...] = ()
    note_readers: tuple[Callable[[Output], list[Reading]], ...] = ()
    """For its reports among prose. A tool that `appends` needs none, since its log readers find them."""
    document_readers: tuple[Callable[[Document], list[Reading]], ...] = ()
    traces: Mapping[str, str] = field(default_factory=dict)
    """By format, a pattern that still tells it in JSON that does not parse."""
    raw: RawFormat | None = None
    """How to read its raw samples, if it saves any. The store does that, once for each file."""
    long_table: LongTable | None = None


def plain_ending(tool: str, exit_code: int) -> Ending:
    """What an exit code says when the tool gives it no meaning of its own."""
    return Ending(tool, "aborted", exit_code, "it failed or was killed") if exit_code else Ending(tool, "finished", 0)


def with_percentiles_named(execution: Execution, unnamed: Collection[str], usual: Sequence[float]) -> Execution:
    """Outputs in the `unnamed` formats only number their percentiles, which were read as the `usual` ones.

    The tool can be set to others. Where another output of the process says which, they are given those names.
    """

    def renamed(outputs: Sequence[Reading]) -> Sequence[Reading]:
        percents = next((reading.percents for reading in outputs if len(reading.percents) == len(usual)), usual)
        stats = dict(zip(map(percentile_stat, usual), map(percentile_stat, percents), strict=True))
        return [
            replace(reading, samples=tuple(s._replace(stat=stats.get(s.stat, s.stat)) for s in reading.samples))
            if reading.format in unnamed
            else reading
            for reading in outputs
        ]

    return execution._replace(instances=list(map(renamed, execution.instances)))


def metrics_of(*outputs: Reading) -> Metrics:
    """The first output's statistics, and those that only a later one has."""
    metrics: dict[MetricKey, dict[str, float]] = {}
    for reading in outputs:
        own: dict[MetricKey, dict[str, float]] = defaultdict(dict)
        for metric, stat, labels, _time_s, value in reading.samples:
            if metric != RUN_FACTS and isinstance(value, float):
                own[metric, tuple(sorted(labels.items()))][stat] = value
        metrics |= {key: stats | metrics.get(key, {}) for key, stats in own.items()}
    return metrics


def facts_of(*outputs: Reading, scenario: str | None = None) -> Facts:
    """Of a process, or of one of its scenarios. Each is from the first output that has it."""
    own = (sample for reading in reversed(outputs) for sample in reading.samples if sample.metric == RUN_FACTS)
    return {s.stat: s.value for s in own if isinstance(s.value, float) and s.labels.get("scenario") == scenario}


def joint(parts: Sequence[Facts], stat: str, combine: Callable[[list[float]], float]) -> float | None:
    """A figure of several parts together, which is known only if each part has it."""
    return combine([part[stat] for part in parts]) if parts and all(stat in part for part in parts) else None


def joint_plan(parts: Sequence[Facts]) -> Plan:
    """Of instances or scenarios that start together. Where their lengths differ, its rate is the mean over the longest.

    Ten a second for 5 s beside ten a second for 10 s plan 150 iterations, which is 15 a second for 10 s.
    """
    if len({part.get("start_offset_s", 0) for part in parts}) != 1:
        return Plan()
    rate_per_s, most, first = (joint(parts, stat, sum) for stat in ("planned_rate_per_s", "max_vus", "first_vus"))
    longest_s = joint(parts, "planned_duration_s", max) or None
    if len({part.get("planned_duration_s") for part in parts}) > 1:
        if not (rate_per_s and longest_s):
            return Plan()
        rate_per_s = sum(part["planned_rate_per_s"] * part["planned_duration_s"] for part in parts) / longest_s
    return Plan(rate_per_s, longest_s, most, first, joint(parts, "grace_s", min))


def stated_marks(family: str, tolerances: Mapping[tuple[str, str], float], reading: Reading) -> dict[str, Mark]:
    """The figures, by metric and statistic, that an output has. Only the tools of one `family` share marks."""
    metrics = {**metrics_of(reading), (RUN_FACTS, ()): facts_of(reading)}
    return {
        f"{family} {metric} {stat}": Mark(value, tolerance)
        for (metric, stat), tolerance in tolerances.items()
        if (value := metrics.get((metric, ()), {}).get(stat)) is not None
    }


def requests_in(reading: Reading) -> float | None:
    """How many requests an output counted, if its tool counts those and no iterations."""
    return metrics_of(reading).get(("requests", ()), {}).get("count")


def merged_metrics(execution: Execution) -> Metrics:
    """Outputs of one instance complete each other, and instances add up. Only raw samples give joint percentiles."""
    parts = [metrics_of(*outputs) for outputs in execution.instances]
    if len(parts) == 1:
        return parts[0]
    keys = dict.fromkeys(key for part in parts for key in part)
    added = {key: _added([part[key] for part in parts if key in part]) for key in keys}
    pooled = metrics_of(execution.pooled) if execution.pooled else {}
    return added | {key: {**stats, **added.get(key, {})} for key, stats in pooled.items()}


def _added(sides: Sequence[Mapping[str, float]]) -> dict[str, float]:
    rules: dict[str, Callable[[list[float]], float]] = dict.fromkeys(("count", "matches", "total", "value"), sum)
    rules |= {"min": sum, "max": sum} if "value" in sides[0] else {"min": min, "max": max}  # a gauge's ends add up
    added = {stat: value for stat, combine in rules.items() if (value := joint(sides, stat, combine)) is not None}
    if added.get("total"):
        added["rate"] = added["matches"] / added["total"]
    return added
