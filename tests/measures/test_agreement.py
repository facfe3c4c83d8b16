"""Sources that disagree. Most cases are lab-orders' m1 (3,001 orders, a pool of 10, 28.9 ms), wrong in one way."""

import gzip
import re
import shutil

import pytest
from support import AGREEMENT_CASES, LAB_ORDERS, ONE_SPREADSHEET, shared
from support.accidents import trials
from support.sessions import START_S, Folder, assessed, copied, finding, iso, result, runs_of, summary

from analysis.answers.trust.figures import figures
from analysis.cli.inspect import inspect
from analysis.errors import InputError
from analysis.measures.agreement.laws import OF_EVIDENCE, OF_FIGURES
from analysis.sections.trust.exhibits import present
from analysis.sections.trust.words import tell

SCRAPES = ("m1/app-before.prom", "m1/app-after.prom")


def warnings_of(document):
    return [one["code"] for one in document["findings"] if one["severity"] != "info"]


def part_of_the_lab(path, *kept):
    others = [one.name for one in LAB_ORDERS.iterdir() if one.name not in (*kept, "session.yml")]
    return copied(LAB_ORDERS, path / "lab", *others)


def edited(path, old, new):
    text, times = re.subn(old, new, path.read_text(encoding="utf-8"))
    assert times
    path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("case", "verdict", "pool", "warning", "named"),
    [
        ("copied-scrapes", "valid", {"size": 10, "hold_ms": 28.88}, None, ()),
        ("scrapes-of-other-run", "valid", {"hold_ms": None}, "readings_misplaced", (*SCRAPES, "m1/times.tsv")),
        ("other-replica", "valid", {"hold_ms": None}, "different_processes", SCRAPES),
        ("swapped-status", "valid", {"hold_ms": 28.88}, "readings_swapped", ("m1/mysql-status-after.tsv",)),
        ("leaked-connections", "valid", {"capacity_per_s": None}, "connections_not_returned", ("9 of 10",)),
        ("gauges-without-times", "valid", {"size": 16, "waiting_threads": 8}, "pool_full", ("saturated",)),
        ("pod-replaced", "invalid", {"size": 10, "hold_ms": None}, "environment_fault", ("was replaced by",)),
        ("other-pods-restart", "valid", {"hold_ms": 40}, None, ()),
        ("actuator-step", "valid", {"hold_ms": 40, "utilisation": None}, "counts_incomplete", ("8,988", "45,000")),
        ("same-pool-name", "valid", {}, "pools_share_a_name", (*SCRAPES, "10 and 30")),
    ],
)
def test_a_case_gives_its_figures_and_only_its_own_warning(case, verdict, pool, warning, named):
    document = result(AGREEMENT_CASES / case)
    (run,) = document["runs"]
    assert run["verdict"] == verdict
    assert {key: run["pool"][key] for key in pool} == pytest.approx(pool, abs=0.005)
    assert warnings_of(document) == ([warning] if warning else [])
    assert all(words in finding(document, warning)["message"] for words in named)


def test_a_full_table_on_a_disk_with_room_is_no_fault():
    document = result(AGREEMENT_CASES / "mysql9-table-full")
    assert document["runs"][0]["verdict"] == "valid"
    assert "m1/disk-before.txt show room" in finding(document, "fault_elsewhere")["message"]


@pytest.mark.parametrize("file", sorted((AGREEMENT_CASES / "no-samples").iterdir()), ids=lambda file: file.name)
def test_raw_files_without_samples_are_refused_by_name(file):
    with pytest.raises(InputError, match=file.name):
        inspect(file)


def test_unpacked_samples_count_once(tmp_path):
    lab = part_of_the_lab(tmp_path, "m1")
    (lab / "m1/samples.json").write_bytes(gzip.decompress((lab / "m1/samples.json.gz").read_bytes()))
    (run,) = result(lab)["runs"]
    assert (run["load"]["accepted"], run["requests"]["count"]) == (3001, 3001)


def test_a_result_copied_over_a_listed_runs_is_named(tmp_path):
    lab = part_of_the_lab(tmp_path, "m2", "m3")
    shutil.copyfile(lab / "m2/summary.json", lab / "m3/summary.json")
    found = finding(result(lab, "runs=[{id: m2}, {id: m3}]"), "duplicate_result")
    assert sorted(found["sources"]) == ["m2/summary.json", "m3/summary.json"]


def test_results_swapped_between_runs_show_in_the_systems_counters(tmp_path):
    lab = part_of_the_lab(tmp_path, "m2", "m3")
    for source, target in (("m2", "m3"), ("m3", "m2")):
        shutil.copyfile(LAB_ORDERS / source / "summary.json", lab / target / "summary.json")
    assert sorted(finding(result(lab), "results_swapped")["sources"]) == ["m2/summary.json", "m3/summary.json"]


def test_two_runs_with_the_same_readings_are_both_named(tmp_path):
    folder = Folder(tmp_path).run("m1").run("m2")
    for name in SCRAPES:
        shutil.copyfile(tmp_path / name, tmp_path / name.replace("m1", "m2"))
    assert "m2/app-before.prom say just what run m1's" in finding(folder.result(), "duplicate_readings")["message"]


def test_a_renamed_result_is_named_with_the_files_that_it_left(tmp_path):
    folder = Folder(tmp_path)
    for at, (name, result_name) in enumerate({"m1": "m1", "m2": "untitled"}.items()):
        folder.write(f"{result_name}.json", summary(median_ms=50 + at))
        folder.write(f"{name}-times.tsv", f"start\t{START_S + 60 * at}\nend\t{START_S + 60 * at + 12}\n")
    assert sorted(finding(folder.result(), "result_unpaired")["sources"]) == ["m2-times.tsv", "untitled.json"]


def test_an_opening_status_from_an_earlier_run_gives_no_figures(tmp_path):
    lab = part_of_the_lab(tmp_path, "m2", "m3")
    shutil.copyfile(lab / "m2/mysql-status-before.tsv", lab / "m3/mysql-status-before.tsv")
    found = assessed(lab)
    assert [run.database.commits_per_order is None for run in found.measured.runs] == [False, True]
    assert ["take in run m2" in one.message for one in found.findings if one.code == "readings_span_runs"] == [True]


def test_closing_statuses_swapped_between_runs_give_no_figures(tmp_path):
    lab = part_of_the_lab(tmp_path, "m2", "m3")
    for run, other in (("m2", "m3"), ("m3", "m2")):
        shutil.copyfile(LAB_ORDERS / other / "mysql-status-after.tsv", lab / run / "mysql-status-after.tsv")
    found = assessed(lab)
    assert found.measured.runs[0].database.commits_per_order is None
    assert ["take in run m3" in one.message for one in found.findings if one.code == "readings_span_runs"] == [True]


def three_runs(path, *used_kib):
    """Runs without scrapes, whose du readings are these, in turn."""
    folder, readings = Folder(path), iter(used_kib)
    for name in ("m1", "m2", "m3"):
        folder.run(name, hold_ms=None)
        for phase in ("before", "after"):
            folder.write(f"{name}/du-{phase}.txt", f"{next(readings)}\t/var/lib/mysql\n")
    return folder


@pytest.mark.parametrize(
    ("used_kib", "broken"),
    [
        ((1000, 2000, 3000, 2000, 3000, 4000), ["m2"]),  # swapped
        ((1000, 2000, 2100, 3000, 2000, 4000), ["m3"]),  # copied
        ((1000, 2000, 2000, 1500, 1500, 2500), []),  # purged
        ((1000, 2000, 2000, 3000, 1000, 2000), []),  # emptied
        ((5000, 6000, 1000, 2000, 2000, 3000), []),
    ],
)
def test_disk_readings_out_of_order_are_told_from_a_purge(tmp_path, used_kib, broken):
    checks = three_runs(tmp_path, *used_kib).assess().measured.checks
    assert [check.run for check in checks if check.breaches] == broken


def test_times_an_hour_off_show_against_the_disk(tmp_path):
    folder = three_runs(tmp_path, 1000, 2000, 2000, 3000, 3000, 4000)
    folder.write("m2/times.tsv", f"start\t{iso(START_S + 3660)}\nend\t{iso(START_S + 3672)}\n")
    assert (
        "it came after m1, and m2/times.tsv that it did not"
        in finding(folder.result(), "times_out_of_order")["message"]
    )


@pytest.fixture
def sheet(tmp_path):
    return copied(ONE_SPREADSHEET, tmp_path / "sheet")


def test_a_row_of_units_is_read(sheet):
    header = (sheet / "runs.csv").read_text(encoding="utf-8").splitlines()[0]
    rows = [header, ",,,,,s,1/s,ms,,MiB", "w4,warmup,10201,10201,0,0.02669,335.0,305,105.4,544.57", ""]
    (sheet / "runs.csv").write_text("\n".join(rows), encoding="utf-8")
    assert runs_of(result(sheet))["w4"]["pool"]["hold_ms"] == pytest.approx(26.69)


def test_a_hold_time_in_seconds_with_no_unit_is_void(sheet):
    edited(sheet / "runs.csv", r",26\.69,", ",0.02669,")
    document = result(sheet)
    assert runs_of(document)["w4"]["pool"]["capacity_per_s"] is None
    assert "runs.csv, read as milliseconds" in finding(document, "hold_time_implausible")["message"]


def test_mebibytes_read_as_bytes_give_no_cost(sheet):
    edited(sheet / "session.yml", r"\{column: (\w+), unit: MiB\}", r"\1")
    document = result(sheet)
    assert document["disk"]["bytes_per_order"] is None
    assert "its unit is missing" in finding(document, "disk_unit_unlikely")["message"]


@pytest.mark.parametrize("folder", [lambda: ONE_SPREADSHEET, lambda: shared("sessions/peekcart-last")])
def test_a_conclusion_that_rests_on_a_setting_says_so(folder):
    # c3 has a capacity of 354/s: under 170 × 2.1 = 357, over 170 × 2.08 = 353.6.
    assert finding(result(folder()), "rests_on_setting")["message"].startswith(
        "The answer on the pool rests on a setting: `pool.acquisitions_per_order` is 2.1. At the 2.08 that the runs "
        "measured, run c3 would have met demand, and demand would no longer tell"
    )


def test_the_trust_chapter_lists_what_broke_what_passed_and_what_could_not_run():
    trust = figures(assessed(AGREEMENT_CASES / "swapped-status").measured)
    rows = present(trust, tell(trust)).tables[1].frame().set_index("check")
    assert len(rows) == len(OF_EVIDENCE + OF_FIGURES)
    assert list(dict.fromkeys(rows["outcome"])) == ["disagrees", "passed", "could not run"]
    assert rows["detail"]["A closing reading is later than the opening one"] == "Broken in m1"
    assert rows["detail"]["Replicas are different processes"] == "Needs scrapes of several replicas"


def test_the_example_breaks_no_law():
    assert [check for check in assessed(LAB_ORDERS).measured.checks if check.breaches] == []


@pytest.mark.parametrize(
    "session", [lambda path: part_of_the_lab(path, "m2", "m3", "m4"), lambda _: ONE_SPREADSHEET], ids=["lab", "sheet"]
)
def test_no_accident_changes_a_headline_figure_in_silence(tmp_path, session):
    outcomes = list(trials(session(tmp_path), count=18, seed=1))
    assert [one for one in outcomes if one[1] == "silent"] == []
    assert {"same", "unknown"} <= {outcome for _, outcome, _ in outcomes}


@pytest.mark.parametrize(("served", "advice"), [(1000, None), (2000, "Other traffic"), (400, "scrape every replica")])
def test_the_service_counts_the_requests_that_the_generator_sent(tmp_path, served, advice):
    folder = Folder(tmp_path).run("m1", hold_ms=None, http_reqs={"count": 1000, "rate": 80})
    for side, count in (("before", 50), ("after", 50 + served)):
        timer = (f'http_server_requests_seconds_{part}{{uri="/orders"}} {count}\n' for part in ("count", "sum"))
        folder.write(f"m1/app-{side}.prom", "".join(timer))
    told = [own["message"] for own in folder.result()["findings"] if own["code"] == "requests_disagree"]
    assert [advice in message for message in told] == ([True] if advice else [])
