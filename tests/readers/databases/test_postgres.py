"""The `pg-*` fixtures are what psql 15 printed for the same three tables in each of its forms."""

import random

import pytest
from pytest import approx
from support.readings import FIXTURES, fixture_text, only, values

from analysis.readers import describe, read_file
from analysis.readers.databases.statements import is_observer
from analysis.readers.parsing.sql import without_literals

FORMS = pytest.mark.parametrize("form", ["aligned", "expanded", "boxed", "csv"])


def read(tmp_path, text):
    (tmp_path / "saved.txt").write_text(text, encoding="utf-8")
    return read_file(tmp_path / "saved.txt")


@FORMS
def test_counters_size_and_wal_position(form):
    reading = only(FIXTURES / f"pg-database-{form}.txt")
    assert values(reading, "postgres.status.xact_commit") == [3910, 16]
    assert values(reading, "postgres.status.pg_database_size", datname="shop") == [8895847]
    assert values(reading, "postgres.wal_bytes") == [0x1EBFD50]  # the first row's, which a cut file has too
    assert reading.time == approx(1798517568.227548)


@FORMS
def test_sessions_leave_out_the_servers_own_and_the_observer(form):
    reading = only(FIXTURES / f"pg-activity-{form}.txt")
    states = [sample.labels["state"] for sample in reading.samples if sample.metric == "postgres.sessions"]
    assert states == ["Timeout: PgSleep", "Lock: transactionid", "idle in transaction"]
    assert values(reading, "postgres.sessions_seen") == [9]


@FORMS
def test_statements_with_bars_pluses_and_several_lines(form):
    reading = only(FIXTURES / f"pg-statements-{form}.txt")
    several_lines = "select count(*) from users where email || $1 = $2 and id + $3 > $4"
    assert values(reading, "db.statement_ms", text=several_lines) == [0.103632]
    assert values(reading, "db.statement_calls", text='select "Odd|name", pg_sleep($1) from users limit $2') == [1]
    assert sum(values(reading, "db.statement_calls")) == 12


@FORMS
@pytest.mark.parametrize("view", ["statements", "activity"])
def test_no_literal_leaves_the_reader(view, form):
    shown = str(describe.as_document(read_file(FIXTURES / f"pg-{view}-{form}.txt").readings))
    assert not [secret for secret in ("hunter2", "card-", "example.org", "abc123") if secret in shown]


@pytest.mark.parametrize("view", ["database", "statements", "activity"])
@pytest.mark.parametrize("form", ["aligned", "csv"])
def test_a_file_cut_inside_a_row_is_unreadable(tmp_path, view, form):
    lines = fixture_text(f"pg-{view}-{form}.txt").splitlines(keepends=True)
    found = read(tmp_path, "".join(lines[:2]) + lines[2][:12])
    assert (found.state, "cut short" in found.reason) == ("unreadable", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,calls,mean_exec_time\nselect 1,2,0.5\n", "save total_exec_time too"),
        ("datname,state,wait_event,query\nshop,,,<insufficient privilege>\n", "pg_read_all_stats"),
        (" pg_database_size\n------------------\n 26 MB\n(1 row)\n", "without pg_size_pretty"),
    ],
)
def test_what_cannot_be_used_says_what_to_save(tmp_path, text, cause):
    assert cause in read(tmp_path, text).reason


def test_as_a_spreadsheet_saves_it(tmp_path):
    text = "Datname;Xact Commit;Active Time\r\nshop;3.910;823,5\r\nlab;16;2,5\r\nTotal;3.926;826\r\n"
    assert values(only(read(tmp_path, text)), "postgres.status.xact_commit") == [3910, 16]


def test_a_statement_inside_a_function_is_not_counted_twice(tmp_path):
    text = "toplevel,query,calls,total_exec_time\nt,select pay($1),1,10\nf,update accounts set a = $1,1,9\n"
    assert values(only(read(tmp_path, text)), "db.statement_ms") == [10]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("ALTER ROLE a PASSWORD 'it''s' VALID UNTIL '2030-01-01';", "ALTER ROLE a PASSWORD ? VALID UNTIL ?"),
        (
            "select t1.c2 /* user=ann */ from t1 where x = -1.5e-3 and y = $1",
            "select t1.c2 from t1 where x = -? and y = $1",
        ),
        ("do $body$ begin perform 'x'; end $body$", "do ?"),
        ("insert into t values (x'FF', 0x1F, 'cut sho", "insert into t values (?, ?, ?"),
        ("alter role a password \u2018it\u2019s mine\u2019", "alter role a password ?"),
        ("select 'O\u2019Neil' from t", "select ? from t"),
    ],
)
def test_literals(sql, expected):
    assert without_literals(sql) == expected


def test_no_string_survives_whatever_it_holds():
    chance = random.Random(7)
    for _ in range(500):
        inside = "SECRET".join(chance.choices(["''", "\\'", '"', "--", "/*", "*/", "$$", "\n", "`", " "], k=4))
        assert "SECRET" not in without_literals(f"comment on table t is E'{inside}'"), inside


def test_a_column_of_the_services_is_not_taken_for_the_observers():
    assert is_observer("select pid, datname, state, wait_event_type, wait_ev")
    assert not is_observer("select backend_type from attributes where id = $1")


@pytest.mark.parametrize("total", ["total_ms", "total_time_ms"])
def test_a_rounded_total_under_another_name_is_read(tmp_path, total):
    (tmp_path / "top.csv").write_text(f"calls,mean_ms,{total},query\n4,2.5,10,select a from b\n")
    (reading,) = read_file(tmp_path / "top.csv").readings
    assert [sample.value for sample in reading.samples] == [1, 4, 10]
