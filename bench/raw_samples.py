"""Write NDJSON shaped like a real k6 run: `python bench/raw_samples.py FILE MEGABYTES`.

An arrival-rate run of 500 orders/s with a warm-up, a one-second stall, a few failures and dropped iterations.
One request in five has an order number in its URL.
"""

import math
import random
import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

RATE_PER_S = 500
STALL_AT_S = 40
_START_S = 1_790_000_000
_PHASES = {
    "blocked": 1e-4,
    "connecting": 0,
    "tls_handshaking": 0,
    "sending": 4e-4,
    "waiting": 0.998,
    "receiving": 1e-3,
}
_KINDS = {
    "counter": ["http_reqs", "data_sent", "data_received", "iterations", "dropped_iterations", "orders"],
    "trend": [
        "http_req_duration",
        *(f"http_req_{phase}" for phase in _PHASES),
        "order_ms",
        "iteration_duration",
    ],
    "rate": ["http_req_failed", "checks"],
    "gauge": ["vus", "vus_max"],
}
_SUBMETRICS = '[{"name":"http_req_duration{expected_response:true}","tags":{"expected_response":"true"}}]'
_SCENARIO = '"group":"","scenario":"orders"'


def write(path: Path, size_bytes: int) -> None:
    with path.open("wb") as file:
        for lines in _run(random.Random(1)):
            file.write(lines.encode())
            if file.tell() >= size_bytes:
                return


def _run(chance: random.Random) -> Iterator[str]:
    for kind, names in _KINDS.items():
        for name in names:
            split = _SUBMETRICS if name == "http_req_duration" else "null"
            data = f'"name":"{name}","type":"{kind}","submetrics":{split}'
            yield f'{{"type":"Metric","data":{{{data}}},"metric":"{name}"}}\n'
    for number in count():
        begun_s = number / RATE_PER_S
        stalled = STALL_AT_S <= begun_s < STALL_AT_S + 1
        if number % RATE_PER_S == 0:
            yield _points(begun_s, "", {"vus": 400 if stalled else chance.randint(25, 35), "vus_max": 400})
        if stalled and number % 5 == 0:
            yield _points(begun_s, '"scenario":"orders"', {"dropped_iterations": 1})
            continue
        took_ms = chance.lognormvariate(4, 0.25) * (1 + 2 * math.exp(-begun_s / 5)) + 900 * stalled
        yield _iteration(number, begun_s + took_ms / 1000, took_ms, failed=chance.random() < 0.002)


def _iteration(number: int, ended_s: float, took_ms: float, *, failed: bool) -> str:
    url = "http://shop.example:8080/orders" + (f"/{number}" if number % 5 == 1 else "")
    tags = (
        f'"expected_response":"{"false" if failed else "true"}","group":"","method":"POST","name":"{url}",'
        f'"proto":"HTTP/1.1","scenario":"orders","status":"{503 if failed else 201}","url":"{url}"'
    )
    phases = {f"http_req_{phase}": round(took_ms * share, 6) or 0 for phase, share in _PHASES.items()}
    took_ms = round(took_ms, 6)
    totals = {"data_sent": 153, "data_received": 124, "iteration_duration": took_ms, "iterations": 1}
    return (
        _points(
            ended_s,
            tags,
            {"http_reqs": 1, "http_req_duration": took_ms, **phases, "http_req_failed": +failed},
        )
        + _points(ended_s + 4e-5, '"check":"accepted",' + _SCENARIO, {"checks": 1 - failed})
        + _points(ended_s + 6e-5, _SCENARIO, {} if failed else {"orders": 1, "order_ms": took_ms})
        + _points(ended_s + 7e-5, _SCENARIO, totals)
    )


def _points(elapsed_s: float, tags: str, values: dict[str, float]) -> str:
    stamp = f"{_second(int(elapsed_s))}.{int(elapsed_s % 1 * 1e9):09d}".rstrip("0").rstrip(".")
    middle, end = f'","type":"Point","data":{{"time":"{stamp}Z","value":', f',"tags":{{{tags}}}}}}}\n'
    return "".join([f'{{"metric":"{metric}{middle}{value}{end}' for metric, value in values.items()])


@cache
def _second(elapsed_s: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(_START_S + elapsed_s))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(float(sys.argv[2]) * 1e6))
