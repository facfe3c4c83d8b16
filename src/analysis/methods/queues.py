"""How backlogs and consumer lag drained after each run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from analysis.methods.finding import Chapter, Finding, about
from analysis.methods.messaging import Exchange, about_exchanges, exchanges_in
from analysis.phrases import duration, listed, number, runs_named, sentence, span
from analysis.session.model import Gap, Run, Series, Session

COLLECT = "Sample the backlog every few seconds, from the start of the load until it has stayed at zero"
_TEARDOWN_S = 5

Point = tuple[float, float]


@dataclass(frozen=True)
class Drain:
    """One queue after one run. Times are seconds from the end of the load; None means zero was never seen."""

    run: str
    queue: str
    kind: Literal["backlog", "lag"]
    peak: float
    last: float
    drain_per_s: float | None
    first_zero_s: float | None
    settled_s: float | None
    """The zero after the last rebound."""
    confirmed: bool
    """A later sample was zero too."""
    last_busy_s: float | None
    cleared_in_s: float | None
    """From its first sample to the settled zero."""
    load_ended_s: float | None
    points: tuple[Point, ...] = field(repr=False)
    source: str = ""

    @property
    def at_least_s(self) -> float:
        """How long it is known to have taken."""
        return max(
            0,
            self.settled_s if self.settled_s is not None and self.last_busy_s is not None else self.last_busy_s or 0,
        )


@dataclass(frozen=True)
class RunDrain:
    """The run's slowest backlog, or its slowest consumer where it has no backlog."""

    id: str
    peak: float | None
    drain_per_s: float | None
    first_zero_s: float | None
    settled_s: float | None
    closing_lag: Mapping[str, float | None]
    """By consumer group, from a single listing after the run."""
    gaps: Mapping[str, Gap] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class QueuesResult(Chapter):
    runs: tuple[RunDrain, ...]
    drains: tuple[Drain, ...]
    exchanges: tuple[Exchange, ...]
    max_drain_s: float


def assess_queues(session: Session) -> QueuesResult:
    """A backlog of 40, 0, 12, 0 at 10, 20, 30 and 40 s first reached zero at 20 s, and settled at 40 s."""
    by_run = {run.id: list(_drains(run)) for run in session.runs}
    drains = [drain for own in by_run.values() for drain in own]
    rows = [_row(run, by_run[run.id]) for run in session.runs]
    exchanges = [exchange for run in session.runs for exchange in exchanges_in(run)]
    title, answer = _answer(drains, rows, exchanges)
    return QueuesResult(
        known=bool(drains or exchanges or any(row.closing_lag for row in rows)),
        title=title,
        answer=answer,
        notes=tuple(_notes(drains)),
        findings=(*_about_drains(drains, session), *_about_closing_lag(rows), *about_exchanges(exchanges)),
        runs=tuple(rows),
        drains=tuple(drains),
        exchanges=tuple(exchanges),
        max_drain_s=session.manifest.rules.max_drain_s,
    )


def _load_ended_s(run: Run) -> float | None:
    """When k6 ended, unless raw samples show that a long teardown came between."""
    end_s = run.load_span_s[1] if run.load_span_s else None
    return end_s if end_s is not None and (run.ended_s is None or run.ended_s - end_s > _TEARDOWN_S) else run.ended_s


def _drains(run: Run) -> Iterator[Drain]:
    parts: dict[tuple[str, str, str], list[Series]] = defaultdict(list)
    for series in (*run.series_of("queue.backlog"), *run.series_of("queue.lag")):
        parts[series.metric, series.source, dict(series.labels).get("group", "")].append(series)
    for (metric, source, group), own in parts.items():
        start_s = -inf if run.started_s is None else run.started_s
        if points := [point for point in _summed(own) if start_s <= point[0] < run.quiet_until_s]:
            name = (
                "backlog"
                if metric == "queue.backlog"
                else "consumer lag"
                if group.lower() in ("", "lag")
                else f"lag of {group}"
            )
            yield _drain(run, name, source, points)


def _summed(parts: Sequence[Series]) -> list[Point]:
    """A sum with an unknown part is unknown, never the rest of it."""
    totals: dict[float, float] = defaultdict(float)
    unknown = set()
    for series in parts:
        for time_s, value in zip(series.times_s, series.values, strict=True):
            totals[time_s] += max(0, value or 0)
            unknown |= {time_s} if value is None else set()
    return sorted(point for point in totals.items() if point[0] not in unknown)


def _drain(run: Run, name: str, source: str, points: Sequence[Point]) -> Drain:
    end_s = _load_ended_s(run)
    after = [point for point in points if end_s is None or point[0] >= end_s]
    busy = [time_s for time_s, value in after if value]
    zeros = [time_s for time_s, value in after if not value]
    settled = [time_s for time_s in zeros if not busy or time_s > busy[-1]]
    top = max(after, key=lambda point: point[1], default=None)
    bottom = next(
        (point for point in after if top and point[0] > top[0] and not point[1]), after[-1] if after else None
    )

    def since_end(times_s: Sequence[float]) -> float | None:
        return times_s[0] - end_s if times_s and end_s is not None else None

    return Drain(
        run=run.id,
        queue=name,
        kind="backlog" if name == "backlog" else "lag",
        peak=max(value for _, value in points),
        last=points[-1][1],
        drain_per_s=(top[1] - bottom[1]) / (bottom[0] - top[0]) if top and bottom and bottom[0] > top[0] else None,
        first_zero_s=since_end(zeros),
        settled_s=since_end(settled),
        confirmed=len(settled) > 1,
        last_busy_s=since_end(busy[-1:]),
        cleared_in_s=settled[0] - points[0][0] if settled else None,
        load_ended_s=end_s,
        points=tuple(points),
        source=source,
    )


def _row(run: Run, drains: Sequence[Drain]) -> RunDrain:
    lag: dict[str, float | None] = {}
    listing = run.bracket("lag")
    for labels, value in listing.after.values.get("queue.lag", {}).items() if listing.after else ():
        group = dict(labels).get("group", "")
        so_far = lag.get(group, 0.0)
        lag[group] = None if so_far is None or value is None else so_far + max(0, value)
    chosen = [drain for drain in drains if drain.kind == "backlog"] or drains
    slowest = max(chosen, key=lambda drain: (drain.settled_s is None, drain.at_least_s), default=None)
    if not slowest:
        gap = next(iter(listing.damaged.values()), Gap("absent", f"no backlog was sampled. {COLLECT}"))
        return RunDrain(run.id, None, None, None, None, lag, {"*": gap})
    reason = "the run has no end time" if slowest.load_ended_s is None else f"no record of a lasting zero. {COLLECT}"
    gaps = {"*": Gap("absent", reason, (slowest.source,))}
    return RunDrain(run.id, slowest.peak, slowest.drain_per_s, slowest.first_zero_s, slowest.settled_s, lag, gaps)


def _answer(drains: Sequence[Drain], rows: Sequence[RunDrain], exchanges: Sequence[Exchange]) -> tuple[str, str]:
    parts = []
    for kind, noun in (("backlog", "backlogs"), ("lag", "consumer lag")):
        own = [drain for drain in drains if drain.kind == kind]
        times_s = [drain.settled_s for drain in own if drain.settled_s is not None]
        if own:
            unseen = [drain.run for drain in own if drain.settled_s is None]
            settled = f" and settled at zero {span(times_s)} s after the load" if times_s else ""
            no_record = (
                f", with no record of that in {runs_named(unseen)}"
                if times_s
                else ", with no record of zero after the load"
            )
            parts.append(f"{noun} peaked at {span(drain.peak for drain in own)}{settled}{no_record if unseen else ''}")
    if lags := [lag for row in rows for lag in row.closing_lag.values() if lag is not None]:
        parts.append(f"consumer groups were {span(lags)} messages behind after the load")
    elif any(row.closing_lag for row in rows):
        parts.append("consumer lag after the load is unknown")
    parts += [exchange.summary for exchange in exchanges[-1:]]
    if not parts:
        return "No queue was sampled", f"No backlog or lag was sampled. {COLLECT}."
    slowest = max(
        (drain for drain in drains if drain.settled_s is not None),
        key=lambda drain: drain.at_least_s,
        default=None,
    )
    title = (
        f"The slowest queue settled {duration(slowest.settled_s or 0)} after the load"
        if slowest
        else sentence(parts[0])
    )
    return title, f"{sentence('; '.join(parts))}."


def _notes(drains: Sequence[Drain]) -> Iterator[str]:
    for drain in [drain for drain in drains if drain.first_zero_s != drain.settled_s][:4]:
        ending = (
            "and there is no record of it settling" if drain.settled_s is None
            else f"and reached it for the last time at {number(drain.settled_s)} s"
            + ("" if drain.confirmed else ", with no later sample to confirm it")
        )  # fmt: skip
        yield (
            f"In run {drain.run} the {drain.queue} first reached zero {number(drain.first_zero_s or 0)} s after the "
            f"load, rebounded, {ending}."
        )
    if rates := [drain.drain_per_s for drain in drains if drain.kind == "backlog" and drain.drain_per_s]:
        yield f"Backlogs drained at {span(rates)} a second."


def _about_drains(drains: Sequence[Drain], session: Session) -> Iterator[Finding]:
    limits_s = {"`max_drain`": session.manifest.rules.max_drain_s, **session.manifest.queues.timers_s}
    for name, limit_s in limits_s.items():
        slow = [drain for drain in drains if drain.at_least_s > limit_s]
        if not slow:
            continue
        worst = max(slow, key=lambda drain: drain.at_least_s)
        ids = list(dict.fromkeys(drain.run for drain in slow))
        took = (
            f"was still {number(worst.last)} at its last sample, {duration(worst.at_least_s)} after the load"
            if worst.cleared_in_s is None
            else (
                f"settled {duration(worst.at_least_s)} after the load ({number(worst.cleared_in_s)} s from its first "
                "sample)"
            )
        )
        is_rule = name == "`max_drain`"
        outcome = (
            f"which is over `max_drain` ({duration(limit_s)}). Find what slows the consumer before the next session"
            if is_rule
            else (
                f"which outlasts the timer {name} ({duration(limit_s)}). Check what the timer did to the work still "
                "queued"
            )
        )
        also = f" It also happened in {runs_named(one for one in ids if one != worst.run)}." if len(ids) > 1 else ""
        message = f"In run {worst.run} the {worst.queue} {took}, {outcome}.{also}"
        yield about(
            ids,
            "slow_drain" if is_rule else "drain_outlasts_timer",
            "warning",
            message,
            (drain.source for drain in slow),
        )
    if unseen := [drain for drain in drains if drain.last]:
        ids = list(dict.fromkeys(drain.run for drain in unseen))
        message = (
            f"There is no record of the {listed(dict.fromkeys(drain.queue for drain in unseen), 3)} settling at zero "
            f"after {runs_named(ids)}, so later work may have started behind it. {COLLECT}."
        )
        yield about(ids, "drain_not_seen", "warning", message, (drain.source for drain in unseen))


def _about_closing_lag(rows: Sequence[RunDrain]) -> Iterator[Finding]:
    for row in rows:
        if behind := [
            f"{group or 'the group'} {'unknown' if lag is None else number(lag)}"
            for group, lag in row.closing_lag.items()
            if lag != 0
        ]:
            message = (
                f"Consumer lag after run {row.id}: {listed(behind)}. Keep sampling until it is zero, to learn how "
                "long it takes."
            )
            yield Finding("lag_after_run", "warning", message, row.id)
