"""A summary's statistics: as each tool spells them, and as the samples that a reading keeps."""

import re
from collections.abc import Iterable, Mapping

from analysis.formulas.histogram import percentiles
from analysis.readers.generators.report import PERCENTS, Latency
from analysis.readers.sample import Sample

Stats = Mapping[str, float | None]
"""By a statistic's name. None is unknown."""

_PERCENTILE = re.compile(r"p?(\d+(?:[._]\d+)?)(?:th)?")


def percentiles_in(times_ms: Stats) -> dict[float, float | None]:
    """By percent, the times that a tool calls `95`, `95th`, `p97_5` or `median`. Its minimum and maximum are none."""
    named = ((found[1], time_ms) for name, time_ms in times_ms.items() if (found := _PERCENTILE.fullmatch(name)))
    by_percent = {float(percent.replace("_", ".")): time_ms for percent, time_ms in named}
    median = {50.0: times_ms["median"]} if "median" in times_ms else {}
    return {percent: time_ms for percent, time_ms in (by_percent | median).items() if 0 < percent < 100}


def latency_in(times_ms: Stats) -> Latency:
    """From a tool's `mean`, `min`, `max` and percentiles."""
    return Latency.of(
        times_ms.get("mean"), percentiles_in(times_ms) | {0: times_ms.get("min"), 100: times_ms.get("max")}
    )


def exact_latency(counts: Mapping[float, float]) -> Latency:
    """From how many requests took each time."""
    if not counts:
        return Latency()
    mean_ms = sum(time_ms * count for time_ms, count in counts.items()) / sum(counts.values())
    return Latency(mean_ms, *percentiles(counts, PERCENTS))


def percentile_stat(percent: float) -> str:
    return "med" if percent == 50 else f"p({percent:g})"


def total(counts: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    parts = list(counts)
    return None if None in parts else sum(filter(None, parts))


def samples_of(metric: str, stats: Stats, tags: Mapping[str, str] | None = None) -> list[Sample]:
    """The statistics that are known."""
    labels = dict(tags or {})
    return [Sample(metric, stat, labels, None, float(value)) for stat, value in stats.items() if value is not None]
