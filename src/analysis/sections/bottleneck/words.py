"""The diagnosis in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised, Restated
from analysis.answers.bottleneck.diagnosis import Ground
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.finding import Finding, Severity
from analysis.measures.resources.heap import HeapGrowth
from analysis.phrases import duration, number, sentence, size
from analysis.sections.bottleneck.advice import about_victims, advice
from analysis.sections.bottleneck.evidence import evidence
from analysis.sections.bottleneck.names import CALLED, all_called, quoted, step_named
from analysis.sections.words import Words

_COLLECT = "Record a light and a heavy run with the service's metrics and the database's statistics"
_BECAUSE: dict[Ground, str] = {
    "steady": "full, and held no longer than under lighter load",
    "full": "full, but no lighter run shows whether as a cause or as a victim",
    "grew": "that is where the time grew with the load",
    "share": "that is where most of the time went",
    "stretches": "nothing else that was measured explains the slowdown as well",
    "outside": "most of the wait came before the service's own timer",
    "as_it_was": "it dropped load while latency stayed as it was",
    "users_idle": "it dropped load while its VUs spent most of their time not waiting for the system",
}
_UNEXPLAINED: dict[Ground, str] = {
    "hold_grew": "Connections were held longer than under lighter load, and nothing measured says why",
    "rest_grew": "Requests took longer inside the service, and nothing measured says why",
    "outside_grew": "Requests waited outside the service although it had threads free",
    "stuck": "Connections were taken and never came back",
    "no_slowdown": "Nothing was full and nothing is known to have slowed down",
    "unexplained": "Nothing that was measured explains the trouble",
}


def tell(found: Bottleneck) -> Words:
    """The answer, its evidence and the findings."""
    title, answer = _answer(found)
    is_measured = any(point.usage.resources for point in found.points)
    known = is_measured or found.resource == "load_generator"
    if not known:
        answer = Advised(f"{title}, and nothing inside the system was measured.", f"{_COLLECT}.")
    notes = (*evidence(found), *filter(None, [_about_next(found)])) if known else ()
    return Words(known=known, title=title, answer=answer, notes=notes, findings=tuple(_findings(found, known)))


def in_brief(found: Bottleneck) -> str:
    """`Bottleneck: the connection pool.` Empty where none is named."""
    if found.resource in ("none", "unknown"):
        return ""
    return f"{'Bottleneck' if found.confirmed else 'Suspected bottleneck'}: {CALLED[found.resource]}."


def _answer(found: Bottleneck) -> tuple[str, str]:
    if not (case := found.case):
        some_held = any(point.holds for point in found.points)
        title = "The heaviest load cannot be judged" if some_held else "No measured run can be judged"
        return title, f"{title}, so no bottleneck can be named."
    if found.resource == "none":
        return _all_held(found)
    doubts = f"Not ruled out: {all_called(found.not_ruled_out)}." if found.not_ruled_out else ""
    if found.resource == "unknown":
        title = f"The cause of the trouble in {step_named(case.heavy)} is unknown"
        return title, _joined(f"{title}. {_UNEXPLAINED[found.ground]}.", about_victims(found), doubts)
    title = f"The bottleneck {'is' if found.confirmed else 'may be'} {CALLED[found.resource]}"
    if found.limit_per_s:
        title += f", at about {_rate(found, found.limit_per_s)}"
    because = f": {_BECAUSE[found.ground]}" if found.ground in _BECAUSE else ""
    row = case.whole.resources.get("database_statements") if found.resource == "database_statements" else None
    which = f"The costliest is {quoted(row.detail)}." if row and row.detail else ""
    return title, _joined(f"{title}{because}.", which, about_victims(found), doubts)


def _all_held(found: Bottleneck) -> tuple[str, str]:
    title = "Every load held, so no bottleneck showed"
    answer = f"{title}."
    if found.basis and found.next and found.next_limit_per_s:
        name, rate = CALLED[found.next], _rate(found, found.next_limit_per_s)
        answer = f"{title}. Of what was measured, the first limit would be {name}, near {rate}."
        if found.basis.is_full(found.next):
            title = f"Every load held, but with little room in {name}"
            answer = f"{title}: the limit is near {rate}."
    if found.heaps:
        heap = min(found.heaps, key=lambda heap: heap.lasts_s)
        answer += f" The heap grew, and would fill in about {_left(heap)}." if heap.limit_bytes else " The heap grew."
    return title, answer


def _about_next(found: Bottleneck) -> str:
    if not (found.next and found.next_limit_per_s) or found.resource == "none":
        return ""
    return (
        f"Of what was measured, the next limit is {CALLED[found.next]}, near {_rate(found, found.next_limit_per_s)}. "
        "One that has yet to show may come sooner."
    )


def _findings(found: Bottleneck, known: bool) -> Iterator[Finding]:
    if known and found.case and found.resource != "none" and (step := advice(found)):
        code = "bottleneck" if found.confirmed else "bottleneck_unconfirmed"
        # Load that the system itself turned away is an error, even in a session that passed.
        severity: Severity = "error" if found.confirmed and found.saturated and found.case.dropped else "warning"
        yield Finding(code, severity, Restated(f"{_answer(found)[0]}.", step), found.run)
    for heap in sorted(found.heaps, key=lambda one: one.lasts_s)[:1]:
        each = f", or {size(heap.bytes_per_iteration)} for each {found.unit}" if heap.bytes_per_iteration else ""
        proof, todo = (
            ("Full collections did not free it, so it is a leak or a cache.", "Compare two heap dumps.")
            if heap.after_full_collections
            else ("That does not prove a leak, since a full collection may free it.", "Force one, or run for longer.")
        )
        outlook = (
            f"At that rate it would reach {size(heap.limit_bytes)} in about {_left(heap)}."
            if heap.limit_bytes
            else "The log does not say how large the heap may become, as it would with -Xlog:gc*."
        )
        message = Advised(
            f"In run {heap.run}, the heap that survives collection grew from {size(heap.from_bytes)} to "
            f"{size(heap.to_bytes)}{each}. {outlook} {proof}",
            todo,
        )
        yield Finding("heap_growing", "warning", message, heap.run, (heap.source,))


def _left(heap: HeapGrowth) -> str:
    return duration(float(f"{heap.lasts_s:.2g}"))


def _rate(found: Bottleneck, per_s: float) -> str:
    return f"{number(float(f'{per_s:.{2 if per_s < 100 else 3}g}'), 2)} {found.unit.plural}/s"


def _joined(*sentences: str) -> str:
    return " ".join(map(sentence, filter(None, sentences)))
