"""One figure or table on its own, as `loadbook figure` saves it."""

import json
from pathlib import Path
from typing import Any

from analysis import phrases
from analysis.errors import InputError
from analysis.report import page
from analysis.report.imports import import_jsonschema
from analysis.report.ledger import write_named
from analysis.workbook import ChapterView, Workbook

_KINDS = ("png", "svg", "pdf", "html", "json")


def chapter_with(book: Workbook, name: str) -> ChapterView:
    """The chapter that has the figure called `name`."""
    figures = {plot.name: chapter for chapter in book.chapters for plot in chapter._plots}
    if name in figures:
        return figures[name]
    why = "".join(f" {chapter.answer}" for chapter in book.chapters if chapter.topic.name == name)
    has = phrases.listed(figures, most=len(figures)) or "none"
    raise InputError(f"{book.session.name} has no figure called {name!r}.{why} It has {has}.")


def save_table(book: Workbook, name: str, path: Path) -> None:
    """Write the table called `name` as Markdown."""
    every = [book.table(), *(table for chapter in book.chapters for table in chapter.exhibits.tables)]
    tables = {table.name: table for table in every if table.rows}
    if name not in tables:
        has = phrases.listed(tables, most=len(tables))
        raise InputError(f"{book.session.name} has no table called {name!r}. It has {has}.")
    write_named(path, tables[name].markdown().encode(), "--out")


def save(chapter: ChapterView, name: str, path: Path, *, size: tuple[float, float] | None, **look: Any) -> None:
    """Write the figure, or its interactive chart, in the format that the path's ending names."""
    kind = path.suffix.removeprefix(".").lower()
    if kind not in _KINDS:
        raise InputError(f"{path} must end in {phrases.listed((f'.{each}' for each in _KINDS), last='or')}.")
    if kind in ("html", "json"):
        if size or (kind == "html" and look["theme"] != "light"):
            raise InputError("An interactive chart takes its page's width and colours. Leave out --size and --theme.")
        import_jsonschema()
        from analysis.drawing.interactive import portable

        spec = portable(chapter.chart(name, **look).to_dict())  # type: ignore[union-attr]
        content = (page.chart_page(spec) if kind == "html" else json.dumps(spec, ensure_ascii=False)).encode()
    else:
        content = chapter.figure(name, size=size, **look).to_bytes(kind)
    write_named(path, content, "--out")
