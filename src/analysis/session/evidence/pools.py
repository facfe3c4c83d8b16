"""Which pool a session is about. Replicas of one service share a pool; services that share its name do not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from analysis.errors import InputError
from analysis.phrases import listed
from analysis.readers.metrics.pools import POOL_WORDS, pool_kinds
from analysis.readers.sample import Labels
from analysis.session import names
from analysis.session.folder import File
from analysis.session.model import ORIGIN, Run, service_of
from analysis.session.notes import Notes

PoolKey = tuple[str, str]

_SIGNS = ("pool.hold_count", "pool.hold_ms_sum", "pool.size")
_GENERIC_WORD = re.compile(
    rf".?|{POOL_WORDS}|connections?|actuator|metrics?|prom(etheus)?|scrape|pool"
    r"|usage|acquire|hold|count|total|size|min|max|idle|active|pending|timeout"
)


@cache
def pool_key(labels: Labels) -> PoolKey:
    """(service, pool). With no label for it, the service is the instance's or file's name, up to its number or hash."""
    known = dict(labels)
    if not (service := service_of(labels)):
        name = known.get("pod") or known.get("instance") or known.get(ORIGIN, "")
        words = names.words(re.split(r"\d", name, maxsplit=1)[0])
        service = "-".join(dict.fromkeys(word for word in words if not _GENERIC_WORD.fullmatch(word)))
    return service, known.get("pool", "")


def its_pool(run: Run) -> Callable[[Labels], bool]:
    """The test of whether a series is of the run's pool."""
    return lambda labels: pool_key(labels) in run.pool_keys


def with_pools(runs: Sequence[Run], files: Sequence[File], notes: Notes) -> list[Run]:
    """Give each run the pool that the manifest names, as `name` or `service/name`, or else the busiest."""
    scraped, charted = _scraped(runs), _charted(runs)
    if not (scraped or charted):
        return list(runs)
    # Where no run has a choice of pools, files or pools that were renamed along the way are still the one pool.
    is_renamed = len(scraped) > 1 and all(len(_scraped([run])) < 2 for run in runs)
    wanted = dict.fromkeys(run.pool_name for run in runs)
    rankings = [scraped[:1] if is_renamed and not any(wanted) else scraped, charted]
    chosen = {name: _choose(name, rankings, notes) for name in wanted}
    for name, (spelling, keys) in chosen.items() if is_renamed else ():
        alike = {key for key in scraped if not name or key[1] in {pool for _, pool in keys}}
        chosen[name] = (spelling if len({pool for _, pool in alike}) == 1 else None, keys | alike)
    # Scrapes of one layout name the same pools.
    readings = {id(reading.layout or reading): reading for file in files for reading in file.content.readings}
    kinds = pool_kinds(readings.values())

    def with_pool(run: Run) -> Run:
        name, keys = chosen[run.pool_name]
        return replace(run, pool_name=name, pool_keys=keys, pool_kind=kinds.of(pool for _, pool in keys))

    return [with_pool(run) for run in runs]


def _choose(
    wanted: str | None, rankings: Sequence[list[PoolKey]], notes: Notes
) -> tuple[str | None, frozenset[PoolKey]]:
    known = {key: _spelling(key, ranking) for ranking in reversed(rankings) for key in ranking}
    ranked = [key for ranking in rankings for key in ranking]
    fitting = [key for key in ranked if not wanted or key[1] in (wanted, "") or fnmatchcase("/".join(key), wanted)]
    if not fitting:
        raise InputError(
            f"The manifest names the pool {wanted!r}, but the evidence has {listed(sorted(set(known.values())))}. "
            "Correct `pool.name`."
        )
    if wanted and "*" in wanted:
        return wanted, frozenset(fitting)
    # The actuator drops the label that it was asked for with ?tag=pool:NAME, which leaves the file's name to tell.
    filed_as = pool_key(((ORIGIN, wanted or ""),))
    if wanted and filed_as[0] and filed_as in fitting:
        return wanted, frozenset([filed_as, *[key for key in fitting if key[1] == wanted][:1]])
    best = fitting[0]
    # Scrapes and Prometheus may call one service by two names.
    namesakes = ([key for key in ranking if key[1] in (best[1], "") or not best[1]] for ranking in rankings)
    keys = frozenset(best if best in same else same[0] for same in namesakes if same)
    keys |= {("", best[1])} - known.keys()
    others = sorted({known[key] for key in fitting if key not in keys})
    if others:
        adding = f", or to '*/{best[1]}' to add them up as replicas" if "/" in known[best] else ""
        notes.guess(
            f"The pool is {known[best]}, which was busier than {listed(others)}. Set `pool.name` to another{adding}."
        )
    elif not wanted and best[1]:
        notes.guess(f"The pool is {best[1]}, the only one in the evidence.")
    return known[best] or wanted, keys


def _spelling(key: PoolKey, ranking: Sequence[PoolKey]) -> str:
    return "/".join(key) if sum(pool == key[1] for _, pool in ranking) > 1 else key[1]


def _scraped(runs: Sequence[Run]) -> list[PoolKey]:
    """The busiest pool is the one whose connections were held longest in all."""
    held_ms: dict[PoolKey, float] = {}
    for scrapes in (run.pair("scrape") for run in runs):
        before, after = (side.values if side else {} for side in (scrapes.before, scrapes.after))
        for labels in (labels for side in (before, after) for metric in _SIGNS for labels in side.get(metric, ())):
            held_ms.setdefault(pool_key(labels), 0)
        for labels, closing_ms in after.get("pool.hold_ms_sum", {}).items():
            if (opening_ms := before.get("pool.hold_ms_sum", {}).get(labels)) is not None:
                held_ms[pool_key(labels)] += max(0, (closing_ms or 0) - opening_ms)
    return sorted(held_ms, key=lambda key: (-held_ms[key], key))


def _charted(runs: Sequence[Run]) -> list[PoolKey]:
    swing: dict[PoolKey, float] = {}
    for series in dict.fromkeys(series for run in runs for series in (*run.series, *run.understood)):
        if series.metric in ("pool.hold_ms_sum", "pool.hold_count", "pool.active", "pool.pending"):
            values = [value for value in series.values if value is not None] or [0]
            key = pool_key(series.labels)
            swing[key] = swing.get(key, 0) + max(values) - min(values)
    # A log names no service: it is taken to be of the one that a series names.
    named = {pool for service, pool in swing if service}
    return sorted((key for key in swing if key[0] or key[1] not in named), key=lambda key: (-swing[key], key))
