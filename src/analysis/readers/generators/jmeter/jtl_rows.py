"""A JTL's rows as points. `jtl_threads` tells which are requests, and `jtl_seconds` adds them up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.phrases import counted
from analysis.readers.generators import request_log, tally
from analysis.readers.generators.jmeter import jtl_threads
from analysis.readers.generators.jmeter.jtl_cells import ROWS, Rows, flags, numbers
from analysis.readers.generators.jmeter.jtl_seconds import Census
from analysis.readers.generators.jmeter.jtl_threads import MARKED, REQUEST, SUB_RESULT, Flags, Numbers, Timeline
from analysis.readers.raw.blocks import in_parallel
from analysis.readers.raw.format import FileFacts, Parsed

WINDOW_ROWS, CONTEXT_ROWS = 50_000, 2000
"""Rows are judged a window at a time, with enough on each side to hold a page's resources."""

_METRICS = (tally.TIME, request_log.TRANSACTION, request_log.SUB_SAMPLE)
_UNSTAMPED_BELOW_MS = 86_400_000
"""A sampler that never started is stamped 0, which as a date in any zone is within a day of it."""
_FEW_CONFLICTS, _CLEARLY_MORE = 10, 10
"""Stamps are starts, as JMeter is shipped, unless that has threads do two things at once far more often."""
_EARLIEST_MS, _LATEST_MS = 10**12, 7 * 10**12  # the years 2001 and 2191
_LONGEST_CODE = 20
"""A longer code is a script's own text, which may hold a reply."""
_BY_SECOND = ["second", "lap", "hostname", "group"]
_OF_A_SECOND = [
    ("allthreads", "max"), ("start_ms", "min"), ("end_ms", "max"), ("allthreads", "first"), ("sentbytes", "sum"),
    ("bytes", "sum"),
]  # fmt: skip


class _Block(NamedTuple):
    """A window, read: its points, and what `Census.add` takes."""

    points: Parsed
    totals: list[tuple[Any, ...]]
    threads: list[str]
    counts: dict[str, int]


class _Window(NamedTuple):
    cells: pa.Table
    own: slice
    """The rows that are not context."""
    damaged: int


def points_of(parts: Iterable[Rows], file_facts: FileFacts) -> Iterator[Parsed]:
    """Raises ValueError if a row stands for many samples."""
    windows = _windows(parts)
    first = next(windows)
    labels, threads = _coded(first.cells["label"]), _coded(first.cells["threadname"])
    as_starts, as_ends = (
        jtl_threads.conflicts(_timeline(first.cells, labels, threads, stamps_ends), labels.dictionary)
        for stamps_ends in (False, True)
    )
    stamps_ends = as_starts > _FEW_CONFLICTS + _CLEARLY_MORE * as_ends
    census = Census()
    for block in in_parallel(partial(_block, stamps_ends=stamps_ends), chain([first], windows)):
        yield block.points
        census.add(block.totals, block.threads, block.counts)
    yield census.points(file_facts)
    file_facts.warnings += _doubts(census.counts)


def _doubts(counts: Counter[str]) -> Iterator[str]:
    """Where requests are not what is counted, or do not show all that failed."""
    if counts["transactions counted"]:
        yield "It holds transactions without their requests, so each is counted as one request."
    if failed := counts["sub-results failed alone"]:
        yield (
            f"{counted(failed, 'sub-result')}, such as embedded resources, failed within requests that JMeter counts "
            "as successful."
        )
    if (failed := counts["transactions failed"]) and not counts["requests failed"]:
        yield f"{counted(failed, 'transaction')} failed although no request did. Look at the transactions' assertions."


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


def _block(window: _Window, stamps_ends: bool) -> _Block:
    cells, own = window.cells, window.own
    labels, threads = _coded(cells["label"]), _coded(cells["threadname"])
    timeline = _timeline(cells, labels, threads, stamps_ends)
    kinds, parents = jtl_threads.kinds_of(timeline, labels.dictionary)
    laps, counts = jtl_threads.laps_of(timeline.only(kinds == REQUEST), own, len(cells))

    in_file = np.empty_like(timeline.place)
    in_file[timeline.place] = np.arange(len(cells))
    rows, kinds, parents = timeline.only(in_file), kinds[in_file], parents[in_file]
    is_own = (rows.place >= own.start) & (rows.place < own.stop)
    is_counted = is_own & (kinds == REQUEST)
    has_no_parts = (np.bincount(parents, minlength=len(cells)) == 1) & (rows.mark < MARKED)
    if (is_counted & has_no_parts & (numbers(cells["samplecount"]) > 1)).any():
        raise ValueError("has rows that each stand for many samples; run JMeter with another mode than Statistical")

    groups = pc.replace_substring_regex(threads.dictionary, r"-\d+$", "").dictionary_encode().take(threads.indices)
    codes, part_codes = _coded(cells["responsecode"]), _part_codes(cells, rows, parents)
    points = {
        "metric": pa.DictionaryArray.from_arrays(kinds, _METRICS),
        "time_us": rows.end_ms * 1000,
        "value": rows.end_ms - rows.start_ms,
        "tags": _tags(rows.ok, (labels, groups, codes, part_codes), kinds != SUB_RESULT),
    }
    notable = {
        "requests": is_counted,
        "transactions counted": is_counted & (rows.mark == MARKED),
        "requests failed": is_counted & ~rows.ok,
        "transactions failed": is_own & ~rows.ok & (kinds == jtl_threads.TRANSACTION),
        "sub-results failed alone": is_own & ~rows.ok & rows.ok[parents],
    }
    return _Block(
        Parsed(pa.table(points)[own], int(is_own.sum()) + window.damaged, request_log.read_tags),
        _by_second(cells, rows, laps, groups, is_counted),
        threads.dictionary.to_pylist(),
        counts | {name: int(chosen.sum()) for name, chosen in notable.items()},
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


def _tags(ok: Flags, columns: Sequence[pa.DictionaryArray], is_tagged: Flags) -> pa.DictionaryArray:
    """Each row's `_tags_text`. Rows repeat, so it is worked out for one example of each different combination."""
    key = ok.astype(np.int64)
    for column in columns:
        key = key * len(column.dictionary) + numbers(column.indices)
    keys = pa.array(np.where(is_tagged, key, -1)).dictionary_encode()
    examples = np.empty(len(keys.dictionary), np.int64)
    examples[numbers(keys.indices)] = np.arange(len(key))
    cells = (column.take(examples).dictionary_decode().to_numpy(zero_copy_only=False) for column in columns)
    texts = pa.array(map(_tags_text, ok[examples].tolist(), *cells), pa.string())
    return pa.DictionaryArray.from_arrays(keys.indices, pc.if_else(is_tagged[examples], texts, ""))


def _tags_text(ok: bool, label: str, group: str, code: str, part_code: str) -> str:
    status, error = code if code.isdecimal() and len(code) == 3 else "", ""
    if code.startswith("Non HTTP"):
        status, error = "0", _exception(code)
    elif not ok and not status.startswith(("3", "4", "5")):
        error = _error("" if status else code, part_code)
    scenario = group.rstrip("-0123456789").rstrip(" ")
    return request_log.tags_text(name=label.strip(), scenario=scenario, ok=str(ok).lower(), status=status, error=error)


def _error(own_code: str, part_code: str) -> str:
    """Why a row failed whose status does not say. `own_code` is a code that is no status, such as a script's."""
    if part_code == request_log.TRANSACTION:
        return "a step of the transaction failed"
    if part_code:
        cause = f"HTTP {part_code}" if part_code.isdecimal() else _exception(part_code)
        return f"{cause} on an embedded resource"
    return f"code {own_code}" if 0 < len(own_code) < _LONGEST_CODE else "an assertion failed"


def _exception(code: str) -> str:
    """`Non HTTP response code: java.net.SocketException` gives the name of the class."""
    return code.rpartition(" ")[2].rpartition(".")[2]


def _part_codes(cells: pa.Table, rows: Timeline, parents: Numbers) -> pa.DictionaryArray:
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
    return pa.DictionaryArray.from_arrays(causes, list(texts))


def _coded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return pc.fill_null(column, "").combine_chunks().dictionary_encode()
