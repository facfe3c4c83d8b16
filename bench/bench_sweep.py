"""A first `check` of 500 small JTL runs, beside one DuckDB query for each file's figures by endpoint and by second."""

import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from timing import Row, first_check, wall_s

RUNS, REQUESTS = 500, 2000
CPU_S, MEMORY_MIB = 30, 600
_USERS, _POOLS, _LABELS = (10, 20, 40, 80, 160), 10, ("home", "search", "item", "cart", "pay")
_HEADER = "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,bytes,grpThreads,allThreads"
_BY_HAND = """import duckdb; duckdb.sql('''
    SELECT filename, label, timeStamp // 1000 AS second, count(*), count_if(NOT success), max(allThreads),
        avg(elapsed), quantile_cont(elapsed, [0.5, 0.9, 0.95, 0.99])
    FROM read_csv('sweep/**/*.jtl') GROUP BY filename, GROUPING SETS ((), label, second)''').fetchall()"""


def measure(scratch: Path) -> Iterator[Row]:
    write(scratch / "sweep", RUNS)
    started_s = _cpu_s()
    _, peak_mib = first_check("sweep", scratch)
    checked_s = _cpu_s()
    wall_s([sys.executable, "-c", _BY_HAND], scratch)
    what, check_s = f"CPU time of a first `check` of {RUNS} small JTL runs", checked_s - started_s
    # The query neither tells sub-results from requests, nor keeps Parquet, nor judges and ranks the runs.
    yield Row(what, check_s, "one DuckDB query", _cpu_s() - checked_s, 20)
    yield Row(what, check_s, "the limit", CPU_S, 1)
    yield Row(f"Peak memory of {RUNS} small JTL runs", peak_mib, "the limit", MEMORY_MIB, 1, "MiB")


def write(folder: Path, runs: int) -> None:
    """A minute each, one after another: five loads for each of ten pool sizes, repeated."""
    chance = Random(1)
    for run in range(runs):
        users, cell = _USERS[run % len(_USERS)], run // len(_USERS)
        path = folder / f"pool={4 + 4 * (cell % _POOLS)}" / f"users={users}" / f"rep{cell // _POOLS + 1}.jtl"
        requests = REQUESTS + chance.randrange(-50, 50)
        rows = (
            f"{1_800_000_000_000 + 120_000 * run + 60_000 * n // requests},{round(20 + chance.expovariate(1 / 50))},"
            f"/{chance.choice(_LABELS)},200,OK,Shop 1-{n % users + 1},text,true,900,{users},{users}"
            for n in range(requests)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([_HEADER, *rows, ""]))


def _cpu_s() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
