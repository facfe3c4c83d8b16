"""Which runs are of one script, and which workload a run had when no banner says."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import NamedTuple

from analysis.formulas.path_words import unnumbered
from analysis.phrases import runs_named
from analysis.readers.generators.report import Closed, LoadReport, Open
from analysis.session.evidence.guesses import names_a_failure
from analysis.session.model import Run, tool_in
from analysis.session.notes import Notes

_ALWAYS_BUSY = 0.9
"""Looping users are always at work. The rest allows for their start and stop."""
_NO_COINCIDENCE = 10  # a set rate seldom needs the very last of this many users and never one more


class Traits(NamedTuple):
    """What a result shows of its script, less the numbers in thresholds and file names, which often follow the load."""

    file: str
    """Its file, or else the name of a tool that counts requests alone. Results saved without `tool` have only this."""
    limits: frozenset[str]
    omits_limits: bool
    checks: frozenset[str]
    timed: frozenset[str]
    own: frozenset[str]
    tool: str = ""


def same_script(one: LoadReport | None, other: LoadReport | None) -> bool:
    """Whether nothing tells the two scripts apart."""
    return are_alike(traits_of(one), traits_of(other))


def traits_of(report: LoadReport | None) -> Traits | None:
    if not report:
        return None
    return Traits(
        unnumbered(report.script_file or (report.tool if report.unit == "request" else "")),
        frozenset(unnumbered(each.metric) for each in report.thresholds),
        report.omits_thresholds,
        frozenset(_checks(report)),
        report.script_metrics.difference(report.counters),
        frozenset(filterfalse(names_a_failure, report.script_metrics)),
        report.tool if report.sources else "",
    )


def are_alike(one: Traits | None, other: Traits | None) -> bool:
    """A bad run skips checks and metrics, so only two that each have what the other lacks differ by those."""
    if not (one and other):
        return True
    if any(ours and theirs and ours != theirs for ours, theirs in ((one.tool, other.tool), (one.file, other.file))):
        return False
    if one.limits != other.limits and not (one.omits_limits or other.omits_limits):
        return False
    if (one.checks - other.checks and other.checks - one.checks) or (
        one.timed - other.timed and other.timed - one.timed
    ):
        return False
    return bool(one.checks & other.checks or one.own & other.own) or not (one.own and other.own)


def with_scripts(runs: Sequence[Run], notes: Notes) -> list[Run]:
    """The runs, each with its script and any workload that its counts give away."""
    scripts: dict[str, list[Run]] = {}
    shown: dict[str, set[Traits | None]] = {}
    placed = []
    for run in runs:
        traits = traits_of(run.report)
        script = next((name for name, own in shown.items() if all(are_alike(traits, known) for known in own)), run.id)
        placed.append(replace(run, script=script))
        scripts.setdefault(script, []).append(run)
        shown.setdefault(script, set()).add(traits)
    if len(scripts) > 1:
        called = dict(zip(scripts, script_names(list(scripts.values())), strict=True))
        placed = [replace(run, script=called[run.script]) for run in placed]
        notes.guess(
            f"By their metrics, checks, thresholds and file names, the runs are of {len(scripts)} scripts, which are "
            f"never pooled: {'; '.join(runs_named((run.id for run in own), 3) for own in scripts.values())}."
        )
    dropping = {run.script for run in placed if _dropped(run) and not run.is_closed}
    return [
        run if run.workload else replace(run, inferred_workload=Open() if run.script in dropping else _looping(run))
        for run in placed
    ]


def script_names(
    scripts: Sequence[Sequence[Run]], sole_endpoints: Sequence[str] = (), own_endpoints: Sequence[str] = ()
) -> list[str]:
    """For each script, the first that tells it from the others: its tool, its file, an endpoint or its runs' words."""
    tools = [tool_in(runs) for runs in scripts]
    if len(set(tools)) == len(tools):
        return tools
    spelled = [_shared_words(runs) for runs in scripts]
    common = set.intersection(*map(set, spelled))
    most = sorted(map(len, scripts))[-2]
    own_words = ["-".join(word for word in words if word not in common) for words in spelled]
    candidates = [
        [_only_file(runs) for runs in scripts],
        sole_endpoints or [""] * len(scripts),
        [name if len(runs) > 1 else "" for runs, name in zip(scripts, own_words, strict=True)],
        [runs[0].id if len(runs) == 1 else "the main test" if len(runs) > most else "" for runs in scripts],
        [name and f"the test of {name}" for name in own_endpoints] or [""] * len(scripts),
        ["" if name else "the unnamed test" for name in own_words],
        [f"the test of {runs[0].id}" for runs in scripts],
    ]
    called = [
        next(kind[at] for kind in candidates if kind[at] and kind.count(kind[at]) == 1) for at in range(len(scripts))
    ]
    return called if len(set(called)) == len(called) else [runs[0].id for runs in scripts]


def _shared_words(runs: Sequence[Run]) -> list[str]:
    spelled = [re.split(r"[-_/ ]", run.id) for run in runs]
    return [word for word in dict.fromkeys(spelled[0]) if all(word in own for own in spelled) and not word.isdecimal()]


def _only_file(runs: Sequence[Run]) -> str:
    files = {PurePosixPath(run.report.script_file).name for run in runs if run.report and run.report.script_file}
    return files.pop() if len(files) == 1 else ""


def _checks(report: LoadReport) -> set[str]:
    """Their names, less the ids and measurements that some scripts put in them. A status code stays."""
    return {re.sub(r"\d{4,}|\d+\.\d+", "#", check.name) for check in report.checks}


def _dropped(run: Run) -> float | None:
    return run.report.dropped if run.report else run.cell("dropped")


def _looping(run: Run) -> Closed | None:
    """Closed if every user was at work and nothing was dropped: a set rate that used them all would have dropped."""
    report = run.report
    if not report or report.dropped != 0 or not report.users.peak or report.users.peak != report.users.allocated:
        return None
    always_busy = report.busy_users is not None and report.busy_users >= _ALWAYS_BUSY * report.users.peak
    return Closed() if always_busy or report.users.peak >= _NO_COINCIDENCE else None
