"""A Grafana panel saved as CSV: a column per legend, or the `Series;Time;Value` of version 6 and older."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from analysis.phrases import listed
from analysis.readers.metrics.prometheus_text import parse_labels
from analysis.readers.output import Output
from analysis.readers.parsing.cells import parse_number
from analysis.readers.parsing.redact import quoted
from analysis.readers.parsing.table import Sheet
from analysis.readers.sample import Reading, Sample
from analysis.readers.vocabulary import known_as

_COUNTER = ("_total", "_count", "_sum")
_LEGEND = re.compile(r"([a-zA-Z_:][\w:]*)?\{(.*)\}")
_WITH_UNIT = re.compile(r"(.*\d) ?([^\d\s.,][^\d]*)")
_BASE_UNITS = {
    **{"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12},
    **{"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    **{"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "mins": 60},
    **{"hour": 3600, "hours": 3600, "day": 86400, "days": 86400, "week": 604800, "weeks": 604800},
    **{"%": 0.01, "K": 1e3, "k": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9},
    **dict.fromkeys(["", "req", "ops", "io", "c", "rd", "wr", "msg", "p"], 1),
}


def read(table: Sheet, output: Output) -> list[Reading]:
    long_form = table.header == ("Series", "Time", "Value")
    if not long_form and not _is_export(table, output):
        return []
    try:
        times = table.times("Time", output.zone)
        points = [
            (Sample(*_series(legend), time, value), cell)
            for column in (["Value"] if long_form else _legends(table))
            for legend, time, value, cell in zip(
                table.texts("Series") if long_form else [column] * len(times),
                times,
                _values(table, column),
                table.texts(column),
                strict=True,
            )
            if time is not None
        ]
    except ValueError as error:
        return [Reading("grafana-csv", problem=str(error), table=table)]
    # A counter shown as `1.23 Mil` has lost the digits in which a run's growth would be.
    rounded = {s.metric for s, cell in points if s.metric.endswith(_COUNTER) and _split(cell)[1]}
    rates = _rates_named_as_counters([s for s, _ in points])
    renamed = {name: f"rounded({name})" for name in rounded} | {name: f"rate({name})" for name in rates}
    samples = tuple(s._replace(metric=renamed[s.metric]) if s.metric in renamed else s for s, _ in points)
    warnings = table.warnings
    if rates:
        warnings += (
            f"The values of {listed(sorted(rates))} keep falling, as a rate's do, so they are not taken for a "
            "counter's. Export counters without rate() or increase().",
        )
    if rounded or _is_formatted(table):
        lost = f", so {listed(sorted(rounded))} cannot give a run's growth" if rounded else ""
        warnings += (f"Grafana rounded these values{lost}. Export with Formatted data off to get exact ones.",)
    zoneless = output.zone is None and table.zoneless("Time")
    return [Reading("grafana-csv", samples, warnings=warnings, zoneless=zoneless, table=table)]


def _rates_named_as_counters(samples: Sequence[Sample]) -> set[str]:
    """A legend is free text. Taken for a counter, a rate would show a restart each time that it falls."""
    points = defaultdict(list)
    for s in samples:
        if s.metric.endswith(_COUNTER) and isinstance(s.value, float):
            points[s.metric, str(s.labels)].append((s.time, s.value))
    rates = set()
    for (metric, _), timed in points.items():
        falls = [later < earlier for (_, earlier), (_, later) in pairwise(sorted(timed)) if later != earlier]
        if sum(falls) >= max(3, len(falls) / 4):
            rates.add(metric)
    return rates


def _legends(table: Sheet) -> list[str]:
    """The columns that hold values."""
    return [
        name
        for index, name in enumerate(table.header)
        if name.lower() != "time" and any(_has_digit(row[index]) for row in table.rows)
    ]


def _has_digit(cell: str) -> bool:
    return cell.lstrip("+-")[:1].isdigit()


def _is_export(table: Sheet, output: Output) -> bool:
    if not table.has("Time"):
        return False
    # Grafana quotes its header and not its rows.
    head = [line for line in output.lines[:3] if not line.startswith("sep=")]
    quoted_header = head[0].startswith('"Time"') and not head[-1].startswith('"')
    legends = any(_LEGEND.fullmatch(name) or (known_as(name) and "_" in name) for name in table.header)
    return quoted_header or legends or ("Time" in table.header and _is_formatted(table))


def _is_formatted(table: Sheet) -> bool:
    units = (_WITH_UNIT.fullmatch(cell[:60]) for row in table.rows[:20] for cell in row)
    return any(unit and unit[2] in _BASE_UNITS for unit in units)


def _series(legend: str) -> tuple[str, str, Mapping[str, str]]:
    match = _LEGEND.fullmatch(legend)
    try:
        labels = dict(parse_labels(match[2])) if match else {}
    except ValueError:
        match, labels = None, {}
    return (labels.pop("__name__", match[1] or "") if match else legend), "value", labels


def _values(table: Sheet, column: str) -> list[float | None]:
    # Grafana itself writes a point and no thousands; only a spreadsheet changes that.
    cells = [_split(cell)[0] for cell in table.texts(column)]
    mark = table.decimal_mark(cells) or (None if any("," in cell for cell in cells) else ".")
    return table.parsed(column, partial(_in_base_units, mark=mark))


def _split(cell: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(cell[:60])
    return (match[1], match[2].strip()) if match else (cell, "")


def _in_base_units(cell: str, mark: str | None) -> float | None:
    digits, unit = _split(cell)
    factor = _BASE_UNITS.get(unit, _BASE_UNITS.get(unit.removesuffix("/s")))
    if factor is None:
        raise ValueError(f"{quoted(cell)} has an unknown unit; export with Formatted data off")
    number = None if digits.lstrip("+-") in ("Inf", "Infinity", "∞") else parse_number(digits, mark)
    return None if number is None else number * factor
