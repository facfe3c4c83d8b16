"""The figures in the checklist: what the past session taught, and the limits to set for the next."""

from math import ceil
from typing import NamedTuple

from analysis.answers.database.binlogs import retention_of
from analysis.answers.disk.figures import figures as disk_figures
from analysis.answers.pool.figures import figures as pool_figures
from analysis.measures.runs import Measurements
from analysis.measures.warmth import ready_after
from analysis.noun import ITERATION, Noun
from analysis.readers.databases.engine import Engine, Retention
from analysis.readers.databases.engines import UNNAMED_ENGINE
from analysis.readers.generators.registry import USUAL_SETUP_LIMIT
from analysis.readers.generators.report import SetupLimit
from analysis.readers.metrics.pools import UNNAMED_POOL, PoolKind
from analysis.session.manifest.keys import Rules
from analysis.session.model import tool_in

_PROBE_PERIOD_S, _PROBE_FAILURES = 10, 3
PROBE_RESTART_S = _PROBE_PERIOD_S * _PROBE_FAILURES
"""By Kubernetes' defaults."""
_ROUNDED_TO_S = 30
_USUAL_SCRAPE_S = 15
_UNKNOWN_SETUP_S = 60


class Hindsight(NamedTuple):
    """The defaults are those of a first session."""

    rules: Rules
    pool_kind: PoolKind = UNNAMED_POOL
    unit: Noun = ITERATION
    saw_service: bool = True
    saw_database: bool = True
    """Advice on either is a guess about a system that the past session's files never showed."""
    tool: str = USUAL_SETUP_LIMIT.tool
    setup_limit: SetupLimit | None = USUAL_SETUP_LIMIT
    engine: Engine = UNNAMED_ENGINE
    unscraped_runs: tuple[str, ...] = ()
    restarts: int = 0
    warmups_needed: int | None = None
    retention: Retention = Retention()
    binlog_share: float | None = None


class Limits(NamedTuple):
    """Timeouts are twice what is expected, so that only a hung step is stopped."""

    scrape_s: float | None
    probe_failures: int | None
    run_timeout_s: int | None
    setup_timeout_s: int | None
    """None where the default will do."""
    setup_ms_per_vu: float | None
    """What the default allows."""


def hindsight_of(past: Measurements | None) -> Hindsight:
    """What the past session, if there is one, has to say to the next."""
    if not past:
        return Hindsight(Rules.model_validate({}))
    warmups = [run.load for run in past.runs if run.load.role == "warmup"]
    ready, retention = ready_after(warmups), retention_of(past.session)
    limit = next((run.report.setup_limit for run in past.session.runs if run.report), USUAL_SETUP_LIMIT)
    return Hindsight(
        past.session.manifest.rules,
        pool_figures(past).kind,
        unit=past.unit,
        saw_service=bool(past.faults or past.session.series)
        or any(run.pool.hold_ms is not None or run.evidence.pair("scrape").sources for run in past.runs),
        saw_database=retention.on is not None
        or any(run.database.measured or run.evidence.threads or run.disk.before_bytes for run in past.runs),
        tool=limit.tool if limit else tool_in(past.session.runs),
        setup_limit=limit,
        engine=past.session.engine,
        unscraped_runs=tuple(run.id for run in past.runs if run.pool.hold_source != "scrapes"),
        restarts=sum(fault.kind == "restart" for fault in past.faults),
        warmups_needed=next((count for count, load in enumerate(warmups, 1) if load.id == ready), None),
        retention=retention,
        binlog_share=disk_figures(past).binlog_share,
    )


def limits_for(load_s: float | None, setup_s: float | None, vus: int | None, limit: SetupLimit | None) -> Limits:
    """The limits for such a run. A setup of unknown length is allowed a minute."""
    allowed_s = _UNKNOWN_SETUP_S if setup_s is None else setup_s
    return Limits(
        scrape_s=min(_USUAL_SCRAPE_S, load_s / 4) if load_s else None,
        probe_failures=max(_PROBE_FAILURES, ceil(load_s / _PROBE_PERIOD_S)) + 1 if load_s else None,
        run_timeout_s=ceil(2 * (load_s + allowed_s) / _ROUNDED_TO_S) * _ROUNDED_TO_S if load_s else None,
        setup_timeout_s=ceil(2 * setup_s) if limit and setup_s and 2 * setup_s > limit.default_s else None,
        setup_ms_per_vu=1000 * limit.default_s / vus if limit and vus else None,
    )
