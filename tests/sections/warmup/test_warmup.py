import pytest
from pytest import approx
from support.sessions import START_S, Folder, codes, finding, iso

from analysis.answers.warmup import AfterReady, Move, figures
from analysis.sections.warmup.words import tell


def warmup_of(folder, *overrides):
    return figures(folder.assess(*overrides).measured)


def delivering(tmp_path, **accepted):
    folder = Folder(tmp_path)
    for name, count in accepted.items():
        folder.run(name, iterations=count, dropped=1000 - count, hold_ms=None)
    return folder


def states(warmup):
    return warmup.runs["warmth"].tolist()


@pytest.mark.parametrize(
    ("counts", "ready", "by_change", "timing"),
    [
        ([500, 900, 1000], "w3", None, "never"),
        ([500, 525, 1000], "w3", "w2", "early"),
        ([500, 526, 1000], "w3", None, "never"),
        ([500, 1000, 1000], "w2", "w3", "late"),
        ([500, 960, 1000], "w3", "w3", "same"),
        ([500, 510, 515], None, "w2", "early"),
        ([900, 500, 1000], "w3", None, "never"),
    ],
)
def test_both_rules(tmp_path, counts, ready, by_change, timing):
    folder = delivering(tmp_path, **{f"w{n}": count for n, count in enumerate(counts, 1)})
    document = folder.result()
    assert document["warmup"] == {"ready_after": ready, "change_rule_after": by_change}
    assert warmup_of(folder).change_rule_timing == timing
    assert ("change_rule_too_early" in codes(document)) == (by_change == "w2")


def test_a_warm_up_that_rejects_its_orders_is_not_ready(tmp_path):
    warmup = warmup_of(Folder(tmp_path).run("w1", accepted=500).run("w2").run("m1"))
    assert (warmup.ready_after, states(warmup)) == ("w2", ["cold", "warm", "warm"])


def test_a_restart_makes_it_cold_up_to_the_next_valid_run(tmp_path):
    folder = delivering(tmp_path, w1=1000, m1=900, m2=900, m3=1000, m4=900)
    warmup = warmup_of(folder, f"events=[{{at: {iso(START_S + 100)}, kind: restart}}]")
    assert states(warmup) == ["warm", "warm", "cold", "warm", "warm"]


def test_a_restart_inside_a_run_leaves_it_and_the_next_cold(tmp_path):
    warmup = warmup_of(delivering(tmp_path, w1=1000, m1=1000, m2=900), "events=[{run: m1, kind: restart}]")
    assert states(warmup) == ["warm", "cold", "cold"]


@pytest.mark.parametrize(("medians_ms", "cold"), [([900, 400, 50], 2), ([900, 950, 50], 0), ([40, 45, 50], 0)])
def test_with_no_warm_ups_only_falling_latency_looks_cold(tmp_path, medians_ms, cold):
    folder = Folder(tmp_path)
    for n, (median_ms, dropped) in enumerate(zip(medians_ms, [500, 200, 0], strict=True)):
        folder.run(f"m{n}", iterations=1000 - dropped, dropped=dropped, median_ms=median_ms)
    warmup = warmup_of(folder)
    assert states(warmup) == ["probably cold"] * cold + ["taken as warm"] * (3 - cold)
    assert warmup.ready_after is None


@pytest.mark.parametrize(("hold_ms", "improving"), [(20, True), (24.5, False)])
def test_hold_time_shows_whether_it_was_still_improving(tmp_path, hold_ms, improving):
    assert warmup_of(Folder(tmp_path).run("w1").run("m1", hold_ms=hold_ms)).after_ready.improving == improving


def test_warm_ups_that_never_arrive_are_a_finding(tmp_path):
    assert (
        "never shown to be warm"
        in finding(delivering(tmp_path, w1=300, w2=600, m1=700).result(), "never_ready")["message"]
    )


@pytest.mark.parametrize(
    ("holds_ms", "last_dropped", "flagged"),
    [([80, 70, 60], 100, True), ([80, 70, 68], 100, False), ([80, 70, 90], 100, False), ([80, 70, 60], 0, False)],
)
def test_hold_time_that_falls_in_every_run_of_a_failed_session_may_be_warm_up(
    tmp_path, holds_ms, last_dropped, flagged
):
    folder = Folder(tmp_path)
    for n, (hold_ms, dropped) in enumerate(zip(holds_ms, [400, 300, last_dropped], strict=True)):
        folder.run(f"m{n}", iterations=1000 - dropped, dropped=dropped, hold_ms=hold_ms)
    assert ("still_warming" in codes(folder.result())) == flagged


def test_a_restart_does_not_hide_that_the_runs_before_it_were_still_warming(tmp_path):
    folder = Folder(tmp_path)
    for n, hold_ms in enumerate([80, 70, 60, 80]):
        folder.run(f"m{n}", iterations=700, dropped=300, hold_ms=hold_ms)
    assert warmup_of(folder, f"events=[{{at: {iso(START_S + 150)}, kind: restart}}]").still_warming == approx((80, 60))


def test_the_ready_run_is_held_against_the_next_one(tmp_path):
    folder = Folder(tmp_path).run("w1", iterations=500, dropped=500, hold_ms=60).run("w2", hold_ms=30, median_ms=50)
    after = warmup_of(folder.run("m1", hold_ms=20, median_ms=51)).after_ready
    assert after == AfterReady("m1", hold=approx((30, 20)), latency=Move(50, 51), improving=True)
    assert warmup_of(folder, "runs=[{id: w1}, {id: w2}]").after_ready is None


@pytest.mark.parametrize(("counts", "share"), [((500, 510), 0.51), ((960, 1000), None)])
def test_a_system_is_stuck_if_the_change_rule_fires_on_an_invalid_run(tmp_path, counts, share):
    assert warmup_of(delivering(tmp_path, w1=counts[0], w2=counts[1])).stuck_share == share


def test_one_run_or_no_counts_make_no_chapter_but_one_lost_summary_does(tmp_path):
    assert not tell(warmup_of(Folder(tmp_path / "one").run("m1"))).known
    words = tell(warmup_of(delivering(tmp_path / "two", w1=500, w2=600).write("w2/summary.json", "")))
    assert words.known and words.answer.startswith("No warm-up run carried its load")


def test_runs_after_a_restart_are_said_to_be_cold(tmp_path):
    warmup = warmup_of(delivering(tmp_path, w1=1000, m1=1000, m2=900), "events=[{run: m1, kind: restart}]")
    assert "counts as cold in runs m1 and m2" in tell(warmup).notes[-1]
