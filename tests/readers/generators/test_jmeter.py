"""JMeter, on small logs whose right values can be counted by hand."""

import json

import pytest
from support.sessions import START_S, Folder, codes, finding

from analysis.readers.raw import blocks

HEADER = (
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,failureMessage,bytes,"
    "sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n"
)
TRANSACTION = '"Number of samples in transaction : 2, number of failing samples : 0"'
START_MS = START_S * 1000


def row(at_ms, took_ms, label="home", code=200, message="OK", *, thread=1, users=1, failure="", url="http://a/"):
    ok, kind = str(code == 200 and not failure).lower(), "" if url == "null" else "text"
    cells = (START_MS + at_ms, took_ms, label, code, message, f"Shop 1-{thread}", kind, ok, failure, 2048, 10)
    return ",".join(map(str, (*cells, users, users, url, 1, 0, 0))) + "\n"


def looping(users, from_s, to_s, took_ms=100):
    """Each thread sends as soon as it has its reply. The last row is of the one thread that is left."""
    starts_ms = range(from_s * 1000, to_s * 1000, took_ms)
    rows = [row(at_ms, took_ms, thread=n, users=users) for at_ms in starts_ms for n in range(users)]
    return "".join(rows) + row(to_s * 1000, 1, users=1)


def runs(tmp_path, content, name="results.jtl", manifest=None):
    return Folder(tmp_path, manifest).write(name, content).assess().measured.runs


def counts(run):
    return {one.name: one.count for one in run.requests.endpoints}


NESTED = (
    row(0, 300, "login")
    + row(0, 100, "login-0")
    + row(5, 50, "cart", thread=2)
    + row(100, 200, "login-1")
    + row(300, 40, "pay-0")
    + row(0, 340, "pay", message=TRANSACTION, url="null")
    + row(400, 90, "pay", message=TRANSACTION, url="null")
    + row(400, 90, "pay-0")
    + row(500, 20, "login-1")
    + row(0, 9000, "cut off", message="", url="null")
)


@pytest.mark.parametrize("block_bytes", [2**20, 360])
def test_a_request_counts_once_whatever_surrounds_it(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    (run,) = runs(tmp_path, HEADER + NESTED)
    assert counts(run) == {"login": 1, "cart": 1, "pay-0": 2, "login-1": 1}
    assert (run.requests.mean_ms, run.load.window_s) == (100, pytest.approx(0.52))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.removeprefix(HEADER),
        lambda text: text.replace(",", "\t"),
        lambda text: "sep=;\n" + text.replace(",", ";").replace("true", "WAHR").replace("false", "FALSCH"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(",1200,", ',"1,200",').replace("\n", "\n,,,\n").rstrip(",\n"),
        lambda text: text.replace(",Busy,", ',"Busy,\n1800000000000 ""x""\n",'),
    ],
)
def test_a_log_saved_another_way_reads_the_same(tmp_path, resave):
    text = HEADER + row(0, 1200) + row(1200, 300, code=503, message="Busy") + row(1500, 300)
    (run,) = runs(tmp_path, resave(text))
    assert (run.requests.count, run.requests.failed, run.requests.mean_ms, run.workload.users) == (3, 1, 600, 1)


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    document = Folder(tmp_path, None).write("a.csv", HEADER + row(0, 5).replace(str(START_MS), "1.8E+12")).result()
    assert "a spreadsheet has rounded" in finding(document, "unreadable_file")["message"]


def test_a_cut_log_gives_what_it_holds_and_does_not_pass(tmp_path):
    document = Folder(tmp_path, None).write("a.jtl", HEADER + row(0, 5) + row(5, 5) + row(10, 5)[:40]).result()
    assert (document["runs"][0]["load"]["accepted"], document["verdict"]) == (2, "unknown")
    assert "as when JMeter is killed. Read 2 samples" in finding(document, "file_warning")["message"]


def test_errors_are_told_without_any_of_the_reply(tmp_path):
    text = HEADER + row(0, 5, code=503, message="s3cr3t") + row(5, 5, failure="received: s3cr3t")
    text += row(10, 5, code="Non HTTP response code: java.net.SocketTimeoutException", url="http://a/?k=s3cr3t")
    (run,) = runs(tmp_path, text)
    assert {error.cause for error in run.requests.errors} == {"503", "an assertion failed", "SocketTimeoutException"}
    assert b"s3cr3t" not in run.evidence.raw[0].parquet.read_bytes()


def test_stages_of_threads_give_a_capacity(tmp_path):
    stages = [(1, 100), (2, 100), (4, 200), (8, 400)]
    text = "".join(looping(users, 20 * n, 20 * n + 20, ms) for n, (users, ms) in enumerate(stages))
    document = Folder(tmp_path, None).write("steps.jtl", HEADER + text).result()
    assert (document["capacity"]["held"], document["capacity"]["broke"], document["verdict"]) == (2, 4, "pass")
    assert "k6" not in str(document)


def test_runs_appended_to_one_file_are_several_unless_the_manifest_says_not(tmp_path):
    text = HEADER + looping(2, 0, 12) + looping(4, 16, 28) + looping(6, 900, 912)
    found = [(run.id, run.requests.count, run.workload.users) for run in runs(tmp_path / "a", text)]
    assert found == [("run1", 241, 2), ("run2", 481, 4), ("run3", 721, 6)]
    (whole,) = runs(tmp_path / "b", text, manifest="runs: [{id: all, files: [results.jtl]}]")
    assert whole.requests.count == 1443


@pytest.mark.parametrize(
    "text",
    [
        looping(4, 0, 12) + row(12_000, 90_000, users=4) + looping(4, 102, 114),
        "".join(row(n * 120_000 + step * 100, 100) for n in range(5) for step in range(3)),
    ],
    ids=["a stall", "pacing"],
)
def test_a_silence_within_a_run_does_not_part_it(tmp_path, text):
    assert len(runs(tmp_path, HEADER + text)) == 1


def test_stamps_that_are_ends_are_told_by_a_threads_overlaps(tmp_path):
    ends_ms = [(n * 1000 + end_ms, ms) for n in range(20) for end_ms, ms in ((900, 900), (1000, 100))]
    (run,) = runs(tmp_path, HEADER + "".join(row(*one) for one in ends_ms))
    assert run.evidence.load_span_s == pytest.approx((START_S, START_S + 20), abs=0.001)


def test_dates_without_a_zone_are_read_in_the_manifests(tmp_path):
    text = HEADER + row(0, 500).replace(str(START_MS), "2027/01/15 17:00:00.000")
    assert Folder(tmp_path / "a", None).write("a.jtl", text).assess().session.zoneless
    (run,) = runs(tmp_path / "b", text, manifest="timezone: Asia/Seoul")
    assert run.evidence.started_s == START_S


def element(at_ms, took_ms, label, inner="", message="OK"):
    attributes = f't="{took_ms}" ts="{START_MS + at_ms}" s="true" lb="{label}" rc="200" rm="{message}" na="3"'
    return f"<httpSample {attributes}>{inner}</httpSample>\n"


def test_xml_counts_what_lies_in_transactions_and_not_in_requests(tmp_path):
    login = element(0, 30, "login", element(0, 10, "redirect") + "<responseData>s3cr3t &#x0;</responseData>")
    text = '<?xml version="1.0"?>\n<testResults version="1.2">\n'
    text += element(0, 80, "visit", login + element(30, 50, "cart"), TRANSACTION.strip('"')) + "</testResults>\n"
    folder = Folder(tmp_path, None).write("results.xml", text)
    (run,) = folder.assess().measured.runs
    assert (counts(run), run.workload.users, run.load.passed) == ({"cart": 1, "login": 1}, 3, True)
    assert "s3cr3t" not in str(folder.result())


def test_xml_entities_are_never_expanded(tmp_path):
    text = f'<?xml version="1.0"?>\n<!DOCTYPE a [<!ENTITY x "boom">]>\n<testResults>{element(0, 5, "&x;")}\n'
    document = Folder(tmp_path, None).write("a.jtl", text).result()
    assert "declares a DOCTYPE" in finding(document, "unreadable_file")["message"]
    assert "boom" not in str(document)


def test_a_dashboard_in_its_own_folder_and_the_summariser_are_of_the_logs_run(tmp_path):
    stats = {name: {"transaction": name, "sampleCount": 10} for name in ("Total", "all")}
    folder = Folder(tmp_path, None).write("r1.jtl", HEADER + NESTED).write("out1/statistics.json", json.dumps(stats))
    folder.write("jmeter.log", "summary =      5 in 00:00:01 =    9.6/s Avg:   100 Min: 20 Max: 300 Err: 0 (0.00%)\n")
    document = folder.result()
    assert [(run["id"], run["load"]["accepted"]) for run in document["runs"]] == [("r1", 5)]
    assert "outputs_disagree" not in codes(document)


def test_the_summariser_gives_each_runs_last_total(tmp_path):
    def line(sign, count, seconds, active=None):
        threads = "" if active is None else f" Active: {active} Started: 5 Finished: {5 - active}"
        times = "Avg:    20 Min:     1 Max:    90 Err:     0 (0.00%)"
        return f"summary {sign} {count:6} in 00:00:{seconds} = {count / seconds:6.1f}/s {times}{threads}\n"

    text = line("+", 200, 20, 5) + line("+", 100, 10, 0) + line("=", 300, 30)
    text += (
        line("+", 400, 20, 5) + line("+", 300, 15, 5) + line("=", 700, 35) + line("+", 200, 10, 0) + line("=", 900, 45)
    )
    found = [(run.requests.count, run.requests.per_s, run.workload.users) for run in runs(tmp_path, text, "out.txt")]
    assert found == [(300, 10, 5), (900, 20, 5)]


def test_the_aggregate_report_gives_failures_from_their_share(tmp_path):
    text = "Label,# Samples,Average,95% Line,Error %,Throughput\n"
    text += "home,200,15,40,2.500%,.50000\nTOTAL,200,15,40,2.500%,.50000\n"
    (run,) = runs(tmp_path, text, "aggregate.csv")
    assert (run.requests.failed, run.requests.p95_ms, run.load.window_s, counts(run)) == (5, 40, 400, {"home": 200})


def test_a_log_with_bare_carriage_returns_is_read(tmp_path):
    (run,) = runs(tmp_path, (HEADER + row(0, 10) + row(10, 30)).replace("\n", "\r").encode())
    assert (run.requests.count, run.requests.mean_ms) == (2, 20)


@pytest.mark.parametrize("users", [2, 3])
def test_unnamed_threads_that_keep_step_are_not_each_others_sub_results(tmp_path, users):
    rows = [f"{START_MS + 100 * n},50,home,200,true\n" for n in range(10) for _ in range(users)]
    (run,) = runs(tmp_path, "timeStamp,elapsed,label,responseCode,success\n" + "".join(rows))
    assert counts(run) == {"home": 10 * users}
