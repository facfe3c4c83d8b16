"""The trust chapter's findings."""

from collections.abc import Iterator, Sequence

from analysis.advised import Advised, Aside
from analysis.answers.trust.exports import Stale
from analysis.answers.trust.figures import TrustResult
from analysis.finding import Finding, about
from analysis.measures.agreement.law import Breach
from analysis.measures.faults import Fault
from analysis.phrases import clock, counted, duration, listed, number, runs_named, sentence, span

_OUT_OF_USERS = {
    None: "The drops may be the load generator's limit rather than the system's.",
    "generator": "Latency stayed as it was, so the VUs were too few.",
    "system": "The system held requests up, so more VUs would only have queued.",
    "pool": "The pool was saturated, so more VUs would only have queued.",
    "pool_or_fault": "A saturated pool or a fault held requests up, so more VUs would only have queued.",
}


def findings_of(trust: TrustResult) -> Iterator[Finding]:
    """Doubts about the environment, the files, the generator, the procedure and the exports, in that order."""
    yield from _about_faults(trust)
    yield from (Finding(one.code, "warning", one.message, one.run, one.sources) for one in trust.session.doubts)
    yield from _about_breaches(trust)
    yield from _about_generator(trust)
    yield from _about_procedure(trust)
    yield from _about_deviations(trust)
    yield from _about_exports(trust)


def _environment_fault(runs: Sequence[str], faults: Sequence[Fault], when: str, todo: str) -> Finding:
    what = sentence(listed(dict.fromkeys(fault.description for fault in faults), 3))
    sources = (one for fault in faults for one in fault.sources)
    return about(runs, "environment_fault", "error", Advised(f"{what}, {when}", todo), sources)


def _about_faults(trust: TrustResult) -> Iterator[Finding]:
    for run, faults, place in trust.disrupted:
        if place != "no_clock":
            when = (
                f"{'inside' if place == 'inside' else 'perhaps inside'} the load window of run {run}. The run says "
                "nothing about the system's capacity."
            )
            yield _environment_fault([run], faults, when, "Find the cause, warm up again and repeat the run.")
    if unplaced := {run: faults for run, faults, place in trust.disrupted if place == "no_clock"}:
        when = f"and no clock says whether that was during {runs_named(unplaced)}."
        todo = "Give each run's `start` and `end` in the manifest, or in a times file."
        yield _environment_fault(list(unplaced), [one for faults in unplaced.values() for one in faults], when, todo)
    for fault in trust.faults_between:
        is_restart = fault.kind == "restart"
        advice = "The system counts as cold until the next valid run." if is_restart else "No verdict changes."
        message = f"{sentence(fault.description)}, outside every load window. {advice}"
        yield Finding("fault_between_runs", "info", message, fault.run, fault.sources)


def _about_breaches(trust: TrustResult) -> Iterator[Finding]:
    """One finding for each law and remedy. It tells of the first run, and names the others."""
    alike: dict[tuple[str, str], list[tuple[str, Breach]]] = {}
    for check in trust.checks:
        for breach in check.breaches:
            alike.setdefault((check.law.code, breach.advice), []).append((check.run, breach))
    for (code, advice), found in alike.items():
        first, ids = found[0][1], list(dict.fromkeys(run for run, _ in found))
        same = list(dict.fromkeys(run for run, breach in found if breach.seen == first.seen))
        others = [run for run in ids if run not in same]
        rest = f" The like goes for {runs_named(others)}." if others else ""
        message = Advised(f"In {runs_named(same)}, {first.seen}.{rest}", f"{advice}.")
        yield about(ids, code, first.severity, message, (name for _, breach in found for name in breach.sources))


def _about_generator(trust: TrustResult) -> Iterator[Finding]:
    if trust.out_of_users:
        users, cause = trust.out_of_users
        seen = f"{trust.tool} had all of its {span(users.values())} VUs in use in {runs_named(users)}"
        too_few = cause in (None, "generator")
        todo = "`loadbook plan` sizes the VUs." if too_few else ""
        message: str = Advised(f"{seen}, and dropped iterations. {_OUT_OF_USERS[cause]}", todo)
        yield about(list(users), "out_of_vus", "warning" if too_few else "info", message)
    for ending, ids in trust.bad_endings.items():
        message = f"{ending.tool} exited with {ending.code} in {runs_named(ids)}: {ending.reason}."
        if ending.state == "thresholds_failed":
            yield about(ids, "generator_exit", "info", Aside(f"{message} The table of thresholds says which."))
        else:
            yield about(ids, "generator_exit", "warning", Advised(message, "Read its console output."))
    for name, ids in trust.empty_thresholds.items():
        message = Advised(
            f"The threshold {name} had no samples in {runs_named(dict.fromkeys(ids))}. {trust.tool} lets that pass; "
            "here it is unknown.",
            "Check the metric's name and tags, and that the script reaches it.",
        )
        yield about(ids, "threshold_without_samples", "warning", message)


def _about_procedure(trust: TrustResult) -> Iterator[Finding]:
    rules = trust.session.manifest.rules
    if trust.excess_warmups:
        warmups = counted(trust.excess_warmups, "warm-up run")
        message = Advised(
            f"The session had {warmups}, and the rules allow {rules.max_warmups}.", "Say so in the write-up."
        )
        yield Finding("too_many_warmups", "warning", message)
    for ids in trust.excess_retries:
        message = Advised(
            f"Another try followed the invalid {runs_named(ids)}, and the rules allow "
            f"{counted(rules.max_retries, 'retry', 'retries')}. Retrying until a run is valid flatters the result.",
            "Report every attempt.",
        )
        yield about(ids, "too_many_retries", "warning", message)
    for gap in (one for one in trust.spans if one.kind == "gap"):
        message = Advised(
            f"No run or drain is on record for {duration(gap.length_s)} after run {gap.run}, from "
            f"{clock(gap.start_s)}. Caches may have cooled, or a step may have hung.",
            "Say what happened, and give every step a timeout.",
        )
        yield Finding("silent_gap", "info", message, gap.run)


def _about_deviations(trust: TrustResult) -> Iterator[Finding]:
    for run in trust.runs:
        for note in run.load.deviations:
            message = f"A deviation is recorded beside run {run.id}, which stays {run.load.verdict}: {note}"
            yield Finding("deviation", "info", message, run.id)
    placed = {note for run in trust.runs for note in run.load.deviations}
    for event in trust.session.events:
        if event.kind == "deviation" and event.note and event.note not in placed:
            yield Finding("deviation", "info", f"A deviation is recorded: {event.note}")


def _about_exports(trust: TrustResult) -> Iterator[Finding]:
    """A query with no series is told of by its reader."""
    if window := trust.rate_window:
        doubt = " (`$__rate_interval`, if Grafana has its default scrape of 15 s)" if window.assumed else ""
        message = Advised(
            f"The rate window of {duration(window.length_s)}{doubt} in {listed(window.sources, 3)} is longer than the "
            f"load of {duration(window.load_s)}, so its rates are flattened.",
            "Do not quote them; export the raw counters.",
        )
        yield about([], "rate_window_too_long", "warning", message, window.sources)
    if trust.stale:
        first, *rest = trust.stale
        others = f", and {counted(len(rest), 'more series is', 'more series are')} like it" if rest else ""
        message = Advised(
            f"In {first.series.source}, {' of '.join(first.names)} {_how(first)}{others}.",
            "Do not quote it for that time, and check the scrape target.",
        )
        yield about([], "stale_series", "warning", message, (one.series.source for one in trust.stale))


def _how(stale: Stale) -> str:
    if stale.value is not None:
        return f"stands still at {number(stale.value)} during run {stale.run}"
    if stale.how == "stops":
        return f"stops at {clock(stale.series.times_s[-1])} while the rest of the export goes on"
    if stale.how == "down":
        return f"says that the target was down throughout run {stale.run}"
    return f"has no point during run {stale.run}"
