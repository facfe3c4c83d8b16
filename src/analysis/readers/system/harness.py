"""What a test's own scripts write: start and end times, restart counts, and captures that failed."""

import re
from datetime import tzinfo

from analysis.readers.documents import Document
from analysis.readers.output import Output, about, cut_short, sample
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.clock import find_time, parse_time, puts_day_first, without_times
from analysis.readers.parsing.credentials import names_a_secret
from analysis.readers.parsing.redact import quoted
from analysis.readers.sample import Reading
from analysis.readers.topics import RESTARTS
from analysis.units import parse_seconds

_PAIR = re.compile(r"\"?([A-Za-z][\w.-]*(?: (?i:time|code))?)\"?(?:[\s=:,;]+|$)\"?(.*?)\"?[\t,;]*")
_KEYS = {
    **dict.fromkeys(["start", "t0", "started", "start_time", "started_at", "begin"], "run.start_s"),
    **dict.fromkeys(["end", "t1", "ended", "end_time", "ended_at", "finished", "stop"], "run.end_s"),
    **dict.fromkeys(["k6_exit", "exit", "exit_code", "k6_exit_code"], "run.exit_code"),
    "stopped_short": "run.stopped_short",
    "rate": "run.rate_per_s",
    "duration_s": "run.duration_s",
    "role": "run.role",
    "group": "run.group",
}
_MOMENTS = ("run.start_s", "run.end_s")
_A_COUNT = re.compile(r"\d+ [a-z]{4,}s")
"""As in `Finished 10000 requests`, which is no time."""
_UNKNOWN = ("", "-")
_POD_COUNT = re.compile(r'"?([a-z][\w./-]*)"?[\s,;]+"?(\d{1,6})(?:\.0)?"?')
_POD_NAME = re.compile(r"[a-z][a-z0-9./-]*-(?:[a-z0-9]{5}|\d+)")
_POD_ROW = re.compile(r"(?:\S+\s+)?(\S+)\s+\d+/\d+\s+\S+\s+(\d{1,6})\s.*")
_FAILURES = {
    r"loadbook: step failed: ?(.+)": "records a step that failed: {}",
    r"loadbook: step failed": "records a step that failed",
    r"(?:.*\n){0,4}?.*?\b(curl: \(\d+\)).*\s*\Z": "holds an error of {} instead of a reply",
    r"(?:mysql: .*\n)?(ERROR \d+) (?:\(\w+\)|at line)": "holds MySQL's {} instead of a result",
    r"Error from server|error: (?:unable to|Internal error)": "holds an error of kubectl instead of a result",
    r"(?is:\s*(?=<!doctype html|<html).{0,600}?(?:\b[45]\d\d\b|error|sign in|log ?in)).{0,999}": (
        "is an error page instead of the data; check the address that was saved"
    ),
    r"(?:HTTP/\S+ )?([45]\d\d) [A-Za-z][a-zA-Z ]+(?:\n|\Z)": "holds an HTTP {} reply instead of the data",
}

# As bash, dash, zsh and cmd say it.
_NOT_FOUND = re.compile(
    r"((?:(?<=\d: )|(?<=sh: ))[\w.-]+: (?:command )?not found|command not found: [\w.-]+|'[\w.-]+' is not recognized)"
    r"(?: as an internal or external command,\n.*)?$"
)


def read_failure(output: Output) -> list[Reading]:
    """An error that was saved in the place of the evidence."""
    text = output.text.lstrip()
    for pattern, problem in _FAILURES.items():
        if (len(text) < 8192 or "step failed" in pattern) and (match := re.match(pattern, text[:8192])):
            return [Reading("capture-failure", problem=problem.format(*match.groups()))]
    return []


def read_missing_program(output: Output) -> list[Reading]:
    """A log that ends as the shell fails to find a program."""
    if not (found := _NOT_FOUND.search("\n".join(output.lines[-2:])[-500:])):
        return []
    return [Reading("capture-failure", problem=f"says `{found[1]}`; install that program, or put it on PATH")]


def read_times(output: Output) -> list[Reading]:
    if len(output.lines) > 60:
        return []
    matches = [_PAIR.fullmatch(line[:500]) for line in output.lines]
    pairs = [(_KEYS.get(re.sub(r"[ -]", "_", m[1].lower()), m[1]), m[2].strip()) for m in matches if m]
    moments = [text for key, text in pairs if key in _MOMENTS and not _A_COUNT.fullmatch(text)]
    if len(pairs) < len(matches) / 2 or not any(re.search(r"\d{4}", text) for text in moments):
        return []
    if len(moments) > len({key for key, _ in pairs if key in _MOMENTS}):
        return [Reading("times", problem="gives a start or an end twice; keep one times file per run")]
    day_first = next((habit for habit in map(puts_day_first, moments) if habit is not None), None)
    try:
        samples = [
            sample(key, _value(key, text, output.zone, day_first)) for key, text in pairs if not names_a_secret(key)
        ]
    except ValueError as error:
        return [Reading("times", problem=f"is cut short or mistyped: {error}")]
    start, end = (next((found.value for found in samples if found.metric == key), None) for key in _MOMENTS)
    last_key, last_text = pairs[-1]
    # The two times are written alike, so a shorter one has lost its end.
    if output.open_ended and (not last_text or (last_key in _MOMENTS and _is_stump(last_text, moments[0]))):
        return cut_short("times", "its last value is not whole; save it again")
    if isinstance(start, float) and isinstance(end, float) and end < start:
        return [Reading("times", problem="ends before it starts; check both times and their zones")]
    whole = (last_key in _MOMENTS and len(moments) > 1) or last_text == "0" or not last_key.startswith("run.")
    doubt = () if whole else output.doubt_last_value(last_key)
    zoneless = any(parse_time(text, output.zone, day_first)[1] for text in moments if text not in _UNKNOWN)
    return [Reading("times", tuple(samples), warnings=doubt, zoneless=zoneless)]


def read_timestamp(output: Output) -> list[Reading]:
    """What `date > start.txt` leaves. Only the file's name can say what happened then."""
    alone = len(output.lines) == 1 and not without_times(output.lines[0][:200])
    if not (found := alone and find_time(output.lines[0], output.zone)):
        return []
    doubt = () if output.text.endswith("\n") else ("The file has no line end. Check that its time is whole.",)
    return [Reading("timestamp", (sample("time_s", found[0]),), warnings=doubt, zoneless=found[1])]


def read_document(document: Document) -> list[Reading]:
    """Times saved as a flat JSON object, or Spring's error reply saved in the place of its metrics."""
    if isinstance(status := document.get("status"), int) and status >= 400 and "error" in document:
        return [Reading("capture-failure", problem=f"holds an HTTP {status} reply instead of the data")]
    if any(isinstance(value, dict | list) for value in document.values()):
        return []
    return read_times(Output("".join(f"{key}\t{'-' if value is None else value}\n" for key, value in document.items())))


@about(RESTARTS)
def read_restarts(output: Output) -> list[Reading]:
    """`kubectl get pods`, or a pod and its count on each line."""
    if len(output.lines) > 5000:
        return []
    lines = [line[:300] for line in output.lines]
    matches = [_POD_COUNT.fullmatch(line) or _POD_ROW.fullmatch(line) for line in lines]
    rows = [row for row in matches if row and row[1].lower() != "total"]
    # A name and a number could be anything, so it takes a pod's name or a word about restarts.
    announced = "restart" in f"{output.heading} {'' if matches[0] else lines[0]}".lower()
    named = matches[0] or output.phase or "pod" in lines[0].lower()
    if not rows or not (announced or (named and all(_POD_NAME.fullmatch(row[1]) for row in rows))):
        return []
    strays = [line for line, match in zip(lines, matches, strict=True) if not match]
    if len(strays) > len(rows) + 1:
        return []
    if (output.open_ended and not matches[-1]) or any(_POD_NAME.fullmatch(line.split()[0]) for line in strays):
        return cut_short("restarts", "a pod has no count; save the list again")
    samples = tuple(sample("process.restarts", float(row[2]), pod=row[1]) for row in rows)
    if len({row[1] for row in rows}) < len(rows):
        return [Reading("restarts", problem="lists a pod twice; put `## before` and `## after` above the lists")]
    return [Reading("restarts", samples, warnings=output.doubt_last_value(rows[-1][1]) if rows[-1][2] != "0" else ())]


def _is_stump(text: str, model: str) -> bool:
    shape, model_shape = (re.sub(r"\d", "0", time) for time in (text, model))
    return shape != model_shape and model_shape.startswith(shape)


def _value(key: str, text: str, zone: tzinfo | None, day_first: bool | None) -> float | str | None:
    if text in _UNKNOWN:
        return None
    if key in _MOMENTS:
        time_s, _ = parse_time(text, zone, day_first)
        if not re.search(r"\d:\d\d|\d{6}", text):
            raise ValueError(f"{quoted(text)} has no time of day; write it like 2024-02-01T18:30:00Z")
        return time_s
    if key in ("run.role", "run.group"):
        return text
    if key == "run.duration_s":
        return finite(parse_seconds(text))
    number = {"true": 1.0, "false": 0.0}.get(text.lower(), finite(text))
    return number if number is not None or key.startswith("run.") else text
