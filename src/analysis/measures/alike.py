"""Which runs are alike. Whatever pools runs, or takes one for a repeat of another, goes by what is decided here.

A configuration is one script with one level of each setting. Runs of one configuration at one load level are repeats.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from math import isclose
from typing import TypeVar

from analysis.errors import InputError
from analysis.formulas.path_columns import level_of
from analysis.grouping import grouped
from analysis.measures.factor_roles import MAY_BE_USERS, RATES, USERS, names_the_load
from analysis.measures.runs import Configuration, Factor, MeasuredRun
from analysis.phrases import listed
from analysis.session.manifest.keys import Manifest

_Run = TypeVar("_Run")
_Key = TypeVar("_Key", bound=Hashable)
_ROUND_COUNT = 50
"""People ask for a multiple of this many requests, which a set time gives only once in so many runs."""
_SAME_LENGTH = 0.1
"""Runs of a set time end this close together."""
_BASELINE = re.compile(r"(?i)(?<![a-z])(?:base(?:line)?|before|pre|default|original|old)(?![a-z])")


def place(runs: Sequence[MeasuredRun], factors: Sequence[Factor]) -> list[MeasuredRun]:
    """The runs, each with its configuration and its load level, and with the load that its name gives."""
    settings = [factor for factor in factors if factor.role == "setting"]
    loads = [factor for factor in factors if factor.role == "load"]
    has_scripts = len({run.script for run in runs}) > 1
    runs = [with_named_load(run, loads, has_settings=bool(settings)) for run in runs]
    return [
        replace(
            run,
            configuration=Configuration(
                run.script, tuple((factor.name, factor.levels.get(run.id)) for factor in settings), has_scripts
            ),
            load_level=level,
        )
        for run, level in zip(runs, _load_levels(runs, loads), strict=True)
    ]


def repeats(runs: Iterable[MeasuredRun]) -> list[list[MeasuredRun]]:
    """The runs of each configuration and load level together, in their own order."""
    return list(split(runs, lambda run: (run.configuration, run.load_level)).values())


def split(runs: Iterable[_Run], key: Callable[[_Run], _Key]) -> dict[_Key, list[_Run]]:
    return grouped((key(run), run) for run in runs)


def baseline_of(runs: Sequence[MeasuredRun], manifest: Manifest) -> Configuration:
    """The manifest's, else the one that is named so, else the one with most runs, else the main script's first."""
    measured = [run for run in runs if run.load.role == "measured"] or runs
    parts = split(measured, lambda run: run.configuration)
    if wanted := {(name, level_of(level)) for name, level in manifest.experiment.baseline.items()}:
        if not (matching := {key: own for key, own in parts.items() if wanted <= set(key.settings)}):
            raise InputError(f"`experiment.baseline` matches no configuration. They are {listed(map(str, parts), 8)}.")
        parts = matching
    # Where `baseline` is a load's name, a configuration's other loads lack it.
    is_named = {key: all(_BASELINE.search(run.evidence.path or run.id) for run in own) for key, own in parts.items()}
    is_main = {key: not key.is_stray or 2 * len(own) > len(measured) for key, own in parts.items()}
    by_script = Counter(run.script for run in measured)
    return max(parts, key=lambda key: (is_main[key], is_named[key], len(parts[key]), by_script[key.script]))


def with_named_load(run: MeasuredRun, loads: Sequence[Factor], *, has_settings: bool) -> MeasuredRun:
    """A name gives the users where the files do not.

    It also gives a rate that was only estimated, where configurations must meet at one load: the estimate is lower
    for one that could not carry it.
    """
    workload = run.workload
    for factor in loads:
        if not isinstance(level := factor.levels.get(run.id), float) or not level:
            continue
        name = factor.name.lower()
        is_users = USERS.fullmatch(name) or (workload.model == "closed" and MAY_BE_USERS.fullmatch(name))
        is_rate = RATES.fullmatch(name) or (name == "r" and workload.model == "open")  # wrk2's flag
        if is_users and workload.model != "open" and not (workload.model and workload.users):
            workload = replace(workload, model="closed", users=level)
        elif is_rate and workload.model != "closed" and names_the_load(level, workload):
            is_stated = workload.rate_per_s and not workload.estimated
            if has_settings and not is_stated:
                workload = replace(workload, model="open", rate_per_s=level, estimated=True)
    return run if workload is run.workload else replace(run, load=replace(run.load, workload=workload))


def _load_levels(runs: Sequence[MeasuredRun], loads: Sequence[Factor]) -> list[int]:
    """Where the files show no load, the names do. A run that has neither matches any other, so it comes last."""

    def is_same(run: MeasuredRun, other: MeasuredRun) -> bool:
        if run.workload.model and other.workload.model and run.workload.amount and other.workload.amount:
            return run.workload.same_load(other.workload)
        named = [(factor.levels.get(run.id), factor.levels.get(other.id)) for factor in loads]
        if named := [pair for pair in named if None not in pair]:
            return run.script == other.script and all(ours == theirs for ours, theirs in named)
        if _are_of_two_plans(run, other):
            return False
        ours, theirs = run.workload, other.workload
        # With no sign of a set rate, the rate reached is a result. As many requests are then the same work.
        is_same_work = ours.script == theirs.script and ours.offered == theirs.offered
        return (is_same_work and not (ours.model or theirs.model)) or ours.same_load(theirs)

    firsts: list[MeasuredRun] = []
    levels = {}
    for run in sorted(runs, key=lambda run: run.workload.amount is None):
        levels[run] = next((level for level, first in enumerate(firsts) if is_same(first, run)), len(firsts))
        if levels[run] == len(firsts):
            firsts.append(run)
    return [levels[run] for run in runs]


def _are_of_two_plans(one: MeasuredRun, other: MeasuredRun) -> bool:
    """Whether each was set another round number of requests. A count that a set time gave is seldom round."""
    counts = {count for run in (one, other) if (count := run.requests.count) and not count % _ROUND_COUNT}
    ours_s, theirs_s = one.load.window_s, other.load.window_s
    is_timed = bool(ours_s and theirs_s and isclose(ours_s, theirs_s, rel_tol=_SAME_LENGTH))
    return len(counts) > 1 and not is_timed
