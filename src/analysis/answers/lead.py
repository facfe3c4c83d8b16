"""Which answer a session leads with. It follows the folder: what was tried, and what was measured."""

from typing import Literal

from analysis.answers.bottleneck import figures as bottleneck_answer
from analysis.answers.capacity import figures as capacity_answer
from analysis.answers.experiment import figures as experiment_answer
from analysis.answers.history import figures as history_answer
from analysis.answers.load import figures as load_answer
from analysis.answers.pool import figures as pool_answer
from analysis.answers.timeline.episodes import disturbed_runs
from analysis.measures.runs import Measurements

Lead = Literal["verdict", "history", "experiment", "bottleneck", "pool", "capacity", "timeline", "requests"]
"""`verdict` is why the runs failed or cannot be judged. The others are topics."""

_NEAR_HEADROOM = 0.5
"""A pool that is two thirds busy has begun to queue. With more room than that, it is no part of the story."""


def lead_of(measured: Measurements) -> Lead:
    """A history's changes, N/W against demand for one load, a ranking, a cause or a capacity, else what users saw."""
    if history_answer.figures(measured).series:
        return "history"
    load, capacity = load_answer.figures(measured), capacity_answer.figures(measured)
    cause, margin = bottleneck_answer.figures(measured), pool_answer.figures(measured).margin
    is_overload = load.decision.cause in ("passed", "too_few", "none_carried")
    is_tight = bool(margin and margin.least_headroom < _NEAR_HEADROOM) and is_overload and not capacity.is_ladder
    is_pools = cause.resource in ("pool", "none", "unknown") and "pool" not in cause.victims
    # A few runs at other settings beside many repeats are a post-mortem's side trials.
    is_mostly_baseline = 2 * sum(run.configuration == measured.baseline for run in measured.runs) > len(measured.runs)
    if is_tight and is_pools and is_mostly_baseline:
        return "pool"
    if _is_ranking_the_news(measured):
        return "experiment"
    if any(run.requests.out_of_sockets for run in measured.runs if run.id in load.decision.runs):
        return "verdict"
    is_systems = cause.resource not in ("none", "unknown", "load_generator")
    disturbed = {run: own for run, own in disturbed_runs(measured).items() if own.is_measured}
    with_a_say = {run for run, own in disturbed.items() if own.may_decide}
    is_explained = load.verdict == "pass" or (not cause.confirmed and with_a_say >= set(load.decision.runs))
    # One run's episode is no answer for a folder of several tests.
    is_widespread = 2 * len(disturbed) >= len({(run.configuration, run.load_level) for run in measured.runs})
    if (
        disturbed
        and is_explained
        and (is_widespread or load.verdict != "pass")
        and not (capacity.is_ladder and capacity.breaking)
    ):
        return "timeline"
    if cause.confirmed and (is_systems or (cause.resource == "load_generator" and capacity.is_ladder)):
        return "bottleneck"
    broken = {step.run for step in capacity.steps if step.holds is False}
    is_all_well = is_mostly_baseline and not load.decision.runs
    tells_all = (capacity.breaking or is_all_well) and broken >= set(load.decision.runs)
    if capacity.is_ladder and capacity.held and (capacity.verdict or tells_all):
        return "capacity"
    if is_tight:
        return "bottleneck"
    is_timed = any(run.requests.p95_ms is not None or run.requests.count for run in measured.runs)
    return "requests" if load.verdict == "pass" and is_timed else "verdict"


def _is_ranking_the_news(measured: Measurements) -> bool:
    """Variants that tell little hide neither a failure nor where the main ladder broke."""
    experiment, capacity = experiment_answer.figures(measured), capacity_answer.figures(measured)
    if not ((ranking := experiment.ranking) and ranking.is_decided):
        return False
    is_aside = measured.baseline not in ranking.order or (measured.baseline.is_stray and not ranking.is_parted)
    if is_aside and not experiment.overall and capacity.is_ladder and capacity.breaking:
        return False
    is_tied = bool(ranking.ties) and not all(run.requests.failed_share == 1 for run in measured.runs)
    is_telling = (ranking.is_parted or is_tied) and experiment.ranks_most_runs
    return is_telling or (ranking.is_parted and load_answer.figures(measured).verdict == "pass")
