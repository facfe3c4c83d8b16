"""Load for load, stage for stage, and over the time that both sides ran."""

import pytest
from support import shared
from support.raw import iteration
from support.sessions import codes, summary

from analysis import compare_sessions
from analysis.formulas.change import Bound, lone_intervals


def verdicts(document):
    return {load["load"]: load["verdict"] for load in document["loads"]}


def ladder(folder, medians_ms, *, seconds=12, failed_share=0):
    """A summary for each number of users, who loop without a pause."""
    folder.mkdir(parents=True)
    for users, median_ms in medians_ms.items():
        count, gauge = round(users * seconds * 1000 / median_ms), {"value": users, "min": users, "max": users}
        failed = round(failed_share * count)
        metrics = {
            "http_reqs": {"count": count, "rate": count / seconds},
            "http_req_failed": {"passes": failed, "fails": count - failed, "value": failed / count},
        }
        text = summary(iterations=count, whole_s=seconds, median_ms=median_ms, vus=gauge, vus_max=gauge, **metrics)
        (folder / f"load_{users}u.json").write_text(text)
    return folder


def log(folder, stages, failing_s=0):
    """Stages of (seconds, users, latency), at 20 requests a second. Every other one fails for `failing_s`."""
    rows = ["timeStamp,elapsed,label,responseCode,threadName,success,allThreads"]
    steps = [stage[1:] for stage in stages for _ in range(20 * stage[0])]
    for n, (users, latency_ms) in enumerate(steps):
        outcome = "500,T 1-{},false" if n < 20 * failing_s and n % 2 else "200,T 1-{},true"
        rows.append(f"{1_800_000_000_000 + 50 * n},{latency_ms},/home,{outcome.format(n % users + 1)},{users}")
    folder.mkdir()
    (folder / "run.jtl").write_text("\n".join(rows) + "\n")
    return folder


def test_lighter_loads_without_a_counterpart_are_named_and_left_out():
    case = shared("cases/unequal-loads")
    document = compare_sessions(case / "before", case / "after").document
    assert document["verdict"] == "no material change"
    assert verdicts(document) == {100: "no material change", 200: "no material change"}
    assert [(load["load"], load["side"]) for load in document["unmatched_loads"]] == [(10, "before"), (25, "before")]
    assert "10 users and 25 users in before" in document["findings"][0]["message"]


def test_one_worse_load_decides_although_another_is_better(tmp_path):
    old, new = ladder(tmp_path / "old", {10: 100, 50: 100}), ladder(tmp_path / "new", {10: 30, 50: 200})
    document = compare_sessions(old, new).document
    assert (document["verdict"], document["load"], verdicts(document)) == ("worse", 50, {10: "better", 50: "worse"})


def test_sides_with_no_load_in_common_cannot_be_told(tmp_path):
    document = compare_sessions(
        ladder(tmp_path / "old", {10: 50, 20: 50}), ladder(tmp_path / "new", {40: 900})
    ).document
    assert (document["verdict"], document["decided_by"], document["loads"]) == ("cannot tell", "loads", [])


@pytest.mark.parametrize(("others", "verdict"), [({}, "worse"), ({20: 100, 30: 100, 40: 100}, "cannot tell")])
def test_loads_share_the_risk_of_a_false_alarm(tmp_path, others, verdict):
    old, new = ladder(tmp_path / "old", {10: 100} | others), ladder(tmp_path / "new", {10: 160} | others)
    assert compare_sessions(old, new).verdict == verdict
    assert Bound(1.5).among(4).factor == 1.74


def test_single_runs_that_agree_have_the_least_noise():
    assert lone_intervals([0, 0])[0] == pytest.approx((-0.040, 0.042), abs=1e-3)


def test_two_sweeps_are_compared_setting_for_setting(tmp_path):
    for side, medians_ms in {"old": (400, 100), "new": (400, 250)}.items():
        for workers, median_ms in zip((1, 4), medians_ms, strict=True):
            ladder(tmp_path / side / f"workers={workers}", {10: median_ms})
    loads = compare_sessions(tmp_path / "old", tmp_path / "new").document["loads"]
    assert {load["variant"]: load["verdict"] for load in loads} == {"workers=1": "cannot tell", "workers=4": "worse"}


def test_stages_are_compared_where_both_sides_have_them(tmp_path):
    old = log(tmp_path / "old", [(30, 5, 20), (30, 10, 20)])
    new = log(tmp_path / "new", [(30, 5, 20), (30, 10, 90), (30, 20, 90)])
    document = compare_sessions(old, new).document
    assert (document["verdict"], verdicts(document)) == ("worse", {5: "cannot tell", 10: "worse"})
    assert [load["load"] for load in document["unmatched_loads"]] == [20]


def test_early_failures_do_not_make_a_shorter_run_worse(tmp_path):
    old, new = log(tmp_path / "old", [(90, 5, 20)], 10), log(tmp_path / "new", [(20, 5, 20)], 10)
    document = compare_sessions(old, new).document
    failed = next(change for change in document["measures"] if change["measure"] == "failed_share")
    assert (document["verdict"], failed["baseline"], failed["candidate"]) == ("cannot tell", 0.25, 0.25)


@pytest.mark.parametrize(("before", "after", "verdict"), [(0.1, 0.25, "cannot tell"), (0.02, 0.25, "worse")])
def test_without_a_course_only_failures_beyond_what_length_explains_decide(tmp_path, before, after, verdict):
    old = ladder(tmp_path / "old", {10: 50}, seconds=300, failed_share=before)
    document = compare_sessions(old, ladder(tmp_path / "new", {10: 50}, seconds=100, failed_share=after)).document
    assert document["verdict"] == verdict and "lengths_differ" in codes(document)


@pytest.mark.parametrize(("users", "verdict"), [(100, "better"), (400, "cannot tell")])
def test_a_name_gives_the_users_whose_throughput_is_the_result(tmp_path, users, verdict):
    for name, count in {"blocking100users": 1000, f"reactive{users}users": 4400}.items():
        (tmp_path / f"{name}.json").write_text(summary(iterations=count))
    view = compare_sessions(tmp_path / "blocking100users.json", tmp_path / f"reactive{users}users.json")
    assert view.verdict == verdict and ("4.4 times" in view.answer) == (verdict == "better")


@pytest.mark.parametrize("records_failures", [True, False])
def test_part_of_a_run_has_successes_only_if_its_failures_are_on_record(tmp_path, records_failures):
    """The longer run slows down later, so only the first 20 s of each are compared."""
    for side, seconds in {"old": 90, "new": 20}.items():
        lines = "".join(iteration(n / 10, 20 if n < 300 else 80) for n in range(10 * seconds)).splitlines(keepends=True)
        (tmp_path / side).mkdir()
        kept = (line for line in lines if records_failures or "http_req_failed" not in line)
        (tmp_path / side / "samples.json").write_text("".join(kept))
    measures = compare_sessions(tmp_path / "old", tmp_path / "new").document["measures"]
    accepted = next((change["baseline"] for change in measures if change["measure"] == "accepted_per_s"), None)
    assert accepted == (pytest.approx(10, rel=0.02) if records_failures else None)
