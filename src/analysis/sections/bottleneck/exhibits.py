"""Where the time went, and how busy each resource was. The cause has the colour, and the rest is grey."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.answers.bottleneck.case import Case
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.split import IN_HOLD, Part, split_ms
from analysis.drawing.layouts import Bar, named_bars
from analysis.drawing.plot import Axis, Plot
from analysis.drawing.table import Column, Table, decimals
from analysis.measures.resources.resource import IN_DATABASE, PROCESSORS, Name, Resource
from analysis.measures.resources.usage import Usage
from analysis.phrases import number, percent, sentence
from analysis.sections.bottleneck.names import CALLED, all_called, called, load_named, quoted, step_named
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("bottleneck", "bottleneck-proof"),
    tables=("bottleneck",),
    quoted=Named(charts=("bottleneck-proof",), tables=("bottleneck",)),
)

_PARTS: dict[Part, str] = {
    "outside": "outside the service",
    "acquire": "pool queue",
    "dependency": "other services",
    "rest": "unexplained",
    "database_locks": "lock wait",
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
_MIN_SHOWN_SHARE = 0.01
"""A smaller part of the time would be a row with no bar."""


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
    # A database is read before and after a run, so a step of a ramp does not know its parts.
    is_of_run = found.resource in IN_DATABASE and found.resource not in split_ms(case.heavy)
    usage = case.whole if is_of_run else case.heavy
    if not (bars := _parts(found, usage, usage)):
        return None
    title = f"Where the time of {found.unit.one} went"
    if found.confirmed:
        title = f"The wait starts at {called(found)}"
        if found.victims:
            title += f", and backs up into {all_called(found.victims[:1])}"
    where = f"in run {usage.of.id}" if is_of_run else f"at {load_named(usage)}"
    panel = named_bars(Axis(f"ms per {found.unit} {where}", ticks=[0]), bars)
    return Plot("bottleneck-proof", title, f"{title}. {words.answer}", [panel], _caption(found, case))


def _how_busy(found: Bottleneck, case: Case, words: Words) -> Plot | None:
    resources = case.heavy.resources.items()
    shares = {name: min(1, row.utilisation) for name, row in resources if row.utilisation is not None}
    if not shares:
        return None
    bars = [_bar(found, name, _SHORT_NAMES[name], 100 * share, percent(share)) for name, share in shares.items()]
    panel = named_bars(Axis(f"Busy at {load_named(case.heavy)} (%)", ticks=(0, 50, 100), limits=(0, 140)), bars)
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
    cleared = [_SHORT_NAMES[name] for name in found.ruled_out if name in resources]
    lines = [quoted(culprit).strip("`") for culprit in culprits if culprit]
    if cleared:
        lines.append(f"Ruled out: {', '.join(cleared)}")
    return "\n".join(lines)


def _time_by_load(found: Bottleneck, words: Words) -> Plot | None:
    """The two loads that the diagnosis compares, or else the lightest and the heaviest, on one scale."""
    usages = [point.usage for point in found.points if point.usage.resources]
    if found.case and found.case.light:
        usages = [found.case.light, found.case.heavy]
    elif found.case:
        usages = [*usages[:1], found.case.heavy]
    x = Axis(f"ms per {found.unit}")
    panels = {
        sentence(step_named(usage)): named_bars(x, bars)
        for usage in (*usages[:1], *usages[-1:])
        if (bars := _parts(found, usage, usages[-1]))
    }
    if not panels:
        return None
    widest = max((panel.x for panel in panels.values()), key=lambda axis: axis.limits or ())
    title = f"Where the time of {found.unit.one} went, part by part"
    shared = [replace(panel, x=widest, subtitle=name) for name, panel in panels.items()]
    return Plot("bottleneck", title, f"{title}. {words.answer}", shared)


def _parts(found: Bottleneck, usage: Usage, heavy: Usage) -> list[Bar]:
    """An iteration's time, outermost part first, in the parts that count under the heavy load."""
    is_opened = found.resource in IN_DATABASE and found.resource in split_ms(heavy)
    split, heavy_split = (split_ms(each) if is_opened else _with_whole_hold(split_ms(each)) for each in (usage, heavy))
    names = _PARTS | ({"hold": "rest of the hold"} if is_opened else {})
    if "request_threads" in (found.resource, *found.victims):
        names["outside"] = "thread queue"
    least_ms = _MIN_SHOWN_SHARE * sum(heavy_split.values())
    shown = {part for part, ms in heavy_split.items() if ms > least_ms or _QUEUES.get(part, part) == found.resource}
    return [
        _bar(found, _QUEUES.get(part, part), name, split[part], number(split[part]))
        for part, name in names.items()
        if part in shown and part in split
    ]


def _with_whole_hold(split: Mapping[Part, float]) -> dict[Part, float]:
    outer = {part: ms for part, ms in split.items() if part not in IN_HOLD}
    in_hold_ms = [ms for part, ms in split.items() if part in IN_HOLD]
    return outer | ({"hold": sum(in_hold_ms)} if in_hold_ms else {})


def _bar(found: Bottleneck, resource: Part, name: str, value: float, label: str) -> Bar:
    if resource in found.victims:
        name += " (victim)"
    return Bar(name, value, label, tone="invalid" if resource == found.resource else "muted")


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
    return Table.of("bottleneck", title, case.resources.values(), columns)
