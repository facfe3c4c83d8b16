"""A load generator is one module and one registration. This file is the module of a toy one."""

import pytest
from support.sessions import PLAN, Folder, missing, summary

from analysis.readers.generators.generator import Execution, Generator, Mark, merged_metrics, metrics_of
from analysis.readers.generators.registry import GENERATORS, K6, blank_report
from analysis.readers.generators.report import LoadReport, Open, Requests, Users
from analysis.readers.sample import RUN_FACTS, Reading, Sample


def read_log(output):
    if not output.text.startswith("TOY "):
        return []
    rows = map(str.split, output.lines[1:])
    samples = tuple(Sample(metric, stat, {}, None, float(value)) for metric, stat, value in rows)
    return [Reading(f"toy-{output.lines[0].split()[1]}", samples)]


def report(execution):
    metrics = merged_metrics(execution)
    return LoadReport(tool="Toy", completed=metrics["laps", ()]["count"], metrics=metrics, latency_metric="lap_ms")


TOY = Generator(
    name="Toy",
    formats=("toy-exact", "toy-rounded"),
    noise_words=("toy",),
    marks=lambda reading: {"laps": Mark(metrics_of(reading)["laps", ()]["count"])},
    report=report,
    log_readers=(read_log,),
)


@pytest.fixture
def toy():
    GENERATORS.append(TOY)
    yield lambda laps, kind="exact", median_ms=12.5: f"TOY {kind}\nlaps count {laps}\nlap_ms med {median_ms}\n"
    GENERATORS.remove(TOY)


@pytest.mark.parametrize(
    ("manifest", "laps", "verdict", "reason"),
    [
        (PLAN, 990, "pass", "completed 990 of the 1,000 planned"),
        (PLAN, 989, "fail", "stopped short: 1.1% of the 1,000 planned never finished"),
        (None, 990, "pass", "completed 990 iterations"),
    ],
)
def test_a_generator_that_counts_no_drops_is_judged_by_the_plan_alone(tmp_path, toy, manifest, laps, verdict, reason):
    document = Folder(tmp_path, manifest).write("toy-m1.txt", toy(laps)).result("load.accepted=iterations")
    (run,) = document["runs"]
    assert (run["id"], document["verdict"], run["load"]["iterations"]) == ("m1", verdict, laps)
    assert run["reason"].startswith(reason)
    assert run["load"]["dropped"] is None
    assert missing(run, "load.dropped") == ("absent", "Toy counts no dropped iterations")
    assert "dropped nothing" not in str(document)
    assert "k6" not in str(document)


def test_its_outputs_of_one_execution_are_one_run_with_the_most_exact_figures(tmp_path, toy):
    folder = Folder(tmp_path).write("a.txt", toy(1000, "rounded", 13)).write("b.txt", toy(1000))
    (run,) = folder.result("thresholds.lap_ms=med<13")["runs"]
    assert (run["load"]["latency_median_ms"], run["thresholds"][0]["passed"]) == (12.5, True)


def test_a_counter_that_it_leaves_out_is_unknown(tmp_path, toy):
    folder = Folder(tmp_path).write("m1.txt", toy(1000)).write("m2.json", summary(accepted=990))
    assert [run["load"]["accepted"] for run in folder.result("load.accepted=orders_ok")["runs"]] == [None, 990]


def test_k6_reports_in_neutral_terms(tmp_path):
    gauges = {"vus": {"value": 1, "min": 1, "max": 7}, "vus_max": {"value": 9, "min": 9, "max": 9}}
    failed = {"passes": 20, "fails": 1980, "value": 0.01}
    folder = Folder(tmp_path).run("m1", http_reqs={"count": 2000, "rate": 1}, http_req_failed=failed, **gauges)
    (run,) = folder.assess().session.runs
    assert (run.report.completed, run.report.dropped, run.report.counters) == (1000, 0, {"orders_ok": 1000})
    assert (run.report.requests, run.report.users) == (Requests(2000, 20, 0.01), Users(7, 9))
    assert (run.report.latency.median_ms, run.report.workload, run.workload) == (50, None, Open())


@pytest.mark.parametrize(("other_s", "plan"), [(60, (200, 60)), (30, (150, 60))])
def test_k6s_instances_plan_as_many_iterations_together_as_apart(other_s, plan):
    def banner(duration_s):
        labels = {"scenario": "buy", "executor": "constant-arrival-rate"}
        facts = {"planned_rate_per_s": 100.0, "planned_duration_s": float(duration_s)}
        return Reading("k6-console", tuple(Sample(RUN_FACTS, stat, labels, None, facts[stat]) for stat in facts))

    assert K6.report(Execution([[banner(60)], [banner(other_s)]])).plan[:2] == plan


@pytest.mark.parametrize(
    ("code", "state"),
    [(0, "finished"), (101, "finished"), (99, "thresholds_failed"), (110, "marked_failed"), (137, "aborted")],
)
def test_k6s_exit_code_becomes_an_ending(code, state):
    assert blank_report(K6, code).ending.state == state


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("./run.sh: line 110: k6: command not found\n", "k6: command not found"),
        ("Starting the test\n./run.sh: 4: k6: not found\n", "k6: not found"),
        ("zsh: command not found: k6\n", "command not found: k6"),
        (
            "'k6' is not recognized as an internal or external command,\r\noperable program or batch file.\r\n",
            "'k6' is not recognized",
        ),
    ],
)
def test_a_run_whose_tool_was_never_found_says_so(tmp_path, printed, cause):
    folder = Folder(tmp_path, "runs: [{id: m1, files: [m1]}, {id: m2, files: [m2]}]").write("m1/k6.json", summary())
    folder.write("m2/SUMMARY.md", "# Done\n").write("m2/health.json", '{"up": true}').write("m2/k6_output.txt", printed)
    lost = folder.assess().session.runs[1].report_gap
    assert lost.sources == ("m2/k6_output.txt",)
    assert f"says `{cause}`" in str(lost)
