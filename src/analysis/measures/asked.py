"""What a run asked for, by its name and by its requests, and whether two runs asked for the same."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from analysis.formulas.dated_names import STAMP
from analysis.measures.failures import is_over_default_limit
from analysis.measures.requests import RunRequests
from analysis.readers.generators.endpoints import UNNAMED
from analysis.session import names
from analysis.session.model import Run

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
    "soak": {"soak", "endurance"},
    "spike": {"spike", "burst"},
    "stress": {"stress", "breakpoint"},
    "load": {"load", "baseline", "normal"},
}
"""The words for each kind of test. A name with several is of the first."""
_OF_A_DESIGN = re.compile(r"(?i)(read|write)[-_ ]?(through|back|behind|ahead|aside|replicas?|cache|committed)")
"""These name a way to build a system, and no operation."""
_WAY_OF_SERVING = re.compile(
    r"(?i)a?sync|(non)?blocking|reactive|virtual|platform|(no|un)?cached?|slow|fast|naive|(un)?optimi[sz]ed|old|new"
    r"|no|with(out)?|v\d|mono|(web)?flux|mvc"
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


def asked_in(run: Run, requests: RunRequests, common_words: Collection[str] = ()) -> Asked:
    """`common_words` are in endpoints that runs of any name call, so they never say who served a request."""
    path = run.path or run.id
    spelled = names.words(path)
    versions = [word for word in spelled if _VERSION.fullmatch(word)]
    plain = names.words(_OF_A_DESIGN.sub("", path))
    counts: Counter[str] = Counter()
    own_words = set(spelled).difference(common_words)
    for endpoint in (own for own in requests.endpoints if own.name != UNNAMED):
        counts[_as_any_variant_has_it(endpoint.name, own_words)] += round(endpoint.count or 0)
    is_shown = bool(requests.count) and counts.total() >= _LEAST_NAMED_SHARE * (requests.count or 0)
    return Asked(
        frozenset(word for word in spelled if word.isalpha() and word not in versions),
        (*versions, *re.findall(r"\d+", re.sub(STAMP, "", path))) if versions else (),
        frozenset(filter(_OPERATION.fullmatch, plain)) or frozenset(filter(_OPERATION_OR_PART.fullmatch, plain)),
        +counts if is_shown else Counter(),
        has_failed=is_over_default_limit(requests.failed_share),
        shape=next((shape for shape, words in _SHAPES.items() if words.intersection(spelled)), ""),
    )


def _as_any_variant_has_it(endpoint: str, run_words: Collection[str]) -> str:
    """Less its host, and the parts of its path that say who served it: `/hello` for `http://a/spring/hello`."""
    method, *segments = re.sub(r"\w+://[^/\s]*", "", endpoint).rstrip("/").split("/")
    if segments and segments[-1].isalpha():
        prefixes = (own for own in segments[:-1] if own.lower() not in run_words or _OPERATION.fullmatch(own))
        segments = [*prefixes, segments[-1]]
    plain = ("-".join(word for word in own.split("-") if not _WAY_OF_SERVING.fullmatch(word)) for own in segments)
    return "/".join([method, *filter(None, plain)]) or "/"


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
        unshared(ours, theirs) <= most or _may_have_stopped_early(theirs, ours)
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


def unshared(one: Asked, other: Asked) -> float:
    """The share of one's requests that went to endpoints which the other never called, though it was long enough to."""
    ours, theirs = one.counts.total(), other.counts.total()
    missed = (count for name, count in one.counts.items() if name not in other.counts and count * theirs >= ours)
    return sum(missed) / ours if ours else 0
