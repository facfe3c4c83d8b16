"""A what-if shows what was asked for, or says why it cannot."""

from math import dist

import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET

from analysis import InputError, open_session
from analysis.drawing import labels


def without_a_rate(folder):
    folder.mkdir()
    (folder / "runs.csv").write_text("run,iterations,dropped,hold_ms,waiting_threads\na,900,100,40,9\nb,850,150,42,9\n")
    (folder / "session.yml").write_text("pool: {size: 4}\ntables:\n  - {file: runs.csv}\n")
    return open_session(folder)


def test_a_what_if_that_lacks_a_rate_draws_nothing_in_its_place(tmp_path):
    asked = without_a_rate(tmp_path / "s").pool.what_if(pool_size=12)
    assert asked.chart() is None
    with pytest.raises(InputError, match="also needs `rate`"):
        asked.figure()


def test_a_pool_saturated_at_an_unknown_rate_asks_for_the_rate(tmp_path):
    book = without_a_rate(tmp_path / "s")
    assert "pool_saturated" in set(book.findings.code) and "`load.rate`" in book.pool.words.todo


def test_the_disk_title_tells_of_the_line_that_is_drawn():
    disk = open_session(ONE_SPREADSHEET).disk
    titles = [disk.what_if(volume=volume, runs=10).exhibits.plots[0].title for volume in ("2Gi", "4Gi")]
    assert "past the volume's 2 GiB" in titles[0] and "within the volume's 4 GiB" in titles[1]


@pytest.mark.parametrize("pool_size", [10, 12, 30])
@pytest.mark.parametrize("width_px", [260, 620])
def test_a_label_is_nearest_to_a_point_that_it_names(pool_size, width_px):
    panel = open_session(ONE_SPREADSHEET).pool.what_if(pool_size=pool_size).exhibits.plots[0].panels[0]
    (left, right), (low, high) = panel.limits("x"), panel.limits("y")

    def pixels(x, y):
        return (x - left) / (right - left) * width_px, (high - y) / (high - low) * 280

    points = [datum for mark in panel.marks if getattr(mark, "kind", "") == "points" for datum in mark.data]
    placed = [label for label in labels.place(panel, width_px, 280) if not (label.rule or label.names)]
    for label in placed:
        x, y = pixels(label.x, label.y)
        nearest = min(points, key=lambda point: dist(pixels(point.x, point.y), (x + label.dx, y + label.dy)))
        assert nearest.label in label.text or "…" in label.text
    if (pool_size, width_px) == (10, 620):
        named = {name for label in placed for name in label.text.split(", ")}
        assert named == {"w4", "c1", "c2orig", "c2r", "c2", "c3", "s1"}


def test_hold_time_can_be_checked_with_a_calculator():
    m1 = open_session(LAB_ORDERS).pool.frame().set_index("run").loc["m1"]
    assert (round(m1.held_ms), m1.acquisitions) == (175_984, 6_093) and m1.hold_ms == m1.held_ms / m1.acquisitions


def test_a_low_figure_stays_legible():
    pool = open_session(ONE_SPREADSHEET).pool
    (axes,) = pool.figure(size=(8, 4.5)).axes
    assert axes.get_position().height * 4.5 > 2.4
