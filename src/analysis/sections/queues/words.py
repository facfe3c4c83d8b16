"""The queues chapter in sentences."""

from collections.abc import Iterator, Sequence

from analysis.answers.queues import Overrun, QueuesResult
from analysis.finding import Finding, about
from analysis.measures.drain import Drain
from analysis.measures.messaging import Exchange
from analysis.measures.queues import COLLECT
from analysis.phrases import duration, duration_span, listed, number, percent, runs_named, sentence, span
from analysis.sections.words import Words

_MOST_TOLD = 4


def tell(queues: QueuesResult) -> Words:
    """The answer, notes and findings."""
    parts = [*_about_kinds(queues.drains), *_about_listings(queues)]
    if worst := queues.worst_exchange:
        parts.append(f"at worst, {_exchanged(worst)}" if len(queues.exchanges) > 1 else _exchanged(worst))
    return Words(
        known=bool(parts),
        title=_title(queues, parts),
        answer=f"{sentence('; '.join(parts))}." if parts else "No backlog or lag is known.",
        todo="" if parts else f"{COLLECT}.",
        missing="" if parts else "samples of a backlog",
        notes=tuple(_notes(queues.drains)),
        findings=(*map(_overrun, queues.overruns), *_about_loose_ends(queues), *_about_exchanges(queues.exchanges)),
    )


def _runs(drains: Sequence[Drain]) -> list[str]:
    return list(dict.fromkeys(drain.run for drain in drains))


def _about_kinds(drains: Sequence[Drain]) -> Iterator[str]:
    for kind, noun in (("backlog", "the backlog"), ("lag", "consumer lag")):
        own = [drain for drain in drains if drain.kind == kind]
        if not own:
            continue
        told = f"{noun} peaked at {span(drain.peak for drain in own)}"
        if not any(drain.peak for drain in own):
            told = f"{noun} was zero in every sample"
        elif timed_s := [drain.settled_s for drain in own if drain.settled_s is not None]:
            told += f" and settled at zero {duration_span(timed_s)} after the load"
        elif untimed_s := [drain.cleared_in_s for drain in own if drain.cleared_in_s is not None]:
            told += f" and settled at zero {duration_span(untimed_s)} after its first sample"
        if unseen := [drain for drain in own if drain.unfinished]:
            told += f", with no record of a lasting zero after {runs_named(_runs(unseen))}"
        yield told


def _about_listings(queues: QueuesResult) -> Iterator[str]:
    lags = [lag.messages for run in queues.runs for lag in run.drain.closing_lag]
    if known := [messages for messages in lags if messages is not None]:
        others = ", where that is known" if None in lags else ""
        yield f"consumer groups were {span(known)} messages behind after the load{others}"
    elif lags:
        yield "consumer lag after the load is unknown"


def _exchanged(exchange: Exchange) -> str:
    received = "an unknown number" if exchange.received is None else number(exchange.received)
    details = [
        *([] if exchange.latency_p95_ms is None else [f"a p95 of {number(exchange.latency_p95_ms)} ms end to end"]),
        *([] if exchange.failed_share is None else [f"{percent(exchange.failed_share)} failures"]),
    ]
    detail = f", with {listed(details)}" if details else ""
    return f"run {exchange.run} published {number(exchange.published)} messages and received {received}{detail}"


def _title(queues: QueuesResult, parts: Sequence[str]) -> str:
    if unseen := [drain for drain in queues.drains if drain.unfinished]:
        return f"There is no record of the {unseen[0].queue} clearing after {runs_named(_runs(unseen), 3)}"
    if queues.slowest_settled_s is not None:
        return f"The slowest queue settled {duration(queues.slowest_settled_s)} after the load"
    return "Queues and messages" if parts else "No queue is known"


def _notes(drains: Sequence[Drain]) -> Iterator[str]:
    rebounds = [(drain, zero_s) for drain in drains if (zero_s := drain.rebounded_from_s) is not None]
    for drain, zero_s in rebounds[:_MOST_TOLD]:
        ending = "there is no record of it settling"
        if drain.settled_s is not None:
            doubt = "" if drain.confirmed else ", with no later sample to confirm it"
            ending = f"reached it for the last time at {number(drain.settled_s)} s{doubt}"
        yield (
            f"In run {drain.run} the {drain.queue} first reached zero {number(zero_s)} s after the load, rebounded, "
            f"and {ending}."
        )
    if marked := [drain for drain in drains if drain.markers]:
        yield (
            f"In {runs_named(_runs(marked))}, partitions came to rest at a lag of 1, which counts as zero: a "
            "transaction's marker leaves that. If the producer uses no transactions, look for a stuck message."
        )


def _overrun(overrun: Overrun) -> Finding:
    worst, runs = overrun.worst, _runs(overrun.drains)
    code, limit, advice = "slow_drain", "`max_drain`", "Find what slows the consumer before the next session."
    if overrun.timer is not None:
        code, limit = "drain_outlasts_timer", f"the timer {overrun.timer}"
        advice = "Check what the timer did to the work still queued."
    when = f"{duration(worst.took_s)} after {'its first sample' if worst.load_ended_s is None else 'the load'}"
    took = f"settled {when}"
    if worst.cleared_in_s is None:
        took = f"was still {number(worst.last)} at its last sample, {when}"
    elif overrun.sampled_late:
        took += f" ({number(worst.cleared_in_s)} s from its first sample)"
    others = [run for run in runs if run != worst.run]
    also = f" It also happened in {runs_named(others)}." if others else ""
    fact = (
        f"In run {worst.run} the {worst.queue} {took}, which {'outlasts' if overrun.certain else 'may outlast'} "
        f"{limit} ({duration(overrun.limit_s)}).{also}"
    )
    return about(runs, code, "warning", fact, (drain.source for drain in overrun.drains), advice)


def _about_loose_ends(queues: QueuesResult) -> Iterator[Finding]:
    if unseen := [drain for drain in queues.drains if drain.unfinished]:
        fact = (
            f"There is no record of the {listed(dict.fromkeys(drain.queue for drain in unseen), 3)} settling at zero "
            f"after {runs_named(_runs(unseen))}, so later work may have started behind it."
        )
        todo = f"{COLLECT}."
        yield about(_runs(unseen), "drain_not_seen", "warning", fact, (drain.source for drain in unseen), todo=todo)
    for run, lags in queues.behind.items():
        behind = listed(
            f"{'unknown' if messages is None else number(messages)} for {group or 'the group'}"
            for group, messages in lags
        )
        advice = "Keep sampling until it is zero, to learn how long that takes."
        yield Finding("lag_after_run", "warning", f"Consumer lag after run {run} was {behind}.", run, todo=advice)
    for run, unknown in ((run.id, run.queues.unknown) for run in queues.runs if run.queues.unknown):
        fact = f"The {listed(unknown, 3)} is unknown throughout run {run}: every sample lacks a part."
        todo = "A dash is not zero; check that the consumers commit their offsets."
        yield about([run], "queue_unknown", "warning", fact, unknown.values(), todo=todo)


def _about_exchanges(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    """Lost and unconfirmed messages. One that never arrives adds no failure sample, so only counts show it."""
    heard = {exchange.name for exchange in exchanges if exchange.received}
    for exchange in exchanges:
        published = f"Run {exchange.run} published {number(exchange.published)} messages ({exchange.name})"
        if exchange.received is None:
            fact = f"{published}, and no counter says that any arrived: either none did, or nothing listened."
            if exchange.name in heard:
                todo = "Other runs have that counter, so check the consumer."
                yield Finding("messages_unconfirmed", "warning", fact, exchange.run, todo=todo)
            else:
                yield Finding("messages_unconfirmed", "info", fact, exchange.run, todo="Count them in a consumer.")
        elif exchange.lost_share:
            fact = f"{published}, and received {number(exchange.received)} ({percent(exchange.lost_share)} short)."
            if exchange.failed_share == 0:
                fact += " The failure rate of 0% does not count timeouts."
            todo = "Check whether they were lost or still in flight."
            yield Finding("messages_missing", "warning", fact, exchange.run, todo=todo)
