"""A ranking's sentences claim no more than the runs show."""

import pytest
from support.printed import hey, wrk
from support.sessions import Folder, summary, written

from analysis.sections.summary import summary_of


def told(path, rates_per_s):
    """From {variant: {endpoint: requests a second}}."""
    folder = Folder(path, None)
    for variant, by_endpoint in rates_per_s.items():
        for endpoint, per_s in by_endpoint.items():
            folder.write(f"{variant}/{endpoint}.txt", wrk(f"/{endpoint}", per_s))
    return folder.assess().words["experiment"]


def test_a_lead_within_noise_is_shared(tmp_path):
    rates_per_s = {"gin": {"json": 1010, "text": 2020}, "echo": {"json": 1000, "text": 2000}}
    words = told(tmp_path, rates_per_s | {"flask": {"json": 100, "text": 200}})
    assert words.title == "gin is among the best in /json and /text"
    assert words.answer.count("gin ties with echo.") == 2


def test_a_test_that_a_variant_was_not_run_in_is_none_that_it_lost(tmp_path):
    rates_per_s = {"echo": {"json": 500, "text": 1000, "db": 300}, "flask": {"json": 100, "text": 200, "db": 100}}
    words = told(tmp_path, rates_per_s | {"gin": {"json": 1000, "text": 2000}})
    assert words.title == "gin is the best in /json and /text, and echo wins in /db"


def test_what_a_step_bought_names_the_other_settings(tmp_path):
    folder = Folder(tmp_path, None)
    for name, per_s in {
        "bun-workers4": 1000,
        "bun-workers8": 2000,
        "rust-workers4": 1200,
        "rust-workers8": 1300,
    }.items():
        folder.write(f"{name}.txt", wrk("/", per_s))
    assert "With bun, going from 4 workers to 8 added 100% throughput." in folder.assess().words["experiment"].answer


def test_where_the_best_depends_on_the_test_a_tie_names_both(tmp_path):
    rates_per_s = {"go": {"cart": 1009, "feed": 300}, "java": {"cart": 1006, "feed": 300}}
    words = told(tmp_path, rates_per_s | {"node": {"cart": 400, "feed": 1000}})
    assert words.title == "The best variant depends on the test: go or java with /cart and node with /feed"


def test_a_variant_that_fails_at_every_load_has_no_open_ended_throughput(tmp_path):
    folder = Folder(tmp_path, None)
    for name, per_user in {"old": 10, "new": 30}.items():
        for users in (20, 100):
            failures = f"  Non-2xx or 3xx responses: {7 * per_user * users}\n"
            folder.write(f"{name}-c{users}.txt", wrk("/", per_user * users, users) + failures)
    assert [figure.value for figure in summary_of(folder.assess()).figures][:2] == ["900", "300"]


def test_the_best_does_not_depend_on_the_test_if_one_leads_or_ties_in_all(tmp_path):
    rates_per_s = {"gin": {"json": 2000, "text": 2000}, "echo": {"json": 1000, "text": 2020}}
    words = told(tmp_path, rates_per_s | {"flask": {"json": 100, "text": 200}})
    assert words.title == "gin is among the best in /json and /text"


def test_effects_with_all_else_equal_need_most_of_a_grid(tmp_path):
    folder = Folder(tmp_path, None)
    for name, per_s in {"a-workers4": 1000, "a-workers8": 2000, "b-workers4": 500, "c-workers16": 900}.items():
        folder.write(f"{name}.txt", wrk("/", per_s))
    assert "all else equal" not in folder.assess().words["experiment"].answer


@pytest.mark.parametrize(("failed", "told"), [(50, "1,400 successful requests/s, 2.8 times"), (0, "15 successful")])
def test_the_margin_is_not_taken_where_both_collapsed(tmp_path, failed, told):
    def failing(per_s, count):
        return wrk("/", per_s).replace("Requests/sec", f"Non-2xx or 3xx responses: {count}\nRequests/sec")

    files = {"cache/c10.txt": wrk("/", 1400, 10), "plain/c10.txt": wrk("/", 500, 10)}
    files |= {"cache/c50.txt": failing(15, failed), "plain/c50.txt": failing(1, 9)}
    assert summary_of(written(tmp_path, files).assess()).title.startswith(f"cache carries {told}")


def test_one_variants_scatter_does_not_blur_two_steady_ones(tmp_path):
    rates_per_s = {"kore": (1150, 1151, 1152), "micro": (1000, 1001, 1002), "lua": (100, 200, 400)}
    rates_per_s |= {name: (per_s, per_s + 1, per_s + 2) for name, per_s in (("go", 700), ("java", 600), ("php", 500))}
    files = {
        f"{name}-run{n}.txt": wrk("/", per_s) for name, own in rates_per_s.items() for n, per_s in enumerate(own, 1)
    }
    assert summary_of(written(tmp_path, files).assess()).title == "kore carries 1,151 requests/s, 15% more than micro"


def test_runs_of_different_set_counts_are_no_repeats(tmp_path):
    def sent(count, length_s):
        figures = f" Total: {length_s} secs\n Average: 0.01 secs\n Requests/sec: {count / length_s}\n"
        return f"Summary:\n{figures} [200] {count} responses\n"

    files = {"run1.txt": sent(200, 1), "run2.txt": sent(5000, 4), "run3.txt": sent(5000, 5)}
    assert [run.load_level for run in written(tmp_path, files).assess().measured.runs] == [0, 1, 1]


def test_ports_are_no_amounts_to_step_through(tmp_path):
    files = {f"br-{port}.txt": wrk("/", per_s) for port, per_s in ((8101, 100), (8102, 200), (8103, 400))}
    assert "oing from" not in written(tmp_path, files).assess().words["experiment"].answer


def test_threads_that_are_as_many_as_the_requests_in_flight_are_the_load(tmp_path):
    files = {f"threads{users}.txt": hey(per_s, connections=users) for users, per_s in ((1, 100), (5, 300))}
    assert [factor.role for factor in written(tmp_path, files).assess().measured.factors] == ["load"]


def test_a_named_variant_is_ranked_although_it_lacks_the_others_number(tmp_path):
    rates_per_s = {"bare": 2000, "istio-l4": 1000, "istio-l7": 500, "cilium-l4": 900, "cilium-l7": 400}
    found = written(tmp_path, {f"{name}.txt": wrk("/", per_s) for name, per_s in rates_per_s.items()}).assess()
    assert summary_of(found).title.startswith("bare carries 2,000 requests/s")


def test_a_variant_that_mostly_failed_shows_that_in_place_of_its_latency(tmp_path):
    def run(median_ms, failed):
        return summary(
            median_ms=median_ms, http_req_failed={"passes": failed, "fails": 1000 - failed, "value": failed / 1000}
        )

    files = {"go.json": run(50, 0), "java.json": run(200, 0), "node.json": run(1, 1000)}
    figures = summary_of(written(tmp_path, files).assess()).figures
    assert [(own.label, own.value) for own in figures] == [
        ("p95, go", "100"),
        ("p95, java", "400"),
        ("Failed, node", "100%"),
    ]
