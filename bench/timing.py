"""What every benchmark needs: timing a command, and printing a ratio beside its peer."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "data" / "raw" / "lab-orders"
BIN = Path(sys.executable).parent

Command = Sequence[str | Path]

# In a process of its own, because the peak is of all the children that a process ever had.
_PEAK = """
import resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode not in (0, 1, 3) or 'Traceback' in done.stderr or 'loadbook: ' in done.stderr:
    sys.exit(done.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak / (2**20 if sys.platform == 'darwin' else 2**10))
"""


class Row(NamedTuple):
    """One measurement beside its peer, both from the same run of the benchmark."""

    what: str
    ours: float
    peer: str
    theirs: float
    at_most: float
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        ours, theirs = (f"{one:{',.0f' if one >= 100 else '.3g'}} {self.unit}" for one in (self.ours, self.theirs))
        return f"| {self.what} | {ours} | {self.peer} | {theirs} | {self.ratio:.3g}× |"


def wall_s(command: Command, cwd: Path, *, repeats: int = 1) -> float:
    """The fastest of `repeats` runs. A verdict (exit code 1 or 3) is no failure, but a traceback is."""
    times_s = []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        times_s.append(time.perf_counter() - started)
        if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
    return min(times_s)


def peak_mib(command: Command, cwd: Path) -> tuple[float, float]:
    """Seconds, and the peak memory of the command's largest process. Bad input is a failure, as is a traceback."""
    printed = subprocess.check_output([sys.executable, "-c", _PEAK, *command], cwd=cwd)
    seconds, mib = map(float, printed.split())
    return seconds, mib


def first_check(session: str | Path, scratch: Path) -> tuple[float, float]:
    """Seconds and peak MiB of a `check` with no derived data."""
    shutil.rmtree(scratch / "data", ignore_errors=True)
    return peak_mib([BIN / "loadbook", "check", session], scratch)


def start_up_s(scratch: Path) -> float:
    """The time of a `check` of one summary."""
    (scratch / "summary").mkdir(exist_ok=True)
    shutil.copy(EXAMPLE / "m1" / "summary.json", scratch / "summary")
    return wall_s([BIN / "loadbook", "check", "summary"], scratch, repeats=3)
