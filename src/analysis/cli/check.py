"""`loadbook check`: the verdict and findings, with no kernel and no charts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.cli.options import AsJson, ManifestFile, SessionFolder, Settings
from analysis.cli.terminal import COULD_NOT_TELL, FAILED, PASSED, say, say_json, wrapped
from analysis.phrases import listed, number, percent

if TYPE_CHECKING:
    from analysis.measures.runs import MeasuredRun
    from analysis.sections.assessment import Assessment

_EXIT_CODES = {"pass": PASSED, "fail": FAILED, "unknown": COULD_NOT_TELL}


def check(
    session: SessionFolder,
    as_json: AsJson = False,
    junit: Annotated[Path | None, typer.Option(help="Also write a JUnit XML file.")] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Print the verdict and findings. Exits 0 for a pass, 1 for a fail and 3 if it cannot tell."""
    from analysis.sections.assessment import assess
    from analysis.sections.result_json import result_document
    from analysis.session import read_session

    assessment = assess(read_session(session, manifest, settings or ()))
    if junit:
        from analysis.cli.junit import write_junit

        write_junit(assessment, junit)
    if as_json:
        say_json(result_document(assessment))
    else:
        say("\n".join(_lines(assessment)))
    raise typer.Exit(_EXIT_CODES[assessment.verdict])


def _lines(assessment: "Assessment") -> Iterator[str]:
    session = assessment.session
    yield from (session.title, assessment.headline, "")
    yield from (wrapped(chapter.label, words.answer) for chapter, words in assessment.answered)
    yield from ("", *_run_table(assessment.measured.runs), "")
    yield from (wrapped(finding.severity, finding.message) for finding in assessment.findings)
    yield from (wrapped("unknown", words.told) for _, words in assessment.leading if not words.answered)
    yield from (wrapped("guess", guess) for guess in session.guesses)
    if unused := [source.path for source in session.sources if source.use == "unused"]:
        yield wrapped("unused", listed(unused, 12))


def _run_table(runs: "Sequence[MeasuredRun]") -> Iterator[str]:
    """Aligned lines. A column that no run has is left out, and one that some lack has `?` for them."""
    outcomes = {True: ", passed", False: ", failed", None: ", undecided"}
    names: dict[str, list[str]] = {
        "run": [run.id for run in runs],
        "role": [run.load.role for run in runs],
        "verdict": [run.load.verdict + outcomes[run.load.passed] * (run.load.verdict == "valid") for run in runs],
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
            columns.append(_padded([heading, *("?" if one is None else show(one) for one in values)], str.rjust))
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _padded(cells: list[str], justify: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, cells))
    return [justify(cell, width) for cell in cells]
