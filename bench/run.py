"""Print the benchmark table: `python bench/run.py [NAME...]`, where NAME is a `bench_NAME.py` here."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path


def main(names: list[str]) -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Measured | Loadbook | Beside | Its figure | Ratio | At most |\n|---|--:|---|--:|--:|--:|")
    for name in names or known:
        with tempfile.TemporaryDirectory() as scratch:
            for row in import_module(f"bench_{name}").measure(Path(scratch)):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
