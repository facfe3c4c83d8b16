import pytest
from pytest import approx
from support.sessions import START_S, Folder, codes, finding, missing, prometheus_range, scrape

from analysis import open_session
from analysis.answers.pool.figures import figures
from analysis.errors import InputError
from analysis.formulas.little import headroom, size_needed
from analysis.formulas.separation import by_demand, by_range, odds_by_luck

SLOW = {"hold_ms": 62.5, "iterations": 800, "dropped": 200}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "s")


def pool_of(folder, *settings):
    return figures(folder.assess(*settings).measured)


def only_pool(folder, *settings):
    return folder.result(*settings)["runs"][0]["pool"]


def test_ten_connections_held_25_ms_allow_400_a_second(folder):
    document = folder.run("m1").result()
    expected = {
        "size": 10, "hold_ms": 25, "capacity_per_s": 400, "acquisitions_per_s": 200, "acquisitions_per_order": 2,
        "demand_per_s": 200, "utilisation": 0.5,
    }  # fmt: skip
    assert expected.items() <= document["runs"][0]["pool"].items()
    assert (document["pool"]["common_demand_per_s"], document["pool"]["boundary_hold_ms"]) == (200, 50)
    assert pool_of(folder).margin.least_headroom == 1
    assert document["findings"] == []
    assert headroom(400, 320) == 0.25
    assert [size_needed(busy, 0.8) for busy in (0, 8, 8.01, 0.8 * 3)] == [1, 10, 11, 3]


def test_demand_comes_from_the_plan_and_not_from_what_got_through(folder):
    document = folder.run("m1", **SLOW).result()
    pool = document["runs"][0]["pool"]
    assert (pool["acquisitions_per_s"], pool["capacity_per_s"], pool["demand_per_s"]) == (160, 160, 200)
    assert pool_of(folder).margin[:4] == (200, 50, approx(-0.2), ("m1",))
    # 200 a second × 63 ms keeps 12.6 connections busy, which is 80% of 15.75.
    assert "try a pool of 16" in finding(document, "bottleneck_unconfirmed")["message"]


def test_drops_beside_an_idle_pool_are_not_blamed_on_it(folder):
    found = codes(folder.run("m1", iterations=800, dropped=200).result())
    assert "dropped_with_pool_free" in found
    assert "pool_saturated" not in found


def test_only_warm_runs_of_the_most_common_size_are_compared(folder):
    folder.run("w1", **SLOW | {"hold_ms": 90}).run("w2", hold_ms=30).run("m1", hold_ms=40).run("m2", **SLOW)
    pool = pool_of(folder.run("m3", size=20, hold_ms=70))
    assert [run.id for run in pool.compared] == ["w2", "m1", "m2"]
    assert pool.hold_gap_ms == approx((40, 62.5))
    assert pool.separates == {"hold_ms": True, "own_demand": True, "common_demand": True, "utilisation": True}
    assert (pool.odds_by_luck, pool.margin.short, pool.warmth) == ((2, 3), ("m2",), "proven")


@pytest.mark.parametrize(("hold_ms", "matters"), [(49.4, False), (49.6, True), (50.1, False)])
def test_the_half_millisecond_matters_just_inside_the_boundary(folder, hold_ms, matters):
    assert pool_of(folder.run("m1", hold_ms=hold_ms)).margin.just_met == (("m1",) if matters else ())


def test_separation():
    assert by_range("x", [26, 27], [28, 29]).direction == "higher"
    assert by_range("x", [28, 29], [26, 27]).direction == "lower"
    assert by_range("x", [26, 28], [28, 29]).separates is False
    assert by_range("x", [26, 30], [28, 29]).separates is by_range("x", [28, 29], [26, 30]).separates is False
    ranged = by_range("x", [27, 26], [29, 28])
    assert (ranged.valid_range, ranged.invalid_range) == ((26, 27), (28, 29))
    assert by_range("x", [26, None], [28]).separates is None
    assert by_range("x", [26], []).separates is None
    assert by_demand("x", [("a", True, 200, 200), ("b", False, 199, 200)]).separates is True
    assert by_demand("x", [("a", True, 200, 200), ("b", False, 200, 200)]).exceptions == ("b",)
    assert by_demand("x", [("a", True, 200, 200), ("b", False, None, 200)]).separates is None
    assert odds_by_luck(4, 3) == (2, 35)


def replicas(folder, second="app-2", labels=""):
    folder.run("m1", hold_ms=None)
    folder.write("m1/app-1-before.prom", scrape(0, 0)).write("m1/app-1-after.prom", scrape(1200, 30))
    folder.write(f"m1/{second}-before.prom", scrape(0, 0, labels=labels))
    return folder.write(f"m1/{second}-after.prom", scrape(800, 40, labels=labels))


def test_replicas_add_up(folder):
    pool = only_pool(replicas(folder))  # 25 ms allows 400 and 50 ms allows 200
    assert (pool["size"], pool["hold_ms"], pool["capacity_per_s"], pool["acquisitions_per_order"]) == (20, 35, 600, 2)
    assert pool_of(folder).runs[0].replicas == 2


def test_a_replica_that_was_not_scraped_again_leaves_the_pool_unknown(folder):
    replicas(folder).write("m1/app-2-after.prom", "")
    assert missing(folder.result()["runs"][0], "pool.hold_ms")[0] == "unreadable"
    (folder.path / "m1/app-2-after.prom").unlink()
    assert missing(folder.result()["runs"][0], "pool.hold_ms")[0] == "void"


@pytest.mark.parametrize(("second", "labels"), [("billing", ""), ("app-2", 'application="billing",')])
def test_services_that_share_a_pool_name_stay_apart(folder, second, labels):
    replicas(folder, second, labels)
    assert (only_pool(folder)["size"], only_pool(folder)["hold_ms"]) == (10, 50)
    assert only_pool(folder, "pool.name=app/Main")["hold_ms"] == 25
    assert only_pool(folder, "pool.name=*/Main")["size"] == 20


def test_the_busiest_pool_is_chosen_and_said_and_another_can_be_named(folder):
    folder.run("m1").write("m1/app-before.prom", scrape(0, 0) + scrape(9000, 9, pool="Batch", started_s=None))
    folder.write("m1/app-after.prom", scrape(2000, 50) + scrape(9010, 10, size=2, pool="Batch", started_s=None))
    assert any("Main, which was busier than Batch" in guess for guess in folder.result()["guesses"])
    assert only_pool(folder, "pool.name=Batch")["capacity_per_s"] == 20
    with pytest.raises(InputError, match="names the pool 'Mian', but the evidence has Batch and Main"):
        folder.result("pool.name=Mian")


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        (scrape(100, 1), "", "unreadable"),
        (scrape(100, 1), "<html><body>503</body></html>\n", "unreadable"),
        (scrape(100, 1), scrape(2100, 51).partition("hikaricp_connections_usage_seconds_sum")[0], "unreadable"),
        (scrape(100, 1).partition("hikaricp_connections_usage")[0], scrape(2100, 51), "unreadable"),
        (scrape(100, 1, started_s=None), scrape(90, 2, started_s=None), "void"),
        (scrape(100, 1), scrape(100, 1), "void"),
        (None, scrape(2100, 51), "absent"),
    ],
)
def test_a_spoilt_pair_of_scrapes_gives_no_hold_time(folder, before, after, state):
    folder.run("m1", hold_ms=None).write("m1/app-after.prom", after)
    (run,) = (folder.write("m1/app-before.prom", before) if before else folder).result()["runs"]
    assert (run["pool"]["hold_ms"], run["pool"]["capacity_per_s"]) == (None, None)
    assert missing(run, "pool.hold_ms")[0] == state


def test_swapped_names_are_noticed_and_are_no_restart(folder):
    folder.run("m1").write("m1/app-before.prom", scrape(2100, 51, extra="process_uptime_seconds 112\n"))
    (run,) = folder.write("m1/app-after.prom", scrape(100, 1, extra="process_uptime_seconds 100\n")).result()["runs"]
    assert run["verdict"] == "valid"
    assert "look swapped" in missing(run, "pool.hold_ms")[1]


def series(counts):
    labels = {"pool": "Main", "instance": "shop:80"}
    points = [(START_S + 2 * step, count) for step, count in enumerate(counts)]
    return prometheus_range(
        ({"__name__": "hikaricp_connections_usage_seconds_count", **labels}, points),
        ({"__name__": "hikaricp_connections_usage_seconds_sum", **labels}, [(at, n * 0.04) for at, n in points]),
    )


def test_a_series_stands_in_and_is_labelled(folder):
    folder.run("m1", hold_ms=None).write("range.json", series([50, 50, 400, 800, 1200, 1600, 1900, 2050, 2050]))
    pool = only_pool(folder, "pool.size=10")
    assert (pool["hold_ms"], pool["acquisitions_per_order"], pool["hold_source"]) == (approx(40), 2, "series")


def test_a_series_that_stops_early_does_not_stand_for_the_run(folder):
    (run,) = folder.run("m1", hold_ms=None).write("range.json", series([50, 50, 400])).result()["runs"]
    state, reason = missing(run, "pool.hold_ms")[:2]
    assert (run["pool"]["hold_ms"], state) == (None, "unreadable")
    assert "range.json stops in the first half of the load" in reason


def test_neither_a_series_nor_a_table_bridges_a_restart(folder):
    folder.run("m1", hold_ms=None).write("range.json", series([50, 50, 400, 800, 100, 1600, 1900, 2050, 2050]))
    (run,) = folder.write("runs.csv", "run,hold_ms\nm1,40\n").result()["runs"]
    assert (run["verdict"], missing(run, "pool.hold_ms")[0]) == ("invalid", "void")


def test_hold_time_is_never_derived_from_throughput(folder):
    folder.run("m1", hold_ms=None).write("runs.csv", "run,acquisitions_per_s,pool_size\nm1,200,10\n")
    pool = only_pool(folder)
    assert (pool["hold_ms"], pool["capacity_per_s"], pool["acquisitions_per_order"]) == (None, None, 2)


def test_waiting_comes_from_the_acquire_timer(folder):
    def acquired(count, waited_s, timeouts):
        names = {"acquire_seconds_count": count, "acquire_seconds_sum": waited_s, "timeout_total": timeouts}
        return "".join(f'hikaricp_connections_{name}{{pool="Main"}} {value}\n' for name, value in names.items())

    folder.run("m1").write("m1/app-before.prom", scrape(0, 0, extra=acquired(0, 0, 1)))
    document = folder.write("m1/app-after.prom", scrape(2000, 50, extra=acquired(2000, 30, 4))).result()
    pool = document["runs"][0]["pool"]
    assert (pool["acquire_ms"], pool["waiting_threads"], pool["timeouts"]) == (15, 3, 3)
    assert "3 in m1" in finding(document, "pool_timeouts")["message"]


def gauges(active, timeouts, **others):
    values = {"active": active, "timeout_total": timeouts} | others
    return "".join(f'hikaricp_connections_{name}{{pool="Main"}} {value}\n' for name, value in values.items())


def test_holds_that_never_ended_void_the_hold_time(folder):
    folder.run("m1", iterations=300, dropped=700).write("m1/app-after.prom", scrape(700, 16, extra=gauges(10, 40)))
    document = folder.result()
    assert missing(document["runs"][0], "pool.hold_ms") == (
        "void",
        "10 of 10 connections had not come back, and Hikari times only holds that end",
    )
    assert "a stalled database, a lock or a leak" in finding(document, "hold_time_void")["message"]
    assert finding(document, "pool_timeouts")["message"].endswith("40 in m1.")
    assert "pool_saturated" in codes(document) and "try a" not in str(document["findings"])


@pytest.mark.parametrize(
    ("counts", "hold_ms"),
    [([0, 50, 100, 500, 1000, 1500, 2000], 40), ([0, 500, 1000, 1500, 2000, 2000, 2000], None)],
    ids=["rising", "stalled"],
)
def test_a_queue_left_by_a_generator_that_quit_is_no_leak_if_holds_were_still_ending(folder, counts, hold_ms):
    # 500 holds of 40 ms in 2 s keep all ten connections busy. Over either whole run, fewer than eight were.
    folder.run("m1").write("m1/app-before.prom", scrape(0, 0)).write("range.json", series(counts))
    folder.write("m1/app-after.prom", scrape(2000, 79, extra=gauges(10, 0, pending=25)))
    assert only_pool(folder)["hold_ms"] == (hold_ms and approx(hold_ms, rel=0.02))


@pytest.mark.parametrize(
    ("pending", "waited_s", "hold_ms"),
    [
        (1, 0, None),
        (0, 478, None),  # a mean wait of 2.5 s takes 25 s of holds, and 2 s were timed
        (0, 38.4, None),
        (0, 38, 25),  # 0.199 s × 10: the holds that ended explain it
    ],
)
def test_a_few_stuck_connections_void_the_hold_time_if_the_waiting_shows_it(folder, pending, waited_s, hold_ms):
    """With MySQL frozen under a light load, Hikari dropped six idle connections and four stayed out."""
    opening = gauges(0, 0, acquire_seconds_count=0, acquire_seconds_sum=0)
    closing = gauges(4, 118, pending=pending, acquire_seconds_count=191, acquire_seconds_sum=waited_s)
    folder.run("m1", iterations=150, dropped=850).write("m1/app-before.prom", scrape(0, 0, extra=opening))
    assert only_pool(folder.write("m1/app-after.prom", scrape(80, 2, extra=closing)))["hold_ms"] == hold_ms


def test_a_pool_that_is_full_and_working_at_the_closing_scrape_keeps_its_hold_time(folder):
    assert (
        only_pool(folder.run("m1").write("m1/app-after.prom", scrape(2100, 99, extra=gauges(10, 40))))["hold_ms"] == 49
    )


@pytest.mark.parametrize(("held_s", "hold_ms"), [(79.9, None), (80.1, approx(40.05))])
def test_a_full_pool_counts_as_stuck_until_its_timed_holds_fill_four_fifths_of_the_load(folder, held_s, hold_ms):
    """Ten connections have 100 s between them in a load of 10 s. All are out at the end, and requests gave up."""
    folder.run("m1").write("m1/app-before.prom", scrape(0, 0, extra=gauges(0, 0)))
    folder.write("m1/app-after.prom", scrape(2000, held_s, extra=gauges(10, 40)))
    assert open_session(folder.path).result["runs"][0]["pool"]["hold_ms"] == hold_ms


@pytest.mark.parametrize(
    ("hold_ms", "utilisation", "code"), [(59.3, 0.9488, "dropped_with_pool_free"), (59.4, 0.9504, "pool_saturated")]
)
def test_dropped_load_is_blamed_on_the_pool_from_95_percent_busy(folder, hold_ms, utilisation, code):
    """160 acquisitions a second on ten connections, with no waiting or timeout to decide it instead."""
    document = open_session(folder.run("m1", hold_ms=hold_ms, iterations=800, dropped=200).path).result
    assert document["runs"][0]["pool"]["utilisation"] == approx(utilisation)
    assert {"dropped_with_pool_free", "pool_saturated"} & set(codes(document)) == {code}


def test_a_stall_is_not_answered_with_the_mean_headroom(folder):
    folder.run("m1", iterations=800, dropped=200).write("m1/app-after.prom", scrape(1700, 41, extra=gauges(0, 40)))
    document = folder.result()
    assert (pool_of(folder).margin.short, pool_of(folder).margin.ran_out) == ((), ("m1",))
    assert "no spare capacity" in document["answers"]["pool"]


def test_the_manifests_size_is_each_replicas(folder):
    replicas(folder)
    for file in folder.path.glob("m1/*.prom"):
        file.write_text(file.read_text().partition("\n")[2])
    assert (only_pool(folder)["size"], only_pool(folder, "pool.size=4")["size"]) == (None, 8)


def test_a_stepped_load_names_its_rate_and_the_tightest_other_step(folder):
    folder.run("m1").run("m2").run("m3", iterations=1600)
    pool = pool_of(folder, "runs=[{id: m1}, {id: m2}, {id: m3, load: {rate: 160}}]")
    assert (pool.rate_per_s, list(pool.holds_ms), pool.tightest_other_rate) == (100, ["m1", "m2"], ("m3", approx(0.25)))
    assert pool_of(folder, "runs=[{id: m1}, {id: m3, load: {rate: 160}}]").rate_per_s == 160


def test_a_table_gives_acquisitions_per_second_from_those_per_order(folder):
    folder.run("m1", hold_ms=None).write("runs.csv", "run,hold_ms,acquisitions_per_order\nm1,25,3\n")
    assert only_pool(folder)["acquisitions_per_s"] == 300


def test_the_baseline_and_rival_columns_apply_to_every_run_compared(folder):
    folder.run("m1").run("m2", **SLOW).write("runs.csv", "run,cpu\nm1,0.9\nm2,0.5\n")
    pool = folder.result("pool.acquisitions_per_order=3", "tables=[{file: runs.csv, extra: [cpu]}]")["pool"]
    assert (pool["common_demand_per_s"], pool["separates"]["cpu"]) == (300, True)


def test_a_pool_that_was_resized_between_its_scrapes_says_so(folder):
    assert "pool_resized" not in codes(folder.run("m1").result())
    document = folder.write("m1/app-after.prom", scrape(2100, 51, size=20)).result()
    assert document["runs"][0]["pool"]["capacity_per_s"] == 800
    assert finding(document, "pool_resized")["message"].startswith("The pool went from 10 to 20 connections")


def test_a_ramp_that_outgrows_the_pool_is_not_called_a_stall(tmp_path):
    console = """
        scenarios: (100.00%) 1 scenario, 60 max VUs, 40s max duration (incl. graceful stop):
                 * orders: Up to 200.00 iterations/s for 10s over 1 stages (maxVUs: 60, gracefulStop: 30s)

        data_sent............: 5.0 kB 400 B/s
        dropped_iterations...: 100    8.333333/s
        iterations...........: 900    75/s
        vus_max..............: 60     min=60 max=60
    """
    folder = Folder(tmp_path, manifest=None).run("m1", iterations=900, dropped=100).write("m1/k6.txt", console)
    document = folder.write("m1/app-after.prom", scrape(1900, 46, extra=gauges(0, 4))).result()
    assert "a stall or a peak" in document["answers"]["pool"]
    assert "for its mean, not its peak" in finding(document, "demand_is_a_mean")["message"]


@pytest.mark.parametrize(("lent", "hold_ms"), [(40, None), (1000, 1)])
def test_a_load_that_never_reached_the_pool_has_no_hold_time(folder, lent, hold_ms):
    folder.run("m1").run("m2", accepted=0).write("m2/app-after.prom", scrape(2100 + lent, 51 + lent / 1000))
    document = folder.result("load.accepted=orders_ok")
    assert document["runs"][1]["pool"]["hold_ms"] == pytest.approx(hold_ms)
    assert "Nothing was accepted: check that the service was up" in finding(document, "run_failed")["message"]
