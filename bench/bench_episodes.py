"""Ranking 5,000 series over an hour at one a second, beside DuckDB's aggregate of the same Parquet.

`python bench/bench_episodes.py SERIES` tries another number of series.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from timing import Row, peak_mib, wall_s

SERIES, SECONDS, START_S = 5000, 3600, 1_700_000_000
EPISODES = [(900, 930), (2400, 2410)]
MEMORY_MIB, ALLOWED_S = 1024, 10
_AGGREGATE = """import duckdb
duckdb.sql("SELECT series, avg(value), stddev(value), max(value) FROM 'series.parquet' GROUP BY ALL").fetchall()
"""


def write(path: Path, count: int) -> None:
    """Counters, sawtooths and noise, a row group each. One gauge in the middle doubles in each episode."""
    chance, seconds = np.random.default_rng(0), np.arange(SECONDS)
    times = pa.array((START_S + seconds) * 10**6, pa.timestamp("us", "UTC"))
    schema = pa.schema({"series": pa.string(), "time": times.type, "value": pa.float64()})
    with pq.ParquetWriter(path, schema) as writer:
        for number in range(count):
            name, values = f"noise_{number}", chance.normal(100, 10, SECONDS)
            if number == count // 2:
                name = "culprit"
                for start, end in EPISODES:
                    values[start:end] *= 2
            elif number % 3 == 0:
                name, values = f"work_{number}_total", values.cumsum()
            elif number % 3 == 1:
                name, values = f"sawtooth_{number}", values / 100 + (seconds + number) % (5 + number % 200)
            writer.write_table(pa.table([pa.repeat(name, SECONDS), times, values], schema=schema))


def rank(path: Path) -> None:
    """Reads the series, and then aligns and ranks them as `check` does."""
    from analysis.formulas.episodes import Signals
    from analysis.measures.run_series import run_series
    from analysis.session.model import Series
    from analysis.store.raw.course import Course, Stretch

    file, names = pq.ParquetFile(path), {}
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, use_threads=False)
        name, times_s = rows["series"][0].as_py(), rows["time"].to_numpy().astype(np.int64) / 1e6
        names[Series(name, (), path.name, times_s, np.array(rows["value"]))] = name
    course = Course(START_S, SECONDS, 1, tuple(Stretch(second, second + 1) for second in range(SECONDS)))
    for moved in run_series(names, course).moved(EPISODES, Signals(1, *[np.ones(SECONDS)] * 7)):
        if [own.series for own in moved[:1]] != ["culprit"] or any("sawtooth" in own.series for own in moved[:3]):
            raise RuntimeError(f"The ranking is wrong: {[own.series for own in moved]}")


def measure(scratch: Path, count: int = SERIES) -> Iterator[Row]:
    write(scratch / "series.parquet", count)
    duckdb_s = wall_s([sys.executable, "-c", _AGGREGATE], scratch, repeats=2)
    ours_s, mib = peak_mib([sys.executable, Path(__file__).resolve(), "series.parquet"], scratch)
    what = f"Ranking {count:,} series over an hour"
    yield Row(what, ours_s, "DuckDB's aggregate of them", duckdb_s, round(max(5, ALLOWED_S / duckdb_s), 1))
    yield Row("Peak memory of that ranking", mib, "the limit", MEMORY_MIB, 1, "MiB")


if __name__ == "__main__":
    if sys.argv[1].isdecimal():
        with tempfile.TemporaryDirectory() as folder:
            print(*measure(Path(folder), int(sys.argv[1])), sep="\n")
    else:
        rank(Path(sys.argv[1]))
