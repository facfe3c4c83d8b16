"""JMeter's reports, which say neither which run they are of nor how many users looped."""

import pytest
from support.sessions import Folder

from analysis import compare_sessions

HEADER = "Label,# Samples,Average,Median,90% Line,95% Line,99% Line,Min,Max,Error %,Throughput,Received KB/sec\n"


def side(path, per_s, mean_ms):
    folder = Folder(path, "")
    for repeat in range(3):
        ms, rate = mean_ms + repeat, per_s + repeat
        cells = f"{60 * rate},{ms},{ms},{2 * ms},{3 * ms},{4 * ms},1,900,0.000%,{rate}.0,1\n"
        folder.write(f"run{repeat + 1}.csv", f"{HEADER}home,{cells}TOTAL,{cells}")
    return path


@pytest.mark.parametrize(("per_s", "mean_ms", "is_a_gain"), [(200, 50, True), (200, 100, False), (200, 150, False)])
def test_more_throughput_counts_only_as_far_as_latency_fell(tmp_path, per_s, mean_ms, is_a_gain):
    root = tmp_path / "results"
    verdict = compare_sessions(side(root / "old", 100, 100), side(root / "new", per_s, mean_ms))
    assert (verdict.verdict == "better") == is_a_gain
    assert ("vus_differ" in [finding["code"] for finding in verdict.document["findings"]]) != is_a_gain
    assert (Folder(root, "").result()["experiment"]["best"] is not None) == is_a_gain


def test_a_runs_aggregate_and_summary_reports_are_one_run(tmp_path):
    row = "6000,100,{}0.000%,100.0,1\n"
    aggregate = HEADER + "".join(f"{label},{row.format('90,200,300,400,1,900,')}" for label in ("home", "TOTAL"))
    plain = "Label,# Samples,Average,Min,Max,Std. Dev.,Error %,Throughput,Received KB/sec\n"
    plain += "".join(f"{label},{row.format('1,900,12.5,')}" for label in ("home", "TOTAL"))
    (run,) = Folder(tmp_path, "").write("aggregate_a.csv", aggregate).write("summary_a.csv", plain).result()["runs"]
    assert (run["requests"]["count"], run["requests"]["p95_ms"]) == (6000, 300)


def test_half_the_throughput_at_one_latency_is_no_pass(tmp_path):
    old, new = side(tmp_path / "results/old", 200, 100), side(tmp_path / "results/new", 100, 100)
    assert compare_sessions(old, new).verdict == "cannot tell"
