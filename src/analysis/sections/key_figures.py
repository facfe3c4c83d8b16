"""The few numbers that stand under the answer, and show it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from analysis.answers import requests as requests_answer
from analysis.answers.bottleneck import figures as bottleneck_answer
from analysis.answers.capacity import figures as capacity_answer
from analysis.answers.capacity.figures import Capacity
from analysis.answers.capacity.levels import Level
from analysis.answers.experiment import figures as experiment_answer
from analysis.answers.history import figures as history_answer
from analysis.answers.lead import Lead
from analysis.answers.pool import figures as pool_answer
from analysis.answers.timeline.episodes import disturbed_runs
from analysis.measures.episodes import Episode
from analysis.measures.failures import MOST, is_over_default_limit
from analysis.measures.runs import Measurements
from analysis.phrases import number, percent, runs_named, span
from analysis.sections.bottleneck.names import CALLED
from analysis.sections.capacity.limits import load_named
from analysis.sections.experiment.claims import STATISTICS, among, latency_named, main_edge
from analysis.sections.history import words as history_words
from analysis.sections.labels import label

_MOST_FIGURES = 4


class KeyFigure(NamedTuple):
    label: str
    value: str
    unit: str
    is_bad: bool = False
    """It shows what went wrong, and so has the colour."""


def key_figures(measured: Measurements, lead: Lead) -> tuple[KeyFigure, ...]:
    """N/W against demand, or the two loads that bracket a capacity, or what users saw in the worst run's repeats."""
    capacity = capacity_answer.figures(measured)
    is_by_load = capacity.is_ladder and not capacity.failing_at_any_load
    if lead == "pool":
        figures = _of_pool(pool_answer.figures(measured))
    elif lead == "history":
        figures = _of_history(history_answer.figures(measured))
    elif lead == "experiment":
        figures = _of_experiment(experiment_answer.figures(measured))
    elif lead == "timeline":
        figures = _of_episode(next(iter(disturbed_runs(measured).values())).worst)
    elif lead in ("verdict", "requests") and (seen := requests_answer.figures(measured)).side_by_side:
        figures = _of_tests(seen, measured.session.manifest.max_failed)
    elif is_by_load and (level := capacity.breaking or (capacity.highest if lead != "verdict" else None)):
        figures = _of_ladder(capacity, level, bottleneck_answer.figures(measured) if lead == "bottleneck" else None)
    else:
        figures = _of_runs(measured, capacity)
    return tuple(figures)[:_MOST_FIGURES]


def _of_pool(pool: pool_answer.PoolResult) -> Iterator[KeyFigure]:
    if not (margin := pool.margin):
        return
    capacities = [run.capacity_per_s for run in pool.compared if run.capacity_per_s]
    yield KeyFigure(f"Capacity N/W, pool of {pool.size}", span(capacities), "acquisitions/s", bool(margin.short))
    at = f" at {number(pool.rate_per_s)} {pool.unit.plural}/s" if pool.rate_per_s else ""
    yield KeyFigure(f"Demand{at}", number(margin.demand_per_s), "acquisitions/s")
    yield KeyFigure("Hold time W", span(pool.holds_ms.values()), "ms", bool(margin.short))
    yield KeyFigure("Boundary", number(margin.boundary_ms), "ms")


def _of_history(history: history_answer.History) -> Iterator[KeyFigure]:
    """The two levels of the change in the title, or else the latest night's figures."""
    if change := history_words.leading_change(history):
        move = change.measures[0]
        name = history_words.opening(history_words.CALLED[move.measure])
        yield KeyFigure(f"{name} before", history_words.shown(move.measure, move.before), "")
        yield KeyFigure(f"{name} after", history_words.shown(move.measure, move.after), "", move.is_worse)
        return
    for key, reading in history.latest[-1].readings.items():
        if not key.endpoint:
            yield KeyFigure(
                f"Latest {history_words.CALLED[key.measure]}", history_words.shown(key.measure, reading.value), ""
            )


def _of_experiment(experiment: experiment_answer.Experiment) -> Iterator[KeyFigure]:
    """The leading variants by the measure that the title gives, at the heaviest load that they share."""
    if not (ranking := experiment.ranking):
        return
    contest, edge = experiment.contests[ranking.script], main_edge(experiment, ranking)
    # Figures from another load than the title's would seem to contradict it.
    at_its_load = (own for own in ranking.field if not edge or edge.load is None or contest.was_at(own, edge.load))
    shown = list(at_its_load)[:_MOST_FIGURES]
    if edge and edge.loser not in shown:
        shown[-1] = edge.loser
    levels = contest.shared_levels(*shown) if shown else []
    level = next((own for own in levels if edge and contest.load(own) == edge.load), next(iter(levels), None))
    # A title about several rankings does not say which of them these figures are from.
    where = f" with {among(experiment, ranking)}" if experiment.overall else ""
    measure = edge.measure if edge else "goodput_per_s"
    for configuration in shown:
        name = f"{label(experiment.choice_of(configuration))}{where}"
        capacity = contest.capacities[configuration]
        value = contest.best(configuration) if level is None else contest.mean(configuration, measure, level)
        if value is None or (level is None and measure != "goodput_per_s"):
            continue
        if measure in STATISTICS and (share := contest.mean(configuration, "failed_share", level)) and share > MOST:
            yield KeyFigure(f"Failed, {name}", percent(share), "", is_bad=True)  # its times are those of failures
        elif measure == "failed_share":
            yield KeyFigure(f"Failed, {name}", percent(value), "", is_bad=is_over_default_limit(value))
        elif measure in STATISTICS:
            yield KeyFigure(f"{latency_named(measure)}, {name}", number(value), "ms")
        else:
            is_open_ended = edge and capacity.is_ladder and not capacity.breaking and not capacity.ceiling_per_s
            unit = f"{experiment.variant(configuration).bottleneck.unit.plural}/s"
            yield KeyFigure(f"Throughput, {name}", f"≥ {number(value)}" if is_open_ended else number(value), unit)


def _of_episode(episode: Episode) -> Iterator[KeyFigure]:
    yield KeyFigure("Lasted", number(episode.to_s - episode.from_s), "s")
    yield from _figure("p95 then", [episode.p95_ms], span, "ms", episode.is_slow)
    yield from _figure("Usual p95", [episode.usual_p95_ms], span, "ms")
    yield from _figure("Failed then", [episode.failed_share], _shares, "", episode.is_failing)


def _of_ladder(capacity: Capacity, level: Level, cause: bottleneck_answer.Bottleneck | None) -> Iterator[KeyFigure]:
    """At the load that broke, or else the heaviest, with what held or what limits it next."""
    steps = level.broken or level.sound
    missed = {outcome.limit.on for step in steps for outcome in step.breaches}
    load = load_named(capacity, level.load)
    is_closed = capacity.unit == "users"
    delivered = f"Throughput at {load}" if is_closed else f"Delivered, of {number(level.load)}/s asked"
    unit = f"{capacity.counted}/s" if is_closed else "/s"
    is_short = bool(missed & {"dropped", "completed", "throughput"})
    yield from _figure(delivered, [step.iterations_per_s for step in steps], span, unit, is_short)
    yield from _figure(
        f"p95 at {load}" if is_closed else "p95", [s.p95_ms for s in steps], span, "ms", "latency" in missed
    )
    yield from _figure("Failed at that load", [step.failed_share for step in steps], _shares, "", "failed" in missed)
    if cause and cause.next and cause.next_limit_per_s:
        yield KeyFigure(
            f"Next limit, {CALLED[cause.next].removeprefix('the ')}",
            f"≈ {number(_rough(cause.next_limit_per_s))}",
            "/s",
        )
    elif (held := capacity.highest) and held is not level:
        yield from _figure(f"p95 at {load_named(capacity, held.load)}", [s.p95_ms for s in held.sound], span, "ms")


def _of_tests(seen: requests_answer.RequestsFigures, max_failed: float) -> Iterator[KeyFigure]:
    """Each test's failures if it failed by them, and else its latency."""
    for run in seen.side_by_side:
        name, share, has_failed = run.id, run.requests.failed_share, run.load.passed is False
        if has_failed and share and share > max_failed:
            yield KeyFigure(f"Failed, {name}", percent(share), "", is_bad=True)
        elif statistic := seen.shared_statistic:
            time_ms = getattr(run.requests, statistic)
            yield KeyFigure(f"{latency_named(statistic)}, {name}", number(time_ms), "ms", has_failed)


def _of_runs(measured: Measurements, capacity: Capacity) -> Iterator[KeyFigure]:
    """Several runs give a range, since percentiles cannot be averaged."""
    seen = requests_answer.figures(measured)
    if not seen.judged:
        return
    at_load = [run for run in seen.judged if run.load_level == seen.worst.load_level]
    comparable = {step.run for step in capacity.steps}
    runs = [run for run in at_load if run.id in comparable] or [run for run in at_load if run.repeats(seen.worst)]
    requests = [run.requests for run in runs]
    whose = f", {runs_named((run.id for run in runs), 2)}" if len(runs) < len(seen.judged) else ""
    limit = measured.session.manifest.max_failed
    is_failing = any(
        run.load.passed is False and (share := run.requests.failed_share) and share > limit for run in runs
    )
    yield from _figure(f"Throughput{whose}", [own.per_s for own in requests], span, "requests/s")
    of = " of replies" if any(own.hides_its_tail for own in requests) else ""
    yield from _figure(f"Median{of}", [own.median_ms for own in requests], span, "ms")
    yield from _figure(f"p95{of}", [own.p95_ms for own in requests], span, "ms")
    yield from _figure("Failed requests", [own.failed_share for own in requests], _shares, "", is_failing)
    yield from _figure(f"p99{of}", [own.p99_ms for own in requests], span, "ms")


def _figure(
    name: str, values: Sequence[float | None], show: Callable[[list[float]], str], unit: str, is_bad: bool = False
) -> Iterator[KeyFigure]:
    """Nothing unless all are known: a range over some would pass for a range over all."""
    known = [value for value in values if value is not None]
    if known and len(known) == len(values):
        yield KeyFigure(name, show(known), unit, is_bad)


def _shares(shares: list[float]) -> str:
    low, high = percent(min(shares)), percent(max(shares))
    return high if low == high else f"{low.removesuffix('%')}–{high}"


def _rough(estimate: float) -> float:
    return float(f"{estimate:.2g}")
