"""A service's metrics as ours: by the manifest, else by a standard name, else by words that a law bears out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from analysis.phrases import listed, number
from analysis.readers.metrics.conventions import (
    POOL_LABELS,
    Quantity,
    Sense,
    family_of,
    is_an_exporters,
    quantity_by_words,
    sense_as,
    sense_of,
)
from analysis.readers.sample import Labels
from analysis.session.model import Run, Series, Snapshot, instance_of
from analysis.session.notes import Notes

_SAME_USE = 2
"""A sampled gauge and a timer agree within this factor. A wrong unit or meaning is off by far more."""
_SAMPLING_SLACK = 1
"""Connections by which a few samples of a quiet pool may miss its mean."""
_MOSTLY = 0.5


def with_meanings(runs: Sequence[Run], stated: Mapping[str, Quantity], notes: Notes) -> list[Run]:
    """The runs, with each metric that is understood under our name too. A guessed pool must obey the laws in all."""
    senses = _senses({metric for run in runs for metric in _metrics(run)}, stated)
    understood = [_understood(run, senses) for run in runs]
    guessed = [name for name, sense in senses.items() if sense.is_guessed and sense.metric.startswith("pool.")]
    if not guessed:
        return understood
    families = {_typed(name): quantity_by_words(name) for name in guessed}
    lines = "`metrics: {" + ", ".join(f"{name}: {quantity}" for name, quantity in families.items()) + "}`"
    breach = next((breach for run in understood for breach in _breaches(run)), None)
    if not breach and any(map(_shows_use, understood)):
        notes.guess(f"By their names and values, {listed(families, 6)} are the pool's. If not, set `metrics`.")
        return understood
    message = (
        f"{listed(families, 6)} may be a connection pool's, but {breach or 'no scrape during a load bears that out'}, "
        f"so they are not used. Correct this and put it in session.yml: {lines}."
    )
    notes.doubt("unmapped_metrics", message)
    return [_understood(run, {name: sense for name, sense in senses.items() if name not in guessed}) for run in runs]


def exporters_in(run: Run) -> set[tuple[str, Labels]]:
    """The file and instance of each exporter among its series."""
    return {(series.source, instance_of(series.labels)) for series in run.series if is_an_exporters(series.metric)}


def _typed(metric: str) -> str:
    """As the manifest would name it."""
    return family_of(metric) if quantity_by_words(metric) in ("pool.hold", "pool.acquire") else metric


def _metrics(run: Run) -> set[str]:
    read = (metric for side in run.pair("scrape").sides for metric in side.values)
    return {*read, *(series.metric for series in run.series)}


def _senses(metrics: set[str], stated: Mapping[str, Quantity]) -> dict[str, Sense]:
    """One metric for each of ours. No guess is made about a subject that better evidence covers."""
    told = {
        name: sense
        for name in sorted(metrics)
        if (quantity := stated.get(name) or stated.get(family_of(name))) and (sense := sense_as(name, quantity))
    }
    named = {name: sense for name in sorted(metrics - told.keys()) if (sense := sense_of(name))}
    standard = {name: sense for name, sense in named.items() if not sense.is_guessed and sense.metric not in metrics}
    known = metrics | {sense.metric for sense in (told | standard).values()}
    has_pool = not known.isdisjoint(("pool.active", "pool.hold_count", "pool.idle"))
    guessed: dict[str, str] = {}
    for name, sense in named.items():
        if sense.is_guessed and sense.metric not in known and not (has_pool and sense.metric.startswith("pool.")):
            guessed.setdefault(sense.metric, name)
    senses = {name: named[name] for name in guessed.values()}
    if (name := guessed.get("pool.open", "")).endswith("size") and "pool.size" not in {*guessed, *known}:
        senses[name] = senses[name]._replace(metric="pool.size")  # beside a maximum, a size is what is open now
    taken = {sense.metric for sense in told.values()}
    return senses | {name: sense for name, sense in standard.items() if sense.metric not in taken} | told


def _understood(run: Run, senses: Mapping[str, Sense]) -> Run:
    exporters = exporters_in(run)
    found = [
        Series(
            sense.metric,
            _labels(series.labels, sense),
            series.source,
            series.times_s,
            [value and value * sense.factor for value in series.values],
        )
        for series in run.series
        if (sense := senses.get(series.metric)) and (series.source, instance_of(series.labels)) not in exporters
    ]
    found += _in_use(found)
    found += _sizes_reached(found)
    # Libraries write 0 for a pool with no limit.
    found = [series for series in found if series.metric != "pool.size" or any(series.values)]
    pairs = dict(run.pairs)
    if scrapes := pairs.get("scrape"):
        pairs["scrape"] = replace(scrapes, before=_read(scrapes.before, senses), after=_read(scrapes.after, senses))
    return replace(run, understood=tuple(found), pairs=pairs)


def _read(side: Snapshot | None, senses: Mapping[str, Sense]) -> Snapshot | None:
    if not side or senses.keys().isdisjoint(side.values):
        return side
    exporters = {instance_of(labels) for name, own in side.values.items() if is_an_exporters(name) for labels in own}
    added: dict[str, dict[Labels, float | None]] = defaultdict(dict)
    for name, sense in senses.items():
        for labels, value in side.values.get(name, {}).items():
            if instance_of(labels) not in exporters and (value or sense.metric != "pool.size"):
                added[sense.metric][_labels(labels, sense)] = value and value * sense.factor
    return replace(side, values={**added, **side.values})


def _labels(labels: Labels, sense: Sense) -> Labels:
    if not sense.metric.startswith("pool."):
        return labels
    return tuple(("pool" if key in POOL_LABELS else key, text) for key, text in labels)


def _by_pool(found: Sequence[Series]) -> Iterator[dict[str, Series]]:
    pools: dict[tuple[str, Labels], dict[str, Series]] = defaultdict(dict)
    for series in found:
        if series.metric.startswith("pool."):
            pools[series.source, series.labels][series.metric.removeprefix("pool.")] = series
    yield from pools.values()


def _together(first: Series, second: Series) -> Iterator[tuple[float, float, float]]:
    """Each time at which both are known, with their values."""
    others = dict(zip(second.times_s, second.values, strict=True))
    for time_s, value in zip(first.times_s, first.values, strict=True):
        if value is not None and (other := others.get(time_s)) is not None:
            yield time_s, value, other


def _in_use(found: Sequence[Series]) -> list[Series]:
    """Connections that are open and not idle."""
    return [
        replace(
            pool["open"],
            metric="pool.active",
            times_s=tuple(time_s for time_s, _, _ in points),
            values=[opened - idle for _, opened, idle in points],
        )
        for pool in _by_pool(found)
        if "active" not in pool and {"open", "idle"} <= pool.keys()
        if (points := list(_together(pool["open"], pool["idle"])))
    ]


def _sizes_reached(found: Sequence[Series]) -> list[Series]:
    """A pool that gives no size shows it: requests go on waiting only when every connection is in use."""
    sizes = []
    for pool in _by_pool(found):
        if "size" not in pool and {"active", "pending"} <= pool.keys():
            in_use = [active for _, active, pending in _together(pool["active"], pool["pending"]) if pending]
            if in_use and in_use.count(max(in_use)) > max(1, _MOSTLY * len(in_use)):
                sizes.append(
                    replace(pool["active"], metric="pool.size", values=[max(in_use)] * len(pool["active"].values))
                )
    return sizes


def _shows_use(run: Run) -> bool:
    """Whether a law could be tried: there is a measure of use, and another or a size to hold it against."""
    return any(
        len(pool.keys() & {"active", "hold_ms_sum", "size", "pending"}) > 1 and pool.keys() & {"active", "hold_ms_sum"}
        for pool in _by_pool(run.understood)
    ) or {"pool.hold_ms_sum", "pool.hold_count", "pool.size"} <= _metrics(run)


def _breaches(run: Run) -> Iterator[str]:
    """In use ≈ seconds held each second, by Little's law, and never above the size."""
    span_s = run.load_span_s or (float("-inf"), float("inf"))
    for pool in _by_pool(run.understood):
        active, size, held = (
            pool[name].between(*span_s) if name in pool else [] for name in ("active", "size", "hold_ms_sum")
        )
        in_use, most = [value for _, value in active], max((value for _, value in size), default=float("inf"))
        if in_use and not 0 <= min(in_use) <= max(in_use) <= most:
            yield f"in run {run.id} the connections in use were not all between zero and its size"
        if len(held) > 1 and held[-1][1] >= held[0][1]:
            timed = (held[-1][1] - held[0][1]) / 1000 / (held[-1][0] - held[0][0])
            low, high = sorted([timed, fmean(in_use) if in_use else min(timed, most)])
            if high > _SAME_USE * low + _SAMPLING_SLACK:
                yield f"in run {run.id} the hold times mean {number(timed)} connections in use, and the gauges do not"
