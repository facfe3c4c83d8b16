"""Where the time went, and how busy each resource was. The cause has the colour, and the rest is grey."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from analysis.answers.bottleneck.case import Case
from analysis.answers.bottleneck.figures import Bottleneck
from analysis.answers.bottleneck.rivals import is_filled_by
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
_QUEUES: dict[Part, Name] = {"acquire": "pool", "outside": "request_threads"}
"""The parts that are spent waiting for a resource, in the order in which a wait backs up."""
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
    plots, case = _time_by_load(found, words), found.case
    if not case or (found.trials and not case.heavy.resources):
        return Exhibits(plots)
    # A full CPU or a pause stretches every part of the time, and an idle system has no wait to follow.
    is_a_wait = found.resource not in (*PROCESSORS, "load_generator", "none")
    proof = _where_the_wait_starts(found, case, words) if is_a_wait else None
    return Exhibits(plots, [_resources(found, case)], proof=proof or _how_busy(found, case, words))


def _where_the_wait_starts(found: Bottleneck, case: Case, words: Words) -> Plot | None:
    """For a confirmed cause, the times that the diagnosis weighed. Otherwise all of the time, as it was spent."""
    usage = case.where(found.resource)
    if not (parts_ms := _parts_ms(found, usage, usage)):
        return None
    where = f"at {load_named(usage)}" if usage is case.heavy else f"in run {usage.of.id}"
    axis, bars = Axis(f"ms per {found.unit} {where}", ticks=[0]), _bars(found, parts_ms)
    if not found.confirmed:
        return _proof(found, case, words, f"Where the time of {found.unit.one} went", axis, [*bars.values()])
    # On other grounds the lighter step was full too, or was not asked. Samples of a quiet pool miss too much.
    is_by_growth = found.ground in ("grew", "steady") and not case.is_rough("pool")
    before_ms = _parts_ms(found, case.light, usage) if case.light and is_by_growth else {}
    if case.light and before_ms.keys() == bars.keys():
        axis = replace(axis, title=f"{axis.title}, against {load_named(case.light)}")
        bars = {part: _grown(bar, before_ms[part]) for part, bar in bars.items()}
    queues = [bars.pop(part) for part, name in _QUEUES.items() if name in found.victims and part in bars]
    if found.resource in IN_DATABASE or "pool" in found.victims:
        # The cause lies in the hold. What lies outside it may be a queue for a connection that nothing timed.
        bars = {part: bar for part, bar in bars.items() if part in (*IN_HOLD, found.resource)}
    title = f"The wait starts at {called(found)}"
    if found.victims:
        title += f", and backs up into {all_called(found.victims[:1])}"
    return _proof(found, case, words, title, axis, [*bars.values()], [f"{bar.name} {bar.label} ms" for bar in queues])


def _how_busy(found: Bottleneck, case: Case, words: Words) -> Plot | None:
    resources = case.heavy.resources.items()
    shares = {name: min(1, row.utilisation) for name, row in resources if row.utilisation is not None}
    if not shares:
        return None
    bars = {name: _bar(found, name, _SHORT_NAMES[name], 100 * share, percent(share)) for name, share in shares.items()}
    title, victims = f"Nothing measured was more than {percent(max(shares.values()))} busy", []
    if (own := shares.get(found.resource)) is not None:
        title = f"{sentence(CALLED[found.resource])} was at work for {percent(own)} of the time"
        filled = (name for name in shares if name in found.victims or is_filled_by(found.resource, name))
        victims = [bars.pop(name) for name in filled if found.confirmed and shares[name] >= own]
    axis = Axis(f"Busy at {load_named(case.heavy)} (%)", ticks=(0, 50, 100), limits=(0, 140))
    return _proof(
        found, case, words, title, axis, [*bars.values()], [f"{bar.name} {bar.label} busy" for bar in victims]
    )


def _grown(bar: Bar, before_ms: float) -> Bar:
    added_ms = max(0, bar.value - before_ms)
    return bar._replace(value=added_ms, label=f"+{number(added_ms)}" if added_ms else "did not grow")


def _proof(
    found: Bottleneck,
    case: Case,
    words: Words,
    title: str,
    axis: Axis,
    bars: Sequence[Bar],
    victims: Sequence[str] = (),
) -> Plot:
    """Its caption has the statement or callee at fault, the victims, and what was ruled out.

    A victim's queue grows for as long as an overload lasts, so as a bar it would dwarf its cause.
    """
    cause = case.resources.get(found.resource)
    caption = [quoted(cause.detail).strip("`")] if cause and cause.detail and cause.servers is None else []
    if victims:
        caption.append(f"As a result: {', '.join(victims)}")
    if cleared := [_SHORT_NAMES[name] for name in found.ruled_out if name in case.resources]:
        caption.append(f"Ruled out: {', '.join(cleared)}")
    return Plot("bottleneck-proof", title, f"{title}. {words.answer}", [named_bars(axis, bars)], "\n".join(caption))


def _time_by_load(found: Bottleneck, words: Words) -> list[Plot]:
    """The two loads that the diagnosis compares, or else the lightest and the heaviest, on one scale."""
    usages = [point.usage for point in found.points if point.usage.resources]
    if case := found.case:
        usages = [case.light, case.heavy] if case.light else [*usages[:1], case.heavy]
    x = Axis(f"ms per {found.unit}")
    panels = {
        sentence(step_named(usage)): named_bars(x, [*bars.values()])
        for usage in (*usages[:1], *usages[-1:])
        if (bars := _bars(found, _parts_ms(found, usage, usages[-1])))
    }
    if not panels:
        return []
    widest = max((panel.x for panel in panels.values()), key=lambda axis: axis.limits or ())
    title = f"Where the time of {found.unit.one} went, part by part"
    shared = [replace(panel, x=widest, subtitle=name) for name, panel in panels.items()]
    return [Plot("bottleneck", title, f"{title}. {words.answer}", shared)]


def _parts_ms(found: Bottleneck, usage: Usage, heavy: Usage) -> dict[Part, float]:
    """An iteration's time, outermost part first, in the parts that count under the heavy load."""
    is_opened = found.resource in IN_DATABASE and found.resource in split_ms(heavy)
    split, heavy_split = (split_ms(each, opens_hold=is_opened) for each in (usage, heavy))
    least_ms = _MIN_SHOWN_SHARE * sum(heavy_split.values())
    shown = {part for part, ms in heavy_split.items() if ms > least_ms or _QUEUES.get(part, part) == found.resource}
    return {part: split[part] for part in _PARTS if part in shown and part in split}


def _bars(found: Bottleneck, parts_ms: Mapping[Part, float]) -> dict[Part, Bar]:
    names = _PARTS | ({"hold": "rest of the hold"} if found.resource in parts_ms.keys() & IN_DATABASE else {})
    if "request_threads" in (found.resource, *found.victims):
        names["outside"] = "thread queue"
    return {part: _bar(found, _QUEUES.get(part, part), names[part], ms, number(ms)) for part, ms in parts_ms.items()}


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
