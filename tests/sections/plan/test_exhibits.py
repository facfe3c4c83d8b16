import pytest
from pytest import approx
from support import ONE_SPREADSHEET

from analysis import InputError, open_session, plan


def test_a_plan_needs_no_session():
    first = plan(rate=160, pool_size=10, hold_ms=24.5, acquisitions_per_order=2)
    assert first.frame().loc[0, "max_orders_per_s"] == 200
    (point,) = first.what_if(pool_size=5).exhibits.plots[0].panels[0].marks[2].data
    assert (point.x, point.y) == (5, 100) and first.figure().axes
    assert "which is enough for 160" in repr(first)


def test_without_a_hold_time_there_are_tables_and_no_chart():
    first = plan(rate=170, iteration_p95="1.639s")
    assert first.chart() is None and first.frame().loc[0, "vus"] == 450


@pytest.mark.parametrize("wishes", [{}, {"rate": 0.5}, {"rate": 1e6, "pool_size": 3}])
def test_the_chart_is_small_and_valid_whatever_is_wished(wishes):
    first = plan(hold_ms=20, acquisitions_per_order=1, **wishes)
    assert len(first.chart().to_json(indent=None)) < 20_000


def test_what_ifs_add_up_and_leave_the_sessions_plan_alone():
    book = open_session(ONE_SPREADSHEET)
    changed = book.plan.what_if(pool_size="12").what_if(rate=200).result
    assert (changed.pool_size, changed.rate_per_s) == (12, 200)
    assert changed.max_orders_per_s == approx(1.2 * book.plan.result.max_orders_per_s)
    with pytest.raises(InputError, match="no setting called 'pools'"):
        book.plan.what_if(pools=12)


def test_a_plans_result_has_every_key_of_the_command():
    view = plan(rate=170, duration="60s", hold_ms=27, acquisitions_per_order=2.1, pool_size=10)
    assert (view.result.pool_size_needed, len(view.words.checklist)) == (13, 7)
    assert view.words.checklist[0].startswith("Metrics: ") and view.words.answer and view.words.assumptions
