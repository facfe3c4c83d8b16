"""Locust, on what 2.48 wrote against four connections held 100 ms each, which carry at most 40 requests a second."""

import openpyxl
import pytest
from support import ROOT
from support.sessions import Folder, assessed, codes, copied, finding, missing, result

from analysis.measures.steps import steps_of

RECORDED = ROOT / "tests" / "fixtures" / "generators" / "locust"
HISTORY = "Timestamp,User Count,Type,Name,95%,Total Request Count,Total Failure Count,Total Average Response Time\n"
STATS = "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s,95%\n"


def history(*rows):
    """From (second, users, requests, mean_ms)."""
    return HISTORY + "".join(f"{1_800_000_000 + s},{users},,Aggregated,9,{n},0,{ms}\n" for s, users, n, ms in rows)


def only_run(folder):
    (run,) = assessed(folder).measured.runs
    return run


@pytest.mark.parametrize(
    "without", [(), ("*.csv",), ("*.txt",)], ids=["all outputs", "the console alone", "the tables alone"]
)
def test_a_runs_outputs_are_one_run_with_its_endpoints_and_errors(tmp_path, without):
    folder = copied(RECORDED / "pay", tmp_path / "pay", *without)
    seen, document = only_run(folder).requests, result(folder)
    assert (seen.count, seen.failed, seen.p95_ms, seen.per_s) == (104, 6, 150, pytest.approx(24.84, abs=0.01))
    assert [(one.name, one.count, one.p95_ms) for one in seen.endpoints] == [
        ("GET /items", 74, 180),
        ("GET /pay", 30, 120),
    ]
    assert [error[:3] for error in seen.errors] == [("GET /pay", "503", 6)]
    assert (document["verdict"], document["runs"][0]["workload"]["users"]) == ("fail", 3)
    assert not {"outputs_disagree", "unreadable_file"} & set(codes(document))
    assert "s3cr3t" not in str(document)
    assert "k6" not in str(document)


def test_the_json_gives_the_percentiles_that_locust_itself_works_out(tmp_path):
    exported = only_run(copied(RECORDED / "json", tmp_path / "a", "*.csv")).requests
    stated = only_run(copied(RECORDED / "json", tmp_path / "b", "*.json")).requests
    assert (exported.count, exported.failed) == (stated.count, stated.failed) == (91, 11)
    assert list(exported.latency) == pytest.approx(list(stated.latency), abs=1)
    assert exported.per_s == pytest.approx(stated.per_s, rel=0.03)


def test_a_healthy_run_passes_with_its_drops_unknown():
    document = result(RECORDED / "steps")
    assert document["verdict"] == "pass"
    assert missing(document["runs"][0], "load.dropped") == ("absent", "Locust counts no dropped requests")


@pytest.mark.parametrize("recording", ["steps", "full"])
def test_stages_come_from_the_history_and_obey_littles_law(recording):
    steps = steps_of(only_run(RECORDED / recording))
    assert [step.load for step in steps] == [1, 2, 4, 8, 16]
    for step in steps:
        assert step.requests_per_s * step.mean_ms / 1000 == pytest.approx(step.load, rel=0.1)
        assert (step.p95_ms is None) == (recording == "steps")  # running percentiles say nothing of a stage


@pytest.mark.parametrize("recording", ["steps", "full"])
def test_capacity_is_where_throughput_stops_following_the_users(recording):
    capacity = result(RECORDED / recording)["capacity"]
    assert (capacity["held"], capacity["broke"]) == (4, 8)


def test_its_throughput_is_told_in_requests():
    answer = result(RECORDED / "full")["answers"]["capacity"]
    assert "requests/s" in answer and "iteration" not in answer


def test_a_limit_on_p95_is_not_met_by_a_history_that_lacks_it():
    assert result(RECORDED / "steps", "objective.p95=300ms")["capacity"]["held"] is None
    assert result(RECORDED / "full", "objective.p95=300ms")["capacity"]["held"] == 8


def test_a_second_is_the_difference_of_totals_and_a_skipped_stamp_is_no_dip(tmp_path):
    Folder(tmp_path, None).write("h.csv", history((0, 1, 0, 0), (1, 1, 100, 10), (3, 1, 150, 20), (4, 1, 200, 20)))
    steps = only_run(tmp_path).requests.course.steps
    assert [(step.requests, step.latency.mean_ms) for step in steps] == [(100, 10), (50, 40), (50, 20)]


def test_only_what_follows_a_reset_counts():
    seen = only_run(RECORDED / "reset").requests
    assert (seen.count, [step.users for step in seen.course.steps]) == (125, [4, 4, 4])


def test_runs_are_named_by_their_prefix_and_empty_failures_make_no_copies(tmp_path):
    folder = Folder(tmp_path, None)
    for name, count in (("u10", 100), ("u20", 200)):
        folder.write(f"{name}_stats.csv", f"{STATS},Aggregated,{count},0,10,10,20\n")
        folder.write(f"{name}_stats_history.csv", history((0, 1, 0, 0), (1, 1, count - 10, 10)))
        folder.write(f"{name}_failures.csv", "Method,Name,Error,Occurrences\n")
        folder.write(f"{name}_exceptions.csv", "Count,Message,Traceback,Nodes\n")
    document = folder.result()
    assert [(run["id"], run["load"]["accepted"]) for run in document["runs"]] == [("u10", 100), ("u20", 200)]
    assert "duplicate_result" not in codes(document)


def test_tasks_that_threw_are_a_finding(tmp_path):
    folder = Folder(tmp_path, None).write("a_stats.csv", f"{STATS},Aggregated,100,0,10,10,20\n")
    folder.write("a_exceptions.csv", 'Count,Message,Traceback,Nodes\n40,no cart,"  File x\n  line 2",local\n')
    assert "40 requests never went out" in finding(folder.result(), "requests_not_sent")["message"]


def test_statistics_cut_before_their_total_are_unreadable(tmp_path):
    document = Folder(tmp_path, None).write("a_stats.csv", f"{STATS}GET,/,100,0,10,10,20\n").result()
    assert document["verdict"] == "unknown"
    assert "it has no row Aggregated" in finding(document, "unreadable_file")["message"]


def test_statistics_saved_as_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for cells in (STATS.strip().split(","), [None, "Aggregated", 1200, 3, 10.125, 40, 20]):
        book.active.append(cells)
    book.save(tmp_path / "a_stats.xlsx")
    seen = only_run(tmp_path).requests
    assert (seen.count, seen.failed, seen.mean_ms, seen.per_s) == (1200, 3, 10.125, 40)
