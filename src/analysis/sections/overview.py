"""The tables of the session as a whole: its runs, sources and settings."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from analysis.drawing.table import Column, Table, decimals
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.phrases import counted, number, percent, size
from analysis.sections.run_marks import value_or_gap
from analysis.session.model import Session, Source

_USES = ("unreadable", "unused", "used")
_TONES = {"unreadable": "invalid"}


def runs(measured: Measurements) -> Table:
    """Each run's main figures, in the order in which they ran."""

    def of(part: str, key: str, heading: str, show: Any = number, called: str = "") -> Column[MeasuredRun]:
        return Column(called or key, heading, lambda run: value_or_gap(getattr(run, part), key), show)

    def failed(run: MeasuredRun) -> bool:
        return run.load.verdict == "valid" and run.load.passed is False

    dropped = of("load", "dropped", "Dropped")
    columns = [
        of("load", "id", "Run", called="run"),
        of("load", "role", "Role"),
        Column(
            "verdict",
            "Verdict",
            lambda run: "valid, failed" if failed(run) else run.load.verdict,
            tone=lambda run: "warning" if failed(run) else run.load.verdict,
        ),
        Column("deviations", "Deviation", lambda run: " ".join(run.load.deviations)),
        of("load", "accepted", "Accepted"),
        Column("dropped", "Dropped", lambda run: None if run.workload.model == "closed" else dropped.value(run)),
        Column("users", "Users", lambda run: run.workload.users if run.workload.model == "closed" else None),
        of("requests", "per_s", "Requests/s", called="requests_per_s"),
        of("load", "latency_p95_ms", "Latency p95 (ms)"),
        of("requests", "failed_share", "Failed", percent),
        of("pool", "size", "Pool", called="pool_size"),
        of("pool", "hold_ms", "Hold time (ms)", decimals(2)),
        of("pool", "capacity_per_s", "Capacity (/s)", decimals(1)),
        of("disk", "growth_bytes", "Disk growth", size),
    ]
    return Table.of("runs", "Runs, in the order in which they ran", measured.runs, columns)


def sources(session: Session) -> Table:
    """Every file and what became of it, those that need a look first."""
    uses = Counter[str](source.use for source in session.sources)
    tally = ", ".join(f"{uses[use]:,} {use}" for use in reversed(_USES) if uses[use])
    columns: list[Column[Source]] = [
        Column("path", "File", lambda source: source.path),
        Column("use", "Use", lambda source: source.use, tone=lambda source: _TONES.get(source.use, "")),
        Column("format", "Read as", lambda source: source.format or ""),
        Column("run", "Run", lambda source: source.run or ""),
        Column("note", "Note", lambda source: source.note),
    ]
    ordered = sorted(session.sources, key=lambda source: _USES.index(source.use))
    return Table.of("sources", f"{counted(len(ordered), 'file')}: {tally}", ordered, columns)


def settings(session: Session) -> Table:
    """The manifest as it applied, defaults included."""
    columns: list[Column[tuple[str, str]]] = [
        Column("key", "Key", lambda row: row[0]),
        Column("value", "Value", lambda row: row[1]),
    ]
    return Table.of(
        "settings", "Settings and defaults (times in seconds, sizes in bytes)", _flattened(session.settings), columns
    )


def _flattened(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            for index, entry in enumerate(value):
                yield f"{prefix}{key}.{index}", "; ".join(map(" = ".join, _flattened(entry)))
        elif isinstance(value, list):
            yield from [(prefix + key, ", ".join(map(str, value)))] if value else ()
        elif value != "":
            yield prefix + key, value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
