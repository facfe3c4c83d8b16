"""A run's course in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.answers.timeline.figures import TimelineFigures
from analysis.finding import Finding, Severity, about
from analysis.formulas.batch_means import Estimate
from analysis.measures.steps import Step
from analysis.measures.timeline import Timeline
from analysis.phrases import duration, listed, number, percent, runs_named, span
from analysis.sections.timeline import episodes
from analysis.sections.words import Words

_COLLECT = "To see a run second by second, have the load generator save every request, and keep that file."
_TODO = {
    "warmup_inside_run": "Quote the steady part, or warm the system up for longer.",
    "not_steady": "Try a longer run, because these percentiles depend on how long it ran.",
}


def tell(figures: TimelineFigures) -> Words:
    """The course of the most telling run. What befell the others is in the findings."""
    if not figures.runs:
        answer = " ".join(_skipped(figures)) or "No run was recorded second by second."
        return Words(known=False, title="No timeline", answer=answer, todo=_COLLECT, missing="a log of each request")
    told = figures.most_telling
    affected = {"warmup_inside_run": figures.settled_late, "not_steady": figures.unsettled}
    own_code = next((code for code, timelines in affected.items() if told.id in {run.id for run in timelines}), None)
    if figures.disturbed:
        words, own_code = episodes.tell(figures.disturbed), None
    else:
        title, answer = describe(told)
        words = Words(known=True, title=title, answer=answer, run=told.id)
    if own_code:
        severity: Severity = "warning" if told.run.load.role == "measured" else "info"
        words = replace(words, todo=_TODO[own_code], code=(own_code, severity))
    findings = [*words.findings, *_omission(figures)]
    for code, timelines in affected.items():
        if untold := [timeline for timeline in timelines if (code, timeline.id) != (own_code, told.id)]:
            title, answer = _settling(untold[0])
            findings.append(_finding(untold, code, f"{title}. {answer}", _TODO[code]))
    return replace(words, notes=(*_caveats(figures.runs), *_skipped(figures)), findings=tuple(findings))


def describe(timeline: Timeline) -> tuple[str, str]:
    """The claim about a run that had no episode, and the sentences that support it."""
    if timeline.ramp:
        return _ramp(timeline, *timeline.ramp)
    if timeline.steady:
        return _settling(timeline)
    means_ms = [step.latency.mean_ms for step in timeline.course.steps if step.latency.mean_ms is not None]
    return (
        f"In run {timeline.id}, mean latency was {span(means_ms)} ms from second to second",
        "Only running totals were saved, which cannot show whether latency settled.",
    )


def seconds(time_s: float) -> str:
    """`5.5 s`, or `0.25 s`: a bucket's edge is exact."""
    return f"{round(time_s, 2):,g} s"


def between(ends: tuple[float, float]) -> str:
    """`58.1–60.4`, with a digit or two more where the ends would read alike."""
    digits = next((digits for digits in (3, 4) if number(ends[0], digits) != number(ends[1], digits)), 3)
    return span(ends, digits)


def _with_interval(time_ms: Estimate) -> str:
    ends = time_ms.interval
    interval = f" ({between(ends)})" if ends and ends[0] < ends[1] else ""
    return f"{number(time_ms.value)} ms{interval}"


def _ramp(timeline: Timeline, lightest: Step, heaviest: Step) -> tuple[str, str]:
    def at(step: Step) -> str:
        if timeline.run.workload.model == "closed":
            return f"{number(step.load)} user" if step.load == 1 else f"{number(step.load)} users"
        return f"{number(step.load)}/s"

    answer = f"The load ranged from {at(lightest)} to {at(heaviest)}, so the run has no one steady level."
    if lightest.p95_ms is None or heaviest.p95_ms is None:
        return f"The load changed during run {timeline.id}", answer
    first, last = number(lightest.p95_ms), number(heaviest.p95_ms)
    change = f"stayed at {first} ms" if first == last else f"went from {first} to {last} ms"
    return f"In run {timeline.id}, p95 {change} between the lightest and the heaviest load", answer


def _settling(timeline: Timeline) -> tuple[str, str]:
    steady, whole, part = timeline.steady, timeline.whole, timeline.steady_part
    if not (steady and whole) or steady.kind == "unknown":
        title = f"Run {timeline.id} is too short to tell whether latency settled"
        return title, f"About {duration(timeline.needed_s)} of this load would be enough."
    if not part:
        return f"In run {timeline.id}, latency never settled", steady.reason
    course = {
        "flat": "was steady from the start",
        "warmup": f"settled after {seconds(part.from_s)}",
        "slowdown": f"rose to a higher level after {seconds(part.from_s)}",
    }[steady.kind]
    answer = f"The median was {_with_interval(part.median_ms)}."
    if part is not whole:
        median, overall = _with_interval(part.median_ms), number(whole.median_ms.value)
        answer = f"From then on the median was {median}, against {overall} ms for the whole run."
    if creep := timeline.creep:
        way = "rose" if creep > 0 else "fell"
        answer += f" It still {way} by {percent(abs(creep))}, so a longer run may tell otherwise."
    return f"In run {timeline.id}, latency {course}", answer


def _omission(figures: TimelineFigures) -> Iterator[Finding]:
    for worst in figures.omissions[:1]:
        fact = (
            f"Run {worst.timeline.id} dropped {percent(worst.dropped_share)} of its load, so its p95 of "
            f"{number(worst.p95_ms)} ms vouches for only {percent(worst.vouched_share)} of what was planned. "
            "This is coordinated omission."
        )
        yield _finding([omission.timeline for omission in figures.omissions], "dropped_flatter_latency", fact)


def _finding(timelines: Sequence[Timeline], code: str, fact: str, todo: str = "") -> Finding:
    ids = [timeline.id for timeline in timelines]
    also = f" The same goes for {listed(ids[1:])}." if ids[1:] else ""
    is_measured = any(timeline.run.load.role == "measured" for timeline in timelines)
    reports = filter(None, (timeline.run.evidence.report for timeline in timelines))
    sources = (source for report in reports for source in report.sources)
    return about(ids, code, "warning" if is_measured else "info", fact + also, sources, todo)


def _skipped(figures: TimelineFigures) -> Iterator[str]:
    if ids := figures.partly_sampled:
        yield f"There is no timeline of {runs_named(ids)}, because only some of the load generators saved raw samples."
    if ids := figures.untimed:
        yield f"There is no timeline of {runs_named(ids)}, because the raw samples hold too little load to time."


def _caveats(timelines: Sequence[Timeline]) -> Iterator[str]:
    runs = [timeline.run.evidence for timeline in timelines]
    if lacking := [
        timeline for timeline in timelines if timeline.latency_metric != timeline.run.evidence.latency_metric
    ]:
        wanted, used = lacking[0].run.evidence.latency_metric, lacking[0].latency_metric
        yield f"The samples of {runs_named(run.id for run in lacking)} lack {wanted}, so latency there is {used}."
    if ids := [run.id for run in runs if any(part.fact("whole_seconds") for part in run.raw)]:
        yield f"The samples of {runs_named(ids)} are timed to whole seconds, which blurs the start and end of the load."
    if ids := [run.id for run in runs if any(part.fact("cut_short") or part.fact("damaged_lines") for part in run.raw)]:
        yield f"The samples of {runs_named(ids)} are cut short or damaged, so a dip there may be the file's."
    if ids := [run.id for run in runs if run.report and run.report.interrupted]:
        yield f"Work that was cut off at the end of {runs_named(ids)} is missing from the timeline and the percentiles."
