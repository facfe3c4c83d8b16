"""Opening a session, or taking over the reading that a report has already made."""

import logging
import pickle
from contextlib import suppress
from html import escape
from os import PathLike
from pathlib import Path

from analysis.errors import InputError
from analysis.sections.assessment import assess
from analysis.session import read_session
from analysis.workbook.book import Workbook, write_derived
from analysis.workbook.parameters import Settings, assignments, cells_run, refuse_misspelt
from analysis.workbook.pointing import Address, address_of, workbook_session

LABEL = "loadbook-label"
"""In an output's metadata: it says whose numbers follow, so a report shows it whatever the cell's tags."""
_shared: dict[Address, Workbook] = {}


def open_session(
    folder: str | PathLike[str] | None = None,
    *,
    manifest: str | PathLike[str] | None = None,
    settings: Settings = None,
) -> Workbook:
    """Read a load-test session and work out its answers.

    folder    the session's folder; None opens that of the report or the `loadbook lab` folder, or else the example
    manifest  a manifest to use instead of the folder's own `session.yml`
    settings  manifest keys to override, as {"load.rate": 170} or "load.rate=170"

    The folder is only read. Derived tables go to `data/derived/` in the working directory. In a notebook,
    Altair charts are from now on drawn by JupyterLab itself, with no network. Bad input raises InputError.

    >>> book = open_session("results/friday", settings={"pool.size": 10})
    """
    if (cells := cells_run()) is not None:
        from analysis.drawing.interactive import show_offline

        refuse_misspelt(cells)
        show_offline()
    if folder == "":
        raise InputError("The session's folder is an empty text. Give its path, or None for the example.")
    if folder is None and (reported := next(iter(_shared), None)):
        folder, manifest = reported.folder, manifest or reported.manifest_file
        settings = (*reported.settings, *assignments(settings))
    address = address_of(folder, manifest, settings)
    book = _shared.get(address.resolved()) or read(address)
    if cells is not None and (label := _label(address.resolved(), book)):
        from IPython.display import publish_display_data

        shown = {"text/plain": label, "text/html": f"<p><strong>{escape(label)}</strong></p>"}
        publish_display_data(shown, {LABEL: True})
    return book


def _label(address: Address, book: Workbook) -> str | None:
    """Say so where a notebook opens something other than what its report, or its workbook's folder, is about."""
    if _shared:
        if address in _shared:
            return None
        if any(address.folder == reported.folder for reported in _shared):
            return "What follows reads the session under other settings than the rest of this report."
        return f"What follows is about another session than the rest of this report: {_called(address, book)}."
    with suppress(InputError):  # the folder's file is damaged, and the notebook names its session itself
        if workbook_session() not in (None, address.folder):
            return f"This opens another session than the other notebooks here: {_called(address, book)}."
    return None


def _called(address: Address, book: Workbook) -> str:
    name = address.folder.name
    return name if book.title == name else f"{name} ({book.title})"


def read(address: Address, name: str | None = None) -> Workbook:
    """Read and assess a session, and keep its derived tables where that is possible."""
    session = read_session(*address)
    book = Workbook(assess(session))
    try:
        write_derived(book, name)
    except InputError as error:
        logging.getLogger("loadbook").warning("The derived tables were not saved. %s", error)
    return book


def share(address: Address, book: Workbook, file: Path) -> str:
    """Save a reading, and return the code that has a kernel's `open_session` use it for this address."""
    file.write_bytes(pickle.dumps((address.resolved(), book.assessment)))
    return f"__import__('importlib').import_module({__name__!r}).adopt({str(file)!r})"


def adopt(file: str) -> None:
    """Take over a reading that `share` saved."""
    address, assessment = pickle.loads(Path(file).read_bytes())
    if address not in _shared:
        _shared[address] = Workbook(assessment)
