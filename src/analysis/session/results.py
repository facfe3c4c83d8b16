"""One report from a run's result files, which may be several outputs of several instances of its load generator."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.gap import Gap
from analysis.phrases import listed
from analysis.readers.files import is_note
from analysis.readers.generators.generator import Execution, metrics_of
from analysis.readers.generators.registry import (
    GENERATORS,
    can_disagree,
    generator_of,
    noise_words,
    rank,
    same_execution,
    tool_of,
)
from analysis.readers.generators.report import LoadReport
from analysis.readers.sample import Reading
from analysis.session import names
from analysis.session.folder import File
from analysis.session.notes import Notes
from analysis.store.raw import RawSamples, merged_summary


class _Output(NamedTuple):
    file: File
    reading: Reading


_Instance = list[_Output]
"""All that one process of the load generator wrote, the most exact first."""


def merge_results(
    run_id: str, files: Sequence[File], exit_code: int | None, notes: Notes
) -> tuple[LoadReport | Gap | None, tuple[RawSamples, ...]]:
    """The run's report, or why it cannot be read, and each instance's raw samples. None where it left no result."""
    instances = _instances(run_id, files, notes)
    if lost := next((file for file in files if not file.readings and _is_lost_instance(file, instances)), None):
        return Gap("unreadable", lost.complaint, (lost.name,)), ()
    outputs = [[reading for _, reading in instance] for instance in instances]
    if not (outputs and (generator := generator_of(outputs[0][0]))):
        return _unreadable_result(files), ()
    # One file of each, although it may have written both NDJSON and CSV.
    raw = tuple(filter(None, (next((file.raw for file, _ in own if file.raw), None) for own in instances)))
    pooled = merged_summary(raw) if len(raw) == len(instances) > 1 else None
    sources = tuple(sorted({file.name for instance in instances for file, _ in instance}))
    report = generator.report(Execution(outputs, pooled, exit_code))
    return replace(report, instances=max(report.instances, len(instances)), sources=sources), raw


def files_by_process(files: Sequence[File]) -> list[list[File]]:
    """The files that each process of the load generator wrote, the most exact first."""
    return [list(dict.fromkeys(file for file, _ in instance)) for instance in _instances("", files, Notes())]


def _is_lost_instance(file: File, instances: Sequence[_Instance]) -> bool:
    """Beside a readable file of its kind, a damaged one is another instance, without which every count is too low."""
    readable = [known for instance in instances for known, _ in instance]
    alike = any(known.format == file.format or names.shape(known.name) == names.shape(file.name) for known in readable)
    return alike or (file.is_result and not readable)


def _unreadable_result(files: Sequence[File]) -> Gap | None:
    """A damaged file that is named after a tool says more than one that is only named like a summary."""
    tools = {generator.name.lower() for generator in GENERATORS}
    unread = {file: file.name.rpartition("/")[2] for file in files if not (file.readings or is_note(file.path.name))}
    of_a_tool = [
        file for file, name in unread.items() if file.content.state == "unreadable" and tools & {*names.words(name)}
    ]
    summaries = [file for file, name in unread.items() if re.search(r"(?i)\.json(\.gz)?$|summary", name)]
    return next((Gap("unreadable", file.complaint, (file.name,)) for file in of_a_tool + summaries), None)


def _instances(run_id: str, files: Sequence[File], notes: Notes) -> list[_Instance]:
    outputs = [_Output(file, reading) for file in files for reading in file.readings if generator_of(reading)]
    instances: list[_Instance] = []
    for output in sorted(outputs, key=lambda output: rank(output.reading)):
        file, reading = output
        lacking = [own for own in instances if all(_kind(known.reading) != _kind(reading) for known in own)]
        twins = [own for own in lacking if same_execution(own[0].reading, reading)]
        if twins := twins or [own for own in lacking if not _can_tell_apart(own[0].reading, reading)]:
            twins[0].append(output)
        elif all(_is_another_instance(file, own[0].file) for own in lacking):
            instances.append([output])
        else:
            kept, tool = [own[0].file.name for own in lacking], tool_of(lacking[0][0].reading)
            message = (
                f"{file.name} does not agree with {listed(kept)}, so run {run_id} leaves it out. If it is another "
                f"{tool} instance, save every instance in one format; if it is another run, list it in the manifest."
            )
            notes.doubt("outputs_disagree", message, run_id, (file.name, *kept))
    return instances


def _kind(reading: Reading) -> tuple[str, bool]:
    """A process writes each kind once. One format may be saved both with and without percentiles."""
    return reading.format, bool(reading.percents)


def _can_tell_apart(one: Reading, other: Reading) -> bool:
    return bool(metrics_of(one) and metrics_of(other)) and can_disagree(one, other)


def _is_another_instance(file: File, other: File) -> bool:
    tools = "|".join(noise_words())  # a tool's name may hold a digit
    ours, theirs = (re.findall(r"\d+", re.sub(tools, "", output.name.lower())) for output in (file, other))
    return len(ours) == len(theirs) and ours != theirs
