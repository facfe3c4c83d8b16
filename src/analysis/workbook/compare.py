"""Sessions, or groups of runs, side by side."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from analysis.answers.compare.figures import Comparison, compare
from analysis.answers.compare.sides import Side, side_of
from analysis.drawing import text
from analysis.errors import InputError
from analysis.formulas.change import SMALLEST_CHANGE
from analysis.formulas.dated_names import by_name
from analysis.measures.measuring import measure
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.phrases import listed, sentence
from analysis.resources import EXAMPLE_SESSION
from analysis.sections.compare.document import comparison_document
from analysis.sections.compare.exhibits import present
from analysis.sections.compare.words import grounds, tell
from analysis.sections.history.saved import accepted_in
from analysis.sections.topics import Chapter
from analysis.sections.words import Exhibits, Words
from analysis.session import names
from analysis.session.build import read_file, read_session
from analysis.session.folder_names import distinct_names
from analysis.units import parse_share
from analysis.workbook.chapter import ChapterView
from analysis.workbook.parameters import Settings, assignments, cells_run, refuse_misspelt
from analysis.workbook.pointing import address_of, located, workbook_session

_adopted: list[Comparison] = []


class OneSideError(InputError):
    """Only one side was given. `choices` are its runs, where it was read."""

    def __init__(self, choices: Sequence[str] = ()) -> None:
        self.choices = choices
        super().__init__(self.message('`groups=["BASELINE", "CANDIDATE"]`'))

    def message(self, spelling: str) -> str:
        """The message, with the caller's way of naming two groups."""
        runs = f" Its runs are {listed(self.choices, 12)}." if self.choices else ""
        return f"A comparison needs two sides: two sessions, two result files, or one session with {spelling}.{runs}"


class ComparisonView(ChapterView):
    """A comparison. In a cell it shows its verdict and warnings.

    .table(name)   "sides", "loads", "changes", "endpoints" or "counters"; .frame(name) gives it to pandas
    .chart(name)   "changes", "endpoints" or "runs" in Altair; .figure(name) is the same in matplotlib
    .what_if(gate="latency_p95_ms", smallest_change="5%")
    .markdown()    the summary for a pull request
    Values         .verdict  .answer  .document
    """

    def __init__(self, comparison: Comparison, read: Callable[[str | None], Sequence[Side]]) -> None:
        self._read = read
        self.topic = Chapter("compare", "Comparison")
        self.comparison, self.verdict = comparison, comparison.verdict
        self._figures = comparison
        sessions = listed(dict.fromkeys(side.session for side in comparison.sides))
        self._source, self._what_ifs = f"Source: {sessions}; Loadbook.", {}

    @cached_property
    def words(self) -> Words:
        """The comparison in words."""
        return tell(self.comparison)

    @cached_property
    def exhibits(self) -> Exhibits:
        """The descriptions of the plots and tables, each with its `name`."""
        return present(self.comparison, self.words)

    @property
    def document(self) -> dict[str, Any]:
        """Every number, as `loadbook compare --json` prints it."""
        return comparison_document(self.comparison)

    def what_if(  # type: ignore[override]
        self, *, gate: str | None = None, smallest_change: str | float | None = None
    ) -> "ComparisonView":
        """The same sides under another gate or smallest change."""
        was = self.comparison
        share = was.pair.smallest_change if smallest_change is None else _share(smallest_change)
        # The sides hold no trend or sub-metric but the one that they were read for.
        is_held = gate in (None, was.named_gate, *(change.measure.key for change in was.decider.changes))
        sides = was.sides if is_held else self._read(gate)
        return ComparisonView(compare(sides, gate or was.named_gate, share, was.accepted), self._read)

    def markdown(self) -> str:
        """The verdict, warnings and tables, for a pull request."""
        template = text.environment("analysis.workbook").get_template("compare.md")
        return template.render(view=self, grounds=sentence(grounds(self.comparison)))


def compare_sessions(
    *sessions: str | PathLike[str] | None,
    groups: Sequence[str] | str | None = None,
    gate: str | None = None,
    smallest_change: str | float | None = None,
    manifest: str | PathLike[str] | None = None,
    settings: Settings = None,
) -> ComparisonView:
    """Compare the last session with the first or, from six sessions on, with their history.

    sessions         folders or result files, oldest first; "folder:group" is part of one, and None the default
    groups           groups, roles or runs ("c1,c2"): several within one session, or one within each
    gate             the one measure or sub-metric that decides; by default failures, latency, looping users'
                     throughput and hold time all do
    smallest_change  the smallest change that matters; by default "10%"
    manifest, settings  as for `open_session`; they apply to every session

    >>> compare_sessions("results/monday", "results/friday").verdict
    >>> compare_sessions("before.json", "after.json", gate="http_req_duration{name:login}").answer
    >>> compare_sessions("results/friday", groups=["before", "after"]).chart()
    """
    if (cells := cells_run()) is not None:
        from analysis.drawing.interactive import show_offline

        refuse_misspelt(cells)
        show_offline()
    _, manifest_file, settings = address_of(folder_and_group(sessions[-1])[0] if sessions else None, manifest, settings)
    named = [groups] if isinstance(groups, str) else [str(group) for group in groups or ()]

    def sides_for(gate: str | None) -> list[Side]:
        # Only the latest reading is kept, so that many sessions take no more memory than one.
        @lru_cache(1)
        def read(path: Path) -> Measurements:
            return measure((read_file if path.is_file() else read_session)(path, manifest_file, assignments(settings)))

        wanted = _wanted(sessions, named, read)
        labelled = list(zip(wanted, _labels(wanted), strict=True))
        if len(labelled) > 2:  # a shell lists build-100 before build-99, and v1.10 before v1.9
            if [label for _, label in labelled] == sorted(label for _, label in labelled):
                labelled.sort(key=lambda side: names.natural(side[1]))
            labelled = by_name(labelled, lambda side: side[1])
        return [
            side_of(read(path), label, group, _own(members_of(read(path), group), path, wanted), gate, _folders(path))
            for (path, group), label in labelled
        ]

    if _adopted:
        return ComparisonView(_adopted[0], sides_for)
    smallest = _share(smallest_change)
    sides, folders = sides_for(gate), [folder_and_group(session)[0] for session in sessions]
    accepted = accepted_in(folders, manifest_file, assignments(settings)) if len(sides) > 2 else ()
    return ComparisonView(compare(sides, gate, smallest, accepted), sides_for)


def hand_over(view: ComparisonView, file: Path) -> str:
    """Save a comparison, and return the code that has a report's kernel use it instead of reading again."""
    file.write_bytes(pickle.dumps(view.comparison))
    return f"__import__('importlib').import_module({__name__!r}).adopt({str(file)!r})"


def adopt(file: str) -> None:
    _adopted[:] = [pickle.loads(Path(file).read_bytes())]


def folder_and_group(given: str | PathLike[str] | None) -> tuple[Path, str | None]:
    """A folder and its group. A colon starts the group only where no folder has the whole name."""
    if given is None:
        return workbook_session() or EXAMPLE_SESSION, None
    typed = str(given)
    if not typed:
        raise InputError("A session's folder is an empty text. Give its path.")
    splits = [(typed, ""), *((typed[:at], typed[at + 1 :]) for at in range(len(typed) - 1, 0, -1) if typed[at] == ":")]
    for folder, group in splits:
        with suppress(OSError):  # with a list of many runs, it is too long for a folder's name
            if located(folder).is_dir():
                return located(folder), group or None
    return located(typed), None


def _wanted(
    sessions: Sequence[str | PathLike[str] | None], groups: Sequence[str], read: Callable[[Path], Measurements]
) -> list[tuple[Path, str | None]]:
    wanted = [folder_and_group(session) for session in sessions]
    if len(groups) > 1 and (len(wanted) != 1 or wanted[0][1]):
        raise InputError("Several groups need exactly one session. Otherwise write each side as SESSION:GROUP.")
    if not groups and len(wanted) == 1 and not wanted[0][1] and wanted[0][0].is_dir():
        groups = _before_and_after(read(wanted[0][0]))
    if groups:
        wanted = [(folder, own or group) for folder, own in wanted for group in groups]
    if len(wanted) < 2:
        raise OneSideError
    return wanted


def members_of(measured: Measurements, group: str | None) -> Sequence[MeasuredRun]:
    """The runs that `group` names. Each of its names, between commas, is a group, else a role, else a run."""
    runs = measured.runs
    if not group:
        return runs

    def called(name: str) -> list[MeasuredRun]:
        found = (
            [run for run in runs if spelt(getattr(run.evidence, key) or "") == spelt(name.strip())]
            for spelt in (str, str.casefold)
            for key in ("group", "role", "id")
        )
        return next(filter(None, found), []) if name.strip() else []

    names = [group] if called(group) else group.split(",")
    if unknown := [name for name in names if not called(name)]:
        choices = dict.fromkeys(name for run in measured.session.runs for name in (run.group, run.role) if name)
        raise InputError(
            f"The session {measured.session.name} has no group, role or run called {unknown[0].strip()!r}. Choose "
            f"{listed(choices, 12, 'or')}, or runs between commas from {listed((run.id for run in runs), 20)}. "
            "Groups are set under `runs` in the manifest."
        )
    return sorted({run for name in names for run in called(name)}, key=runs.index)


def _own(runs: Sequence[MeasuredRun], folder: Path, sides: Sequence[tuple[Path, str | None]]) -> list[MeasuredRun]:
    """Less those of another side whose folder lies inside this one, as `results/archive` does."""
    inner = [path.resolve() for path, _ in sides if folder.resolve() in path.resolve().parents]

    def is_anothers(run: MeasuredRun) -> bool:
        files = [(folder / name).resolve() for name in run.evidence.files]
        return bool(files) and all(any(map(file.is_relative_to, inner)) for file in files)

    return [run for run in runs if not (inner and is_anothers(run))]


def _before_and_after(measured: Measurements) -> list[str]:
    """The session's two groups or runs, if it has just two, and their clocks or names say which is the baseline."""
    both = list(dict.fromkeys(run.load.group or run.id for run in measured.runs if run.load.role != "warmup"))
    is_named = [bool({"before", "baseline"} & set(names.words(name))) for name in both]
    if len(both) != 2 or not (measured.session.order_is_known or sum(is_named) == 1):
        raise OneSideError([run.id for run in measured.runs])
    return both[::-1] if is_named == [False, True] else both


def _folders(path: Path) -> str:
    """The end of a path, which may name the load. Folders further up are about other things."""
    whole = path.resolve()
    return f"{whole.parent.name}/{whole.stem if whole.is_file() else whole.name}"


def _labels(wanted: Sequence[tuple[Path, str | None]]) -> list[str]:
    called = distinct_names([folder for folder, _ in wanted])
    within_one = len(called) == 1 and all(group for _, group in wanted)
    return [":".join(filter(None, ["" if within_one else called[folder.resolve()], group])) for folder, group in wanted]


def _share(typed: str | float | None) -> float:
    try:
        share = SMALLEST_CHANGE if typed is None else parse_share(str(typed))
    except ValueError as error:
        raise InputError(f"The smallest change cannot be used: {error}.") from None
    if not share:
        raise InputError("The smallest change must be above zero, since no runs can show that nothing changed. Try 5%.")
    return share
