"""Sentences as HTML and Markdown. They quote users' names, so nothing in them but `code` becomes markup."""

import re
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from analysis import phrases
from analysis.printable import printable

_CODE = re.compile(r"`([^`\n<>|]+)`")
_MARKDOWN = re.compile(r"[\\`*\[\]|#~$@]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)")
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]\D|[-+=]$))(.)")


def html(sentence: str) -> Markup:
    parts = _CODE.split(printable(sentence))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part) for index, part in enumerate(parts)
    )


def markdown(sentence: str) -> str:
    """One line that GitHub shows as it was written."""
    parts = _CODE.split(" ".join(printable(sentence).split()))
    line = "".join(f"`{part}`" if index % 2 else _plain(part) for index, part in enumerate(parts))
    return _LIST_OR_RULE.sub(r"\1\\\2", line)


def printable_throughout(item: Any) -> Any:
    """A plot, or any part of one, without control characters. A file's or a folder's name may bring them."""
    if isinstance(item, str):
        return printable(item)
    if is_dataclass(item) and not isinstance(item, type):
        return replace(item, **{field.name: printable_throughout(getattr(item, field.name)) for field in fields(item)})
    if isinstance(item, list | tuple):
        return getattr(item, "_make", type(item))(map(printable_throughout, item))
    return item


def _plain(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@cache
def environment(package: str) -> Environment:
    """A package's templates. HTML ones escape what they are given; Markdown ones use the `md` filter."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "sentence": html,
        "md": markdown,
        "listed": phrases.listed,
        "counted": phrases.counted,
    }
    return templates


def snippets() -> Any:
    """The macros that show a result, alike in a notebook's cell and in the report."""
    return environment("analysis.drawing").get_template("snippets.html").module
