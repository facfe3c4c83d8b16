"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SessionFolder = Annotated[Path, typer.Argument(metavar="SESSION", help="The session's folder.")]
ManifestFile = Annotated[
    Path | None,
    typer.Option("--manifest", help="Use this manifest. Its paths stay relative to the session folder."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a manifest key, as in load.rate=170."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OutFolder = Annotated[Path, typer.Option("--out", help="The folder that holds the reports.")]
