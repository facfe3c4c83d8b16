"""A session's document in the terminal."""

from collections.abc import Callable, Iterator, Sequence

from analysis.cli.terminal import wrapped
from analysis.finding import Finding
from analysis.measures.runs import MeasuredRun
from analysis.phrases import counted, listed, number, percent
from analysis.sections.assessment import Assessment
from analysis.sections.document import Document, document_of
from analysis.sections.summary import Summary
from analysis.sections.topics import CHAPTERS

MOST_LINES = 24
"""A terminal's usual height."""


def printout(assessment: Assessment, *, verbose: bool) -> str:
    """The summary, then as many warnings and answers as fit a screen. If `verbose`, everything."""
    document = document_of(assessment, whole=False)
    summary = document.summary
    opening, closing = list(_opening(summary)), list(_closing(summary))
    findings = _findings(assessment, document)
    if verbose:
        body = [*_answers(document), "", *_run_table(assessment.measured.runs), "", *_details(assessment, document)]
        return "\n".join([*opening, "", *body, "", *closing])
    warnings = [wrapped(finding.severity, finding.fact) for finding in findings if finding.severity != "info"]
    answers = list(_answers(document, briefly=True))
    # Two blank lines part the three blocks, and the last line points to the rest.
    shown = _fitting([*warnings[:1], *answers, *warnings[1:]], MOST_LINES - _height([*opening, *closing]) - 3)
    unseen = sum(warning not in shown for warning in warnings)
    rest = f"{counted(unseen, 'more warning')}, the runs" if unseen else "the runs"
    body = [paragraph for paragraph in (*answers, *warnings) if paragraph in shown]
    return "\n".join(
        [*opening, "", *body, *([""] if body else []), *closing, f"--verbose adds {rest} and the guesses."]
    )


def _opening(summary: Summary) -> Iterator[str]:
    yield wrapped("", summary.about, 0)
    yield wrapped("", f"{summary.verdict}: {summary.title}." if summary.verdict else f"{summary.title}.", 0)
    if summary.lead:
        yield wrapped("", summary.lead, 0)
    if summary.figures:
        shown = (f"{figure.label}: {figure.value} {figure.unit}".strip() for figure in summary.figures)
        yield wrapped("", " · ".join(shown).replace(" /s", "/s"), 0)


def _closing(summary: Summary) -> Iterator[str]:
    if summary.next_step:
        yield wrapped("Next", summary.next_step)
    if summary.missing:
        yield wrapped("", summary.missing, 0)


def _answers(document: Document, *, briefly: bool = False) -> Iterator[str]:
    """Each main topic's claim and its support. Briefly, only the leading topic has its support."""
    labels = {chapter.name: chapter.label for chapter in CHAPTERS if chapter.leading}
    if any(part.heading == document.summary.title for part in document.parts if part.section.name == "timeline"):
        labels["timeline"] = "Episode"
    for topic, words in (passage for part in document.parts for passage in part.passages if passage.topic in labels):
        if words.title == document.summary.title:
            yield wrapped(labels[topic], words.answer)
        else:
            yield wrapped(labels[topic], f"{words.title}." if briefly else f"{words.title}. {words.answer}")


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


def _run_table(runs: Sequence[MeasuredRun]) -> Iterator[str]:
    """Aligned lines. A column that no run has is left out, and one that some lack has `?` for them."""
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
