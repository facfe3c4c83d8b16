"""The default verdict: several measures together, one run a side, endpoints and files."""

import shutil

import pytest
from support import ROOT, shared
from support.sessions import Folder, codes, summary

from analysis import InputError, compare_sessions

FIXTURES = ROOT / "tests" / "fixtures"
SLOW_TAIL, FIXED = FIXTURES / "change" / "slow-tail", FIXTURES / "change" / "slow-tail-fixed"
BOTH, LADDER = FIXTURES / "verdicts" / "before-and-after", FIXTURES / "verdicts" / "rate-ladder"
LOGIN = "http_req_duration{name:login}"


def by(key, rows):
    return {row[key]: row for row in rows}


def trend(median_ms, p95_ms):
    return {"avg": median_ms, "min": 1, "med": median_ms, "max": 2 * p95_ms, "p(95)": p95_ms}


def failing(failed, total=1000):
    return {
        "http_reqs": {"count": total, "rate": total / 12},
        "http_req_failed": {"passes": failed, "fails": total - failed, "value": failed / total},
    }


@pytest.fixture
def compared(tmp_path):
    """Each side is a list of runs, and each run the metrics of its summary."""

    def document(*sides, **options):
        folders = [Folder(tmp_path / name) for name in ("old", "new")]
        for folder, runs in zip(folders, sides, strict=True):
            for at, metrics in enumerate(runs):
                folder.run(f"m{at}", hold_ms=None, whole_s=12 + (folder is folders[1]) / 100, **metrics)
        return compare_sessions(*(folder.path for folder in folders), **options).document

    return document


def timed(*pairs_ms):
    return [{"http_req_duration": trend(*pair_ms)} for pair_ms in pairs_ms]


def test_a_ninefold_p95_is_worse_although_the_median_held():
    view = compare_sessions(FIXED, SLOW_TAIL)
    document = view.document
    assert (document["verdict"], document["gate"], document["decided_by"]) == ("worse", "latency_p95_ms", "gate")
    assert "P95 latency went from 138 to 1,251 ms" in document["headline"]
    assert {one["name"]: one["verdict"] for one in document["endpoints"]} == {
        "detail": "worse",
        "login": "better",
        "list": "cannot tell",
    }
    assert view.what_if(smallest_change="5%").verdict == "worse"
    assert view.what_if(gate="latency_median_ms").verdict == "cannot tell"
    assert view.what_if(gate=LOGIN).what_if(smallest_change="20%").verdict == "better"


def test_a_fix_is_better_and_names_the_endpoint_that_paid_for_it():
    document = compare_sessions(SLOW_TAIL, FIXED).document
    assert (document["verdict"], codes(document)) == ("better", ["endpoint_worse"])
    assert "But “login” got worse." in document["headline"]


def test_endpoints_match_across_ports_with_one_run_a_side():
    document = compare_sessions(shared("cases/endpoints-before"), shared("cases/endpoints-after")).document
    found = by("name", document["endpoints"])
    assert [(found[name]["verdict"], round(found[name]["candidate_p95_ms"])) for name in ("detail", "login")] == [
        ("better", 92),
        ("worse", 180),
    ]
    checkout = found["POST /api/carts/{id}/checkout"]
    assert (checkout["verdict"], checkout["candidate_failed_share"]) == ("cannot tell", pytest.approx(99 / 274))


@pytest.mark.parametrize(("gate", "means_ms"), [(LOGIN, (84.04, 179.63)), (f"{LOGIN}:median", (40.13, 131.77))])
def test_the_gate_takes_a_sub_metric(gate, means_ms):
    document = compare_sessions(SLOW_TAIL / "r1", FIXED / "r1", gate=gate).document
    measure = by("measure", document["measures"])[gate]
    assert (document["verdict"], document["gate"], document["guards"]) == ("worse", gate, [gate])
    assert (measure["baseline"], measure["candidate"]) == pytest.approx(means_ms, abs=0.01)


def test_a_misspelt_sub_metric_is_answered_with_those_that_exist():
    with pytest.raises(InputError, match=r"such as .*http_req_duration\{name:login\}"):
        compare_sessions(SLOW_TAIL, FIXED, gate="http_req_duration{name:logon}")


@pytest.mark.parametrize(
    "sides", [[BOTH], [f"{BOTH}:before", f"{BOTH}:after"], [BOTH / "before.json", BOTH / "after.json"]]
)
def test_one_run_a_side_is_judged_and_says_so(sides):
    document = compare_sessions(*sides).document
    measures = by("measure", document["measures"])
    assert (document["verdict"], codes(document)) == ("better", [])
    assert "rests on one run a side" in document["headline"]
    for key, means in {"latency_p95_ms": (308.7, 22.8), "accepted_per_s": (7.4, 25.9)}.items():
        assert (measures[key]["baseline"], measures[key]["candidate"]) == pytest.approx(means, abs=0.05)
        assert measures[key]["verdict"] == "better" and key in document["guards"]
    assert measures["accepted_per_s"]["unit"] == "iterations/s"


def test_a_lone_folder_is_compared_only_if_its_baseline_is_known(tmp_path):
    for name, source in {"old": "before", "new": "after"}.items():
        shutil.copyfile(BOTH / f"{source}.json", tmp_path / f"{name}.json")
    with pytest.raises(InputError, match="Its runs are new and old"):
        compare_sessions(tmp_path)


def test_a_file_is_read_alone_and_must_be_a_result(tmp_path):
    folder = Folder(tmp_path, "not: [yaml").write("a.json", summary()).write("b.json", summary(median_ms=200))
    assert compare_sessions(tmp_path / "a.json", tmp_path / "b.json").verdict == "worse"
    for name, text in {"notes.txt": "Went well.", "cut.json": summary()[:90], "empty.json": ""}.items():
        folder.write(name, text)
        with pytest.raises(InputError, match=rf"{name} .* Give a run's summary"):
            compare_sessions(tmp_path / "a.json", tmp_path / name)


def test_real_repeats_are_never_better_or_worse():
    for session in (SLOW_TAIL, FIXED):
        document = compare_sessions(session, groups=["r1", "r3"]).document
        assert {document["verdict"], *(one["verdict"] for one in document["endpoints"])} == {"cannot tell"}


@pytest.mark.parametrize("sides", [("rps10", "rps30"), ("rps60", "rps80")])
def test_rates_that_no_banner_states_are_still_not_one_load(sides):
    document = compare_sessions(*(LADDER / f"{name}.json" for name in sides)).document
    assert document["verdict"] == by("measure", document["measures"])["accepted_per_s"]["verdict"] == "cannot tell"
    assert "rate_differs" in codes(document) and "not under one load" in document["headline"]


def test_one_run_under_more_users_is_not_worse(tmp_path):
    for users, median_ms in ((10, 50), (80, 400)):
        gauge = {"value": users, "min": users, "max": users}
        (tmp_path / f"{users}.json").write_text(summary(median_ms=median_ms, vus=gauge, vus_max=gauge))
    document = compare_sessions(tmp_path / "10.json", tmp_path / "80.json").document
    assert (document["verdict"], codes(document)) == ("cannot tell", ["vus_differ"])


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(0, 30, "worse"), (30, 0, "better"), (0, 4, "cannot tell"), (30, 40, "cannot tell")],
)
def test_failures_guard_the_verdict_below_max_rejected(compared, before, after, verdict):
    assert compared([failing(before)], [failing(after)])["verdict"] == verdict


def test_a_stray_failure_does_not_keep_an_unchanged_system_from_passing(compared):
    assert compared([failing(0)] * 3, [failing(0), failing(2), failing(0)])["verdict"] == "no material change"


def test_mending_quick_failures_is_better_although_the_median_rose(compared):
    ok = {"http_req_duration{expected_response:true}": trend(200, 220)}
    document = compared([timed((10, 215))[0] | failing(400) | ok], [timed((200, 220))[0] | failing(0) | ok])
    assert (document["verdict"], document["gate"]) == ("better", "failed_share")


@pytest.mark.parametrize(
    ("after_ms", "verdict", "gate"),
    [
        ([(50, 100), (50, 130), (50, 80)], "no material change", "latency_median_ms"),
        ([(50, 100), (50, 180), (50, 110)], "cannot tell", "latency_p95_ms"),
        ([(25, 100), (25, 180), (25, 110)], "better", "latency_median_ms"),
        ([(25, 100), (25, 900), (25, 110)], "cannot tell", "latency_p95_ms"),
        ([(25, 1900), (25, 450)], "worse", "latency_p95_ms"),
    ],
)
def test_a_doubtful_tail_holds_back_a_pass(compared, after_ms, verdict, gate):
    document = compared(timed(*[(50, 100)] * 3), timed(*after_ms))
    assert (document["verdict"], document["gate"]) == (verdict, gate)
    assert ("may_be_worse" in codes(document)) == (verdict == "better")


@pytest.mark.parametrize(
    ("after_ms", "verdict"),
    [((50, 300), "cannot tell"), ((50, 400), "worse"), ((80, 200), "worse"), ((25, 300), "cannot tell")],
)
def test_one_runs_p95_needs_to_move_further_unless_the_median_bears_it_out(compared, after_ms, verdict):
    document = compared(timed((50, 100)), timed(after_ms))
    assert document["verdict"] == by("measure", document["measures"])["latency_p95_ms"]["verdict"] == verdict


def test_the_p95_of_a_few_requests_decides_nothing(compared):
    before, after = ([run | failing(0, total=8)] for run in timed((50, 100), (50, 900)))
    assert compared(before, after)["verdict"] == "cannot tell"


def test_scripts_are_never_pooled():
    mixed = FIXTURES / "verdicts" / "counter-of-another-script"
    document = compare_sessions(mixed, BOTH / "after.json").document
    assert document["verdict"] == "cannot tell" and "mixed_scripts" in codes(document)
    assert "scripts_differ" in codes(compare_sessions(mixed, groups=["browse", "claim"]).document)


@pytest.mark.parametrize(
    ("counted", "verdict"), [("old new", "worse"), ("old", "cannot tell"), ("new", "worse"), ("", "cannot tell")]
)
def test_quick_failures_are_never_better_for_want_of_a_count(tmp_path, counted, verdict):
    for side, median_ms, failed in (("old", 100, 0), ("new", 10, 400)):
        counts = failing(failed) if side in counted else {}
        (tmp_path / f"{side}.json").write_text(summary(accepted=0, median_ms=median_ms, **counts))
    view = compare_sessions(tmp_path / "old.json", tmp_path / "new.json")
    assert view.verdict == verdict
    assert ("nothing counts the failed requests of new" in view.answer) == (verdict == "cannot tell")
