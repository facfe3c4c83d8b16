"""`loadbook example`."""

import shutil
from pathlib import Path

from analysis.cli.options import OutFolder
from analysis.cli.report import write_report
from analysis.cli.terminal import warn
from analysis.errors import InputError
from analysis.report import Request
from analysis.resources import EXAMPLE_SESSION


def example(out: OutFolder = Path("reports")) -> None:
    """Copy the example session to data/raw/, unless it is there, and write its report."""
    folder = Path("data", "raw", EXAMPLE_SESSION.name)
    if not folder.exists():
        partial = folder.with_name(f".{folder.name}.copying")
        try:
            shutil.copytree(EXAMPLE_SESSION, partial, copy_function=shutil.copyfile, dirs_exist_ok=True)
            partial.rename(folder)
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise InputError(
                f"Cannot copy the example to {folder}: {error.strerror or 'a file could not be written'}. "
                "Run this from a folder that you can write to."
            ) from error
    warn(f"The example session is in {folder}.")
    write_report(Request(folder, out=out))
