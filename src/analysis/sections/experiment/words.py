"""An experiment's ranking in sentences."""

from collections.abc import Iterator, Sequence

from analysis.answers.capacity.figures import Capacity
from analysis.answers.experiment.effects import Increment, effects, increments
from analysis.answers.experiment.figures import Experiment, Variant
from analysis.answers.experiment.ranking import Ranking
from analysis.answers.points import Measure
from analysis.finding import Finding
from analysis.formulas.noise import NEVER_NOISE
from analysis.formulas.path_columns import spelled
from analysis.measures.runs import Configuration, Factor
from analysis.phrases import listed, number, percent, percent_span, runs_named, sentence, span
from analysis.sections.capacity.limits import load_named
from analysis.sections.experiment.claims import (
    MOST_NAMED,
    STATISTICS,
    advantage,
    among,
    main_edge,
    opening,
    overall_title,
    shared_load,
    title,
    verb,
)
from analysis.sections.labels import is_plural, label, level_named
from analysis.sections.words import Words


def tell(experiment: Experiment) -> Words:
    if not (ranking := experiment.ranking):
        why = "No two runs of one script differ in a setting."
        return Words(known=False, title="There is no experiment", answer=why)
    others = [other for other in experiment.rankings if len(other.field) > 1]
    if overall := experiment.overall:
        told = overall.rankings[: MOST_NAMED - 1]
        claim, answer = overall_title(experiment, overall), [_in_brief(experiment, own) for own in told]
    else:
        told = (ranking, *[other for other in others if other is not ranking][:1])
        claim = title(experiment, ranking)
        answer = [*_support(experiment, ranking), *(_in_brief(experiment, other) for other in told[1:])]
    notes = [_in_brief(experiment, other) for other in others if other not in told]
    return Words(
        known=True,
        title=claim,
        answer=" ".join(answer),
        todo=_next_step(experiment, ranking),
        notes=(*notes, *_left_out(experiment, ranking)),
        findings=tuple(_findings(experiment)),
    )


def _in_brief(experiment: Experiment, ranking: Ranking) -> str:
    """Its title, with those that came too close to the best to be named in it."""
    told, best = title(experiment, ranking), ranking.best
    close = [label(experiment.choice_of(tie)) for tie in ranking.ties if tie != best]
    if not (best and ranking.edges and close):
        return f"{told}."
    return f"{told}; {verb(experiment.choice_of(best), 'tie', 'ties')} with {listed(close, MOST_NAMED)}."


def inferred(experiment: Experiment) -> str:
    """What was taken to differ between the runs, in one line, with how much the ranking rests on."""
    roles = {factor.role for factor in experiment.factors}
    differences = [*map(_setting_named, experiment.settings), *(role for role in ("load", "time") if role in roles)]
    line = f"The runs differ in {listed(differences)}"
    if conditions := [factor.name for factor in experiment.settings if factor.is_condition]:
        return f"{line}, and are ranked separately for each value of {listed(conditions)}."
    if (ranking := experiment.ranking) and ranking.edges and ranking.edges[0].runs == 1:
        return f"{line}, and the ranking rests on one run a side."
    return f"{line}, with repeats." if "repeat" in roles else f"{line}."


def required(experiment: Experiment) -> str:
    """Which configurations hold `objective.load`."""
    capacity = experiment.variants[0].capacity
    load = load_named(capacity, capacity.required) if capacity.required else "that load"
    if holders := [label(variant.configuration) for variant in experiment.holders]:
        return f"the objective of {load} is held by {listed(holders, MOST_NAMED)}."
    return f"no variant {'holds' if experiment.verdict == 'fail' else 'is known to hold'} the objective of {load}."


def _setting_named(factor: Factor) -> str:
    along = f", each with its own “{listed(factor.along)}”" if factor.along else ""
    name = "variant" if factor.name.startswith("variant ") else factor.name
    return f"{name} ({listed(map(spelled, factor.distinct), MOST_NAMED + 1)}{along})"


def _support(experiment: Experiment, ranking: Ranking) -> list[str]:
    edge = main_edge(experiment, ranking)
    against = ranking.contest.objection(edge) if edge else None
    objection = [f"On the other hand, {advantage(experiment, against)}."] if against else []
    parts = [*_holdings(experiment, ranking), *_settings(experiment, ranking), *_effects(ranking)]
    return [*objection, *(parts or _method(experiment, ranking))]


def _left_out(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """The runs and the loads that had no say in the ranking."""
    contest, ranked = ranking.contest, {point.step.run for point in experiment.points}
    measured = [run for variant in experiment.variants for run in variant.runs if run.load.role == "measured"]
    if ids := [run.id for run in measured if run.id not in ranked]:
        yield f"Left out as cold, disturbed, cut short, too small or of unknown load: {runs_named(ids)}."
    lone = {own: contest.unmatched_loads(own, ranking.field) for own in ranking.field if ranking.level is not None}
    named = [f"{label(own)} at {_loads_named(experiment.variant(own), loads)}" for own, loads in lone.items() if loads]
    alone = [
        f"{label(experiment.choice_of(own.order[0]))} with {among(experiment, own) or 'its own load'}"
        for own in experiment.rankings
        if len(own.order) == 1
    ]
    if alone:
        yield f"No other variant was tried alike, so these are not ranked: {'; '.join(alone)}."
    if named:
        yield f"These loads have no comparable run of another variant: {'; '.join(named[: 2 * MOST_NAMED])}."


def _method(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """What was compared, and how far each was pushed where that differs."""
    contest, capacity = ranking.contest, experiment.variant(ranking.order[0]).capacity
    heaviest = {own: load for own in ranking.field if (load := contest.heaviest(own))}
    if ranking.is_even:
        at = f"At {shared_load(ranking)}, " if ranking.load else ""
        is_failing = any(contest.fails_often(own, ranking.level) for own in ranking.field)
        why = "which noise or quick failures could explain" if is_failing else "which is within the noise between runs"
        yield sentence(f"{at}{listed(_ranges(ranking))}, {why}.")
    elif len(ranking.edges) > 1:
        yield f"Against the last in the ranking, {advantage(experiment, ranking.edges[-1])}."
        return
    elif (ranking.edges or ranking.ties) and not heaviest:
        yield "The files do not show their loads, so the ranking holds only if those were the same."
    elif ranking.edges or ranking.ties:
        yield _latencies(experiment, ranking)
    elif not heaviest:
        yield "Their loads are unknown."
    if len(set(heaviest.values())) > 1 or (heaviest and ranking.level is None):
        tried = (f"{load_named(capacity, load)} for {label(own)}" for own, load in heaviest.items())
        yield f"The heaviest loads tried were {listed(tried)}."


def _latencies(experiment: Experiment, ranking: Ranking) -> str:
    """The two sides' times beside each other, less the one that the title has."""
    edge, contest = main_edge(experiment, ranking), ranking.contest
    sides = (edge.winner, edge.loser) if edge else ranking.ties[:2]
    pairs = []
    for measure in contest.latencies:
        ours, theirs = (contest.mean(side, measure, contest.heaviest_shared(*sides)) for side in sides)
        if ours is not None and theirs is not None and not (edge and edge.measure == measure):
            pairs.append(f"{STATISTICS[measure]} latency was {number(ours)} ms against {number(theirs)} ms")
    first, second = (label(experiment.choice_of(side)) for side in sides)
    return f"For {first} against {second}, {listed(pairs)}." if pairs else "They were compared under the same load."


def _ranges(ranking: Ranking) -> Iterator[str]:
    """Each measure over the field, at the heaviest load that all share."""

    def values(measure: Measure) -> list[float]:
        return [value for own in ranking.field for value in ranking.contest.values(own, measure, ranking.level)]

    if rates := values("goodput_per_s"):
        yield f"throughput was {span(rates)}/s"
    for measure in filter(values, ranking.contest.latencies):
        yield f"{STATISTICS[measure]} latency was {span(values(measure))} ms"
    if shares := values("failed_share"):
        yield f"{percent_span(shares)} of requests failed"


def _loads_named(variant: Variant, loads: Sequence[float]) -> str:
    heaviest = load_named(variant.capacity, loads[-1])
    if len(loads) > MOST_NAMED:
        return f"{len(loads)} loads from {number(loads[0])} to {heaviest}"
    return listed([*map(number, loads[:-1]), heaviest])


def _holdings(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """The load that each holds, where some broke and they differ."""
    variants = [experiment.variant(configuration) for configuration in ranking.field]
    # Looping users break only against a lighter load, so one load alone is not known to hold as a ladder's does.
    variants = [
        own for own in variants if own.capacity.is_ladder or own.capacity.breaking or own.capacity.unit != "users"
    ]
    brackets = {(variant.capacity.held, variant.capacity.broke) for variant in variants}
    is_strained = any(variant.capacity.breaking for variant in variants)
    if ranking.edges and len(variants) <= MOST_NAMED and len(brackets) > 1 and is_strained:
        holdings = (_holding(experiment.choice_of(own.configuration), own.capacity) for own in variants)
        yield f"{opening('; '.join(filter(None, holdings)), variants[0].configuration)}."


def _holding(configuration: Configuration, capacity: Capacity) -> str:
    holds, breaks = verb(configuration, "hold", "holds"), "break" if is_plural(configuration) else "breaks"
    if capacity.failing_at_any_load:
        return f"{verb(configuration, 'fail', 'fails')} at every load"
    if capacity.held is None:
        return f"{label(configuration)} {breaks} at {load_named(capacity, capacity.broke)}" if capacity.broke else ""
    if capacity.broke is None:
        return f"{holds} at least {load_named(capacity, capacity.held)}"
    return f"{holds} {number(capacity.held)} and {breaks} at {number(capacity.broke)}"


def _settings(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """The leader's ties, and what each step up in a setting bought, unless the title has told the only one."""
    by_setting = {setting.name: list(increments(ranking, setting)) for setting in ranking.choices}
    told = {ranking.best, *(step.higher for steps in by_setting.values() for step in steps if not step.edge)}
    if ranking.edges and (others := [tie for tie in ranking.ties if tie not in told]):
        best = label(ranking.edges[0].winner)
        yield f"The gap between {best} and {listed(map(label, others), MOST_NAMED, last='or')} is within noise."
    for setting, steps in by_setting.items():
        if len(steps) > 1 or (steps and steps[0].edge != main_edge(experiment, ranking) and ranking.edges):
            # A step may buy far less with the other settings at other levels.
            rest = tuple(own for own in experiment.choice_of(steps[0].lower).settings if own[0] != setting)
            going = f"With {label(Configuration(settings=rest))}, going" if any(dict(rest).values()) else "Going"
            yield f"{going} {listed((_bought(setting, step) for step in steps), 2 * MOST_NAMED)}."


def _bought(setting: str, step: Increment) -> str:
    lower, higher = (dict(side.settings)[setting] or 0.0 for side in (step.lower, step.higher))
    going = f"from {level_named(setting, lower)} to {spelled(higher)}"
    if not (edge := step.edge):
        return f"{going} made no clear difference"
    has_paid = edge.winner == step.higher
    before, after = (edge.worse, edge.better) if has_paid else (edge.better, edge.worse)
    if edge.measure == "failed_share":
        return f"{going} took failures from {percent(before)} to {percent(after)}"
    if edge.measure != "goodput_per_s":
        moved = "cut" if has_paid else "raised"
        return f"{going} {moved} the {STATISTICS[edge.measure]} from {number(before)} to {number(after)} ms"
    change = percent(round(abs(after / before - 1), 2)) if before else "all its"
    return f"{going} {'added' if has_paid else 'lost'} {change} throughput"


def _effects(ranking: Ranking) -> Iterator[str]:
    if len(found := effects(ranking)) > 1:
        first, second = found[:2]
        yield (
            f"With all else equal, {_choice_named(first.setting)} moves {STATISTICS.get(first.measure, 'throughput')} "
            f"by a factor of {span(first.factors, 2)}, and {_choice_named(second.setting)} by "
            f"{span(second.factors, 2)}."
        )


def _choice_named(factor: Factor) -> str:
    if not factor.name.startswith("variant"):
        return factor.name
    return f"the choice of {listed(map(spelled, factor.distinct), MOST_NAMED, last='or')}"


def _next_step(experiment: Experiment, ranking: Ranking) -> str:
    if not ranking.edges:
        if not ranking.ties:
            return "Run the variants under one load."
        is_strained = any(experiment.variant(tie).capacity.breaking for tie in ranking.ties)
        return "" if is_strained else "Raise the load until one of them breaks, since only a limit can part them."
    if (edge := main_edge(experiment, ranking)) and edge.runs == 1 and edge.factor and edge.factor < NEVER_NOISE:
        winner, loser = (label(experiment.choice_of(side)) for side in (edge.winner, edge.loser))
        return f"To be sure of the margin, repeat {winner} and {loser}."
    leader = experiment.variant(ranking.edges[0].winner)
    if leader.capacity.held and not leader.capacity.above:
        return f"Try {label(leader.configuration)} under heavier loads, to find where it breaks."
    return ""


def _findings(experiment: Experiment) -> Iterator[Finding]:
    if strangers := experiment.with_other_endpoints:
        fact = (
            f"{sentence(listed(map(label, strangers), MOST_NAMED))} shared no endpoint with the leader, so the "
            "ranking compares different requests."
        )
        yield Finding("other_endpoints", "warning", fact, todo="Check that those requests do the same work.")
    rankings = (ranking for ranking in experiment.rankings if ranking.field)
    unranked = [own for ranking in rankings for own in ranking.order if own not in ranking.field]
    if ids := [run.id for own in unranked if own.is_stray for run in experiment.variant(own).runs]:
        fact = f"The ranking leaves out {runs_named(ids)}, for want of a setting that the other names have."
        yield Finding("run_not_ranked", "warning", fact, todo="State the `factors` under `runs` in the manifest.")
