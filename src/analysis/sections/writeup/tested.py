"""What was tested, for a reader who was not there: the load, the runs by the clock, and what they gave."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from analysis.drawing.table import Column, Table
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.phrases import counted, duration, duration_span, listed, number, percent, span
from analysis.sections.run_marks import value_or_gap
from analysis.session.model import tool_in

_ROLES = {"warmup": "warm-up", "measured": "measured", "control": "control"}


def described(measured: Measurements) -> list[str]:
    """The load, when it ran, and what is known of the system."""
    return [*_loads(measured), *_runs(measured), *_system(measured)]


def by_the_clock(measured: Measurements) -> Table:
    """Each run's time, load and outcome, with the manifest's `extra` columns."""
    runs, zone = measured.runs, "" if measured.session.zoneless else " (UTC)"
    one_day = len({_date(time_s) for run in runs if (time_s := run.evidence.started_s)}) < 2

    def started(run: MeasuredRun) -> str | None:
        time_s = run.evidence.started_s
        return _spelled(time_s, "%H:%M:%S" if one_day else "%Y-%m-%d %H:%M") if time_s else None

    def extra(name: str) -> Column[MeasuredRun]:
        return Column(name, name, lambda run: cell.value if (cell := run.evidence.extra.get(name)) else None)

    columns: list[Column[MeasuredRun]] = [
        Column("run", "Run", lambda run: run.id),
        Column("started", f"Started{zone}", started),
        Column("role", "Role", lambda run: _ROLES[run.load.role]),
        Column("load", "Load", _load_of),
        Column("verdict", "Verdict", _verdict),
        Column("dropped", "Dropped", lambda run: None if run.evidence.is_closed else value_or_gap(run.load, "dropped")),
        Column("requests_per_s", "Requests/s", lambda run: run.requests.per_s),
        Column("median_ms", "Median (ms)", lambda run: run.requests.median_ms),
        Column("p95_ms", "p95 (ms)", lambda run: run.requests.p95_ms),
        Column("failed_share", "Failed", lambda run: run.requests.failed_share, percent),
        *map(extra, dict.fromkeys(name for run in runs for name in run.evidence.extra)),
    ]
    return Table.of("runs", "The runs", runs, columns)


def _loads(measured: Measurements) -> Iterator[str]:
    runs, tool = measured.runs, tool_in(measured.session.runs)
    if rates := [run.workload.rate_per_s for run in runs if run.workload.rate_per_s]:
        about = "about " if any(run.workload.estimated for run in runs if run.workload.rate_per_s) else ""
        mean = " on average" if any(run.evidence.ramps for run in runs) else ""
        yield (
            f"With {tool}, the test offered {about}{span(rates)} {measured.unit.plural} a second{mean}, however "
            "slowly the system answered."
        )
    if users := [run.workload.users for run in runs if run.evidence.is_closed and run.workload.users]:
        peak = counted(users[0], "looping user") if len(set(users)) == 1 else f"{span(users)} looping users"
        yield f"With {tool}, the test ran {peak} at the peak: each waits for an answer before it goes on."
    if not (rates or users):
        yield f"The load came from {tool}. Its files do not say how it was paced."


def _runs(measured: Measurements) -> Iterator[str]:
    runs = measured.runs
    roles = Counter(_ROLES[run.load.role] for run in runs)
    told = "There was one run" if len(runs) == 1 else f"There were {len(runs)} runs"
    if len(roles) > 1:
        told += f" ({listed(f'{count} {role}' for role, count in roles.items())})"
    lengths_s = [run.evidence.load_s for run in runs if run.evidence.load_s]
    if len(lengths_s) == len(runs):
        told += f" of {duration_span(lengths_s)}{' each' if len(runs) > 1 else ''}"
    yield f"{told}{_when(runs, measured.session.zoneless)}."


def _when(runs: Sequence[MeasuredRun], zoneless: bool) -> str:
    times_s = [time_s for run in runs for time_s in (run.evidence.started_s, run.evidence.ended_s) if time_s]
    if len(times_s) < 2 * len(runs):
        return ""
    first_s, last_s = min(times_s), max(times_s)
    began = _spelled(first_s, ", on %Y-%m-%d from %H:%M" if zoneless else ", on %Y-%m-%d from %H:%M UTC")
    return f"{began}, over {duration(round(last_s - first_s))}" if len(runs) > 1 else began


def _system(measured: Measurements) -> Iterator[str]:
    runs = measured.runs
    sizes = sorted({run.pool.size for run in runs if run.pool.size})
    engine = measured.session.engine.name if any(run.evidence.pair("status").sources for run in runs) else ""
    if sizes:
        pool = f"a pool of {listed(map(number, sizes), last='or')} connections"
        yield f"The service had {pool} to {engine}." if engine else f"The service had {pool}."
    elif engine:
        yield f"The database was {engine}."


def _load_of(run: MeasuredRun) -> str | None:
    if rate_per_s := run.workload.rate_per_s:
        return f"{number(rate_per_s)}/s"
    return counted(run.workload.users, "user") if run.evidence.is_closed and run.workload.users else None


def _verdict(run: MeasuredRun) -> str:
    return "valid, failed" if run.load.verdict == "valid" and run.load.passed is False else run.load.verdict


def _date(time_s: float) -> str:
    return _spelled(time_s, "%Y-%m-%d")


def _spelled(time_s: float, layout: str) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime(layout)
