"""A JTL's rows, from CSV or XML, as points and as totals by the second."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.jmeter import jtl_threads
from analysis.readers.generators.jmeter.jtl_cells import ROWS, Rows, flags, numbers
from analysis.readers.generators.jmeter.jtl_threads import (
    MARKED,
    REQUEST,
    SUB_RESULT,
    TRANSACTION,
    Flags,
    Numbers,
    Timeline,
)
from analysis.readers.generators.jmeter.jtl_users import Threads
from analysis.readers.raw.blocks import in_parallel
from analysis.readers.raw.format import Parsed

WINDOW_ROWS, CONTEXT_ROWS = 50_000, 2000
"""Rows are judged a window at a time, with enough on each side to hold a page's resources."""

_METRICS = (tally.TIME, request_log.TRANSACTION, request_log.SUB_SAMPLE)
_UNSTAMPED_BELOW_MS = 86_400_000
"""A sampler that never started is stamped 0, which as a date in any zone is within a day of it."""
_FEW_CONFLICTS, _CLEARLY_MORE = 10, 10
"""Stamps are starts, as JMeter is shipped, unless that has threads do two things at once far more often."""
_EARLIEST_MS, _LATEST_MS = 10**12, 7 * 10**12  # the years 2001 and 2191
_BY_SECOND = ["second", "lap", "hostname", "group"]
_OF_A_SECOND = [
    ("allthreads", "max"), ("start_ms", "min"), ("end_ms", "max"), ("allthreads", "first"), ("sentbytes", "sum"),
    ("bytes", "sum"),
]  # fmt: skip

_Tag = tuple[Numbers, list[str]]
"""Each row's number, and each number's text."""


class Block(NamedTuple):
    """A part of a JTL, read."""

    points: Parsed
    seconds: list[tuple[Any, ...]]
    """The second, the first start, the last end, the threads at that end, and the bytes sent and received."""
    threads: Threads
    counts: dict[str, int]
    """Of the rows that a warning may be about."""


class _Window(NamedTuple):
    cells: pa.Table
    own: slice
    """The rows that are not context."""
    damaged: int


def blocks_of(parts: Iterable[Rows]) -> Iterator[Block]:
    """Raises ValueError if a row stands for many samples."""
    windows = _windows(parts)
    first = next(windows)
    labels, threads = _coded(first.cells["label"]), _coded(first.cells["threadname"])
    as_starts, as_ends = (
        jtl_threads.conflicts(_timeline(first.cells, labels, threads, stamps_ends), labels.dictionary)
        for stamps_ends in (False, True)
    )
    stamps_ends = as_starts > _FEW_CONFLICTS + _CLEARLY_MORE * as_ends
    return in_parallel(partial(_block, stamps_ends=stamps_ends), chain([first], windows))


def _windows(parts: Iterable[Rows]) -> Iterator[_Window]:
    held, first, damaged = pa.Table.from_batches([], ROWS), 0, 0
    for part in parts:
        held, damaged = pa.concat_tables([held, part.table]), damaged + part.damaged
        while len(held) >= (end := first + WINDOW_ROWS) + CONTEXT_ROWS:
            yield _Window(held[: end + CONTEXT_ROWS], slice(first, end), damaged)
            held, first, damaged = held[end - CONTEXT_ROWS :], CONTEXT_ROWS, 0
    yield _Window(held, slice(first, len(held)), damaged)


def _timeline(cells: pa.Table, labels: pa.DictionaryArray, threads: pa.DictionaryArray, stamps_ends: bool) -> Timeline:
    stamp_ms, elapsed, idle_ms, depth = (numbers(cells[name]) for name in ("timestamp", "elapsed", "idletime", "depth"))
    start_ms = stamp_ms - elapsed - idle_ms if stamps_ends else stamp_ms
    end_ms = start_ms + elapsed
    if not (stamped := stamp_ms >= _UNSTAMPED_BELOW_MS).all() and stamped.any():
        # Such a row was written as it failed, and so when the row before it ended. Its time may run from 1970.
        before = np.maximum.accumulate(np.where(stamped, np.arange(len(cells)), stamped.argmax()))
        end_ms = end_ms[before]
        start_ms = np.where(stamped, start_ms, end_ms - np.where(elapsed < _UNSTAMPED_BELOW_MS, elapsed, 0))
    thread, ok = numbers(threads.indices), flags(cells["success"])
    columns = (thread, numbers(labels.indices), start_ms, end_ms, idle_ms, numbers(cells["mark"]), depth)
    return Timeline(np.arange(len(cells)), *columns, ok).only(np.argsort(thread, kind="stable"))


def _block(window: _Window, stamps_ends: bool) -> Block:
    cells, own = window.cells, window.own
    labels, threads = _coded(cells["label"]), _coded(cells["threadname"])
    timeline = _timeline(cells, labels, threads, stamps_ends)
    kinds, parents = jtl_threads.kinds_of(timeline, labels.dictionary)
    laps, repeats, doubled = jtl_threads.laps_of(timeline.only(kinds == REQUEST), own, len(cells))

    in_file = np.empty_like(timeline.place)
    in_file[timeline.place] = np.arange(len(cells))
    rows, kinds, parents = timeline.only(in_file), kinds[in_file], parents[in_file]
    is_own = (rows.place >= own.start) & (rows.place < own.stop)
    is_counted = is_own & (kinds == REQUEST)
    has_no_parts = (np.bincount(parents, minlength=len(cells)) == 1) & (rows.mark < MARKED)
    if (is_counted & has_no_parts & (numbers(cells["samplecount"]) > 1)).any():
        raise ValueError("has rows that each stand for many samples; run JMeter with another mode than Statistical")

    groups = pc.replace_substring_regex(threads.dictionary, r"-\d+$", "").dictionary_encode().take(threads.indices)
    points = _points(cells, rows, kinds, _causes(cells, rows, parents), labels, groups)[own]
    totals = _by_second(cells, rows, laps, groups, is_counted)
    most = [(second, lap, host or "", group, count) for second, lap, host, group, count, *_ in totals if count]
    notable = {
        "transactions counted": is_counted & (rows.mark == MARKED),
        "requests failed": is_counted & ~rows.ok,
        "transactions failed": is_own & ~rows.ok & (kinds == TRANSACTION),
        "sub-results failed alone": is_own & ~rows.ok & rows.ok[parents],
    }
    return Block(
        points=Parsed(points, len(points) + window.damaged, {}),
        seconds=[(total[0], *total[5:]) for total in totals],
        threads=Threads(most, int(laps.max(initial=0)), _started(threads), int(is_counted.sum()), repeats, doubled),
        counts={name: int(chosen.sum()) for name, chosen in notable.items()},
    )


def _by_second(
    cells: pa.Table, rows: Timeline, laps: Numbers, groups: pa.DictionaryArray, is_counted: Flags
) -> list[tuple[Any, ...]]:
    """A row of `_BY_SECOND` and `_OF_A_SECOND` for each. The latest request comes first, for the threads at its end."""
    timed = {"second": rows.end_ms // 1000, "lap": laps, "start_ms": rows.start_ms, "end_ms": rows.end_ms}
    saved = {name: cells[name] for name in ("hostname", "allthreads", "sentbytes", "bytes")}
    places = np.flatnonzero(is_counted & (rows.end_ms >= _EARLIEST_MS) & (rows.end_ms <= _LATEST_MS))
    requests = pa.table(timed | saved | {"group": groups}).take(places[np.argsort(-rows.end_ms[places], kind="stable")])
    totals = requests.group_by(_BY_SECOND, use_threads=False).aggregate(_OF_A_SECOND)
    names = [*_BY_SECOND, *map("_".join, _OF_A_SECOND)]
    return list(zip(*totals.select(names).to_pydict().values(), strict=True))


def _points(
    cells: pa.Table,
    rows: Timeline,
    kinds: Numbers,
    causes: _Tag,
    labels: pa.DictionaryArray,
    groups: pa.DictionaryArray,
) -> pa.Table:
    codes = _coded(cells["responsecode"])
    scenarios = pc.replace_substring_regex(groups.dictionary, r" *[\d-]*$", "")
    tags = {
        "name": (rows.label, labels.dictionary.to_pylist()),
        "scenario": (numbers(groups.indices), scenarios.to_pylist()),
        "ok": (rows.ok.astype(np.int64), ["false", "true"]),
        "status": (numbers(codes.indices), codes.dictionary.to_pylist()),
        "cause": causes,
    }
    points = {
        "metric": pa.DictionaryArray.from_arrays(kinds, _METRICS),
        "time_us": rows.end_ms * 1000,
        "value": rows.end_ms - rows.start_ms,
        "tags": _tag_texts(tags, kinds != SUB_RESULT),
    }
    return pa.table(points)


def _causes(cells: pa.Table, rows: Timeline, parents: Numbers) -> _Tag:
    """Why a row failed, where a part of it did: the code of a sub-result, or that it is a transaction."""
    texts = {"": 0, request_log.TRANSACTION: 1}
    causes = np.where(~rows.ok & (rows.mark == MARKED), 1, 0)
    failed_parts = np.flatnonzero(~rows.ok & ~rows.ok[parents] & (parents != rows.place))
    codes = cells["responsecode"].take(failed_parts)
    has_a_code = flags(pc.match_substring_regex(codes, r"^[45]\d\d$|^Non HTTP"))
    for places, found in (
        (parents[failed_parts[has_a_code]], codes.filter(has_a_code)),
        (flags(pc.is_valid(cells["embedded_code"])), cells["embedded_code"].drop_null()),
    ):
        causes[places] = [texts.setdefault(code, len(texts)) for code in found.to_pylist()]
    return causes, list(texts)


def _tag_texts(tags: dict[str, _Tag], is_tagged: Flags) -> pa.DictionaryArray:
    """Texts repeat, so each different combination is written once."""
    key = np.zeros(len(is_tagged), np.int64)
    for codes, texts in tags.values():
        key = key * len(texts) + codes
    keys = pa.array(np.where(is_tagged, key, -1)).dictionary_encode()

    def text(number: int) -> str:
        found = {}
        for name, (_, texts) in reversed(tags.items()):
            number, at = divmod(number, len(texts))
            found[name] = texts[at]
        return request_log.tags_text(**found)

    written = ["" if number < 0 else text(number) for number in keys.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(keys.indices, pa.array(written, pa.string()))


def _started(threads: pa.DictionaryArray) -> dict[str, int]:
    """JMeter numbers a group's threads as it starts them: `Shop 1-20`."""
    started: dict[str, int] = {}
    for name in threads.dictionary.to_pylist():
        group, _, number = name.rpartition("-")
        if number.isdecimal() and len(number) < 10:
            started[group] = max(int(number), started.get(group, 0))
    return started


def _coded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return pc.fill_null(column, "").combine_chunks().dictionary_encode()
