"""`loadbook init`: discovery's guesses as a manifest to edit."""

from analysis.cli.options import ManifestFile, SessionFolder, Settings
from analysis.cli.terminal import say
from analysis.errors import InputError


def init(session: SessionFolder, manifest: ManifestFile = None, settings: Settings = None) -> None:
    """Write what discovery found as a commented session.yml, or to --manifest. Never overwrites one."""
    from analysis.measures.measuring import measure
    from analysis.session import read_session
    from analysis.session.draft import draft_manifest
    from analysis.session.manifest.loading import NAMES, find_manifest

    path = manifest or find_manifest(session) or session / NAMES[0]
    if path.exists():
        raise InputError(f"{path} exists, and is left as it is. Move it away, or name a new file with --manifest.")
    read = read_session(session, None, settings or ())
    measured = measure(read)
    roles = {factor.name: factor.role for factor in measured.factors}
    text = draft_manifest(read, roles, {run.id: measured.levels_in(run) for run in measured.runs})
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if not isinstance(error, FileExistsError) and path.exists():
            path.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another place with --manifest.") from None
    say(str(path))
