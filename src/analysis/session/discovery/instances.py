"""Whether several results are one run's load generators, or several runs. A name such as `node-2` cannot say."""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import isclose

from analysis.readers.generators.report import LoadReport
from analysis.session import names
from analysis.session.copies import find_copies
from analysis.session.discovery.owners import FoundRun
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest
from analysis.session.results import files_by_process, merge_results

Span = tuple[float, float]
"""A start and an end, in Unix seconds."""

_MIN_SHARED_TIME = 0.5
"""Generators that are started together share most of their time, and runs in a row share none."""
_PLAN_TOLERANCE = 0.05
"""Wide enough for a late start, and far from the half that one of two instances offers."""


def parted(run: FoundRun, files: Sequence[File], manifest: Manifest) -> list[FoundRun]:
    """The run, or one for each process that wrote its results, unless something shows that those ran at once."""
    if any(entry.id in (run.path, run.name, run.home.rpartition("/")[2]) for entry in manifest.runs):
        return [run]
    parts = _named_apart(run) or _counted_apart(run)
    reports = _reports(parts)
    # With one of them unreadable, the counts are unknown and nothing is added.
    if len(parts) < 2 or len(reports) < len(parts):
        return [run]
    at_once = clocks_overlap(parts, files)
    if at_once is None:
        at_once = _make_up_the_plan(reports, manifest) or _share_readings(run, reports, files)
    if not at_once:
        claimed = {file for part in parts for file in part.files}
        rest = [file for file in run.files if file not in claimed]
        return [*parts, FoundRun(run.home, run.stem, rest)] if rest else parts
    return [run]


def clocks_overlap(runs: Sequence[FoundRun], files: Sequence[File]) -> bool | None:
    """Whether they ran at once, by the generators' clocks or each one's stated times. None if one has neither."""
    reports = _reports(runs)
    spans = [
        span
        for run, report in zip(runs, reports, strict=False)
        if (span := _own_span(report) or _stated_span([file for file in files if _is_named_alike(file, run)]))
    ]
    return overlap(spans) if len(spans) == len(runs) else None


def overlap(spans: Sequence[Span]) -> bool:
    starts_s, ends_s = zip(*spans, strict=True)
    return bool(min(ends_s) - max(starts_s) > _MIN_SHARED_TIME * (max(ends_s) - min(starts_s)))


def is_of_a_runs_ends(file: File) -> bool:
    """Whether it gives a run's times, or is named as a reading from before or after one."""
    return file.format == "times" or bool(names.phase_and_origin(file.name, "")[0])


def _named_apart(run: FoundRun) -> list[FoundRun]:
    """One for each instance's name, if there are several."""
    by_instance: dict[tuple[str, ...], list[File]] = defaultdict(list)
    for file in run.files:
        if instance := names.instance_words(file.name):
            by_instance[instance].append(file)
    parts = [FoundRun(*names.place_with_instance(own[0].given_name), own) for own in by_instance.values()]
    return parts if len(parts) > 1 else []


def _counted_apart(run: FoundRun) -> list[FoundRun]:
    """One for each process, where only words that name no run tell their files apart: `out/` and `results/`."""
    if len({file.format for file in run.files}) == len(run.files):
        return []
    copies = find_copies(run.files, run.name)
    processes = files_by_process([file for file in run.files if file not in copies])
    if len({own[0] for own in processes}) < len(processes):
        return []  # one file holds them all
    return [
        FoundRun(
            own[0].name.rpartition("/")[0],
            names.bare(own[0].name),
            [*own, *(copy for copy, original in copies.items() if original in own)],
        )
        for own in processes
    ]


def _reports(runs: Sequence[FoundRun]) -> list[LoadReport]:
    merged = (merge_results(run.id, run.files, None, [])[0] for run in runs)
    return [report for report in merged if isinstance(report, LoadReport)]


def _own_span(report: LoadReport) -> Span | None:
    times = report.times
    return times.load_span_s or ((times.started_s, times.ended_s) if times.started_s and times.ended_s else None)


def _is_named_alike(file: File, run: FoundRun) -> bool:
    """Whether it bears the instance's name that the run's results do."""
    result = run.files[0].given_name
    instance = names.instance_words(result)
    return bool(instance) and (names.home(file.name), names.instance_words(file.name)) == (names.home(result), instance)


def _stated_span(files: Sequence[File]) -> Span | None:
    stated = {
        sample.metric: sample.value
        for file in files
        if file.format == "times"
        for reading in file.readings
        for sample in reading.samples
        if isinstance(sample.value, float)
    }
    return (stated["run.start_s"], stated["run.end_s"]) if {"run.start_s", "run.end_s"} <= stated.keys() else None


def _make_up_the_plan(reports: Sequence[LoadReport], manifest: Manifest) -> bool:
    """Whether their iterations, added up, are those that the manifest plans for one run."""
    planned = (manifest.load.rate_per_s or 0) * (manifest.load.duration_s or 0)
    offered = sum((report.completed or 0) + (report.dropped or 0) for report in reports)
    return bool(planned) and isclose(offered, planned, rel_tol=_PLAN_TOLERANCE)


def _share_readings(run: FoundRun, reports: Sequence[LoadReport], files: Sequence[File]) -> bool:
    """Whether one run's readings stand for them all. Its times, if stated, leave no room for them in a row."""
    instances = {names.instance_words(file.name) for file in run.files} - {()}
    beside = [
        file
        for file in files
        if file.readings and not file.is_result and is_of_a_runs_ends(file)
        if names.home(file.name) == run.home or file.name.startswith(f"{run.home}/")
    ]
    if not beside or any(names.instance_words(file.name) in instances for file in beside):
        return False
    durations_s = [report.times.duration_s or 0 for report in reports]
    if (span := _stated_span(beside)) and all(durations_s):
        return span[1] - span[0] < sum(durations_s)
    # Readings may also enclose two runs. Generators are counted off, while versions and sizes are not.
    numbers = [int(number) for instance in instances for number in re.findall(r"\d+", instance[-1])]
    return max(numbers, default=0) <= len(instances)
