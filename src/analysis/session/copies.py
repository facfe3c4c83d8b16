"""The one test of whether a file only repeats another: a copy, an unpacked twin or an extract."""

from collections.abc import Sequence
from functools import cache

from analysis.session import names
from analysis.session.folder import File
from analysis.store.raw import is_extract


def find_copies(files: Sequence[File], run_id: str) -> dict[File, File]:
    """Each of a run's files that says nothing new, with the file that it repeats."""
    named = {file: names.phase_and_origin(file.name, run_id) for file in files if file.readings}
    content, values = cache(_content), cache(_values)

    def repeats(part: File, whole: File) -> bool:
        if repeats_requests(part, whole):
            return True
        if named[part][0] != named[whole][0] or not (named[part][0] or part.format == whole.format):
            return False
        if not values(part) <= values(whole):  # far quicker, and it tells most files apart
            return False
        if not (content(part) == content(whole) if part.is_result else set() < content(part) <= content(whole)):
            return False
        # Replicas and generators may give the same figures, but never the same clock.
        return _has_a_clock(part) or not names.are_numbered_apart(part.name, whole.name)

    # The original is the fullest, then the plainest in name.
    ranked = sorted(
        named, key=lambda file: (-_rows(file), -_length(file), names.is_copy(file.name), len(file.name), file.name)
    )
    found = {}
    for at, file in enumerate(ranked):
        if whole := next((whole for whole in ranked[:at] if repeats(file, whole)), None):
            found[file] = whole
    # Two idle replicas open alike, and only their closing readings tell them apart.
    own = {named[file][1] for file in named if file not in found and named[file][0]}
    return {
        file: whole
        for file, whole in found.items()
        if named[file][1] not in own or named[file][1] == named[whole][1] or names.is_copy(file.name)
    }


def repeats_requests(part: File, whole: File) -> bool:
    """Whether all of one log's requests are in another, which has more or is in the same format."""
    if not (part.raw and whole.raw and is_extract(part.raw, whole.raw)):
        return False
    is_twin = part.format == whole.format and not names.are_numbered_apart(part.name, whole.name)
    return is_twin or _rows(part) < _rows(whole)


def _rows(file: File) -> float:
    return (file.raw.fact("rows") if file.raw else None) or 0


def _length(file: File) -> int:
    return sum(len(reading.samples) for reading in file.readings)


def _values(file: File) -> set[object]:
    return {sample.value for reading in file.readings for sample in reading.samples}


def _content(file: File) -> set[tuple[object, ...]]:
    return {
        (reading.phase, reading.time, *fact)
        for reading in file.readings
        for fact in (
            *reading.events,
            *((*sample[:2], *sorted(sample.labels.items()), *sample[3:]) for sample in reading.samples),
        )
    }


def _has_a_clock(file: File) -> bool:
    return any(sample.metric == "process.uptime_s" for reading in file.readings for sample in reading.samples)
