"""The part of the evidence that one step of load has: the service's own series, over the step's own time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from analysis.gap import Gap
from analysis.measures.faults import Fault
from analysis.measures.growth import Counters, Gauge, gauge, growth, series_for, setting
from analysis.measures.probes import is_probe
from analysis.readers.sample import Labels
from analysis.session.evidence.meanings import exporters_in
from analysis.session.evidence.pools import pool_key
from analysis.session.model import Run, Window, instance_of


@dataclass(frozen=True)
class Scope:
    """A whole run, or with `span_s` a stage of it. `completed` counts the iterations that finished in it."""

    run: Run
    faults: Sequence[Fault]
    completed: float
    per_s: float
    span_s: tuple[float, float] | None = None

    @cached_property
    def evidence(self) -> Run:
        """The run. A stage has only the series with a clock: the other evidence says nothing of one part."""
        if not self.span_s:
            return self.run
        start_s, end_s = self.span_s
        return replace(self.run, window=Window(end_s - start_s, start_s, end_s, "samples"), pairs={}, unplaced=())

    @cached_property
    def services(self) -> frozenset[str]:
        """The names of the service under test: that of the pool, else the one that answered the most requests."""
        if self.run.pool_keys:
            return frozenset(service for service, _ in self.run.pool_keys)
        answered: dict[str, float] = defaultdict(float)
        for labels, count in self.grown("server.count").items():
            answered[pool_key(labels)[0]] += count
        return frozenset(sorted(answered, key=lambda name: -answered[name])[:1])

    def is_ours(self, labels: Labels) -> bool:
        """Whether a series is the service's, and not about its own monitoring."""
        service = pool_key(labels)[0]
        is_unnamed_series = not (service or instance_of(labels))
        return not is_probe(labels) and (not self.services or service in self.services or is_unnamed_series)

    def each(self, metric: str) -> Mapping[Labels, float]:
        """What each of the service's series of a counter added for an iteration. Empty if that is unknown."""
        return {labels: amount for labels, amount in self.grown(metric).items() if self.is_ours(labels)}

    def gauge(self, metric: str) -> Gauge:
        return gauge(self.evidence, metric, self.is_ours)

    def setting(self, metric: str) -> Mapping[Labels, float]:
        return setting(self.run, metric, self.is_ours)

    def grown(self, metric: str) -> dict[Labels, float]:
        """What each series of a counter added for an iteration, whoever's it is."""
        if not self.span_s:
            found = growth(self.run, self.faults, Counters([metric]))
            if isinstance(found, Gap) and found.state == "void":
                return {}
            if not isinstance(found, Gap) and found.basis == "readings":
                return {labels: amount / self.completed for labels, amount in found.amounts[metric].items()}
        return self._by_series(metric)

    def _by_series(self, metric: str) -> dict[Labels, float]:
        """From the points inside the load. A series that is born there, as at a first error, grew from zero."""
        span_s = self.evidence.load_span_s
        exporters = exporters_in(self.run) if metric.startswith("process.") else set()
        series = [
            track
            for track in series_for(self.evidence, metric)
            if (track.source, instance_of(track.labels)) not in exporters
        ]
        inside = [(track, points) for track in series if span_s and (points := track.between(*span_s))]
        seen_s: dict[Labels, list[float]] = defaultdict(list)
        for track, points in inside:
            seen_s[(("source", track.source), *instance_of(track.labels))] += points[0][0], points[-1][0]
        grown: dict[Labels, float] = defaultdict(float)
        for track, points in inside:
            times_s = seen_s[(("source", track.source), *instance_of(track.labels))]
            first_s, last_s = min(times_s), max(times_s)
            if first_s == last_s or any(later[1] < earlier[1] for earlier, later in pairwise(points)):
                return {}
            opening = 0 if track.times_s[0] > first_s else points[0][1]
            grown[track.labels] += (points[-1][1] - opening) / (last_s - first_s) / self.per_s
        return grown


def total(amounts: Mapping[Labels, float]) -> float | None:
    """The sum, which is unknown where there is no series."""
    return sum(amounts.values()) if amounts else None
