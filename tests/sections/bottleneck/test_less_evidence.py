"""Less evidence never gives a firmer answer: take files or metrics away, and no claim gets stronger."""

import gzip
import json
import random
import re
from functools import cache

import pytest
from pytest import approx
from support import shared
from support.services import LIGHT, service
from support.sessions import assessed, copied

from analysis.answers.bottleneck.figures import figures
from analysis.answers.plan.figures import make_plan

SHOPS = ("pool", "threads", "hot-row", "slow-query", "gc", "cpu", "dependency", "few-vus", "users")
JVM = ("jvm_", "process_cpu", "system_cpu")
FAMILIES = (
    "jvm_|process_cpu|system_cpu",
    "jvm_gc",
    "process_cpu|system_cpu",
    "hikaricp_connections_(acquire|pending)",
    "hikaricp",
    "tomcat",
    "http_server",
    "http_client",
)
FILES = ("pg-*|mysql-*|processlist*", "light", "*.prom*", "*before*", "*.json.gz")
DRAWS = 2
# Dropping raw samples or a timer moves an estimate by a few percent without making it any firmer.
SLACK = 0.08


def without_metrics(folder, pattern):
    for file in folder.rglob("*.prom*"):
        opener = gzip.open if file.suffix == ".gz" else open
        with opener(file, "rt") as scrape:
            kept = [line for line in scrape if not re.search(pattern, line)]
        with opener(file, "wt", **({"compresslevel": 1} if file.suffix == ".gz" else {})) as scrape:
            scrape.writelines(kept)
    return folder


def claims(folder):
    measured = assessed(folder).measured
    return figures(measured), make_plan(measured, pool_size=30, rate=200).predicted_per_s_range


@cache
def whole(name):
    return claims(shared(f"sessions/shop-{name}"))


def removals():
    for name in SHOPS:
        rng = random.Random(name)
        for removed in [*rng.sample(FAMILIES, DRAWS), *rng.sample(FILES, DRAWS - 1)]:
            yield name, removed


@pytest.mark.parametrize(("name", "removed"), list(removals()))
def test_no_cause_is_wrongly_confirmed_and_no_range_narrows(tmp_path, name, removed):
    source = shared(f"sessions/shop-{name}")
    folder = copied(source, tmp_path / name, *(removed.split("|") if removed in FILES else ()))
    found, span = claims(folder if removed in FILES else without_metrics(folder, removed))
    assert found.resource == json.loads((source / "TRUTH.json").read_bytes())["bottleneck"] or not found.confirmed
    low, high = whole(name)[1]
    if span:
        assert span[1] - span[0] >= high - low - SLACK * high


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause", "files", "metrics"),
    [
        ("go-hot-row", "database_locks", "pg-*", ""),
        ("go-hot-row", "database_locks", "pg-activity*", ""),
        ("go-pool", "pool", "pidstat*", "go_sql_in_use"),
        ("node-cpu", "service_cpu", "pidstat*", "process_cpu"),
        ("node-cpu", "service_cpu", "pidstat*|vmstat*", "process_cpu|nodejs_"),
        ("node-cpu", "service_cpu", "light", "pg_pool"),
        ("python-workers", "request_threads", "pidstat*", ""),
        ("python-unindexed-query", "database_statements", "pg-*", ""),
        ("flask-pool", "pool", "pool12*", "sqlalchemy"),
        ("node-event-loop/k6", "event_loop", "pidstat*", ""),
    ],
)
def test_no_cause_is_wrongly_confirmed_in_any_runtime(tmp_path, name, cause, files, metrics):
    folder = copied(shared(f"sessions/{name}"), tmp_path / "less", *files.split("|"))
    found = figures(assessed(without_metrics(folder, metrics) if metrics else folder).measured)
    assert found.resource == cause or not found.confirmed


def test_an_unmeasured_cpu_is_not_taken_for_idle(tmp_path):
    light, heavy = LIGHT | {"cpu": 25, "rest": 20, "calls": 20}, LIGHT | {"cpu": 25, "rest": 100, "calls": 160}
    assert service(tmp_path / "all", light, heavy).result()["bottleneck"]["resource"] == "service_cpu"
    found = service(tmp_path / "less", light, heavy, without=JVM).result()["bottleneck"]
    assert not found["confirmed"] and "service_cpu" in found["not_ruled_out"]


@pytest.mark.parametrize("without", [(), ("mysql",)])
def test_a_hold_that_is_the_databases_work_or_may_be_promises_no_gain(tmp_path, without):
    slow = {"hold": 100, "cpu": 1, "statements": 80}
    measured = service(tmp_path, slow, slow | {"acquire": 290}, without=without).assess().measured
    assert make_plan(measured, pool_size=8).predicted_per_s_range == approx((35, 84), abs=1)


def test_an_untimed_wait_for_a_connection_is_still_a_wait(tmp_path):
    folder = copied(shared("sessions/shop-pool"), tmp_path / "shop")
    measured = assessed(without_metrics(folder, "hikaricp_connections_(acquire|pending)")).measured
    assert figures(measured).resource == "pool"
    assert make_plan(measured, pool_size=12).predicted_per_s == approx(72.3, rel=0.1)


def test_a_light_run_alone_promises_no_heavier_load(tmp_path):
    measured = assessed(copied(shared("sessions/shop-hot-row"), tmp_path / "shop", "heavy")).measured
    assert make_plan(measured, pool_size=30, rate=70).predicted_per_s_range[0] <= 10
