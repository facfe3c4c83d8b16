import numpy as np
import pytest

from analysis.measures.histograms import means_and_quantiles, quantile
from analysis.measures.run_series import RunSeries, Track
from analysis.session.model import Series

BOUNDS = np.array([1, 2, np.inf])


@pytest.mark.parametrize(
    ("within", "share", "expected"),
    [([50, 100, 100], 0.75, 1.5), ([50, 100, 100], 0.25, 0.5), ([50, 90, 100], 0.95, np.nan), ([0, 0, 0], 0.5, np.nan)],
)
def test_a_quantile_is_spread_evenly_through_its_bucket_and_unknown_past_the_last(within, share, expected):
    assert quantile(BOUNDS, np.array(within, float), share) == pytest.approx(expected, nan_ok=True)


def test_a_histogram_gives_a_mean_and_quantiles_in_each_step_that_had_any():
    rates = {
        ("wait_sum", ()): [120, 0],
        ("wait_count", ()): [100, 0],
        ("wait_bucket", (("le", "1"),)): [50, 0],
        ("wait_bucket", (("le", "2"),)): [100, 0],
        ("wait_bucket", (("le", "+Inf"),)): [100, 0],
    }
    tracks = tuple(
        Track(Series(metric, labels, "log", (), ()), metric, metric, True, False) for metric, labels in rates
    )
    found = means_and_quantiles(RunSeries(tracks, np.array(list(rates.values()), float)))
    assert {name: values[0] for name, values in found.items()} == pytest.approx(
        {"wait_mean": 1.2, "wait_p50": 1, "wait_p95": 1.9, "wait_p99": 1.98}
    )
    assert all(np.isnan(values[1]) for values in found.values())
