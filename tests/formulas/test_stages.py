import random

import pytest

from analysis.formulas.stages import Stage, stages


def levels(loads, jitter=0):
    return [(stage.start, stage.end) for stage in stages(loads, jitter) if stage.level]


def test_levels_and_the_climb_between_them():
    assert stages([5, 5, 5, 5, 7, 9, 9, 9, 9, 2]) == [(0, 4, True), (4, 5, False), (5, 9, True)]


def test_the_way_down_is_left_out():
    assert levels([10] * 20 + [100] * 20 + [10] * 20) == [(0, 20), (20, 40)]


@pytest.mark.parametrize("jitter", [0, 2])
@pytest.mark.parametrize(("first", "last", "length"), [(1, 1000, 1000), (50, 100, 60), (1, 100, 30)])
def test_a_ramp_has_no_level_however_slow(first, last, length, jitter):
    loads = [round(first + (last - first) * n / length) for n in range(length)]
    (stage,) = stages(loads, jitter)
    assert not stage.level
    assert stage.length >= length - 1


def test_a_slow_ramp_that_ends_in_a_hold():
    ((start, end),) = levels([*range(1, 300), *[300] * 100, *range(299, 0, -5)])
    assert (start, end) == pytest.approx((299, 399), abs=3)


@pytest.mark.parametrize("seed", range(20))
def test_arrivals_that_miss_their_second_are_still_level(seed):
    rng = random.Random(seed)
    loads = [rate + rng.choice([-1, 0, 0, 1]) for rate in (10, 20, 40, 80) for _ in range(30)]
    assert [start for start, _ in levels(loads, jitter=2)] == pytest.approx([0, 30, 60, 90], abs=3)


def test_no_load_has_no_stages():
    assert stages([]) == stages([0] * 9) == []


def test_slices_cover_the_stage():
    assert [part[:2] for part in Stage(10, 20, False).slices(3)] == [(10, 13), (13, 16), (16, 20)]


@pytest.mark.parametrize("seed", range(10))
def test_arrivals_at_random_times_are_still_level(seed):
    rng = random.Random(seed)
    loads = [round(rng.gauss(rate, rate**0.5)) for rate in (50, 100, 200) for _ in range(30)]
    assert all(stage.level for stage in stages(loads, jitter=2) if stage.length > 5)
    assert {start // 28 for start, _ in levels(loads, jitter=2)} == {0, 1, 2}
