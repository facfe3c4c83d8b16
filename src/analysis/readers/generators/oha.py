"""oha as a load generator: its summary as text or JSON, and its CSV.

Its own success rate counts any reply, even a 500, and its rate counts the requests that `-z` cut off. Ours do neither.
"""

from analysis.readers.documents import Document, mapping
from analysis.readers.generators import hey_summary, offsets, statuses, tally
from analysis.readers.generators.hey_summary import Summary
from analysis.readers.generators.pasted import Pasted, option
from analysis.readers.generators.report import Latency
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading

CSV, JSON, TEXT = "oha-csv", "oha-json", "oha-text"

_STILL_OPEN = "aborted due to deadline"


def read_text(output: Output) -> list[Reading]:
    found = hey_summary.summaries(output.text)
    return [hey_summary.titled(printed, _printed(printed)) for printed in found if hey_summary.is_from_oha(printed)]


def read_csv(output: Output) -> list[Reading]:
    return offsets.read(output, CSV, "request-start", "request-duration", "status")


def read_json(document: Document) -> list[Reading]:
    totals = mapping(document.get("summary"))
    if "requestsPerSec" not in totals or "statusCodeDistribution" not in document:
        return []
    total_ms, mean_ms, min_ms, max_ms = (_ms(totals.get(key)) for key in ("total", "average", "fastest", "slowest"))
    percentiles = mapping(document.get("latencyPercentiles"))
    summary = Summary(
        total_ms,
        Latency(mean_ms, min_ms=min_ms, max_ms=max_ms),
        {percent: _ms(time_s) for name, time_s in percentiles.items() if (percent := finite(name[1:]))},
        statuses.counts_in(document["statusCodeDistribution"]),
        statuses.counts_in(document.get("errorDistribution")),
    )
    return [hey_summary.reading(JSON, _finished(summary))]


def _printed(printed: Pasted) -> Reading:
    summary = hey_summary.parse(printed)
    if not hey_summary.is_whole(printed, summary):
        return cut_short(TEXT, "its lists of statuses and errors lack some requests; save all that oha prints")[0]
    command = printed.command("oha")
    return hey_summary.reading(TEXT, _finished(summary), command, option(command, "-q"))


def _finished(summary: Summary) -> Summary:
    return summary._replace(errors={cause: count for cause, count in summary.errors.items() if cause != _STILL_OPEN})


def _ms(seconds: object) -> float | None:
    return None if (time_s := finite(seconds)) is None else time_s * 1000


OHA = tally.generator(
    "oha",
    (CSV, JSON, TEXT),
    percentiles=hey_summary.OF_REPLIES,
    log_readers=(read_text, read_csv),
    document_readers=(read_json,),
    traces={JSON: r'"successRate".{0,400}"requestsPerSec"'},
)
