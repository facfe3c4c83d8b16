"""A session's document in the terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from analysis.cli.terminal import wrapped
from analysis.finding import Finding
from analysis.measures.load import RunLoad
from analysis.measures.runs import MeasuredRun
from analysis.phrases import counted, listed, number, percent
from analysis.sections.assessment import Assessment
from analysis.sections.document import Document, Passage, document_of
from analysis.sections.summary import Summary
from analysis.sections.topics import CHAPTERS

MOST_LINES = 24
"""A terminal's usual height."""
_MOST_LISTED_RUNS = 10
"""A longer table would leave no room for the answers."""


def printout(assessment: Assessment, *, verbose: bool) -> str:
    """The summary, then as many runs, answers and warnings as fit a screen. If `verbose`, everything."""
    document = document_of(assessment, whole=False)
    summary = document.summary
    opening, closing = list(_opening(summary)), list(_closing(summary))
    if verbose:
        body = [*_answers(document), "", *_run_table(assessment.measured.runs), "", *_details(assessment, document)]
        return "\n".join([*opening, "", *body, "", *closing])
    measured = [run for run in assessment.measured.runs if run.load.role == "measured"]
    is_listed = 1 < len(measured) <= _MOST_LISTED_RUNS and not assessment.history
    table = ["\n".join([*_brief_run_table(measured), ""])] if is_listed else []
    grave = (finding for finding in _findings(assessment, document) if finding.severity != "info")
    warnings = [wrapped(own.severity, own.fact) for own in grave if not (is_listed and own.code == "run_failed")]
    answers = list(_brief_answers(document, measured, has_totals=is_listed or len(measured) == 1))
    # Two blank lines part the three blocks, and the last line points to the rest.
    room = MOST_LINES - _height([*opening, *closing]) - 3
    shown = _fitting([*warnings[:1], *answers[:1], *table, *answers[1:], *warnings[1:]], room)
    unseen = sum(warning not in shown for warning in warnings)
    rest = f"{counted(unseen, 'more warning')}, the runs' details" if unseen else "the runs' details"
    kept = "\n".join(paragraph for paragraph in (*table, *answers, *warnings) if paragraph in shown).rstrip()
    closing.append(f"--verbose adds {rest} and the guesses.")
    return "\n\n".join(filter(None, ["\n".join(opening), kept, "\n".join(closing)]))


def _opening(summary: Summary) -> Iterator[str]:
    yield wrapped("", summary.about, 0)
    # A ranking is no verdict, and "Fail: go beats express" would read as one.
    has_verdict = summary.verdict and not summary.is_ranking
    yield wrapped("", f"{summary.verdict}: {summary.title}." if has_verdict else f"{summary.title}.", 0)
    if summary.lead:
        yield wrapped(
            "", f"{summary.verdict}: {summary.lead}" if summary.verdict and not has_verdict else summary.lead, 0
        )
    if summary.figures:
        shown = (f"{figure.label}: {figure.value} {figure.unit}".strip() for figure in summary.figures)
        yield wrapped("", " · ".join(shown).replace(" /s", "/s"), 0)


def _closing(summary: Summary) -> Iterator[str]:
    if summary.next_step:
        yield wrapped("Next", summary.next_step)
    if summary.missing:
        yield wrapped("", summary.missing, 0)


def _passages(document: Document) -> list[tuple[str, Passage]]:
    """Each main topic's passage with its label, the leading one first."""
    labels = {chapter.name: chapter.label for chapter in CHAPTERS if chapter.leading}
    if any(part.heading == document.summary.title for part in document.parts if part.section.name == "timeline"):
        labels["timeline"] = "Episode"
    main = [(labels[own.topic], own) for part in document.parts for own in part.passages if own.topic in labels]
    return sorted(main, key=lambda labelled: labelled[1].words.title != document.summary.title)


def _answers(document: Document) -> Iterator[str]:
    for label, (_, words) in _passages(document):
        is_leading = words.title == document.summary.title
        yield wrapped(label, words.answer if is_leading else f"{words.title}. {words.answer}")


def _brief_answers(document: Document, runs: Sequence[MeasuredRun], *, has_totals: bool) -> Iterator[str]:
    """Each topic's claim, or its support where the claim has been made above."""
    for label, (topic, words) in _passages(document):
        if words.title == document.summary.title:
            yield wrapped(label, words.answer)
        elif topic == "load" and all(run.load.verdict == "valid" for run in runs):
            continue  # that the runs ran to the end is no news
        elif topic == "requests" and has_totals:
            if any(len(run.requests.endpoints) > 1 or run.requests.errors for run in runs):
                yield wrapped(label, words.answer)
        else:
            yield wrapped(label, f"{words.title}.")


def _findings(assessment: Assessment, document: Document) -> list[Finding]:
    """In order of consequence, less those that are a topic's answer."""
    placed = {finding for part in document.parts for _, words in part.passages for finding in words.findings}
    placed |= {*document.strays, *filter(None, [document.summary.warning])}
    return [finding for finding in assessment.findings if finding in placed]


def _details(assessment: Assessment, document: Document) -> Iterator[str]:
    session = assessment.session
    for finding in _findings(assessment, document):
        yield wrapped(finding.severity, finding.fact if finding.todo == document.summary.next_step else finding.message)
    yield from (wrapped("unknown", words.told) for _, words in document.unknowns)
    yield from (wrapped("guess", guess) for guess in session.guesses)
    if unused := [source.path for source in session.sources if source.use == "unused"]:
        yield wrapped("unused", listed(unused, 12))


def _height(paragraphs: Sequence[str]) -> int:
    return sum(paragraph.count("\n") + 1 for paragraph in paragraphs)


def _fitting(paragraphs: Sequence[str], lines: int) -> list[str]:
    """The first ones that there is room for."""
    kept: list[str] = []
    for paragraph in paragraphs:
        if _height([*kept, paragraph]) <= lines:
            kept.append(paragraph)
    return kept


def _brief_run_table(runs: Sequence[MeasuredRun]) -> Iterator[str]:
    has_p95 = any(run.requests.p95_ms is not None for run in runs)
    figures: dict[str, list[float | None]] = {
        "users": [run.workload.users if run.workload.model == "closed" else None for run in runs],
        "asked/s": [
            None if run.workload.estimated and not run.load.dropped else run.workload.rate_per_s for run in runs
        ],
        "req/s": [run.requests.per_s for run in runs],
        "mean ms": [None if has_p95 else run.requests.mean_ms for run in runs],
        "median ms": [run.requests.median_ms for run in runs],
        "p95 ms": [run.requests.p95_ms for run in runs],
        "p99 ms": [None if has_p95 else run.requests.p99_ms for run in runs],
        "failed": [run.requests.failed_share for run in runs],
    }
    return _aligned({"run": [run.id for run in runs], "outcome": [_outcome(run.load) for run in runs]}, figures)


def _outcome(load: RunLoad) -> str:
    if load.verdict == "invalid":
        return "disturbed" if load.faults else "fell short" if load.stopped_short else "fell behind"
    return {True: "passed", False: "failed", None: "undecided"}[load.passed if load.verdict == "valid" else None]


def _run_table(runs: Sequence[MeasuredRun]) -> Iterator[str]:
    names: dict[str, list[str]] = {
        "run": [run.id for run in runs],
        "role": [run.load.role for run in runs],
        "verdict": [_verdict(run) for run in runs],
    }
    figures: dict[str, list[float | None]] = {
        "accepted": [run.load.accepted for run in runs],
        "dropped": [None if run.workload.model == "closed" else run.load.dropped for run in runs],
        "req/s": [run.requests.per_s for run in runs],
        "p95 ms": [run.requests.p95_ms for run in runs],
        "failed": [run.requests.failed_share for run in runs],
        "pool": [run.pool.size for run in runs],
        "hold ms": [run.pool.hold_ms for run in runs],
        "capacity/s": [run.pool.capacity_per_s for run in runs],
    }
    return _aligned(names, figures)


def _aligned(names: Mapping[str, list[str]], figures: Mapping[str, list[float | None]]) -> Iterator[str]:
    """A column that no run has is left out, and one that some lack has `?` for them."""
    columns = [_padded([heading, *cells], str.ljust) for heading, cells in names.items()]
    for heading, values in figures.items():
        if any(value is not None for value in values):
            show = percent if heading == "failed" else number
            columns.append(_padded([heading, *("?" if value is None else show(value) for value in values)], str.rjust))
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _verdict(run: MeasuredRun) -> str:
    if run.load.verdict != "valid":
        return run.load.verdict
    return {True: "valid, passed", False: "valid, failed", None: "valid, undecided"}[run.load.passed]


def _padded(cells: list[str], justify: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, cells))
    return [justify(cell, width) for cell in cells]
