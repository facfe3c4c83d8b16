"""The files that a report offers for write-ups: each figure as PNG and SVG, and each table as CSV."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.drawing.plot import Plot
from analysis.drawing.table import Table
from analysis.report.cells import Block, without_paths
from analysis.report.figures import Figures
from analysis.report.imports import import_jsonschema
from analysis.sections.document import Document
from analysis.workbook import ChapterView, Workbook

_MOST_PROOFS = 2
"""As many as fit side by side."""


@dataclass
class Exports:
    """Files by their path in the report folder, and a sentence for each thing that could not be made."""

    files: dict[str, bytes] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    plots: dict[str, Plot] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    topics: dict[tuple[str, str], str] = field(default_factory=dict)
    """Whose each block is, by its kind and name."""
    proofs: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """The first screen's charts by name, as Vega-Lite specs."""

    def add(self, drawn: Figures) -> None:
        self.files |= drawn.files
        self.failures += [failure(f"The {name} figure", error) for name, error in sorted(drawn.errors.items())]

    def has(self, block: Block) -> bool:
        """Whether the files of the block's name show what the block does."""
        if block.spec and (plot := self.plots.get(block.name)):
            title = " ".join(block.spec["title"]["text"]) if isinstance(block.spec.get("title"), dict) else ""
            return (title.split(), block.spec.get("description")) == (plot.title.split(), plot.alt)
        return block.name in self.tables and self.tables[block.name]._repr_html_() == block.html


def export(book: Workbook, document: Document) -> Exports:
    """The document's tables, and its plots, which are yet to be drawn. One that fails costs only itself."""
    made, chapters = Exports(), {chapter.topic.name: chapter for chapter in book.chapters}
    _table(book.table(), made)
    sound = [
        passage.topic
        for part in document.parts
        for passage in part.passages
        if add_chapter(chapters[passage.topic], made)
    ]
    for topic in document.summary.proofs:
        if topic in sound and len(made.proofs) < _MOST_PROOFS and (proof := chapters[topic].exhibits.proof):
            _proof(proof, made)
    return made


def add_chapter(chapter: ChapterView, made: Exports) -> bool:
    """Add its tables and plots, and say whether it could work them out."""
    topic = made.topics["chapter", chapter.topic.name] = chapter.topic.name
    try:
        exhibits = chapter.exhibits
    except Exception as error:
        made.failures.append(failure(f"The figures of {chapter.topic.label}", error))
        return False
    for table in exhibits.tables:
        made.topics["table", table.name] = topic
        _table(table, made)
    for plot in exhibits.plots:
        made.topics["chart", plot.name], made.plots[plot.name] = topic, plot
    return True


def _table(table: Table, made: Exports) -> None:
    if table.rows:
        made.tables[table.name] = table
        # The byte order mark has Excel read the file as UTF-8.
        csv = table.csv()
        made.files[f"tables/{table.name}.csv"] = csv.encode("utf-8" if csv.isascii() else "utf-8-sig")


def _proof(plot: Plot, made: Exports) -> None:
    import_jsonschema()
    from analysis.drawing.interactive import chart, portable

    made.plots[plot.name] = plot
    try:
        made.proofs[plot.name] = portable(chart(plot).to_dict(validate=False))
    except Exception as error:
        made.failures.append(failure(f"The {plot.name} chart", error))


def failure(what: str, error: Exception) -> str:
    return f"{what} could not be drawn: {without_paths(f'{type(error).__name__}: {error}')}"
