"""The checklist for the day before the session."""

from analysis.answers.plan.plan import Plan
from analysis.answers.plan.precautions import PROBE_RESTART_S, Hindsight
from analysis.phrases import counted, duration, percent, runs_named, sentence, size
from analysis.sections.database.words import kept_for


def checklist(plan: Plan) -> dict[str, str]:
    """What to do, by subject: what loses sessions, with this one's numbers in it."""
    past, database = plan.hindsight, plan.hindsight.engine.name
    took = f" Last time it took {past.warmups_needed}." if past.warmups_needed else ""
    log = f"{sentence(past.engine.write_log.name)}s"
    steps = {
        "Metrics": _metrics(past),
        "Rate window": f"Grafana's is max(interval + scrape, 4 × scrape). {_scrapes(plan)}",
        "Probes": _probes(plan),
        log: _binlogs(past) + (f" Have {size(room)} usable." if (room := plan.disk_needed_bytes) else ""),
        "Timeouts": _timeouts(plan),
        "Warm-up": f"repeat until a run keeps up, at most {counted(past.rules.max_warmups, 'time')}, rather than "
        f"until throughput stops changing.{took}",
        "Before teardown": f"export raw pool, {database}, volume, "
        f"restart and lag series (`loadbook pull`) and {database}'s error log, then run `loadbook check` and read what "
        "is missing.",
    }
    unseen = ([] if past.saw_service else ["Rate window", "Probes"]) + ([] if past.saw_database else [log])
    if not (past.saw_service or past.saw_database):
        unseen += ["Metrics", "Before teardown"]
    return {subject: step for subject, step in steps.items() if subject not in unseen}


def _metrics(past: Hindsight) -> str:
    unscraped = past.unscraped_runs
    lacked = f" Last time, scrapes gave no hold time for {runs_named(unscraped, 4)}." if unscraped else ""
    return f"scrape once before any load, and see that the pool's usage timer and its maximum size exist.{lacked}"


def _scrapes(plan: Plan) -> str:
    if not (plan.duration_s and plan.limits.scrape_s):
        return "Scrape at least four times within a load."
    return f"To fit a load of {duration(plan.duration_s)}, scrape every {duration(plan.limits.scrape_s)} or faster."


def _probes(plan: Plan) -> str:
    restarts = plan.hindsight.restarts
    seen = f" The last session had {counted(restarts, 'restart')}." if restarts else ""
    advice = "Give the liveness probe a `failureThreshold` that outlasts the load."
    if plan.duration_s:
        advice = (
            f"To outlast a load of {duration(plan.duration_s)}, give the liveness probe a `failureThreshold` of "
            f"{plan.limits.probe_failures} or more."
        )
    return f"Kubernetes' defaults restart a slow service in about {PROBE_RESTART_S} s. {advice}{seen}"


def _binlogs(past: Hindsight) -> str:
    if past.engine.write_log.recycled:
        return "they are used again, but pile up to their limit first. Leave room for that beside the data."
    if past.retention.on is False:
        return f"they were off. If they are turned on, {past.unit.one} will cost more disk."
    kept = "are kept for 30 days by default" if past.retention.expiry_s is None else kept_for(past.retention.expiry_s)
    share = f", and were {percent(past.binlog_share)} of the growth" if past.binlog_share else ""
    return f"they {kept}{share}. Purge them between runs or budget for them; DELETE adds to them."


def _timeouts(plan: Plan) -> str:
    limits, past = plan.limits, plan.hindsight
    run = duration(limits.run_timeout_s) if limits.run_timeout_s else "twice its setup and load"
    drain, setup = duration(past.rules.max_drain_s), ""
    if past.setup_limit and limits.setup_timeout_s:
        setup = f" Set `{past.setup_limit.option}` to {limits.setup_timeout_s} s."
    return f"stop {past.tool} after {run}, any query or scrape after 10 s, and a drain after {drain}.{setup}"
