import re

import pytest
from pytest import approx
from support import LAB_ORDERS
from support.sessions import Folder

from analysis import open_session
from analysis.report.redraw import save


def example(_):
    return LAB_ORDERS


def rising_hold_time(path):
    return Folder(path).run("m1", hold_ms=19.5).run("m2", hold_ms=29.5, size=20).path


@pytest.mark.parametrize("session", [example, rising_hold_time], ids=["the example", "rising hold time"])
def test_the_plans_sliders_agree_with_python(visit, tmp_path, session):
    plan = open_session(session(tmp_path / "session")).plan
    save(plan, "plan", tmp_path / "plan.html", size=None, theme="light")
    page = visit((tmp_path / "plan.html").as_uri())
    slider = page.get_by_role("slider", name="Pool size")
    for key in ("Home", "ArrowRight", "End"):
        slider.press(key)
        wanted = plan.what_if(pool_size=slider.input_value(), rate=10**6).result
        shown = [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", page.inner_text(".readout"))]
        assert shown == approx([wanted.predicted_per_s, *wanted.predicted_per_s_range], rel=0.005)
    assert page.complaints == []
