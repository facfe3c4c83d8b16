"""Gathering one run's evidence from its files, its table row and the manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose
from typing import get_args

from analysis.formulas.path_columns import level_of
from analysis.gap import Gap
from analysis.phrases import listed, number, runs_named
from analysis.readers.generators.generator import Generator
from analysis.readers.generators.registry import blank_report, no_result
from analysis.readers.generators.report import LoadReport, Plan
from analysis.readers.sample import Reading
from analysis.session import names
from analysis.session.copies import find_copies
from analysis.session.evidence.clocks import on_generators_clock, typed_time
from analysis.session.evidence.pairs import pair_readings
from analysis.session.evidence.roster import Member
from analysis.session.folder import File
from analysis.session.manifest.keys import Manifest, Role
from analysis.session.model import Run, tool_in
from analysis.session.notes import Notes
from analysis.session.results import merge_results


def gather(member: Member, manifest: Manifest, generator: Generator | None, notes: Notes) -> Run:
    """What is stated for this run outranks what is stated for all, which outranks the generator's plan and any name.

    `generator` is the session's, and stands in where the run left no result.
    """
    entry, row = member.entry, member.row
    copies = find_copies(member.files, entry.id)
    files = [file for file in member.files if file not in copies]
    stated, zoneless = _stated(member, manifest, notes)
    figures = {key: value for key, value in stated.items() if isinstance(value, float)}
    exit_code = int(figures["run.exit_code"]) if "run.exit_code" in figures else None
    merged, raw = merge_results(entry.id, files, exit_code, notes)
    report = merged if isinstance(merged, LoadReport) else None
    if report and report.instances > 1:
        notes.guess(
            f"{listed(report.sources)} were taken as {report.instances} {report.tool} instances of run {entry.id}, "
            "and their counts added."
        )
    outline = report or blank_report(generator, exit_code)
    recorded_role = next((role for role in get_args(Role) if role == stated.get("run.role")), None)
    run = Run(
        id=entry.id,
        role=entry.role or recorded_role or row.role or member.named_role,
        group=entry.group or str(stated.get("run.group") or "") or row.group or member.named_group,
        path=member.path,
        commit=entry.commit,
        factors={name: level_of(level) for name, level in entry.factors.items()},
        rate_per_s=entry.load.rate_per_s
        or figures.get("run.rate_per_s")
        or manifest.load.rate_per_s
        or outline.plan.rate_per_s,
        duration_s=entry.load.duration_s
        or figures.get("run.duration_s")
        or manifest.load.duration_s
        or outline.plan.duration_s,
        accepted_metric=entry.load.accepted or manifest.load.accepted or "",
        latency_metric=entry.load.latency or manifest.load.latency or outline.latency_metric,
        pool_name=entry.pool.name or manifest.pool.name,
        pool_size=entry.pool.size or manifest.pool.size,
        baseline_per_order=entry.pool.acquisitions_per_order or manifest.pool.acquisitions_per_order,
        started_s=figures.get("run.start_s"),
        ended_s=figures.get("run.end_s"),
        zoneless=zoneless,
        ending=outline.ending,
        stopped_short=bool(figures.get("run.stopped_short")),
        raw=raw,
        report=report,
        report_gap=None if isinstance(merged, LoadReport) else merged or Gap("absent", no_result(generator)),
        pairs=pair_readings(entry.id, files, notes),
        process_roles=manifest.processes,
        cells=row.cells,
        cell_gaps=row.gaps,
        extra=row.extra,
        files=tuple(file.name for file in files),
        copies={copy.name: original.name for copy, original in copies.items()},
    )
    return on_generators_clock(run, notes)


def doubt_banners(runs: Sequence[Run], notes: Notes) -> None:
    """Where the stated plan is not the one that the generator printed."""
    disagreeing: dict[tuple[str, float, float], list[str]] = {}
    for run in runs:
        plan = run.report.plan if run.report else Plan()
        for key, ours, theirs in (
            ("rate", run.rate_per_s, plan.rate_per_s),
            ("duration", run.duration_s, plan.duration_s),
        ):
            if ours and theirs and not isclose(ours, theirs, rel_tol=0.01, abs_tol=0.01):
                disagreeing.setdefault((key, ours, theirs), []).append(run.id)
    for (key, ours, theirs), ids in disagreeing.items():
        message = (
            f"`load.{key}` is {number(ours)}, but {tool_in(runs)}'s banner in {runs_named(ids)} says "
            f"{number(theirs)}. The first is used for the verdict and the demand, so correct it if the banner is right."
        )
        notes.doubt("plan_disagrees", message, ids[0] if len(ids) == 1 else None)


def times_in(file: File, run_id: str) -> Iterator[Reading]:
    """What a file states about its run: as keys and values, or as one time under a name such as `start.txt`."""
    for reading in file.readings:
        if reading.format == "times":
            yield reading
        elif reading.format == "timestamp" and (metric := names.bound(file.name, run_id)):
            yield replace(reading, samples=(reading.samples[0]._replace(metric=metric),))


def _stated(member: Member, manifest: Manifest, notes: Notes) -> tuple[dict[str, float | str | None], bool]:
    """The keys of its times file, with the manifest's `start` and `end` over them, and whether those name no zone."""
    entry = member.entry
    plainest_last = sorted(member.files, key=lambda file: -len(file.name))  # times.tsv outranks drain-times.tsv
    readings = [reading for file in plainest_last for reading in times_in(file, entry.id)]
    stated = {sample.metric: sample.value for reading in readings for sample in reading.samples}
    clocks = readings or [file.raw.summary for file in member.files if file.raw]
    zoneless = any(reading.zoneless for reading in clocks) and not (entry.start and entry.end)
    for metric, key, text in (("run.start_s", "start", entry.start), ("run.end_s", "end", entry.end)):
        if text:
            stated[metric], names_no_zone = typed_time(text, manifest.zone, f"`{key}` of run {entry.id!r}")
            zoneless |= names_no_zone
    start_s, end_s = stated.get("run.start_s"), stated.get("run.end_s")
    if isinstance(start_s, float) and isinstance(end_s, float) and end_s < start_s:
        message = f"Run {entry.id} ends before it starts, so its times are not used. Correct them."
        notes.doubt("impossible_times", message, entry.id)
        del stated["run.start_s"], stated["run.end_s"]
    return stated, zoneless
