"""A run's series, packed small, for the list from which a reader adds them to the page's chart."""

from math import ceil
from typing import Any

import numpy as np

from analysis.formulas.episodes import Values
from analysis.measures.run_series import RunSeries, Track
from analysis.store.raw.course import Course

MOST_POINTS = 300
"""More would be closer together than a page can show."""
_MOST_VALUES, _MOST_SERIES = 600_000, 10_000
"""At four bytes a value and a hundred a name, the list stays under 4 MB."""
_LEVELS = 999
"""A value is one of this many steps between its series' least and most, which is finer than any panel."""


def titled(track: Track, name: str) -> str:
    return f"{name}, per second" if track.is_rate else name


def series_list(watched: RunSeries, course: Course) -> dict[str, Any]:
    """Those that vary come first. The more series there are, the fewer points each has."""
    varies = np.nanmax(watched.values, axis=1) > np.nanmin(watched.values, axis=1)
    rows = sorted(range(len(varies)), key=lambda row: (not varies[row], watched.tracks[row].name))[:_MOST_SERIES]
    steps = ceil(len(course.steps) / min(MOST_POINTS, _MOST_VALUES // len(rows)))
    starts = range(0, len(course.steps), steps)
    return {
        "seconds": [(start + min(start + steps, len(course.steps))) / 2 * course.step_s for start in starts],
        "tracks": [_packed(watched.tracks[row], extremes(watched.values[row], steps)) for row in rows],
    }


def extremes(values: Values, steps: int) -> Values:
    """Of every so many steps, the value that is furthest from the median, so that a spike or a dip survives."""
    groups = np.pad(values, (0, -len(values) % steps), constant_values=np.nan).reshape(-1, steps)
    furthest = np.nan_to_num(abs(groups - np.nanmedian(values)), nan=-1).argmax(axis=1)
    kept: Values = groups[range(len(groups)), furthest]
    return kept


def _packed(track: Track, values: Values) -> dict[str, Any]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    levels = np.nan_to_num((values - low) / (high - low or 1) * _LEVELS, nan=-1).round().astype(int)
    text = ",".join(str(level) if level >= 0 else "" for level in levels.tolist())
    return {"name": titled(track, track.label), "low": low, "high": high, "levels": _LEVELS, "values": text}
