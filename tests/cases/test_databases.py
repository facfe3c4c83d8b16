"""Lists of statements and sessions that mislead. A made-up run has 1,000 requests of 50 ms in 10 s."""

import pytest
from pytest import approx
from support import shared
from support.sessions import START_S, Folder, codes, finding, prometheus_range, result

from analysis.capture.pull import wanted


def case(name):
    return result(shared(f"cases/{name}"))


def database(document):
    (run,) = document["runs"]
    return run["database"]


def statements(document):
    return {row["text"]: (row["calls"], approx(row["time_ms"], abs=0.5)) for row in database(document)["statements"]}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).run("m1", hold_ms=None, http_reqs={"count": 1000, "rate": 1000 / 12})


def around(folder, name, before, after):
    return folder.write(f"m1/{name.format('before')}", before).write(f"m1/{name.format('after')}", after)


def lists(folder, before, after):
    header = "query,calls,total_exec_time\n"
    return around(folder, "statements-{}.csv", header + before, header + after).result()


def exported(name, value, seconds=range(-4, 21), **labels):
    return {"__name__": name, "instance": "db:9187", **labels}, [(START_S + at_s, value(at_s)) for at_s in seconds]


def test_a_statement_below_the_opening_lists_cut_is_unknown():
    document = case("statements-before-list-cut")
    assert database(document)["statements"] == [
        {"text": "SELECT a FROM big", "calls": 718, "time_ms": 7180, "time_share": None}
    ]
    assert database(document)["time"]["statements_ms"] is None
    assert "nightly_report" in finding(document, "statements_unknown")["message"]


@pytest.mark.parametrize(("time_ms", "is_new"), [(40_000, True), (60_000, False)])
def test_a_new_statement_cannot_have_taken_longer_than_all_requests(folder, time_ms, is_new):
    document = lists(folder, "SELECT a,1,2\n", f"SELECT a,2,4\nSELECT b,1000,{time_ms}\n")
    assert ("SELECT b" in statements(document)) == is_new != ("statements_unknown" in codes(document))


def test_a_statement_that_is_overtaken_in_a_top_list_does_not_cost_the_others(folder):
    document = lists(folder, "SELECT a,10,500\nSELECT b,1,2\n", "SELECT a,1010,9500\nSELECT c,1,3\n")
    assert statements(document) == {"SELECT a": (1000, 9000), "SELECT c": (1, 3)}


def test_a_time_that_falls_is_a_reset_even_where_the_calls_rose(folder):
    assert "statements_void" in codes(lists(folder, "SELECT a,10,500\n", "SELECT a,1000,400\n"))


def test_mysqls_timer_wraps():
    assert database(case("mysql-digest-timer-wraps"))["time"]["statements_ms"] == approx(10_988, abs=1)


def test_prepared_statements_without_a_digest_are_unknown():
    document = case("mysql-prepared-statements")
    assert database(document)["statements"] is None and database(document)["time"]["statements_ms"] is None
    assert finding(document, "statements_unknown")["severity"] == "warning"


@pytest.mark.parametrize(
    ("selects", "prepared", "known"), [(1000, 1000, True), (0, 1000, False), (1000, None, True), (0, None, False)]
)
def test_digests_are_believed_where_they_account_for_the_work(folder, selects, prepared, known):
    header, status = "COUNT_STAR\tSUM_TIMER_WAIT\tDIGEST_TEXT\n", "Uptime\t{}\nQuestions\t{}\nCom_stmt_execute\t{}\n"
    rows = f"1001\t9000\tCOMMIT\n{selects}\t{selects}\tSELECT ?\n"
    around(folder, "digests-{}.tsv", header + "1\t9\tCOMMIT\n", header + rows)
    if prepared:
        around(folder, "mysql-status-{}.tsv", status.format(100, 5, 0), status.format(112, 2005, prepared))
    assert (database(folder.result())["statements"] is not None) == known


def test_a_boxed_statement_may_span_lines():
    assert statements(case("mysql-boxed-multiline-sql"))["SELECT `v` FROM `o` WHERE `id` = ?"][0] == 100


def test_a_boxed_statement_may_hold_bars_and_comments(folder):
    def box(calls):
        sample = "select a | b\n# why\n--- and how\n\nfrom o"
        names = ("DIGEST_TEXT", "COUNT_STAR", "SUM_TIMER_WAIT", "QUERY_SAMPLE_TEXT", "QUERY_SAMPLE_SEEN")
        rows = (names, ("SELECT a | b FROM o", calls, calls * 10**9, sample, "2027-01-15"))
        header, row = ("".join(f"| {cell:<40} " for cell in cells) + "|\n" for cells in rows)
        border = ("+" + "-" * 42) * 5 + "+\n"
        return border + header + border + row + border

    assert statements(around(folder, "digests-{}.txt", box(1), box(101)).result()) == {
        "SELECT a | b FROM o": (100, 100)
    }


def test_a_comment_in_a_quoted_statement_is_no_heading():
    assert statements(case("psql-csv-comment-line"))["select f(), $1 || $2"] == (100, 2108)


@pytest.mark.parametrize(
    "form", ['query,calls,total_exec_time\n"{}",{},{}\n', "query|calls|total_exec_time\n{}|{}|{}\n(1 row)\n"]
)
def test_only_a_line_between_rows_is_a_heading(folder, form):
    text = "select a || b || c\n-----\n--- after the join\n\nfrom o"
    both = f"## before\n{form.format(text, 1, 2)}## after\n{form.format(text, 101, 302)}"
    assert statements(folder.write("m1/statements.txt", both).result()) == {"select a || b || c from o": (100, 300)}


def test_an_absent_wait_label_is_a_backend_that_does_not_wait():
    document = case("pg-exporter-empty-labels")
    assert database(document)["time"]["locks_ms"] == approx(216_000, rel=0.01)
    assert "lock_waits" in codes(document)


@pytest.mark.parametrize(
    ("user", "states"), [("app", {"Lock: tuple": 81, "active": 9}), ("monitor", {"Lock: tuple": 81, "active": 0})]
)
def test_only_the_exporters_own_backend_is_taken_off(folder, user, states):
    def backends(count, **labels):
        return exported(
            "pg_stat_activity_count", lambda _: count, range(3, 12), datname="shop", state="active", **labels
        )

    export = prometheus_range(
        backends(9, usename="app", wait_event_type="Lock", wait_event="tuple"), backends(1, usename=user)
    )
    assert database(folder.write("postgres.json", export).result())["states"] == {"shop": states}


def test_postgresqls_start_time_shows_a_restart():
    assert "PostgreSQL restarted" in finding(case("pg-exporter-restart"), "environment_fault")["message"]
    assert ["pg_postmaster_start_time_seconds"] in wanted()["postgres"]


def test_two_scrapes_show_it_too(folder):
    scrape = 'pg_stat_database_xact_commit{{datname="shop"}} {}\npg_postmaster_start_time_seconds {}\n'
    around(folder, "pg-{}.prom", scrape.format(5, START_S - 900), scrape.format(900, START_S + 6))
    assert "PostgreSQL restarted" in finding(folder.result(), "environment_fault")["message"]


def test_a_statement_that_enters_an_export_does_not_cost_the_list():
    document = case("pg-exporter-new-statement")
    assert statements(document) == {
        "(query id 11)": (540, 16_200),
        "(query id 12)": (540, 1080),
        "(query id 13)": (31, 31),
    }
    assert "database_statements" in [row["resource"] for row in document["runs"][0]["resources"]]


@pytest.mark.parametrize(
    ("seconds", "per_s", "total_ms"), [(range(7, 21), 0, 2000), (range(-4, 6), 0, 2000), (range(7, 21), 5, None)]
)
def test_an_old_statement_that_comes_or_goes_is_not_charged_its_lifetime(folder, seconds, per_s, total_ms):
    series = [
        exported(f"pg_stat_statements_{name}_total", value, span, queryid=queryid)
        for name, scale in (("calls", 100), ("seconds", 0.2))
        for queryid, value, span in (
            ("1", lambda at_s, scale=scale: scale * (5 + min(max(at_s - 2, 0), 10)), range(-4, 21)),
            ("2", lambda at_s, scale=scale: scale * (9000 + per_s * at_s), seconds),
        )
    ]
    document = folder.write("postgres.json", prometheus_range(*series)).result()
    assert statements(document) == {"(query id 1)": (1000, 2000)}
    assert database(document)["time"]["statements_ms"] == approx(total_ms)
