"""record and pull against real k6, HikariCP, MySQL and Prometheus. Light loads suit a busy machine."""

import json
import shutil
import signal
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import loadbook_process

from analysis.readers.files import read_file

pytestmark = pytest.mark.live

RATE, DURATION_S = 30, 8
MANIFEST = f"""
load: {{rate: {RATE}, duration: {DURATION_S}s, accepted: orders_accepted}}
capture: {{settle: 1s, step_timeout: 3s}}
"""
# A frozen MySQL is the slowest: k6's 5 s request timeout, then 3 s a step and 9 s for the backlog.
BOUND_S = 90


def record(stack, session, mishap=None, sources=None, wrapper=()):
    """Record the run m1, with the mishap a second into its load, and see that no process outlives it."""
    session.mkdir(exist_ok=True)
    (session / "session.yml").write_text(MANIFEST)
    command = [sys.executable, "-m", "analysis", "record", session, *(sources or stack.sources)]
    console, log = session / "m1/k6.txt", session.with_suffix(".log")
    with log.open("w") as output:
        process = psutil.Popen(
            [*command, "--", *wrapper, *stack.k6(RATE, DURATION_S, vus=60)],
            env=stack.environment,
            stdout=output,
            stderr=output,
        )
    deadline, started, command_lines = time.monotonic() + BOUND_S, set(), set()
    try:
        while process.poll() is None:
            assert time.monotonic() < deadline, log.read_text()
            with suppress(psutil.Error):
                started.update(process.children(recursive=True))
                command_lines.update(" ".join(one.cmdline()) for one in (process, *started))
            if mishap and console.exists() and "running (" in console.read_text():
                mishap(process)
                mishap = None
            time.sleep(0.2)
    finally:
        if process.poll() is None:
            process.terminate()
    assert started and not [child for child in started if child.is_running()]
    written = [log.read_text(), *command_lines, *(path.read_text() for path in session.glob("m1/*"))]
    assert not [text for text in written if stack.password in text]
    return SimpleNamespace(exit_code=process.returncode, said=log.read_text(), **check(session))


def check(session):
    result = json.loads(loadbook_process("check", session, "--json").stdout)
    [run] = result["runs"]
    return {
        "run": run,
        "gaps": {gap["field"]: gap["state"] for gap in run["missing"]},
        "findings": [finding["message"] for finding in result["findings"]],
    }


def orders(stack):
    return stack.database.sql("SELECT COUNT(*) FROM shop.orders")[0][0]


@pytest.fixture(scope="module")
def healthy(stack, tmp_path_factory):
    """One undisturbed run, with what MySQL and the service say of it themselves."""
    session = tmp_path_factory.mktemp("live") / "healthy"
    orders_before = orders(stack)

    # The relay holds a connection four times a second, so both clocks must cover the same time. Reading the
    # service's just outside k6 puts it within moments of the scrapes.
    read_clock = f"import urllib.request as r; print(r.urlopen('{stack.service_url}/admin/held').read().decode())"
    around = f'"{sys.executable}" -S -c "{read_clock}" >> "{session}.held"'
    with chdir(session.parent):
        recorded = record(stack, session, wrapper=["sh", "-c", f'{around}; "$@"; {around}', "sh"])
    before, after = [json.loads(line) for line in Path(f"{session}.held").read_text().splitlines()]
    recorded.session, recorded.orders = session, orders(stack) - orders_before
    recorded.own_hold_ms = (after["held_ms"] - before["held_ms"]) / (after["holds"] - before["holds"])
    return recorded


@pytest.fixture
def fresh_service(stack, healthy):
    """For a test that harms the service. The healthy run goes first."""
    yield
    stack.start_service(warm=True)


def test_accepted_orders_are_the_rows_in_mysql(healthy):
    assert healthy.exit_code == 0, healthy.said
    assert healthy.run["load"]["accepted"] == healthy.orders > 0


def test_hold_time_is_within_a_millisecond_of_the_services_own_clock(healthy):
    assert healthy.run["pool"]["hold_ms"] == pytest.approx(healthy.own_hold_ms, abs=1)


def test_every_file_is_read_and_sql_is_kept_only_as_digests(healthy):
    files = sorted(healthy.session.glob("m1/*"))

    assert {path.name: read_file(path).state for path in files} == dict.fromkeys([p.name for p in files], "read")
    assert len(files) == 18
    assert healthy.run["disk"]["binlog_bytes"] > 1024 * healthy.orders  # each order logs a receipt of 1–2 KiB
    assert healthy.run["drain"]["first_zero_s"] is not None
    assert {path.name for path in files if "INSERT INTO" in path.read_text()} == {
        f"mysql-digests-{side}.tsv" for side in ("before", "after")
    }


def test_pull_agrees_with_record(stack, healthy):
    shutil.copytree(healthy.session, "bare", ignore=shutil.ignore_patterns("*.prom"))

    done = loadbook_process(
        "pull",
        "bare",
        "--prometheus",
        stack.prometheus_url,
        "--select",
        "job=order-service",
        env=stack.environment,
    )

    assert done.returncode == 0, done.stderr
    assert "No mysql series" in done.stderr
    pulled, recorded = check("bare")["run"]["pool"], healthy.run["pool"]
    for key in ("size", "hold_ms", "capacity_per_s", "acquisitions_per_order"):
        assert pulled[key] == pytest.approx(recorded[key], rel=0.05), key


def test_a_day_is_pulled_in_parts_that_prometheus_accepts(stack):
    a_day_ago_s = int(time.time()) - 86400

    done = loadbook_process(
        "pull", "s", "--prometheus", stack.prometheus_url, "--start", a_day_ago_s, env=stack.environment
    )

    assert done.returncode == 0, done.stderr
    assert read_file(Path("s/prometheus/pool.json")).state == "read"


def test_k6_does_not_outlive_a_recorder_that_is_killed(stack):
    command = [sys.executable, "-m", "analysis", "record", "s", "--", *stack.k6(1, 60, vus=1)]
    process = psutil.Popen(command, env={**stack.environment, "TMPDIR": str(Path.cwd())})
    console = Path("s/m1/k6.txt")
    while process.poll() is None and not (console.exists() and "running (" in console.read_text()):
        time.sleep(0.2)
    [k6] = process.children()

    process.kill()

    process.wait()
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while k6.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.2)
    assert check("s")["run"]["verdict"] == "unknown"


def test_a_wrong_password_stops_the_run_before_any_load(stack):
    done = loadbook_process(
        "record",
        "s",
        *stack.sources,
        "--",
        *stack.k6(1, 1),
        env={**stack.environment, "MYSQL_PWD": "not-the-one"},
    )

    assert (done.returncode, Path("s").exists()) == (2, False)
    assert done.stderr.count("Access denied") == 1


def test_a_login_without_privileges_leaves_out_what_it_cannot_see(stack):
    stack.database.sql(f"CREATE USER guest IDENTIFIED BY '{stack.password}#x'")
    port = stack.database.port
    Path("my.cnf").write_text(f'[client]\nhost=127.0.0.1\nport={port}\nuser=guest\npassword="{stack.password}#x"\n')

    done = loadbook_process(
        "record", "s", "--mysql-option-file", "my.cnf", "--", *stack.k6(1, 1), env=stack.environment
    )

    assert done.returncode == 0, done.stderr
    assert "MySQL process list: left out" in done.stdout and "MySQL binary logs: left out" in done.stdout
    assert {"mysql-status-after.tsv", "processlist.txt"} & {path.name for path in Path("s/m1").iterdir()} == {
        "mysql-status-after.tsv"
    }


def test_ctrl_c_keeps_k6s_summary_and_the_closing_readings(stack):
    result = record(stack, Path("s"), lambda process: process.send_signal(signal.SIGINT))

    assert (result.exit_code, result.run["verdict"]) == (3, "invalid")
    assert 0 < result.run["load"]["accepted"] < RATE * DURATION_S
    assert result.run["pool"]["hold_ms"] > 0


def test_a_service_that_is_killed_and_comes_back(stack):
    result = record(stack, Path("s"), lambda _: stack.start_service(warm=True))

    assert (result.run["verdict"], result.gaps["pool.hold_ms"]) == ("invalid", "void")
    assert any("service restarted" in message for message in result.findings)


def test_a_service_that_is_killed_for_good(stack, fresh_service):
    result = record(stack, Path("s"), lambda _: stack.servers.stop("service"))

    assert (result.exit_code, result.gaps["pool.hold_ms"]) == (3, "unreadable")
    assert result.run["passed"] is not True
    assert "its backlog cannot be read" in result.said


def test_a_metrics_port_that_closes(stack, fresh_service):
    result = record(
        stack,
        Path("s"),
        lambda _: stack.ask_service("/admin/close-metrics"),
        ["--metrics", stack.metrics_url],
    )

    assert (result.run["pool"]["hold_ms"], result.gaps["pool.hold_ms"]) == (None, "unreadable")
    assert result.run["load"]["accepted"] > 0
    assert any("app-after.prom" in message and "refused" in message for message in result.findings)


def test_a_mysql_that_freezes(stack):
    mysql = psutil.Process(stack.servers.processes["mysql"].pid)
    try:
        result = record(stack, Path("s"), lambda _: mysql.suspend())
    finally:
        mysql.resume()

    assert Path("s/m1/mysql-status-after.tsv").read_text() == "loadbook: step failed: no answer within 3 s\n"
    assert result.run["database"]["commits_per_s"] is None
    assert result.run["pool"]["hold_ms"] is None
    assert result.run["passed"] is not True
    assert any("mysql-status-after.tsv" in message and "no answer" in message for message in result.findings)
