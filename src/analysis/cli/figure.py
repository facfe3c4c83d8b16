"""`loadbook figure`."""

from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import ManifestFile, SessionFolder, Settings
from analysis.cli.terminal import say, warn
from analysis.errors import InputError
from analysis.store.atomic import check_writable


def figure(
    session: SessionFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="As in a report's figures/ or tables/: pool.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            help="A .png, .svg, .pdf, .html or .json (Vega-Lite) file, or .md for a table; NAME.png if left out.",
        ),
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Width and height in inches: 8x5.")] = None,
    title: Annotated[str | None, typer.Option(help="Replace the title.")] = None,
    theme: Annotated[str, typer.Option(help="light, dark or grey.")] = "light",
    what_if: Annotated[
        list[str] | None,
        typer.Option("--what-if", metavar="KEY=VALUE", help="Change an assumption, as in pool_size=12."),
    ] = None,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Redraw one figure with another size, title, theme or what-if, and print its path."""
    from analysis.report.redraw import chapter_with, save, save_table
    from analysis.workbook import open_session

    inches = _inches(size) if size else None
    path = out or Path(f"{name}.png")
    check_writable(path.parent)
    book = open_session(session, manifest=manifest, settings=settings)
    if path.suffix.lower() == ".md":
        if size or title or what_if or theme != "light":
            raise InputError("A table is saved as it was measured. Leave out --size, --title, --theme and --what-if.")
        save_table(book, name, path)
    else:
        chapter = chapter_with(book, name)
        if what_if:
            chapter = chapter.what_if(**dict(each.partition("=")[::2] for each in what_if))
            warn(chapter.answer)
        save(chapter, name, path, size=inches, title=title, theme=theme)
    say(str(path))


def _inches(size: str) -> tuple[float, float]:
    try:
        width, height = map(float, size.lower().replace("×", "x").split("x"))
    except ValueError:
        raise InputError(f"--size {size} is not a width and a height in inches. Write it like 8x5.") from None
    return width, height
