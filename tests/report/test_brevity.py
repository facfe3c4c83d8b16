"""A small session gives a short report, which says each thing once."""

import re
from collections import Counter
from contextlib import chdir

import pytest
from support import shared

from analysis.report import Request, build_report

UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
HIDE_EXHIBITS = "table, .view { display: none !important }"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(cwd := tmp_path_factory.mktemp("brevity")):
        outcome = build_report(Request(shared("sessions/shop-pool")))
    assert not outcome.failures
    return cwd / outcome.page.parent


@pytest.fixture
def page(folder, visit):
    page = visit((folder / "index.html").as_uri(), viewport={"width": 1280, "height": 800})
    page.wait_for_selector("html[data-drawn]", state="attached")
    return page


def words_in(text):
    return len([word for word in text.split() if re.search(r"\w", word)])


def repeated(text):
    sentences = (
        found.strip(" .*#-")
        for found in re.split(r"(?<=\.) |^(?:Next|Caution): |(?<=\.\*\*) |\n", text, flags=re.MULTILINE)
    )
    return [sentence for sentence, count in Counter(sentences).items() if count > 1 and words_in(sentence) > 4]


def test_it_has_at_most_fifty_files(folder):
    assert len([path for path in folder.rglob("*") if path.is_file()]) <= 50


def test_few_words_are_in_view(page):
    assert words_in(page.inner_text("body")) <= 900
    page.add_style_tag(content=HIDE_EXHIBITS)  # a chart's title counts, but not the labels within it
    assert words_in(page.inner_text("#summary")) < 120


def test_no_sentence_appears_twice_in_the_page(page):
    page.evaluate(UNFOLD)
    page.add_style_tag(content=HIDE_EXHIBITS)
    assert repeated(page.inner_text("main")) == []


def test_no_sentence_appears_twice_in_the_draft(folder):
    lines = (folder / "report.md").read_text(encoding="utf-8").splitlines()
    assert repeated("\n".join(line for line in lines if not line.startswith(("|", "!")))) == []
