"""What every benchmark needs: timing a command, and printing a ratio beside its target."""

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


class Row(NamedTuple):
    """One measurement beside its peer, both from the same run of the benchmark."""

    what: str
    ours: float
    peer: str
    theirs: float
    at_most: float
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        missed = "" if ratio <= self.at_most else " (missed)"
        return (
            f"| {self.what} | {self.ours:.3g} {self.unit} | {self.peer} | {self.theirs:.3g} {self.unit} "
            f"| {ratio:.3g}× | {self.at_most:g}×{missed} |"
        )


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
