"""MySQL, the order service and Prometheus, on free ports of 127.0.0.1."""

import getpass
import json
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import pymysql
from pymysql.constants import CLIENT

from demo.programs import HERE, JARS, program

_START_LIMIT_S = 120


class Stack:
    """The running servers. Their data, logs and passwords last as long as `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.mysql_data = folder / "mysql-data"
        self.password = secrets.token_hex(12)
        self._ports = _free_ports("mysql", "service", "metrics", "prometheus")
        self.mysql_address = f"loadbook@127.0.0.1:{self._ports['mysql']}"
        self.service_url = f"http://127.0.0.1:{self._ports['service']}"
        self.metrics_url = f"http://127.0.0.1:{self._ports['metrics']}/actuator/prometheus"
        self.prometheus_url = f"http://127.0.0.1:{self._ports['prometheus']}"

    @property
    def environment(self) -> dict[str, str]:
        """What `loadbook record` and k6 need in order to run against this stack."""
        return {
            **os.environ,
            "MYSQL_PWD": self.password,
            "K6_NO_USAGE_REPORT": "true",
            "NO_PROXY": "127.0.0.1",
        }

    @property
    def sources(self) -> list[str]:
        """The options that point `loadbook record` at this stack."""
        return [
            *("--metrics", self.metrics_url),
            *("--mysql", self.mysql_address),
            *("--disk", str(self.mysql_data)),
            *("--backlog-metric", "outbox_pending"),
        ]

    def k6(self, rate: int, duration_s: int, vus: int = 40) -> list[str]:
        """The k6 command that sends `rate` orders a second."""
        settings = {"SERVICE": self.service_url, "RATE": rate, "DURATION": f"{duration_s}s", "VUS": vus}
        options = [f"--env={name}={value}" for name, value in settings.items()]
        return [program("k6"), "run", "--address=", *options, str(HERE / "orders.js")]

    def sql(self, statements: str) -> Any:
        """Run statements as root, and give the last one's rows."""
        socket_file = str(self.folder / "mysql.sock")
        connection = pymysql.connect(
            unix_socket=socket_file, user="root", autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS
        )
        with connection, connection.cursor() as cursor:
            cursor.execute(statements)
            while cursor.nextset():
                pass
            return cursor.fetchall()

    def start_mysql(self) -> None:
        mysqld = [
            program("mysqld"),
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.mysql_data}",
        ]
        self._finish("mysql-initialize", [*mysqld, "--initialize-insecure"])
        network = ["--bind-address=127.0.0.1", f"--port={self._ports['mysql']}", "--mysqlx=OFF"]
        self._start("mysql", [*mysqld, *network, f"--socket={self.folder / 'mysql.sock'}"])
        self._wait_for("mysql", lambda: self.sql("SELECT 1"))
        self.sql((HERE / "schema.sql").read_text())
        # Debian's JDBC driver needs the older password plugin. Loadbook's user has just the rights it needs.
        self.sql(f"""
            CREATE USER shop IDENTIFIED WITH mysql_native_password BY '{self.password}';
            GRANT ALL ON shop.* TO shop;
            CREATE USER loadbook IDENTIFIED BY '{self.password}';
            GRANT PROCESS, REPLICATION CLIENT ON *.* TO loadbook""")

    def start_service(self, pool_size: int = 10, *, warm: bool = False) -> None:
        """Start the service afresh. A warm one has its price cache filled."""
        self.stop("service")
        classes = self.folder / "classes"
        class_path = os.pathsep.join(map(str, [classes, *JARS]))
        if not classes.exists():
            java_files = map(str, HERE.glob("service/*.java"))
            self._finish("javac", [program("javac"), "-cp", class_path, "-d", str(classes), *java_files])
        settings = {
            "port": self._ports["service"],
            "metricsPort": self._ports["metrics"],
            "mysqlPort": self._ports["mysql"],
            "poolSize": pool_size,
            "warm": warm,
            "sun.net.httpserver.nodelay": True,
        }
        # The optimising compiler would compete with the load for CPU, and gains nothing on sleeps.
        options = ["-XX:TieredStopAtLevel=1", *(f"-D{name}={value}" for name, value in settings.items())]
        self._start("service", [program("java"), "-cp", class_path, *options, "OrderService"])
        self._wait_for("service", lambda: self.ask_service("/admin/held"))

    def start_prometheus(self) -> None:
        job = {
            "job_name": "order-service",
            "scrape_interval": "1s",
            "metrics_path": "/actuator/prometheus",
            "static_configs": [{"targets": [f"127.0.0.1:{self._ports['metrics']}"]}],
        }
        config = self.folder / "prometheus.yml"
        config.write_text(json.dumps({"scrape_configs": [job]}))
        options = [
            f"--config.file={config}",
            f"--storage.tsdb.path={self.folder / 'prometheus-data'}",
            f"--web.listen-address=127.0.0.1:{self._ports['prometheus']}",
        ]
        self._start("prometheus", [program("prometheus"), *options])
        first_scrape = f"{self.prometheus_url}/api/v1/query?query=up"
        self._wait_for("prometheus", lambda: _get(first_scrape).json()["data"]["result"])

    def ask_service(self, path: str) -> str:
        return _get(self.service_url + path).text

    def stop(self, name: str) -> None:
        """Kill a server. Its data is thrown away, so it needs no orderly shutdown."""
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()

    def _start(self, name: str, command: list[str]) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            # In a session of its own it outlives a Ctrl-C long enough for the closing readings.
            self.processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "SHOP_PASSWORD": self.password},
                start_new_session=True,
            )

    def _finish(self, name: str, command: list[str]) -> None:
        self._start(name, command)
        if self.processes[name].wait(_START_LIMIT_S) != 0:
            raise self._failure(name)
        del self.processes[name]

    def _wait_for(self, name: str, answers: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_LIMIT_S
        while time.monotonic() < deadline and self.processes[name].poll() is None:
            try:
                if answers():
                    return
            except (httpx.HTTPError, pymysql.OperationalError):
                pass
            time.sleep(0.2)
        raise self._failure(name)

    def _failure(self, name: str) -> RuntimeError:
        log = (self.folder / f"{name}.log").read_text(errors="replace")
        return RuntimeError(f"{name} did not start. Its log ends:\n{log[-2000:]}")


@contextmanager
def running_stack(*, warm: bool = False) -> Iterator[Stack]:
    """Start everything. However the block ends, stop everything and delete its data."""
    with TemporaryDirectory(prefix="loadbook-demo-") as folder:
        stack = Stack(Path(folder))
        try:
            stack.start_mysql()
            stack.start_service(warm=warm)
            stack.start_prometheus()
            yield stack
        finally:
            for name in list(stack.processes):
                stack.stop(name)


def _free_ports(*names: str) -> dict[str, int]:
    listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    ports = {name: listener.getsockname()[1] for name, listener in listeners.items()}
    for listener in listeners.values():
        listener.close()
    return ports


def _get(url: str) -> httpx.Response:
    return httpx.get(url, trust_env=False).raise_for_status()
