"""The draft write-up: the document as Markdown, in the order in which an engineer would tell it."""

from collections.abc import Sequence
from importlib.metadata import version

from analysis.drawing.plot import Plot
from analysis.drawing.table import Table
from analysis.report import page
from analysis.report.exports import Exports
from analysis.sections.document import Document
from analysis.sections.writeup import tested
from analysis.workbook import Workbook

_MOST_ROWS = 20
"""Nobody reads a longer table in a write-up."""


def draft(book: Workbook, document: Document, made: Exports, failures: Sequence[str] = ()) -> str:
    """It quotes only the figures and tables that were made."""
    measured = book.assessment.measured
    quoted = {chapter.topic.name: chapter.topic.names.quoted for chapter in book.chapters}
    leading = {part.passages[0].topic for part in document.parts[:-1]}

    def drawn(names: Sequence[str]) -> list[Plot]:
        return [made.plots[name] for name in names if f"figures/{name}.png" in made.files]

    def plots(topic: str) -> list[Plot]:
        """The topic's proof on the first screen, else the figures that it offers, else its first if it leads a part."""
        own = [name for name in made.plots if made.topics.get(("chart", name)) == topic and topic in leading]
        return drawn([f"{topic}-proof"]) or drawn(quoted[topic].charts) or drawn(own[:1])

    def tables(topic: str) -> list[Table]:
        offered = (made.tables[name] for name in quoted[topic].tables if name in made.tables)
        return [table for table in offered if 1 < len(table.rows) <= _MOST_ROWS]

    return page.render(
        "report.md",
        session=book.session,
        document=document,
        tested=tested.described(measured),
        runs=tested.by_the_clock(measured),
        plots=plots,
        tables=tables,
        labels={chapter.topic.name: chapter.topic.label for chapter in book.chapters},
        failures=failures,
        version=version("loadbook"),
    )
