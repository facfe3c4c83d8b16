"""Findings about the environment, the files, the load generator, the procedure and the exports."""

from collections.abc import Iterator, Sequence

from analysis.answers.trust.exports import Stale
from analysis.answers.trust.figures import TrustResult
from analysis.finding import Finding, about
from analysis.measures.agreement.law import Breach
from analysis.measures.faults import Fault
from analysis.phrases import clock, counted, duration, listed, number, runs_named, sentence, span
from analysis.sections.alike_findings import as_one

_OUT_OF_USERS = {
    None: "The drops may be the load generator's limit rather than the system's.",
    "generator": "Latency stayed as it was, so the users were too few.",
    "system": "The system held requests up, so more users would only have queued.",
}


def findings_of(trust: TrustResult) -> Iterator[Finding]:
    """In the order of this module's title."""
    yield from as_one(_about_faults(trust))
    yield from (
        Finding(doubt.code, "warning", doubt.message, doubt.run, doubt.sources) for doubt in trust.session.doubts
    )
    yield from _about_breaches(trust)
    yield from _about_users(trust)
    yield from _about_generator(trust)
    yield from as_one(_about_procedure(trust))
    yield from _about_deviations(trust)
    yield from _about_exports(trust)


def _environment_fault(runs: Sequence[str], faults: Sequence[Fault], when: str, todo: str) -> Finding:
    what = sentence(listed(dict.fromkeys(fault.description for fault in faults), 3))
    sources = (source for fault in faults for source in fault.sources)
    return about(runs, "environment_fault", "error", f"{what}, {when}.", sources, todo)


def _about_faults(trust: TrustResult) -> Iterator[Finding]:
    for run, faults, place in trust.disrupted:
        if place != "no_clock":
            inside = "inside" if place == "inside" else "perhaps inside"
            when = f"{inside} the load window of run {run}, which therefore says nothing about capacity"
            yield _environment_fault([run], faults, when, "Find the fault's cause, warm up again and repeat the run.")
    if unplaced := {run: faults for run, faults, place in trust.disrupted if place == "no_clock"}:
        when = f"and no clock says whether that was during {runs_named(unplaced)}"
        todo = "Give each run's `start` and `end` in the manifest, or in a times file."
        yield _environment_fault(list(unplaced), [fault for own in unplaced.values() for fault in own], when, todo)
    if between := trust.faults_between:
        fact = f"{sentence(listed((fault.description for fault in between), 3))}, outside every load window."
        runs = list(dict.fromkeys(fault.run for fault in between if fault.run))
        yield about(runs, "fault_between_runs", "info", fact, (name for fault in between for name in fault.sources))


def _about_breaches(trust: TrustResult) -> Iterator[Finding]:
    """One finding for each law and remedy. It tells of the first run, and names the others."""
    alike: dict[tuple[str, str], list[tuple[str, Breach]]] = {}
    for check in trust.checks:
        for breach in check.breaches:
            alike.setdefault((check.law.code, breach.advice), []).append((check.run, breach))
    for (code, advice), found in alike.items():
        first, ids = found[0][1], list(dict.fromkeys(run for run, _ in found))
        same = list(dict.fromkeys(run for run, breach in found if breach.seen == first.seen))
        fact = f"In {runs_named(same)}, {first.seen}."
        if others := [run for run in ids if run not in same]:
            fact += f" The like goes for {runs_named(others)}."
        sources = (name for _, breach in found for name in breach.sources)
        yield about(ids, code, first.severity, fact, sources, f"{advice}.")


def _about_users(trust: TrustResult) -> Iterator[Finding]:
    if trust.out_of_users:
        users, cause = trust.out_of_users
        fact = (
            f"{trust.tool} had all of its {span(users.values())} users busy in {runs_named(users)}, and dropped load."
        )
        todo = "" if cause == "system" else "Give the load generator more users; `loadbook plan` says how many."
        yield about(
            list(users), "out_of_vus", "warning" if todo else "info", f"{fact} {_OUT_OF_USERS[cause]}", (), todo
        )
    if grown := trust.late_users:
        ids, dropped, first_users, last_users, steady, options = zip(*grown, strict=True)
        whose = (
            "Latency held, so the drops are the generator's doing" if all(steady) else "The system may have had a part"
        )
        fact = (
            f"In {runs_named(ids)}, {trust.tool} dropped {span(dropped)} of the planned starts while it grew from "
            f"{span(first_users)} to {span(last_users)} users. {whose}."
        )
        todo = f"Raise {options[0]} above {number(max(last_users))}, and run it again."
        yield about(ids, "too_few_preallocated", "warning", fact, todo=todo)


def _about_generator(trust: TrustResult) -> Iterator[Finding]:
    for ending, ids in trust.bad_endings.items():
        fact = f"{ending.tool} exited with {ending.code} in {runs_named(ids)}: {ending.reason}."
        if ending.state == "thresholds_failed":
            yield about(ids, "generator_exit", "info", fact)
        else:
            yield about(ids, "generator_exit", "warning", fact, todo=f"Read {ending.tool}'s console output.")
    for name, ids in trust.empty_thresholds.items():
        fact = f"The threshold {name} had no samples in {runs_named(dict.fromkeys(ids))}, so it is unknown."
        todo = "Check the metric's name and tags, and that the script reaches it."
        yield about(ids, "threshold_without_samples", "warning", fact, todo=todo)


def _about_procedure(trust: TrustResult) -> Iterator[Finding]:
    rules = trust.session.manifest.rules
    if trust.excess_warmups:
        fact = f"The session had {counted(trust.excess_warmups, 'warm-up run')}; the rules allow {rules.max_warmups}."
        yield Finding("too_many_warmups", "warning", fact, todo="Give the number of warm-up runs in the write-up.")
    if ids := trust.excess_retries:
        fact = (
            f"Another try followed {runs_named(ids)}, which fell short, and the rules allow "
            f"{counted(rules.max_retries, 'retry', 'retries')}. Retrying until a run holds flatters the result."
        )
        yield about(ids, "too_many_retries", "warning", fact, todo="Report every attempt.")
    for gap in (stretch for stretch in trust.spans if stretch.kind == "gap"):
        fact = f"Nothing is on record for {duration(gap.length_s)} after run {gap.run}, from {clock(gap.start_s)}."
        yield Finding("silent_gap", "info", fact, gap.run, todo="Check whether caches cooled, or a step hung.")


def _about_deviations(trust: TrustResult) -> Iterator[Finding]:
    """Each is the user's own note, so none is folded into another."""
    placed: dict[str, list[str]] = {}
    for run in trust.runs:
        for note in run.load.deviations:
            placed.setdefault(note, []).append(run.id)
    for note, ids in placed.items():
        yield about(ids, "deviation", "info", f"A deviation is recorded beside {runs_named(ids)}: {note}")
    for event in trust.session.events:
        if event.kind == "deviation" and event.note and event.note not in placed:
            yield Finding("deviation", "info", f"A deviation is recorded: {event.note}")


def _about_exports(trust: TrustResult) -> Iterator[Finding]:
    """A query with no series is told of by its reader."""
    if window := trust.rate_window:
        doubt = " (`$__rate_interval`, if Grafana has its default scrape of 15 s)" if window.assumed else ""
        fact = (
            f"The rate window of {duration(window.length_s)}{doubt} in {listed(window.sources, 3)} is longer than the "
            f"load of {duration(window.load_s)}, so its rates are flattened."
        )
        yield about([], "rate_window_too_long", "warning", fact, window.sources, "Export the raw counters instead.")
    if trust.stale:
        first, *rest = trust.stale
        others = f", and {counted(len(rest), 'more series is', 'more series are')} like it" if rest else ""
        fact = f"In {first.series.source}, {' of '.join(first.names)} {_how(first)}{others}."
        todo = "Do not quote that series for that time, and check the scrape target."
        yield about([], "stale_series", "warning", fact, (stale.series.source for stale in trust.stale), todo)


def _how(stale: Stale) -> str:
    if stale.value is not None:
        return f"stands still at {number(stale.value)} during run {stale.run}"
    if stale.how == "stops":
        return f"stops at {clock(stale.series.times_s[-1])} while the rest of the export goes on"
    if stale.how == "down":
        return f"says that the target was down throughout run {stale.run}"
    return f"has no point during run {stale.run}"
