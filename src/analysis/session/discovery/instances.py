"""Whether results named `node-1` and `node-2` are one run's generators, or two runs. A name alone cannot say."""

from collections import defaultdict
from collections.abc import Sequence
from math import isclose

from analysis.readers.generators.report import LoadReport
from analysis.session import names
from analysis.session.discovery.owners import FoundRun
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest
from analysis.session.results import merge_results

Span = tuple[float, float]
"""A start and an end, in Unix seconds."""

_MIN_SHARED_TIME = 0.5
"""Generators that are started together share most of their time, and runs in a row share none."""
_PLAN_TOLERANCE = 0.05


def parted(run: FoundRun, files: Sequence[File], manifest: Manifest) -> list[FoundRun]:
    """The run, or one for each instance's name in it, unless something shows that they ran at once."""
    by_instance: dict[tuple[str, ...], list[File]] = defaultdict(list)
    for file in run.files:
        by_instance[names.instance_words(file.name)].append(file)
    named = {instance: own for instance, own in by_instance.items() if instance}
    is_listed = any(entry.id in (run.path, run.name, run.home.rpartition("/")[2]) for entry in manifest.runs)
    if len(named) < 2 or is_listed:
        return [run]
    merged = [merge_results(run.id, own, None, [])[0] for own in named.values()]
    reports = [report for report in merged if isinstance(report, LoadReport)]
    if len(reports) < len(named):
        return [run]  # its counts are unknown, so nothing is added
    clocks = (_own_span(report) or _stated_span(run, name, files) for name, report in zip(named, reports, strict=True))
    spans = list(filter(None, clocks))
    if len(spans) == len(named):
        at_once = overlap(spans)
    else:
        at_once = _share_readings(run, files) or _make_up_the_plan(reports, manifest)
    if at_once:
        return [run]
    return [FoundRun(*names.place_with_instance(own[0].given_name), own) for own in by_instance.values()]


def overlap(spans: Sequence[Span]) -> bool:
    starts_s, ends_s = zip(*spans, strict=True)
    return bool(min(ends_s) - max(starts_s) > _MIN_SHARED_TIME * (max(ends_s) - min(starts_s)))


def is_of_a_runs_ends(file: File) -> bool:
    """Whether it gives a run's times, or is named as a reading from before or after one."""
    return file.format == "times" or bool(names.phase_and_origin(file.name, "")[0])


def _own_span(report: LoadReport) -> Span | None:
    times = report.times
    return times.load_span_s or ((times.started_s, times.ended_s) if times.started_s and times.ended_s else None)


def _stated_span(run: FoundRun, instance: tuple[str, ...], files: Sequence[File]) -> Span | None:
    stated = {
        sample.metric: sample.value
        for file in files
        if file.format == "times" and names.home(file.name) == run.home and names.instance_words(file.name) == instance
        for reading in file.readings
        for sample in reading.samples
        if isinstance(sample.value, float)
    }
    return (stated["run.start_s"], stated["run.end_s"]) if {"run.start_s", "run.end_s"} <= stated.keys() else None


def _share_readings(run: FoundRun, files: Sequence[File]) -> bool:
    """Whether one set of readings, named after none of them, stands for them all."""
    instances = {names.instance_words(file.name) for file in run.files} - {()}
    beside = [
        file
        for file in files
        if file.readings and not file.is_result and is_of_a_runs_ends(file)
        if file.name.startswith(f"{run.home}/") or not run.home
    ]
    return bool(beside) and not any(names.instance_words(file.name) in instances for file in beside)


def _make_up_the_plan(reports: Sequence[LoadReport], manifest: Manifest) -> bool:
    """Whether their iterations, added up, are those that the manifest plans for one run."""
    planned = (manifest.load.rate_per_s or 0) * (manifest.load.duration_s or 0)
    offered = sum((report.completed or 0) + (report.dropped or 0) for report in reports)
    return bool(planned) and isclose(offered, planned, rel_tol=_PLAN_TOLERANCE)
