"""Which run a file belongs to, and which files belong to a run that left no result."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from analysis.readers.sample import Reading
from analysis.session import names
from analysis.session.folder import File, readings_in

Words = tuple[str, ...]
Pattern = tuple[str, ...]
"""What stands around a run's name in the path of one of its files: `r1/r1.json` is `"", "/", ".json"`."""


@dataclass(eq=False)
class FoundRun:
    """The files that seem to be one run."""

    home: str
    stem: str
    files: list[File] = field(default_factory=list)
    id: str = ""
    lost: bool = False
    """It left no result, and is known from its other files."""

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.home, self.stem]))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def readings(self) -> list[Reading]:
        return readings_in(self.files)

    @property
    def logs(self) -> list[File]:
        """Its files of raw samples."""
        return [file for file in self.files if file.raw]

    @property
    def part_number(self) -> int:
        """Which of the runs in its file this is, or 0 for a whole file."""
        part = re.search(r"#run(\d+)$", self.files[0].name)
        return int(part[1]) if part else 0

    @property
    def is_named_as_a_copy(self) -> bool:
        return all(names.is_copy(file.name) for file in self.files)


class Owners:
    """Finds the runs that a file may belong to."""

    def __init__(self, runs: Sequence[FoundRun]) -> None:
        self._at: dict[str, list[FoundRun]] = defaultdict(list)
        self._under = Counter(folder for run in runs for folder in _upwards(run.home))
        self._named: dict[Words, list[FoundRun]] = defaultdict(list)
        each = [set(names.words(run.name)) for run in runs if not run.lost]
        shared = set.intersection(*each) if len(each) > 1 else set()
        # A run that has a folder to itself also answers to that.
        self.aliases = {
            run: [
                *names.shortened(run.name, shared),
                *([run.home.rpartition("/")[2]] if run.home and self._under[run.home] == 1 else []),
            ]
            for run in runs
        }
        for run, aliases in self.aliases.items():
            self._at[run.home].append(run)
            undated = [tuple(word for word in names.words(alias) if not names.is_clock(word)) for alias in aliases]
            telling = [words for words in undated if not "".join(words).isdecimal()]
            for name in dict.fromkeys([*map(names.words, aliases), *telling]):
                self._named[name].append(run)

    def of(self, file: File) -> list[FoundRun]:
        """Named for a run beside it, else inside a run's own folder, else named for a run elsewhere."""
        named = self.by_name(file)
        for folder in _upwards(file.name.rpartition("/")[0]):
            here = self._at.get(folder, [])
            if beside := [run for run in named if run in here]:
                return beside
            if len(here) == 1 and (self._under[folder] == 1 or not (here[0].stem or named)):
                return here
        return named

    def by_name(self, file: File) -> list[FoundRun]:
        """The runs with the longest name that stands in the file's name, or else in its folder's."""
        for text in (names.bare(file.name), *reversed(file.name.split("/")[:-1])):
            own = names.words(text)
            for length in range(len(own), 0, -1):
                parts = (own[start : start + length] for start in range(len(own) - length + 1))
                if runs := [run for part in dict.fromkeys(parts) for run in self._named.get(part, [])]:
                    return runs
        return []

    def patterns(self, run: FoundRun, files: Iterable[File]) -> set[Pattern]:
        """How these files are named after the run."""
        whole_words = [rf"(?i)(?<![^\W_]){re.escape(alias)}(?![^\W_])" for alias in self.aliases[run] if alias]
        found = (re.split(alias, file.name) for file in files for alias in whole_words)
        return {tuple(parts) for parts in found if len(parts) > 1}


def lost_runs(files: Sequence[File], runs: Sequence[FoundRun]) -> Iterator[FoundRun]:
    """Files named as another run's are, for a run with no result. They must not be taken for their neighbour's."""
    if not runs:
        clocks = (file for file in files if file.format == "times" and file.readings)
        yield from (FoundRun(names.home(file.name), names.stem(names.bare(file.name)), [file]) for file in clocks)
        return
    owners = Owners(runs)
    named = {file: owners.by_name(file) for file in files}
    patterns = {
        (pattern, file.format)
        for file, owned_by in [*named.items(), *((file, [run]) for run in runs for file in run.files)]
        if len(owned_by) == 1 and (file.is_result or file.is_of_a_runs_ends)
        for pattern in owners.patterns(owned_by[0], [file])
    }
    lost: dict[tuple[str, str], list[File]] = defaultdict(list)
    homes = {run.home for run in runs}
    for file in (file for file in files if not named[file]):
        if place := _fit(file, patterns, homes):
            lost[place].append(file)
    shapes = {names.shape(run.name) for run in runs}
    for (home, stem), own in lost.items():
        if len(own) > 1 or (own[0].format == "times" and (not stem or names.shape(stem) in shapes)):
            yield FoundRun(home, stem, own, lost=True)


def _fit(file: File, patterns: set[tuple[Pattern, str | None]], homes: set[str]) -> tuple[str, str] | None:
    """The folder and stem of the run that the file would be of."""
    fitting = [
        (len("".join(parts)), parts, name)
        for parts, file_format in patterns
        if file.format == file_format or file.content.state == "unreadable"
        if (name := _name_in(file.name, parts))
    ]
    if not fitting:
        return None
    _, (before, after, *_), name = max(fitting)
    if after.startswith("/"):
        # A folder that holds a result has lost none, whatever that result is called.
        return None if before + name in homes else (before + name, "")
    # A folder of all the runs' scrapes must not become this run's own.
    home = names.home(before + name)
    return home if home in homes else "", name


def _name_in(path: str, parts: Pattern) -> str | None:
    length = (len(path) - len("".join(parts))) // (len(parts) - 1)
    name = path[len(parts[0]) :][:length]
    return name if name.join(parts) == path and "/" not in name and names.stem(name) else None


def _upwards(folder: str) -> list[str]:
    """`a/b`, `a` and the session folder itself."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]
