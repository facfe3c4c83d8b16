"""Spreadsheets and home-made TSVs: a row per run, or a row per moment."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from math import isclose
from pathlib import Path
from typing import cast, get_args

from analysis.errors import InputError
from analysis.gap import Gap
from analysis.phrases import listed, number
from analysis.readers import read_table
from analysis.readers.parsing.redact import quoted, redact, redact_prose
from analysis.readers.parsing.table import Sheet, Unclear, column_key
from analysis.session.folder import File, matching
from analysis.session.manifest.keys import Column, ColumnEntry, Manifest, Role, TableEntry
from analysis.session.model import FileWarning, Series, StatedFigure
from analysis.units import parse_bytes, parse_seconds

AGREEMENT = 0.01
"""Two figures for one thing agree within this share: tables are often rounded."""

MAX_RUNS = 2_000

_TEXT = ("run", "role", "group")
_COUNTS = ("iterations", "dropped", "accepted", "backlog", "disk_before_bytes", "disk_after_bytes", "disk_used_bytes")
_PER_MOMENT = {"disk_used_bytes": "disk.used_bytes", "backlog": "queue.backlog"}
_FIGURES = [name for name in get_args(Column) if name not in (*_TEXT, "time", *_PER_MOMENT)]


@dataclass
class Row:
    """What the tables say about one run."""

    role: Role | None = None
    group: str | None = None
    cells: dict[str, StatedFigure] = field(default_factory=dict)
    gaps: dict[str, Gap] = field(default_factory=dict)
    extra: dict[str, StatedFigure] = field(default_factory=dict)


@dataclass
class Tables:
    run_ids: Sequence[str]
    """The runs known from elsewhere, which a row may name in another letter case."""
    rows: dict[str, Row] = field(default_factory=dict)
    series: list[tuple[Series, bool]] = field(default_factory=list)
    """Each with whether its times name no zone."""
    entries: list[TableEntry] = field(default_factory=list)
    files: set[File] = field(default_factory=set)
    doubts: list[FileWarning] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


def read_tables(manifest: Manifest, folder: Path, files: Sequence[File], run_ids: Sequence[str]) -> Tables:
    """The manifest's tables. If it names none, every table whose headers are our own column names."""
    tables = Tables(run_ids, entries=list(manifest.tables))
    for entry in manifest.tables:
        for file in matching(entry.file, folder, files, "`tables`"):
            _add_table(tables, entry, file, manifest.zone)
    for file in () if manifest.tables else filter(_maps_itself, files):
        try:
            _add_table(tables, _entry(file), file, manifest.zone)
            tables.entries.append(_entry(file))
        except InputError as error:
            # Nobody asked for this table, so it must not cost the session its verdict.
            tables.doubts.append(
                FileWarning("unreadable_file", f"{error} No value is taken from it.", sources=(file.name,))
            )
    return tables


def _add_table(tables: Tables, entry: TableEntry, file: File, zone: tzinfo | None) -> None:
    """Raises InputError before it has added anything."""
    wanted = [header for column in entry.columns.values() for header in column.column]
    try:
        table = read_table(file.path, [*wanted, *entry.extra] if wanted else get_args(Column))
    except ValueError as error:
        message = f"{file.name} {error}, so its figures are unknown. Save it again."
        tables.doubts.append(FileWarning("unreadable_file", message, sources=(file.name,)))
    else:
        columns = _columns(entry, table, file.name)
        if "run" in columns:
            _add_rows(tables, table, columns, entry.extra, file.name)
        else:
            _add_series(tables, table, columns, file.name, zone)
        if not entry.columns:
            tables.guesses += _about_own_headers(table, columns, entry.extra, file.name)
    tables.files.add(file)


def _entry(file: File) -> TableEntry:
    return TableEntry.model_validate({"file": file.name})


def _maps_itself(file: File) -> bool:
    tables = [reading.table for reading in file.readings if reading.format == "table" and reading.table]
    return any(table.has("run") and any(map(table.has, _FIGURES)) for table in tables)


def _columns(entry: TableEntry, table: Sheet, source: str) -> dict[str, ColumnEntry]:
    own = {name: ColumnEntry.model_validate({"column": name}) for name in get_args(Column) if table.has(name)}
    columns = {str(name): column for name, column in entry.columns.items()} or own
    key = "time" if columns.keys() & _PER_MOMENT else "run"
    if key not in columns and key in own:
        columns[key] = own[key]
    headers = [*(header for column in columns.values() for header in column.column), *entry.extra]
    if absent := [header for header in headers if not table.has(header)]:
        raise InputError(
            f"{source} has no column {absent[0]!r}. Its columns are {listed(table.header, 20)}. "
            "Correct the name under `tables` in the manifest."
        )
    if key not in columns or len(columns) + len(entry.extra) < 2:
        raise InputError(
            f"{source} needs a `{key}` column and a column of figures. Its columns are {listed(table.header, 20)}. "
            "Name them under `columns` in the manifest."
        )
    return columns


def _about_own_headers(table: Sheet, columns: Iterable[str], extra: Sequence[str], source: str) -> list[str]:
    known = set(map(column_key, (*columns, *extra)))
    unread = [redact(header) for header in table.header if header and column_key(header) not in known]
    advice = "Name what matters under `columns` or `extra` in the manifest"
    return [f"In {source}, nothing was read from {listed(unread, 8)}. {advice}."] if unread else []


def _figures(table: Sheet, name: str, column: ColumnEntry, source: str, unclear: Unclear) -> list[float | None]:
    """The sum of the named columns in our unit. A sum with an unknown part is unknown."""
    factor = _factor(name, column.unit, source) if column.unit else 1.0
    stated = {table.unit(header) for header in column.column} - {""} if name.endswith(("_ms", "_bytes")) else set()
    for unit in sorted(stated):
        own = _unit_factor(name, unit)
        if own is None or ((column.unit or len(stated) > 1) and not isclose(own, factor, rel_tol=0.1)):
            raise ValueError(f"its row of units says {quoted(unit)}, which does not fit {column.unit or name}")
        factor = factor if column.unit else own
    read = table.counts if name in _COUNTS and not column.unit and factor == 1 else table.numbers
    rows = zip(*(read(header, unclear) for header in column.column), strict=True)
    figures = [None if None in row else factor * sum(filter(None, row)) for row in rows]
    for line, figure in zip(table.lines, figures, strict=True):
        if figure is not None and figure < 0:
            unclear[line] = f"line {line}: {name} is {number(figure)}, and cannot be negative. Correct it"
    return [None if line in unclear else figure for line, figure in zip(table.lines, figures, strict=True)]


def _factor(name: str, unit: str, source: str) -> float:
    if factor := _unit_factor(name, unit):
        return factor
    raise InputError(f"The manifest gives {name} of {source} the unit {unit!r}, which does not fit it. Correct it.")


def _unit_factor(name: str, unit: str) -> float | None:
    try:
        if name.endswith("_bytes"):
            return parse_bytes(f"1{unit}")
        if name.endswith("_ms"):
            return parse_seconds(f"1{unit}") * 1000
    except ValueError:
        pass
    return None


def _add_rows(tables: Tables, table: Sheet, columns: dict[str, ColumnEntry], extra: Sequence[str], source: str) -> None:
    if len(table.rows) > MAX_RUNS:
        raise InputError(f"{source} has more than {MAX_RUNS:,} rows, the limit for a table with a row per run.")
    try:
        texts = {name: table.texts(columns[name].column[0]) for name in _TEXT if name in columns}
    except ValueError as error:
        raise InputError(f"{source} {error}.") from None
    spelt = {run_id.casefold(): run_id for run_id in tables.run_ids}
    # A run may be named by its URL. Any other name stays as it is, since an id may well look like a token.
    named = [redact_prose(text) if re.search(r"[=@]", text) else text for text in texts["run"]]
    ids = [text if text in tables.run_ids else spelt.get(text.casefold(), text) for text in named]
    if repeated := next((run_id for run_id in ids if run_id and ids.count(run_id) > 1), None):
        raise InputError(f"{source} has two rows for the run {repeated!r}. Give each run its own name.")
    roles = [
        _role(text, f"{source}, line {line}") for line, text in zip(table.lines, texts.get("role", ()), strict=False)
    ]
    rows = [tables.rows.setdefault(run_id, Row()) if run_id else Row() for run_id in ids]
    for row, role in zip(rows, roles, strict=False):
        row.role = row.role or role
    for row, text in zip(rows, texts.get("group", ()), strict=False):
        row.group = row.group or redact_prose(text) or None
    for name in [*(name for name in _FIGURES if name in columns), *extra]:
        unclear: Unclear = {}
        try:
            figures = (
                table.numbers(name, unclear) if name in extra else _figures(table, name, columns[name], source, unclear)
            )
        except ValueError as error:
            figures, unclear = [None] * len(rows), dict.fromkeys(table.lines, str(error))
        if unclear:
            _doubt(tables, name, source, unclear[min(unclear)])
        for run_id, row, line, figure in zip(ids, rows, table.lines, figures, strict=True):
            if line in unclear:
                row.gaps[name] = Gap("unreadable", _unreadable(name, source, unclear[line]), (source,))
            elif figure is None and name == "accepted":
                # With no such column, the iterations stand in. A blank in one must not be taken for that.
                row.gaps.setdefault(name, Gap("absent", f"{source} leaves its accepted count blank", (source,)))
            if figure is None:
                continue
            kept = (row.extra if name in extra else row.cells).setdefault(name, StatedFigure(figure, source))
            if not isclose(kept.value, figure, rel_tol=AGREEMENT):
                message = (
                    f"For {name} of run {run_id}, {kept.source} says {number(kept.value)} and {source} says "
                    f"{number(figure)}. The first is used; correct one of them."
                )
                tables.doubts.append(FileWarning("table_disagrees", message, run_id, (kept.source, source)))


def _role(text: str, where: str) -> Role | None:
    word = "".join(filter(str.isalpha, text.lower()))
    if word and word not in get_args(Role):
        raise InputError(f"{where}: {quoted(text)} is not a role. Write warmup, measured or control.")
    return cast(Role, word) or None


def _add_series(
    tables: Tables, table: Sheet, columns: dict[str, ColumnEntry], source: str, zone: tzinfo | None
) -> None:
    clock = columns["time"].column[0]
    for name in filter(columns.__contains__, _PER_MOMENT):
        unclear: Unclear = {}
        try:
            points = zip(table.times(clock, zone), _figures(table, name, columns[name], source, unclear), strict=True)
            timed = sorted(((time_s, value) for time_s, value in points if time_s is not None), key=lambda p: p[0])
        except ValueError as error:
            _doubt(tables, name, source, str(error))
            continue
        # The moment that is lost may be the peak or the rebound, so a series counts whole or not at all.
        if unclear:
            _doubt(tables, name, source, unclear[min(unclear)])
        elif timed:
            times_s, values = zip(*timed, strict=True)
            series = Series(_PER_MOMENT[name], (), source, times_s, values)
            tables.series.append((series, zone is None and table.zoneless(clock)))


def _doubt(tables: Tables, name: str, source: str, cause: str) -> None:
    tables.doubts.append(
        FileWarning("unreadable_file", f"A value of {_unreadable(name, source, cause)}.", sources=(source,))
    )


def _unreadable(name: str, source: str, cause: str) -> str:
    return f"{name} in {source} is unreadable ({cause.rstrip('.')})"
