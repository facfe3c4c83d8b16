"""A history in sentences."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from analysis.answers.history.figures import History
from analysis.finding import Finding
from analysis.formulas.dated_names import FEWEST_NIGHTS
from analysis.measures.nights import Night
from analysis.measures.records import Measure
from analysis.phrases import counted, listed, number, percent, sentence, size
from analysis.sections.words import Words

if TYPE_CHECKING:
    from analysis.answers.history.series import Change, Move

CALLED: dict[Measure, str] = {
    "latency_p95_ms": "p95",
    "latency_median_ms": "median latency",
    "latency_p99_ms": "p99",
    "failed_share": "failures",
    "requests_per_s": "throughput",
    "hold_ms": "hold time",
    "cpu_ms_per_iteration": "CPU time an iteration",
    "bytes_per_order": "disk growth an order",
}
_ENDINGS = {"standing": ", and stayed there", "accepted": ", which was accepted", "fixed": ", and came back later"}
_MOST_CHANGES = 3
_SHORT_COMMIT, _LONGEST_BUILD = 7, 20


def tell(history: History) -> Words:
    if not history.series:
        answer = f"These runs are no history, which takes like runs on {FEWEST_NIGHTS} nights or more."
        return Words(known=False, title="No history", answer=answer)
    leading = leading_change(history)
    others = [change for change in reversed(history.changes) if change is not leading]
    told = [f"{opening(changed(history, change))}." for change in others]
    more = [f"The table has {counted(len(told) - _MOST_CHANGES, 'more change')}."] if told[_MOST_CHANGES:] else []
    odd = [_levels(leading)] if leading else []
    return Words(
        known=True,
        title=opening(title(history)),
        answer=" ".join([*odd, *told[:_MOST_CHANGES], *more, *_outliers(history)]) or _watched(history),
        todo=_todo(history),
        notes=tuple(_notes(history)),
        findings=tuple(_findings(history)),
        code=("regression", "error") if history.cause == "regression" else None,
        run=leading.night.run if leading else None,
    )


def leading_change(history: History) -> "Change | None":
    """The one in the title: the latest regression that stands, or in a history that passes, the latest of all."""
    changes = {"regression": history.standing, "steady": history.changes}.get(history.cause)
    return changes[-1] if changes else None


def grounds(history: History) -> str:
    """Why the verdict is what it is, beyond what the title says."""
    nights = counted(history.sittings, "night")
    if history.cause == "regression":
        failed = " The latest night also failed on its own." if history.has_latest_failed else ""
        stand = "stands" if len(history.standing) == 1 else "stand"
        return f"{counted(len(history.standing), 'regression')} still {stand}, in a history of {nights}.{failed}"
    return {
        "steady": f"No regression stands after {nights}, and the latest night passed.",
        "unconfirmed": "It may be an outlier. It is a regression once enough nights agree, which is usually two.",
        "too_short": f"It takes {FEWEST_NIGHTS} sound nights of one script at one load to learn the noise.",
        "latest_failed": _own_failure(history),
        "latest_undecided": "Its files are not enough to judge it, or it met a fault of the environment.",
        "unordered": "The runs have no clocks, and their names have commits but no dates or numbers.",
    }[history.cause]


def when(night: Night) -> str:
    """`17 December`, or the run's id if it has no date."""
    return f"{night.day.day} {night.day:%B}" if night.day else night.run


def commit_of(night: Night) -> str:
    commit = night.commit or ""
    return commit[:_SHORT_COMMIT] if len(commit) > _LONGEST_BUILD and commit.isalnum() else commit


def shown(measure: Measure, value: float) -> str:
    if measure == "bytes_per_order":
        return size(value)
    if measure == "failed_share":
        return percent(value)
    return f"{number(value)}/s" if measure == "requests_per_s" else f"{number(value)} ms"


def amount(move: "Move", *, signed: bool = False) -> str:
    """`15%`. A share's change is told by its two ends, since 0.1% to 0.2% is hardly 100% worse."""
    if move.change is None or move.measure == "failed_share":
        return f"from {shown(move.measure, move.before)} to {shown(move.measure, move.after)}"
    return f"{move.change:+,.0%}" if signed else f"{abs(move.change):,.0%}"


def opening(text: str) -> str:
    """As a sentence's start, where a percentile keeps its small letter."""
    return text if text.startswith("p9") else sentence(text)


def title(history: History) -> str:
    latest = history.latest[-1]
    if change := leading_change(history):
        return changed(history, change)
    if history.cause == "unconfirmed":
        moves = next(series.unconfirmed for series in history.current if series.unconfirmed)
        verb = "rose" if moves[0].after > moves[0].before else "fell"
        place = f"{_on(history, latest)}{_where(history, latest, moves)}"
        return f"{CALLED[moves[0].measure]} {verb} {amount(moves[0])} {place}, which is unconfirmed"
    whose = "the history" if len(history.series) == 1 else "the series at the latest script and load"
    return {
        "steady": f"nothing changed for good in {counted(history.sittings, 'night')}",
        "too_short": f"{whose} needs {counted(history.needed, 'more run')}, each on a night or a build of its own",
        "latest_failed": f"the latest night, {when(latest)}, failed",
        "latest_undecided": f"the latest night, {when(latest)}, cannot be judged",
        "unordered": "the order of the runs is unknown",
    }[history.cause]


def changed(history: History, change: "Change") -> str:
    move, where = change.measures[0], _where(history, change.night, change.measures)
    has_risen, ending = move.after > move.before, _ENDINGS.get(change.state, "")
    if change.state == "standing" and change not in history.standing:
        ending = ", in a series that has since ended"
    if change.is_creep:
        span = f"between about {when(change.night)} and {when(change.until)}"
        ending = "" if change in history.standing else ending
        return f"{CALLED[move.measure]} crept {'up' if has_risen else 'down'} {amount(move)} {span}{where}{ending}"
    verb = "rose" if has_risen else "fell"
    return f"{CALLED[move.measure]} {verb} {amount(move)} {_on(history, change.night)}{where}{ending}"


def _on(history: History, night: Night) -> str:
    """By its date, unless another sitting has that too."""
    is_dated = night.day and not any(own.day == night.day and own.sitting != night.sitting for own in history.nights)
    place, commit = f"on {when(night)}" if is_dated else f"in run {night.run}", commit_of(night)
    kind = "commit" if len(commit) >= _SHORT_COMMIT and commit.isalnum() else "build"
    return f"{place}, at {kind} {commit}" if commit and commit not in place else place


def _where(history: History, night: Night, moves: Sequence["Move"]) -> str:
    series = next(series for series in history.series if night in series.nights)
    moved = dict.fromkeys(move.endpoint for move in moves if move.endpoint and move.is_worse == moves[0].is_worse)
    variant = f", with {night.runs[0].configuration}" if _has_variants(history, night) else ""
    if len(moved) > 1 and len(moved) == len(series.endpoints):
        return f"{variant}, on every endpoint"
    return f"{variant}, on {listed((f'“{name}”' for name in moved), 3)}" if moved else variant


def _has_variants(history: History, night: Night) -> bool:
    return len({own.runs[0].configuration for own in history.nights if own.sitting == night.sitting}) > 1


def _own_failure(history: History) -> str:
    thresholds = (own for night in history.latest for run in night.runs for own in run.thresholds)
    crossed = dict.fromkeys(f"{own.metric} {own.expression}" for own in thresholds if own.passed is False)
    return f"It crossed {listed(crossed, 3)}." if crossed else "It did not carry its load within its limits."


def _levels(change: "Change") -> str:
    move, *rest = change.measures
    whose = f" on “{move.endpoint}”" if move.endpoint else ""
    ends = f"from {shown(move.measure, move.before)} to {shown(move.measure, move.after)}"
    others = [f"{CALLED[own.measure]} {amount(own, signed=True)}" for own in rest if own.endpoint == move.endpoint]
    return f"{opening(CALLED[move.measure])} went {ends}{whose}{', with ' if others else ''}{listed(others)}."


def _outliers(history: History) -> Iterator[str]:
    if odd := list(dict.fromkeys(map(when, history.outliers))):
        yield f"{listed(odd, 4)} {'was an outlier' if len(odd) == 1 else 'were outliers'}."


def _watched(history: History) -> str:
    keys = [key for series in history.current for key in series.tracks]
    if not (keys and history.is_ordered):
        runs = sum(len(night.runs) for night in history.nights)
        return f"It has {counted(runs, 'run')} on {counted(history.sittings, 'night')}."
    endpoints = {key.endpoint for key in keys} - {None}
    also = f", and {counted(len(endpoints), 'endpoint')}" if endpoints else ""
    return f"It watched {listed(dict.fromkeys(CALLED[key.measure] for key in keys), 8)}{also}."


def _todo(history: History) -> str:
    if history.cause == "regression":
        change = history.standing[-1]
        before, after = commit_of(change.previous), commit_of(change.until)
        look = f"Look at what changed between {change.previous.run} and {change.until.run}"
        look = f"Look at the commits in {before}..{after}" if before and after and before != after else look
        entry = after if after and before != after else change.until.run
        return f"{look}. If the change is meant, add `history: {{accept: [{entry}]}}` to the manifest."
    return {
        "unconfirmed": "Run the test again on a later night or build.",
        "latest_failed": "Run `loadbook check` on that night's folder to see why.",
        "latest_undecided": "Run `loadbook check` on that night's folder to see why.",
        "unordered": "Put a date or a build's number in each name.",
    }.get(history.cause, "")


def _notes(history: History) -> Iterator[str]:
    if gaps := [night.run for night in history.nights if night.is_gap]:
        yield f"{listed(gaps)} broke or cannot be judged, and {'is a gap' if len(gaps) == 1 else 'are gaps'}."
    if starts := [series.nights[0].run for series in history.series if series.nights[0].sitting]:
        yield f"Another script or load starts a new series in {listed(starts)}. Series are never compared."


def _findings(history: History) -> Iterator[Finding]:
    if history.unmatched:
        fact = f"`history.accept` names {listed(history.unmatched)}, which is no night's commit, run or date."
        yield Finding("accept_unmatched", "warning", fact, todo="Correct it, or remove it if that night is gone.")
