"""The right values of whole recorded sessions."""

import json

import pytest
from pytest import approx
from support import LAB_ORDERS, ONE_SPREADSHEET, shared
from support.sessions import codes, copied, finding, missing, result, runs_of

PUBLISHED = {  # capacity_per_s, acquisitions_per_order, demand_per_s
    "w4": (374.7, 1.970, 335.0),
    "c1": (379.1, 2.167, 368.4),
    "c2orig": (347.9, 2.071, 352.0),
    "c2r": (350.1, 2.101, 357.2),
    "c2": (370.8, 2.181, 370.8),
    "c3": (354.2, 1.996, 339.3),
    "s1": (370.8, 2.066, 351.3),
}


def near(value, share):
    return value and approx(value, rel=share)


def valid(document):
    return [run["id"] for run in document["runs"] if run["verdict"] == "valid"]


@pytest.fixture(params=["the spreadsheet", "the files"])
def peekcart(request):
    return ONE_SPREADSHEET if request.param == "the spreadsheet" else shared("sessions/peekcart-last")


def test_peekcart_is_a_marginal_pass_led_by_the_saturated_pool(peekcart):
    document = result(peekcart)
    assert valid(document) == ["w4", "c1", "c2", "s1"]
    assert document["headline"].startswith(
        "A marginal pass: 2 of 5 measured runs delivered the planned load, and those"
    )
    assert codes(document)[0] == "pool_saturated"
    assert document["warmup"] == {"ready_after": "w4", "change_rule_after": None}


def test_peekcart_pool(peekcart):
    document = result(peekcart)
    for run_id, (capacity, per_order, demand) in PUBLISHED.items():
        pool = runs_of(document)[run_id]["pool"]
        assert pool["capacity_per_s"] == approx(capacity, abs=0.05)
        assert pool["acquisitions_per_order"] == approx(per_order, abs=0.0005)
        assert pool["demand_per_s"] == approx(demand, abs=0.05)
    pool = document["pool"]
    assert (pool["common_demand_per_s"], pool["boundary_hold_ms"]) == approx((357, 28.01), abs=0.005)
    assert pool["hold_gap_ms"] == [26.97, 28.23]
    expected = {"hold_ms": True, "common_demand": True, "own_demand": False, "utilisation": False}
    assert expected.items() <= pool["separates"].items()


def test_a_baseline_just_lower_stops_separating_by_less_than_the_truncation(peekcart):
    document = result(peekcart, "pool.acquisitions_per_order=2.08")
    assert document["pool"]["separates"]["common_demand"] is False
    assert "truncation_matters" in codes(document)


def test_peekcart_disk(peekcart):
    disk = result(peekcart)["disk"]
    assert disk["filled_in_run"] == "c2r"
    assert (disk["bytes_per_order"], disk["bytes_per_order_until_full"]) == approx((13_512, 12_732), abs=0.5)
    assert (disk["orders_that_fit"], disk["runs_that_fit"]) == approx((57_700, 5.66), rel=0.001)


def test_peekcart_rival_explanations_and_the_moment_the_disk_filled():
    document = result(shared("sessions/peekcart-last"))
    assert [document["pool"]["separates"][name] for name in ("w_lat_ms", "order_cpu", "mysql_cpu")] == [
        False,
        False,
        True,
    ]
    assert "19:08:29 UTC, after the load window of c2r" in finding(document, "disk_filled")["message"]


def test_the_disk_series_alone_shows_when_it_filled(tmp_path):
    document = result(copied(shared("sessions/peekcart-last"), tmp_path / "s", "mysql-errors*"))
    assert "and 19:09:00 UTC, after the load window of c2r" in finding(document, "disk_filled")["message"]


def test_peekcart_without_its_manifest_has_ten_runs_in_clock_order(tmp_path):
    document = result(copied(shared("sessions/peekcart-last"), tmp_path / "s", "session.yml"))
    accepted = [4819, 6967, 9284, 10201, 10200, 9924, 9869, 10194, 9770, 10200]
    assert [run["load"]["accepted"] for run in document["runs"]] == accepted
    assert valid(document) == ["w4", "c1", "c2", "s1"]
    assert len(runs_of(document)) == 10
    assert "window_includes_setup" in codes(document)


def test_the_first_peekcart_session_has_only_k6():
    document = result(shared("sessions/peekcart-first"))
    assert [(run["load"]["accepted"], run["load"]["dropped"]) for run in document["runs"]] == [
        (4438, 5763), (8330, 1871), (10111, 89), (10201, 0),
    ]  # fmt: skip
    assert valid(document) == ["contend-r3", "spread-r1"]
    assert (document["warmup"]["ready_after"], document["disk"]["bytes_per_order"]) == (None, None)
    assert "contend-r1 and contend-r2" in finding(document, "probably_cold")["message"]
    assert missing(document["runs"][0], "pool.hold_ms")[0] == "absent"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("lab"))
        return result(LAB_ORDERS)


def test_lab_orders(lab):
    runs = runs_of(lab)
    assert (lab["verdict"], valid(lab)) == ("pass", ["w4", "m1", "m2", "m4", "m5", "p20"])
    assert lab["warmup"] == {"ready_after": "w4", "change_rule_after": None}
    assert [*lab["pool"]["hold_gap_ms"], lab["pool"]["boundary_hold_ms"]] == approx([32.37, 36.72, 32.85], abs=0.005)
    assert (lab["disk"]["fixed_bytes"], round(lab["disk"]["bytes_per_order"])) == (204_181_504, 8128)
    assert (lab["disk"]["usable_bytes"], lab["disk"]["runs_that_fit"]) == (None, None)
    assert runs["m1"]["disk"]["growth_bytes"] == 21_573_632
    assert (runs["m1"]["load"]["accepted_per_s"], runs["p5"]["load"]["accepted_per_s"]) == (150.05, 87.3)


def test_a_restart_voids_the_hold_time_and_a_series_stands_in_for_a_lost_scrape(lab):
    runs = runs_of(lab)
    assert missing(runs["restart"], "pool.hold_ms") == (
        "void",
        "the service restarted at 19:05:29 UTC, which resets the counters",
    )
    assert (runs["lost-scrape"]["pool"]["hold_ms"], runs["lost-scrape"]["pool"]["hold_source"]) == (
        approx(54, abs=1),
        "series",
    )
    assert "lost-scrape/app-after.prom is empty" in finding(lab, "hold_time_stand_in")["message"]


def test_without_the_series_a_lost_scrape_is_unreadable(tmp_path):
    runs = runs_of(result(copied(LAB_ORDERS, tmp_path / "s", "prometheus-range*", "*.gz")))
    assert missing(runs["lost-scrape"], "pool.hold_ms") == ("unreadable", "lost-scrape/app-after.prom is empty")


def test_every_lab_run_agrees_with_the_figures_worked_out_when_it_was_recorded(lab):
    truth = json.loads(shared("sessions/lab-orders/TRUTH.json").read_text())["runs"]
    for run_id, run in runs_of(lab).items():
        right = truth[run_id]["from_files"]
        assert {
            key: run["load"][key] for key in ("planned", "iterations", "accepted", "dropped", "accepted_per_s")
        }.items() <= right.items()
        assert run["disk"]["binlog_bytes"] == right["binlog_delta_bytes"]
        if right["hold_ms"]:
            for key in ("hold_ms", "capacity_per_s", "acquisitions_per_order", "acquire_ms"):
                assert run["pool"][key] == approx(right[key], abs=1e-4)


def test_lab_orders_without_its_manifest(lab, tmp_path):
    guessed = result(copied(LAB_ORDERS, tmp_path / "s", "session.yml"))
    for ours, theirs in zip(guessed["runs"], lab["runs"], strict=True):
        assert (ours["verdict"], ours["pool"], ours["disk"]) == (theirs["verdict"], theirs["pool"], theirs["disk"])
    assert any("orders_accepted" in guess for guess in guessed["guesses"])


def test_the_range_export_alone_gives_hold_times_within_five_percent(lab, tmp_path):
    document = result(copied(LAB_ORDERS, tmp_path / "s", "app-*.prom", "samples*"))
    for ours, scraped in zip(document["runs"], lab["runs"], strict=True):
        assert ours["pool"]["hold_ms"] == near(scraped["pool"]["hold_ms"], 0.05)
        assert ours["pool"]["size"] == scraped["pool"]["size"]
    assert "step_too_coarse" not in codes(document)


@pytest.mark.parametrize("every", [3, 6, 12])
def test_a_coarse_export_is_warned_of_and_never_mixes_two_runs(lab, tmp_path, every):
    folder = copied(LAB_ORDERS, tmp_path / "s", "app-*.prom", "samples*")
    reply = json.loads((folder / "prometheus-range.json").read_text())
    for series in reply["data"]["result"]:
        series["values"] = [point for point in series["values"] if point[0] // 5 % every == 0]
    (folder / "prometheus-range.json").write_text(json.dumps(reply))
    document = result(folder)
    assert "too coarse" in finding(document, "step_too_coarse")["message"]
    for ours, scraped in zip(document["runs"], lab["runs"], strict=True):
        assert ours["pool"]["hold_ms"] in (None, near(scraped["pool"]["hold_ms"], 0.15))
        assert ours["pool"]["acquisitions_per_order"] in (None, approx(2.03, rel=0.15))


def test_the_k6_example_gives_what_the_tutorial_quotes():
    document = result(LAB_ORDERS.with_name("shop-steps"))
    (run,) = document["runs"]
    assert (document["capacity"]["held"], document["capacity"]["broke"]) == (60, 100)
    assert (run["requests"]["count"], run["requests"]["failed"], round(run["requests"]["p95_ms"])) == (2514, 19, 939)
    assert (run["endpoints"][0]["name"], round(run["endpoints"][0]["time_share"], 2)) == ("POST /orders", 0.58)
