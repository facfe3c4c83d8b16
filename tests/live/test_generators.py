"""Each load generator that installs, for a second or two, against a server that counts what it answered."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest
from support.sessions import result

from demo.programs import program

pytestmark = pytest.mark.live

CONNECTIONS, DELAY_MS = 4, 20
COMMANDS = {
    "wrk.txt": "wrk -t1 -c4 -d2s --timeout 10s --latency {url}",
    "hey.txt": "hey -n 40 -c 4 {url}",
    "hey.csv": "hey -n 40 -c 4 -o csv {url}",
    "ab.txt": "ab -n 40 -c 4 {url}",
    "autocannon.txt": "autocannon -a 40 -c 4 {url}",
    "autocannon.json": "autocannon -a 40 -c 4 --json {url}",
}
LOCUSTFILE = """
from itertools import count
from locust import HttpUser, task

ids = count(1000)

class Shopper(HttpUser):
    @task
    def look(self):
        self.client.get(f"/item/{next(ids)}?token=hunter2")
"""


class Handler(BaseHTTPRequestHandler):
    """Every fourth reply is a 500."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        time.sleep(DELAY_MS / 1000)
        status = 200 if next(self.server.numbers) % 4 else 500
        self.server.statuses.append(status)
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.numbers, server.statuses, server.url = count(1), [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def output_of(command, folder, check=True):
    name, *options = command
    if not (path := program(name)):
        (pytest.fail if os.environ.get("LOADBOOK_REQUIRE_LIVE") == "1" else pytest.skip)(f"{name}: run demo/install.sh")
    quiet = {"ARTILLERY_DISABLE_TELEMETRY": "true", "ARTILLERY_SKIP_NEW_VERSION_CHECK": "true"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(
        [path, *options], cwd=folder, env=os.environ | quiet, check=check, timeout=120, **streams
    ).stdout


def assert_agrees_with(server, folder, still_open=0):
    (run,) = result(folder)["runs"]
    requests = run["requests"]
    assert 0 <= len(server.statuses) - requests["count"] <= still_open
    assert 0 <= server.statuses.count(500) - requests["failed"] <= still_open
    assert DELAY_MS - 1 <= requests["mean_ms"] < 100 * DELAY_MS
    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_a_benchmarking_tool_counts_what_the_server_answered(server, tmp_path, name):
    (tmp_path / name).write_bytes(output_of(COMMANDS[name].format(url=f"{server.url}/").split(), tmp_path))
    assert_agrees_with(server, tmp_path, CONNECTIONS if name == "wrk.txt" else 0)


def test_artillerys_json_and_console_are_one_run(server, tmp_path):
    config = {"target": server.url, "phases": [{"duration": 2, "arrivalRate": 10}]}
    (tmp_path / "test.yml").write_text(json.dumps({"config": config, "scenarios": [{"flow": [{"get": {"url": "/"}}]}]}))
    (tmp_path / "job.log").write_bytes(output_of(["artillery", "run", "-o", "buy.json", "test.yml"], tmp_path))
    assert_agrees_with(server, tmp_path)


def test_locusts_urls_lose_their_ids_and_queries(server, tmp_path):
    (tmp_path / "locustfile.py").write_text(LOCUSTFILE)
    options = f"-m locust --headless -u 4 -r 4 -t 3s -H {server.url} --csv shop --csv-full-history --only-summary"
    output_of([sys.executable, *options.split()], tmp_path, check=False)  # it exits with 1 after a failed request
    for _ in ("with its statistics", "with its history alone"):
        (run,) = (document := result(tmp_path))["runs"]
        assert [(row["name"], row["count"]) for row in run["endpoints"]] == [
            ("GET /item/{id}", run["requests"]["count"])
        ]
        assert 0 < run["requests"]["count"] <= len(server.statuses)
        assert "hunter2" not in str(document)
        (tmp_path / "shop_stats.csv").unlink(missing_ok=True)
