import pytest
from pytest import approx
from support import ONE_SPREADSHEET
from support.sessions import START_S, Folder, assessed, codes, finding, iso, prometheus_range, scrape

from analysis.answers.saturation import figures
from analysis.sections.saturation.words import tell

TIMES = range(0, 31, 2)
UNSAMPLED = {"kind": "container", "role": "service", "peak_cores": None, "peak_memory_bytes": None}
APP = {"pod": "shop-1", "container": "app", "id": "/kubepods/1/a", "image": "shop", "name": "a1"}


@pytest.fixture
def folder(tmp_path):
    """Its load lasts from 2 to 12 s."""
    return Folder(tmp_path).run("m1", hold_ms=None)


def rising(metric, per_s, labels):
    return {"__name__": metric, **labels}, [(START_S + at, 500 + per_s * at) for at in TIMES]


def level(metric, value, labels):
    return {"__name__": metric, **labels}, [(START_S + at, value) for at in TIMES]


def saturation_in(folder):
    return figures(folder.assess().measured)


def cpus(folder):
    return {cpu.pop("target"): cpu for cpu in folder.result()["runs"][0]["cpu"]}


def test_cadvisor_counts_each_container_once(folder):
    used = "container_cpu_usage_seconds_total"
    export = prometheus_range(
        rising(used, 1.9, APP),
        rising(used, 2.0, {"pod": "shop-1", "id": "/kubepods/1"}),
        rising(used, 0.1, {"pod": "shop-1", "container": "POD", "id": "/kubepods/1/p"}),
        rising(used, 0.1, {"pod": "shop-1", "id": "/kubepods/1/q", "image": "pause", "name": "q1"}),
        rising(used, 7.0, {"id": "/", "instance": "node"}),
        rising("container_cpu_cfs_periods_total", 10, APP),
        rising("container_cpu_cfs_throttled_periods_total", 4, APP),
        level("container_spec_cpu_quota", 100_000, APP),
        level("container_spec_cpu_period", 50_000, APP),
    )
    folder.write("cpu.json", export)
    expected = {"used_cores": 1.9, "limit_cores": 2, "used_share": 0.95, "throttled_share": 0.4} | UNSAMPLED
    assert cpus(folder) == {"shop-1/app": approx(expected)}
    document = folder.result()
    assert finding(document, "cpu_throttled")["message"].startswith(
        "In run m1, shop-1/app had up to 40% of its CPU periods throttled."
    )
    assert "used up to 95% of its CPU limit" in finding(document, "cpu_at_limit")["message"]


def test_a_pod_without_its_containers_counts_and_cores_add_up(folder):
    cores = [{"pod": "shop-1", "id": "/kubepods/1", "cpu": name} for name in ("cpu00", "cpu01")]
    folder.write(
        "cpu.json", prometheus_range(*(rising("container_cpu_usage_seconds_total", 0.3, one) for one in cores))
    )
    assert cpus(folder)["shop-1"]["used_cores"] == approx(0.6)
    saturation = saturation_in(folder)
    assert (saturation.used_cores.peak, saturation.used_share) == ((approx(0.6), "shop-1", "m1"), None)


def test_a_container_that_restarts_in_the_load_has_no_cpu_figure(folder):
    points = [(START_S + at, 100 + at if at < 6 else 200 * (at - 6)) for at in TIMES]
    folder.write("cpu.json", prometheus_range(({"__name__": "container_cpu_usage_seconds_total", **APP}, points)))
    assert cpus(folder) == {}


def test_process_cpu_usage_is_averaged_over_the_load_alone(folder):
    points = [(START_S + at, 0.5 if 2 <= at <= 12 else 1) for at in TIMES]
    folder.write("cpu.json", prometheus_range(({"__name__": "process_cpu_usage", "instance": "shop:80"}, points)))
    assert cpus(folder)["shop:80"]["used_share"] == 0.5
    assert "cpu_at_limit" not in codes(folder.result())


def cgroup_v2(used_s, periods, throttled):
    return f"usage_usec {used_s * 10**6}\nnr_periods {periods}\nnr_throttled {throttled}\nthrottled_usec 5\n"


def test_cpu_stat_is_spread_over_the_whole_of_k6s_run(folder):
    folder.write("m1/cpu-before.stat", cgroup_v2(100, 1000, 10)).write("m1/cpu-after.stat", cgroup_v2(118, 1120, 40))
    folder.write("cpu.max", "200000 100000\n")
    # 18 s of CPU in 12 s, against two cores; 30 of 120 periods.
    expected = {"used_cores": 1.5, "limit_cores": 2, "used_share": 0.75, "throttled_share": 0.25} | UNSAMPLED
    assert cpus(folder) == {"the container": approx(expected)}
    assert not saturation_in(folder).runs[0].cpu[0].in_load


def test_cgroup_v1_has_throttling_only_and_files_name_their_containers(folder):
    for name, throttled in (("app", 60), ("mysql", 0)):
        folder.write(f"m1/{name}-cpu-before.stat", "nr_periods 100\nnr_throttled 0\nthrottled_time 0\n")
        folder.write(f"m1/{name}-cpu-after.stat", f"nr_periods 220\nnr_throttled {throttled}\nthrottled_time 9\n")
    seen = {target: (cpu["used_cores"], cpu["throttled_share"]) for target, cpu in cpus(folder).items()}
    assert seen == {"app": (None, 0.5), "mysql": (None, 0)}


def test_exported_gauges_show_a_full_pool_and_claim_no_hold_time(folder):
    def replica(instance):
        labels = {"pool": "Main", "application": "shop", "instance": instance}
        gauges = {"active": 5, "max": 5, "pending": 12}
        return [level(f"hikaricp_connections_{name}", value, labels) for name, value in gauges.items()]

    document = folder.write("pool.json", prometheus_range(*replica("a"), *replica("b"))).result()
    (run,) = document["runs"]
    assert run["gauges"] == {
        "gauge_samples": 6,
        "active_mean": 10,
        "full_share": 1,
        "pending_mean": 24,
        "pending_max": 12,
    }
    assert run["pool"]["hold_ms"] is None and run["pool"]["capacity_per_s"] is None
    assert finding(document, "pool_full")["message"] == (
        "Every connection was in use in 100% of the samples of run m1, so the pool was saturated. Measure hold time "
        "to learn its capacity."
    )


def logged(at_s, text):
    return f"{iso(START_S + at_s)} DEBUG 7 --- [housekeeper] com.zaxxer.hikari.pool.HikariPool : Main - {text}\n"


def test_a_log_with_no_pool_size_still_shows_a_queue_and_timeouts(folder):
    log = [
        logged(4, "Pool stats (total=10, active=10, idle=0, waiting=30)"),
        logged(9, "Pool stats (total=10, active=10, idle=0, waiting=10)"),
        logged(11, "Connection is not available, request timed out after 3001ms."),
        logged(40, "Pool stats (total=10, active=0, idle=10, waiting=0)"),
    ]
    document = folder.write("hikari.log", "".join(log)).result()
    gauges = document["runs"][0]["gauges"]
    assert (gauges["pending_mean"], gauges["pending_max"], gauges["full_share"]) == (20, 30, None)
    assert finding(document, "pool_full")["message"].startswith("Threads were waiting for a connection in run m1")
    assert "1 request giving up on a connection in run m1" in finding(document, "pool_timeouts_logged")["message"]


def test_an_idle_pool_is_calm(folder):
    folder.write("hikari.log", logged(4, "Pool stats (total=10/10, idle=8/10, active=2, waiting=0)"))
    saturation = saturation_in(folder)
    assert (saturation.runs[0].waiting_threads, saturation.queued_threads, saturation.full_shares) == (0, {}, {})
    assert not tell(saturation).findings


def test_a_table_gives_the_queue_and_nothing_gives_a_line(folder):
    queued = figures(assessed(ONE_SPREADSHEET).measured).queued_threads.values()
    assert (min(queued), max(queued)) == approx((46.5, 190), rel=0.005)
    words = tell(saturation_in(folder))
    assert not words.known and words.told.startswith("Saturation was not measured. Export")


USED = "container_cpu_usage_seconds_total"


def test_a_container_that_two_endpoints_export_counts_once(folder):
    paths = [{**APP, "metrics_path": "/metrics/cadvisor", "cpu": "total"}, {**APP, "metrics_path": "/metrics/resource"}]
    folder.write("cpu.json", prometheus_range(*(rising(USED, 0.7, labels) for labels in paths)))
    assert cpus(folder)["shop-1/app"]["used_cores"] == approx(0.7)


def test_a_step_finer_than_the_scrapes_does_not_distort_cpu_use(folder):
    points = [(START_S + at, 500 + 7 * ((at - 3) // 7)) for at in range(-20, 40)]  # one core, scraped every 7 s
    folder.write("cpu.json", prometheus_range(({"__name__": USED, **APP}, points)))
    assert cpus(folder)["shop-1/app"]["used_cores"] == 1


def test_points_too_far_apart_for_the_load_are_said_to_run_low(folder):
    points = [(START_S + at, 500 + at) for at in range(-30, 61, 15)]
    saturation = saturation_in(folder.write("cpu.json", prometheus_range(({"__name__": USED, **APP}, points))))
    assert saturation.runs[0].cpu[0].used_cores == 1 and "may run low" in tell(saturation).notes[-1]


def test_a_negative_process_cpu_usage_is_no_reading(folder):
    points = [(START_S + at, -1 if at < 6 else 0.5) for at in TIMES]
    folder.write("cpu.json", prometheus_range(({"__name__": "process_cpu_usage", "instance": "a"}, points)))
    assert cpus(folder)["a"]["used_share"] == 0.5


def gauge(name, value, instance):
    return level(f"hikaricp_connections_{name}", value, {"pool": "Main", "application": "shop", "instance": instance})


def test_the_manifests_size_is_each_replicas(folder):
    folder.write("pool.json", prometheus_range(gauge("active", 6, "a"), gauge("active", 6, "b")))
    assert [folder.result(f"pool.size={size}")["runs"][0]["gauges"]["full_share"] for size in (10, 6)] == [0, 1]


def test_replicas_are_held_to_their_own_sizes(folder):
    gauges = [gauge("active", 5, "a"), gauge("max", 5, "a"), gauge("active", 9, "b"), gauge("max", 25, "b")]
    assert folder.write("pool.json", prometheus_range(*gauges)).result()["runs"][0]["gauges"]["full_share"] == 0.5


def test_a_tables_size_is_that_of_all_replicas(folder):
    folder.write("pool.json", prometheus_range(gauge("active", 6, "a"), gauge("active", 6, "b")))
    assert folder.write("pool.csv", "run,pool_size\nm1,12\n").result()["runs"][0]["gauges"]["full_share"] == 1


def test_scrapes_that_give_hold_time_and_timeouts_leave_both_to_the_pool_chapter(folder):
    for phase, done in (("before", 1), ("after", 2)):
        timeouts = f'hikaricp_connections_timeout_total{{pool="Main"}} {done}\n'
        folder.write(f"m1/app-{phase}.prom", scrape(2000 * done, 98 * done, extra=timeouts))
    log = logged(4, "Pool stats (total=10, active=10, idle=0, waiting=30)")
    folder.write("hikari.log", log + logged(11, "Connection is not available, request timed out after 3001ms."))
    saturation = saturation_in(folder)
    assert saturation.runs[0].full_share == 1 and not tell(saturation).findings


def test_only_warm_runs_throttled_in_a_quarter_of_the_periods_are_flagged(tmp_path):
    folder = Folder(tmp_path).run("w1", iterations=500, dropped=500).run("w2")
    for run, throttled in (("w1", 90), ("w2", 24)):
        folder.write(f"{run}/cpu-before.stat", cgroup_v2(0, 0, 0))
        folder.write(f"{run}/cpu-after.stat", cgroup_v2(1, 100, throttled))
    assert saturation_in(folder).throttled_share.over_limit == ()


def test_a_quota_of_minus_one_is_no_limit(folder):
    folder.write("cpu.json", prometheus_range(rising(USED, 1, APP), level("container_spec_cpu_quota", -1, APP)))
    assert (cpus(folder)["shop-1/app"]["limit_cores"], cpus(folder)["shop-1/app"]["used_share"]) == (None, None)


def test_one_limit_is_not_given_to_two_containers(folder):
    for name, used_s in (("app", 12), ("mysql", 6)):
        folder.write(f"m1/{name}-cpu-before.stat", cgroup_v2(used_s, 0, 0))
        folder.write(f"m1/{name}-cpu-after.stat", cgroup_v2(2 * used_s, 100, 0))
    seen = cpus(folder.write("cpu.max", "200000 100000\n")).values()
    assert [(cpu["used_cores"], cpu["limit_cores"]) for cpu in seen] == [(1, None), (0.5, None)]


def test_readings_go_by_their_own_times_and_are_void_across_a_restart(folder):
    before, after = f"## before {iso(START_S - 4)}\n", f"## after {iso(START_S + 16)}\n"
    folder.write("m1/cpu.stat", before + cgroup_v2(0, 0, 0) + after + cgroup_v2(30, 100, 0))
    assert cpus(folder)["the container"]["used_cores"] == 1.5
    folder.write("m1/restarts.txt", "## before\nshop-6d4cf56db6-abcde\t0\n## after\nshop-6d4cf56db6-abcde\t1\n")
    assert cpus(folder) == {}


def test_a_container_that_only_the_closing_reading_has_is_left_out(folder):
    app, late = (f'{USED}{{pod="shop-1",container="{name}"}}' for name in ("app", "late"))
    folder.write("m1/cadvisor-before.prom", f"{app} 0\n").write("m1/cadvisor-after.prom", f"{app} 12\n{late} 900\n")
    assert list(cpus(folder)) == ["shop-1/app"]
