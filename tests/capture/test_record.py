import base64
import json
import signal
import subprocess
import sys
import time
from itertools import chain, count, repeat
from pathlib import Path

import psutil
import pytest
from support import loadbook, loadbook_process

from analysis.readers.files import read_file

SESSION = Path("session")
DF = "Filesystem 1K-blocks Used Available Use% Mounted on\n/dev/sdb 1000 {used} {free} 1% /var/lib/mysql\n"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture(autouse=True)
def manifest(scratch_directory):
    SESSION.mkdir()
    (SESSION / "session.yml").write_text("load: {rate: 100, duration: 1s}\ncapture:\n  interval: 100ms\n")


def scrape(backlog=0):
    """Over the load, 200 holds take 5 s: 25 ms each."""
    holds = 200 * Path("k6-done").exists()
    return (
        f'hikaricp_connections_usage_seconds_count{{pool="p"}} {1000 + holds}\n'
        f'hikaricp_connections_usage_seconds_sum{{pool="p"}} {10 + holds * 0.025}\n'
        'hikaricp_connections_max{pool="p"} 10\n'
        'hikaricp_connections_active{pool="p"} 3\n'
        f"queued {backlog}\n"
    )


def healthy(request):
    return 200, scrape()


def printing(text):
    """A shell command that prints the text."""
    Path("printed.txt").write_text(text)
    return f'"{sys.executable}" -c "print(open(\'printed.txt\').read())"'


def checked(run_id="m1"):
    runs = json.loads(loadbook("check", SESSION, "--json").stdout)["runs"]
    return next(run for run in runs if run["id"] == run_id)


def times(run_id="m1"):
    return dict(line.split("\t") for line in (SESSION / run_id / "times.tsv").read_text().splitlines())


def runs():
    return sorted(path.name for path in SESSION.iterdir() if path.is_dir())


def is_gone(pid_file):
    try:
        return psutil.Process(int(Path(pid_file).read_text().split()[-1])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def under_load(*arguments):
    command = [sys.executable, "-m", "analysis", "record", SESSION, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    wait_until((SESSION / "m1/k6.txt").exists)
    return process


def test_two_replicas_give_a_run_that_check_reads(serve, k6):
    replicas = ["--metrics", serve(healthy), "--metrics", serve(healthy)]
    disk = ["--disk-command", printing(DF.format(used=400, free=600))]

    done = loadbook("record", SESSION, "--id", "m1", "--group", "spread", *replicas, *disk, *k6(0))

    assert done.returncode == 0, done.stderr
    assert "m1: valid" in done.stdout
    assert "The disk has 600 KiB free. It will hold the run if an iteration costs under 6 KiB" in done.stdout
    run = checked()
    assert (run["group"], run["pool"]["size"], run["pool"]["hold_ms"]) == ("spread", 20, pytest.approx(25))
    assert (times()["k6_exit"], times()["stopped_short"]) == ("0", "0")
    assert {read_file(path).state for path in SESSION.glob("m1/*") if path.name != "k6.txt"} == {"read"}


def test_with_no_source_the_preflight_names_the_missing_answers(k6):
    done = loadbook("record", SESSION, *k6(0))

    assert done.returncode == 0
    for answer in ("pool", "warm-up", "disk"):
        assert f"The {answer} answer will be missing" in done.stdout


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((503, "down"), "HTTP 503 Service Unavailable"),
        ((401, ""), "Set LOADBOOK_METRICS_TOKEN"),
        ((200, "<html>Sign in</html>"), "no Prometheus metrics"),
        ((200, ""), "no Prometheus metrics"),
    ],
)
def test_a_source_that_fails_stops_the_run_before_any_load(serve, k6, reply, cause):
    done = loadbook("record", SESSION, "--metrics", serve(lambda request: reply), *k6(0))

    assert (done.returncode, runs(), Path("k6-calls").exists()) == (2, [], False)
    assert cause in done.stderr


def test_a_closing_scrape_that_trickles_is_saved_as_a_failure(serve, k6):
    def trickle():
        for _ in range(500):
            time.sleep(0.1)
            yield "# still here\n"

    url = serve(lambda request: (200, trickle() if Path("k6-done").exists() else scrape()))

    done = loadbook_process("record", SESSION, "--metrics", url, "--step-timeout", "2s", *k6(0), timeout=45)

    assert done.returncode == 0
    assert (SESSION / "m1/app-after.prom").read_text() == "loadbook: step failed: no answer within 2 s\n"
    run = checked()
    assert run["pool"]["hold_ms"] is None
    assert {gap["field"]: gap["state"] for gap in run["missing"]}["pool.hold_ms"] == "unreadable"


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_ctrl_c_takes_the_closing_readings_and_makes_no_further_run(serve, k6, stop):
    process = under_load("--metrics", serve(healthy), "--repeat", "3", *k6("hang"))

    process.send_signal(getattr(signal, stop))

    assert "Stopped at m1, because it was interrupted." in process.communicate(timeout=60)[0]
    assert (process.returncode, runs(), is_gone("k6-calls")) == (3, ["m1"], True)
    assert (times()["k6_exit"], times()["stopped_short"]) == ("105", "1")
    assert (SESSION / "m1/app-after.prom").read_text() == scrape()
    assert checked()["verdict"] == "invalid"


@posix_only
def test_the_watchdog_ends_a_k6_that_will_not_stop_and_what_it_started(k6):
    done = loadbook_process(
        "record", SESSION, "--load-timeout", "3s", "--step-timeout", "300ms", *k6("deaf"), timeout=60
    )

    assert done.returncode == 3
    assert "because k6 outlived its limit of 3 s" in done.stdout
    assert times()["stopped_short"] == "1"
    assert is_gone("k6-calls") and is_gone("k6-child")


@posix_only
def test_after_a_kill_what_was_saved_is_readable(serve, k6):
    process = under_load("--metrics", serve(healthy), *k6("hang"))
    wait_until((SESSION / "m1/app-gauges.prom").exists)

    process.kill()

    process.communicate()
    wait_until(lambda: is_gone("k6-calls"))
    assert times()["end"] == "-"
    assert {read_file(path).state for path in SESSION.glob("m1/app-*")} == {"read"}
    assert checked()["verdict"] == "unknown"


@pytest.mark.parametrize("run_id", ["m1", "M1", "c2", "../m9", "a/b", ".m9"])
def test_an_id_that_is_taken_or_leaves_the_session_is_refused(k6, run_id):
    (SESSION / "m1").mkdir()
    (SESSION / "c2-summary.json").write_text("{}")

    done = loadbook("record", SESSION, "--until-warm", "--repeat", 1, "--id", run_id, *k6(0))

    assert (done.returncode, runs(), Path("k6-calls").exists()) == (2, ["m1"], False)


def test_warm_ups_then_measured_runs_with_a_retry(k6):
    done = loadbook("record", SESSION, "--until-warm", "--repeat", 2, *k6(50, 1, 0, 2, 0))

    assert (done.returncode, runs()) == (0, ["m1", "m2", "m3", "w1", "w2"])
    verdicts = [line.partition(".")[0] for line in done.stdout.splitlines() if line[2:4] == ": "]
    assert verdicts == ["w1: invalid", "w2: valid", "m1: valid", "m2: invalid", "m3: valid"]
    assert "The system is warm after w2." in done.stdout
    assert done.stdout.endswith("2 of 3 runs valid.\n")


def test_no_measured_run_follows_warm_ups_that_are_spent(k6):
    done = loadbook("record", SESSION, "--until-warm", "--repeat", 1, "--set", "rules.max_warmups=2", *k6(50))

    assert (done.returncode, runs()) == (1, ["w1", "w2"])


def test_retries_are_spent_and_every_run_is_kept(k6):
    done = loadbook("record", SESSION, "--repeat", 1, "--id", "spread", *k6(50))

    assert (done.returncode, runs()) == (1, ["spread", "spread-r2", "spread-r3"])


def test_a_script_that_crashes_is_not_retried(k6):
    done = loadbook("record", SESSION, "--repeat", 3, *k6("crash"))

    assert (done.returncode, runs(), times()["k6_exit"]) == (3, ["m1"], "107")
    assert "SyntaxError" in (SESSION / "m1/k6.txt").read_text()
    assert (SESSION / "m1/summary.json").read_text().startswith("loadbook: step failed: k6 wrote no summary")


def test_a_rate_that_is_set_for_one_run_stays_with_it(k6):
    loadbook("record", SESSION, "--set", "load.rate=200", *k6(0))

    assert checked()["load"]["planned"] == 200


def test_the_wait_outlasts_a_backlog_that_rebounds(serve, k6):
    after_load = chain([9, 9, 9, 0, 4, 4, "NaN"], repeat(0))
    url = serve(lambda request: (200, scrape(next(after_load) if Path("k6-done").exists() else 9)))

    done = loadbook("record", SESSION, "--metrics", url, "--backlog-metric", "queued", "--settle", "1s", *k6(0))

    assert done.returncode == 0
    values = [line.split("\t")[1] for line in (SESSION / "m1/backlog.tsv").read_text().splitlines()[1:]]
    assert "4" in values and "-" in values
    assert set(values[values.index("-") + 1 :]) == {"0"}


def test_a_backlog_that_never_clears_ends_the_series(k6):
    backlog = ["--backlog-command", printing("COUNT(*)\n7"), "--set", "rules.max_drain=1s"]

    done = loadbook("record", SESSION, "--repeat", 2, *backlog, *k6(0))

    assert (done.returncode, runs()) == (3, ["m1"])
    assert "its backlog did not clear within 1 s" in done.stdout


@pytest.mark.parametrize("login", ["token", "basic", "url"])
def test_secrets_reach_the_server_and_nothing_else(serve, k6, monkeypatch, login):
    password = "correct-horse-battery"
    basic = base64.b64encode(f"me:{password}".encode()).decode()
    expected = f"Bearer {password}" if login == "token" else f"Basic {basic}"
    asked = count()
    url = serve(
        lambda request: (
            (200, scrape()) if request.headers["Authorization"] == expected and next(asked) < 2 else (401, "")
        )
    )
    if login == "url":
        url = url.replace("//", f"//me:{password}@") + "/?key=in-the-query"
    else:
        monkeypatch.setenv("LOADBOOK_METRICS_USER", "me")
        monkeypatch.setenv(f"LOADBOOK_METRICS_{'TOKEN' if login == 'token' else 'PASSWORD'}", password)

    done = loadbook("record", SESSION, "--metrics", url, *k6("gossip"))

    assert done.returncode == 0, done.stderr
    written = done.stdout + done.stderr + "".join(path.read_text() for path in SESSION.glob("m1/*"))
    assert "HTTP 401" in written
    assert not [secret for secret in (password, basic, "in-the-query", "from-setup") if secret in written]


@pytest.mark.parametrize(("variable", "value"), [("SSL_CERT_FILE", "absent.pem"), ("ALL_PROXY", "gopher://127.0.0.1")])
def test_a_bad_setting_for_https_is_named(serve, k6, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)

    done = loadbook("record", SESSION, "--metrics", serve(healthy), *k6(0))

    assert done.returncode == 2
    assert variable in done.stderr


def test_secrets_that_k6_or_a_scrape_repeats_are_blanked(serve, k6, monkeypatch):
    monkeypatch.setenv("MYSQL_PWD", "for-the-users-own-command")
    monkeypatch.setenv("LOADBOOK_METRICS_TOKEN", "a-long-token")
    url = serve(lambda request: (200, scrape() + 'seen{by="a-long-token",db="mysql://me:hush@db/shop"} 1\n'))

    loadbook("record", SESSION, "--metrics", url, *k6("gossip"))

    assert 'seen{by="[hidden]",db="mysql://db/shop"} 1' in (SESSION / "m1/app-after.prom").read_text()
    assert "MYSQL_PWD=[hidden]" in (SESSION / "m1/k6.txt").read_text()


def test_only_record_runs_what_the_manifest_names(serve, k6):
    asked = []
    url = serve(lambda request: asked.append(request.path) or healthy(request))
    command = printing(DF.format(used=1, free=9)) + " && echo > ran"
    (SESSION / "session.yml").write_text(json.dumps({"capture": {"metrics": url, "disk_command": command}}))
    assert loadbook("record", SESSION, *k6(0)).returncode == 0
    Path("ran").unlink()
    asked.clear()

    checked()

    assert not asked and not Path("ran").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--interval", "soon"], "--interval: 'soon' is not a duration"),
        (["--step-timeout", "0s"], "--step-timeout: it should be greater than 0"),
        (["--mysql", "root:hunter22@127.0.0.1"], "Its password goes in MYSQL_PWD"),
        (["--mysql-option-file", "absent.cnf"], "Cannot read the MySQL option file absent.cnf"),
        (["--metrics", "ftp://127.0.0.1/x"], "not a web address"),
        (["--backlog-metric", "queued"], "Give --metrics URL too"),
        (["--disk", "absent"], "absent: No such file or directory"),
        (["--until-warm", "--repeat", "1", "--id", "w1"], "names the first run after the warm-up"),
        (["--role", "spectator"], "not one of warmup, measured, control"),
    ],
)
def test_bad_options_are_refused_with_their_cause(k6, options, cause):
    done = loadbook("record", SESSION, *options, *k6(0))

    assert (done.returncode, runs()) == (2, [])
    assert cause in done.stderr
    assert "hunter22" not in done.stderr
