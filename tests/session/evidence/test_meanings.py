"""A pool of 4 whose connections are held 100 ms, 30 times a second, so that 3 are in use."""

import pytest
from pytest import approx
from support.sessions import START_S, Folder, codes, finding, iso

from analysis.readers.metrics.conventions import sense_of

PLAN = "load: {rate: 30, duration: 10s}\n"


def recorded(path, gauges, timer="", manifest=""):
    folder = Folder(path, PLAN + manifest).run("m1", hold_ms=None, iterations=300)
    scrapes = []
    for second in range(14):
        lines = [
            f"## {iso(START_S + second)}",
            "# TYPE up gauge",
            *(f"{name} {value}" for name, value in gauges.items()),
        ]
        lines += [f"{timer}_count {30 * second}", f"{timer}_sum {3 * second}"] if timer else []
        scrapes.append("\n".join([*lines, ""]))
    return folder.write("m1/metrics.log", "".join(scrapes))


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("app_pool_checked_out", "pool.active"),
        ("db_connections_in_use", "pool.active"),
        ("knex_pool_num_pending_acquires", "pool.pending"),
        ("db_pool_total_count", "pool.open"),
        ("db_pool_connections_total", "pool.open"),
        ("db_pool_max_idle", None),
        ("db_pool_acquire_duration_ms_sum", "pool.acquire_ms_sum"),
        ("db_pool_acquire_duration_ms_bucket", None),
        ("thread_pool_active", None),
        ("psycopg_pool_usage_ms_total", "pool.hold_ms_sum"),
        ("psycopg_pool_pool_max", "pool.size"),
        ("api_request_latency_seconds_count", "server.count"),
        ("upstream_request_duration_seconds_sum", "client.ms_sum"),
        ("promhttp_metric_handler_requests_in_flight", None),
    ],
)
def test_what_a_name_suggests(name, ours):
    assert getattr(sense_of(name), "metric", None) == ours


def test_a_guess_that_littles_law_bears_out_gives_the_capacity(tmp_path):
    document = recorded(tmp_path, {"db_pool_size": 4, "db_pool_in_use": 3}, "db_pool_held_seconds").result()
    pool = document["runs"][0]["pool"]
    assert (pool["size"], pool["hold_ms"], pool["capacity_per_s"]) == approx((4, 100, 40))


@pytest.mark.parametrize(("in_use", "size", "unit"), [(3, 4, "ms"), (5, 4, "seconds"), (0.9, 4, "seconds")])
def test_a_guess_that_breaks_a_law_gives_the_lines_to_paste(tmp_path, in_use, size, unit):
    document = recorded(tmp_path, {"db_pool_size": size, "db_pool_in_use": in_use}, f"db_pool_held_{unit}").result()
    assert document["runs"][0]["pool"]["hold_ms"] is None
    assert f"db_pool_held_{unit}: pool.hold" in finding(document, "unmapped_metrics")["message"]


def test_the_manifest_settles_names_that_say_nothing(tmp_path):
    manifest = "metrics: {slots: pool.size, Lease: pool.hold}\n"
    document = recorded(tmp_path, {"slots": 4}, "Lease", manifest).result()
    assert document["runs"][0]["pool"]["capacity_per_s"] == approx(40) and "unmapped_metrics" not in codes(document)


@pytest.mark.parametrize(("waiting", "size"), [(7, 4), (0, None)])
def test_a_pool_with_no_size_shows_it_only_while_requests_wait(tmp_path, waiting, size):
    gauges = {"db_pool_open": 4, "db_pool_idle": 0, "db_pool_waiting": waiting}
    assert recorded(tmp_path, gauges).result()["runs"][0]["pool"]["size"] == size
