"""Which runs are alike. Whatever pools runs, or takes one for a repeat of another, goes by what is decided here.

A configuration is one script with one level of each setting. Runs of one configuration at one load level are repeats.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from analysis.measures.runs import Configuration, Level, MeasuredRun
from analysis.measures.steps import by_load, steps_of

_Key = TypeVar("_Key", bound=Hashable)
Levels = dict[MeasuredRun, Level | None]


def place(runs: Sequence[MeasuredRun]) -> list[MeasuredRun]:
    """The runs, each with its configuration and its load level."""
    configurations = {}
    scripts = split(runs, lambda run: run.script)
    for script, own in scripts.items():
        varied = {name: levels for name, levels in _settings(own).items() if len(set(levels.values())) > 1}
        of_script = [("script", script)] if len(scripts) > 1 else []
        for run in own:
            configurations[run] = Configuration((*of_script, *((name, levels[run]) for name, levels in varied.items())))
    load_levels = _load_levels(runs)
    return [replace(run, configuration=configurations[run], load_level=load_levels[run]) for run in runs]


def repeats(runs: Iterable[MeasuredRun]) -> list[list[MeasuredRun]]:
    """The runs of each configuration and load level together, in their own order."""
    return list(split(runs, lambda run: (run.configuration, run.load_level)).values())


def split(runs: Iterable[MeasuredRun], key: Callable[[MeasuredRun], _Key]) -> dict[_Key, list[MeasuredRun]]:
    parts: dict[_Key, list[MeasuredRun]] = defaultdict(list)
    for run in runs:
        parts[key(run)].append(run)
    return dict(parts)


def _load_levels(runs: Sequence[MeasuredRun]) -> dict[MeasuredRun, int]:
    """A run whose load is unknown matches any other, so the known loads are numbered first."""
    firsts: list[MeasuredRun] = []
    levels = {}
    for run in sorted(runs, key=lambda run: run.workload.amount is None):
        matches = (level for level, first in enumerate(firsts) if first.workload.same_load(run.workload))
        levels[run] = next(matches, len(firsts))
        if levels[run] == len(firsts):
            firsts.append(run)
    return levels


def _settings(runs: Sequence[MeasuredRun]) -> dict[str, Levels]:
    """Each setting's level in each run of one script: the pool's size, and the variant that the names show."""
    sizes: Levels = {run: run.pool.size for run in runs}
    if len(known := set(sizes.values()) - {None}) == 1:
        sizes = dict.fromkeys(runs, known.pop())  # a run that lost its scrape is no sign of another size
    variants: Levels = {}
    for own in split(runs, sizes.get).values():
        variants |= _variants(own)
    return {"pool": sizes, "variant": variants}


def _variants(runs: Sequence[MeasuredRun]) -> Levels:
    """A warm-up or a control belongs to the variant that was measured next, or else to the last."""
    measured = [run for run in runs if run.load.role == "measured"]
    names: Levels = {}
    for stem, own in _by_stem(measured).items():
        # `pool4-r1` and `pool8-r1` share a stem.
        by_group = _share_a_load(split(filter(lambda run: run.load.group, own), lambda run: run.load.group).values())
        names |= {run: run.load.group if by_group else stem for run in own}
    following = names[measured[-1]] if measured else None
    for run in reversed(runs):
        following = names.setdefault(run, following)
    return names


def _by_stem(runs: Sequence[MeasuredRun]) -> dict[str | None, list[MeasuredRun]]:
    """The runs by their names less the digits, where those tell systems apart. Otherwise they are all under None.

    `before-10`, `before-20`, `after-10` and `after-20` are two systems, and so are `before-r1` and `after-r1` at one
    load. `light` and `heavy` are two loads on one system.
    """
    stems: dict[str | None, list[MeasuredRun]] = split(runs, _stem)
    if sum(_count_loads(own) > 1 for own in stems.values()) > 1:
        return stems
    grouped = {_stem(run) for run in runs if run.load.group}
    stems = split(runs, lambda run: _stem(run) if _stem(run) in grouped else None)
    return stems if len(stems) > 1 and _share_a_load(stems.values()) else {None: list(runs)}


def _stem(run: MeasuredRun) -> str:
    return re.sub(r"\d+", "", run.load.group or run.id).strip("-_/")


def _share_a_load(parts: Iterable[Sequence[MeasuredRun]]) -> bool:
    parts = list(parts)
    return len(parts) > 1 and sum(map(_count_loads, parts)) > _count_loads([run for own in parts for run in own])


def _count_loads(runs: Sequence[MeasuredRun]) -> int:
    """A run that does not show its load counts as one load."""
    return len(by_load(step for run in runs for step in steps_of(run))) or 1
