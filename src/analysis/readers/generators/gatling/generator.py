"""Gatling as a load generator."""

from dataclasses import replace

from analysis.readers.generators import tally
from analysis.readers.generators.gatling import summaries
from analysis.readers.generators.gatling.log import BINARY, SAMPLES, TEXT
from analysis.readers.generators.generator import Execution, Generator, Mark, metrics_of, with_percentiles_named
from analysis.readers.generators.report import Advice, Closed, Ending, LoadReport, Open
from analysis.readers.sample import Reading

_FAILED_ASSERTIONS = 2
_UNNAMED = (summaries.STATS, summaries.GLOBAL_STATS)


def report(execution: Execution) -> LoadReport:
    told = tally.report("Gatling", with_percentiles_named(execution, _UNNAMED, summaries.USUAL_PERCENTS))
    best = [outputs[0] for outputs in execution.instances if outputs]
    models = {tally.fact(reading, "arrivals") for reading in best}
    is_logged = all(reading.format in (TEXT, BINARY) for reading in best)
    percentiles = "estimated by a t-digest, which can give a time that no request took"
    if not all(any(reading.percents for reading in outputs) for outputs in execution.instances):
        percentiles += ", and taken to be p50, p75, p95 and p99, since only its console names them"
    asserted = Ending("Gatling", "thresholds_failed", _FAILED_ASSERTIONS, "assertions failed")
    return replace(
        told,
        workload=Open() if models == {1} else Closed() if models == {0} else None,
        ending=asserted if execution.exit_code == asserted.code else told.ending,
        percentiles="" if is_logged else percentiles,
        advice=Advice("keep simulation.log", "Gatling's simulation.log"),
    )


def marks(reading: Reading) -> dict[str, Mark]:
    metrics = metrics_of(reading)
    figures = ((tally.REQUESTS, "count"), (tally.FAILURES, "matches"), (tally.TIME, "max"))
    return {
        f"Gatling's {metric}": Mark(value)
        for metric, stat in figures
        if (value := metrics.get((metric, ()), {}).get(stat)) is not None
    }


GATLING = Generator(
    name="Gatling",
    formats=(BINARY, TEXT, summaries.STATS, summaries.GLOBAL_STATS, summaries.CONSOLE),
    noise_words=("gatling",),
    own_names=r"(?<![^/])(?:js(?=/)|(?:simulation|(?:global_)?stats)(?=[-_.][^/]*$))",
    appends=True,
    marks=marks,
    report=report,
    log_readers=(summaries.read_console,),
    document_readers=(summaries.read_stats,),
    traces={summaries.STATS: r'"numberOfRequests"\s*:'},
    raw=SAMPLES,
)
