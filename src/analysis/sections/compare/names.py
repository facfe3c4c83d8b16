"""What each compared measure is called, and how its figures are written."""

from analysis.answers.compare.measures import Measure
from analysis.answers.compare.sides import Load
from analysis.formulas.change import Interval
from analysis.noun import Noun
from analysis.phrases import counted, number, percent

# `{one}` and `{many}` stand for the session's unit of load.
_NAMES_AND_UNITS = {
    "requests_per_s": ("throughput", "requests/s"),
    "accepted_per_s": ("throughput of successes", "{many}/s"),
    "latency_median_ms": ("median latency", "ms"),
    "latency_mean_ms": ("mean latency", "ms"),
    "latency_p95_ms": ("p95 latency", "ms"),
    "requests_p95_ms": ("p95 latency", "ms"),
    "requests_ok_median_ms": ("median latency of successes", "ms"),
    "requests_ok_p95_ms": ("p95 latency of successes", "ms"),
    "trend_median_ms": ("the median of {subject}", "ms"),
    "trend_p95_ms": ("the p95 of {subject}", "ms"),
    "requests_failed_share": ("failed requests", "share"),
    "checks_failed_share": ("failed checks", "share"),
    "hold_ms": ("hold time", "ms"),
    "capacity_per_s": ("capacity", "acquisitions/s"),
    "acquisitions_per_order": ("acquisitions", "per {one}"),
    "bytes_per_order": ("disk growth", "bytes per {one}"),
    "counter_per_thousand": ("{subject}", "per 1,000 {many}"),
}


def name_of(measure: Measure) -> str:
    return _NAMES_AND_UNITS[measure.column][0].format(subject=measure.subject)


def unit_of(measure: Measure, load_unit: Noun) -> str:
    return _NAMES_AND_UNITS[measure.column][1].format(one=load_unit, many=load_unit.plural)


def load_name(load: Load) -> str:
    """`200 users`, or `30/s (pool=8)`."""
    if not load.amount:
        return load.variant or "an unknown load"
    amount = counted(load.amount, "user") if load.is_users else f"{number(load.amount)}/s"
    return f"{amount} ({load.variant})" if load.variant else amount


def figure(measure: Measure, value: float) -> str:
    """A measure's value, with no unit but a share's percent sign."""
    return percent(value) if measure.kind == "share" else number(round(value, 6))


def signed(share: float) -> str:
    return percent(rounded, signed=True) if (rounded := round(share, 3)) else "0%"


def between(interval: Interval) -> str:
    return " to ".join(map(signed, interval))
