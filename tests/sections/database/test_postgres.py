"""PostgreSQL sessions, and the statements of both databases. A run accepts 1,000 orders in 10 s."""

import re

import pytest
from pytest import approx
from support import shared
from support.sessions import START_S, Folder, assessed, finding, iso, missing, prometheus_range, result

from analysis import open_session
from analysis.answers.database.figures import figures
from analysis.sections.database.exhibits import present
from analysis.sections.database.words import tell

MIB = 2**20
SCAN, INSERT = "SELECT count(*) FROM reviews WHERE tag = $1", "INSERT INTO orders VALUES ($1)"


def status(at_s, commits, size_bytes=100 * MIB, wal_bytes=0, active_ms=0, reset=""):
    position = f"{wal_bytes >> 32:X}/{wal_bytes % 2**32:X}"
    return (
        "datname,xact_commit,active_time,stats_reset,now,pg_database_size,pg_current_wal_insert_lsn\n"
        f"shop,{commits},{active_ms},{reset},{iso(START_S + at_s)},{size_bytes},{position}\n"
    )


def statements(*rows):
    return "query,calls,total_exec_time\n" + "".join(f"{text},{calls},{ms}\n" for text, calls, ms in rows)


def digests(*rows):
    lines = (f"{text}\t{calls}\t{ms * 10**9}\tSELECT 'ann@example.org'\n" for text, calls, ms in rows)
    return "DIGEST_TEXT\tCOUNT_STAR\tSUM_TIMER_WAIT\tQUERY_SAMPLE_TEXT\n" + "".join(lines)


def sessions(*lists):
    header = "datname,state,wait_event_type,wait_event,count\n"
    return "".join(f"## {iso(START_S + 3 + at)}\n{header}{rows}\n" for at, rows in enumerate(lists))


def pair(folder, name, before, after):
    return folder.write(name.format("before"), before).write(name.format("after"), after)


def words_of(folder):
    return tell(figures(folder.assess().measured))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "session").run("m1")


@pytest.fixture
def measured(folder):
    """3,000 commits in 24 s, 200 bytes of data and 500 of WAL an order, and 3 s of 4 in one statement."""
    before, after = (
        status(0, 1000, wal_bytes=2**32 - 1000),
        status(24, 4000, 100 * MIB + 200_000, 2**32 + 499_000, 5000),
    )
    pair(folder, "m1/pg-database-{}.csv", before, after)
    closing = (SCAN, 1100, 3050), (INSERT, 999, 999), ("ALTER ROLE a PASSWORD 'hunter2'", 1, 1)
    observer = ("SELECT * FROM pg_stat_statements", 5, 9000)
    return pair(folder, "m1/pg-statements-{}.csv", statements((SCAN, 100, 50)), statements(*closing, observer))


def test_commits_statements_and_disk_per_order(measured):
    (run,) = measured.result()["runs"]
    database = run["database"]
    assert (database["engine"], database["commits_per_s"], database["commits_per_order"]) == ("postgres", 125, 3)
    assert database["statements"][0] == {"text": SCAN, "calls": 1000, "time_ms": 3000, "time_share": 0.75}
    assert run["disk"] == {"growth_bytes": 200_000, "binlog_bytes": 500_000, "bytes_per_order": 200}
    assert missing(run, "database.row_lock_waits") == ("absent", "PostgreSQL does not count it")


def test_the_chapter_names_the_statement_and_the_wal(measured):
    words = words_of(measured)
    assert words.answer.endswith(
        f"In run m1, “{SCAN}” took 75% of the 4 ms that an order spent in statements: 1,000 calls of 3 ms on average."
    )
    assert "The server wrote 500 bytes of WAL for each order, over all its databases." in words.notes
    assert words.notes[-1].startswith("The closing readings came 12 s after the load")


def test_no_chapter_speaks_of_mysql_or_shows_a_literal(measured):
    measured.write("m1/pg-activity.txt", sessions("shop,active,Lock,tuple,9"))
    book = open_session(measured.path)
    shown = [repr(getattr(book, name)) for name in ("database", "disk", "pool", "trust")]
    shown += [book.database.table(name).markdown() for name in ("database", "database-statements")]
    document = measured.result()
    shown += [one["message"] for one in document["findings"]]
    shown += [one["reason"] for one in document["runs"][0]["missing"]]
    assert not re.findall(r"(?i)mysql|binlog|binary log|innodb|process list|hunter2", " ".join(shown))
    assert "hunter2" not in str(document)


def test_a_new_wal_file_is_no_cost_of_an_order(measured):
    pair(measured, "m1/du-{}.txt", "200000\t/var/lib/postgresql\n", "216580\t/var/lib/postgresql\n")
    assert measured.result()["runs"][0]["disk"]["bytes_per_order"] == 200
    assert measured.result("disk.path=/var/lib/postgresql")["runs"][0]["disk"]["growth_bytes"] == 16580 * 1024


def test_waits_split_the_statements_time(measured):
    # 3 of 4 backends in a statement wait for a lock. One in each list commits, which the active time bounds.
    one = "shop,active,Lock,tuple,3\nshop,active,,,1\nshop,active,IO,WALSync,1\nshop,idle,Client,ClientRead,5"
    time = measured.write("m1/pg-activity.txt", sessions(one, one)).result()["runs"][0]["database"]["time"]
    assert time == {"statements_ms": 1000, "locks_ms": 3000, "commits_ms": 1000, "idle_in_transaction_ms": 0}


def test_a_reading_taken_at_once_may_lack_commits(folder):
    pair(folder, "m1/pg-database-{}.csv", status(0, 0), status(12, 900))
    assert words_of(folder).notes[-1].startswith("Commits may be too few in run m1")


def test_a_reset_voids_counters_that_rose_all_the_same(folder):
    pair(folder, "m1/pg-database-{}.csv", status(0, 10), status(24, 900, reset=iso(START_S + 5)))
    assert "pg_stat_reset()" in finding(folder.result(), "status_void")["message"]


def test_two_top_ten_lists_are_not_subtracted(folder):
    document = pair(folder, "m1/pg-statements-{}.csv", statements((SCAN, 9, 9)), statements((INSERT, 90, 90))).result()
    assert document["runs"][0]["database"]["statements"] is None
    assert "with a LIMIT" in finding(document, "statements_void")["message"]


def test_an_exporters_series_give_commits_statements_and_disk(folder):
    def series(name, start, per_s, **labels):
        points = [(START_S + at, start + per_s * min(max(at - 2, 0), 10)) for at in range(-4, 31, 2)]
        return {"__name__": name, "instance": "db:9187", "datname": "shop", **labels}, points

    export = prometheus_range(
        series("pg_stat_database_xact_commit", 50, 300),
        series("pg_database_size_bytes", MIB, 20_000),
        series("pg_database_size_bytes", MIB, 0, datname="template1"),
        series("pg_stat_statements_calls_total", 5, 100, queryid="42"),
        series("pg_stat_statements_seconds_total", 5, 0.3, queryid="42"),
        series("pg_stat_statements_query_id", 1, 0, queryid="42", query="SELECT 'ann'"),
        series("pg_stat_activity_count", 1, 0, state="active"),  # the exporter's own query
    )
    (run,) = folder.write("postgres.json", export).result()["runs"]
    assert (run["database"]["commits_per_order"], run["disk"]["bytes_per_order"]) == (3, 200)
    assert run["database"]["statements"] == [
        {"text": "SELECT ?", "calls": 1000, "time_ms": approx(3000), "time_share": 1}
    ]
    assert run["database"]["time"]["locks_ms"] is None
    assert "seen at work" not in words_of(folder).answer


def test_mysqls_row_locks_are_not_told_as_executing(folder):
    update, counters = "UPDATE `stock` SET `n` = ?", "Variable_name\tValue\nUptime\t{}\nInnodb_row_lock_time\t{}\n"
    folder.run("m2")
    pair(folder, "m1/mysql-digests-{}.tsv", digests((update, 0, 0)), digests((update, 100, 100)))
    pair(
        folder,
        "m2/mysql-digests-{}.tsv",
        digests((update, 100, 100)),
        digests((update, 1100, 9100), ("COMMIT", 1000, 1000)),
    )
    pair(folder, "m2/mysql-status-{}.tsv", counters.format(100, 0), counters.format(112, 8000))
    folder.write("m2/processlist.tsv", "db\tstate\tcount\nshop\tupdating\t30\n")
    database = figures(folder.assess().measured)
    words = tell(database)
    assert words.answer.endswith(
        "Waits for row locks were 80% of the database's time in run m2. In run m2, “UPDATE stock SET n = ?” took 90% "
        "of the 10 ms that an order spent in statements: 1,000 calls of 9 ms on average, against 1 ms in run m1."
    )
    (panel,) = present(database, words).plots[-1].panels
    assert (panel.y.names, [bar.x for bar in panel.marks[-1].data]) == (["UPDATE stock", "COMMIT"], [90, 10])
    assert "example.org" not in str(folder.result())


def test_statements_that_commit_by_themselves_are_counted():
    (run,) = result(shared("cases/mysql9-autocommit"))["runs"]
    assert run["database"]["commits_per_order"] == approx(1, abs=0.05)


@pytest.mark.parametrize(("name", "table"), [("shop-slow-query", "reviews"), ("shop-hot-row", "products")])
def test_the_planted_statement_leads(name, table):
    costliest = figures(assessed(shared(f"sessions/{name}")).measured).costliest
    assert (costliest.run, table in costliest.statements[0].text, costliest.share > 0.98) == ("heavy", True, True)


def test_lists_from_outside_the_load_add_no_time(measured):
    lists = sessions(*["shop,active,Lock,tuple,1\nshop,active,,,3"] * 2)
    during = measured.write("m1/pg-activity.txt", lists).result()["runs"][0]["database"]["time"]
    late = f"## {iso(START_S + 23)}\ndatname,state,wait_event_type,wait_event,count\nshop,active,Lock,tuple,40\n"
    assert measured.write("m1/pg-activity.txt", lists + late).result()["runs"][0]["database"]["time"] == during
    assert during["locks_ms"] == 1000
