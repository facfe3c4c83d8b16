"""From a load generator's raw output to Parquet, in one pass and in bounded memory."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analysis import phrases
from analysis.readers.generators.registry import raw_reader
from analysis.readers.generators.stats import samples_of
from analysis.readers.raw.blocks import Blocks
from analysis.readers.raw.format import Declaration, FileFacts, Parsed
from analysis.readers.raw.tags import BULK_BLANKS, TagSets, cleaned
from analysis.readers.sample import RUN_FACTS, Reading
from analysis.readers.secrets import safe_reading
from analysis.store.raw.record import FORMAT_VERSION, RawSamples, refuse_newer

MOST_METRICS = 5000
"""No script has this many. Such names hold ids, or the file is damaged."""
_METRIC_NAME = re.compile(r'[^\ufffd"{}:]{1,128}')
_EARLIEST_US, _LATEST_US = 10**15, 7 * 10**15  # the years 2001 and 2191
_ROW_GROUP_POINTS = 250_000
_NAMES = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema({"metric": _NAMES, "time_us": pa.int64(), "value": pa.float64(), "tag_set": pa.int32()})
_PACKING = {"use_dictionary": ["metric", "tag_set"], "column_encoding": {"time_us": "DELTA_BINARY_PACKED"}}


def convert(source: Path, parquet: Path, on_read: Callable[[int], None]) -> RawSamples:
    """The file's record, once its points are written. Its summary holds only the file's condition so far."""
    with (
        source.open("rb") as file,
        pa.OSFile(str(parquet), "wb") as out,
        pq.ParquetWriter(out, _SCHEMA, write_statistics=["time_us"], **_PACKING) as writer,
    ):
        blocks = Blocks(file)
        first = next(others := iter(blocks), b"")
        tool, file_format, read = raw_reader(first)
        table, file_facts = _Table(writer), FileFacts(file_format)
        for parsed in read(chain([first], others), file_facts):
            table.add(parsed)
            on_read(blocks.stored.count)
        damaged, cut_short = table.damaged, file_facts.cut_short or table.is_cut or blocks.ending != "whole"
        if not table.points:
            raise ValueError(_why_empty(tool, damaged, cut_short))
        table.flush()
        digest, tag_sets = blocks.stored.hash.hexdigest(), json.dumps(table.tag_sets.table(table.points))
        writer.add_key_value_metadata({"format": str(FORMAT_VERSION), "digest": digest, "tag_sets": tag_sets})
    facts = {"cut_short": cut_short, "damaged_lines": damaged + (blocks.ending == "corrupt"), **file_facts.stats}
    warnings = (*file_facts.warnings, *_warnings(tool, table.samples, damaged, cut_short, blocks.ending))
    condition = safe_reading(Reading(file_format, tuple(samples_of(RUN_FACTS, facts)), warnings=warnings))
    hidden = tuple(sorted(table.tag_sets.hidden))
    return RawSamples(digest, parquet, condition, table.declared, hidden, tuple(file_facts.breaks_us))


def refuse_newer_parquet(parquet: Path) -> None:
    try:
        version = int((pq.read_metadata(parquet).metadata or {})[b"format"])
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return
    refuse_newer(version, parquet)


class _Table:
    """Gathers sound points into row groups, and counts the lines that gave none."""

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer = writer
        self._held: list[pa.Table] = []
        self._metrics: dict[str, int] = {}
        self.damaged, self.is_cut, self.samples, self.tag_sets = 0, False, 0, TagSets()
        self.declared: dict[str, Declaration] = {}
        self.points: Counter[int] = Counter()
        """By the number of their tag set."""

    def add(self, parsed: Parsed) -> None:
        self.declared |= {name: found for name, found in parsed.declared.items() if _is_metric(name)}
        # Each different name and text of tags is read once. Ids make every request's differ, so they go first.
        metrics, tags = (parsed.rows[name].dictionary_encode().combine_chunks() for name in ("metric", "tags"))
        texts = tags.dictionary
        for pattern, blank in BULK_BLANKS:
            texts = pc.replace_substring_regex(texts, pattern, blank)
        texts = texts.dictionary_encode()
        texts = pa.DictionaryArray.from_arrays(texts.indices.take(tags.indices), texts.dictionary)
        names = pa.array([self._metric_number(name) for name in metrics.dictionary.to_pylist()], pa.int32())
        time_us, value = parsed.rows["time_us"], parsed.rows["value"].cast(pa.float64(), safe=False)
        tag_sets = pa.array(self._tag_set_numbers(texts, parsed), pa.int32())
        columns = [names.take(metrics.indices), time_us, value, tag_sets.take(texts.indices)]
        is_dated = pc.and_(pc.greater(time_us, _EARLIEST_US), pc.less(time_us, _LATEST_US))
        points = pa.Table.from_arrays(columns, _SCHEMA.names).filter(pc.and_(pc.is_finite(value), is_dated)).drop_null()
        if max(len(self._metrics), len(self.declared)) > MOST_METRICS:
            raise ValueError(f"has more than {MOST_METRICS:,} metrics")
        if parsed.is_unfinished:
            self.is_cut = len(points) < parsed.points_due
        else:
            self.damaged += parsed.points_due - len(points)
        self.samples += 0 if parsed.is_derived else len(points)
        self.points.update({row["values"]: row["counts"] for row in points["tag_set"].value_counts().to_pylist()})
        self._held.append(points)
        if sum(map(len, self._held)) >= _ROW_GROUP_POINTS:
            self.flush()

    def _metric_number(self, name: str) -> int | None:
        return self._metrics.setdefault(name, len(self._metrics)) if _is_metric(name) else None

    def _tag_set_numbers(self, coded: pa.DictionaryArray, parsed: Parsed) -> list[int | None]:
        """For each text of tags. None where it is damaged."""
        texts, counted = coded.dictionary.to_pylist(), coded.indices.drop_null().value_counts()
        points = Counter(dict(zip(*(column.to_pylist() for column in counted.flatten()), strict=True)))
        numbers: list[int | None] = [None] * len(texts)
        for code, count in points.most_common():
            try:
                tags = cleaned(parsed.read_tags(texts[code]) or {})
            except (ValueError, AttributeError, RecursionError):
                continue
            numbers[code] = self.tag_sets.number(tags, count)
        return numbers

    def flush(self) -> None:
        if not any(self._held):
            return
        # With each metric's points side by side, a query skips the others in long runs.
        points = pa.concat_tables(self._held).combine_chunks().sort_by("metric")
        metric = pa.DictionaryArray.from_arrays(points["metric"].combine_chunks(), list(self._metrics))
        self._writer.write_table(points.set_column(0, "metric", metric))
        self._held.clear()


def _is_metric(name: str) -> bool:
    return name.isprintable() and bool(_METRIC_NAME.fullmatch(name))


def _why_empty(tool: str, damaged: int, cut_short: bool) -> str:
    if damaged:
        return (
            f"holds no samples: none of its lines ({damaged:,}) is a {tool} sample with a name, a full time and a value"
        )
    return "is cut short before its first sample" if cut_short else "holds no samples"


def _warnings(tool: str, points: int, damaged: int, cut_short: bool, ending: str) -> Iterator[str]:
    read = phrases.counted(points, "sample")
    if ending == "corrupt":
        yield (
            f"The gzip stream is damaged after {read}, and the rest is lost, so counts may be too low. "
            "Copy the file again."
        )
    elif cut_short:
        yield (
            f"The last line is cut short, as when {tool} is killed. Read {read} before it; "
            "the run may have gone on for longer."
        )
    if damaged:
        yield (
            f"Left out {phrases.counted(damaged, 'damaged line')} and read {read}, so counts may be too low. "
            f"Copy the file again, and check that nothing but {tool} writes to it."
        )
