"""What a ranking claims, as its title: who beats whom, by how much, and in which test."""

from collections.abc import Sequence

from analysis.answers.capacity.baselines import FOLLOWS
from analysis.answers.contest import Edge
from analysis.answers.experiment.figures import Experiment, Overall
from analysis.answers.experiment.ranking import Ranking
from analysis.grouping import grouped
from analysis.measures.failures import is_over_default_limit
from analysis.measures.runs import Configuration
from analysis.phrases import counted, listed, number, percent, sentence, span
from analysis.sections.capacity.limits import load_named
from analysis.sections.labels import is_plural, label, level_named

STATISTICS = {"p95_ms": "p95", "p99_ms": "p99", "median_ms": "median", "mean_ms": "mean"}
MOST_NAMED = 4
"""A sentence with more configurations than this is a table."""
_TIMES_FROM = 1.5
"""A smaller ratio reads better as a percentage."""


def title(experiment: Experiment, ranking: Ranking) -> str:
    """`8 threads carry 30 requests/s, 2.3 times what 3 threads do`, after what sets this ranking apart from others."""
    edge = main_edge(experiment, ranking)
    claim = advantage(experiment, edge) if edge else _undecided(experiment, ranking)
    if where := among(experiment, ranking):
        return f"With {where}: {claim}"
    return opening(claim, edge.winner) if edge else sentence(claim)


def _undecided(experiment: Experiment, ranking: Ranking) -> str:
    if level := ranking.field if ranking.is_even else ranking.ties:
        is_few = len(level) < MOST_NAMED
        names = listed(label(experiment.choice_of(own)) for own in level) if is_few else f"{len(level)} variants"
        if all(ranking.contest.best(own) == 0 for own in level):
            return f"no request to {names} succeeded, so they cannot be ranked"
        is_ragged = len({ranking.contest.heaviest(own) for own in level}) > 1
        return f"no clear difference between {names}{' under the loads that they share' if is_ragged else ''}"
    if not ranking.field:
        return f"the {len(ranking.order)} variants left no figures to rank them by"
    is_known = all(map(ranking.contest.heaviest, ranking.field))
    loads = "were tried under different loads" if is_known else "are not known to have had one load"
    return f"the {len(ranking.order)} variants {loads}, so they cannot be ranked"


def among(experiment: Experiment, ranking: Ranking) -> str:
    """What sets a ranking apart from the others: its script, its conditions or its load. Empty if it is alone."""
    parts = [ranking.script] if ranking.order[0].has_scripts else []
    if any(own.script == ranking.script and own.conditions != ranking.conditions for own in experiment.rankings):
        parts += [f"no {name}" if level is None else level_named(name, level) for name, level in ranking.conditions]
    peers = [own for own in experiment.rankings if (own.script, own.conditions) == (ranking.script, ranking.conditions)]
    if any(own is not ranking and len(own.field) > 1 for own in peers):
        parts.append(shared_load(ranking) or "other loads")
    return ", ".join(parts)


def shared_load(ranking: Ranking) -> str:
    """`50 users`: the heaviest load that all of the field met. Empty if there is none, or it is unknown."""
    return load_named(ranking.contest.capacities[ranking.order[0]], ranking.load) if ranking.load else ""


def latency_named(measure: str) -> str:
    """`p95` or `Median`, as a heading opens."""
    statistic = STATISTICS[measure]
    return statistic if statistic[1:].isdecimal() else sentence(statistic)


def main_edge(experiment: Experiment, ranking: Ranking) -> Edge | None:
    """The best against the baseline where that is a size or the only rival, and else against the next best."""
    is_sized = len(ranking.choices) == 1 and ranking.choices[0].is_numeric
    against_baseline = [edge for edge in ranking.edges if edge.loser == experiment.baseline and is_sized]
    # With several settings, a rival that differs in a word is a choice, and one that differs in a number may be none.
    rivals = sorted(ranking.edges, key=_differences)
    return next(iter(against_baseline or rivals), None)


def _differences(edge: Edge) -> tuple[int, int]:
    changed = [
        ours for (_, ours), (_, theirs) in zip(edge.winner.settings, edge.loser.settings, strict=True) if ours != theirs
    ]
    return len(changed), sum(isinstance(level, float) for level in changed)


def overall_title(experiment: Experiment, overall: Overall) -> str:
    """`webflux beats mvc at 10 ms and 100 ms, with 2.5–3.6 times the throughput`."""
    winner, count = next(iter(overall.wins)), len(overall.rankings)
    edges = [ranking.edges[0] for ranking in overall.wins[winner]]
    has_tests = len({ranking.script for ranking in overall.rankings}) > 1
    conditions = "the test" if has_tests else listed(name for name, _ in overall.rankings[0].conditions)
    if 2 * (even := sum(not ranking.edges and ranking.is_decided for ranking in overall.rankings)) >= count:
        where = counted(even, "other test") if has_tests else f"{counted(even, 'other level')} of {conditions}"
        return f"{opening(_exceptions(experiment, overall.rankings), winner)}, with no clear difference in {where}"
    if len(overall.wins) > 1 and 2 * len(edges) <= count:
        bests = (f"{_leaders(experiment, won[0])} with {among(experiment, won[0])}" for won in overall.wins.values())
        return f"The best variant depends on {conditions}: {listed(bests, 3)}"
    # A test that it was not run in is none that it lost.
    entered = [ranking for ranking in overall.rankings if winner in map(experiment.choice_of, ranking.field)]
    claim = _winning(experiment, winner, entered)
    is_tallied = len(edges) < len(entered) or len(entered) >= MOST_NAMED
    if is_tallied:
        tally = f"all {len(entered)}" if len(edges) == len(entered) else f"{len(edges)} of {len(entered)}"
        claim += f" in {tally} tests" if has_tests else f" at {tally} levels of {conditions}"
    else:
        claim += f" {'in' if has_tests else 'at'} {listed(among(experiment, ranking) for ranking in entered)}"
    if others := _exceptions(experiment, [own for own in overall.rankings if own not in overall.wins[winner]]):
        return f"{claim}, {'but' if len(edges) < len(entered) else 'and'} {others}"
    factors = [edge.factor for edge in edges if edge.factor and edge.measure == "goodput_per_s"]
    is_clear = not is_tallied and len(factors) == len(entered) and not any(ranking.ties for ranking in entered)
    return f"{claim}, with {span(factors, 2)} times the throughput" if is_clear else claim


def _winning(experiment: Experiment, winner: Configuration, rankings: Sequence[Ranking]) -> str:
    """`webflux beats mvc`, or with more rivals that it is the best. A lead within noise is only a share of that."""
    rivals = {experiment.choice_of(own) for ranking in rankings for own in ranking.field} - {winner}
    if len(rivals) == 1:
        return f"{opening(verb(winner, 'beat', 'beats'), winner)} {label(rivals.pop())}"
    is_shared = any(winner in map(experiment.choice_of, ranking.ties) for ranking in rankings if ranking.edges)
    return f"{opening(verb(winner, 'are', 'is'), winner)} {'among the best' if is_shared else 'the best'}"


def _exceptions(experiment: Experiment, rankings: Sequence[Ranking]) -> str:
    """`before wins in cart`: who won these, which a tally alone would hide."""
    decided = [ranking for ranking in rankings if ranking.edges]
    wins = grouped((experiment.choice_of(ranking.edges[0].winner), ranking) for ranking in decided)

    def told(best: Configuration, won: Sequence[Ranking]) -> str:
        is_shared = any(ranking.ties for ranking in won)
        claim = verb(best, "share the lead", "shares the lead") if is_shared else verb(best, "win", "wins")
        return f"{claim} in {listed((among(experiment, ranking) for ranking in won), 2)}"

    return listed((told(best, won) for best, won in wins.items()), 2)


def _leaders(experiment: Experiment, ranking: Ranking) -> str:
    """`go`, `go or java`, or `a tie of 3`, which would be lost in a list of lists."""
    leaders = [label(experiment.choice_of(own)) for own in dict.fromkeys((ranking.edges[0].winner, *ranking.ties))]
    return " or ".join(leaders) if len(leaders) <= 2 else f"a tie of {len(leaders)}"


def verb(configuration: Configuration, plural: str, singular: str) -> str:
    return f"{label(configuration)} {plural if is_plural(configuration) else singular}"


def advantage(experiment: Experiment, edge: Edge) -> str:
    variant = experiment.variant(edge.winner)
    winner, loser = experiment.choice_of(edge.winner), experiment.choice_of(edge.loser)
    at = f" at {load_named(variant.capacity, edge.load)}" if edge.load and variant.capacity.is_ladder else ""
    if edge.measure == "failed_share":
        shares = f"{percent(edge.better)} of requests{at}, against {percent(edge.worse)}"
        return f"{verb(winner, 'fail', 'fails')} less: {shares} for {label(loser)}"
    if edge.measure != "goodput_per_s":
        figures = f"{STATISTICS[edge.measure]} {number(edge.better)} ms{at}, against {number(edge.worse)} ms"
        return f"{verb(winner, 'are', 'is')} quicker: {figures} for {label(loser)}"
    # Failures are left out, so the figure is then lower than the one that the generator printed.
    sides = (run for side in (edge.winner, edge.loser) for run in experiment.variant(side).runs)
    is_net = any(is_over_default_limit(run.requests.failed_share) for run in sides)
    unit = f"{'successful ' if is_net else ''}{variant.bottleneck.unit.plural}/s"
    carries = f"{verb(winner, 'carry', 'carries')} {number(edge.better)} {unit}"
    # A rival that did better under another load is behind by this much only here.
    if (peak_per_s := experiment.contests[edge.loser.script].best(edge.loser)) and edge.worse < FOLLOWS * peak_per_s:
        carries += at
    if not edge.factor:
        return f"{carries}, and {label(loser)} none"
    if edge.factor < _TIMES_FROM:
        return f"{carries}, {percent(round(edge.factor - 1, 2))} more than {label(loser)}"
    return f"{carries}, {number(edge.factor, 2)} times what {verb(loser, 'do', 'does')}"


def opening(text: str, configuration: Configuration) -> str:
    """With a capital, unless it opens with a name that the user spelled."""
    name, level = next(iter(configuration.settings), ("", ""))
    return text if isinstance(level, str) or len(name) == 1 else sentence(text)
