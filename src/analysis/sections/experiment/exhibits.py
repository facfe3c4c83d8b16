"""An experiment's tables, and its charts for a write-up."""

from collections.abc import Callable, Iterator
from operator import methodcaller
from typing import NamedTuple

from analysis.answers.experiment.figures import Experiment, Variant
from analysis.answers.experiment.ranking import Ranking
from analysis.answers.points import Measure, Point
from analysis.drawing.table import Column, Table
from analysis.measures.runs import Configuration
from analysis.phrases import percent, span
from analysis.sections.bottleneck.names import CALLED
from analysis.sections.experiment.charts import Charts
from analysis.sections.experiment.claims import STATISTICS, among, latency_named
from analysis.sections.labels import label
from analysis.sections.words import Exhibits, Named, Names, Words

NAMES = Names(
    charts=("experiment-throughput", "experiment-latency", "experiment-trade-off", "experiment-proof"),
    tables=("experiment", "experiment-scripts", "experiment-points"),
    quoted=Named(charts=("experiment-throughput", "experiment-latency"), tables=("experiment",)),
)


class _Entry(NamedTuple):
    """A variant in its ranking, with the level of load on which that ranking is shown."""

    ranking: Ranking
    variant: Variant
    level: int | None

    @property
    def rank(self) -> int | None:
        """Those that tie for the lead share the first place. None where nothing was compared."""
        ranking, own = self.ranking, self.variant.configuration
        if own not in ranking.field or not ranking.is_decided:
            return None
        return 1 if own in ranking.ties or ranking.is_even else 1 + ranking.field.index(own)

    def mean(self, measure: Measure) -> float | None:
        return self.ranking.contest.mean(self.variant.configuration, measure, self.level)

    def range_of(self, measure: Measure) -> str:
        values = self.ranking.contest.values(self.variant.configuration, measure, self.level)
        return span(values) if len(values) > 1 else ""


def present(experiment: Experiment, words: Words) -> Exhibits:
    """Which variant is best, and how much does each hold? To rank against another, set `experiment.baseline`."""
    if not (ranking := experiment.ranking):
        return Exhibits()
    charts, entries = Charts(experiment, ranking), list(_entries(experiment))
    tables = [_ranking(experiment, ranking, entries), *_by_script(experiment, entries), _points(experiment)]
    return Exhibits(charts.plots(), tables, proof=charts.proof(words.title))


def _entries(experiment: Experiment) -> Iterator[_Entry]:
    for ranking in experiment.rankings:
        for configuration in ranking.order:
            is_shared = configuration in ranking.field and ranking.level is not None
            level = ranking.level if is_shared else ranking.contest.heaviest_shared(configuration)
            yield _Entry(ranking, experiment.variant(configuration), level)


def _ranking(experiment: Experiment, ranking: Ranking, entries: list[_Entry]) -> Table:
    latency: Measure = next(iter(ranking.contest.latencies), "p95_ms")
    columns: list[Column[_Entry]] = [
        Column("variant", "Variant", lambda entry: label(experiment.choice_of(entry.variant.configuration))),
        Column("among", "With", lambda entry: among(experiment, entry.ranking)),
        Column("rank", "Rank", lambda entry: entry.rank),
        Column("held", "Holds", lambda entry: entry.variant.capacity.held),
        Column("broke", "Breaks at", lambda entry: entry.variant.capacity.broke),
        Column("ceiling_per_s", "Levels off at (/s)", lambda entry: entry.variant.capacity.ceiling_per_s),
        Column("bottleneck", "Bottleneck", lambda entry: _cause(entry.variant)),
        Column("load", "Compared at", lambda entry: entry.ranking.contest.load(entry.level)),
        Column("goodput_per_s", "Successful (/s)", lambda entry: entry.mean("goodput_per_s")),
        Column("goodput_range", "Range (/s)", lambda entry: entry.range_of("goodput_per_s")),
        Column(latency, f"{latency_named(latency)} (ms)", lambda entry: entry.mean(latency)),
        Column("latency_range", "Range (ms)", lambda entry: entry.range_of(latency)),
        Column("failed_share", "Failed", lambda entry: entry.mean("failed_share"), percent),
    ]
    units = dict.fromkeys(filter(None, (entry.variant.capacity.unit for entry in entries)))
    loads = f", with loads in {' or '.join(units)}" if units else ""
    return Table.of("experiment", f"The variants, best first{loads}", entries, columns)


def _cause(variant: Variant) -> str:
    found = variant.bottleneck
    name = CALLED.get(found.resource, "").removeprefix("the ")
    return f"perhaps {name}" if name and not found.confirmed else name


def _by_script(experiment: Experiment, entries: list[_Entry]) -> Iterator[Table]:
    """A row for each variant, and a column for each script."""
    scripts = list(dict.fromkeys(entry.ranking.script for entry in entries))
    cells = {entry.variant.configuration: entry.mean("goodput_per_s") for entry in entries}
    variants = dict.fromkeys(Configuration(settings=configuration.settings) for configuration in cells)

    def under(script: str) -> Callable[[Configuration], float | None]:
        return lambda variant: cells.get(Configuration(script, variant.settings, has_scripts=True))

    if len(scripts) > 1:
        columns = [Column("variant", "Variant", label), *(Column(script, script, under(script)) for script in scripts)]
        title = "Successful throughput a second by script, at the loads of the ranking"
        yield Table.of("experiment-scripts", title, variants, columns)


def _points(experiment: Experiment) -> Table:
    columns: list[Column[Point]] = [
        Column("variant", "Variant", lambda point: label(point.step.of.configuration)),
        Column("load", "Load", lambda point: point.load),
        Column("run", "Run", lambda point: point.step.run),
        Column("holds", "Held", lambda point: point.holds),
        Column("goodput_per_s", "Successful (/s)", lambda point: point.value("goodput_per_s")),
        Column("failed_share", "Failed", lambda point: point.value("failed_share"), percent),
        *(Column(measure, f"{latency_named(measure)} (ms)", methodcaller("value", measure)) for measure in STATISTICS),
    ]
    return Table.of("experiment-points", "Every variant at every load", experiment.points, columns)
