"""What users saw, in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.answers.requests import MOST_ROWS, RequestsFigures, costliest, slowest
from analysis.finding import Finding, about
from analysis.measures.requests import Figures, RunRequests
from analysis.measures.runs import MeasuredRun
from analysis.phrases import counted, listed, number, percent, runs_named, span
from analysis.readers.generators.report import Latency, RequestError
from analysis.readers.raw.tags import MANY
from analysis.sections.experiment.claims import STATISTICS
from analysis.sections.words import Words

_LONGEST_NAME = 60
"""A longer name would take a line to itself."""


def tell(figures: RequestsFigures) -> Words:
    """The worst run's totals, its slowest and costliest endpoints, and its commonest error."""
    if not figures.runs:
        return Words(
            known=False,
            title="No requests measured",
            answer="No run has its load generator's results.",
            todo="Keep each run's summary, and better still its raw samples.",
            missing="the load generator's results",
        )
    if not figures.judged:
        if all(run.requests.count == 0 for run in figures.runs):
            return Words(known=True, title="No request was sent", answer="There is no latency to report.")
        return Words(known=True, title="No HTTP requests were counted", answer="The table has what was measured.")
    worst, across = figures.worst, range_across_tests(figures)
    is_error_told = any(found.run is worst for found in figures.failing[:1])
    return Words(
        known=True,
        title=across or (headline(worst) if len(figures.runs) > 1 else _totals(worst)),
        answer=describe(worst, with_error=not is_error_told, is_named=len(figures.judged) > 1),
        notes=tuple(_notes(figures)),
        findings=tuple(_findings(figures)),
    )


def headline(run: MeasuredRun) -> str:
    """`Run a: 32.7 requests/s, p95 1,286 ms, 7.5% failed`."""
    return f"Run {run.id}: {_totals(run)}"


def _totals(run: MeasuredRun) -> str:
    seen = run.requests
    parts = [
        seen.per_s is not None and f"{number(seen.per_s)} requests/s",
        seen.p95_ms is not None and f"p95 {'of replies ' if seen.hides_its_tail else ''}{number(seen.p95_ms)} ms",
        seen.failed_share is not None and _failed(seen),
        not run.load.delivered and (dropped := run.load.dropped_share) and f"{percent(dropped)} of the load dropped",
    ]
    return ", ".join(part for part in parts if part) or "no requests counted"


def range_across_tests(figures: RequestsFigures) -> str:
    """`Across 3 tests, p95 ranged from 35 ms in home to 412 ms in search`. Empty unless the runs stand side by side."""
    if not (figures.side_by_side and (statistic := figures.shared_statistic)):
        return ""
    times_ms = {run.id: ms for run in figures.judged if (ms := getattr(run.requests, statistic)) is not None}
    ends = (f"{number(times_ms[run])} ms in {run}" for run in sorted(times_ms, key=times_ms.__getitem__))
    quickest, *_, slowest_of_all = ends
    tests = len(figures.side_by_side)
    return f"Across {tests} tests, {STATISTICS[statistic]} latency ranged from {quickest} to {slowest_of_all}"


def describe(run: MeasuredRun, *, with_error: bool = True, is_named: bool = False) -> str:
    """What the totals hide: the endpoints that stand out, and what went wrong."""
    seen = run.requests
    sent = "requests" if seen.count is None else counted(seen.count, "request")
    median = "" if seen.median_ms is None else f", with a median of {number(seen.median_ms)} ms"
    if endpoints := _endpoints(seen):
        told = f"In run {run.id}, {endpoints}" if is_named else endpoints
    else:
        told = f"{f'Run {run.id}' if is_named else 'It'} sent {sent}{median}."
    return f"{told} {_trouble(seen)}".strip() if with_error else told


def named(name: str) -> str:
    """An endpoint or a check, set apart from the sentence around it."""
    return f"“{name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + '…'}”"


def cause(error: RequestError) -> str:
    return f"HTTP {error.cause}" if error.cause.isdecimal() else error.cause


def _endpoints(seen: RunRequests) -> str:
    slow, costly = slowest(seen), costliest(seen)
    if not (slow and (tail_ms := slow.bounds_ms())) or seen.failed_share == 1:
        return ""
    told = f"{named(slow.name)} was the slowest endpoint, at a p95 of {span(tail_ms)} ms"
    if not (costly and costly.time_share):
        return f"{told}, of those that the summary names."
    who = "it" if costly is slow else named(costly.name)
    return f"{told}, and {who} took the most time: {percent(costly.time_share)} of all."


def _trouble(seen: RunRequests) -> str:
    if seen.errors:
        error = seen.errors[0]
        where = f" on {named(error.endpoint)}" if error.endpoint and len(seen.endpoints) > 1 else ""
        which = "commonest" if len(seen.errors) > 1 else "only" if error.count == seen.failed else "known"
        return f"The {which} error was {_what(error)}{where}: {counted(error.count, 'time')}{_since(error)}."
    failures = [(check.failed, check.name) for check in seen.checks if check.failed]
    if failures and not seen.failed:
        count, name = max(failures)
        return f"The check {named(name)} failed {counted(count, 'time')}."
    return ""


def _what(error: RequestError) -> str:
    return cause(error) if error.cause.isdecimal() else named(error.cause)


def _since(error: RequestError) -> str:
    return "" if error.first_s is None else f", from {number(round(error.first_s, 1))} s into the load"


def _times(median_ms: float | None, p95_ms: float | None) -> str:
    known = {"median": median_ms, "p95": p95_ms}
    return " and ".join(f"a {name} of {number(ms)} ms" for name, ms in known.items() if ms is not None)


def _failed(seen: Figures) -> str:
    return f"{percent(seen.failed_share)} failed" if seen.failed_share else "none failed"


def _notes(figures: RequestsFigures) -> Iterator[str]:
    """Why a figure here may differ from the generator's own."""
    reports = [(run, report) for run in figures.judged if (report := run.evidence.report)]
    for run, report in reports:
        if run.requests.basis == "samples" and (outside := run.requests.outside):
            note = f"Setup and teardown are left out: {counted(outside, 'request')} in run {run.id}."
            if (theirs_ms := report.latency.p95_ms) is not None:
                note += f" With them, as {report.tool}'s summary has it, its p95 is {number(theirs_ms)} ms."
            yield note
            break
    summaries = [(run, report) for run, report in reports if run.requests.basis == "summary"]
    yield from dict.fromkeys(
        f"The percentiles are {report.tool}'s own, {report.percentiles}."
        for _, report in summaries
        if report.percentiles
    )
    with_setup = [run for run, report in summaries if report.times.has_setup]
    if cut := [run.id for run in with_setup if run.requests.course]:
        yield (
            f"The raw samples of {runs_named(cut)} hold fewer requests than the summary. The totals are the "
            "summary's, setup included; endpoints, errors and charts cover only what the samples hold."
        )
    if bare := [run.id for run in with_setup if not run.requests.course]:
        yield f"The figures of {runs_named(bare)} are a summary's, which includes any requests of setup and teardown."
    endpoints = [endpoint for run in figures.detailed for endpoint in run.requests.endpoints]
    if any(endpoint.name == MANY for endpoint in endpoints):
        yield f"Requests with hundreds of different names are counted together as {MANY}. Name them in the script."
    if any(endpoint.low != Latency() for endpoint in endpoints):
        yield "Rows that differ only in an id are added up, so some percentiles are known only within the range shown."
    if any(len(rows) > MOST_ROWS for run in figures.detailed for rows in (run.requests.endpoints, run.requests.errors)):
        yield f"Tables list a run's first {MOST_ROWS} endpoints and errors; `book.endpoints` and `.errors` have all."


def _findings(figures: RequestsFigures) -> Iterator[Finding]:
    def warning(runs: Sequence[MeasuredRun], code: str, fact: str, todo: str) -> Finding:
        sources = (source for run in runs if run.evidence.report for source in run.evidence.report.sources)
        return about(list(dict.fromkeys(run.id for run in runs)), code, "warning", fact, sources, todo)

    if untimed := [run for run in figures.judged if run.requests.hides_its_tail]:
        fact = (
            f"In run {untimed[0].id}, {counted(untimed[0].requests.timeouts, 'request')} timed out. They are in none "
            "of its latencies, so the p95 of all requests is at least the timeout."
        )
        yield warning(untimed, "timeouts_not_timed", fact, "Quote the timeouts beside any latency.")
    if starved := [run for run in figures.judged if run.requests.out_of_sockets]:
        fact = (
            f"The failures of {runs_named(run.id for run in starved)} came from the load generator's own machine, "
            f"which ran out of ports or open files: {named(starved[0].requests.out_of_sockets[0].cause)}."
        )
        todo = "Reuse connections, or give the load generator more ports and open files, and run again."
        found = warning(starved, "generator_out_of_sockets", fact, todo)
        yield replace(found, severity="error") if any(run.load.passed is False for run in starved) else found
    if failing := figures.failing:
        run, endpoint, share, error = failing[0]
        mostly = f", most often with {_what(error)}{_since(error)}" if error else ""
        fact = f"In run {run.id}, {named(endpoint.name)} failed {percent(share)} of its requests{mostly}."
        if others := dict.fromkeys(found.endpoint.name for found in failing if found.endpoint.name != endpoint.name):
            fact += f" Failures also gather on {listed(map(named, others), 3)}."
        todo = "Look for the errors in the service's log."
        yield warning([found.run for found in failing], "endpoint_failing", fact, todo)
    if unsent := {run: report.unsent for run in figures.runs if (report := run.evidence.report) and report.unsent}:
        run, errors = next(iter(unsent.items()))
        fact = (
            f"In run {run.id}, {counted(sum(error.count for error in errors), 'request')} never went out, most "
            f"often because of {named(errors[0].cause)}, so the load was lighter than was meant."
        )
        yield warning(list(unsent), "requests_not_sent", fact, "Mend that, or the failure before it, and run again.")
    if pair := figures.before_and_after:
        first, second = (run.id for run in pair)
        todo = f"To judge the change, run `loadbook compare` on this folder with `--group {first} --group {second}`."
        yield Finding("runs_differ", "info", f"Runs {first} and {second} differ widely at one load.", todo=todo)
    if unlike_ms := figures.unlike_repeats:
        quick, slow = (f"{number(time_ms)} ms in {run.id}" for run, time_ms in unlike_ms.items())
        fact = f"Runs that were taken for repeats differ widely: a typical request took {quick}, but {slow}."
        todo = "Find what changed between them. If it is a setting, state it under `experiment.factors`."
        yield warning(list(unlike_ms), "repeats_differ", fact, todo)
    if flattered := figures.flattered:
        seen = flattered[0].requests
        fact = (
            f"Quick failures flatter the latency of {runs_named(run.id for run in flattered)}. In run "
            f"{flattered[0].id}, all requests have {_times(seen.median_ms, None)}, but those that succeeded have "
            f"{_times(seen.ok_median_ms, seen.ok_p95_ms)}."
        )
        yield warning(flattered, "fast_failures", fact, "Quote the latency of the requests that succeeded.")
