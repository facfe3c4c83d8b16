"""Locust as a load generator. It keeps no single request: only totals, and their history."""

from dataclasses import replace

from analysis.readers.generators import tally
from analysis.readers.generators.generator import Execution, Generator, LongTable, Mark, facts_of, requests_in
from analysis.readers.generators.locust import console, export, history, tables
from analysis.readers.generators.report import Advice, Closed, Ending, LoadReport
from analysis.readers.sample import Reading

_STALE_S, _STALE_SHARE = 2, 0.05
"""Before it wrote them once more at the end, Locust's files lacked the last second, and what ended while it stopped."""


def report(execution: Execution) -> LoadReport:
    # Its outputs are snapshots of the same totals, so the one that counted most is the latest.
    latest_first = [
        sorted(outputs, key=lambda reading: -(requests_in(reading) or 0)) for outputs in execution.instances
    ]
    totals = tally.report(
        "Locust",
        execution._replace(instances=latest_first),
        workload=Closed(),
        percentiles="from times that it rounds to two digits, so up to 5% off",
        advice=Advice("add it to PERCENTILES_TO_REPORT", "Locust's history (--csv NAME --csv-full-history)"),
    )
    if totals.requests.failed is None and totals.errors:
        totals = replace(totals, requests=totals.requests._replace(failed=sum(error.count for error in totals.errors)))
    # It exits with 1 if a single request failed, which the counts judge better.
    failed_some = execution.exit_code == 1 and (totals.requests.failed or totals.unsent)
    return replace(totals, ending=Ending("Locust", "finished", 1)) if failed_some else totals


def marks(reading: Reading) -> dict[str, Mark]:
    """The count of requests. A history has none, since it stops early."""
    count, duration_ms = requests_in(reading), facts_of(reading).get("duration_ms")
    if count is None or reading.format == history.FORMAT:
        return {}
    stale_share = max(_STALE_SHARE, _STALE_S / (_STALE_S + duration_ms / 1000)) if duration_ms else _STALE_SHARE
    return {"Locust's requests": Mark(count, stale_share)}


LOCUST = Generator(
    name="Locust",
    formats=(tables.STATS, export.FORMAT, console.FORMAT, history.FORMAT, tables.FAILURES, tables.EXCEPTIONS),
    noise_words=("locust",),
    own_names=r"(?:stats_history|stats|failures|exceptions)(?=\.\w+(?:\.gz)?(?:#run\d+)?$)",
    appends=True,
    marks=marks,
    report=report,
    log_readers=(tables.read, export.read, console.read),
    long_table=LongTable(history.is_history, history.abridged),
)
