"""When the load ran."""

from math import floor
from typing import TYPE_CHECKING

from analysis.readers.raw.database import mean, row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_JITTER_S = 0.02
"""How late a generator's timer may fire."""


def took_s(whole_seconds: bool) -> str:
    """SQL for how long before its stamp an iteration began, as finely as the stamps go."""
    return f"round(took_ms / 1000, {0 if whole_seconds else 6})"


def load_window(connection: "Connection", whole_seconds: bool) -> tuple[float, float] | None:
    """From the first iteration that was started or dropped, until the one after the last would have been due.

    One start a second, the last at 9 s, is a window of 10 s.
    """
    iterations = f"""
        SELECT time_s AS ended, ended - {took_s(whole_seconds)} AS begun
        FROM (FROM iterations UNION ALL BY NAME SELECT *, 0 AS took_ms FROM drops) WHERE stage IS NULL"""
    figures = f"count(*), min(begun), max(begun), max(ended), {mean('ended - begun')}"
    count, start_s, end_s, finish_s, mean_s = row(connection, f"SELECT {figures} FROM ({iterations})")
    if not count:
        query = "SELECT min(time_s), max(time_s) FROM samples WHERE scenario IS NOT NULL"
        start_s, end_s = row(connection, query)
    elif end_s - start_s <= 0.1 * (finish_s - start_s):
        end_s = finish_s  # every user ran once, so the load was the iterations themselves
    else:
        length_s = end_s - start_s
        gap_s = length_s / (count - 1)
        pause_s = _longest_pause_s(connection, iterations, end_s - 1.5 * mean_s)
        # The last start falls up to one gap before the scenario's end, which is nearly always a whole second.
        whole_s = floor(length_s + gap_s + _JITTER_S)
        if pause_s > max(1.5 * gap_s, mean_s / 2, 1 if whole_seconds else 0.1):
            end_s = min(end_s + pause_s, finish_s)  # looping users start in waves, and the last is load too
        elif whole_s and whole_s >= length_s - _JITTER_S:
            end_s = start_s + whole_s
    return (start_s, end_s) if start_s is not None and end_s > start_s else None


def _longest_pause_s(connection: "Connection", iterations: str, from_s: float) -> float:
    pauses = f"SELECT begun - lag(begun) OVER (ORDER BY begun) AS pause FROM ({iterations}) WHERE begun >= {from_s}"
    return float(row(connection, f"SELECT coalesce(max(pause), 0) FROM ({pauses})")[0])
