"""When the load ran, and which of its iterations never finished. k6 stamps an iteration as it ends."""

from math import floor
from typing import TYPE_CHECKING

from analysis.store.raw.database import row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_JITTER_S = 0.02


def load_window(connection: "Connection", whole_seconds: bool) -> tuple[float, float] | None:
    """From the first iteration that was started or dropped, until the one after the last would have been due.

    One start a second, the last at 9 s, is a window of 10 s.
    """
    took_s = f"round(if(metric = 'iteration_duration', value / 1000, 0), {0 if whole_seconds else 6})"
    iterations = f"""
        SELECT time_us / 1e6 AS ended, ended - {took_s} AS begun FROM points JOIN tag_sets USING (instance, tag_set)
        WHERE metric IN ('iteration_duration', 'dropped_iterations') AND stage IS NULL"""
    figures = "count(*), min(begun), max(begun), max(ended), avg(ended - begun)"
    count, start_s, end_s, finish_s, mean_s = row(connection, f"SELECT {figures} FROM ({iterations})")
    if not count:
        query = "SELECT min(time_s), max(time_s) FROM samples WHERE scenario IS NOT NULL"
        start_s, end_s = row(connection, query)
    elif end_s - start_s <= 0.1 * (finish_s - start_s):
        end_s = finish_s  # every VU ran once, so the load was the iterations themselves
    else:
        length_s = end_s - start_s
        gap_s = length_s / (count - 1)
        pause_s = _longest_pause_s(connection, iterations, end_s - 1.5 * mean_s)
        # The last start falls up to one gap before the scenario's end, which is nearly always a whole second.
        whole_s = floor(length_s + gap_s + _JITTER_S)
        if pause_s > max(1.5 * gap_s, mean_s / 2, 1 if whole_seconds else 0.1):
            end_s = min(end_s + pause_s, finish_s)  # looping VUs start in waves, and the last is load too
        elif whole_s and whole_s >= length_s - _JITTER_S:
            end_s = start_s + whole_s
    return (start_s, end_s) if start_s is not None and end_s > start_s else None


def _longest_pause_s(connection: "Connection", iterations: str, from_s: float) -> float:
    # The condition on time_us lets DuckDB skip all but the end of the file.
    late = f"{iterations} AND time_us >= {floor(from_s * 1e6)}"
    pauses = f"SELECT begun - lag(begun) OVER (ORDER BY begun) AS pause FROM ({late}) WHERE begun >= {from_s}"
    return float(row(connection, f"SELECT coalesce(max(pause), 0) FROM ({pauses})")[0])


def interrupted(connection: "Connection") -> int | None:
    """Iterations that k6 cut off as their scenario ended, or None where the samples cannot tell.

    k6 writes `data_sent` once for every iteration that it began, and `iterations` only for those that finished.
    """
    scenarios = """
        SELECT instance, scenario, count_if(metric = 'data_sent') - count_if(metric = 'iterations') AS surplus,
            max(time_us) FILTER (metric = 'iterations') AS last_us
        FROM points JOIN tag_sets USING (instance, tag_set)
        WHERE metric IN ('data_sent', 'iterations') AND scenario IS NOT NULL GROUP BY ALL"""
    connection.execute(f"CREATE TABLE scenarios AS {scenarios}")
    fewest, surplus = row(connection, "SELECT min(surplus), sum(surplus) FROM scenarios")
    if fewest is None or fewest < 0:
        return None
    if not surplus:
        return 0
    (at_the_end,) = row(
        connection,
        """SELECT count(*) FROM points JOIN tag_sets USING (instance, tag_set) JOIN scenarios USING (instance, scenario)
        WHERE metric = 'data_sent' AND time_us > last_us""",
    )
    return int(surplus) if at_the_end == surplus else None
