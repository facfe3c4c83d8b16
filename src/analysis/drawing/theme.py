"""Tones: each has a colour in every theme, and a shape, hatch and dash that say the same without colour."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

Theme = Literal["light", "dark", "grey"]
Series = Literal["series1", "series2", "series3", "series4", "series5", "series6"]
Tone = Literal["valid", "invalid", "unknown", "warning", "main", "second", "ink", "muted", Series]
SERIES: tuple[Series, ...] = get_args(Series)
"""Tones that only tell named lines apart. They stay distinct to colour-blind readers, and in grey."""


class Look(NamedTuple):
    shape: str
    """Vega's name for the point, or its path."""
    marker: str
    """matplotlib's name for the same point."""
    hatch: str
    dash: tuple[float, ...]
    fill: float
    """The opacity of bars, so that stacked ones differ in lightness too."""

    @property
    def is_solid(self) -> bool:
        """Whether the hatch on its bars takes the paper's colour."""
        return self.fill > 0.5


_CROSS = "M-1,-.6L-.6,-1L0,-.4L.6,-1L1,-.6L.4,0L1,.6L.6,1L0,.4L-.6,1L-1,.6L-.4,0Z"

LOOKS: Mapping[Tone, Look] = {
    "valid": Look("circle", "o", "", (6, 3), 0.5),
    "invalid": Look(_CROSS, "X", "///", (6, 3), 1),
    "unknown": Look("diamond", "D", "..", (2, 3), 0.2),
    "warning": Look("triangle-up", "^", "xx", (2, 3), 0.35),
    "main": Look("circle", "o", "", (6, 3), 0.9),
    "second": Look("square", "s", "\\\\\\", (7, 3, 2, 3), 0.3),
    "ink": Look("triangle-down", "v", "", (5, 3), 0.8),
    "muted": Look("diamond", "D", "", (4, 4), 0.25),
    "series1": Look("circle", "o", "", (6, 3), 0.45),
    "series2": Look("square", "s", "///", (2, 2), 0.45),
    "series3": Look("triangle-up", "^", "..", (7, 3, 2, 3), 0.45),
    "series4": Look("diamond", "D", "xx", (10, 3), 0.45),
    "series5": Look("triangle-down", "v", "||", (4, 4), 0.45),
    "series6": Look("cross", "P", "--", (1, 3), 0.45),
}

_COLOURS = {
    #           light      dark       grey
    "valid": ("#0b7a66", "#45c4a8", "#3a3a3a"),
    "invalid": ("#c63f1c", "#ff8c69", "#000000"),
    "unknown": ("#6a7280", "#a3adbb", "#757575"),
    "warning": ("#9a6200", "#e9b44c", "#4d4d4d"),
    "main": ("#2563ad", "#79b2f5", "#444444"),
    "second": ("#8047ad", "#c9a0f0", "#222222"),
    "ink": ("#1c2430", "#e7ebf0", "#000000"),
    "muted": ("#5a6472", "#a9b2be", "#595959"),
    "series1": ("#0072b2", "#56b4e9", "#000000"),
    "series2": ("#c85200", "#f5941e", "#6e6e6e"),
    "series3": ("#3aa894", "#a8f0dc", "#383838"),
    "series4": ("#332288", "#8577f0", "#8c8c8c"),
    "series5": ("#6b1238", "#c95f94", "#1c1c1c"),
    "series6": ("#b58b00", "#f0e442", "#545454"),
    "grid": ("#e2e6eb", "#2f3742", "#dddddd"),
    "paper": ("#ffffff", "#151a21", "#ffffff"),
}
THEMES: tuple[Theme, ...] = ("light", "dark", "grey")
PALETTES: Mapping[Theme, Mapping[str, str]] = {
    theme: {name: colours[index] for name, colours in _COLOURS.items()} for index, theme in enumerate(THEMES)
}
SHADE = 0.11
"""The opacity of bands and areas."""
HEAT = (1.0, 0.7, 0.42, 0.17)
"""The opacities of a heat map's cells, from the fullest down."""


def tint(colour: str, opacity: float) -> str:
    """A colour that lets the paper through."""
    return f"{colour}{round(opacity * 255):02x}"
