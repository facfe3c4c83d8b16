"""What Locust prints: its table of statistics every few seconds, and at the end its percentiles and errors."""

import re
from collections.abc import Iterator

from analysis.readers.generators import tally
from analysis.readers.generators.locust.naming import ALL, plain_name
from analysis.readers.generators.locust.tables import cause_of
from analysis.readers.generators.report import Endpoint, Latency, RequestError
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.console import without_prefixes
from analysis.readers.sample import Reading

FORMAT, LOG = "locust-console", "locust-log"

_HEADER = re.compile(r"^(.{0,500}?)(?:Type +)?Name +# reqs +# fails *\|", re.MULTILINE)
_START = re.compile(r"^(?=.*locust\.main: Starting Locust)", re.MULTILINE)
_ROW = re.compile(r"(.+?) (\d+) (\d+) ?\([\d.]+%\) ?\| ?(\d+) (\d+) (\d+) (\d+) ?\| ?([\d.]+) [\d.]+$")
_PERCENTS = re.compile(r"Name((?: [\d.]+%)+) # reqs$")
_ERROR = re.compile(r"(\d+) (\S+ .+?): (.+)")
_USERS = re.compile(r"locust\.runners: (?:Ramping to|Spawning|Sending spawn jobs of) (\d+) users")
_CPU_SIGNS = (
    "%! This may constrain your throughput",
    "CPU usage was too high at some point",
    "exceeded cpu threshold",
    "CPU usage threshold was exceeded",
)
_SHORT_OF_CPU = (
    "Locust was short of CPU during the test, so the throughput and the response times may be the load generator's "
    "and not the service's. Run it with --processes, or with more workers."
)


def read(output: Output) -> list[Reading]:
    """One reading for each time that Locust was started."""
    readings = []
    if "# fails" in output.text:
        for text in _START.split(without_prefixes(output.text)):
            if prefixes := _HEADER.findall(text):
                readings += _run(text, prefix_words=min(len(prefix.split()) for prefix in prefixes))
    if not readings and (warnings := _cpu_warnings(output.text)):
        return [Reading(LOG, warnings=warnings)]  # --logfile, or a worker's log
    return readings


def _cpu_warnings(text: str) -> tuple[str, ...]:
    return (_SHORT_OF_CPU,) if any(sign in text for sign in _CPU_SIGNS) else ()


def _run(text: str, prefix_words: int) -> list[Reading]:
    """What stands before the table's header is some log's prefix, and stands before each of its rows too."""
    tables = [" ".join(line.split()[prefix_words:]) for line in text.split("\n")]
    totals = [n for n, line in enumerate(tables) if (row := _ROW.match(line[:2000])) and plain_name(row[1]) == ALL]
    if not totals:
        return cut_short(FORMAT, f"its table has no row {ALL}; save all that Locust prints")
    first = max((n for n in range(totals[-1]) if "# fails" in tables[n]), default=0)
    after = tables[totals[-1] + 1 :]
    percentiles = dict(_percentiles(after))
    rows = [row for line in tables[first : totals[-1] + 1] if (row := _ROW.match(line[:2000]))]
    *endpoints, whole = (_endpoint(row, percentiles.get(plain_name(row[1]), {})) for row in rows)
    # Until the end, the rate is that of the last few seconds.
    has_ended = bool(percentiles) or "locust.main: Shutting down" in text[: text.rfind("# fails")] or len(totals) == 1
    loads = set(_USERS.findall(text))
    duration_ms = tally.duration_ms(whole.count, float(rows[-1][8])) if has_ended else None
    warning = "It stops before Locust's closing summary, so the run may have gone on. Its last table was read."
    reading = tally.reading(
        FORMAT,
        whole,
        endpoints,
        errors=_errors(after),
        users=float(loads.pop()) if len(loads) == 1 else None,
        facts={"duration_ms": duration_ms, "cut_short": not has_ended},
        warnings=_cpu_warnings(text) + (() if has_ended else (warning,)),
    )
    return [reading]


def _endpoint(row: re.Match[str], times_ms: dict[float, float]) -> Endpoint:
    count, failed, mean_ms, min_ms, max_ms, median_ms = map(float, row.groups()[1:7])
    latency = Latency.of(mean_ms, times_ms | {0: min_ms, 50: median_ms, 100: max_ms})
    return Endpoint(plain_name(row[1]), count, failed, latency)


def _percentiles(lines: list[str]) -> Iterator[tuple[str, dict[float, float]]]:
    percents: list[float] = []
    for line in lines:
        if header := _PERCENTS.search(line[:2000]):
            percents = [float(percent.removesuffix("%")) for percent in header[1].split()]
        elif percents:
            name, *cells = line.rsplit(" ", len(percents) + 1)
            if len(cells) > len(percents) and all(map(str.isdecimal, cells)):
                yield plain_name(name), dict(zip(percents, map(float, cells), strict=False))


def _errors(lines: list[str]) -> Iterator[RequestError]:
    first = next((n for n, line in enumerate(lines) if line.startswith("# occurrences")), len(lines))
    for row in filter(None, (_ERROR.match(line[:2000]) for line in lines[first:])):
        yield RequestError(plain_name(row[2]), cause_of(row[3]), float(row[1]))
