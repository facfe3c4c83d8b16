import json

import pytest
from support import LAB_ORDERS, shared
from support.sessions import PLAN, START_S, Folder, codes, finding, iso, missing, runs_of, scrape, summary

from analysis.answers.load.doubts import short_runs
from analysis.answers.load.figures import figures


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "s")


@pytest.mark.parametrize(
    ("k6", "verdict", "passed", "reason"),
    [
        ({}, "valid", True, "dropped nothing"),
        ({"iterations": 990, "dropped": 10}, "valid", True, "dropped 10 of 1,000 (1%)"),
        ({"iterations": 989, "dropped": 11}, "invalid", False, "dropped 11 of 1,000 (1.1%)"),
        ({"iterations": 990}, "valid", True, "dropped nothing"),
        ({"iterations": 989}, "invalid", False, "stopped short: 1.1% of the 1,000 planned never finished"),
        ({"accepted": 950}, "valid", True, "dropped nothing"),
        ({"accepted": 949}, "valid", False, "dropped nothing, but 5.1% of its work was rejected"),
        ({"iterations": 0, "dropped": 1000}, "invalid", False, "dropped 1,000 of 1,000 (100%)"),
    ],
)
def test_one_percent_may_be_dropped_and_five_rejected(folder, k6, verdict, passed, reason):
    (run,) = folder.run("m1", **k6).result("load.accepted=orders_ok")["runs"]
    assert (run["verdict"], run["passed"], run["reason"]) == (verdict, passed, reason)


def test_rates_divide_by_the_load_and_not_by_setup(folder):
    assert folder.run("m1", whole_s=40).result()["runs"][0]["load"]["accepted_per_s"] == 100


def test_with_no_duration_the_whole_run_stands_in_with_a_warning_and_gives_no_demand(tmp_path):
    document = Folder(tmp_path, None).run("m1", whole_s=40, iterations=900, dropped=100).result()
    (run,) = document["runs"]
    assert (run["load"]["planned"], run["load"]["accepted_per_s"]) == (1000, 22.5)
    assert (run["pool"]["hold_ms"], run["pool"]["demand_per_s"], run["pool"]["utilisation"]) == (25, None, None)
    assert "includes setup" in finding(document, "window_includes_setup")["message"]


def test_no_drops_with_no_planned_rate_proves_little(tmp_path):
    assert "no_planned_rate" in codes(Folder(tmp_path, None).run("m1").result())


def test_more_iterations_than_planned_casts_doubt_on_the_plan(folder):
    assert "70% more" in finding(folder.run("m1", iterations=1700).result(), "more_than_planned")["message"]


def test_a_counter_that_other_runs_have_is_zero_and_one_that_none_has_is_unknown(folder):
    folder.run("m1").run("m2", accepted=0)
    assert [run["load"]["accepted"] for run in folder.result()["runs"]] == [1000, 0]
    document = folder.result("load.accepted=orders_okay")
    assert document["verdict"] == "unknown"
    assert "Set `load.accepted` to orders_ok" in missing(document["runs"][0], "load.accepted")[1]


def test_failed_requests_do_not_pass_as_accepted_iterations(folder):
    document = folder.run("m1", accepted=0, http_req_failed={"passes": 500, "fails": 500, "value": 0.5}).result()
    assert (document["verdict"], document["runs"][0]["verdict"]) == ("fail", "valid")
    assert "50% of its requests failed" in finding(document, "run_failed")["message"]


BAD = {"iterations": 500, "dropped": 500}
INVALID = "Fail: the one measured run did not carry its load, as it dropped 500 of 1,000 (50%)."


@pytest.mark.parametrize(
    ("runs", "settings", "headline"),
    [
        ({"m1": {}}, [], "Pass: the one measured run was valid, and it passed."),
        ({"m1": BAD}, [], INVALID),
        ({"m1": {}, "m2": BAD}, [], "A marginal pass: 1 of 2 measured runs was valid, and it passed."),
        ({"m1": {}, "m2": BAD}, ["rules.min_valid_runs=2"], "Fail: 1 of 2 measured runs was valid, and 2 are needed."),
        ({"w1": {}, "control": {}}, [], "Cannot tell: no run is a measured run."),
        ({"w1": {}, "m1": BAD, "control": {}}, [], INVALID),
        (
            {"m1": {}, "m2": {"accepted": 10}},
            [],
            "Fail: 1 of 2 measured runs failed. In m2, 99% of its work was rejected.",
        ),
        (
            {"m1": BAD},
            ["events=[{run: m1, kind: fault}]"],
            "Cannot tell: the one measured run was disturbed; a fault of the environment keeps run m1 from counting.",
        ),
    ],
)
def test_the_session_verdict(folder, runs, settings, headline):
    for name, k6 in runs.items():
        folder.run(name, **k6)
    document = folder.result("load.accepted=orders_ok", *settings)
    against = " No threshold or limit on latency was set, so it was judged only against"
    against += " at most 1% failed and 1% dropped."
    assert document["headline"] == (headline + against if document["verdict"] == "pass" else headline)
    assert document["verdict"] == {"P": "pass", "A": "pass", "F": "fail", "C": "unknown"}[headline[0]]


@pytest.mark.parametrize("content", ["", summary()[:200], "<html>502 Bad Gateway</html>"])
def test_a_damaged_summary_is_a_run_that_cannot_be_judged(folder, content):
    document = folder.run("m1").write("m1/summary.json", content).result()
    assert (document["verdict"], document["runs"][0]["load"]["dropped"]) == ("unknown", None)
    assert missing(document["runs"][0], "load.dropped")[0] == "unreadable"
    assert document["runs"][0]["pool"]["hold_ms"] == 25


@pytest.mark.parametrize(("after_s", "verdict"), [(1, "valid"), (2, "invalid"), (12, "invalid"), (13, "valid")])
def test_a_fault_counts_only_inside_the_load_window(folder, after_s, verdict):
    document = folder.run("m1").result(f"events=[{{at: {iso(START_S + after_s)}, kind: fault, note: Node lost}}]")
    assert document["runs"][0]["verdict"] == verdict


def test_a_deviation_stands_beside_the_verdict_and_leaves_it_alone(folder):
    (run,) = folder.run("m1").result("events=[{run: m1, note: Cache primed.}]")["runs"]
    assert (run["verdict"], run["deviations"]) == ("valid", ["Cache primed."])


@pytest.mark.parametrize(("after_s", "verdict"), [(1, "valid"), (7, "invalid")])
def test_a_new_start_time_places_a_restart_even_behind_larger_counters(folder, after_s, verdict):
    folder.run("m1").write("m1/app-after.prom", scrape(9000, 200, started_s=START_S + after_s))
    (run,) = folder.result()["runs"]
    assert (run["verdict"], missing(run, "pool.hold_ms")[0]) == (verdict, "void")


@pytest.mark.parametrize(("until_s", "verdict"), [(14, "invalid"), (300, "unknown")])
@pytest.mark.parametrize("after", ["shop-7d9f8-abcde\t3", "shop-7d9f8-fghij\t0"])
def test_a_restart_count_places_a_restart_no_better_than_its_readings(folder, until_s, verdict, after):
    counts = f"## before {iso(START_S)}\nshop-7d9f8-abcde\t2\n## after {iso(START_S + until_s)}\n{after}\n"
    document = folder.run("m1").write("m1/restarts.txt", counts).result()
    assert (document["runs"][0]["verdict"], document["verdict"]) == (verdict, "unknown")


@pytest.mark.parametrize(("code", "verdict"), [(0, "pass"), (99, "fail"), (110, "fail")])
def test_the_exit_code_tells_of_thresholds_that_the_summary_lacks(folder, code, verdict):
    folder.run("m1").write("m1/times.tsv", f"start\t{START_S}\nend\t{START_S + 12}\nk6_exit\t{code}\n")
    assert folder.result()["verdict"] == verdict


def test_an_aborted_run_with_no_plan_stopped_short(tmp_path):
    folder = (
        Folder(tmp_path, None).run("m1").write("m1/times.tsv", f"start\t{START_S}\nend\t{START_S + 12}\nk6_exit\t108\n")
    )
    assert folder.result()["runs"][0]["reason"] == "stopped short: k6 exited with 108 (the script called test.abort)"


@pytest.mark.parametrize(
    ("metric", "expression", "passed"),
    [
        ("http_req_duration", "p(95) < 101", True),
        ("http_req_duration", "p95<100", False),
        ("http_req_duration", "p(50)<=50", True),
        ("http_req_duration", "p(99)<1000", None),
        ("http_req_duration{status:200}", "max<5", True),
        ("orders_ok", "count>=1000", True),
        ("orders_ok", "rate==100", True),
        ("dropped_iterations", "count==0", True),
        ("checks", "rate>0.95", False),
        ("never_sampled", "p(95)<1", None),
        ("misspelt", "count<1", None),
        ("retries_total", "count<=4", True),
        ("retries_total", "count<4", False),
    ],
)
def test_manifest_thresholds_work_on_any_metric(folder, metric, expression, passed):
    metrics = {
        "checks": {"passes": 9, "fails": 1, "value": 0.9},
        "never_sampled": {"avg": 0, "min": 0, "med": 0, "max": 0, "p(95)": 0},
        "http_req_duration{status:200}": {"avg": 2, "min": 1, "med": 2, "max": 3},
    }
    folder.run("m1", **metrics).write("m1/app-after.prom", scrape(2100, 51, extra="retries_total 4\n"))
    document = folder.write("session.yml", PLAN + f"thresholds: {json.dumps({metric: [expression]})}").result()
    (threshold,) = document["runs"][0]["thresholds"]
    assert (threshold["metric"], threshold["expression"], threshold["passed"]) == (metric, expression, passed)
    assert document["verdict"] == {True: "pass", False: "fail", None: "unknown"}[passed]


@pytest.mark.parametrize(
    ("stats", "crossed", "verdict"), [(9, False, "pass"), (9, True, "fail"), (0, False, "unknown")]
)
def test_k6s_own_thresholds_count_unless_they_passed_on_nothing(folder, stats, crossed, verdict):
    trend = dict.fromkeys(["avg", "min", "med", "max", "p(95)"], stats) | {"thresholds": {"p(95)<10": crossed}}
    assert folder.run("m1", pay_ms=trend).result()["verdict"] == verdict


def test_a_table_gives_way_to_k6_and_the_disagreement_is_a_finding(folder):
    document = folder.run("m1").write("runs.csv", "run,accepted,hold_ms\nm1,900,25.1\n").result()
    assert runs_of(document)["m1"]["load"]["accepted"] == 1000
    assert "runs.csv says 900 and the raw evidence gives 1,000" in finding(document, "table_disagrees")["message"]
    assert folder.assess().words["trust"].title == "Some sources disagree"


@pytest.mark.parametrize(
    ("file", "verdict"),
    [
        ("k6-console/constant-arrival-dropped.txt", "fail"),
        ("k6-console/interrupted-old-layout.txt", "fail"),
        ("k6-console/ansi-old-layout.txt", "pass"),
        ("k6-handle-summary/no-traffic.json", "fail"),
        ("k6-machine-readable/v2.4.0-dropped.json", "fail"),
        ("k6-summary-export/setup-data-no-p95.json", "fail"),
        ("k6-ndjson/contacts.json.gz", "pass"),
    ],
)
def test_one_real_k6_file_is_a_session(tmp_path, file, verdict):
    source = shared(f"corpus/{file}")
    document = Folder(tmp_path, None).write(source.name, source.read_bytes()).result()
    assert (len(document["runs"]), document["verdict"]) == (1, verdict)
    assert "REDACTED" not in json.dumps(document)


def test_a_saturated_pool_leads_a_pass_and_a_fault_leads_when_it_is_in_the_way(folder):
    folder.run("m1", hold_ms=100, **BAD).run("m2")
    assert codes(folder.result("events=[{run: m2, kind: fault}]"))[:2] == ["environment_fault", "pool_saturated"]
    assert codes(folder.run("m3").result("events=[{run: m2, kind: fault}]"))[:2] == [
        "pool_saturated",
        "environment_fault",
    ]


def test_interrupted_iterations_were_planned_too(tmp_path):
    text = (LAB_ORDERS / "m1/k6.txt").read_text(encoding="utf-8").replace("* orders:", "")
    text = text.replace("3001 complete and 0 interrupted", "3001 complete and 99 interrupted")
    (run,) = Folder(tmp_path, None).write("k6.txt", text).result()["runs"]
    assert (run["load"]["planned"], run["verdict"]) == (3100, "invalid")


@pytest.mark.parametrize(
    ("accepted", "dropped", "verdict", "passed"),
    [(985, 5, "valid", True), (984, 5, "unknown", None), (990, 0, "valid", True)],
)
def test_with_no_count_of_iterations_only_enough_accepted_orders_prove_the_load(
    folder, accepted, dropped, verdict, passed
):
    (run,) = folder.write("runs.csv", f"run,accepted,dropped\nm1,{accepted},{dropped}\n").result()["runs"]
    assert (run["verdict"], run["passed"]) == (verdict, passed)


def test_rejections_are_then_counted_against_what_was_not_dropped(folder):
    folder.write("runs.csv", "run,accepted,dropped\nm1,792,200\n")
    (run,) = folder.assess("rules.max_dropped=20%").measured.runs
    assert run.load.rules[1].cause.share == pytest.approx(0.01)


@pytest.mark.parametrize(("whole_s", "verdict"), [(9.95, "valid"), (9.85, "invalid")])
def test_with_no_rate_a_run_that_ended_early_stopped_short(tmp_path, whole_s, verdict):
    folder = Folder(tmp_path, "load: {duration: 10s}").run("m1", whole_s=whole_s, timed=False)
    assert folder.result()["runs"][0]["verdict"] == verdict


def test_with_no_rate_it_is_what_was_offered_over_the_duration(tmp_path):
    folder = Folder(tmp_path, "load: {duration: 10s}").run("m1", iterations=800, dropped=200)
    assert folder.result()["runs"][0]["pool"]["demand_per_s"] == 200


def test_a_timed_deviation_touches_the_run_that_it_fell_in_or_the_next(folder):
    events = ", ".join(f"{{at: {iso(START_S + after_s)}, note: at {after_s}}}" for after_s in (5, 30))
    runs = (
        folder.run("m0", timed=False).run("m1").run("m2").result(f"events=[{events.replace('08:00', '08:01')}]")["runs"]
    )
    assert [run["deviations"] for run in runs] == [[], ["at 5"], ["at 30"]]


def test_the_causes(folder):
    load = figures(folder.run("m1").run("m2", **BAD).run("m3", iterations=500).assess().measured)
    assert [(run.outcome, run.cause) for run in load.runs] == [
        ("carried", "dropped nothing"),
        ("dropped", "dropped 500 of 1,000 (50%)"),
        ("stopped short", "stopped short: 50% of the 1,000 planned never finished"),
    ]


@pytest.mark.parametrize(
    ("second", "advice"), [(None, "add it to summaryTrendStats"), ("m1/node-2.json", "needs their raw samples")]
)
def test_a_missing_percentile_says_what_to_collect(folder, second, advice):
    folder.write("m1/node-1.json", summary(500))
    (run,) = (folder.write(second, summary(499)) if second else folder).result("thresholds.http_req_duration=p(99)<1")[
        "runs"
    ]
    assert advice in missing(run, "thresholds")[1]
    assert not second or "need raw samples" in missing(run, "load.latency_p95_ms")[1]


def test_with_no_plan_a_much_shorter_run_of_the_same_load_is_singled_out(tmp_path):
    folder = Folder(tmp_path, None).run("r1").run("r2", iterations=250, whole_s=3).run("r3", iterations=990)
    folder.run("lighter", iterations=300)
    assert short_runs(folder.assess().measured) == {"r2": (3, 12)}
    assert finding(folder.result(), "smaller_than_the_rest")["run"] == "r2"


@pytest.mark.parametrize(
    "lengths_s",
    [{"r1": 12, "r2": 3}, {"r1": 12, "r2": 3, "r3": 12, "r4": 3, "r5": 12}, {"r1": 3, "r2": 6, "r3": 12, "r4": 24},
     {"pool=2": 3, "pool=4": 12, "pool=8": 12}],
    ids=["two runs", "two plans", "a ladder", "other settings"],
)  # fmt: skip
def test_a_run_is_short_only_against_repeats_that_agree_on_a_length(tmp_path, lengths_s):
    folder = Folder(tmp_path, None)
    for name, length_s in lengths_s.items():
        folder.run(name, iterations=80 * length_s, whole_s=length_s, hold_ms=None)
    assert "smaller_than_the_rest" not in codes(folder.result())


def test_a_short_run_that_its_generator_saw_to_the_end_was_planned_so(tmp_path):
    folder = Folder(tmp_path, None).run("r1").run("r2", iterations=250, whole_s=3).run("r3", iterations=990)
    times = (tmp_path / "r2/times.tsv").read_text()
    assert "smaller_than_the_rest" not in codes(folder.write("r2/times.tsv", f"{times}k6_exit\t0\n").result())


def test_many_runs_that_fail_alike_are_one_finding(folder):
    for run in ("m1", "m2", "m3", "m4"):
        folder.run(run, accepted=10)
    assert (
        "The like goes for runs m3 and m4."
        in finding(folder.result("load.accepted=orders_ok"), "run_failed")["message"]
    )


def test_the_title_counts_the_runs_that_the_verdict_counts(folder):
    document = folder.run("w1", **BAD).run("w2").run("m1").run("m2", **BAD).result()
    assert "1 of 2 measured runs" in document["headline"]
    assert document["answers"]["load"].startswith("1 of 2 measured runs delivered the planned load. Run m2 dropped")
