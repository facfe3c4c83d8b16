"""`loadbook example`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import OutFolder
from analysis.cli.report import write_report
from analysis.cli.terminal import warn
from analysis.errors import InputError
from analysis.phrases import listed
from analysis.report import Request
from analysis.resources import EXAMPLE_SESSION, EXAMPLES

_HELP = (
    "lab-orders has a pool, MySQL and a disk. shop-steps is one k6 run alone. shop-freeze has an episode. "
    "pool-sweep is an experiment, and shop-nights a history."
)


def example(
    name: Annotated[str, typer.Argument(help=_HELP)] = EXAMPLE_SESSION.name, out: OutFolder = Path("reports")
) -> None:
    """Copy an example session to data/raw/, unless it is there, and write its report."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example called {name!r}. Choose {listed(EXAMPLES, last='or')}.")
    folder = Path("data", "raw", name)
    if not folder.exists():
        partial = folder.with_name(f".{folder.name}.copying")
        try:
            shutil.copytree(EXAMPLES[name], partial, copy_function=shutil.copyfile, dirs_exist_ok=True)
            partial.rename(folder)
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise InputError(
                f"Cannot copy the example to {folder}: {error.strerror or 'a file could not be written'}. "
                "Run this from a folder that you can write to."
            ) from error
    warn(f"The example session is in {folder}.")
    write_report(Request(folder, out=out))
