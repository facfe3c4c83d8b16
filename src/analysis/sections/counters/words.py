"""The counters chapter in sentences."""

from collections.abc import Iterator

from analysis.answers.counters import CountersResult, Lacking
from analysis.finding import Finding, about
from analysis.measures.counters import COLLECT
from analysis.phrases import clock, counted, listed, number, runs_named
from analysis.sections.words import Words

_NO_ANSWER: dict[Lacking, str] = {
    "orders": "Counters were read, but no run with them has a count of what was accepted.",
    "counters": "The scrapes have no counter of the application's own, such as of retries.",
    "differences": "No application counter could be differenced.",
}


def tell(counters: CountersResult) -> Words:
    """The most frequent trouble, by group of runs."""
    findings = tuple(_findings(counters))
    if lacking := counters.lacking:
        return Words(
            known=False,
            title="The application's counters are unknown",
            answer=_NO_ANSWER[lacking],
            todo=f"{COLLECT}." if lacking == "differences" else "",
            missing="the application's counters",
            findings=findings,
        )
    notes = []
    if unknown := [run.id for run in counters.runs if run.gap]:
        notes.append(f"Counters are unknown, wholly or in part, in {runs_named(unknown)}. Each rate leaves those out.")
    title, answer = _answer(counters)
    return Words(known=True, title=title, answer=answer, notes=tuple(notes), findings=findings)


def _answer(counters: CountersResult) -> tuple[str, str]:
    if not counters.worst_by_group:
        named = runs_named(run.id for runs in counters.groups.values() for run in runs)
        return "No counter of trouble grew", f"Those named for failures, retries or conflicts stood still in {named}."
    worst, ((where, most), *others) = counters.ranked[0], counters.worst_by_group
    against = listed(f"{number(rate)} in {group}" for group, rate in others)
    ending = f". For each 1,000 it was {against}." if others else ". No other group measured it."
    service = f" in {worst.service}" if worst.service and len({count.service for count in counters.ranked}) > 1 else ""
    rate = f"{number(most)} per 1,000 {counters.unit.plural}"
    times = counted(worst.delta, "time")
    answer = f"The most frequent trouble was {worst.name}{service}: {times} in the {where} runs{ending}"
    return f"{worst.metric} reached {rate}", answer


def _findings(counters: CountersResult) -> Iterator[Finding]:
    for row in counters.runs:
        if row.gap and row.lost:
            fact = f"In run {row.id}, {listed(row.lost, 3)} cannot be differenced: {row.gap.reason}."
            todo = "Check for a restart, a rescheduled pod or a gauge that is named like a counter."
            yield Finding("counter_void", "warning", fact, row.id, row.gap.sources, todo=todo)
    if late := counters.late_births:
        others = f" across {len(late.series)} such series" if len(late.series) > 1 else ""
        fact = (
            f"{late.largest.metric} first appears at {number(late.largest_count)}, at "
            f"{clock(late.largest.times_s[0])}. increase() would miss {number(late.total_count)} of the "
            f"count{others}; raw differences, as used here, do not."
        )
        todo = "Register counters at zero when the service starts."
        yield about([], "increase_would_miss", "info", fact, (series.source for series in late.series), todo=todo)
