"""JMeter's logs as people save them: each request counts once, and no failure is lost."""

import csv
import gzip
import io
import random
from xml.sax.saxutils import quoteattr

import pytest
from support import shared
from support.sessions import START_S, Folder, assessed, codes, finding, result

from analysis.readers import read_file
from analysis.readers.generators.jmeter import jtl_rows
from analysis.store.raw import summarise_file

ATTRIBUTES = {
    "timeStamp": "ts", "elapsed": "t", "label": "lb", "responseCode": "rc", "responseMessage": "rm",
    "threadName": "tn", "dataType": "dt", "success": "s", "allThreads": "na", "IdleTime": "it",
}  # fmt: skip
COLUMNS = (*ATTRIBUTES, "URL")


def request(at_ms, took_ms, label="home", code=200, thread="Shop 1-1", users=1, **cells):
    usual = (START_S * 1000 + at_ms, took_ms, label, code, "OK", thread, "text", str(code == 200).lower(), users, 0)
    return dict(zip(COLUMNS, (*usual, "http://shop.test/"), strict=True)) | cells


def transaction(at_ms, took_ms, label="Buy", code=200, samples=2, **cells):
    message = f"Number of samples in transaction : {samples}, number of failing samples : {int(code != 200)}"
    return request(at_ms, took_ms, label, code, responseMessage=message, dataType="", URL="null", **cells)


def as_csv(rows, without=()):
    text = io.StringIO()
    writer = csv.DictWriter(text, [name for name in COLUMNS if name not in without], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_xml(rows):
    def element(row):
        cells = " ".join(f"{key}={quoteattr(str(row[name]))}" for name, key in ATTRIBUTES.items())
        return f"<{'sample' if row['URL'] == 'null' else 'httpSample'} {cells}/>\n"

    return f'<?xml version="1.0"?>\n<testResults version="1.2">\n{"".join(map(element, rows))}</testResults>\n'


def without_header(rows):
    return as_csv(rows).partition("\n")[2]


def stamped_at_ends(rows):
    return as_csv(row | {"timeStamp": row["timeStamp"] + row["elapsed"] + row["IdleTime"]} for row in rows)


def passes(script, count=30):
    """A script, which gives rows from the time of its start, run once a second."""
    return [row for number in range(count) for row in script(number * 1000)]


def injector(seed, users=3, group="Shop 1"):
    """Ten seconds of looping users, in the order in which their requests ended."""
    chance, rows = random.Random(seed), []
    for user in range(1, users + 1):
        at_ms = chance.randrange(50)
        while at_ms < 10_000:
            took_ms, code = chance.randrange(50, 300), 500 if chance.random() < 0.1 else 200
            rows.append(request(at_ms, took_ms, code=code, thread=f"{group}-{user}", users=users))
            at_ms += took_ms + chance.randrange(100)
    return sorted(rows, key=lambda row: row["timeStamp"] + row["elapsed"])


def only_run(folder):
    (run,) = assessed(folder).measured.runs
    return run


def run_of(tmp_path, content):
    return only_run(Folder(tmp_path, None).write("results.jtl", content).path)


def counts(tmp_path, content):
    """By label, the requests and how many of them failed."""
    (tmp_path / "results.jtl").write_text(content, encoding="utf-8")
    samples = [sample for sample in summarise_file(tmp_path / "results.jtl").samples if sample.metric == "failures"]
    stats = {(sample.labels["name"], sample.stat): sample.value for sample in samples if sample.labels}
    return {name: (stats[name, "total"], stats[name, "matches"]) for name, _ in stats}


@pytest.mark.parametrize(
    ("case", "requests", "failed", "users"),
    [
        ("trimmed-copy", 195, 0, 10),
        ("perfmon-beside-requests", 199, 0, 10),
        ("failures-at-time-zero", 206, 12, 10),
        ("jtl-parents-beside-logins", 85 + 5, 22, 5),
        ("jtl-xml-parents-only", 85, 22, 5),
        ("jtl-subresults-named-by-url", 30, 0, 3),
        ("jtl-subresult-at-the-end", 60, 0, 3),
        ("jtl-no-message-column", 220, 0, 4),
        ("jtl-injectors-by-host-name", 337, 0, 15),
        ("jtl-injectors-joined", 360, 0, 10),
        ("gatling-description-with-version", 100, 0, 4),
    ],
)
def test_a_case_is_one_run_with_the_right_counts(case, requests, failed, users):
    run = only_run(shared(f"cases/{case}"))
    assert (run.requests.count, run.requests.failed, run.load.passed) == (requests, failed, not failed)
    assert (run.workload.model, run.workload.users) == ("closed", users)


def test_the_cases_times_are_those_of_whole_requests():
    assert only_run(shared("cases/jtl-subresults-named-by-url")).requests.latency.median_ms == 907
    assert only_run(shared("cases/jtl-subresult-at-the-end")).requests.latency.median_ms == 200
    assert only_run(shared("cases/jtl-no-message-column")).requests.p95_ms == 108


def test_a_thread_for_each_arrival_is_an_open_model():
    workload = only_run(shared("cases/jtl-open-model")).workload
    assert (workload.model, workload.rate_per_s) == ("open", pytest.approx(20, abs=0.2))


def test_a_page_that_failed_by_its_resource_says_so():
    errors = only_run(shared("cases/jtl-embedded-404")).requests.errors
    assert [(error.cause, error.count) for error in errors] == [("HTTP 404 on an embedded resource", 21)]


def test_perfmons_file_is_a_hosts_cpu_and_memory():
    (reading,) = read_file(shared("cases/perfmon-beside-requests/perfmon.csv")).readings
    assert {(sample.metric, sample.labels["host"]) for sample in reading.samples} == {
        ("host.cpu_share", "app-1"),
        ("host.memory_share", "app-1"),
    }
    assert all(0.15 <= sample.value <= 0.25 for sample in reading.samples if sample.metric == "host.cpu_share")


SCRIPTS = {
    "resources that keep their URLs, fetched side by side": (
        lambda at: [
            request(at, 900),
            request(at, 600, "http://shop.test/"),
            request(at + 600, 300, "http://shop.test/a.js"),
            request(at + 610, 20, "http://shop.test/b.js"),
            request(at + 900, 0, "Debug PostProcessor"),
        ],
        {"home": (30, 0)},
    ),
    "sub-results with names of their own": (
        lambda at: [request(at, 900), request(at, 600, "query"), request(at + 600, 300, "commit")],
        {"home": (30, 0)},
    ),
    "a sampler of no time, straight after a request": (
        lambda at: [request(at, 900), request(at + 900, 0, "think")],
        {"home": (30, 0), "think": (30, 0)},
    ),
    "a transaction alone, beside a plain sampler and a whole transaction": (
        lambda at: [
            request(at, 0, "token"),
            transaction(at, 600, code=500),
            request(at + 600, 100, "cart"),
            request(at + 700, 200, "pay"),
            transaction(at + 600, 300, "Pay"),
        ],
        {"token": (30, 0), "Buy": (30, 30), "cart": (30, 0), "pay": (30, 0)},
    ),
    "a transaction of transactions without requests": (
        lambda at: [transaction(at, 100, "Look"), transaction(at + 100, 700), transaction(at, 800, "Visit")],
        {"Look": (30, 0), "Buy": (30, 0)},
    ),
    "a parent sample that pauses before its request": (
        lambda at: [transaction(at, 100, IdleTime=800), request(at + 800, 100)],
        {"home": (30, 0)},
    ),
    "a transaction that mostly sends nothing": (
        lambda at: [
            *(transaction(at + pause_ms, 0, samples=0) for pause_ms in (0, 10)),
            request(at + 20, 100),
            transaction(at + 20, 100),
        ],
        {"home": (30, 0)},
    ),
}


@pytest.mark.parametrize("save", [as_csv, as_xml])
@pytest.mark.parametrize("script", SCRIPTS)
def test_each_request_counts_once_however_the_log_is_saved(tmp_path, script, save):
    rows, expected = SCRIPTS[script]
    assert counts(tmp_path, save(passes(rows))) == expected


def test_stamps_that_are_ends_keep_transactions_and_sub_results_apart(tmp_path):
    chance = random.Random(1)

    def script(at):
        page_ms, look_ms, buy_ms = (chance.randrange(50, 300) for _ in range(3))
        page = [request(at, page_ms), request(at, 40, "home-0"), request(at + 40, page_ms - 40, "http://shop.test/a")]
        return [
            *page,
            transaction(at + page_ms, look_ms, "Look"),
            transaction(at + page_ms + look_ms, buy_ms, code=500),
        ]

    assert counts(tmp_path, stamped_at_ends(passes(script))) == {"home": (30, 0), "Look": (30, 0), "Buy": (30, 30)}


def test_where_a_window_of_rows_ends_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(jtl_rows, "WINDOW_ROWS", 37)
    monkeypatch.setattr(jtl_rows, "CONTEXT_ROWS", 6)
    for rows, expected in SCRIPTS.values():
        assert counts(tmp_path, as_csv(passes(rows))) == expected


@pytest.mark.parametrize("dropped", [(), ("URL",), ("dataType",), ("URL", "dataType", "IdleTime")])
def test_a_transaction_is_known_without_its_message(tmp_path, dropped):
    def script(at):
        socket = request(at + 500, 50, "socket", dataType="", URL="null")
        return [request(at, 100, "cart"), request(at + 101, 200, "pay"), transaction(at, 300), socket]

    text = as_csv(passes(script), without=("responseMessage", *dropped))
    assert counts(tmp_path, text) == {"cart": (30, 0), "pay": (30, 0), "socket": (30, 0)}


@pytest.mark.parametrize("order", [1, -1], ids=["the longest first", "the shortest first"])
def test_a_parallel_controllers_requests_all_count_and_are_one_users(tmp_path, order):
    rows = passes(lambda at: [request(at, 300, "a"), request(at, 200, "b"), request(at + 1, 100, "c")][::order])
    run = run_of(tmp_path, as_csv(rows))
    assert (run.requests.count, run.workload.users) == (90, 1)


@pytest.mark.parametrize("save", [as_csv, as_xml, without_header])
def test_a_failure_with_no_time_is_placed_by_its_neighbours(tmp_path, save):
    never_started = request(0, 0, "http://shop.test/ws", code="Sampler error", timeStamp=0)
    timed_from_1970 = never_started | {"elapsed": START_S * 1000}
    run = run_of(tmp_path, save([never_started, request(0, 500), timed_from_1970, request(500, 500)]))
    assert (run.requests.count, run.requests.failed, run.requests.latency.max_ms, run.load.window_s) == (4, 2, 500, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([request(0, 9, success="false"), request(5, 4, "home-1", 503)], "HTTP 503 on an embedded resource"),
        (
            [request(0, 9, success="false", responseMessage="Embedded resource download error:http://a/ code:404 m")],
            "HTTP 404 on an embedded resource",
        ),
        ([transaction(0, 9, code="")], "a step of the transaction failed"),
    ],
)
def test_a_failure_is_put_down_to_the_part_that_failed(tmp_path, rows, cause):
    assert [error.cause for error in run_of(tmp_path, as_csv(rows)).requests.errors] == [cause]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([request(0, 9), request(5, 4, "home-1", 404)], "1 sub-result"),
        ([request(0, 9), transaction(0, 9, success="false")], "1 transaction failed although no request did"),
    ],
)
def test_a_failure_that_no_request_shares_is_told(tmp_path, rows, warning):
    document = Folder(tmp_path, None).write("results.jtl", as_csv(rows)).result()
    assert warning in finding(document, "file_warning")["message"]


@pytest.mark.parametrize(
    ("groups", "users"),
    [
        (["gen-1.eu-My-Shop 1", "gen-2.eu-My-Shop 1", "gen-2.eu-Admin 2"], 6),
        (["Shop 1", "Shop 1", "Shop 1"], 9),
        (["Web-Shop 1", "App-Shop 2"], 3),
    ],
    ids=["named injectors", "joined files", "two groups of one injector"],
)
def test_users_add_up_over_injectors(tmp_path, groups, users):
    rows = [row for seed, group in enumerate(groups) for row in injector(seed, group=group)]
    run = run_of(tmp_path, as_csv(rows))
    assert (run.requests.count, run.workload.users) == (len(rows), users)


def test_injectors_that_were_merged_by_time_keep_their_requests_and_have_no_users(tmp_path):
    rows = sorted(injector(1) + injector(2), key=lambda row: row["timeStamp"])
    run = run_of(tmp_path, as_csv(rows))
    assert (run.requests.count, run.workload.users) == (len(rows), None)


@pytest.mark.parametrize(
    ("name", "extract"),
    [
        ("errors.jtl", lambda rows: as_xml(row for row in rows if row["success"] == "false")),
        ("steady/part2.csv.gz", lambda rows: gzip.compress(as_csv(rows[40:70], without=("URL",)).encode())),
        ("excel.csv", lambda rows: as_csv(row | {"label": "hÃ¶me"} for row in rows).encode("utf-16")),
    ],
)
def test_an_extract_of_a_log_adds_nothing(tmp_path, name, extract):
    rows = injector(1)
    folder = Folder(tmp_path, None).write("all.jtl", as_csv(rows))
    (folder.path / name).parent.mkdir(exist_ok=True)
    content = extract(rows)
    (folder.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    run = only_run(folder.path)
    assert (run.requests.count, run.workload.users) == (len(rows), 3)


def test_a_light_injector_is_no_extract_of_one_that_fills_every_millisecond(tmp_path):
    busy, light = ([request(at_ms, 1) for at_ms in times] for times in (range(2000), range(100, 1900, 10)))
    folder = Folder(tmp_path, None).write("busy.jtl", as_csv(busy)).write("light.jtl", as_csv(light))
    assert only_run(folder.path).requests.count == 2000 + 180


@pytest.mark.parametrize("save", [as_csv, as_xml])
def test_a_monitors_readings_are_no_requests_in_any_file(tmp_path, save):
    readings = passes(lambda at: [request(at, 20_000, "db CPU", "", "", 0, success="true", URL="null")], 10)
    folder = Folder(tmp_path, None).write("results.jtl", save(injector(1) + readings)).write("cpu.jtl", save(readings))
    assert only_run(folder.path).requests.count == len(injector(1))
    assert "unreadable_file" not in codes(result(folder.path))
    assert {sample.value for sample in read_file(folder.path / "cpu.jtl").readings[0].samples} == {0.2}


def test_reports_of_as_many_rows_each_find_their_own_log(tmp_path):
    folder = Folder(tmp_path, None)
    for day, took_ms in enumerate((100, 200)):
        folder.write(f"samples-{day}.csv", as_csv(request(day * 86_400_000 + n * 500, took_ms) for n in range(4)))
        lines = (f"{label},4,{took_ms},{took_ms},0%,2.5\n" for label in ("home", "TOTAL"))
        folder.write(f"totals-{day}.csv", "Label,# Samples,Average,Max,Error %,Throughput\n" + "".join(lines))
    assert [run.requests.mean_ms for run in folder.assess().measured.runs] == [100, 200]
