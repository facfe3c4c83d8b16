"""Spreadsheets and home-made TSVs: a row per run, or a row per moment."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from math import isclose
from operator import itemgetter
from pathlib import Path
from typing import cast, get_args

from analysis.errors import InputError
from analysis.gap import Gap
from analysis.phrases import listed, number
from analysis.readers import read_table
from analysis.readers.parsing.redact import quoted, redact, redact_prose
from analysis.readers.parsing.table import Sheet, Unclear, column_key
from analysis.session.evidence.series import Recording
from analysis.session.folder import File, matching
from analysis.session.manifest.keys import Column, ColumnEntry, Manifest, Role, TableEntry
from analysis.session.model import Series, StatedFigure
from analysis.session.notes import Notes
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

    @property
    def has_counts(self) -> bool:
        return "iterations" in self.cells or "accepted" in self.cells


@dataclass
class Tables:
    run_ids: Sequence[str]
    """The runs known from elsewhere, which a row may name in another letter case."""
    entries: list[TableEntry]
    rows: dict[str, Row] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)
    files: set[File] = field(default_factory=set)

    @property
    def sources(self) -> list[str]:
        return sorted(file.name for file in self.files)

    def row(self, run_id: str) -> Row:
        return self.rows.get(run_id) or Row()


def read_tables(
    manifest: Manifest, folder: Path, files: Sequence[File], run_ids: Sequence[str], notes: Notes
) -> Tables:
    """The manifest's tables. If it names none, every table whose headers are our own column names."""
    tables = Tables(run_ids, list(manifest.tables))
    for entry in manifest.tables:
        for file in matching(entry.file, folder, files, "`tables`"):
            _add_table(tables, entry, file, manifest.zone, notes)
    for file in () if manifest.tables else filter(_maps_itself, files):
        entry = TableEntry.model_construct(file=file.name)
        try:
            _add_table(tables, entry, file, manifest.zone, notes)
            tables.entries.append(entry)
        except InputError as error:
            # Nobody asked for this table, so it must not cost the session its verdict.
            notes.doubt("unreadable_file", f"{error} No value is taken from it.", sources=[file.name])
    return tables


def _add_table(tables: Tables, entry: TableEntry, file: File, zone: tzinfo | None, notes: Notes) -> None:
    """Raises InputError before it has added anything."""
    wanted = [header for column in entry.columns.values() for header in column.column]
    try:
        table = read_table(file.path, [*wanted, *entry.extra] if wanted else get_args(Column))
    except ValueError as error:
        message = f"{file.name} {error}, so its figures are unknown. Save it again."
        notes.doubt("unreadable_file", message, sources=[file.name])
    else:
        columns = _columns(entry, table, file.name)
        if "run" in columns:
            _add_rows(tables, table, columns, entry.extra, file.name, notes)
        elif series := list(_series(table, columns, file.name, zone, notes)):
            tables.recordings.append(Recording(series, zone is None and table.zoneless(columns["time"].column[0])))
        known = set(map(column_key, (*columns, *entry.extra)))
        unread = [redact(header) for header in table.header if header and column_key(header) not in known]
        if unread and not entry.columns:
            notes.guess(
                f"In {file.name}, nothing was read from {listed(unread, 8)}. Name what matters under `columns` or "
                "`extra` in the manifest."
            )
    tables.files.add(file)


def _maps_itself(file: File) -> bool:
    return any(table.has("run") and any(map(table.has, _FIGURES)) for table in file.tables)


def _columns(entry: TableEntry, table: Sheet, source: str) -> dict[str, ColumnEntry]:
    own = {name: ColumnEntry.model_construct(column=(name,)) for name in get_args(Column) if table.has(name)}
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


def _figures(table: Sheet, name: str, column: ColumnEntry, source: str, unclear: Unclear) -> list[float | None]:
    """The sum of the named columns in our unit. A sum with an unknown part is unknown."""
    factor = _unit_factor(name, column.unit) if column.unit else 1.0
    if not factor:
        raise InputError(
            f"The manifest gives {name} of {source} the unit {column.unit!r}, which does not fit it. Correct it."
        )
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
    return figures


def _unit_factor(name: str, unit: str) -> float | None:
    with suppress(ValueError):
        if name.endswith("_bytes"):
            return parse_bytes(f"1{unit}")
        if name.endswith("_ms"):
            return parse_seconds(f"1{unit}") * 1000
    return None


def _add_rows(
    tables: Tables, table: Sheet, columns: dict[str, ColumnEntry], extra: Sequence[str], source: str, notes: Notes
) -> None:
    if len(table.rows) > MAX_RUNS:
        raise InputError(f"{source} has more than {MAX_RUNS:,} rows, the limit for a table with a row per run.")
    try:
        texts, roles, groups = (
            table.texts(columns[name].column[0]) if name in columns else [""] * len(table.rows) for name in _TEXT
        )
    except ValueError as error:
        raise InputError(f"{source} {error}.") from None
    ids = _run_ids(texts, tables.run_ids, source)
    checked_roles = [_role(text, f"{source}, line {line}") for line, text in zip(table.lines, roles, strict=True)]
    rows = [tables.rows.setdefault(run_id, Row()) if run_id else Row() for run_id in ids]
    for row, role, group in zip(rows, checked_roles, groups, strict=True):
        row.role, row.group = row.role or role, row.group or redact_prose(group) or None
    for name in [*(name for name in _FIGURES if name in columns), *extra]:
        unclear: Unclear = {}
        try:
            figures = (
                table.numbers(name, unclear) if name in extra else _figures(table, name, columns[name], source, unclear)
            )
        except ValueError as error:
            figures, unclear = [None] * len(rows), dict.fromkeys(table.lines, str(error))
        if unclear:
            _doubt(name, source, unclear[min(unclear)], notes)
        for run_id, row, line, figure in zip(ids, rows, table.lines, figures, strict=True):
            if line in unclear:
                row.gaps[name] = Gap("unreadable", _unreadable(name, source, unclear[line]), (source,))
            elif figure is not None:
                kept = (row.extra if name in extra else row.cells).setdefault(name, StatedFigure(figure, source))
                if not isclose(kept.value, figure, rel_tol=AGREEMENT):
                    message = (
                        f"For {name} of run {run_id}, {kept.source} says {number(kept.value)} and {source} says "
                        f"{number(figure)}. The first is used; correct one of them."
                    )
                    notes.doubt("table_disagrees", message, run_id, [kept.source, source])
            elif name == "accepted":
                # With no such column, the iterations stand in. A blank in one must not be taken for that.
                row.gaps.setdefault(name, Gap("absent", f"{source} leaves its accepted count blank", (source,)))


def _run_ids(texts: Sequence[str], known: Sequence[str], source: str) -> list[str]:
    spelt = {run_id.casefold(): run_id for run_id in known}
    # A run may be named by its URL. Any other name stays as it is, since an id may well look like a token.
    named = [redact_prose(text) if re.search(r"[=@]", text) else text for text in texts]
    ids = [text if text in known else spelt.get(text.casefold(), text) for text in named]
    if repeated := next((run_id for run_id in ids if run_id and ids.count(run_id) > 1), None):
        raise InputError(f"{source} has two rows for the run {repeated!r}. Give each run its own name.")
    return ids


def _role(text: str, where: str) -> Role | None:
    word = "".join(filter(str.isalpha, text.lower()))
    if word and word not in get_args(Role):
        raise InputError(f"{where}: {quoted(text)} is not a role. Write warmup, measured or control.")
    return cast(Role, word) or None


def _series(
    table: Sheet, columns: dict[str, ColumnEntry], source: str, zone: tzinfo | None, notes: Notes
) -> Iterator[Series]:
    for name in filter(columns.__contains__, _PER_MOMENT):
        unclear: Unclear = {}
        try:
            clock_s = table.times(columns["time"].column[0], zone)
            points = zip(clock_s, _figures(table, name, columns[name], source, unclear), strict=True)
        except ValueError as error:
            _doubt(name, source, str(error), notes)
            continue
        # The moment that is lost may be the peak or the rebound, so a series counts whole or not at all.
        if unclear:
            _doubt(name, source, unclear[min(unclear)], notes)
        elif timed := sorted((point for point in points if point[0] is not None), key=itemgetter(0)):
            times_s, values = zip(*timed, strict=True)
            yield Series(_PER_MOMENT[name], (), source, times_s, values)


def _doubt(name: str, source: str, cause: str, notes: Notes) -> None:
    notes.doubt("unreadable_file", f"A value of {_unreadable(name, source, cause)}.", sources=[source])


def _unreadable(name: str, source: str, cause: str) -> str:
    return f"{name} in {source} is unreadable ({cause.rstrip('.')})"
