"""What people's names for their runs mean, where the names alone could mislead."""

import pytest
from support.printed import hey, wrk
from support.sessions import Folder, codes

from analysis import compare_sessions, open_session
from analysis.errors import InputError
from analysis.sections.summary import summary_of


def folder_of(path, files):
    folder = Folder(path, None)
    for name, text in files.items():
        folder.write(f"{name}.txt", text)
    return folder


@pytest.mark.parametrize(
    ("rates", "title"),
    [
        ({"uvicorn-w1": 100, "uvicorn-w2": 200}, "w2 carries 200 requests/s"),
        ({"r1": 100, "r2": 200, "r4": 400}, "r4 carries 400 requests/s"),
        ({"control-1": 100, "control-2": 102, "treatment-1": 300, "treatment-2": 302}, "treatment carries 301"),
        ({"flow-control-on": 100, "flow-control-off": 300}, "control-off carries 300"),
        (
            {"alt_Durchlauf1": 100, "alt_Durchlauf2": 102, "neu_Durchlauf1": 300, "neu_Durchlauf2": 302},
            "neu carries 301",
        ),
        ({"result_3000": 101, "result_8081": 303}, "Variant 8081 carries 303"),
        ({"gin-hello": 101, "echo-hello": 303}, "echo carries 303"),
        ({"orders-redis": 101, "orders-db-index": 303}, "db-index carries 303"),
        ({"orders-pre-fix": 101, "orders-post-fix": 303}, "post carries 303"),
        ({"ttl-5m": 101, "ttl-1d": 303}, "Ttl 1440 m carries 303"),
        ({"512m": 101, "1g": 303}, "1024 m carries 303"),
        ({"homepage": 1001, "pricing": 101}, "Across 2 tests"),
        ({"payload-small": 1001, "payload-large": 101}, "Across 2 tests"),
        ({"flask_hello": 501, "flask_db": 51, "go_hello": 1002, "go_db": 102}, "go beats flask in db and hello"),
    ],
)
def test_what_the_names_make_of_a_folder(tmp_path, rates, title):
    folder = folder_of(tmp_path, {name: hey(per_s) for name, per_s in rates.items()})
    assert summary_of(folder.assess()).title.startswith(title)


@pytest.mark.parametrize(
    ("paths", "is_ranked"),
    [
        ({"spring": "/spring/hello", "quarkus": "/quarkus/hello"}, True),
        ({"sync": "/sync", "async": "/async"}, True),
        ({"orders": "/orders/list", "products": "/products/list"}, False),
        ({"before": "/search", "after": "/health"}, False),
    ],
)
def test_a_path_may_say_who_served_it(tmp_path, paths, is_ranked):
    files = {name: wrk(path, 100 * (1 + 2 * at)) for at, (name, path) in enumerate(paths.items())}
    assert summary_of(folder_of(tmp_path, files).assess()).is_ranking == is_ranked


def test_a_variant_that_works_beats_a_quicker_one_that_fails(tmp_path):
    files = {"old": wrk("/", 1000), "new": wrk("/", 5000) + "  Non-2xx or 3xx responses: 20000\n"}
    first = summary_of(folder_of(tmp_path, files).assess())
    assert first.title == "old fails less: 0% of requests, against 40% for new"
    assert [figure.value for figure in first.figures] == ["0%", "40%"]
    assert open_session(tmp_path).experiment.exhibits.proof.title == "Failed requests"


@pytest.mark.parametrize(("last_per_s", "is_flagged"), [(250, True), (900, False)])
def test_repeats_that_are_far_apart_are_flagged(tmp_path, last_per_s, is_flagged):
    files = {"try1": wrk("/", 1000), "try2": wrk("/", last_per_s), "try3": wrk("/", 990)}
    assert ("repeats_differ" in codes(folder_of(tmp_path, files).result())) == is_flagged


@pytest.mark.parametrize(("after_per_s", "verdict"), [(100, "worse"), (900, "better")])
def test_compare_holds_each_test_against_itself(tmp_path, after_per_s, verdict):
    files = {"before/login": wrk("/login", 300), "before/search": wrk("/search", 1000)}
    files |= {"after/health": wrk("/health", 30_000), "after/login": wrk("/login", after_per_s)}
    folder_of(tmp_path, files | {"after/search": wrk("/search", 1001)})
    document = compare_sessions(tmp_path / "before", tmp_path / "after").document
    assert {load["variant"]: load["verdict"] for load in document["loads"]}["login"] == verdict
    assert [load["runs"] for load in document["unmatched_loads"]] == [["health"]]


def test_compare_cannot_tell_between_unrelated_endpoints(tmp_path):
    folder_of(tmp_path, {"before": wrk("/search", 1000), "after": wrk("/health", 25_000)})
    view = compare_sessions(tmp_path / "before.txt", tmp_path / "after.txt")
    assert view.verdict == "cannot tell" and "before.txt called /search, and after.txt called /health" in view.answer


def test_a_pattern_makes_variants_of_different_endpoints(tmp_path):
    folder = folder_of(tmp_path, {"rest": wrk("/orders", 300), "graphql": wrk("/graphql", 100)})
    assert not summary_of(folder.assess()).is_ranking
    folder.write("session.yml", 'experiment: {pattern: "{api}"}')
    assert summary_of(folder.assess()).title.startswith("api rest carries 300 requests/s")


def test_a_soak_at_a_load_tests_users_is_no_repeat_of_it(tmp_path):
    files = {
        f"{side}/{test}": wrk("/", 1000 + len(side + test)) for side in ("before", "after") for test in ("load", "soak")
    }
    folder = folder_of(tmp_path, files | {"after/load": wrk("/", 300)})
    assert summary_of(folder.assess()).title == "before wins in load, with no clear difference in 1 other test"
    assert compare_sessions(tmp_path / "before", tmp_path / "after").verdict == "worse"


@pytest.mark.parametrize(("later_per_s", "is_ranked"), [(3000, True), (1100, False)])
def test_a_few_days_are_repeats_unless_one_went_very_differently(tmp_path, later_per_s, is_ranked):
    folder = folder_of(tmp_path, {"2025-03-01/home": wrk("/", 1000), "2025-03-15/home": wrk("/", later_per_s)})
    assert summary_of(folder.assess()).title.startswith("2025-03-15 carries 3,000 requests/s") == is_ranked


def test_naming_the_fix_does_not_make_another_test(tmp_path):
    folder = folder_of(tmp_path, {"orders-before": hey(101), "orders-after-query-fix": hey(303)})
    assert summary_of(folder.assess()).title.startswith("after-query-fix carries 303 requests/s")


def test_a_few_failures_on_one_side_alone_decide_a_tie(tmp_path):
    files = {"before": wrk("/", 1000), "after": wrk("/", 1001) + "  Non-2xx or 3xx responses: 50\n"}
    assert summary_of(folder_of(tmp_path, files).assess()).title.startswith("before fails less")


def test_a_candidate_whose_heaviest_run_could_not_connect_does_not_pass(tmp_path):
    files = {"before/c10": wrk("/", 100, 10), "before/c200": wrk("/", 2000, 200), "after/c10": wrk("/", 300, 10)}
    folder_of(tmp_path, files | {"after/c200": "unable to connect to shop:8080 Connection refused\n"})
    view = compare_sessions(tmp_path / "before", tmp_path / "after")
    assert view.verdict == "cannot tell" and "cannot tell at 200 users" in view.answer


def test_a_candidate_with_an_empty_result_does_not_pass(tmp_path):
    files = {"before/login": wrk("/login", 100), "before/cart": wrk("/cart", 200), "after/login": wrk("/login", 300)}
    folder_of(tmp_path, files | {"after/cart": ""})
    view = compare_sessions(tmp_path / "before", tmp_path / "after")
    assert view.verdict == "cannot tell" and "no result can be read from cart.txt of after" in view.answer


def test_an_archive_inside_the_results_is_a_side_of_its_own(tmp_path):
    folder = folder_of(tmp_path, {"results/home": wrk("/", 3000), "results/archive/home": wrk("/", 1000)})
    assert summary_of(folder.assess()).title.endswith("3 times what archive does")
    comparison = compare_sessions(tmp_path / "results/archive", tmp_path / "results").comparison
    assert (comparison.verdict, [run.id for run in comparison.sides[1].used]) == ("better", ["home"])


def test_versions_that_a_shell_listed_are_put_in_order(tmp_path):
    folder_of(tmp_path, {f"v1.{minor}": wrk("/", 1000 + minor) for minor in (9, 10, 11)})
    assert compare_sessions(*sorted(tmp_path.glob("*.txt"))).words.title == "v1.11.txt against v1.9.txt"


def test_reports_that_were_pasted_without_their_first_line_keep_their_own_connections(tmp_path):
    parts = (
        f"### {name}\n{wrk('/', per_s, users).partition(chr(10))[2]}"
        for name, per_s, users in (("a", 100, 10), ("b", 200, 20))
    )
    runs = Folder(tmp_path, None).write("README.md", "\n".join(parts)).assess().measured.runs
    assert [run.workload.users for run in runs] == [10, 20]


def test_folded_blocks_name_the_results_in_them_up_to_a_limit(tmp_path):
    blocks = [f"<details>\n  <summary>app{n}</summary>\n\n{wrk('/', 100 + n)}</details>\n" for n in range(501)]
    folder = Folder(tmp_path, None).write("results.md", "".join(blocks[:2]))
    assert [run.id.rpartition("-")[2] for run in folder.assess().measured.runs] == ["app0", "app1"]
    with pytest.raises(InputError, match="hold 501 results, and the limit is 500"):
        folder.write("results.md", "".join(blocks)).assess()


@pytest.mark.parametrize(
    "users",
    [{"load-50": 50, "load-100": 100, "stress-100": 100, "stress-200": 200}, {"c100-10s": 100, "c200-11s": 200}],
)
def test_a_ladder_stays_whole_across_its_names(tmp_path, users):
    files = {name: wrk("/", 20 * min(count, 100) + len(name), count) for name, count in users.items()}
    capacity = folder_of(tmp_path, files).result()["capacity"]
    assert (capacity["held"], capacity["broke"]) == (100, 200)


def test_a_soak_adds_no_variant(tmp_path):
    loads = {"load": 50, "stress": 200, "soak": 50}
    files = {
        f"{side}-{test}": wrk("/", per_s + len(test), users)
        for side, per_s in (("go", 900), ("js", 300))
        for test, users in loads.items()
    }
    factors = folder_of(tmp_path, files).assess().measured.factors
    assert [factor.distinct for factor in factors if factor.role == "setting"] == [["go", "js"]]
