"""An experiment's ranking in sentences."""

from collections.abc import Iterator, Sequence

from analysis.answers.capacity.figures import Capacity
from analysis.answers.experiment.figures import Experiment, Variant
from analysis.answers.experiment.ranking import Increment, Ranking
from analysis.finding import Finding
from analysis.formulas.noise import NEVER_NOISE
from analysis.formulas.path_columns import spelled
from analysis.measures.runs import Configuration, Factor
from analysis.phrases import listed, number, percent, runs_named, sentence, span
from analysis.sections.capacity.limits import load_named
from analysis.sections.experiment.claims import (
    MOST_NAMED,
    STATISTICS,
    advantage,
    among,
    main_edge,
    opening,
    overall_title,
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
        claim, answer = overall_title(experiment, overall), [f"{title(experiment, own)}." for own in told]
    else:
        told = (ranking, *[other for other in others if other is not ranking][:1])
        claim = title(experiment, ranking)
        answer = [*_support(experiment, ranking), *(f"{title(experiment, other)}." for other in told[1:])]
    notes = [f"{title(experiment, other)}." for other in others if other not in told]
    return Words(
        known=True,
        title=claim,
        answer=" ".join(answer),
        todo=_next_step(experiment, ranking),
        notes=(*notes, *_left_out(experiment, ranking)),
        findings=tuple(_findings(experiment)),
    )


def inferred(experiment: Experiment) -> str:
    """What was taken to differ between the runs, in one line, with how much the ranking rests on."""
    roles = {factor.role for factor in experiment.factors}
    differences = [*map(_setting_named, experiment.settings), *(role for role in ("load", "time") if role in roles)]
    line = f"The runs differ in {listed(differences)}"
    if conditions := [factor.name for factor in experiment.settings if factor.is_condition]:
        return f"{line}, and are ranked separately for each value of {listed(conditions)}."
    if experiment.ranking and experiment.ranking.rests_on_one_run:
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
    parts = [
        _holdings(experiment, ranking),
        *_ties(ranking),
        *_increments(experiment, ranking),
        *_effects(experiment, ranking),
    ]
    return [*_objection(experiment, ranking), *(list(filter(None, parts)) or _method(experiment, ranking))]


def _objection(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    edge = main_edge(experiment, ranking)
    if edge and (against := experiment.contests[ranking.script].objection(edge)):
        yield f"But {advantage(experiment, against)}."


def _left_out(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """The runs and the loads that had no say in the ranking."""
    contest, ranked = experiment.contests[ranking.script], set(experiment.points["run"])
    measured = [run for variant in experiment.variants for run in variant.runs if run.load.role == "measured"]
    if ids := [run.id for run in measured if run.id not in ranked]:
        yield f"Left out for a cold start, a fault, a load generator that broke or an unknown load: {runs_named(ids)}."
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
    contest, capacity = experiment.contests[ranking.script], experiment.variant(ranking.order[0]).capacity
    heaviest = {own: load for own in ranking.field if (load := contest.heaviest(own))}
    if ranking.is_even:
        at = f"At {load_named(capacity, ranking.load)}, " if ranking.load else ""
        is_failing = ranking.level is not None and any(contest.fails_often(own, ranking.level) for own in ranking.field)
        why = "which noise or quick failures could explain" if is_failing else "which is within the noise between runs"
        yield sentence(f"{at}{listed(_ranges(experiment, ranking))}, {why}.")
    elif len(ranking.edges) > 1:
        yield f"Against the last of them, {advantage(experiment, ranking.edges[-1])}."
        return
    elif (ranking.edges or ranking.ties) and not heaviest:
        yield "The files do not show their loads, so the ranking holds only if those were the same."
    elif ranking.edges or ranking.ties:
        yield from _latencies(experiment, ranking)
    elif not heaviest:
        yield "Their loads are unknown."
    if len(set(heaviest.values())) > 1 or (heaviest and ranking.level is None):
        tried = (f"{load_named(capacity, load)} for {label(own)}" for own, load in heaviest.items())
        yield f"The heaviest loads tried were {listed(tried)}."


def _latencies(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """The two sides' times beside each other, less the one that the title has."""
    edge, contest = main_edge(experiment, ranking), experiment.contests[ranking.script]
    sides = (edge.winner, edge.loser) if edge else ranking.ties[:2]
    pairs = []
    for level in contest.shared_levels(*sides)[:1]:
        for measure in contest.latencies:
            ours, theirs = (contest.mean(side, measure, level) for side in sides)
            if ours is not None and theirs is not None and not (edge and edge.measure == measure):
                pairs.append(f"{STATISTICS[measure]} latency was {number(ours)} ms against {number(theirs)} ms")
    first, second = (label(experiment.choice_of(side)) for side in sides)
    if pairs:
        yield f"For {first} against {second}, {listed(pairs)}."
    else:
        yield "They were compared under the same load."


def _ranges(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """Each measure over the field, at the heaviest load that all share."""
    points = experiment.points
    rows = points[points["configuration"].isin(map(str, ranking.field)) & (points["level"] == ranking.level)]
    if len(rates := rows["goodput_per_s"].dropna()):
        yield f"throughput was {span(rates)}/s"
    for measure in experiment.contests[ranking.script].latencies:
        if len(times_ms := rows[measure].dropna()):
            yield f"{STATISTICS[measure]} latency was {span(times_ms)} ms"
    if len(shares := rows["failed_share"].dropna()):
        yield f"{span(100 * shares, 2)}% of requests failed"


def _loads_named(variant: Variant, loads: Sequence[float]) -> str:
    heaviest = load_named(variant.capacity, loads[-1])
    if len(loads) > MOST_NAMED:
        return f"{len(loads)} loads from {number(loads[0])} to {heaviest}"
    return listed([*map(number, loads[:-1]), heaviest])


def _holdings(experiment: Experiment, ranking: Ranking) -> str:
    """The load that each holds, where some broke and they differ."""
    variants = [experiment.variant(configuration) for configuration in ranking.field]
    # Looping users break only against a lighter load, so one load alone is not known to hold as a ladder's does.
    variants = [own for own in variants if own.capacity.is_ladder or own.capacity.broke or own.capacity.unit != "users"]
    brackets = {(variant.capacity.held, variant.capacity.broke) for variant in variants}
    if not ranking.edges or len(variants) > MOST_NAMED or len(brackets) < 2 or not any(broke for _, broke in brackets):
        return ""
    holdings = (_holding(experiment.choice_of(own.configuration), own.capacity) for own in variants)
    return f"{opening('; '.join(filter(None, holdings)), variants[0].configuration)}."


def _holding(configuration: Configuration, capacity: Capacity) -> str:
    holds, breaks = verb(configuration, "hold", "holds"), "break" if is_plural(configuration) else "breaks"
    if capacity.held is None:
        return f"{label(configuration)} {breaks} at {load_named(capacity, capacity.broke)}" if capacity.broke else ""
    if capacity.broke is None:
        return f"{holds} at least {load_named(capacity, capacity.held)}"
    return f"{holds} {number(capacity.held)} and {breaks} at {number(capacity.broke)}"


def _ties(ranking: Ranking) -> Iterator[str]:
    stepped = {step.higher for step in ranking.increments if step.is_level}
    others = [tie for tie in ranking.ties if tie != ranking.best and tie not in stepped]
    if ranking.edges and others:
        yield f"Within noise of it: {listed(map(label, others), MOST_NAMED)}."


def _increments(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """What each step up in a setting bought, unless the title has told the only one."""
    for setting in dict.fromkeys(step.setting for step in ranking.increments):
        steps = [step for step in ranking.increments if step.setting == setting and (step.edge or step.is_level)]
        if len(steps) > 1 or (steps and steps[0].edge != main_edge(experiment, ranking) and ranking.edges):
            yield f"Going {listed(map(_bought, steps), 2 * MOST_NAMED)}."


def _bought(step: Increment) -> str:
    lower, higher = (dict(side.settings)[step.setting] or 0.0 for side in (step.lower, step.higher))
    going = f"from {level_named(step.setting, lower)} to {spelled(higher)}"
    if not (edge := step.edge):
        return f"{going} added nothing"
    before, after = (edge.worse, edge.better) if step.paid else (edge.better, edge.worse)
    if edge.measure == "failed_share":
        return f"{going} took failures from {percent(before)} to {percent(after)}"
    if edge.measure != "goodput_per_s":
        moved = "cut" if step.paid else "raised"
        return f"{going} {moved} the {STATISTICS[edge.measure]} from {number(before)} to {number(after)} ms"
    change = percent(round(abs(after / before - 1), 2)) if before else "all its"
    return f"{going} {'added' if step.paid else 'lost'} {change} throughput"


def _effects(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    if len(ranking.effects) > 1:
        first, second = ranking.effects[:2]
        called = {factor.name: _choice_named(factor) for factor in experiment.settings}
        yield (
            f"With all else equal, {called[first.setting]} moves {STATISTICS.get(first.measure, 'throughput')} by a "
            f"factor of {number(first.factor, 2)}, and {called[second.setting]} by {number(second.factor, 2)}."
        )


def _choice_named(factor: Factor) -> str:
    if not factor.name.startswith("variant"):
        return factor.name
    return f"the choice of {listed(map(spelled, factor.distinct), MOST_NAMED, last='or')}"


def _next_step(experiment: Experiment, ranking: Ranking) -> str:
    if not ranking.edges:
        if not ranking.ties:
            return "Run the variants under one load."
        is_strained = any(experiment.variant(tie).capacity.broke for tie in ranking.ties)
        return "" if is_strained else "Raise the load until one of them breaks, since only a limit can part them."
    if (edge := main_edge(experiment, ranking)) and edge.runs == 1 and edge.factor and edge.factor < NEVER_NOISE:
        winner, loser = (label(experiment.choice_of(side)) for side in (edge.winner, edge.loser))
        return f"Repeat {winner} and {loser} before quoting the margin."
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
    unranked = [own for ranking in experiment.rankings for own in ranking.order if own not in ranking.field]
    if ids := [run.id for own in unranked if own.is_stray for run in experiment.variant(own).runs]:
        fact = f"The name of {runs_named(ids)} lacks a setting that the others have, so it is listed and not ranked."
        yield Finding("run_not_ranked", "warning", fact, todo="State its `factors` under `runs` in the manifest.")
