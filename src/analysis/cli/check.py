"""`loadbook check`: the verdict and findings, with no kernel and no charts."""

import os
from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import AsJson, ManifestFile, SessionFolder, Settings
from analysis.cli.terminal import COULD_NOT_TELL, FAILED, PASSED, say, say_json

EXIT_CODES = {"pass": PASSED, "fail": FAILED, "unknown": COULD_NOT_TELL}


def check(
    session: SessionFolder,
    as_json: AsJson = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print every run, finding and guess.")] = False,
    junit: Annotated[Path | None, typer.Option(help="Also write a JUnit XML file.")] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Print the answer in a screenful. Exits 0 for a pass, 1 for a fail and 3 if it cannot tell."""
    # A verdict needs neither pydantic's search of every package for plugins, nor threads for linear algebra.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from analysis.sections.assessment import assess
    from analysis.session import read_session

    assessment = assess(read_session(session, manifest, settings or ()))
    if junit:
        from analysis.cli.junit import write_junit

        write_junit(assessment, junit)
    if as_json:
        from analysis.sections.result_json import result_document

        say_json(result_document(assessment))
    else:
        from analysis.cli.printout import printout

        say(printout(assessment, verbose=verbose))
    raise typer.Exit(EXIT_CODES[assessment.verdict])
