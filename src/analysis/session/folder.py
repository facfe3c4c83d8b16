"""Every file in a session folder, read once."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath

from analysis.errors import InputError
from analysis.readers.files import UNKNOWN_FORMAT, is_note
from analysis.readers.generators.generator import Mark
from analysis.readers.generators.registry import (
    are_several_runs,
    generator_of,
    marks_agree,
    marks_of,
    users_part,
)
from analysis.readers.parsing.table import Sheet
from analysis.readers.sample import FileReading, Reading
from analysis.readers.translation import translated
from analysis.resources import REPORT_MARKER, WORKBOOK_MARKER
from analysis.session import names
from analysis.session.exporters import from_one_exporter
from analysis.session.manifest.keys import Manifest
from analysis.session.manifest.loading import NAMES as MANIFEST_NAMES
from analysis.session.reading import read_files
from analysis.store.raw import RawSamples, convert_together, open_raw, runs_in

_Marked = Sequence[tuple[str, Mapping[str, Mark]]]
"""The format and the marks of each output in a file."""
_MAX_PASTED = 500
"""Each is held against every other result, which beyond this takes minutes."""
MAX_FILES = 100_000
"""A larger folder is more likely a home directory than a session."""
MAX_DEPTH = 32
_LITTER = {"__pycache__", "__macosx", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True, eq=False)
class File:
    """A file under its name relative to the session folder."""

    name: str
    path: Path
    content: FileReading
    raw: RawSamples | None = None
    later: tuple[tuple[str, str], ...] = ()
    """The name and digest of each further file whose scrape it holds. See `scrape_files`."""

    @property
    def format(self) -> str | None:
        return self.content.readings[0].format if self.content.readings else None

    @property
    def is_result(self) -> bool:
        """Whether it holds a load generator's result, whole or not."""
        return any(map(generator_of, self.content.readings))

    @property
    def is_part(self) -> bool:
        """Whether it is one of several runs in a file."""
        return names.of_the_whole(self.name) != self.name

    @property
    def is_of_a_runs_ends(self) -> bool:
        """Whether it gives a run's times, or is named as a reading from before or after one."""
        return self.format == "times" or bool(names.phase(self.name))

    @property
    def given_name(self) -> str:
        """Its name, less what a load generator puts in the names of all its results."""
        return users_part(self.name, self.content.readings[0]) if self.content.readings else self.name

    @property
    def problem(self) -> str:
        """Why all or part of it cannot be used."""
        problems = (reading.problem for reading in self.content.readings if reading.problem)
        return self.content.reason or next(problems, "")

    @property
    def complaint(self) -> str:
        """Its problem as a clause that starts with its name."""
        return f"{self.name} {self.problem.rstrip('.') or UNKNOWN_FORMAT}"

    @property
    def tables(self) -> list[Sheet]:
        """Those that no reader took for a tool's output."""
        return [reading.table for reading in self.readings if reading.format == "table" and reading.table]

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        """Its whole outputs, in our vocabulary."""
        return tuple(
            translated(from_one_exporter(reading))
            for reading in self.content.readings
            if self.content.state == "read" and not reading.problem
        )


def readings_in(files: Iterable[File]) -> list[Reading]:
    return [reading for file in files for reading in file.readings]


def stated_in(files: Iterable[File]) -> dict[str, float]:
    """The numbers in the times files among these, by key."""
    samples = (sample for reading in readings_in(files) if reading.format == "times" for sample in reading.samples)
    return {sample.metric: sample.value for sample in samples if isinstance(sample.value, float)}


def read_folder(folder: Path, manifest: Manifest, derived: Path, only: Path | None = None) -> list[File]:
    """The folder's files by name, or `only` one. Hidden files, the manifest and our own output are not evidence."""
    entries: list[tuple[Path, str]] = []
    for entry in [(only, "")] if only else _walk(folder, (folder.resolve(),)):
        entries.append(entry)
        if len(entries) > MAX_FILES:
            raise InputError(
                f"{folder} holds more than {MAX_FILES:,} files, which is the limit. "
                "Point Loadbook at one session's folder."
            )
    paths = [path for path, skipped in entries if not skipped]
    contents = dict(zip(paths, read_files(paths, folder, manifest, derived), strict=True))
    convert_together([path for path in paths if contents[path].state == "bulk"], derived)
    later: dict[Path | None, list[tuple[str, str]]] = defaultdict(list)
    for path, content in contents.items():
        later[content.joined_to].append((_name(path, folder), content.digest))
    contents |= {path: FileReading("unknown", "", reason=skipped) for path, skipped in entries if skipped}
    files = (
        File(_name(path, folder), path, content, later=tuple(sorted(later[path])))
        for path, content in contents.items()
        if not content.joined_to
    )
    runs = sorted((run for file in files for run in _by_run(file, manifest.zone, derived)), key=lambda file: file.name)
    return _without_quotations(runs)


def matching(pattern: str, folder: Path, files: Sequence[File], key: str) -> list[File]:
    """The files that a manifest's pattern names. A folder stands for all that it holds."""
    # A name may hold what a pattern would take for a drive, a separator or a wildcard.
    if exact := _at_or_under({pattern}, files):
        return exact
    typed = PurePosixPath(unicodedata.normalize("NFC", pattern).replace("\\", "/"))
    if PureWindowsPath(pattern).anchor or ".." in typed.parts:
        raise InputError(f"The manifest's {key} names {pattern!r}. Paths must stay inside the session folder.")
    if not typed.parts:
        return list(files)
    found = _at_or_under({str(typed)}, files)
    if not found:
        wildcard = "/".join(part if part == "**" else part.replace("**", "*") for part in typed.parts)
        matched = {_name(path, folder) for path in folder.glob(wildcard)}
        # `r1*` means run 1 and not run 10 too, unless that is all there is.
        start = wildcard.partition("*")[0]
        longer = {name for name in matched if re.match(rf"{re.escape(start)}(?<=\d)\d", name)}
        found = _at_or_under(matched - longer or matched, files)
    if not found:
        raise InputError(
            f"The manifest's {key} names {pattern!r}, which matches no file in {folder}. "
            "Patterns are relative to the session folder; correct it or remove it."
        )
    return found


def _at_or_under(wanted: set[str], files: Sequence[File]) -> list[File]:
    folders = tuple("" if name == "." else f"{name}/" for name in wanted)
    return [
        file for file in files if {file.name, names.of_the_whole(file.name)} & wanted or file.name.startswith(folders)
    ]


def _without_quotations(files: Sequence[File]) -> list[File]:
    """A note adds no run with a result that a file has too, or that a note nearer to the runs has."""
    originals = [file for file in files if file.is_result and not is_note(file.path.name)]
    notes = [file for file in files if file.is_result and is_note(file.path.name)]
    pasted = Counter(file.path for file in notes)
    if len(notes) > _MAX_PASTED:
        raise InputError(
            f"The notes in this folder hold {len(notes):,} results, and the limit is {_MAX_PASTED:,}. "
            "Point Loadbook at a part of it."
        )
    marks = {
        file: [(own.format, marks_of(own)) for own in file.content.readings] for file in (*originals, *notes) if notes
    }
    quoting = {}
    for note in sorted(notes, key=lambda note: (pasted[note.path], note.path.stem.lower() == "readme")):
        others = (file for file in originals if file.path != note.path)
        if original := next((file for file in others if _quotes(marks[note], marks[file])), None):
            content = FileReading("unknown", note.content.digest, reason=f"quotes the result in {original.name}")
            quoting[note] = replace(note, content=content)
        else:
            originals.append(note)
    return [quoting.get(file, file) for file in files]


def _quotes(note: _Marked, file: _Marked) -> bool:
    """Text is quoted to the digit, while another format of the run is rounded otherwise."""
    return all(any(marks_agree(own, its, exactly=ours == theirs) for theirs, its in file) for ours, own in note)


def _name(path: Path, folder: Path) -> str:
    # One spelling on every system, so that the digest does not depend on where the folder is.
    relative = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", relative)


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[tuple[Path, str]]:
    """Each path, with the reason if it must not be opened."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        if len(ancestors) == 1:
            raise InputError(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from None
        yield folder, f"cannot be listed ({error.strerror})"
        return
    for entry in entries:
        path, name = Path(entry.path), entry.name.lower()
        if name.startswith((".", "~$")) or name in _LITTER or (len(ancestors) == 1 and name in MANIFEST_NAMES):
            continue
        if entry.is_symlink() and not path.exists():
            yield path, "is a link that leads nowhere"
        elif entry.is_file():
            yield path, ""
        elif not entry.is_dir():
            yield path, "is not a regular file"
        elif _holds_no_evidence(path):
            continue
        elif entry.is_symlink() and _repeats(path.resolve(), ancestors):
            yield path, "is a link to a folder that is already read"
        elif len(ancestors) > MAX_DEPTH:
            yield path, f"is nested more than {MAX_DEPTH} folders deep, which is the limit"
        else:
            yield from _walk(path, (*ancestors, path.resolve()))


def _repeats(target: Path, ancestors: tuple[Path, ...]) -> bool:
    return any(target.is_relative_to(seen) or seen.is_relative_to(target) for seen in ancestors)


def _holds_no_evidence(folder: Path) -> bool:
    """Whether it is our own output, or a Python environment under any name."""
    return folder.absolute().parts[-2:] == ("data", "derived") or any(
        os.path.lexists(folder / marker) for marker in (REPORT_MARKER, WORKBOOK_MARKER, "pyvenv.cfg", "conda-meta")
    )


def _by_run(file: File, zone: tzinfo | None, derived: Path) -> list[File]:
    """The file with its raw samples converted. One that holds several runs gives `name#run1`, `name#run2` and so on."""
    content = file.content
    results = list(filter(generator_of, content.readings))
    if content.state == "bulk":
        try:
            raws = runs_in(open_raw(file.path, content.readings[0].format, derived), zone)
        except ValueError as error:
            return [replace(file, content=replace(content, state="unreadable", reason=str(error)))]
        runs = [replace(file, content=FileReading("read", raw.digest, (raw.summary,)), raw=raw) for raw in raws]
    elif len(results) > 1 and are_several_runs(results, in_note=is_note(file.path.name)):
        runs = [
            replace(file, content=replace(content, digest=f"{content.digest}-{n}", readings=(reading,)))
            for n, reading in enumerate(results)
        ]
    else:
        return [file]
    parts = names.of_the_parts(file.name, [run.content.readings[0] for run in runs])
    if len(runs) == 1:
        return runs
    runs = [replace(run, name=name) for run, name in zip(runs, parts, strict=True)]
    if len(results) < len(content.readings):
        reason = "holds other outputs among several runs' results; save those beside their own run"
        runs.append(replace(file, content=FileReading("unknown", content.digest, reason=reason)))
    return runs
