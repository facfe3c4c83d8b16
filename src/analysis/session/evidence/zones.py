"""Local times that were written with a `Z`, as `date +%FT%TZ` does without `-u`.

Nothing in such a file gives it away. Another clock does: the two differ by just what a time zone's offset can be.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from analysis.session.model import FileWarning, Run, Series

OFFSETS_H = (*range(-12, 0), *range(1, 15), -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
NEAR_S = 300
"""How long before or after a run its sampling may begin."""
_ADVICE = "Write times with `date -u`. For these, remove the Z and set `timezone` in the manifest."


def on_generators_clock(run: Run, doubts: list[FileWarning]) -> Run:
    """The run, with its stated times moved back if they are a zone's offset from those that its generator logged."""
    logged_s = run.report.times.started_s if run.report else None
    if logged_s is None or run.started_s is None:
        return run
    offset_h = _offset_h(run.started_s, logged_s, logged_s)
    if offset_h is None:
        return run
    message = (
        f"The times stated for run {run.id} are {_apart(offset_h)} its load generator's own, as local times written "
        f"with a Z would be. They were moved to the generator's clock. {_ADVICE}"
    )
    doubts.append(FileWarning("time_zone_needed", message, run.id))
    return replace(
        run, started_s=run.started_s - 3600 * offset_h, ended_s=run.ended_s and run.ended_s - 3600 * offset_h
    )


def in_step(series: Sequence[Series], runs: Sequence[Run], doubts: list[FileWarning]) -> list[Series]:
    """The series, less those of files that fit their runs only once they are moved by a zone's offset."""
    by_file: dict[str, list[Series]] = defaultdict(list)
    for track in series:
        by_file[track.source].append(track)
    astray = set()
    for name, own in by_file.items():
        owners = [run for run in runs if name in run.files] or runs
        spans_s = [(run.started_s, run.ended_s or run.started_s) for run in owners if run.started_s is not None]
        first_s, last_s = min(series.times_s[0] for series in own), max(series.times_s[-1] for series in own)
        if spans_s and (offset_h := _misplaced_by_h(first_s, last_s, spans_s)):
            message = (
                f"The times in {name} are about {_apart(offset_h)} those of the load, so its series are not used. "
                f"One of the two looks like local time written with a Z. {_ADVICE}"
            )
            doubts.append(FileWarning("time_zone_needed", message, owners[0].id if len(owners) == 1 else None, (name,)))
            astray.add(name)
    return [track for track in series if track.source not in astray]


def on_the_runs_clock(series: Sequence[Series], runs: Sequence[Run]) -> list[Series] | None:
    """One file's series, whose times name no zone, moved by the only offset that has them begin with its run."""
    starts_s = [
        run.started_s
        for run in runs
        if run.started_s is not None and any(track.source in run.files for track in series)
    ] or [run.started_s for run in runs if run.started_s is not None]
    if not (series and starts_s):
        return None
    first_s, start_s = min(track.times_s[0] for track in series), min(starts_s)
    offset_h = 0 if abs(first_s - start_s) <= NEAR_S else _offset_h(first_s, start_s, start_s)
    if offset_h is None:
        return None
    moved = cache(lambda times_s: tuple(time_s - 3600 * offset_h for time_s in times_s))
    return [replace(track, times_s=moved(track.times_s)) for track in series]


def _misplaced_by_h(first_s: float, last_s: float, spans_s: Sequence[tuple[float, float]]) -> float | None:
    """The offset that would make a file begin with the first run, unless it makes sense where it is."""
    (start_s, first_end_s), end_s = min(spans_s), max(end_s for _, end_s in spans_s)
    if any(since_s - NEAR_S <= first_s <= until_s + NEAR_S for since_s, until_s in spans_s):
        return None
    if first_s < start_s and last_s >= end_s:
        return None
    offset_h = _offset_h(first_s, start_s, start_s) or _offset_h(first_s, start_s, first_end_s)
    if offset_h is None or not any(first_s <= until_s and last_s >= since_s for since_s, until_s in spans_s):
        return offset_h
    # It does meet some run, so both of its ends must speak for the move.
    return offset_h if end_s - NEAR_S <= last_s - 3600 * offset_h <= end_s + 3 * NEAR_S else None


def _offset_h(time_s: float, from_s: float, until_s: float) -> float | None:
    """The zone's offset that, taken from a time, brings it near to a span."""
    return next((hours for hours in OFFSETS_H if from_s - NEAR_S <= time_s - 3600 * hours <= until_s + NEAR_S), None)


def _apart(offset_h: float) -> str:
    return f"{abs(offset_h):g} h {'ahead of' if offset_h > 0 else 'behind'}"
