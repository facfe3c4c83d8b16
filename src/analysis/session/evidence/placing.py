"""Series whose own clock does not say when they were taken, set on the clock of their runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from analysis.phrases import listed
from analysis.readers.sample import Clock
from analysis.session.evidence.gather import Notes
from analysis.session.evidence.series import loose_series_in
from analysis.session.evidence.zones import NEAR_S, OFFSETS_H
from analysis.session.folder import File
from analysis.session.model import FileWarning, Run, Series

_DAY_S = 86_400
_NO_ZONE = "the times name no zone, and no single zone makes them meet the load. Set `timezone` in the manifest"
_NO_RUN_CLOCK = "nothing says when the run started. Give it a `start` in the manifest"
_WHY_NOT: dict[Clock, str] = {
    "local": _NO_ZONE,
    "time of day": _NO_ZONE,
    "rounded": "the times were rounded, as a spreadsheet does. Use the original file",
    "none": "the samples have no times. Save the time with each",
}


def place(
    files: Sequence[File], runs: Sequence[Run], zone: tzinfo | None, notes: Notes
) -> tuple[list[Series], list[Run]]:
    """The series that could be placed, and the runs with those of their own that could not."""
    placed: list[Series] = []
    unplaced: dict[str, list[Series]] = defaultdict(list)
    reasons: dict[str, list[str]] = defaultdict(list)
    for file in files:
        for clock, found in loose_series_in(file):
            owners = [run for run in runs if file.name in run.files]
            shift_s = _shift_s(clock, found, owners or runs, zone) if owners or clock != "elapsed" else None
            if shift_s is not None:
                placed += [replace(own, times_s=tuple(time_s + shift_s for time_s in own.times_s)) for own in found]
            elif owners:
                unplaced[file.name] += found
                has_clock = any(run.started_s is not None for run in owners)
                reasons[_WHY_NOT[clock] if has_clock or clock in ("none", "rounded") else _NO_RUN_CLOCK] += [file.name]
    for reason, names in reasons.items():
        message = f"The timeline leaves out {listed(names, 3)}: {reason}. Means and peaks are of the whole file."
        notes.doubts.append(FileWarning("not_on_timeline", message, sources=tuple(names)))
    return placed, [
        replace(run, unplaced=tuple(series for name in run.files for series in unplaced.get(name, ()))) for run in runs
    ]


def _shift_s(clock: Clock, found: Sequence[Series], runs: Sequence[Run], zone: tzinfo | None) -> float | None:
    """What to add to the times. Of a local clock: the one zone's offset under which they meet a run."""
    spans_s = sorted((run.started_s, run.ended_s or run.started_s) for run in runs if run.started_s is not None)
    if not spans_s or clock in ("none", "rounded"):
        return None
    if clock == "elapsed":
        return spans_s[0][0]
    first_s, last_s = min(series.times_s[0] for series in found), max(series.times_s[-1] for series in found)
    shifts_s = [
        shift_s
        for shift_s in set(_possible_shifts_s(clock, spans_s[0][0], zone))
        if any(first_s + shift_s <= end_s and last_s + shift_s >= start_s for start_s, end_s in spans_s)
    ]
    if len(shifts_s) > 1:
        # A long recording meets the load in several zones, but was begun with it in only one.
        shifts_s = [shift_s for shift_s in shifts_s if abs(first_s + shift_s - spans_s[0][0]) <= NEAR_S]
    return shifts_s[0] if len(shifts_s) == 1 else None


def _possible_shifts_s(clock: Clock, start_s: float, zone: tzinfo | None) -> Iterator[float]:
    stated = datetime.fromtimestamp(start_s, zone).utcoffset() if zone else None
    offsets_s = [3600 * hours for hours in (0, *OFFSETS_H)] if stated is None else [stated.total_seconds()]
    midnights_s = [(start_s // _DAY_S + days) * _DAY_S for days in (-1, 0, 1)] if clock == "time of day" else [0]
    return (midnight_s - offset_s for midnight_s in midnights_s for offset_s in offsets_s)
