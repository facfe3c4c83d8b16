"""Putting a session together from its folder and manifest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.errors import InputError
from analysis.phrases import listed, runs_named
from analysis.readers.databases.engine import Engine
from analysis.readers.databases.engines import engine_on_disk, engines_in
from analysis.readers.generators.registry import usual_generator
from analysis.readers.metrics.pools import pool_kinds
from analysis.readers.sample import Labels
from analysis.session import names
from analysis.session.commits import with_commits
from analysis.session.discovery.grouping import Discovery, discover
from analysis.session.discovery.roster import Member, discovered_runs, entry_for, listed_runs
from analysis.session.evidence.clocks import in_order, typed_time, with_neighbours, with_window
from analysis.session.evidence.gather import Notes, banner_doubts, gather, threads_in
from analysis.session.evidence.guesses import guess_accepted, guess_plan, guess_unit
from analysis.session.evidence.meanings import with_meanings
from analysis.session.evidence.placing import place
from analysis.session.evidence.pools import with_pools
from analysis.session.evidence.scripts import with_scripts
from analysis.session.evidence.series import series_in, with_series
from analysis.session.evidence.session_lists import with_session_series
from analysis.session.evidence.tables import Row, Tables, read_tables
from analysis.session.evidence.unmapped import no_run_found
from analysis.session.evidence.zones import in_step, on_generators_clock, on_the_runs_clock
from analysis.session.folder import File, read_folder
from analysis.session.folder_names import session_name
from analysis.session.manifest.keys import Manifest
from analysis.session.manifest.loading import load_manifest, manifest_from
from analysis.session.model import FileWarning, Run, Series, Session, SessionEvent
from analysis.session.pattern import with_pattern
from analysis.session.provenance import describe_sources, digest, file_doubts, orphan_doubts, with_later_scrapes
from analysis.store.place import conversions_folder

_OWN_COUNTS = {"iterations", "accepted"}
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
    discovery = discover(files, manifest)
    run_ids = [run.id for run in manifest.runs] or [run.id for run in discovery.runs]
    tables = read_tables(manifest, folder, files, run_ids)
    notes = Notes(doubts=list(tables.doubts), guesses=list(tables.guesses))

    members = _members(manifest, folder, files, discovery, tables, notes)
    generator = usual_generator(reading for file in files for reading in file.readings)
    runs = [gather(member, tables.rows.get(member.entry.id, Row()), manifest, generator, notes) for member in members]
    runs = [run if run.id in notes.zoneless_runs else on_generators_clock(run, notes.doubts) for run in runs]
    runs, by_clock = in_order([with_window(run) for run in guess_plan(runs, notes.guesses)])
    order_is_known = by_clock or bool(manifest.runs) or not discovery.runs
    if not order_is_known:
        notes.guesses.append("Runs with no times were ordered by name. List them under `runs` if that is wrong.")
    runs = with_commits(with_pattern(runs, manifest.experiment.pattern), files, manifest)
    runs = with_neighbours(with_scripts(runs, notes.guesses), _unlisted_starts_s(files, runs))

    zoneless = _clock_is_zoneless(runs, notes)
    placed, runs = place(
        [file for file in files if file not in tables.files], runs, None if zoneless else manifest.zone, notes
    )
    series = in_step(_series(files, tables, manifest, runs, notes), runs, notes.doubts) + placed
    of_any_run = {file.name for run in discovery.runs for file in run.files}
    of_any_run |= {name for run in runs for name in (*run.files, *run.copies)}
    shared = [file for file in files if file.name not in of_any_run]
    runs = [_with_shared(run, series, shared, of_any_run) for run in runs]
    runs = _with_defaults(with_meanings(runs, manifest.metrics, notes.guesses, notes.doubts), files, notes)
    engine = _engine(files, notes)
    unit = guess_unit(runs, manifest)
    runs = with_session_series([replace(run, engine=engine, unit=unit) for run in runs], files)
    events = (*_logged_events(files, zoneless, notes), *_typed_events(manifest, runs, zoneless))
    shared_samples = tuple(
        (file.name, sample)
        for file in files
        for reading in file.readings
        for sample in reading.samples
        if sample.metric.startswith((*_SESSION_WIDE, engine.variable_prefix)) or engine.write_log.is_sized_by(sample)
    )
    session = Session(
        name=name,
        title=manifest.title or name,
        digest="",
        manifest=manifest.model_copy(update={"tables": tuple(tables.entries)}),
        runs=tuple(runs),
        series=tuple(series),
        shared_samples=shared_samples,
        events=events,
        guesses=tuple(dict.fromkeys(notes.guesses)),
        order_is_known=order_is_known,
        zoneless=zoneless,
    )
    sources = describe_sources(session, files, tables)
    doubted = {name for doubt in notes.doubts for name in doubt.sources}
    orphans = orphan_doubts([file for file in shared if file.name not in doubted])
    doubts = (*notes.doubts, *banner_doubts(runs), *orphans, *file_doubts(files, sources))
    session = replace(session, sources=with_later_scrapes(files, sources), doubts=tuple(dict.fromkeys(doubts)))
    return replace(session, digest=digest(session))


def _members(
    manifest: Manifest,
    folder: Path,
    files: Sequence[File],
    discovery: Discovery,
    tables: Tables,
    notes: Notes,
) -> list[Member]:
    if manifest.runs:
        members = listed_runs(manifest.runs, folder, files, discovery)
        if empty := [member.entry.id for member in members if not member.files and member.entry.id not in tables.rows]:
            raise InputError(f"Nothing in {folder} belongs to the manifest's run {empty[0]!r}. Give it `files`.")
        claimed = {file.name for member in members for file in member.files}
        notes.doubts += [doubt for doubt in discovery.doubts if claimed.isdisjoint(doubt.sources)]
        notes.doubts += _stray_rows(tables, discovery, members)
        return members
    members = discovered_runs(discovery)
    found = {member.entry.id for member in members}
    rows = {run_id: row for run_id, row in tables.rows.items() if run_id not in found}
    # Beside a generator's results, a row with no counts of its own is more likely a misspelt name than another run.
    own = [run_id for run_id, row in rows.items() if not found or row.cells.keys() & _OWN_COUNTS]
    roles = names.roles([*own, *found])
    members += [Member(entry_for(run_id), named_role=role) for run_id, role in zip(own, roles, strict=False)]
    if not members:
        raise no_run_found(folder, files, [doubt.message for doubt in tables.doubts])
    notes.doubts += _stray_rows(tables, discovery, members)
    notes.guesses += discovery.guesses
    notes.doubts += discovery.doubts
    if found:
        notes.guesses.append("Runs, and roles that no file states, come from the names of files and folders.")
    if tables.files and not manifest.tables:
        notes.guesses.append(
            f"{listed(sorted(file.name for file in tables.files))}: rows were matched to runs by name."
        )
    return members


def _engine(files: Sequence[File], notes: Notes) -> Engine:
    """The database that most files are about."""
    seen = Counter(engine for file in files for engine in engines_in(file.readings or file.content.readings))
    engine = max(seen, key=seen.__getitem__, default=None) or engine_on_disk(
        reading for file in files for reading in file.readings
    )
    if len(seen) > 1:
        notes.guesses.append(f"The files show {listed(other.name for other in seen)}. Only {engine.name} is measured.")
    return engine


def _stray_rows(tables: Tables, discovery: Discovery, members: Sequence[Member]) -> Iterator[FileWarning]:
    """Rows that are no run, listed or not."""
    known = {member.entry.id for member in members} | {run.id for run in discovery.runs}
    strays = [name for name, row in tables.rows.items() if name not in known and not row.cells.keys() & _OWN_COUNTS]
    if strays and discovery.runs:
        message = f"The table rows {listed(strays)} match no run, and are not used. Name the runs under `runs`."
        yield FileWarning("ambiguous_pairing", message, sources=tuple(sorted(file.name for file in tables.files)))


def _unlisted_starts_s(files: Sequence[File], runs: Sequence[Run]) -> list[float]:
    claimed = {name for run in runs for name in (*run.files, *run.copies)}
    return [
        sample.value
        for file in files
        if file.name not in claimed and file.format == "times"
        for reading in file.readings
        for sample in reading.samples
        if sample.metric == "run.start_s" and isinstance(sample.value, float)
    ]


def _clock_is_zoneless(runs: Sequence[Run], notes: Notes) -> bool:
    timed = sum(run.started_s is not None for run in runs)
    if 0 < len(notes.zoneless_runs) < timed:
        message = (
            f"The times of {runs_named(sorted(notes.zoneless_runs))} name no zone and the others' do, so the order of "
            "the runs may be wrong. They were read as UTC; set `timezone` in the manifest."
        )
        notes.doubts.append(FileWarning("time_zone_needed", message))
    return len(notes.zoneless_runs) * 2 > timed


def _series(
    files: Sequence[File], tables: Tables, manifest: Manifest, runs: Sequence[Run], notes: Notes
) -> list[Series]:
    zoneless = _clock_is_zoneless(runs, notes)
    found: list[tuple[Series, bool]] = []
    for file in (file for file in files if file not in tables.files):
        own = list(series_in(file, manifest.queues.backlog))
        # Few people put a zone in a file's name.
        if file.later and not zoneless and any(its_zoneless for _, its_zoneless in own):
            moved = on_the_runs_clock([series for series, _ in own], runs)
            own = [(series, False) for series in moved] if moved else own
        found += own
    found += tables.series
    _doubt_zones({series.source for series, its_zoneless in found if its_zoneless != zoneless}, zoneless, notes)
    return [series for series, its_zoneless in found if its_zoneless == zoneless]


def _doubt_zones(sources: Iterable[str], zoneless: bool, notes: Notes) -> None:
    if sources := sorted(sources):
        culprit = "The runs' times" if zoneless else f"The times in {listed(sources)}"
        message = (
            f"{culprit} name no zone, so {listed(sources) if zoneless else 'they'} cannot be matched to the runs. "
            "Set `timezone` in the manifest, such as UTC or Asia/Seoul."
        )
        notes.doubts.append(FileWarning("time_zone_needed", message, sources=tuple(sources)))


def _with_shared(run: Run, series: Sequence[Series], shared: Sequence[File], of_any_run: set[str]) -> Run:
    run = with_series(run, series, of_any_run)
    if run.threads or not run.load_span_s:
        return run
    start_s, end_s = run.load_span_s
    threads = (sample for sample in threads_in(shared) if sample.time and start_s <= sample.time <= end_s)
    return replace(run, threads=tuple(threads))


def _with_defaults(runs: Sequence[Run], files: Sequence[File], notes: Notes) -> list[Run]:
    runs = guess_accepted(runs, notes.guesses)
    uncounted = [run for run in runs if run.accepted_is_guessed and run.accepted_metric == "iterations"]
    typed = [run for run in uncounted if not run.report and "iterations" in run.cells]
    if ids := [run.id for run in typed if "accepted" not in (*run.cells, *run.cell_gaps)]:
        notes.guesses.append(
            f"Every iteration of {runs_named(ids)} was taken as accepted. Add an `accepted` column if not."
        )
    scraped = _scraped_series(runs)
    # Scrapes of one layout name the same pools.
    readings = {id(reading.layout or reading): reading for file in files for reading in file.content.readings}
    kinds = pool_kinds(readings.values())
    return [replace(run, scraped_series=scraped) for run in with_pools(runs, kinds, notes.guesses)]


def _scraped_series(runs: Sequence[Run]) -> dict[str, set[Labels]]:
    scraped: dict[str, set[Labels]] = {}
    for scrapes in (run.pair("scrape") for run in runs):
        for side in filter(None, (scrapes.before, scrapes.after)):
            for metric, series in side.values.items():
                scraped.setdefault(metric, set()).update(series)
    return scraped


def _logged_events(files: Sequence[File], zoneless: bool, notes: Notes) -> list[SessionEvent]:
    logs = [(file.name, reading) for file in files for reading in file.readings if reading.events]
    _doubt_zones({source for source, reading in logs if reading.zoneless != zoneless}, zoneless, notes)
    return [
        SessionEvent(event.kind, event.time if reading.zoneless == zoneless else None, None, event.note, source)
        for source, reading in logs
        for event in reading.events
    ]


def _typed_events(manifest: Manifest, runs: Sequence[Run], zoneless: bool) -> list[SessionEvent]:
    events = []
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
    return events
