import runpy
from dataclasses import replace
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import LAB_ORDERS, ROOT
from support.sessions import PLAN, Folder, assessed, codes, scrape

from analysis.answers.compare.figures import compare
from analysis.answers.compare.measures import HOLD, MEDIAN, P95
from analysis.answers.compare.sides import side_of
from analysis.errors import InputError
from analysis.formulas.change import Bound, Spread, leap, shift, spread_of
from analysis.readers.metrics.pools import OTHER_POOL
from analysis.sections.compare.document import comparison_document
from analysis.workbook.compare import compare_sessions, members_of

SHARES = runpy.run_path(str(ROOT / "bench" / "compare_simulation.py"))["shares"]
STEADY = (24.5, 25, 25.5, 25)
SLOWER = (29.4, 30, 30.6, 30)


@pytest.fixture
def session(tmp_path):
    def written(name, holds_ms=STEADY, manifest=PLAN, **each):
        folder = Folder(tmp_path / name, manifest)
        for number, hold_ms in enumerate(holds_ms, 1):
            folder.run(f"m{number}", hold_ms=hold_ms, **{"whole_s": 12 + len(name) / 100, **each})
        return folder

    return written


def part_of(measured, label, group):
    return side_of(measured, label, group, members_of(measured, group))


def comparison_of(*folders, **options):
    return compare([side_of(one.assess().measured, one.path.name) for one in folders], **options)


def compared(*folders, **options):
    return comparison_document(comparison_of(*folders, **options))


def outcome(comparison, key):
    return next((one.verdict, one.cause) for one in comparison.decider.changes if one.measure.key == key)


def measure(document, key):
    return next(one for one in document["measures"] if one["measure"] == key)


def test_an_unchanged_system_is_seldom_worse_and_a_regression_nearly_always():
    assert SHARES({}, 4, 100)["worse"] <= 0.05
    assert SHARES({}, 1, 50)["worse"] == 0
    assert SHARES({P95: 9}, 1, 30)["worse"] == SHARES({P95: 9}, 2, 30)["worse"] == 1
    assert SHARES({HOLD: 1.2, MEDIAN: 1.2}, 4, 50)["worse"] >= 0.9


def test_measures_that_share_the_risk_each_need_a_clearer_change():
    # ln 1.12 ÷ 0.0354 is a t of 3.2 on 6 degrees of freedom. The 95% point is 1.943, the 99% 3.143, the 99.5% 3.707.
    moves = [shift(Spread(100, 5, 4), Spread(112, 5.6, 4), among=among) for among in (1, 5, 10)]
    assert [one.move for one in moves] == ["up", "up", None]
    assert len({one.interval for one in moves}) == 1


@pytest.mark.parametrize(
    ("before", "after", "grain", "move"),
    [
        ([84], [180], 0, "up"),
        ([180], [84], 0, "down"),
        ([100], [190], 0, None),
        ([4], [12], 0, None),
        ([80, 120], [200], 0, None),
        ([0], [90], 10, None),  # 9 events against none
        ([0], [100], 10, "up"),
    ],
)
def test_a_leap_is_beyond_the_bound_from_every_run(before, after, grain, move):
    assert leap(before, after, Bound(2, 20), grain) == move


def test_the_interval_is_the_one_worked_out_by_hand():
    found = shift(Spread(25, 1.25, 4), Spread(30, 1.5, 4))
    assert (found.move, found.change) == ("up", pytest.approx(0.2))
    assert found.interval == pytest.approx((0.120, 0.285), abs=5e-4)


def test_with_unequal_spreads_the_interval_is_scipys_welch_interval():
    before, after = [90, 100, 110], [100, 150, 120, 130, 125]
    welch = stats.ttest_ind([x / 125 for x in after], [x / 100 for x in before], equal_var=False)
    found = shift(spread_of(before), spread_of(after))
    assert [log((1 + end) / 1.25) for end in found.interval] == pytest.approx(list(welch.confidence_interval(0.9)))


@given(*[st.lists(st.just(0.0) | st.floats(0.001, 1e6), min_size=1, max_size=5)] * 2)
def test_any_values_give_an_interval_around_the_change_and_never_the_same_move_both_ways(before, after):
    there, back = shift(spread_of(before), spread_of(after)), shift(spread_of(after), spread_of(before))
    assert not there.interval or -1 <= there.interval[0] <= there.change <= there.interval[1]
    assert there.move != back.move or there.move in (None, "level")
    assert there.move is None or min(len(before), len(after)) > 1


def test_the_runs_said_to_be_needed_are_the_fewest_that_settle_it():
    needed = shift(Spread(100, 10, 3), Spread(101, 10, 3)).runs_needed
    moves = [shift(Spread(100, 10, runs), Spread(101, 10, runs)).move for runs in (needed - 1, needed)]
    assert moves == [None, "level"]


@pytest.mark.parametrize(
    ("holds_ms", "verdict"),
    [
        (SLOWER, "worse"),
        ((19.6, 20, 20.4, 20), "better"),
        ((25.5, 26, 26.5, 26), "no material change"),
        ((20, 35, 24, 31), "cannot tell"),
        ((35,), "cannot tell"),
        ((60,), "worse"),
    ],
)
def test_the_gate_rests_on_hold_time(session, holds_ms, verdict):
    document = compared(session("old"), session("newer", holds_ms))
    assert (document["format"], document["gate"], document["verdict"]) == (1, "hold_ms", verdict)
    assert bool(measure(document, "hold_ms")["runs_needed"]) == (verdict == "cannot tell")


def test_a_regression_in_words(session):
    document = compared(session("old"), session("newer", SLOWER))
    assert document["headline"] == (
        "Worse in hold time: 4 of 4 runs were valid in newer, against 4 of 4 in old. "
        "Hold time went from 25 to 30 ms (+20%; 90% interval +17% to +22.7%)."
    )
    capacity = measure(document, "capacity_per_s")
    assert (capacity["verdict"], capacity["change"]) == ("worse", pytest.approx(-1 / 6))
    assert measure(document, "bytes_per_order")["baseline"] is None and not document["findings"]


def test_runs_that_agree_exactly_still_get_an_interval(session):
    hold = measure(compared(session("old", (25, 25)), session("newer", (25, 25))), "hold_ms")
    assert hold["verdict"] == "no material change" and hold["interval"] == pytest.approx([-0.029, 0.03], abs=1e-3)


def test_a_copy_is_called_the_same_runs(session):
    document = compared(session("old", (20, 30)), session("new", (20, 30)))
    assert (document["verdict"], codes(document)) == ("no material change", ["same_runs"])


def test_holds_near_hikaris_resolution_decide_nothing(session):
    comparison = comparison_of(session("old", (0.1,) * 4), session("newer", (0.13,) * 4))
    assert (comparison.verdict, comparison.decider.gate.cause) == ("cannot tell", "hold_bias")
    exact = [
        side.with_each(lambda run: replace(run, hold_bias_ms=OTHER_POOL.hold_bias_ms)) for side in comparison.sides
    ]
    assert outcome(compare(exact), "hold_ms") == ("worse", None)
    assert compared(session("a", (0,) * 4), session("bb", (0,) * 4))["gate"] == "latency_median_ms"


def test_without_hold_time_the_gate_rests_on_latency(session):
    old, new = session("old"), session("newer", (None,) * 4, median_ms=70)
    document = compared(old, new)
    assert (document["gate"], document["verdict"], codes(document)) == ("latency_median_ms", "worse", ["gate_fallback"])
    assert compared(old, new, gate="hold_ms")["verdict"] == "cannot tell"
    with pytest.raises(InputError, match=r"cannot rest on 'speed'.*latency_p95_ms"):
        compare_sessions(old.path, new.path, gate="speed")


def test_a_side_with_no_valid_run_is_the_worse_whatever_the_gate_says(session):
    good, bad = session("old"), session("newer", (10,) * 4, iterations=800, dropped=200)
    assert [compared(*pair)["verdict"] for pair in ((good, bad), (bad, good))] == ["worse", "better"]
    assert compared(good, bad)["decided_by"] == "valid_runs"


def test_a_side_that_only_met_faults_is_neither_worse_nor_passed(session):
    faulted = session("newer", (25, 25), PLAN + "events: [{run: m1, kind: fault}, {run: m2, kind: fault}]")
    assert compared(session("old"), faulted)["verdict"] == "cannot tell"


def test_other_rates_and_pool_sizes_are_warned_of(session):
    faster = session("newer", manifest="load: {rate: 200, duration: 10s}", iterations=2000, size=20)
    document = compared(session("old"), faster)
    assert codes(document) == ["rate_differs", "pool_size_differs"]
    assert measure(document, "accepted_per_s")["verdict"] == "cannot tell"


def test_a_pass_says_what_else_got_worse(session):
    slower = session("newer", median_ms=80).run("m5", iterations=900, dropped=100)
    assert compared(session("old"), slower)["verdict"] == "worse"
    document = compared(session("old"), slower, gate="hold_ms")
    assert (document["verdict"], codes(document)) == ("no material change", ["fewer_valid_runs", "also_worse"])


@pytest.mark.parametrize(("failures", "verdict"), [(1, "cannot tell"), (40, "worse")])
def test_a_counter_that_rises_from_zero_has_no_percentage(session, failures, verdict):
    old, new = session("old"), session("newer")
    for run in range(1, 5):
        for phase, done in (("before", run - 1), ("after", run)):
            grown = f"pay_failures_total {failures * done}\nbaskets_total {900 * done}\n"
            for folder, counters in ((old, f"baskets_total {500 * done}\n"), (new, grown)):
                folder.write(f"m{run}/app-{phase}.prom", scrape(2000 * done, 50 * done, extra=counters))
    document = compared(old, new)
    counter = measure(document, "pay_failures_total")
    assert (counter["baseline"], counter["candidate"], counter["change"]) == (0, failures, None)
    assert counter["verdict"] == verdict and counter["difference_interval"]
    assert outcome(comparison_of(old, new), "baskets_total") == ("cannot tell", "good_unknown")


def test_the_runs_used_are_the_warm_ones_valid_or_not():
    measured = assessed(LAB_ORDERS).measured
    whole, few = side_of(measured, "whole"), part_of(measured, "few", "M1, m3")
    assert [run.id for run in whole.used] == ["w4", "m1", "m2", "m3", "m4", "m5", "p5", "p20"]
    assert (whole.valid_runs, len(whole.tried), few.valid_share) == (5, 9, 0.5)
    left_out = {run.id: run.left_out for run in whole.runs}
    assert (left_out["restart"], left_out["w3"]) == ("fault", "cold")

    comparison = compare([part_of(measured, "some", "m1,m2"), part_of(measured, "all", "measured")])
    document = comparison_document(comparison)
    assert document["sides"][1]["left_out"]["restart"] == "environment fault"
    assert document["verdict"] == "cannot tell" and {"shared_runs", "mixed_pool_sizes"} <= set(codes(document))
    assert outcome(comparison, "capacity_per_s") == ("cannot tell", "mixed_pools")
    with pytest.raises(InputError, match=r"called 'nope'\. Choose warmup or measured"):
        part_of(measured, "none", "nope")


def with_counters(folder, text_after):
    """`text_after(n)` is the counters' text once n runs are done."""
    for run in range(1, 5):
        for phase, done in (("before", run - 1), ("after", run)):
            folder.write(f"m{run}/app-{phase}.prom", scrape(2000 * done, 50 * done, extra=text_after(done)))
    return folder


def test_a_counter_of_two_services_is_their_sum(session):
    def both(done):
        return f'errors_total{{application="a"}} {30 * done}\nerrors_total{{application="b"}} {5 * done}\n'

    document = compared(with_counters(session("old"), both), with_counters(session("newer"), both))
    assert measure(document, "errors_total")["candidate"] == 35


def test_scrapes_cut_down_to_the_pool_do_not_make_a_counter_zero(session):
    old = with_counters(session("old"), lambda done: f"errors_total {40 * done}\n")
    document = compared(old, session("newer"), gate="errors_total")
    assert (document["verdict"], measure(document, "errors_total")["candidate"]) == ("cannot tell", None)
    assert codes(document) == ["gate_unmeasured"]


def test_a_gate_on_a_counter_that_stayed_at_zero_passes(session):
    old, new = (with_counters(session(name), lambda _: "errors_total 0\n") for name in ("old", "newer"))
    assert compared(old, new, gate="errors_total")["verdict"] == "no material change"


def test_a_session_that_never_got_past_its_warmups_is_worse(session):
    stuck = session("newer", ()).run("w1", iterations=500, dropped=500).run("w2", iterations=510, dropped=490)
    assert compared(session("old"), stuck)["headline"].startswith("Worse: 0 of 2 runs were valid in newer")


def test_runs_that_cannot_be_judged_have_no_valid_share(session):
    lost = session("newer", (25,)).write("m1/summary.json", '{"root_group": {}, "metrics": {"iterations": {"co')
    document = compared(session("old"), lost)
    assert (document["verdict"], document["sides"][1]["valid_share"]) == ("cannot tell", None)
    assert "(1 could not be judged)" in document["headline"]


def looped(session, name, vus, iterations):
    folder = session(name, (), manifest=None)
    for run, count in enumerate(iterations):
        folder.run(f"m{run}", iterations=count).write(
            f"m{run}/k6.txt",
            f"  execution: local\n     script: a.js\n  scenarios: (100.00%) 1 scenario, {vus} max VUs, 40s max "
            f"duration (incl. graceful stop):\n           * default: {vus} looping VUs for 10s (gracefulStop: 30s)\n\n"
            "     data_sent......................: 1.2 MB  19 kB/s\n"
            f"     iterations.....................: {count}  {count / 12:.6f}/s\n"
            f"     vus_max........................: {vus}  min={vus} max={vus}\n\n"
            f"running (12.0s), 00/{vus} VUs, {count} complete and 0 interrupted iterations\n",
        )
    return folder


def test_looping_vus_plan_no_rate_so_their_throughput_is_a_result(session):
    old, slower = looped(session, "old", 10, (1000, 1040, 960)), (700, 730, 670)
    document = compared(old, looped(session, "newer", 10, slower), gate="accepted_per_s")
    assert (document["verdict"], codes(document)) == ("worse", [])
    assert measure(document, "accepted_per_s")["change"] == pytest.approx(-0.3)
    document = compared(old, looped(session, "fewer", 7, slower), gate="accepted_per_s")
    assert (document["verdict"], codes(document)) == ("cannot tell", ["vus_differ"])


def test_throughput_over_k6s_whole_run_is_not_held_against_one_over_the_load(session):
    comparison = comparison_of(session("old"), session("newer", manifest=None))
    assert outcome(comparison, "accepted_per_s") == ("cannot tell", "setup_included")


@pytest.mark.parametrize(
    ("after", "move"), [(Spread(95, 8, 4), None), (Spread(106, 1, 4), "level"), (Spread(108, 3, 4), None)]
)
def test_level_needs_both_ends_and_a_move_needs_the_smallest_change(after, move):
    assert shift(Spread(100, 1, 4), after).move == move


def test_faults_and_unjudged_runs_neither_make_nor_hide_a_failure(session):
    bad, fault = {"iterations": 800, "dropped": 200}, PLAN + "events: [{run: m1, kind: fault}]"
    assert compared(session("a", **bad), session("bb", **bad))["decided_by"] == "gate"
    assert compared(session("old"), session("faulted", (25,), fault, **bad))["verdict"] == "cannot tell"
    unjudged = session("unjudged", **bad).write("m1/summary.json", '{"root_group": {}, "metrics": {"it')
    assert compared(session("old"), unjudged)["verdict"] == "cannot tell"
    slower = session("slower", SLOWER, **bad).write("m1/summary.json", '{"root_group": {}, "metrics": {"it')
    assert compared(session("old"), slower)["verdict"] == "worse"


def test_latencies_of_different_trends_are_not_compared(session):
    trend = {"avg": 9, "min": 1, "med": 9, "max": 90, "p(95)": 20}
    other = session("newer", manifest="load: {rate: 100, duration: 10s, latency: pay_ms}", pay_ms=trend)
    assert outcome(comparison_of(session("old"), other), "latency_median_ms") == ("cannot tell", "latencies_differ")


def test_a_lost_counter_or_replica_leaves_the_run_out_of_that_measure(session):
    old, new = (with_counters(session(name), lambda done: f"errors_total {40 * done}\n") for name in ("old", "newer"))
    new.write("m1/app-after.prom", scrape(2000, 50, extra="errors_total NaN\n"))
    new.write("m2/two-before.prom", scrape(7, 1)).write("m2/two-after.prom", "")
    assert measure(compared(old, new), "errors_total")["runs"] == [4, 2]


def test_a_gain_of_doubtful_size_is_said_not_to_be_worse(session):
    comparison = comparison_of(session("old"), session("newer", [0.91 * hold_ms for hold_ms in STEADY]))
    assert (comparison.verdict, comparison.decider.gate.cause) == ("cannot tell", "small_gain")


@pytest.mark.parametrize(
    ("before_ms", "after_ms", "cause"),
    [
        (STEADY, (20, 35, 24, 31), "noisy"),
        (STEADY, (35,), "one_run"),
        ((25,), (35,), "one_run"),
        ((0, 0), (0, 0), "zero_holds"),
    ],
)
def test_what_cannot_be_told_has_a_cause(session, before_ms, after_ms, cause):
    comparison = comparison_of(session("old", before_ms), session("newer", after_ms))
    assert outcome(comparison, "hold_ms") == ("cannot tell", cause)


COUNTED = "load: {rate: 100, duration: 10s, accepted: orders_ok}\n"
QUICK = (5, 5.1, 4.9, 5)


@pytest.mark.parametrize(("accepted", "verdict"), [(0, "cannot tell"), (1, "worse"), (940, "worse"), (960, "better")])
def test_a_candidate_that_fails_fast_is_worse(session, accepted, verdict):
    document = compared(session("old", manifest=COUNTED), session("broken", QUICK, COUNTED, accepted=accepted))
    assert (document["verdict"], document["decided_by"]) == (verdict, "gate" if verdict == "better" else "rejections")


def test_without_a_counter_failed_requests_show_it(session):
    plan = "load: {rate: 100, duration: 10s, accepted: iterations}\n"
    failed = {"passes": 400, "fails": 600, "value": 0.4}
    sound, broken = session("old", manifest=plan), session("broken", QUICK, plan, http_req_failed=failed)
    assert compared(sound, broken)["headline"].endswith(
        "But broken rejected 40% of its load, against 0% in old, which decides it: failures make a system look fast."
    )
    assert "baseline_rejects" in codes(compared(broken, sound))
    assert compared(broken, broken)["verdict"] == "no material change"


def test_failing_fast_does_not_beat_an_overloaded_baseline(session):
    overloaded = session("old", manifest=COUNTED, iterations=900, dropped=100)
    assert compared(overloaded, session("broken", QUICK, COUNTED, accepted=10))["verdict"] == "worse"


def without_rejections(side):
    return side.with_each(
        lambda run: replace(run, figures={key: row for key, row in run.figures.items() if key[0] != "refused_share"})
    )


def test_rejections_are_no_worse_than_a_baselines_that_are_unknown(session):
    failed = {"passes": 400, "fails": 600, "value": 0.4}
    plan = "load: {rate: 100, duration: 10s, accepted: iterations}\n"
    old, new = comparison_of(session("old", manifest=plan), session("new", QUICK, plan, http_req_failed=failed)).sides
    document = comparison_document(compare([without_rejections(old), new]))
    assert document["verdict"] == "cannot tell"
    assert document["headline"].endswith("new rejected 40% of its load, and nothing shows how much old did.")


def test_a_slower_candidate_that_rejects_does_not_beat_an_overloaded_baseline_whose_rejections_are_unknown(session):
    failed = {"passes": 400, "fails": 600, "value": 0.4}
    plan = "load: {rate: 100, duration: 10s, accepted: iterations}\n"
    overloaded = session("old", manifest=plan, iterations=800, dropped=200)
    old, new = comparison_of(overloaded, session("new", SLOWER, plan, http_req_failed=failed)).sides
    assert compare([without_rejections(old), new]).verdict == "cannot tell"
