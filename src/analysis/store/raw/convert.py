"""From k6's raw output to Parquet, in one pass and in bounded memory."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analysis import phrases
from analysis.readers.sample import K6_RUN, Reading, Sample
from analysis.store.raw import delimited, ndjson
from analysis.store.raw.blocks import Blocks
from analysis.store.raw.database import THREADS
from analysis.store.raw.points import Parsed, Points, strings, to_arrow
from analysis.store.raw.record import FORMAT_VERSION, Declaration, RawSamples, refuse_newer
from analysis.store.raw.tags import TagSets

MOST_METRICS = 5000
_RECYCLED_BYTES = 30 * 2**20
_ROW_GROUP_POINTS = 250_000
_SCHEMA = pa.schema(
    {
        "metric": pa.dictionary(pa.int32(), pa.string()),
        "time_us": pa.int64(),
        "value": pa.float64(),
        "tag_set": pa.int32(),
    }
)


def convert(source: Path, parquet: Path, on_read: Callable[[int], None]) -> RawSamples:
    """Write `source`'s points. The summary that comes back holds only the file's condition so far."""
    # Once glibc has freed this much at a time, it keeps the blocks' memory instead of faulting it in anew for each.
    np.empty(_RECYCLED_BYTES, np.uint8)
    with source.open("rb") as file, pa.OSFile(str(parquet), "wb") as out, _open_writer(out) as writer:
        blocks, table = Blocks(file), _Table(writer)
        file_format, parse, lines = _recognise(iter(blocks))
        for parsed in _in_parallel(parse, lines):
            table.add(parsed)
            on_read(blocks.stored_bytes_read)
        damaged = table.damaged_lines
        if blocks.unfinished_line:
            table.add(parse(blocks.unfinished_line + b"\n"))
        cut_short = table.damaged_lines > damaged or blocks.ending != "whole"
        if not table.points:
            raise ValueError(_why_empty(damaged, cut_short))
        table.flush()
        digest = blocks.digest
        tag_sets = json.dumps(table.tag_sets.table(table.points_by_tag_set))
        writer.add_key_value_metadata({"format": str(FORMAT_VERSION), "digest": digest, "tag_sets": tag_sets})
    facts = {"cut_short": cut_short, "damaged_lines": damaged + (blocks.ending == "corrupt")}
    samples = tuple(Sample(K6_RUN, stat, {}, None, float(value)) for stat, value in facts.items())
    warnings = _warnings(table.points, damaged, cut_short, blocks.ending)
    condition = Reading(file_format, samples, warnings=tuple(warnings))
    return RawSamples(digest, parquet, condition, table.declared, tuple(sorted(table.tag_sets.hidden)))


def refuse_newer_parquet(parquet: Path) -> None:
    try:
        version = int((pq.read_metadata(parquet).metadata or {})[b"format"])
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return
    refuse_newer(version, parquet)


def _open_writer(out: pa.OSFile) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        out,
        _SCHEMA,
        use_dictionary=["metric", "tag_set"],
        column_encoding={"time_us": "DELTA_BINARY_PACKED"},
        write_statistics=["time_us"],
    )


def _recognise(blocks: Iterator[bytes]) -> tuple[str, Callable[[bytes], Parsed], Iterable[bytes]]:
    first = next(blocks, b"")
    if found := delimited.split_header(first):
        layout, rows = found
        return "k6-csv", layout.parse, chain([rows], blocks)
    return "k6-ndjson", ndjson.parse, chain([first], blocks)


def _in_parallel(parse: Callable[[bytes], Parsed], blocks: Iterable[bytes]) -> Iterator[Parsed]:
    """In order, and only a few blocks ahead. The parsers spend their time outside Python's lock."""
    waiting: deque[Future[Parsed]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for block in blocks:
            waiting.append(pool.submit(parse, block))
            if len(waiting) > THREADS + 1:
                yield waiting.popleft().result()
        for future in waiting:
            yield future.result()


@dataclass
class _Table:
    """Gathers sound points into row groups, and counts the lines that gave none."""

    writer: pq.ParquetWriter
    points: int = 0
    damaged_lines: int = 0
    declared: dict[str, Declaration] = field(default_factory=dict)
    tag_sets: TagSets = field(default_factory=TagSets)
    points_by_tag_set: Counter[int] = field(default_factory=Counter)
    _metrics: dict[str, int] = field(default_factory=dict)
    _held: list[tuple[np.ndarray, ...]] = field(default_factory=list)

    def add(self, parsed: Parsed) -> None:
        self.declared.update(parsed.declared)
        self.damaged_lines += parsed.lines - sum(self._hold(points) for points in parsed.points)
        if max(len(self._metrics), len(self.declared)) > MOST_METRICS:
            raise ValueError(f"it has more than {MOST_METRICS:,} metrics")
        if sum(len(columns[0]) for columns in self._held) >= _ROW_GROUP_POINTS:
            self.flush()

    def _hold(self, points: Points) -> int:
        (metric_codes, names), (tag_codes, tag_sets), sound = points.metrics, points.tags, points.sound
        metrics = [self._metrics.setdefault(name, len(self._metrics)) if name else 0 for name in names]
        numbers = [self.tag_sets.number(tags or ()) for tags in tag_sets]
        columns = (
            np.array(metrics, np.int32)[metric_codes],
            points.time_us,
            points.values,
            np.array(numbers, np.int32)[tag_codes],
        )
        self._held.append(columns if sound.all() else tuple(column[sound] for column in columns))
        self.points += len(self._held[-1][0])
        return len(self._held[-1][0])

    def flush(self) -> None:
        if not self._held:
            return
        columns = [np.concatenate(parts) for parts in zip(*self._held, strict=True)]
        self.points_by_tag_set.update(dict(enumerate(np.bincount(columns[3]).tolist())))
        # Each metric's points side by side pack smaller, and a query skips the others in long runs.
        order = np.argsort(columns[0].astype(np.int16), kind="stable")
        metric, *others = (to_arrow(column[order]) for column in columns)
        names = pa.DictionaryArray.from_arrays(metric, strings(list(self._metrics)))
        self.writer.write_table(pa.Table.from_arrays([names, *others], schema=_SCHEMA))
        self._held.clear()


def _why_empty(damaged: int, cut_short: bool) -> str:
    if damaged:
        return f"none of its lines ({damaged:,}) is a k6 sample with a name, a full time and a value"
    return "it is cut short before its first sample" if cut_short else "it holds no samples"


def _warnings(points: int, damaged: int, cut_short: bool, ending: str) -> Iterator[str]:
    read = phrases.counted(points, "sample")
    if ending == "corrupt":
        yield (
            f"The gzip stream is damaged after {read}, and the rest is lost, so counts may be too low. "
            "Copy the file again."
        )
    elif cut_short:
        yield (
            f"The last line is cut short, as when k6 is killed. Read {read} before it; "
            "the run may have gone on for longer."
        )
    if damaged:
        yield (
            f"Left out {phrases.counted(damaged, 'damaged line')} and read {read}, so counts may be too low. "
            "Copy the file again, and check that nothing but k6 writes to it."
        )
