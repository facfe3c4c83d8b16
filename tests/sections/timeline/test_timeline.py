import random
import shutil

import pytest
from support import LAB_ORDERS, shared
from support.raw import RECORDED, START_S, iteration, point

from analysis.answers.timeline.figures import figures, seconds_of
from analysis.formulas.batch_means import estimate
from analysis.measures import timeline as timeline_module
from analysis.measures.measuring import measure
from analysis.sections.timeline.words import between, describe, tell
from analysis.session import read_session


def figures_of(folder):
    return figures(measure(read_session(folder)))


def run_of(latency_ms, seconds, rate=20, from_s=0):
    """A constant arrival rate, with 5% of noise on `latency_ms(second)`."""
    chance = random.Random(1)
    starts_s = (n / rate for n in range(seconds * rate))
    return "".join(iteration(from_s + at_s, latency_ms(at_s) * chance.gauss(1, 0.05)) for at_s in starts_s)


def session_of(folder, **runs):
    for name, lines in runs.items():
        (folder / name).mkdir()
        (folder / name / "samples.json").write_text(lines)
    return figures_of(folder)


def codes(result):
    return [finding.code for finding in tell(result).all_findings]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("lab"))
        return figures_of(LAB_ORDERS)


def test_the_seconds_add_up_to_the_runs_own_counts(lab):
    for run, accepted, dropped in zip(lab.runs, (1499, 3001), (1502, 0), strict=True):
        seconds = seconds_of(run)
        assert (seconds.requests.sum(), seconds.dropped.sum()) == (accepted, dropped)  # without setup's request
        assert (seconds.started + seconds.dropped)[:20].tolist() == pytest.approx([150] * 20, abs=2)


def test_the_recorded_runs_steady_states(lab):
    w1, m1 = lab.runs
    assert (m1.steady.kind, m1.bucket_s, m1.creep) == ("flat", 0.25, None)
    assert m1.whole.median_ms.value == pytest.approx(59.264851)
    # Its plot shows the median falling from 600 to 450 ms, and never rising.
    assert (w1.steady.kind, w1.creep < -0.1) == ("warmup", True)
    assert "so a longer run may tell otherwise" in describe(w1)[1]
    assert (w1.steady_part.from_s, w1.steady_part.median_ms.interval) == (5.5, pytest.approx((453, 505), abs=0.5))
    assert {"pool.active", "queue.backlog", "db.threads_running"} < set(seconds_of(m1))


def test_dropped_load_is_coordinated_omission(lab):
    # 1,502 of 3,000 dropped, and 95% of the other 49.9% is 47.4%.
    assert [finding.message for finding in tell(lab).findings] == [
        "Run w1 dropped 50.1% of its load, so its p95 of 968 ms vouches for only 47.4% of what was planned. "
        "This is coordinated omission."
    ]


def test_a_warm_up_is_cut_off_the_steady_figures(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 200 if s < 30 else 100, 90))
    (run,) = result.runs
    assert (run.steady.kind, run.steady_part.from_s, codes(result)) == ("warmup", 30, ["warmup_inside_run"])
    low, high = run.steady_part.median_ms.interval
    assert 98 < low < 100 < high < 102
    assert run.steady_part.p95_ms.value < 115 < 200 < run.whole.p95_ms.value


def test_a_short_run_is_judged_in_finer_buckets_and_told_in_seconds(tmp_path):
    early = run_of(lambda s: 60 if s < 1.5 else 20, 20, rate=40)
    late = run_of(lambda s: 60 if s < 8 else 20, 20, rate=40, from_s=100)
    result = session_of(tmp_path, a=early, b=late)
    assert [(run.bucket_s, run.steady_part.from_s) for run in result.runs] == [(0.25, 1.5), (0.25, 8)]
    # Settling within the first tenth of a run is no finding.
    assert [(found.code, found.run, found.severity) for found in tell(result).all_findings] == [
        ("warmup_inside_run", "b", "warning")
    ]


def test_each_figure_of_the_steady_part_is_its_own(tmp_path):
    # Until 30 s half the iterations are dropped. Afterwards the median holds, while the tail differs by stretch.
    cold = run_of(lambda _: 200, 30, rate=10) + "".join(point("dropped_iterations", n / 10, 1) for n in range(300))
    warm = "".join(iteration(30 + n / 20, 100 + (n % 5 == 0) * (n // 120) * 20) for n in range(1200))
    (run,) = session_of(tmp_path, a=cold + warm).runs
    assert run.steady_part.median_ms.interval == (100, 100)
    # Ten p95s of 100, 120, … 280 ms have a standard deviation of 60.6: 2.262 × 60.6 ÷ √10 = 43.
    assert run.steady_part.p95_ms.interval[1] - run.steady_part.p95_ms.value == pytest.approx(43, abs=1)


def test_a_run_too_long_for_single_seconds_is_judged_in_longer_buckets(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline_module, "_MOST_BUCKETS", 45)
    (run,) = session_of(tmp_path, a=run_of(lambda s: 200 if s < 30 else 100, 90)).runs
    assert (run.bucket_s, run.steady_part.from_s) == (2, 30)


def test_the_worst_of_several_stalls_is_named_and_its_run_comes_first(tmp_path):
    stalls_ms = {10: 600, 25: 900}
    stalling = run_of(lambda s: stalls_ms.get(int(s), 20), 40, rate=50, from_s=100)
    result = session_of(tmp_path, a=run_of(lambda _: 20, 40, rate=50), b=stalling)
    words = tell(result)
    assert (words.title, words.code, words.findings) == (
        "Run b slowed down twice, worst from 25 to 27 s",
        ("episode", "warning"),
        (),
    )


def test_replicas_add_up_on_the_runs_own_clock(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/samples.json").write_text(run_of(lambda _: 5, 5))
    for replica in (1, 2):
        lines = (f'hikaricp_connections_active{{pool="p"}} {replica + s} {(START_S + s) * 1000}\n' for s in (1, 2))
        (tmp_path / f"a/app-{replica}-gauges.prom").write_text("".join(lines))
    result = figures_of(tmp_path)
    in_use = seconds_of(result.runs[0])["pool.active"].round(2)
    assert in_use.dropna().to_dict() == {1: 5, 2: 7}


def test_a_run_that_keeps_slowing_gets_no_steady_figures(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 100 + 3 * s, 60))
    assert (result.runs[0].steady_part, codes(result)) == (None, ["not_steady"])


def test_a_long_stall_is_not_also_told_as_a_run_that_never_settled(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 300 if 30 <= s < 40 else 15, 60))
    assert (result.runs[0].steady.kind, codes(result)) == ("flat", ["episode"])


def test_running_totals_are_charted_and_not_judged():
    result = figures_of(shared("cases/locust-two-tests-one-history"))
    assert [(run.steady, run.episodes) for run in result.runs] == [(None, ())] * 2
    assert "Only running totals were saved" in tell(result).answer


def test_a_stall_leaves_the_rest_of_the_run_steady(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 900 if 100 <= s < 101 else 20, 200, rate=50))
    (run,) = result.runs
    assert (run.steady.kind, [(own.from_s, own.to_s) for own in run.episodes]) == ("flat", [(100, 102)])
    assert tell(result).title == "Run a slowed down from 100 to 102 s"


@pytest.mark.parametrize(("rate", "enough_s"), [(5, 30), (10, 15)])
def test_too_short_a_run_says_how_long_would_do(tmp_path, rate, enough_s):
    (run,) = session_of(tmp_path, a=run_of(lambda _: 50, 10, rate=rate)).runs
    assert (run.steady.kind, run.needed_s) == ("unknown", enough_s)


def test_a_system_that_hangs_to_the_end_makes_no_valid_run(tmp_path):
    finished = "".join(iteration(n / 10, 0) + point("data_sent", n / 10, 80, scenario="buy") for n in range(30))
    result = session_of(tmp_path, a=finished + point("data_sent", 35, 0, scenario="buy") * 20)
    assert (result.runs[0].run.load.planned, result.runs[0].run.load.verdict) == (50, "invalid")
    assert "cut off at the end of run a" in " ".join(tell(result).notes)


def test_a_ramp_has_no_steady_part_and_no_interval(tmp_path):
    lines = "".join(iteration(s + n / (10 + s), 30 if s < 20 else 90) for s in range(40) for n in range(10 + s))
    result = session_of(tmp_path, a=lines)
    assert (result.runs[0].steady, result.runs[0].whole.median_ms.interval) == (None, None)
    assert [step.p95_ms for step in result.runs[0].ramp] == pytest.approx([30, 90], rel=0.01)
    assert tell(result).title.endswith("ms between the lightest and the heaviest load")


def test_a_test_of_another_protocol_is_timed_by_its_iterations(tmp_path):
    values = {"grpc_req_duration": 40.5, "iteration_duration": 41.5, "iterations": 1}
    lines = (point(name, n / 10, value, scenario="call") for n in range(1, 100) for name, value in values.items())
    (run,) = session_of(tmp_path, a="".join(lines)).runs
    assert (run.latency_metric, run.whole.median_ms.value) == ("iteration_duration", 41.5)


def test_a_fixed_crowd_of_vus_that_speeds_up_is_no_ramp(tmp_path):
    lines = [point("vus", second + 0.5, 2) for second in range(60)]
    lines += [iteration(n / 5, 200) * 2 for n in range(100)] + [iteration(20 + n / 10, 100) * 2 for n in range(400)]
    (run,) = session_of(tmp_path, a="".join(lines)).runs
    assert (run.ramp, run.steady.kind) == (None, "warmup")


@pytest.mark.parametrize(
    ("files", "instances"), [(["first.json.gz", "first-unix.csv.gz"], 1), (["first.json.gz", "second.json.gz"], 2)]
)
def test_instances_add_up_and_two_formats_of_one_do_not(files, instances, tmp_path):
    (tmp_path / "a").mkdir()
    for number, file in enumerate(files, 1):
        shutil.copy(
            RECORDED / file, tmp_path / "a" / f"samples{number if instances > 1 else ''}.{file.partition('.')[2]}"
        )
    (tmp_path / "session.yml").write_text("runs: [{id: a, files: a/*}]")
    (run,) = figures_of(tmp_path).runs
    assert sum(step.iterations for step in run.course.steps) == run.run.load.iterations


def test_the_samples_of_one_instance_of_two_make_no_timeline(tmp_path):
    (tmp_path / "a").mkdir()
    shutil.copy(RECORDED / "first-summary.json", tmp_path / "a/summary1.json")
    shutil.copy(RECORDED / "ramp-summary.json", tmp_path / "a/summary2.json")
    shutil.copy(RECORDED / "first.json.gz", tmp_path / "a/samples1.json.gz")
    (tmp_path / "session.yml").write_text("runs: [{id: a, files: a/*}]")
    assert figures_of(tmp_path).partly_sampled == ("a",)


def test_without_raw_samples_it_says_what_to_collect(tmp_path):
    shutil.copy(RECORDED / "first-summary.json", tmp_path)
    words = tell(figures_of(tmp_path))
    assert not words.known
    assert (words.missing, "save every request" in words.todo) == ("a log of each request", True)


def test_a_run_that_never_left_setup_is_explained(tmp_path):
    result = session_of(tmp_path, a=point("http_reqs", 0, 1, group="::setup") * 3)
    assert result.untimed == ("a",)


def test_an_interval_by_hand():
    assert estimate(10, [9, 10, 11]).interval == pytest.approx((7.516, 12.484), abs=1e-3)
    assert estimate(10, [9, 11]).interval is None
    assert (between((58.12, 60.44)), between((121.9, 122.3))) == ("58.1–60.4", "121.9–122.3")
