"""When the system was warm, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.answers.warmup import WarmupResult
from analysis.finding import Finding, about
from analysis.phrases import listed, number, percent, runs_named, sentence
from analysis.sections.words import Words

_MARK_THEM = "Give the cold runs the role `warmup`, and do not quote them as capacity."


def tell(warmup: WarmupResult) -> Words:
    """The answer, notes and findings."""
    runs = warmup.runs
    cold = list(runs.index[runs["warmth"] == "probably cold"])
    known = len(runs) > 1 and bool(runs["accepted"].count())
    words = _without_warmups(warmup, cold, known) if warmup.warmups.empty else _with_warmups(warmup, known)
    return replace(words, notes=tuple(_notes(warmup)), findings=tuple(_findings(warmup, cold)))


def _with_warmups(warmup: WarmupResult, known: bool) -> Words:
    if not warmup.ready_after:
        what = "could be judged" if warmup.warmups["verdict"].eq("unknown").all() else "carried its load"
        return Words(
            known=known,
            title="The system was never shown to be warm",
            answer=f"No warm-up run {what}, so later runs may be cold.",
            todo="Warm up for longer; if hold time and latency have stopped falling, the load is too much.",
            code=("never_ready", "warning"),
        )
    fired = warmup.change_rule_after
    if not warmup.planned:
        settled = f"settled after {fired}" if fired else "was not seen to settle"
        answer = f"That was the first warm-up run that went well. With no set rate, throughput tells: it {settled}."
        return Words(known=known, title=f"The system is taken as warm after {warmup.ready_after}", answer=answer)
    answer = "That was the first warm-up run to deliver the planned load."
    if len(warmup.warmups) > 1 and warmup.stuck_share is None:
        timing = {
            "never": "never fired",
            "early": f"fired too early, after {fired}",
            "same": "agrees",
            "late": f"fired only after {fired}",
        }[warmup.change_rule_timing]
        answer += f" The rule to stop once throughput changes by at most {percent(warmup.change_limit)} {timing}."
    return Words(known=known, title=f"The system was warm after {warmup.ready_after}", answer=answer)


def _without_warmups(warmup: WarmupResult, cold: list[str], known: bool) -> Words:
    if cold:
        return Words(
            known=known,
            title=_probably_cold(cold),
            answer="No run is marked as a warm-up, but latency fell with each run until the load was first carried.",
            todo=_MARK_THEM,
            code=("probably_cold", "warning"),
            run=cold[0] if len(cold) == 1 else None,
        )
    until = "one delivers the load" if warmup.runs["planned"].any() else "latency stops falling"
    return Words(
        known=known,
        title="No run is marked as a warm-up",
        answer="The system is taken as warm without proof.",
        todo=f"Next time, repeat a warm-up run until {until}.",
        missing="warm-up runs",
        assumed=True,
    )


def _probably_cold(ids: list[str]) -> str:
    return f"{sentence(runs_named(ids, 3))} {'was' if len(ids) == 1 else 'were'} probably cold"


def _notes(warmup: WarmupResult) -> Iterator[str]:
    if after := warmup.after_ready:
        moves = listed(
            f"{name} went from {number(move.old_ms)} to {number(move.new_ms)} ms"
            for name, move in (("hold time", after.hold), ("median latency", after.latency))
            if move
        )
        reading = "the system was still improving" if after.improving else "it had stopped improving"
        yield f"From {warmup.ready_after} to {after.run}, {moves}: {reading}."
    runs = warmup.runs
    cold = list(runs.index[runs["warmth"].eq("cold") & runs["role"].ne("warmup")])
    if cold and runs["warm"].any():
        yield f"The system counts as cold in {runs_named(cold)}: no run had carried its load since it started."


def _findings(warmup: WarmupResult, cold: list[str]) -> Iterator[Finding]:
    if cold and not warmup.warmups.empty:
        fact = f"{_probably_cold(cold)}: latency fell with each run until the load was first carried."
        yield about(cold, "probably_cold", "warning", fact, todo=_MARK_THEM)
    if hold := warmup.still_warming:
        fact = (
            f"No run carried its load, but hold time kept falling, from {number(hold.old_ms)} to "
            f"{number(hold.new_ms)} ms: the system may still have been warming up."
        )
        todo = "Run on until hold time stops falling before you blame the pool."
        yield Finding("still_warming", "warning", fact, todo=todo)
    if warmup.stuck_share is not None:
        fact = (
            f"The {percent(warmup.change_limit)} change rule fired after {warmup.change_rule_after}, which accepted "
            f"only {percent(warmup.stuck_share)} of the plan: a system stuck below its target looks converged."
        )
        todo = "Warm up until a run delivers its load."
        yield Finding("change_rule_too_early", "warning", fact, warmup.change_rule_after, todo=todo)
