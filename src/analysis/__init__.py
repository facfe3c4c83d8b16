"""Loadbook: a workbook for the day after a load test.

>>> from analysis import open_session
>>> book = open_session("data/raw/lab-orders")
>>> book.pool.what_if(pool_size=12)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.formulas.shifts import change_points
    from analysis.formulas.steady import steady_state
    from analysis.workbook import Workbook, open_session
    from analysis.workbook.compare import compare_sessions
    from analysis.workbook.plan import plan

__all__ = ["InputError", "Workbook", "change_points", "compare_sessions", "open_session", "plan", "steady_state"]

# Imported on first use, so that commands which draw nothing start fast.
_MODULES = {
    "InputError": "errors",
    "Workbook": "workbook",
    "change_points": "formulas.shifts",
    "compare_sessions": "workbook.compare",
    "open_session": "workbook",
    "plan": "workbook.plan",
    "steady_state": "formulas.steady",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
