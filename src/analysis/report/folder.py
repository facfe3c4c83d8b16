"""Putting a finished report in the place of the last one, and leaving what the user added or edited as it is."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from analysis.errors import InputError
from analysis.phrases import listed
from analysis.report.ledger import Ledger
from analysis.report.shelf import Label
from analysis.resources import REPORT_MARKER
from analysis.store.atomic import locked, replacing

DRAFT = "report.md"
_NOBODYS = Label([])


def check_replaceable(folder: Path) -> None:
    """A report goes only into a report's folder, or an empty one. Its marker would hide any other from discovery."""
    if folder.is_symlink() or (
        folder.exists() and not (folder.is_dir() and ((folder / REPORT_MARKER).is_file() or not any(folder.iterdir())))
    ):
        raise InputError(
            f"{folder} exists and is not a Loadbook report, so it was left alone. Move it, or choose another --out."
        )


def publish(folder: Path, files: Mapping[str, bytes], label: Label = _NOBODYS, inputs: str | None = None) -> list[str]:
    """Write `files` by relative path. `inputs` is a whole report's fingerprint. Returns what to tell the user."""
    with locked(folder.parent):
        check_replaceable(folder)
        folder.mkdir(exist_ok=True)
        (folder / REPORT_MARKER).touch()
        ledger = Ledger(folder)
        notices = [] if ledger.exists else _adopt_unrecorded(folder, ledger, files)
        _adopt_untouched_draft(folder, ledger)
        with replacing(folder / REPORT_MARKER) as marker:
            marker.write_bytes(label.as_marker())
        return notices + kept_notices(ledger.write(files, inputs))


def kept_notices(places: Mapping[str, str]) -> list[str]:
    """Say which fresh files went beside the user's."""
    if not places:
        return []
    return [f"Your own {listed(places, 4)} stayed untouched. The fresh output is in {listed(places.values(), 4)}."]


def _adopt_unrecorded(folder: Path, ledger: Ledger, names: Iterable[str]) -> list[str]:
    """Nothing says which files of such a report were edited, so each that is to be replaced is copied first."""
    in_the_way = [name for name in names if name != DRAFT and ledger.digest_at(name)]
    choices = (folder / ("earlier" if number == 1 else f"earlier-{number}") for number in count(1))
    copies = next(choice for choice in choices if not os.path.lexists(choice))
    for name in in_the_way:
        (copies / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, copies / name)
    ledger.adopt(in_the_way)
    if not in_the_way:
        return []
    return [f"The last report had no record of its files, so they are kept in {copies}. Delete it if you edited none."]


def _adopt_untouched_draft(folder: Path, ledger: Ledger) -> None:
    """An earlier version kept the digest of its draft in the marker, whichever name the draft had."""
    with suppress(ValueError, LookupError, TypeError):
        written = json.loads((folder / REPORT_MARKER).read_bytes())["draft"]
        ledger.adopt(name for name in (DRAFT, "report.new.md") if ledger.digest_at(name) == written)
