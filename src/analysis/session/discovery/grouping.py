"""Which files make up which run: each result anchors one, and its neighbours attach by stem or folder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from analysis.phrases import listed
from analysis.readers.generators.generator import requests_in
from analysis.readers.generators.registry import tool_of
from analysis.session import names
from analysis.session.discovery import instances, outputs
from analysis.session.discovery.owners import FoundRun, Owners, lost_runs
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest
from analysis.session.notes import Notes

Place = tuple[str, tuple[str, ...]]
"""A folder, and the words of a stem."""


class Discovery(NamedTuple):
    runs: list[FoundRun]
    notes: Notes
    """Apart from the session's, since a manifest that lists the runs settles most of them."""


def discover(files: Sequence[File], manifest: Manifest) -> Discovery:
    """Group the files into runs with distinct ids. A file that fits no run belongs to the whole session."""
    notes = Notes()
    runs = outputs.with_damaged_joined(outputs.with_twins_joined(_anchors(files)))
    runs = [part for run in runs for part in instances.parted(run, files, manifest, notes)]
    runs = outputs.without_copies(outputs.with_reports_joined(outputs.with_extracts_joined(runs)))
    for name, count in Counter(names.of_the_whole(file.name) for file in files if file.raw and file.is_part).items():
        notes.guess(
            f"{name} falls silent and starts again, so it was taken as {count} runs. If it is one, list it under one "
            "run's `files` in the manifest."
        )
    runs = instances.with_numbered_joined(instances.with_simultaneous_joined(runs), files, manifest, notes)
    runs += lost_runs(_left_over(files, runs), runs)
    _name(runs)
    owners = Owners(runs)
    for file in _left_over(files, runs):
        candidates = owners.of(file)
        if len(candidates) == 1:
            candidates[0].files.append(file)
        elif candidates and file.readings:
            message = (
                f"{file.name} could belong to {listed((run.id for run in candidates), last='or')}, so no run has it. "
                f"Move it beside its run's {tool_of(*candidates[0].readings)} result, or list it under that run's "
                "`files` in the manifest."
            )
            notes.doubt("ambiguous_pairing", message, sources=[file.name])
    return Discovery(runs, notes)


def _left_over(files: Sequence[File], runs: Sequence[FoundRun]) -> list[File]:
    taken = {file for run in runs for file in run.files}
    return [file for file in files if file not in taken and not file.is_result]


def _anchors(files: Sequence[File]) -> list[FoundRun]:
    """A run for each place that has a result. An empty or garbled file is a lost one if it is named like the others."""
    results = [file for file in files if file.is_result]
    shapes = {names.shape(file.name) for file in results}
    are_all_in_folders = bool(results) and all(names.home(file.name) for file in results)
    by_place: dict[Place, FoundRun] = {}
    for file in (file for file in files if file.is_result or file.content.state == "unreadable"):
        home, stem = names.home(file.given_name), names.stem(names.bare(file.given_name))
        is_named_so = names.shape(file.name) in shapes or "summary" in names.words(names.bare(file.name))
        # With no name of its own, above the runs, it is more likely the harness's summary of them.
        if file.is_result or (is_named_so and (home or stem or not are_all_in_folders)):
            by_place.setdefault((home, names.words(stem)), FoundRun(home, stem)).files.append(file)
    _join_totals_to_their_test(by_place)
    return list(by_place.values())


def _join_totals_to_their_test(by_place: dict[Place, FoundRun]) -> None:
    """A history keeps every test, while the files beside it are written anew. Theirs is the test that counted alike."""
    tests: dict[Place, dict[FoundRun, float]] = defaultdict(dict)
    for run in sorted(by_place.values(), key=lambda run: -run.part_number):
        for file in run.files:
            if file.is_part and (ticks := file.content.readings[0].ticks):
                stem = names.stem(names.bare(names.of_the_whole(file.given_name)))
                tests[run.home, names.words(stem)][run] = ticks[-1].requests
    for place in tests.keys() & by_place.keys():
        totals = by_place.pop(place)
        counted = max((requests_in(reading) or 0 for reading in totals.readings), default=0)
        test, _ = min(tests[place].items(), key=lambda test: abs(test[1] - counted) if counted else 0)
        test.files += totals.files


def _name(runs: Sequence[FoundRun]) -> None:
    """The shortest name that no other run has: the stem or folder, then with the folders above it.

    A time alone says nothing of a run, so it follows the folders in which the runs differ.
    """
    placed = [run for run in runs if not (run.lost and run.stem)]
    by_folder = set(placed) if len({run.home for run in placed} - {""}) == len(placed) else set()
    paths = {
        run: (run.home if run in by_folder else run.path or names.of_a_nameless_run(run.files[0].given_name)).split("/")
        for run in runs
    }
    everywhere = set.intersection(*map(set, paths.values())) if paths else set()
    endings = Counter("/".join(parts[start:]) for parts in paths.values() for start in range(len(parts)))
    taken: set[str] = set()
    for run, parts in paths.items():
        choices = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
        run.id = next((choice for choice in choices if endings[choice] == 1), "/".join(parts))
        if all(map(names.is_clock, names.words(run.id))):
            run.id = "/".join([*(part for part in parts[:-1] if part not in everywhere), run.id])
        if run.id in taken:
            run.id = run.files[0].name
        taken.add(run.id)
