"""A table, described once and written as HTML, Markdown, CSV or a pandas frame."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import StringIO
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from markupsafe import Markup

from analysis import phrases
from analysis.drawing import text
from analysis.gap import Gap

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item")
_UNKNOWN = "–"
_FORMULA_STARTS = ("=", "+", "-", "@")


class Between(NamedTuple):
    """A value of which only bounds are known. They are shown, and the raw value is missing."""

    low: float
    high: float


Value = str | float | bool | Gap | Between | None


def decimals(places: int) -> Callable[[float], str]:
    """A column's numbers with the same decimals, so that they line up."""
    return lambda value: f"{value:,.{places}f}"


@dataclass(frozen=True)
class Column(Generic[Item]):
    """`key` heads the column in CSV and frames, which hold raw values; `heading` and `show` are for reading.

    A value of None is unknown; a `Gap` is unknown with a reason. `tone` colours a cell and gives it a sign.
    """

    key: str
    heading: str
    value: Callable[[Item], Value]
    show: Callable[[Any], str] = phrases.number
    tone: Callable[[Item], str] | None = None


class Cell(NamedTuple):
    value: str | float | bool | None
    shown: str
    tone: str = ""
    reason: str = ""


@dataclass(frozen=True, repr=False)
class Table:
    """Rows that display well in a cell. `.frame()` has their raw values; `.markdown()` and `.csv()` paste."""

    name: str
    title: str
    keys: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()

    @classmethod
    def of(cls, name: str, title: str, items: Iterable[Item], columns: Sequence[Column[Item]]) -> "Table":
        """A row for each item. `name` names the table's files, and the first column names the rows."""
        rows = tuple(tuple(_cell(column, item) for column in columns) for item in items)
        keys, headings = zip(*((column.key, column.heading) for column in columns), strict=True)
        return cls(name, title, keys, headings, rows)

    def frame(self) -> "pd.DataFrame":
        """The raw values, with unknown ones missing."""
        import pandas as pd

        return pd.DataFrame([[cell.value for cell in row] for row in self.rows], columns=list(self.keys))

    def csv(self) -> str:
        """The raw values. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        written = StringIO()
        rows = [self.keys, *([cell.value for cell in row] for row in self.rows)]
        csv.writer(written).writerows([_inert(value) for value in row] for row in rows)
        return written.getvalue()

    def markdown(self) -> str:
        """The table as it is shown, for GitHub."""
        columns = self._shown()
        lines = [
            [text.markdown(self.headings[index]) for index in columns],
            ["--:" if numeric else "---" for numeric in columns.values()],
            *([text.markdown(row[index].shown) for index in columns] for row in self.rows),
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) if self.rows else ""

    def _repr_html_(self) -> Markup:
        return text.snippets().table(self, self._shown(), self._naming()) if self.rows else Markup()

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        return {"text/html": str(self._repr_html_())}, {
            "loadbook": {"kind": "table", "name": self.name, "title": self.title}
        }

    def __repr__(self) -> str:
        return self.markdown()

    def _naming(self) -> list[int]:
        """The one or two columns that tell the rows apart, which stay in view while the rest scroll."""
        columns = self._shown()
        if not columns:
            return []
        first, *others = columns

        def distinct(*indexes: int) -> int:
            return len({tuple(row[index].shown for index in indexes) for row in self.rows})

        second = max([first, *(index for index in others if not columns[index])], key=lambda at: distinct(first, at))
        return [second] if second == first or distinct(first) == 1 else [first, second]

    def _shown(self) -> dict[int, bool]:
        """The columns that have anything to say, and whether each holds numbers."""
        return {
            index: any(type(cell.value) in (int, float) for cell in cells)
            for index, cells in enumerate(zip(*self.rows, strict=True))
            if any(cell.shown not in ("", _UNKNOWN) for cell in cells)
        }


def _cell(column: Column[Item], item: Item) -> Cell:
    value, tone = column.value(item), column.tone(item) if column.tone else ""
    match value:
        case None:
            return Cell(None, _UNKNOWN)
        case Gap(state, reason):
            return Cell(None, _UNKNOWN if state == "absent" else state, "", reason)
        case Between(low, high):
            return Cell(None, f"{column.show(low)}–{column.show(high)}")
        case bool():
            return Cell(value, "yes" if value else "no", tone)
        case str():
            return Cell(value, value, tone)
    return Cell(value if isinstance(value, int) else float(value), column.show(value), tone)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
