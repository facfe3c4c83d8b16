"""What an Altair chart is built of: layers of rows, and expressions that depend on its width."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

LABEL_WIDTHS_PX = (170, 280, 400, 600)
"""Labels are placed for each of these widths, and the chart shows the set that suits its own."""
Row = Mapping[str, Any]


def by_width(values: Sequence[object]) -> str:
    """An expression that picks, from a value for each of `LABEL_WIDTHS_PX`, the one that suits the chart."""
    picked = json.dumps(values[0])
    for width, value in zip(LABEL_WIDTHS_PX[1:], values[1:], strict=True):
        picked = f"width >= {width} ? {json.dumps(value)} : {picked}"
    return f"({picked})"


def layer(
    rows: Sequence[Row],
    mark: Row,
    live: Mapping[str, str] = {},
    fields: Mapping[str, str] = {},
    *,
    channels: Mapping[str, Any] = {},
    where: str = "",
) -> alt.Chart:
    """Rows drawn as one mark, after `live` has recalculated them and `where` has filtered them.

    `fields` say which number each channel shows, and `channels` spell out any others.
    """
    numbers = {
        channel: {"field": name} | ({} if channel.endswith("2") else {"type": "quantitative"})
        for channel, name in fields.items()
    }
    steps = [{"calculate": formula, "as": name} for name, formula in live.items()]
    return alt.Chart(
        data=alt.InlineData(values=tuple(rows)),  # Altair copies a list at every level of nesting
        mark=alt.MarkDef(**mark),
        transform=[*steps, {"filter": where}] if where else steps,
        # `encode` would check each channel against the schema, which takes longer than all the rest.
        encoding=alt.FacetedEncoding(**numbers, **channels),
    )
