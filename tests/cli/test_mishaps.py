"""What goes wrong around a command ends in a message and the right exit code, never a traceback or a wait."""

import gzip
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from support import loadbook, loadbook_process
from support.sessions import Folder, finding

from analysis.errors import InputError
from analysis.report import Request, batch
from analysis.session import folder as session_folder

POINT = {"type": "Point", "metric": "iterations", "data": {"time": "2026-01-01T00:00:00Z", "value": 1, "tags": {}}}
PACKED = gzip.compress((json.dumps(POINT) + "\n").encode() * 500)
REFUSED = {
    "crc.json.gz": (PACKED[:-8] + bytes(4) + PACKED[-4:], "has a wrong gzip checksum"),
    "header.csv": (b"metric_name,timestamp,metric_value,check,error\n", "holds no samples"),
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "session").run("m1")


def run(*arguments, **streams):
    return subprocess.run([sys.executable, *map(str, arguments)], timeout=60, text=True, **streams)


def test_the_version_is_printed():
    assert loadbook("--version").stdout == f"loadbook {version('loadbook')}\n"


@pytest.mark.parametrize("name", REFUSED)
def test_inspect_says_why_it_refuses_raw_samples(folder, name):
    content, cause = REFUSED[name]
    done = loadbook("inspect", folder.write(name, content).path / name)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"{name} cannot be read: it {cause}" in done.stderr


@pytest.mark.parametrize(
    ("content", "clause"),
    [
        ("time,pending\n1800000001,4\nsoon,2\n", "has an unclear cell at line 3"),
        ("loadbook: step failed: no route\n", "records a step that failed: no route"),
        ("start 1800000009\nend 1800000001\n", "ends before it starts"),
    ],
)
def test_a_readers_reason_continues_the_files_name(folder, content, clause):
    document = folder.write("m1/odd.txt", content).result()
    assert finding(document, "unreadable_file")["message"].startswith(f"m1/odd.txt {clause}")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("flag", ["--json", "--help"])
def test_a_full_device_is_not_a_failed_test(folder, flag):
    with Path("/dev/full").open("w") as full:
        done = run("-m", "analysis", "check", folder.path, flag, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_a_reader_that_stops_early_leaves_the_verdicts_exit_code(folder):
    reading, writing = os.pipe()
    os.close(reading)
    done = run("-m", "analysis", "check", folder.path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_while_the_command_is_being_imported():
    script = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == "typer" and signal.raise_signal(signal.SIGINT))
import analysis.__main__
"""
    done = run("-c", script, capture_output=True)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_named_like_the_manifest_is_refused(tmp_path):
    os.mkfifo(Folder(tmp_path, manifest=None).run("m1").path / "session.yml")
    done = loadbook_process("check", tmp_path, timeout=60)
    assert done.returncode == 2
    assert "session.yml is not a regular file" in done.stderr


def test_an_out_that_cannot_be_written_is_noticed_before_the_work(folder, monkeypatch):
    monkeypatch.setattr(batch, "build_report", lambda *_: pytest.fail("the work began"))
    with pytest.raises(InputError, match="Cannot write to"):
        batch.refresh(Request(folder.path, out=folder.path / "session.yml" / "reports"))


def test_a_python_environment_is_not_evidence(folder, monkeypatch):
    before = folder.result()
    monkeypatch.setattr(session_folder, "MAX_FILES", 5)
    for name in ("venv/pyvenv.cfg", "venv/bin/python", "env/conda-meta/history", "lib/site-packages/a/summary.json"):
        folder.write(name, "{}")
    assert folder.result() == before
