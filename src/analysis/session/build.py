"""Putting a session together from its folder and manifest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.errors import InputError
from analysis.phrases import listed
from analysis.readers.databases.engine import Engine
from analysis.readers.databases.engines import engine_on_disk, engines_in
from analysis.readers.generators.registry import usual_generator
from analysis.readers.sample import Labels, Sample
from analysis.session.commits import with_commits
from analysis.session.discovery.grouping import discover
from analysis.session.evidence.clocks import in_order, is_zoneless, with_neighbours, with_window
from analysis.session.evidence.events import events_of
from analysis.session.evidence.gather import doubt_banners, gather
from analysis.session.evidence.guesses import guess_accepted, guess_plan, guess_unit
from analysis.session.evidence.meanings import with_meanings
from analysis.session.evidence.placing import place, with_series
from analysis.session.evidence.pools import with_pools
from analysis.session.evidence.roster import members_of
from analysis.session.evidence.scripts import with_scripts
from analysis.session.evidence.series import recordings_in
from analysis.session.evidence.session_lists import with_session_lists
from analysis.session.evidence.tables import read_tables
from analysis.session.folder import File, read_folder, readings_in
from analysis.session.folder_names import session_name
from analysis.session.manifest.keys import Manifest
from analysis.session.manifest.loading import load_manifest, manifest_from
from analysis.session.model import Run, Session
from analysis.session.notes import Notes
from analysis.session.pattern import with_pattern
from analysis.session.provenance import doubt_orphans, with_provenance
from analysis.store.place import conversions_folder

_SESSION_WIDE = ("disk.used_bytes", "disk.available_bytes", "query.rate_window_s", "cpu.limit_cores")


def read_session(folder: Path | str, manifest_file: Path | str | None = None, settings: Sequence[str] = ()) -> Session:
    """Read a session's folder. `settings` are `key=value` overrides of the manifest. Raises InputError."""
    folder = Path(folder)
    if not folder.is_dir():
        cause = "is a file. Give the folder that holds it" if folder.exists() else "does not exist. Check the path"
        raise InputError(f"The session folder {folder} {cause}.")
    name = session_name(folder)
    manifest = load_manifest(folder, Path(manifest_file) if manifest_file else None, settings)
    return _session(name, folder, manifest, read_folder(folder, manifest, conversions_folder(name)))


def read_file(file: Path, manifest_file: Path | None = None, settings: Sequence[str] = ()) -> Session:
    """A session of one load generator's result. Nothing beside it is read, not even a manifest. Raises InputError."""
    name, manifest = session_name(file), manifest_from(manifest_file, settings)
    files = read_folder(file.parent, manifest, conversions_folder(name), only=file)
    if not (files[0].is_result and files[0].readings):
        cause = files[0].problem.rstrip(".") or "is not a load generator's result"
        raise InputError(f"{file} {cause}. Give a run's summary, log or raw samples, or a session's folder.")
    return _session(name, file.parent, manifest, files)


def _session(name: str, folder: Path, manifest: Manifest, files: list[File]) -> Session:
    notes = Notes()
    discovery = discover(files, manifest)
    tables = read_tables(manifest, folder, files, [run.id for run in manifest.runs or discovery.runs], notes)
    members = members_of(manifest, folder, files, discovery, tables, notes)

    # Each run from its own files, and then its place among the others.
    generator = usual_generator(readings_in(files))
    runs = guess_plan([gather(member, manifest, generator, notes) for member in members], notes)
    runs, by_clock = in_order([with_window(run) for run in runs])
    order_is_known = by_clock or bool(manifest.runs) or not discovery.runs
    if not order_is_known:
        notes.guess("Runs with no times were ordered by name. List them under `runs` if that is wrong.")
    runs = with_commits(with_pattern(runs, manifest.experiment.pattern), files)
    claimed = {name for run in runs for name in (*run.files, *run.copies)}
    runs = with_neighbours(with_scripts(runs, notes), [file for file in files if file.name not in claimed])

    # What goes by the clock. The files of a run that the manifest leaves out are shared with no other.
    zoneless = is_zoneless(runs, notes)
    shared = {file.name for file in files} - claimed - {file.name for run in discovery.runs for file in run.files}
    recordings = [
        own for file in files if file not in tables.files for own in recordings_in(file, manifest.queues.backlog)
    ]
    series, unplaced = place([*recordings, *tables.recordings], runs, manifest.zone, zoneless, notes)
    runs = [with_series(run, series, unplaced, shared) for run in runs]

    # What all of the runs have in common.
    runs = with_pools(guess_accepted(with_meanings(runs, manifest.metrics, notes), notes), files, notes)
    engine, unit, scraped = _engine(files, notes), guess_unit(runs, manifest), _scraped_series(runs)
    runs = [replace(run, engine=engine, unit=unit, scraped_series=scraped) for run in runs]

    session = Session(
        name=name,
        manifest=manifest.model_copy(update={"tables": tuple(tables.entries)}),
        runs=tuple(with_session_lists(runs, files, shared)),
        series=tuple(series),
        shared_samples=tuple(_shared_samples(files, engine)),
        events=events_of(files, manifest, runs, zoneless, notes),
        order_is_known=order_is_known,
        zoneless=zoneless,
    )
    doubt_banners(runs, notes)
    doubt_orphans([file for file in files if file.name in shared], notes)
    return with_provenance(session, files, tables.files, notes)


def _engine(files: Sequence[File], notes: Notes) -> Engine:
    """The database that most files are about."""
    seen = Counter(engine for file in files for engine in engines_in(file.readings or file.content.readings))
    engine = max(seen, key=seen.__getitem__, default=None) or engine_on_disk(readings_in(files))
    if len(seen) > 1:
        notes.guess(f"The files show {listed(other.name for other in seen)}. Only {engine.name} is measured.")
    return engine


def _shared_samples(files: Sequence[File], engine: Engine) -> Iterator[tuple[str, Sample]]:
    prefixes = (*_SESSION_WIDE, engine.variable_prefix)
    for file in files:
        for sample in (sample for reading in file.readings for sample in reading.samples):
            if sample.metric.startswith(prefixes) or engine.write_log.is_sized_by(sample):
                yield file.name, sample


def _scraped_series(runs: Sequence[Run]) -> dict[str, set[Labels]]:
    scraped: dict[str, set[Labels]] = defaultdict(set)
    for side in (side for run in runs for side in run.pair("scrape").sides):
        for metric, series in side.values.items():
            scraped[metric].update(series)
    return dict(scraped)
