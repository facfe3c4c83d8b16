"""Where the time went, and how busy each resource was. The cause has the colour, and the rest is grey."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import NamedTuple

from analysis.answers.bottleneck.case import Case
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.split import IN_HOLD, Part, split_ms
from analysis.drawing.plot import HALF_BAR, Axis, Datum, Marks, Panel, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.resources.resource import IN_DATABASE, PROCESSORS, Name, Resource
from analysis.measures.resources.usage import Usage
from analysis.phrases import number, percent, sentence
from analysis.sections.bottleneck.names import CALLED, all_called, called, load_named, quoted
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("bottleneck", "bottleneck-proof"),
    tables=("bottleneck",),
    quoted=Named(charts=("bottleneck-proof",), tables=("bottleneck",)),
)

_PARTS: dict[Part, str] = {
    "outside": "outside the service",
    "acquire": "queueing for a connection",
    "dependency": "calling other services",
    "rest": "unexplained",
    "database_locks": "waiting for a lock",
    "database_statements": "statements",
    "database_commits": "commits",
    "hold": "holding a connection",
}
_QUEUES: dict[Part, Name] = {"outside": "request_threads", "acquire": "pool"}
"""The parts that are spent waiting for a resource."""
_SHORT_NAMES: dict[Name, str] = {
    "pool": "pool",
    "request_threads": "threads",
    "service_cpu": "CPU",
    "event_loop": "event loop",
    "host_cpu": "host",
    "gc": "GC",
    "dependency": "calls",
    "database_locks": "locks",
    "database_statements": "statements",
    "database_commits": "commits",
}
_MIN_LABELLED_SHARE = 0.03
"""A thinner part is too thin to point at, and has its tooltip."""
_MOST_LOADS = 6
_ROW_PX = 78


class _Slice(NamedTuple):
    name: str
    ms: float
    is_cause: bool


def present(found: Bottleneck, words: Words) -> Exhibits:
    """What limits the system? For what a larger pool or more threads would buy, see `book.plan.what_if`."""
    by_load, case = _time_by_load(found, words), found.case
    if not case or (found.trials and not case.heavy.resources):
        return Exhibits([by_load] if by_load else [])
    # A full CPU or a pause stretches every part of the time, and an idle system has no wait to follow.
    is_a_wait = found.resource not in (*PROCESSORS, "load_generator", "none")
    proof = _time_at_the_break(found, case, words) if is_a_wait else None
    proof = proof or _how_busy(found, case, words)
    return Exhibits([by_load] if by_load else [], [_resources(found, case)], proof=proof)


def _time_at_the_break(found: Bottleneck, case: Case, words: Words) -> Plot | None:
    """One strip for the whole time and, where the cause lies inside the hold, a second that opens the hold up."""
    slices = _slices(found, _with_whole_hold(split_ms(case.heavy)))
    if not (whole_ms := sum(part.ms for part in slices)):
        return None
    marks, rows = list(_strip(slices, 0, 100 / whole_ms)), ["in all"]
    in_hold = {part: ms for part, ms in split_ms(case.whole).items() if part in IN_HOLD}
    if found.resource in IN_DATABASE and (hold_ms := sum(in_hold.values())):
        hold_starts = 100 * (1 - slices[-1].ms / whole_ms)
        below = 1 - HALF_BAR
        funnel = [Datum(0, below, below), Datum(hold_starts, HALF_BAR, below), Datum(100, HALF_BAR, below)]
        marks += [Marks("area", funnel, "muted"), *_strip(_slices(found, in_hold), 1, 100 / hold_ms)]
        rows.append("the hold")
    took = f"% of {found.unit.one}'s {number(whole_ms)} ms at {load_named(case.heavy)}"
    if case.light and case.light.client_ms:
        took += f" ({number(case.light.client_ms)} ms at {load_named(case.light)})"
    x, y = Axis(took, limits=(0, 100), ticks=(0, 100)), _rows(rows)
    title = f"Where the time of {found.unit.one} went"
    if found.confirmed:
        title = f"The wait starts at {called(found)}"
        if found.victims:
            title += f", and backs up into {all_called(found.victims[:1])}"
    panel = Panel(x, y, marks, _ROW_PX * len(rows) + 40)
    return Plot("bottleneck-proof", title, f"{title}. {words.answer}", [panel], _caption(found, case))


def _how_busy(found: Bottleneck, case: Case, words: Words) -> Plot | None:
    resources = case.heavy.resources.items()
    shares = {name: min(1, row.utilisation) for name, row in resources if row.utilisation is not None}
    if not shares:
        return None
    marks = []
    for row, (name, share) in enumerate(shares.items()):
        label = f"{percent(share)}, a victim" if name in found.victims else percent(share)
        datum = Datum(100 * share, row, label=label, tip={"Resource": CALLED[name], "Busy": percent(share)})
        marks.append(Marks("strips", [datum], "invalid" if name == found.resource else "muted"))
    x = Axis(f"Busy at {load_named(case.heavy)} (%)", limits=(0, 105), ticks=(0, 50, 100))
    panel = Panel(x, Axis(names=[_SHORT_NAMES[name] for name in shares]), marks, 36 * len(shares) + 20)
    busiest = max(shares, key=lambda name: shares[name])
    title = f"Nothing measured was more than {percent(shares[busiest])} busy"
    for name, share in shares.items():
        if name == found.resource:
            title = f"{sentence(CALLED[name])} was at work for {percent(share)} of the time"
    return Plot("bottleneck-proof", title, f"{title}. {words.answer}", [panel], _caption(found, case))


def _caption(found: Bottleneck, case: Case) -> str:
    """The statement or callee at fault, and what was ruled out."""
    resources = {**case.whole.resources, **case.heavy.resources}
    culprits = [row.detail for name, row in resources.items() if name == found.resource and row.servers is None]
    cleared = []
    for row in (resources[name] for name in found.ruled_out if name in resources):
        if row.utilisation is not None:
            cleared.append(f"{_SHORT_NAMES[row.resource]} {percent(row.utilisation)}")
        else:
            cleared.append(_SHORT_NAMES[row.resource])
    lines = [quoted(culprit).strip("`") for culprit in culprits if culprit]
    if cleared:
        lines.append(f"Ruled out: {' · '.join(cleared)}")
    return "\n".join(lines)


def _time_by_load(found: Bottleneck, words: Words) -> Plot | None:
    usages = _few_loads(found)
    splits = [split_ms(usage) for usage in usages]
    if not (longest_ms := max((sum(split.values()) for split in splits), default=0)):
        return None
    marks: list[Marks] = []
    for row, split in enumerate(splits):
        is_opened = found.resource in IN_DATABASE and found.resource in split
        marks += _strip(_slices(found, split if is_opened else _with_whole_hold(split)), row, 1)
    loads, runs = [load_named(usage) for usage in usages], [usage.of.id for usage in usages]
    names = loads if len(set(loads)) == len(loads) or len(set(runs)) < len(runs) else runs
    x = Axis(f"Time of {found.unit.one} (ms)", limits=(0, 1.02 * longest_ms))
    title = f"Where the time of {found.unit.one} went at each load"
    return Plot("bottleneck", title, f"{title}. {words.answer}", [Panel(x, _rows(names), marks, _ROW_PX * len(names))])


def _few_loads(found: Bottleneck) -> list[Usage]:
    """Few enough to label, with the two that the diagnosis compares among them."""
    usages = [point.usage for point in found.points if point.usage.resources]
    every = ceil(len(usages) / _MOST_LOADS)
    compared = (found.case.heavy, found.case.light) if found.case else ()
    return [usage for at, usage in enumerate(usages) if at % every == 0 or any(usage is kept for kept in compared)]


def _with_whole_hold(split: Mapping[Part, float]) -> dict[Part, float]:
    outer = {part: ms for part, ms in split.items() if part not in IN_HOLD}
    return outer | {"hold": sum(ms for part, ms in split.items() if part in IN_HOLD)}


def _slices(found: Bottleneck, split: Mapping[Part, float]) -> list[_Slice]:
    """The parts in the order in which they are drawn, with the hold last."""
    slices = []
    for part, name in _PARTS.items():
        if part not in split:
            continue
        resource, label = _QUEUES.get(part, part), name
        if part == "outside" and resource in (found.resource, *found.victims):
            label = "queueing for a thread"
        if part == "hold" and split.keys() & set(IN_DATABASE):
            label = "rest of the hold"
        if resource in found.victims:
            label += " (a victim)"
        slices.append(_Slice(label, split[part], resource == found.resource))
    return slices


def _strip(slices: Sequence[_Slice], row: int, scale: float) -> Iterator[Marks]:
    start, whole_ms = 0.0, sum(part.ms for part in slices)
    for name, ms, is_cause in (part for part in slices if part.ms):
        label = f"{name}, {number(ms)} ms" if ms >= _MIN_LABELLED_SHARE * whole_ms else ""
        tip = {"Part": name, "ms": number(ms), "Share": percent(ms / whole_ms)}
        datum = Datum(start + ms * scale, row, start, label, tip)
        yield Marks("strips", [datum], "invalid" if is_cause else "muted", stacked=True)
        start = datum.x


def _rows(names: Sequence[str]) -> Axis:
    """With room for a line of labels above the first strip and below the last."""
    return Axis(names=names, limits=(-0.8, len(names) - 0.2))


def _resources(found: Bottleneck, case: Case) -> Table:
    roles = {
        "cause" if found.confirmed else "suspect": [found.resource],
        "victim": found.victims,
        "next limit": [found.next],
        "not ruled out": found.not_ruled_out,
    }

    def role(row: Resource) -> str:
        return next((name for name, resources in roles.items() if row.resource in resources), "")

    def light_ms(row: Resource) -> float | None:
        return case.light.ms(row.resource) if case.light else None

    columns: list[Column[Resource]] = [
        Column("resource", "Resource", lambda row: sentence(CALLED[row.resource].removeprefix("the "))),
        Column("role", "Role", role),
        Column("servers", "Servers", lambda row: row.servers),
        Column("utilisation", "Busy", lambda row: row.utilisation and min(1, row.utilisation), percent),
        Column("waiting", "Waiting", lambda row: row.waiting, decimals(1)),
        Column("ms_per_iteration", f"ms per {found.unit}", lambda row: row.ms_per_iteration, decimals(1)),
        Column("light_ms", "Under light load", light_ms, decimals(1)),
        Column("limit_per_s", "Would allow (/s)", lambda row: found.limits_per_s.get(row.resource), decimals(0)),
    ]
    title = f"The resources at {load_named(case.heavy)}, in run {case.heavy.of.id}"
    return Table.of("bottleneck", title, list({**case.whole.resources, **case.heavy.resources}.values()), columns)
