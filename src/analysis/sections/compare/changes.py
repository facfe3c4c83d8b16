"""One measure's change in words."""

from analysis.answers.compare.changes import FEWEST_REQUESTS, Cause, Change
from analysis.answers.compare.figures import EndpointChange
from analysis.answers.compare.measures import ACCEPTED, THROUGHPUT
from analysis.answers.compare.pairs import NEGLIGIBLE_SHARE
from analysis.formulas.change import ASSUMED_NOISE, CONFIDENCE, MOST_RUNS
from analysis.phrases import listed, number, percent
from analysis.sections.compare.names import between, figure, name_of, signed, unit_of

_CAUSES: dict[Cause | None, str] = {
    None: "",
    "same_runs": "the same runs",
    "negligible": f"under {percent(NEGLIGIBLE_SHARE)} on both sides",
    "beyond_bound": "beyond the noise between runs, taken as {bound}",
    "loads_differ": "the loads differ or are unknown, which may be all that moved it",
    "only_bounds": "rows that differ in an id were added up, and the bounds on their p95 do not settle it",
    "least_change": "rows that differ in an id were added up; this is the least change that their bounds allow",
    "few_requests": f"it rests on fewer than {FEWEST_REQUESTS} requests",
    "luck": "alone it would be worse, but among several measures one is too often so by luck; {needed}",
    "lengths_differ": "the runs differ in length, which may be all that moved it",
    "level_at_loads": "single runs agree this closely at several loads",
    "setup_included": "only some runs' time includes the script's setup; set `load.duration`",
    "failures_differ": "the sides fail unequally, and quick failures let looping users send more",
    "mixed_pools": "a side mixes pool sizes, so its runs are not repeats",
    "zero_holds": "every hold was too short for the pool's timer",
    "latencies_differ": "the sides timed different things; set `load.latency`",
    "shared_runs": "the sides share runs, which hides a difference",
    "hold_bias": "what the pool's timer cuts from each hold would change the answer",
    "good_unknown": "it went {move}, but its name does not say whether that is good",
    "noisy": "{needed}",
    "small_gain": "it is not worse, but the gain may be luck, or too small to matter; {needed}",
    "one_run": "one run shows no spread, and noise may reach {bound}",
}


def movement(change: Change, *, briefly: bool = False) -> str:
    """`hold time went from 25 to 30 ms (+20%; 90% interval +12% to +28.5%)`, or briefly, without the brackets."""
    measure, moved = change.measure, change.shift
    name = f"the counter {name_of(measure)}" if measure.is_counter else name_of(measure)
    if not (change.before and change.after):
        return f"{name} cannot be compared: {reason(change)}"
    before, after = (figure(measure, side.mean) for side in (change.before, change.after))
    unit = "" if measure.kind == "share" else f" {unit_of(measure, change.pair.baseline.unit)}"
    if before == after and not moved.change:
        went = f"{name} stayed at {after}{unit}"
    else:
        went = f"{name} went from {before} to {after}{unit}"
    if measure in (ACCEPTED, THROUGHPUT) and moved.change is not None and moved.change >= 1:
        went += f", which is {change.factor:.1f} times as much"
    details = [signed(moved.change)] if moved.change else []
    if moved.interval and any(moved.interval):
        details.append(f"{percent(CONFIDENCE)} interval {between(moved.interval)}")
    return f"{went} ({'; '.join(details)})" if details and not briefly else went


def reason(change: Change) -> str:
    """A change's cause as a clause, which is empty where the figures speak for themselves."""
    lacking = [side.label for side in change.pair.sides if not side.values(change.measure)]
    if change.cause == "unmeasured":
        return f"no usable run of {listed(lacking, last='or')} has it"
    clause = _CAUSES[change.cause].format(move=change.shift.move, needed=runs_needed(change), bound=bound(change))
    uncounted = [side.label for side in change.pair.sides if not side.rows(change.measure)]
    return "; ".join(filter(None, [clause, *(f"absent from {side}, and taken as zero" for side in uncounted)]))


def why(endpoint: EndpointChange) -> str:
    """The grounds of an endpoint's verdict, where its p95 alone does not give them."""
    by_failures = movement(endpoint.failed, briefly=True) if endpoint.decider is endpoint.failed else ""
    return "; ".join(filter(None, [by_failures, reason(endpoint.decider)]))


def bound(change: Change) -> str:
    """`a factor of 2 (at least 20 ms)`."""
    factor, least = change.bound
    if not least:
        return f"a factor of {factor:g}"
    amount = f"{number(100 * least)} percentage point" if change.measure.kind == "share" else f"{least:g} ms"
    return f"a factor of {factor:g} (at least {amount})"


def runs_needed(change: Change) -> str:
    if not (runs := change.shift.runs_needed):
        return "start with 4 runs a side" if change.has_one_run else f"it would take over {MOST_RUNS} runs a side"
    if any(spread and spread.runs > 1 for spread in (change.before, change.after)):
        return f"about {runs} runs a side would do"
    return f"about {runs} runs a side would do at {percent(ASSUMED_NOISE)} noise"
