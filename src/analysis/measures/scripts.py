"""Runs that asked for different things are of different scripts, however alike their checks and thresholds are.

A login is not better than a search because it is quicker, so such runs are never ranked, and never make a ladder.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from analysis.measures.alike import split
from analysis.measures.asked import Asked, are_one_test, asked_in, unshared
from analysis.measures.requests import RunRequests
from analysis.measures.workload import workload_of
from analysis.phrases import runs_named
from analysis.session import names
from analysis.session.evidence.scripts import script_names
from analysis.session.model import Run, Session


def parted_by_requests(session: Session, requests: Mapping[str, RunRequests]) -> Session:
    """The session, with each script parted into those that its runs' requests show. `requests` are by run."""
    if any(run.factors for run in session.runs):
        return session  # the manifest says how they differ
    common_words = {word for run in session.runs for word in _words_beyond_its_name(run, requests[run.id])}
    asked = {run.id: asked_in(run, requests[run.id], common_words) for run in session.runs}
    scripts = split(session.runs, lambda run: run.script).values()
    parts = [own for runs in scripts for part in _by_requests(runs, asked) for own in _by_shape(part, asked)]
    if len(parts) == len(scripts):
        return session
    calls = [sum((asked[run.id].counts for run in part), Counter[str]()) for part in parts]
    # A lone run goes by its own name.
    only = [min(own) if len(own) == 1 and len(part) > 1 else "" for part, own in zip(parts, calls, strict=True)]
    called = script_names(parts, only, [_own_endpoint(own, calls) for own in calls])
    renamed = {run.id: name for part, name in zip(parts, called, strict=True) for run in part}
    told = "; ".join(runs_named((run.id for run in part), 3) for part in parts)
    guess = (
        f"By their requests or their names, these are different tests, and are not ranked: {told}. If they are "
        "variants of one test, set `experiment.pattern`."
    )
    runs = tuple(replace(run, script=renamed[run.id]) for run in session.runs)
    return replace(session, runs=runs, guesses=(*session.guesses, guess))


def _words_beyond_its_name(run: Run, requests: RunRequests) -> set[str]:
    called = {word for endpoint in requests.endpoints for word in names.words(endpoint.name)}
    return called.difference(names.words(run.path or run.id))


def _by_requests(runs: Sequence[Run], of_all: Mapping[str, Asked]) -> list[list[Run]]:
    """Each run joins the part whose first is nearest to it, if any is near enough. Runs that show most go first."""
    asked = {run.id: of_all[run.id] for run in runs}
    if any("pre" in own.versions for own in asked.values()):  # `post` then says when, and is no method
        asked = {run: replace(own, operations=own.operations - {"post"}) for run, own in asked.items()}
    if len({own.operations for own in asked.values()} - {frozenset()}) < 2:
        asked = {run: replace(own, operations=frozenset()) for run, own in asked.items()}
    parts: dict[str, set[str]] = {}
    clearest_first = sorted(runs, key=lambda run: (not asked[run.id].counts, asked[run.id].has_failed))
    for run in sorted(clearest_first, key=lambda run: run.role != "measured"):
        new = asked[run.id]
        near = [first for first in parts if are_one_test(new, asked[first])]
        if run.role != "measured":
            near = near or list(parts)  # a warm-up may call only a part of what is measured
        nearest = min(near, key=lambda first: unshared(new, asked[first]) + unshared(asked[first], new), default=run.id)
        parts.setdefault(nearest, set()).add(run.id)
    return [[run for run in runs if run.id in part] for part in parts.values()]


def _by_shape(runs: Sequence[Run], asked: Mapping[str, Asked]) -> list[list[Run]]:
    """A soak or a spike is a step of the ladder, unless a plainer test has its load. It is then no repeat of that one.

    Stress tests carry a ladder on, and often begin where it ended, so they stand apart only if they add no load to it.
    """
    loads = [(asked[run.id].shape, load) for run in runs if (load := workload_of(run, None)).amount]

    def repeated(shape: str, *plainer: str) -> list[bool]:
        """For each run of this shape, whether a plainer test has its load."""
        others = [load for its, load in loads if its in plainer]
        return [any(map(load.same_load, others)) for its, load in loads if its == shape]

    is_apart = {
        "soak": any(repeated("soak", "spike", "stress", "load", "")),
        "spike": any(repeated("spike", "stress", "load")),
        "stress": all(repeated("stress", "load") or [False]),
    }
    return list(split(runs, lambda run: asked[run.id].shape if is_apart.get(asked[run.id].shape) else "").values())


def _own_endpoint(own: Counter[str], of_each_test: Sequence[Counter[str]]) -> str:
    """The busiest of a test's endpoints that no other test calls."""
    others = {name for calls in of_each_test if calls is not own for name in calls}
    return next((name for name, _ in own.most_common() if name not in others), "")
