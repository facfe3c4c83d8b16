"""Which files make up which run: each result anchors one, and its neighbours attach by stem or folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

from analysis.phrases import listed
from analysis.readers.generators.generator import requests_in
from analysis.readers.generators.registry import (
    agree_exactly,
    agree_on_the_slowest,
    can_disagree,
    has_marks,
    same_execution,
    tool_of,
)
from analysis.readers.sample import Reading
from analysis.session import names
from analysis.session.copies import repeats_requests, same_content
from analysis.session.discovery.instances import clocks_overlap, is_of_a_runs_ends, overlap, parted
from analysis.session.discovery.owners import FoundRun, Owners, lost_runs, with_damaged_outputs_joined
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest
from analysis.session.model import FileWarning

Place = tuple[str, tuple[str, ...]]
"""A folder, and the words of a stem."""


@dataclass
class Discovery:
    runs: list[FoundRun]
    guesses: list[str] = field(default_factory=list)
    doubts: list[FileWarning] = field(default_factory=list)


def discover(files: Sequence[File], manifest: Manifest) -> Discovery:
    """Group the files into runs with distinct ids. A file that fits no run belongs to the whole session."""
    discovery = Discovery(with_damaged_outputs_joined(_anchors(files)))
    _part_instances(discovery, files, manifest)
    _join_extracts(discovery)
    _join_reports(discovery)
    _note_parts(discovery, files)
    _drop_copies(discovery)
    _join_simultaneous(discovery)
    _join_instances(discovery, files)
    anchored = {file for run in discovery.runs for file in run.files}
    others = [file for file in files if file not in anchored and not file.is_result]
    discovery.runs += lost_runs(others, discovery.runs)
    _name(discovery.runs)
    anchored = {file for run in discovery.runs for file in run.files}
    owners = Owners(discovery.runs)
    for file in others:
        candidates = [] if file in anchored else owners.of(file)
        if len(candidates) == 1:
            candidates[0].files.append(file)
        elif candidates and file.readings:
            tool = tool_of(*(reading for own in candidates[0].files for reading in own.readings))
            message = (
                f"{file.name} could belong to {listed((run.id for run in candidates), last='or')}, so no run has it. "
                f"Move it beside its run's {tool} result, or list it under that run's `files` in the manifest."
            )
            discovery.doubts.append(FileWarning("ambiguous_pairing", message, sources=(file.name,)))
    return discovery


def _anchors(files: Sequence[File]) -> list[FoundRun]:
    results = [file for file in files if file.is_result]
    shapes = {names.shape(file.name) for file in results}
    by_place: dict[Place, FoundRun] = {}
    for file in files:
        # An empty or garbled file is a lost result if it is named like the others.
        lost = file.content.state == "unreadable" and (
            names.shape(file.name) in shapes or "summary" in names.words(names.bare(file.name))
        )
        home, stem = names.home(file.given_name), names.stem(names.bare(file.given_name))
        # With no name of its own, above the runs, it is more likely the harness's summary of them.
        if file.is_result or (
            lost and (home or stem or not results or any(not names.home(result.name) for result in results))
        ):
            by_place.setdefault((home, names.words(stem)), FoundRun(home, stem)).files.append(file)
    _join_totals_to_their_test(by_place)
    by_home: dict[str, list[FoundRun]] = defaultdict(list)
    for found in sorted(by_place.values(), key=_hosts_first):
        twins = [other for other in by_home[found.home] if _are_outputs_of_one_run(found, other)]
        for closer in (agree_exactly, agree_on_the_slowest):
            if len(twins) > 1:
                twins = [other for other in twins if _are_outputs_of_one_run(found, other, closer)]
        if len(twins) == 1:
            twins[0].files += found.files
        else:
            by_home[found.home].append(found)
    return [found for runs in by_home.values() for found in runs]


def _hosts_first(found: FoundRun) -> tuple[bool, int, int, str]:
    """The plainest name first. Of a log's runs the last goes first, since its files replaced the others'."""
    return not found.stem, len(found.stem), -names.part_number(found.files[0].name), found.stem


def _join_totals_to_their_test(by_place: dict[Place, FoundRun]) -> None:
    """A history keeps every test, while the files beside it are written anew. Theirs is the test that counted alike."""
    tests: dict[Place, list[tuple[FoundRun, float]]] = defaultdict(list)
    for found in by_place.values():
        for file in found.files:
            if (whole := names.of_the_whole(file.given_name)) != file.given_name and file.content.readings[0].ticks:
                place = found.home, names.words(names.stem(names.bare(whole)))
                tests[place].append((found, file.content.readings[0].ticks[-1].requests))
    for place in tests.keys() & by_place.keys():
        totals = by_place.pop(place).files
        counted = max((requests_in(reading) or 0 for file in totals for reading in file.readings), default=0)
        latest_first = sorted(tests[place], key=lambda test: names.part_number(test[0].files[0].name), reverse=True)
        test, _ = min(latest_first, key=lambda test: abs(test[1] - counted) if counted else 0)
        test.files += totals


def _part_instances(discovery: Discovery, files: Sequence[File], manifest: Manifest) -> None:
    found = [(run, parted(run, files, manifest)) for run in discovery.runs]
    discovery.runs = [part for _, parts in found for part in parts]
    discovery.guesses += [
        f"Nothing shows that {listed(part.path for part in parts if part.path)} ran at once, so they were taken as "
        f"separate runs. If they are {tool_of(*run.files[0].readings)} instances of one run, list them under one "
        "run's `files` in the manifest."
        for run, parts in found
        if len(parts) > 1
    ]


def _join_extracts(discovery: Discovery) -> None:
    """A log whose requests are all in another is of that one's run. Of two equal logs, the plainer name stays."""
    spans = [(run, _logged_span_s(run)) for run in sorted(discovery.runs, key=_plainest_first)[::-1]]
    for run, (from_s, to_s) in spans:
        if not (logs := [file for file in run.files if file.raw]):
            continue
        around = [other for other, (start_s, end_s) in spans if start_s <= from_s and to_s <= end_s]
        for other in (other for other in around if other is not run and other in discovery.runs):
            if all(any(repeats_requests(log, whole) for whole in other.files) for log in logs):
                other.files += run.files
                discovery.runs.remove(run)
                break


def _plainest_first(run: FoundRun) -> tuple[bool, bool, bool, int]:
    is_part = any(names.of_the_whole(file.name) != file.name for file in run.files if file.raw)
    return is_part, run.is_named_as_a_copy, not run.path, len(run.path)


def _logged_span_s(run: FoundRun) -> tuple[float, float]:
    """From its first logged request to its last. Without a log, it is around no other run."""
    raws = [file.raw for file in run.files if file.raw]
    first_s = min((raw.fact("started_s") or 0 for raw in raws), default=float("inf"))
    return first_s, max((raw.fact("ended_s") or 0 for raw in raws), default=float("inf"))


def _join_reports(discovery: Discovery) -> None:
    """A report that a tool made from a log is of the log's run, in whatever folder it was put."""
    logged = [run for run in discovery.runs if any(file.raw for file in run.files)]
    unlogged = [run for run in discovery.runs if run not in logged]
    reports = [run for run in unlogged if any(file.given_name != file.name for file in run.files)]
    for run in reports:
        twins = [other for other in logged if _are_outputs_of_one_run(run, other)]
        # With the log gone, a count is all that it shares with the console, so the names must agree too.
        twins = twins or [
            other
            for other in unlogged
            if other not in reports and names.words(names.stem(run.path)) == names.words(other.path)
            if _are_outputs_of_one_run(run, other, _count_alike)
        ]
        if len(twins) == 1:
            twins[0].files += run.files
            discovery.runs.remove(run)


def _count_alike(one: Reading, other: Reading) -> bool:
    return not can_disagree(one, other) and requests_in(one) == requests_in(other) is not None


def _note_parts(discovery: Discovery, files: Sequence[File]) -> None:
    parted = Counter(whole for file in files if file.raw and (whole := names.of_the_whole(file.name)) != file.name)
    discovery.guesses += [
        f"{name} falls silent and starts again, so it was taken as {count} runs. If it is one, list it under one "
        "run's `files` in the manifest."
        for name, count in parted.items()
    ]


def _drop_copies(discovery: Discovery) -> None:
    """`latest/summary.json` that repeats a run is no run. Any other twin is the user's to settle."""
    kept: list[FoundRun] = []
    for run in sorted(discovery.runs, key=lambda run: (run.is_named_as_a_copy, -len(run.files))):
        # A list of failures, empty or not, may well be the same in two runs.
        counted = [file for file in run.files if any(map(has_marks, file.readings)) and run.is_named_as_a_copy]
        if not any(same_content(own, its) for other in kept for its in other.files for own in counted):
            kept.append(run)
    discovery.runs = [run for run in discovery.runs if run in kept]


def _are_outputs_of_one_run(
    one: FoundRun, other: FoundRun, agree: Callable[[Reading, Reading], bool] = same_execution
) -> bool:
    if {file.format for file in one.files} & {file.format for file in other.files}:
        return False
    ours, theirs = ([reading for file in found.files for reading in file.readings] for found in (one, other))
    return any(agree(left, right) for left in ours for right in theirs)


def _join_simultaneous(discovery: Discovery) -> None:
    """Results in one folder whose own clocks show the same load window are instances of one run."""
    joined: list[FoundRun] = []
    for run in discovery.runs:
        twin = next((other for other in joined if other.home == run.home and _ran_together(other, run)), None)
        if twin:
            twin.files += run.files
            twin.stem = names.stem(commonprefix([twin.stem, run.stem]))  # noqa: RUF071 (stems, not paths)
        else:
            joined.append(run)
    discovery.runs = joined


def _ran_together(one: FoundRun, other: FoundRun) -> bool:
    ours, theirs = (next((file.raw for file in run.files if file.raw), None) for run in (one, other))
    if not (ours and theirs) or ours.digest == theirs.digest:
        return False
    starts_s, ends_s = (
        [at_s for raw in (ours, theirs) if (at_s := raw.fact(stat)) is not None]
        for stat in ("load_started_s", "load_ended_s")
    )
    return len(starts_s + ends_s) == 4 and overlap(list(zip(starts_s, ends_s, strict=True)))


def _join_instances(discovery: Discovery, files: Sequence[File]) -> None:
    """`summary-1.json` and `summary-2.json` beside one set of readings are two instances of one run."""
    by_home: dict[str, list[FoundRun]] = defaultdict(list)
    for run in discovery.runs:
        by_home[run.home].append(run)
    for home, runs in by_home.items():
        if len(runs) < 2 or not all(re.fullmatch(r"\d{1,2}|[a-zA-Z]", run.stem) for run in runs):
            continue
        beside = [file for file in files if file.name.rpartition("/")[0] == home and not file.is_result]
        named = {word for file in beside for word in names.words(names.bare(file.name))}
        # Further down, only a whole name counts: `2/` or `2.prom` is run 2's, and `app-2.prom` a replica's.
        for file in (file for file in files if file.name.startswith(f"{home}/") and not file.is_result):
            named |= {*file.name.removeprefix(home).lower().split("/"), names.bare(file.name).lower()}
        shared = any(map(is_of_a_runs_ends, beside))
        results = [file for run in runs for file in run.files]
        if (
            home
            and shared
            and not named & {run.stem.lower() for run in runs}
            and clocks_overlap(runs, files) is not False
        ):
            discovery.runs = [run for run in discovery.runs if run not in runs] + [FoundRun(home, "", results)]
        elif home or shared:
            discovery.guesses.append(
                f"{listed(file.name for file in results)} were taken as separate runs. If they are "
                f"{tool_of(*results[0].readings)} instances of one run, list them under one run's `files` in the "
                "manifest."
            )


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
        if names.is_clock(run.id):
            run.id = "/".join([*(part for part in parts[:-1] if part not in everywhere), run.id])
        if run.id in taken:
            run.id = run.files[0].name
        taken.add(run.id)
