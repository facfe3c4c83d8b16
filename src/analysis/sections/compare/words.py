"""A comparison in sentences: its headline, and what should make a reader doubt it."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.answers.compare import changes
from analysis.answers.compare.changes import Cause, Change, same_load, same_runs
from analysis.answers.compare.figures import Comparison, EndpointChange, UnknownGateError
from analysis.answers.compare.measures import ACCEPTED, HOLD, MEDIAN, P95, THROUGHPUT, Measure
from analysis.answers.compare.sides import Side
from analysis.finding import Finding
from analysis.formulas.change import ASSUMED_NOISE, CONFIDENCE, MOST_RUNS, Interval
from analysis.phrases import counted, duration, listed, number, percent, sentence
from analysis.sections.compare.fairness import unfairness
from analysis.sections.compare.names import load_name, name_of, unit_of
from analysis.sections.history import words as history_words
from analysis.sections.words import Words

_CAUSES: dict[Cause | None, str] = {
    None: "",
    "same_runs": "the same runs",
    "negligible": f"under {percent(changes.NEGLIGIBLE_SHARE)} on both sides",
    "beyond_bound": "beyond the noise between runs, taken as {bound}",
    "mixed_scripts": "a side mixes scripts, so its runs are not repeats",
    "loads_differ": "the loads differ, which may be all that moved it",
    "only_bounds": "rows that differ in an id were added up, and the bounds on their p95 do not settle it",
    "least_change": "rows that differ in an id were added up; this is the least change that their bounds allow",
    "few_requests": f"it rests on fewer than {changes.FEWEST_REQUESTS} requests",
    "luck": "alone it would be worse, but among several measures one is too often so by luck; {needed}",
    "lengths_differ": "the runs differ in length, which may be all that moved it",
    "level_at_loads": "single runs agree this closely at several loads",
    "rates_differ": "the runs were offered different rates, and the rate caps it",
    "users_differ": "the runs are not known to have looped the same number of users",
    "setup_included": "only some runs' time includes the script's setup; set `load.duration`",
    "failures_differ": "the sides fail unequally, and quick failures let looping users send more",
    "mixed_pools": "a side mixes pool sizes, so its runs are not repeats",
    "zero_holds": "every hold was {unseen}",
    "latencies_differ": "the sides timed different things ({timed}); set `load.latency`",
    "shared_runs": "the sides share runs, which hides a difference",
    "hold_bias": "what {timer} cuts from each hold would change the answer",
    "good_unknown": "it went {move}, but its name does not say whether that is good",
    "noisy": "{needed}",
    "small_gain": "it is not worse, but the gain may be luck, or too small to matter; {needed}",
    "one_run": "one run shows no spread, and noise may reach {bound}",
    "lone_runs": "one run shows no spread, and noise may reach {bound}",
}


def tell(comparison: Comparison) -> Words:
    """The headline and the basis, and what should make a reader doubt them."""
    warnings = (*unfairness(comparison), *_about_results(comparison))
    return Words(
        known=True,
        title=f"{comparison.candidate.label} against {comparison.baseline.label}",
        answer=f"{_verdict(comparison)}: {_grounds(comparison)}",
        notes=(*_about_history(comparison), *_about_cuts(comparison), _basis(comparison)),
        findings=tuple(Finding(code, "warning", message) for code, message in warnings),
    )


def _about_history(comparison: Comparison) -> Iterator[str]:
    if comparison.history.is_long_enough:
        yield f"From night to night: {history_words.tell(comparison.history).told}"


def signed(share: float) -> str:
    return percent(rounded, signed=True) if (rounded := round(share, 3)) else "0%"


def between(interval: Interval) -> str:
    return " to ".join(map(signed, interval))


def figure(measure: Measure, value: float) -> str:
    """A measure's value, with no unit but a share's percent sign."""
    return percent(value) if measure.kind == "share" else number(round(value, 6))


def grounds(comparison: Comparison) -> str:
    """The headline without its verdict: the share of valid runs, what decided, then what else moved."""
    return sentence(_grounds(comparison))


def where(comparison: Comparison) -> str:
    """` at 200 users`, where the figures are of one load among others."""
    if not comparison.load or len(comparison.loads) + len(comparison.unmatched) < 2:
        return ""
    return " over the whole runs" if comparison.scope == "whole" else f" at {load_name(comparison.load)}"


def _grounds(comparison: Comparison) -> str:
    if not comparison.load:
        ran = (
            f"{side.label} ran {listed(map(load_name, comparison.unmatched_in(side)))}"
            for side in (comparison.baseline, comparison.candidate)
        )
        return f"the runs were not under one load: {', and '.join(ran)}."
    if not (place := where(comparison).strip()):
        return _at_one_load(comparison)
    if len(comparison.loads) < 2:
        return f"{place}, the only load in common, {_at_one_load(comparison)}"
    by_verdict = defaultdict(list)
    for load in comparison.loads:
        by_verdict[load.verdict].append(load_name(load.load))
    if list(by_verdict) == [comparison.verdict]:
        each = f"at {listed(by_verdict[comparison.verdict], 6)}"
    else:
        each = "; ".join(f"{verdict} at {listed(names, 6)}" for verdict, names in by_verdict.items())
        each = f"load for load, {each}"
    return f"{each}. {sentence(place)}, {_at_one_load(comparison)}"


def _about_cuts(comparison: Comparison) -> Iterator[str]:
    for load in comparison.loads:
        if load.baseline.cut_to_s and load.scope == "runs":
            shared = duration(round(load.baseline.cut_to_s))
            yield f"At {load_name(load.load)} the runs differ in length, so their first {shared} are compared."


def _at_one_load(comparison: Comparison) -> str:
    baseline, candidate = comparison.baseline, comparison.candidate
    opening = f"{_tally(candidate)}, against {_tally(baseline, again=True)}"
    if same_runs(baseline, candidate):
        opening += ", and they are the very same runs"
    told = _by_guards(comparison, opening) if comparison.decided_by == "gate" else _by_runs(comparison, opening)
    return told + " The runs were not under one load." * (not same_load(baseline, candidate))


def _by_runs(comparison: Comparison, opening: str) -> str:
    baseline, candidate, gate = comparison.baseline, comparison.candidate, comparison.gate
    if comparison.verdict == "cannot tell" and comparison.is_down_to_length:
        return f"{opening}. The sides fail unequally, but their runs differ in length, which may be all that moved it."
    if comparison.by_rejections == "cannot tell" and candidate.rejects_more_than(baseline):
        return f"{opening}. But {_rejections(candidate, baseline)}, and nothing shows how much {baseline.label} did."
    if comparison.by_rejections == "cannot tell":
        accepted = f"accepted any {baseline.unit}"
        return f"{opening}. But nothing shows that {candidate.label} {accepted}. Check `load.accepted`."
    if comparison.by_rejections:
        return f"{opening}. But {_rejections(candidate, baseline)}, which decides it: failures make a system look fast."
    if comparison.by_valid_runs == "cannot tell" and candidate.never_delivered:
        return f"{opening}, but only a part of them can be compared. {sentence(movement(gate))}."
    if comparison.by_valid_runs == "cannot tell":
        return f"{opening}. Faults or missing evidence keep {candidate.label} from showing that it carries the load."
    return f"{opening}, which decides it." + (f" {sentence(movement(gate))}." if gate.before and gate.after else "")


def _by_guards(comparison: Comparison, opening: str) -> str:
    baseline, candidate, gate = comparison.baseline, comparison.candidate, comparison.gate
    because = f": {reason(gate)}" if gate.verdict == "cannot tell" and gate.before and gate.after else ""
    if all(side.valid_runs == len(side.tried) == 1 for side in gate.sides) and gate.cause != "same_runs":
        sentences = [f"from {baseline.label} to {candidate.label}, {movement(gate)}{because}"]
    else:
        sentences = [opening, f"{sentence(movement(gate))}{because}"]
    others = [one for one in comparison.guards if one is not gate]
    moved = [movement(one, briefly=True) for one in others if one.verdict in ("better", "worse")]
    nearly = [movement(one, briefly=True) for one in others if one.is_suspect and comparison.verdict != "worse"]
    worse = [_quoted(one) for one in comparison.endpoints if one.verdict == "worse" and comparison.verdict != "worse"]
    sentences += [sentence(listed(moved))] * bool(moved)
    sentences += [f"{sentence(listed(nearly))}, which more runs may confirm"] * bool(nearly)
    sentences += [f"But {listed(worse, 3)} got worse"] * bool(worse)
    if gate.has_one_run and gate.cause == "beyond_bound":
        lone = [side.label for side in gate.sides if len(side.values(gate.measure)) < 2]
        runs = "a side" if len(lone) > 1 else f"of {lone[0]}"
        sentences.append(
            f"This rests on one run {runs}, whose noise in {name_of(gate.measure)} is taken as {_bound(gate)}"
        )
    return " ".join(f"{one}." for one in sentences)


def _quoted(endpoint: EndpointChange) -> str:
    return f"“{endpoint.name}”"


def movement(change: Change, *, briefly: bool = False) -> str:
    """`hold time went from 25 to 30 ms (+20%; 90% interval +12% to +28.5%)`, or briefly, without the brackets."""
    measure, moved = change.measure, change.shift
    name = f"the counter {name_of(measure)}" if measure.is_counter else name_of(measure)
    if not (change.before and change.after):
        return f"{name} cannot be compared: {reason(change)}"
    before, after = (figure(measure, side.mean) for side in (change.before, change.after))
    unit = "" if measure.kind == "share" else f" {unit_of(change.measure, change.sides[0].unit)}"
    if before == after and not moved.change:
        went = f"{name} stayed at {after}{unit}"
    else:
        went = f"{name} went from {before} to {after}{unit}"
    if measure in (ACCEPTED, THROUGHPUT) and (moved.change or 0) >= 1:
        went += f", which is {change.factor:.1f} times as much"
    details = [signed(moved.change)] if moved.change else []
    if moved.interval and any(moved.interval):
        details.append(f"{percent(CONFIDENCE)} interval {between(moved.interval)}")
    return f"{went} ({'; '.join(details)})" if details and not briefly else went


def endpoints_title(comparison: Comparison) -> str:
    moves = [
        f"{listed(names, 3)} got {verdict}"
        for verdict in ("worse", "better")
        if (names := [_quoted(one) for one in comparison.endpoints if one.verdict == verdict])
    ]
    return "; ".join(moves) or "No endpoint clearly changed"


def why(endpoint: EndpointChange) -> str:
    """The grounds of an endpoint's verdict, where its p95 alone does not give them."""
    by_failures = movement(endpoint.failed, briefly=True) if endpoint.decider is endpoint.failed else ""
    return "; ".join(filter(None, [by_failures, reason(endpoint.decider)]))


def reason(change: Change) -> str:
    """A change's cause as a clause, which is empty where the figures speak for themselves."""
    if change.cause == "unmeasured":
        return f"no usable run of {listed(change.absent_from, last='or')} has it"
    pool = next((kind for side in change.sides for kind in side.pool_kinds.values() if kind.timer_step_ms), None)
    clause = _CAUSES[change.cause].format(
        unseen=f"under {pool.name}'s resolution of {number(pool.timer_step_ms)} ms" if pool else "recorded as zero",
        timer=f"{pool.name}'s timer" if pool else "",
        timed=listed(sorted({metric for side in change.sides for metric in side.latency_metrics})),
        move=change.shift.move,
        needed=_runs_needed(change),
        bound=_bound(change),
    )
    return "; ".join(filter(None, [clause, *(f"absent from {side}, and taken as zero" for side in change.absent_from)]))


def _bound(change: Change) -> str:
    """`a factor of 2 (at least 20 ms)`."""
    factor, least = change.bound
    if not least:
        return f"a factor of {factor:g}"
    if change.measure.kind == "share":
        return f"a factor of {factor:g} (at least {number(100 * least)} percentage point)"
    return f"a factor of {factor:g} (at least {least:g} {unit_of(change.measure, change.sides[0].unit)})"


def _basis(comparison: Comparison) -> str:
    names = listed((name_of(one.measure) for one in comparison.guards), 8)
    undecided = [name_of(one.measure) for one in comparison.guards if one.verdict == "cannot tell"]
    is_passed = comparison.verdict in ("better", "no material change")
    open_still = f" The runs do not settle {listed(undecided)}." if undecided and is_passed else ""
    more = f" To see a smaller change, {_runs_needed(comparison.gate)}." if _wants_runs(comparison) else ""
    return (
        f"The verdict rests on {names}, and the smallest change that matters is "
        f"{percent(comparison.smallest_change)}.{open_still}{more} Figures are means over the warm runs that met no "
        "fault of the environment, valid or not."
    )


def _wants_runs(comparison: Comparison) -> bool:
    return comparison.verdict == "cannot tell" and comparison.gate.cause in ("one_run", "lone_runs")


def unknown_gate(error: UnknownGateError) -> str:
    choices = listed(error.keys, 18, "or")
    if error.trends:
        choices += f"; or a trend or sub-metric that the runs have, such as {listed(error.trends, 6, 'or')}"
    return f"The gate cannot rest on {error.gate!r}. Choose {choices}."


def why_left_out(cause: str) -> str:
    return "environment fault" if cause == "fault" else cause


def used(side: Side) -> str:
    return listed(side.used, 12) or "none"


def left_out(side: Side) -> str:
    """`w1 and w2 (cold); c3 (environment fault)`."""
    by_cause = defaultdict(list)
    for run_id, cause in side.left_out.items():
        by_cause[cause].append(run_id)
    return "; ".join(f"{listed(ids)} ({why_left_out(cause)})" for cause, ids in by_cause.items())


def _verdict(comparison: Comparison) -> str:
    measure = comparison.gate.measure
    by_gate = comparison.verdict in ("better", "worse") and comparison.decided_by == "gate"
    is_named = by_gate and not measure.is_counter and not comparison.gate.has_one_run
    return sentence(comparison.verdict) + f" in {name_of(measure)}" * is_named


def _runs_needed(change: Change) -> str:
    if runs := change.shift.runs_needed:
        return f"about {runs} runs a side would do" + f" at {percent(ASSUMED_NOISE)} noise" * (
            change.cause == "lone_runs"
        )
    too_few = change.cause in ("one_run", "lone_runs")
    return "start with 4 runs a side" if too_few else f"it would take over {MOST_RUNS} runs a side"


def _tally(side: Side, *, again: bool = False) -> str:
    where = side.label + (f" ({side.unjudged_runs} could not be judged)" if side.unjudged_runs else "")
    if again:
        return f"{side.valid_runs} of {len(side.tried)} in {where}"
    were = "was" if side.valid_runs == 1 else "were"
    return f"{side.valid_runs} of {counted(len(side.tried), 'run')} {were} valid in {where}"


def _rejections(more: Side, fewer: Side) -> str:
    theirs = "" if fewer.rejected_share is None else f", against {percent(fewer.rejected_share)} in {fewer.label}"
    return f"{more.label} rejected {percent(more.rejected_share or 0)} of its load{theirs}"


def _about_results(comparison: Comparison) -> Iterator[tuple[str, str]]:
    baseline, candidate = comparison.baseline, comparison.candidate
    if empty := [side.label for side in comparison.shown if not side.used]:
        advice = "Warm up until a run is valid, at a lower rate if need be."
        yield "no_usable_run", f"No run of {listed(empty, last='or')} was both warm and free of faults. {advice}"
    holding = [side for side in (baseline, candidate) if side.values(HOLD)]
    if holding and not comparison.named_gate and all(one.measure != HOLD for one in comparison.guards):
        advice = "To have it guard the verdict, save the pool's metrics before and after each run."
        yield "gate_fallback", f"Hold time cannot be compared, so the verdict rests on the rest. {advice}"
    if baseline.used and candidate.used and not (comparison.gate.before and comparison.gate.after):
        advice = "Save it on both sides, or choose as the gate a measure that both have."
        if comparison.gate.measure in (HOLD, MEDIAN, P95):
            advice += " Latency is that of the trend named by `load.latency`."
        yield "gate_unmeasured", f"A side lacks the gate's measure, {name_of(comparison.gate.measure)}. {advice}"
    if baseline.never_delivered and candidate.never_delivered:
        yield "no_valid_run", "Neither side has a valid run, so this compares two overloaded systems. Try a lower rate."
    if baseline.rejects_more_than(candidate):
        advice = "Failures are quick and flatter its times, so choose a baseline that accepted its load."
        yield "baseline_rejects", f"The baseline {_rejections(baseline, candidate)}. {advice}"
    if comparison.has_fewer_valid_runs:
        advice = "The gate does not count that: `loadbook check` says why the others were not."
        yield "fewer_valid_runs", f"A smaller share of the runs was valid in {candidate.label}. {advice}"
    if comparison.verdict == "worse":
        guards = listed(name_of(one.measure) for one in comparison.guards if one.verdict == "worse")
        if guards and comparison.main.verdict != "worse":
            yield (
                "also_worse",
                f"It got worse in {guards}, which {name_of(comparison.main.measure)} alone would not show.",
            )
        return
    if slower := [one for one in comparison.endpoints if one.verdict == "worse"]:
        moves = listed((f"{_quoted(one)} ({movement(one.decider, briefly=True)})" for one in slower), 4)
        advice = "Endpoints do not decide the verdict: make its sub-metric the gate if it should."
        yield "endpoint_worse", f"It got worse at {moves}. {advice}"
    if worse := [name_of(change.measure) for change in comparison.changes if change.verdict == "worse"]:
        advice = "That does not decide the verdict; look at it before you accept the change."
        yield "also_worse", f"It got worse in {listed(worse)}. {advice}"
    leaning = [one for one in comparison.guards if one.leans_worse(comparison.smallest_change)]
    if leaning and comparison.verdict == "better":
        moves = sentence(listed(movement(one, briefly=True) for one in leaning))
        yield "may_be_worse", f"{moves}, which may be noise. More runs would tell."
