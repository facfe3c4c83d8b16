"""What each row of a JTL is, told from the other rows of its thread.

A thread does one thing at a time, and writes each sample as it ends. So a row that follows a request and lies within
its time is a sub-result, such as a redirect, and a transaction that spans no other row is the only record of its
requests. Where requests of one thread name overlap, times prove nothing, and only names and marks are trusted.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]

REQUEST, TRANSACTION, SUB_RESULT = range(3)
UNMARKED, UNTOLD, BARE, MARKED, EMPTY = range(5)
"""What a row's cells say of its being a transaction: no; nothing; perhaps, since it has no reply; yes; and yes, but
one that sent nothing or was cut off, and so stands for no request."""

_ROUNDING_MS = 2
"""A stamp and a duration are rounded apart."""
_MAX_CHANCE_SHARE = 0.1
"""Independent requests straddle each other about as often as they nest. One thread's all but never do."""
_MIN_LAP_MS = 1000
"""A sample that was stamped by its neighbour, or a clock's correction, goes back by less."""
_AFTER_ALL_TIME_MS = 2**43
_NUMBERED, _UNRENAMED = r"-\d+$", r"^(https?|file)://|^Debug PostProcessor"


class Timeline(NamedTuple):
    """Rows by thread, each thread's in the order of the file."""

    place: Numbers
    """In the file."""
    thread: Numbers
    label: Numbers
    start_ms: Numbers
    end_ms: Numbers
    idle_ms: Numbers
    """A transaction's pauses, which pass after `end_ms` is reached."""
    mark: Numbers
    depth: Numbers
    """How deep XML nests it."""
    ok: Flags

    def only(self, chosen: Flags | Numbers | slice) -> Self:
        columns: list[Any] = [column[chosen] for column in self]
        return type(self)(*columns)

    def neighbours(self) -> tuple[Self, Self, Flags]:
        """Each row but the last, the row after it, and whether they are of one thread."""
        return self.only(slice(None, -1)), self.only(slice(1, None)), self.thread[:-1] == self.thread[1:]


def kinds_of(rows: Timeline, labels: pa.Array, *, by_names_only: bool = False) -> tuple[Numbers, Numbers]:
    """Each row's kind, and the place of the request that it belongs to, which for most is their own."""
    is_shared = _threads_are_shared(rows.only(rows.mark < BARE))
    is_transaction = _transactions(rows, is_shared)
    parents = _parents(rows, is_transaction, labels, by_times=False)
    if not (is_shared or by_names_only) and _overlaps(rows.only(~is_transaction & (parents == rows.place))).any():
        by_times = _parents(rows, is_transaction, labels, by_times=True)
        parents = by_times if _end_with_their_parents(rows, by_times, by_times != parents) else parents
    return np.select([is_transaction, parents != rows.place], [TRANSACTION, SUB_RESULT], REQUEST), parents


def conflicts(rows: Timeline, labels: pa.Array) -> int:
    """How often a thread would have done two things at once: two requests, or a row half inside a transaction."""
    kinds, _ = kinds_of(rows, labels, by_names_only=True)  # the times are what is in doubt
    whole = rows._replace(end_ms=rows.end_ms + rows.idle_ms)
    earlier, later, _ = whole.neighbours()
    starts_ms, ends_ms = later.start_ms - earlier.start_ms, later.end_ms - earlier.end_ms
    is_shifted = (np.minimum(starts_ms, ends_ms) > _ROUNDING_MS) | (np.maximum(starts_ms, ends_ms) < -_ROUNDING_MS)
    half_inside = _overlaps(whole) & is_shifted & ((earlier.mark == MARKED) | (later.mark == MARKED))
    return int(_overlaps(rows.only(kinds == REQUEST)).sum() + half_inside.sum())


def _overlaps(rows: Timeline) -> Flags:
    """For each row but the first, whether it was under way together with the one before it on its thread."""
    earlier, later, same = rows.neighbours()
    shared_ms = np.minimum(earlier.end_ms, later.end_ms) - np.maximum(earlier.start_ms, later.start_ms)
    return np.logical_and(same, shared_ms > _ROUNDING_MS)


def laps_of(requests: Timeline, own: slice, count: int) -> tuple[Numbers, dict[str, int]]:
    """For each of `count` places, how often the file has gone back in time since `own` began, as joined files do.

    With it come the number of those `laps`, of the requests that their thread had sent before (`repeats`), and of those
    that it was still sending (`doubled`). Only requests of one label are compared, since a parallel controller sends
    different ones at once.
    """
    alike = requests._replace(thread=requests.thread * count + requests.label)
    alike = alike.only(np.argsort(alike.thread, kind="stable"))
    earlier, later, same = alike.neighbours()
    same &= (later.place >= own.start) & (later.place < own.stop)
    goes_back = same & (later.end_ms < earlier.start_ms - _MIN_LAP_MS)
    begins, lap_place = np.zeros(count, np.int64), 0
    for place, before in sorted(zip(later.place[goes_back].tolist(), earlier.place[goes_back].tolist(), strict=True)):
        if before >= lap_place:
            begins[place], lap_place = 1, place
    counts = {"laps": int(begins.sum()), "repeats": int(same.sum()), "doubled": int((same & _overlaps(alike)).sum())}
    return begins.cumsum(), counts


def _threads_are_shared(rows: Timeline) -> bool:
    """Whether one name stands for several threads, as under a parallel controller or in injectors' merged files."""
    apart_ms = rows.thread * _AFTER_ALL_TIME_MS  # so that one running maximum serves all threads
    busy_until_ms = np.maximum.accumulate(rows.end_ms + apart_ms)[:-1] - apart_ms[1:]
    early = rows.start_ms[1:] < busy_until_ms - _ROUNDING_MS
    straddles = early & (rows.end_ms[1:] > busy_until_ms + _ROUNDING_MS) & (rows.start_ms[1:] > rows.start_ms[:-1])
    return bool(straddles.sum() > _MAX_CHANCE_SHARE * early.sum())


def _transactions(rows: Timeline, is_shared: bool) -> Flags:
    """The rows that only repeat others. One label is one element of the plan, so most of its rows decide for all."""
    earlier, later, same = rows.neighbours()
    same &= (earlier.label != later.label) | (earlier.mark != later.mark)  # no transaction holds itself
    # A transaction is written after its requests, or with "Generate parent sample" before them.
    began_within = earlier.start_ms >= later.start_ms
    reached_in = (earlier.end_ms > later.start_ms + _ROUNDING_MS) | (
        began_within & ((earlier.end_ms > later.start_ms) | (later.end_ms == later.start_ms))
    )
    ended_together = began_within & (earlier.end_ms >= later.end_ms - _ROUNDING_MS) & (earlier.depth == later.depth)
    closes = same & reached_in & ((later.mark >= BARE) | ((later.mark == UNTOLD) & ended_together))
    over_ms = earlier.end_ms + earlier.idle_ms
    holds = (later.start_ms >= earlier.start_ms) & (later.start_ms < over_ms) & (later.end_ms <= over_ms + _ROUNDING_MS)
    opens = (earlier.mark >= BARE) & ((same & holds) | (later.depth > earlier.depth))
    spans = np.append(False, closes) | np.append(opens, False)

    doubtful = (rows.mark > UNMARKED) & (rows.mark != EMPTY)
    spanning, total = (np.bincount(rows.label, weights) for weights in (spans & doubtful, doubtful))
    found: Flags = (rows.mark == EMPTY) | (doubtful & (2 * spanning >= total)[rows.label])
    if is_shared and (rows.mark < MARKED).sum() >= (rows.mark == MARKED).sum():
        found |= rows.mark == MARKED  # there are requests enough for every transaction
    return found


def _parents(rows: Timeline, is_transaction: Flags, labels: pa.Array, *, by_times: bool) -> Numbers:
    """JMeter names a sub-result `parent-0`, or leaves it its URL. `by_times` takes any row well within a request."""
    is_numbered = pc.match_substring_regex(labels, _NUMBERED).to_pylist()
    is_unrenamed = pc.match_substring_regex(labels, _UNRENAMED).to_pylist()
    if not (by_times or any(is_numbered) or any(is_unrenamed) or rows.depth.any()):
        return rows.place
    names, parents = labels.to_pylist(), []
    columns = (rows.place, rows.thread, rows.label, rows.start_ms, rows.end_ms, rows.depth, rows.ok, ~is_transaction)
    # The last row that was no sub-result. Plain variables, since this loop may see every row of a gigabyte.
    its_place = its_thread = its_label = its_start_ms = its_end_ms = its_depth = its_ok = it_is_request = 0
    for row in zip(*(column.tolist() for column in columns), strict=True):
        _, thread, label, start_ms, end_ms, depth, ok, is_request = row
        if thread != its_thread or not it_is_request:
            is_child = False
        elif depth != its_depth:
            is_child = depth > its_depth
        elif not (its_start_ms - _ROUNDING_MS <= start_ms <= its_end_ms and is_request):
            is_child = False
        elif is_numbered[label] and names[label].startswith(f"{names[its_label]}-"):
            is_child = start_ms < its_end_ms or end_ms <= its_end_ms + _ROUNDING_MS
        elif is_unrenamed[label] and not is_unrenamed[its_label]:
            is_instant = end_ms == start_ms and (ok or not its_ok)
            is_child = end_ms <= its_end_ms + _ROUNDING_MS and (start_ms < its_end_ms or is_instant)
        else:
            # A failure that its parent does not share is kept, since only the times speak for its being a part.
            is_within = start_ms < its_end_ms - _ROUNDING_MS and end_ms <= its_end_ms + _ROUNDING_MS
            is_child = by_times and is_within and (ok or not its_ok)
        if not is_child:
            its_place, its_thread, its_label, its_start_ms, its_end_ms, its_depth, its_ok, it_is_request = row
        parents.append(its_place)
    return np.array(parents, np.int64)


def _end_with_their_parents(rows: Timeline, parents: Numbers, chosen: Flags) -> bool:
    """A request lasts until its last sub-result ends, and longer than one of them.

    Requests that were sent side by side end when they will or, if their threads keep step, all take as long.
    """
    in_place = rows.only(np.argsort(rows.place))
    parent, is_child = in_place.only(parents), parents != rows.place
    is_last = is_child & (rows.end_ms >= parent.end_ms - _ROUNDING_MS)
    is_shorter = is_child & (rows.end_ms - rows.start_ms < parent.end_ms - parent.start_ms - _ROUNDING_MS)
    families = np.unique(parents[chosen])
    is_borne_out = np.isin(families, parents[is_last]) & np.isin(families, parents[is_shorter])
    return bool(2 * is_borne_out.sum() > len(families))
