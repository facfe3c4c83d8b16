"""Recordings of a real shop, each with one planted cause and the trials that followed."""

import json
import re
import runpy
from functools import cache
from statistics import median

import pytest
from pytest import approx
from support import ROOT, shared
from support.sessions import finding, result

from analysis import open_session

SHOPS = ("pool", "threads", "hot-row", "slow-query", "gc", "cpu", "dependency", "few-vus", "users", "leak")


@cache
def shop(name):
    folder = shared(f"sessions/shop-{name}")
    return open_session(folder), json.loads((folder / "TRUTH.json").read_bytes())


@pytest.mark.parametrize("name", SHOPS)
def test_the_planted_cause_is_confirmed_and_no_advice_goes_against_it(name):
    book, truth = shop(name)
    found = book.result["bottleneck"]
    assert (found["resource"], found["confirmed"]) == (truth["bottleneck"], True)
    said = " ".join([*book.result["answers"].values(), *(one["message"] for one in book.result["findings"])])
    assert bool(re.search(r"(?i)enlarge the pool|try a (larger )?pool", said)) == (truth["bottleneck"] == "pool")
    assert bool(re.search(r"(?i)give .{3,20} more (VUs|users)|(VUs|users) were too few", said)) == (name == "few-vus")
    assert ("heap_growing" in [one["code"] for one in book.result["findings"]]) == (name == "leak")


@pytest.mark.parametrize("name", ["go-hot-row", "node-cpu"])
def test_a_victim_that_was_never_timed_at_leisure_is_not_the_next_limit(name):
    found = result(shared(f"sessions/{name}"))["bottleneck"]
    assert (found["victims"], found["next"], found["next_limit_per_s"]) == (["pool"], None, None)


@pytest.mark.parametrize(
    ("name", "cause", "per_s"),
    [
        ("go-pool", "pool", 42),
        ("go-hot-row", "database_locks", 45),
        ("node-cpu", "service_cpu", 42),
        ("python-workers", "request_threads", 35),
        ("python-unindexed-query", "database_statements", 25),
        ("node-healthy", "none", None),
        ("flask-pool", "pool", 24),
        ("node-event-loop/k6", "event_loop", 35),
    ],
)
def test_the_cause_is_confirmed_in_any_runtime(name, cause, per_s):
    document = result(shared(f"sessions/{name}"))
    found = document["bottleneck"]
    assert (found["resource"], found["confirmed"], found["limit_per_s"]) == (
        cause,
        True,
        per_s and approx(per_s, rel=0.1),
    )
    assert not re.search(r"JVM|Hikari|-Xlog", " ".join(finding["message"] for finding in document["findings"]))


def test_a_teams_own_pool_has_a_capacity_and_a_plan():
    book = open_session(shared("sessions/flask-pool"))
    pools = {run["id"]: run["pool"] for run in book.result["runs"]}
    assert (pools["baseline-35rps"]["hold_ms"], pools["pool12-35rps"]["capacity_per_s"]) == approx(
        (166.5, 71.1), abs=0.1
    )
    assert book.plan.what_if(pool_size=6, rate=100).result.predicted_per_s == approx(36, rel=0.05)


def test_a_pool_that_times_no_holds_is_sized_by_its_gauge():
    book = open_session(shared("sessions/go-pool"))  # 80 a second × 94 ms is 7.5 connections, or 10 at 80% busy
    assert book.pool.words.title == "The pool of 4 can carry about 42 iterations/s"
    assert book.plan.result.pool_size_needed == 10 and "a pool of 10" in book.bottleneck.words.todo


def test_the_pools_what_if_and_the_plan_agree_that_a_larger_pool_buys_nothing():
    book, _ = shop("hot-row")
    larger, plan = book.pool.what_if(pool_size=30), book.plan.what_if(pool_size=30).result
    (plot,) = larger.exhibits.plots
    assert plot.title == "A pool of 30 would not carry 70 iterations/s"
    assert f"limited by database locks, at about {plan.predicted_per_s:.0f} a second" in plot.caption
    assert larger.frame()["headroom"].max() < -0.3
    assert "would meet demand" in shop("pool")[0].pool.what_if(pool_size=8, rate=60).exhibits.plots[0].title


def test_the_worked_example():
    book, _ = shop("pool")
    found = book.result["bottleneck"]
    assert (found["limit_per_s"], found["next_limit_per_s"]) == approx((42.2, 73.6), abs=0.05)
    assert (found["victims"], found["next"]) == (["request_threads"], "request_threads")
    assert "FROM reviews" in shop("slow-query")[0].bottleneck.answer
    assert "45.3 KiB for each iteration" in finding(shop("leak")[0].result, "heap_growing")["message"]


def test_every_trial_is_forecast():
    trials = runpy.run_path(str(ROOT / "bench" / "causes.py"))["trials"]
    tried = [trial for name in SHOPS if name != "gc" for trial in trials(*shop(name))]
    errors = [abs(trial.error) for trial in tried]
    assert len(errors) == 15 and max(errors) < 0.1 and median(errors) < 0.05
    assert all(trial.in_range and abs(trial.mean_error or 0) < 0.2 for trial in tried)
    assert shop("gc")[0].plan.what_if(pool_size=30).result.predicted_per_s_range[1] < 9.2


def test_a_longer_hold_may_be_an_effect_and_not_the_cause():
    found = result(shared("sessions/peekcart-last"))["bottleneck"]
    assert (found["resource"], found["confirmed"]) == ("pool", False)
    assert any("A longer hold may be an effect and not the cause" in line for line in found["evidence"])
