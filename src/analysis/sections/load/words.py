"""The load chapter in sentences, and the session's headline."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from analysis.answers.load.figures import LoadResult
from analysis.measures.load import RunLoad
from analysis.phrases import counted, listed, number, percent, runs_named, sentence
from analysis.sections.load.findings import findings
from analysis.sections.load.reasons import clause, objected
from analysis.sections.words import Words

_LOOPS_SHOWN = 3
_OBJECTIONS_SHOWN = 2


def tell(load: LoadResult) -> Words:
    """The answer, notes and findings."""
    return Words(
        known=any((run.accepted, run.iterations, run.dropped) != (None, None, None) for run in load.runs),
        title=_title(load),
        answer=_of_one(load.runs[0]) if len(load.runs) == 1 else _of_several(load),
        notes=tuple(_notes(load)),
        findings=tuple(findings(load)),
    )


def headline(load: LoadResult) -> str:
    """The verdict in a sentence, with how many runs were valid of those tried."""
    return ": ".join(headline_parts(load))


def headline_parts(load: LoadResult) -> tuple[str, str]:
    """The verdict in a word or three, and its grounds."""
    openings = {"pass": "A marginal pass" if load.marginal else "Pass", "fail": "Fail", "unknown": "Cannot tell"}
    if load.decision.cause == "none_carried":
        return "Fail", f"no run carried its load. In the last, {_trouble(load.runs[-1])}."
    if not load.measured:
        return openings[load.verdict], "no run is a measured run."
    against = _judged_against(load) if load.verdict == "pass" else ""
    if load.verdict == "pass" and load.failed_checks_share:
        against += f" No threshold judged its checks, of which {percent(load.failed_checks_share)} failed."
    told = _blamed(load).objections[:_OBJECTIONS_SHOWN] if load.decision.cause == "run_failed" else ()
    grounds = (f"{_grounds(load)}.", against, crossed(load, {rule.name for rule in told}))
    return openings[load.verdict], " ".join(filter(None, grounds))


def crossed(load: LoadResult, told: Collection[str] = ()) -> str:
    """The thresholds that measured runs crossed, less those that have been `told`."""
    runs = [run for run in load.measured if any(threshold.passed is False for threshold in run.thresholds)]
    names = dict.fromkeys(str(limit) for run in runs for limit in run.thresholds if limit.passed is False)
    if not (untold := [name for name in names if name not in told]):
        return ""
    who = "It" if len(load.runs) == 1 else sentence(runs_named((run.id for run in runs), 3))
    return f"{who} {'also crossed' if told else 'crossed'} {listed(untold, 4)}."


def _judged_against(load: LoadResult) -> str:
    names = dict.fromkeys(rule.name for run in load.measured if run.passed for rule in run.rules[2:])
    if names:
        return f"It was judged against {listed(names, 3)}."
    limits = [f"{percent(load.max_failed)} failed"]
    if load.planned:
        limits.append(f"{percent(load.max_dropped)} dropped")
    return f"No threshold or limit on latency was set, so it was judged only against at most {listed(limits)}."


def _blamed(load: LoadResult) -> RunLoad:
    return next((run for run in load.measured if run.id in load.decision.runs), load.measured[-1])


def _grounds(load: LoadResult) -> str:
    cause, alone = load.decision.cause, len(load.measured) == 1
    first = _blamed(load)
    if alone and cause == "run_failed":
        return _trouble(first)
    were = "was" if load.valid_runs == 1 else "were"
    tally = f"{load.valid_runs} of {len(load.measured)} measured runs {were} valid"
    if alone:
        tally = f"the one measured run was {'not judged' if first.verdict == 'unknown' else first.verdict}"
    blamed = runs_named(load.decision.runs)
    short = f", and {load.needed_runs} are needed" if load.needed_runs > 1 else ""
    in_first = f". In {first.id}," if len(load.decision.runs) > 1 else ":"
    why = {
        "passed": ", and none of those failed" if load.valid_runs > 1 else ", and it passed",
        "run_failed": f", but {blamed} failed{in_first} {_trouble(first)}",
        "run_undecided": f", but {_trouble(first)}" if alone else f", but nothing says whether {blamed} passed",
        "fault": f"{short}; a fault of the environment keeps {blamed} from counting",
        "missing_evidence": f"{short}; missing evidence keeps {blamed} from counting",
        "too_few": short or _why_none(load),
    }
    return tally + why[cause]


def _trouble(run: RunLoad) -> str:
    return objected(run.objections[:_OBJECTIONS_SHOWN]) if run.objections and run.verdict != "invalid" else clause(run)


def _why_none(load: LoadResult) -> str:
    """Why no measured run was valid."""
    if {one.run for one in load.growths if one.steady} >= {run.id for run in load.measured}:
        return f", as {load.tool} started with too few users and dropped iterations"
    last = load.measured[-1]
    return f", as {clause(last)}" if len(load.measured) == 1 else f". In {last.id}, {clause(last)}"


def _carried(load: LoadResult) -> str:
    """What a valid run did."""
    if not load.planned:
        return "ran to the end"
    return f"delivered the {'load offered' if any(run.workload.estimated for run in load.runs) else 'planned load'}"


def _title(load: LoadResult) -> str:
    return f"{sum(run.verdict == 'valid' for run in load.runs)} of {counted(len(load.runs), 'run')} {_carried(load)}"


def _of_one(run: RunLoad) -> str:
    state = {"valid": "is valid", "invalid": "is invalid", "unknown": "cannot be judged"}[run.verdict]
    return f"The run {'failed' if run.verdict != 'invalid' and run.passed is False else state}: {clause(run)}."


def _of_several(load: LoadResult) -> str:
    valid, total, carried = [run.id for run in load.runs if run.verdict == "valid"], len(load.runs), _carried(load)
    others: dict[str, list[str]] = defaultdict(list)
    for run in load.runs:
        if run.verdict != "valid":
            others[_fate(run, load.max_dropped)].append(run.id)
    failed = [run.id for run in load.runs if run.verdict == "valid" and run.passed is False]
    but = f" {sentence(runs_named(failed))} failed all the same." if failed else ""
    if not others:
        return f"{'Both' if total == 2 else f'All {total}'} runs {carried}.{but}"
    lead = f"{_title(load)} ({listed(valid, 8)})"
    rest = listed(f"{runs_named(ids) if len(ids) < 3 else len(ids)} {fate}" for fate, ids in others.items())
    return f"{lead if valid else 'No run is known to be valid'}; {rest}.{but}"


def _fate(run: RunLoad, max_dropped: float) -> str:
    if run.verdict == "unknown":
        return "cannot be judged"
    if run.faults:
        return "met a fault of the environment"
    return "stopped short" if run.stopped_short else f"dropped more than {percent(max_dropped)} of the load"


def _notes(load: LoadResult) -> Iterator[str]:
    if allowance := load.allowance:
        yield f"A run plans {number(allowance.planned)} iterations, and may drop {number(allowance.may_drop)}."
    if rates := {run.id: rate for run in load.runs if run.workload.estimated and (rate := run.workload.rate_per_s)}:
        yield (
            f"No rate is stated for {runs_named(rates)}, so it is estimated as (iterations + dropped) ÷ duration: "
            f"{listed(map(number, rates.values()))} a second."
        )
    if looped := [run.id for run in load.runs if run.workload.estimated and run.workload.model == "closed"]:
        yield f"{sentence(runs_named(looped))} used every user at once, so those are taken to be looping users."
    for loop in load.loops[:_LOOPS_SHOWN]:
        waited = f" ({number(loop.response_ms)} ms of it waiting for responses)" if loop.response_ms else ""
        yield (
            f"In run {loop.run}, {number(loop.per_s)} iterations/s × {number(loop.iteration_ms)} ms each{waited} "
            f"keep {number(loop.busy_users)} users busy on average, of {number(loop.users)} at the peak."
        )
    if inferred := load.inferred_windows:
        which = "each run" if len(inferred) == len(load.runs) else listed(inferred, 4)
        yield f"The load window of {which} is inferred: the planned duration, ending when {load.tool} ended."
