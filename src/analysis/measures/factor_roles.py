"""What something that varies between paths is: the load, a repeat, the time, or else a setting."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isclose

from analysis.formulas.dated_names import CLOCK_WORDS
from analysis.formulas.path_columns import ORDINALS, Column, Level
from analysis.grouping import grouped
from analysis.measures.runs import MeasuredRun
from analysis.measures.workload import Workload
from analysis.session.manifest.keys import FactorRole

USERS = re.compile(
    r"u|vus?|users?|usrs?|virtualusers|clients?|conc|concurrency|concurrent"
    r"|usu[aá]rios?|utilisateurs?|utent[ei]|(be)?nutzer|gebruikers?|pengguna|simult[aâá]ne[oa]s?|用户|并发|명"
)
RATES = re.compile(r"rate|[rqti]ps|reqs?|arrivals?")
MAY_BE_USERS = re.compile(r"c|conns?|connections?|load")
_COUNTING = re.compile(r"|tests?|steps?|stages?|levels?|results?|reports?|samples?|rounds?|pass|no|n|before|after")
_COUNTING_LETTER = re.compile(r"[^ipvw]")
"""The others stand as often for instances, pods, versions and workers."""
_CLOCKS = re.compile(CLOCK_WORDS)
_LOAD_WORDS = re.compile(
    r"baseline|base|idle|smoke|light(est)?|low|small|normal|nominal|average|avg|typical|mid|med(ium)?|moderate|high"
    r"|heavy|large|peak|max|extreme|load|overload|stress|spike|burst|soak|endurance|volume|break(point)?|ramp(up)?"
    r"|steady|constant|recovery|cooldown|capacity|test"
    r"|leve|liger[ao]|ba(j|ix)[ao]|m[eé]di[ao]|moderad[ao]|alt[ao]|pesad[ao]|carga|estr[eé]s(se)?|pico"
    r"|faible|moyenne?|forte?|leicht|mittel|hoch|ringan|sedang|berat"
)
_SIZES = {"small", "medium", "large", "base", "baseline", "test"}
"""These name machines, data sets and controls as often as loads."""
_AGAIN = re.compile(r"first|second|third|fourth|fifth|last|final|again|retry|re-?run|repeat|redo")
_DAYS = re.compile(r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|today|yesterday")
_NAMED_WITHIN = 0.05
"""A tool may start a user or two fewer than its name says, or round a rate."""
_SLOW_ENDING = 0.35
"""An overloaded run's estimated rate is lower than the one that was set, by up to this share."""
_SAME_IN_FLIGHT = 0.15
"""The same connections lose more or less time between requests, and a ladder's steps are further apart."""
_UNITS_S = {"s": 1, "sec": 1, "d": 1, "duration": 1, "m": 60, "min": 60, "h": 3600}
"""By the word for a length. `d` is the flag that sets one, as in `d30s`."""
_SAME_LENGTH = 0.35
"""Ramps and the wait for the last replies make a run longer than its name says."""
_MOST_REPEATS = 99
"""Nobody repeats a test more often than this."""
_MOSTLY = 0.75
"""Of the runs. A name can be wrong, and a run can end before its users have all started."""


def role_of(column: Column, runs: Sequence[MeasuredRun]) -> FactorRole:
    """When it is unclear, a setting: a missed average costs little, and a false one misleads."""
    workloads = {run.id: run.workload for run in runs}
    if column.kind == "stamp":
        return "time"
    if column.kind == "words":
        return _role_of_words(column, workloads)
    name, amounts = column.name.lower(), _amounts(column, workloads)
    agreeing = [run for run in amounts if names_the_load(column.levels[run], workloads[run])]
    if len({column.levels[run] for run in agreeing}) > 1 and len(agreeing) >= _MOSTLY * len(amounts):
        return "load"
    is_counting = _counts_up(column) and (_COUNTING.fullmatch(name) or _COUNTING_LETTER.fullmatch(name))
    if is_counting or (name in ORDINALS and not (len(name) == 1 and _is_a_size(column))):
        return "load" if _tracks_the_load(column, workloads) else "repeat"
    if USERS.fullmatch(name) or RATES.fullmatch(name) or (MAY_BE_USERS.fullmatch(name) and agreeing == amounts):
        return "load"
    if _COUNTING.fullmatch(name) and _tracks_the_load(column, workloads):
        return "load"
    if not amounts and name in ("thread", "threads") and _bounds_those_in_flight(column, runs):
        return "load"
    # Where no file shows a load, a bare number most likely is one, and to rank loads as variants would mislead.
    if not amounts and (not name or MAY_BE_USERS.fullmatch(name)) and not _leaves_the_load_alone(column, runs):
        return "load"
    return "time" if _CLOCKS.fullmatch(name) else "setting"


def names_the_load(level: Level, workload: Workload) -> bool:
    """Whether the number in a name is the load that the files show."""
    if isinstance(level, str) or not (amount := workload.amount):
        return False
    is_estimated = workload.model != "closed" and (workload.estimated or not workload.rate_per_s)
    return isclose(amount, level, rel_tol=_NAMED_WITHIN) or (
        is_estimated and (1 - _SLOW_ENDING) * level <= amount <= level
    )


def without_load_words(name: str) -> str:
    """What a name says beyond its load and which try it was: `cached` of `stress-500u-cached-final`."""
    words = (word for word in name.split("-") if word.isalpha())
    return "-".join(
        word for word in words if not any(own.fullmatch(word.lower()) for own in (_LOAD_WORDS, _AGAIN, USERS))
    )


def _role_of_words(column: Column, workloads: Mapping[str, Workload]) -> FactorRole:
    """`light` and `heavy` are loads. `baseline` is one only beside others, and `m5.large` never is."""
    levels = {str(level).lower() for level in column.levels.values()}
    if all(_AGAIN.fullmatch(level) for level in levels):
        return "repeat"
    if all(_DAYS.fullmatch(level) for level in levels):
        return "time"
    first_words = {level: re.split(r"[-\d]", level.removeprefix("test-"))[0] for level in levels}
    loads = {level for level, word in first_words.items() if _LOAD_WORDS.fullmatch(word)}
    is_sized = {first_words[level] for level in loads} <= _SIZES
    if 2 * len(loads) > len(levels) and not is_sized:
        return "load"
    is_neutral = all(len(level) == 1 for level in levels) or (is_sized and loads == levels)
    # Words that mean the same loads in several tests are the names of those loads, in whatever language.
    scripts = {(level, workloads[run].script) for run, level in column.levels.items()}
    is_neutral |= len(levels) > 2 and len(scripts) >= 2 * len(levels)
    return "load" if is_neutral and _tracks_the_load(column, workloads) else "setting"


def _amounts(column: Column, workloads: Mapping[str, Workload]) -> list[str]:
    """The runs that have both a level and a known load."""
    return [run for run in column.levels if workloads[run].model and workloads[run].amount]


def _tracks_the_load(column: Column, workloads: Mapping[str, Workload]) -> bool:
    """Whether each level has one load, and no two levels have the same."""
    by_level = grouped((column.levels[run], replace(workloads[run], script="")) for run in _amounts(column, workloads))
    firsts = [own[0] for own in by_level.values()]
    is_steady = all(own[0].same_load(workload) for own in by_level.values() for workload in own)
    are_apart = not any(first.same_load(other) for at, first in enumerate(firsts) for other in firsts[:at])
    return len(firsts) > 1 and is_steady and are_apart


def _leaves_the_load_alone(column: Column, runs: Sequence[MeasuredRun]) -> bool:
    """A load raises the requests in flight, and a port does not."""
    in_flight = _in_flight(column, runs).values()
    return len(in_flight) > 1 and isclose(min(in_flight), max(in_flight), rel_tol=_SAME_IN_FLIGHT)


def _bounds_those_in_flight(column: Column, runs: Sequence[MeasuredRun]) -> bool:
    """Whether threads are the generator's. The requests in flight then grow with them, and never outnumber them."""
    in_flight = _in_flight(column, runs)
    is_bound = all(
        isinstance(level := column.levels[run], float) and count <= (1 + _SAME_IN_FLIGHT) * level
        for run, count in in_flight.items()
    )
    return len(in_flight) > 1 and is_bound and not _leaves_the_load_alone(column, runs)


def _in_flight(column: Column, runs: Sequence[MeasuredRun]) -> dict[str, float]:
    """By run. By Little's law, it is rate × mean time."""
    return {
        run.id: run.requests.per_s * run.requests.mean_ms / 1000
        for run in runs
        if run.id in column.levels and run.requests.per_s and run.requests.mean_ms
    }


def names_the_length(column: Column, runs: Sequence[MeasuredRun]) -> bool:
    """Whether it says how long each run lasted, as in `c50-30s`, which sets no run apart."""
    if not (unit_s := _UNITS_S.get(column.name)):
        return False
    named = ((column.levels.get(run.id), run.load.window_s) for run in runs)
    lengths_s = [(level * unit_s, length_s) for level, length_s in named if isinstance(level, float) and length_s]
    return bool(lengths_s) and all(isclose(*pair, rel_tol=_SAME_LENGTH) for pair in lengths_s)


def _is_a_size(column: Column) -> bool:
    """`r1`, `r2` and `r4` count replicas, and `512m` is no 512th measurement."""
    return _doubles(column) or any(
        isinstance(level, float) and level > _MOST_REPEATS for level in column.levels.values()
    )


def _doubles(column: Column) -> bool:
    levels = set(column.levels.values())
    return len(levels) > 2 and levels <= {1, 2, 4, 8, 16, 32}


def _counts_up(column: Column) -> bool:
    """Whether its levels are 1, 2, 3 and so on, with at most a few missing."""
    numbers = {level for level in column.levels.values() if isinstance(level, float) and level.is_integer()}
    return (
        len(numbers) == len(set(column.levels.values())) and max(numbers) <= len(numbers) + 2 and not _doubles(column)
    )
