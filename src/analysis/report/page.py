"""Pages that need no network: one shell with the style and the chart runtime."""

from collections.abc import Mapping
from mimetypes import guess_type
from typing import Any

from markupsafe import Markup

from analysis.drawing import text
from analysis.drawing.theme import HEAT, LOOKS, PALETTES, SHADE, tint
from analysis.report import cells, vega

_TINTS = [
    (tint(PALETTES["light"][tone], opacity), tone, opacity)
    for tone, look in LOOKS.items()
    for opacity in (look.fill, SHADE, *HEAT)
]


def render(template: str, *, files: Mapping[str, bytes] = {}, **context: Any) -> str:
    """A template of `report/templates`. A page extends `shell.html`, and may use the macros of `parts.html`.

    `files` are the report folder's, by relative path. Charts and tables offer theirs for download.
    """

    def download(path: str) -> str | None:
        return cells.data_uri(files[path], guess_type(path)[0] or "text/plain") if path in files else None

    shared = {
        "palettes": PALETTES,
        "tints": _TINTS,
        "snippets": text.snippets(),
        "download": download,
        "runtime": _runtime,
    }
    return text.environment("analysis.report").get_template(template).render(shared | context)


def chart_page(spec: Mapping[str, Any]) -> str:
    """One chart, as a page of its own for an iframe."""
    return render("chart.html", spec=spec)


def _runtime() -> Markup:
    return Markup(vega.runtime().replace("</script", "<\\/script"))
