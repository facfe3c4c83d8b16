"""Raw k6 samples for tests: recordings of a real k6, and small files written by hand."""

import json
from datetime import UTC, datetime

from support import ROOT

RECORDED = ROOT / "tests" / "fixtures" / "raw"
START_S = 1_790_000_000


def point(metric, at_s, value, **tags):
    """One line in k6's layout, `at_s` after START_S."""
    time = datetime.fromtimestamp(START_S + at_s, UTC).isoformat().replace("+00:00", "Z")
    line = {"metric": metric, "type": "Point", "data": {"time": time, "value": value, "tags": tags}}
    return json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n"


def iteration(begun_s, took_ms, *, scenario="buy", name="http://shop/orders", status="200", **tags):
    """The lines of an iteration that makes one request."""
    ended_s = begun_s + took_ms / 1000
    request = {"scenario": scenario, "name": name, "status": status, **tags}
    return (
        point("http_reqs", ended_s, 1, **request)
        + point("http_req_duration", ended_s, took_ms, **request)
        + point("http_req_failed", ended_s, int(status >= "400"), **request)
        + point("iteration_duration", ended_s, took_ms, scenario=scenario)
        + point("iterations", ended_s, 1, scenario=scenario)
    )


def stats(reading, metric, **tags):
    return {s.stat: s.value for s in reading.samples if s.metric == metric and s.labels == tags}
