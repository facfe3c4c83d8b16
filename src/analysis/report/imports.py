"""Importing the notebook and chart libraries without their slowest part."""

import sys
from importlib import import_module
from types import ModuleType


def import_jsonschema() -> None:
    """Call this before importing nbformat or Altair, in a process that is Loadbook's own.

    Both import jsonschema, which spends three seconds on a grammar for IRIs if JupyterLab has installed one.
    The grammar is optional, and neither notebooks nor charts are checked against it.
    """
    grammar = "rfc3987_syntax"
    if "jsonschema" in sys.modules or grammar in sys.modules:
        return
    sys.modules[grammar] = None  # type: ignore[assignment]
    try:
        import jsonschema  # type: ignore[import-untyped]  # noqa: F401
    finally:
        del sys.modules[grammar]


def import_papermill() -> ModuleType:
    import_jsonschema()
    return import_module("papermill")
