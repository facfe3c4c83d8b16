"""One chapter of an open session: its answer, charts, figures, tables and what-ifs."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from analysis import phrases
from analysis.drawing import text
from analysis.drawing.plot import Plot
from analysis.drawing.table import Table
from analysis.drawing.theme import THEMES, Theme
from analysis.errors import InputError
from analysis.sections.assessment import Assessment
from analysis.sections.topics import Chapter
from analysis.sections.words import Exhibits, Words

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

    from analysis.drawing.figure import Drawing

_Named = TypeVar("_Named", Plot, Table)
_INCHES = (3, 30)


class ChapterView:
    """One question about a session. In a cell it shows its answer, notes and findings.

    .chart()      an Altair chart with tooltips; .charts() gives them all
    .figure()     the same as a matplotlib figure, for a write-up
    .table()      the numbers behind it; .frame() gives them to pandas
    .what_if(...) the chapter under other assumptions
    .result       the method's frozen result, whose fields may change between releases
    """

    def __init__(self, topic: Chapter, assessment: Assessment, source: str, what_ifs: dict[str, Any]) -> None:
        self.topic = topic
        self._assessment, self._source, self._what_ifs = assessment, source, what_ifs
        # `book.pool?` shows this, and then the class's own.
        self.__doc__ = topic.present.__doc__

    @property
    def result(self) -> Any:
        """The answer's figures as attributes, with every number. Its sentences are in `words`."""
        return self._figures

    @cached_property
    def _figures(self) -> Any:
        return self.topic.figures(self._assessment.measured)

    @cached_property
    def words(self) -> Words:
        return self.topic.words(self._assessment.measured)

    @property
    def answer(self) -> str:
        """The chapter's answer in a sentence; without evidence, what to collect."""
        return (self._what_ifs and self.exhibits.what_if) or self.words.told

    @cached_property
    def exhibits(self) -> Exhibits:
        """The descriptions of the chapter's plots and tables, each with its `name`."""
        return self.topic.present(self._figures, self.words, **self._what_ifs) if self.words.known else Exhibits()

    def what_if(self, **assumptions: Any) -> Self:
        """The chapter under other assumptions, which its own help (`book.pool?`) lists.

        >>> book.pool.what_if(pool_size=12)
        >>> book.disk.what_if(volume="5Gi", runs=10).figure()
        """
        options = inspect.signature(self.topic.present).parameters
        supported = list(options)[2:]
        checked = {}
        for name, value in assumptions.items():
            if name not in supported:
                takes = f"It takes {phrases.listed(supported)}" if supported else "It has none"
                raise InputError(f"The {self.topic.name} chapter has no what-if called {name!r}. {takes}.")
            try:
                checked[name] = TypeAdapter(options[name].annotation).validate_python(value)
            except ValidationError as error:
                cause = error.errors()[0]["msg"].removeprefix("Value error, ").replace("Input ", "it ")
                raise InputError(f"{name}={value!r} cannot be used: {cause}.") from None
        return type(self)(self.topic, self._assessment, self._source, self._what_ifs | checked)

    def chart(
        self, name: str | None = None, *, title: str | None = None, theme: Theme = "light"
    ) -> "alt.VConcatChart | None":
        """An Altair chart: the chapter's first, or the one called `name`. None if the evidence is missing."""
        from analysis.drawing.interactive import chart

        plot = self._pick(self._plots, name, "chart", self.topic.names.charts)
        return chart(_titled(plot, title), _checked(theme)) if plot else None

    def charts(self, *, theme: Theme = "light") -> "list[alt.VConcatChart]":
        """Every chart of the chapter, in reading order."""
        drawn = (self.chart(plot.name, theme=theme) for plot in self.exhibits.plots)
        return [chart for chart in drawn if chart is not None]

    def figure(
        self,
        name: str | None = None,
        *,
        size: tuple[float, float] | None = None,
        title: str | None = None,
        theme: Theme = "light",
    ) -> "Drawing":
        """A matplotlib figure, `size` inches wide and high, in the theme `light`, `dark` or `grey`.

        >>> book.pool.figure(size=(7, 6), theme="dark").savefig("pool.svg")
        """
        from analysis.drawing.figure import figure

        plot = next((each for each in self._plots if name in (None, each.name)), None)
        if plot is None:
            names = phrases.listed(each.name for each in self.exhibits.plots)
            hint = f"The chapter has {names}." if names else self.answer
            raise InputError(f"This session has no {name or self.topic.name} figure. {hint}")
        if size and not (len(size) == 2 and all(_INCHES[0] <= side <= _INCHES[1] for side in size)):
            raise InputError("A figure's size is its width and height in inches, from 3 to 30, such as 8 by 5.")
        return figure(_titled(plot, title), self._source, size=size, theme=_checked(theme))

    def table(self, name: str | None = None) -> Table:
        """The chapter's first table, or the one called `name`. It has no rows if the evidence is missing."""
        table = self._pick(self.exhibits.tables, name, "table", self.topic.names.tables)
        return table or Table(name or self.topic.name, "")

    def frame(self, name: str | None = None) -> "pd.DataFrame":
        """The raw values of `.table(name)`, with units in the column names."""
        return self.table(name).frame()

    @property
    def _plots(self) -> Sequence[Plot]:
        exhibits = self.exhibits
        return (*exhibits.plots, *exhibits.on_request, *filter(None, [exhibits.proof]))

    def _pick(self, exhibits: Sequence[_Named], name: str | None, kind: str, names: Sequence[str]) -> _Named | None:
        """None for a right name that lacks evidence, since a notebook asks for the same ones of every session."""
        found = next((each for each in exhibits if name in (None, each.name)), None)
        if name and not found and name not in (right := list(self._spelled_out(names))):
            choices = phrases.listed([each.name for each in exhibits] or right, 20, "or")
            raise InputError(f"The {self.topic.name} chapter has no {kind} called {name!r}. Choose {choices}.")
        return found

    def _spelled_out(self, names: Sequence[str]) -> Iterator[str]:
        for name in names:
            yield from (name.replace("*", run.id) for run in self._assessment.session.runs) if "*" in name else [name]

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        if self._what_ifs:
            return {"text/html": str(text.snippets().chapter(self.answer))}, {}
        shown = text.snippets().chapter(self.answer, self.words.notes, self.words.findings)
        return {"text/html": str(shown)}, {"loadbook": {"kind": "chapter", "name": self.topic.name, "of": self._source}}

    def __repr__(self) -> str:
        return "\n".join([self.answer, *(() if self._what_ifs else self.words.notes)])


def _titled(plot: Plot, title: str | None) -> Plot:
    return plot if title is None else replace(plot, title=title)


def _checked(theme: Theme) -> Theme:
    if theme not in THEMES:
        raise InputError(f"There is no theme {theme!r}. Choose {phrases.listed(THEMES, last='or')}.")
    return theme
