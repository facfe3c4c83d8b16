"""The steps of one session's report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from analysis.answers.bottleneck import figures as bottleneck
from analysis.drawing import text
from analysis.errors import InputError
from analysis.progress import Advance
from analysis.report import (
    Outcome,
    Request,
    batch_stamp,
    cells,
    edits,
    exports,
    folder,
    notebooks,
    page,
    shelf,
    vega,
    writeup,
)
from analysis.report.kernel import Executed, Kernel, with_parameters
from analysis.report.notebooks import OVERVIEW, Notebook
from analysis.sections import overview
from analysis.sections.summary import summary_of
from analysis.store.place import scratch_folder
from analysis.workbook import Workbook, opening
from analysis.workbook.pointing import Address

_FINDINGS_FIRST = 4


def build(request: Request, advance: Advance) -> Outcome:
    chosen = notebooks.choose(request.notebooks)
    with ExitStack() as stack:
        try:
            kernel = stack.enter_context(Kernel())
            scratch = stack.enter_context(scratch_folder())
            advance(0, "Reading the session")
            address = Address(request.session, request.manifest_file, request.settings)
            book = opening.read(address, request.name)
            inputs = batch_stamp.inputs_of(book.assessment, chosen)
            target = request.out / (request.name or book.session.name)
            folder.check_replaceable(target)
            values = notebooks.parameters(request.session, request.manifest_file, request.settings)
            prelude = opening.share(notebooks.address_in(values), book, scratch / "reading")
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror or error}. Any earlier report is unchanged. "
                "Free some space, or set TMPDIR to a folder that you can write to."
            ) from error
        # The notebooks run in the kernel's process, so this one is free to draw the figures meanwhile.
        meanwhile = stack.enter_context(ThreadPoolExecutor(2))
        drawing, bundling = meanwhile.submit(exports.export, book), meanwhile.submit(vega.runtime)
        # A chapter without evidence shrinks to a line, unless the user has a notebook for it.
        unanswered = {chapter.topic.name for chapter in book.chapters if not chapter.words.known}
        needed = [notebook for notebook in chosen if notebook.own or notebook.name not in unanswered]
        executed = dict(_execute(needed, kernel, values, prelude, advance))
        advance(0.8, "Drawing the figures")
        made = drawing.result()

    advance(0.9, "Writing the report")
    sections = [_section(book, notebook, run, made, values) for notebook, run in executed.items()]
    failures = [*failures_in(sections), *made.failures]
    not_run = {one: Executed(with_parameters(one.read(), values), None) for one in chosen if one not in executed}
    files = made.files | notebook_files(executed | not_run)
    charts = {block.file: block.spec for section in sections for block in section.charts if block.file}
    for name, spec in charts.items():
        files |= exports.embeddable(name, spec or {})
    runtime = ""
    if any(section.charts for section in sections):
        try:
            runtime = bundling.result()
            files["figures/vega.js"] = runtime.encode()
        except Exception as error:
            failures.append(exports.failure("The interactive charts", error))
    context = _context(book, sections, made) | {"failures": failures, "has_charts": bool(runtime)}
    files["index.html"] = page.render("report.html", files=files, **context).encode()
    files["report.md"] = page.render("report.md", files=files, draft=writeup.draft(book, made), **context).encode()
    files["result.json"] = (json.dumps(book.result, indent=2, allow_nan=False) + "\n").encode()
    notices = [notice for section in sections for notice in section.notices]
    notices += [notice for notebook, run in executed.items() for notice in edits.unshown(notebook, run.notebook)]
    notices += edits.passed_over(request.notebooks, chosen)
    label = shelf.label_for(request.out, [request.session])
    notices += folder.publish(target, files, label, None if failures else inputs)
    return Outcome(shelf.page_of(target), batch_stamp.summary_of(book.assessment), (*failures,), (*notices,))


def _execute(
    chosen: Sequence[Notebook], shared: Kernel, values: Mapping[str, Any], prelude: str, advance: Advance
) -> Iterator[tuple[Notebook, Executed]]:
    """Ours share a kernel. Each of the user's gets its own, in its own folder, as it would in JupyterLab."""
    contents = [notebook.read() for notebook in chosen]
    for index, (notebook, content) in enumerate(zip(chosen, contents, strict=True)):
        advance(0.1 + 0.7 * index / len(chosen), f"Running the {notebook.name} notebook")
        with ExitStack() as stack:
            kernel = stack.enter_context(Kernel(notebook.path.parent)) if notebook.own else shared
            # Our closing lessons are for the workbook: the page shows nothing that rests on them.
            end = len(content.cells) if notebook.own else cells.shown_until(content)
            content.cells, lessons = content.cells[:end], content.cells[end:]
            run = kernel.run(content, values, prelude)
            run.notebook.cells += lessons
            yield notebook, run


def _section(
    book: Workbook, notebook: Notebook, run: Executed, made: exports.Exports, values: Mapping[str, Any]
) -> page.Section:
    """The notebook as a part of the page."""
    chapters = {chapter.topic.name: chapter for chapter in book.chapters}
    chapter, heading = chapters.get(notebook.name), cells.heading(run.notebook) or notebook.name
    label = chapter.topic.label if chapter else "Overview" if notebook.name == OVERVIEW else notebook.name
    blocks = []
    for block in cells.blocks(run.notebook, edits.edited_cells(notebook, run.notebook)):
        if block.kind == "chapter" and block.name in chapters and block.of == book._source:
            # The leading answers, and the findings that `check` has, are on the first screen already.
            shown = chapters[block.name]
            answer = "" if shown.topic.leading and shown.words.answered else shown.answer
            findings = [one for one in shown.words.findings if one not in book.assessment.findings]
            blocks.append(replace(block, html=text.snippets().chapter(answer, shown.words.notes, findings)))
        elif not (run.error and block.kind == "error"):
            blocks.append(replace(block, altered=notebook.own and not made.has(block)))
    error = run.error and cells.without_paths(run.error)
    notices = list(edits.notices(notebook, notebooks.address_in(values)))
    return page.Section(notebook.name, label, heading, blocks, error, notices)


def failures_in(sections: Sequence[page.Section]) -> Iterator[str]:
    for section in sections:
        if section.error:
            yield f"The {section.label} chapter failed, in {section.name}.ipynb: {section.error}"
        for block in section.blocks:
            if block.kind == "error":
                yield f"A part of the {section.label} chapter could not be drawn: {block.html.unescape()}"


def notebook_files(executed: Mapping[Notebook, Executed]) -> dict[str, bytes]:
    import nbformat

    # The session's path may not be text. In JSON, a backslash escape spells it all the same.
    return {
        f"notebooks/{each.name}.ipynb": nbformat.writes(run.notebook).encode(errors="backslashreplace")
        for each, run in executed.items()
    }


def _telling_chart(book: Workbook, sections: Sequence[page.Section]) -> cells.Block | None:
    """The chart for the first screen: the main one of the chapter that the headline rests on, or that knows most."""
    charts = {section.name: [block for block in section.charts if block.file] for section in sections}
    order = ["pool", "requests", "load"] if book.assessment.banner.is_verdict else ["capacity", "requests"]
    found = bottleneck.figures(book.assessment.measured)
    if found.resource not in ("pool", "none", "unknown", "load_generator"):
        order.insert(0, "bottleneck")
    return next((block for name in order for block in charts.get(name, ())), None)


def _context(book: Workbook, sections: Sequence[page.Section], made: exports.Exports) -> dict[str, Any]:
    findings = book.assessment.findings
    pressing = [finding for finding in findings if finding.severity != "info"][:_FINDINGS_FIRST]
    shown = [section for section in sections if section.blocks or section.error]
    return {
        "book": book,
        "version": version("loadbook"),
        "key_figures": summary_of(book.assessment),
        "telling": _telling_chart(book, sections),
        "sections": shown,
        "unmeasured": [
            chapter
            for chapter in book.chapters
            if not chapter.words.known and chapter.topic.name not in {section.name for section in shown}
        ],
        "pressing": pressing,
        "other_findings": [finding for finding in findings if finding not in pressing],
        "sources": overview.sources(book.session),
        "settings": overview.settings(book.session),
    }
