"""Each recording set on the clock of its runs, and the runs that its series then reach."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo

from analysis.phrases import listed
from analysis.session.evidence import zones
from analysis.session.evidence.clocks import doubt_zones
from analysis.session.evidence.series import Recording
from analysis.session.model import Run, Series, Span
from analysis.session.notes import Notes

_NO_ZONE = "the times name no zone, and no single zone makes them meet the load. Set `timezone` in the manifest"
_NO_RUN_CLOCK = "nothing says when the run started. Give it a `start` in the manifest"
_NO_TIMES = {
    "rounded": "the times were rounded, as a spreadsheet does. Use the original file",
    "none": "the samples have no times. Save the time with each",
}


def place(
    recordings: Sequence[Recording], runs: Sequence[Run], zone: tzinfo | None, zoneless: bool, notes: Notes
) -> tuple[list[Series], list[Series]]:
    """The series that are now on the runs' clock, and those of the runs' own files that cannot be set on it."""
    loose = [recording for recording in recordings if recording.clock != "exact"]
    moved, unplaced = _place_loose(loose, runs, None if zoneless else zone, notes)
    exact = [own if zoneless else _with_zone(own, runs) for own in recordings if own.clock == "exact"]
    doubt_zones({own.source for own in exact if own.zoneless != zoneless}, zoneless, notes)
    in_step = (own for own in exact if own.zoneless == zoneless and not _is_astray(own, runs, notes))
    return [*(series for own in in_step for series in own.series), *moved], unplaced


def with_series(run: Run, placed: Iterable[Series], unplaced: Iterable[Series], shared: Collection[str]) -> Run:
    """Give a run the series in its own files, and those in the `shared` files that reach it."""
    own = set(run.files)

    def reaches(series: Series) -> bool:
        if series.source not in shared or run.started_s is None:
            return series.source in own
        return series.times_s[0] < run.quiet_until_s and series.times_s[-1] >= run.started_s

    own_unplaced = tuple(series for series in unplaced if series.source in own)
    return replace(run, series=tuple(filter(reaches, placed)), unplaced=own_unplaced)


def _place_loose(
    recordings: Sequence[Recording], runs: Sequence[Run], zone: tzinfo | None, notes: Notes
) -> tuple[list[Series], list[Series]]:
    moved: list[Series] = []
    unplaced: list[Series] = []
    reasons: dict[str, list[str]] = defaultdict(list)
    for recording in recordings:
        owners = _owners(recording, runs)
        runs_s = _spans_s(owners or runs)
        offset_s = None
        if runs_s and owners and recording.clock == "elapsed":
            offset_s = -min(runs_s)[0]
        elif runs_s and recording.clock in ("local", "time of day"):
            offset_s = zones.offset_to_meet_s(recording.span_s, runs_s, zone, is_dated=recording.clock == "local")
        if offset_s is not None:
            moved += recording.moved(-offset_s)
        elif owners:
            unplaced += recording.series
            reasons[_NO_TIMES.get(recording.clock, _NO_ZONE if runs_s else _NO_RUN_CLOCK)].append(recording.source)
    for reason, sources in reasons.items():
        message = f"The timeline leaves out {listed(sources, 3)}: {reason}. Means and peaks are of the whole file."
        notes.doubt("not_on_timeline", message, sources=sources)
    return moved, unplaced


def _with_zone(recording: Recording, runs: Sequence[Run]) -> Recording:
    """Few people put a zone in a file's name, so such times take the one in which they begin with their run."""
    if not (recording.zoneless and recording.is_timed_by_names):
        return recording
    runs_s = _spans_s(_owners(recording, runs)) or _spans_s(runs)
    offset_s = zones.offset_between_s(recording.span_s[0], min(runs_s)[0]) if runs_s else None
    return recording if offset_s is None else Recording(recording.moved(-offset_s), zoneless=False)


def _is_astray(recording: Recording, runs: Sequence[Run], notes: Notes) -> bool:
    """Whether it fits its runs only once it is moved by a zone's offset. Either clock may be the wrong one."""
    owners = _owners(recording, runs) or runs
    runs_s = _spans_s(owners)
    offset_s = zones.wrong_offset_s(recording.span_s, runs_s) if runs_s else None
    if offset_s:
        message = (
            f"The times in {recording.source} are about {zones.apart(offset_s)} those of the load, so its series are "
            f"not used. One of the two looks like local time written with a Z. {zones.WRONG_Z_ADVICE}"
        )
        notes.doubt("time_zone_needed", message, owners[0].id if len(owners) == 1 else None, [recording.source])
    return bool(offset_s)


def _owners(recording: Recording, runs: Sequence[Run]) -> list[Run]:
    source = recording.source
    return [run for run in runs if source in run.files]


def _spans_s(runs: Iterable[Run]) -> list[Span]:
    return [(run.started_s, run.ended_s or run.started_s) for run in runs if run.started_s is not None]
