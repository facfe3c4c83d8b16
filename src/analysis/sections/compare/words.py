"""A comparison in sentences: its verdict, the grounds for that, and what it rests on."""

from collections.abc import Iterator

from analysis.answers.compare.changes import ChangeVerdict
from analysis.answers.compare.figures import Comparison
from analysis.answers.compare.measures import ACCEPTED_COUNT
from analysis.answers.compare.sides import Side
from analysis.answers.compare.verdict import AtLoad
from analysis.grouping import grouped
from analysis.measures.asked import are_unrelated
from analysis.phrases import counted, duration, listed, percent, sentence
from analysis.sections.compare.changes import bound, movement, reason, runs_needed
from analysis.sections.compare.findings import findings, rejections
from analysis.sections.compare.names import load_name, name_of
from analysis.sections.history import words as history_words
from analysis.sections.words import Words


def tell(comparison: Comparison) -> Words:
    """The headline and the basis, and what should make a reader doubt them."""
    gate, verdict = comparison.decider.gate, sentence(comparison.verdict)
    has_moved = comparison.verdict in ("better", "worse") and comparison.decided_by == "gate"
    if has_moved and not (gate.measure.is_counter or gate.has_one_run):
        verdict += f" in {name_of(gate.measure)}"
    return Words(
        known=True,
        title=f"{comparison.pair.candidate.label} against {comparison.pair.baseline.label}",
        answer=f"{verdict}: {grounds(comparison)}",
        notes=tuple(_notes(comparison)),
        findings=findings(comparison),
    )


def grounds(comparison: Comparison) -> str:
    """The headline after its verdict: each load's verdict, the share of valid runs, what decided, what else moved."""
    if lost := comparison.lost_results:
        side = comparison.pair.candidate.label
        return f"no result can be read from {listed(lost, 3)} of {side}, so the worst of it may be missing."
    if comparison.by_history:
        return f"{_by_history(comparison)} {sentence(_of_the_pair(comparison))}"
    if not comparison.pair.is_matched:
        ran = (
            f"{side.label} ran {listed(map(load_name, comparison.unmatched_in(side)))}"
            for side in comparison.pair.sides
        )
        if are_unrelated(*(side.asked for side in comparison.pair.sides)):
            called = (f"{side.label} called {listed(side.asked.counts, 3)}" for side in comparison.pair.sides)
            return f"the runs are different tests: {', and '.join(called)}."
        return f"the runs were not under one load: {', and '.join(ran)}."
    told, place = _at_one_load(comparison), where(comparison).strip()
    if not place:
        return told
    if len(comparison.loads) < 2:
        return f"{place}, the only load in common, {told}"
    by_verdict = grouped((at.verdict, load_name(at.pair.load)) for at in comparison.loads)
    if list(by_verdict) == [comparison.verdict]:
        return f"at {listed(by_verdict[comparison.verdict])}. {sentence(place)}, {told}"
    each = "; ".join(f"{verdict} at {listed(names)}" for verdict, names in by_verdict.items())
    return f"load for load, {each}. {sentence(place)}, {told}"


def where(comparison: Comparison) -> str:
    """` at 200 users`, where the figures are of one load among others."""
    pair = comparison.pair
    if not pair.is_matched or len(comparison.loads) + len(comparison.unmatched) < 2:
        return ""
    return " over the whole runs" if pair.scope == "whole" else f" at {load_name(pair.load)}"


def endpoints_that_got(verdict: ChangeVerdict, comparison: Comparison) -> str:
    """`“login” got worse`, or nothing if none did."""
    names = [f"“{endpoint.name}”" for endpoint in comparison.endpoints if endpoint.decider.verdict == verdict]
    return f"{listed(names, 3)} got {verdict}" if names else ""


def used(side: Side) -> str:
    return listed(side.distinct("id"), 12) or "none"


def why_left_out(side: Side) -> dict[str, str]:
    return {run.id: run.left_out.replace("fault", "environment fault") for run in side.runs if run.left_out}


def left_out(side: Side) -> str:
    """`w1 and w2 (cold); c3 (environment fault)`."""
    by_cause = grouped((cause, run) for run, cause in why_left_out(side).items())
    return "; ".join(f"{listed(runs)} ({cause})" for cause, runs in by_cause.items())


def _by_history(comparison: Comparison) -> str:
    history = comparison.history
    if comparison.verdict == "no material change" and history.cause != "steady":
        return (
            f"nothing is {percent(comparison.pair.smallest_change)} worse after {counted(history.sittings, 'night')}."
        )
    return f"{history_words.title(history)}. {history_words.grounds(history)}"


def _of_the_pair(comparison: Comparison) -> str:
    baseline, candidate = comparison.pair.sides
    moved = movement(comparison.decider.gate, briefly=True)
    return f"from {baseline.label} to {candidate.label}{where(comparison)}, {moved}."


def _at_one_load(comparison: Comparison) -> str:
    at, pair = comparison.decider, comparison.pair
    baseline, candidate = pair.sides
    were = "was" if candidate.valid_runs == 1 else "were"
    opening = (
        f"{candidate.valid_runs} of {counted(len(candidate.tried), 'run')} {were} valid in {_labelled(candidate)}, "
        f"against {baseline.valid_runs} of {len(baseline.tried)} in {_labelled(baseline)}"
    )
    if pair.same_runs:
        opening += ", and they are the very same runs"
    told = " ".join(_by_guards(comparison, opening)) if at.decided_by == "gate" else _by_runs(at, opening)
    return told if pair.same_load else f"{told} The runs are not known to have had one load."


def _labelled(side: Side) -> str:
    return f"{side.label} ({side.unjudged_runs} could not be judged)" if side.unjudged_runs else side.label


def _by_runs(at: AtLoad, opening: str) -> str:
    (baseline, candidate), gate, doubt = at.pair.sides, at.gate, at.outcome.doubt
    if doubt and at.pair.is_down_to_length:
        return f"{opening}. The sides fail unequally, but their runs differ in length, which may be all that moved it."
    if doubt == "rejections_unknown":
        return f"{opening}. But {rejections(candidate, baseline)}, and nothing shows how much {baseline.label} did."
    if doubt == "lost_count" and at.lost_count == ACCEPTED_COUNT:
        accepted = f"accepted any {baseline.unit}"
        return f"{opening}. But nothing shows that {candidate.label} {accepted}. Check `load.accepted`."
    if doubt == "lost_count" and at.lost_count:
        uncounted = f"nothing counts the {name_of(at.lost_count)} of {candidate.label}"
        return f"{opening}. {sentence(movement(gate))}, but {uncounted}, and failures make a system look fast."
    if at.decided_by == "rejections":
        return f"{opening}. But {rejections(candidate, baseline)}, which decides it: failures make a system look fast."
    if doubt == "no_valid_run" and candidate.never_delivered:
        return f"{opening}, but only a part of them can be compared. {sentence(movement(gate))}."
    if doubt == "no_valid_run":
        return f"{opening}. Faults or missing evidence keep {candidate.label} from showing that it carries the load."
    return f"{opening}, which decides it." + (f" {sentence(movement(gate))}." if gate.before and gate.after else "")


def _by_guards(comparison: Comparison, opening: str) -> Iterator[str]:
    pair, gate = comparison.pair, comparison.decider.gate
    because = f": {reason(gate)}" if gate.verdict == "cannot tell" and gate.before and gate.after else ""
    if all(side.valid_runs == len(side.tried) == 1 for side in pair.sides) and gate.cause != "same_runs":
        yield f"from {pair.baseline.label} to {pair.candidate.label}, {movement(gate)}{because}."
    else:
        yield f"{opening}. {sentence(movement(gate))}{because}."
    others = [guard for guard in comparison.decider.guards if guard is not gate]
    if moved := listed(movement(guard, briefly=True) for guard in others if guard.verdict in ("better", "worse")):
        yield f"{sentence(moved)}."
    if comparison.verdict != "worse":
        if nearly := listed(movement(guard, briefly=True) for guard in others if guard.is_suspect):
            yield f"{sentence(nearly)}, which more runs may confirm."
        if slower := endpoints_that_got("worse", comparison):
            yield f"But {slower}."
    if gate.has_one_run and gate.cause == "beyond_bound":
        lone = [side.label for side in pair.sides if len(side.values(gate.measure)) < 2]
        runs = "a side" if len(lone) > 1 else f"of {lone[0]}"
        yield f"This rests on one run {runs}, whose noise in {name_of(gate.measure)} is taken as {bound(gate)}."


def _notes(comparison: Comparison) -> Iterator[str]:
    if comparison.by_history:
        yield f"The history of all the sessions decides. {history_words.tell(comparison.history).answer}"
        yield "The tables compare two sessions alone, which shows less than their history does."
        return
    if comparison.history.is_long_enough:
        yield f"From night to night: {history_words.tell(comparison.history).told}"
    for pair in (at.pair for at in comparison.loads):
        if pair.cut_to_s and pair.scope == "runs":
            shared = duration(round(pair.cut_to_s))
            yield f"At {load_name(pair.load)} the runs differ in length, so their first {shared} are compared."
    yield " ".join(_basis(comparison.decider))


def _basis(at: AtLoad) -> Iterator[str]:
    names, smallest = listed(map(name_of, at.guarding), 8), percent(at.pair.smallest_change)
    yield f"The verdict rests on {names}, and the smallest change that matters is {smallest}."
    undecided = listed(name_of(guard.measure) for guard in at.guards if guard.verdict == "cannot tell")
    if undecided and at.verdict in ("better", "no material change"):
        yield f"The runs do not settle {undecided}."
    if at.verdict == "cannot tell" and at.gate.cause == "one_run":
        yield f"To see a smaller change, {runs_needed(at.gate)}."
    yield "Figures are means over the warm runs that met no fault of the environment, valid or not."
