"""Lasting changes in a history."""

import runpy

import numpy as np
import pytest
from support import ROOT

from analysis import InputError, change_points

SIMULATION = runpy.run_path(str(ROOT / "bench" / "history_simulation.py"))
QUIET = [100, 102, 99, 101, 98, 100, 101]


@pytest.mark.parametrize(
    ("values", "changes"),
    [
        ([100, 101, 99, 160, 100, 101, 115, 116, 114], [6]),
        ([*QUIET, 160, *QUIET], []),
        ([*QUIET, 160, 158, *QUIET], []),
        ([*QUIET, 160], []),
        ([*QUIET, 160, 158], [7]),
        ([*QUIET, 130, 190], []),
        ([*QUIET, 300, 360, 330, 310], [7]),
        ([*QUIET, 130, 131, 129, 130, *QUIET], [7, 11]),
        ([*QUIET, 170, 100, 120, 121, 119, 120], [9]),
        ([*QUIET, None, float("nan"), 80, 81, 79], [9]),
        ([100] * 10 + [102] * 10, []),
        ([0] * 6 + [3] * 5, [6]),
        ([5] * 9, []),
        ([1, 9], []),
        ([], []),
    ],
)
def test_only_what_lasts_is_a_change(values, changes):
    assert change_points(values) == changes


def test_a_creep_is_one_change_near_its_start():
    logs = np.concatenate([np.zeros(40), np.linspace(0, 0.4, 80)]) + np.random.default_rng(1).normal(0, 0.02, 120)
    (start,) = change_points(np.exp(logs))
    assert abs(start - 40) <= 8


def test_text_is_refused():
    with pytest.raises(InputError, match="change_points takes one list"):
        change_points("123456")


def test_the_simulation_on_seeds_that_it_was_not_tuned_on():
    own = SIMULATION["score"](change_points, range(5000, 5200))
    assert min(own.found, own.true) >= 0.9
    assert own.quiet_alarmed <= 0.05
