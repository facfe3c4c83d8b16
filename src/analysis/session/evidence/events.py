"""What the logs and the manifest say happened, on the clock of the runs."""

from collections.abc import Sequence

from analysis.errors import InputError
from analysis.phrases import listed
from analysis.session.evidence.clocks import doubt_zones, typed_time
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest
from analysis.session.model import Run, SessionEvent
from analysis.session.notes import Notes


def events_of(
    files: Sequence[File], manifest: Manifest, runs: Sequence[Run], zoneless: bool, notes: Notes
) -> tuple[SessionEvent, ...]:
    """A logged event whose time cannot be compared with the runs' has none. A typed one raises InputError."""
    logs = [(file.name, reading) for file in files for reading in file.readings if reading.events]
    doubt_zones({source for source, reading in logs if reading.zoneless != zoneless}, zoneless, notes)
    events = [
        SessionEvent(event.kind, event.time if reading.zoneless == zoneless else None, None, event.note, source)
        for source, reading in logs
        for event in reading.events
    ]
    for event in manifest.events:
        time_s, its_zoneless = typed_time(event.at, manifest.zone, "`events`") if event.at else (None, zoneless)
        if its_zoneless != zoneless:
            raise InputError(
                f"The manifest's event at {event.at} cannot be placed, because "
                f"{'the times of the runs name' if zoneless else 'it names'} no zone. Set `timezone`, such as UTC."
            )
        if event.run and all(run.id != event.run for run in runs):
            raise InputError(
                f"The manifest has an event for the run {event.run!r}, but the runs are "
                f"{listed((run.id for run in runs), 20)}. Correct its `run`."
            )
        events.append(SessionEvent(event.kind, time_s, event.run, event.note, "manifest"))
    return tuple(events)
