import json

import pytest
from pytest import approx
from support import LAB_ORDERS
from support.readings import FIXTURES, fixture_text, only, stats

from analysis.readers.sample import RUN_FACTS

M1 = LAB_ORDERS / "m1"


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("summary.json", "k6-summary-export"),
        ("handle-summary.json", "k6-handle-summary"),
        ("k6.txt", "k6-console"),
    ],
)
def test_three_outputs_of_one_run_agree(name, shape):
    reading = only(M1 / name)
    assert reading.format == shape
    assert stats(reading, "iterations")["count"] == 3001
    assert stats(reading, "http_req_failed") == {"matches": 0, "total": 3002, "rate": 0}
    assert stats(reading, "order_create_ms")["p(95)"] == approx(76.11, abs=0.01)
    assert stats(reading, RUN_FACTS)["duration_ms"] == approx(23069.8, abs=0.1)
    assert sorted(reading.thresholds) == [
        ("dropped_iterations", "count<=30", True),
        ("http_req_failed", "rate<0.01", True),
    ]


def test_true_means_failed_in_an_export():
    assert ("dropped_iterations", "count<=30", False) in only(LAB_ORDERS / "w1" / "summary.json").thresholds


def test_machine_readable_summary():
    reading = only(FIXTURES / "k6-machine-readable.json")
    assert stats(reading, "http_req_duration", group="::shop::pay") == {"avg": 90.5, "p(95)": 300.25}
    assert stats(reading, RUN_FACTS) == {
        "duration_ms": 32500,
        "started_s": 1772359200,
        "ended_s": 1772359232.5,
        "version": "1.8.3",
    }


@pytest.mark.parametrize("dropped", [{"count": "many"}, {"count": -1}, {"count": None}, {}, 7])
def test_an_unreadable_count_of_dropped_iterations_is_not_an_absent_one(read, dropped):
    found = read(json.dumps({"metrics": {"iterations": {"count": 5}, "dropped_iterations": dropped}}))
    assert (found.state, found.reason) == (
        "unreadable",
        "is damaged: the count of dropped_iterations is not a count",
    )


def test_json_after_a_shells_noise(read):
    assert only(read("$ cat summary.json\n" + (M1 / "summary.json").read_text())).format == "k6-summary-export"


def test_old_console_layout():
    reading = only(FIXTURES / "k6-old.txt")
    assert stats(reading, "http_req_duration") == {
        "avg": 210.5,
        "min": 0.85025,
        "med": 190,
        "max": 65_000,
        "p(90)": 400,
        "p(95)": 1880,
    }
    assert stats(reading, "http_req_duration", expected_response="true")["max"] == 2500
    assert stats(reading, "http_req_failed") == {"matches": 74, "total": 2960, "rate": 0.025}
    assert stats(reading, "data_received") == {"count": 1_200_000, "rate": 19_000}
    assert stats(reading, RUN_FACTS) == {"duration_ms": 64_000, "interrupted": 2, "script": "orders.js"}
    assert stats(reading, RUN_FACTS, scenario="orders", executor="constant-arrival-rate") == {
        "planned_rate_per_s": 50,
        "planned_duration_s": 60,
        "max_vus": 60,
        "first_vus": 20,
        "grace_s": 30,
    }
    assert reading.thresholds == (("dropped_iterations", "", False), ("http_req_duration", "", True))


def test_full_console_layout_counts_the_totals_once():
    reading = only(FIXTURES / "k6-full.txt")
    assert stats(reading, "iterations")["count"] == 800
    assert stats(reading, "http_req_duration", name="pay now")["p(99)"] == 1200  # only a threshold shows it
    assert reading.thresholds[0] == ("http_req_duration{name:pay now}", "p(99)<500", False)
    assert stats(reading, RUN_FACTS, scenario="buy", executor="ramping-arrival-rate") == {
        "planned_duration_s": 30,
        "max_vus": 30,
        "first_vus": 30,
        "grace_s": 30,
    }


def test_a_scenario_that_starts_later_says_so(read):
    reading = only(read(fixture_text("k6-full.txt").replace("(maxVUs: 30,", "(maxVUs: 30, startTime: 1m5s,")))
    assert stats(reading, RUN_FACTS, scenario="buy", executor="ramping-arrival-rate")["start_offset_s"] == 65


@pytest.mark.parametrize("name", ["k6-old.txt", "k6-full.txt"])
def test_a_console_summary_cut_before_its_dropped_iterations_is_unreadable(read, name):
    text = fixture_text(name)
    found = read(text[: text.rindex("\n", 0, text.index("dropped_iterations.")) + 1])
    assert (found.state, found.readings[0].format) == ("unreadable", "k6-console")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode().decode("cp437").replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode().decode("cp1252", "ignore").encode("utf-8-sig"),
        lambda text: text.replace("avg=", "avg=\x1b[36m").replace("ms ", "ms\x1b[0m ").encode("utf-16"),
        lambda text: "".join(f"k6-1  | {line}\n" for line in text.splitlines()),
        lambda text: "".join(f"2026-03-01T10:00:00.1234567Z {line}\n" for line in text.splitlines()),
    ],
    ids=["PowerShell", "Windows-1252", "colours", "docker compose", "CI log"],
)
def test_console_text_as_shells_and_logs_leave_it(read, resave):
    assert only(read(resave(fixture_text("k6-old.txt")))) == only(FIXTURES / "k6-old.txt")


def test_ticks_lost_to_ascii_leave_thresholds_unknown(read):
    reading = only(read(fixture_text("k6-old.txt").encode("ascii", "replace")))
    assert [threshold.passed for threshold in reading.thresholds] == [None, None]
    assert stats(reading, "http_req_duration")["min"] == 0.85025


def test_two_runs_in_one_console_log_are_not_mixed(read):
    text = fixture_text("k6-old.txt")
    assert "several k6 runs" in read(text + text.replace("2960", "2961")).reason


def test_raw_samples_are_left_to_the_store(read):
    assert read((M1 / "samples.json.gz").read_bytes()[:5000]).state == "bulk"
    found = read("metric_name,timestamp,metric_value,check\nhttp_reqs,1619922931,1.000000,\n")
    assert (found.state, found.readings[0].format) == ("bulk", "k6-csv")


def test_perfscale_text():
    reading = only(FIXTURES / "perfscale.txt")
    assert reading.format == "perfscale"
    assert stats(reading, "pubsub_msgs_received") == {"count": 570, "rate": 19}
    assert stats(reading, "pubsub_e2e_ms_failed") == {"rate": 0.005}
    assert stats(reading, "pubsub_e2e_ms").items() >= {"med": 11, "p(95)": 125, "count": 570}.items()
    assert stats(reading, RUN_FACTS) == {"duration_ms": 30_000}
    assert reading.thresholds == (("pubsub_e2e_ms", "p95<100", False),)


def test_perfscale_export(read):
    meta = {"perfscale_version": "0.13.0", "duration": "30s", "timestamp": "2026-03-01T10:00:30Z"}
    summary = {
        "p95_ms": 12.5,
        "p99_ms": None,
        "error_rate": 0.25,
        "total_requests": 600,
        "requests_per_sec": 20,
    }
    reading = only(read(json.dumps({"meta": meta, "summary": summary})))
    assert stats(reading, "http_req_duration") == {"p(95)": 12.5}
    assert stats(reading, "http_reqs") == {"count": 600, "rate": 20}
    assert stats(reading, "http_req_failed") == {"rate": 0.25}
    assert "no figures" in only(read(json.dumps({"meta": meta, "summary": None}))).warnings[0]
