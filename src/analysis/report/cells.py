"""An executed notebook as part of a page: its prose and outputs, and none of its code.

Cells tagged `workbook-only` are left out, and those tagged `method` or `detail` are folded away.
"""

import re
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from markdown_it import MarkdownIt
from markupsafe import Markup

from analysis.workbook.opening import LABEL

WORKBOOK_ONLY = "workbook-only"
_LEFT_OUT = {WORKBOOK_ONLY, "parameters", "injected-parameters"}
_FOLDED = {"method", "detail"}
_HEADING = re.compile(r"\s*#+ ")
_TITLE = re.compile(r"\A\s*# +(.+)\n*")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_ABSOLUTE_FOLDERS = re.compile(r"(?<![\w.:/])(?:[A-Za-z]:\\|/)(?:[^/\\\n'\"]+[/\\]+)+")


@dataclass(frozen=True)
class Block:
    """A piece of a section. `name` is the chart, table or chapter that it shows, if it is one of ours."""

    kind: Literal["output", "prose", "chart", "table", "chapter", "error"]
    html: Markup = field(default_factory=Markup)
    name: str = ""
    title: str = ""
    of: str = ""
    """The session and settings that a chapter's text is about."""
    spec: Mapping[str, Any] | None = None
    altered: bool = False
    """The user's version of one of ours, as under a what-if. The files of its name show something else."""
    is_users: bool = False
    """It comes from a cell that the user wrote or edited."""
    is_detail: bool = False
    """Its cell is tagged to be folded away."""
    opens: bool = False
    """It starts with a heading."""

    @property
    def file(self) -> str:
        """The name of its files in `figures/` or `tables/`, if it has any."""
        return "" if self.altered else self.name


def heading(notebook: Mapping[str, Any]) -> str | None:
    """The title with which the notebook's prose opens."""
    prose = next((cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "markdown"), "")
    return found[1].strip() if (found := _TITLE.match(prose)) else None


def blocks(notebook: Mapping[str, Any], edited: Collection[int] = (), users: Collection[int] = ()) -> Iterator[Block]:
    """What a reader sees of the notebook, without its title.

    The cells at the positions in `users` are the user's work. Those in `edited` were ours, so our tags no longer hold.
    """
    opening = next((cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"), None)
    for position, cell in enumerate(notebook["cells"]):
        tags = set() if position in edited else tags_of(cell)
        if tags & _LEFT_OUT:
            yield from filter(None, map(_output, _labels(cell)))
            continue
        for block in _blocks_of(cell, has_title=cell is opening):
            yield replace(block, is_users=position in users, is_detail=bool(tags & _FOLDED) and block.kind != "error")


def _blocks_of(cell: Mapping[str, Any], *, has_title: bool) -> Iterator[Block]:
    if cell["cell_type"] == "raw" and cell["source"].strip():
        yield Block("output", _preformatted(cell["source"]))
    if cell["cell_type"] == "markdown":
        source = _TITLE.sub("", cell["source"]) if has_title else cell["source"]
        for name, bundle in cell.get("attachments", {}).items():
            source = source.replace(f"attachment:{name}", _image_uri(bundle) or "")
        if source.strip():
            yield Block("prose", _prose(source), opens=bool(_HEADING.match(source)))
    yield from filter(None, map(_output, cell.get("outputs", ())))


def tags_of(cell: Mapping[str, Any]) -> set[str]:
    return set(cell["metadata"].get("tags", ()))


def shown_until(notebook: Mapping[str, Any]) -> int:
    """How many cells there are up to the last whose outputs the page shows; all of them, if it shows none."""
    code = ((n, cell) for n, cell in enumerate(notebook["cells"], 1) if cell["cell_type"] == "code")
    shown = (n for n, cell in code if _LEFT_OUT.isdisjoint(tags_of(cell)))
    return max(shown, default=len(notebook["cells"]))


def without_paths(message: str) -> str:
    """An error as a shared page may show it: files keep their names and lose their folders."""
    return _ABSOLUTE_FOLDERS.sub("", message)[:500]


def data_uri(content: bytes, mime_type: str) -> str:
    return f"data:{mime_type};base64,{b64encode(content).decode()}"


def _labels(cell: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [output for output in cell.get("outputs", ()) if LABEL in output.get("metadata", {})]


def _output(output: Mapping[str, Any]) -> Block | None:
    if output["output_type"] == "error":
        return Block("error", Markup.escape(without_paths(f"{output['ename']}: {output['evalue']}")))
    if output["output_type"] == "stream":
        return Block("output", _preformatted(output["text"])) if output["name"] == "stdout" else None
    data, ours = output["data"], output["metadata"].get("loadbook", {})
    if spec := next((data[kind] for kind in data if kind.startswith("application/vnd.vegalite.")), None):
        return Block("chart", name=spec.get("usermeta", {}).get("loadbook", {}).get("name", ""), spec=spec)
    if "text/html" in data:
        return Block(**{"kind": "output", **ours}, html=Markup(data["text/html"])) if data["text/html"] else None
    if uri := _image_uri(data):
        return Block("output", Markup('<img src="{}" alt="{}">').format(uri, data.get("text/plain", "A figure")))
    if "text/markdown" in data:
        return Block("output", _prose(data["text/markdown"]))
    return Block("output", _preformatted(data["text/plain"])) if data.get("text/plain") else None


def _image_uri(bundle: Mapping[str, str]) -> str | None:
    if "image/svg+xml" in bundle:
        return data_uri(bundle["image/svg+xml"].encode(), "image/svg+xml")
    kind = next((kind for kind in ("image/png", "image/jpeg", "image/gif") if kind in bundle), None)
    return f"data:{kind};base64,{''.join(bundle[kind].split())}" if kind else None


def _preformatted(printed: str) -> Markup:
    return Markup('<pre tabindex="0">{}</pre>').format(_COLOUR_CODE.sub("", printed))


def _prose(source: str) -> Markup:
    """Markdown as HTML, with headings a level down, since the page has a title of its own."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(source)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, max(3, int(token.tag[1]) + 1))}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))
