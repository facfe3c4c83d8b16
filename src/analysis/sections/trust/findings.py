"""Findings about the environment, the files, the load generator, the procedure and the exports."""

from collections.abc import Iterator, Sequence

from analysis.answers.trust.figures import TrustResult
from analysis.finding import Finding, about
from analysis.grouping import grouped
from analysis.measures.exports import stale_series, too_long_rate_window
from analysis.measures.faults import Fault
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.phrases import clock, counted, duration, listed, number, runs_named, sentence, span
from analysis.readers.vocabulary import exported_as
from analysis.sections.alike_findings import as_one
from analysis.session.model import instance_of, tool_in

_HELD_UP_BY = {
    None: "The drops may be the load generator's limit rather than the system's.",
    "generator": "Latency stayed as it was, so the users were too few.",
    "system": "The system held requests up, so more users would only have queued.",
}


def findings_of(trust: TrustResult) -> Iterator[Finding]:
    """In the order of this module's title."""
    measured = trust.measured
    yield from as_one(_about_faults(measured))
    for doubt in measured.session.doubts:
        yield Finding(doubt.code, "warning", doubt.message, doubt.run, doubt.sources)
    yield from _about_breaches(measured)
    yield from _about_users(trust, tool_in(measured.session.runs))
    yield from _about_generator(measured.runs)
    yield from as_one(_about_procedure(trust))
    yield from _about_deviations(measured)
    yield from _about_exports(measured)


def _environment_fault(runs: Sequence[str], faults: Sequence[Fault], when: str, todo: str) -> Finding:
    what = sentence(listed(dict.fromkeys(fault.description for fault in faults), 3))
    sources = (source for fault in faults for source in fault.sources)
    return about(runs, "environment_fault", "error", f"{what}, {when}.", sources, todo)


def _about_faults(measured: Measurements) -> Iterator[Finding]:
    disrupted, unplaced = [run for run in measured.runs if run.load.faults], {}
    for run in disrupted:
        if run.load.outcome == "disturbed" or run.evidence.load_span_s:
            inside = "inside" if run.load.outcome == "disturbed" else "perhaps inside"
            when = f"{inside} the load window of run {run.id}, which therefore says nothing about capacity"
            todo = "Find the fault's cause, warm up again and repeat the run."
            yield _environment_fault([run.id], run.load.faults, when, todo)
        else:
            unplaced[run.id] = run.load.faults
    if unplaced:
        when = f"and no clock says whether that was during {runs_named(unplaced)}"
        todo = "Give each run's `start` and `end` in the manifest, or in a times file."
        yield _environment_fault(list(unplaced), [fault for own in unplaced.values() for fault in own], when, todo)
    told = {fault for run in disrupted for fault in measured.faults if fault.run == run.id or fault in run.load.faults}
    # A full disk is left to the disk's findings.
    if between := [fault for fault in measured.faults if fault not in told and fault.kind != "disk_full"]:
        fact = f"{sentence(listed((fault.description for fault in between), 3))}, outside every load window."
        runs = list(dict.fromkeys(fault.run for fault in between if fault.run))
        yield about(runs, "fault_between_runs", "info", fact, (name for fault in between for name in fault.sources))


def _about_breaches(measured: Measurements) -> Iterator[Finding]:
    """One finding for each law and remedy. It tells of the first run, and names the others."""
    breaches = ((check, breach) for check in measured.checks for breach in check.breaches)
    alike = grouped(((check.law.code, breach.advice), (check.run, breach)) for check, breach in breaches)
    for (code, advice), found in alike.items():
        first, ids = found[0][1], list(dict.fromkeys(run for run, _ in found))
        same = list(dict.fromkeys(run for run, breach in found if breach.seen == first.seen))
        fact = f"In {runs_named(same)}, {first.seen}."
        if others := [run for run in ids if run not in same]:
            fact += f" The like goes for {runs_named(others)}."
        sources = (name for _, breach in found for name in breach.sources)
        yield about(ids, code, first.severity, fact, sources, f"{advice}.")


def _about_users(trust: TrustResult, tool: str) -> Iterator[Finding]:
    if trust.out_of_users:
        users, cause = trust.out_of_users
        busy = f"{tool} had all of its {span(users.values())} users busy in {runs_named(users)}, and dropped load."
        todo = "" if cause == "system" else "Give the load generator more users; `loadbook plan` says how many."
        yield about(list(users), "out_of_vus", "warning" if todo else "info", f"{busy} {_HELD_UP_BY[cause]}", todo=todo)
    if grown := trust.late_users:
        ids, dropped, first_users, last_users, steady, options = zip(*grown, strict=True)
        whose = "The system may have had a part"
        if all(steady):
            whose = "Latency held, so the drops are the generator's doing"
        fact = (
            f"In {runs_named(ids)}, {tool} dropped {span(dropped)} of the planned starts while it grew from "
            f"{span(first_users)} to {span(last_users)} users. {whose}."
        )
        todo = f"Raise {options[0]} above {number(max(last_users))}, and run it again."
        yield about(ids, "too_few_preallocated", "warning", fact, todo=todo)


def _about_generator(runs: Sequence[MeasuredRun]) -> Iterator[Finding]:
    """Each exit code but zero, and thresholds on nothing. Thresholds that a fault crossed are no news."""
    endings = ((run, ending) for run in runs if (ending := run.evidence.ending) and ending.code)
    news = ((ending, run.id) for run, ending in endings if ending.state != "thresholds_failed" or not run.load.faults)
    for ending, ids in grouped(news).items():
        fact = f"{ending.tool} exited with {ending.code} in {runs_named(ids)}: {ending.reason}."
        if ending.state == "thresholds_failed":
            yield about(ids, "generator_exit", "info", fact)
        else:
            yield about(ids, "generator_exit", "warning", fact, todo=f"Read {ending.tool}'s console output.")
    empty = ((str(limit), run.id) for run in runs for limit in run.load.thresholds if limit.cause == "no_samples")
    for name, ids in grouped(empty).items():
        fact = f"The threshold {name} had no samples in {runs_named(dict.fromkeys(ids))}, so it is unknown."
        todo = "Check the metric's name and tags, and that the script reaches it."
        yield about(ids, "threshold_without_samples", "warning", fact, todo=todo)


def _about_procedure(trust: TrustResult) -> Iterator[Finding]:
    session = trust.measured.session
    rules, warmups = session.manifest.rules, [run for run in session.runs if run.role == "warmup"]
    if len(warmups) > rules.max_warmups:
        fact = f"The session had {counted(len(warmups), 'warm-up run')}; the rules allow {rules.max_warmups}."
        yield Finding("too_many_warmups", "warning", fact, todo="Give the number of warm-up runs in the write-up.")
    if ids := trust.excess_retries:
        fact = (
            f"Another try followed {runs_named(ids)}, which fell short, and the rules allow "
            f"{counted(rules.max_retries, 'retry', 'retries')}. Retrying until a run holds flatters the result."
        )
        yield about(ids, "too_many_retries", "warning", fact, todo="Report every attempt.")
    for gap in trust.silent_gaps:
        fact = f"Nothing is on record for {duration(gap.length_s)} after run {gap.run}, from {clock(gap.start_s)}."
        yield Finding("silent_gap", "info", fact, gap.run, todo="Check whether caches cooled, or a step hung.")


def _about_deviations(measured: Measurements) -> Iterator[Finding]:
    """Each is the user's own note, so none is folded into another."""
    placed = grouped((note, run.id) for run in measured.runs for note in run.load.deviations)
    for note, ids in placed.items():
        yield about(ids, "deviation", "info", f"A deviation is recorded beside {runs_named(ids)}: {note}")
    for event in measured.session.events:
        if event.kind == "deviation" and event.note and event.note not in placed:
            yield Finding("deviation", "info", f"A deviation is recorded: {event.note}")


def _about_exports(measured: Measurements) -> Iterator[Finding]:
    """A query with no series is told of by its reader."""
    if window := too_long_rate_window(measured.session):
        doubt = " (`$__rate_interval`, if Grafana has its default scrape of 15 s)" if window.assumed else ""
        fact = (
            f"The rate window of {duration(window.length_s)}{doubt} in {listed(window.sources, 3)} is longer than the "
            f"load of {duration(window.load_s)}, so its rates are flattened."
        )
        yield about([], "rate_window_too_long", "warning", fact, window.sources, "Export the raw counters instead.")
    if stale := stale_series(measured.session, measured.faults):
        first, *rest = stale
        # Our own name for a metric would mean nothing to the reader.
        names = [exported_as(first.metric), *(value for _, value in instance_of(first.labels)[:1])]
        others = f", and {counted(len(rest), 'more series is', 'more series are')} like it" if rest else ""
        fact = f"In {first.source}, {' of '.join(names)} {stale[first]}{others}."
        todo = "Do not quote that series for that time, and check the scrape target."
        yield about([], "stale_series", "warning", fact, (series.source for series in stale), todo)
