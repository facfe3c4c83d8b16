"""The steps of one session's report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from analysis.errors import InputError
from analysis.progress import Advance
from analysis.report import Outcome, Request, batch_stamp, cells, edits, exports, folder, notebooks, page, shelf, vega
from analysis.report.draft import draft
from analysis.report.figures import Figures
from analysis.report.imports import import_papermill
from analysis.report.kernel import Executed, Kernel
from analysis.report.layout import Section, as_written, claims_of
from analysis.report.notebooks import Notebook
from analysis.sections import overview
from analysis.sections.document import Document, Part, document_of
from analysis.sections.topics import OUTLINE
from analysis.store.place import scratch_folder
from analysis.workbook import Workbook, opening
from analysis.workbook.pointing import Address


def build(request: Request, advance: Advance) -> Outcome:
    chosen = notebooks.choose(request.notebooks)
    with ExitStack() as stack:
        meanwhile = stack.enter_context(ThreadPoolExecutor(2))
        bundling = meanwhile.submit(vega.runtime)
        try:
            kernel = stack.enter_context(Kernel())
            scratch = stack.enter_context(scratch_folder())
            advance(0, "Reading the session")
            address = Address(request.session, request.manifest_file, request.settings)
            book = opening.read(address, request.name)
            inputs = batch_stamp.inputs_of(book.assessment, chosen)
            target = request.out / (request.name or book.session.name)
            folder.check_replaceable(target)
            document = document_of(book.assessment)
            values = notebooks.parameters(request.session, request.manifest_file, request.settings)
            prelude = opening.share(notebooks.address_in(values), book, scratch / "reading")
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror or error}. Any earlier report is unchanged. "
                "Free some space, or set TMPDIR to a folder that you can write to."
            ) from error
        made = exports.export(book, document)
        figures = Figures(made.plots.values(), book._source)
        # Papermill's imports filter their own warnings, which a thread that is drawing would undo.
        import_papermill()
        # The notebooks run in the kernel's process, so this one is free to draw meanwhile.
        drawing = meanwhile.submit(figures.draw)
        with_evidence = {part.section.name for part in document.parts if part.passages}
        needed = [notebook for notebook in chosen if notebook.name in with_evidence or edits.has_users_work(notebook)]
        executed = dict(_execute(needed, kernel, values, prelude, advance))
        advance(0.8, "Drawing the figures")
        figures.draw_in(kernel, scratch / "figure")
        drawing.result()
        figures.draw()  # any that the kernel gave back
        made.add(figures)

    advance(0.9, "Writing the report")
    sections = _sections(book, document, executed, made, notebooks.address_in(values))
    failures = [*failures_in(sections), *made.failures]
    has_charts = bool(made.proofs) or any(section.charts for section in sections)
    if has_charts and isinstance(fault := bundling.exception(), Exception):
        failures.append(exports.failure("The interactive charts", fault))
        has_charts = False
    files = made.files | notebook_files(executed)
    files["index.html"] = page.render(
        "report.html",
        files=files,
        session=book.session,
        document=document,
        proofs=made.proofs,
        plots=made.plots,
        sections=sections,
        runs=book.table(),
        sources=overview.sources(book.session),
        settings=overview.settings(book.session),
        failures=failures,
        has_charts=has_charts,
        version=version("loadbook"),
    ).encode()
    files[folder.DRAFT] = draft(book, document, made, failures).encode()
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


def _sections(
    book: Workbook, document: Document, executed: Mapping[Notebook, Executed], made: exports.Exports, given: Address
) -> list[Section]:
    """Those of the document, and the user's own before the last of them, which is the evidence."""
    parts = {section.name: Part(section, ()) for section in OUTLINE}
    parts |= {part.section.name: part for part in document.parts}
    evidence = document.parts[-1].section
    sections = {evidence.name: Section(evidence.name, evidence.label, evidence.label)}
    for notebook, run in executed.items():
        blocks = list(_blocks(book, notebook, run, made))
        if part := parts.get(notebook.name):
            label, claims = part.section.label, claims_of(part, blocks, made.topics)
            heading = label if part.heading == document.summary.title else part.heading
        else:
            label, claims = notebook.name, as_written(blocks)
            heading = cells.heading(run.notebook) or label
        error = run.error and cells.without_paths(run.error)
        notices = list(edits.notices(notebook, given))
        sections[notebook.name] = Section(notebook.name, label, heading, claims, error, notices)
    return sorted(sections.values(), key=lambda section: section.name == evidence.name)


def _blocks(book: Workbook, notebook: Notebook, run: Executed, made: exports.Exports) -> Iterator[cells.Block]:
    edited, users = edits.edited_cells(notebook, run.notebook), edits.users_cells(notebook, run.notebook)
    for block in cells.blocks(run.notebook, edited, users):
        if block.kind == "chapter" and block.of != book._source:
            yield replace(block, kind="output")
        elif not (run.error and block.kind == "error"):
            yield replace(block, altered=notebook.own and not made.has(block))


def failures_in(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        if section.error:
            yield f"The {section.label} section failed, in {section.name}.ipynb: {section.error}"
        for block in section.blocks:
            if block.kind == "error":
                yield f"A part of the {section.label} section could not be drawn: {block.html.unescape()}"


def notebook_files(executed: Mapping[Notebook, Executed]) -> dict[str, bytes]:
    import nbformat

    # The session's path may not be text. In JSON, a backslash escape spells it all the same.
    return {
        f"notebooks/{notebook.name}.ipynb": nbformat.writes(run.notebook).encode(errors="backslashreplace")
        for notebook, run in executed.items()
    }
