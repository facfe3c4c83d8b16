"""The growth of a pool's counters over one run, and the pool's size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from analysis.formulas.little import mean_hold_ms
from analysis.gap import Gap
from analysis.measures.differences import difference, values_of
from analysis.measures.faults import Fault
from analysis.measures.growth import Counters, Growth, growth, setting
from analysis.readers.sample import Labels
from analysis.session.evidence.pools import its_pool
from analysis.session.model import Run, Series, instance_of

_HOLD_TIMER = ("pool.hold_count", "pool.hold_ms_sum")
_OTHERS = ("pool.acquire_count", "pool.acquire_ms_sum", "pool.timeouts")


class Stuck(Gap):
    """The scrapes are sound, but connections never came back. That calls for other advice than a bad file does."""


def pool_usage(run: Run, faults: Sequence[Fault]) -> Growth | Gap:
    """How much the pool's timers grew, or why that is unknown."""
    wanted = Counters(_HOLD_TIMER, _OTHERS, keep=its_pool(run), born_at_zero=_born_late(run))
    return growth(run, faults, wanted, partial(_disbelieved, run))


def mean_ms(usage: Growth, timer: str) -> float | None:
    """Δsum ÷ Δcount of the `hold` or `acquire` timer, over all replicas."""
    count, total_ms = usage.total(f"pool.{timer}_count"), usage.total(f"pool.{timer}_ms_sum")
    return mean_hold_ms(total_ms, count) if count and total_ms is not None else None


def replica_holds_ms(usage: Growth) -> dict[Labels, float | None]:
    """Each replica's own hold time."""
    counts, sums_ms = (_by_replica(usage.amounts.get(metric, {})) for metric in _HOLD_TIMER)
    return {
        replica: mean_hold_ms(sums_ms[replica], count) if count and replica in sums_ms else None
        for replica, count in counts.items()
    }


def scraped_timeouts(run: Run) -> float | None:
    """The timeouts between the scrapes, which count even where the hold time is void."""
    grown = difference(run.pair("scrape"), "pool.timeouts", "scrape", its_pool(run))
    return None if isinstance(grown, Gap) else sum(grown.values())


def replica_sizes(run: Run, replicas: Sequence[Labels] = ()) -> dict[Labels, float]:
    """Each replica's size as the run ended. `replicas` that show none are taken to be like the others."""
    if any(gap.state == "void" for gap in run.pair("scrape").damaged.values()):
        return {}  # how many replicas the files hold is unclear
    sizes = _by_replica(setting(run, "pool.size", its_pool(run)))
    if len(sizes) < len(replicas):
        each = set(sizes.values()) or ({run.pool_size} if run.pool_size else set())
        return dict.fromkeys(replicas, each.pop()) if len(each) == 1 else {}
    return sizes


def resized(run: Run) -> tuple[float, float] | None:
    """A replica's size in the opening and the closing scrape, if they differ."""
    scrapes = run.pair("scrape")
    before, after = (values_of(side, "pool.size") for side in (scrapes.before, scrapes.after))
    own = [key for key in after if key in before and its_pool(run)(key)]
    return next(((before[key], after[key]) for key in own if before[key] != after[key]), None)


def _born_late(run: Run) -> list[Series]:
    """The timeout counters that begin after their export does. OpenTelemetry's is born at the first timeout."""
    return [
        timeouts
        for timeouts in run.series_of("pool.timeouts")
        if any(
            holds.labels == timeouts.labels
            and holds.times_s[0] < timeouts.times_s[0]
            and (holds.source == timeouts.source or holds.times_s[-1] == timeouts.times_s[-1])
            for holds in run.series_of("pool.hold_count")
        )
    ]


def _disbelieved(run: Run, usage: Growth) -> Gap | None:
    if usage.basis == "readings" and (gap := _opening_is_partial(run, usage)):
        return gap
    if not usage.total("pool.hold_count"):
        return Gap("void", "the pool lent no connection between the two readings; check `pool.name`", usage.sources)
    return None


def _opening_is_partial(run: Run, usage: Growth) -> Gap | None:
    """Why a timer that the opening scrape lacks did not start at zero: a pool registers its timers as it starts."""
    before = run.pair("scrape").before
    opened = values_of(before, "pool.hold_count").keys() & values_of(before, "pool.hold_ms_sum").keys()
    metrics = before.values if before else {}
    had_no_pool = "process.start_s" in metrics and not any(metric.startswith("pool.") for metric in metrics)
    if replica_holds_ms(usage).keys() - set(map(instance_of, opened)) and not had_no_pool:
        return Gap("unreadable", "the opening scrape lacks the pool's usage timer", usage.sources)
    return None


def _by_replica(values: Mapping[Labels, float]) -> dict[Labels, float]:
    replicas: dict[Labels, float] = defaultdict(float)
    for labels, value in values.items():
        replicas[instance_of(labels)] += value
    return dict(replicas)
