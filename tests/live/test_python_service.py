"""A real Python service under real k6, from `record` to the named cause."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from demo.programs import program
from demo.recording import LOADBOOK, ask_loadbook

pytestmark = pytest.mark.live

SCRIPT = """import http from 'k6/http';
export const options = {
  scenarios: {
    pages: { executor: 'constant-arrival-rate', rate: Number(__ENV.RATE), duration: '10s', preAllocatedVUs: 20 },
  },
};
export default function () { http.get(`${__ENV.SERVICE}/book`); }
"""


@pytest.fixture
def address(installed):
    """Two connections that are held 400 ms carry 5 pages a second. A busy machine adds little to so long a hold."""
    command = [sys.executable, "-m", "demo.bookshop", "--pool", "2", "--hold-ms", "400"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as service:
        yield service.stdout.readline().strip()
        service.terminate()


def test_a_pool_under_a_teams_own_names_is_found(address):
    Path("pages.js").write_text(SCRIPT)
    for run, rate in (("light", 2), ("heavy", 15)):
        load = [program("k6"), "run", "--no-usage-report", "-e", f"SERVICE={address}", "-e", f"RATE={rate}", "pages.js"]
        options = ["--id", run, "--metrics", f"{address}/metrics"]
        recorded = subprocess.run([*LOADBOOK, "record", "shop", *options, "--", *load], capture_output=True, text=True)
        assert recorded.returncode in (0, 1), recorded.stderr

    found = ask_loadbook("check", Path("shop"))["bottleneck"]
    assert (found["resource"], found["confirmed"], found["run"]) == ("pool", True, "heavy")
    assert found["limit_per_s"] == pytest.approx(5, rel=0.2)
