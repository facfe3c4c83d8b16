"""The factors that a manifest states: for each run, or by a pattern over the runs' paths."""

import re
from collections.abc import Sequence
from dataclasses import replace

from analysis.errors import InputError
from analysis.formulas.path_columns import level_of
from analysis.phrases import listed
from analysis.session.model import Run

_FIELD = re.compile(r"\{(\w+)\}|(\*)")


def with_pattern(runs: Sequence[Run], pattern: str | None) -> list[Run]:
    """The runs, each with the levels that the pattern finds in its path. One that it does not match gains none."""
    if not pattern:
        return list(runs)
    matcher = _compiled(pattern)
    matches = [matcher.search(run.path) or matcher.search(run.id) for run in runs]
    if not any(matches):
        raise InputError(
            f"`experiment.pattern` is {pattern!r}, which matches no run. Their paths are "
            f"{listed((run.path or run.id for run in runs), 8)}. Write one of them with {{name}} for each factor."
        )
    found = [{name: level_of(text) for name, text in match.groupdict().items()} if match else {} for match in matches]
    return [replace(run, factors=levels | dict(run.factors)) for run, levels in zip(runs, found, strict=True)]


def _compiled(pattern: str) -> re.Pattern[str]:
    """`{name}` and `*` stand for any part of one folder's or file's name. The pattern spans whole names."""
    parts, start, seen = [], 0, set()
    for field in _FIELD.finditer(pattern):
        name = field[1]
        wildcard = "[^/]*?" if not name else f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)"
        parts += [re.escape(pattern[start : field.start()]), wildcard]
        seen.add(name)
        start = field.end()
    try:
        return re.compile(rf"(?:^|/){''.join(parts)}{re.escape(pattern[start:].rstrip('/'))}(?:/|$)")
    except re.error:
        raise InputError(f"`experiment.pattern` is {pattern!r}. Begin each name in braces with a letter.") from None
