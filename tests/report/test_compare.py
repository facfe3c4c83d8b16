import json
from pathlib import Path

import pytest
from support import ROOT, loadbook
from support.sessions import PLAN, Folder

from analysis import InputError, compare_sessions

MARKUP = "<img src=x onerror=alert(1)>|"
HOLDS_MS = {"a1": 25, "a2": 25.2, "a3": 24.8, "b1": 30, "b2": 30.2, "b3": 29.8}


@pytest.fixture
def grouped(tmp_path):
    runs = [{"id": name, "group": "old" if name < "b" else MARKUP} for name in HOLDS_MS]
    folder = Folder(tmp_path / "부하 테스트 10:30", f"{PLAN}runs: {json.dumps(runs)}")
    for name, hold_ms in HOLDS_MS.items():
        folder.run(name, hold_ms=hold_ms)
    return folder.path


def test_the_exit_code_follows_the_verdict(grouped):
    better = loadbook("compare", f"{grouped}:{MARKUP}", f"{grouped}:old", "--markdown")
    assert (better.returncode, better.stderr) == (0, "")
    assert better.stdout.startswith("### Better: old against &lt;img") and "<img" not in better.stdout
    lone = loadbook("compare", grouped, "--group", "a1", "--group", "b1")
    assert lone.returncode == 3 and "one run shows no spread" in " ".join(lone.stdout.split())


def test_the_report_is_whole_and_is_no_evidence(grouped, visit):
    before = compare_sessions(grouped, groups=["old", MARKUP]).document
    done = loadbook("compare", ".", "--group", "old", "--group", MARKUP, "--json", "--out", "reports", cwd=grouped)
    assert done.returncode == 1 and json.loads(done.stdout) == before, done.stderr
    (folder,) = (grouped / "reports").glob("compare-*")
    assert json.loads((folder / "result.json").read_bytes()) == before
    assert (folder / "figures" / "changes.png").exists() and (folder / "notebooks" / "compare.ipynb").exists()
    assert "](figures/changes.png)" in (folder / "report.md").read_text(encoding="utf-8")
    assert "reports/" not in loadbook("check", ".", "--json", cwd=grouped).stdout

    page = visit((folder / "index.html").as_uri())
    page.wait_for_selector("html[data-drawn]", state="attached")
    assert page.locator(".chart svg").count() == 2 and not page.locator("img, .failure").count()
    assert MARKUP in page.inner_text("h1") and not page.complaints and not page.blocked


def test_a_phone_shows_what_got_worse_without_scrolling(tmp_path, visit):
    sides = [ROOT / "tests" / "fixtures" / "change" / name for name in ("slow-tail-fixed", "slow-tail")]
    assert loadbook("compare", *sides, "--out", tmp_path / "reports").returncode == 1
    page = visit(next(tmp_path.glob("reports/compare-*/index.html")).as_uri())
    page.set_viewport_size({"width": 360, "height": 700})
    boxes = [cell.bounding_box() for cell in page.locator("td.invalid, td.invalid + td + td").all()]
    assert len(boxes) == 8 and all(box["x"] + box["width"] <= 360 for box in boxes)


def test_a_list_of_runs_may_be_longer_than_a_folders_name_can_be(grouped):
    many = ",".join(["a1", "a2", "a3"] * 30)
    assert compare_sessions(f"{grouped}:{many}", f"{grouped}:b1,b2,b3").verdict == "worse"


def test_only_the_command_names_flags(grouped):
    assert "--group BASELINE" in loadbook("compare", f"{grouped}:old").stderr
    with pytest.raises(InputError, match=r"two sides[^-]*groups=[^-]*$"):
        compare_sessions(f"{grouped}:old")


def test_sessions_of_one_name_are_told_apart_and_what_ifs_judge_again(tmp_path):
    for day, hold_ms in (("mon", 25), ("fri", 26.5)):
        Folder(tmp_path / day / "results").run("m1", hold_ms=hold_ms).run("m2", hold_ms=hold_ms).run(
            "m3", hold_ms=hold_ms
        )
    view = compare_sessions(tmp_path / "mon" / "results", tmp_path / "fri" / "results")
    assert list(view.frame("sides").side) == ["mon-results", "fri-results"]
    assert (view.verdict, view.what_if(smallest_change="3%").verdict) == ("no material change", "worse")


@pytest.mark.parametrize(
    ("sessions", "options", "message"),
    [
        (["a"], {}, "needs two sides"),
        (["a", "b"], {"groups": ["x", "y"]}, "exactly one session"),
        (["a", "b"], {"smallest_change": "5"}, "not clearly a share"),
        (["a", "b"], {"smallest_change": "0%"}, "above zero"),
        (["a:x", "b"], {}, "a:x does not exist"),
    ],
)
def test_bad_usage_names_its_cause(sessions, options, message):
    with pytest.raises(InputError, match=message):
        compare_sessions(*map(Path, sessions), **options)
