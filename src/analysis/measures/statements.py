"""The statements that took a run's time in the database."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.gap import Gap
from analysis.measures.differences import values_of
from analysis.measures.faults import Fault, void_by_restart
from analysis.measures.statement_growth import Added, Grown, statement_growth
from analysis.readers.databases.engine import Neutral
from analysis.readers.databases.statements import is_commit, is_observer
from analysis.readers.sample import Labels
from analysis.session.model import Run, instance_of

_NEGLIGIBLE_SHARE = 0.01
"""Statements that are missing from a list change no answer while they are under this share of it."""
_HOUSEKEEPING = re.compile(r"(?i)(?:set|begin|start|commit|rollback|use)\b|select @@")


class Statement(NamedTuple):
    """What one statement added in a run. Its time includes its waits for locks, and its text holds no literal."""

    text: str
    calls: float
    time_ms: float
    time_share: float | None
    """Of all the statements' time, where that is known."""

    @property
    def mean_ms(self) -> float:
        return self.time_ms / self.calls


class Listed(NamedTuple):
    """A run's statements, the costliest first, without those that read the statistics."""

    statements: tuple[Statement, ...]
    lacking: str = ""
    """What the list leaves out, as a clause. The statements then have no total and no shares."""


def measure_statements(
    run: Run, faults: Sequence[Fault], counted: Mapping[Neutral, float], request_ms: float | None
) -> Listed | Gap:
    """By difference: from 100 calls in 50 ms to 300 calls in 450 ms is 200 calls of 2 ms.

    `counted` is the growth of the server's status counters, and `request_ms` the time of all requests together.
    """
    grown = void_by_restart(run, "status", faults) or statement_growth(run, request_ms)
    if isinstance(grown, Gap):
        return grown
    grown, names = _of_the_busiest_server(grown), _names(run)
    totals: dict[str, Added] = {}
    unknown_ms: dict[str, float] = defaultdict(float)
    for labels, added in grown.items():
        tags = dict(labels)
        text = tags.get("text") or names.get(tags.get("queryid", "")) or f"(query id {tags.get('queryid', 'unknown')})"
        if is_observer(text):
            continue
        if not isinstance(added, Added):
            unknown_ms[text] += added.possible_ms
        elif added.calls > 0:
            calls, time_ms = totals.get(text, (0, 0))
            totals[text] = Added(calls + added.calls, time_ms + added.time_ms)
    if _misses_prepared(run, totals, counted):
        return Listed((), f"statements that are prepared on the server get no row in {run.engine.terms.statement_list}")
    total_ms, lacking = sum(added.time_ms for added in totals.values()), ""
    if sum(unknown_ms.values()) > _NEGLIGIBLE_SHARE * total_ms:
        costliest = max(unknown_ms, key=lambda text: unknown_ms[text])
        lacking = f"“{costliest[:100]}” is not listed throughout, so the run's part of its total is unknown"
    has_shares = total_ms and not lacking
    ran = (Statement(text, calls, ms, ms / total_ms if has_shares else None) for text, (calls, ms) in totals.items())
    return Listed(tuple(sorted(ran, key=lambda statement: -statement.time_ms)), lacking)


def _of_the_busiest_server(grown: Grown) -> Grown:
    """One server may be read twice, and may have replicas."""
    calls: dict[Labels, float] = defaultdict(float)
    for labels, added in grown.items():
        calls[instance_of(labels)] += added.calls if isinstance(added, Added) else 0
    busiest = max(calls, key=lambda server: calls[server], default=())
    return {labels: added for labels, added in grown.items() if instance_of(labels) == busiest}


def _misses_prepared(run: Run, totals: Mapping[str, Added], counted: Mapping[Neutral, float]) -> bool:
    """Whether the server ran prepared statements that its list does not account for."""
    if "db.prepared_statements" not in run.engine.names:
        return False
    if "db.prepared_statements" not in counted:
        # With no counter to ask, the sign is transactions that seem to have run nothing.
        commits = sum(added.calls for text, added in totals.items() if is_commit(text))
        return sum(added.calls for text, added in totals.items() if not _HOUSEKEEPING.match(text)) < commits / 2
    prepared, listed = counted["db.prepared_statements"], sum(added.calls for added in totals.values())
    unlisted = counted["db.statements"] - listed if "db.statements" in counted else prepared
    return prepared > _NEGLIGIBLE_SHARE * listed and unlisted > prepared / 2


def _names(run: Run) -> dict[str, str]:
    """An exporter gives each query id's text in a series of its own."""
    read = values_of(run.pair("statements").after, "db.statement_text")
    series = (series.labels for series in run.series_of("db.statement_text"))
    return {tags["queryid"]: tags["text"] for tags in map(dict, (*read, *series))}
