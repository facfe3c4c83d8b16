"""What users saw, from recordings of a real k6 and from small runs that can be checked by hand."""

import json
import random
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from pytest import approx
from support import shared
from support.raw import START_S, iteration, point
from support.sessions import codes, finding, result

from analysis import open_session
from analysis.formulas.histogram import GROWTH, percentile_ms


@cache
def case(name):
    return result(shared(f"cases/{name}"))


def by_name(rows):
    return {row["name"]: row for row in rows}


def shop_lines():
    """Ten seconds. Each has 8 `home` of 10 ms, and 2 `pay` of 200 ms that from 6 s on fail in 5 ms. Setup logs in."""
    lines = [
        point(metric, -1, value, group="::setup", name="login", status="200")
        for metric, value in {"http_reqs": 1, "http_req_duration": 900, "http_req_failed": 0}.items()
    ]
    for tenth in range(100):
        at_s, broken = tenth / 10, tenth >= 60
        if tenth % 5:
            lines.append(iteration(at_s, 10, name="home", group="::shop::front"))
            continue
        url = f"https://ann:hunter2@shop:8443/carts/{1000 + tenth}/pay?token=hunter2"
        tags = {"name": url, "method": "POST", "group": "::shop::till", "status": "503" if broken else "200"}
        lines.append(iteration(at_s, 5 if broken else 200, **tags))
        lines.append(point("checks", at_s, int(not broken), check="<b>paid</b>", scenario="buy"))
    return lines + [point("vus", second + 0.5, 2 + second) for second in range(10)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "a.json").write_text("".join(shop_lines()))
    return folder


def test_raw_samples_give_totals_endpoints_errors_and_checks_without_setup(shop):
    (run,) = result(shop)["runs"]
    assert run["requests"] == approx(
        {"count": 100, "failed": 8, "failed_share": 0.08, "per_s": 10, "mean_ms": 32.4, "median_ms": 10}
        | {"p95_ms": 200, "p99_ms": 200, "ok_median_ms": 10, "ok_p95_ms": 200}
    )
    pay, home = run["endpoints"]
    assert (pay["name"], pay["count"], pay["failed"]) == ("POST /carts/{id}/pay", 20, 8)
    assert (pay["time_share"], home["time_share"]) == approx((2440 / 3240, 800 / 3240))
    assert run["errors"] == [{"endpoint": pay["name"], "cause": "503", "count": 8, "first_s": approx(6.005)}]
    assert run["checks"] == [{"name": "<b>paid</b>", "passed": 12, "failed": 8}]


def test_any_stretch_of_a_run_has_its_own_figures(shop):
    course = open_session(shop).assessment.measured.runs[0].requests.course
    sound, broken = course.between(0, 6), course.between(6, 10)
    assert (sound.requests, sound.failed, sound.users, sound.latency.mean_ms) == approx((60, 0, 4.5, 48))
    assert (broken.per_s, broken.failed_share) == (10, 0.2)
    assert (sound.latency.p95_ms, broken.latency.p95_ms) == approx((200, 10), rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_histograms_percentiles_are_within_one_percent(seed):
    draw = random.Random(seed)
    times_ms = np.array([draw.lognormvariate(3, 2) + 0.01 for _ in range(draw.choice([1, 2, 7, 500]))])
    histogram = dict(zip(*np.unique(np.floor(np.log(times_ms) / np.log(GROWTH)), return_counts=True), strict=True))
    for percent in (0, 50, 95, 99.9, 100):
        assert percentile_ms(histogram, percent) == approx(np.percentile(times_ms, percent), rel=0.01)


def test_the_chapter_names_the_failing_endpoint_and_keeps_secrets_and_markup_out(shop):
    chapter = open_session(shop).requests
    assert "“POST /carts/{id}/pay” failed 40% of its requests" in chapter.words.findings[0].message
    assert "Setup and teardown are left out: 1 request" in chapter.words.notes[0]
    assert "Apdex 0.920" in chapter.exhibits.plots[-1].caption
    assert "<b>" not in chapter.table("requests-checks")._repr_html_()
    assert "hunter2" not in repr(chapter.exhibits.plots) + "".join(table.csv() for table in chapter.exhibits.tables)


def test_the_frames_of_runs_endpoints_and_seconds(shop):
    book = open_session(shop)
    (run,) = book.runs.itertuples()
    assert (run.requests_p95_ms, run.load_started.timestamp(), run.load_ended.timestamp()) == approx(
        (200, START_S, START_S + 10), abs=0.001
    )
    assert book.endpoints.max_ms.tolist() == [200, 10]
    assert book.seconds.failed.tolist() == [0] * 6 + [2] * 4
    assert book.seconds.users.tolist() == list(range(2, 12))


def test_filters_take_lists_and_plain_groups_and_name_what_exists(shop, caplog):
    samples = open_session(shop).raw_samples("a")
    filters = [{"status": [200, 503]}, {"group": "till"}, {"group": "shop"}, {"group": "::shop::front"}]
    assert [len(samples.frame("http_reqs", **tags)) for tags in filters] == [101, 20, 100, 80]
    assert samples.frame("http_reqs", status=500).empty
    assert caplog.messages == ["No sample of http_reqs has status='500'. They have '200' and '503'."]


def test_load_latency_takes_a_sub_metric_that_only_the_samples_have(shop):
    book = open_session(shop, settings={"load.latency": "http_req_duration{name:home}"})
    assert book.result["runs"][0]["load"]["latency_p95_ms"] == 10
    assert book.timeline.result.runs[0].whole.p95_ms.value == 10
    unknown = open_session(shop, settings={"load.latency": "http_req_duration{name:away}"})
    assert unknown.result["runs"][0]["load"]["latency_p95_ms"] is None


def test_a_second_check_reads_what_the_first_kept(shop):
    code = "import sys, analysis.cli as c\ntry: c.main()\nfinally: print('duckdb' in sys.modules)"
    command = [sys.executable, "-c", code, "check", "--json", str(shop)]
    first, second = (subprocess.run(command, capture_output=True, text=True).stdout for _ in range(2))
    assert second == first.replace("True\n", "False\n") and second.endswith("False\n") and "/pay" in second


def test_thousands_of_urls_are_a_few_endpoints(tmp_path):
    lines = (iteration(n / 1000, 10, name=f"http://shop/items/{n}?page={n}", method="GET") for n in range(3000))
    (tmp_path / "a.json").write_text("".join(lines))
    assert [(one["name"], one["count"]) for one in result(tmp_path)["runs"][0]["endpoints"]] == [
        ("GET /items/{id}", 3000)
    ]


def test_a_summary_gives_its_sub_metrics_as_endpoints_and_says_that_setup_is_in(tmp_path):
    def trend(ms):
        return {"avg": ms, "min": 1, "med": ms, "max": 3 * ms, "p(95)": 2 * ms}

    metrics = {
        "iterations": {"count": 100, "rate": 10},
        "http_reqs": {"count": 100, "rate": 10},
        "http_reqs{name:pay}": {"count": 20, "rate": 2},
        "http_reqs{status:503}": {"count": 4, "rate": 0.4},
        "http_req_failed": {"passes": 4, "fails": 96, "value": 0.04},
        "http_req_duration": trend(50),
        "http_req_duration{name:pay}": trend(200) | {"thresholds": {"p(95)<300": True, "p(99)<900": False}},
        "http_req_duration{name:home}": trend(10),
        "http_req_duration{scenario:buy}": trend(50),
        "http_req_waiting": trend(45),
    }
    paid = {"checks": {"paid": {"name": "paid", "passes": 8, "fails": 2}}}
    (tmp_path / "a.json").write_text(json.dumps({"metrics": metrics, "root_group": paid | {"groups": {"g": paid}}}))
    book = open_session(tmp_path)
    (run,) = book.result["runs"]
    assert [(one["name"], one["count"], one["p95_ms"], one["time_share"]) for one in run["endpoints"]] == [
        ("pay", 20, 400, 0.8),
        ("home", None, 20, None),
    ]
    assert run["errors"] == [{"endpoint": None, "cause": "503", "count": 4, "first_s": None}]
    assert run["checks"] == [{"name": "paid", "passed": 16, "failed": 4}]
    assert [one["observed"] for one in run["thresholds"]] == [400, None]
    assert "includes any requests of setup and teardown" in book.requests.words.notes[0]
    assert book.seconds.empty


def test_a_console_counts_only_the_checks_that_failed(tmp_path):
    (tmp_path / "a.txt").write_bytes(shared("cases/endpoints-before/console.log").read_bytes())
    checks = by_name(result(tmp_path)["runs"][0]["checks"])
    assert {name: (one["passed"], one["failed"]) for name, one in checks.items()} == {
        "list 200": (None, 0),
        "detail 200": (575, 10),
        "logged in": (None, 0),
        "order created": (170, 121),
    }


def test_quick_failures_stand_beside_the_successes():
    document = case("fast-failures-in-latency")
    seen = document["runs"][0]["requests"]
    assert (seen["count"], seen["failed"]) == (101, 71)
    assert (seen["median_ms"], seen["ok_median_ms"]) == approx((11.7, 205.5), abs=0.05)
    assert "a median of 206 ms" in finding(document, "fast_failures")["message"]


def test_logins_in_setup_stay_out_of_the_p95():
    (run,) = case("setup-in-p95")["runs"]
    assert (run["requests"]["p95_ms"], run["load"]["latency_p95_ms"]) == approx((17.1, 17.1), abs=0.05)


def test_a_script_that_only_threw_sent_nothing():
    assert case("script-throws")["runs"][0]["requests"]["count"] == 0


def test_endpoints_before_a_fix():
    document = case("endpoints-before")
    (run,) = document["runs"]
    assert (run["requests"]["count"], run["requests"]["failed"], len(run["endpoints"])) == (1752, 131, 4)
    assert (run["endpoints"][0]["name"], round(run["endpoints"][0]["p95_ms"])) == ("detail", 1401)
    checkout = "POST /api/carts/{id}/checkout"
    assert run["errors"][0] == {"endpoint": checkout, "cause": "500", "count": 121, "first_s": approx(25.6, abs=0.1)}
    assert by_name(run["endpoints"])[checkout]["count"] == 291 and "endpoint_failing" in codes(document)


def test_endpoints_after_it_keep_their_names_on_another_port():
    before, after = (by_name(case(f"endpoints-{side}")["runs"][0]["endpoints"]) for side in ("before", "after"))
    assert after.keys() == before.keys() and after["POST /api/carts/{id}/checkout"]["failed"] > 0
    assert (round(after["detail"]["p95_ms"]), round(after["login"]["p95_ms"])) == (92, 180)


def coloured(plot):
    (panel,) = plot.panels
    *strips, labelled = panel.marks
    rows = [datum.y for mark in strips if mark.tone != "muted" for datum in mark.data]
    return [(panel.y.names[row], labelled.data[row].label) for row in rows]


def test_the_proof_colours_only_the_endpoint_that_fails(shop):
    assert coloured(open_session(shop).requests.exhibits.proof) == [("POST /carts/{id}/pay", "40% failed")]


def test_the_slowest_endpoint_is_named_beside_the_costliest(tmp_path):
    """Ninety requests of 50 ms take 4.5 s, and ten of 300 ms take 3 s."""
    lines = (iteration(n / 10, 50 if n % 10 else 300, name="home" if n % 10 else "pay") for n in range(100))
    (tmp_path / "a.json").write_text("".join(lines))
    requests = open_session(tmp_path).requests
    assert requests.words.answer == (
        "“pay” was the slowest endpoint, at a p95 of 300 ms, and “home” took the most time: 60% of all."
    )
    assert coloured(requests.exhibits.proof) == [("pay", "300 ms")]
    assert coloured(requests.exhibits.plots[0]) == [("home", "60%")]


def test_no_endpoint_is_the_slowest_where_every_request_failed(tmp_path):
    lines = (iteration(n / 10, 5 + n % 2, name="pay" if n % 2 else "home", status="503") for n in range(100))
    (tmp_path / "a.json").write_text("".join(lines))
    answer = open_session(tmp_path).requests.words.answer
    assert ("HTTP 503" in answer, "slowest" in answer) == (True, False)
