"""Text that a terminal, XML and SVG can all carry."""

import re

_TERMINAL_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"
# XML forbids the first three kinds. The last reverses the text that follows it.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]|[\ud800-\udfff]|[\ufffe\uffff]|[\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{_TERMINAL_CODE}|{_CONTROL}")


def printable(text: str) -> str:
    """Without colour codes and control characters. Tabs and line ends stay."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)
