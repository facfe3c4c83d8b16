"""Converting each file once.

Beside each Parquet file lies a small JSON note with the summary, so that a second `check` reads neither the
samples nor the Parquet. The note holds while both files keep their size, inode and times.
"""

import hashlib
import json
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import asdict, astuple, replace
from datetime import UTC, datetime, tzinfo
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from analysis import phrases
from analysis.progress import progress
from analysis.readers.raw.database import each_by_run, side_by_side
from analysis.readers.raw.format import Declaration
from analysis.readers.sample import Reading, Sample
from analysis.store.atomic import locked, replacing
from analysis.store.raw.record import FORMAT_VERSION, RawSamples, refuse_newer
from analysis.store.raw.summary import summarise, summarise_each
from analysis.store.raw.views import batches, over, over_each, raw_format_of

_PROGRESS_FROM_BYTES = 200 * 2**20
"""Smaller files convert in a few seconds."""
_SMALL_BYTES = 16 * 2**20
"""Unpacked. Of a smaller file, planning the queries takes longer than running them, and several fit in memory."""
_WORTH_A_THREAD_BYTES = 2**20
"""A smaller file's time goes in Python, where threads only wait for each other."""
_GZIP_RATIO = 25
"""About how much raw samples shrink when they are packed."""
_MOST_ROWS_COMPARED = 500_000
"""Of larger files, only some of the seconds are compared."""
_CLOCKS_APART_US = 37_000
"""A shift that divides no usual period, so that only chance makes two requests match."""
_MAX_MISSING_SHARE = 0.01
"""A cut may leave a few sub-results without their request, and they then count as requests."""
_CONTENTS = "sha256, thresholds"
"""In a note's key, so that one is made again if it has another kind of digest or lacks the thresholds."""


def open_raw(path: Path, file_format: str, derived: Path) -> RawSamples:
    """The file's samples, converted under `derived` unless they already are.

    The header settles whether it is CSV, whatever `file_format` says.
    Raises ValueError with the reason when nothing in the file can be read.
    """
    parquet = _parquet_of(path, derived)
    if kept := _kept(path, parquet):
        return kept
    with locked(parquet.parent):
        return _kept(path, parquet) or _rebuild(path, parquet)


def convert_together(paths: Sequence[Path], derived: Path) -> None:
    """Do for many small files at once what `open_raw` would for each. One that is faulty is left for it to explain."""
    waiting, total_bytes = {}, 0
    for parquet, path in {_parquet_of(path, derived): path for path in paths}.items():
        with suppress(OSError):
            if not _kept(path, parquet) and (size_bytes := _unpacked_bytes(path)) < _SMALL_BYTES:
                waiting[parquet] = path
                total_bytes += size_bytes
    if len(waiting) < 2:
        return
    each = side_by_side if total_bytes / len(waiting) >= _WORTH_A_THREAD_BYTES else map
    stamps = {parquet: _stamp(path) for parquet, path in waiting.items()}

    def without_summary(parquet: Path) -> RawSamples | None:
        with suppress(ValueError), _replacing_parquet(waiting[parquet], parquet) as partial:
            return replace(_converted(waiting[parquet], partial, with_summary=False), parquet=parquet)
        return None

    with locked(derived.absolute() / "raw"):
        for batch in batches(filter(None, each(without_summary, waiting))):
            for raw, summary in summarise_each(batch):
                _keep(replace(raw, summary=summary), stamps[raw.parquet])


def _unpacked_bytes(path: Path) -> int:
    """About how large its text is."""
    with path.open("rb") as file:
        return path.stat().st_size * (_GZIP_RATIO if file.read(2) == b"\x1f\x8b" else 1)


def runs_in(raw: RawSamples, zone: tzinfo | None) -> list[RawSamples]:
    """Each run that the file holds, with times that name no zone read in `zone`."""
    if not (raw.breaks_us or raw.fact("zoneless")):
        return [raw]
    runs = []
    for span_us in pairwise([0, *raw.breaks_us, 2**62]):
        began = datetime.fromtimestamp(span_us[0] / 1e6 or raw.fact("started_s") or 0, UTC)
        shift_s = (began.replace(tzinfo=zone) - began).total_seconds() if zone and raw.fact("zoneless") else 0
        key = [raw.digest, list(span_us), shift_s]
        part = replace(raw, digest=_hash(key), breaks_us=(), span_us=span_us, shift_us=round(shift_s * 1e6))
        note = raw.parquet.with_name(f"part-{_hash([raw.parquet.name, span_us])[:20]}.json")
        if not (kept := _read_note(note, key)):
            kept = asdict(summarise([part if span_us[1] == 2**62 else _uncut(part)]))
            with locked(note.parent):
                _write_note(note, key, kept)
        runs.append(replace(part, summary=replace(_reading(kept), zoneless=bool(raw.fact("zoneless")) and not zone)))
    return runs


def _uncut(part: RawSamples) -> RawSamples:
    """Only a file's last run can be cut short."""
    samples = tuple(sample for sample in part.summary.samples if sample.stat != "cut_short")
    return replace(part, summary=replace(part.summary, samples=samples, warnings=()))


def merged_summary(parts: Sequence[RawSamples]) -> Reading:
    """The summary of several instances as if one had run all their load, percentiles included."""
    if len(parts) == 1:
        return parts[0].summary
    parts = sorted(parts, key=lambda part: part.digest)
    digests = [part.digest for part in parts]
    note = parts[0].parquet.with_name(f"merged-{_hash(sorted(map(_name, parts)))[:20]}.json")
    if kept := _read_note(note, digests):
        return _reading(kept)
    summary = summarise(parts)
    with locked(note.parent):
        _write_note(note, digests, asdict(summary))
    return summary


def is_extract(part: RawSamples, whole: RawSamples) -> bool:
    """Whether `whole` holds all the requests of `part`, as it does of a trimmed copy or a log of errors only.

    A request is known by its end and its time, which no change of encoding or of columns touches. Busy injectors have
    many of those in common by chance, but then have as many with their clocks set apart.
    """
    if not _lies_within(part, whole) or part.parquet == whole.parquet:
        return False
    if (raw_format := raw_format_of([whole])) is not raw_format_of([part]):
        return False
    ours = 1 if _name(part) < _name(whole) else 2  # as `answers` numbers them
    every_nth_s = 1 + int(whole.fact("rows") or 0) // _MOST_ROWS_COMPARED
    requests = f"""FROM points WHERE metric = '{raw_format.request_metric}' AND value > 0
        AND time_us // 1000000 % {every_nth_s} = 0"""
    query = f"""SELECT count(*) FROM (SELECT time_us, value {requests} AND instance = {ours}
        EXCEPT ALL SELECT time_us + {{}}, value {requests} AND instance <> {ours})"""
    queries = {"missing": query.format(0), "by chance": query.format(_CLOCKS_APART_US)}
    found = answers([part, whole], 0, f"extract {ours}", queries)
    missing, by_chance = (found[name][0][0] for name in queries)
    return bool(missing < _MAX_MISSING_SHARE * by_chance)


def _lies_within(part: RawSamples, whole: RawSamples) -> bool:
    """By their summaries, which tell most files apart without a query. Only logs of requests count their rows."""
    return (
        0 < (part.fact("rows") or 0) <= (whole.fact("rows") or 0)
        and (part.fact("started_s") or 0) >= (whole.fact("started_s") or 0)
        and (part.fact("ended_s") or 0) <= (whole.fact("ended_s") or 0)
    )


def answers(
    parts: Sequence[RawSamples], zero_s: float, topic: str, queries: Mapping[str, str]
) -> dict[str, list[list[Any]]]:
    """The rows of each query on the views. They are kept under `topic` while the files and the SQL stay the same."""
    parts = sorted(parts, key=_name)
    note, key = _answers_note(parts, zero_s, topic, queries)
    found: dict[str, list[list[Any]]] | None = _read_note(note, key)
    if found is None:
        with over(parts, zero_s) as connection:
            found = {name: list(map(list, connection.execute(sql).fetchall())) for name, sql in queries.items()}
        with locked(note.parent):
            _write_note(note, key, found)
    return found


def answer_together(runs: Sequence[tuple[RawSamples, float]], topics: Mapping[str, Mapping[str, str]]) -> None:
    """Keep the `answers` on each topic of many runs, each of one small file and with its own zero, from one query.

    Every query's first column is `run_of(instance)`.
    """
    zeros_s = {_name(raw): zero_s for raw, zero_s in runs}

    def note(raw: RawSamples, topic: str) -> tuple[Path, str]:
        return _answers_note([raw], zeros_s[_name(raw)], topic, topics[topic])

    waiting = [raw for raw, _ in runs if any(_read_note(*note(raw, topic)) is None for topic in topics)]
    for batch in batches(waiting) if len(waiting) > 1 else ():
        with over_each(batch, [zeros_s[_name(raw)] for raw in batch]) as connection:
            found = each_by_run(connection, [query for queries in topics.values() for query in queries.values()])
        with locked(batch[0].parquet.parent):
            for (run, raw), (topic, queries) in product(enumerate(batch, 1), topics.items()):
                own = {name: [[1, *row] for row in found[query][run]] for name, query in queries.items()}
                _write_note(*note(raw, topic), own)


def _answers_note(
    parts: Sequence[RawSamples], zero_s: float, topic: str, queries: Mapping[str, str]
) -> tuple[Path, str]:
    note = parts[0].parquet.with_name(f"answers-{_hash([topic, *map(_name, parts)])[:20]}.json")
    return note, _hash([[_stamp(part.parquet) for part in parts], zero_s, raw_format_of(parts).views, queries])


def summarise_file(path: Path) -> Reading:
    """The summary of a file of raw samples, leaving nothing behind."""
    with tempfile.TemporaryDirectory(prefix="loadbook-") as scratch:
        return _converted(path, Path(scratch) / "samples.parquet").summary


def _parquet_of(path: Path, derived: Path) -> Path:
    """Named after the whole path, because sessions in different places may share a name."""
    return derived.absolute() / "raw" / f"{_hash(str(path.resolve()))[:20]}.parquet"


def _kept(path: Path, parquet: Path) -> RawSamples | None:
    kept = _read_note(parquet.with_suffix(".json"), [_stamp(path), _stamp(parquet), _CONTENTS])
    if not kept:
        return None
    declared = {name: Declaration(kind, *map(tuple, lists)) for name, (kind, *lists) in kept["declared"].items()}
    hidden_tags, breaks_us = tuple(kept["hidden_tags"]), tuple(kept.get("breaks_us", ()))
    return RawSamples(kept["digest"], parquet, _reading(kept["summary"]), declared, hidden_tags, breaks_us)


def _rebuild(path: Path, parquet: Path) -> RawSamples:
    stamp = _stamp(path)
    with _replacing_parquet(path, parquet) as partial:
        raw = replace(_converted(path, partial), parquet=parquet)
    _keep(raw, stamp)
    return raw


def _replacing_parquet(path: Path, parquet: Path) -> AbstractContextManager[Path]:
    from analysis.store.raw.convert import refuse_newer_parquet

    refuse_newer_parquet(parquet)
    _outwait_clock(path)
    return replacing(parquet)


def _keep(raw: RawSamples, source_stamp: list[int] | None) -> None:
    content = {
        "digest": raw.digest,
        "summary": vars(raw.summary),
        "declared": {name: astuple(found) for name, found in raw.declared.items()},
        "hidden_tags": raw.hidden_tags,
        "breaks_us": raw.breaks_us,
    }
    _write_note(raw.parquet.with_suffix(".json"), [source_stamp, _stamp(raw.parquet), _CONTENTS], content)


def _converted(path: Path, parquet: Path, *, with_summary: bool = True) -> RawSamples:
    from analysis.store.raw.convert import convert

    try:
        size_bytes, unpacked_bytes = path.stat().st_size, _unpacked_bytes(path)
    except OSError as error:
        raise ValueError(f"cannot be opened: {error.strerror}") from error
    with ExitStack() as stack:
        advance = stack.enter_context(progress()) if unpacked_bytes >= _PROGRESS_FROM_BYTES else lambda *_: None
        doing = f"Converting {path.name} ({phrases.size(size_bytes)}), which happens once"
        raw = convert(path, parquet, lambda read_bytes: advance(0.9 * min(1, read_bytes / (size_bytes or 1)), doing))
        advance(0.9, f"Summarising {path.name}")
        return replace(raw, summary=summarise([raw])) if with_summary else raw


def _name(part: RawSamples) -> str:
    return f"{part.parquet.name} {part.span_us} {part.shift_us}" if part.span_us else part.parquet.name


def _stamp(path: Path) -> list[int] | None:
    """The change time moves on every write, even one that puts the modification time back."""
    with suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    return None


def _outwait_clock(path: Path) -> None:
    """File times advance in ticks. A second write within the tick of the first would leave no trace."""
    with suppress(OSError):
        changed_ns = path.stat().st_ctime_ns
        tick_s = 0.02 if changed_ns % 10**9 else 2.0
        time.sleep(min(tick_s, max(0.0, changed_ns / 1e9 + tick_s - time.time())))


def _read_note(note: Path, key: object) -> Any:
    """Its content, unless it is missing, damaged, outdated or about something else."""
    try:
        kept = json.loads(note.read_bytes())
        refuse_newer(kept["format"], note)
        current = (kept["format"], kept["key"], kept["checksum"]) == (FORMAT_VERSION, key, _hash(kept["content"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return kept["content"] if current else None


def _write_note(note: Path, key: object, content: object) -> None:
    kept = {"format": FORMAT_VERSION, "key": key, "checksum": _hash(content), "content": content}
    with replacing(note) as partial:
        partial.write_text(json.dumps(kept), encoding="utf-8")


def _reading(kept: Any) -> Reading:
    samples = tuple(Sample(*sample) for sample in kept["samples"])
    return Reading(kept["format"], samples, warnings=tuple(kept["warnings"]))


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
