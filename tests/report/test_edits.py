"""What a user edited or added in a notebook is shown in the page, or the command says that it is not."""

import copy
import json
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell
from support.sessions import Folder

from analysis.report import Request, build_report, cells, edits, exports, notebooks
from analysis.report.notebooks import OVERVIEW, Notebook
from analysis.resources import NOTEBOOKS

HIDDEN = {"tags": ["workbook-only"]}


def lab(session=Path("mon"), *settings):
    return notebooks.editable_copy(Path("workbooks"), notebooks.parameters(session, None, settings))


def overview_in(folder):
    notebook = Notebook(OVERVIEW, (folder / f"{OVERVIEW}.ipynb").absolute(), own=True)
    return notebook, notebook.read()


def shown(notebook, content):
    return "".join(block.html for block in cells.blocks(content, edits.edited_cells(notebook, content)))


def lesson_in(content):
    return next(cell for cell in content.cells if cell.cell_type == "markdown" and cells.tags_of(cell))


@pytest.mark.parametrize("folder", [lab, lambda: NOTEBOOKS], ids=["a lab's copy", "a plain copy"])
def test_edited_prose_and_added_cells_are_shown(folder):
    notebook, content = overview_in(folder())
    assert shown(notebook, content) == ""
    lesson_in(content).source += "\n\nOur gateway was slow."
    content.cells += [new_markdown_cell("Ask Mina."), new_raw_cell("A raw note.")]
    assert all(text in shown(notebook, content) for text in ("Our gateway was slow.", "Ask Mina.", "A raw note."))
    assert list(edits.unshown(notebook, content)) == []


def test_a_cell_that_inherits_our_tag_is_shown_and_one_that_the_user_tags_gets_a_notice():
    notebook, content = overview_in(lab())
    content.cells.append(new_markdown_cell("Split off.", metadata=copy.deepcopy(lesson_in(content).metadata)))
    content.cells.append(new_markdown_cell("Private.", metadata=HIDDEN))
    assert shown(notebook, content) == "<p>Split off.</p>\n"
    assert "leaves out 1 cell of yours" in next(edits.unshown(notebook, content))


def test_a_cell_that_a_later_version_rewords_is_no_edit(monkeypatch):
    notebook, content = overview_in(lab())
    monkeypatch.setattr(edits, "_bundled_cells", lambda: (set(), set()))
    assert shown(notebook, content) == ""


def test_an_earlier_versions_unsealed_cell_is_shown_only_once_it_is_edited():
    source = (
        "from analysis import open_session\n\n"
        "book = open_session(session, manifest=manifest, settings=settings, point_others=True)\nprint(book.title)"
    )
    cells_of_copy = [new_code_cell(text, id="overview-2", metadata=HIDDEN) for text in (source, f"{source}\nbook")]
    assert edits.edited_cells(Notebook(OVERVIEW, Path(), own=True), {"cells": cells_of_copy}) == {1}


def test_the_folders_settings_and_an_edited_notebook_that_is_no_chapter_get_notices():
    folder = lab(Path("mon"), "load.rate=170")
    given = notebooks.address_in(notebooks.parameters(Path("mon"), None, ()))
    assert "(load.rate) were not used" in next(edits.notices(overview_in(folder)[0], given))
    chosen = notebooks.choose([folder])
    assert list(edits.passed_over([folder], chosen)) == []
    content = nbformat.read(folder / "compare.ipynb", 4)
    content.cells.append(new_markdown_cell("Mine."))
    nbformat.write(content, folder / "compare.ipynb")
    assert "compare.ipynb are not shown" in next(edits.passed_over([folder], chosen))


def test_a_copy_of_a_retired_notebook_is_shown_only_once_it_is_edited(stub_builder):
    session, folder = Folder(Path("mon")).run("m1", hold_ms=None).path, lab()
    content = nbformat.read(folder / "pool.ipynb", 4)
    nbformat.write(content, folder / "counters.ipynb")
    content.cells.append(new_markdown_cell("Ask Mina."))
    for name in ("capacity", "pool"):  # the session has no pool
        nbformat.write(content, folder / f"{name}.ipynb")
    written = build_report(Request(session, notebooks=(folder,))).page.read_text(encoding="utf-8")
    sections = re.findall(r'<section id="chapter-(\w+)', written)
    assert {"capacity", "pool"} <= set(sections) and not {"counters", "disk", "overview"} & set(sections)
    assert written.count("Ask Mina.") == 2 and sections[-1] == "evidence"


def test_another_sessions_numbers_are_labelled_even_where_a_hidden_cell_opens_it(monkeypatch):
    ours, _ = (Folder(Path(name)).run("m1", hold_ms=None).path for name in ("mon", "fri"))
    notebook, content = overview_in(lab(Path("fri")))
    content.cells[3:] = [
        new_code_cell("open_session().title, open_session('mon').title"),
        new_code_cell("book = open_session('fri')", metadata=HIDDEN),
        new_code_cell("print('Verdict:', book.verdict)"),
    ]
    nbformat.write(content, notebook.path)
    monkeypatch.setattr(notebooks, "choose", lambda _: [notebook])
    monkeypatch.setattr(exports, "export", lambda *_: exports.Exports())
    outcome = build_report(Request(ours))
    before, after = outcome.page.read_text(encoding="utf-8").split("What follows")
    assert not outcome.failures and "(&#39;mon&#39;, &#39;mon&#39;)" in before
    assert after.startswith(" is about another session than the rest of this report: fri") and "Verdict: pass" in after
    assert json.loads(notebook.path.read_bytes())["cells"][-1]["outputs"] == []
