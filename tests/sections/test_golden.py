"""Each chapter's wording for the example, in full. After rewording, run with LOADBOOK_REWRITE=1 and read the diff."""

import os
from functools import cache
from pathlib import Path

import pytest
from support import LAB_ORDERS
from support.sessions import assessed

from analysis import compare_sessions
from analysis.sections.topics import CHAPTERS

example = cache(lambda: assessed(LAB_ORDERS).measured)


def assert_golden(name, words):
    findings = (f"{one.severity} {one.code}: {one.message}" for one in words.findings)
    text = "\n".join([words.title, words.answer, words.todo, *words.notes, *findings]) + "\n"
    golden = Path(__file__).with_name(name) / "golden.txt"
    if os.environ.get("LOADBOOK_REWRITE"):
        golden.write_text(text, encoding="utf-8")
    assert text == golden.read_text(encoding="utf-8")


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_a_chapter_reads_as_its_golden_text(chapter):
    assert_golden(chapter.name, chapter.words(example()))


def test_a_comparison_reads_as_its_golden_text():
    assert_golden("compare", compare_sessions(f"{LAB_ORDERS}:m1,m2", f"{LAB_ORDERS}:m3,m4,m5").words)
