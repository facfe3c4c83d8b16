"""What discovery found, as a commented manifest that gives the same result."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from analysis.formulas.path_columns import Level
from analysis.session.model import Run, Session

_NOT_YAML = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_LOAD = {
    "rate": ("rate_per_s", "150", "the planned load per second"),
    "duration": ("duration_s", "60s", "how long the load lasts, without setup"),
    "accepted": ("accepted_metric", "", "the script's counter of what was accepted"),
    "latency": ("latency_metric", "", "the timing to report"),
}
_POOL = {
    "name": ("pool_name", "NAME", "when scrapes hold several pools"),
    "size": ("pool_size", "10", "used where the evidence has no size"),
    "acquisitions_per_order": ("baseline_per_order", "2", "default: the mean of the runs compared"),
}
_EXAMPLES = {
    "timezone": "UTC  # for times that name no zone",
    "disk": "{usable: 10Gi}  # default: Used + Available from df",
    "thresholds": '{METRIC: ["p(95)<1000"]}',
    "events": "[{run: RUN, kind: deviation, note: What was done differently.}]",
}


def draft_manifest(
    session: Session, roles: Mapping[str, str] = {}, levels: Mapping[str, Mapping[str, Level]] = {}
) -> str:
    """The text of a `session.yml` for this session, with each factor's role, and by run its levels."""
    lines = ["# Written by `loadbook init`. Check the guesses, and fill in what the files cannot say."]
    for guess in session.guesses:
        lines += textwrap.wrap(_NOT_YAML.sub(" ", guess), 100, initial_indent="# - ", subsequent_indent="#   ")
    lines += ["format: 1", *([] if session.manifest.title else [f"# title: {_scalar(session.title)}"])]
    lines += [*_shared("load", _LOAD, session.runs), *_shared("pool", _POOL, session.runs), ""]
    stated = session.manifest.model_dump(
        mode="json",
        by_alias=True,
        exclude_defaults=True,
        exclude={"format", "load", "pool", "runs", "capture"},
    )
    if roles:
        stated["experiment"] = stated.get("experiment", {}) | {"factors": dict(roles)}
    lines += [f"{key}: {_flow(value)}" for key, value in stated.items()]
    lines += [f"# {key}: {example}" for key, example in _EXAMPLES.items() if key not in stated]
    lines += ["", "runs:  # the whole list; role is warmup, measured or control"]
    for run in session.runs:
        lines += _run(run, session)
        if own := [f"{_scalar(name)}: {_scalar(level)}" for name, level in levels.get(run.id, {}).items()]:
            lines.append(f"    factors: {{{', '.join(own)}}}")
    return "\n".join(lines) + "\n"


def _shared(section: str, keys: dict[str, tuple[str, str, str]], runs: Sequence[Run]) -> Iterator[str]:
    yield from ("", f"{section}:")
    for key, (attribute, example, meaning) in keys.items():
        value = _common(runs, attribute)
        yield (f"  # {key}: {example}  # {meaning}" if value is None else f"  {key}: {_scalar(value)}  # {meaning}")


def _common(runs: Sequence[Run], attribute: str) -> object:
    values = {getattr(run, attribute) or None for run in runs}
    return values.pop() if len(values) == 1 else None


def _run(run: Run, session: Session) -> Iterator[str]:
    yield f"  - id: {_scalar(run.id)}"
    entry = next((entry for entry in session.manifest.runs if entry.id == run.id), None)
    stated = {
        "role": run.role,
        "group": run.group,
        "start": entry and entry.start,
        "end": entry and entry.end,
    }
    yield from (f"    {key}: {_scalar(value)}" for key, value in stated.items() if value)
    for section, keys in (("load", _LOAD), ("pool", _POOL)):
        own = [
            f"{key}: {_scalar(getattr(run, attribute))}"
            for key, (attribute, _, _) in keys.items()
            if getattr(run, attribute) and _common(session.runs, attribute) is None
        ]
        if own:
            yield f"    {section}: {{{', '.join(own)}}}"
    if run.files:
        yield f"    files: [{', '.join(map(_scalar, _patterns(run, session)))}]"


def _patterns(run: Run, session: Session) -> Sequence[str]:
    """Its folder, if the run is all that the folder holds."""
    folder = run.files[0].rpartition("/")[0]
    inside = tuple(source.path for source in session.sources if source.path.startswith(f"{folder}/"))
    return [folder] if folder and inside == run.files else run.files


def _scalar(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = str(value)
    plain = re.fullmatch(r"\w[\w./-]*", text) and text.lower() != "null"
    return text if plain else _flow(text)


def _flow(value: object) -> str:
    """JSON is YAML, except for the characters that YAML refuses or takes for line ends."""
    return _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
