import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture
def serve(monkeypatch):
    """Start a local server from `answer(request) -> (status, text or pieces of it)`, and give its URL."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = answer(self)
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.end_headers()
                    for piece in [body] if isinstance(body, str) else body:
                        self.wfile.write(piece.encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def k6():
    """The end of a `record` command line, with a stand-in for k6 that plays the given results in turn."""
    return lambda *plays: ["--", sys.executable, Path(__file__).with_name("stand_in_k6.py"), *plays]
