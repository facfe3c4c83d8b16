"""Loading `session.yml` and `--set`, with errors that name the line and the nearest key."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from analysis.errors import InputError
from analysis.readers.parsing.redact import redact_prose
from analysis.readers.parsing.text import decode
from analysis.session.manifest.keys import FORMAT, Column, Manifest
from analysis.session.manifest.section import Place

NAMES = ("session.yml", "session.yaml")
MAX_BYTES = 1 << 20


def find_manifest(folder: Path) -> Path | None:
    """The folder's own manifest, if it has one."""
    found = sorted(path for path in folder.glob("[sS]*") if path.name.lower() in NAMES)
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one, or pass --manifest.")
    if found and found[0].exists() and not found[0].is_file():  # reading a pipe would wait for ever
        raise InputError(f"{found[0]} is not a regular file. Remove it, or put the manifest in its place.")
    return found[0] if found else None


def load_manifest(folder: Path, manifest_file: Path | None = None, settings: Sequence[str] = ()) -> Manifest:
    """The manifest of the session in `folder`, with each `key=value` in `settings` applied."""
    return manifest_from(manifest_file or find_manifest(folder), settings)


def manifest_from(path: Path | None, settings: Sequence[str] = ()) -> Manifest:
    """The manifest in this file, or an empty one, with `settings` applied."""
    document, lines = _read(path) if path else ({}, {})
    changed = [_apply(setting, document) for setting in settings]
    version = str(document.get("format"))
    if version.isdecimal() and int(version) > FORMAT:
        raise InputError(
            f"{path or '--set'} is in format {version}, and this Loadbook reads format {FORMAT}. Upgrade Loadbook."
        )
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        problems = [_explain(problem, path, lines, changed) for problem in error.errors()[:5]]
        raise InputError(redact_prose("\n".join(problems))) from None


def _parse_yaml(text: str) -> tuple[Any, dict[Place, int]]:
    from analysis.session.manifest.typed_yaml import parse_yaml  # slow to load, and most folders have no manifest

    return parse_yaml(text)


def _read(path: Path) -> tuple[dict[str, Any], dict[Place, int]]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError("it is larger than 1 MiB, the limit for a manifest. Check that it is the right file")
        document, lines = _parse_yaml(decode(data))
    except OSError as error:
        raise InputError(f"Cannot read the manifest {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path}: {redact_prose(str(error))}.") from None
    if not isinstance(document, dict | None):
        raise InputError(f"{path} must hold keys such as `title:` and `load:`. `loadbook init` writes one.")
    return document or {}, lines


def _apply(setting: str, document: dict[str, Any]) -> Place:
    """Set one dotted key. A step into a list is a position, or a run's id."""
    dotted, equals, text = setting.partition("=")
    if not equals or not dotted.strip():
        raise InputError(f"--set {dotted} has no value. Write it like --set load.rate=170.")
    try:
        value = _parse_yaml(text)[0] if text.lstrip().startswith(("[", "{")) else text.strip() or None
    except ValueError as error:
        raise InputError(f"--set {dotted}: {error}.") from None
    names = dotted.strip().split(".")
    parent: Any = document
    place: Place = ()
    for depth, name in enumerate(names, start=1):
        step = _step(parent, name, dotted)
        place = (*place, step.lower() if isinstance(step, str) else step)
        if depth == len(names):
            parent[step] = value
        elif isinstance(parent, dict) and parent.get(step) is None:
            parent[step] = {}
        parent = parent[step]
    return place


def _step(parent: object, name: str, dotted: str) -> str | int:
    if isinstance(parent, dict):
        return next((key for key in parent if key.lower() == name.lower()), name)
    if isinstance(parent, list):
        ids = [item.get("id") if isinstance(item, dict) else None for item in parent]
        if name in ids:
            return ids.index(name)
        if name.isdecimal() and int(name) < len(parent):
            return int(name)
    raise InputError(f"--set {dotted}: the manifest has nothing called {name!r} at that place. Check the key.")


def _explain(problem: Mapping[str, Any], path: Path | None, lines: dict[Place, int], changed: list[Place]) -> str:
    place = tuple(step for step in problem["loc"] if step != "[key]")
    lowered = tuple(step.lower() if isinstance(step, str) else step for step in place)
    if path is None or any(lowered[: len(key)] == key[: len(lowered)] for key in changed if lowered):
        where = "--set"
    else:
        line = next((lines[lowered[:end]] for end in range(len(lowered), -1, -1) if lowered[:end] in lines), 1)
        where = f"{path}, line {line}"
    key = ".".join(map(str, place))
    if problem["type"] == "extra_forbidden" or "[key]" in problem["loc"]:
        supported = list(get_args(Column)) if "[key]" in problem["loc"] else _keys_at(place[:-1])
        nearest = get_close_matches(str(place[-1]), supported, n=1, cutoff=0.5)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        return f"{where}: unknown key {key!r}.{hint} Supported here: {', '.join(supported)}."
    cause = _CAUSES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace("Input ", "it ")
    return f"{where}: {f'{key}: ' if key else ''}{cause}."


_CAUSES = {
    "missing": "this key is required",
    "model_type": "it should hold keys, each on its own indented line",
    "dict_type": "it should hold keys, each on its own indented line",
    "tuple_type": "it should be a list, each item after a dash",
}


def _keys_at(place: Place) -> list[str]:
    model: type[BaseModel] = Manifest
    for step in place:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if step in fields:
            model = _model_in(fields[str(step)].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
