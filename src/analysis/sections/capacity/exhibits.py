"""Throughput, latency and failures against load, the scalability law, and the table of steps."""

from collections.abc import Callable, Iterator

from analysis.answers.capacity.figures import Capacity
from analysis.answers.capacity.levels import JudgedStep
from analysis.drawing.plot import Axis, Datum, Marks, Panel, Plot, Rule
from analysis.drawing.table import Column, Table, decimals
from analysis.drawing.theme import Tone
from analysis.formulas.scalability import Scalability
from analysis.phrases import number, percent, sentence
from analysis.sections.capacity.limits import limit_named, subject, why_broken, why_unjudged
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("capacity", "capacity-scalability", "capacity-proof"),
    tables=("capacity",),
    quoted=Named(charts=("capacity",), tables=("capacity",)),
)

_STATES: dict[bool | None, tuple[str, Tone]] = {
    True: ("held", "valid"),
    False: ("broke", "invalid"),
    None: ("not judged", "unknown"),
}
_PAST_THE_DATA = 1.1
"""An axis or a curve goes a tenth past the last load: room for a label, and too little to pass for a forecast."""
_CURVE_POINTS = 60
_CLOSE_FIT = 0.05
"""A curve that misses a step by more than repeats usually differ does not describe the system."""


def present(capacity: Capacity, words: Words) -> Exhibits:
    """How much load holds, and where does it break? To try another limit, set `objective.p95` or `objective.failed`."""
    columns: list[Column[JudgedStep]] = [
        Column("load", _load_title(capacity), lambda step: step.load),
        Column("run", "Run", lambda step: step.run),
        *([Column("part", "Part", _part)] if any(step.stretch for step in capacity.steps) else []),
        Column("iterations_per_s", _rate_title(capacity), lambda step: step.iterations_per_s, decimals(1)),
        Column("mean_ms", "Mean (ms)", lambda step: step.mean_ms),
        Column("p95_ms", "p95 (ms)", lambda step: step.p95_ms),
        Column("failed_share", "Failed", lambda step: step.failed_share, percent),
        Column("outcome", "Outcome", lambda step: _STATES[step.holds][0], tone=lambda step: _STATES[step.holds][1]),
        Column("why", "Why", lambda step: why_unjudged(step) if step.holds is None else why_broken(step)),
    ]
    table = Table.of("capacity", "The steps, lightest first", capacity.steps, columns)
    if len(capacity.levels) < 2:
        return Exhibits(tables=[table])
    panels = list(_against_the_limits(capacity))
    plots = [Plot("capacity", words.title, f"Latency and failures against load. {words.answer}", panels)]
    plots += [_scalability(capacity, capacity.law)] if capacity.law else []
    return Exhibits([plot for plot in plots if plot.panels], [table], proof=_proof(capacity, words))


def _load_title(capacity: Capacity) -> str:
    return "Users" if capacity.unit == "users" else f"{_rate_title(capacity)} asked for"


def _rate_title(capacity: Capacity) -> str:
    return f"{sentence(capacity.counted)}/s"


def _part(step: JudgedStep) -> str:
    return f"{number(step.stretch.from_s)}–{number(step.stretch.to_s)} s" if step.stretch else "all"


def _load_axis(capacity: Capacity) -> Axis:
    heaviest = max(filter(None, (capacity.levels[-1].load, capacity.required)))
    return Axis(_load_title(capacity), limits=(0, _PAST_THE_DATA * heaviest))


def _points(
    capacity: Capacity, value: Callable[[JudgedStep], float | None], detail: Callable[[JudgedStep], str]
) -> list[Marks]:
    """The steps in grey, but for those that broke and the highest that held. The two that bracket it are labelled."""
    held = capacity.highest.sound if capacity.highest else []
    broke = capacity.breaking.broken if capacity.breaking else []
    by_tone: dict[Tone, list[Datum]] = {}
    for step in capacity.steps:
        if (y := value(step)) is not None:
            state, tone = _STATES[step.holds]
            label = f"{state}: {detail(step)}".removesuffix(": ") if step in held[-1:] + broke[-1:] else ""
            tip = {"Run": f"{step.run}, {_part(step)}", _load_title(capacity): number(step.load), "Value": number(y)}
            point = Datum(step.load, y, label=label, tip=tip | {"Outcome": why_broken(step) or state})
            by_tone.setdefault(tone if step in held or step.holds is False else "muted", []).append(point)
    return [Marks("points", points, tone) for tone, points in by_tone.items()]


def _proof(capacity: Capacity, words: Words) -> Plot | None:
    """Throughput against load. For a set rate, a system that keeps up stays on the diagonal."""
    points = _points(capacity, lambda step: step.iterations_per_s, _symptom)
    if not points:
        return None
    marks: list[Marks | Rule] = []
    if capacity.unit == "users":
        curve = [Datum(level.load, rate) for level in capacity.levels if (rate := level.iterations_per_s) is not None]
        marks.append(Marks("line", curve, "muted"))
    else:
        heaviest = capacity.levels[-1].load
        labelled = Datum(0.85 * heaviest, 0.85 * heaviest, label="all delivered")  # clear of the last step's label
        marks.append(Marks("dashed", [Datum(0, 0), labelled, Datum(heaviest, heaviest)], "muted"))
    if capacity.required:
        marks.append(Rule("x", capacity.required, "must hold", "muted"))
    title = "Throughput at each load"
    if ceiling := capacity.ceiling_per_s:
        marks.append(Rule("y", ceiling, f"plateau, {number(ceiling)}/s", "invalid"))
        title = "Throughput stops following the load"
    elif all(level.holds for level in capacity.levels):
        title = "Every load that was tried held"
    elif capacity.breaking and capacity.breaking.fell_behind:
        title = "Throughput stops following the load"
    elif capacity.broke is not None:
        title = "It breaks before throughput is seen to level off"
    panel = Panel(_load_axis(capacity), Axis(f"{_rate_title(capacity)} delivered"), [*marks, *points])
    return Plot("capacity-proof", title, f"Throughput against load. {words.title}.", [panel])


def _symptom(step: JudgedStep) -> str:
    if step.failing and step.failed_share:
        return f"{percent(step.failed_share)} failed"
    return "" if step.p95_ms is None else f"p95 {number(step.p95_ms)} ms"


def _against_the_limits(capacity: Capacity) -> Iterator[Panel]:
    x, limit = _load_axis(capacity), capacity.judged_by.own("latency")
    if limit and all(step.observed(limit) is None for step in capacity.steps):
        limit = None
    if points := _points(capacity, lambda step: step.observed(limit) if limit else step.p95_ms, lambda _: ""):
        rules = [Rule("y", limit.test.limit, limit_named(limit))] if limit else []
        yield Panel(x, Axis(f"Latency, {subject(limit) if limit else 'p95'} (ms)"), [*rules, *points], 170)
    if any(step.failed_share for step in capacity.steps):
        limit = capacity.judged_by.own("failed")
        rules = [Rule("y", 100 * limit.test.limit, limit_named(limit))] if limit else []
        points = _points(capacity, lambda step: step.failed_share and 100 * step.failed_share, lambda _: "")
        yield Panel(x, Axis("Failed (%)"), [*rules, *points], 90)


def _scalability(capacity: Capacity, law: Scalability) -> Plot:
    rate = f"{capacity.counted}/s"
    x = Axis("Users" if capacity.unit == "users" else f"{sentence(capacity.counted)} under way at once")
    first, last = law.points[0][0], _PAST_THE_DATA * law.points[-1][0]
    along = (first + (last - first) * n / _CURVE_POINTS for n in range(_CURVE_POINTS + 1))
    measured = [Datum(n, y, tip={x.title: number(n), sentence(rate): number(y)}) for n, y in law.points]
    marks: list[Marks | Rule] = [
        Marks("dashed", [Datum(n, law.throughput(n)) for n in along], "muted", "Universal Scalability Law"),
        Marks("points", measured, "main", "measured"),
    ]
    title = "Throughput was not seen to peak"
    if law.worst_miss > _CLOSE_FIT:
        title = "The scalability law fits these steps poorly"
    elif peak := law.peak:
        title = f"Throughput peaks near {number(peak[1])} {rate}, at a concurrency of {number(peak[0], 2)}"
        marks.append(Rule("x", peak[0], "peak"))
    caption = (
        f"Contention {law.alpha:.3g}, coherency {law.beta:.3g}, and {number(law.gamma)} {rate} for one alone. "
        f"The curve misses by up to {percent(law.worst_miss)}."
    )
    panel = Panel(x, Axis(f"Throughput ({rate})"), marks)
    return Plot("capacity-scalability", title, f"Throughput against concurrency. {title}. {caption}", [panel], caption)
