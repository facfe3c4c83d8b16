"""What became of each file, and the digest of everything that a result rests on."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from analysis.phrases import listed
from analysis.session import names
from analysis.session.evidence.gather import times_in
from analysis.session.evidence.pairs import is_snapshot
from analysis.session.folder import File
from analysis.session.model import Session, Source, counts_requests
from analysis.session.notes import Notes

_RUN_SETTINGS = (
    "id", "role", "group", "rate_per_s", "duration_s", "accepted_metric", "latency_metric", "pool_name",
    "pool_size", "baseline_per_order", "started_s", "ended_s",
)  # fmt: skip


def with_provenance(session: Session, files: Sequence[File], tables: Collection[File], notes: Notes) -> Session:
    """The session with what became of each file, all that was noticed, and its digest."""
    described = _describe_sources(session, files, tables)
    _doubt_files(described, {run.id for run in session.runs if run.raw and counts_requests([run])}, notes)
    # Each scrape that was joined to an earlier one shares its fate.
    later = [own._replace(path=name, digest=digest) for file, own in described.items() for name, digest in file.later]
    session = replace(
        session,
        sources=tuple(sorted([*described.values(), *later], key=lambda source: source.path)),
        guesses=tuple(dict.fromkeys(notes.guesses)),
        doubts=tuple(dict.fromkeys(notes.doubts)),
    )
    return replace(session, digest=_digest(session))


def _describe_sources(session: Session, files: Sequence[File], tables: Collection[File]) -> dict[File, Source]:
    """Each file as used, unused or unreadable, with the reason."""
    owners = {name: run.id for run in session.runs for name in run.files}
    copies = {copy: original for run in session.runs for copy, original in run.copies.items()}
    commits = {run.commit_source for run in session.runs}
    used = {file.name for file in tables} | {source for source, _ in session.shared_samples}
    used |= {event.source for event in session.events}
    used |= {series.source for series in session.series if series.metric == "disk.used_bytes"}
    lost: set[str] = set()
    for run in session.runs:
        used.update(series.source for series in (*run.series, *run.unplaced))
        used.update(run.report.sources if run.report else ())
        lost.update(run.report_gap.sources if run.report_gap else ())
        for pair in run.pairs.values():
            used.update(pair.sources)
            lost.update(name for gap in pair.damaged.values() if gap.state == "unreadable" for name in gap.sources)

    def describe(file: File) -> Source:
        run, digest = owners.get(file.name), file.content.digest
        if file.name in copies:
            return Source(file.name, file.format, "unused", None, f"it only repeats {copies[file.name]}", digest)
        if file.name in commits:
            return Source(file.name, "commit", "used", run, "", digest)
        of_the_server = any(
            reading.topic and reading.topic.subject == "database" and not reading.family for reading in file.readings
        )
        # An empty file that belongs to no run, such as a shell's redirection, was never evidence.
        damaged = file.name in lost or (file.content.state == "unreadable" and (file.format or run))
        if damaged and not file.readings and file not in tables:
            return Source(file.name, file.format, "unreadable", run, file.problem or "not in a known format", digest)
        if file.name in used or (run and any(times_in(file, run))) or of_the_server:
            return Source(file.name, file.format or "table", "used", run, file.problem, digest)
        return Source(file.name, file.format, "unused", None, _why_unused(file, run), digest)

    return {file: describe(file) for file in files}


def _why_unused(file: File, run: str | None) -> str:
    if not file.readings:
        return file.problem or "no reader knows it"
    if file.format == "table" and not file.readings[0].samples:
        return "no column is mapped; name it under `tables`"
    if run and file.format == "timestamp":
        return "its name does not say that it is the run's start or end"
    if run:
        return "nothing says when in the run it was taken"
    return "it belongs to no run"


def _doubt_files(sources: Mapping[File, Source], logged: Collection[str], notes: Notes) -> None:
    """Damaged files, and the readers' warnings. Those on a summary do not matter in the runs that are `logged`."""
    warned: dict[str, list[Source]] = defaultdict(list)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for source in sources.values():
        alike[source.use, source.note].append(source.path)
    for file, source in sources.items():
        if source.use == "unreadable" and len(same := alike[source.use, source.note]) > 1:
            # Files with the same fault share one warning, so that they do not bury the others.
            if file.name == same[0]:
                message = f"{file.complaint}. The same goes for {listed(same[1:], 3)}. No value is taken from them."
                notes.doubt("unreadable_file", message, sources=same)
        elif source.use == "unreadable" or (source.use == "used" and source.note):
            message = f"{file.complaint}. No value is taken from {'it' if source.use == 'unreadable' else 'that part'}."
            notes.doubt("unreadable_file", message, source.run, [file.name])
        is_superseded = source.run in logged and file.is_result and not file.raw
        if not is_superseded and (source.use == "used" or not any(reading.samples for reading in file.readings)):
            for warning in (warning for reading in file.readings for warning in reading.warnings):
                warned[warning].append(source)
    for warning, about in warned.items():
        paths = tuple(dict.fromkeys(source.path for source in about))
        message = f"{listed(paths, 3)}: {warning.rstrip('.')}."
        notes.doubt("file_warning", message, about[0].run if len(paths) == 1 else None, paths)


def doubt_orphans(shared: Sequence[File], notes: Notes) -> None:
    """Opening and closing readings among the files that belong to no run, unless they are doubted already."""
    doubted = {name for doubt in notes.doubts for name in doubt.sources}
    orphans = [
        file.name
        for file in shared
        if file.name not in doubted
        if any((reading.phase or names.phase(file.name)) and is_snapshot(reading) for reading in file.readings)
    ]
    if orphans:
        message = (
            f"Nothing says which run {listed(orphans, 4)} came before or after, so no difference is taken from "
            f"{'it' if len(orphans) == 1 else 'them'}. Put the run's name in each file's, or list them under its "
            "`files`."
        )
        notes.doubt("ambiguous_pairing", message, sources=orphans)


def _digest(session: Session) -> str:
    """Of the evidence's content and the settings as they apply, so a manifest from `init` leaves it unchanged."""
    settings = session.settings
    for key in ("load", "pool", "runs", "experiment", "history"):
        del settings[key]
    # `init` writes the factors that the paths gave, and the paths are among the evidence.
    wanted = {"experiment": {"pattern", "baseline", "conditions"}, "history": {"accept"}}
    for section in session.manifest.model_dump(include=wanted, exclude_defaults=True).values():
        settings |= section
    runs = [[getattr(run, key) for key in _RUN_SETTINGS] for run in session.runs]
    evidence = [(source.path, source.run, source.digest) for source in session.sources if source.use != "unused"]
    return hashlib.sha256(json.dumps([settings, runs, evidence], sort_keys=True).encode()).hexdigest()
