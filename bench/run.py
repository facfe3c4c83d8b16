"""Print the benchmark table: `python bench/run.py [NAME...]`, where NAME is a `bench_NAME.py` here."""

import compileall
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from timing import ROOT

ONLY_BY_NAME = ("batch", "raw10")
"""Each takes several minutes."""


def main(names: list[str]) -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if set(names) - set(known):
        raise SystemExit(f"Choose among {', '.join(known)}.")
    compileall.compile_dir(ROOT / "src", quiet=1)  # as an installed package is
    print("| Measured | Loadbook | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|")
    for name in names or [name for name in known if name not in ONLY_BY_NAME]:
        started_s = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            for row in import_module(f"bench_{name}").measure(Path(scratch)):
                print(row, flush=True)
                if row.ratio > row.at_most:
                    print(f"That is over the goal of {row.at_most:g}×.", file=sys.stderr)
        print(f"{name} took {time.perf_counter() - started_s:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
