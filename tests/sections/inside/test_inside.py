import random
import shutil

import pytest
from support import LAB_ORDERS
from support.raw import RECORDED, START_S, iteration, point

from analysis.answers.inside import figures as inside_figures
from analysis.measures.inside import run as inside_run
from analysis.measures.inside.estimates import estimate
from analysis.measures.inside.timeline import peaks
from analysis.measures.measuring import measure
from analysis.sections.inside.course import between, describe
from analysis.sections.inside.words import tell
from analysis.session import read_session


def inside(folder):
    session = read_session(folder)
    return inside_figures(measure(session))


def run_of(latency_ms, seconds, rate=20, from_s=0):
    """A constant arrival rate, with 5% of noise on `latency_ms(second)`."""
    chance = random.Random(1)
    starts_s = (n / rate for n in range(seconds * rate))
    return "".join(iteration(from_s + at_s, latency_ms(at_s) * chance.gauss(1, 0.05)) for at_s in starts_s)


def session_of(folder, **runs):
    for name, lines in runs.items():
        (folder / name).mkdir()
        (folder / name / "samples.json").write_text(lines)
    return inside(folder)


def codes(result):
    return [finding.code for finding in tell(result).findings]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("lab"))
        return inside(LAB_ORDERS)


def test_the_seconds_add_up_to_the_runs_own_counts(lab):
    for run, accepted, dropped in zip(lab.runs, (1499, 3001), (1502, 0), strict=True):
        moments = run.timeline.moments
        assert (sum(m.accepted for m in moments), sum(m.dropped for m in moments)) == (accepted, dropped)
        assert sum(map(sum, run.timeline.histograms)) == accepted
        assert [m.offered for m in moments[:20]] == pytest.approx([150] * 20, abs=2)
        assert run.whole.accepted_per_s.value == pytest.approx(accepted / 20)
        assert [part.latency.samples for part in run.parts] == [accepted] * 3  # without setup's request


def test_the_recorded_runs_steady_states(lab):
    w1, m1 = lab.runs
    assert (m1.steady.kind, m1.bucket_s, m1.creep) == ("flat", 0.25, None)
    assert m1.whole.median_ms.value == pytest.approx(59.264851)
    # Its plot shows the median falling from 600 to 450 ms, and never rising.
    assert (w1.steady.kind, w1.creep < -0.1) == ("warmup", True)
    assert "so a longer run may tell otherwise" in describe(w1)
    assert lab.end_to_end.steady_from == ("m1", 0)
    assert lab.end_to_end.left_out == ("w2", "w3", "w4")
    assert {"pool.active", "queue.backlog", "db.threads_running"} < {c.metric for c in m1.companions}


def test_dropped_iterations_flatter_the_percentiles(lab):
    # 1,502 of 3,000 dropped, and 95% of the other 49.9% is 47.4%.
    assert [finding.message for finding in tell(lab).findings] == [
        "Run w1 dropped 50.1% of its iterations, so its percentiles look better than users would have found "
        "them: its p95 of 968 ms vouches for only 47.4% of the planned load."
    ]


def test_a_warm_up_is_cut_off_the_steady_figures(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 200 if s < 30 else 100, 90))
    (run,) = result.runs
    assert (run.steady.kind, run.steady_from_s, codes(result)) == ("warmup", 30, ["warmup_inside_run"])
    low, high = run.steady_part.median_ms.interval
    assert 98 < low < 100 < high < 102
    assert run.steady_part.p95_ms.value < 115 < 200 < run.whole.p95_ms.value
    assert run.steady_part.accepted_per_s.value == pytest.approx(20, abs=0.1)


def test_a_short_run_is_judged_in_finer_buckets_and_told_in_seconds(tmp_path):
    early = run_of(lambda s: 60 if s < 1.5 else 20, 20, rate=40)
    late = run_of(lambda s: 60 if s < 8 else 20, 20, rate=40, from_s=100)
    result = session_of(tmp_path, a=early, b=late)
    assert [(run.bucket_s, run.steady_from_s) for run in result.runs] == [(0.25, 1.5), (0.25, 8)]
    # Settling within the first tenth of a run is no finding.
    assert [(one.code, one.run, one.severity) for one in tell(result).findings] == [
        ("warmup_inside_run", "b", "warning")
    ]


def test_each_figure_of_the_steady_part_is_its_own(tmp_path):
    # Until 30 s half the iterations are dropped. Afterwards the median holds, while the tail differs by stretch.
    cold = run_of(lambda _: 200, 30, rate=10) + "".join(point("dropped_iterations", n / 10, 1) for n in range(300))
    warm = "".join(iteration(30 + n / 20, 100 + (n % 5 == 0) * (n // 120) * 20) for n in range(1200))
    (run,) = session_of(tmp_path, a=cold + warm).runs
    assert (run.whole.accepted_per_s.value, run.steady_part.accepted_per_s.value) == pytest.approx((16.7, 20), abs=0.1)
    assert run.steady_part.median_ms.interval == (100, 100)
    # Ten p95s of 100, 120, … 280 ms have a standard deviation of 60.6: 2.262 × 60.6 ÷ √10 = 43.
    assert run.steady_part.p95_ms.interval[1] - run.steady_part.p95_ms.value == pytest.approx(43, abs=1)


def test_a_run_too_long_for_steps_of_a_second_still_counts_per_second(tmp_path, monkeypatch):
    monkeypatch.setattr(inside_run, "_MOST_MOMENTS", 30)
    drops = "".join(point("dropped_iterations", n / 5, 1) for n in range(300))
    (run,) = session_of(tmp_path, a="".join(iteration(n / 20, 10, status="500") for n in range(1200)) + drops).runs
    assert (run.timeline.step_s, run.whole.accepted_per_s.value) == (2, 20)
    assert run.timeline.moments[5][:5] == (10, 25, 20, 5, 20)


def test_the_worst_of_several_stalls_is_named_and_its_run_comes_first(tmp_path):
    stalls_ms = {10: 300, 25: 700}
    stalling = run_of(lambda s: stalls_ms.get(int(s), 20), 40, rate=50, from_s=100)
    result = session_of(tmp_path, a=run_of(lambda _: 20, 40, rate=50), b=stalling)
    assert tell(result).findings[0].message.startswith("Run b stalled 2 times, worst from 25 to 27 s")
    assert [run.id for run in result.most_telling(1)] == ["b"]


def test_shortening_keeps_a_burst_of_drops_and_a_peak(tmp_path):
    (run,) = session_of(tmp_path, a=run_of(lambda _: 5, 20) + point("dropped_iterations", 7.5, 9)).runs
    short = run.timeline.shortened(4)
    assert (short.step_s, [moment.dropped for moment in short.moments]) == (5, [0, 9, 0, 0])
    assert peaks([(0, 1), (1, 8), (2, 3), (3, 2)], 2) == [(1, 8), (2, 3)]


def test_replicas_add_up_on_the_runs_own_clock(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/samples.json").write_text(run_of(lambda _: 5, 5))
    for replica in (1, 2):
        lines = (f'hikaricp_connections_active{{pool="p"}} {replica + s} {(START_S + s) * 1000}\n' for s in (1, 2))
        (tmp_path / f"a/app-{replica}-gauges.prom").write_text("".join(lines))
    ((metric, points, _),) = inside(tmp_path).runs[0].companions
    assert (metric, [(round(at_s, 3), value) for at_s, value in points]) == ("pool.active", [(1, 5), (2, 7)])


def test_a_run_that_keeps_slowing_gets_no_steady_figures(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 100 + 3 * s, 60))
    assert (result.runs[0].steady_part, codes(result)) == (None, ["not_steady"])


def test_a_stall_is_named_and_survives_shortening(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda s: 900 if 100 <= s < 101 else 20, 200, rate=50))
    (run,) = result.runs
    assert (run.steady.kind, [stall[:2] for stall in run.stalls]) == ("flat", [(100, 102)])
    assert tell(result).findings[0].message.startswith("Run a stalled from 100 to 102 s")
    short = run.timeline.shortened(10)
    assert [moment.latency.p95_ms > 800 for moment in short.moments].count(True) == 1
    assert min(moment.accepted for moment in short.moments[:-1]) < 15


@pytest.mark.parametrize(("rate", "enough_s"), [(5, 30), (10, 15)])
def test_too_short_a_run_says_how_long_would_do(tmp_path, rate, enough_s):
    (run,) = session_of(tmp_path, a=run_of(lambda _: 50, 10, rate=rate)).runs
    assert (run.steady.kind, run.needed_s) == ("unknown", enough_s)


def test_warm_up_across_runs(tmp_path):
    first, second = run_of(lambda _: 200, 40), run_of(lambda s: 200 if s < 10 else 100, 40, from_s=100)
    assert session_of(tmp_path, a=first, b=second).end_to_end.steady_from == ("b", 10)


def test_a_run_planned_at_another_rate_is_not_laid_end_to_end(tmp_path):
    (tmp_path / "session.yml").write_text(
        "load: {rate: 5}\nruns: [{id: a, files: a/*}, {id: b, files: b/*, load: {rate: 6}}, {id: c, files: c/*}]"
    )
    runs = {name: run_of(lambda _: 50, 20, rate=5, from_s=100 * n) for n, name in enumerate("abc")}
    assert session_of(tmp_path, **runs).end_to_end.runs == ("a", "c")


def test_runs_of_different_loads_laid_end_to_end_say_so(tmp_path):
    result = session_of(tmp_path, a=run_of(lambda _: 100, 40), b=run_of(lambda _: 200, 40, rate=40, from_s=100))
    assert (result.end_to_end.steady.kind, result.end_to_end.steady_from) == ("slowdown", ("b", 0))
    assert result.end_to_end.unlike_rates_per_s == pytest.approx((20, 40), abs=0.1)


def test_a_system_that_hangs_to_the_end_makes_no_valid_run(tmp_path):
    finished = "".join(iteration(n / 10, 0) + point("data_sent", n / 10, 80, scenario="buy") for n in range(30))
    result = session_of(tmp_path, a=finished + point("data_sent", 35, 0, scenario="buy") * 20)
    assert (result.runs[0].load.planned, result.runs[0].load.verdict) == (50, "invalid")
    assert result.interrupted == ("a",)


def test_what_the_samples_do_not_count_is_not_drawn_as_a_count(tmp_path):
    (tmp_path / "session.yml").write_text("load: {accepted: http_req_duration}")
    (run,) = session_of(tmp_path, a=run_of(lambda _: 50, 5)).runs
    assert (run.load.accepted, {moment.accepted for moment in run.timeline.moments}) == (100, {None})


def test_samples_without_iterations_say_that_the_offered_load_is_unknown(tmp_path):
    lines = "".join(point("http_req_duration", n / 10, 5, scenario="buy") for n in range(50))
    assert "the load offered there is unknown" in tell(session_of(tmp_path, a=lines)).notes[0]


def scrape(held, seconds):
    return (
        f'hikaricp_connections_usage_seconds_count{{pool="p"}} {held}\n'
        f'hikaricp_connections_usage_seconds_sum{{pool="p"}} {seconds}\nhikaricp_connections_max{{pool="p"}} 2\n'
    )


def test_the_knee_of_a_real_ramp_stands_beside_the_pools_capacity(tmp_path):
    # The server had two connections, each held for 50 ms: 40 a second.
    shutil.copy(RECORDED / "ramp.json.gz", tmp_path)
    (tmp_path / "ramp-before.prom").write_text(scrape(0, 0))
    (tmp_path / "ramp-after.prom").write_text(scrape(996, 49.8))
    result = inside(tmp_path)
    knee = result.runs[0].knee
    assert (knee.held, knee.broke) == (38.2, 45)
    assert knee.predicted_per_s == pytest.approx(40)
    assert knee.limit == "pool"
    assert result.runs[0].whole.median_ms.interval is None


@pytest.mark.parametrize(("hold_s", "allowed_per_s", "limit"), [(9.96, 200, "elsewhere"), (63, 31.62, None)])
def test_a_knee_far_from_the_pools_capacity_is_not_put_down_to_it(tmp_path, hold_s, allowed_per_s, limit):
    shutil.copy(RECORDED / "ramp.json.gz", tmp_path)
    (tmp_path / "ramp-before.prom").write_text(scrape(0, 0))
    (tmp_path / "ramp-after.prom").write_text(scrape(996, hold_s))
    knee = inside(tmp_path).runs[0].knee
    assert (knee.predicted_per_s, knee.limit) == (pytest.approx(allowed_per_s, abs=0.01), limit)


def test_a_tail_that_takes_off_is_a_knee_though_the_median_holds(tmp_path):
    def took_ms(second, n):
        return 300 if second >= 30 and n % 5 == 0 else 30

    begun = ((second, n) for second in range(40) for n in range(10 + second))
    lines = "".join(iteration(second + n / (10 + second), took_ms(second, n)) for second, n in begun)
    (tmp_path / "session.yml").write_text("objective: {p95: 90ms}")
    knee = session_of(tmp_path, a=lines).runs[0].knee
    assert 35 < knee.held < 40 <= knee.broke < 45


def test_a_ramp_that_the_system_carries_has_no_knee(tmp_path):
    lines = "".join(iteration(second + n / (10 + second), 30) for second in range(40) for n in range(10 + second))
    knee = session_of(tmp_path, a=lines).runs[0].knee
    assert (knee.held, knee.broke) == (pytest.approx(47, abs=1), None)


def test_a_fixed_crowd_of_vus_that_speeds_up_is_no_ramp(tmp_path):
    lines = [point("vus", second + 0.5, 2) for second in range(60)]
    lines += [iteration(n / 5, 200) * 2 for n in range(100)] + [iteration(20 + n / 10, 100) * 2 for n in range(400)]
    (run,) = session_of(tmp_path, a="".join(lines)).runs
    assert (run.knee, run.steady.kind) == (None, "warmup")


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
    (run,) = inside(tmp_path).runs
    assert sum(moment.accepted for moment in run.timeline.moments) == run.load.accepted
    assert max(moment.vus_max or 0 for moment in run.timeline.moments) == 6 * instances
    failed = {part.value: part.failed / part.latency.samples for part in run.parts if part.dimension == "status"}
    assert failed == {"200": 0, "404": 1}


def test_the_samples_of_one_instance_of_two_make_no_timeline(tmp_path):
    (tmp_path / "a").mkdir()
    shutil.copy(RECORDED / "first-summary.json", tmp_path / "a/summary1.json")
    shutil.copy(RECORDED / "ramp-summary.json", tmp_path / "a/summary2.json")
    shutil.copy(RECORDED / "first.json.gz", tmp_path / "a/samples1.json.gz")
    (tmp_path / "session.yml").write_text("runs: [{id: a, files: a/*}]")
    assert inside(tmp_path).skipped == (("a", "instances_missing", 1, 2),)


def test_rare_names_are_gathered(tmp_path):
    lines = "".join(iteration(n / 10, 5, name=f"page {n % 20}") for n in range(100))
    names = [part for part in session_of(tmp_path, a=lines).runs[0].parts if part.dimension == "name"]
    assert [part.latency.samples for part in names] == [5] * 8 + [60]
    assert names[-1].value is None


def test_without_raw_samples_it_says_what_to_collect(tmp_path):
    shutil.copy(RECORDED / "first-summary.json", tmp_path)
    words = tell(inside(tmp_path))
    assert not words.known
    assert "--out json=samples.json.gz" in words.answer


def test_a_run_that_never_left_setup_is_explained(tmp_path):
    result = session_of(tmp_path, a=point("http_reqs", 0, 1, group="::setup") * 3)
    assert [(run.id, run.cause) for run in result.skipped] == [("a", "no_load")]


def test_an_interval_by_hand():
    assert estimate(10, [9, 10, 11]).interval == pytest.approx((7.516, 12.484), abs=1e-3)
    assert estimate(10, [9, 11]).interval is None
    assert (between((58.12, 60.44)), between((121.9, 122.3))) == ("58.1–60.4", "121.9–122.3")
