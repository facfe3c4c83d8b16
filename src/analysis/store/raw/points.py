"""Parsed lines on their way to Parquet, whichever format they came in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analysis.store.raw.record import Declaration
from analysis.store.raw.tags import BULK_BLANKS, Tags

T = TypeVar("T")
Coded = tuple[NDArray[np.int32], list[T | None]]
"""Each row's position in a list of the different values. None stands for one that could not be read."""

_FEW_TAG_SETS = 40
_EARLIEST_US, _LATEST_US = 1e15, 7e15  # the years 2001 and 2191


@dataclass(frozen=True)
class Points:
    metrics: Coded[str]
    time_us: NDArray[np.int64]
    values: NDArray[np.float64]
    tags: Coded[Tags]

    @property
    def sound(self) -> NDArray[np.bool_]:
        """Which rows were read in full."""
        sound = np.isfinite(self.values) & (self.time_us > _EARLIEST_US) & (self.time_us < _LATEST_US)
        for codes, distinct in (self.metrics, self.tags):
            if None in distinct:
                sound &= np.array([value is not None for value in distinct])[codes]
        return sound


@dataclass(frozen=True)
class Parsed:
    """One block. Those of its `lines` that are not among the sound points are damage."""

    lines: int
    """Without blank lines, headers and declarations."""
    points: tuple[Points, ...] = ()
    declared: Mapping[str, Declaration] = field(default_factory=dict)


def coded(texts: pa.Array, read: Callable[[Any], T | None]) -> Coded[T]:
    """Read each different text once: k6 repeats a few names and tags millions of times."""
    encoded = pc.dictionary_encode(texts)
    return to_numpy(encoded.indices, np.int32), [read(text) for text in encoded.dictionary.to_pylist()]


def coded_tags(texts: pa.Array, read: Callable[[str], Tags | None]) -> Coded[Tags]:
    """As `coded`. Ids make every request's text differ, so the commonest are blanked in bulk first."""
    encoded = pc.dictionary_encode(texts)
    distinct = encoded.dictionary
    if len(distinct) > _FEW_TAG_SETS:
        for pattern, blank in BULK_BLANKS:
            distinct = pc.replace_substring_regex(distinct, pattern, blank)
    codes, tags = coded(distinct, read)
    return codes.take(to_numpy(encoded.indices, np.int32), mode="clip"), tags


def metric_name(text: str) -> str | None:
    return text if 0 < len(text) <= 128 and text.isprintable() and not set(text) & set('\ufffd"{}:') else None


# pyarrow's own conversions import pandas, which takes longer than converting 100 MB.


def to_numpy(array: pa.Array, dtype: type[Any]) -> NDArray[Any]:
    """A null becomes any number."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype)[array.offset : array.offset + len(array)]


def to_arrow(array: NDArray[Any]) -> pa.Array:
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(array)])


def slices(data: bytes, offsets: NDArray[Any]) -> pa.Array:
    """The bytes between each offset and the next, without copying them."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def strings(texts: list[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return slices(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))
