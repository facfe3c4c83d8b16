"""Which notebooks a report runs, and the editable copies that `loadbook lab` opens."""

import json
import os
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.errors import InputError
from analysis.report.imports import import_jsonschema
from analysis.resources import NOTEBOOKS
from analysis.sections.topics import OUTLINE
from analysis.store.atomic import locked, replacing
from analysis.workbook.pointing import Address, point, pointer_of

if TYPE_CHECKING:
    from nbformat import NotebookNode

OVERVIEW, COMPARE = "overview", "compare"
SEAL = "loadbook-seal"
"""In the metadata of a copy's cell: the digest of its text as we gave it, by which any later version knows an edit."""


class Notebook(NamedTuple):
    """A notebook to run. `own` ones are the user's."""

    name: str
    path: Path
    own: bool

    def read(self) -> "NotebookNode":
        """The notebook with no outputs left from an earlier run."""
        import_jsonschema()
        import nbformat

        try:
            notebook: NotebookNode = nbformat.read(self.path, as_version=4)
            for cell in notebook.cells:
                if cell.cell_type == "code":
                    cell.update(outputs=[], execution_count=None)
        except (OSError, ValueError, AttributeError, nbformat.ValidationError):
            raise InputError(f"{self.path} is not a readable notebook. Open it in JupyterLab and save it.") from None
        return notebook


def choose(given: Sequence[Path]) -> list[Notebook]:
    """The bundled notebooks in reading order, with the user's in their place or after them."""
    names = [OVERVIEW, *(section.name for section in OUTLINE)]
    chosen = {name: Notebook(name, NOTEBOOKS / f"{name}.ipynb", own=False) for name in names}
    for place in given:
        paths = sorted(place.glob("*.ipynb")) if place.is_dir() else [place]
        if not paths or not place.exists():
            raise InputError(f"There is no notebook at {place}. Give an .ipynb file, or a folder that holds some.")
        for path in (path.absolute() for path in paths):
            earlier = chosen.get(path.stem)
            if earlier and earlier.own and earlier.path != path:
                raise InputError(f"{earlier.path} and {path} have the same name. Rename one of them.")
            # A copy of a notebook that needs more than one session has no place in this report.
            if not (place.is_dir() and path.stem == COMPARE):
                chosen[path.stem] = Notebook(path.stem, path, own=True)
    return list(chosen.values())


def parameters(session: Path, manifest_file: Path | None, settings: Sequence[str]) -> dict[str, Any]:
    """What a notebook is told. `capture` settings may hold credentials, and no notebook needs them."""
    return {
        "session": str(session.resolve()),
        "manifest": str(manifest_file.resolve()) if manifest_file else None,
        "settings": [each for each in settings if not each.strip().lower().startswith("capture")],
    }


def address_in(values: Mapping[str, Any]) -> Address:
    """What a notebook makes of these `parameters`."""
    manifest_file = Path(values["manifest"]) if values["manifest"] else None
    return Address(Path(values["session"]), manifest_file, tuple(values["settings"]))


def editable_copy(parent: Path, values: Mapping[str, Any]) -> Path:
    """The session's folder of notebooks. Only those that are missing are written."""
    address = address_in(values)
    with locked(parent):
        folder = _folder_for(address.folder, parent)
        folder.mkdir(exist_ok=True)
        point(folder, address)
        for original in sorted(NOTEBOOKS.glob("*.ipynb")):
            if not os.path.lexists(folder / original.name):
                with replacing(folder / original.name) as copy:
                    copy.write_text(_sealed(original), encoding="utf-8")
    return folder


def seal_of(cell: Mapping[str, Any]) -> str:
    return sha256("".join(cell["source"]).strip().encode(errors="replace")).hexdigest()[:12]


def _folder_for(session: Path, parent: Path) -> Path:
    """The one that names this session, whatever it is called by now, or else a new one."""
    for folder in sorted(parent.iterdir(), key=lambda folder: (folder.name != session.name, folder)):
        if (pointer := pointer_of(folder)) and pointer.address.folder == session:
            return folder
    name = session.name or "session"
    choices = (parent / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in choices if not os.path.lexists(folder))


def _sealed(original: Path) -> str:
    notebook = json.loads(original.read_bytes())
    for cell in notebook["cells"]:
        cell["metadata"][SEAL] = seal_of(cell)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
