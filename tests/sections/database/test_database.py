import pytest
from pytest import approx
from support import LAB_ORDERS, shared
from support.sessions import START_S, Folder, assessed, codes, finding, iso, missing, prometheus_range, result, runs_of

from analysis.answers.database.figures import figures
from analysis.readers.databases.mysql.engine import MYSQL
from analysis.sections.database.words import tell

COMMIT, LOCK = "waiting for handler commit", "Waiting for table metadata lock"


def status(**values):
    return "Variable_name\tValue\n" + "".join(f"{name}\t{value}\n" for name, value in values.items())


def with_status(folder, run, before, after):
    folder.write(f"{run}/mysql-status-before.tsv", status(**before))
    return folder.write(f"{run}/mysql-status-after.tsv", status(**after))


def database_of(folder, *settings):
    return figures(folder.assess(*settings).measured)


def grouped(*rows):
    return "db\tstate\tcount\n" + "".join(f"{db}\t{state}\t{count}\n" for db, state, count in rows)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).run("m1")


def test_rates_divide_by_the_time_between_readings_and_by_orders(folder):
    counters = ("Com_commit", "Questions", "Innodb_data_fsyncs", "Innodb_row_lock_waits", "Innodb_row_lock_time")
    before = dict.fromkeys(counters, 1000) | {"Uptime": 100, "Innodb_log_waits": 0}
    after = dict(zip(counters, (4000, 8000, 3000, 1004, 1022), strict=True)) | {"Uptime": 120, "Innodb_log_waits": 0}
    (run,) = with_status(folder, "m1", before, after).result()["runs"]
    assert run["database"].items() >= {
        "interval_s": 20, "commits_per_s": 150, "commits_per_order": 3, "statements_per_s": 350,
        "statements_per_order": 7, "fsyncs_per_s": 100, "fsyncs_per_order": 2, "row_lock_waits": 4,
        "row_lock_wait_ms": 5.5, "buffer_pool_waits": None, "log_waits": 0, "states": None,
    }.items()  # fmt: skip
    assert missing(run, "database.buffer_pool_waits")[0] == "absent"


def test_without_uptime_the_headings_give_the_interval(folder):
    folder.write(
        "m1/mysql.txt",
        f"## status before {iso(START_S)}\n{status(Com_commit=0, Questions=0)}"
        f"## status after {iso(START_S + 16)}\n{status(Com_commit=800, Questions=900)}",
    )
    mysql = folder.result()["runs"][0]["database"]
    assert (mysql["interval_s"], mysql["commits_per_s"]) == (16, 50)


def test_no_lock_waits_have_no_mean_and_waits_for_room_are_findings(folder):
    before = {"Uptime": 1000, "Innodb_row_lock_waits": 3, "Innodb_row_lock_time": 9, "Innodb_log_waits": 0}
    document = with_status(folder, "m1", before, before | {"Uptime": 1020, "Innodb_log_waits": 7}).result()
    assert document["runs"][0]["database"]["row_lock_waits"] == 0
    assert missing(document["runs"][0], "database.row_lock_wait_ms")[1] == "there were no waits to average"
    assert finding(document, "log_waits")["message"] == (
        "InnoDB waited 7 times for room in the log buffer in run m1. Try a larger innodb_log_buffer_size."
    )


@pytest.mark.parametrize("after", [{"Uptime": 4, "Com_commit": 9000}, {"Uptime": 920, "Com_commit": 10}])
def test_a_restart_or_a_flush_voids_the_counters(folder, after):
    document = with_status(folder, "m1", {"Uptime": 900, "Com_commit": 500}, after).result()
    assert missing(document["runs"][0], "database.commits_per_s")[0] == "void"
    assert finding(document, "status_void")["run"] == "m1"


def test_a_service_that_autocommits_is_told_by_its_statements(folder):
    before, after = (
        {"Uptime": 100, "Com_commit": 0, "Questions": 0},
        {"Uptime": 120, "Com_commit": 0, "Questions": 4000},
    )
    assert database_of(with_status(folder, "m1", before, after)).work == ("statements", [200], [4])


def test_an_export_stands_in_and_the_busiest_server_is_the_one_under_test(folder):
    def commits(instance, per_s):
        labels = {"__name__": "mysql_global_status_commands_total", "command": "commit", "instance": instance}
        return labels, [(START_S + at, per_s * at) for at in range(0, 31, 2)]

    folder.write("mysql.json", prometheus_range(commits("a-replica", 1), commits("primary", 90)))
    assert folder.result()["runs"][0]["database"]["commits_per_s"] == 90


@pytest.mark.parametrize(
    ("state", "wait"),
    [(COMMIT, "commit"), ("query end", "commit"), (LOCK, "lock"), ("Waiting for commit lock", "lock"),
     ("Locked", "lock"), ("updating", "executing"), ("unlocking tables", "executing")],
)  # fmt: skip
def test_states_are_sorted_into_three_waits(state, wait):
    assert MYSQL.wait_of(state) == wait


def test_a_grouped_list_leaves_out_idle_threads_and_names_the_busiest_schema(folder):
    rows = ("shop", COMMIT, 8), ("shop", "update", 2), ("mail", COMMIT, 1), ("NULL", "Waiting on empty queue", 1)
    folder.write("m1/processlist.tsv", grouped(*rows))
    assert folder.result()["runs"][0]["database"]["states"] == {"mail": {COMMIT: 1}, "shop": {COMMIT: 8, "update": 2}}
    database = database_of(folder)
    assert tell(database).answer.endswith(
        "11 threads seen at work, 9 were waiting for commit (8 of 10 in the schema shop)."
    )
    assert "Commit waits dominate healthy runs too" in tell(database).notes[1]


def test_threads_that_use_no_schema_still_count(folder):
    folder.write("m1/processlist.tsv", grouped(("NULL", COMMIT, 6)))
    assert database_of(folder).runs[0].waits == {"commit": 6, "lock": 0, "executing": 0}


@pytest.mark.parametrize(
    ("expiry_s", "usable", "expected"),
    [
        (2592000, "5Gi", "are kept for 30 days; none is purged within a session. They rotate at 1 GiB."),
        (0, "5Gi", "never expire; none is purged"),
        (30, "5Gi", "some may be purged"),
        (3600, "5Gi", "none is purged"),
        (30, "900Mi", "none is purged within a session. They rotate at 1 GiB, which is more than the volume holds"),
    ],
)
def test_binlogs_are_purged_only_if_they_expire_and_rotate(folder, expiry_s, usable, expected):
    variables = status(log_bin="ON", max_binlog_size=2**30, binlog_expire_logs_seconds=expiry_s)
    document = folder.run("m2").write("mysql-variables.tsv", variables).result(f"disk.usable={usable}")
    assert expected in finding(document, "binlogs_kept")["message"]


def test_deletes_between_runs_are_counted_unless_binlogs_are_off(folder):
    with_status(folder, "m1", {"Uptime": 100, "Com_delete": 0}, {"Uptime": 115, "Com_delete": 5})
    with_status(folder.run("m2"), "m2", {"Uptime": 160, "Com_delete": 8}, {"Uptime": 175, "Com_delete": 9})
    folder.write("mysql-variables.tsv", status(log_bin="ON", max_binlog_size=2**30))
    assert "frees nothing (this session ran 3)" in finding(folder.result(), "binlogs_kept")["message"]
    folder.write("mysql-variables.tsv", status(log_bin="OFF", max_binlog_size=2**30))
    assert "binlogs_kept" not in codes(folder.result())


def test_without_evidence_it_says_what_to_collect(folder):
    database = tell(database_of(folder))
    assert not database.known and database.todo.startswith("Save the database's status counters")


def test_the_example_made_3001_commits_in_23_s():
    mysql = runs_of(result(LAB_ORDERS))["m1"]["database"]
    assert (mysql["interval_s"], mysql["commits_per_s"]) == (23, approx(3001 / 23))


def test_peekcart():
    assessment = assessed(shared("sessions/peekcart-last"))
    (run,) = [run for run in figures(assessment.measured).runs if run.measured]
    assert (run.id, run.interval_s, run.row_lock_waits) == ("c1", 83, 100)
    assert (run.commits_per_s, run.row_lock_wait_ms) == (approx(356.6, abs=0.05), approx(5.39))
    assert "(35 of 38 in the schema peekcart_order)" in assessment.words["database"].answer
    assert [one.severity for one in assessment.findings if one.code == "binlogs_kept"] == ["warning"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"binlog_expire_logs_seconds": 0, "expire_logs_days": 7}, "are kept for 7 days"),
     ({"binlog_expire_logs_seconds": 30, "binlog_expire_logs_auto_purge": "OFF"}, "never expire")],
)  # fmt: skip
def test_binlog_settings_count_without_log_bin(folder, settings, expected):
    document = folder.write("mysql-variables.tsv", status(max_binlog_size=2**30, **settings)).result()
    message = finding(document, "binlogs_kept")["message"]
    assert message.startswith(f"Binary logs may be on (`log_bin` was not saved) and {expected}; none is purged")


@pytest.mark.parametrize(("limit", "outcome"), [(4096, "so they rotated"), (2**20, "too little to fill one")])
def test_what_was_written_says_whether_binlogs_rotate(folder, limit, outcome):
    for phase, size in (("before", 1000), ("after", 9192)):
        folder.write(f"m1/binlogs-{phase}.tsv", f"Log_name\tFile_size\nbinlog.000001\t{size}\n")
    document = folder.write("mysql-variables.tsv", status(log_bin="ON", max_binlog_size=limit)).result()
    assert f"this session wrote 8 KiB, {outcome}." in finding(document, "binlogs_kept")["message"]


def test_cold_and_faulted_runs_are_left_out(tmp_path):
    folder = Folder(tmp_path)
    for at, (run, statements, done) in enumerate(
        [("w1", 45_000, 500), ("w2", 4000, 1000), ("m1", 4800, 800), ("m2", 70_000, 1000)]
    ):
        folder.run(run, iterations=done, dropped=1000 - done)
        opening = {"Uptime": 100 + 60 * at, "Questions": 10**6 * at}
        with_status(folder, run, opening, {"Uptime": 120 + 60 * at, "Questions": 10**6 * at + statements})
    database = database_of(folder, "events=[{run: m2, kind: fault}]")
    assert database.work.per_order == [4, 6]


@pytest.mark.parametrize(("locked", "notable"), [(15, False), (25, True)])
def test_lock_waits_are_notable_past_a_fifth_of_the_threads(folder, locked, notable):
    folder.run("m2", iterations=800, dropped=200).write("m1/processlist.tsv", grouped(("shop", COMMIT, 100)))
    folder.write("m2/processlist.tsv", grouped(("shop", COMMIT, 100 - locked), ("shop", LOCK, locked)))
    database = database_of(folder)
    assert database.held_up_by_locks == (("m2",) if notable else ())


def test_of_two_servers_readings_the_busier_is_used(folder):
    for server, commits in (("a-replica", 20), ("primary", 2000)):
        folder.write(f"m1/{server}-status-before.tsv", status(Uptime=100, Com_commit=0))
        folder.write(f"m1/{server}-status-after.tsv", status(Uptime=120, Com_commit=commits))
    assert folder.result()["runs"][0]["database"]["commits_per_s"] == 100


def test_an_export_that_covers_part_of_the_load_gives_no_figure_per_order(folder):
    points = [(START_S + at, 100 * at) for at in (8, 10, 12, 14)]
    folder.write("mysql.json", prometheus_range(({"__name__": "mysql_global_status_questions"}, points)))
    assert folder.result()["runs"][0]["database"]["statements_per_order"] is None


def test_a_counter_that_only_the_closing_reading_has_did_not_start_at_zero(folder):
    before, after = {"Uptime": 100, "Questions": 0}, {"Uptime": 120, "Questions": 400, "Com_commit": 9_000_000}
    (run,) = database_of(with_status(folder, "m1", before, after)).runs
    assert (run.statements_per_s, run.commits_per_s) == (20, None)


def test_a_replica_that_was_read_once_does_not_void_the_primary(folder):
    folder.write("m1/replica-status-after.tsv", status(Uptime=120, Com_commit=5))
    folder.write("m1/primary-status-before.tsv", status(Uptime=100, Com_commit=0))
    folder.write("m1/primary-status-after.tsv", status(Uptime=120, Com_commit=2000))
    assert database_of(folder).runs[0].commits_per_s == 100
