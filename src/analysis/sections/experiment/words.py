"""An experiment's ranking in sentences."""

from collections.abc import Iterator

from analysis.answers.contest import Edge
from analysis.answers.experiment.figures import Experiment, Variant
from analysis.answers.experiment.ranking import Increment, Ranking
from analysis.finding import Finding
from analysis.formulas.path_columns import spelled
from analysis.measures.runs import Configuration, Factor
from analysis.phrases import listed, number, percent, runs_named, sentence
from analysis.sections.capacity.limits import load_named
from analysis.sections.labels import is_plural, label, level_named
from analysis.sections.words import Words

STATISTICS = {"p95_ms": "p95", "p99_ms": "p99", "median_ms": "median", "mean_ms": "mean"}
_MOST_NAMED = 4
"""A sentence with more configurations than this is a table."""
_TIMES_FROM = 1.5
"""A smaller ratio reads better as a percentage."""


def tell(experiment: Experiment) -> Words:
    if not (ranking := experiment.ranking):
        why = "No two runs of one script differ in a setting."
        return Words(known=False, title="There is no experiment", answer=why)
    answer = [_holdings(experiment, ranking), *_ties(ranking), *_increments(experiment, ranking), *_effects(ranking)]
    others = [other for other in experiment.rankings if other is not ranking and len(other.field) > 1]
    return Words(
        known=True,
        title=title(experiment, ranking),
        answer=" ".join(filter(None, answer)) or _method(experiment, ranking),
        todo=_next_step(experiment, ranking),
        notes=tuple(f"With the script of run {other.script}: {title(experiment, other)}." for other in others),
        findings=tuple(_findings(experiment)),
    )


def title(experiment: Experiment, ranking: Ranking) -> str:
    """`8 threads carry 30 requests/s, 2.3 times what 3 threads do`."""
    if edge := main_edge(experiment, ranking):
        return _advantage(experiment, edge)
    if ranking.ties:
        names = (
            listed(map(label, ranking.ties)) if len(ranking.ties) <= _MOST_NAMED else f"{len(ranking.ties)} variants"
        )
        return f"No clear difference between {names}"
    return f"The {len(ranking.order)} variants were tried under different loads, so they cannot be ranked"


def main_edge(experiment: Experiment, ranking: Ranking) -> Edge | None:
    """The best against the baseline where that is a size or the only rival, and else against the next best."""
    is_sized = len(experiment.settings) == 1 and experiment.settings[0].is_numeric
    against_baseline = [edge for edge in ranking.edges if edge.loser == experiment.baseline and is_sized]
    # With several settings, a rival that differs in a word is a choice, and one that differs in a number may be none.
    rivals = sorted(ranking.edges, key=_differences)
    return next(iter(against_baseline or rivals), None)


def inferred(experiment: Experiment) -> str:
    """What was taken to differ between the runs, in one line, with how much the ranking rests on."""
    roles = {factor.role for factor in experiment.factors}
    differences = [*map(_setting_named, experiment.settings), *(role for role in ("load", "time") if role in roles)]
    line = f"The runs differ in {listed(differences)}"
    if experiment.ranking and experiment.ranking.rests_on_one_run:
        return f"{line}, and the ranking rests on one run a side."
    return f"{line}, with repeats." if "repeat" in roles else f"{line}."


def required(experiment: Experiment) -> str:
    """Which configurations hold `objective.load`."""
    capacity = experiment.variants[0].capacity
    load = load_named(capacity, capacity.required) if capacity.required else "that load"
    if holders := [label(variant.configuration) for variant in experiment.holders]:
        return f"the objective of {load} is held by {listed(holders, _MOST_NAMED)}."
    return f"no variant {'holds' if experiment.verdict == 'fail' else 'is known to hold'} the objective of {load}."


def _differences(edge: Edge) -> tuple[int, int]:
    changed = [
        ours for (_, ours), (_, theirs) in zip(edge.winner.settings, edge.loser.settings, strict=True) if ours != theirs
    ]
    return len(changed), sum(isinstance(level, float) for level in changed)


def _setting_named(factor: Factor) -> str:
    name = " with ".join([factor.name, *factor.along])
    return f"{name} ({listed(map(spelled, factor.distinct), _MOST_NAMED + 1)})"


def _method(experiment: Experiment, ranking: Ranking) -> str:
    if ranking.edges or ranking.ties:
        return "They were compared load for load, by throughput and then by latency."
    capacities = {own: experiment.variant(own).capacity for own in ranking.field}
    tried = (
        f"{label(own)} at {load_named(capacity, capacity.levels[-1].load)}"
        for own, capacity in capacities.items()
        if capacity.levels
    )
    return f"The heaviest loads tried were: {heaviest}." if (heaviest := listed(tried)) else "Their loads are unknown."


def _verb(configuration: Configuration, plural: str, singular: str) -> str:
    return f"{label(configuration)} {plural if is_plural(configuration) else singular}"


def _advantage(experiment: Experiment, edge: Edge) -> str:
    capacity = experiment.variant(edge.winner).capacity
    if edge.measure != "goodput_per_s":
        at = f" at {load_named(capacity, edge.load)}" if edge.load and len(capacity.levels) > 1 else ""
        figures = f"{STATISTICS[edge.measure]} {number(edge.better)} ms{at}, against {number(edge.worse)} ms"
        return f"{_opening(_verb(edge.winner, 'are', 'is'), edge.winner)} quicker: {figures} for {label(edge.loser)}"
    unit = experiment.variant(edge.winner).bottleneck.unit.plural
    carries = f"{_opening(_verb(edge.winner, 'carry', 'carries'), edge.winner)} {number(edge.better)} {unit}/s"
    if not edge.factor:
        return f"{carries}, and {label(edge.loser)} none"
    if edge.factor < _TIMES_FROM:
        return f"{carries}, {percent(round(edge.factor - 1, 2))} more than {label(edge.loser)}"
    return f"{carries}, {number(edge.factor, 2)} times what {_verb(edge.loser, 'do', 'does')}"


def _opening(text: str, configuration: Configuration) -> str:
    """With a capital, unless it opens with a name that the user spelled."""
    return text if isinstance(next((level for _, level in configuration.settings), ""), str) else sentence(text)


def _holdings(experiment: Experiment, ranking: Ranking) -> str:
    """The load that each holds, where some broke."""
    variants = [experiment.variant(configuration) for configuration in ranking.field]
    if not ranking.edges or len(variants) > _MOST_NAMED or not any(variant.capacity.broke for variant in variants):
        return ""
    return f"{_opening('; '.join(filter(None, map(_holding, variants))), variants[0].configuration)}."


def _holding(variant: Variant) -> str:
    capacity, configuration = variant.capacity, variant.configuration
    holds, breaks = _verb(configuration, "hold", "holds"), "break" if is_plural(configuration) else "breaks"
    if capacity.held is None:
        return f"{label(configuration)} {breaks} at {load_named(capacity, capacity.broke)}" if capacity.broke else ""
    if capacity.broke is None:
        return f"{holds} at least {load_named(capacity, capacity.held)}"
    return f"{holds} {number(capacity.held)} and {breaks} at {number(capacity.broke)}"


def _ties(ranking: Ranking) -> Iterator[str]:
    stepped = {step.higher for step in ranking.increments if step.is_level}
    others = [tie for tie in ranking.ties if tie != ranking.best and tie not in stepped]
    if ranking.edges and others:
        yield f"Within noise of it: {listed(map(label, others), _MOST_NAMED)}."


def _increments(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """What each step up in a setting bought, unless the title has told the only one."""
    for setting in dict.fromkeys(step.setting for step in ranking.increments):
        steps = [step for step in ranking.increments if step.setting == setting and (step.edge or step.is_level)]
        if len(steps) > 1 or (steps and steps[0].edge != main_edge(experiment, ranking) and ranking.edges):
            start = level_named(setting, dict(steps[0].lower.settings)[setting] or 0.0)
            yield f"From {start}, {listed(map(_bought, steps), 2 * _MOST_NAMED)}."


def _bought(step: Increment) -> str:
    going = f"going to {spelled(dict(step.higher.settings)[step.setting] or 0.0)}"
    if not (edge := step.edge):
        return f"{going} added nothing"
    before, after = (edge.worse, edge.better) if step.paid else (edge.better, edge.worse)
    if edge.measure != "goodput_per_s":
        moved = "cut" if step.paid else "raised"
        return f"{going} {moved} {STATISTICS[edge.measure]} from {number(before)} to {number(after)} ms"
    change = percent(round(abs(after / before - 1), 2)) if before else "all its"
    return f"{going} {'added' if step.paid else 'lost'} {change} throughput"


def _effects(ranking: Ranking) -> Iterator[str]:
    if len(ranking.effects) > 1:
        first, second = ranking.effects[:2]
        moved = STATISTICS.get(first.measure, "throughput")
        yield (
            f"With all else equal, {first.setting} moves {moved} by a factor of {number(first.factor, 2)}, and "
            f"{second.setting} by {number(second.factor, 2)}."
        )


def _next_step(experiment: Experiment, ranking: Ranking) -> str:
    if not ranking.edges:
        if not ranking.ties:
            return "Run the variants under one load."
        is_strained = any(experiment.variant(tie).capacity.broke for tie in ranking.ties)
        return "" if is_strained else "Raise the load until one of them breaks, since only a limit can part them."
    if ranking.rests_on_one_run:
        return f"Repeat {label(ranking.edges[0].winner)} and {label(ranking.edges[0].loser)} before quoting the margin."
    leader = experiment.variant(ranking.edges[0].winner)
    if leader.capacity.held and not leader.capacity.above:
        return f"Try {label(leader.configuration)} under heavier loads, to find where it breaks."
    return ""


def _findings(experiment: Experiment) -> Iterator[Finding]:
    unranked = [own for ranking in experiment.rankings for own in ranking.order if own not in ranking.field]
    if ids := [run.id for own in unranked if own.is_stray for run in experiment.variant(own).runs]:
        fact = f"The name of {runs_named(ids)} lacks a setting that the others have, so it is listed and not ranked."
        yield Finding("run_not_ranked", "info", fact, todo="State its `factors` under `runs` in the manifest.")
