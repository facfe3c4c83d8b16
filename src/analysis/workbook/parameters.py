"""Notebook parameters, as papermill passes them."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from analysis.errors import InputError

Settings = Mapping[str, Any] | Sequence[str] | str | None
PARAMETERS = ("session", "manifest", "settings")
_INJECTED = "# Parameters\n"
_ASSIGNED = re.compile(r"^(\w+)\s*(?::[^=\n]+)?=(?!=)", re.MULTILINE)


def assignments(settings: Settings) -> tuple[str, ...]:
    """Settings as `--set` takes them: `{"load": {"rate": 170}}` becomes `load.rate=170`."""
    if not isinstance(settings, Mapping):
        return tuple(map(str, settings)) if isinstance(settings, list | tuple) else (str(settings),) * bool(settings)
    typed: list[str] = []
    for key, value in settings.items():
        if isinstance(value, Mapping):
            typed += (f"{key}.{inner}" for inner in assignments(value))
        elif isinstance(value, list | tuple):
            typed.append(f"{key}={json.dumps(value, default=str, ensure_ascii=False)}")
        else:
            typed.append(f"{key}={'' if value is None else value}")
    return tuple(typed)


def cells_run() -> list[str] | None:
    """The cells that this kernel has run, or None outside IPython."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return list(shell.user_ns.get("In", [])) if shell else None


def papermill_gave(cells: Sequence[str]) -> list[str]:
    """The names of the parameters that papermill set."""
    return [name for cell in cells if cell.startswith(_INJECTED) for name in _ASSIGNED.findall(cell)]


def refuse_misspelt(cells: Sequence[str]) -> None:
    """papermill only warns of a parameter that the notebook lacks, and would go on to analyse the example."""
    injected = next((index for index, cell in enumerate(cells) if cell.startswith(_INJECTED)), 0)
    declared = set(_ASSIGNED.findall("\n".join(cells[:injected])))
    if "session" not in declared:
        return
    supported = sorted(declared | set(PARAMETERS))
    for name in _ASSIGNED.findall(cells[injected]):
        if name not in supported:
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, supported, n=1))
            raise InputError(f"This notebook has no parameter {name!r}.{hint} It takes {', '.join(supported)}.")
