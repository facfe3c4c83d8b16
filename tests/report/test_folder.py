"""Loadbook replaces or removes only files that it wrote and that are unchanged."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

from analysis.errors import InputError
from analysis.report import batch_index, shelf
from analysis.report.batch import Entry
from analysis.report.folder import publish
from analysis.report.ledger import STAMP, Ledger, write_named
from analysis.resources import REPORT_MARKER

OUT = Path("reports")
REPORT = OUT / "friday"
OLD = {"index.html": b"old", "report.md": b"old", "figures/pool.png": b"old", "figures/gone.png": b"old"}
NEW = {"index.html": b"new", "report.md": b"new", "figures/pool.png": b"new", "tables/runs.csv": b"new"}
LINKED = {"index.html": b"<p><!--links--><!--/links--></p>"}


def contents(folder=REPORT):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name not in (REPORT_MARKER, STAMP))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def put(files, folder=REPORT):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def publish_elsewhere(sabotage):
    script = f"""
import os, pathlib
from analysis.report.folder import publish
{sabotage}
publish(pathlib.Path("reports/friday"), {{"index.html": b"half", "figures/pool.png": bytes(5000)}}, inputs="half")
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_report_replaces_its_own_files_and_leaves_what_the_user_added():
    added = {"notes.md": b"mine", "figures/grafana.png": b"mine", ".git/HEAD": b"mine", ".notes.partial": b"mine"}
    publish(REPORT, OLD)
    put(added)
    put({".lock": b"mine", ".notes.partial": b"mine"}, OUT)
    (REPORT / "empty").mkdir()
    assert publish(REPORT, NEW) == []
    assert contents() == NEW | added and (REPORT / "empty").is_dir()
    assert (OUT / ".lock").read_bytes() == (OUT / ".notes.partial").read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("name", "fresh"),
    [
        ("index.html", "index.new.html"),
        ("report.md", "report.new.md"),
        ("figures/pool.png", "figures/pool.new.png"),
        ("tables/runs.csv", "tables/runs.new.csv"),
    ],
)
def test_an_edited_or_colliding_file_stays_until_the_user_deletes_it(name, fresh):
    publish(REPORT, OLD)
    put({name: b"mine"})
    for _ in range(2):
        (notice,) = publish(REPORT, NEW, inputs="same")
        assert name in notice and fresh in notice
        assert contents() == NEW | {name: b"mine", fresh: b"new"}
    assert Ledger(REPORT).path_of(name) == REPORT / fresh and Ledger(REPORT).made_from() == "same"
    (REPORT / name).unlink()
    assert publish(REPORT, NEW) == [] and contents() == NEW


def test_an_edited_fresh_draft_and_an_edited_figure_that_is_no_longer_drawn_stay():
    publish(REPORT, OLD)
    put({"report.md": b"first"})
    publish(REPORT, OLD)
    mine = {"report.md": b"first", "report.new.md": b"second", "figures/gone.png": b"mine"}
    put(mine)
    publish(REPORT, NEW)
    assert contents() == NEW | mine | {"report.new-2.md": b"new"}


def test_an_edit_that_is_undone_gives_the_file_back():
    publish(REPORT, OLD)
    put({"report.md": b"mine"})
    publish(REPORT, NEW)
    put({"report.md": b"old"})
    assert publish(REPORT, NEW) == [] and contents() == NEW


def test_links_are_neither_replaced_nor_followed():
    publish(REPORT, OLD)
    for name in ("figures", "report.md"):
        (REPORT / name).rename(name)
        (REPORT / name).symlink_to(Path(name).absolute())
    (REPORT / "tables").symlink_to("nowhere")
    publish(REPORT, NEW)
    assert all((REPORT / name).is_symlink() for name in ("figures", "report.md", "tables"))
    assert contents(Path("figures")) == {"pool.png": b"old", "gone.png": b"old"}
    assert Path("report.md").read_bytes() == b"old"
    assert {"figures.new/pool.png", "report.new.md", "tables.new/runs.csv"} < set(contents())


def test_a_folder_in_a_files_place_and_a_file_in_a_folders_place_stay():
    publish(REPORT, {})
    mine = {"report.md/notes": b"mine", "tables": b"mine"}
    put(mine)
    publish(REPORT, {"report.md": b"new", "tables/runs.csv": b"new"})
    assert contents() == mine | {"report.new.md": b"new", "tables.new/runs.csv": b"new"}


def test_an_earlier_versions_stamp_says_which_files_are_untouched():
    digest = sha256(b"old").hexdigest()
    stamp = json.dumps({"inputs": "any", "files": dict.fromkeys(OLD, digest)})
    mine = {"report.md": b"mine", "notes.md": b"mine"}
    put(OLD | mine | {"report.new.md": b"old"})
    put({STAMP: stamp.encode(), REPORT_MARKER: json.dumps({"draft": digest}).encode()})
    publish(REPORT, NEW)
    assert contents() == NEW | mine | {"report.new.md": b"new"}


@pytest.mark.parametrize("stamp", [{}, {STAMP: b"[1]"}], ids=["no stamp", "a damaged stamp"])
def test_a_report_with_no_record_of_its_files_loses_none(stamp):
    put(OLD | stamp | {REPORT_MARKER: b"Loadbook replaces this folder as a whole.\n"})
    assert "earlier" in publish(REPORT, NEW)[0]
    copies = {"earlier/index.html": b"old", "earlier/figures/pool.png": b"old"}
    assert contents() == NEW | copies | {"figures/gone.png": b"old", "report.md": b"old", "report.new.md": b"new"}


def test_a_folder_that_is_no_report_is_left_alone():
    put({"index.html": b"mine"})
    with pytest.raises(InputError, match="is not a Loadbook report"):
        publish(REPORT, OLD)
    assert contents() == {"index.html": b"mine"}


def test_a_failed_write_leaves_the_last_report_and_nothing_else():
    pytest.importorskip("resource")
    publish(REPORT, OLD, inputs="old")
    done = publish_elsewhere("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    assert "InputError: Cannot write to reports" in done.stderr
    assert contents() == OLD and Ledger(REPORT).made_from() == "old"


def test_a_kill_while_files_change_places_is_never_taken_for_a_whole_report_or_for_edits():
    publish(REPORT, OLD, inputs="old")
    put({"notes.md": b"mine"})
    kill = "pathlib.Path.replace = lambda old, new: os._exit(9) if new.suffix == '.png' else os.replace(old, new)"
    assert publish_elsewhere(kill).returncode == 9
    assert contents()["index.html"] == b"half" and Ledger(REPORT).made_from() is None
    assert publish(REPORT, NEW) == [] and contents() == NEW | {"notes.md": b"mine"}


def test_runs_at_once_do_not_mix():
    reports = [{f"{name}.txt": bytes([writer]) for name in range(20)} for writer in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: publish(REPORT, files), reports))
    assert contents() in reports


def test_a_named_file_is_replaced_only_while_it_is_ours_or_empty():
    path = Path("junit.xml")
    path.touch()
    for content in (b"first", b"second"):
        write_named(path, content, "--junit")
        assert path.read_bytes() == content
    put({"junit.xml": b"mine", "other.xml": b"mine"}, Path())
    for name in ("junit.xml", "other.xml"):
        with pytest.raises(InputError, match=r"left alone\. Move it, or choose another --junit"):
            write_named(Path(name), b"third", "--junit")
        assert Path(name).read_bytes() == b"mine"
    write_named(Path(os.devnull), b"third", "--junit")


@pytest.fixture
def index(monkeypatch):
    """Adds sessions to an index whose page is a line of their names."""

    def page(entries, *_):
        return LINKED["index.html"] + " ".join(entry.name for entry in entries).encode()

    def add(*entries):
        return batch_index.write_index(entries, OUT).read_text().rpartition(">")[2]

    monkeypatch.setattr(batch_index, "_page", page)
    return add


def reported(name):
    publish(OUT / name, LINKED, shelf.label_for(OUT, [Path(name)]))
    return Entry(name, None)


def test_the_index_keeps_earlier_sessions_while_they_are_there(index):
    Path("broken").mkdir()
    unreported = [Entry(name, None, ("Broken.",), session=f"../{name}") for name in ("broken", "misspelt")]
    assert index(reported("a"), reported("b"), *unreported) == "a b broken misspelt"
    assert index(reported("b"), reported("c")) == "a b broken c"
    shutil.rmtree(OUT / "a")
    assert batch_index.follow(reported("d"), OUT) == []
    assert index() == "b broken c d"


def test_edited_pages_stay_and_links_lead_to_the_fresh_ones(index):
    index(reported("a"))
    mine = b'<p><!--links--><a href="https://example.org/">Mine</a><!--/links--></p>'
    put({"index.html": mine + b"a", "a/index.html": mine}, OUT)
    assert "index.new.html" in batch_index.follow(reported("b"), OUT)[0]
    reported("a")
    shelf.link_up(OUT)
    assert (OUT / "index.html").read_bytes() == mine + b"a" and (OUT / "a/index.html").read_bytes() == mine
    assert 'href="../index.new.html"' in (OUT / "a/index.new.html").read_text()
    assert publish(OUT / "b", LINKED) == []
