"""JMeter as a load generator."""

from analysis.readers.generators import tally
from analysis.readers.generators.generator import (
    Execution,
    Generator,
    Mark,
    facts_of,
    requests_in,
    with_percentiles_named,
)
from analysis.readers.generators.jmeter import aggregate, jtl, summaries
from analysis.readers.generators.jmeter.summaries import CSV, XML
from analysis.readers.generators.report import Advice, Closed, LoadReport, Open
from analysis.readers.sample import Reading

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
    facts, requests = facts_of(reading), requests_in(reading)
    found = {
        "JMeter's rows": facts.get("rows"),
        "JMeter's requests": requests if reading.format not in _PERCENTILES else None,
    }
    found["JMeter's longest row"] = facts.get("longest_row_ms")  # runs of one plan have as many rows
    return {name: Mark(count) for name, count in found.items() if count is not None}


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
    raw=jtl.SAMPLES,
)
