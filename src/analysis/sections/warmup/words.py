"""The warm-up chapter in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.warmup import WarmupResult
from analysis.finding import Finding, about
from analysis.phrases import listed, number, percent, runs_named, sentence
from analysis.sections.words import Words


def tell(warmup: WarmupResult) -> Words:
    """The answer, notes and findings."""
    cold = [run.id for run in warmup.runs if run.state == "probably cold"]
    title, answer = _with_warmups(warmup) if warmup.warmups else _without_warmups(warmup, cold)
    known = len(warmup.runs) > 1 and any(run.accepted is not None for run in warmup.runs)
    return Words(
        known=known,
        title=title,
        answer=answer,
        notes=(*_notes(warmup),),
        findings=(*_findings(warmup, cold),),
        assumed=not (warmup.warmups or cold),
    )


def _with_warmups(warmup: WarmupResult) -> tuple[str, str]:
    rule, fired = f"the {percent(warmup.change_limit)} change rule", warmup.change_rule_after
    if warmup.ready_after and not warmup.planned:
        title = f"The system is taken as warm after {warmup.ready_after}"
        settled = f"settled after {fired}" if fired else "was not seen to settle"
        return (
            title,
            f"{title}, the first warm-up run that went well. With no set rate, throughput tells: it {settled}.",
        )
    if warmup.ready_after:
        timing = {
            "never": "never fired",
            "early": f"fired too early, after {fired}",
            "same": "agrees",
            "late": f"fired only after {fired}",
        }[warmup.change_rule_timing]
        tail = f"; {rule} {timing}" if len(warmup.warmups) > 1 else ""
        title = f"The system was warm after {warmup.ready_after}"
        return title, f"{title}, the first warm-up run to deliver the planned load{tail}."
    unjudged = all(run.verdict == "unknown" for run in warmup.warmups)
    what = "could be judged" if unjudged else "carried its load"
    misled = f", although {rule} fired after {fired}" if fired else ""
    return (
        "No warm-up run reached the target",
        f"No warm-up run {what}, so the system was never shown to be warm{misled}.",
    )


def _without_warmups(warmup: WarmupResult, cold: list[str]) -> tuple[str, str]:
    if cold:
        title = f"{listed(cold, 3)} {'was' if len(cold) == 1 else 'were'} probably cold"
        return title, f"There were no warm-up runs: {title}, and the rest are taken as warm."
    taken = "the run is" if len(warmup.runs) == 1 else "the runs are"
    until = "one is valid" if any(run.planned for run in warmup.runs) else "latency stops falling"
    return "No run is marked as a warm-up", (
        Advised(
            f"There were no warm-up runs, so {taken} taken as warm without proof.",
            f"Next time, repeat a warm-up run until {until}.",
        )
    )


def _notes(warmup: WarmupResult) -> Iterator[str]:
    changes = [percent(run.change, signed=True) for run in warmup.runs if run.change is not None]
    if changes:
        yield f"From one warm-up run to the next, accepted {warmup.unit.plural} changed by {listed(changes, 8)}."
    if warmup.ready_after and warmup.planned and changes and not warmup.change_rule_after:
        yield "The change rule missed readiness: a count that is capped by the target jumps as it first arrives there."
    if after := warmup.after_ready:
        moves = listed(
            f"{name} went from {number(move.old_ms)} to {number(move.new_ms)} ms"
            for name, move in (("hold time", after.hold), ("median latency", after.latency))
            if move
        )
        reading = "the system was still improving" if after.improving else "it had stopped improving"
        yield f"From {warmup.ready_after} to {after.run}, {moves}: {reading}."
    cold = [run.id for run in warmup.runs if run.state == "cold" and run.role != "warmup"]
    if cold and any(run.warm for run in warmup.runs):
        yield f"The system counts as cold in {runs_named(cold)}: no valid run had yet followed its start or restart."


def _findings(warmup: WarmupResult, cold: list[str]) -> Iterator[Finding]:
    if cold:
        message = Advised(
            f"{sentence(runs_named(cold))} came before the first valid run and got faster each time, so the system "
            "was probably cold.",
            "Do not quote them as its capacity; give them the role `warmup`.",
        )
        yield about(cold, "probably_cold", "warning", message)
    if hold := warmup.still_warming:
        message = Advised(
            f"No run was valid, but hold time kept falling, from {number(hold.old_ms)} to {number(hold.new_ms)} ms: "
            "the system may still have been warming up.",
            "Run on until it stops falling before you blame the pool.",
        )
        yield Finding("still_warming", "warning", message)
    if warmup.warmups and not warmup.ready_after:
        message = Advised(
            "No warm-up run is known to have carried its load, so later runs may be cold.",
            "Warm up for longer; if hold time and latency have stopped falling, the load is too much.",
        )
        yield Finding("never_ready", "warning", message)
    if warmup.stuck_share is not None:
        message = Advised(
            f"The {percent(warmup.change_limit)} change rule fired after {warmup.change_rule_after}, which accepted "
            f"only {percent(warmup.stuck_share)} of the plan: a system stuck below its target looks converged.",
            "Warm up until a run is valid instead.",
        )
        yield Finding("change_rule_too_early", "warning", message, warmup.change_rule_after)
