"""Gatling, on small logs whose right values can be counted by hand."""

import json
import struct

import pytest
from support.sessions import START_S, Folder, codes, finding

START_MS = START_S * 1000
RUN = f"RUN\tShop\tshop\t{START_MS}\t \t3.9.5\n"
CONSOLE = """================================================================================
---- Global Information --------------------------------------------------------
> request count                                       1000 (OK=990    KO=10    )
> max response time                                    500 (OK=500    KO=5     )
> mean response time                                    16 (OK=17     KO=5     )
> response time 95th percentile                         70 (OK=71     KO=5     )
> mean requests/sec                                     50 (OK=49.5   KO=0.5   )
---- Errors --------------------------------------------------------------------
> pay: Failed to build request: No attribute named 'id' is defin     30 (75.00%)
ed
> status.find.is(200), but actually found 503                        10 (25.00%)
================================================================================
"""
TABLE = """---- Global Information ------------------|---Total---|-----OK----|----KO----
> request count                           |     1,000 |       990 |        10
> mean response time (ms)                 |        16 |        17 |         5
> response time 95th percentile (ms)      |        70 |        71 |         -
> mean throughput (rps)                   |        50 |      49.5 |       0.5
"""


def request(at_ms, took_ms, name="home", groups="", message=" "):
    outcome = "OK" if message == " " else "KO"
    return f"REQUEST\t{groups}\t{name}\t{START_MS + at_ms}\t{START_MS + at_ms + took_ms}\t{outcome}\t{message}\n"


def visit(at_ms, took_ms):
    """A user who sends one request."""
    start, end = (
        f"USER\tshop\t{event}\t{START_MS + ms}\n" for event, ms in (("START", at_ms), ("END", at_ms + took_ms))
    )
    return start + request(at_ms, took_ms) + end


def binary(version="3.13.5", more=b""):
    def string(text):
        return struct.pack(">i", len(text)) + (text.encode() + b"\0" if text else b"")

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    run = b"\0" + string(version) + string("Shop") + struct.pack(">q", START_MS) + string("") + ints(1) + string("shop")
    first = b"\1" + ints(1, 1) + string("cart") + ints(2) + string("add") + ints(0, 30) + b"\1" + ints(3) + string("")
    second = b"\1" + ints(1, -1, -2, 30, 80) + b"\0" + ints(4) + string("status.find.is(200), found 500")
    user, group = b"\2" + ints(0) + b"\1" + ints(0), b"\3" + ints(1, -1, 0, 80, 80) + b"\0"
    return run + ints(0) + user + first + second + group + more


def folder_of(tmp_path, content, name="simulation.log"):
    return Folder(tmp_path, None).write(name, content)


def only_run(tmp_path, content, name="simulation.log"):
    (run,) = folder_of(tmp_path, content, name).assess().measured.runs
    return run


def test_groups_are_no_requests_and_tell_like_names_apart(tmp_path):
    text = RUN + request(0, 10) + request(10, 30, groups="a,b") + f"GROUP\ta,b\t{START_MS}\t{START_MS + 40}\t30\tOK\n"
    text += request(40, 20, message="jsonPath($.key).find.is(a), but actually found s3cr3t")
    seen = only_run(tmp_path, text).requests
    assert {one.name: one.count for one in seen.endpoints} == {"home": 2, "a / b / home": 1}
    assert (seen.mean_ms, seen.errors[0].cause) == (20, "jsonPath($.key).find.is(a), found something else")


def test_requests_that_could_not_be_built_are_a_finding_and_fail_the_run(tmp_path):
    unbuilt = f"ERROR\tpay: Failed to build request: No attribute named 'id' is defined \t{START_MS}\n"
    document = folder_of(tmp_path, RUN + request(0, 10) + unbuilt * 3).result()
    assert "3 requests never went out" in finding(document, "requests_not_sent")["message"]
    assert (document["verdict"], document["runs"][0]["load"]["accepted"]) == ("fail", 1)


def test_users_who_arrive_at_a_rising_rate_give_a_capacity_in_arrivals(tmp_path):
    stages = [(10, 45), (20, 45), (40, 415)]
    starts = [(20_000 * n + ms, took) for n, (rate, took) in enumerate(stages) for ms in range(0, 20_000, 1000 // rate)]
    document = folder_of(tmp_path, RUN + "".join(visit(*one) for one in starts)).result()
    assert document["runs"][0]["workload"]["model"] == "open"
    assert (document["capacity"]["held"], document["capacity"]["broke"]) == (40, None)
    limited = Folder(tmp_path, None).result("objective.p95=100ms")["capacity"]
    assert (limited["held"], limited["broke"]) == (20, 40)
    assert document["runs"][0]["load"]["dropped"] is None


def test_users_who_replace_each_other_are_a_closed_model(tmp_path):
    run = only_run(tmp_path, RUN + "".join(visit(ms + n * 7, 200) for ms in range(0, 9000, 200) for n in range(3)))
    assert (run.workload.model, run.workload.users, run.load.passed) == ("closed", 3, True)


def test_arrivals_that_pile_up_in_a_queue_are_no_closed_model(tmp_path):
    run = only_run(tmp_path, RUN + "".join(visit(100 * n, 1000 + 230 * n) for n in range(100)))
    assert run.workload.model == "open"


OLD_LOGS = {
    "2.1": """ASSERTION|PATH|GLOBAL
Shop|shop|RUN|{0}| |2.0
shop|7-0|USER|START|{0}|0
shop|7-0|REQUEST|cart|add|{0}|{1}|{2}|{3}|OK| |200
shop|7-0|REQUEST||pay|{3}|{3}|{3}|{4}|KO|status.find.is(200), but actually found 503|a body
shop|7-0|GROUP|cart|{0}|{3}|30|1|0|OK
shop|7-0|USER|END|{0}|{4}
""",
    "2.3": """RUN|Shop||shop|{0}| |2.0
USER|shop|1|START|{0}|{0}
REQUEST|shop|1|cart|add|{0}|{3}|OK| |200
REQUEST|shop|1||pay|{3}|{4}|KO|status.find.is(200), but actually found 503|a body
GROUP|shop|1|cart|{0}|{3}|30|OK
USER|shop|1|END|{0}|{4}
""",
    "3.3": """RUN|Shop|shop|{0}| |3.3.1
USER|shop|1|START|{0}|{0}
REQUEST|1|cart|add|{0}|{3}|OK|
REQUEST|1||pay|{3}|{4}|KO|status.find.is(200), but actually found 503
GROUP|1|cart|{0}|{3}|30|OK
USER|shop|1|END|{0}|{4}
""",
}


def old_log(version, more=""):
    return (OLD_LOGS[version] + more).replace("|", "\t").format(*(START_MS + ms for ms in (0, 10, 20, 30, 80)))


@pytest.mark.parametrize("version", OLD_LOGS)
def test_each_older_layout_gives_the_same_figures(tmp_path, version):
    run = only_run(tmp_path, old_log(version))
    assert {one.name: one.mean_ms for one in run.requests.endpoints} == {"cart / add": 30, "pay": 50}
    assert [error[:3] for error in run.requests.errors] == [("pay", "503", 1)]
    assert (run.workload.users, run.evidence.raw[0].fact("damaged_lines")) == (1, 0)


def test_gatling_2_logs_an_unbuilt_request_as_a_group(tmp_path):
    report = only_run(tmp_path, old_log("2.3", "GROUP|pay: No attribute named 'id' is defined |{4}\n")).evidence.report
    assert (report.requests.total, [error.count for error in report.unsent]) == (2, [1])


def test_the_binary_log(tmp_path):
    seen = only_run(tmp_path, binary()).requests
    assert (seen.count, seen.mean_ms, [error[:3] for error in seen.errors]) == (2, 40, [("cart / add", "500", 1)])


def test_a_cut_binary_log_gives_what_it_holds(tmp_path):
    document = folder_of(tmp_path, binary(more=b"\1\0\0")).result()
    assert "cut short" in finding(document, "file_warning")["message"]
    assert document["runs"][0]["load"]["accepted"] == 1


@pytest.mark.parametrize("more", [b"\x09\0\0\0\0", b"\1\0\0"])
def test_a_binary_layout_that_is_not_known_is_refused_by_its_version(tmp_path, more):
    document = folder_of(tmp_path, binary("4.0.1", more)).result()
    assert "binary log of Gatling 4.0.1" in finding(document, "unreadable_file")["message"]


@pytest.mark.parametrize("text", [CONSOLE, TABLE])
def test_either_console_layout(tmp_path, text):
    seen = only_run(tmp_path, text, "out.txt").requests
    assert (seen.count, seen.failed, seen.mean_ms, seen.p95_ms, seen.ok_p95_ms, seen.per_s) == (
        1000,
        10,
        16,
        70,
        71,
        50,
    )


def test_the_consoles_errors_beyond_its_failures_were_never_sent(tmp_path):
    report = only_run(tmp_path, CONSOLE, "out.txt").evidence.report
    assert ([error[1:3] for error in report.errors], [error.count for error in report.unsent]) == ([("503", 10)], [30])


def test_each_results_folder_is_one_run(tmp_path):
    folder = Folder(tmp_path, None)
    for name, count in (("shop-20270115080000123", 2), ("shop-20270115090000456", 3)):
        stats = {"numberOfRequests": {"total": count, "ko": 0}, "maxResponseTime": {"total": 10}}
        folder.write(f"{name}/simulation.log", RUN + request(count * 60_000, 10) * count)
        folder.write(f"{name}/js/stats.json", json.dumps({"type": "GROUP", "stats": stats}))
        folder.write(f"{name}/js/global_stats.json", json.dumps(stats))
    document = folder.result()
    assert [(run["id"][-3:], run["load"]["accepted"]) for run in document["runs"]] == [("123", 2), ("456", 3)]
    assert "outputs_disagree" not in codes(document)


def test_p75_is_not_taken_for_p90_where_rows_are_added_up(tmp_path):
    def stats(count, p95_ms):
        times_ms = {"minResponseTime": 10, "percentiles1": 10, "percentiles2": 10, "percentiles3": p95_ms}
        figures = times_ms | {"percentiles4": p95_ms, "maxResponseTime": p95_ms, "numberOfRequests": count}
        return {key: {"total": figure} for key, figure in figures.items()}

    rows = {name: {"name": name, "stats": stats(100, ms)} for name, ms in (("/item/1", 10), ("/item/2", 1000))}
    report = only_run(tmp_path, json.dumps({"stats": stats(200, 1000), "contents": rows}), "stats.json").evidence.report
    # From 5 to 25 of the 200 requests were slow, so their p95 may be either time.
    (item,) = report.endpoints
    assert (item.latency.p95_ms, item.low.p95_ms, item.high.p95_ms) == (None, 10, 1000)
    assert report.stat("response_time", "p(75)") == 10
    assert report.stat("response_time_at_most", "p(75)", (("name", "/item/{id}"),)) is None


def test_a_log_with_bare_carriage_returns_is_whole(tmp_path):
    document = folder_of(tmp_path, (RUN + visit(0, 10) + visit(50, 30)).replace("\n", "\r").encode()).result()
    assert (document["runs"][0]["requests"]["count"], document["runs"][0]["requests"]["mean_ms"]) == (2, 20)
    assert "file_warning" not in codes(document)


def test_users_of_one_request_each_who_nearly_all_queue_are_no_closed_model(tmp_path):
    run = only_run(tmp_path, RUN + "".join(visit(100 * n, 20_000 + 170 * n) for n in range(100)))
    assert run.workload.model == "open"


def stats_js():
    def figures(name):
        counts = {"total": "100", "ok": "97", "ko": "3"}
        rate = {"meanNumberOfRequestsPerSecond": {"total": "10"}}
        return json.dumps({"name": name, "numberOfRequests": counts, "percentiles3": {"total": "70"}, **rate}, indent=4)

    request = f'"req_home": {{\n    type: "REQUEST",\nname: "home: top",\nstats: {figures("home")}\n}}'
    whole = f'type: "GROUP",\nname: "All Requests",\nstats: {figures("All Requests")},\ncontents: {{\n{request}\n}}'
    return f"var stats = {{\n    {whole}\n}}\n\nfunction fillStats(stat){{\n}}\n"


def test_a_report_that_has_only_stats_js(tmp_path):
    seen = only_run(tmp_path, stats_js(), "shop/js/stats.js").requests
    assert (seen.count, seen.failed, seen.p95_ms, seen.per_s) == (100, 3, 70, 10)
    assert [endpoint.name for endpoint in seen.endpoints] == ["home: top"]


def test_stats_js_beside_stats_json_counts_once(tmp_path):
    same = {"numberOfRequests": {"total": 100, "ok": 97, "ko": 3}, "meanNumberOfRequestsPerSecond": {"total": 10}}
    folder = folder_of(tmp_path, stats_js(), "shop/js/stats.js").write(
        "shop/js/stats.json", json.dumps({"stats": same})
    )
    assert [run["requests"]["count"] for run in folder.result()["runs"]] == [100]


def test_a_burst_that_is_served_in_turn_is_no_drift(tmp_path):
    log = RUN + "".join(visit(n // 2, 60 * n) for n in range(1000))
    assert "drift" not in codes(folder_of(tmp_path, log).result())
