"""Where the recordings are, and how tests run the command."""

import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from unittest.mock import patch

import pytest

from analysis import cli

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
LAB_ORDERS = ROOT / "data" / "raw" / "lab-orders"
ONE_SPREADSHEET = ROOT / "data" / "raw" / "one-spreadsheet"
AGREEMENT_CASES = ROOT / "tests" / "fixtures" / "agreement"


def shared(relative):
    """A third-party recording kept beside the checkout. Without it the test skips, or in CI fails."""
    path = SHARED / relative
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the third-party recording shared/{relative} is not beside the checkout")
    return path


def loadbook(*arguments, cwd=".", env=None):
    """Runs the command in this process, which spares it the imports. What would be a traceback is raised."""
    command, stdout, stderr, code = ["loadbook", *map(str, arguments)], StringIO(), StringIO(), 0
    with (
        chdir(cwd),
        patch.dict(os.environ, env or {}, clear=env is not None),
        patch.multiple(sys, argv=command, stdin=TextIOWrapper(BytesIO())),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            cli._run()
        except SystemExit as ending:
            code = ending.code or 0
    return subprocess.CompletedProcess(command, code, stdout.getvalue(), stderr.getvalue())


def loadbook_process(*arguments, timeout=300, **options):
    """Runs the command in a process of its own, for tests of signals, imports, encodings, waits and exits."""
    command = [sys.executable, "-m", "analysis", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=timeout, stdin=subprocess.DEVNULL, **options
    )


def documented(name):
    """Whether the user docs show this name."""
    pages = [ROOT / "README.md", *(page for page in (ROOT / "docs").glob("*.md") if page.name != "contributing.md")]
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", page.read_text(encoding="utf-8")) for page in pages)
