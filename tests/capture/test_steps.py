"""The parts of a recording that need no run around them."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from analysis.capture import credentials
from analysis.capture.disk import Space, of_directory, space_in
from analysis.capture.load import Limits, limit_s, without_secrets
from analysis.capture.mysql import _client_options
from analysis.capture.preflight import Outlook, disk_outlook
from analysis.capture.processes import output_of
from analysis.capture.service import samples_in
from analysis.capture.sources import _one_number
from analysis.capture.steps import StepError, attempt

MIB = 2**20
TWO_VOLUMES = (
    "Filesystem 1K-blocks Used Available Use% Mounted on\n"
    "overlay 9000 1000 8000 12% /\n"
    "/dev/sdb 1000 400 550 43% /var/lib/mysql\n"
)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


def test_a_step_that_hangs_or_raises_costs_no_other_step():
    released = threading.Event()

    outcomes = attempt([released.wait, lambda: 1 / 0, lambda: "fine"], timeout_s=0.5)

    released.set()
    assert [outcome.saved for outcome in outcomes] == [
        "loadbook: step failed: no answer within 0.500 s\n",
        "loadbook: step failed: division by zero\n",
        "fine",
    ]


@posix_only
@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("true", "the command printed nothing"),
        ("echo 0; echo no such pod >&2; exit 3", "the command exited with code 3: no such pod"),
        ("sleep 60 | cat", "no answer within 2 s"),
    ],
)
def test_a_command_that_fails_is_never_a_value(command, reason):
    with pytest.raises(StepError, match=reason):
        output_of(command, timeout_s=2)


@pytest.mark.parametrize("printed", ["42\n", " 42 \r\n", "COUNT(*)\n42\n", "(integer) 42\n"])
def test_a_backlog_is_one_number(printed):
    assert _one_number(printed) == 42


@pytest.mark.parametrize("printed", ["42\n0\n", "ERROR 2003\n", "-\n", "LAG\n42\n0\n", "42 0\n"])
def test_anything_else_is_no_backlog(printed):
    with pytest.raises(StepError):
        _one_number(printed)


def test_gauges_lose_their_own_timestamps():
    scrape = 'hikaricp_connections_active{pool="a b",} 3.0 1700000000000\nprocess_start_time_seconds 1.7E9'

    assert samples_in(scrape) == 'hikaricp_connections_active{pool="a b",} 3.0\nprocess_start_time_seconds 1.7E9\n'


def test_of_several_volumes_one_must_be_named():
    assert space_in(TWO_VOLUMES, "/var/lib/mysql") == Space(400 * 1024, 550 * 1024)
    assert space_in("400\t/var/lib/mysql\n") == Space(400 * 1024, None)
    with pytest.raises(StepError, match="it lists / and /var/lib/mysql"):
        space_in(TWO_VOLUMES)


@posix_only
def test_a_directory_measures_as_with_du():
    Path("data/shop").mkdir(parents=True)
    Path("data/shop/orders.ibd").write_bytes(b"x" * 3 * MIB)
    du_bytes = 1024 * int(subprocess.check_output(["du", "-sk", "data"]).split()[0])

    assert space_in(of_directory(Path("data"))).used_bytes == pytest.approx(du_bytes, abs=8192)


@pytest.mark.parametrize(
    ("space", "outlook", "holds", "words"),
    [
        # 1,024 orders of 10 KiB need 10 MiB.
        (Space(0, 11 * MIB), Outlook(1024, 10240), True, "about 10 MiB of the 11 MiB free"),
        (Space(0, 9 * MIB), Outlook(1024, 10240), False, "will not hold"),
        (Space(95 * MIB, None), Outlook(1024, 10240, usable_bytes=100 * MIB), False, "of the 5 MiB free"),
        (Space(95 * MIB, 0), Outlook(), False, "is full"),
        (Space(95 * MIB, None), Outlook(1024, 10240), None, "is unknown"),
        (Space(0, 9 * MIB), Outlook(1024), None, "under 9 KiB"),
    ],
)
def test_whether_the_disk_will_hold_the_run(space, outlook, holds, words):
    answer, sentence = disk_outlook(space, outlook)

    assert answer is holds
    assert words in sentence


def test_the_watchdogs_limit():
    assert limit_s(Limits(timeout_s=30, planned_s=60, grace_s=1), announced_s=90) == 30
    assert limit_s(Limits(None, 60, 1), announced_s=90) == 690
    assert limit_s(Limits(None, 60, 1), announced_s=None) == 660


def test_a_summary_loses_its_secrets_or_is_not_saved():
    summary = {"setup_data": "token", "config": {"script": "const token", "duration": 5}}

    assert json.loads(without_secrets(json.dumps(summary)).text) == {"config": {"duration": 5}}
    assert "token" not in without_secrets(json.dumps(summary)[:-1]).saved


def test_hiding_a_password_spares_the_summarys_figures(monkeypatch):
    monkeypatch.setattr(credentials, "_secrets", {"count", "checkout", "a&b-long-one"})
    # Go escapes an ampersand.
    summary = r'{"metrics": {"checkout_ok": {"count": 7}}, "checks": {"count": {"name": "is a\u0026b-long-one"}}}'

    assert json.loads(without_secrets(summary).text) == {
        "metrics": {"checkout_ok": {"count": 7}},
        "checks": {"[hidden]": {"name": "is [hidden]"}},
    }
    assert credentials.hide("checkout_ok: 7, pwd=checkout") == "checkout_ok: 7, pwd=[hidden]"


def test_hiding_a_password_spares_innocent_text(monkeypatch):
    monkeypatch.setattr(credentials, "_secrets", set())
    for password in ("root", "1", "correct-horse"):
        credentials.secret(password)

    assert (
        credentials.hide("root_group 1 pwd=root -pcorrect-horse http://me:p@ss@host/a")
        == "root_group 1 pwd=[hidden] -p[hidden] http://host/a"
    )


def test_an_option_file_as_mysql_reads_it():
    Path("my.cnf").write_text(
        '!includedir /etc/mysql\n[mysqld]\nuser=mysql\n[Client]\nuser = me # a note\npassword="a#b c"\n'
        "ssl-ca=ca.pem\nno-beep\n[mysqldump]\nuser=backup\n"
    )

    assert _client_options(Path("my.cnf")) == {"user": "me", "password": "a#b c", "ssl_ca": "ca.pem"}


@posix_only
def test_a_full_disk_leaves_no_half_written_record():
    script = """
import resource
from pathlib import Path
from analysis.capture.run_folder import RunFolder
resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))
folder = RunFolder(Path("m1"))
for text in ("1200\\n", "13000000\\n"):
    folder.append("series", text)
    folder.save("reading", text)
print(*folder.lost)
"""

    lost = subprocess.check_output([sys.executable, "-B", "-c", script], text=True)

    assert lost.split() == ["series", "reading"]
    assert {path.name: path.read_text() for path in Path("m1").iterdir()} == {
        "series": "1200\n",
        "reading": "1200\n",
    }
