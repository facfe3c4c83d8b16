"""The diagnosis in sentences."""

from collections.abc import Iterator

from analysis.answers.bottleneck.case import Case
from analysis.answers.bottleneck.diagnosis import Ground
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.finding import Finding, Severity
from analysis.phrases import duration, number, sentence, size
from analysis.sections.bottleneck.advice import advice
from analysis.sections.bottleneck.evidence import costliest, evidence, measurement, trials_told
from analysis.sections.bottleneck.names import CALLED, all_called, called, step_named
from analysis.sections.labels import of_baseline
from analysis.sections.words import Words

_REASONS: dict[Ground, str] = {
    "outside": "Most of the wait came before the service's own timer.",
    "as_it_was": "It dropped load while latency stayed as it was.",
    "users_idle": "It dropped load while its users spent most of their time not waiting for the system.",
    "short_of_cpu": "The host's CPU was full, and the load generator used most of it.",
    "untimed": "Requests waited inside the service while the database held its connections no longer than before.",
    "one_core": "The service used about one core and no more, as it would if it could use only one.",
    "hold_grew": "Connections were held longer than under lighter load, and nothing measured says why.",
    "rest_grew": "Requests took longer inside the service, and nothing measured says why.",
    "outside_grew": "Requests waited outside the service although it had threads free.",
    "stuck": "Connections were taken and never came back.",
    "no_slowdown": "Nothing was full and nothing is known to have slowed down.",
    "unexplained": "Nothing that was measured explains it.",
}
"""For the grounds that no single resource's figures show."""


def tell(found: Bottleneck) -> Words:
    """The claim, the measurement behind it and the next step. The rest of the evidence is in the notes."""
    case, findings = found.case, tuple(_growing_heap(found))
    is_measured = found.trials or any(point.usage.resources for point in found.points)
    if not is_measured and found.resource != "load_generator":
        return Words(
            known=False,
            title="The bottleneck is unknown",
            answer="Nothing inside the system was measured.",
            todo="Record a light and a heavy run with the service's metrics and the database's statistics.",
            missing="the service's metrics",
            findings=findings,
        )
    if not case:
        some_held = any(point.holds for point in found.points)
        answer = "The heaviest load cannot be judged." if some_held else "No measured run can be judged."
        return Words(known=True, title="No bottleneck can be named", answer=answer, findings=findings)
    if found.resource == "none":
        title, answer = _all_held(found)
        return Words(known=True, title=of_baseline(found.configuration, title), answer=answer, findings=findings)
    sentences, todo = _answer(found, case), advice(found)
    notes = *trials_told(found), *evidence(found), *_next_limit(found)
    # Load that the system itself turned away is an error, even in a session that passed.
    severity: Severity = "error" if found.confirmed and found.saturated and case.dropped else "warning"
    return Words(
        known=True,
        title=of_baseline(found.configuration, _title(found, case)),
        answer=" ".join(sentences),
        todo=todo,
        notes=tuple(note for note in notes if note not in sentences),
        findings=findings,
        code=("bottleneck" if found.confirmed else "bottleneck_unconfirmed", severity) if todo else None,
        run=found.run,
    )


def _title(found: Bottleneck, case: Case) -> str:
    if found.resource == "unknown":
        return f"The cause of the trouble in {step_named(case.heavy)} is unknown"
    cause, verb, where = called(found), "limit", ""
    if found.limit_per_s:
        rate = f"about {_rate(found, found.limit_per_s)}"
        verb, where = ("cut", f" to {rate} under overload") if found.collapsed else ("cap", f" at {rate}")
    if not found.confirmed:
        verb = f"may {verb}"
    elif not cause.endswith("s"):
        verb += "s"
    # Where repeats carried that load, the limit is only that run's.
    whose = f" in run {case.heavy.of.id}" if any(peer.holds for peer in found.peers) else ""
    return f"{sentence(cause)} {verb} throughput{where}{whose}"


def _answer(found: Bottleneck, case: Case) -> list[str]:
    """Why this is the cause, then what most qualifies that."""
    if found.ground == "trial" or (found.trials and not case.heavy.resources):
        return [*trials_told(found)]
    reason = _REASONS.get(found.ground) or measurement(found, case, found.resource) or "Requests queued for it."
    if found.not_ruled_out:
        return [reason, f"Not ruled out: {all_called(found.not_ruled_out)}."]
    if found.resource == "database_statements" and (statement := costliest(case, found.resource)):
        return [reason, statement]
    if found.victims:
        return [reason, f"{sentence(all_called(found.victims))} filled up only as a result."]
    return [reason]


def _all_held(found: Bottleneck) -> tuple[str, str]:
    title = "Every load held, so no bottleneck showed"
    if not (found.basis and found.next and found.next_limit_per_s):
        return title, "What was measured does not show where the first limit lies."
    name, rate = CALLED[found.next], _rate(found, found.next_limit_per_s)
    if found.basis.is_full(found.next):
        return f"Every load held, but with little room in {name}", f"The limit is near {rate}."
    return title, f"Of what was measured, the first limit would be {name}, near {rate}."


def _next_limit(found: Bottleneck) -> Iterator[str]:
    if found.next and found.next_limit_per_s:
        limit = f"{CALLED[found.next]}, near {_rate(found, found.next_limit_per_s)}"
        yield f"Of what was measured, the next limit is {limit}. One that has yet to show may come sooner."


def _growing_heap(found: Bottleneck) -> Iterator[Finding]:
    if not (heap := min(found.heaps, key=lambda heap: heap.lasts_s, default=None)):
        return
    each = f", or {size(heap.bytes_per_iteration)} for each {found.unit}" if heap.bytes_per_iteration else ""
    growth = f"from {size(heap.from_bytes)} to {size(heap.to_bytes)}{each}"
    outlook = "The log does not say how large the heap may become, as it would with -Xlog:gc*."
    if heap.limit_bytes:
        left = duration(float(f"{heap.lasts_s:.2g}"))
        outlook = f"At that rate it would reach {size(heap.limit_bytes)} in about {left}."
    proof, todo = "That does not prove a leak.", "Force a full collection, or run for longer."
    if heap.after_full_collections:
        proof, todo = "Full collections did not free it, so it is a leak or a cache.", "Compare two heap dumps."
    fact = f"In run {heap.run}, the heap that survives collection grew {growth}. {outlook} {proof}"
    yield Finding("heap_growing", "warning", fact, heap.run, (heap.source,), todo)


def _rate(found: Bottleneck, per_s: float) -> str:
    """No finer than a limit is known: 45, 396, 1,240."""
    digits = 2 if per_s < 100 else 3
    return f"{number(float(f'{per_s:.{digits}g}'), 2)} {found.unit.plural}/s"
