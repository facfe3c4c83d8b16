"""What differs between runs: from the manifest, else from the evidence and the paths."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from math import isclose
from os.path import commonprefix

from analysis.errors import InputError
from analysis.formulas.dated_names import FEWEST_NIGHTS, time_in
from analysis.formulas.noise import SAME_THROUGHPUT
from analysis.formulas.path_columns import Column, Level, columns_of
from analysis.measures.alike import split
from analysis.measures.factor_roles import names_the_length, role_of, without_load_words
from analysis.measures.runs import Factor, MeasuredRun
from analysis.measures.workload import Workload
from analysis.phrases import listed
from analysis.session.manifest.keys import Manifest
from analysis.session.model import counts_requests
from analysis.session.names import stem

_RESOURCES = {"pool": re.compile(r"(?i).*pool.*|db_?conn.*"), "request_threads": re.compile(r"(?i)(max_?)?threads?")}
_CONDITIONS = re.compile(
    r"(?i)ms|s|h|size|bytes|kb|(.*_)?(delay|latency|rtt|payload|dataset|volume|rows|records|sessions?)(_.*)?"
)
_MOST_RAGGED_SETTINGS = 2
"""Two settings that most runs have only one of are two sweeps from one baseline. More are seldom meant."""
_CHANGED = 2
"""A system that is left alone is not twice as slow on another day."""
_UNNAMED = {"setting": "variant", "load": "load", "repeat": "repeat", "time": "time"}
_KINDS = ("assigned", "number", "evidence", "words", "stamp")
"""Where two say the same, the earlier says it better."""


def factors_of(runs: Sequence[MeasuredRun], manifest: Manifest) -> list[Factor]:
    """Each factor, with its level in each run that has one. Settings that always change together are one."""
    measured = [run for run in runs if run.load.role == "measured"] or list(runs)
    workloads = {run.id: run.workload for run in measured}
    sizes = pool_sizes(runs)
    columns = [_without_mishaps(own, measured) for own in _columns(measured, manifest)]
    columns = [own for own in columns if own.kind == "assigned" or not names_the_length(own, measured)]
    if all(run.load.role == "warmup" for run in measured):
        columns = [column for column in columns if column.name not in ("w", "wu")]  # it counts them
    columns.sort(key=lambda column: (-len(column.levels), _KINDS.index(column.kind)))
    named = [
        Factor(column.name, manifest.experiment.factors.get(column.name) or role_of(column, measured), column.levels)
        for column in columns
    ]
    named = [_as_work(factor, measured) for factor in named]
    named += [own for factor in named if factor.role == "load" and (own := _beside_the_load(factor, workloads))]
    if not any(column.kind == "assigned" for column in columns):
        named = _by_folder_if_ragged(named, measured)
    measurable = Factor("replicas", "setting", _replicas(runs)), Factor("pool", "setting", sizes, "pool")
    of_evidence = [factor for factor in measurable if factor.levels]
    # A number in the names says more than the size that follows from it, and the size says more than a word.
    at = sum(column.kind in _KINDS[:2] and len(column.levels) == len(measured) for column in columns)
    factors = _merged([*named[:at], *of_evidence, *named[at:]], measured)
    factors += filter(None, [_days_that_differ(factors, measured, manifest)])
    factors = _with_conditions([*_with_names(factors)], manifest.experiment.conditions)
    return [_spread(factor, runs, measured, sizes) for factor in factors]


def pool_sizes(runs: Sequence[MeasuredRun]) -> dict[str, Level]:
    """By run, where they differ. A run that lost its scrape is no sign of another size."""
    return _if_they_differ({run.id: float(run.pool.size) for run in runs if run.pool.size})


def _replicas(runs: Sequence[MeasuredRun]) -> dict[str, Level]:
    """By run, how many instances were scraped, where that differs. A replaced instance is no further one."""
    return _if_they_differ({run.id: float(run.pool.replicas) for run in runs if run.pool.size and not run.load.faults})


def _if_they_differ(levels: dict[str, Level]) -> dict[str, Level]:
    return levels if len(set(levels.values())) > 1 else {}


def _as_work(factor: Factor, runs: Sequence[MeasuredRun]) -> Factor:
    """A setting that only says how much work each run did is a condition, and no choice.

    It is each run's count of iterations, or an exact part of that count where the rate stayed the same.
    """
    pairs = [(run.load.iterations, factor.levels.get(run.id)) for run in runs]
    ratios = {count / level if count and level and isinstance(level, float) else None for count, level in pairs}
    if factor.role != "setting" or len(ratios) > 1 or None in ratios:
        return factor
    if ratios == {1}:
        return factor._replace(
            name=factor.name or ("requests" if counts_requests(run.evidence for run in runs) else "iterations"),
            is_condition=True,
        )
    rates_per_s = [rate_per_s for run in runs if (rate_per_s := run.requests.per_s)]
    if factor.name or len(rates_per_s) < len(runs):
        return factor
    is_paced = isclose(min(rates_per_s), max(rates_per_s), rel_tol=SAME_THROUGHPUT)
    return factor._replace(name="volume", is_condition=True) if is_paced else factor


def _beside_the_load(load: Factor, workloads: Mapping[str, Workload]) -> Factor | None:
    """Two names at one load differ in something else: in `stress` beside `stress-cached`, `cached` is a setting."""
    others = {run: without_load_words(level) for run, level in load.levels.items() if isinstance(level, str)}
    telling = {
        others[run]
        for run, other in permutations(others, 2)
        if others[run] != others[other] and workloads[run].amount and workloads[run].same_load(workloads[other])
    }
    levels = {run: words for run, words in others.items() if words and words in telling}
    return Factor("", "setting", levels) if levels else None


def _days_that_differ(factors: Sequence[Factor], runs: Sequence[MeasuredRun], manifest: Manifest) -> Factor | None:
    """Too few days for a history are repeats, unless one test went very differently on two of them."""
    times = (factor for factor in factors if factor.role == "time" and "time" not in manifest.experiment.factors)
    days = {run: str(at)[:10] for factor in times for run, name in factor.levels.items() if (at := time_in(str(name)))}
    if len(days) < len(runs) or not 1 < len(set(days.values())) < FEWEST_NIGHTS:
        return None
    settings = [factor for factor in factors if factor.role == "setting"]
    typical_ms = {run: ms for run in runs if run.sound and (ms := run.requests.typical_ms)}
    for quick, slow in permutations(typical_ms, 2):
        is_alike = all(factor.levels.get(quick.id) == factor.levels.get(slow.id) for factor in settings)
        is_changed = days[quick.id] != days[slow.id] and typical_ms[slow] > _CHANGED * typical_ms[quick]
        if is_alike and is_changed and quick.workload.same_load(slow.workload):
            return Factor("date", "setting", dict(days))
    return None


def _by_folder_if_ragged(factors: Sequence[Factor], runs: Sequence[MeasuredRun]) -> list[Factor]:
    """Names that do not line up give scraps of settings. If the folders part the runs alike, they are the variants."""
    settings = [factor for factor in factors if factor.role == "setting"]
    levels = {run: tuple(factor.levels.get(run.id) for factor in settings) for run in runs}
    if len(settings) <= _MOST_RAGGED_SETTINGS or 2 * sum(None in own for own in levels.values()) <= len(runs):
        return list(factors)
    folders = {run: run.evidence.path.rpartition("/")[0] for run in runs}
    for first, second in combinations(runs, 2):
        is_together, is_alike = folders[first] == folders[second], levels[first] == levels[second]
        if is_together != is_alike and (is_alike or first.workload.same_load(second.workload)):
            return list(factors)
    variant = Factor("", "setting", {run.id: folder for run, folder in folders.items() if folder})
    return [variant, *(factor for factor in factors if factor.role != "setting")]


def _with_conditions(factors: Sequence[Factor], stated: Sequence[str] | None) -> list[Factor]:
    """The conditions are marked, and come last."""
    settings = [factor.name for factor in factors if factor.role == "setting"]
    if unknown := [name for name in stated or () if name not in settings]:
        known = listed(settings) or "none"
        raise InputError(f"`experiment.conditions` names {listed(unknown)}, but the runs' settings are {known}.")
    names = set(filter(_CONDITIONS.fullmatch, settings) if stated is None else stated)
    names |= {factor.name for factor in factors if factor.is_condition and stated is None}
    if len(names) == len(settings):
        names.discard("size")  # alone, it is more likely a pool's or a batch's
    marked = (factor._replace(is_condition=factor.name in names) for factor in factors)
    return sorted(marked, key=lambda factor: factor.is_condition)


def _columns(runs: Sequence[MeasuredRun], manifest: Manifest) -> list[Column]:
    if names := dict.fromkeys(name for run in runs for name in run.evidence.factors):
        levels = {name: {run.id: run.evidence.factors.get(name) for run in runs} for name in names}
        return [
            Column(name, "assigned", {run: level for run, level in own.items() if level is not None})
            for name, own in levels.items()
            if len(set(own.values())) > 1
        ]
    scripts = [[run.id for run in own] for own in split(runs, lambda run: run.script).values()]
    if not manifest.runs and any(run.evidence.path for run in runs):
        return columns_of({run.id: _with_group(run) for run in runs}, scripts)
    if any(run.load.group for run in runs):
        return columns_of({run.id: run.load.group or "" for run in runs}, scripts)
    # Runs that a manifest or a table lists are repeats unless every id spells a level.
    by_id = columns_of({run.id: run.id for run in runs}, scripts)
    return [column for column in by_id if len(column.levels) == len(runs)]


def _with_group(run: MeasuredRun) -> str:
    """Its path, less the folders such as `results`, which other runs' paths have lost."""
    *folders, name = (run.evidence.path or run.id).split("/")
    path, group = "/".join([*filter(stem, folders), name]), run.load.group
    return f"{group}/{path}" if group and group not in run.id else path


def _without_mishaps(column: Column, runs: Sequence[MeasuredRun]) -> Column:
    """A word that only runs with a fault or a cold start have, such as `restart`, tells what befell them."""
    sound = [column.levels.get(run.id) for run in runs if run.warmth != "cold" and not run.load.faults]
    if column.kind != "words" or None not in sound:
        return column
    return replace(column, levels={run: level for run, level in column.levels.items() if level in sound})


def _merged(factors: Sequence[Factor], runs: Sequence[MeasuredRun]) -> list[Factor]:
    """Less each that the others of its role determine. They are given with the best spelling first."""
    kept = list(factors)
    for factor in reversed(factors):
        others = [other for other in kept if other.levels is not factor.levels and other.role == factor.role]
        twins = [other for other in others if _determine([other], factor, runs) and _determine([factor], other, runs)]
        if twins and factor.name:
            kept[kept.index(twins[0])] = _joined(twins[0], factor)
        names_the_script = (factor.role == "setting" or not others) and _determine([], factor, runs)
        if twins or names_the_script or (not factor.name and _determine(others, factor, runs)):
            kept = [other for other in kept if other.levels is not factor.levels]
    return kept


def _determine(factors: Sequence[Factor], factor: Factor, runs: Sequence[MeasuredRun]) -> bool:
    """Whether runs of one script that agree in `factors` agree in `factor` too."""

    def key(run: MeasuredRun) -> tuple[Hashable, ...]:
        return run.script, *(other.levels.get(run.id) for other in factors)

    return len({key(run) for run in runs}) == len({(key(run), factor.levels.get(run.id)) for run in runs})


def _joined(factor: Factor, twin: Factor) -> Factor:
    """The same numbers under another name are the same setting. Other numbers are a second one that moved with it."""
    if all(twin.levels.get(run) == level for run, level in factor.levels.items()):
        return factor._replace(resource=factor.resource or twin.resource)
    return factor._replace(along=(*factor.along, twin.name))


def _with_names(factors: Sequence[Factor]) -> Iterator[Factor]:
    taken: set[str] = set()
    for factor in factors:
        name = first = factor.name or _UNNAMED[factor.role]
        while name in taken:
            name = f"{first} {sum(other.startswith(first) for other in taken) + 1}"
        taken.add(name)
        resource = factor.resource or next((key for key, words in _RESOURCES.items() if words.fullmatch(name)), None)
        yield factor._replace(name=name, resource=resource if factor.role == "setting" and not factor.along else None)


def _spread(
    factor: Factor, runs: Sequence[MeasuredRun], measured: Collection[MeasuredRun], sizes: Mapping[str, Level]
) -> Factor:
    """A warm-up or a control has the settings of the measured run nearest to it: by pool, by path, then the next."""
    if factor.role != "setting":
        return factor
    levels = dict(factor.levels)
    for at, run in enumerate(runs):
        if run in measured or run.id in levels:
            continue
        folder = run.evidence.path.split("/")[:-1]
        nearest = max(
            (other for other in (*runs[at:], *reversed(runs[:at])) if other in measured),
            key=lambda other: (
                sizes.get(other.id) == sizes.get(run.id),
                len(commonprefix([folder, other.evidence.path.split("/")])),  # noqa: RUF071 (lists, not paths)
            ),
        )
        levels |= {run.id: levels[nearest.id]} if nearest.id in levels else {}
    return factor._replace(levels=levels)
