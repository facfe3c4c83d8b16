"""Only Hikari cuts its holds, so only Hikari gets half a millisecond back."""

import pytest
from pytest import approx
from support.sessions import PLAN, Folder, codes

from analysis import open_session, plan


def session(path, hold_ms=0.8, name="orders", rate=1000, dropped=0):
    """Two connections under OpenTelemetry's names, and two acquisitions an order."""
    accepted = 10 * rate - dropped
    folder = Folder(path, PLAN.replace("rate: 100", f"rate: {rate}"))
    folder.run("m1", hold_ms=None, iterations=accepted, dropped=dropped)
    for side, count in (("before", 0), ("after", 2 * accepted)):
        values = {"max": 2, "use_time_seconds_count": count, "use_time_seconds_sum": count * hold_ms / 1000}
        labels = f'{{db_client_connection_pool_name="{name}"}}'
        lines = (f"db_client_connection_{metric}{labels} {value}\n" for metric, value in values.items())
        folder.write(f"m1/app-{side}.prom", "".join(lines))
    return open_session(folder.path)


@pytest.mark.parametrize(("name", "most", "needed"), [("orders", 1250, 2), ("HikariPool-1", 2000 / 2.6, 4)])
def test_the_plan_puts_back_only_what_the_pool_cuts_off(tmp_path, name, most, needed):
    book = session(tmp_path, name=name)
    for result in (book.plan.result, book.plan.what_if(hold_ms=0.8).result):
        assert (result.max_orders_per_s, result.pool_size_needed) == (approx(most), needed)


def test_a_hold_time_stated_without_a_session_is_hikaris():
    assert plan(hold_ms=0.8, acquisitions_per_order=2, pool_size=2).result.max_orders_per_s == approx(2000 / 2.6)


def test_another_pool_hears_nothing_of_hikari(tmp_path):
    book = session(tmp_path)
    assert "truncation_matters" not in codes(book.result)
    for view in (book.pool, book.pool.what_if(pool_size=3), book.plan, book.plan.what_if(hold_ms=1)):
        shown = " ".join([repr(view), view.chart().to_json(), *(table.csv() for table in view.exhibits.tables)])
        assert [word for word in ("hikari", "half millisecond", "truncation") if word in shown.lower()] == []


def test_a_saturated_pool_is_sized_as_the_plan_sizes_it(tmp_path):
    # 2,000 acquisitions a second × 1.2 ms keep 2.4 connections busy, which is 80% of 3.
    book = session(tmp_path, hold_ms=1.2, dropped=1700)
    assert "try a pool of 3 instead of 2." in book.bottleneck.words.todo
    assert book.plan.result.pool_size_needed == 3


def test_holds_of_no_length_promise_no_rate(tmp_path):
    book = session(tmp_path, hold_ms=0)
    assert book.plan.result.max_orders_per_s is None
    assert "hikari" not in str([book.result[key] for key in ("answers", "runs", "findings")]).lower()
