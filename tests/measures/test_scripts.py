"""Runs that asked for different things are different tests, and names that differ at one load are variants."""

from itertools import product

import pytest
from support.printed import hey, wrk
from support.sessions import PLAN, Folder, summary, written

from analysis import open_session
from analysis.sections.summary import summary_of
from analysis.session.evidence.scripts import are_alike, traits_of

START_MS = 1_800_000_000_000


def jtl(started_s, count=100):
    rows = (f"{START_MS + 1000 * started_s + 100 * n},{20 + n % 7},home,200,Shop 1-1,true,1\n" for n in range(count))
    return "timeStamp,elapsed,label,responseCode,threadName,success,allThreads\n" + "".join(rows)


def assessed(path, files):
    return written(path, files).assess()


def title(assessment):
    return summary_of(assessment).title


def test_different_endpoints_stand_side_by_side(tmp_path):
    found = assessed(tmp_path, {"home.txt": wrk("/", 1000), "report.txt": wrk("/orders/report", 100)})
    assert len({run.script for run in found.measured.runs}) == 2
    assert title(found) == "Across 2 tests, mean latency ranged from 50 ms in home to 500 ms in report"
    assert list(open_session(tmp_path).requests.exhibits.proof.panels[0].y.names) == ["report", "home"]


@pytest.mark.parametrize(
    ("light", "heavy"), [("/sleep/10ms", "/sleep/1s"), ("/fib/10", "/fib/30"), ("/db?queries=1", "/db?queries=20")]
)
def test_a_number_in_the_one_url_makes_another_test_and_variants_meet_in_each(tmp_path, light, heavy):
    files = {"go.txt": wrk(light, 2000) + wrk(heavy, 200), "node.txt": wrk(light, 1000) + wrk(heavy, 100)}
    found = assessed(tmp_path, files)
    assert len({run.configuration for run in found.measured.runs}) == 4
    assert title(found).startswith("go beats node in ") and "with 2 times the throughput" in title(found)


def test_a_secret_or_a_long_number_in_the_one_url_is_not_kept(tmp_path):
    (run,) = assessed(tmp_path, {"go.txt": wrk("/cards/4111111111111111?password=1234&n=5", 100)}).measured.runs
    assert [endpoint.name for endpoint in run.requests.endpoints] == ["/cards/{id} (n=5)"]


def test_a_fix_may_move_its_endpoint(tmp_path):
    found = assessed(tmp_path, {"before.txt": wrk("/list", 100), "after.txt": wrk("/v2/list", 300)})
    assert title(found) == "after carries 300 requests/s, 3 times what before does"


@pytest.mark.parametrize(("extra", "configurations"), [("stress-cached", 2), ("chaos", 2), ("stress-final", 1)])
def test_a_second_name_at_one_load_is_a_variant_unless_it_says_again(tmp_path, extra, configurations):
    loads = {"smoke": 1, "normal": 10, "stress": 50, extra: 50}
    files = {f"{name}.txt": wrk("/", 20 * users + len(name), users) for name, users in loads.items()}
    assert len({run.configuration for run in assessed(tmp_path, files).measured.runs}) == configurations


def test_a_log_that_was_also_merged_into_another_counts_once_under_its_own_name(tmp_path):
    first, second = jtl(0), jtl(600, 150)
    files = {"calm.jtl": first, "busy.jtl": second, "all.jtl": first + second.partition("\n")[2]}
    runs = assessed(tmp_path, files).measured.runs
    assert {run.id: run.requests.count for run in runs} == {"calm": 100, "busy": 150}


@pytest.mark.parametrize(("reported", "runs"), [(600, 1), (700, 2)])
def test_a_dashboard_joins_the_console_of_its_name_and_count(tmp_path, reported, runs):
    row = f'"sampleCount": {reported}, "errorCount": 0, "meanResTime": 20, "pct2ResTime": 40, "throughput": 10'
    files = {
        "soak_jmeter.log": "summary =    600 in 00:01:00 =   10.0/s Avg: 20 Min: 1 Max: 90 Err: 0 (0.00%)\n",
        "soak_html/statistics.json": f'{{"Total": {{"transaction": "Total", {row}}}}}',
    }
    assert len(assessed(tmp_path, files).measured.runs) == runs


def test_a_console_joins_the_one_of_several_equal_logs_whose_slowest_request_it_has(tmp_path):
    console = "summary = 100 in 00:00:10 = 10.0/s Avg: 23 Min: 20 Max: 26 Err: 0 (0.00%)\n"
    files = {"r1.jtl": jtl(0).replace(",26,", ",90,"), "r2.jtl": jtl(600), "jmeter.log": console}
    runs = assessed(tmp_path, files).measured.runs
    assert {run.id: "jmeter.log" in run.evidence.files for run in runs} == {"r1": False, "r2": True}


def test_words_that_mean_the_same_loads_in_several_tests_are_loads_and_a_lone_win_is_no_title(tmp_path):
    files = {
        f"i{instances}_{word}_{page}.txt": wrk(
            f"/{page}", (30 if (page, instances) == ("b", 2) else 20) * users + at, users
        )
        for instances in (1, 2)
        for word, users in {"kevyt": 10, "keski": 50, "raskas": 100}.items()
        for at, page in enumerate("abc")
    }
    found = assessed(tmp_path, files)
    assert [(factor.name, factor.role) for factor in found.measured.factors] == [("i", "setting"), ("load", "load")]
    assert title(found) == "i2 wins in /b, with no clear difference in 2 other tests"


def test_a_ladder_beside_a_sweep_of_volume_keeps_both(tmp_path):
    files = {f"load-{users}.txt": wrk("/", 20 * users, users) for users in (10, 50, 100)}
    files |= {f"volume-{rows}.txt": wrk("/", 300_000 // rows, 30) for rows in (500, 1000, 5000)}
    factors = assessed(tmp_path, files).measured.factors
    assert {factor.name: (factor.role, factor.distinct) for factor in factors} == {
        "load": ("load", [10, 50, 100]),
        "volume": ("setting", [500, 1000, 5000]),
    }


def test_the_count_of_failed_runs_does_not_hide_those_that_fell_behind(tmp_path):
    folder = Folder(tmp_path, PLAN.replace("}", ", accepted: orders_ok}"))
    folder.run("m1").run("m2", accepted=10).run("m3", iterations=500, dropped=500)
    assert "1 of 3 measured runs failed, and 1 more did not carry its load" in folder.result()["headline"]


def test_a_traced_command_gives_hey_its_endpoint(tmp_path):
    text = "".join(hey(200, f"+ hey -H 'Origin: http://shop' -z 10s http://shop/{path}") for path in ("sync", "async"))
    runs = assessed(tmp_path, {"api.txt": text}).measured.runs
    assert {run.id: run.requests.endpoints[0].name for run in runs} == {"api-sync": "/sync", "api-async": "/async"}


def test_scattered_repeats_do_not_hide_a_threefold_gap(tmp_path):
    found = assessed(tmp_path, {"new.txt": hey(241) + hey(493) + hey(239), "old.txt": hey(78)})
    assert title(found).startswith("new carries 324 requests/s")


def test_bare_numbers_are_loads_where_no_file_shows_one(tmp_path):
    files = {
        f"{side}_{load}.txt": hey(per_s + load, connections=load)
        for side, per_s in (("a", 101), ("b", 303))
        for load in (20, 60)
    }
    assert [factor.role for factor in assessed(tmp_path, files).measured.factors if factor.is_numeric] == ["load"]


def test_a_load_that_broke_in_some_of_its_runs_says_so(tmp_path):
    failing = wrk("/", 1990, 100) + "  Non-2xx or 3xx responses: 5000\n"
    files = {"c10-r1.txt": wrk("/", 200, 10), "c100-r1.txt": wrk("/", 2000, 100), "c100-r2.txt": failing}
    assert title(assessed(tmp_path, files)).endswith("breaks at 100 in 1 of 2 runs")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("/verify/482913", "/verify/{id}"),
        ("/x?code=482913&key=7351&cvv=123", "/x"),
        ("/x?code=123&key=1000&smsCode=100000&cvc=512&pin=1024&q7Zk2Px9Lm=1&n=5", "/x (n=5)"),
        ("/cards/7/cvv/123", "/cards/{id}/cvv/{id} (7)"),
        ("/gen?key_size=1024&api_key=2048", "/gen (key_size=1024)"),
        ("/token/1024", "/token/{id}"),
        ("/reset-password/email/500000", "/reset-password/email/{id}"),
        ("/ping/100?keys=20&page_size=50", "/ping/{id} (100, keys=20, page_size=50)"),
        ("/bytes/65536?rows=50000", "/bytes/{id} (65536, rows=50000)"),
    ],
)
def test_only_a_number_that_looks_like_an_amount_is_kept(tmp_path, url, name):
    (run,) = assessed(tmp_path, {"go.txt": wrk(url, 100)}).measured.runs
    assert [endpoint.name for endpoint in run.requests.endpoints] == [name]


def test_a_result_that_was_saved_without_its_tool_is_still_told_from_another_tools(tmp_path):
    runs = assessed(tmp_path, {"a.txt": wrk("/", 100), "b.txt": hey(101)}).measured.runs
    saved, new = (traits_of(run.evidence.report) for run in runs)
    assert not are_alike(saved._replace(tool=""), new)


def test_a_missed_load_is_not_blamed_on_the_runs(tmp_path):
    files = {
        f"{side}-c{users}.txt": wrk("/", per_s + users, users)
        for side, per_s in (("go", 900), ("js", 300))
        for users in (10, 50)
    }
    first = summary_of(assessed(tmp_path, files | {"session.yml": "objective: {load: 50}"}))
    assert (first.is_ranking, first.badge) == (True, "Fail")


def labelled(started_s, label, took_ms):
    return jtl(started_s).replace(",home,", f",{label},").replace(",20,", f",{took_ms},")


def test_a_time_in_the_name_makes_no_run_a_revision_of_another(tmp_path):
    files = {
        f"{side}/2022-03-27-1{at}:00:00.jtl": labelled(1000 * at, label, 20 + at)
        for at, (side, label) in enumerate(product(("before", "after"), ("add-one", "add-message")))
    }
    runs = assessed(tmp_path, files).measured.runs
    assert [run.script for run in runs] == ["add-one", "add-message"] * 2
    assert runs[0].id == "before/2022-03-27-10:00:00"


def test_the_tools_own_log_joins_the_run_that_it_ends_with(tmp_path):
    console = "summary =    100 in 00:00:10 =   10.0/s Avg:    22 Min:    20 Max:    26 Err:     0 (0.00%)\n"
    files = {"logs/a.jtl": jtl(0, 50), "logs/b.jtl": jtl(100), "jmeter.log": console}
    assert [run.id for run in assessed(tmp_path, files).measured.runs] == ["a", "b"]


def test_one_url_is_one_test_although_a_runs_name_repeats_a_part_of_it(tmp_path):
    files = {"enterprise-go.txt": wrk("/enterprise/process", 500), "java.txt": wrk("/enterprise/process", 400)}
    assert len({run.script for run in assessed(tmp_path, files).measured.runs}) == 1


def test_a_number_that_counts_the_requests_is_a_condition(tmp_path):
    files = {
        f"{count}.vs.delay/{name}.txt": wrk("/", per_s).replace(f" {10 * per_s} requests", f" {count} requests")
        for count in (5000, 20_000)
        for name, per_s in (("go", 1000), ("node", 500))
    }
    assert title(assessed(tmp_path, files)).startswith("go beats node at 5000 requests and 20000 requests")


def test_a_setting_of_many_workers_is_no_warm_up(tmp_path):
    found = assessed(tmp_path, {"c50.txt": wrk("/", 100), "c50-w250.txt": wrk("/", 200)})
    assert [run.load.role for run in found.measured.runs] == ["measured", "measured"]
    assert assessed(tmp_path / "other", {"w01.txt": wrk("/", 50)}).measured.runs[0].load.role == "warmup"


@pytest.mark.parametrize(("per_s", "is_ranked"), [(20, False), (2, True)])
def test_a_few_requests_are_ranked_only_if_they_took_the_usual_time(tmp_path, per_s, is_ranked):
    few = wrk("/", per_s).replace(f" {10 * per_s} requests", " 20 requests")
    assert ("flask does" in title(assessed(tmp_path, {"flask.txt": few, "go.txt": wrk("/", 250)}))) == is_ranked


def test_a_number_in_exact_step_with_the_requests_is_no_variant(tmp_path):
    found = assessed(tmp_path, {f"{n}.txt": wrk("/", 120).replace(" 1200 req", f" {3 * n} req") for n in (100, 300)})
    assert [(factor.name, factor.is_condition) for factor in found.measured.factors] == [("volume", True)]


def test_runs_with_no_known_rate_are_not_taken_for_paced(tmp_path):
    found = assessed(tmp_path, {f"{n}.json": summary(3 * n) for n in (100, 300)})
    assert [run.requests.per_s for run in found.measured.runs] == [None, None]
    assert [factor.is_condition for factor in found.measured.factors] == [False]


@pytest.mark.parametrize(
    ("names", "role"),
    [
        ("ctrl-0.2 ctrl-0.5", "measured"),
        ("flow-control-8 flow-control-32", "measured"),
        ("control-1 control-2", "control"),
    ],
)
def test_a_number_that_counts_no_runs_makes_a_setting_of_a_control(tmp_path, names, role):
    files = {f"{name}.txt": wrk("/", 100 + at) for at, name in enumerate(["fixed", *names.split()])}
    assert {run.load.role for run in assessed(tmp_path, files).measured.runs if run.id != "fixed"} == {role}


def test_a_file_that_no_reader_knows_may_hold_what_is_missing(tmp_path):
    assert summary_of(assessed(tmp_path, {"go.txt": wrk("/", 100)})).missing.startswith("Not in this folder: ")
    found = assessed(tmp_path, {"pool.json": '{"pool": {"active": [1, 2]}}'})
    assert summary_of(found).missing.startswith("Not in the files read: ")


def test_a_test_with_no_word_of_its_own_is_not_named_after_a_variant(tmp_path):
    def limited(metric, iterations):
        return summary(iterations, **{metric: {"value": 1, "thresholds": {"value>0": False}}})

    files = {"before.json": limited("carts", 1000), "after.json": limited("carts", 3000)}
    files |= {"board-before.json": limited("rows", 100), "board-after.json": limited("rows", 300)}
    assert {run.script for run in assessed(tmp_path, files).measured.runs} == {"the unnamed test", "board"}


def test_the_runs_that_cannot_be_judged_are_counted_beside_those_that_failed(tmp_path):
    empty = jtl(0, count=0)
    found = assessed(
        tmp_path,
        {"a.jtl": jtl(0).replace("200,Shop 1-1,true", "500,Shop 1-1,false"), "b.jtl": empty, "c.jtl": empty + "\n"},
    )
    assert title(found).startswith("1 of 3 measured runs failed, and 2 cannot be judged")
    assert [finding.code for finding in found.findings].count("unreadable_file") == 1
