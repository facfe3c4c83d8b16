"""What became of throughput when the folder's runs changed a resource's size, and nothing else."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from analysis.answers.contest import contests
from analysis.measures.resources.resource import Name
from analysis.measures.runs import Configuration, Measurements


class Trial(NamedTuple):
    """Two sizes under one load, which the smaller could not carry."""

    resource: Name
    smaller: float
    larger: float
    smaller_per_s: float
    larger_per_s: float
    followed: bool
    """Throughput rose with the size. Otherwise it did not, and the larger broke too."""


class Larger(NamedTuple):
    """A larger size that the folder holds runs of."""

    resource: Name
    size: float
    held: float | None
    """The heaviest load that it held."""


def larger_sizes(measured: Measurements, configuration: Configuration) -> tuple[Larger, ...]:
    """For each resource, the smallest first."""
    capacities = contests(measured)[configuration.script].capacities
    return tuple(
        Larger(resource, level, capacities[rivals[level]].held)
        for resource, size, rivals in _sizes(measured, configuration)
        for level in sorted(rivals)
        if level > size
    )


def trials_of(measured: Measurements, configuration: Configuration) -> tuple[Trial, ...]:
    """For each resource, the trial nearest to this configuration's size: the next size up, else the one below."""
    contest = contests(measured)[configuration.script]
    nearest: dict[Name, Trial] = {}
    for resource, size, rivals in _sizes(measured, configuration):
        above, below = sorted(level for level in rivals if level > size), [level for level in rivals if level < size]
        for low, high in [*((size, level) for level in above), *([(max(below), size)] if below else [])]:
            small, large = rivals[low], rivals[high]
            breaking = contest.capacities[small].breaking
            shared = contest.shared_levels(small, large)[:1]
            if not (breaking and shared) or (load := contest.load(shared[0])) is None or load < breaking.load:
                continue
            rates = [contest.mean(side, "goodput_per_s", shared[0]) for side in (small, large)]
            edge, larger_breaking = contest.edge(small, large), contest.capacities[large].breaking
            followed = edge is not None and edge.winner == large and edge.measure == "goodput_per_s"
            broke_too = larger_breaking is not None and larger_breaking.load <= load
            is_futile = broke_too and not (edge and edge.winner == large)
            if rates[0] and rates[1] and (followed or is_futile):
                nearest.setdefault(resource, Trial(resource, low, high, rates[0], rates[1], followed))
    return tuple(nearest.values())


def _sizes(measured: Measurements, own: Configuration) -> Iterator[tuple[Name, float, dict[float, Configuration]]]:
    """Each resource whose size varies, its size here, and by size the configurations that differ in nothing else."""
    levels = dict(own.settings)
    for factor in measured.factors:
        if factor.resource and isinstance(size := levels.get(factor.name), float):
            rivals = {
                level: other
                for other in contests(measured)[own.script].capacities
                if other.script == own.script and isinstance(level := dict(other.settings)[factor.name], float)
                if dict(other.settings) | {factor.name: size} == levels
            }
            yield cast(Name, factor.resource), size, rivals
