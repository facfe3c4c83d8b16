"""Runs that asked for different things are of different scripts, however alike their checks and thresholds are.

A login is not better than a search because it is quicker, so such runs are never ranked, and never make a ladder.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.measures.requests import RunRequests
from analysis.phrases import runs_named
from analysis.session import names
from analysis.session.evidence.scripts import script_names
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED
from analysis.session.model import Run, Session

_VERSION = re.compile(r"before|after|old|new|baseline|original|optimi[sz]ed|fixed|(v|version|variante?)\d*")
_OPERATION = re.compile(
    r"get|post|put|patch|delete|create|insert|read|write|update|list|search|upload|download|browse|checkout"
    r"|login|logout|signin|signup|register|health(check)?|ping|plaintext|fortunes?"
)
_MOST_UNSHARED = 0.5
"""Of a run's requests, between runs of one name. A script gains and loses a few endpoints as it is maintained."""
_MOST_UNSHARED_IF_NAMED_APART = 0.1
"""Different journeys through one site share its login and its static files, so far less sets them apart."""
_LEAST_NAMED_SHARE = 0.9
"""A summary that names fewer of its requests than this does not show what the run asked for."""


class _Asked(NamedTuple):
    """What a run asked for, by its name and by its requests."""

    run: Run
    words: frozenset[str]
    """Of its path, less the numbers, which follow the load or count the repeats."""
    versions: tuple[str, ...]
    """Its words such as `before`, and its numbers, if it has such a word."""
    operations: frozenset[str]
    counts: Counter[str]
    """By endpoint. Empty where the files do not show them."""
    has_failed: bool


def parted_by_requests(session: Session, requests: Mapping[str, RunRequests]) -> Session:
    """The session, with each script parted into those that its runs' requests show. `requests` are by run."""
    asked = [_asked_in(run, requests[run.id]) for run in session.runs]
    scripts = dict.fromkeys(run.script for run in session.runs)
    parts = [part for script in scripts for part in _parted([own for own in asked if own.run.script == script])]
    if len(parts) == len(scripts):
        return session
    called = script_names([[own.run for own in part] for part in parts], list(map(_only_endpoint, parts)))
    renamed = {own.run.id: name for part, name in zip(parts, called, strict=True) for own in part}
    told = "; ".join(runs_named((own.run.id for own in part), 3) for part in parts)
    guess = f"By their requests or their names, these are different tests, and are not ranked: {told}."
    runs = tuple(replace(run, script=renamed[run.id]) for run in session.runs)
    return replace(session, runs=runs, guesses=(*session.guesses, guess))


def _asked_in(run: Run, requests: RunRequests) -> _Asked:
    path = (run.path or run.id).lower()
    spelled = names.words(run.path or run.id)
    versions = [word for word in spelled if _VERSION.fullmatch(word)]
    counts: Counter[str] = Counter()
    for endpoint in requests.endpoints:
        # Variants are often served from different hosts or ports.
        counts[re.sub(r"\w+://[^/\s]*", "", endpoint.name).rstrip("/") or "/"] += round(endpoint.count or 0)
    is_shown = bool(requests.count) and counts.total() >= _LEAST_NAMED_SHARE * (requests.count or 0)
    return _Asked(
        run,
        frozenset(word for word in spelled if word.isalpha() and word not in versions),
        (*versions, *re.findall(r"\d+", path)) if versions else (),
        frozenset(filter(_OPERATION.fullmatch, spelled)),
        +counts if is_shown else Counter(),
        has_failed=(requests.failed_share or 0) > DEFAULT_MAX_FAILED,
    )


def _parted(asked: Sequence[_Asked]) -> list[list[_Asked]]:
    """Each run joins the part that is nearest to it, if any is near enough. Runs that show most go first."""
    if len({own.operations for own in asked} - {frozenset()}) < 2:
        asked = [own._replace(operations=frozenset()) for own in asked]
    parts: list[list[_Asked]] = []
    for new in sorted(asked, key=lambda own: (own.run.role != "measured", not own.counts, own.has_failed)):
        near = [part for part in parts if _are_one_test(new, part[0])]
        if new.run.role != "measured":
            near = near or parts  # a warm-up may call only a part of what is measured
        if near:
            min(near, key=lambda part: _unshared(new, part[0]) + _unshared(part[0], new)).append(new)
        else:
            parts.append([new])
    return [[own for own in asked if own in part] for part in parts]


def _are_one_test(one: _Asked, other: _Asked) -> bool:
    if one.words == other.words and one.versions and other.versions and one.versions != other.versions:
        return True  # the names say that they are to be compared, and a fix may move an endpoint
    if one.operations != other.operations:
        return False
    most = _MOST_UNSHARED if one.words == other.words else _MOST_UNSHARED_IF_NAMED_APART
    return all(
        _unshared(ours, theirs) <= most or _may_have_stopped_early(theirs, ours)
        for ours, theirs in ((one, other), (other, one))
    )


def _may_have_stopped_early(run: _Asked, whole: _Asked) -> bool:
    """A run that fails skips the steps that follow, so it may call only some of its script's endpoints."""
    return run.has_failed and len(run.counts) < len(whole.counts) and bool(run.counts.keys() & whole.counts.keys())


def _unshared(one: _Asked, other: _Asked) -> float:
    """The share of one's requests that went to endpoints which the other never called, though it was long enough to."""
    ours, theirs = one.counts.total(), other.counts.total()
    missed = (count for name, count in one.counts.items() if name not in other.counts and count * theirs >= ours)
    return sum(missed) / ours if ours else 0


def _only_endpoint(part: Sequence[_Asked]) -> str:
    endpoints = {name for own in part for name in own.counts}
    return endpoints.pop() if len(endpoints) == 1 and len(part) > 1 else ""
