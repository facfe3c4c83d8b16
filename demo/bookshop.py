"""A small Python service with a planted pool, and metrics under names of its own.

    python -m demo.bookshop --pool 2 --hold-ms 200

It prints its address. Every page holds a connection, for which a semaphore and a sleep stand in.
"""

import argparse
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, Gauge, Histogram, generate_latest

SIZE = Gauge("bookshop_pool_size", "Connections in the pool")
IN_USE = Gauge("bookshop_pool_in_use", "Connections that are lent")
WAITED = Histogram("bookshop_pool_wait_seconds", "The wait for a connection")
HELD = Histogram("bookshop_pool_held_seconds", "How long a connection was lent")
ANSWERED = Histogram("bookshop_request_duration_seconds", "The time to answer")


class Bookshop(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, pool_size: int, hold_ms: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pool, self.hold_s = threading.Semaphore(pool_size), hold_ms / 1000
        SIZE.set(pool_size)

    def query(self) -> None:
        with WAITED.time():
            self.pool.acquire()
        with IN_USE.track_inprogress(), HELD.time():
            time.sleep(self.hold_s)
        self.pool.release()


class Handler(BaseHTTPRequestHandler):
    server: Bookshop

    def do_GET(self) -> None:
        if self.path == "/metrics":
            body = generate_latest()
        else:
            with ANSWERED.time():
                self.server.query()
            body = b"A book\n"
        self.send_response(200)
        self.send_header("Content-Type", CONTENT_TYPE_LATEST)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would only slow the service."""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", type=int, default=2)
    parser.add_argument("--hold-ms", type=float, default=200)
    options = parser.parse_args()
    with Bookshop(options.pool, options.hold_ms) as shop:
        print(f"http://127.0.0.1:{shop.server_port}", flush=True)
        shop.serve_forever()
