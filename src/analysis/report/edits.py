"""What a report does about a notebook that the user has edited: show the edit, or say that it cannot."""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from analysis.phrases import counted, listed
from analysis.report import cells
from analysis.report.notebooks import SEAL, Notebook, seal_of
from analysis.resources import NOTEBOOKS
from analysis.workbook.parameters import assignments
from analysis.workbook.pointing import Address, pointer_of

Cell = Mapping[str, Any]

_UNSEALED_CELLS = Path(__file__).with_name("unsealed_cells.json")
"""By id, the seals of the cells that users have from before copies were sealed. It never changes."""


def edited_cells(notebook: Notebook, content: Mapping[str, Any]) -> set[int]:
    """The positions of the cells that came from us and that the user has changed, split or copied."""
    if not notebook.own:
        return set()
    return {position for position, cell in enumerate(content["cells"]) if _is_from_us(cell) and _is_users_text(cell)}


def users_cells(notebook: Notebook, content: Mapping[str, Any]) -> set[int]:
    """The positions of the cells that the user has written or changed."""
    if not notebook.own:
        return set()
    return {
        position
        for position, cell in enumerate(content["cells"])
        if _is_users_text(cell) and "injected-parameters" not in cells.tags_of(cell)
    }


def has_users_work(notebook: Notebook) -> bool:
    """Whether it is more than an untouched copy of a notebook that we bundle, or once did."""
    return notebook.own and bool(users_cells(notebook, notebook.read()))


def notices(notebook: Notebook, given: Address) -> Iterator[str]:
    """Where the notebook, as the report runs it, may show other numbers than it does in JupyterLab."""
    content = notebook.read()
    if not (notebook.own and any(cell["cell_type"] == "code" for cell in content["cells"])):
        return
    name = notebook.path.name
    parameters = next((cell for cell in content["cells"] if "parameters" in cells.tags_of(cell)), None)
    if not parameters:
        yield (
            f"{name} has no cell tagged `parameters`, so its numbers may be another session's or the "
            "example's. Tag the cell that sets `session`."
        )
        return
    typed = _literals(parameters["source"])
    pointer = pointer_of(notebook.path.parent)
    of_folder = pointer.address if pointer else Address(given.folder)
    settings = (*of_folder.settings, *assignments(typed.get("settings")))
    if keys := dict.fromkeys(setting.partition("=")[0] for setting in settings if setting not in given.settings):
        yield (
            f"The `settings` in {name} ({listed(keys)}) were not used, since a report has one set for "
            "all its sections. Give them with `--set`."
        )
    manifest = typed.get("manifest") or of_folder.manifest_file
    if manifest and Path(str(manifest)).resolve() != given.manifest_file:
        yield f"The `manifest` in {name} was not used. Give it with `--manifest`."


def unshown(notebook: Notebook, executed: Mapping[str, Any]) -> Iterator[str]:
    """The user's work that the page leaves out. This is for the user, and not for the page's readers."""
    if not notebook.own:
        return
    tagged = [cell for cell in executed["cells"] if cells.WORKBOOK_ONLY in cells.tags_of(cell) and _is_users_text(cell)]
    if added := [cell for cell in tagged if not _is_from_us(cell)]:
        yours = f"{counted(len(added), 'cell')} of yours in {notebook.path.name}"
        yield f"The page leaves out {yours}, tagged `workbook-only`."
    if any(_is_from_us(cell) and cell["cell_type"] == "code" and not cell["outputs"] for cell in tagged):
        yield (
            f"A cell that you edited in {notebook.path.name} has no output to show. To show its effect, remove the tag "
            "`workbook-only` from the cells that use it."
        )


def passed_over(places: Sequence[Path], chosen: Sequence[Notebook]) -> Iterator[str]:
    """The edited notebooks in the given folders that are no part of a session's report."""
    used = {notebook.path for notebook in chosen}
    for path in (path for place in places for path in sorted(place.glob("*.ipynb")) if path.absolute() not in used):
        with suppress(ValueError, LookupError, TypeError):
            content = json.loads(path.read_bytes())
            if any(_is_users_text(cell) for cell in content["cells"] if "parameters" not in cells.tags_of(cell)):
                yield f"Your edits to {path.name} are not shown, since it is no part of a session's report."


def _is_from_us(cell: Cell) -> bool:
    return SEAL in cell["metadata"] or cell.get("id") in _bundled_cells()[0]


def _is_users_text(cell: Cell) -> bool:
    known = {cell["metadata"].get(SEAL), *_bundled_cells()[1]}
    return bool("".join(cell["source"]).strip()) and seal_of(cell) not in known


@cache
def _bundled_cells() -> tuple[set[str], set[str]]:
    """Their ids and their seals, with those of the cells that we bundled before."""
    bundled = [cell for path in NOTEBOOKS.glob("*.ipynb") for cell in json.loads(path.read_bytes())["cells"]]
    earlier = json.loads(_UNSEALED_CELLS.read_bytes())
    return {*earlier, *(cell["id"] for cell in bundled)}, {*earlier.values(), *map(seal_of, bundled)}


def _literals(source: str) -> dict[str, Any]:
    """The plain values that a parameters cell sets."""
    values = {}
    with suppress(SyntaxError):
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
                with suppress(ValueError):
                    values[target.id] = ast.literal_eval(statement.value)
    return values
