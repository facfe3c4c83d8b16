"""`loadbook check` beside importing pandas, and on 130 runs beside 13."""

import re
import shutil
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from timing import BIN, EXAMPLE, Row, first_check, wall_s

REPEATS = 3
ROUNDS = 9
"""Both sides take turns, since a shared machine's speed drifts by a tenth within seconds."""
CLOCK = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def measure(scratch: Path) -> Iterator[Row]:
    rounds = [_one_of_each(scratch) for _ in range(ROUNDS)]
    pandas_s, first_s, again_s = map(min, zip(*rounds, strict=True))
    yield Row("`check` of `lab-orders`, no derived data", first_s, "`import pandas`", pandas_s, 4)
    yield Row("`check` of `lab-orders`, again", again_s, "`import pandas`", pandas_s, 4)
    few_s, many_s = (first_check_s(repeated(scratch / f"x{times}", times), scratch) for times in (1, 10))
    yield Row("`check` of 130 runs, no derived data", many_s, "13 runs", few_s, 5)


def _one_of_each(scratch: Path) -> tuple[float, float, float]:
    pandas_s = wall_s([sys.executable, "-c", "import pandas"], scratch)
    first_s, _ = first_check(EXAMPLE, scratch)
    return pandas_s, first_s, wall_s([BIN / "loadbook", "check", EXAMPLE], scratch)


def first_check_s(session: Path, scratch: Path) -> float:
    return min(first_check(session, scratch)[0] for _ in range(REPEATS))


def repeated(target: Path, times: int) -> Path:
    """The example's runs over and over, an hour apart, with every file that they have."""
    shutil.copytree(EXAMPLE, target)
    for hours in range(1, times):
        for run in filter(Path.is_dir, EXAMPLE.iterdir()):
            # Raw samples carry their own clock, which would put the copy back among the originals.
            copy = shutil.copytree(run, target / f"{run.name}-{hours}", ignore=shutil.ignore_patterns("samples*"))
            for file in (*copy.glob("times.tsv"), *copy.glob("*drain.tsv")):
                file.write_text(later(file.read_text(), hours))
    return target


def later(text: str, hours: int) -> str:
    return CLOCK.sub(lambda time: (datetime.fromisoformat(time[0]) + timedelta(hours=hours)).isoformat(), text)
