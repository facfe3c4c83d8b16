"""What users saw, across runs: which run has most to show, and what its totals would hide."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from operator import itemgetter
from typing import Literal, NamedTuple, get_args

from analysis.answers.experiment import figures as experiment_answer
from analysis.formulas.histogram import GROWTH, added, percentile_ms
from analysis.formulas.noise import NEVER_NOISE
from analysis.measures.alike import repeats, split
from analysis.measures.failures import ALL_FAILED
from analysis.measures.requests import Figures, RunRequests
from analysis.measures.runs import MeasuredRun, Measurements, once
from analysis.readers.generators.report import Latency, RequestError
from analysis.store.raw.requests import BANDS_MS, SampledRequests

Statistic = Literal["p95_ms", "p99_ms", "mean_ms", "median_ms"]

MOST_ROWS = 20
"""Of one run's endpoints or errors in a table. The frames have them all."""
MOST_DETAILED = 8
"""Runs whose endpoints, errors, checks and thresholds are listed."""
APDEX_MS = (500, 1500)
"""Apdex's limits for a satisfied and a tolerating user, as JMeter's report has them."""
_NOTABLE_FAILURES = 0.01
"""Fewer failures than the default limit do not make a run the worst."""
_FAILING_SHARE, _FEWEST_FAILURES = 0.05, 5
"""Below either, an endpoint's failures may be strays."""
_FLATTERING = 1.25
"""Medians that differ by less than a quarter tell a reader the same."""
_UNLIKE = 1.5
"""Repeats of one load seldom differ by half in their p95."""
_ROUNDED_MS = 2
"""Some tools give whole milliseconds, so a ratio to a shorter time says little."""
_MOST_BARS = 30


class Failing(NamedTuple):
    """An endpoint that fails far more often than the run as a whole, with its commonest error."""

    run: MeasuredRun
    endpoint: Figures
    share: float
    error: RequestError | None


class Bar(NamedTuple):
    from_ms: float
    to_ms: float
    succeeded: float
    failed: float


@dataclass(frozen=True)
class RequestsFigures:
    runs: tuple[MeasuredRun, ...]
    """Those that left their generator's results."""
    are_unranked: bool = False
    """Most are of configurations that could not be set against another."""
    chosen: str | None = None

    @property
    def judged(self) -> list[MeasuredRun]:
        """The runs that sent requests, without the warm-ups unless there are no others."""
        sent = [run for run in self.runs if run.requests.count or run.requests.p95_ms is not None]
        return [run for run in sent if run.load.role != "warmup"] or sent

    @property
    def worst(self) -> MeasuredRun:
        """The run that failed most, or where none failed 1%, the slowest. One that met a fault comes last."""
        return max([run for run in self.judged if not run.load.faults] or self.judged or self.runs, key=_badness)

    @property
    def side_by_side(self) -> list[MeasuredRun]:
        """The worst run of each configuration, the worst first. Empty if there is one, or they are ranked."""
        worst = [max(own, key=_badness) for own in split(self.judged, lambda run: run.configuration).values()]
        return sorted(worst, key=_badness, reverse=True) if self.are_unranked and len(worst) > 1 else []

    @property
    def shared_statistic(self) -> Statistic | None:
        """The most telling statistic of latency that all the runs side by side have."""
        seen = [run.requests for run in self.side_by_side]
        return next((name for name in get_args(Statistic) if all(getattr(own, name) is not None for own in seen)), None)

    @property
    def focus(self) -> MeasuredRun:
        """The run that is charted: the one chosen, or else the worst."""
        return next((run for run in self.runs if run.id == self.chosen), self.worst)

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
            return _FAILING_SHARE <= seen.failed_share < ALL_FAILED and seen.ok_median_ms > _FLATTERING * seen.median_ms

        return [run for run in self.judged if is_flattered(run.requests)]

    @property
    def failing(self) -> list[Failing]:
        """The highest share first."""
        return sorted((found for run in self.judged for found in _failing_in(run)), key=lambda found: -found.share)

    @property
    def before_and_after(self) -> tuple[MeasuredRun, MeasuredRun] | None:
        """A session's only two runs, where one load gave them unlike tails: probably either side of a change."""
        tails_ms = [ms for run in self.runs if run.load.role == "measured" and (ms := run.requests.p95_ms)]
        if not len(self.runs) == len(tails_ms) == 2 or max(tails_ms) < _UNLIKE * min(tails_ms):
            return None
        first, second = self.runs
        return (first, second) if first.load_level == second.load_level else None

    @property
    def unlike_repeats(self) -> dict[MeasuredRun, float]:
        """The quickest and the slowest of pooled runs, with their typical ms, where nothing explains the gap."""
        usual = (run for run in self.judged if run.sound and run.load.role == "measured" and run.load.passed)
        for alike in repeats(usual):
            times_ms = {run: ms for run in alike if (ms := run.requests.typical_ms)}
            if times_ms and max(times_ms.values()) >= NEVER_NOISE * max(_ROUNDED_MS, min(times_ms.values())):
                return dict(end(times_ms.items(), key=itemgetter(1)) for end in (min, max))
        return {}

    def of_run(self, run_id: str) -> "RequestsFigures":
        return replace(self, chosen=run_id)


@once
def figures(measured: Measurements) -> RequestsFigures:
    experiment = experiment_answer.figures(measured)
    runs = tuple(run for run in measured.runs if run.evidence.report)
    return RequestsFigures(runs, are_unranked=not experiment.ranks_most_runs)


def slowest(seen: RunRequests) -> Figures | None:
    """The endpoint with the highest p95, where there are several."""
    timed = [(max(bounds_ms), endpoint) for endpoint in seen.endpoints if (bounds_ms := endpoint.bounds_ms())]
    return max(timed, key=lambda pair: pair[0])[1] if timed and len(seen.endpoints) > 1 else None


def costliest(seen: RunRequests) -> Figures | None:
    """The endpoint with the largest share of all request time, where there are several and every share is known."""
    is_known = all(endpoint.time_share is not None or endpoint.count == 0 for endpoint in seen.endpoints)
    return seen.endpoints[0] if len(seen.endpoints) > 1 and is_known and seen.endpoints[0].time_share else None


def _failing_in(run: MeasuredRun) -> Iterator[Failing]:
    overall = run.requests.failed_share
    for endpoint in run.requests.endpoints:
        failed, share = endpoint.failed, endpoint.failed_share
        if overall and failed and share and failed >= _FEWEST_FAILURES and share >= max(_FAILING_SHARE, 2 * overall):
            error = next((error for error in run.requests.errors if error.endpoint == endpoint.name), None)
            yield Failing(run, endpoint, share, error)


def _badness(run: MeasuredRun) -> tuple[float, float]:
    share = run.requests.failed_share
    known_ms = (ms for name in get_args(Statistic) if (ms := getattr(run.requests, name)) is not None)
    return share if share and share >= _NOTABLE_FAILURES else 0, next(known_ms, -1)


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


def apdex(sampled: SampledRequests) -> float | None:
    """(satisfied + tolerating ÷ 2) ÷ requests. A failure is neither, however quick."""
    below = [sum(count for n, count in sampled.bands.items() if n <= BANDS_MS.index(ms)) for ms in APDEX_MS]
    are_failures_placed = None not in sampled.histograms or sampled.whole.failed == 0
    return sum(below) / 2 / sampled.whole.count if are_failures_placed and sampled.whole.count else None
