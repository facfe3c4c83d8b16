"""Reports beside each other: whose folder is whose, edits that survive, links, and an index that follows."""

import re
from pathlib import Path

import nbformat
import pytest
from support import loadbook
from support.sessions import Folder, summary

from analysis.cli.report import write_report
from analysis.report import Request, batch, batch_index, shelf
from analysis.report.folder import publish

pytestmark = pytest.mark.usefixtures("stub_builder")

OUT = Path("reports")
PAGE = {"index.html": b"<p><!--links--><!--/links--></p>", "report.md": b"draft"}


def session(path, **run):
    return Folder(Path(path)).run("m1", hold_ms=None, timed=False, **run).path


def links(folder):
    return re.findall(r'<a href="([^"#]+)"', (folder / "index.html").read_text().partition("<!--/links-->")[0])


def published(*sessions, name, compared=None):
    label = shelf.label_for(OUT, map(Path, sessions), compared)
    folder = OUT / shelf.name_for(label, [name], shelf.labels_in(OUT))
    publish(folder, PAGE, label)
    return folder.name


def test_two_sessions_of_one_name_get_a_folder_each_and_find_it_again():
    def name(path):
        (request,) = batch.requests_for([Path(path)], Request(Path(), out=OUT))
        return published(path, name=request.name)

    assert [name("mon/results"), name("fri/results")] * 2 == ["results", "fri-results"] * 2
    assert [name("fri/results"), name("mon/results")] == ["fri-results", "results"]


def test_comparisons_whose_long_names_differ_early_get_a_folder_each():
    tail = "-checkout-with-the-new-index-and-a-larger-pool"
    base, mon, fri = (session(name, median_ms=50 + n) for n, name in enumerate(["base", f"mon{tail}", f"fri{tail}"]))
    for candidate in (mon, fri):
        loadbook("compare", base, candidate, "--out", OUT)
    compared = sorted(label.compared[1] for label in shelf.labels_in(OUT).values())
    assert compared == [f"fri{tail}", f"mon{tail}"]


def test_reports_comparisons_and_the_index_link_to_each_other():
    batch_index.write_index([], OUT)
    for name in "abc":
        published(name, name=name)
    published("a", "b", name="a vs b", compared=["a", "b"])
    shelf.link_up(OUT)
    assert links(OUT) == ["a%20vs%20b/index.html"]
    assert links(OUT / "a") == ["../index.html", "../a%20vs%20b/index.html"]
    assert links(OUT / "c") == ["../index.html"]
    assert links(OUT / "a vs b") == ["../index.html", "../a/index.html", "../b/index.html"]


def test_a_rebuild_keeps_an_edited_draft_and_replaces_an_untouched_one():
    folder = OUT / "a"
    publish(folder, PAGE)
    assert publish(folder, PAGE | {"report.md": b"second"}) == []
    assert (folder / "report.md").read_bytes() == b"second"
    (folder / "report.md").write_bytes(b"mine")
    for fresh in (b"third", b"fourth"):
        assert len(publish(folder, PAGE | {"report.md": fresh})) == 1
        assert [(folder / name).read_bytes() for name in ("report.md", "report.new.md")] == [b"mine", fresh]


def test_the_index_follows_a_report_that_is_made_again(capsys):
    paths = [session("mon/results"), session("fri/results", median_ms=60)]
    assert "2 passed" in loadbook("report", *paths).stderr
    Folder(paths[1]).write("m1/summary.json", summary(iterations=500, dropped=500))
    write_report(Request(paths[1]))
    assert "1 passed and 1 failed" in (OUT / "index.html").read_text()
    assert sorted(shelf.labels_in(OUT)) == ["fri-results", "mon-results"]
    assert links(OUT / "fri-results") == ["../index.html"]
    write_report(Request(paths[0]))
    assert "Skipped" in capsys.readouterr().err


def test_a_report_with_the_users_notebook_is_never_skipped():
    nbformat.write(nbformat.v4.new_notebook(), "mine.ipynb")
    request = Request(session("ours"), notebooks=(Path("mine.ipynb"),))
    entries = [batch.refresh(request) for _ in range(2)]
    assert [(entry.skipped, entry.failures) for entry in entries] == [(False, ())] * 2
