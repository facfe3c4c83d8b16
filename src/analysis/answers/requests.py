"""What users saw, across runs: which run has most to show, and what its totals would hide."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil, isclose
from typing import NamedTuple

from analysis.formulas.histogram import GROWTH, added, percentile_ms
from analysis.measures.requests import Figures, RunRequests
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.readers.generators.report import Latency, RequestError
from analysis.store.raw.requests import BANDS_MS, SampledRequests

MOST_ROWS = 20
"""Of one run's endpoints or errors in a table. The frames have them all."""
MOST_DETAILED = 8
"""Runs whose endpoints, errors, checks and thresholds are listed."""
APDEX_MS = (500, 1500)
_NOTABLE_FAILURES = 0.01
_FAILING_SHARE, _FEWEST_FAILURES = 0.05, 5
_FLATTERING = 1.25
_UNLIKE = 1.5
_MOST_BARS = 30


class Failing(NamedTuple):
    """An endpoint that fails far more often than the run as a whole, with its commonest error."""

    run: MeasuredRun
    endpoint: Figures
    error: RequestError | None


class Bar(NamedTuple):
    from_ms: float
    to_ms: float
    succeeded: float
    failed: float


class Band(NamedTuple):
    """Requests that succeeded within a range of times; with neither end, those that failed."""

    from_ms: float | None
    to_ms: float | None
    requests: float
    share: float
    share_within: float | None
    """Of all requests, those that succeeded in less than `to_ms`."""


@dataclass(frozen=True)
class RequestsFigures:
    runs: tuple[MeasuredRun, ...]
    """Those that left their generator's results."""
    chosen: str | None = None

    @property
    def judged(self) -> list[MeasuredRun]:
        """The runs that sent requests, without the warm-ups unless there are no others."""
        sent = [run for run in self.runs if run.requests.count or run.requests.p95_ms is not None]
        return [run for run in sent if run.load.role != "warmup"] or sent

    @property
    def worst(self) -> MeasuredRun:
        """The run that failed most, or where none failed 1%, the slowest."""
        return max(self.judged or self.runs, key=_badness)

    @property
    def focus(self) -> MeasuredRun:
        """The run that is charted: the one chosen, or the worst, among those with raw samples if any has them."""
        chosen = [run for run in self.runs if run.id == self.chosen]
        sampled = [run for run in self.judged if run.requests.course]
        return max(chosen or sampled or [self.worst], key=_badness)

    @property
    def detailed(self) -> list[MeasuredRun]:
        """The runs with most to show, in their own order."""
        ranked = sorted(self.runs, key=lambda run: (run.load.role != "warmup", _badness(run)), reverse=True)
        shown = [self.focus] if self.chosen else [self.focus, *ranked[:MOST_DETAILED]]
        return [run for run in self.runs if run in shown]

    @property
    def flattered(self) -> list[MeasuredRun]:
        """Runs whose quick failures pull the median well below that of the requests that succeeded."""

        def is_flattered(seen: RunRequests) -> bool:
            if not (seen.failed_share and seen.median_ms is not None and seen.ok_median_ms):
                return False
            return seen.failed_share >= _FAILING_SHARE and seen.ok_median_ms > _FLATTERING * seen.median_ms

        return [run for run in self.judged if is_flattered(run.requests)]

    @property
    def failing(self) -> list[Failing]:
        """The highest share first."""
        found = [
            Failing(run, one, next((error for error in run.requests.errors if error.endpoint == one.name), None))
            for run in self.judged
            for one in run.requests.endpoints
            if one.failed and one.failed_share and run.requests.failed_share
            if one.failed >= _FEWEST_FAILURES and one.failed_share >= max(_FAILING_SHARE, 2 * run.requests.failed_share)
        ]
        return sorted(found, key=lambda one: -(one.endpoint.failed_share or 0))

    @property
    def before_and_after(self) -> tuple[MeasuredRun, MeasuredRun] | None:
        """A session's only two runs, where one load gave them unlike tails: probably either side of a change."""
        tails_ms = [ms for run in self.runs if run.load.role == "measured" and (ms := run.requests.p95_ms)]
        if not len(self.runs) == len(tails_ms) == 2 or max(tails_ms) < _UNLIKE * min(tails_ms):
            return None
        first, second = self.runs
        return (first, second) if first.load_level == second.load_level else None

    def of_run(self, run_id: str) -> "RequestsFigures":
        return replace(self, chosen=run_id)


@once
def figures(measured: Measurements) -> RequestsFigures:
    return RequestsFigures(tuple(run for run in measured.runs if run.evidence.report))


def _badness(run: MeasuredRun) -> tuple[float, float]:
    share, p95_ms = run.requests.failed_share, run.requests.p95_ms
    return share if share and share >= _NOTABLE_FAILURES else 0, -1 if p95_ms is None else p95_ms


def bars(sampled: SampledRequests) -> list[Bar]:
    """The latency histogram in bars that each span the same ratio. The fastest 1% share the first."""
    everything = added(sampled.histograms.values())
    floor_ms = percentile_ms(everything, 1)
    if floor_ms is None:
        return []
    first = min(number for number in everything if GROWTH ** (number + 1) >= floor_ms)
    width = ceil((max(everything) + 1 - first) / _MOST_BARS)
    counts: Counter[tuple[int, bool]] = Counter()
    for ok, histogram in sampled.histograms.items():
        for number, count in histogram.items():
            counts[max(0, number - first) // width, ok is False] += round(count)
    edges_ms = [GROWTH ** (first + n * width) for n in range((max(everything) - first) // width + 2)]
    edges_ms[0] = GROWTH ** min(everything)
    return [Bar(edges_ms[n], edges_ms[n + 1], counts[n, False], counts[n, True]) for n in range(len(edges_ms) - 1)]


def curve(latency: Latency) -> dict[str, float]:
    """The known points of the percentile curve, from the fastest request to the slowest."""
    keys = ("min", "median", "p90", "p95", "p99", "max")
    return {key: ms for key in keys if (ms := getattr(latency, f"{key}_ms")) is not None}


def successes_differ(seen: Figures) -> bool:
    """Whether a percentile of the requests that succeeded is over a tenth away from that of all."""
    everything, succeeded = curve(seen.latency), curve(seen.ok_latency)
    keys = everything.keys() & succeeded.keys() - {"min", "max"}
    return any(not isclose(everything[key], succeeded[key], rel_tol=0.1) for key in keys)


def bands(sampled: SampledRequests) -> list[Band]:
    """Up to the slowest band that has any request, and then the failures."""
    total = _banded(sampled)
    if not total:
        return []
    edges_ms, found, within = (0, *BANDS_MS, None), [], 0.0
    for n in range(max(sampled.bands, default=-1) + 1):
        count = sampled.bands.get(n, 0)
        within += count
        found.append(Band(edges_ms[n], edges_ms[n + 1], count, count / total, within / total))
    return [*found, Band(None, None, total - within, 1 - within / total, None)] if within < total else found


def apdex(sampled: SampledRequests) -> float | None:
    """(satisfied + tolerating ÷ 2) ÷ requests. A failure is neither, however quick."""
    below = [sum(count for n, count in sampled.bands.items() if n <= BANDS_MS.index(ms)) for ms in APDEX_MS]
    return sum(below) / 2 / total if (total := _banded(sampled)) else None


def _banded(sampled: SampledRequests) -> float | None:
    """How many requests the bands divide, unless the samples do not say which of the times were failures'."""
    return None if None in sampled.histograms and sampled.whole.failed != 0 else sampled.whole.count
