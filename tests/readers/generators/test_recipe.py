"""The recipe of docs/contributing.md: a tool that prints totals and logs each request is one module and one row."""

import re
from functools import partial

import pytest
from support.raw import START_S
from support.sessions import Folder

from analysis.readers.generators import request_log, tally
from analysis.readers.generators.generator import Generator
from analysis.readers.generators.registry import GENERATORS
from analysis.readers.generators.report import Endpoint, Latency, Open, Plan
from analysis.readers.generators.request_log import Request

TOTALS = "Toy at 2/s for 2s: 4 requests, 1 failed, max 40.5, p50 25.5, p97.5 39.75\n"
LOG = "toy-log\n" + "".join(f"{START_S + n / 2},{10 * n}.5,{503 if n == 4 else 200}\n" for n in range(1, 5))


def read_totals(output):
    if not output.text.startswith("Toy at"):
        return []
    rate_per_s, duration_s, count, failed, max_ms, *timed = map(float, re.findall(r"[\d.]+", output.text))
    whole = Endpoint("", count, failed, Latency(max_ms=max_ms))
    facts = {"arrivals": 1, "planned_rate_per_s": rate_per_s, "planned_duration_s": duration_s}
    percentiles_ms = dict(zip(timed[::2], timed[1::2], strict=True))
    return [tally.reading("toy-totals", whole, percentiles_ms=percentiles_ms, facts=facts)]


def parse_line(line):
    if line == "toy-log":
        return None
    end_s, took_ms, status = line.split(",")
    return Request(float(end_s) * 1000, float(took_ms), ok=status == "200", name="/buy", status=status)


TOY = Generator(
    name="Toy",
    formats=("toy-log", "toy-totals"),
    noise_words=("toy",),
    marks=partial(tally.marks, "Toy"),
    report=partial(tally.report, "Toy"),
    log_readers=(read_totals,),
    raw=request_log.line_by_line(lambda head: "toy-log" if head.startswith(b"toy-log") else None, parse_line),
)


@pytest.fixture
def folder(tmp_path):
    GENERATORS.append(TOY)
    yield Folder(tmp_path, None)
    GENERATORS.remove(TOY)


def test_totals_keep_the_tools_own_percentiles_and_invent_no_other(folder):
    (run,) = folder.write("m1.txt", TOTALS).assess().session.runs
    assert run.report.metrics[tally.TIME, ()] == {"max": 40.5, "med": 25.5, "p(97.5)": 39.75}
    assert (run.report.workload, run.report.plan) == (Open(), Plan(2, 2))
    (entry,) = folder.result("thresholds.response_time=p(97.5)<39")["runs"]
    assert entry["thresholds"][0]["passed"] is False


def test_a_log_and_its_totals_are_one_run_with_exact_times(folder):
    (run,) = folder.write("m1/out.txt", TOTALS).write("m1/out.log", LOG).result()["runs"]
    assert (run["requests"]["count"], run["requests"]["failed"], run["requests"]["mean_ms"]) == (4, 1, 25.5)
    assert run["requests"]["p95_ms"] == pytest.approx(39)
    assert [(endpoint["name"], endpoint["count"]) for endpoint in run["endpoints"]] == [("/buy", 4)]


def test_a_damaged_line_is_left_out_and_reported(folder):
    document = folder.write("m1.log", LOG + "oops\n").result()
    assert document["runs"][0]["requests"]["count"] == 4
    assert "1 damaged line" in str(document)


@pytest.mark.parametrize("tool", ["Toy", "JMeter"])
def test_a_run_with_no_result_names_only_what_its_session_shows(folder, tool):
    jtl = f"timeStamp,elapsed,label,success\n{START_S * 1000},10,buy,true\n"
    folder.write("m1/out.txt", TOTALS if tool == "Toy" else jtl)
    folder.write("m2/times.tsv", f"start\t{START_S + 60}\nend\t{START_S + 70}\nexit_code\t99\n")
    lost = folder.write("session.yml", "runs: [{id: m1, files: [m1]}, {id: m2, files: [m2]}]").result()["runs"][1]
    assert f"there is no {tool} result" in str(lost)
    assert not re.search("k6|Hikari|MySQL|SHOW|thresholds were crossed", str(lost))
