from support.sessions import Folder

from analysis.sections.key_figures import key_figures


def requests(count, failed=0):
    return {
        "http_reqs": {"count": count, "rate": count / 12},
        "http_req_failed": {"passes": failed, "fails": count - failed, "value": failed / count},
    }


def shown(folder):
    found = key_figures(folder.assess().measured)
    return found and (found.about, {one.label: one.value for one in found.figures})


def test_repeats_give_a_range_without_the_warm_up(tmp_path):
    folder = Folder(tmp_path).run("w1", median_ms=900, **requests(1000))
    folder.run("m1", median_ms=40, **requests(1000)).run("m2", median_ms=60, **requests(1000, failed=5))
    assert shown(folder) == (
        "Runs m1 and m2, lowest to highest",
        {"Throughput": "100", "Median": "40–60", "p95": "80–120", "Failed": "0–0.5%"},
    )


def test_a_figure_that_one_of_the_runs_lacks_is_left_out(tmp_path):
    trend = {"avg": 50, "min": 1, "med": 50, "max": 200, "p(95)": 100, "p(99)": 150}
    folder = Folder(tmp_path).run("m1", **requests(1000)).run("m2", http_req_duration=trend, **requests(1000))
    assert "p99" not in shown(folder)[1]


def test_runs_of_another_script_are_not_in_the_range(tmp_path):
    folder = Folder(tmp_path).run("m1", median_ms=40, **requests(1000))
    other = {"searches": {"count": 1000, "rate": 80}, "search_time": {"avg": 5, "med": 5, "max": 9}}
    folder.run("m2", median_ms=300, accepted=0, **other, **requests(1000))
    assert shown(folder) == ("Run m2", {"Throughput": "100", "Median": "300", "p95": "600", "Failed": "0%"})


def test_a_ladder_shows_the_heaviest_load_that_held(tmp_path):
    rates = {"a": 50, "b": 100, "c": 200}
    runs = ", ".join(f"{{id: {name}, load: {{rate: {rate}}}}}" for name, rate in rates.items())
    folder = Folder(tmp_path, f"load: {{duration: 10s}}\nobjective: {{p95: 150ms}}\nruns: [{runs}]\n")
    for name, rate in rates.items():
        folder.run(name, iterations=10 * rate, median_ms=rate / 2, **requests(10 * rate))
    assert shown(folder) == (
        "At 100 iterations/s, the most that held",
        {"Throughput": "100", "Median": "50", "p95": "100", "Failed": "0%"},
    )
