import pytest
from support import LAB_ORDERS, loadbook, shared
from support.sessions import Folder, assessed

from analysis.sections.summary import summary_of


def requests(count, failed=0):
    return {
        "http_reqs": {"count": count, "rate": count / 12},
        "http_req_failed": {"passes": failed, "fails": count - failed, "value": failed / count},
    }


def shown(folder):
    return {figure.label: figure.value for figure in summary_of(folder.assess()).figures}


def test_repeats_give_a_range_without_the_warm_up(tmp_path):
    folder = Folder(tmp_path).run("w1", median_ms=900, **requests(1000))
    folder.run("m1", median_ms=40, **requests(1000)).run("m2", median_ms=60, **requests(1000, failed=5))
    assert shown(folder) == {"Throughput": "100", "Median": "40–60", "p95": "80–120", "Failed requests": "0–0.5%"}


def test_figures_of_only_some_runs_name_them(tmp_path):
    """Half fail at either load, so there is no ladder to show."""
    folder = Folder(tmp_path).run("m1", hold_ms=None, iterations=400, **requests(400, failed=192))
    folder.run("m2", hold_ms=None, **requests(1000, failed=500))
    figures = summary_of(folder.assess("runs=[{id: m1, load: {rate: 40}}, {id: m2}]")).figures
    assert figures[0][:2] == ("Throughput, run m2", "100")


def test_the_next_step_is_to_replace_a_result_that_cannot_be_read(tmp_path):
    folder = Folder(tmp_path, "").write("summary.json", '{"metrics": {"iterations": ')
    assert summary_of(folder.assess()).next_step == "Replace the result that cannot be read, or repeat its run."


def test_a_figure_that_one_of_the_runs_lacks_is_left_out(tmp_path):
    trend = {"avg": 50, "min": 1, "med": 50, "max": 200, "p(95)": 100, "p(99)": 150}
    folder = Folder(tmp_path).run("m1", **requests(1000)).run("m2", http_req_duration=trend, **requests(1000))
    assert "p99" not in shown(folder)


def test_runs_of_different_scripts_stand_side_by_side(tmp_path):
    folder = Folder(tmp_path).run("m1", median_ms=40, **requests(1000))
    other = {"searches": {"count": 1000, "rate": 80}, "search_time": {"avg": 5, "med": 5, "max": 9}}
    folder.run("m2", median_ms=300, accepted=0, **other, **requests(1000))
    assert shown(folder) == {"p95, m2": "600", "p95, m1": "80"}


def test_a_ladder_shows_the_load_that_broke_beside_the_one_that_held(tmp_path):
    rates = {"a": 50, "b": 100, "c": 200}
    runs = ", ".join(f"{{id: {name}, load: {{rate: {rate}}}}}" for name, rate in rates.items())
    folder = Folder(tmp_path, f"load: {{duration: 10s}}\nobjective: {{p95: 150ms}}\nruns: [{runs}]\n")
    for name, rate in rates.items():
        folder.run(name, iterations=10 * rate, median_ms=rate / 2, **requests(10 * rate))
    expected = {"Delivered, of 200/s asked": "200", "p95": "200", "Failed at that load": "0%"}
    assert shown(folder) == expected | {"p95 at 100 iterations/s": "100"}


def test_a_post_mortem_of_one_load_leads_with_capacity_against_demand():
    summary = summary_of(assessed(LAB_ORDERS))
    assert summary.proofs[0] == "pool" and "pool of 10" in summary.title
    assert [figure.value for figure in summary.figures] == ["272–376", "304", "26.6–36.7", "32.8"]


def test_a_confirmed_cause_is_the_title():
    summary = summary_of(assessed(shared("sessions/shop-hot-row")))
    assert "lock" in summary.title and "about 45" in summary.title
    assert summary.lead.startswith("It held at 10/s and broke at 70/s.")


@pytest.mark.parametrize("name", ["sessions/shop-pool", "sessions/peekcart-last", "cases/endpoints-before"])
def test_check_fits_a_screen_and_verbose_adds_the_rest(name):
    brief, whole = (loadbook("check", shared(name), *more).stdout for more in ((), ("--verbose",)))
    assert len(brief.splitlines()) <= 24
    assert "accepted" in whole and "\nguess " not in brief and "invalid" not in brief


@pytest.mark.parametrize(("manifest", "tone"), [("", "plain"), ("objective: {p95: 200s}\n", "valid")])
def test_a_pass_is_green_only_against_the_users_own_limits(tmp_path, manifest, tone):
    summary = summary_of(Folder(tmp_path, manifest).run("m1", median_ms=35_000, **requests(1000)).assess())
    assert (summary.verdict, summary.tone) == ("Pass", tone)


def test_the_examples_first_screen_counts_its_runs_one_way():
    summary = summary_of(assessed(LAB_ORDERS))
    assert " · 9 runs and 4 warm-ups · " in summary.about
    assert summary.lead == (
        "5 of 9 measured runs delivered the planned load, and those passed. "
        "A pass meant drops ≤ 30 and failures < 1%, which the rest missed."
    )
    assert summary.figures[1][:3] == ("Demand at 150 orders/s", "304", "acquisitions/s")


def test_a_pass_with_no_limit_on_latency_says_so_in_its_badge(tmp_path):
    folder = Folder(tmp_path).run("m1", median_ms=35_000, **requests(1000))
    assert summary_of(folder.assess()).badge == "Pass, latency not judged"
    assert summary_of(folder.assess()).next_step.startswith("Requests took over 10 s. If that is too slow, set ")
    assert summary_of(folder.assess("objective.p95=80s")).badge == "Pass"


def test_only_the_runs_that_missed_a_further_threshold_are_counted(tmp_path):
    def timed(p95_ms, max_ms):
        missed = {"p(95)<100": p95_ms >= 100, "max<900": max_ms >= 900, "med<50": p95_ms >= 100}
        return {"avg": 60, "min": 1, "med": p95_ms / 2, "max": max_ms, "p(95)": p95_ms, "thresholds": missed}

    folder = Folder(tmp_path).run("m1", http_req_duration=timed(200, 400), **requests(1000))
    folder.run("m2", http_req_duration=timed(80, 1000), **requests(1000))
    assert folder.assess().headline.endswith("Run m2 also missed the threshold max < 900 ms.")
