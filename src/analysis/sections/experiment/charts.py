"""An experiment's charts: a line for each variant where the load varies, and sorted bars where it does not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from analysis.answers.experiment.figures import Experiment
from analysis.answers.experiment.ranking import Ranking
from analysis.answers.points import Measure
from analysis.drawing.layouts import Bar, small_multiples, sorted_bars
from analysis.drawing.plot import PANEL_HEIGHT_PX, Axis, Datum, Marks, Panel, Plot
from analysis.drawing.theme import SERIES, Tone
from analysis.measures.runs import Configuration
from analysis.phrases import number, sentence, span
from analysis.sections.capacity.limits import load_named
from analysis.sections.experiment.claims import among, latency_named, main_edge
from analysis.sections.labels import label, level_named

_THROUGHPUT: Measure = "goodput_per_s"
_FAILURES: Measure = "failed_share"
_MOST_PANELS = 6
"""More small multiples than this no longer fit on a page."""
_MOST_PROOF_BARS = 8
"""The first screen has room for this many."""
_MOST_MARKED_LOADS = 12
"""Along a ramp with more, points would hide the line."""
_LOG_FROM = 30
"""Over a wider ratio than this, a linear axis flattens all but the largest values."""

_Curves = Mapping[Configuration, Sequence[Datum]]
_Facets = Mapping[str, Mapping[Configuration, str]]
"""By panel, its variants and their lines' names."""


class Charts:
    """The charts of one ranking's script. Each is None where the files lack its figures."""

    def __init__(self, experiment: Experiment, ranking: Ranking) -> None:
        self._experiment, self._ranking, self._contest = experiment, ranking, ranking.contest
        self._capacity = experiment.variant(ranking.order[0]).capacity
        same_script = [own for own in experiment.rankings if own.script == ranking.script and own.field]
        named = [own for own in same_script if None not in dict(own.conditions).values()]
        self._rankings = [own for own in named if len(own.field) > 1] or [ranking]
        self._has_lines = any(len(self._by_load(own, _THROUGHPUT)) > 1 for own in ranking.field)

    def plots(self) -> list[Plot]:
        """Throughput, latency, and one against the other."""
        plots = [self._plot("experiment-throughput", _THROUGHPUT)]
        for latency in self._contest.latencies[:1]:
            plots += [self._plot("experiment-latency", latency), self._trade_off(latency)]
        return [plot for plot in plots if plot]

    def proof(self, claim: str) -> Plot | None:
        """The main ranking in one panel, by the measure that decided it."""
        ranking, edge = self._ranking, main_edge(self._experiment, self._ranking)
        measure = edge.measure if edge else _THROUGHPUT
        is_on_the_lines = ranking.level is None or ranking.load is not None
        if self._has_lines and is_on_the_lines and len(ranking.field) <= len(SERIES):
            names = {own: label(self._experiment.choice_of(own)) for own in ranking.field}
            panels, how = self._against_load(measure, {"": names}), " at each load"
        else:
            shown = list(ranking.field[:_MOST_PROOF_BARS])
            if edge and edge.loser not in shown:
                shown[-1] = edge.loser
            panels = list(self._bars(measure, ranking, shown))
            how = "" if len(shown) == len(ranking.field) else f" of {len(shown)} of the {len(ranking.field)} variants"
        where = among(self._experiment, ranking)
        title = f"{_called(measure)}{how}{f', with {where}' if where else ''}"
        return Plot("experiment-proof", title, f"{title}. {claim}.", panels) if panels else None

    def _plot(self, name: str, measure: Measure) -> Plot | None:
        if self._has_lines:
            panels, title = self._against_load(measure, self._facets()), f"{_called(measure)} against load"
        else:
            rankings = self._rankings[:_MOST_PANELS]
            panels = [panel for own in rankings for panel in self._bars(measure, own, own.field, len(rankings) > 1)]
            title = f"{_called(measure)} of each variant, best first"
        return self._titled(name, title, panels)

    def _titled(self, name: str, title: str, panels: Sequence[Panel]) -> Plot | None:
        marks = [mark for panel in panels for mark in panel.marks if isinstance(mark, Marks)]
        has_ranges = any(
            datum.start != (datum.y if mark.kind == "spans" else datum.x)
            for mark in marks
            if mark.kind in ("spans", "whiskers")
            for datum in mark.data
        )
        caption = ["Thin lines span the repeats."] if has_ranges else []
        if any(mark.kind == "line" and mark.tone == "muted" for mark in marks):
            caption.append("The leaders and the baseline are named, and the other variants are grey.")
        if len(self._rankings) > _MOST_PANELS:
            caption.append(f"This shows {_MOST_PANELS} of {len(self._rankings)} groups; the tables have all.")
        return Plot(name, title, f"{title}.", panels, " ".join(caption)) if panels else None

    def _values(self, configuration: Configuration, measure: Measure) -> dict[int, list[float]]:
        """The repeats at each level of load, the lightest first, and with failures in percent."""
        scale, levels = 100 if measure == _FAILURES else 1, self._contest.points[configuration]
        repeats = {level: self._contest.values(configuration, measure, level) for level in levels}
        return {level: [scale * value for value in values] for level, values in repeats.items() if values}

    def _by_load(self, configuration: Configuration, measure: Measure) -> dict[float, list[float]]:
        by_level = self._values(configuration, measure).items()
        return {load: values for level, values in by_level if (load := self._contest.load(level))}

    def _facets(self) -> _Facets:
        """A condition, or else a second setting, makes the panels."""
        experiment = self._experiment
        if len(self._rankings) > 1:
            return {
                among(experiment, own): {side: label(experiment.choice_of(side)) for side in own.field}
                for own in self._rankings[:_MOST_PANELS]
            }
        field = self._rankings[0].field
        varied = [own for own in experiment.settings if len({dict(side.settings)[own.name] for side in field}) > 1]
        second = min(varied, key=lambda factor: len(factor.distinct), default=None)
        if not second or len(varied) < 2 or len(second.distinct) > _MOST_PANELS:
            return {"": {side: label(side) for side in field}}
        facets: dict[str, dict[Configuration, str]] = defaultdict(dict)
        for level in (*second.distinct, None):
            for side in (side for side in field if dict(side.settings)[second.name] == level):
                rest = side._replace(settings=tuple(own for own in side.settings if own[0] != second.name))
                facets[f"no {second.name}" if level is None else level_named(second.name, level)][side] = label(rest)
        return facets

    def _tones(self, facets: _Facets) -> dict[str, Tone]:
        """By name, so that a variant has one colour in every panel. Of too many, the best and the baseline get one."""
        named = {side: name for names in facets.values() for side, name in names.items()}
        ranked = list(dict.fromkeys(named[side] for side in (*self._ranking.field, *named) if side in named))
        chosen = ranked[: len(SERIES)]
        if (baseline := named.get(self._experiment.baseline)) and baseline not in chosen:
            chosen[-1] = baseline
        return dict(zip(chosen, SERIES, strict=False))

    def _against_load(self, measure: Measure, facets: _Facets) -> list[Panel]:
        unit = "Users" if self._capacity.unit == "users" else f"{sentence(self._capacity.counted)}/s asked for"
        title, curves, ranges = self._axis_title(measure), defaultdict(list), defaultdict(list)
        for side in (side for names in facets.values() for side in names):
            for load, values in self._by_load(side, measure).items():
                tip = {"Variant": label(side), unit: number(load), title: span(values)}
                curves[side].append(Datum(load, fmean(values), tip=tip))
                if min(values) < max(values):
                    ranges[side].append(Datum(load, max(values), min(values)))
        y = Axis(title) if measure == _THROUGHPUT else _fitted(title, curves)
        return self._lines(Axis(unit), y, facets, curves, ranges)

    def _trade_off(self, latency: Measure) -> Plot | None:
        """Each line runs from the lightest load to the heaviest, and turns upwards at the variant's limit."""
        if not self._has_lines:
            return None
        facets, x_title, y_title = self._facets(), self._axis_title(_THROUGHPUT), self._axis_title(latency)
        curves = defaultdict(list)
        for side in (side for names in facets.values() for side in names):
            goodputs = self._by_load(side, _THROUGHPUT)
            for load, times_ms in self._by_load(side, latency).items():
                if rates := goodputs.get(load):
                    tip = {"Variant": label(side), "Load": number(load), x_title: span(rates), y_title: span(times_ms)}
                    curves[side].append(Datum(fmean(rates), fmean(times_ms), tip=tip))
        panels = self._lines(Axis(x_title), _fitted(y_title, curves), facets, curves, {})
        return self._titled("experiment-trade-off", f"{_called(latency)} against throughput, as the load rises", panels)

    def _lines(self, x: Axis, y: Axis, facets: _Facets, curves: _Curves, ranges: _Curves) -> list[Panel]:
        tones, is_sparse = self._tones(facets), max(map(len, curves.values()), default=0) <= _MOST_MARKED_LOADS
        marks: dict[str, list[Marks]] = defaultdict(list)
        for subtitle, names in facets.items():
            # Grey lines go first, so that they cover no other.
            for side, name in sorted(names.items(), key=lambda item: item[1] in tones):
                if not (curve := curves.get(side)):
                    continue
                tone = tones.get(name, "muted")
                marks[subtitle].append(Marks("line", curve, tone, name if name in tones else ""))
                if name in tones and side in ranges:
                    marks[subtitle].append(Marks("spans", ranges[side], tone))
                if len(curve) == 1 or (name in tones and is_sparse):
                    marks[subtitle].append(Marks("points", curve, tone))
        return small_multiples(x, y, marks, PANEL_HEIGHT_PX if len(marks) == 1 else 150) if marks else []

    def _bars(
        self, measure: Measure, ranking: Ranking, shown: Sequence[Configuration], has_subtitle: bool = False
    ) -> Iterator[Panel]:
        """At the heaviest load that all share. Where there is none, each is at its own heaviest, and says so."""
        bars, title = [], self._axis_title(measure)
        for side in shown:
            by_level = self._values(side, measure)
            level = max(by_level, default=None) if ranking.level is None else ranking.level
            if level is None or not (values := by_level.get(level)):
                continue
            name, value = label(self._experiment.choice_of(side)), number(fmean(values))
            if ranking.level is None and (load := self._contest.load(level)):
                value += f" at {load_named(self._capacity, load)}"
            tone: Tone = "main" if side == ranking.best or (ranking.best and side in ranking.ties) else "muted"
            tip = {"Variant": label(side), title: span(values)}
            bars.append(Bar(name, fmean(values), value, (min(values), max(values)), tone, tip))
        if bars:
            at = f" at {load_named(self._capacity, ranking.load)}" if ranking.load else ""
            panel = sorted_bars(Axis(f"{title}{at}"), bars, largest_first=measure == _THROUGHPUT)
            yield replace(panel, subtitle=among(self._experiment, ranking)) if has_subtitle else panel

    def _axis_title(self, measure: Measure) -> str:
        if measure != _THROUGHPUT:
            return f"{_called(measure)} ({'%' if measure == _FAILURES else 'ms'})"
        return f"Successful {self._experiment.variants[0].bottleneck.unit.plural}/s"


def _called(measure: Measure) -> str:
    return {_THROUGHPUT: "Throughput", _FAILURES: "Failed requests"}.get(measure) or f"{latency_named(measure)} latency"


def _fitted(title: str, curves: _Curves) -> Axis:
    values = [datum.y for curve in curves.values() for datum in curve]
    is_wide = bool(values) and 0 < _LOG_FROM * min(values) < max(values)
    return Axis(title, scale="log" if is_wide else "linear")
