"""What Locust calls an endpoint: its method and its name."""

import re

from analysis.readers.parsing.table import Sheet

ALL = "Aggregated"
_REPEATED_METHOD = re.compile(r"^(\S+) (?=\1[ /:])")


def plain_name(method_and_name: str) -> str:
    """With its method once, although scripts often put it in the name too."""
    return _REPEATED_METHOD.sub("", method_and_name.removeprefix("None ").strip())


def names_in(table: Sheet, method_column: str) -> list[str]:
    methods = table.texts(method_column) if table.has(method_column) else [""] * len(table.rows)
    return [plain_name(f"{method} {name}") for method, name in zip(methods, table.texts("Name"), strict=True)]
