"""Episodes in seeded runs, a second a step."""

import numpy as np
import pytest

from analysis.formulas.episodes import Signals, episodes

SECONDS = np.arange(120.0)
LADDER = np.repeat([10.0, 20, 40, 80], 30)
HILL = 100 - abs(SECONDS - 60) * 1.5


def during(start, end):
    return (start <= SECONDS) & (end > SECONDS)


def found(tail_ms, *, seed=0, noise=0.15, load=1.0, requests=60.0, failed=0.0, dropped=0.0):
    tail_ms = tail_ms * np.random.default_rng(seed).lognormal(0, noise, len(SECONDS))
    load, requests, failed, dropped = (value + 0 * SECONDS for value in (load, requests, failed, dropped))
    return episodes(Signals(1, load, requests, failed, dropped, tail_ms / 3, tail_ms, tail_ms * 1.2))


def spans(*arguments, **options):
    return [span[:2] for span in found(*arguments, **options)]


@pytest.mark.parametrize("seed", range(10))
def test_planted_episodes_are_found(seed):
    tail_ms = np.where(during(30, 37) | during(80, 100), 100, 20)
    assert spans(tail_ms, seed=seed) == [(30, 37), (80, 100)]
    assert spans(np.where(during(40, 47), 6, 1) * LADDER, seed=seed, load=LADDER) == [(40, 47)]


@pytest.mark.parametrize("noise", [0.05, 0.3, 0.6])
def test_noise_and_stray_slow_seconds_are_no_episode(noise):
    for seed in range(40):
        strays = np.random.default_rng(seed + 100).random(len(SECONDS)) < 0.1
        assert spans(np.where(strays & (noise < 0.1), 200, 20), seed=seed, noise=noise) == []


@pytest.mark.parametrize(
    ("tail_ms", "options"),
    [
        (np.where(SECONDS < 15, 400, 20), {}),
        (20 + 10 * SECONDS, {}),
        (np.where(SECONDS >= 90, 3000, 20), {"load": LADDER}),
        (np.where(SECONDS >= 112, 3000, 20), {"load": LADDER, "failed": 30.0 * (SECONDS >= 112)}),
        (np.where(during(50, 80), 900, 20), {"load": HILL}),
        (np.where(during(50, 62), 900, 20), {"load": np.where(during(50, 58), 100, 20)}),
        (np.where(during(50, 55), 4000, 1000), {"dropped": 20.0}),
        (np.where(during(50, 60), np.nan, 20), {"requests": np.where(during(50, 60), 0, 60)}),
    ],
    ids=["warm-up", "growing queue", "top stage", "late in it", "a hill", "a spike", "overload", "a pause in the load"],
)
def test_what_is_no_episode(tail_ms, options):
    assert spans(tail_ms, **options) == []


@pytest.mark.parametrize(
    ("usual_ms", "slow_ms", "length", "is_episode"),
    [
        (20, 38, 30, False), (20, 42, 30, True),  # twice the usual
        (2, 11, 30, False), (2, 13, 30, True),  # by 10 ms
        (20, 42, 5, False), (20, 42, 6, True),  # six doublings
        (20, 400, 2, False), (20, 400, 3, True),  # three seconds
        (20, 500, 1, False), (20, 540, 1, True),  # or by half a second
        (90, 880, 1, False), (90, 920, 1, True),  # and tenfold
    ],
)  # fmt: skip
def test_each_threshold_from_both_sides(usual_ms, slow_ms, length, is_episode):
    assert bool(spans(np.where(during(50, 50 + length), slow_ms, usual_ms), noise=0)) == is_episode


def test_a_freeze_begins_when_its_requests_did():
    tail_ms = np.where(during(50, 56), np.nan, np.where(SECONDS == 56, 6500, 20))
    (span,) = found(tail_ms, noise=0, requests=np.where(during(50, 56), 0, 60))
    assert (span.start, span.end, span.silent_steps) == (50, 57, 6)


def test_a_slow_first_answer_is_a_cold_start():
    tail_ms = np.where(SECONDS < 8, np.nan, np.where(SECONDS == 8, 5000, 20))
    assert spans(tail_ms, requests=np.where(SECONDS < 8, 0, 60)) == []


def test_errors_make_an_episode_only_beyond_their_usual_share():
    usual = np.random.default_rng(0).binomial(60, 0.05, len(SECONDS))
    assert spans(20, failed=usual) == []
    (span,) = found(20, failed=np.where(during(70, 80), 14, usual))
    assert (span.start, span.end, span.is_slow, span.is_failing) == (70, 80, False, True)


@pytest.mark.parametrize(("usual_tail_ms", "count"), [(14_000, 1), (16_000, 0)])
def test_timeouts_under_a_standing_queue_are_no_episode(usual_tail_ms, count):
    assert len(spans(usual_tail_ms, noise=0, failed=30.0 * during(50, 60))) == count


def test_under_one_load_an_episode_may_last_to_the_end():
    assert spans(20, failed=60.0 * (SECONDS >= 100)) == [(100, 120)]
