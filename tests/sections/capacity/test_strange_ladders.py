"""Ladders whose steps do not all tell of load: an outage, a lightest load that is already too much, a swollen start."""

import pytest
from support.printed import wrk
from support.sessions import START_S, summary, written

from analysis.answers.capacity import figures as capacity_answer
from analysis.sections.summary import summary_of

HISTORY = "Timestamp,User Count,Type,Name,Total Request Count,Total Failure Count,Total Average Response Time\n"


def history(seconds):
    """Locust's, from each second's users, requests and failures. Every request takes 10 ms."""
    rows, requests, failed = [], 0, 0
    for at, (users, sent, lost) in enumerate(seconds):
        requests, failed = requests + sent, failed + lost
        rows.append(f"{START_S + at},{users},,Aggregated,{requests},{failed},10\n")
    return HISTORY + "".join(rows)


def test_a_run_in_which_nothing_worked_is_no_break_below_a_load_that_was_served(tmp_path):
    def run(users, failed):
        return wrk("/", 10 * users, users).replace(
            "Requests/sec", f"  Non-2xx or 3xx responses: {failed}\nRequests/sec"
        )

    folder = written(tmp_path, {"c20.txt": run(20, 0), "c200.txt": run(200, 20_000), "c600.txt": run(600, 3000)})
    assert [folder.result()["capacity"][key] for key in ("held", "broke")] == [20, 600]


@pytest.mark.parametrize(
    ("heavier_per_s", "title"),
    [
        (100, "Saturated at 200 users already: more users added no throughput"),
        (115, "Does not scale from 200 to 400 users since throughput stops following the load"),
        (150, "Scales only in part from 200 to 400 users with 1.5 times the throughput"),
        (20, "Does not scale from 200 to 400 users since throughput stops following the load"),
    ],
)
def test_the_lightest_load_is_not_said_to_hold_if_more_users_added_nothing(tmp_path, heavier_per_s, title):
    folder = written(tmp_path, {"c200.txt": wrk("/", 100, 200), "c400.txt": wrk("/", heavier_per_s, 400)})
    assert summary_of(folder.assess()).title == title


def test_a_ramps_swollen_first_slice_is_not_the_yardstick(tmp_path):
    seconds = [(users, users + 10, users if users > 160 else 0) for users in range(1, 201)]
    capacity = written(tmp_path, {"r_stats_history.csv": history(seconds)}).result()["capacity"]
    assert 145 <= capacity["held"] <= 160 < capacity["broke"] <= 175


def test_runs_of_one_cycle_of_load_are_ranked_by_the_same_part_of_it(tmp_path):
    def cycles(per_user, lost):
        ramp = [(users, per_user * users, 0) for users in range(2, 100, 5)]
        top = [(100, per_user * 100, 0)] * 10 + [(100, per_user * 100, lost)] * 20
        return history([*ramp, *top, *reversed(ramp)] * 3)

    folder = written(tmp_path, {"old_stats_history.csv": cycles(4, 5), "new_stats_history.csv": cycles(6, 0)})
    assert "1.5 times what old does" in summary_of(folder.assess()).title


@pytest.mark.parametrize(("iteration_ms", "per_s"), [(15_000, 20 / 30), (10_000, 20 / 20)])
def test_loops_that_end_long_after_the_plan_are_not_crammed_into_it(tmp_path, iteration_ms, per_s):
    users, requests = {"value": 10, "min": 10, "max": 10}, {"count": 20, "rate": 20 / 33}
    saved = summary(20, median_ms=iteration_ms, whole_s=33, vus=users, vus_max=users, http_reqs=requests)
    document = written(tmp_path, {"m1/summary.json": saved}).result("load.duration=20s")
    assert document["runs"][0]["requests"]["per_s"] == pytest.approx(per_s)
    assert not [finding for finding in document["findings"] if "ended sooner" in finding["message"]]


def test_a_slowdown_is_not_given_as_why_a_run_failed_that_failed_all_along(tmp_path):
    rows, took_ms = [], 0
    for at in range(1, 121):
        took_ms += 100 * (500 if 60 <= at < 68 else 10)
        rows.append(f"{START_S + at},50,,Aggregated,{100 * at},{6 * at},{took_ms / (100 * at)}\n")
    assessment = written(tmp_path, {"r_stats_history.csv": HISTORY + "".join(rows)}).assess()
    assert "episode" in [finding.code for finding in assessment.findings]
    assert summary_of(assessment).title == "720 of 12,000 requests failed"


def test_a_ramp_levels_off_at_its_usual_slice_and_not_its_luckiest(tmp_path):
    def second(users):
        sent = 115 if 120 <= users < 131 else min(2 * users, 100)
        return users, sent, 0

    assessment = written(tmp_path, {"r_stats_history.csv": history(map(second, range(1, 201)))}).assess()
    assert capacity_answer.figures(assessment.measured).ceiling_per_s == pytest.approx(100, abs=1)


def test_a_pause_in_a_climb_is_no_stage(tmp_path):
    start_ms = 1000 * START_S
    rows = [
        "timeStamp,elapsed,label,responseCode,threadName,success,allThreads",
        f"{start_ms},1700,home,200,T 1-1,true,20",
    ]
    rows += [f"{start_ms + 6000 + 10 * n},990,home,200,T 1-{n % 100},true,100" for n in range(3400)]
    capacity = capacity_answer.figures(written(tmp_path, {"run.jtl": "\n".join([*rows, ""])}).assess().measured)
    assert not capacity.is_ladder
    assert capacity.held == 100


def test_a_load_that_only_outgrew_a_ramp_did_not_break(tmp_path):
    def ramp(users, per_s, mean_ms):
        times = dict.fromkeys(("avg", "min", "med", "max", "p(95)"), mean_ms)
        counted = {
            "http_reqs": {"count": 10 * per_s, "rate": per_s},
            "http_req_failed": {"passes": 0, "fails": 10 * per_s, "value": 0},
        }
        crowd = {name: {"value": users, "min": 1, "max": users} for name in ("vus", "vus_max")}
        return summary(10 * per_s, whole_s=10, http_req_duration=times, iteration_duration=times, **counted, **crowd)

    found = written(tmp_path, {"a/summary.json": ramp(20, 1000, 10), "b/summary.json": ramp(100, 1100, 50)}).assess()
    assert found.words["capacity"].title.startswith("Does not scale from 20 to 100 users")
