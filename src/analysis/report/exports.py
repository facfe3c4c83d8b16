"""The files that a report offers for write-ups: figures, tables and charts to embed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.drawing.plot import Plot
from analysis.drawing.table import Table
from analysis.report import page
from analysis.report.cells import Block, without_paths
from analysis.workbook import ChapterView, Workbook

_FORMATS = ("png", "svg")
"""Each costs a drawing of every figure. `loadbook figure` saves the others on request."""


@dataclass
class Exports:
    """Files by their path in the report folder, and a sentence for each thing that could not be made."""

    files: dict[str, bytes] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    plots: dict[str, Plot] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)

    def has(self, block: Block) -> bool:
        """Whether the files of the block's name show what the block does."""
        if block.spec and (plot := self.plots.get(block.name)):
            title = " ".join(block.spec["title"]["text"]) if isinstance(block.spec.get("title"), dict) else ""
            return (title.split(), block.spec.get("description")) == (plot.title.split(), plot.alt)
        return block.name in self.tables and self.tables[block.name]._repr_html_() == block.html


def export(book: Workbook) -> Exports:
    """Every table and figure. One that fails costs only itself."""
    made = Exports()
    _table(book.table(), made)
    for chapter in book.chapters:
        add_chapter(chapter, made)
    return made


def add_chapter(chapter: ChapterView, made: Exports) -> None:
    try:
        exhibits = chapter.exhibits
    except Exception as error:
        made.failures.append(failure(f"The figures of the {chapter.topic.label} chapter", error))
        return
    for table in exhibits.tables:
        _table(table, made)
    for plot in exhibits.plots:
        made.plots[plot.name] = plot
        _figure(chapter, plot.name, made)


def embeddable(name: str, spec: Mapping[str, Any]) -> dict[str, bytes]:
    """An interactive chart as a Vega-Lite spec, and as a page that loads `vega.js` from beside it."""
    return {
        f"figures/{name}.vl.json": json.dumps(spec, ensure_ascii=False).encode(),
        f"figures/{name}.html": page.chart_page(spec, runtime_file="vega.js").encode(),
    }


def _table(table: Table, made: Exports) -> None:
    if table.rows:
        made.tables[table.name] = table
        # The byte order mark has Excel read the file as UTF-8.
        csv = table.csv()
        made.files[f"tables/{table.name}.csv"] = csv.encode("utf-8" if csv.isascii() else "utf-8-sig")
        made.files[f"tables/{table.name}.md"] = table.markdown().encode()


def _figure(chapter: ChapterView, name: str, made: Exports) -> None:
    try:
        drawing = chapter.figure(name)
        made.files |= {f"figures/{name}.{kind}": drawing.to_bytes(kind) for kind in _FORMATS}
    except Exception as error:
        made.failures.append(failure(f"The {name} figure", error))


def failure(what: str, error: Exception) -> str:
    return f"{what} could not be drawn: {without_paths(f'{type(error).__name__}: {error}')}"
