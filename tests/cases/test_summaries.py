"""Generators' summaries as people save them: in any language, out of any log, and one beside another."""

import json

import pytest
from support import LAB_ORDERS, shared
from support.sessions import START_S, Folder, assessed, codes, copied, iso, result, scrape, summary

AGGREGATE = "Label,# Samples,Average,Median,90% Line,95% Line,99% Line,Min,Max,Error %,Throughput,Received KB/sec\n"
HISTORY = "Timestamp,User Count,Type,Name,Total Request Count,Total Failure Count\n"
PREFIXES = {
    "GitHub": "2026-12-01T10:00:{second:02}.1234567Z ",
    "GitHub's command line": "load test\tRun it\t2026-12-01T10:00:{second:02}.1234567Z ",
    "GitLab": "2026-12-01T10:00:{second:02}.123456Z 01O ",
    "Jenkins": "10:00:{second:02}  ",
    "a Jenkins pipeline": "[2026-12-01T10:00:{second:02}.123Z] [load] ",
    "compose": "load-1  | ",
    "compose with times": "load-1  | 2026-12-01T10:00:{second:02}.123456789Z ",
    "kubectl": "[pod/load-x7k2p/main] 2026-12-01T10:00:{second:02}.123456789+01:00 ",
}


def runs(folder):
    return assessed(folder).measured.runs


def seen_in(tmp_path, text, name="report.csv"):
    (run,) = runs(Folder(tmp_path, None).write(name, text).path)
    return run.requests


def row(label, count, mean_ms):
    return f"{label},{count},{mean_ms},20,30,40,50,1,990,0.000%,2.0,1\n"


def test_a_label_that_starts_like_a_comment_is_a_row():
    (run,) = runs(shared("cases/aggregate-label-dropped"))
    leader = run.requests.endpoints[0]
    assert (leader.name, leader.time_share) == ("#2 Checkout", pytest.approx(0.968, abs=0.001))


@pytest.mark.parametrize("label", ["Total", "Sum", "Average", "TOTAL", "//api", "# pay"])
def test_the_total_is_the_row_that_sums_the_others_whatever_they_are_called(tmp_path, label):
    text = (
        f"# saved on Monday, by hand\n{AGGREGATE}{row(label, 100, 900)}{row('Home', 100, 30)}{row('TOTAL', 200, 465)}"
    )
    seen = seen_in(tmp_path, text)
    assert (seen.count, [endpoint.name for endpoint in seen.endpoints]) == (200, [label, "Home"])


def test_a_total_in_german():
    (run,) = runs(shared("cases/aggregate-in-german"))
    assert (run.requests.count, run.requests.p95_ms, len(run.requests.endpoints)) == (200, 1400, 2)


@pytest.mark.parametrize(
    ("header", "total"),
    [
        (
            "Libellé,# Echantillons,Moyenne,Médiane,90% centile,95% centile,99% centile,Min,Max,% Erreur,Débit,Ko/sec",
            "TOTAL",
        ),
        ("Label,# 样本,平均值,中位数,90% 百分位,95% 百分位,99% 百分位,最小值,最大值,异常 %,吞吐量,接收 KB/sec", "总体"),
    ],
)
def test_a_report_with_translated_titles(tmp_path, header, total):
    seen = seen_in(tmp_path, f"{header}\n{row('a', 100, 900)}{row('b', 100, 30)}{row(total, 200, 465)}")
    assert (seen.count, seen.failed, seen.mean_ms, seen.p95_ms, seen.per_s) == (200, 0, 465, 40, 2)


def test_a_translated_summary_report_has_no_percentiles(tmp_path):
    header = "Etiqueta,# Muestras,Media,Mín,Máx,Desv. Estándar,% Error,Rendimiento,Kb/sec,Media de Bytes\n"
    cells = '50,30,1,90,"4,5","10,000%","2,5","1,0","9,0"\n'
    seen = seen_in(tmp_path, f"{header}a,{cells}Total,{cells}")
    assert (seen.count, seen.failed, seen.latency.max_ms, seen.p95_ms, seen.per_s) == (50, 5, 90, None, 2.5)


def test_a_report_cut_after_two_equal_counts_has_no_total(tmp_path):
    folder = Folder(tmp_path, None).write("a.csv", AGGREGATE + row("a", 100, 30) + row("b", 100, 900))
    assert "unreadable_file" in codes(folder.result())


def test_a_total_printed_twice_ends_one_run():
    case = shared("cases/summariser-total-twice")
    assert [run.requests.count for run in runs(case)] == [594]
    assert (result(case)["verdict"], "file_warning" in codes(result(case))) == ("pass", False)


def test_a_summariser_that_logs_to_its_console_too_counts_once(tmp_path):
    lines = shared("cases/summariser-total-twice/jmeter.out").read_text().splitlines(keepends=True)
    text = "".join(f"2026-01-01 10:00:00,000 INFO o.a.j.r.Summariser: {line}{line}" for line in lines)
    assert seen_in(tmp_path, text, "out.txt").count == 594


def test_gatlings_console_names_the_percentiles_of_its_stats():
    (run,) = runs(shared("cases/gatling-own-percentiles"))
    for latency in (run.requests.latency, run.requests.endpoints[0].latency):
        assert (latency.median_ms, latency.p95_ms, latency.p99_ms) == (70, 210, 640)


def test_a_percentile_that_gatling_was_not_asked_for_is_unknown(tmp_path):
    folder = copied(shared("cases/gatling-own-percentiles"), tmp_path / "own")
    console = folder / "console.txt"
    console.write_text(console.read_text().replace("95th", "90th"))
    latency = runs(folder)[0].requests.latency
    assert (latency.p90_ms, latency.p95_ms, latency.p99_ms) == (210, None, 640)


def test_an_aggregate_report_names_the_percentiles_of_a_dashboard(tmp_path):
    stats = {"sampleCount": 100, "errorCount": 0, "pct1ResTime": 30, "pct2ResTime": 40, "pct3ResTime": 50}
    dashboard = {name: {"transaction": name, **stats} for name in ("Total", "a")}
    Folder(tmp_path, None).write("statistics.json", json.dumps(dashboard))
    header = AGGREGATE.replace("90% Line,95% Line,99% Line", "95% Line,99% Line,99.9% Line")
    latency = seen_in(tmp_path, header + row("a", 100, 20) + row("TOTAL", 100, 20), "aggregate.csv").latency
    assert (latency.p90_ms, latency.p95_ms, latency.p99_ms) == (None, 30, 40)


@pytest.mark.parametrize("log", PREFIXES)
@pytest.mark.parametrize(
    "console",
    [
        "cases/locust-csv-misses-the-end/console.txt",
        "cases/summariser-total-twice/jmeter.out",
        "corpus/gatling-console/3.15.1-table.txt",
        "corpus/gatling-console/old-layout.txt",
        "k6",
    ],
)
def test_a_console_reads_the_same_out_of_any_log(tmp_path, console, log):
    text = (LAB_ORDERS / "m1/k6.txt" if console == "k6" else shared(console)).read_text()
    neighbour = "app-1  | ===== served 3 pages =====\n" if "compose" in log else ""
    lines = enumerate(text.splitlines(keepends=True))
    logged = "".join(PREFIXES[log].format(second=at % 60) + line + neighbour for at, line in lines)
    plain, prefixed = (
        runs(Folder(tmp_path / name, None).write("console.txt", content).path)
        for name, content in (("plain", text), ("prefixed", logged))
    )
    assert [run.evidence.report for run in prefixed] == [run.evidence.report for run in plain] != [None]


def test_names_alone_do_not_add_results_up():
    found = [(run.id, run.requests.count, run.requests.p95_ms) for run in runs(shared("cases/node-versions-added-up"))]
    assert found == [("node-18", 1000, 900), ("node-22", 1000, 30)]


@pytest.mark.parametrize("path", ["worker-{}.json", "api/pod-{}/k6/summary.json", "summary-shard{}.json"])
def test_results_that_each_have_their_own_readings_are_runs(tmp_path, path):
    folder = Folder(tmp_path, None)
    for number in (2, 4):
        name = path.format(number)
        folder.write(name, summary(100 * number)).write(name.replace(".json", "-before.prom"), scrape(0, 0))
    assert [run["load"]["iterations"] for run in folder.result()["runs"]] == [200, 400]


@pytest.mark.parametrize(("later_s", "expected"), [(1, [200]), (60, [100, 100])])
def test_their_own_clocks_say_whether_generators_ran_at_once(tmp_path, later_s, expected):
    for node, start_s in enumerate((START_S, START_S + later_s)):
        rows = "".join(f"{start_s + second},5,,Aggregated,{10 * second},0\n" for second in range(11))
        Folder(tmp_path, None).write(f"node-{node}/shop_stats_history.csv", HISTORY + rows)
    assert [run.requests.count for run in runs(tmp_path)] == expected


@pytest.mark.parametrize(
    "evidence",
    [
        {"session.yml": "load: {rate: 100, duration: 10s}"},
        {"session.yml": "runs: [{id: m1}]"},
        {"m1/app-before.prom": scrape(0, 0)},
        {f"m1/node-{node}/times.tsv": f"start\t{iso(START_S)}\nend\t{iso(START_S + 12)}\n" for node in (1, 2)},
    ],
    ids=["the plan", "the list of runs", "one set of readings", "their stated times"],
)
def test_what_else_shows_that_generators_ran_at_once(tmp_path, evidence):
    folder = Folder(tmp_path, None).write("m1/node-1/summary.json", summary(600))
    for name, text in {"m1/node-2/summary.json": summary(400), **evidence}.items():
        folder.write(name, text)
    assert [run["load"]["iterations"] for run in folder.result()["runs"]] == [1000]


def test_results_that_differ_only_in_words_that_name_no_run_are_not_added(tmp_path):
    folder = Folder(tmp_path, None).write("results/summary.json", summary(600)).write("out/summary.json", summary(400))
    assert {run["id"]: run["load"]["iterations"] for run in folder.result()["runs"]} == {"results": 600, "out": 400}


@pytest.mark.parametrize(
    ("nodes", "reading", "text"),
    [
        ((18, 22), "app-before.prom", scrape(0, 0)),
        ((1, 2), "times.tsv", f"start\t{iso(START_S)}\nend\t{iso(START_S + 30)}\n"),
    ],
    ids=["not counted off", "time for both in a row"],
)
def test_readings_may_enclose_two_runs(tmp_path, nodes, reading, text):
    folder = Folder(tmp_path, None).write(reading, text)
    for node, iterations in zip(nodes, (600, 400), strict=True):
        folder.write(f"node-{node}/summary.json", summary(iterations))
    assert [run["load"]["iterations"] for run in folder.result()["runs"]] == [600, 400]
