"""The folder of reports as a whole: whose each report is, and the links between them.

A report's marker names the sessions that it is of, by their path from the reports' folder. So two sessions of one
name get a folder each, and a session finds its own again.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from analysis.report.ledger import LINKS, STAMP, Ledger
from analysis.resources import REPORT_MARKER
from analysis.store.atomic import locked, replacing
from analysis.workbook.pointing import path_from

INDEX_FOLDER = "loadbook-index"
PAGE = "index.html"


class Label(NamedTuple):
    """What a report's folder is of: one session, or the sides of a comparison."""

    sessions: list[str]
    compared: list[str] | None = None
    title: str = ""

    def is_for(self, other: "Label") -> bool:
        return (self.sessions, self.compared) == (other.sessions, other.compared)

    def as_marker(self) -> bytes:
        about = "A Loadbook report. What you add or edit here is kept."
        return json.dumps({"about": about, **self._asdict()}, indent=1).encode()


def label_for(out: Path, sessions: Iterable[Path], compared: list[str] | None = None) -> Label:
    """The label of a report on these sessions."""
    return Label([path_from(out, session) for session in sessions], compared)


def label_of(folder: Path) -> Label | None:
    """A report's label. None for any other folder, and for a report of format 1, whose marker says nothing."""
    try:
        marked = json.loads((folder / REPORT_MARKER).read_bytes())
        return Label(*(marked[key] for key in Label._fields))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def labels_in(out: Path) -> dict[str, Label]:
    """By folder name."""
    folders = sorted(marker.parent for marker in out.glob(f"[!.]*/{REPORT_MARKER}"))
    return {folder.name: label for folder in folders if (label := label_of(folder))}


def name_for(label: Label, wished: Sequence[str], taken: dict[str, Label]) -> str:
    """The folder that this report has, else the first of the wished names that is no other's. It joins `taken`."""
    own = (name for name, other in taken.items() if other.is_for(label))
    others = {name.casefold() for name in taken}
    choices = chain(wished, (f"{wished[0]}-{number}" for number in count(2)))
    name = next(chain(own, (name for name in choices if name.casefold() not in others)))
    taken[name] = label
    return name


def index_home(out: Path) -> Path | None:
    """The folder of the batch's index, if there is one."""
    return next((home for home in (out, out / INDEX_FOLDER) if (home / REPORT_MARKER).is_dir()), None)


def ledger_of(folder: Path) -> Ledger:
    """Of a report, or of the index, which keeps its ledger inside its marker."""
    return Ledger(folder, f"{REPORT_MARKER}/{STAMP}" if (folder / REPORT_MARKER).is_dir() else STAMP)


def page_of(folder: Path) -> Path:
    """The latest page, which is beside `index.html` once the user has edited that."""
    return ledger_of(folder).path_of(PAGE)


def link_up(out: Path) -> None:
    """Have the reports, the comparisons of their sessions and the index link to each other."""
    with locked(out):
        labels, home = labels_in(out), index_home(out)
        comparisons = {out / name: label.title for name, label in labels.items() if label.compared}
        for name, label in labels.items():
            _write_links(out / name, {home: "All sessions"} if home else {}, dict(_related(out, label, labels)))
        if home:
            _write_links(home, comparisons)


def _related(out: Path, label: Label, labels: dict[str, Label]) -> Iterator[tuple[Path, str]]:
    for name, other in labels.items():
        if bool(other.compared) != bool(label.compared) and set(other.sessions) & set(label.sessions):
            yield out / name, other.title if other.compared else f"Report on {name}"


def _write_links(folder: Path, *targets: dict[Path, str]) -> None:
    ledger = ledger_of(folder)
    if not ledger.owns_latest(PAGE):
        return
    pages = {page_of(target): text for group in targets for target, text in group.items()}
    anchors = (
        Markup('<a href="{}">{}</a>').format(quote(Path(os.path.relpath(page, folder)).as_posix()), text)
        for page, text in pages.items()
        if page.is_file()
    )
    links = Markup().join(anchors).encode(errors="replace")
    content = ledger.path_of(PAGE).read_bytes()
    if (linked := LINKS.sub(lambda _: links, content, count=1)) != content:
        with replacing(ledger.path_of(PAGE)) as partial:
            partial.write_bytes(linked)
