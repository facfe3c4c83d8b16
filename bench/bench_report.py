"""A first report, beside that of an earlier commit and the papermill and nbconvert commands, and a skipped one."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from timing import BIN, EXAMPLE, ROOT, Row, wall_s

_EARLIER = "2321a19"
"""The last commit whose report had a notebook for each question."""
_REPEATS = 3
"""The fastest counts, so that neither side pays for compiling its source or for a stall of the machine."""


def measure(scratch: Path) -> Iterator[Row]:
    earlier = scratch / _EARLIER
    earlier.mkdir()
    subprocess.run(
        ["tar", "-x"], input=subprocess.check_output(["git", "archive", _EARLIER], cwd=ROOT), cwd=earlier, check=True
    )
    work = scratch / "work"
    turns = [(first_report_s(earlier, work), first_report_s(ROOT, work)) for _ in range(_REPEATS)]
    earlier_s, ours_s = map(min, zip(*turns, strict=True))
    yield Row("A first `report`", ours_s, f"the same at commit {_EARLIER}", earlier_s, 0.666)
    names = sorted(path.name for path in (work / "reports" / EXAMPLE.name / "notebooks").iterdir())
    theirs_s = commands_s(names, EXAMPLE, work)
    yield Row("A first `report`", ours_s, f"`papermill` and `nbconvert` on {len(names)} notebooks", theirs_s, 0.1)
    skipped_s, check_s = (wall_s([BIN / "loadbook", name, EXAMPLE], work, repeats=3) for name in ("report", "check"))
    yield Row("`report` on an unchanged session", skipped_s, "`check`", check_s, 1.5)


def first_report_s(checkout: Path, work: Path) -> float:
    """First means that nothing is derived yet, and that the chart runtime is not cached either."""
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    with patch.dict(os.environ, PYTHONPATH=str(checkout / "src"), XDG_CACHE_HOME=str(work / "cache")):
        return wall_s([sys.executable, "-m", "analysis", "report", EXAMPLE], work)


def commands_s(notebooks: list[str], session: Path, scratch: Path) -> float:
    """The time that it takes to execute each notebook and turn it into a page, one command after another."""
    with patch.dict(os.environ, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}"):
        return sum(
            wall_s([BIN / "papermill", ROOT / "notebooks" / name, name, "-p", "session", session], scratch)
            + wall_s([BIN / "jupyter", "nbconvert", "--to", "html", "--no-input", name], scratch)
            for name in notebooks
        )
