"""Which run a file belongs to, and which files belong to a run that left no k6 result."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from analysis.session import names
from analysis.session.folder import File

Words = tuple[str, ...]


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

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Owners:
    """Finds the runs that a file may belong to."""

    def __init__(self, runs: Sequence[Found]) -> None:
        self._at: dict[str, list[Found]] = defaultdict(list)
        self._under: Counter[str] = Counter()
        self._named: dict[Words, list[Found]] = defaultdict(list)
        shared = set.intersection(*(set(names.words(run.name)) for run in runs)) if len(runs) > 1 else set()
        for run in runs:
            self._at[run.home].append(run)
            self._under.update(_upwards(run.home))
            # `m1-load.json` beside `m2-load.json` also answers to `m1`.
            full = names.words(run.name)
            short = tuple(word for word in full if word not in shared and not names.is_clock(word))
            for name in dict.fromkeys([full] if "".join(short).isdecimal() else [full, short]):
                self._named[name].append(run)

    def of(self, file: File) -> list[Found]:
        """Named for a run beside it, else inside a run's own folder, else named for a run elsewhere."""
        named = self.by_name(file)
        for folder in _upwards(file.name.rpartition("/")[0]):
            here = self._at.get(folder, [])
            if beside := [run for run in named if run in here]:
                return beside
            if len(here) == 1 and (self._under[folder] == 1 or not (here[0].stem or named)):
                return here
        return named

    def by_name(self, file: File) -> list[Found]:
        """The runs with the longest name that stands in the file's name, or else in its folder's."""
        for text in (names.bare(file.name), *reversed(file.name.split("/")[:-1])):
            own = names.words(text)
            for length in range(len(own), 0, -1):
                parts = (own[start : start + length] for start in range(len(own) - length + 1))
                if runs := [run for part in dict.fromkeys(parts) for run in self._named.get(part, [])]:
                    return runs
        return []


def lost_runs(files: Sequence[File], runs: Sequence[Found]) -> Iterator[Found]:
    """Files named as another run's are, for a run with no k6 result. They must not be taken for their neighbour's."""
    if not runs:
        clocks = (file for file in files if file.format == "times")
        yield from (Found(names.home(file.name), names.stem(names.bare(file.name)), [file]) for file in clocks)
        return
    owners = Owners(runs)
    named = {file: owners.by_name(file) for file in files}
    patterns = {
        (*around, file.format)
        for file, owned_by in [*named.items(), *((file, [run]) for run in runs for file in run.files)]
        if len(owned_by) == 1 and (file.is_k6 or file.format == "times" or names.phase_and_origin(file.name, "")[0])
        if (around := _around(owned_by[0].name, file.name))
    }
    lost: dict[tuple[str, str], list[File]] = defaultdict(list)
    # A folder that holds a result has lost none, whatever that result is called.
    taken = {(run.home, "") for run in runs}
    for file in (file for file in files if not named[file]):
        if (place := _fit(file, patterns)) and place not in taken:
            lost[place].append(file)
    shapes = {names.shape(run.name) for run in runs}
    for (home, stem), own in lost.items():
        if len(own) > 1 or (own[0].format == "times" and (not stem or names.shape(stem) in shapes)):
            yield Found(home, stem, own)


def _around(name: str, path: str) -> tuple[str, str] | None:
    """What stands before and after a run's name in the path of one of its files."""
    match = re.fullmatch(rf"(.*)(?<![^\W_]){re.escape(name)}(?![^\W_])(.*)", path, re.IGNORECASE) if name else None
    return (match[1], match[2]) if match else None


def _fit(file: File, patterns: set[tuple[str, str, str | None]]) -> tuple[str, str] | None:
    """The folder and stem of the run that the file would be of."""
    fitting = [
        (len(before + after), before, after)
        for before, after, file_format in patterns
        if file.name.startswith(before) and file.name.endswith(after)
        if file.format == file_format or file.content.state == "unreadable"
    ]
    if not fitting:
        return None
    _, before, after = max(fitting)
    name = file.name[len(before) : -len(after) or None]
    if "/" in name or not names.stem(name):
        return None
    return (before + name, "") if after.startswith("/") else (before.rpartition("/")[0], name)


def _upwards(folder: str) -> list[str]:
    """`a/b`, `a` and the session folder itself."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]
