"""From rows to a frame whose types are the same whatever it holds."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, get_type_hints

import pandas as pd

_DTYPES: dict[object, str] = {
    float: "float64",
    float | None: "float64",
    int: "int64",
    int | None: "Int64",
    bool: "bool",
    bool | None: "boolean",
}
_TIMES = (datetime, datetime | None)


def frame_of(row_type: type[tuple[Any, ...]], rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """A column for each field of the named tuple `row_type`. None is missing, and a field of any other type is text."""
    types = get_type_hints(row_type)
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return pd.DataFrame({name: _column(values, types[name]) for name, values in zip(types, columns, strict=True)})


def rows_of(frame: pd.DataFrame) -> list[Any]:
    """Its rows as named tuples, with the index as `id`, and None for what is missing."""
    return list(frame.astype(object).where(frame.notna(), None).reset_index(names="id").itertuples(index=False))


def known(value: float) -> float | None:
    """A number out of a frame, which is None where it is missing."""
    return None if pd.isna(value) else float(value)


def _column(values: tuple[Any, ...], kind: object) -> Any:
    if kind in _TIMES:
        # Times from a clock that names no zone keep none.
        return pd.to_datetime(list(values), utc=not any(values)).as_unit("us")
    return pd.Series(values, dtype=_DTYPES.get(kind, "string"))
