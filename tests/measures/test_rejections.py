"""A guess never fails a run, and a failure is never dropped."""

import json

import pytest
from support import shared
from support.sessions import Folder, result, summary


def requests(failed, total=1000):
    return {
        "http_reqs": {"count": total, "rate": 100},
        "http_req_failed": {"passes": failed, "fails": total - failed, "value": failed / total},
    }


def test_a_counter_of_one_branch_fails_nothing():
    document = result(shared("cases/counter-of-a-branch"))
    assert (document["verdict"], document["runs"][0]["load"]["accepted"]) == ("pass", 592)


@pytest.mark.parametrize(
    ("more", "verdict"),
    [({}, "unknown"), (requests(0), "pass"), (requests(0) | {"orders_rejected": {"count": 400, "rate": 40}}, "fail")],
)
def test_a_guessed_counter_fails_a_run_only_where_failures_bear_it_out(tmp_path, more, verdict):
    folder = Folder(tmp_path).run("m1", accepted=600, **more)
    assert folder.result()["verdict"] == verdict
    assert folder.result("load.accepted=orders_ok")["verdict"] == "fail"


@pytest.mark.parametrize(("failed", "verdict"), [(10, "pass"), (11, "fail")])
def test_one_request_in_a_hundred_may_fail_whatever_a_guessed_counter_says(tmp_path, failed, verdict):
    assert Folder(tmp_path).run("m1", **requests(failed)).result()["verdict"] == verdict


@pytest.mark.parametrize(("failed", "verdict"), [(201, "fail"), (101, "unknown"), (100, "pass")])
def test_a_failing_check_is_not_drowned_by_those_that_pass(tmp_path, failed, verdict):
    counts = {"status is 200": 0, "is JSON": 0, "has an id": failed}
    checks = {"passes": 603 - failed, "fails": failed, "value": 1 - failed / 603}
    document = json.loads(summary(201, accepted=0, checks=checks, **requests(0, 201)))
    document["root_group"]["checks"] = {
        name: {"name": name, "passes": 201 - fails, "fails": fails} for name, fails in counts.items()
    }
    found = Folder(tmp_path, "").write("summary.json", json.dumps(document)).result()
    assert found["verdict"] == verdict
    assert ("the check “has an id” failed 201 of 201 times" in found["headline"]) == (verdict == "fail")
    assert ("No threshold judged its checks, of which 16.6% failed" in found["headline"]) == (verdict == "pass")


@pytest.mark.parametrize(("limits", "verdict"), [({"thresholds": {"p(95)<500": False}}, "pass"), ({}, "unknown")])
def test_a_counter_of_what_a_check_found_gives_way_to_the_scripts_thresholds(tmp_path, limits, verdict):
    times = {"avg": 50, "min": 1, "med": 50, "max": 200, "p(95)": 100} | limits
    checks = {"passes": 2400, "fails": 600, "value": 0.8}
    folder = Folder(tmp_path).run("m1", accepted=400, checks=checks, http_req_duration=times, **requests(0))
    assert folder.result()["verdict"] == verdict


@pytest.mark.parametrize(
    ("failed", "total", "limit", "verdict"),
    [(400, 1000, 0.7, "pass"), (250, 1000, 0.7, "fail"), (400, 50_000, 0.01, "fail")],
)
def test_a_threshold_on_failures_decides_for_the_rejections_that_it_allows(tmp_path, failed, total, limit, verdict):
    metrics = requests(failed, total) | {"orders_rejected": {"count": 400, "rate": 40}}
    metrics["http_req_failed"]["thresholds"] = {f"rate<{limit}": False}
    assert Folder(tmp_path).run("m1", accepted=600, **metrics).result()["verdict"] == verdict
