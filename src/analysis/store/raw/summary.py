"""What an end-of-test summary would say, worked out from the points."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from analysis import phrases
from analysis.readers.generators.generator import facts_of
from analysis.readers.generators.stats import samples_of
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.parsing.redact import ID
from analysis.readers.raw.database import literal, matching, row, side_by_side, total
from analysis.readers.raw.format import Declaration, RawFormat
from analysis.readers.sample import RUN_FACTS, Reading, Sample
from analysis.store.raw.load_window import load_window
from analysis.store.raw.record import RawSamples
from analysis.store.raw.views import over, over_each, raw_format_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_PERCENTILES = {"med": 0.5, "p(90)": 0.9, "p(95)": 0.95, "p(99)": 0.99}
_CONDITION = ("cut_short", "zoneless", "arrivals")
"""What only a file's reader can tell, and is true of several files if it is of any."""
_SORTED = ("trend", "whole numbers")
_MOST_SORTED_AT_ONCE = 4_000_000
"""32 MB of values, which keeps memory flat however many metrics there are."""
_TOTALS = f"count(*), {total('value')}, min(value), max(value), count_if(value <> 0), bool_and(value = floor(value))"


class _Totals(NamedTuple):
    points: int
    sum: float
    min: float
    max: float
    nonzero: int
    whole: bool


def summarise(parts: Sequence[RawSamples]) -> Reading:
    """Over all of `parts`' points together. Of their own summaries it takes only the files' condition."""
    with over(parts) as connection:
        if not (summary := raw_format_of(parts).summary):
            return _metric_by_metric(connection, parts)
        if not (stated := summary(connection)):
            raise ValueError("holds no request")
        return _with_condition(stated[1], parts)


def _metric_by_metric(connection: "Connection", parts: Sequence[RawSamples]) -> Reading:
    raw_format, declared, facts = raw_format_of(parts), _declared(parts), _clock(connection)
    seconds = facts["duration_ms"] / 1000
    is_whole = not any(part.fact("cut_short") or part.fact("damaged_lines") for part in parts)
    samples = samples_of(RUN_FACTS, facts | {"interrupted": raw_format.interrupted(connection) if is_whole else None})
    found = connection.execute(f"SELECT metric, {_TOTALS} FROM points GROUP BY 1 ORDER BY 1").fetchall()
    totals = {metric: _Totals(*figures) for metric, *figures in found}
    kinds = {metric: _kind(raw_format, metric, declared, figures) for metric, figures in totals.items()}
    percentiles = _percentiles(
        connection, {metric: totals[metric].points for metric in kinds if kinds[metric] in _SORTED}
    )
    stated = []
    for metric, kind in kinds.items():
        own = _stats(connection, matching(metric, {}), kind, seconds, totals[metric], percentiles.get(metric))
        stated += samples_of(metric, own)
        for tags in _submetrics(connection, raw_format, metric, declared):
            if not _hides(parts, tags):
                stated += samples_of(metric, _stats(connection, matching(metric, tags), kind, seconds), tags)
    warnings = []
    if unclear := [metric for metric, kind in kinds.items() if kind == "whole numbers"]:
        warnings.append(
            f"The file does not say what kind of metric {phrases.listed(unclear, last='or')} is, so its "
            f"whole numbers were read as a trend with no count. {raw_format.on_undeclared}"
        )
    return _with_condition(stated + samples, parts, warnings)


def summarise_each(batch: Sequence[RawSamples]) -> Iterator[tuple[RawSamples, Reading]]:
    """Each file with its own summary. One that has no request is left out."""
    if not (summary := raw_format_of(batch).summary):
        yield from side_by_side(lambda raw: (raw, summarise([raw])), batch)
        return
    with over_each(batch, [0] * len(batch)) as connection:
        stated = summary(connection)
    yield from ((raw, _with_condition(stated[run], [raw])) for run, raw in enumerate(batch, 1) if run in stated)


def _with_condition(stated: Iterable[Sample], parts: Sequence[RawSamples], warnings: Iterable[str] = ()) -> Reading:
    each = [facts_of(part.summary) for part in parts]
    condition = {stat: max((facts[stat] for facts in each if stat in facts), default=None) for stat in _CONDITION}
    condition["damaged_lines"] = sum(facts.get("damaged_lines", 0) for facts in each)
    warned = dict.fromkeys([*(warning for part in parts for warning in part.summary.warnings), *warnings])
    return Reading(parts[0].summary.format, (*stated, *samples_of(RUN_FACTS, condition)), warnings=tuple(warned))


def statistic(parts: Sequence[RawSamples], metric: str, tags: Mapping[str, str], stat: str) -> float | None:
    """One figure as a summary spells it, such as `p(99.9)`, over the points that carry `tags`.

    None where no point does, the metric has no such figure, or the tags were not kept as they were written.
    """
    if not parts or _hides(parts, tags) or any(endpoint_name(value) != value for value in tags.values()):
        return None
    if len(parts) == 1:
        for sample in parts[0].summary.samples:
            if sample[:3] == (metric, stat, tags) and isinstance(sample.value, float):
                return sample.value
    raw_format, declared = raw_format_of(parts), _declared(parts)
    where = matching(metric, tags)
    with over(parts) as connection:
        whole = _Totals(*row(connection, f"SELECT {_TOTALS} FROM points WHERE {matching(metric, {})}"))
        if not whole.points:
            return None
        kind = _kind(raw_format, metric, declared, whole)
        if percentile := re.fullmatch(r"p\((\d+(?:\.\d+)?)\)", stat):
            share = float(percentile[1]) / 100
            if kind in ("counter", "gauge", "users", "rate") or share > 1:
                return None
            query = f"SELECT quantile_cont(value, {share}::DOUBLE) FROM samples WHERE {where}"
            value: float | None = row(connection, query)[0]
            return value
        if kind == "whole numbers" and stat in ("count", "value"):
            kind = "counter" if stat == "count" else "gauge"  # each exists for one kind only
        (seconds,) = row(connection, "SELECT (max(time_us) - min(time_us)) / 1e6 FROM points")
        return _stats(connection, where, kind, seconds).get(stat)


def _declared(parts: Sequence[RawSamples]) -> dict[str, Declaration]:
    return {name: declaration for part in parts for name, declaration in part.declared.items()}


def _hides(parts: Sequence[RawSamples], tags: Mapping[str, str]) -> bool:
    return any(key in part.hidden_tags for part in parts for key in tags)


def _kind(raw_format: RawFormat, metric: str, declared: Mapping[str, Declaration], totals: _Totals) -> str:
    """The metric's type, or where nothing states it, what its values look like."""
    if metric in raw_format.user_metrics:
        return "users"
    if metric in declared:
        return declared[metric].kind
    for kind, names in raw_format.kinds.items():
        if re.fullmatch(names, metric):
            return kind
    if totals.whole and totals.min >= 0 and totals.max <= 1:
        return "ones" if totals.min == 1 else "zeros and ones"
    return "whole numbers" if totals.whole else "trend"


def _stats(
    connection: "Connection",
    where: str,
    kind: str,
    seconds: float,
    totals: _Totals | None = None,
    percentiles: Sequence[float] | None = None,
) -> dict[str, float]:
    totals = totals or _Totals(*row(connection, f"SELECT {_TOTALS} FROM samples WHERE {where}"))
    if not totals.points:
        return {}
    if kind in _SORTED:
        query = f"SELECT quantile_cont(value, {list(_PERCENTILES.values())}) FROM samples WHERE {where}"
        stats = {"avg": totals.sum / totals.points, "min": totals.min, "max": totals.max}
        stats |= zip(_PERCENTILES, percentiles or row(connection, query)[0], strict=True)
        return stats | ({"count": totals.points} if kind == "trend" else {})
    if kind in ("gauge", "users"):
        return _gauge(connection, where, totals, adds_up=kind == "users")
    if kind in ("counter", "ones"):
        return {"count": totals.sum} | ({"rate": totals.sum / seconds} if seconds and kind == "counter" else {})
    share = {"matches": totals.nonzero, "total": totals.points, "rate": totals.nonzero / totals.points}
    return share | ({"count": totals.sum} if kind == "zeros and ones" else {})


def _gauge(connection: "Connection", where: str, totals: _Totals, *, adds_up: bool) -> dict[str, float]:
    figures = "max((time_s, value))[2], count(DISTINCT instance)"
    last, instances = row(connection, f"SELECT {figures} FROM samples WHERE {where}")
    if instances == 1 or not adds_up:
        return {"value": last, "min": totals.min, "max": totals.max}
    # Each instance reports its own users once a second, and they add up.
    added = f"""
        SELECT arg_max(value, second), min(value), max(value) FROM (SELECT second, sum(value) AS value FROM (
            SELECT floor(time_s) AS second, max(value) AS value FROM samples WHERE {where}
            GROUP BY second, instance
        ) GROUP BY second)"""
    return dict(zip(("value", "min", "max"), row(connection, added), strict=True))


def _percentiles(connection: "Connection", points: Mapping[str, int]) -> dict[str, Sequence[float]]:
    """Exact percentiles need a metric's values in memory, so take a few metrics at a time."""
    batches: list[list[str]] = []
    for metric, count in points.items():
        if not batches or count + sum(points[other] for other in batches[-1]) > _MOST_SORTED_AT_ONCE:
            batches.append([])
        batches[-1].append(metric)
    found: dict[str, Sequence[float]] = {}
    for batch in batches:
        found |= connection.execute(
            f"""SELECT metric, quantile_cont(value, {list(_PERCENTILES.values())}) FROM points
            WHERE metric IN ({", ".join(map(literal, batch))}) GROUP BY metric"""
        ).fetchall()
    return found


def _submetrics(
    connection: "Connection", raw_format: RawFormat, metric: str, declared: Mapping[str, Declaration]
) -> Iterator[Mapping[str, str]]:
    """Those that the generator's summary would show, and iterations by scenario."""
    known = declared[metric].submetrics if metric in declared else raw_format.submetrics.get(metric, ())
    yield from (tags for tags in known if not any(ID in value for value in tags.values()))
    if metric in raw_format.by_scenario:
        query = "SELECT DISTINCT scenario FROM tag_sets WHERE scenario IS NOT NULL ORDER BY 1 LIMIT 100"
        by_scenario = ({"scenario": scenario} for (scenario,) in connection.execute(query).fetchall())
        yield from (tags for tags in by_scenario if tags not in known)


def _clock(connection: "Connection") -> dict[str, float]:
    points, first_s, last_s, whole_seconds = row(
        connection,
        """SELECT count(*), min(time_us) / 1e6, max(time_us) / 1e6, bool_and(time_us % 1000000 = 0)
        FROM points""",
    )
    outside = "SELECT count(*) FROM samples WHERE stage IS NOT NULL"
    facts = {"points": points, "setup_points": row(connection, outside)[0], "whole_seconds": whole_seconds}
    if window := load_window(connection, whole_seconds):
        facts["load_started_s"], facts["load_ended_s"] = window
        # The first iteration began before its first sample.
        first_s = min(first_s, window[0])
    return facts | {"started_s": first_s, "ended_s": last_s, "duration_ms": (last_s - first_s) * 1000}
