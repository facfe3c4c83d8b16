"""Summaries of the small generators, on inputs that can be checked on paper."""

import json

import pytest
from support import ROOT, shared
from support.printed import wrk
from support.sessions import Folder, codes, finding, result, summary

from analysis.errors import InputError
from analysis.readers.generators.report import Open
from analysis.sections.summary import summary_of

RECORDED = ROOT / "tests/fixtures/generators/small"


def vegeta_text(count=100, ms=10, codes=None):
    return f"""\
Requests      [total, rate, throughput]         {count}, {count / (count - 1) * 50:.2f}, 49.00
Duration      [total, attack, wait]             1.99s, 1.98s, 20ms
Latencies     [min, mean, 50, 90, 95, 99, max]  900µs, {ms}ms, {ms}ms, {ms + 1}ms, {ms + 2}ms, {ms + 3}ms, 1m2s
Success       [ratio]                           100.00%
Status Codes  [code:count]                      {codes or f"200:{count}"}
Error Set:
"""


def oha_json(statuses, errors, mean_s=0.01):
    summary = {"successRate": 1, "total": 10.0, "average": mean_s, "requestsPerSec": 0}
    lists = {"statusCodeDistribution": statuses, "errorDistribution": errors}
    return json.dumps({"summary": summary, "latencyPercentiles": {"p50": mean_s, "p99.9": 0.5}, **lists})


def artillery_period(first_s, last_s, sent, mean_ms, **outcomes):
    counters = {"vusers.created": sent, "http.requests": sent}
    counters |= {("errors." if name.isupper() else "http.codes.") + name.strip("_"): n for name, n in outcomes.items()}
    times = dict.fromkeys(("mean", "median", "p95"), mean_ms)
    span = {"firstMetricAt": (1.7e9 + first_s) * 1000, "lastMetricAt": (1.7e9 + last_s) * 1000}
    return {"counters": counters, "summaries": {"http.response_time": times}, **span}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, None)


def percentiles_ms(report):
    times_ms = report.metrics[report.latency_metric, ()]
    return {stat: time_ms for stat, time_ms in times_ms.items() if stat not in ("avg", "min", "max")}


def reports(folder):
    return {run.id: run.report for run in folder.assess().session.runs}


def test_vegeta_counts_no_reply_as_a_failure_and_gives_the_rate_that_it_was_set_to(folder):
    (report,) = reports(folder.write("r.txt", vegeta_text(codes="0:3  200:90  302:2  503:5"))).values()
    assert (report.requests.total, report.requests.failed) == (100, 8)
    assert [(error.cause, error.count) for error in report.errors] == [("503", 5), ("no reply", 3)]
    assert (report.workload, report.plan.rate_per_s) == (Open(), 50)
    assert report.times.duration_s == pytest.approx(2, abs=0.001)
    assert report.latency == (10, 10, 12, 13, 11, 0.9, 62_000)


def test_the_reports_of_several_pods_are_one_run_whose_percentiles_have_bounds(folder):
    folder.write("r.md", f"```\nPod: a\n{vegeta_text(ms=10)}\nPod: b\n{vegeta_text(ms=20)}```\n")
    (report,) = reports(folder).values()
    assert (report.instances, report.requests.total, report.plan.rate_per_s) == (2, 200, 100)
    assert (report.latency.mean_ms, report.latency.p95_ms) == (15, None)
    assert [bound.p95_ms for bound in report.latency_bounds] == [21, 22]


def test_reports_that_name_no_pod_are_runs_in_a_row(folder):
    found = reports(folder.write("r.log", vegeta_text(ms=10) + vegeta_text(ms=20)))
    assert [report.latency.mean_ms for report in found.values()] == [10, 20]


def test_a_readme_adds_only_the_results_that_no_file_has(folder):
    folder.write("new.txt", vegeta_text(ms=10))
    folder.write("README.md", f"It was\n{vegeta_text(ms=20)}\nIt is\n{vegeta_text(ms=10)}\n{vegeta_text()[:150]}")
    assert sorted(report.latency.mean_ms for report in reports(folder).values()) == [10, 20]


def test_oha_fails_a_bad_status_and_leaves_out_what_its_deadline_cut_off(folder):
    errors = {"aborted due to deadline": 50, "timeout": 10}
    (report,) = reports(folder.write("r.json", oha_json({"200": 900, "500": 90}, errors))).values()
    assert (report.requests.total, report.requests.failed, report.times.duration_s) == (1000, 100, 10)
    assert percentiles_ms(report) == {"med": 10, "p(99.9)": 500}


@pytest.mark.parametrize(("count", "mean_s", "model"), [(49_870, 0.01, "closed"), (1000, 0.013, None)])
def test_a_round_rate_that_left_connections_idle_is_not_taken_for_looping(folder, count, mean_s, model):
    (run,) = folder.write("r.json", oha_json({"200": count}, {}, mean_s)).assess().measured.runs
    assert run.workload.model == model


def test_artillery_fails_bad_statuses_and_gives_each_period_its_own_figures(folder):
    periods = [
        artillery_period(0, 10, 100, 10, _200=100),
        artillery_period(10, 20, 400, 90, _200=100, _502=60, ETIMEDOUT=40),
        artillery_period(20, 30, 0, 50, _200=200),
    ]
    whole = artillery_period(0, 30, 500, 50, _200=400, _502=60, ETIMEDOUT=40)
    folder.write("r.json", json.dumps({"aggregate": whole, "intermediate": periods}))
    (run,) = folder.assess().measured.runs
    assert (run.requests.count, run.requests.failed) == (500, 100)
    steps = run.requests.course.steps
    assert [(step.started, step.requests, step.failed, step.latency.p95_ms) for step in steps[9:11]] == [
        (10, 10, 0, 10),
        (40, 20, 10, 90),
    ]
    assert steps[15].latency.mean_ms == pytest.approx(90)


def test_no_second_of_artillery_mixes_two_periods(folder):
    periods = [artillery_period(3.4, 9.99, 70, 10, _200=70), artillery_period(10.01, 19.99, 100, 900, _200=100)]
    whole = artillery_period(3.4, 19.99, 170, 534, _200=170)
    folder.write("r.json", json.dumps({"aggregate": whole, "intermediate": periods}))
    (run,) = folder.assess().measured.runs
    steps = run.requests.course.steps
    assert [(step.requests, round(step.latency.mean_ms)) for step in steps] == [(10, 10)] * 7 + [(10, 900)] * 10


@pytest.mark.parametrize(("timeouts", "is_hidden"), [(5, False), (6, True)])
def test_a_p95_that_leaves_out_the_slowest_twentieth_is_only_that_of_the_replies(folder, timeouts, is_hidden):
    whole = artillery_period(0, 10, 100, 10, _200=100 - timeouts, ETIMEDOUT=timeouts)
    folder.write("r.json", json.dumps({"aggregate": whole}))
    labels = [figure.label for figure in summary_of(folder.assess()).figures]
    assert ("p95 of replies" if is_hidden else "p95") in labels
    assert ("timeouts_not_timed" in codes(folder.result())) is is_hidden


def test_an_incomplete_report_among_whole_ones_is_told_of(folder):
    cut = wrk("/", 300).partition("  3000 requests")[0]
    folder.write("notes.md", f"# go\n{wrk('/', 900)}# java\n{cut}# node\n{wrk('/', 500)}")
    assert "1 incomplete report in the same note gave no run" in finding(folder.result(), "file_warning")["message"]


def recorded(name):
    return (RECORDED / name).read_text(encoding="utf-8")


def only_report(folder, text, name="r.txt"):
    (report,) = reports(folder.write(name, text)).values()
    return report


@pytest.mark.parametrize(
    ("name", "count", "failed", "mean_ms", "p95_ms", "users"),
    [
        ("wrk.txt", 146, 36, 28.64, None, 4),
        ("wrk-drop.txt", 98 + 24, 25 + 24, 34.02, None, 4),  # a dropped request is not among wrk's own
        ("wrk-slow.txt", 33, 4, 29.11, None, 4),  # but a late one is
        ("hey.txt", 40, 10, 30.7, 48, None),
        ("hey-slow.txt", 20, 4, 38, None, None),
        ("hey.csv", 131, 33, 29.08, 42.6, 2),
        ("ab.txt", 40, 10, 48, 88, 4),
        ("autocannon.txt", 92, 23, 42.95, None, 4),
        ("autocannon-slow.txt", 34, 4, 73.14, None, 4),
        ("autocannon.json", 36, 9, 146.31, None, 4),
        ("artillery.json", 40, 14, 23.5, 27.9, None),
        ("artillery.txt", 40, 14, 23.5, 27.9, None),
    ],
)
def test_recorded_output(folder, name, count, failed, mean_ms, p95_ms, users):
    report = only_report(folder, recorded(name), name)
    found = (*report.requests[:2], report.latency.mean_ms, report.latency.p95_ms, report.users.peak)
    assert found == pytest.approx((count, failed, mean_ms, p95_ms, users), abs=0.01)


@pytest.mark.parametrize(
    ("name", "last_line"),
    [("wrk.txt", "Non-2xx"), ("hey.txt", "[500]"), ("ab.txt", "Non-2xx"), ("autocannon.txt", "69 2xx")],
)
def test_a_report_that_stops_before_its_failures_never_passes(folder, name, last_line):
    (run,) = folder.write(name, recorded(name).partition(last_line)[0]).result()["runs"]
    assert run["passed"] is None
    assert "cut short" in str(run)


def test_a_run_in_two_formats_is_one_run(folder):
    folder.write("report.json", recorded("artillery.json")).write("ci-job.log", recorded("artillery.txt"))
    (report,) = reports(folder).values()
    assert (report.requests.total, report.sources) == (40, ("ci-job.log", "report.json"))
    assert [endpoint[:3] for endpoint in sorted(report.endpoints)] == [("/drop", 20, 4), ("/flaky", 20, 10)]


def test_the_runs_of_one_file_are_named_by_what_tells_them_apart(folder):
    fast, slow = recorded("wrk.txt"), recorded("wrk-slow.txt")
    folder.write("bench.md", f"# Results\n## Express\n```\n$ wrk -c4 x\n{fast}```\n## Koa 2\n```\n{slow}```\n")
    folder.write("urls.log", "".join(f"\x1b[32m+ hey\x1b[0m\n{text}" for text in (recorded("wrk-drop.txt"), fast)))
    found = {name: report.requests.total for name, report in reports(folder).items()}
    assert found == {"bench-Koa-2": 33, "urls-drop": 122, "urls-flaky": 146}


def test_a_command_above_a_summary_gives_its_load(folder):
    report = only_report(folder, "+ hey -n 40 \\\n  -c 4 http://localhost/\n" + recorded("hey.txt"))
    assert report.users.peak == 4


def test_two_tools_are_never_pooled(folder):
    runs = folder.write("all.txt", recorded("wrk.txt") + recorded("ab.txt")).assess().measured.runs
    assert len({run.script for run in runs}) == 2


def test_ab_does_not_fail_a_page_whose_length_varies(folder):
    assert only_report(folder, recorded("ab.txt").replace("Non-2xx responses:      10\n", "")).requests.failed == 0


def test_ab_fails_replies_that_were_empty(folder):
    text = recorded("ab.txt").replace("Non-2xx responses:      10\n", "").replace("120 bytes", "60 bytes")
    assert only_report(folder, text).requests.failed == 10


def test_hey_past_a_million_replies_has_its_count_and_mean_corrected(folder):
    text = "Summary:\n Total: 100.0000 secs\n Average: 0.0300 secs\n Requests/sec: 30000.0000\n"
    report = only_report(folder, text + " [200] 990000 responses\n [503] 10000 responses\n")
    assert (*report.requests[:2], report.latency.mean_ms) == (3_000_000, 30_000, 10)


def test_ohas_text_has_its_own_units(folder):
    text = (
        "Summary:\n  Success rate:\t100.00%\n  Total:\t2000.0000 ms\n  Average:\t950.0000 us\n"
        "  Requests/sec:\t1051.0000\n\n  95.00% in 1.5000 ms\n\n  [200] 2000 responses\n  [404] 100 responses\n\n"
        "Error distribution:\n  [2] aborted due to deadline\n"
    )
    report = only_report(folder, text)
    assert (report.tool, *report.requests[:2], *report.latency[:3]) == ("oha", 2100, 100, 0.95, None, 1.5)


def test_wrk2_that_fell_behind_its_rate_does_not_pass(folder):
    text = """\
$ wrk -t1 -c10 -d10s -R200 -U -L http://localhost/
Running 10s test @ http://localhost/
  1 threads and 10 connections
  Thread calibration: mean lat.: 9.7ms, rate sampling interval: 21ms
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency     2.50s     1.00s    5.00s    57.00%
  Latency Distribution (HdrHistogram - Recorded Latency)
 50.000%    2.40s
100.000%    5.00s
    4750.000     0.950000          950        20.00
  Latency Distribution (HdrHistogram - Uncorrected Latency (measured without taking delayed starts into account))
 50.000%  100.00ms
  1000 requests in 10.00s, 1.00MB read
Requests/sec:    100.00
"""
    report = only_report(folder, text)
    assert (report.tool, report.plan.rate_per_s, percentiles_ms(report)) == ("wrk2", 200, {"med": 2400, "p(95)": 4750})
    assert folder.result()["runs"][0]["passed"] is False


@pytest.mark.parametrize("encoding", ["csv", "json"])
def test_vegetas_results_are_exact_and_are_one_run_with_their_report(folder, encoding):
    lines = []
    for n in range(100):
        code, took_ns, url = 0 if n < 4 else 200, (n + 1) * 10**6, f"http://user:secret@shop/item/{n + 1000}?key=secret"
        error = f'Get "{url}": dial tcp 10.0.0.1:{n}: connect: connection refused' if n < 4 else ""
        stamp = f"2023-11-14T22:13:{20 + n / 50:012.9f}Z"
        row = {"attack": "", "seq": n, "code": code, "timestamp": stamp, "latency": took_ns, "error": error}
        quoted = error.replace('"', '""')
        lines.append(
            json.dumps(row | {"method": "GET", "url": url}, separators=(",", ":"))
            if encoding == "json"
            else f'{17 * 10**17 + n * 2 * 10**7},{code},{took_ns},0,2,"{quoted}",b2s=,,{n},GET,{url},'
        )
    latencies = {"total": 0, "mean": 50.5e6, "95th": 96e6, "max": 100e6}
    summary = {"latencies": latencies, "requests": 100, "rate": 50.505, "status_codes": {"0": 4, "200": 96}}
    folder.write(f"attack.{encoding}", "\n".join(lines) + "\n").write("totals.json", json.dumps(summary))
    (run,) = (document := folder.result())["runs"]
    assert (run["requests"]["failed"], run["requests"]["p95_ms"]) == (4, pytest.approx(95.05))
    assert [endpoint["name"] for endpoint in run["endpoints"]] == ["GET /item/{id}"]
    assert "secret" not in str(document)


def test_rows_with_offsets_have_a_course_and_no_date(folder):
    (run,) = folder.write("r.csv", recorded("hey.csv")).assess().measured.runs
    assert run.evidence.started_s is None
    assert run.requests.course.steps[0].users == 2


@pytest.mark.parametrize("title", ["", "Global Information\n"])
def test_gatlings_block_may_be_pasted_alone(folder, title):
    rows = {"request count": "10 (OK=9 KO=1 )", "mean response time": "20 (OK=21 KO=11 )"}
    rows["mean requests/sec"] = "5 (OK=4.5 KO=0.5 )"
    report = only_report(folder, title + "".join(f"> {name}    {cells}\n" for name, cells in rows.items()), "r.md")
    assert (*report.requests[:2], report.latency.mean_ms, report.times.duration_s) == (10, 1, 20, 2)


def test_locusts_full_history_gives_each_tests_endpoints(folder):
    lines = ["Timestamp,User Count,Type,Name,95%,Total Request Count,Total Failure Count,Total Average Response Time"]
    for second, (users, n) in enumerate([(0, 0), (2, 1), (2, 2), (2, 3), (0, 3), (2, 1), (2, 2)], 1_700_000_000):
        rows = [f"GET,/item/1?a=b,9,{n},0,10", f"GET,/item/2,9,{n},{n},30", f",Aggregated,9,{2 * n},{n},20"]
        lines += [f"{second},{users},{row}" for row in rows]
    found = reports(folder.write("r_stats_history.csv", "\n".join(lines) + "\n")).values()
    endpoints = [(*row[:3], row.latency.mean_ms, row.latency.p95_ms) for report in found for row in report.endpoints]
    assert endpoints == [("GET /item/{id}", 6, 3, 20, None), ("GET /item/{id}", 4, 2, 20, None)]


def test_a_folder_with_no_run_is_told_what_its_files_look_like(folder):
    folder.write("a.html", "<html><title>k6 report</title>").write("b.html", "<html><title>k6 report</title>")
    folder.write("usage.csv", "timestamp,container,mem_usage\n1700000000,app,1\n1700000001,app,2\n")
    with pytest.raises(
        InputError, match=r"a.html \(and 1 more like it\) looks like an HTML report of k6; save"
    ) as error:
        folder.assess()
    assert "columns:" not in str(error.value)


@pytest.mark.parametrize(("tool", "users"), [("wrk", [1, 2, 8, 32]), ("hey", [4, 16]), ("autocannon", [2, 16])])
def test_connections_are_the_load(tool, users):
    steps = result(shared(f"sessions/node-event-loop/{tool}"))["capacity"]["steps"]
    assert [step["load"] for step in steps] == users


def test_vegetas_running_reports_are_one_run(folder):
    assert only_report(folder, "".join(map(vegeta_text, (50, 100, 150)))).requests.total == 150


@pytest.mark.parametrize(("name", "is_told"), [("autocannon.json", True), ("autocannon-slow.txt", False)])
def test_requests_that_autocannon_lost_track_of_are_told(folder, name, is_told):
    assert ("at least 9 more requests" in str(folder.write(name, recorded(name)).result())) is is_told


def test_rows_with_offsets_take_the_clock_of_their_run(folder):
    folder.write("m1/r.csv", recorded("hey.csv")).write("m1/times.tsv", "start\t1700000000\nend\t1700000002\n")
    (run,) = folder.assess().measured.runs
    assert run.requests.course.start_s == pytest.approx(1_700_000_000, abs=0.2, rel=0)


def test_artillerys_console_does_not_cost_the_history_in_its_json(folder):
    folder.write("m1/r.json", (RECORDED / "artillery.json").read_bytes())
    (alone,) = reports(folder).values()
    (both,) = reports(folder.write("m1/r.txt", (RECORDED / "artillery.txt").read_bytes())).values()
    assert len(both.sources) == 2
    assert both.history == alone.history != ()


@pytest.mark.parametrize(
    ("causes", "told"),
    [(["too many open files"] * 2, "too many open files"), (["too many open files", "EOF"], "no reply")],
)
def test_vegetas_sole_error_names_the_requests_with_no_reply(folder, causes, told):
    errors = "".join(f'Get "http://shop/{n}": {cause}\n' for n, cause in enumerate(causes))
    text = f"{vegeta_text(codes='0:3  200:92  503:5')}503 Service Unavailable\n{errors}\nIt was a long day.\n"
    (report,) = reports(folder.write("r.txt", text)).values()
    assert [(error.cause, error.count) for error in report.errors] == [("503", 5), (told, 3)]


@pytest.mark.parametrize(("first", "length_s"), [(0, 2 + 10 + 8), (1, 40 / 19)])
def test_artillerys_console_is_timed_by_its_periods_if_all_are_there(folder, first, length_s):
    periods = [("23:59:50", 2, 4), ("00:00:00", 9.9, 20), ("00:00:10", 8, 16)][first:]
    lines = (
        f"Metrics for period to: {end} (width: {width}s)\nhttp.requests: ... {sent}\n" for end, width, sent in periods
    )
    (report,) = reports(folder.write("r.txt", "".join(lines) + (RECORDED / "artillery.txt").read_text())).values()
    assert report.times.duration_s == pytest.approx(length_s)


def artillery_1(users, per_s, median_ms, errors=0):
    return f"""Started phase 0, duration: 10s @ 20:57:52(-0800) 2020-11-16
Report @ 20:58:02(-0800) 2020-11-16
  Codes:
    200: 7
Summary report @ 20:59:01(-0800) 2020-11-16
  Scenarios launched:  {users}
  Requests completed:  {users - errors}
  Mean response/sec: {per_s}
  Response time (msec):
    min: 20
    median: {median_ms}
    p95: {2 * median_ms}
  Scenario counts:
    0: {users} (100%)
  Codes:
    200: {users - errors}
  Errors:
    ETIMEDOUT: {errors}
"""


def test_the_console_of_artillery_1(folder):
    (report,) = reports(folder.write("r.txt", artillery_1(500, 25, 900, errors=20))).values()
    assert (report.requests.total, report.requests.failed, report.latency.p95_ms) == (500, 20, 1800)
    assert (report.plan.rate_per_s, report.times.duration_s) == (50, 20)


@pytest.mark.parametrize(("median_ms", "held"), [(7000, None), (800, 50)])
def test_the_lightest_load_did_not_hold_if_its_arrivals_queued(folder, median_ms, held):
    folder.write("rate-50.txt", artillery_1(500, 7, median_ms)).write("rate-100.txt", artillery_1(1000, 8, 40_000))
    assert folder.result()["capacity"]["held"] == held


def test_a_line_that_only_parts_the_reports_names_none(folder):
    folder.write("go.txt", "--new-test--\n".join(wrk("/", 20 * users, users) for users in (1, 10, 100)))
    assert list(reports(folder)) == ["go-run1", "go-run2", "go-run3"]


def test_other_output_in_a_log_does_not_make_its_runs_simultaneous(folder):
    disk = "== disk ==\nFilesystem 1K-blocks Used Available Use% Mounted on\n/dev/a 1000 400 600 40% /\n"
    folder.write("all.txt", f"== go ==\n{wrk('/', 200)}== node ==\n{wrk('/', 100)}{disk}")
    assert [report.requests.total for report in reports(folder).values()] == [2000, 1000]
    (rest,) = [source for source in folder.assess().session.sources if source.use == "unused"]
    assert (rest.path, rest.note[:19]) == ("all.txt", "holds other outputs")


def test_abs_last_line_of_progress_is_no_end_time(folder):
    printed = (RECORDED / "ab.txt").read_text()
    progress = "".join(f"Completed {n}000 requests\n" for n in range(1, 10)) + "Finished 10000 requests\n"
    folder.write("r.txt", f"== jetty ==\n{progress}{printed}")
    assert [source.use for source in folder.assess().session.sources] == ["used"]
    assert "mistyped" not in str(folder.result())


def test_errors_that_differ_only_in_a_time_are_one(folder):
    errors = {f"took too long: 1.{n}5 seconds": 2 for n in range(3)}
    (report,) = reports(folder.write("r.json", oha_json({"200": 94}, errors))).values()
    assert [(error.cause, error.count) for error in report.errors] == [("took too long: {n} seconds", 6)]


def test_a_k6_summary_may_be_saved_under_a_key(folder):
    (report,) = reports(folder.write("r.json", f'{{"variant": "after", "k6": {summary(1234)}}}')).values()
    assert report.completed == 1234


def test_two_k6_summaries_in_one_file_are_not_taken_for_the_first(folder):
    with pytest.raises(InputError, match="No run was found"):
        reports(folder.write("r.json", f'{{"before": {summary(1234)}, "after": {summary(99)}}}'))


def test_a_heading_without_its_space_still_ends_the_one_before(folder):
    folder.write("r.md", f"# go\n{wrk('/', 200)}#node\n{wrk('/', 100)}")
    assert list(reports(folder)) == ["r-go", "r-node"]


def test_k6s_summaries_in_a_note_need_no_banner_between_them(folder):
    def pasted(count):
        rows = {"http_reqs": f"{count} 10/s", "iterations": f"{count} 10/s", "data_sent": "1 kB 100 B/s"}
        return "  █ TOTAL RESULTS\n" + "".join(f"    {name}.......: {text}\n" for name, text in rows.items())

    folder.write("r.md", f"{pasted(100)}\nAnd again:\n{pasted(200)}")
    assert sorted(report.completed for report in reports(folder).values()) == [100, 200]


def test_a_console_that_cuts_a_long_time_to_seconds_is_still_of_its_run(folder):
    rows = (
        "iteration_duration...: avg=1m7s min=1s med=1m7s max=2m0s\niterations...: 231 1.4/s\ndata_sent...: 1 kB 6 B/s\n"
    )
    folder.write("res.txt", f"█ TOTAL RESULTS\n{rows}").write("saved.json", summary(231, median_ms=67_900))
    assert len(reports(folder)) == 1


def test_a_zip_archive_is_named_as_such(folder):
    with pytest.raises(InputError, match="looks like a zip archive; unpack it"):
        reports(folder.write("results.zip", b"PK\x03\x04\0\0\0\0summary.json"))
