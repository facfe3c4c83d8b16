"""Requests over time. Each plot is None where the raw samples do not allow it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from analysis.drawing.plot import Axis, Band, Datum, Kind, Marks, Panel, Plot, Rule
from analysis.drawing.theme import Tone
from analysis.measures.requests import other_trends
from analysis.measures.runs import MeasuredRun
from analysis.phrases import clock, duration, listed, number, span
from analysis.sections.requests.words import describe, headline
from analysis.store.raw.course import Course, Stretch
from analysis.store.raw.requests import Traced

_MOST_POINTS = 180
_MOST_TRENDS = 8
_SPARSEST = 0.1
"""Runs that fill less of the time from the first to the last would be specks on one clock."""
_STYLES: tuple[tuple[Kind, Tone], ...] = (
    ("line", "main"),
    ("dashed", "second"),
    ("line", "warning"),
    ("dashed", "ink"),
    ("line", "valid"),
)
_PERCENTILES: Mapping[str, tuple[Kind, Tone]] = {
    "p99": ("dashed", "muted"),
    "p90": ("line", "muted"),
    "p95": ("dashed", "second"),
    "mean": ("dashed", "ink"),
    "median": ("line", "main"),
}
PARTS = {
    "blocked": "Blocked (DNS, connecting and TLS included)",
    "connecting": "Connecting",
    "tls": "TLS handshake",
    "sending": "Sending",
    "waiting": "Waiting for the first byte",
    "receiving": "Receiving",
    "iteration": "A whole iteration",
}

Span = Stretch | Traced
_Span = TypeVar("_Span", bound=Span)


def timeline(run: MeasuredRun) -> Plot | None:
    """Throughput, failures, latency and users."""
    if not (course := _course(run)):
        return None
    steps = course.in_stretches(_MOST_POINTS)

    def tip(step: Stretch) -> dict[str, str]:
        rates = {"Requests/s": step.per_s, "Failed": step.failed, "Iterations/s": step.iterations_per_s}
        return _tip(course, step, rates | {"Users": step.users} | _times(step))

    rates: list[Marks | Band] = [
        *_tail(course, "after the load"),
        _line(steps, lambda step: step.per_s, "line", "ink", "requests"),
        _dots(steps, lambda step: step.per_s, "ink", tip),
    ]
    dots = _dots(steps, lambda step: step.latency.p95_ms, "second", tip)
    latency: list[Marks | Band] = [*_tail(course), *_percentiles(steps), dots]
    x = _seconds(course, steps)
    panels = [
        Panel(
            Axis(limits=x.limits, clock_s=course.start_s), Axis("Requests per second, by the clock (UTC)"), rates, 120
        ),
        Panel(x, _latency_axis("Latency", steps), latency, 150),
    ]
    if any(step.failed for step in steps):
        failed = _line(steps, _failed_percent, "line", "invalid")
        panels.append(Panel(x, Axis("Failed (%)"), [*_tail(course), failed], 60))
    if (users := _line(steps, lambda step: step.users, "line", "ink")).data:
        panels.append(Panel(x, Axis("Users"), [*_tail(course), users], 60))
    return Plot("requests-timeline", headline(run), f"Throughput, latency and users over time. {describe(run)}", panels)


def by_the_clock(runs: Sequence[MeasuredRun]) -> Plot | None:
    """Several runs on one clock, to lay beside a dashboard or a log."""
    courses = {run.id: course for run in runs if (course := _course(run))}
    if len(courses) < 2:
        return None
    start_s = min(course.start_s for course in courses.values())
    length_s = max(course.start_s + course.steps[-1].to_s for course in courses.values()) - start_s
    if sum(course.load_s for course in courses.values()) < _SPARSEST * length_s:
        return None
    rates: list[Marks | Rule] = []
    times: list[Marks] = []
    for name, course in courses.items():
        steps, shift_s = course.in_stretches(max(10, _MOST_POINTS // len(courses))), course.start_s - start_s
        failed = _line(
            steps, lambda s: s.failed / s.length_s if s.failed else None, "points", "invalid", "failed", shift_s
        )
        rates += [Rule("x", shift_s, name, "muted"), failed]
        rates.append(_line(steps, lambda step: step.per_s, "line", "ink", "requests", shift_s))
        times += [line for line in _percentiles(steps, shift_s) if line.name in ("median", "p95")]
    x = Axis("Clock (UTC)", limits=(0, length_s), clock_s=start_s)
    title = f"{len(courses)} runs by the clock, from {clock(start_s)}"
    panels = [Panel(x, Axis("Requests per second"), rates, 120), Panel(x, Axis("Latency (ms)"), times, 150)]
    return Plot("requests-clock", title, f"Throughput and latency of {listed(courses)} on one clock.", panels)


def endpoints(run: MeasuredRun) -> Plot | None:
    """The endpoints that took the most time: their p95, throughput and failures."""
    course, sampled = _course(run), run.requests.sampled
    names = [one.name for one in run.requests.endpoints[: len(_STYLES)]]
    if not (course and sampled and len(names) > 1):
        return None
    traces = {name: sampled.traces.get(name, ()) for name in names}

    def panel(title: str, value: Callable[[Traced], float | None], height_px: int) -> Panel:
        marks = [_line(traces[name], value, *style, name) for name, style in zip(names, _STYLES, strict=False)]
        return Panel(_seconds(course, traces[names[0]]), Axis(title), [*_tail(course), *marks], height_px)

    panels = [
        panel("p95 (ms)", lambda one: one.latency.p95_ms, 150),
        panel("Requests per second", lambda one: one.requests / (one.to_s - one.from_s), 90),
    ]
    if any(one.failed for trace in traces.values() for one in trace):
        panels.append(panel("Failed (%)", _failed_percent, 90))
    title = f"Run {run.id}: the {len(names)} endpoints that took the most time"
    return Plot("requests-endpoints-over-time", title, f"p95, throughput and failures of {listed(names)}.", panels)


def traffic(run: MeasuredRun) -> Plot | None:
    """Replies by status, where there was more than one, and bytes."""
    if not (course := _course(run)):
        return None
    steps, panels, shown = course.in_stretches(_MOST_POINTS), [], []
    whole = course.between(0, course.steps[-1].to_s)
    statuses = [status for status, _ in Counter(whole.statuses).most_common(len(_STYLES))]

    def replies(status: str) -> Callable[[Stretch], float]:
        return lambda step: step.statuses.get(status, 0) / step.length_s

    def kib_per_s(key: str) -> Callable[[Stretch], float | None]:
        return lambda step: getattr(step, key) and getattr(step, key) / 1024 / step.length_s

    x = _seconds(course, steps)
    if len(statuses) > 1:
        marks = [
            _line(steps, replies(status), *style, "no reply" if status == "0" else f"HTTP {status}")
            for status, style in zip(statuses, _STYLES, strict=False)
        ]
        panels.append(Panel(x, Axis("Replies per second (square-root scale)", scale="sqrt"), marks, 130))
        shown.append("statuses")
    if whole.received_bytes:
        marks = [
            _line(steps, kib_per_s("received_bytes"), "line", "muted", "received"),
            _line(steps, kib_per_s("sent_bytes"), "dashed", "muted", "sent"),
        ]
        panels.append(Panel(x, Axis("KiB per second"), marks, 90))
        shown.append("bytes")
    title = f"Run {run.id}: {listed(shown)} over time"
    return Plot("requests-traffic", title, f"{title}.", panels) if panels else None


def parts(run: MeasuredRun) -> Plot | None:
    """Each part of a request that took any time, and the whole iteration."""
    course, sampled = _course(run), run.requests.sampled
    if not (course and sampled and sampled.parts):
        return None
    panels = []
    for part, label in PARTS.items():
        trace = sampled.part_traces.get(part, ())
        if any(one.latency.max_ms for one in trace):
            panels.append(Panel(_seconds(course, trace), Axis(f"{label} (ms)"), _percentiles(trace), 70))
    title = f"Run {run.id}: the parts of a request over time"
    return Plot("requests-parts-over-time", title, f"{title}, each on its own scale.", panels) if panels else None


def trends(run: MeasuredRun) -> Plot | None:
    """The script's own trends, and those of other protocols than HTTP, such as gRPC or a browser's."""
    panels, courses = [], other_trends(run.evidence, _MOST_TRENDS)
    for name, course in courses.items():
        steps = course.in_stretches(_MOST_POINTS // 3)
        panels.append(Panel(_seconds(course, steps), Axis(name), [*_tail(course), *_percentiles(steps)], 70))
    title = f"Run {run.id}: its other trends over time"
    return Plot("requests-trends", title, f"{title}: {listed(courses)}. Times are in ms.", panels) if panels else None


def _failed_percent(one: Span) -> float | None:
    return one.failed / one.requests * 100 if one.failed is not None and one.requests else None


def _course(run: MeasuredRun) -> Course | None:
    course = run.requests.course
    return course if course and run.requests.count and len(course.steps) > 1 else None


def _seconds(course: Course, spans: Sequence[Span]) -> Axis:
    size_s = spans[0].to_s - spans[0].from_s if spans else 1
    grain = f", in steps of {duration(size_s)}" if size_s > 1 else ""
    return Axis(f"Seconds of load from {clock(course.start_s)}{grain}", limits=(0, course.steps[-1].to_s))


def _latency_axis(title: str, steps: Sequence[Stretch]) -> Axis:
    """On a straight scale, one stall would press the rest of the run flat."""
    tails_ms = sorted(step.latency.p99_ms for step in steps if step.latency.p99_ms is not None)
    spiky = bool(tails_ms) and tails_ms[-1] > 10 * tails_ms[len(tails_ms) // 2]
    return Axis(f"{title} (ms, square-root scale)", scale="sqrt") if spiky else Axis(f"{title} (ms)")


def _tail(course: Course, name: str = "") -> list[Band]:
    end_s = course.steps[-1].to_s
    return [Band("x", course.load_s, end_s, name)] if end_s > course.load_s else []


def _percentiles(spans: Sequence[Span], shift_s: float = 0) -> list[Marks]:
    def value(key: str) -> Callable[[Span], float | None]:
        return lambda one: getattr(one.latency, f"{key}_ms")

    return [_line(spans, value(key), *style, key, shift_s) for key, style in _PERCENTILES.items()]


def _line(
    spans: Iterable[_Span],
    value: Callable[[_Span], float | None],
    kind: Kind,
    tone: Tone,
    name: str = "",
    shift_s: float = 0,
) -> Marks:
    """A value of each span that has one, at the span's middle."""
    known = ((one, y) for one in spans if (y := value(one)) is not None)
    return Marks(
        kind, [Datum(round(shift_s + (one.from_s + one.to_s) / 2, 2), round(y, 3)) for one, y in known], tone, name
    )


def _dots(
    steps: Sequence[Stretch],
    value: Callable[[Stretch], float | None],
    tone: Tone,
    tip: Callable[[Stretch], dict[str, str]],
    name: str = "",
) -> Marks:
    known = ((one, y) for one in steps if (y := value(one)) is not None)
    return Marks("points", [Datum((s.from_s + s.to_s) / 2, round(y, 3), tip=tip(s)) for s, y in known], tone, name)


def _times(step: Stretch) -> dict[str, float | None]:
    return {f"{key} (ms)": getattr(step.latency, f"{key}_ms") for key in ("mean", "median", "p90", "p95", "p99", "max")}


def _tip(course: Course, step: Stretch, figures: Mapping[str, float | None]) -> dict[str, str]:
    when = {"Seconds": span((step.from_s, step.to_s)), "Clock": clock(course.start_s + step.from_s)}
    return when | {label: number(value) for label, value in figures.items() if value is not None}
