"""The commands as a CI job runs them: no terminal, little that can be written to, and an awkward path."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET, loadbook_process


@pytest.fixture
def job(tmp_path):
    """Options for a command. Root can write to any folder, so the home directory lies under a file."""
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL", "JUPYTER"))}
    return {"env": kept | {"HOME": str(tmp_path / "file" / "home"), "TMPDIR": str(tmp_path / "tmp"), "LC_ALL": "C"}}


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_check_and_compare_leave_the_sessions_untouched(job, tmp_path):
    sessions = [shutil.copytree(ONE_SPREADSHEET, tmp_path / "부하 테스트" / name) for name in ("지난 주", "이번 주")]
    before = listing(sessions[0].parent)

    assert loadbook_process("check", sessions[1], "--junit", "결과 1.xml", **job).returncode == 0
    assert ElementTree.parse("결과 1.xml").findall(".//testcase")
    compared = loadbook_process("compare", *sessions, "--markdown", **job)
    assert (compared.returncode, compared.stdout.splitlines()[0]) == (
        0,
        "### No material change: 이번 주 against 지난 주",
    )
    assert listing(sessions[0].parent) == before


def test_raw_samples_give_their_verdict_where_nothing_can_be_derived(job, tmp_path):
    Path("data").touch()
    done = loadbook_process("check", LAB_ORDERS / "m1", "--json", **job)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["runs"][0]["load"]["iterations"] == 3001
    assert list((tmp_path / "tmp").iterdir()) == []
