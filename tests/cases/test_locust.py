"""Locust's outputs as its own source writes them: idle rows, several tests, late reports and stale tables."""

import gzip

import pytest
from support import shared
from support.sessions import START_S, Folder, assessed, codes, copied, finding, result

from analysis.measures.steps import steps_of
from analysis.readers.generators.locust import history as locust_history
from analysis.readers.parsing import limits

HISTORY = "Timestamp,User Count,Type,Name,95%,Total Request Count,Total Failure Count,Total Average Response Time\n"
STATS = "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s,95%\n"


def history(*stretches):
    """From (seconds, users, requests a second, failures a second). None clears the totals."""
    text, second, requests, failed = HISTORY, 0, 0, 0
    for stretch in stretches:
        if stretch is None:
            requests = failed = 0
            continue
        seconds, users, per_s, failing_per_s = stretch
        for _ in range(seconds):
            second, requests, failed = second + 1, requests + per_s, failed + failing_per_s
            text += f"{START_S + second},{users},,Aggregated,9,{requests},{failed},5\n"
    return text


def idle(seconds):
    return seconds, 0, 0, 0


def runs(folder):
    return assessed(folder).measured.runs


def counts(folder):
    return [(run.requests.count, run.requests.failed, run.workload.users) for run in runs(folder)]


def test_two_tests_in_one_history_are_two_runs_and_the_tables_are_the_seconds():
    case = shared("cases/locust-two-tests-one-history")
    assert counts(case) == [(325, 325, 6), (114, 0, 2)]
    assert [len(run.requests.endpoints) for run in runs(case)] == [0, 1]
    assert result(case)["verdict"] == "fail"


def test_tables_saved_during_an_earlier_test_belong_to_that_test(tmp_path):
    tests = [
        idle(3),
        (10, 2, 10, 0),
        idle(3),
        None,
        (10, 4, 20, 1),
        idle(3),
        None,
        (10, 8, 40, 0),
        idle(3),
        None,
        idle(2),
    ]
    folder = Folder(tmp_path, None).write("a_stats_history.csv", history(*tests))
    folder.write("a_stats.csv", f"{STATS}GET,/,201,10,5,20,9\n,Aggregated,201,10,5,20,9\n")
    assert counts(tmp_path) == [(100, 0, 2), (201, 10, 4), (400, 0, 8)]


def test_a_reset_under_load_starts_no_run_but_its_failures_are_told(tmp_path):
    folder = Folder(tmp_path, None).write("h.csv", history(idle(1), (5, 2, 10, 4), None, (10, 2, 10, 0)))
    assert counts(tmp_path) == [(100, 0, 2)]
    assert "after 20 requests had failed" in finding(folder.result(), "file_warning")["message"]


def test_a_stage_with_no_users_starts_no_run(tmp_path):
    Folder(tmp_path, None).write("h.csv", history(idle(1), (10, 2, 10, 0), idle(5), (10, 2, 10, 0)))
    assert counts(tmp_path) == [(200, 0, 2)]


def test_idle_rows_are_no_part_of_the_load(tmp_path):
    case = shared("cases/locust-idle-before-start")
    gauges = result(case)["runs"][0]["gauges"]
    assert (gauges["full_share"], gauges["pending_max"]) == (pytest.approx(1, abs=0.07), 2)
    (run,) = runs(copied(case, tmp_path / "alone", "*_stats.csv", "*.prom"))
    assert (run.requests.per_s, run.load.window_s) == pytest.approx((15.1, 15), abs=0.05)


def test_the_output_that_counted_most_is_the_latest():
    (run,) = runs(shared("cases/locust-csv-misses-the-end"))
    assert (run.requests.count, run.requests.failed) == (813, 12)
    assert {endpoint.name: endpoint.count for endpoint in run.requests.endpoints} == {
        "GET /items": 801,
        "GET /logout": 12,
    }


def test_the_last_second_is_a_large_share_of_a_short_run(tmp_path):
    folder = Folder(tmp_path, None).write("shop_stats.csv", f"{STATS},Aggregated,90,0,5,10,9\n")
    folder.write("console.txt", "Type Name # reqs # fails | Avg\n Aggregated 100 3(3.00%) | 5 1 9 5 | 10.00 0.30\n")
    assert [count[:2] for count in counts(tmp_path)] == [(100, 3)]


def test_a_generator_short_of_cpu_is_a_warning():
    warning = finding(result(shared("cases/locust-cpu-warning")), "file_warning")
    assert warning["severity"] == "warning"
    assert "short of CPU" in warning["message"]


def test_a_workers_cpu_warning_is_found_in_a_log_of_its_own(tmp_path):
    folder = Folder(tmp_path, None).write("shop_stats.csv", f"{STATS},Aggregated,90,0,5,10,9\n")
    folder.write(
        "locust.log", "[2026-01-01 10:00:00,000] m/WARNING/locust.runners: Worker w (index 0) exceeded cpu threshold\n"
    )
    document = folder.result()
    assert len(document["runs"]) == 1
    assert "short of CPU" in finding(document, "file_warning")["message"]


def test_a_workers_report_is_spread_over_the_seconds_that_it_covers():
    (run,) = runs(shared("cases/locust-workers-report-late"))
    rates_per_s = {step.load: step.requests_per_s for step in steps_of(run)}
    assert rates_per_s == pytest.approx({2: 5.6, 4: 11.3, 8: 22.1}, rel=0.02)


def test_a_real_standstill_is_not_smoothed_away(tmp_path):
    Folder(tmp_path, None).write("h.csv", history(idle(1), (10, 2, 10, 0), (2, 2, 0, 0), (10, 2, 10, 0)))
    assert [step.requests for step in runs(tmp_path)[0].requests.course.steps] == [10] * 10 + [0] * 2 + [10] * 10


@pytest.mark.parametrize("name", ["s_stats_history.csv", "s_stats_history.csv.gz"])
def test_a_history_past_every_limit_is_read_with_its_stages_and_tests(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "LINES", 500)
    monkeypatch.setattr(limits, "CELLS", 4000)
    monkeypatch.setattr(locust_history, "_MOST_ROWS", 300)
    text = history(idle(2000), (1000, 5, 50, 0), (1000, 10, 100, 1), idle(9), None, (500, 2, 20, 0))
    Folder(tmp_path, None).write(name, gzip.compress(text.encode()) if name.endswith("gz") else text)
    assert counts(tmp_path) == [(150_000, 1000, 10), (10_000, 0, 2)]
    stages = [(step.load, step.requests_per_s) for step in steps_of(runs(tmp_path)[0])]
    assert stages == [(5, pytest.approx(50, rel=0.01)), (10, pytest.approx(100, rel=0.01))]


def test_a_ci_logs_timestamp_is_no_part_of_a_name():
    (run,) = runs(shared("cases/locust-console-from-ci"))
    assert {(endpoint.name, endpoint.p95_ms) for endpoint in run.requests.endpoints} == {
        ("GET /items", 77),
        ("GET /logout", 110),
    }
    assert [error[:3] for error in run.requests.errors] == [("GET /logout", "500", 12)]


def test_a_method_that_the_name_repeats_is_given_once(tmp_path):
    folder = Folder(tmp_path, None).write("a_failures.csv", "Method,Name,Error,Occurrences\nGET,GET /users/me,boom,2\n")
    folder.write("a_stats.csv", f"{STATS}GET,GET /users/me,9,2,5,1,9\nGET,GETTER,1,0,5,1,9\n,Aggregated,10,2,5,2,9\n")
    seen = runs(tmp_path)[0].requests
    assert [endpoint.name for endpoint in seen.endpoints] == ["GET /users/me", "GET GETTER"]
    assert seen.errors[0].endpoint == "GET /users/me"
    assert "outputs_disagree" not in codes(folder.result())


@pytest.mark.parametrize("saved", [{"shop": 1010}, {"a": 1000, "b": 1010}], ids=["overwritten", "each kept"])
def test_two_like_runs_in_one_log_find_their_own_tables(tmp_path, saved):
    started = "m/INFO/locust.main: Starting Locust 2.48.0\nType Name # reqs # fails | Avg\n"
    log = "".join(f"{started} Aggregated {count} 0(0.00%) | 5 1 9 5 | 10.00 0.00\n" for count in (1000, 1010))
    folder = Folder(tmp_path, None).write("console.txt", log)
    for name, count in saved.items():
        folder.write(f"{name}_stats.csv", f"{STATS},Aggregated,{count},0,5,10,9\n")
    assert sorted(run.requests.count for run in runs(tmp_path)) == [1000, 1010]
