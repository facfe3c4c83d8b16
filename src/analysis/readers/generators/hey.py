"""hey as a load generator: its summary, and its CSV."""

from dataclasses import replace

from analysis.readers.generators import hey_summary, offsets, statuses, tally
from analysis.readers.generators.hey_summary import Summary
from analysis.readers.generators.pasted import Pasted, option
from analysis.readers.output import Output, cut_short
from analysis.readers.sample import Reading

CSV, TEXT = "hey-csv", "hey-text"

_USUAL_CONNECTIONS = 50
_MOST_KEPT = 1_000_000
"""It keeps the statuses and times of no more replies than this."""


def read_text(output: Output) -> list[Reading]:
    found = hey_summary.summaries(output.text)
    return [hey_summary.titled(printed, _printed(printed)) for printed in found if not hey_summary.is_from_oha(printed)]


def read_csv(output: Output) -> list[Reading]:
    return offsets.read(output, CSV, "offset", "response-time", "status-code")


def _printed(printed: Pasted) -> Reading:
    summary, command = hey_summary.parse(printed), printed.command("hey")
    rate_per_s = (option(command, "-q") or 0) * (option(command, "-c") or _USUAL_CONNECTIONS)  # -q is for each
    if hey_summary.is_whole(printed, summary):
        return hey_summary.reading(TEXT, summary, command, rate_per_s)
    if sum(summary.statuses.values()) != _MOST_KEPT:
        return cut_short(TEXT, "its lists of statuses and errors lack some requests; save all that hey prints")[0]
    replies = round(hey_summary.requests_sent(printed, summary) - sum(summary.errors.values()))
    warning = (
        f"hey kept only the first million of its {replies:,} replies. The percentiles and the share of bad statuses "
        "are theirs, and its average, which it divides by a million, was corrected."
    )
    return replace(hey_summary.reading(TEXT, _scaled(summary, replies), command, rate_per_s), warnings=(warning,))


def _scaled(summary: Summary, replies: int) -> Summary:
    factor, mean_ms = replies / _MOST_KEPT, summary.latency.mean_ms
    bad = {
        status: round(count * factor) for status, count in summary.statuses.items() if not statuses.succeeded(status)
    }
    return summary._replace(
        statuses={"2xx": replies - sum(bad.values()), **bad},
        latency=summary.latency._replace(mean_ms=mean_ms and mean_ms / factor),
    )


HEY = tally.generator("hey", (CSV, TEXT), percentiles=hey_summary.OF_REPLIES, log_readers=(read_text, read_csv))
