"""Gatling as a load generator."""

from dataclasses import replace
from functools import partial

from analysis.readers.generators import tally
from analysis.readers.generators.gatling import summaries
from analysis.readers.generators.gatling.log import BINARY, SAMPLES, TEXT
from analysis.readers.generators.generator import Execution, Generator, with_percentiles_named
from analysis.readers.generators.report import Advice, Ending, LoadReport

_FAILED_ASSERTIONS = 2
_UNNAMED = (summaries.STATS, summaries.GLOBAL_STATS)


def report(execution: Execution) -> LoadReport:
    totals = tally.report("Gatling", with_percentiles_named(execution, _UNNAMED, summaries.USUAL_PERCENTS))
    best = [outputs[0] for outputs in execution.instances if outputs]
    is_logged = all(reading.format in (TEXT, BINARY) for reading in best)
    percentiles = "estimated by a t-digest, which can give a time that no request took"
    if not all(any(reading.percents for reading in outputs) for outputs in execution.instances):
        percentiles += ", and taken to be p50, p75, p95 and p99, since only its console names them"
    asserted = Ending("Gatling", "thresholds_failed", _FAILED_ASSERTIONS, "assertions failed")
    return replace(
        totals,
        ending=asserted if execution.exit_code == asserted.code else totals.ending,
        percentiles="" if is_logged else percentiles,
        advice=Advice("keep simulation.log", "Gatling's simulation.log"),
    )


GATLING = Generator(
    name="Gatling",
    formats=(BINARY, TEXT, summaries.STATS, summaries.GLOBAL_STATS, summaries.CONSOLE),
    noise_words=("gatling",),
    own_names=r"(?<![^/])(?:js(?=/)|(?:simulation|(?:global_)?stats)(?=[-_.][^/]*$))",
    appends=True,
    marks=partial(tally.marks, "Gatling"),
    report=report,
    log_readers=(summaries.read_console,),
    document_readers=(summaries.read_stats,),
    traces={summaries.STATS: r'"numberOfRequests"\s*:'},
    raw=SAMPLES,
)
