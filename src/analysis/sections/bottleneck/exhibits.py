"""Where an iteration's time went at each load, and how busy each resource was."""

from collections.abc import Iterator, Mapping, Sequence

from analysis.answers.bottleneck.figures import Bottleneck, Point
from analysis.answers.bottleneck.split import Part, split_ms
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.measures.resources.usage import IN_DATABASE, Name, Resource
from analysis.phrases import number, percent, sentence
from analysis.sections.bottleneck.names import CALLED, load_named
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("bottleneck", "bottleneck-busy"),
    tables=("bottleneck", "bottleneck-time"),
    quoted=Named(charts=("bottleneck",), tables=("bottleneck",)),
)

_PARTS: dict[Part, tuple[str, Tone]] = {
    "rest": ("the rest, such as CPU", "ink"),
    "dependency": ("calling other services", "valid"),
    "database_commits": ("commits", "unknown"),
    "database_statements": ("statements", "second"),
    "database_locks": ("lock waits", "invalid"),
    "hold": ("holding a connection", "main"),
    "acquire": ("waiting for a connection", "warning"),
    "outside": ("waiting for a thread, or the network", "muted"),
}
_GAUGED: dict[Name, Tone] = {"pool": "main", "request_threads": "muted", "service_cpu": "second", "gc": "invalid"}
_VISIBLE = 0.03
_MOST_BARS = 12


def present(found: Bottleneck, words: Words) -> Exhibits:
    """What limits the system? For what a larger pool or more threads would buy, see `book.plan.what_if`."""
    points = [point for point in found.points if point.usage.resources]
    shown = _thinned(points, found)
    x = Axis("Load", names=_labels(shown))
    plots = []
    if panels := list(_time(shown, x, found)):
        alt = f"Where the time of {found.unit.one} went at each load. {words.answer}"
        plots.append(Plot("bottleneck", words.title, alt, panels))
    if panels := list(_busy(shown, x)):
        title = "How busy each resource was"
        plots.append(Plot("bottleneck-busy", title, f"{title} at each load. {words.answer}", panels))
    return Exhibits(plots, [_resources(found), _split(points, found)])


def _thinned(points: Sequence[Point], found: Bottleneck) -> list[Point]:
    """Few enough to label, with the two that the diagnosis compares among them."""
    every = -(-len(points) // _MOST_BARS)
    compared = (found.case.heavy, found.case.light) if found.case else ()
    return [one for at, one in enumerate(points) if at % every == 0 or any(one.usage is usage for usage in compared)]


def _labels(points: Sequence[Point]) -> list[str]:
    loads = [load_named(point.usage) for point in points]
    runs = [point.usage.of.id for point in points]
    return loads if len(set(loads)) == len(loads) or len(set(runs)) < len(runs) else runs


def _time(points: Sequence[Point], x: Axis, found: Bottleneck) -> Iterator[Panel]:
    splits = [split_ms(point.usage) for point in points]
    tops, marks = [0.0] * len(points), []
    for part, (name, tone) in _PARTS.items():
        if part == "hold" and any(_shows(split, inner) for split in splits for inner in IN_DATABASE):
            name = "the rest of the hold"
        data = []
        for at, split in enumerate(splits):
            if ms := split.get(part):
                tip = {"Load": x.names[at], "Part": name, "ms": number(ms), "Share": percent(ms / sum(split.values()))}
                data.append(Datum(at, tops[at] + ms, tops[at], tip=tip))
                tops[at] += ms
        is_visible = any(_shows(split, part) for split in splits)
        marks.append(Marks("bars", data, tone, name if is_visible else ""))
    if any(tops):
        yield Panel(x, Axis(f"Time of {found.unit.one} (ms)"), [mark for mark in marks if mark.data], 280)


def _shows(split: Mapping[Part, float], part: Part) -> bool:
    return split.get(part, 0) > _VISIBLE * sum(split.values())


def _busy(points: Sequence[Point], x: Axis) -> Iterator[Panel]:
    marks = []
    for name, tone in _GAUGED.items():
        rows = [(at, point.usage.resources.get(name)) for at, point in enumerate(points)]
        shares = [(at, min(1, row.utilisation)) for at, row in rows if row and row.utilisation is not None]
        called = CALLED[name].removeprefix("the ")
        data = [Datum(at, 100 * share, tip={"Resource": called, "Busy": percent(share)}) for at, share in shares]
        marks += [Marks("line", data, tone), Marks("points", data, tone, called)] if data else []
    if marks:
        yield Panel(x, Axis("Busy (%)", limits=(0, 118), ticks=(0, 50, 100)), [Rule("y", 100), *marks], 150)


def _resources(found: Bottleneck) -> Table:
    case = found.case
    rows = list({**case.whole.resources, **case.heavy.resources}.values()) if case else []

    def role(row: Resource) -> str:
        roles = {
            "cause" if found.confirmed else "suspect": [found.resource],
            "victim": found.victims,
            "next limit": [found.next],
            "not ruled out": found.not_ruled_out,
        }
        return next((name for name, resources in roles.items() if row.resource in resources), "")

    columns: list[Column[Resource]] = [
        Column("resource", "Resource", lambda row: sentence(CALLED[row.resource].removeprefix("the "))),
        Column("role", "Role", role),
        Column("servers", "Servers", lambda row: row.servers),
        Column("utilisation", "Busy", lambda row: row.utilisation and min(1, row.utilisation), percent),
        Column("waiting", "Waiting", lambda row: row.waiting, decimals(1)),
        Column("ms_per_iteration", f"ms per {found.unit}", lambda row: row.ms_per_iteration, decimals(1)),
        Column(
            "light_ms",
            "Under light load",
            lambda row: case.light.ms(row.resource) if case and case.light else None,
            decimals(1),
        ),
        Column("limit_per_s", "Would allow (/s)", lambda row: found.limits_per_s.get(row.resource), decimals(0)),
    ]
    where = f" at {load_named(case.heavy)}, in run {case.heavy.of.id}" if case else ""
    return Table.of("bottleneck", f"The resources{where}", rows, columns)


def _split(points: Sequence[Point], found: Bottleneck) -> Table:
    def part(key: Part) -> Column[Point]:
        return Column(f"{key}_ms", sentence(_PARTS[key][0]), lambda point: split_ms(point.usage).get(key), decimals(1))

    columns: list[Column[Point]] = [
        Column("run", "Run", lambda point: point.usage.of.id),
        Column("load", "Load", lambda point: point.load),
        Column("iterations_per_s", "Done (/s)", lambda point: point.usage.per_s, decimals(1)),
        *map(part, reversed(_PARTS)),
    ]
    return Table.of("bottleneck-time", f"Where the time of {found.unit.one} went (ms)", points, columns)
