"""Gatling as a load generator."""

from dataclasses import replace
from functools import partial

from analysis.readers.generators import tally
from analysis.readers.generators.gatling import summaries
from analysis.readers.generators.gatling.log import BINARY, SAMPLES, TEXT
from analysis.readers.generators.generator import Execution, Generator, with_percentiles_named
from analysis.readers.generators.report import Advice, Ending, LoadReport

_FAILED_ASSERTIONS = Ending("Gatling", "thresholds_failed", 2, "assertions failed")
_OF_A_REPORT = (summaries.STATS, summaries.SCRIPT, summaries.GLOBAL_STATS)
_USUAL_PERCENTS = (50, 75, 95, 99)


def report(execution: Execution) -> LoadReport:
    percentiles = "estimated by a t-digest, which can give a time that no request took"
    if not all(any(reading.percents for reading in outputs) for outputs in execution.instances):
        percentiles += ", and taken to be p50, p75, p95 and p99, since only its console names them"
    named = with_percentiles_named(execution, _OF_A_REPORT, _USUAL_PERCENTS)
    advice = Advice("keep simulation.log", "Gatling's simulation.log")
    totals = tally.report("Gatling", named, percentiles=percentiles, advice=advice)
    return replace(totals, ending=_FAILED_ASSERTIONS) if execution.exit_code == _FAILED_ASSERTIONS.code else totals


GATLING = Generator(
    name="Gatling",
    formats=(BINARY, TEXT, *_OF_A_REPORT, summaries.CONSOLE),
    noise_words=("gatling",),
    own_names=r"(?<![^/])(?:js(?=/)|(?:simulation|(?:global_)?stats)(?=[-_.][^/]*$))",
    appends=True,
    marks=partial(tally.marks, "Gatling"),
    report=report,
    log_readers=(summaries.read_console, summaries.read_script),
    document_readers=(summaries.read_stats,),
    traces={summaries.STATS: r'"numberOfRequests"\s*:'},
    raw=SAMPLES,
)
