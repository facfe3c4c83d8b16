"""The time for which a JVM stood still, from its GC logs. A moment is paused once, however many lines hold it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from analysis.session.model import Run, Series

_STOPS = ("gc.pause_ms", "gc.stall_ms")
_SAME_START_S = 1
"""How far a JVM's date and uptime may drift apart between two lines."""


class _LogFile(NamedTuple):
    first_s: float
    last_s: float
    source: str
    uptime: Series | None

    @property
    def stem(self) -> str:
        """Its name without the number that rotation adds."""
        return self.source.removesuffix(".gz").rstrip(".0123456789")

    def continues(self, earlier: "_LogFile") -> bool:
        """Whether it begins after the other ended and, if both give uptimes, in the same process."""
        if self.first_s < earlier.last_s:
            return False
        if not (self.uptime and earlier.uptime):
            return True
        return abs(_started_s(self.uptime, 0) - _started_s(earlier.uptime, -1)) <= _SAME_START_S


class GcLog(NamedTuple):
    """The log of one JVM, which may have been rotated into several files."""

    run: Run
    sources: Sequence[str]

    def series_of(self, *metrics: str) -> list[Series]:
        return [series for series in self.run.series if series.metric in metrics and series.source in self.sources]

    def stopped_share(self, start_s: float, end_s: float) -> float:
        """The part of this time that a pause or a stall covers. Each is logged as it ends."""
        stops = (
            (time_s - ms / 1000, time_s)
            for series in self.series_of(*_STOPS)
            for time_s, ms in series.between(start_s, series.times_s[-1])
        )
        return _covered_s(stops, start_s, end_s) / (end_s - start_s)


def gc_logs(run: Run) -> list[GcLog]:
    """One for each JVM. A rotated log's files follow each other in time, and those of replicas overlap."""
    chains: list[list[_LogFile]] = []
    for file in sorted(_files(run)):
        if continued := [chain for chain in chains if file.continues(chain[-1])]:
            max(continued, key=lambda chain: chain[-1].stem == file.stem).append(file)
        else:
            chains.append([file])
    return [GcLog(run, [file.source for file in chain]) for chain in chains]


def _files(run: Run) -> Iterable[_LogFile]:
    stops = [series for series in run.series if series.metric in _STOPS]
    uptimes = {series.source: series for series in run.series_of("gc.uptime_s")}
    for source in {series.source for series in stops}:
        ends_s = [series.times_s[end] for series in stops if series.source == source for end in (0, -1)]
        yield _LogFile(min(ends_s), max(ends_s), source, uptimes.get(source))


def _started_s(uptime: Series, index: int) -> float:
    return uptime.times_s[index] - (uptime.values[index] or 0)


def _covered_s(spans_s: Iterable[tuple[float, float]], start_s: float, end_s: float) -> float:
    """The length of their union between two times: 1 to 3 and 2 to 4 cover 3."""
    covered_s, reached_s = 0.0, start_s
    for from_s, until_s in sorted(spans_s):
        covered_s += max(0, min(until_s, end_s) - max(from_s, reached_s))
        reached_s = max(reached_s, until_s)
    return covered_s
