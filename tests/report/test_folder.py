import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from analysis.errors import InputError
from analysis.report.folder import publish
from analysis.resources import REPORT_MARKER

REPORT = Path("reports/friday")
OLD = {"index.html": b"old", "figures/gone.png": b"old"}


def contents(folder=REPORT):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != REPORT_MARKER)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def neighbours():
    return sorted(path.name for path in REPORT.parent.iterdir() if path.name != ".lock")


def publish_elsewhere(sabotage):
    script = f"""
import os, pathlib
from analysis.report.folder import publish
{sabotage}
publish(pathlib.Path("reports/friday"), {{"index.html": b"new", "big": bytes(5000)}})
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_report_replaces_the_last_one_as_a_whole():
    publish(REPORT, OLD)
    publish(REPORT, {"index.html": b"new"})
    assert contents() == {"index.html": b"new"}
    assert neighbours() == ["friday"]


def test_a_folder_that_is_no_report_is_left_alone():
    REPORT.mkdir(parents=True)
    (REPORT / "index.html").write_bytes(b"mine")
    with pytest.raises(InputError, match="is not a Loadbook report"):
        publish(REPORT, OLD)
    assert contents() == {"index.html": b"mine"}


def test_a_failed_write_leaves_the_last_report_and_nothing_else():
    pytest.importorskip("resource")
    publish(REPORT, OLD)
    done = publish_elsewhere("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    assert "InputError: Cannot write to reports" in done.stderr
    assert contents() == OLD
    assert neighbours() == ["friday"]


def test_a_killed_write_leaves_the_last_report_and_the_next_run_clears_up():
    publish(REPORT, OLD)
    assert publish_elsewhere("os.fsync = lambda _: os._exit(9)").returncode == 9
    assert contents() == OLD
    assert neighbours() == [".friday.loadbook-new", "friday"]
    publish(REPORT.with_name("monday"), OLD)
    assert neighbours() == ["friday", "monday"]


def test_a_kill_between_the_two_renames_is_undone_by_the_next_run():
    publish(REPORT, OLD)
    killed = publish_elsewhere("pathlib.Path.rename = lambda old, new: (os.rename(old, new), os._exit(9))")
    assert killed.returncode == 9
    publish(REPORT.with_name("monday"), {})
    assert contents() == OLD
    assert neighbours() == ["friday", "monday"]


def test_runs_at_once_do_not_mix():
    reports = [{f"{name}.txt": bytes([writer]) for name in range(20)} for writer in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: publish(REPORT, files), reports))
    assert contents() in reports
