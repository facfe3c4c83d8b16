"""Verdicts on real k6 output in which something went wrong, and on looping users."""

import gzip
import json
import re

import pytest
from support import LAB_ORDERS, ROOT
from support.sessions import Folder, assessed, codes, finding, missing, result, runs_of, summary

from analysis import open_session
from analysis.answers.load.users import loop_of
from analysis.errors import InputError

CASES = ROOT / "tests" / "fixtures" / "verdicts"
BAD = {"iterations": 500, "dropped": 500}


def log_of(case):
    return (CASES / case / "k6.txt").read_text(encoding="utf-8")


def from_log(tmp_path, text):
    return Folder(tmp_path, None).write("k6.txt", text).result()


def rate(true, total, **thresholds):
    return {"passes": true, "fails": total - true, "value": true / total, **thresholds}


def holding(expression):
    return {"thresholds": {expression: False}}


def looping(users, iterations, whole_s=10):
    """A summary's figures for users who were busy all along."""
    gauge = {"value": users, "min": users, "max": users}
    times = {"iterations": iterations, "whole_s": whole_s, "median_ms": 1000 * users * whole_s / iterations}
    return {"vus": gauge, "vus_max": gauge, **times}


@pytest.mark.parametrize(
    ("case", "headline"),
    [
        ("all-checks-fail", "Fail: 0 of 101 checks passed."),
        ("all-requests-fail", "Fail: 101 of 101 requests failed."),
        ("script-throws", "Fail: 100 of 100 iterations threw an exception."),
    ],
)
def test_a_run_that_mostly_went_wrong_fails_and_says_why(tmp_path, case, headline):
    for document in (result(CASES / case), from_log(tmp_path, log_of(case))):
        (run,) = document["runs"]
        assert (document["headline"], run["id"], run["load"]["accepted"]) == (headline, "main", 0)


@pytest.mark.parametrize(("threw", "verdict"), [(5, "pass"), (6, "fail"), (50, "fail")])
def test_iterations_that_threw_are_not_accepted(tmp_path, threw, verdict):
    document = from_log(tmp_path, re.sub(r"time=.*stacktrace\n", "", log_of("script-throws"), count=100 - threw))
    assert (document["verdict"], document["runs"][0]["load"]["accepted"]) == (verdict, 100 - threw)
    assert verdict == "pass" or document["headline"] == f"Fail: {threw} of 100 iterations threw an exception."


def test_sending_nothing_is_a_warning_where_no_log_shows_why(tmp_path):
    document = Folder(tmp_path, None).write("m1.json", (CASES / "script-throws/summary.json").read_bytes()).result()
    assert (document["verdict"], finding(document, "nothing_sent")["severity"]) == ("pass", "warning")


@pytest.mark.parametrize(
    ("metrics", "verdict", "accepted"),
    [
        ({"http_req_failed": rate(700, 1000), "http_reqs": {"count": 1000}}, "fail", 300),
        ({"http_req_failed": rate(2100, 3000), "http_reqs": {"count": 3000}}, "fail", None),
        ({"http_req_failed": rate(700, 1000, **holding("rate<0.8"))}, "pass", 1000),
        ({"http_req_failed": rate(100, 1000, **holding("rate<0.2"))}, "pass", 1000),
        ({"http_req_failed": rate(700, 1000), "data_sent": {"count": 9, **holding("count>0")}}, "fail", None),
        ({"checks": rate(499, 1000)}, "fail", 499),
        ({"checks": rate(500, 1000)}, "pass", 1000),
        ({"checks": rate(300, 1000, **holding("rate>0.2"))}, "pass", 1000),
    ],
)
def test_only_a_threshold_on_the_same_rate_excuses_failures(tmp_path, metrics, verdict, accepted):
    document = Folder(tmp_path).write("m1.json", summary(accepted=0, **metrics)).result()
    assert (document["verdict"], document["runs"][0]["load"]["accepted"]) == (verdict, accepted)


def test_a_guessed_counter_stays_with_its_script_and_gives_way_to_its_threshold():
    document = result(CASES / "counter-of-another-script")
    assert [(run["id"], run["passed"], run["load"]["accepted"]) for run in document["runs"]] == [
        ("browse", True, 101),
        ("claim", True, 20),
    ]
    assert "claim_success count==20 holds" in finding(document, "threshold_decides")["message"]
    assert result(CASES / "counter-of-another-script/claim", "load.accepted=claim_success")["verdict"] == "fail"


@pytest.mark.parametrize(
    ("metrics", "settings", "passed"),
    [
        ({"http_req_failed": rate(0, 1000)}, [], True),
        ({"orders_failed": {"count": 1000}}, [], None),
        ({"orders_failed": {"count": 1000}}, ["load.accepted=orders_ok"], False),
    ],
)
def test_a_guessed_counter_never_fails_a_run_that_lacks_it(tmp_path, metrics, settings, passed):
    folder = Folder(tmp_path).run("m1").run("m2", accepted=0, **metrics)
    assert runs_of(folder.result(*settings))["m2"]["passed"] is passed


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"checks": ["login", "paid"]}, {"checks": ["login"]}, True),
        ({"checks": ["login", "paid"]}, {"checks": ["login", "found"]}, False),
        ({"pay_ms": {"avg": 1, "max": 2}}, {"find_ms": {"avg": 1, "max": 2}}, False),
        ({"errors": {"count": 3}}, {}, True),
        ({"data_sent": {"count": 9, **holding("count>0")}}, {}, False),
    ],
)
def test_scripts_are_told_apart_by_what_both_would_have_shown(tmp_path, one, other, same):
    folder = Folder(tmp_path)
    for name, counts, own in (("r1", {}, dict(one)), ("r2", BAD, dict(other))):
        checks = {check: {"name": check, "passes": 1, "fails": 0} for check in own.pop("checks", [])}
        folder.write(
            f"{name}.json", json.dumps(json.loads(summary(**counts, **own)) | {"root_group": {"checks": checks}})
        )
    assessment = folder.assess()
    first, second = assessment.measured.runs
    assert (first.script == second.script, assessment.marginal) == (same, same)


def test_drops_show_a_set_rate_in_every_run_of_the_script_and_each_rate_is_its_own_load():
    document = result(CASES / "rate-ladder")
    workloads = [run["workload"] for run in document["runs"]]
    assert {(one["model"], one["estimated"]) for one in workloads} == {("open", True)}
    assert [one["rate_per_s"] for one in workloads] == pytest.approx([10, 19.8, 29.6, 57, 76.5], abs=0.05)
    assert not {"marginal", "smaller_than_the_rest", "too_many_retries"} & set(codes(document))


def test_a_heavier_run_before_a_lighter_one_was_not_cold(tmp_path):
    folder = Folder(tmp_path, None).run("a", median_ms=300, **BAD).run("b", iterations=300)
    assert [run.warmth for run in folder.assess().measured.runs] == ["taken as warm"] * 2


def test_two_unlike_runs_at_one_load_point_to_compare():
    assert "--group before --group after" in finding(result(CASES / "before-and-after"), "runs_differ")["message"]
    assert "runs_differ" not in codes(result(CASES / "rate-ladder"))


def test_looping_users_have_no_plan_and_nothing_is_delivered_or_dropped():
    document = result(CASES / "before-and-after")
    assert [(run["id"], run["passed"], run["load"]["planned"]) for run in document["runs"]] == [
        ("before", True, None),
        ("after", True, None),
    ]
    assert {(run["workload"]["model"], run["workload"]["users"]) for run in document["runs"]} == {("closed", 3)}
    said = [document["headline"], *document["answers"].values(), *(one["message"] for one in document["findings"])]
    assert not re.search("deliver|dropp|spare|executor|planned|stopped", " ".join(said))
    loops = map(loop_of, assessed(CASES / "before-and-after").measured.runs)
    assert [loop.busy_users for loop in loops] == pytest.approx([3, 2.96], abs=0.01)


def test_looping_users_put_no_demand_on_a_pool(tmp_path):
    (run,) = Folder(tmp_path, "load: {duration: 10s}").run("m1", **looping(5, 1000)).result()["runs"]
    assert (run["pool"]["demand_per_s"], run["pool"]["utilisation"]) == (None, 0.5)
    assert "looping users" in missing(run, "pool.demand_per_s")[1]


def test_users_who_were_mostly_outside_iterations_do_not_add_up(tmp_path):
    text = log_of("negative-duration").replace("20.00 iterations/s for 5s (maxVUs: 20, ", "20 looping VUs for 5s (")
    message = finding(from_log(tmp_path, text), "users_do_not_add_up")["message"]
    assert "20 looping users, but 20.2 loops a second of 11.9 ms each keep 0.240 busy" in message


@pytest.mark.parametrize(("grace", "window_s"), [("3s", 6.645), ("30s", 5)])
def test_users_who_outlasted_the_grace_period_were_at_work_in_it(tmp_path, grace, window_s):
    """Ten users share 15 × 3.43 s and 5 × 3 s. A run of 8 s cannot have waited for 30 s."""
    text = log_of("interrupted-loops").replace("gracefulStop: 3s", f"gracefulStop: {grace}")
    (run,) = from_log(tmp_path, text)["runs"]
    assert run["load"]["window_s"] == pytest.approx(window_s)


def test_no_count_of_runs_is_at_least_zero(tmp_path):
    load = open_session(Folder(tmp_path).run("m1", **BAD).write("m2/summary.json", "").path).load
    assert load.words.title == "Nothing shows that any measured run delivered the planned load"


def test_one_summary_states_no_plan_and_no_workload():
    document = result(CASES / "rate-ladder", "runs=[{id: rps30}]")
    (run,) = document["runs"]
    assert (run["load"]["planned"], run["workload"]["model"], run["workload"]["rate_per_s"]) == (None, None, None)
    assert (document["verdict"], run["reason"]) == ("pass", "completed 151 iterations")


@pytest.mark.parametrize(
    ("second", "settings", "verdict"),
    [
        (BAD, [], "fail"),
        ({"accepted": 10}, ["load.accepted=orders_ok"], "fail"),
        (BAD, ["events=[{run: w2, kind: fault}]"], "unknown"),
    ],
)
def test_warm_ups_of_which_none_carried_its_load_fail(tmp_path, second, settings, verdict):
    assert Folder(tmp_path).run("w1", **BAD).run("w2", **second).result(*settings)["verdict"] == verdict


def test_drops_while_users_are_added_are_the_generators_doing():
    message = finding(result(CASES / "k6-prealloc"), "too_few_preallocated")["message"]
    assert "dropped 19 of the planned starts while it grew from 2 to 21 users" in message
    assert "the generator's doing. Raise `preAllocatedVUs`" in message


@pytest.mark.parametrize(("iterations", "verdict"), [(100, "pass"), (90, "fail")])
def test_a_rate_that_the_banner_rounds_is_no_shortfall(tmp_path, iterations, verdict):
    text = re.sub(r"(iterations\.+: )100", rf"\g<1>{iterations}", log_of("k6-per-minute"))
    assert from_log(tmp_path, text)["verdict"] == verdict


@pytest.mark.parametrize("name", ["k6.txt", "nightly.log"])
def test_a_log_whose_summary_was_replaced_still_gives_the_plan(tmp_path, name):
    folder = Folder(tmp_path, None).write(name, log_of("handle-summary-banner"))
    assert folder.result()["verdict"] == "unknown"
    document = folder.write("handle.json", (CASES / "handle-summary-banner/handle.json").read_bytes()).result()
    (run,) = document["runs"]
    assert (run["load"]["planned"], run["load"]["window_s"], document["findings"]) == (100, 5, [])


@pytest.mark.parametrize("case", ["negative-duration", "powershell-log"])
def test_an_odd_value_does_not_cost_the_log(case):
    document = result(CASES / case)
    assert (document["verdict"], document["runs"][0]["load"]["iterations"]) == ("pass", 101)


@pytest.mark.parametrize(
    ("old", "new", "verdict", "median_ms"),
    [
        ("med=8.", "med=x8.", "pass", None),
        ("data_received..................: 11 kB", "data_received..................: 11 k#", "pass", 8.15),
        ("http_req_failed................: 0.00%", "http_req_failed................: 0.#0%", "unknown", 8.15),
    ],
)
def test_a_value_that_cannot_be_read_costs_that_value(tmp_path, old, new, verdict, median_ms):
    text = (CASES / "powershell-log/k6.txt").read_text(encoding="utf-16")
    document = from_log(tmp_path, text.replace(old, new))
    load = document["runs"][0]["load"]
    assert (document["verdict"], load["iterations"], load["latency_median_ms"]) == (verdict, 101, median_ms)


@pytest.mark.parametrize("code_page", ["cp949", "gbk", "cp932", "cp866", "ascii"])
@pytest.mark.parametrize(("count", "verdict"), [(20, "pass"), (21, "fail")])
def test_a_threshold_whose_tick_is_mangled_is_judged_by_its_figure(tmp_path, code_page, count, verdict):
    text = log_of("counter-of-another-script/claim")
    text = text if count == 20 else text.replace("✓ 'count==20' count=20", "✗ 'count==21' count=20", 1)
    assert from_log(tmp_path, text.encode().decode(code_page, "replace").replace("\ufffd", "?"))["verdict"] == verdict


def test_a_table_with_its_own_headers_gets_a_mapping_that_works():
    with pytest.raises(InputError, match=r"summary\.csv is a table") as refusal:
        result(CASES / "own-summary-table")
    mapping = re.search(r"`tables: (.*?)`", str(refusal.value))[1]
    load = runs_of(result(CASES / "own-summary-table", f"tables={mapping}"))["get-80-r1"]["load"]
    assert (load["iterations"], load["dropped"]) == (4100, 700)


def test_a_manifest_may_still_call_a_run_by_its_file():
    assert result(CASES / "all-checks-fail", "runs=[{id: k6}]")["runs"][0]["load"]["iterations"] == 101


def test_drops_among_timeouts_are_not_the_generators_doing(tmp_path):
    failed = "    http_req_failed......: 50.00% 241 out of 482\n    dropped_iterations"
    text = log_of("k6-prealloc").replace("    dropped_iterations", failed)
    assert "The system may have had a part." in finding(from_log(tmp_path, text), "too_few_preallocated")["message"]


@pytest.mark.parametrize(("other", "verdict"), [({"search_time": {"avg": 5, "med": 5}}, "fail"), ({}, "pass")])
def test_one_scripts_pass_does_not_excuse_another_that_fell_behind(tmp_path, other, verdict):
    folder = Folder(tmp_path).run("m1", order_time={"avg": 5, "med": 5}, http_req_failed=rate(0, 1000))
    folder.run("m2", iterations=900, dropped=100, http_req_failed=rate(0, 900), **other)
    assert folder.result()["verdict"] == verdict


@pytest.mark.parametrize(("median_ms", "advice"), [(5000, "as timeouts are"), (2, "check that the service was up")])
def test_the_advice_on_failures_tells_timeouts_from_refusals(tmp_path, median_ms, advice):
    folder = Folder(tmp_path).run("m1", accepted=0, median_ms=median_ms, http_req_failed=rate(1000, 1000))
    assert advice in finding(folder.result(), "run_failed")["message"]


@pytest.mark.parametrize(("expression", "verdict"), [("p(95)<50", "fail"), ("p(99.9)<500", "pass")])
def test_the_thresholds_that_raw_samples_declare_are_judged(tmp_path, expression, verdict):
    with gzip.open(LAB_ORDERS / "m1/samples.json.gz", "rt") as saved:
        text = re.sub(r'("name":"http_req_duration",.*?"thresholds":\[)', rf'\1"{expression}"', saved.read(), count=1)
    folder = Folder(tmp_path, None).write("samples.json", text)
    for document in (folder.result(), folder.result()):  # the second is from the converted file
        judged = {own["expression"] for own in document["runs"][0]["thresholds"]}
        assert (document["verdict"], judged) == (verdict, {expression, "rate<0.01"})
