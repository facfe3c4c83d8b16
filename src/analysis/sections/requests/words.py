"""What users saw, in sentences."""

from collections.abc import Iterator, Sequence

from analysis.advised import Advised, Aside
from analysis.answers.requests import MOST_ROWS, RequestsFigures
from analysis.finding import Finding, about
from analysis.measures.requests import Figures, RunRequests
from analysis.measures.runs import MeasuredRun
from analysis.phrases import counted, listed, number, percent, runs_named, sentence, span
from analysis.readers.generators.report import Latency, RequestError
from analysis.readers.raw.tags import MANY
from analysis.sections.words import Words

_LONGEST_NAME = 60


def tell(figures: RequestsFigures) -> Words:
    """The range over the runs, and then the worst run's totals, its costliest endpoint and its commonest error."""
    if not figures.runs:
        answer: str = Advised(
            "No run has its load generator's results.", "Keep each run's summary, and better still its raw samples."
        )
        return Words(known=False, title="No requests measured", answer=answer)
    if not figures.judged:
        silent = all(run.requests.count == 0 for run in figures.runs)
        answer = "No request was sent." if silent else "The load generator's results count no HTTP requests."
        return Words(known=True, title=answer.removesuffix("."), answer=answer)
    return Words(
        known=True,
        title=headline(figures.worst),
        answer=_across(figures.judged, figures.worst) if len(figures.judged) > 1 else describe(figures.worst),
        notes=tuple(_notes(figures)),
        findings=tuple(_findings(figures)),
    )


def headline(run: MeasuredRun) -> str:
    """`Run a: 32.7 requests/s, p95 1,286 ms, 7.5% failed`."""
    seen = run.requests
    parts = [
        seen.per_s is not None and f"{number(seen.per_s)} requests/s",
        seen.p95_ms is not None and f"p95 {number(seen.p95_ms)} ms",
        seen.failed_share is not None and _failed(seen),
    ]
    return f"Run {run.id}: {', '.join(part for part in parts if part) or 'no requests counted'}"


def describe(run: MeasuredRun) -> str:
    seen = run.requests
    sent = "requests" if seen.count is None else counted(seen.count, "request")
    rate = f", {number(seen.per_s)} a second" if seen.per_s else ""
    times = f", with {_times(seen.median_ms, seen.p95_ms)}" if seen.median_ms or seen.p95_ms else ""
    failed = f"; {_failed(seen, count=True)}" if seen.failed_share is not None and seen.count != 0 else ""
    return " ".join([f"Run {run.id} sent {sent}{rate}{times}{failed}.", *_details(seen)])


def named(name: str) -> str:
    """An endpoint or a check, set apart from the sentence around it."""
    return f"“{name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + '…'}”"


def cause(error: RequestError) -> str:
    return f"HTTP {error.cause}" if error.cause.isdecimal() else error.cause


def costliest(seen: RunRequests) -> str:
    """Which endpoint takes the time, or without counts, which is slowest. Nothing where there is only one."""
    tails_ms = {one.name: bounds_ms for one in seen.endpoints if (bounds_ms := one.bounds_ms())}
    if len(seen.endpoints) < 2 or (first := seen.endpoints[0]).name not in tails_ms:
        return ""
    if first.time_share is not None and all(one.time_share is not None or one.count == 0 for one in seen.endpoints):
        share = percent(first.time_share)
        return f"{named(first.name)} took {share} of all request time, at a p95 of {span(tails_ms[first.name])} ms"
    bounds_ms, name = max((bounds_ms, name) for name, bounds_ms in tails_ms.items())
    return f"{named(name)} was the slowest that the summary names, at a p95 of {span(bounds_ms)} ms"


def _across(runs: Sequence[MeasuredRun], worst: MeasuredRun) -> str:
    rates = [run.requests.per_s for run in runs if run.requests.per_s is not None]
    tails_ms = [run.requests.p95_ms for run in runs if run.requests.p95_ms is not None]
    shares = [run.requests.failed_share for run in runs]
    sent = f"{span(rates)} requests a second" if rates else "requests"
    told = f"{sentence(runs_named((run.id for run in runs), 3) if len(runs) < 4 else f'{len(runs)} runs')} sent {sent}"
    told += f", with a p95 of {span(tails_ms)} ms" if tails_ms else ""
    if all(share == 0 for share in shares):
        told += "; no request failed"
    elif known := [(share, run.id) for run, share in zip(runs, shares, strict=True) if share]:
        told += f"; up to {percent(max(known)[0])} failed, in run {max(known)[1]}"
    details = list(_details(worst.requests))
    return " ".join(
        [
            f"{told}.",
            *([f"In run {worst.id}, {details[0][:1].lower()}{details[0][1:]}"] if details else []),
            *details[1:],
        ]
    )


def _details(seen: RunRequests) -> Iterator[str]:
    if told := costliest(seen):
        yield f"{told}."
    for error in seen.errors[:1]:
        where = f" on {named(error.endpoint)}" if error.endpoint and len(seen.endpoints) > 1 else ""
        which = "commonest" if len(seen.errors) > 1 else "only" if error.count == seen.failed else "known"
        yield f"The {which} error was {_what(error)}{where}: {counted(error.count, 'time')}{_since(error)}."
    for check in sorted((one for one in seen.checks if one.failed), key=lambda one: -(one.failed or 0))[:1]:
        if not seen.failed and check.failed:
            yield f"The check {named(check.name)} failed {counted(check.failed, 'time')}."


def _what(error: RequestError) -> str:
    return cause(error) if error.cause.isdecimal() else named(error.cause)


def _since(error: RequestError) -> str:
    return "" if error.first_s is None else f", from {number(round(error.first_s, 1))} s into the load"


def _times(median_ms: float | None, p95_ms: float | None) -> str:
    known = {"median": median_ms, "p95": p95_ms}
    return " and ".join(f"a {name} of {number(ms)} ms" for name, ms in known.items() if ms is not None)


def _failed(seen: Figures, *, count: bool = False) -> str:
    if not seen.failed_share:
        return "none failed"
    share = percent(seen.failed_share)
    return f"{number(seen.failed)} failed ({share})" if count and seen.failed else f"{share} failed"


def _notes(figures: RequestsFigures) -> Iterator[str]:
    trimmed = [run for run in figures.judged if run.requests.basis == "samples" and run.requests.outside]
    for run in trimmed[:1]:
        report, outside = run.evidence.report, run.requests.outside
        if report and outside and report.latency.p95_ms is not None:
            theirs = number(report.latency.p95_ms)
            differs = run.requests.p95_ms is None or theirs != number(run.requests.p95_ms)
            yield f"Setup and teardown are left out: {counted(outside, 'request')} in run {run.id}." + (
                f" With them, as {report.tool}'s summary and thresholds have it, its p95 is {theirs} ms." * differs
            )
    summarised = [run for run in figures.judged if run.requests.basis == "summary"]
    yield from _of_tallies(summarised)
    stated = [run for run in summarised if run.evidence.report and run.evidence.report.times.has_setup]
    if cut := [run.id for run in stated if run.requests.course]:
        yield (
            f"The raw samples of {runs_named(cut)} hold fewer requests than the summary. The totals are the "
            "summary's, setup included; endpoints, errors and charts cover only what the samples hold."
        )
    if (bare := [run for run in stated if not run.requests.course]) and (report := bare[0].evidence.report):
        yield (
            Advised(
                f"The figures of {runs_named(run.id for run in bare)} come from a summary, which includes any requests "
                "of setup and teardown.",
                "To leave out setup, and to see every endpoint and error over time, have runs keep "
                f"{report.advice.raw_samples}.",
            )
        )
    if any(one.name == MANY for run in figures.detailed for one in run.requests.endpoints):
        yield (
            Advised(
                f"Requests with hundreds of different names are counted together as {MANY}.",
                "Give requests that are alike one name in the script.",
            )
        )
    if any(one.low != Latency() for run in figures.detailed for one in run.requests.endpoints):
        yield Advised(
            "Rows that differ only in an id are added up, so some percentiles are known only within the range shown.",
            "Give requests that are alike one name in the script.",
        )
    if any(len(rows) > MOST_ROWS for run in figures.detailed for rows in (run.requests.endpoints, run.requests.errors)):
        yield Aside(
            f"Tables list a run's first {MOST_ROWS} endpoints and errors; `book.endpoints` and `.errors` have all."
        )
    if len(figures.runs) > 1:
        listing = f", and {len(figures.detailed)} runs are listed" if len(figures.detailed) < len(figures.runs) else ""
        yield Aside(
            f"Run {figures.focus.id} is charted in detail{listing}; `book.requests.what_if(run=...)` shows any other."
        )


def _of_tallies(runs: Sequence[MeasuredRun]) -> Iterator[str]:
    """Whose percentiles the summaries give, and what their history does and does not tell."""
    reports = [(run, report) for run in runs if (report := run.evidence.report) and report.percentiles]
    for tool, how in dict.fromkeys((report.tool, report.percentiles) for _, report in reports):
        yield f"The percentiles are {tool}'s own, {how}."
    timed = [run.id for run, report in reports if any(tick.recent_ms for tick in report.history)]
    if timed:
        yield (
            f"In {runs_named(timed)}, each second's percentiles are of the ten seconds up to it, and a stage's are "
            "estimated from those. Means and counts are exact."
        )
    if bare := [(run.id, report) for run, report in reports if run.id not in timed]:
        named_runs, wanted = runs_named(run_id for run_id, _ in bare), bare[0][1].advice.raw_samples
        yield Advised(
            f"The files of {named_runs} give no percentiles over time or by stage.",
            f"For percentiles over time, keep {wanted}.",
        )


def _findings(figures: RequestsFigures) -> Iterator[Finding]:
    def finding(runs: Sequence[MeasuredRun], code: str, message: str) -> Finding:
        sources = (source for run in runs if run.evidence.report for source in run.evidence.report.sources)
        return about(list(dict.fromkeys(run.id for run in runs)), code, "warning", message, sources)

    if failing := figures.failing:
        run, endpoint, error = failing[0]
        mostly = f", most often with {_what(error)}{_since(error)}" if error else ""
        others = dict.fromkeys(named(one.endpoint.name) for one in failing if one.endpoint.name != endpoint.name)
        also = f" Failures also gather on {listed(others, 3)}." if others else ""
        message = Advised(
            f"In run {run.id}, {named(endpoint.name)} failed {percent(endpoint.failed_share or 0)} of its "
            f"requests{mostly}, while {_failed(run.requests)} overall.{also}",
            "Look for the errors in the service's log.",
        )
        yield finding([one.run for one in failing], "endpoint_failing", message)
    unsent = [(run, report.unsent) for run in figures.runs if (report := run.evidence.report) and report.unsent]
    for run, causes in unsent[:1]:
        message = Advised(
            f"In run {run.id}, the script broke {counted(sum(one.count for one in causes), 'time')} before it could "
            f"send a request, most often with {named(causes[0].cause)}. That work is in no count or failure rate, so "
            "the load was lighter than the script meant.",
            "Mend the script, or the failure before it.",
        )
        yield finding([run for run, _ in unsent], "requests_not_sent", message)
    if pair := figures.before_and_after:
        first, second = (run.id for run in pair)
        todo = f"To judge the change, run `loadbook compare` on this folder with `--group {first} --group {second}`."
        yield Finding("runs_differ", "info", Advised(f"Runs {first} and {second} differ widely at one load.", todo))
    if flattered := figures.flattered:
        seen = flattered[0].requests
        message = Advised(
            f"Quick failures flatter the latency of {runs_named(run.id for run in flattered)}. In run "
            f"{flattered[0].id}, all requests have {_times(seen.median_ms, None)}, but those that succeeded have "
            f"{_times(seen.ok_median_ms, seen.ok_p95_ms)}.",
            "Quote the latter.",
        )
        yield finding(flattered, "fast_failures", message)
