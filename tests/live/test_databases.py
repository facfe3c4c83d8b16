"""record against real PostgreSQL and MySQL, held to the rows that they stored."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from support import ROOT, loadbook_process
from support.sessions import result

from demo.programs import program

pytestmark = pytest.mark.live

ORDERS = 100
# One client holds a row for half a second at a time, and three wait for it.
HOT_ROW = "BEGIN;\nUPDATE products SET sold = sold + 1 WHERE id = 1;\nSELECT pg_sleep(0.5);\nEND;\n"


def record(stack, session, *command, sources=None, environment=None):
    sources = stack.sources if sources is None else sources
    return loadbook_process(
        "record", session, *sources, "--settle=1s", "--", *command, env=stack.environment | (environment or {})
    )


def saved(session):
    return "".join(path.read_text() for path in session.glob("m1/*"))


def orders(stack):
    table = "orders" if hasattr(stack.database, "url") else "shop.orders"
    return int(stack.database.sql(f"SELECT COUNT(*) FROM {table}")[0][0])


def order_inserts(run):
    (inserts,) = [one for one in run["database"]["statements"] if re.match(r"INSERT INTO `?orders\b", one["text"])]
    return inserts["calls"]


def login(stack, user):
    """What psql and pgbench need."""
    tools = os.pathsep.join([str(Path(program("psql")).resolve().parent), str(Path(program("initdb")).parent)])
    where = {"PGHOST": "127.0.0.1", "PGPORT": str(stack.database.port), "PGDATABASE": "shop", "PGUSER": user}
    return where | {"PATH": os.pathsep.join([str(Path(program("k6")).parent), os.environ["PATH"], tools])}


@pytest.mark.parametrize(("which", "engine"), [("stack", "mysql"), ("postgres_stack", "postgres")])
def test_statements_are_the_rows_stored(which, engine, request, tmp_path):
    stack = request.getfixturevalue(which)
    before = orders(stack)

    done = record(stack, tmp_path, *stack.k6(20, 5))

    document = result(tmp_path)
    (run,) = document["runs"]
    assert (done.returncode, run["database"]["engine"]) == (0, engine), done.stderr
    assert order_inserts(run) == orders(stack) - before == approx(ORDERS, rel=0.1)
    assert 1 <= run["database"]["commits_per_order"] < 5
    assert run["disk"]["bytes_per_order"] > 100 and run["disk"]["binlog_bytes"] > 100 * ORDERS
    assert {source["use"] for source in document["sources"]} == {"used"}
    assert not [one for one in run["database"]["statements"] if re.search(r"(?i)\bshow\b|_schema|pg_", one["text"])]
    assert stack.password not in saved(tmp_path) + done.stdout + done.stderr


def test_any_command_is_wrapped_and_its_lock_waits_are_seen(postgres_stack, tmp_path):
    (script := tmp_path / "hot.sql").write_text(HOT_ROW)
    postgres_stack.database.sql("CREATE ROLE clerk PASSWORD 'kept-by-postgres'")
    pgbench = ["pgbench", "--no-vacuum", "--client=4", "--time=5", f"--file={script}"]

    record(postgres_stack, tmp_path / "session", *pgbench, environment=login(postgres_stack, "shop"))

    (run,) = result(tmp_path / "session")["runs"]
    top, states = run["database"]["statements"][0], run["database"]["states"]["shop"]
    assert (top["text"].startswith("UPDATE products"), top["time_share"]) == (True, approx(0.7, abs=0.1))
    assert sum(seen for state, seen in states.items() if state.startswith("Lock")) > states["Timeout: PgSleep"]
    assert "number of clients: 4" in (tmp_path / "session/m1/console.txt").read_text()
    assert "kept-by-postgres" not in saved(tmp_path / "session")


def test_locust_is_wrapped_as_k6_is(postgres_stack, tmp_path):
    before = orders(postgres_stack)

    done = record(postgres_stack, tmp_path, *postgres_stack.locust_command({"USERS": 2, "STEP_S": 5}))

    (run,) = result(tmp_path)["runs"]
    assert (done.returncode, run["workload"]["tool"].lower()) == (0, "locust"), done.stderr
    assert order_inserts(run) == orders(postgres_stack) - before
    assert run["requests"]["count"] == approx(3 * order_inserts(run), rel=0.3)
    assert run["pool"]["hold_ms"] > 10


def test_a_wrong_password_stops_the_run_before_any_load(postgres_stack, tmp_path):
    wrong = {"PGPASSWORD": "not-the-password"}

    done = record(postgres_stack, tmp_path, sys.executable, "-V", environment=wrong)

    assert (done.returncode, list(tmp_path.glob("m1"))) == (2, [])
    assert "password authentication failed" in done.stderr and "not-the-password" not in done.stderr


def test_a_login_that_sees_only_its_own_work_leaves_that_out(postgres_stack, tmp_path):
    postgres_stack.database.sql(f"CREATE USER guest PASSWORD '{postgres_stack.password}'")
    sources = ["--postgres", f"guest@127.0.0.1:{postgres_stack.database.port}/shop"]

    done = loadbook_process(
        "record", tmp_path, *sources, "--settle=0", "--", sys.executable, "-V", env=postgres_stack.environment
    )

    assert done.stderr.count("left out, for want of") + done.stdout.count("left out, for want of") == 2
    assert sorted(path.name for path in tmp_path.glob("m1/pg-*")) == ["pg-database-after.csv", "pg-database-before.csv"]


def test_the_manuals_psql_commands(postgres_stack, tmp_path):
    page = (ROOT / "docs/collecting.md").read_text(encoding="utf-8")
    *before, during = re.findall(r"`([^`]*\bpsql [^`]*)`", page)
    (run := tmp_path / "m1").mkdir()
    script = [
        *before,
        f"(for _ in 1 2 3; do sleep 1; {during}; done) &",
        'K6_SUMMARY_EXPORT=summary.json "$@" > k6.txt; wait',
        *(each.replace("-before", "-after") for each in before),
    ]
    stored = orders(postgres_stack)

    environment = postgres_stack.environment | login(postgres_stack, "loadbook")
    subprocess.run(
        ["sh", "-ec", "\n".join(script), "sh", *postgres_stack.k6(20, 5)], cwd=run, env=environment, check=True
    )

    document = result(tmp_path)
    (m1,) = document["runs"]
    assert {source["use"] for source in document["sources"]} == {"used"}
    assert order_inserts(m1) == orders(postgres_stack) - stored
    assert m1["database"]["commits_per_s"] and m1["disk"]["binlog_bytes"] and m1["database"]["states"] is not None
