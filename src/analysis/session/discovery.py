"""Which files make up which run: each k6 result anchors one, and its neighbours attach by stem or folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from analysis.phrases import listed
from analysis.session import names
from analysis.session.folder import File
from analysis.session.k6 import same_execution
from analysis.session.model import Doubt


@dataclass(eq=False)
class Found:
    """The files that seem to be one run."""

    home: str
    stem: str
    files: list[File] = field(default_factory=list)
    id: str = ""

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.home, self.stem]))


@dataclass
class Discovery:
    runs: list[Found]
    guesses: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def discover(files: Sequence[File]) -> Discovery:
    """Group the files into runs with distinct ids. A file that fits no run belongs to the whole session."""
    discovery = Discovery(_anchors(files))
    _join_instances(discovery, files)
    anchored = {file for run in discovery.runs for file in run.files}
    others = [file for file in files if file not in anchored]
    discovery.runs += _without_result(others, discovery.runs)
    _name(discovery.runs)
    anchored = {file for run in discovery.runs for file in run.files}
    owners = _Owners(discovery.runs)
    for file in others:
        candidates = [] if file in anchored else owners.of(file)
        if len(candidates) == 1:
            candidates[0].files.append(file)
        elif candidates and file.readings:
            message = (
                f"{file.name} could belong to {listed((run.id for run in candidates), last='or')}, so no run has it. "
                "Move it beside its run's k6 result, or list it under that run's `files` in the manifest."
            )
            discovery.doubts.append(Doubt("ambiguous_pairing", message, sources=(file.name,)))
    return discovery


def _anchors(files: Sequence[File]) -> list[Found]:
    results = [file for file in files if file.is_k6]
    shapes = {_shape(file) for file in results}
    by_place: dict[tuple[str, tuple[str, ...]], Found] = {}
    for file in files:
        # An empty or garbled file is a lost result if it is named like the others.
        lost = file.content.state == "unreadable" and (
            _shape(file) in shapes or "summary" in names.words(names.bare(file.name))
        )
        if file.is_k6 or lost:
            home, stem = names.home(file.name), names.stem(names.bare(file.name))
            by_place.setdefault((home, names.words(stem)), Found(home, stem)).files.append(file)
    by_home: dict[str, list[Found]] = defaultdict(list)
    for found in sorted(by_place.values(), key=lambda found: (not found.stem, len(found.stem), found.stem)):
        twins = [other for other in by_home[found.home] if _are_outputs_of_one_run(found, other)]
        if len(twins) == 1:
            twins[0].files += found.files
        else:
            by_home[found.home].append(found)
    return [found for runs in by_home.values() for found in runs]


def _shape(file: File) -> str:
    return re.sub(r"\d+", "#", file.name.rpartition("/")[2].lower())


def _are_outputs_of_one_run(one: Found, other: Found) -> bool:
    if {file.format for file in one.files} & {file.format for file in other.files}:
        return False
    ours, theirs = ([reading for file in found.files for reading in file.readings] for found in (one, other))
    return any(same_execution(left, right) for left in ours for right in theirs)


def _join_instances(discovery: Discovery, files: Sequence[File]) -> None:
    """`summary-1.json` and `summary-2.json` beside one set of readings are two k6 instances of one run."""
    by_home: dict[str, list[Found]] = defaultdict(list)
    for run in discovery.runs:
        by_home[run.home].append(run)
    for home, runs in by_home.items():
        if len(runs) < 2 or not all(re.fullmatch(r"\d{1,2}|[a-zA-Z]", run.stem) for run in runs):
            continue
        beside = [file for file in files if file.name.rpartition("/")[0] == home and not file.is_k6]
        named = {word for file in beside for word in names.words(names.bare(file.name))}
        shared = any(file.format == "times" or names.phase_and_origin(file.name, "")[0] for file in beside)
        results = [file for run in runs for file in run.files]
        if home and shared and not named & {run.stem.lower() for run in runs}:
            discovery.runs = [run for run in discovery.runs if run not in runs] + [Found(home, "", results)]
        elif home or shared:
            discovery.guesses.append(
                f"{listed(file.name for file in results)} were taken as separate runs. If they are k6 instances "
                "of one run, list them under one run's `files` in the manifest."
            )


def _without_result(files: Sequence[File], runs: list[Found]) -> Iterator[Found]:
    """A times file that no k6 result claims is a run that left none, as when k6 was killed."""
    owners = _Owners(runs)
    clocks = [file for file in files if file.format == "times"]
    timed = {run for file in clocks for run in owners.by_stem(file)}
    for file in clocks:
        home, stem = names.home(file.name), names.stem(names.bare(file.name))
        if owners.by_stem(file) or set(owners.of(file)) - timed:
            continue
        if stem or not any(f"{run.home}/".startswith(f"{home}/" if home else "") for run in runs):
            yield Found(home, stem, [file])


def _name(runs: Sequence[Found]) -> None:
    """The shortest name that no other run has: the stem or folder, then with the folders above it."""
    folder_each = len({run.home for run in runs} - {""}) == len(runs)
    paths = {run: (run.home if folder_each else run.path or names.bare(run.files[0].name)).split("/") for run in runs}
    endings = Counter("/".join(parts[start:]) for parts in paths.values() for start in range(len(parts)))
    taken: set[str] = set()
    for run, parts in paths.items():
        choices = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
        run.id = next((choice for choice in choices if endings[choice] == 1), "/".join(parts))
        if run.id in taken:
            run.id = run.files[0].name
        taken.add(run.id)


class _Owners:
    """Finds the runs that a file may belong to."""

    def __init__(self, runs: Sequence[Found]) -> None:
        self._runs = runs
        self._at: dict[str, list[Found]] = defaultdict(list)
        self._under: Counter[str] = Counter()
        self._named: dict[tuple[str, ...], list[Found]] = defaultdict(list)
        for run in runs:
            self._at[run.home].append(run)
            self._under.update(_upwards(run.home))
            self._named[names.words(run.stem or run.home.rpartition("/")[2])].append(run)

    def of(self, file: File) -> list[Found]:
        """Named for a run beside it, else inside a run's own folder, else named for a run elsewhere."""
        named = self.by_stem(file)
        for folder in _upwards(file.name.rpartition("/")[0]):
            here = self._at.get(folder, [])
            if beside := [run for run in named if run in here]:
                return beside
            if len(here) == 1 and (self._under[folder] == 1 or not (here[0].stem or named)):
                return here
        return named

    def by_stem(self, file: File) -> list[Found]:
        """The runs with the longest name that stands in the file's name, or else in its folder's."""
        for text in (names.bare(file.name), *reversed(file.name.split("/")[:-1])):
            own = names.words(text)
            for length in range(len(own), 0, -1):
                parts = (own[start : start + length] for start in range(len(own) - length + 1))
                if runs := [run for part in dict.fromkeys(parts) for run in self._named.get(part, [])]:
                    return runs
        return []


def _upwards(folder: str) -> list[str]:
    """`a/b`, `a` and the session folder itself."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]
