"""Summaries of the small generators, on inputs that can be checked on paper."""

import json

import pytest
from support.sessions import Folder

from analysis.readers.generators.report import Open


def vegeta_text(count=100, ms=10, codes=None):
    return f"""\
Requests      [total, rate, throughput]         {count}, {count / (count - 1) * 50:.2f}, 49.00
Duration      [total, attack, wait]             1.99s, 1.98s, 20ms
Latencies     [min, mean, 50, 90, 95, 99, max]  900µs, {ms}ms, {ms}ms, {ms + 1}ms, {ms + 2}ms, {ms + 3}ms, 1m2s
Success       [ratio]                           100.00%
Status Codes  [code:count]                      {codes or f"200:{count}"}
Error Set:
"""


def oha_json(statuses, errors, mean_s=0.01):
    summary = {"successRate": 1, "total": 10.0, "average": mean_s, "requestsPerSec": 0}
    lists = {"statusCodeDistribution": statuses, "errorDistribution": errors}
    return json.dumps({"summary": summary, "latencyPercentiles": {"p50": mean_s, "p99.9": 0.5}, **lists})


def artillery_period(first_s, last_s, sent, mean_ms, **outcomes):
    counters = {"vusers.created": sent, "http.requests": sent}
    counters |= {("errors." if name.isupper() else "http.codes.") + name.strip("_"): n for name, n in outcomes.items()}
    times = dict.fromkeys(("mean", "median", "p95"), mean_ms)
    span = {"firstMetricAt": (1.7e9 + first_s) * 1000, "lastMetricAt": (1.7e9 + last_s) * 1000}
    return {"counters": counters, "summaries": {"http.response_time": times}, **span}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, None)


def reports(folder):
    return {run.id: run.report for run in folder.assess().session.runs}


def test_vegeta_counts_no_reply_as_a_failure_and_gives_the_rate_that_it_was_set_to(folder):
    (report,) = reports(folder.write("r.txt", vegeta_text(codes="0:3  200:90  302:2  503:5"))).values()
    assert (report.requests.total, report.requests.failed) == (100, 8)
    assert [(error.cause, error.count) for error in report.errors] == [("503", 5), ("no reply", 3)]
    assert (report.workload, report.plan.rate_per_s) == (Open(), 50)
    assert report.times.duration_s == pytest.approx(2, abs=0.001)
    assert report.latency == (10, 10, 12, 13, 11, 0.9, 62_000)


def test_the_reports_of_several_pods_are_one_run_whose_percentiles_have_bounds(folder):
    folder.write("r.md", f"```\nPod: a\n{vegeta_text(ms=10)}\nPod: b\n{vegeta_text(ms=20)}```\n")
    (report,) = reports(folder).values()
    assert (report.instances, report.requests.total, report.plan.rate_per_s) == (2, 200, 100)
    assert (report.latency.mean_ms, report.latency.p95_ms) == (15, None)
    assert [bound.p95_ms for bound in report.latency_bounds] == [21, 22]


def test_reports_that_name_no_pod_are_runs_in_a_row(folder):
    found = reports(folder.write("r.log", vegeta_text(ms=10) + vegeta_text(ms=20)))
    assert [report.latency.mean_ms for report in found.values()] == [10, 20]


def test_a_readme_adds_only_the_results_that_no_file_has(folder):
    folder.write("new.txt", vegeta_text(ms=10))
    folder.write("README.md", f"It was\n{vegeta_text(ms=20)}\nIt is\n{vegeta_text(ms=10)}\n{vegeta_text()[:150]}")
    assert sorted(report.latency.mean_ms for report in reports(folder).values()) == [10, 20]


def test_oha_fails_a_bad_status_and_leaves_out_what_its_deadline_cut_off(folder):
    errors = {"aborted due to deadline": 50, "timeout": 10}
    (report,) = reports(folder.write("r.json", oha_json({"200": 900, "500": 90}, errors))).values()
    assert (report.requests.total, report.requests.failed, report.times.duration_s) == (1000, 100, 10)
    assert report.percentiles_ms == {50: 10, 99.9: 500}


@pytest.mark.parametrize(("count", "mean_s", "model"), [(49_870, 0.01, "closed"), (1000, 0.013, None)])
def test_a_round_rate_that_left_connections_idle_is_not_taken_for_looping(folder, count, mean_s, model):
    (run,) = folder.write("r.json", oha_json({"200": count}, {}, mean_s)).assess().measured.runs
    assert run.workload.model == model


def test_artillery_fails_bad_statuses_and_gives_each_period_its_own_figures(folder):
    periods = [
        artillery_period(0, 10, 100, 10, _200=100),
        artillery_period(10, 20, 400, 90, _200=100, _502=60, ETIMEDOUT=40),
        artillery_period(20, 30, 0, 50, _200=200),
    ]
    whole = artillery_period(0, 30, 500, 50, _200=400, _502=60, ETIMEDOUT=40)
    folder.write("r.json", json.dumps({"aggregate": whole, "intermediate": periods}))
    (run,) = folder.assess().measured.runs
    assert (run.requests.count, run.requests.failed) == (500, 100)
    steps = run.requests.course.steps
    assert [(step.started, step.requests, step.failed, step.latency.p95_ms) for step in steps[9:11]] == [
        (10, 10, 0, 10),
        (40, 20, 10, 90),
    ]
    assert steps[15].latency.mean_ms == pytest.approx(90)
