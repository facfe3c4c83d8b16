import pytest
from pytest import approx
from support import LAB_ORDERS, shared
from support.sessions import START_S, Folder, codes, finding, missing, prometheus_range, result, runs_of, scrape

from analysis.answers.counters import figures

CONFLICTS = "lock_conflicts_total"


def scraped(folder, run, before, after, **k6):
    folder.run(run, hold_ms=None, **k6)
    folder.write(f"{run}/app-before.prom", scrape(100, 1, extra=before))
    return folder.write(f"{run}/app-after.prom", scrape(100, 1, extra=after))


def counters_in(folder, *overrides):
    return figures(folder.assess(*overrides).measured)


def deltas(run):
    return {(one["metric"], *one["labels"].values()): one["delta"] for one in run["counters"]}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_contention_stands_beside_its_control(folder):
    scraped(folder, "hot-r1", "", f"{CONFLICTS} 6\n")
    scraped(folder, "hot-r2", f"{CONFLICTS} 6\n", f"{CONFLICTS} 20\n")
    scraped(folder, "control", f"{CONFLICTS} 20\n", f"{CONFLICTS} 21\n")
    assert [deltas(run) for run in folder.result()["runs"]] == [{(CONFLICTS,): delta} for delta in (6, 14, 1)]
    counters = counters_in(folder)
    assert counters.worst_by_group == (("hot", 10), ("control", 1))
    assert {group: [run.load.role for run in runs] for group, runs in counters.groups.items()} == {
        "hot": ["measured", "measured"],
        "control": ["control"],
    }


def test_what_a_fault_of_the_environment_broke_stands_apart(folder):
    scraped(scraped(folder, "m1", "", f"{CONFLICTS} 2\n"), "m2", f"{CONFLICTS} 2\n", f"{CONFLICTS} 902\n")
    assert counters_in(folder, "events=[{run: m2, kind: fault}]").worst_by_group == (
        ("disrupted", 900),
        ("measured", 2),
    )


def test_a_run_before_the_counters_first_count_is_part_of_its_group(folder):
    scraped(scraped(folder, "m1", "", ""), "m2", "", f"{CONFLICTS} 6\n")
    assert counters_in(folder).ranked[0].per_thousand_orders == 3


def test_a_service_that_a_group_did_not_scrape_is_unknown_there(folder):
    scraped(folder, "hot-r1", 'up{application="stock"} 1\n', f'{CONFLICTS}{{application="stock"}} 6\n')
    scraped(folder, "control", 'up{application="shop"} 1\n', 'up{application="shop"} 1\n')
    counters = counters_in(folder)
    assert [counters.rates[counters.ranked[0]].get(group) for group in counters.groups] == [6, None]
    assert counters.worst_by_group == (("hot", 6),)


def test_a_label_called_error_or_a_word_that_holds_lock_is_no_trouble(folder):
    counters = 'sent_total{error="none"} 5\nblocks_total 5\njvm_gc_errors_total 9\n'
    found = counters_in(scraped(folder, "m1", "", counters))
    assert (len(found.ranked), found.worst_by_group, found.lacking) == (2, (), None)


def per_pod(**values):
    return "".join(f'shop\t{pod}\t{CONFLICTS}{{application="shop"}} {value}\n' for pod, value in values.items())


def test_instances_in_columns_are_summed(folder):
    folder.run("m1", hold_ms=None).write("m1/prom-before.tsv", per_pod(a=10, b=1))
    (run,) = folder.write("m1/prom-after.tsv", per_pod(a=15, b=3)).result()["runs"]
    assert [(one["delta"], one["per_thousand_orders"]) for one in run["counters"]] == [(7, 7)]


@pytest.mark.parametrize(
    ("after", "reason"),
    [({"a": 15, "c": 3}, "the instances changed"), ({"a": 15}, "the instances changed"), ({"a": 2, "b": 90}, "lower")],
)
def test_changed_instances_or_a_decrease_void_the_difference(folder, after, reason):
    folder.run("m1", hold_ms=None).write("m1/prom-before.tsv", per_pod(a=10, b=1))
    document = folder.write("m1/prom-after.tsv", per_pod(**after)).result()
    assert document["runs"][0]["counters"] == []
    assert missing(document["runs"][0], "counters")[0] == "void"
    assert reason in finding(document, "counter_void")["message"]


def test_a_new_start_time_voids_counters_that_grew(folder):
    scraped(folder, "m1", f"{CONFLICTS} 1\n", "")
    folder.write("m1/app-after.prom", scrape(900, 9, started_s=START_S + 5, extra=f"{CONFLICTS} 50\n"))
    (run,) = folder.result()["runs"]
    assert run["counters"] == [] and missing(run, "counters")[0] == "void"


def test_a_higher_restart_count_voids_them_too(folder):
    folder.run("m1", hold_ms=None).write("m1/prom-before.tsv", per_pod(a=1)).write("m1/prom-after.tsv", per_pod(a=9))
    folder.write("m1/restarts.txt", "## before\nshop-6d4cf56db6-abcde\t0\n## after\nshop-6d4cf56db6-abcde\t1\n")
    assert missing(folder.result()["runs"][0], "counters")[0] == "void"


def test_a_failed_opening_scrape_is_unknown_not_zero(folder):
    (run,) = scraped(folder, "m1", "", f"{CONFLICTS} 6\n").write("m1/app-before.prom", "").result()["runs"]
    assert run["counters"] == [] and missing(run, "counters")[0] == "unreadable"


def exported(metric, instance, first_s, first, per_step):
    points = [(START_S + at, first + per_step * min(step, 2)) for step, at in enumerate(range(first_s, 31, 2))]
    return {"__name__": metric, "instance": instance}, points


@pytest.mark.parametrize("others", [[], [exported("orders_total", "a", -10, 0, 5)]])
def test_increase_would_miss_a_first_count(folder, others):
    export = prometheus_range(exported(CONFLICTS, "a", 6, 1, 2), *others)
    document = folder.run("m1", hold_ms=None).write("range.json", export).result()
    assert deltas(document["runs"][0])[CONFLICTS,] == 5
    assert (
        "first appears at 1, at 08:00:06 UTC. increase() would miss 1"
        in finding(document, "increase_would_miss")["message"]
    )


def test_a_target_that_comes_up_late_does_not_bring_its_past_into_the_run(folder):
    export = prometheus_range(exported(CONFLICTS, "a", -10, 0, 1), exported(CONFLICTS, "b", 6, 50_000, 1))
    document = folder.run("m1", hold_ms=None).write("range.json", export).result()
    assert missing(document["runs"][0], "counters")[0] == "void"
    assert "increase_would_miss" not in codes(document)


def test_the_examples_failures_first_appear_in_m2():
    runs = runs_of(result(LAB_ORDERS))
    failures = [deltas(runs[run]).get(("order_failures_total", "out_of_stock")) for run in ("m1", "m2", "m3", "m4")]
    assert failures == [None, 6, 3, 9]
    assert [missing(runs[run], "counters")[0] for run in ("restart", "lost-scrape")] == ["void", "unreadable"]


def test_peekcart_sums_three_pods():
    grown = [one for one in runs_of(result(shared("sessions/peekcart-last")))["c2"]["counters"] if one["delta"]]
    assert [one["delta"] for one in grown] == [89, 7, 10_187]
    assert grown[0]["per_thousand_orders"] == approx(8.73, abs=0.005)


@pytest.mark.parametrize(
    ("series", "is_trouble"),
    [('resilience4j_retry_calls_total{kind="successful_without_retry"}', False), ("stock_locks_acquired_total", False),
     ('resilience4j_retry_calls_total{kind="successful_with_retry"}', True), ("stock_lock_waits_total", True),
     ('payment_retries_total{result="success"}', False), ('stock_lock_total{result="timed_out"}', True),
     ('saves_total{exception="OptimisticLockException"}', True), ('sent_total{job="dlq-reader"}', False)],
)  # fmt: skip
def test_what_went_well_is_no_trouble(folder, series, is_trouble):
    assert counters_in(scraped(folder, "m1", "", f"{series} 5\n")).ranked[0].is_trouble == is_trouble


def test_a_first_error_from_a_host_is_no_new_instance(folder):
    document = scraped(folder, "m1", "", 'client_errors_total{host="payments"} 4\n').result()
    assert deltas(document["runs"][0]) == {("client_errors_total",): 4} and "counter_void" not in codes(document)


def test_a_replaced_pod_voids_its_services_counters_that_it_never_showed(folder):
    def pods(other, count):
        stock = f'stock\tz\tstock_errors_total{{application="stock"}} {count}\n'
        starts = (f'shop\t{pod}\tprocess_start_time_seconds{{application="shop"}} 7\n' for pod in ("a", other))
        return per_pod(a=count) + stock + "".join(starts)

    folder.run("m1", hold_ms=None).write("m1/prom-before.tsv", pods("b", 5)).write("m1/prom-after.tsv", pods("c", 7))
    (run,) = folder.result()["runs"]
    assert deltas(run) == {("stock_errors_total", "stock"): 2}
    assert missing(run, "counters") == ("void", "the instances changed: shop/b and shop/c are on one side only")


def test_one_lost_counter_costs_that_counter_alone(folder):
    scraped(folder, "m1", "carts_total 9\n", f"carts_total 4\n{CONFLICTS} 6\n")
    scraped(folder, "m2", f"carts_total 4\n{CONFLICTS} 6\n", f"carts_total 54\n{CONFLICTS} 8\n")
    rates = {count.metric: count.per_thousand_orders for count in counters_in(folder).ranked}
    assert rates == {CONFLICTS: 4, "carts_total": 50}


def test_a_decrease_with_no_start_time_may_be_a_restart(folder):
    folder.run("m1", hold_ms=None).write("m1/app-before.prom", "a_total 9\nb_total 1\n")
    assert folder.write("m1/app-after.prom", "a_total 4\nb_total 70\n").result()["runs"][0]["counters"] == []


def test_a_lost_replica_leaves_the_run_out_of_its_group(folder):
    scraped(folder, "m1", "", f"{CONFLICTS} 6\n").write("m1/two-before.prom", "").write("m1/two-after.prom", "")
    assert counters_in(folder).lacking == "differences"


def test_another_programs_missing_scrape_voids_nothing(folder):
    scraped(folder, "m1", "", f"{CONFLICTS} 6\n").write("m1/gateway-before.prom", 'go_info{version="1"} 1\n')
    assert counters_in(folder).ranked[0].per_thousand_orders == 6


def test_an_export_is_not_followed_into_the_runs_on_either_side(folder):
    # Loads from 2 to 12 s, 62 to 72 s and 122 to 132 s, each counting 10.
    values = {-50: 0, 0: 0, 50: 10, 100: 20, 150: 30}
    export = prometheus_range(({"__name__": CONFLICTS}, [(START_S + at, value) for at, value in values.items()]))
    for run in ("m1", "m2", "m3"):
        folder.run(run, hold_ms=None)
    assert [deltas(run) for run in folder.write("range.json", export).result()["runs"]] == [{(CONFLICTS,): 10}] * 3


@pytest.mark.parametrize(
    "values", [{10: 8, 80: 20, 150: 20}, {56: 10, 60: 10, 64: 14, 68: 1, 72: 30, 76: 30}], ids=["no opening", "reset"]
)
def test_an_export_that_does_not_enclose_the_run_alone_is_void(folder, values):
    export = prometheus_range(({"__name__": CONFLICTS}, [(START_S + at, value) for at, value in values.items()]))
    run = folder.run("m1", hold_ms=None).run("m2", hold_ms=None).write("range.json", export).result()["runs"][1]
    assert (run["counters"], missing(run, "counters")[0]) == ([], "void")


def test_a_counter_that_the_closing_scrape_lacks_is_unknown(folder):
    (run,) = scraped(folder, "m1", f"{CONFLICTS} 0\n", "").result()["runs"]
    assert (run["counters"], missing(run, "counters")[0]) == ([], "unreadable")


def test_trouble_ranks_first_and_warmups_stand_apart(folder):
    scraped(folder, "warmup/hot-r1", "", f"{CONFLICTS} 90\n")
    counters = counters_in(scraped(folder, "m1", "", f"{CONFLICTS} 2\ncarts_total 900\n"))
    assert counters.worst_by_group == (("warm-up", 90), ("measured", 2))


def test_a_counter_at_one_since_before_the_session_was_not_missed(folder):
    export = prometheus_range(exported(CONFLICTS, "a", -10, 1, 0))
    assert "increase_would_miss" not in codes(folder.run("m1", hold_ms=None).write("range.json", export).result())


def test_a_rate_needs_a_counter_and_orders(folder):
    assert counters_in(scraped(folder, "m1", "", "")).lacking == "counters"
    assert counters_in(scraped(folder, "m1", "", f"{CONFLICTS} 6\n").write("m1/summary.json", "")).lacking == "orders"
