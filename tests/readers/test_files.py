"""What holds for every file: nothing raises, leaks or shrinks silently."""

import gzip
import json
import os
from hashlib import sha256

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import LAB_ORDERS, ONE_SPREADSHEET
from support.readings import FIXTURES, only

from analysis.readers import describe, read_file
from analysis.readers.formats import read_text
from analysis.readers.output import Output
from analysis.readers.parsing import limits
from analysis.readers.sample import RUN_FACTS

SMALL = sorted(FIXTURES.glob("[a-z]*")) + [
    LAB_ORDERS / "m1" / name
    for name in ("app-after.prom", "binlogs-after.tsv", "du-after.txt", "times.tsv", "summary.json")
]
ALL = [*SMALL, LAB_ORDERS / "m1" / "outbox-drain.tsv", ONE_SPREADSHEET / "runs.csv"]
# A list cut between two rows is a shorter list, and nothing in it can show that.
ROW_COUNTS = ("mysql.threads", "postgres.sessions_seen", "db.statements_listed")
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)


def figures(readings):
    return {(s.metric, s.stat, s.time, s.value) for reading in readings for s in reading.samples}


@pytest.mark.parametrize("path", ALL, ids=lambda path: path.name)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.rstrip("\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(f"\n\n{text}\n\n".encode()),
    ],
    ids=["no last line end", "Notepad", "PowerShell", "gzip and empty lines"],
)
def test_saving_a_file_another_way_changes_no_figure(read, path, resave):
    found = read(resave(path.read_text(encoding="utf-8")))
    assert found.state == "read", found.reason
    assert figures(found.readings) == figures(read_file(path).readings)


@pytest.mark.parametrize("path", SMALL, ids=lambda path: path.name)
def test_a_cut_anywhere_never_changes_a_value_silently(path):
    text = path.read_text(encoding="utf-8")
    whole = figures(read_text(Output(text)))
    whole |= {(metric, stat, None, value) for metric, stat, _, value in whole if metric.startswith("postgres.")}
    for length in range(1, len(text), 1 + len(text) // 700):
        quiet = [r for r in read_text(Output(text[:length])) if not r.problem and not r.warnings]
        changed = {f for f in figures(quiet) - whole if f[3] is not None and not f[0].startswith(ROW_COUNTS)}
        assert not changed, text[:length][-80:]
        for reading in quiet:
            if reading.format.startswith("k6-"):
                assert {f for f in whole - figures([reading]) if f[0] != RUN_FACTS} == set(), text[:length][-80:]


@with_files
@given(st.sampled_from(ALL), st.data())
def test_damage_never_raises(read, path, data):
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.integers(start, min(len(content), start + 40)))
    filler = data.draw(st.binary(max_size=6) | st.sampled_from([b"\n", b"null", b"[]", b"9" * 400, b"1e999", b'"']))
    found = read(content[:start] + filler + content[end:])
    if found.state == "read":
        json.dumps(describe.as_document(found.readings), allow_nan=False)
    else:
        assert found.reason
        assert "made a reader fail" not in found.reason


def test_the_digest_is_of_the_bytes_alone(saved):
    path = saved("Uptime\t5\n")
    os.utime(path, (0, 0))
    assert read_file(path).digest == sha256(b"Uptime\t5\n").hexdigest()


@pytest.mark.parametrize("content", [b"", b" \n", b"\xef\xbb\xbf", b"\xff\xfe", gzip.compress(b"", mtime=0)])
def test_an_empty_file(read, content):
    found = read(content)
    assert (found.state, found.reason) == ("unreadable", "is empty")


def test_a_cut_gzip_file(read):
    assert "cut short" in read(gzip.compress((FIXTURES / "k6-old.txt").read_bytes())[:-20]).reason


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("README.md", (FIXTURES / "df.txt").read_text()),
        ("run", "#!/bin/sh\nstart=$(date +%s)\nk6 run orders.js\ndu -sk /data > du.txt\n"),
        (
            "notes.txt",
            "We ran 3 tests, all at 150 orders/s.\nThe pool held 10, the disk 1 GiB.\nGood, mostly.\n",
        ),
        (
            "result.json",
            '{"format": 1, "verdict": "pass", "runs": [{"id": "m1", "load": {"iterations": 5}}]}',
        ),
        ("index.html", "<!doctype html>\n<title>Checkout</title>\n<pre>data_sent.....: 1 kB 1 kB/s</pre>\n"),
        ("runs.parquet", b"PAR1\x15\x04\x15"),
        ("core", bytes(range(256)) * 9),
    ],
)
def test_what_is_not_evidence_is_unknown(read, name, content):
    assert read(content, name).state == "unknown"


def test_what_cannot_be_opened(tmp_path):
    assert read_file(tmp_path / "gone").reason.startswith("cannot be opened")
    assert read_file(tmp_path).state == "unknown"


def test_a_gzip_file_past_the_limit_is_refused_or_if_stray_unused(read):
    def packed(line):
        return gzip.compress(line * (2**20 // len(line) + 1)) * (limits.FILE_BYTES // 2**20 + 1)

    scrape, stray = read(packed(b'jobs_total{a="b"} 1\n')), read(packed(b"all is well\n"))
    assert (scrape.state, stray.state) == ("unreadable", "unknown")
    assert "the limit of 64 MiB" in scrape.reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"metrics":' * 100_000, "nested too deeply"),
        ("Uptime\t5\n" + "\n" * limits.LINES, "lines"),
        ("# heading\n" * (limits.HEADINGS + 1), "headings"),
        ("a,b,c,d,e\n" + "1,2,3,4,5\n" * (limits.CELLS // 4), "cells"),
    ],
    ids=["nesting", "lines", "headings", "cells"],
)
def test_the_other_limits(read, content, cause):
    found = read(content)
    assert found.state != "read"
    assert cause in found.reason


URL = "https://ann:hunter2@shop.test/pay?token=hunter2&a=1,hunter2"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(
            {
                "setup_data": {"token": "hunter2"},
                "metrics": {
                    "iterations": {"count": 1},
                    f"http_reqs{{url:{URL}}}": {"thresholds": {"count>0": False}},
                },
            }
        ),
        (FIXTURES / "k6-full.txt").read_text(encoding="utf-8").replace("pay now", URL),
        f'hits_total{{uri="{URL}",db="mysql://db/x;password=hunter2",sql="SELECT \'hunter2\'"}} 1\n',
        json.dumps({"query": f'up{{u="{URL}"}}', "data": {"resultType": "vector", "result": []}}),
        "log_bin\tON\nreport_password\thunter2\ninit_connect\tDO 'hunter2'\nwsrep_sst_auth\thunter2\n",
        f"start\t1772359200\nbase_url\t{URL}\napi_token\thunter2\n",
        f"run\turl\ttoken\tn\na\t{URL}\thunter2\t1\n",
        f"loadbook: step failed: no answer from {URL}\n",
        *((FIXTURES / name).read_text() for name in ("k6-machine-readable.json", "processlist.tsv", "hikari.log")),
    ],
    ids=range(11),
)
def test_secrets_stay_in_the_file(read, content):
    found = read(content)
    assert found.readings
    shown = found.reason or describe.as_text(found.readings) + str(describe.as_document(found.readings))
    assert "hunter2" not in shown


def test_counters_that_differed_only_by_a_secret_are_added(read):
    reading = only(read('hits_total{uri="/pay?id=1"} 2\nhits_total{uri="/pay?id=2"} 3\n'))
    assert [(sample.labels, sample.value) for sample in reading.samples] == [({"uri": "/pay"}, 5)]


@pytest.mark.parametrize(("above", "state"), [("Load test,,\n,,\n", "bulk"), ("The samples look so:\n\n", "unknown")])
def test_raw_samples_may_have_a_title_but_a_note_that_quotes_them_is_none(tmp_path, above, state):
    (path := tmp_path / "README.txt").write_text(f"{above}metric_name,timestamp,metric_value\nvus,1800000000,1\n")
    assert read_file(path).state == state
