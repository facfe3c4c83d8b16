"""Runs as a history: in order, with one sitting's repeats as one night, in a series for each script and load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from statistics import median

from analysis.formulas.dated_names import build_in, commit_in, numbers_in, time_in
from analysis.measures.records import Key, Reading, Record

_PAUSE = timedelta(hours=4)
"""Repeats follow one another within minutes, or an hour or two. A schedule leaves longer."""
_ZONES = timedelta(days=1)
"""How far a date in a name may be from the clock's date in UTC."""


@dataclass(frozen=True, eq=False)
class Night:
    """The runs of one script at one load in one sitting."""

    runs: tuple[Record, ...]
    sitting: int
    """Its place in time, which nights of other series may share."""

    @property
    def run(self) -> str:
        return self.runs[0].id

    @property
    def commit(self) -> str | None:
        return self.runs[0].commit

    @cached_property
    def day(self) -> date | None:
        """The date in its name, which is how its owner knows it, or else its clock's."""
        first = self.runs[0]
        moment = time_in(first.name) or first.started
        return moment.date() if isinstance(moment, datetime) else moment

    @property
    def time(self) -> str | None:
        """In ISO 8601: its clock, unless its name gives another day."""
        started = self.runs[0].started
        if started and self.day and abs(started.date() - self.day) <= _ZONES:
            return started.isoformat(timespec="seconds")
        return self.day.isoformat() if self.day else None

    @cached_property
    def readings(self) -> dict[Key, Reading]:
        """The median of its sound runs."""
        sound = [run.readings() for run in self.runs if run.is_sound]
        if len(sound) == 1:
            return sound[0]
        repeats = {key: [own[key] for own in sound if key in own] for readings in sound for key in readings}
        return {key: Reading(*map(median, zip(*own, strict=True))) for key, own in repeats.items()}

    @property
    def is_gap(self) -> bool:
        return not self.readings


def series_of(records: Sequence[Record]) -> list[list[Night]]:
    """The nights of each script and load. A broken run that matches none is a gap in the series before it.

    Configurations that meet in one sitting are variants, and have a series each. One that follows another is a change.
    """
    sittings = list(_sittings(_in_order([record for record in records if record.role == "measured"])))
    series: list[dict[int, list[Record]]] = []
    models: list[Record] = []
    latest = 0
    for sitting, runs in enumerate(sittings):
        has_variants = len({run.configuration for run in runs}) > 1
        for run in runs:
            alike = (
                at
                for at, model in enumerate(models)
                if (not has_variants or model.configuration == run.configuration)
                and (model.is_like(run) or not (model.is_sound or sitting in series[at]))
            )
            is_stray = bool(series) and not run.is_sound and len(runs) == 1
            latest = next(alike, latest if is_stray else len(series))
            if latest == len(series):
                series.append({})
                models.append(run)
            elif run.is_sound:
                models[latest] = run
            series[latest].setdefault(sitting, []).append(run)
    return [[Night(tuple(runs), sitting) for sitting, runs in own.items()] for own in series]


def is_unordered(records: Sequence[Record]) -> bool:
    """Whether commits are all that tells some runs apart, since those come in no order."""
    return sum(bool(commit_in(run.name)) and not run.started and not numbers_in(run.name) for run in records) > 1


def _in_order(records: Sequence[Record]) -> list[Record]:
    """By the dates and then the numbers in their names. Those that have clocks then change places to follow them."""
    moments = [_moment(time_in(run.name) or run.started) for run in records]
    keys = [
        (moment if all(moments) else None, numbers_in(run.name)) for run, moment in zip(records, moments, strict=True)
    ]
    named = [records[at] for at in sorted(range(len(records)), key=keys.__getitem__)]
    clocks = [run.started for run in named if run.started]
    if len(set(clocks)) < len(clocks):  # copies of a file, whose clock says nothing of their nights
        return named
    clocked = iter(sorted((run for run in named if run.started), key=lambda run: run.started or 0))
    return [next(clocked) if run.started else run for run in named]


def _moment(when: date | None) -> datetime | None:
    return when if when is None or isinstance(when, datetime) else datetime.combine(when, time(), UTC)


def _sittings(records: Sequence[Record]) -> Iterator[list[Record]]:
    sitting: list[Record] = []
    for run in records:
        if sitting and _are_apart(sitting[-1], run):
            yield sitting
            sitting = []
        sitting.append(run)
    if sitting:
        yield sitting


def _are_apart(earlier: Record, later: Record) -> bool:
    """Whether they are of different builds, or their names or clocks have a pause between them."""
    marks = [(run.saved_in, run.commit, build_in(run.name)) for run in (earlier, later)]
    if any(None not in pair and pair[0] != pair[1] for pair in zip(*marks, strict=True)):
        return True
    first, second = _moment(time_in(earlier.name)), _moment(time_in(later.name))
    if not (first and second):
        first, second = earlier.started, later.started
    return bool(first and second and abs(second - first) > _PAUSE + timedelta(seconds=earlier.load.window_s or 0))
