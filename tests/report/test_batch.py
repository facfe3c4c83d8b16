import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support import loadbook_process
from support.sessions import Folder

from analysis import open_session
from analysis.errors import InputError
from analysis.phrases import number
from analysis.report import Outcome, Request, batch, exports, folder
from analysis.report.batch_index import write_index
from analysis.sections.summary import summary_of
from analysis.session import read_session
from analysis.session.folder_names import distinct_names

NAMES = ("월요일 밤-results", "fri #2-results")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A batch as CI runs it: no terminal, read-only evidence, no usable home, and awkward paths."""
    root = tmp_path_factory.mktemp("batch") / "부하 테스트"
    Folder(root / "raw" / "월요일 밤" / "results").run("m1", hold_ms=None)
    Folder(root / "raw" / "fri #2" / "results").run("m1", hold_ms=None, iterations=800, dropped=200)
    Folder(root / "raw" / "broken", "load: {rat: 1}").write("../README.md", "Our sessions.")
    (root / "file").touch()  # root can write to any folder, so the home directory lies under a file
    locked = [root / "raw", *(root / "raw").rglob("*")]
    for path in locked:
        path.chmod(0o555)
    sessions = ["raw/월요일 밤/results", "raw/broken", "raw/README.md", "raw/fri #2/results", "raw/fri #2/results/"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL", "JUPYTER"))}
    environment |= {"HOME": str(root / "file" / "home"), "LC_ALL": "C"}
    changed_at = [path.stat().st_mtime_ns for path in locked]
    done = loadbook_process("report", *sessions, cwd=root, env=environment)
    assert [path.stat().st_mtime_ns for path in locked] == changed_at
    yield root, sessions, done
    for path in locked:
        path.chmod(0o755)


def test_a_broken_session_stops_no_other_and_namesakes_do_not_collide(job, visit):
    root, _, done = job
    assert (done.returncode, done.stdout.strip()) == (2, str(Path("reports", "index.html"))), done.stderr
    assert "3 sessions: 1 passed, 1 failed and 1 got no report." in done.stderr and "Traceback" not in done.stderr
    assert "\x1b" not in done.stderr
    assert all((root / "data" / "derived" / name / "runs.parquet").exists() for name in NAMES)

    page = visit((root / "reports" / "index.html").as_uri())
    page.wait_for_selector("html[data-drawn]", state="attached")
    assert page.locator(".chart svg").count() == 1 and "rate" in page.inner_text(".failure")
    assert str(root) not in page.content() and not page.complaints and not page.blocked
    page.get_by_role("link", name=NAMES[1]).click()
    assert "Fail" in page.inner_text(".verdict")


def test_a_second_batch_writes_nothing_and_imports_nothing_heavy(job):
    root, sessions, _ = job
    written = {path: path.stat().st_mtime_ns for path in (root / "reports").rglob("index.html")}
    again = loadbook_process("report", *sessions, cwd=root, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert again.stderr.count("unchanged, skipped") == 2 and "pydantic" in imported
    assert not imported & {"altair", "nbformat", "papermill", "matplotlib", "scipy"}
    assert written == {path: path.stat().st_mtime_ns for path in written}


CHANGES = {
    "evidence": lambda request: Folder(request.session).run("m2", hold_ms=None),
    "an unused file": lambda request: (request.session / "notes.txt").write_text("Slow today."),
    "a damaged page": lambda request: (request.out / request.name / "index.html").write_text("<html>"),
    "a lost table": lambda request: (request.out / request.name / "tables" / "runs.csv").unlink(),
    "a damaged stamp": lambda request: (request.out / request.name / ".loadbook-stamp").write_text("[1]"),
    "settings": lambda request: replace(request, settings=("rules.max_dropped=2%",)),
    "a notebook": lambda request: replace(request, notebooks=(request.out.parent / "mine.ipynb",)),
}


@pytest.fixture
def built(stub_builder, tmp_path):
    """The request for a report that is there."""
    request = Request(Folder(tmp_path / "results").run("m1", hold_ms=None).path, out=tmp_path / "reports", name="a")
    assert not batch.refresh(request).skipped
    return request


@pytest.mark.parametrize("what", [*CHANGES, "version", "force"])
def test_only_an_unchanged_and_intact_report_is_skipped(built, tmp_path, monkeypatch, what):
    (tmp_path / "mine.ipynb").write_text("{}")
    monkeypatch.setattr(batch, "build_report", lambda *_: Outcome(Path(), None))
    assert batch.refresh(built).skipped

    if what == "version":
        monkeypatch.setattr("analysis.report.batch_stamp.version", lambda _: "99")
    changed = CHANGES[what](built) if what in CHANGES else None
    assert not batch.refresh(changed if isinstance(changed, Request) else built, force=what == "force").skipped


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"PAR1")], ids=["lost", "damaged"])
def test_a_skipped_session_still_gets_its_derived_tables(built, spoil):
    table = Path("data", "derived", built.name, "runs.parquet")
    whole = table.read_bytes()
    spoil(table)
    assert batch.refresh(built).skipped and table.read_bytes() == whole


def test_an_incomplete_report_is_never_skipped(stub_builder, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "export", lambda *_: exports.Exports(failures=["A figure failed."]))
    request = Request(Folder(tmp_path / "s").run("m1", hold_ms=None).path)
    assert [batch.refresh(request).failures for _ in range(2)] == [("A figure failed.",)] * 2


@pytest.mark.parametrize(("out", "page"), [("reports", "index.html"), (".", "loadbook-index/index.html")])
def test_the_index_is_no_evidence_and_replaces_nothing_of_the_users(tmp_path, out, page):
    session = Folder(tmp_path).run("m1").write("index.html", "Mine.").path
    sources = read_session(session).sources
    assert write_index([batch.Entry("x", None, ("Broken.",))], session / out) == session / out / page
    assert read_session(session).sources == sources and (session / "index.html").read_text() == "Mine."
    with pytest.raises(InputError):
        folder.check_replaceable(session / out)


def test_the_index_gives_p95_failures_and_the_reason_and_keeps_an_earlier_versions_rows(built):
    Folder(built.session).run("m1", hold_ms=None, http_req_failed={"passes": 20, "fails": 980, "value": 0.02})
    (built.out / "README.md").write_text("Reports appear here.")
    (built.out / "old").mkdir()
    (built.out / "old" / ".loadbook-report").touch()
    entry = batch.refresh(built)
    assert write_index([entry], built.out) == built.out / "index.html"
    stored = ["old", "fail", "Fail: no run was valid.", False, None, 0, 1, [150], [10], 25.0, 80.0]
    (built.out / ".loadbook-report" / "entries.json").write_text(json.dumps([["old", stored, []]]))
    written = write_index([entry], built.out).read_text(encoding="utf-8")
    (p95_ms,) = open_session(built.session).runs.requests_p95_ms
    assert f">{number(p95_ms)}</td>" in written and ">2%</td>" in written
    assert summary_of(open_session(built.session).assessment).title in written and "no run was valid" in written


def test_names_differ_even_where_letter_case_does_not_count(tmp_path):
    folders = [tmp_path / name for name in ("a/x/Run", "b/x/run", "a-x-run", "index.html", "solo")]
    names = distinct_names(folders, reserved=["index.html"])
    assert [names[path.resolve()] for path in folders] == ["a-x-Run-2", "b-x-run", "a-x-run", "index.html-2", "solo"]


def test_a_process_that_dies_costs_only_its_own_task():
    with batch.ProcessPool(1) as pool:
        dying, following = pool.submit(os._exit, 1), pool.submit(abs, -3)
        assert dying.exception() and following.result() == 3


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_results(job, tmp_path):
    distributed = pytest.importorskip("distributed")
    root, sessions, _ = job
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [
            "report",
            sessions[0],
            sessions[3],
            "--out",
            tmp_path / "out",
            "--scheduler",
            cluster.scheduler_address,
        ]
        with subprocess.Popen(
            [sys.executable, "-m", "analysis", *command], cwd=root, stderr=subprocess.PIPE
        ) as running:
            while not (busy := [name for name, one in _workers(cluster).items() if one.processing]):
                assert running.poll() is None, running.stderr.read()
                time.sleep(0.1)
            time.sleep(1)
            assert _workers(cluster)[busy[0]].processing
            cluster.workers[busy[0]].process.process.kill()
            assert running.wait(300) == 0, running.stderr.read()
    for name in NAMES:
        for file in ("result.json", "report.md", "tables/runs.csv"):
            assert (tmp_path / "out" / name / file).read_bytes() == (root / "reports" / name / file).read_bytes()
    assert json.loads((tmp_path / "out" / NAMES[0] / "result.json").read_bytes())["verdict"] == "pass"


def _workers(cluster):
    return {worker.name: worker for worker in list(cluster.scheduler.workers.values())}
