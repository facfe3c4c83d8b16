"""`loadbook history`, and `check` on a folder of nights."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import ROOT, loadbook, shared

from analysis.report.batch import Entry
from analysis.report.batch_index import write_index
from analysis.report.batch_stamp import Summary
from analysis.resources import REPORT_MARKER

NIGHTS = ROOT / "data" / "raw" / "shop-nights"
QUIET = [100, 102, 99, 101, 98, 100, 101]
SLOW = [120, 121, 119]


def run(p95_ms, **keys):
    """A run as `result.json` has it, at 20 a second."""
    return {
        "id": "main", "role": "measured", "verdict": "valid", "passed": True, "warm": True, "pool": {}, "disk": {},
        "workload": {"model": "open", "rate_per_s": 20}, "load": {"latency_p95_ms": p95_ms + 0.5},
    } | keys  # fmt: skip


def save(folder, runs, names=None):
    for at, own in enumerate(runs):
        document = {"format": 1, "session": "out", "digest": "", "runs": [own if isinstance(own, dict) else run(own)]}
        (folder / f"{names[at] if names else f'build-{95 + at}'}.json").write_text(json.dumps(document))


def judge(folder, *options):
    done = loadbook("history", folder, "--json", *options, cwd=folder)
    return done.returncode, json.loads(done.stdout)


def changes(document):
    return [(change["run"], change["state"]) for change in document["history"]["changes"]]


BROKEN = run(900, verdict="invalid", passed=False)
HEAVIER = run(200, workload={"model": "open", "rate_per_s": 40})


@pytest.mark.parametrize(
    ("runs", "code", "found", "said"),
    [
        (QUIET, 0, [], "Nothing changed for good in 7 nights"),
        (QUIET[:4], 3, [], "needs 2 more runs"),
        ([*QUIET, *SLOW], 1, [("build-102", "standing")], "p95 rose 20% in run build-102, and stayed there"),
        ([*QUIET, 120], 3, [], "unconfirmed"),
        ([*QUIET, 70], 0, [], "Nothing changed"),
        ([*QUIET, run(120, passed=False)], 1, [], "build-102, failed"),
        ([*QUIET, run(100, verdict="unknown", passed=None)], 3, [], "cannot be judged"),
        ([*QUIET, run(180, passed=False), 100], 0, [], "Nothing changed"),
        ([*QUIET, BROKEN, BROKEN, BROKEN, 100], 0, [], "Nothing changed"),
        ([*QUIET, *SLOW, 120, *QUIET[:3]], 0, [("build-102", "fixed"), ("build-106", "better")], "fell"),
        ([*QUIET, 150, 151, 149, 150, *SLOW], 1, [("build-102", "standing"), ("build-106", "better")], "rose"),
        ([*QUIET, HEAVIER, HEAVIER], 3, [], "needs 4 more runs"),
        ([*QUIET, *[HEAVIER] * 6], 0, [], "Nothing changed"),
        ([*QUIET, HEAVIER, 100], 0, [], "Nothing changed"),
    ],
)
def test_the_verdict(tmp_path, runs, code, found, said):
    save(tmp_path, runs)
    returned, document = judge(tmp_path)
    assert (returned, changes(document)) == (code, found)
    assert said in document["headline"]


def test_one_line_accepts_a_change_and_no_later_one(tmp_path):
    accepted = [*QUIET, run(120, commit="abc1234" + "0" * 33), *SLOW]
    save(tmp_path, accepted)
    (tmp_path / "session.yml").write_text("history: {accept: [abc1234]}")
    code, document = judge(tmp_path)
    assert (code, changes(document)) == (0, [("build-102", "accepted")])
    save(tmp_path, [*accepted, 150, 151, 149])
    assert judge(tmp_path, "--junit", tmp_path / "out" / "junit.xml")[0] == 1
    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert (suite.get("failures"), suite.get("skipped")) == ("2", "1")


def test_a_creep_is_one_change(tmp_path):
    save(tmp_path, [QUIET[night % 7] * 1.008**night for night in range(40)])
    code, document = judge(tmp_path)
    assert (code, [change["kind"] for change in document["history"]["changes"]]) == (1, ["creep"])
    assert "crept up" in document["headline"]


def test_only_the_endpoint_that_moved_is_named(tmp_path):
    def night(search_ms, books_ms):
        endpoints = [{"name": "search", "median_ms": search_ms + 0.5}, {"name": "books", "median_ms": books_ms + 0.5}]
        return run(books_ms, endpoints=endpoints)

    save(tmp_path, list(map(night, [*QUIET, *SLOW], [*QUIET, *QUIET])))
    (change,) = judge(tmp_path)[1]["history"]["changes"]
    assert [(own["endpoint"], round(own["change"], 1)) for own in change["measures"]] == [("search", 0.2)]


@pytest.mark.parametrize(("failed", "code"), [([0, 1, 0], 0), ([30, 28, 33], 1)])
def test_failures_that_start_from_none(tmp_path, failed, code):
    save(tmp_path, [run(100, requests={"count": 1000, "failed_share": own / 1000}) for own in [0] * 7 + failed])
    assert judge(tmp_path)[0] == code


def test_clocks_outrank_names(tmp_path):
    save(tmp_path, [run(ms, started=f"2026-03-{20 - at}T02:00:00Z") for at, ms in enumerate([*SLOW, *QUIET])])
    assert changes(judge(tmp_path)[1]) == [("build-97", "standing")]


def test_commits_alone_give_no_order(tmp_path):
    save(tmp_path, [*QUIET, *SLOW], [f"abc{at}def" for at in range(10)])
    code, document = judge(tmp_path)
    assert (code, changes(document)) == (3, [])


@pytest.mark.parametrize("content", ["", '{"format": 1, "digest": ', "[]", '{"format": 2, "digest": ""}'])
def test_a_damaged_result_is_named_and_skipped(tmp_path, content):
    save(tmp_path, QUIET)
    (tmp_path / "build-7.json").write_text(content)
    done = loadbook("history", tmp_path)
    assert done.returncode == 0
    assert "build-7.json" in done.stderr


def test_results_of_the_first_release(tmp_path):
    for night in range(6):
        shutil.copy(ROOT / "tests" / "fixtures" / "format-1" / "result.json", tmp_path / f"2026-03-1{night}.json")
    code, document = judge(tmp_path)
    assert (code, document["history"]["points"][-1]["time"]) == (0, "2026-03-15")


def test_the_recorded_nights(tmp_path):
    result = json.loads(loadbook("check", shared("sessions/nightly"), "--json", cwd=tmp_path).stdout)
    said = "Fail: p95 rose 15% on 17 December, at commit eb35aaa, on every endpoint, and stayed there."
    assert (result["headline"], result["history"]["outliers"]) == (said, ["2026-12-13"])
    assert [finding["code"] for finding in result["findings"]] == ["regression"]
    (tmp_path / "saved.json").write_text(json.dumps(result))
    assert json.loads(loadbook("history", tmp_path / "saved.json", "--json").stdout)["history"] == result["history"]


@pytest.mark.parametrize(("nights", "code"), [(7, 0), (8, 3), (9, 1)])
def test_check_agrees(tmp_path, nights, code):
    for night in sorted(NIGHTS.iterdir())[:nights]:
        shutil.copytree(night, tmp_path / "nights" / night.name)
    assert [loadbook(command, "nights", cwd=tmp_path).returncode for command in ("check", "history")] == [code, code]


def test_repeats_within_one_sitting_are_no_nights(tmp_path):
    for at, night in enumerate(sorted(NIGHTS.iterdir())):
        shutil.copy(night / "summary.json", tmp_path / f"2026-12-10T10-{10 + at}.json")
    assert json.loads(loadbook("check", ".", "--json", cwd=tmp_path).stdout)["history"] is None


@pytest.mark.parametrize(
    ("name", "text", "commit"),
    [
        ("build.txt", "TOKEN=0123456789abcdef\nGIT_COMMIT=abc1234", "abc1234"),
        ("build.json", '{"branch": "main", "sha": "abc1234"}', "abc1234"),
        ("commit", "abc1234\n", "abc1234"),
        ("version.txt", "1.4.2\n", "1.4.2"),
        ("build.env", "API_SHA=0123456789abcdef", None),
    ],
)
def test_the_commit_comes_from_a_small_file(tmp_path, name, text, commit):
    shutil.copy(NIGHTS / "2026-12-10" / "summary.json", tmp_path)
    (tmp_path / name).write_text(text)
    assert json.loads(loadbook("check", ".", "--json", cwd=tmp_path).stdout)["runs"][0]["commit"] == commit


def test_the_manuals_recipe_fails_the_build_that_confirms_a_regression(tmp_path):
    *earlier, latest = sorted(NIGHTS.iterdir())[:9]
    (tmp_path / "history").mkdir()
    for number, night in enumerate(earlier, 92):
        saved = loadbook("check", night, "--json", cwd=tmp_path).stdout
        (tmp_path / "history" / f"build-{number}.json").write_text(saved)
    shutil.copytree(latest, tmp_path / "results")
    recipe = re.search(r"```bash\n(.*?)```", (ROOT / "docs" / "history.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    script = f'loadbook() {{ "{sys.executable}" -m analysis "$@"; }}\n{recipe}'
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"BUILD_NUMBER": "100"})
    assert done.returncode == 1
    assert (tmp_path / "summary.md").read_text().startswith("### Fail: p95 rose 15% in run build-99, at commit eb35aaa")
    assert ElementTree.parse(tmp_path / "history.xml").getroot().get("failures") == "2"


def test_compare_and_summaries_use_the_same_method(tmp_path):
    for number, night in enumerate(sorted(NIGHTS.iterdir())[:10], 93):
        shutil.copy(night / "summary.json", tmp_path / f"build-{number}.json")
    files = sorted(tmp_path.glob("*.json"))
    compared, told = (
        json.loads(loadbook(command, *files, "--json", cwd=tmp_path).stdout) for command in ("compare", "history")
    )
    assert changes(compared) == changes(told) == [("build-100", "standing")]
    assert "93" in compared["sides"][0]["label"]
    assert (compared["verdict"], compared["decided_by"]) == ("worse", "history")


def test_a_batchs_index_uses_the_same_method(tmp_path):
    entries = []
    for number, p95_ms in enumerate([*QUIET, *SLOW], 95):
        (folder := tmp_path / f"build-{number}").mkdir()
        (folder / REPORT_MARKER).touch()
        save(folder, [p95_ms], ["result"])
        entries.append(Entry(folder.name, Summary(folder.name, "pass", "Pass", False, None, 1, 1, [], [], None, None)))
    page = write_index(entries[::-1], tmp_path).read_text(encoding="utf-8")
    assert "p95 rose 20% in run build-102" in page
    assert page.index("build-99/") < page.index("build-100/")
