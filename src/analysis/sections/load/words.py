"""Which runs carried their load, in sentences, and the session's headline."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from analysis.answers.load.figures import LoadResult
from analysis.answers.load.users import growth_of
from analysis.grouping import grouped
from analysis.measures.failures import Failures
from analysis.measures.load import RunLoad
from analysis.phrases import counted, listed, number, percent, percent_span, runs_named, sentence
from analysis.sections.load.findings import findings, has_failed, what_next
from analysis.sections.load.reasons import clause, objected
from analysis.sections.thresholds import rule_named, threshold_named
from analysis.sections.words import Words

_OBJECTIONS_SHOWN = 2
"""More would not fit in a headline."""


def tell(load: LoadResult) -> Words:
    """The answer, notes and findings."""
    words = _of_one(load, load.runs[0]) if len(load.runs) == 1 else _of_several(load)
    known = any((run.accepted, run.iterations, run.dropped) != (None, None, None) for run in load.runs)
    return replace(words, known=known, notes=tuple(_notes(load)), findings=tuple(findings(load)))


def headline(load: LoadResult) -> str:
    """The verdict in a sentence, with how many runs were valid of those tried."""
    return ": ".join(headline_parts(load))


def headline_parts(load: LoadResult) -> tuple[str, str]:
    """The verdict in a word or three, and its grounds."""
    openings = {"pass": "A marginal pass" if load.marginal else "Pass", "fail": "Fail", "unknown": "Cannot tell"}
    return openings[load.verdict], f"{grounds(load)}. {limits(load)}".strip()


def grounds(load: LoadResult) -> str:
    """Why the session has its verdict, as a clause."""
    if load.decision.cause == "none_carried":
        return f"no run carried its load. In the last, {_trouble(load.runs[-1])}"
    if load.decision.cause == "run_failed":
        return _why_failed(load)
    return _tally(load) if load.measured else "no run is a measured run"


def limits(load: LoadResult) -> str:
    """What a pass was judged against, and any crossed threshold that the grounds do not name."""
    said = [_judged_against(load)] if load.verdict == "pass" else []
    missed = _missed(load)
    if said and missed and (names := sorted(set().union(*missed.values()))) == limits_applied(load):
        return f"A pass meant {listed(names, 3)}, which {_the_rest(load, missed)} missed."
    if load.verdict == "pass" and load.failed_checks_share:
        said.append(f"No threshold judged its checks, of which {percent(load.failed_checks_share)} failed.")
    told = _blamed(load).objections[:_OBJECTIONS_SHOWN] if load.decision.cause == "run_failed" else ()
    return " ".join(filter(None, [*said, crossed(load, set(map(rule_named, told)))]))


def crossed(load: LoadResult, told: Collection[str] = ()) -> str:
    """The thresholds that measured runs crossed, less those that have been `told`."""
    if not (missed := _missed(load, told)):
        return ""
    runs, names = list(missed), sorted(set().union(*missed.values()))
    who = "It" if len(load.runs) == 1 else f"Run {runs[0]}" if len(runs) == 1 else counted(len(runs), "run")
    is_shared = all(own.issuperset(names) for own in missed.values())
    noun = "thresholds" if len(names) > 1 and is_shared else "threshold"
    which = listed(names, 4, last="and" if is_shared else "or")
    return f"{who} {'also missed' if told else 'missed'} the {noun} {which}."


def _the_rest(load: LoadResult, runs: Collection[str]) -> str:
    others = sum(not run.passed for run in load.measured)
    return f"{len(runs)} of the rest" if len(runs) < others else "the rest" if others > 1 else runs_named(runs)


def _missed(load: LoadResult, told: Collection[str] = ()) -> dict[str, set[str]]:
    """By measured run that missed any, the names of the thresholds that it missed, less those `told`."""
    by_run = {run.id: {threshold_named(own) for own in run.thresholds if own.passed is False} for run in load.measured}
    return {run: untold for run, names in by_run.items() if (untold := names.difference(told))}


def limits_applied(load: LoadResult) -> list[str]:
    """The thresholds and the objective. Every run's first two rules are those on drops and on failures."""
    return sorted({rule_named(rule) for run in load.measured if run.passed for rule in run.rules[2:]})


def _judged_against(load: LoadResult) -> str:
    if names := limits_applied(load):
        return f"It was judged against {listed(names, 3)}."
    shares = [f"{percent(load.manifest.max_failed)} failed"]
    if load.planned:
        shares.append(f"{percent(load.manifest.rules.max_dropped)} dropped")
    return f"No threshold or limit on latency was set, so it was judged only against at most {listed(shares)}."


def _blamed(load: LoadResult) -> RunLoad:
    return max((run for run in load.measured if run.id in load.decision.runs), key=_failed_share)


def _tally(load: LoadResult) -> str:
    cause, tried, needed = load.decision.cause, len(load.measured), load.manifest.rules.min_valid_runs
    valid = sum(run.verdict == "valid" for run in load.measured)
    if cause == "passed" and valid == tried > 1:
        return f"all {valid} measured runs passed" if valid > 2 else "both measured runs passed"
    if cause == "passed" and valid > 1:
        return f"{valid} of {tried} measured runs {_carried(load)}, and those passed"
    tally = f"{valid} of {tried} measured runs {'was' if valid == 1 else 'were'} valid"
    blamed = runs_named(load.decision.runs)
    undecided = f"nothing says whether {blamed} passed"
    if tried == 1:
        tally, undecided = f"the one measured run {_outcome(load.measured[0], 'was valid')}", _trouble(load.measured[0])
    short = f", and {needed} are needed" if needed > 1 else ""
    why = {
        "passed": ", and it passed",
        "run_undecided": f", but {undecided}",
        "fault": f"{short}; a fault of the environment keeps {blamed} from counting",
        "missing_evidence": f"{short}; missing evidence keeps {blamed} from counting",
        "too_few": short or _why_none(load),
    }
    return tally + why[cause]


def failures(load: LoadResult) -> str:
    """`3 of 56 measured runs failed`, with the others that went badly, which that count alone would hide."""
    others = [run for run in load.measured if run.id not in load.decision.runs]
    behind = sum(run.verdict == "invalid" and not run.faults for run in others)
    more = f", and {behind} more did not carry {'its' if behind == 1 else 'their'} load" if behind else ""
    if undecided := sum(run.passed is None for run in others):
        more += f", and {undecided} cannot be judged"
    return f"{len(load.decision.runs)} of {len(load.measured)} measured runs failed{more}"


def _why_failed(load: LoadResult) -> str:
    worst = _blamed(load)
    if len(load.measured) == 1:
        return _trouble(worst)
    shares = [_failed_share(run) for run in load.measured if run.id in load.decision.runs]
    if len(shares) > 1 and all(shares):
        return f"{failures(load)}, with {percent_span(shares)} of their requests failing"
    return f"{failures(load)}. In {worst.id}, {_trouble(worst)}"


def _failed_share(run: RunLoad) -> float:
    """Zero unless failed requests are the first objection to it."""
    cause = run.objections[0].cause if run.objections else None
    return cause.share if isinstance(cause, Failures) and cause.kind == "requests" else 0


def _trouble(run: RunLoad) -> str:
    return objected(run.objections[:_OBJECTIONS_SHOWN]) if run.objections and run.verdict != "invalid" else clause(run)


def _why_none(load: LoadResult) -> str:
    """Why no measured run was valid."""
    growths = [growth_of(run) for run in load.measurements.runs if run.load.role == "measured"]
    if all(growth and growth.steady for growth in growths):
        return f", as {load.tool} started with too few users and dropped load"
    last = load.measured[-1]
    return f", as {clause(last)}" if len(load.measured) == 1 else f". In {last.id}, {clause(last)}"


def _carried(load: LoadResult) -> str:
    """What a valid run did."""
    if not load.planned:
        return "carried the load" if any(run.verdict == "invalid" for run in load.runs) else "ran to the end"
    return f"delivered the {'load offered' if any(run.workload.estimated for run in load.runs) else 'planned load'}"


def _outcome(run: RunLoad, if_valid: str) -> str:
    if run.verdict == "invalid":
        return "was disturbed" if run.faults else "did not carry its load"
    return if_valid if run.verdict == "valid" else "was not judged"


def _of_one(load: LoadResult, run: RunLoad) -> Words:
    """The answer is what decided its verdict. The title, or else a finding, has what else went wrong."""
    answer = f"{sentence(clause(replace(run, objections=())))}."
    if run.verdict == "invalid" or not has_failed(run):
        return Words(known=True, title=f"The run {_outcome(run, _carried(load))}", answer=answer)
    return Words(
        known=True,
        title=f"The run failed: {objected(run.objections)}",
        answer=answer,
        todo=what_next(run),
        code=("run_failed", "error" if run.role == "measured" else "info"),
        run=run.id,
    )


def _of_several(load: LoadResult) -> Words:
    """It counts the measured runs, as the verdict does."""
    runs, noun = (load.measured, "measured run") if load.measured else (load.runs, "run")
    drop = f"dropped more than {percent(load.manifest.rules.max_dropped)} of the load"
    short = grouped((_fate(run, drop), run.id) for run in runs if run.verdict != "valid")
    valid = sum(run.verdict == "valid" for run in runs)
    title = f"{valid} of {counted(len(runs), noun)} {_carried(load)}"
    if any(run.verdict == "unknown" for run in runs):
        title = f"At least {title}" if valid else f"Nothing shows that any {noun} {_carried(load)}"
    fates = "; ".join(f"{runs_named(ids, 4)} {fate}" for fate, ids in short.items())
    all_well = f"none was cut short or {drop}" if load.planned else "none was cut short"
    return Words(known=True, title=title, answer=f"{sentence(fates or all_well)}.")


def _fate(run: RunLoad, if_dropped: str) -> str:
    if run.verdict == "unknown":
        return "cannot be judged"
    if run.faults:
        return "met a fault of the environment"
    return if_dropped if run.outcome == "dropped" else "stopped short"


def _notes(load: LoadResult) -> Iterator[str]:
    if rates := {run.id: rate for run in load.runs if run.workload.estimated and (rate := run.workload.rate_per_s)}:
        yield (
            f"No rate is stated for {runs_named(rates)}, so it is estimated as (completed + dropped) ÷ duration: "
            f"{listed(map(number, rates.values()))} a second."
        )
    if looped := [run.id for run in load.runs if run.workload.estimated and run.workload.model == "closed"]:
        yield f"{sentence(runs_named(looped))} used every user at once, so those are taken to be looping users."
    runs = load.measurements.session.runs
    if inferred := [run.id for run in runs if run.window and run.window.basis == "duration" and run.ended_s]:
        overran = any(run.duration_s and run.load_s and run.load_s > run.duration_s for run in runs)
        length = "the planned duration, or the time that users were at work" if overran else "the planned duration"
        which = "each run" if len(inferred) == len(load.runs) else listed(inferred, 4)
        yield f"The load window of {which} is inferred: {length}, ending when {load.tool} ended."
