"""Runs that asked for different things are of different scripts, however alike their checks and thresholds are.

A login is not better than a search because it is quicker, so such runs are never ranked, and never make a ladder.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from analysis.measures.requests import RunRequests
from analysis.measures.workload import Workload, workload_of
from analysis.phrases import runs_named
from analysis.readers.generators.endpoints import UNNAMED
from analysis.session import names
from analysis.session.evidence.scripts import script_names
from analysis.session.manifest.keys import DEFAULT_MAX_FAILED
from analysis.session.model import Run, Session

_VERSION = re.compile(r"before|after|pre|old|new|baseline|original|optimi[sz]ed|fixed|(v|version|variante?)\d*")
_METHODS = r"get|post|put|patch|delete|create|insert|read|write|update|upload|download"
_OPERATION = re.compile(
    rf"{_METHODS}|list|search|browse|checkout|login|logout|signin|signup|register|health(check)?|ping|plaintext"
    r"|fortunes?|hello|fib(onacci)?"
    r"|home(page)?|catalog(ue)?|products?|orders?|cart|profile|blog|pricing|feed|payments?|auth|inventory|billing"
    r"|notifications?|shipping|accounts?|bookings?|customers?"
)
_OPERATION_OR_PART = re.compile(r"echo|static|json|db|query|queries|updates")
"""Alone in a name, each is what was asked for. Beside an operation, it is a part of the system, as in `orders-db`."""
_SHAPES = {
    "soak": "soak|endurance",
    "spike": "spike|burst",
    "stress": "stress|breakpoint",
    "load": "load|baseline|normal",
}
"""The words for each kind of test. A name with several is of the first."""
_OF_A_DESIGN = re.compile(r"(?i)(read|write)[-_ ]?(through|back|behind|ahead|aside|replicas?|cache|committed)")
"""These name a way to build a system, and no operation."""
_WAY_OF_SERVING = re.compile(
    r"(?i)a?sync|(non)?blocking|reactive|virtual|platform|(no|un)?cached?|slow|fast|naive|(un)?optimi[sz]ed|old|new"
    r"|no|with(out)?|v\d"
)
"""A service that offers one thing in two ways often tells them apart by such a word in the path."""
_ANY_PATH = {"get", "post", "api", "id"}
_MOST_UNSHARED = 0.5
"""Of a run's requests, between runs of one name. A script gains and loses a few endpoints as it is maintained."""
_MOST_UNSHARED_IF_NAMED_APART = 0.1
"""Different journeys through one site share its login and its static files, so far less sets them apart."""
_LEAST_NAMED_SHARE = 0.9
"""A summary that names fewer of its requests than this does not show what the run asked for."""


@dataclass(frozen=True)
class Asked:
    """What a run asked for, by its name and by its requests."""

    run: str = ""
    is_measured: bool = True
    words: frozenset[str] = frozenset()
    """Of its path, less the numbers, which follow the load or count the repeats."""
    versions: tuple[str, ...] = ()
    """Its words such as `before`, and its numbers, if it has such a word."""
    operations: frozenset[str] = frozenset()
    counts: Counter[str] = field(default_factory=Counter)
    """By endpoint. Empty where the files do not show them."""
    has_failed: bool = False
    shape: str = ""
    """Its kind of test, if its name has one."""


def parted_by_requests(session: Session, requests: Mapping[str, RunRequests]) -> Session:
    """The session, with each script parted into those that its runs' requests show. `requests` are by run."""
    if any(run.factors for run in session.runs):
        return session  # the manifest says how they differ
    by_id = {run.id: run for run in session.runs}
    scripts: dict[str, list[Asked]] = defaultdict(list)
    for run in session.runs:
        scripts[run.script].append(asked_in(run, requests[run.id]))
    workloads = {run.id: workload_of(run, None) for run in session.runs}
    parts = [own for asked in scripts.values() for part in _parted(asked) for own in _by_shape(part, workloads)]
    if len(parts) == len(scripts):
        return session
    called = script_names([[by_id[own.run] for own in part] for part in parts], list(map(_only_endpoint, parts)))
    renamed = {own.run: name for part, name in zip(parts, called, strict=True) for own in part}
    told = "; ".join(runs_named((own.run for own in part), 3) for part in parts)
    guess = (
        f"By their requests or their names, these are different tests, and are not ranked: {told}. If they are "
        "variants of one test, set `experiment.pattern`."
    )
    runs = tuple(replace(run, script=renamed[run.id]) for run in session.runs)
    return replace(session, runs=runs, guesses=(*session.guesses, guess))


def asked_in(run: Run, requests: RunRequests) -> Asked:
    path = (run.path or run.id).lower()
    spelled = names.words(run.path or run.id)
    versions = [word for word in spelled if _VERSION.fullmatch(word)]
    plain = names.words(_OF_A_DESIGN.sub("", run.path or run.id))
    counts: Counter[str] = Counter()
    for endpoint in (own for own in requests.endpoints if own.name != UNNAMED):
        counts[_as_any_variant_has_it(endpoint.name, spelled)] += round(endpoint.count or 0)
    is_shown = bool(requests.count) and counts.total() >= _LEAST_NAMED_SHARE * (requests.count or 0)
    return Asked(
        run.id,
        run.role == "measured",
        frozenset(word for word in spelled if word.isalpha() and word not in versions),
        (*versions, *re.findall(r"\d+", path)) if versions else (),
        frozenset(filter(_OPERATION.fullmatch, plain)) or frozenset(filter(_OPERATION_OR_PART.fullmatch, plain)),
        +counts if is_shown else Counter(),
        has_failed=(requests.failed_share or 0) > DEFAULT_MAX_FAILED,
        shape=next((shape for shape, words in _SHAPES.items() if set(words.split("|")).intersection(spelled)), ""),
    )


def _as_any_variant_has_it(endpoint: str, run_words: Collection[str]) -> str:
    """Less its host, and the parts of its path that say who served it: `/hello` for `http://a/spring/hello`."""
    method, *segments = re.sub(r"\w+://[^/\s]*", "", endpoint).rstrip("/").split("/")
    if segments and segments[-1].isalpha():
        prefixes = (own for own in segments[:-1] if own.lower() not in run_words or _OPERATION.fullmatch(own))
        segments = [*prefixes, segments[-1]]
    plain = ("-".join(word for word in own.split("-") if not _WAY_OF_SERVING.fullmatch(word)) for own in segments)
    return "/".join([method, *filter(None, plain)]) or "/"


def _parted(asked: Sequence[Asked]) -> list[list[Asked]]:
    """Each run joins the part that is nearest to it, if any is near enough. Runs that show most go first."""
    if any("pre" in own.versions for own in asked):  # `post` then says when, and is no method
        asked = [replace(own, operations=own.operations - {"post"}) for own in asked]
    if len({own.operations for own in asked} - {frozenset()}) < 2:
        asked = [replace(own, operations=frozenset()) for own in asked]
    parts: list[list[Asked]] = []
    for new in sorted(asked, key=lambda own: (not own.is_measured, not own.counts, own.has_failed)):
        near = [part for part in parts if are_one_test(new, part[0])]
        if not new.is_measured:
            near = near or parts  # a warm-up may call only a part of what is measured
        if near:
            min(near, key=lambda part: _unshared(new, part[0]) + _unshared(part[0], new)).append(new)
        else:
            parts.append([new])
    return [[own for own in asked if own in part] for part in parts]


def _by_shape(asked: Sequence[Asked], workloads: Mapping[str, Workload]) -> list[list[Asked]]:
    """A soak or a spike is a step of the ladder, unless a plainer test has its load. It is then no repeat of that one.

    Stress tests carry a ladder on, and often begin where it ended, so they stand apart only if they add no load to it.
    """
    loads = [(own.shape, workloads[own.run]) for own in asked if workloads[own.run].amount]

    def repeated(shape: str, *plainer: str) -> list[bool]:
        """For each run of this shape, whether a plainer test has its load."""
        others = [load for its, load in loads if its in plainer]
        return [any(map(load.same_load, others)) for its, load in loads if its == shape]

    is_apart = {
        "soak": any(repeated("soak", "spike", "stress", "load", "")),
        "spike": any(repeated("spike", "stress", "load")),
        "stress": all(repeated("stress", "load") or [False]),
    }
    parts: dict[str, list[Asked]] = defaultdict(list)
    for own in asked:
        parts[own.shape if is_apart.get(own.shape) else ""].append(own)
    return list(parts.values())


def are_one_test(one: Asked, other: Asked) -> bool:
    """Whether the two may be set against each other."""
    if _is_a_revision(one, other) and not are_unrelated(one, other):
        return True  # the names say that they are to be compared, and a fix may move an endpoint
    # Endpoints that are known say more than names do, though not which method was used.
    named_apart = one.operations ^ other.operations
    if any(re.fullmatch(_METHODS, word) for word in named_apart) or (named_apart and not (one.counts and other.counts)):
        return False
    most = _MOST_UNSHARED if one.words == other.words else _MOST_UNSHARED_IF_NAMED_APART
    return all(
        _unshared(ours, theirs) <= most or _may_have_stopped_early(theirs, ours)
        for ours, theirs in ((one, other), (other, one))
    )


def _is_a_revision(one: Asked, other: Asked) -> bool:
    """As `orders-v2` is of `orders-v1`, and `orders-after-index` of `orders-before`."""
    if not (one.versions and other.versions):
        return False
    if one.words == other.words:
        return one.versions != other.versions
    is_extended = one.words < other.words or other.words < one.words
    return is_extended and set(one.versions).isdisjoint(other.versions) and bool(one.words & other.words)


def are_unrelated(one: Asked, other: Asked) -> bool:
    """Whether their endpoints are known, and have not even a word in common."""
    ours, theirs = ({word for name in own.counts for word in names.words(name)} - _ANY_PATH for own in (one, other))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _may_have_stopped_early(run: Asked, whole: Asked) -> bool:
    """A run that fails skips the steps that follow, as does a ladder's top step where users are stuck on the first."""
    is_cut = len(run.counts) < len(whole.counts) and bool(run.counts.keys() & whole.counts.keys())
    return is_cut and (run.has_failed or (run.words == whole.words and run.counts.keys() < whole.counts.keys()))


def _unshared(one: Asked, other: Asked) -> float:
    """The share of one's requests that went to endpoints which the other never called, though it was long enough to."""
    ours, theirs = one.counts.total(), other.counts.total()
    missed = (count for name, count in one.counts.items() if name not in other.counts and count * theirs >= ours)
    return sum(missed) / ours if ours else 0


def _only_endpoint(part: Sequence[Asked]) -> str:
    endpoints = {name for own in part for name in own.counts}
    return endpoints.pop() if len(endpoints) == 1 and len(part) > 1 else ""
