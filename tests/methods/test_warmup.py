import pytest
from support.sessions import START_S, Folder, codes, finding, iso


def delivering(tmp_path, **accepted):
    folder = Folder(tmp_path)
    for name, count in accepted.items():
        folder.run(name, iterations=count, dropped=1000 - count, hold_ms=None)
    return folder


def states(assessment):
    return [run.state for run in assessment.warmup.runs]


@pytest.mark.parametrize(
    ("counts", "ready", "by_change", "ending"),
    [
        ([500, 900, 1000], "w3", None, "the 5% change rule never fired."),
        ([500, 525, 1000], "w3", "w2", "the 5% change rule fired too early, after w2."),
        ([500, 526, 1000], "w3", None, "the 5% change rule never fired."),
        ([500, 1000, 1000], "w2", "w3", "the 5% change rule fired only after w3."),
        ([500, 960, 1000], "w3", "w3", "the 5% change rule agrees."),
        ([500, 510, 515], None, "w2", "never shown to be warm, although the 5% change rule fired after w2."),
        ([900, 500, 1000], "w3", None, "the 5% change rule never fired."),
    ],
)
def test_both_rules(tmp_path, counts, ready, by_change, ending):
    document = delivering(tmp_path, **{f"w{n}": count for n, count in enumerate(counts, 1)}).result()
    assert document["warmup"] == {"ready_after": ready, "change_rule_after": by_change}
    assert document["answers"]["warmup"].endswith(ending)
    assert ("change_rule_too_early" in codes(document)) == (by_change == "w2")


def test_a_warm_up_that_rejects_its_orders_is_not_ready(tmp_path):
    assessment = Folder(tmp_path).run("w1", accepted=500).run("w2").run("m1").assess()
    assert (assessment.warmup.ready_after, states(assessment)) == ("w2", ["cold", "warm", "warm"])


def test_a_restart_makes_it_cold_up_to_the_next_valid_run(tmp_path):
    folder = delivering(tmp_path, w1=1000, m1=900, m2=900, m3=1000, m4=900)
    assessment = folder.assess(f"events=[{{at: {iso(START_S + 100)}, kind: restart}}]")
    assert states(assessment) == ["warm", "warm", "cold", "warm", "warm"]


def test_a_restart_inside_a_run_leaves_it_and_the_next_cold(tmp_path):
    assessment = delivering(tmp_path, w1=1000, m1=1000, m2=900).assess("events=[{run: m1, kind: restart}]")
    assert states(assessment) == ["warm", "cold", "cold"]


@pytest.mark.parametrize(("medians_ms", "cold"), [([900, 400, 50], 2), ([900, 950, 50], 0), ([40, 45, 50], 0)])
def test_with_no_warm_ups_only_falling_latency_looks_cold(tmp_path, medians_ms, cold):
    folder = Folder(tmp_path)
    for n, (median_ms, dropped) in enumerate(zip(medians_ms, [500, 200, 0], strict=True)):
        folder.run(f"m{n}", iterations=1000 - dropped, dropped=dropped, median_ms=median_ms)
    assessment = folder.assess()
    assert states(assessment) == ["probably cold"] * cold + ["taken as warm"] * (3 - cold)
    assert assessment.warmup.ready_after is None


@pytest.mark.parametrize(
    ("hold_ms", "reading"), [(20, "the system was still improving"), (24.5, "no gain over 5% was left")]
)
def test_hold_time_shows_whether_it_was_still_improving(tmp_path, hold_ms, reading):
    assert Folder(tmp_path).run("w1").run("m1", hold_ms=hold_ms).assess().warmup.notes[-1].endswith(f"{reading}.")


def test_warm_ups_that_never_arrive_are_a_finding(tmp_path):
    assert (
        "None of the 2 warm-up runs"
        in finding(delivering(tmp_path, w1=300, w2=600, m1=700).result(), "never_ready")["message"]
    )
