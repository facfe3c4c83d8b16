"""Readings as `loadbook inspect` shows them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from analysis.phrases import counted
from analysis.readers.parsing.credentials import names_a_secret
from analysis.readers.parsing.redact import redact
from analysis.readers.parsing.table import Sheet, column_key
from analysis.readers.sample import Reading, Sample
from analysis.readers.series import series_of, time_column
from analysis.readers.vocabulary import is_ours, translate

_ROWS_SHOWN = 20
_OUTCOMES = {True: "passed", False: "failed", None: "unknown"}


def as_document(readings: Sequence[Reading]) -> dict[str, object]:
    """`outputs` lists the parts of the file, and each sample's `output` is an index into it."""
    document: dict[str, object] = {
        "format": next(reading.format for reading in readings if not reading.problem),
        "outputs": [{"format": r.format, "phase": r.phase, "time": r.time, "problem": r.problem} for r in readings],
        "samples": [entry for index, reading in enumerate(readings) for entry in _entries(reading, index)],
        "thresholds": [threshold._asdict() for reading in readings for threshold in reading.thresholds],
        "events": [event._asdict() for reading in readings for event in reading.events],
        "warnings": warnings_of(readings),
    }
    if table := next((r.table for r in readings if r.table and r.format == "table"), None):
        document |= {"header": list(map(redact, table.header)), "rows": _rows(table)[0]}
    return document


def as_text(readings: Sequence[Reading]) -> str:
    return "\n\n".join("\n".join(_lines(reading)) for reading in readings)


def warnings_of(readings: Sequence[Reading]) -> list[str]:
    warnings = [warning for reading in readings for warning in reading.warnings]
    warnings += [f"One {r.format} output cannot be read: it {r.problem}." for r in readings if r.problem]
    warnings += [text for r in readings if r.table and r.format == "table" for text in _rows(r.table)[1]]
    if any(reading.zoneless for reading in readings):
        warnings.append("Its times name no zone and are shown as if UTC. Set `timezone` in the manifest.")
    if any(reading.printed for reading in readings):
        warnings.append("Tables after the first hold differences (mysqladmin -r), which were added up.")
    return list(dict.fromkeys(warnings))


def _entries(reading: Reading, index: int) -> Iterator[dict[str, object]]:
    printed = {sample.metric: sample.value for sample in reading.printed}
    for sample in reading.samples:
        entry = {**sample._asdict(), "output": index}
        if name := _known_as(sample, reading):
            entry["known_as"] = name
        if sample.metric in printed:
            entry["printed"] = printed[sample.metric]
        yield entry


def _known_as(sample: Sample, reading: Reading) -> str:
    name = translate(sample, reading.format).metric
    return name if is_ours(name) else ""


def _rows(table: Sheet) -> tuple[list[list[object]], list[str]]:
    """Cells as the numbers and times that they would be taken for, and why a column of figures is not."""
    columns: list[Sequence[object]] = []
    unclear = []
    clock = time_column(table)
    for index, name in enumerate(table.header):
        cells = ["" if names_a_secret(name) else row[index] for row in table.rows]
        columns.append(list(map(redact, cells)))
        try:
            if clock and column_key(clock) == column_key(name):
                columns[-1] = table.times(name, None)
            elif any(cells):
                columns[-1] = table.counts(name) if series_of(name) else table.numbers(name)
        except ValueError as error:
            if sum(cell[:1].isdigit() for cell in cells) > sum(map(bool, cells)) / 2:
                unclear.append(f"Shown as text, because the table {error}.")
    return [list(row) for row in zip(*columns, strict=True)], unclear


def _lines(reading: Reading) -> Iterator[str]:
    about = [reading.format, reading.phase, reading.time and _moment(reading.time)]
    if reading.table:
        about.append(counted(len(reading.table.rows), "row"))
    if reading.samples or not (reading.table or reading.events):
        about.append(reading.problem or counted(len(reading.samples), "sample"))
    yield ", ".join(str(part) for part in about if part)
    if reading.table and reading.format == "table":
        rows = [[_shown(cell) for cell in row] for row in _rows(reading.table)[0]]
        yield from _aligned([list(map(redact, reading.table.header)), *rows[:_ROWS_SHOWN]])
        if len(rows) > _ROWS_SHOWN:
            yield f"  and {len(rows) - _ROWS_SHOWN:,} more; --json shows all"
    series = defaultdict(list)
    for sample in reading.samples:
        labels = ",".join(f"{key}={text}" for key, text in sample.labels.items())
        series[sample.metric + (f"{{{labels}}}" if labels else "")].append(sample)
    for name, samples in series.items():
        ours = _known_as(samples[0], reading)
        yield f"  {name}  {_summary(samples)}" + (f"  ({ours})" if ours not in ("", samples[0].metric) else "")
    for metric, expression, passed in reading.thresholds:
        yield " ".join(filter(None, ["  threshold", metric, expression, _OUTCOMES[passed]]))
    for event in reading.events:
        yield f"  {_moment(event.time) if event.time else 'at no stated time'}  {event.note}"


def _summary(samples: list[Sample]) -> str:
    first, last = samples[0], samples[-1]
    if len(samples) > 1 and first.time and last.time:
        ends = (f"{_shown(s.value)} at {_moment(s.time or 0)}" for s in (first, last))
        return f"{len(samples):,} points, from {' to '.join(ends)}"
    if all(sample.stat == "value" for sample in samples):
        return " ".join(_shown(sample.value) for sample in samples)
    return " ".join(f"{sample.stat}={_shown(sample.value)}" for sample in samples)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.13g}" if abs(value) >= 1e6 else f"{value:.7g}"
    return "unknown" if value is None else str(value)


def _moment(time_s: float) -> str:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return _shown(time_s)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
