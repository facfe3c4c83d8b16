import random
from math import fsum

import pyarrow as pa
import pytest

from analysis.readers.raw.database import mean, select, total


def figures(values):
    query = f"SELECT {total('value')} AS total, {mean('value')} AS mean FROM rows"
    return select(pa.table({"value": pa.array(values, pa.float64())}), query).to_pylist()[0]


def test_sums_and_means_have_the_same_digits_in_any_order():
    chance = random.Random(1)
    values = [chance.lognormvariate(3, 3) - 5 for _ in range(5000)]
    first = figures(values)
    assert first == pytest.approx({"total": fsum(values), "mean": fsum(values) / 5000}, rel=1e-13)
    assert all(figures(chance.sample(values, len(values))) == first for _ in range(5))


@pytest.mark.parametrize(("values", "expected"), [([None], None), ([1.5, None, -0.5], 0.5), ([1e300], 1e300)])
def test_a_mean_leaves_out_unknowns_and_takes_any_size(values, expected):
    assert figures(values)["mean"] == expected
