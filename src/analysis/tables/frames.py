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
    frame = pd.DataFrame(list(rows), columns=list(types), dtype=object)
    for name, kind in types.items():
        if kind in _TIMES:
            # Times from a clock that names no zone keep none.
            frame[name] = pd.to_datetime(frame[name], utc=bool(frame[name].isna().all())).dt.as_unit("us")
        else:
            frame[name] = frame[name].astype(pd.api.types.pandas_dtype(_DTYPES.get(kind, "string")))
    return frame
