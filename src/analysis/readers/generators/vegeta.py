"""vegeta as a load generator: its report as text or JSON, and its results as `vegeta encode` writes them.

Its `rate` is what it sent, and its `throughput` is the successes over the attack and the wait for the last reply.
"""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import isclose
from typing import NamedTuple

from analysis.readers.documents import Document, mapping
from analysis.readers.generators import request_log, statuses, tally
from analysis.readers.generators.endpoints import together
from analysis.readers.generators.hey import cause_of
from analysis.readers.generators.pasted import Pasted, milliseconds, path_of, reports
from analysis.readers.generators.report import Advice, Open
from analysis.readers.generators.request_log import Request
from analysis.readers.generators.stats import Stats
from analysis.readers.output import Output, cut_short
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.raw.blocks import plain
from analysis.readers.sample import Reading

RESULTS_JSON, RESULTS_CSV, JSON, TEXT = "vegeta-results-json", "vegeta-results-csv", "vegeta-json", "vegeta-text"

_POD = re.compile(r"(?i)\bpod(?:: *|/)([\w.-]+)")
_SAME_ATTACK = 0.02
"""One attack keeps its rate, and its length on each pod, to within this share."""
_ERROR_SET = r"Error Set:\s*\n((?:[ \t]*(?:\d{3} [A-Z]|[A-Z][a-z]+ \"?https?://).*\n?)+)"
"""Each of its lines is a status, or a Go error that opens with the method and the URL."""
_FIRST_JSON = re.compile(rb'\s*\{(?=.*"seq": ?\d)(?=.*"code": ?\d)(?=.*"latency":)')
_FIRST_CSV = re.compile(rb"\d{19},\d{1,3},\d+,\d+,\d+,")


class _Attack(NamedTuple):
    totals: statuses.Totals
    length_ms: float
    """Without the wait for the last reply. 0 if it is unknown."""
    rate_per_s: float


def _attack(
    codes: Mapping[str, float], errors: Iterable[str], times_ms: Stats, sent_per_s: float | None, wait_ms: float | None
) -> _Attack:
    count = sum(codes.values())
    length_ms = tally.duration_ms(count, sent_per_s) or 0  # the text rounds a long duration to whole seconds
    # It divides N requests by the N − 1 intervals between them, so 100 at 50 a second show as 50.51.
    per_s = (sent_per_s or 0) * (count - 1) / count if count else 0
    totals = statuses.Totals(  # it times a request with no reply too, and gives it the status 0
        statuses={_why_unanswered(errors) if code == "0" else code: number for code, number in codes.items()},
        times_ms=times_ms,
        duration_ms=length_ms and length_ms + (wait_ms or 0),
    )
    return _Attack(totals, length_ms, round(per_s, 0 if per_s >= 10 else 1) or per_s)


def _why_unanswered(errors: Iterable[str]) -> str:
    """Its set of errors has no counts, so only a sole cause accounts for all the requests with no reply."""
    causes = {cause_of(error) for error in errors if not re.match(r"\s*\d{3} ", error)}
    return causes.pop() if len(causes) == 1 else statuses.NO_REPLY


def read_text(output: Output) -> list[Reading]:
    if "[total, rate" not in output.text:
        return []
    printed = list(reports(output.text, r"Requests +\[total, rate"))
    attacks = list(map(_printed, printed))
    whole = [attack for attack in attacks if attack]
    lost = cut_short(TEXT, "a report stops before its status codes; save all that `vegeta report` prints")
    if _ran_at_once(printed, whole):
        return [_reading(TEXT, whole)] if len(whole) == len(attacks) else lost
    if len(whole) == len(attacks) and _are_running_totals(whole):
        return [_reading(TEXT, whole[-1:])]
    return [
        own.titled(_reading(TEXT, [attack]) if attack else lost[0])
        for own, attack in zip(printed, attacks, strict=True)
    ]


def read_json(document: Document) -> list[Reading]:
    if not {"latencies", "status_codes", "requests"} <= document.keys():
        return []
    times_ms = {name: _ms(time_ns) for name, time_ns in mapping(document["latencies"]).items()}
    codes = statuses.counts_in(document["status_codes"])
    errors = map(str, listed) if isinstance(listed := document.get("errors"), list) else ()
    attack = _attack(codes, errors, times_ms, finite(document.get("rate")), _ms(document.get("wait")))
    return [_reading(JSON, [attack], tally.unix_s(document.get("earliest")))]


def _printed(printed: Pasted) -> _Attack | None:
    """None unless its status codes account for all of its requests."""

    def row(label: str) -> dict[str, str]:
        found = re.search(rf"{label} +\[(.*?)\] +(.*)", printed.text)
        return dict(zip(found[1].split(", "), found[2].strip().split(", "), strict=False)) if found else {}

    requests = row("Requests")
    codes = {code: int(n) for code, n in re.findall(r"(\d+):(\d+)", row("Status Codes").get("code:count", ""))}
    if sum(codes.values()) != finite(requests.get("total")):
        return None
    times_ms = {name: milliseconds(time) for name, time in row("Latencies").items()}
    errors = (printed.find(_ERROR_SET) or "").splitlines()
    return _attack(codes, errors, times_ms, finite(requests.get("rate")), milliseconds(row("Duration").get("wait")))


def _ran_at_once(printed: Sequence[Pasted], attacks: Sequence[_Attack]) -> bool:
    """Whether each report is from another pod, and all are of one length. The text has no clock to tell by."""
    pods = {found[-1] for report in printed if (found := _POD.findall(report.above))}
    are_alike = all(isclose(attack.length_ms, attacks[0].length_ms, rel_tol=_SAME_ATTACK) for attack in attacks)
    return len(pods) == len(printed) > 1 and are_alike


def _are_running_totals(attacks: Sequence[_Attack]) -> bool:
    """As `-every` prints them: at one rate, each has more requests and keeps the extremes. Two may do so by chance."""
    return len(attacks) > 2 and all(
        earlier.totals.count < later.totals.count
        and isclose(earlier.rate_per_s, later.rate_per_s, rel_tol=_SAME_ATTACK)
        and (earlier.totals.times_ms.get("min") or 0) >= (later.totals.times_ms.get("min") or 0)
        and (earlier.totals.times_ms.get("max") or 0) <= (later.totals.times_ms.get("max") or 0)
        for earlier, later in pairwise(attacks)
    )


def _reading(file_format: str, attacks: Sequence[_Attack], started_s: float | None = None) -> Reading:
    return tally.reading(
        file_format,
        together([attack.totals.whole for attack in attacks]),
        errors=(error for attack in attacks for error in attack.totals.failures),
        facts={
            "arrivals": 1,
            "planned_rate_per_s": sum(attack.rate_per_s for attack in attacks) or None,
            "duration_ms": max(attack.totals.duration_ms or 0 for attack in attacks) or None,
            "started_s": started_s,
            "instances": len(attacks),
        },
    )


def _ms(nanoseconds: object) -> float | None:
    return None if (time_ns := finite(nanoseconds)) is None else time_ns / 1e6


def _results_format(head: bytes) -> str | None:
    head = plain(head)
    return RESULTS_JSON if _FIRST_JSON.match(head) else RESULTS_CSV if _FIRST_CSV.match(head) else None


def _result(line: str) -> Request:
    """Bodies and headers are never kept."""
    if line.startswith("{"):
        result = json.loads(line)
        started_s, code, took_ns = tally.unix_s(result["timestamp"]), str(result["code"]), result["latency"]
        error, method, url = (str(result.get(key) or "") for key in ("error", "method", "url"))
    else:
        cells = next(csv.reader([re.sub(r"[\w+/=]{1000,}", "", line)]))
        started_s, code, took_ns, error = int(cells[0]) / 1e9, str(int(cells[1])), cells[2], cells[5]
        method, url = cells[9:11] or ("", "")
    if started_s is None or (took_ms := _ms(took_ns)) is None:
        raise ValueError("no time")
    name = endpoint_name(f"{method} {path_of(url)}".strip())
    status, error = ("", cause_of(error)) if code == "0" else (code, "")
    return Request(started_s * 1000 + took_ms, took_ms, statuses.succeeded(code), name, status, error)


VEGETA = tally.generator(
    "vegeta",
    (RESULTS_JSON, RESULTS_CSV, JSON, TEXT),
    report=partial(
        tally.report,
        "vegeta",
        workload=Open(),
        percentiles="estimated by a t-digest, which can give a time that no request took",
        advice=Advice("save `vegeta encode`'s output", "vegeta's results (vegeta encode --to csv)"),
    ),
    log_readers=(read_text,),
    document_readers=(read_json,),
    traces={JSON: r'"latencies"\s*:\s*\{\s*"total"'},
    raw=request_log.line_by_line(_results_format, _result),
)
