"""The four chapters on sessions that lack one thing or another, or have very many runs."""

from itertools import pairwise
from pathlib import Path

import pytest
import vl_convert

from analysis import open_session

FIGURES = {
    "iterations": lambda run: 1000 - run % 3 * 20,
    "dropped": lambda run: run % 3 * 20,
    "pool_size": lambda run: 10,
    "hold_ms": lambda run: 20 + run % 3 * 4 + run / 100,
    "acquisitions_per_order": lambda run: 2,
    "disk_before_bytes": lambda run: 10**8 + run * 10**7,
}
PLAN = {"load.rate": 100, "load.duration": "10s", "disk.usable": "2Gi"}


def chapters(runs, without=(), settings=PLAN, **changed):
    figures = {name: figure for name, figure in (FIGURES | changed).items() if name not in without}
    rows = [[f"run-{run:03}", *(str(figure(run)) for figure in figures.values())] for run in range(runs)]
    Path("session").mkdir()
    Path("session/runs.csv").write_text("\n".join(map(",".join, [["run", *figures], *rows])))
    book = open_session("session", settings=settings)
    return [chapter for chapter in book.chapters if chapter.topic.leading and chapter.words.known]


@pytest.mark.parametrize(
    "session",
    [
        {"runs": 1},
        {"runs": 3, "without": ["pool_size"]},
        {"runs": 3, "without": ["acquisitions_per_order"], "settings": None},
        {"runs": 3, "without": ["iterations", "dropped"]},
        {"runs": 3, "iterations": lambda run: 0, "hold_ms": lambda run: 0, "disk_before_bytes": lambda run: 5},
    ],
)
def test_whatever_is_known_is_drawn(session):
    known = chapters(**session)
    assert known
    for chapter in known:
        assert "mark-" in vl_convert.vegalite_to_svg(chapter.chart().to_dict())
        assert chapter.figure().axes and len(chapter.frame())
        asked = {"pool": {"pool_size": 12}, "disk": {"runs": 3}}.get(chapter.topic.name)
        assert not asked or chapter.what_if(**asked).answer != chapter.answer


def test_the_names_of_130_runs_are_thinned_until_they_are_legible():
    for chapter in (chapter for chapter in chapters(130) if chapter.exhibits.plots[0].panels[-1].x.names):
        names = [name for name in chapter.figure().axes[-1].get_xticklabels() if name.get_text()]
        lefts = [name.get_window_extent().x1 for name in names]
        assert 10 <= len(names) < 40 and min(b - a for a, b in pairwise(lefts)) > 13
