"""Whether several results are one run's load generators, or several runs. A name such as `node-2` cannot say.

They are added up only if something shows that they ran at once: their clocks, else the plan or one set of readings.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from math import isclose
from os.path import commonprefix

from analysis.grouping import grouped
from analysis.phrases import listed
from analysis.readers.generators.registry import tool_of
from analysis.readers.generators.report import LoadReport
from analysis.session import names
from analysis.session.copies import find_copies
from analysis.session.discovery.owners import FoundRun
from analysis.session.folder import File, stated_in
from analysis.session.manifest.keys import Manifest
from analysis.session.model import Span
from analysis.session.notes import Notes
from analysis.session.results import files_by_process, merge_results

_MIN_SHARED_TIME = 0.5
"""Generators that are started together share most of their time, and runs in a row share none."""
_PLAN_TOLERANCE = 0.05
"""Wide enough for a late start, and far from the half that one of two instances offers."""


def parted(run: FoundRun, files: Sequence[File], manifest: Manifest, notes: Notes) -> list[FoundRun]:
    """The run, or one for each process that wrote its results, unless those ran at once."""
    if any(entry.id in (run.path, run.name, run.home.rpartition("/")[2]) for entry in manifest.runs):
        return [run]
    parts = _named_apart(run) or _counted_apart(run)
    # With one of them unreadable, the counts are unknown and nothing is added.
    if len(parts) < 2 or not all(map(_report, parts)):
        return [run]
    instances = {names.instance_words(file.name) for file in run.files} - {()}
    ends = [
        file
        for file in files
        if file.readings and not file.is_result and file.is_of_a_runs_ends
        if names.home(file.name) == run.home or file.name.startswith(f"{run.home}/")
    ]
    is_shared = not any(names.instance_words(file.name) in instances for file in ends)
    if _ran_at_once(parts, [instance[-1] for instance in instances], ends if is_shared else [], files, manifest):
        return [run]
    if rest := [file for file in run.files if not any(file in part.files for part in parts)]:
        parts.append(FoundRun(run.home, run.stem, rest))
    paths = listed(part.path for part in parts if part.path)
    _note_apart(f"Nothing shows that {paths} ran at once, so they", run, notes)
    return parts


def with_simultaneous_joined(runs: Iterable[FoundRun]) -> list[FoundRun]:
    """Logs in one folder whose own clocks show the same load window are instances of one run, by any name."""
    joined: list[FoundRun] = []
    for run in runs:
        if twin := next((other for other in joined if other.home == run.home and _logged_together(other, run)), None):
            twin.files += run.files
            twin.stem = names.stem(commonprefix([twin.stem, run.stem]))  # noqa: RUF071 (stems, not paths)
        else:
            joined.append(run)
    return joined


def with_numbered_joined(
    runs: list[FoundRun], files: Sequence[File], manifest: Manifest, notes: Notes
) -> list[FoundRun]:
    """`summary-1.json` and `summary-2.json` may be instances, in a folder whose other files are named for neither."""
    for home, parts in grouped((run.home, run) for run in runs).items():
        stems = [part.stem.lower() for part in parts]
        if len(parts) < 2 or not all(re.fullmatch(r"\d{1,2}|[a-z]", stem) for stem in stems):
            continue
        beside = [file for file in files if file.name.rpartition("/")[0] == home and not file.is_result]
        named = {word for file in beside for word in names.words(names.bare(file.name))}
        # Further down, only a whole name counts: `2/` or `2.prom` is run 2's, and `app-2.prom` a replica's.
        for file in (file for file in files if file.name.startswith(f"{home}/") and not file.is_result):
            named |= {*file.name.removeprefix(home).lower().split("/"), names.bare(file.name).lower()}
        ends = [file for file in beside if file.is_of_a_runs_ends]
        whole = FoundRun(home, "", [file for part in parts for file in part.files])
        if home and ends and named.isdisjoint(stems) and _ran_at_once(parts, stems, ends, files, manifest):
            runs = [*(run for run in runs if run not in parts), whole]
        elif home or ends:
            _note_apart(listed(file.name for file in whole.files), whole, notes)
    return runs


def _note_apart(subject: str, whole: FoundRun, notes: Notes) -> None:
    notes.guess(
        f"{subject} were taken as separate runs. If they are {tool_of(*whole.readings)} instances of one run, list "
        "them under one run's `files` in the manifest."
    )


def _ran_at_once(
    parts: Sequence[FoundRun], labels: Collection[str], ends: Sequence[File], files: Sequence[File], manifest: Manifest
) -> bool:
    """`labels` are what the parts are called, and `ends` the readings and times that stand for them all."""
    reports = {part: report for part in parts if (report := _report(part))}
    spans_s = [span_s for part, report in reports.items() if (span_s := _span_s(part, report, files))]
    if len(spans_s) == len(parts):
        return _overlap(spans_s)
    planned = (manifest.load.rate_per_s or 0) * (manifest.load.duration_s or 0)
    offered = sum((report.completed or 0) + (report.dropped or 0) for report in reports.values())
    if planned and isclose(offered, planned, rel_tol=_PLAN_TOLERANCE):
        return True
    durations_s = [report.times.duration_s for report in reports.values() if report.times.duration_s]
    if (span_s := _stated_span_s(ends)) and len(durations_s) == len(parts):
        return span_s[1] - span_s[0] < sum(durations_s)  # there was no room for them in a row
    # Readings may also enclose two runs. Generators are counted off, while versions and sizes are not.
    numbers = [int(number) for label in labels for number in re.findall(r"\d+", label)]
    return bool(ends) and max(numbers, default=0) <= len(labels)


def _logged_together(one: FoundRun, other: FoundRun) -> bool:
    ours, theirs = (next((file.raw for file in run.files if file.raw), None) for run in (one, other))
    if not (ours and theirs) or ours.digest == theirs.digest:
        return False
    facts_s = [(raw.fact("load_started_s"), raw.fact("load_ended_s")) for raw in (ours, theirs)]
    spans_s = [(start_s, end_s) for start_s, end_s in facts_s if start_s is not None and end_s is not None]
    return len(spans_s) == 2 and _overlap(spans_s)


def _overlap(spans_s: Sequence[Span]) -> bool:
    starts_s, ends_s = zip(*spans_s, strict=True)
    return bool(min(ends_s) - max(starts_s) > _MIN_SHARED_TIME * (max(ends_s) - min(starts_s)))


def _named_apart(run: FoundRun) -> list[FoundRun]:
    """One for each instance's name, if there are several."""
    by_instance = grouped((instance, file) for file in run.files if (instance := names.instance_words(file.name)))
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


def _report(part: FoundRun) -> LoadReport | None:
    merged, _ = merge_results(part.id, part.files, None, Notes())
    return merged if isinstance(merged, LoadReport) else None


def _span_s(part: FoundRun, report: LoadReport, files: Sequence[File]) -> Span | None:
    """By the generator's clock, or else by the times that bear the same instance's name."""
    times, result = report.times, part.files[0].given_name
    if times.load_span_s:
        return times.load_span_s
    if times.started_s and times.ended_s:
        return times.started_s, times.ended_s
    home, instance = names.home(result), names.instance_words(result)
    named_alike = (file for file in files if instance and names.instance_words(file.name) == instance)
    return _stated_span_s(file for file in named_alike if names.home(file.name) == home)


def _stated_span_s(files: Iterable[File]) -> Span | None:
    stated = stated_in(files)
    return (stated["run.start_s"], stated["run.end_s"]) if {"run.start_s", "run.end_s"} <= stated.keys() else None
