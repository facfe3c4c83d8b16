import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import loadbook
from support.sessions import Folder

BAD = {"iterations": 500, "dropped": 500}


def test_verbose_has_the_summary_then_the_answers_then_the_runs(tmp_path):
    folder = Folder(
        tmp_path / "금요일 test", "load: {rate: 100, duration: 10s, accepted: orders_ok}\npool: {name: Main}\n"
    )
    folder.run("w1", grows_kib=1000).run("m1", grows_kib=1000)
    done = loadbook("check", folder.path, "--set", "disk.usable=1Gi", "--verbose")
    assert (done.returncode, done.stderr) == (0, "")
    opening, answers, table, *_ = (" ".join(part.split()) for part in done.stdout.split("\n\n"))
    assert opening.startswith("금요일 test · 1 run and 1 warm-up · k6 · 15 January 2027 Pass: ")
    assert "Pool The pool of 10" in answers and "Capacity " not in answers.partition("Pool ")[0]
    assert table == (
        "run role verdict accepted dropped p95 ms pool hold ms capacity/s "
        "w1 warmup valid, passed 1,000 0 100 10 25 400 m1 measured valid, passed 1,000 0 100 10 25 400"
    )


def test_a_column_that_no_run_has_is_left_out(tmp_path):
    requests = {
        "http_reqs": {"count": 1000, "rate": 80},
        "http_req_failed": {"passes": 5, "fails": 995, "value": 0.005},
    }
    done = loadbook("check", Folder(tmp_path).run("m1", hold_ms=None, **requests).path, "--verbose")
    assert " ".join(done.stdout.split("\n\n")[2].split()) == (
        "run role verdict accepted dropped req/s p95 ms failed m1 measured valid, passed 1,000 0 100 100 0.5%"
    )


@pytest.mark.parametrize(
    ("k6", "settings", "code", "tag"),
    [({}, [], 0, None), (BAD, [], 1, "failure"), ({}, ["--set", "thresholds.nothing=count<1"], 3, "error")],
)
def test_exit_code_json_and_junit_agree(tmp_path, k6, settings, code, tag):
    folder = Folder(tmp_path / "s").run("w1", **BAD).run("<m&1>\x07", **k6)
    done = loadbook("check", folder.path, "--json", "--junit", tmp_path / "out/junit.xml", *settings)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (code, {0: "pass", 1: "fail", 3: "unknown"}[code])
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    outcomes = {(case.get("classname"), case.get("name")): case[0].tag if len(case) else None for case in suite}
    assert (outcomes["session", "verdict"], outcomes["run.w1", "max_dropped"]) == (tag, "skipped")
    assert outcomes["run.<m&1>", "nothing count<1" if settings else "max_dropped"] == tag
    assert (int(suite.get("tests")), int(suite.get("failures")) + int(suite.get("errors"))) == (
        len(suite),
        2 if tag else 0,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone"], "gone does not exist"),
        (["."], "No run was found"),
        ([".", "--manifest", "no.yml"], "Cannot read the manifest no.yml"),
    ],
)
def test_bad_input_exits_2_with_the_cause(arguments, cause):
    done = loadbook("check", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_check_imports_no_kernel_or_chart_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "analysis", "check", Folder(tmp_path).run("m1").path]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "analysis.measures.pool" in imported
    assert not imported & {"altair", "matplotlib", "nbformat", "httpx"}
