"""Each cause on figures that can be checked by hand. A heavy run completes 400 iterations in about 10.5 s."""

import pytest
from pytest import approx
from support.services import LIGHT, service, write_run
from support.sessions import START_S, Folder, assessed, codes, finding, iso, prometheus_range, runs_of

from analysis import open_session
from analysis.answers.bottleneck.figures import figures
from analysis.answers.bottleneck.split import split_ms

SLOW = {"hold": 100, "cpu": 1}
JVM = ("jvm_", "process_cpu", "system_cpu")
# By cause: the light run, the heavy run, the sizes and the victims.
CAUSES = {
    "pool": (SLOW, SLOW | {"acquire": 290, "outside": 100}, {"threads": 16}, ["request_threads"]),
    "request_threads": (LIGHT | {"calls": 180}, LIGHT | {"calls": 180, "outside": 200}, {"threads": 8}, []),
    "database_locks": (LIGHT, SLOW | {"locks": 80, "acquire": 300}, {}, ["pool"]),
    "database_statements": (LIGHT | {"statements": 18}, SLOW | {"statements": 97, "acquire": 300}, {}, ["pool"]),
    "database_commits": (LIGHT | {"commits": 10}, SLOW | {"commits": 90, "acquire": 300}, {}, ["pool"]),
    "dependency": (LIGHT | {"calls": 50}, LIGHT | {"calls": 380}, {"threads": 16}, ["request_threads"]),
    "service_cpu": (LIGHT | {"cpu": 25, "rest": 25}, SLOW | {"cpu": 25, "rest": 200, "acquire": 100}, {}, ["pool"]),
    "gc": (LIGHT, SLOW | {"gc": 18, "cpu": 25, "rest": 200, "acquire": 100}, {}, ["pool"]),
    "load_generator": (LIGHT | {"think": 1000}, LIGHT | {"think": 1000}, {}, []),
}


def planted(path, cause, light=True, **options):
    before, heavy, sizes, _ = CAUSES[cause]
    return service(path, before if light else None, heavy, **sizes, **options)


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_is_confirmed_with_its_victims_and_advice_follows_it(tmp_path, cause):
    document = planted(tmp_path, cause).result()
    found = document["bottleneck"]
    assert (found["resource"], found["confirmed"], found["run"]) == (cause, True, "heavy")
    assert found["victims"] == CAUSES[cause][3]
    assert found["limit_per_s"] == approx(40, rel=0.1)
    said = " ".join(one["message"] for one in document["findings"])
    assert ("try a pool of" in said) == (cause == "pool")
    assert ("more users;" in said) == (cause == "load_generator") != ("would only have queued" in said)


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("lacking", ["light run", "database", "jvm", "all but the pool"])
def test_less_evidence_confirms_no_wrong_cause(tmp_path, cause, lacking):
    without = {"database": ("mysql",), "jvm": JVM, "all but the pool": ("mysql", "http_", "tomcat", *JVM)}
    folder = planted(tmp_path, cause, light=lacking != "light run", without=without.get(lacking, ()))
    found = folder.result()["bottleneck"]
    assert found["resource"] == cause or not found["confirmed"]


def test_a_resource_gives_its_use_and_its_limit_net_of_the_wait_for_a_connection(tmp_path):
    document = planted(tmp_path, "pool").result()
    rows = {row["resource"]: row for row in runs_of(document)["heavy"]["resources"]}
    assert (rows["pool"]["servers"], rows["pool"]["ms_per_iteration"], rows["pool"]["limit_per_s"]) == approx(
        (4, 100, 40)
    )
    assert rows["pool"]["utilisation"] == approx(400 / 10.49 * 0.1 / 4)
    threads = rows["request_threads"]
    assert (threads["ms_per_iteration"], threads["limit_per_s"]) == approx((390, 160))
    assert (document["bottleneck"]["next"], document["bottleneck"]["next_limit_per_s"]) == (
        "request_threads",
        approx(160),
    )


def test_the_parts_of_an_iteration_add_up_to_what_the_client_saw(tmp_path):
    heavy = SLOW | {"locks": 80, "acquire": 300, "calls": 7, "rest": 3, "outside": 40}
    assert split_ms(figures(service(tmp_path, heavy=heavy).assess().measured).case.heavy) == approx(
        {"outside": 40, "acquire": 300, "hold": 19, "database_locks": 80, "database_statements": 1}
        | {"database_commits": 0, "dependency": 7, "rest": 3}
    )


def test_with_pool_metrics_alone_it_says_what_it_cannot_rule_out(tmp_path):
    document = planted(tmp_path, "database_locks", False, without=("mysql", "http_", "tomcat", *JVM)).result()
    assert (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("pool", False)
    assert document["answers"]["bottleneck"].endswith(
        "Not ruled out: the service's CPU, garbage collection and database locks, statements and commits."
    )
    assert "As an experiment, try a pool of" in finding(document, "bottleneck_unconfirmed")["message"]


def test_a_longer_hold_that_nothing_explains_clears_the_pool_and_names_no_cause(tmp_path):
    found = planted(tmp_path, "database_locks", without=("mysql",)).result()["bottleneck"]
    assert (found["resource"], found["victims"]) == ("unknown", ["pool"])
    assert found["not_ruled_out"] == ["database_locks", "database_statements", "database_commits"]


def test_two_runs_that_both_fill_a_victim_do_not_confirm_it(tmp_path):
    folder = Folder(tmp_path, "load: {duration: 10s}\nruns: [{id: a, load: {rate: 40}}, {id: b, load: {rate: 100}}]")
    write_run(folder, "a", START_S, 400, 0, SLOW | {"acquire": 50}, ("mysql",))
    write_run(folder, "b", START_S + 60, 400, 600, SLOW | {"acquire": 300}, ("mysql",))
    found = folder.result()["bottleneck"]
    assert (found["resource"], found["confirmed"]) == ("pool", False)


def test_a_slow_call_made_with_a_connection_in_hand_is_the_dependency(tmp_path):
    light, heavy = LIGHT | {"calls": 15, "rest": -15}, SLOW | {"calls": 95, "rest": -95, "acquire": 300}
    found = service(tmp_path, light, heavy).result()["bottleneck"]
    assert (found["resource"], found["confirmed"], found["victims"]) == ("dependency", True, ["pool"])


def test_of_two_causes_the_one_with_the_queue_leads_and_the_other_comes_next(tmp_path):
    book = open_session(service(tmp_path, SLOW | {"calls": 50}, SLOW | {"calls": 90, "acquire": 300}).path)
    found, plan = book.result["bottleneck"], book.plan.what_if(pool_size=20).result
    assert (found["resource"], found["next"], plan.limited_by) == ("pool", "dependency", "dependency")
    assert plan.predicted_per_s_range[0] < 40 < plan.predicted_per_s < 55
    assert "the gain may be small" in finding(book.result, "bottleneck")["message"]


def test_a_session_that_held_names_none_and_the_first_limit(tmp_path):
    document = service(tmp_path, heavy=LIGHT, done=1000).result()
    found = document["bottleneck"]
    assert (found["resource"], found["run"], found["next"]) == ("none", None, "pool")
    assert found["next_limit_per_s"] == approx(200) and not {"bottleneck", "bottleneck_unconfirmed"} & {
        *codes(document)
    }


def test_the_generators_files_alone_give_an_object_and_no_cause(tmp_path):
    found = Folder(tmp_path).run("m1", hold_ms=None, iterations=500, dropped=500).result()["bottleneck"]
    assert (found["resource"], found["confirmed"], found["limit_per_s"]) == ("unknown", False, None)


def test_pauses_come_from_the_log_where_no_scrape_has_them(tmp_path):
    pause = "[{}][9.0s] GC({}) Pause Full (Allocation Failure) 180M->170M(190M) 700.000ms\n"
    log = "".join(pause.format(iso(START_S + 60.9 + at), at) for at in range(10))
    document = planted(tmp_path, "gc", without=JVM).write("gc.log", log).result()
    assert (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("gc", True)
    assert "The service stood still for 70% of the time." in document["bottleneck"]["evidence"]


def gauges(folder, **values):
    """Level series through the heavy run."""
    times_s = range(START_S + 60, START_S + 71)
    series = [({"__name__": name, "name": "work"}, [(at, value) for at in times_s]) for name, value in values.items()]
    return folder.write("gauges.json", prometheus_range(*series)).result()["bottleneck"]


def test_jettys_threads_count_as_tomcats_do_and_an_executor_is_only_a_suspect(tmp_path):
    jetty, executor = (planted(tmp_path / name, "request_threads", without=("tomcat",)) for name in "ab")
    assert gauges(jetty, jetty_threads_busy=8, jetty_threads_config_max=8)["resource"] == "request_threads"
    found = gauges(executor, executor_active_threads=8, executor_pool_size_threads=8, executor_queued_tasks=9)
    assert (found["resource"], found["confirmed"]) == ("request_threads", False)
    assert any("8 request threads of `work`" in line for line in found["evidence"])


@pytest.mark.parametrize(
    ("used_mib", "grows"),
    [(lambda s: 20 + s, True), (lambda s: 20 + s % 25, False), (lambda s: 20 + min(s, 40), False)],
    ids=["leak", "collected", "cache"],
)
def test_a_heap_whose_floor_keeps_rising_has_a_time_to_exhaustion(tmp_path, used_mib, grows):
    folder = Folder(tmp_path, "load: {rate: 10, duration: 100s}").run("soak", hold_ms=None, whole_s=100, timed=False)
    folder.write("soak/times.tsv", f"start\t{iso(START_S)}\nend\t{iso(START_S + 100)}\n")
    series = [
        ({"__name__": name, "area": "heap", "id": "G1 Old Gen"}, [(START_S + s, mib(s) * 2**20) for s in range(101)])
        for name, mib in {"jvm_memory_used_bytes": used_mib, "jvm_memory_max_bytes": lambda _: 195}.items()
    ]
    document = folder.write("heap.json", prometheus_range(*series)).result()
    assert ("heap_growing" in codes(document)) == grows
    if grows:  # 1 MiB a second at 10 iterations a second, with 100 MiB left
        told = finding(document, "heap_growing")["message"]
        assert "102 KiB for each" in told and "reach 195 MiB in about 100 s" in told and "does not prove" in told


def test_a_forecast_moves_to_the_next_limit_and_stops_at_the_rate(tmp_path):
    plan = open_session(planted(tmp_path, "pool").path).plan
    for wishes, per_s, limit in [
        ({"threads": 64}, 40, "pool"),
        ({"pool_size": 8}, 80, "pool"),
        ({"pool_size": 40, "rate": 500}, 160, "request_threads"),
        ({"pool_size": 40}, 100, "none"),
    ]:
        found = plan.what_if(**wishes).result
        assert (found.predicted_per_s, found.limited_by) == (approx(per_s, rel=1e-3), limit)
        assert found.predicted_per_s_range[0] <= found.predicted_per_s <= found.predicted_per_s_range[1]


def test_looping_users_beyond_the_limit_only_wait(tmp_path):
    plan = open_session(planted(tmp_path, "pool").path).plan.what_if(users=80).result
    assert (plan.predicted_per_s, plan.predicted_mean_ms) == approx((40, 2000), rel=1e-3)
    assert plan.vus is None


@pytest.mark.parametrize("cause", ["database_locks", "database_statements", "service_cpu", "gc", "dependency"])
def test_enlarging_a_victim_buys_nothing_and_no_more_vus_are_sized(tmp_path, cause):
    plan = open_session(planted(tmp_path, cause).path).plan.what_if(pool_size=40, threads=400, rate=2000).result
    assert plan.predicted_per_s_range[1] < 43 and plan.limited_by == cause
    assert (plan.pool_size_needed, plan.vus) == (None, 50)


def test_an_unconfirmed_pools_range_reaches_down_to_no_gain(tmp_path):
    plan = open_session(planted(tmp_path, "pool", light=False).path).plan.what_if(pool_size=8).result
    assert plan.predicted_per_s_range[0] < 40 and plan.predicted_per_s == approx(80)


@pytest.mark.parametrize(("heavy_ms", "think_ms"), [(24, 0), (25.5, 0), (28, 0), (28, 1000), (32, 1000)])
def test_capacity_blames_the_generator_only_where_the_diagnosis_confirms_it(tmp_path, heavy_ms, think_ms):
    light, heavy = ({"hold": 5, "rest": ms - 5, "think": think_ms} for ms in (20, heavy_ms))
    document = service(tmp_path, light, heavy).result("objective.p95=1s")
    is_confirmed = (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("load_generator", True)
    assert is_confirmed == (document["capacity"]["broke"] is None) == (heavy_ms <= (30 if think_ms else 25))


def rewritten(folder, change):
    for path in folder.path.rglob("*.prom"):
        path.write_text(change(path.read_text()))
    return folder


@pytest.mark.parametrize(("uri", "is_load"), [("/health-plans", True), ("/metrics/{id}", True), ("/health", False)])
def test_only_whole_paths_are_probes(tmp_path, uri, is_load):
    folder = rewritten(planted(tmp_path, "request_threads"), lambda text: text.replace("/orders", uri))
    assert folder.result()["bottleneck"]["confirmed"] == is_load


@pytest.mark.parametrize(("live_bytes", "is_cleared"), [(0, True), (9e7, False)])
def test_a_missing_pause_timer_clears_only_a_jvm_that_never_collected(tmp_path, live_bytes, is_cleared):
    folder = planted(tmp_path, "pool", without=("jvm_gc",))
    path = rewritten(folder, lambda text: f"{text}jvm_gc_live_data_size_bytes {live_bytes}\n").path
    assert ("gc" in figures(assessed(path).measured).ruled_out) == is_cleared


def test_a_service_named_after_a_broker_keeps_its_container(tmp_path):
    folder = planted(tmp_path, "service_cpu", without=JVM)
    rewritten(folder, lambda text: text.replace("{", '{application="kafka-orders",'))
    for name, throttled in (("kafka-orders", 90), ("kafka", 0)):
        folder.write(f"heavy/{name}-cpu-before.stat", "nr_periods 0\nnr_throttled 0\nthrottled_time 0\n")
        folder.write(f"heavy/{name}-cpu-after.stat", f"nr_periods 100\nnr_throttled {throttled}\nthrottled_time 9\n")
    assert folder.result()["bottleneck"]["resource"] == "service_cpu"


def test_no_limit_is_below_a_load_that_held(tmp_path):
    found = service(tmp_path, {"hold": 41}, {"hold": 41}, done=1000).result("objective.p95=1s")["bottleneck"]
    assert (found["resource"], found["next"], found["next_limit_per_s"]) == ("none", "pool", approx(100))
