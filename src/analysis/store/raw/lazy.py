"""Raw samples for a notebook: nothing is loaded until it is asked for."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from difflib import get_close_matches
from typing import TYPE_CHECKING

from analysis import phrases
from analysis.errors import InputError
from analysis.readers.generators.registry import tool_of
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.raw.database import literal, matching
from analysis.readers.sample import RUN_FACTS
from analysis.store.raw.record import RawSamples
from analysis.store.raw.views import over

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection as Connection


class Samples:
    """One run's raw samples, from all the instances of its load generator."""

    def __init__(self, parts: Sequence[RawSamples]) -> None:
        if not parts:
            raise InputError("This run has no raw samples. docs/raw-samples.md says how to save them.")
        self._parts = tuple(parts)

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that have samples."""
        return sorted({sample.metric for part in self._parts for sample in part.summary.samples} - {RUN_FACTS})

    def frame(
        self, metric: str, start_s: float | None = None, end_s: float | None = None, **tags: object
    ) -> "pd.DataFrame":
        """One metric's samples in clock order, optionally only those with these tags.

        `start_s` (included) and `end_s` (not) count from the start of the load, as `elapsed_s` does. A tag takes
        one value or a list, and `group` a plain name. If nothing has a value, a warning names those that exist.
        """
        if metric not in self.metrics:
            nearest = get_close_matches(metric, self.metrics, 1)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"They have {phrases.listed(self.metrics, 30)}."
            raise InputError(f"The samples have no metric {metric!r}. {hint}")
        conditions = [matching(metric, {})]
        if start_s is not None:
            conditions.append(f"elapsed_s >= {literal(str(float(start_s)))}")
        if end_s is not None:
            conditions.append(f"elapsed_s < {literal(str(float(end_s)))}")
        with self._connect() as connection:
            conditions += [self._tagged(connection, metric, key, _texts(wanted)) for key, wanted in tags.items()]
            query = f"SELECT * EXCLUDE (metric, time_s, tags) FROM samples WHERE {' AND '.join(conditions)}"
            return connection.execute(f"{query} ORDER BY time, instance").df()

    def sql(self, query: str) -> "pd.DataFrame":
        """The answer to a DuckDB query on `samples`, `requests` or another view. `DESCRIBE` lists columns."""
        import duckdb

        with self._connect() as connection:
            try:
                return connection.execute(query).df()
            except duckdb.Error as error:
                raise InputError(f"The query failed. {error}") from None

    def __repr__(self) -> str:
        points = phrases.counted(sum(part.fact("points") or 0 for part in self._parts), "sample")
        instances = phrases.counted(len(self._parts), f"{tool_of(self._parts[0].summary)} instance")
        return (
            f"<{points} of {phrases.counted(len(self.metrics), 'metric')} from {instances}, not loaded. "
            "Use .frame(metric), .sql(query) or .metrics>"
        )

    def _connect(self) -> AbstractContextManager["Connection"]:
        zero_s = min(part.fact("load_started_s") or part.fact("started_s") or 0 for part in self._parts)
        return over(self._parts, zero_s, alone=True)

    def _tagged(self, connection: "Connection", metric: str, key: str, wanted: Sequence[str]) -> str:
        """A condition on one tag. A misspelt question must never give an empty frame in silence."""
        if any(key in part.hidden_tags for part in self._parts):
            raise InputError(f"The values of the tag {key} were not kept: they are too many, or may be secret.")
        keys = _column(connection, "SELECT DISTINCT unnest(map_keys(tags)) FROM tag_sets ORDER BY 1")
        if key not in keys and any(wanted):
            raise InputError(f"No sample has the tag {key!r}. They have {phrases.listed(keys, 30)}.")
        tag = f"coalesce(tags[{literal(key)}], '')"
        known = _column(connection, f"SELECT DISTINCT {tag} FROM samples WHERE {matching(metric, {})} ORDER BY 1")
        chosen = []
        for value in wanted:
            if endpoint_name(value) != value:
                raise InputError(
                    f"URLs are kept without ids and query strings. Ask for {key}={endpoint_name(value)!r}."
                )
            # A group's tag is its whole path, such as ::shop::cart.
            found = [
                text for text in known if text == value or (key == "group" and value and f"::{value}::" in f"{text}::")
            ]
            if not found:
                values = phrases.listed(map(repr, filter(None, known)), 30) or "no value of it"
                # No error, because a run without one status 500 is an answer too.
                logging.getLogger("loadbook").warning(
                    "No sample of %s has %s=%r. They have %s.", metric, key, value, values
                )
            chosen += found
        return f"{tag} IN ({', '.join(map(literal, chosen))})" if chosen else "false"


def _texts(wanted: object) -> list[str]:
    values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]


def _column(connection: "Connection", query: str) -> list[str]:
    return [value for (value,) in connection.execute(query).fetchall()]
