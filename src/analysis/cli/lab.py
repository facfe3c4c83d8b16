"""`loadbook lab`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import ManifestFile, Settings
from analysis.cli.terminal import warn
from analysis.errors import InputError
from analysis.resources import EXAMPLE_SESSION


def lab(
    session: Annotated[
        Path | None,
        typer.Argument(metavar="[SESSION]", help="The session's folder; the example if left out."),
    ] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The port that JupyterLab listens on.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address, as over SSH.")] = False,
    allow_root: Annotated[bool, typer.Option("--allow-root", help="Let it run as root, as in a container.")] = False,
) -> None:
    """Open JupyterLab on your own copy of the notebooks, in workbooks/. Your edits are never overwritten."""
    from analysis.report import notebooks
    from analysis.session import read_session

    if not find_spec("jupyterlab"):
        raise InputError("JupyterLab is not installed here. Run `make lab` once, or `pip install jupyterlab`.")
    # A wrong path or key is better met here than in the first cell.
    read_session(session or EXAMPLE_SESSION, manifest, settings or ())
    values = notebooks.parameters(session or EXAMPLE_SESSION, manifest, settings or ())
    folder = notebooks.editable_copy(Path("workbooks"), values)
    warn(f"Your notebooks are in {folder}. Starting JupyterLab; Ctrl-C stops it.")

    from jupyterlab.labapp import main

    flags = {f"--port={port}": port, "--no-browser": no_browser, "--allow-root": allow_root}
    arguments = [str(folder / f"{notebooks.OVERVIEW}.ipynb"), *(flag for flag, given in flags.items() if given)]
    sys.exit(main(arguments))  # type: ignore[no-untyped-call]
