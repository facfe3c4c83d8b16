"""A service's histograms as means and quantiles, step by step."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from analysis.formulas.episodes import Values
from analysis.measures.run_series import RunSeries
from analysis.measures.time_tables import spelled
from analysis.readers.sample import Labels

_PERCENTILES = (50, 95, 99)


def means_and_quantiles(watched: RunSeries) -> dict[str, Values]:
    """For each histogram NAME, `NAME_mean`, `NAME_p50`, `NAME_p95` and `NAME_p99`, in its own unit."""
    rates = {
        (track.series.metric, track.series.labels): values
        for track, values in zip(watched.tracks, watched.values, strict=True)
        if track.is_rate
    }
    return {
        f"{metric}{{{spelled(labels)}}}" if labels else metric: values
        for metric, labels, values in (*_means(rates), *_quantiles(rates))
    }


def quantile(bounds: Values, within: Values, share: float) -> float:
    """From the counts `within` each upper bound, taking those in a bucket to be evenly spread, as Prometheus does.

    With 50 of 100 within 1 and all within 2, the 0.75 quantile is 1.5. Past the last finite bound it is unknown.
    """
    if not within[-1] > 0 or np.isnan(within).any():
        return np.nan
    wanted = share * within[-1]
    at = int(np.argmax(within >= wanted))
    low, below = (bounds[at - 1], within[at - 1]) if at else (0.0, 0.0)
    if np.isinf(bounds[at]):
        return np.nan
    return float(low + (bounds[at] - low) * (wanted - below) / (within[at] - below))


def _means(rates: Mapping[tuple[str, Labels], Values]) -> Iterator[tuple[str, Labels, Values]]:
    for (metric, labels), sums in rates.items():
        family = metric.removesuffix("_sum")
        if family != metric and (counts := rates.get((f"{family}_count", labels))) is not None:
            yield f"{family}_mean", labels, sums / np.where(counts > 0, counts, np.nan)


def _quantiles(rates: Mapping[tuple[str, Labels], Values]) -> Iterator[tuple[str, Labels, Values]]:
    histograms: dict[tuple[str, Labels], dict[float, Values]] = defaultdict(dict)
    for (metric, labels), counts in rates.items():
        if metric.endswith("_bucket") and (bound := _upper_bound(labels)) is not None:
            own = tuple(pair for pair in labels if pair[0] != "le")
            histograms[metric.removesuffix("_bucket"), own][bound] = counts
    for (family, labels), buckets in histograms.items():
        bounds = np.array(sorted(buckets))
        if np.isinf(bounds[-1]):  # without the last bucket, nothing says how many there were in all
            by_step = np.array([buckets[bound] for bound in bounds]).T
            for percent in _PERCENTILES:
                quantiles = [quantile(bounds, step, percent / 100) for step in by_step]
                yield f"{family}_p{percent}", labels, np.array(quantiles)


def _upper_bound(labels: Labels) -> float | None:
    try:
        return float(dict(labels)["le"])
    except (KeyError, ValueError):
        return None
