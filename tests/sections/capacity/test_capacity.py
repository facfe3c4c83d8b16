"""Capacity from ladders of runs, from stages and from ramps."""

import json
import os
import shutil

import pytest
from support import LAB_ORDERS, loadbook, loadbook_process, shared
from support.raw import RECORDED, iteration, point
from support.sessions import Folder, assessed, codes, finding, result

from analysis import open_session
from analysis.errors import InputError
from analysis.report.batch_stamp import summary_of

P95 = "objective.p95=500ms"


def looping(folder, name, users, p95_ms, failed=0.0, per_s=None, busy=1.0, **metrics):
    """The summary of ten seconds of looping users."""
    count = round(10 * (per_s or users))
    times = {"avg": p95_ms / 2, "min": 1, "med": 40, "p(95)": p95_ms, "max": 2 * p95_ms}
    gauge = {"value": users, "min": users, "max": users}
    own = {
        "http_req_duration": times,
        "iteration_duration": times | {"avg": busy * 1e4 * users / count},
        "http_reqs": {"count": count, "rate": count / 10},
        "http_req_failed": {"passes": round(failed * count), "fails": round((1 - failed) * count), "value": failed},
        "vus": gauge,
        "vus_max": gauge,
    }
    for metric, more in metrics.items():
        own[metric] = own.get(metric, {}) | more
    folder.run(name, hold_ms=None, iterations=count, accepted=0, whole_s=10, **own)


def users(path, *runs, **metrics):
    folder = Folder(path, manifest="")
    for run in runs:
        looping(folder, *run, **metrics)
    return folder


def bracket(document):
    return document["capacity"]["held"], document["capacity"]["broke"]


@pytest.fixture(scope="module")
def ladder(tmp_path_factory):
    runs = [("u10", 10, 100), ("u20", 20, 120), ("u40", 40, 400, 0, 30), ("u80", 80, 900, 0.2, 50)]
    return users(tmp_path_factory.mktemp("ladder"), *runs)


def test_a_ladders_headline_is_its_capacity(ladder):
    document = ladder.result(P95)
    assert document["headline"].startswith("Holds 40 users within p95 < 500 ms; breaks at 80. Fail: ")
    capacity = document["capacity"]
    assert (capacity["unit"], capacity["objective"]) == ("users", ["latency p(95)<500"])
    assert capacity["steps"][2] == {
        "run": "u40", "load": 40, "iterations_per_s": 30, "mean_ms": 200, "p95_ms": 400, "failed_share": 0,
        "holds": True,
    }  # fmt: skip


def test_the_peak_leaves_out_a_step_that_failed_quickly(ladder):
    assert ladder.result(P95)["capacity"]["peak_per_s"] == 30


def test_with_no_objective_latency_has_no_limit():
    document = result(shared("cases/quick-and-quicker"))
    assert bracket(document) == (200, None)
    assert document["capacity"]["objective"] == ["failed rate<=0.01", "throughput rate>=0.8"]


@pytest.mark.parametrize(("per_s", "holds"), [(33, True), (31, False)])
def test_by_default_a_step_breaks_when_throughput_stops_following_the_users(tmp_path, per_s, holds):
    document = users(tmp_path, ("u10", 10, 100), ("u40", 40, 700, 0, per_s)).result()
    assert [step["holds"] for step in document["capacity"]["steps"]] == [True, holds]


def test_it_says_where_throughput_levels_off(tmp_path):
    runs = [("u10", 10, 100), ("u20", 20, 120), ("u40", 40, 900, 0, 28), ("u80", 80, 3400, 0, 30)]
    document = users(tmp_path, *runs).result()
    assert (bracket(document), document["verdict"]) == ((20, 40), "pass")
    assert "Throughput levels off near 30 iterations/s." in document["answers"]["capacity"]


def test_throughput_that_falls_past_a_peak_does_not_level_off_there(tmp_path):
    document = users(tmp_path, ("u10", 10, 100), ("u30", 30, 100), ("u80", 80, 9000, 0, 15)).result()
    assert document["capacity"]["ceiling_per_s"] is None
    assert "Throughput peaked at 30 iterations/s, and fell under more load." in document["answers"]["capacity"]


def test_a_shortfall_that_latency_does_not_explain_breaks_nothing(tmp_path):
    document = users(tmp_path, ("u10", 10, 100), ("u40", 40, 100, 0, 20)).result()
    assert bracket(document) == (10, None)


@pytest.mark.parametrize(("failed", "expected"), [(0.035, (4000, None)), (0.06, (2000, 4000))])
def test_failures_at_every_load_are_no_sign_of_load_and_still_fail_the_session(tmp_path, failed, expected):
    document = users(tmp_path, ("a", 1000, 100, 0.03), ("b", 2000, 100, 0.03), ("c", 4000, 100, failed)).result()
    assert (bracket(document), document["verdict"]) == (expected, "fail")
    assert document["headline"].startswith("Fail")


def test_no_load_holds_where_a_third_of_the_requests_always_fail(tmp_path):
    assert bracket(users(tmp_path, ("u10", 10, 100, 0.33), ("u20", 20, 100, 0.33)).result()) == (None, None)


def test_a_run_and_its_step_have_one_limit_on_failures(tmp_path):
    folder = users(tmp_path, ("u10", 10, 100), ("u20", 20, 100, 0.03))
    for settings, passes in [((), False), (("objective.failed=5%",), True), (("rules.max_rejected=4%",), True)]:
        document = folder.result(*settings)
        assert document["runs"][1]["passed"] is document["capacity"]["steps"][1]["holds"] is passes


def test_a_ladder_that_fails_says_so_and_names_the_thresholds_that_it_crossed():
    assessment = assessed(shared("cases/endpoints-before"))
    assert assessment.headline.startswith("Holds 30 users with failures < 1%; breaks at 35. Fail: ")
    assert "It also missed the thresholds failures < 1%, " in assessment.headline
    assert (assessment.banner.tone, summary_of(assessment).in_brief) == ("invalid", "fail: holds 30 users")


def test_a_summary_of_a_ramp_is_not_one_load(tmp_path):
    document = users(tmp_path, ("ramp", 100, 100, 0, 50, 0.5)).result()
    assert document["answers"]["capacity"].startswith("The load ramped up to 100 users")
    assert bracket(document) == (None, None)


def test_a_flat_stage_is_one_load_however_its_latency_climbs():
    capacity = result(shared("sessions/node-event-loop/k6"))["capacity"]
    assert [round(step["load"]) for step in capacity["steps"]] == [15, 25, 33, 45]
    assert [step["holds"] for step in capacity["steps"]] == [True, True, False, False]


def test_an_overloaded_run_after_a_restart_is_a_result():
    document = result(shared("sessions/sweep-pool"))
    assert all(run["warm"] for run in document["runs"])
    assert document["capacity"]["broke"] and document["bottleneck"]["resource"] != "none"


def test_the_scripts_thresholds_are_the_objective_unless_the_manifest_has_one(tmp_path):
    runs = [("u10", 10, 100), ("u20", 20, 200)]
    folder = users(tmp_path, *runs, http_req_duration={"thresholds": {"p(95)<150": False}})
    assert bracket(folder.result()) == (10, 20)
    assert bracket(folder.result(P95)) == (20, None)


@pytest.mark.parametrize(
    ("limit", "holds"),
    [("p99=250ms", [True, True, False, False]), ("p99=500ms", [True, True, None, False])],
)
def test_a_percentile_that_the_summary_lacks_is_bounded_by_those_that_it_has(ladder, limit, holds):
    assert [step["holds"] for step in ladder.result(f"objective.{limit}")["capacity"]["steps"]] == holds


@pytest.mark.parametrize(
    ("load", "verdict"), [(40, "pass"), (15, "pass"), (60, "unknown"), (80, "fail"), (200, "fail")]
)
def test_a_required_load_decides_the_verdict(ladder, load, verdict):
    document = ladder.result(P95, f"objective.load={load}")
    assert document["verdict"] == verdict
    assert "holds 40 users within p95 < 500 ms; breaks at 80" in document["headline"]


def test_a_required_load_decides_the_exit_code(ladder):
    assert loadbook("check", ladder.path, "--set", P95, "--set", "objective.load=60").returncode == 3


def test_a_limit_without_a_unit_is_refused(ladder):
    with pytest.raises(InputError, match="could be seconds or milliseconds"):
        ladder.result("objective.p95=500")


def test_a_load_whose_repeats_disagree_did_not_hold(tmp_path):
    document = users(tmp_path, ("u10", 10, 100), ("u20-r1", 20, 450), ("u20-r2", 20, 550)).result(P95)
    assert bracket(document) == (10, 20)
    assert "held in run u20-r1 and broke in run u20-r2" in finding(document, "steps_disagree")["message"]


def test_a_lighter_load_that_broke_is_told(tmp_path):
    document = users(tmp_path, ("u10", 10, 600), ("u20", 20, 100)).result(P95)
    assert bracket(document) == (20, None)
    assert "missed at 10" in finding(document, "lighter_step_broke")["message"]


def test_a_cold_warmup_is_no_step(tmp_path):
    document = users(tmp_path, ("warmup", 40, 2000), ("u10", 10, 100), ("u20", 20, 100)).result(P95)
    assert document["headline"] == "Holds at least 20 users within p95 < 500 ms; no heavier load was tried."


def test_no_step_holds_by_failing_quickly(tmp_path):
    document = users(tmp_path, ("u10", 10, 100), ("u20", 20, 100, 0.03), ("u40", 40, 5, 0.9)).result(P95)
    assert bracket(document) == (10, 20)
    assert bracket(result(tmp_path, P95, "rules.max_rejected=5%")) == (20, 40)


def test_two_ladders_are_not_mixed(tmp_path):
    runs = [("before-10", 10, 100), ("before-20", 20, 900), ("after-10", 10, 100), ("after-20", 20, 100)]
    capacity = users(tmp_path, *runs).result(P95)["capacity"]
    assert [step["run"] for step in capacity["steps"]] == ["before-10", "before-20"]


def test_a_summary_that_mixes_in_its_ramp_is_doubted(tmp_path):
    folder = users(tmp_path, ("u10", 10, 100), ("u20", 20, 100, 0, None, 0.75))
    assert finding(folder.result(P95), "peak_not_isolated")["run"] == "u20"


@pytest.mark.parametrize(
    ("p95_ms", "headline"),
    [
        (600, "Fail: the objective p95 < 500 ms was missed at 600 ms."),
        (400, "Pass: the one measured run was valid, and it passed. It was judged against p95 < 500 ms."),
    ],
)
def test_the_objective_decides_a_run_of_one_load(tmp_path, p95_ms, headline):
    assert users(tmp_path, ("only", 10, p95_ms)).result(P95)["headline"] == headline


@pytest.mark.parametrize(("heavy_ms", "expected"), [(55, (50, None)), (400, (50, 100))])
def test_drops_at_an_unchanged_latency_are_the_generators(tmp_path, heavy_ms, expected):
    manifest = "load: {duration: 10s}\nruns: [{id: a, load: {rate: 50}}, {id: b, load: {rate: 100}}]"
    folder = Folder(tmp_path, manifest).run("a", hold_ms=None, iterations=500)
    folder.run("b", hold_ms=None, iterations=600, dropped=400, median_ms=heavy_ms)
    assert bracket(folder.result("objective.p95=1s")) == expected


def staged(path, crowds):
    """Raw samples of users who each make one request a second, which takes 10 ms for each user."""
    lines = [point("vus_max", 0.5, max(crowds))]
    for second, crowd in enumerate(crowds):
        lines.append(point("vus", second + 0.5, crowd))
        lines += [iteration(second + user / 1000, 10 * crowd) for user in range(crowd)]
    (path / "run.json").write_text("".join(lines))
    return path


def test_stages_within_a_run_are_steps_and_the_way_down_is_not(tmp_path):
    document = result(staged(tmp_path, [crowd for crowd in (5, 20, 60, 5) for _ in range(10)]), P95)
    found = [(step["load"], step["iterations_per_s"], step["mean_ms"]) for step in document["capacity"]["steps"]]
    assert found == [(5, 5, 50), (20, 20, 200), (60, 60, 600)]
    assert (bracket(document), "drift" in codes(document)) == ((20, 60), False)


def test_a_short_ramp_up_to_one_load_is_an_ordinary_test(tmp_path):
    document = result(staged(tmp_path, [*range(1, 13), *[12] * 20, 6, 1]), P95)
    assert document["headline"].startswith("Pass")
    assert bracket(document) == (12, None)


def test_a_real_ramp_brackets_the_servers_40_a_second(tmp_path):
    shutil.copy(RECORDED / "ramp.json.gz", tmp_path)
    document = result(tmp_path)
    assert bracket(document) == (38.2, 45)
    assert document["capacity"]["peak_per_s"] == pytest.approx(40, rel=0.01)


def test_a_ladder_of_summaries_with_no_stated_rate():
    assessment = assessed(shared("cases/rate-ladder"))
    capacity = result(shared("cases/rate-ladder"))["capacity"]
    assert [step["load"] for step in capacity["steps"]] == pytest.approx([10, 20, 29.6, 57, 76], rel=0.011)
    assert [step["holds"] for step in capacity["steps"]] == [True, True, True, False, False]
    assert (assessment.verdict, assessment.banner.tone) == ("pass", "main")


def test_two_scenarios_that_ramp_break_between_55_and_63_users():
    held, broke = bracket(result(shared("cases/endpoints-before"), P95))
    assert 50 <= held <= 55 < 63 <= broke <= 68


def test_six_stages_of_looping_users_match_their_truth():
    folder = shared("sessions/shop-users")
    document, truth = result(folder), json.loads((folder / "TRUTH.json").read_text())["runs"]["steps"]["steps"]
    assert document["headline"].startswith("Holds 45 users within p95 < 500 ms; breaks at 80. Fail: ")
    assert (document["verdict"], document["capacity"]["peak_per_s"]) == ("fail", 42.9)
    for step, known in zip(document["capacity"]["steps"], truth, strict=True):
        assert step["load"] == known["users"]
        for key in ("iterations_per_s", "mean_ms", "p95_ms", "failed_share"):
            assert step[key] == pytest.approx(known[key], rel=0.01)


def test_too_few_users_leave_capacity_at_least_the_lighter_load():
    document = result(shared("sessions/shop-few-vus"))
    assert bracket(document) == (8, None)
    assert document["headline"].startswith("Holds at least 8 iterations/s")


def test_one_load_is_no_ladder():
    document = result(LAB_ORDERS)
    assert document["headline"].startswith("A marginal pass")
    assert "drift" not in codes(document)


def test_the_law_is_drawn_a_little_past_the_data_and_stays_out_of_check(tmp_path):
    runs = [(f"u{n}", n, 100, 0, 10 * n / (1 + 0.1 * (n - 1))) for n in (11, 21, 31, 41, 91)]
    chapter = open_session(users(tmp_path, *runs).path).capacity
    assert (chapter.result.law.alpha, chapter.result.law.gamma) == pytest.approx((0.1, 10), rel=0.01)
    _, law = chapter.exhibits.plots
    assert law.title == "Throughput was not seen to peak"
    assert law.panels[0].marks[0].data[-1].x == pytest.approx(100.1)
    imports = loadbook_process("check", tmp_path, "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "analysis.formulas.scalability" in imports
    assert "scipy" not in imports


@pytest.mark.parametrize(("metric", "rule", "good"), [("checks", "rate>0.99", 1), ("errors", "rate<0.01", 0)])
def test_a_stage_breaks_on_a_share_that_no_status_shows(tmp_path, metric, rule, good):
    staged(tmp_path, [crowd for crowd in (8, 10, 20) for _ in range(10)])
    with (tmp_path / "run.json").open("a") as file:
        for tenth in range(300):
            file.write(point(metric, tenth / 10, 1 - good if tenth >= 200 and tenth % 5 == 0 else good, scenario="buy"))
    document = result(tmp_path, f"thresholds.{metric}={rule}")
    assert bracket(document) == (10, 20)
    assert f"At 20 users, the rate of {metric} was {80 if good else 20}%." in document["answers"]["capacity"]


@pytest.mark.parametrize(("failures", "allowed", "holds"), [(2, "1%", None), (3, "1%", False), (1, "0%", False)])
def test_a_stray_failure_does_not_break_a_slice(tmp_path, failures, allowed, holds):
    staged(tmp_path, range(5, 35))
    with (tmp_path / "run.json").open("a") as file:
        file.writelines(iteration(1.5, 10, status="500") for _ in range(failures))
    assert result(tmp_path, f"objective.failed={allowed}")["capacity"]["steps"][0]["holds"] is holds


def test_latency_alone_is_followed_past_steps_that_broke_otherwise():
    assert "By p95 < 500 ms alone, 70 users held." in result(shared("cases/endpoints-after"))["answers"]["capacity"]


def test_a_stage_in_which_nothing_finished_was_still_tried(tmp_path):
    staged(tmp_path, [crowd for crowd in (5, 20) for _ in range(10)])
    with (tmp_path / "run.json").open("a") as file:
        file.writelines(point("vus", second + 0.5, 60) for second in range(20, 30))
        file.write(point("vus_max", 20, 60))
    document = result(tmp_path, P95)
    assert document["headline"].endswith("nothing can be told of 60.")
    assert "60 users cannot be judged: nothing finished at that load" in document["answers"]["capacity"]
    assert (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("unknown", False)


def test_a_set_rate_that_broke_fell_behind_and_the_proof_shows_the_limit():
    capacity = open_session(shared("sessions/shop-hot-row")).capacity
    assert capacity.words.answer == "At 70/s the service fell behind: it delivered 44.3/s, and p95 was 791 ms."
    diagonal, limit, held, broke = capacity.exhibits.proof.panels[0].marks
    assert (diagonal.data[-1].y, limit.label) == (70, "plateau, 44.3/s")
    assert (held.data[0].label, broke.data[0].label) == ("held: p95 31.6 ms", "broke: p95 791 ms")
