"""When each run happened: its times, its load window and its place in the session."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import tzinfo
from math import inf, isclose

from analysis.errors import InputError
from analysis.phrases import listed, runs_named
from analysis.readers.generators.report import Times
from analysis.readers.parsing.clock import parse_time
from analysis.session.evidence import zones
from analysis.session.folder import File, stated_in
from analysis.session.model import Run, Window
from analysis.session.notes import Notes

_OVERRUN = 1.1
"""Every loop ends a little after its plan. Within this, the planned duration is the figure that people know."""


def typed_time(text: str, zone: tzinfo | None, key: str) -> tuple[float, bool]:
    """A time from the manifest in Unix seconds, and whether it names no zone."""
    try:
        return parse_time(text, zone)
    except ValueError as error:
        raise InputError(f"The manifest's {key}: {str(error).rstrip('.')}.") from None


def on_generators_clock(run: Run, notes: Notes) -> Run:
    """The run, with its stated times moved back if they are a zone's offset from those that its generator logged."""
    logged_s = run.report.times.started_s if run.report else None
    if run.zoneless or logged_s is None or run.started_s is None:
        return run
    if not (offset_s := zones.offset_between_s(run.started_s, logged_s)):
        return run
    message = (
        f"The times stated for run {run.id} are {zones.apart(offset_s)} its load generator's own, as local times "
        f"written with a Z would be. They were moved to the generator's clock. {zones.WRONG_Z_ADVICE}"
    )
    notes.doubt("time_zone_needed", message, run.id)
    return replace(run, started_s=run.started_s - offset_s, ended_s=run.ended_s and run.ended_s - offset_s)


def is_zoneless(runs: Sequence[Run], notes: Notes) -> bool:
    """Whether most of the runs that have a clock name no zone."""
    timed = sum(run.started_s is not None for run in runs)
    zoneless = sorted(run.id for run in runs if run.zoneless)
    if 0 < len(zoneless) < timed:
        message = (
            f"The times of {runs_named(zoneless)} name no zone and the others' do, so the order of the runs may be "
            "wrong. They were read as UTC; set `timezone` in the manifest."
        )
        notes.doubt("time_zone_needed", message)
    return 2 * len(zoneless) > timed


def doubt_zones(sources: Collection[str], zoneless: bool, notes: Notes) -> None:
    """These files name a zone and the runs, being `zoneless`, do not, or the other way round."""
    if sources := sorted(sources):
        culprit = "The runs' times" if zoneless else f"The times in {listed(sources)}"
        message = (
            f"{culprit} name no zone, so {listed(sources) if zoneless else 'they'} cannot be matched to the runs. "
            "Set `timezone` in the manifest, such as UTC or Asia/Seoul."
        )
        notes.doubt("time_zone_needed", message, sources=sources)


def _overrun_s(run: Run) -> float | None:
    """How long looping users were at work, by Little's law, if their last iterations ended well after the plan."""
    report = run.report
    if not (report and run.duration_s and report.busy_users and report.users.peak) or run.is_open or report.dropped:
        return None
    whole_s, grace_s = report.times.duration_s or 0, report.plan.grace_s or 0
    # An iteration that outlasted the grace period is in no mean, but it kept its user at work for that long.
    outlasted = (report.interrupted or 0) if round(whole_s) >= run.duration_s + grace_s else 0
    at_work_s = min(whole_s, (whole_s * report.busy_users + outlasted * grace_s) / report.users.peak)
    return at_work_s if at_work_s > _OVERRUN * run.duration_s else None


def with_window(run: Run) -> Run:
    """From raw samples; else the planned duration with any overrun, up to the generator's end; else its whole run."""
    times = run.report.times if run.report else Times()
    whole_s = times.duration_s
    started_s, ended_s = run.started_s, run.ended_s
    if started_s is None and ended_s is None:
        started_s, ended_s = times.started_s, times.ended_s
    if whole_s and started_s is not None and ended_s is None:
        ended_s = started_s + whole_s
    elif whole_s and ended_s is not None and started_s is None:
        started_s = ended_s - whole_s
    elif not whole_s and started_s is not None and ended_s is not None:
        whole_s = ended_s - started_s

    window = None
    first_s, last_s = times.load_span_s or (0, 0)
    if (measured_s := last_s - first_s) > 0:
        # Samples find the window's ends only to the nearest iteration, or in CSV to the second.
        as_planned = run.duration_s and isclose(measured_s, run.duration_s, rel_tol=0.01, abs_tol=1.05)
        length_s = run.duration_s if run.duration_s and as_planned else measured_s
        window = Window(length_s, first_s, first_s + length_s, "samples")
    elif at_work_s := _overrun_s(run):
        window = Window(at_work_s, None if ended_s is None else ended_s - at_work_s, ended_s, "duration")
    elif length_s := min(filter(None, [run.duration_s, whole_s]), default=0):
        # The generator may stop early, and then its whole run is the most that the load can have lasted.
        planned = bool(run.duration_s and length_s >= 0.99 * run.duration_s)
        length_s = run.duration_s if run.duration_s and planned else length_s
        start_s = None if ended_s is None else ended_s - length_s
        is_load = planned or not (times.has_setup or run.duration_s)
        window = Window(length_s, start_s, ended_s, "duration" if is_load else "whole run")
    return replace(run, started_s=started_s, ended_s=ended_s, window=window)


def in_order(runs: Sequence[Run]) -> tuple[list[Run], bool]:
    """By the clock, and whether that placed every run. One with no clock follows the run listed before it."""
    times_s = [run.started_s if run.started_s is not None else run.ended_s for run in runs]
    if None in times_s and None not in (scraped_s := [_scraped_s(run) for run in runs]):
        times_s = scraped_s
    keys, last_s = [], -inf
    for position, time_s in enumerate(times_s):
        last_s = last_s if time_s is None else time_s
        keys.append((last_s, position))
    return [runs[position] for _, position in sorted(keys)], None not in times_s or len(runs) == 1


def _scraped_s(run: Run) -> float | None:
    """A scrape carries no time, but its process's start and uptime add up to one."""
    before = run.pair("scrape").before
    if not before:
        return None
    parts = [
        next(iter(before.values.get(metric, {}).values()), None) for metric in ("process.start_s", "process.uptime_s")
    ]
    return before.time_s if None in parts else sum(filter(None, parts))


def with_neighbours(runs: Sequence[Run], unclaimed: Sequence[File]) -> list[Run]:
    """Mark how far before and after each run the system had no other load, listed or not."""
    unlisted_s = (stated_in([file]).get("run.start_s") for file in unclaimed)
    starts_s = sorted(start_s for start_s in (*unlisted_s, *(run.started_s for run in runs)) if start_s is not None)
    placed = []
    for previous, run, following in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        if run.started_s is not None:
            later = bisect_right(starts_s, run.started_s)
            until_s = starts_s[later] if later < len(starts_s) else inf
            adjacent = not following or following.started_s is None or following.started_s <= until_s
            from_s = previous.ended_s if previous and previous.ended_s is not None else -inf
            run = replace(run, quiet_from_s=from_s, quiet_until_s=until_s, next_is_adjacent=adjacent)
        placed.append(run)
    return placed
