"""JMeter as a load generator."""

from collections.abc import Iterator

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.generator import (
    Execution,
    Generator,
    Mark,
    facts_of,
    stated_marks,
    with_percentiles_named,
)
from analysis.readers.generators.jmeter import aggregate, jtl_head, summaries
from analysis.readers.generators.jmeter.summaries import CSV, XML
from analysis.readers.generators.report import Advice, Closed, LoadReport, Open
from analysis.readers.raw.format import FileFacts, Parsed
from analysis.readers.sample import RUN_FACTS, Reading

_USUAL_PERCENTS = (90, 95, 99)
_PERCENTILES = {
    summaries.STATISTICS: "from its dashboard: of the last 20,000 samples only, and taken to be p90, p95 and p99 "
    "unless an Aggregate Report names others",
    summaries.AGGREGATE: "each the time of one sample, not interpolated",
}


def report(execution: Execution) -> LoadReport:
    best = execution.outputs[0].format if execution.outputs else ""
    models = {facts_of(reading).get("arrivals") for reading in execution.outputs if reading.format in (CSV, XML)}
    return tally.report(
        "JMeter",
        with_percentiles_named(execution, [summaries.STATISTICS], _USUAL_PERCENTS),
        workload=Open() if models == {1} else Closed() if models <= {0} else None,
        percentiles=_PERCENTILES.get(best, ""),
        advice=Advice("keep the JTL (-l results.jtl)", "JMeter's JTL (-l results.jtl)"),
    )


def marks(reading: Reading) -> dict[str, Mark]:
    """The summariser counts requests. The reports' labels add up to the JTL's rows, transactions and all."""
    rows = {(RUN_FACTS, "rows"): 0, (RUN_FACTS, "longest_row_ms"): 0}  # runs of one plan have as many rows
    requests = {} if reading.format in _PERCENTILES else {(tally.REQUESTS, "count"): 0}
    return stated_marks("JMeter", rows | requests, reading)


def _read_jtl(blocks: Iterator[bytes], file_facts: FileFacts) -> Iterator[Parsed]:
    """Its readers load numpy and Arrow, so they are imported only to convert a file."""
    from analysis.readers.generators.jmeter.jtl_rows import points_of

    if file_facts.format == XML:
        from analysis.readers.generators.jmeter.jtl_xml import rows_in
    else:
        from analysis.readers.generators.jmeter.jtl_csv import rows_in
    return points_of(rows_in(blocks, file_facts), file_facts)


JMETER = Generator(
    name="JMeter",
    formats=(CSV, XML, summaries.STATISTICS, summaries.AGGREGATE, summaries.SUMMARISER),
    noise_words=("jmeter", "jtl"),
    own_names=r"(?<![^\W_])(?:statistics|aggregate|dashboard|html)(?![^\W_])",
    appends=True,
    marks=marks,
    report=report,
    log_readers=(aggregate.read, summaries.read_summariser, summaries.read_stray_log),
    document_readers=(summaries.read_statistics,),
    traces={summaries.STATISTICS: r'"sampleCount"\s*:'},
    raw=request_log.raw_format(jtl_head.log_format, _read_jtl),
)
