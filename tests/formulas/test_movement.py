"""What moved in seeded series, with an episode from 60 to 68 s."""

import numpy as np
import pytest

from analysis.formulas.movement import Candidate, moves

SECONDS = np.arange(120.0)
EPISODE = ((SECONDS >= 60) & (SECONDS < 68)).astype(float)
LEVEL = np.ones(120)


def ranked(series, *, load=LEVEL, done=LEVEL, **known):
    names = list(series)
    candidates = [known.get(name, Candidate()) for name in names]
    (found,) = moves(np.array(list(series.values())), candidates, [(60, 68)], load, done)
    return {names[move.row]: move for move in found}


@pytest.mark.parametrize("seed", range(10))
def test_the_culprit_leads_and_no_sawtooth_or_drift_is_named(seed):
    chance = np.random.default_rng(seed)
    innocent = {f"saw {period}": 1000 * ((SECONDS + chance.integers(period)) % period) for period in range(5, 60, 3)}
    innocent |= {"drift": SECONDS**2, "step": 5.0 + (SECONDS > 62), "constant": LEVEL}
    innocent |= {f"noise {number}": chance.normal(10, 3, 120) for number in range(200)}
    culprit = chance.normal(10, 1, 120) + 15 * EPISODE
    found = list(ranked({**innocent, "in_flight": 90 * EPISODE, "culprit": culprit}, in_flight=Candidate(True)))
    assert (found[0], found[-1]) == ("culprit", "in_flight")
    assert all(name.startswith("noise") for name in found[1:-1]) and len(found) <= 3


def test_a_score_by_hand():
    found = ranked({"plateau": 2 + 6 * EPISODE, "blip": 1.0 * (SECONDS == 63)})
    assert found["plateau"][1:4] == (1, 2, 8)
    assert found["blip"].score == pytest.approx(8**-0.25)


def test_load_is_allowed_for():
    load = np.repeat([10.0, 20, 80, 40], 30)
    found = ranked({"follows": 3 * load, "culprit": 3 * load + 60 * EPISODE}, load=load, done=load)
    assert {name: move[2:4] for name, move in found.items()} == {"culprit": pytest.approx((240, 300))}


def test_copies_fold_but_strangers_that_leap_together_do_not():
    misses = np.random.default_rng(0).normal(3, 0.5, 120) + 20 * EPISODE
    series = {"hits": 25 - misses, "misses": misses, "cpu": EPISODE, "user_cpu": EPISODE, "lock": 9 * EPISODE}
    process = Candidate(kin=frozenset({"a process"}))
    found = ranked(series, cpu=process, user_cpu=process)
    assert {name: move.copies for name, move in found.items()} == {"cpu": (3,), "lock": (), "misses": (0,)}


def test_work_that_stops_in_a_freeze_is_a_symptom_and_a_replica_that_stops_is_not():
    work = np.random.default_rng(0).normal(50, 3, 120) * (1 - EPISODE)
    found = ranked({"work": work, "up": 1 - EPISODE}, done=1 - EPISODE)
    assert [(name, move.is_symptom) for name, move in found.items()] == [("up", False), ("work", True)]
