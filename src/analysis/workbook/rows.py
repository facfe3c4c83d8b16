"""A session as tidy rows, for frames and for the derived Parquet tables."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from analysis.measures.runs import MeasuredRun, Measurements
from analysis.measures.tabulation import runs_table, time_of
from analysis.measures.time_tables import spelled
from analysis.sections.load.reasons import reason
from analysis.sections.result_json import pick
from analysis.session.model import Session
from analysis.tables.frames import frame_of

Row = dict[str, Any]


class _RunDetails(NamedTuple):
    """What `book.runs` says of a run beyond the tables."""

    reason: str
    workload_tool: str | None
    workload_model: str | None
    workload_estimated: bool
    hold_source: str | None
    database_engine: str | None
    ended: datetime | None
    load_started: datetime | None
    load_ended: datetime | None


def runs(measured: Measurements) -> pd.DataFrame:
    """The table `runs` with a column for each figure. Factors and `extra` columns go by their own names, if free."""
    details = frame_of(_RunDetails, (_details(run, measured.session) for run in measured.runs))
    frame = runs_table(measured).reset_index(drop=True).join(details)
    for factor in measured.factors:
        frame[f"extra_{factor.name}"] = frame["run"].map(factor.levels)
    plain_names = {name: name.removeprefix("extra_") for name in frame.columns}
    return frame.rename(columns={name: plain for name, plain in plain_names.items() if plain not in frame})


def _details(run: MeasuredRun, session: Session) -> _RunDetails:
    load_started_s, load_ended_s = run.evidence.load_span_s or (None, None)
    return _RunDetails(
        reason=reason(run.load),
        workload_tool=run.workload.tool,
        workload_model=run.workload.model,
        workload_estimated=run.workload.estimated,
        hold_source=run.pool.hold_source,
        database_engine=run.database.engine,
        ended=time_of(run.evidence.ended_s, session),
        load_started=time_of(load_started_s, session),
        load_ended=time_of(load_ended_s, session),
    )


def per_run(document: Mapping[str, Any], key: str) -> list[Row]:
    """One of the lists that each run has in `result.json`, such as its thresholds."""
    return [{"run": run["id"]} | item for run in document["runs"] for item in run[key]]


_OF_ENDPOINTS = ("name", "count", "per_s", "failed", "failed_share", "time_share", "ok_median_ms", "ok_p95_ms")
_TIMES = ("mean_ms", "min_ms", "median_ms", "p90_ms", "p95_ms", "p99_ms", "max_ms")
ENDPOINT_KEYS = ("run", *_OF_ENDPOINTS[:-2], *_TIMES, *_OF_ENDPOINTS[-2:])


def endpoints(measured: Measurements) -> list[Row]:
    """Every endpoint of every run, those that took the most time first."""
    return [
        {"run": run.id} | pick(endpoint, _OF_ENDPOINTS) | endpoint.latency._asdict()
        for run in measured.runs
        for endpoint in run.requests.endpoints
    ]


def samples(session: Session) -> list[Row]:
    """The load generator's statistics, and the readings before and after each run."""
    return [dict(zip(SAMPLE_KEYS, values, strict=True)) for values in _samples(session)]


SAMPLE_KEYS = ("run", "family", "metric", "stat", "labels", "value")


def _samples(session: Session) -> Iterator[tuple[object, ...]]:
    for run in session.runs:
        tool = run.report.tool.lower() if run.report else ""
        for (metric, tags), stats in run.report.metrics.items() if run.report else ():
            yield from ((run.id, tool, metric, stat, spelled(tags), float(value)) for stat, value in stats.items())
        for family, pair in run.pairs.items():
            for side, snapshot in (("before", pair.before), ("after", pair.after)):
                for metric, values in snapshot.values.items() if snapshot else ():
                    yield from ((run.id, family, metric, side, spelled(key), value) for key, value in values.items())
