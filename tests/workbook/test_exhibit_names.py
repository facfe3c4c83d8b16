"""A chart or table is asked for by name. A wrong name is an error, and a right one without evidence is not."""

from fnmatch import fnmatch

import pytest
from support import LAB_ORDERS

from analysis import InputError, compare_sessions, open_session

THREE_SIDES = ["m1,m2", "m4", "m3,m5"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("example"))
        return open_session(LAB_ORDERS)


def test_a_wrong_name_lists_the_right_ones(example):
    with pytest.raises(InputError, match=r"no chart called .pol.\. Choose pool"):
        example.pool.chart("pol")
    with pytest.raises(InputError, match="Choose plan"):
        example.plan.table("checklist")
    with pytest.raises(InputError, match="Choose changes"):
        compare_sessions(LAB_ORDERS, groups=THREE_SIDES).chart("change")


def test_a_right_name_without_evidence_is_no_error(example):
    assert example.queues.frame("queues-messages").empty


def test_every_chapter_declares_the_names_that_it_shows(example):
    for chapter in example.chapters:
        names, shown = chapter.topic.names, chapter.exhibits
        for declared, exhibits in ((names.charts, shown.plots), (names.tables, shown.tables)):
            assert [one.name for one in exhibits if not any(fnmatch(one.name, name) for name in declared)] == []
