"""The counters chapter in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.counters import CountersResult, Lacking
from analysis.finding import Finding, about
from analysis.measures.counters import COLLECT
from analysis.phrases import clock, counted, listed, number, runs_named
from analysis.sections.words import Words

_NO_ANSWER: dict[Lacking, tuple[str, str]] = {
    "orders": ("Nothing to count by", "Counters were read, but no run with them has a count of what was accepted."),
    "counters": ("No application counter", "The scrapes have no counter of the application's own, such as of retries."),
    "differences": ("No application counter", Advised("No application counter could be differenced.", f"{COLLECT}.")),
}


def tell(counters: CountersResult) -> Words:
    """The answer, notes and findings."""
    title, answer = _NO_ANSWER[counters.lacking] if counters.lacking else _answer(counters)
    unknown = [row.id for row in counters.runs if row.gap]
    left_out = f"Counters are unknown, wholly or in part, in {runs_named(unknown)}. Each rate leaves those out."
    notes = () if counters.lacking else (*_other_trouble(counters), *([left_out] if unknown else []))
    return Words(known=not counters.lacking, title=title, answer=answer, notes=notes, findings=(*_findings(counters),))


def _answer(counters: CountersResult) -> tuple[str, str]:
    if not counters.worst_by_group:
        named = runs_named(run for group in counters.groups for run in group.runs)
        return "No counter of trouble grew", f"No counter named for failures, retries or conflicts grew in {named}."
    worst, ((where, most), *others) = counters.ranked[0], counters.worst_by_group
    against = listed(f"{number(rate)} in {group}" for group, rate in others)
    ending = f", against {against}." if others else ". No other group measured it."
    service = f" in {worst.service}" if worst.service and len({count.service for count in counters.ranked}) > 1 else ""
    rate = f"{number(most)} per 1,000 {counters.unit.plural}"
    times = counted(worst.delta, "time")
    answer = f"The most frequent trouble was {worst.name}{service}: {times} in the {where} runs, or {rate}{ending}"
    return f"{worst.metric} reached {rate}", answer


def _other_trouble(counters: CountersResult) -> Iterator[str]:
    if others := [f"{one.name} {counted(one.delta, 'time')}" for one in counters.ranked[1:] if one.is_trouble]:
        yield f"Other trouble, each in the group where it was most frequent: {listed(others, 3)}."


def _findings(counters: CountersResult) -> Iterator[Finding]:
    for row in counters.runs:
        if row.gap and row.lost:
            message = Advised(
                f"In run {row.id}, {listed(row.lost, 3)} cannot be differenced: {row.gap.reason}.",
                "Check for a restart, a rescheduled pod or a gauge that is named like a counter.",
            )
            yield Finding("counter_void", "warning", message, row.id, row.gap.sources)
    if late := counters.late_births:
        others = f" across {len(late.series)} such series" if len(late.series) > 1 else ""
        message = Advised(
            f"{late.largest.metric} first appears at {number(late.largest_count)}, at "
            f"{clock(late.largest.times_s[0])}. increase() would miss {number(late.total_count)} of the "
            f"count{others}; raw differences, as used here, do not.",
            "Register counters at zero when the service starts.",
        )
        yield about([], "increase_would_miss", "info", message, (series.source for series in late.series))
