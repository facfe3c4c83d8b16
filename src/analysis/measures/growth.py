"""The one order in which a run's evidence is asked about a metric.

A counter's growth comes from the readings before and after the run, which are exact, else from an exported series.
Nothing bridges a restart, and no series stands in for readings that are void. A gauge comes from a series.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from statistics import fmean
from typing import Literal, NamedTuple

from analysis.gap import Gap
from analysis.measures.differences import (
    Keep,
    SeriesGrowth,
    difference,
    from_one_source,
    series_growth,
    sides,
    values_of,
    watched_span_s,
)
from analysis.measures.faults import Fault, void_by_restart
from analysis.readers.sample import Labels
from analysis.readers.topics import Family
from analysis.session.model import ORIGIN, Run, Series, instance_of


@dataclass(frozen=True)
class Growth:
    """How much counters grew over a run. All come from one source, so that their ratios hold."""

    amounts: Mapping[str, Mapping[Labels, float]]
    """By metric and series."""
    sources: tuple[str, ...] = ()
    basis: Literal["readings", "series"] = "readings"
    interval_s: float | None = None
    """The time that the amounts span, where the source tells."""
    whole: bool = True
    """It covers all of the load, so its counts can be divided by the load's."""
    step_s: float | None = None
    lost: Mapping[str, Gap] = field(default_factory=dict)
    """The metrics that the source has, and that cannot be differenced."""
    passed_over: Gap | None = None
    """Why a series stands in for the readings."""

    def total(self, metric: str) -> float | None:
        """The growth of all its series together."""
        return sum(self.amounts[metric].values()) if metric in self.amounts else None


class Counters(NamedTuple):
    """What to ask for. A source serves if it has every `needed` metric or, where none is, any `optional` one."""

    needed: Sequence[str] = ()
    optional: Sequence[str] = ()
    family: Family = "scrape"
    keep: Keep | None = None
    born_at_zero: Collection[Series] = ()
    """Exported series that did not exist until their first count."""


class Gauge(NamedTuple):
    """Each series' values during the load."""

    values: Mapping[Labels, Sequence[float]]

    @property
    def samples(self) -> list[float]:
        return [value for own in self.values.values() for value in own]

    @property
    def mean(self) -> float | None:
        """Summed over the series, and unknown unless each has a sample."""
        return sum(map(fmean, self.values.values())) if self.values and all(self.values.values()) else None


def growth(
    run: Run, faults: Sequence[Fault], wanted: Counters, veto: Callable[[Growth], Gap | None] = lambda _: None
) -> Growth | Gap:
    """The counters' growth, or why it is unknown. `veto` gives a reason to disbelieve what a source shows."""

    def believed(found: Growth | Gap) -> Growth | Gap:
        return found if isinstance(found, Gap) else veto(found) or found

    read = void_by_restart(run, wanted.family, faults) or believed(_between_readings(run, wanted))
    if isinstance(read, Growth) or read.state == "void":
        return read
    exported = believed(_across_series(run, wanted, read))
    return exported if isinstance(exported, Growth) or read.state == "absent" != exported.state else read


def gauge(run: Run, metric: str, keep: Keep | None = None) -> Gauge:
    """A gauge during the load. Readings before and after it say nothing of that."""
    span_s, found = watched_span_s(run), series_for(run, metric, keep)
    return Gauge({_key(series, run): [value for _, value in series.between(*span_s)] for series in found})


def setting(run: Run, metric: str, keep: Keep | None = None) -> dict[Labels, float]:
    """A value that seldom changes, such as a pool's size, as the run ended: from a scrape, else from a series."""
    scrapes = run.pair("scrape")
    shown = (
        {labels: value for labels, value in values_of(side, metric).items() if not keep or keep(labels)}
        for side in (scrapes.after, scrapes.before)
    )
    if read := max(shown, key=len):
        return read
    (start_s, end_s), found = watched_span_s(run), series_for(run, metric, keep)
    last = {series: own[-1] for series in found if (own := series.between(start_s - (series.step_s or 0), end_s))}
    latest_s = max((time_s for time_s, _ in last.values()), default=0)
    # A series that ended earlier is of a process that is gone.
    return {
        _key(series, run): value
        for series, (at_s, value) in last.items()
        if at_s >= latest_s - 2 * (series.step_s or inf)
    }


def series_for(run: Run, metric: str, keep: Keep | None = None) -> list[Series]:
    """A metric's series that reach the run's load, each once."""
    return from_one_source([series for series in run.series_of(metric) if not keep or keep(series.labels)], run)


def _key(series: Series, run: Run) -> Labels:
    """Its labels. Files of the run's own are replicas, even where no label tells them apart."""
    unnamed = series.source in run.files and not instance_of(series.labels)
    return (*series.labels, (ORIGIN, series.source)) if unnamed else series.labels


def _between_readings(run: Run, wanted: Counters) -> Growth | Gap:
    pair = run.pair(wanted.family)
    both = sides(pair, "scrape")
    if isinstance(both, Gap):
        return both
    found = {name: difference(pair, name, "scrape", wanted.keep) for name in (*wanted.needed, *wanted.optional)}
    from_s, until_s = (side.time_s for side in both)
    interval_s = until_s - from_s if from_s is not None and until_s is not None and until_s > from_s else None
    return _gathered(found, wanted, Growth({}, pair.sources, interval_s=interval_s))


def _across_series(run: Run, wanted: Counters, passed_over: Gap) -> Growth | Gap:
    series = {name: series_for(run, name, wanted.keep) for name in (*wanted.needed, *wanted.optional)}
    found: dict[str, dict[Labels, float] | Gap] = {}
    used: list[Series] = []
    spans: list[SeriesGrowth] = []
    for name, own in series.items():
        grown = {series: series_growth(series, run, born_at_zero=series in wanted.born_at_zero) for series in own}
        sound = {series: span for series, span in grown.items() if not isinstance(span, Gap)}
        if not own or (name in wanted.needed and len(own) != len(series[wanted.needed[0]])):
            found[name] = Gap("absent", "no export has it")
        elif gap := next((span for span in grown.values() if isinstance(span, Gap)), None):
            found[name] = gap
        else:
            found[name] = {_key(series, run): span.amount for series, span in sound.items()}
            used += [*sound] if name in wanted.needed or not wanted.needed else []
            spans += sound.values()
    intervals_s = {span.interval_s for span in spans}
    described = Growth(
        {},
        tuple(dict.fromkeys(series.source for series in used)),
        "series",
        interval_s=intervals_s.pop() if len(intervals_s) == 1 else None,
        whole=all(span.whole for span in spans),
        step_s=max((series.step_s for series in used if series.step_s), default=None),
        passed_over=passed_over,
    )
    return _gathered(found, wanted, described)


def _gathered(found: Mapping[str, dict[Labels, float] | Gap], wanted: Counters, described: Growth) -> Growth | Gap:
    gaps = {name: outcome for name, outcome in found.items() if isinstance(outcome, Gap)}
    if lacking := next((gaps[name] for name in wanted.needed if name in gaps), None):
        return lacking
    amounts = {name: outcome for name, outcome in found.items() if not isinstance(outcome, Gap)}
    lost = {name: gap for name, gap in gaps.items() if gap.state != "absent"}
    if not (amounts or lost):
        return Gap("absent", "the scrape does not have it", described.sources)
    return replace(described, amounts=amounts, lost=lost)
