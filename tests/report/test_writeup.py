"""The draft write-up, as a reader who has not seen the tool meets it."""

import re
import shutil

import pytest
from support import LAB_ORDERS, shared

from analysis import open_session
from analysis.report import exports
from analysis.report.draft import draft
from analysis.sections.document import document_of


@pytest.fixture
def drafted():
    def drafted(folder):
        book = open_session(folder)
        document = document_of(book.assessment)
        made = exports.export(book, document)
        made.files |= {f"figures/{name}.png": b"" for name in made.plots}
        return document, draft(book, document, made)

    return drafted


@pytest.fixture
def one_summary(tmp_path):
    (tmp_path / "alone").mkdir()
    shutil.copy(LAB_ORDERS / "m1" / "summary.json", tmp_path / "alone")
    return tmp_path / "alone"


def test_it_gives_the_answer_first_and_then_the_test_the_proof_the_doubts_and_the_steps(drafted):
    document, text = drafted(LAB_ORDERS)
    assert text.startswith(f"# {document.summary.title}\n")
    places = [text.index(mark) for mark in ("## What was tested", "](figures/pool", "## How sure", "## Next steps")]
    assert places == sorted(places) and "N/W was 10 ÷ " in text
    assert not re.search(r"(Problem|Warning|Note) \d", text) and "book." not in text


def test_every_next_step_is_in_one_list(drafted):
    document, text = drafted(LAB_ORDERS)
    steps = re.findall(r"^\d+\. (.*)", text.partition("## Next steps")[2], re.MULTILINE)
    assert len(steps) == len(document.todos) + 1 > 3 and all(text.count(step) == 1 for step in steps)


def test_one_summary_gives_a_short_one_without_a_pool_or_a_cause(drafted, one_summary):
    document, text = drafted(one_summary)
    assert text.startswith(f"# {document.summary.title}") and "## Next steps" in text
    assert "N/W" not in text and "bottleneck is" not in text and len(text.split()) < 600


def test_the_post_mortem_gets_what_it_needed(drafted):
    _, text = drafted(shared("sessions/peekcart-last"))
    for needed in (
        "| c2r | 19:04:16 |",
        "544 MiB in binlog.000002",
        "115–519 ms",
        "mysql_cpu (1.26–1.35 against 1.18–1.23)",
        "89 times",
    ):
        assert needed in text


def test_the_binary_logs_are_sized_from_a_listing_by_du(drafted, tmp_path):
    shutil.copytree(LAB_ORDERS, tmp_path / "listed")
    listing = "2048\t/var/lib/mysql/binlog.000001\n4096\t/var/lib/mysql/binlog.000002\n512\t/var/lib/mysql/ibdata1\n"
    (tmp_path / "listed" / "largest-files.txt").write_text(listing)
    assert "binary logs took 6 MiB, with 4 MiB in binlog.000002" in drafted(tmp_path / "listed")[1]
