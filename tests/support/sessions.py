"""Small sessions, written as real files, whose right values can be worked out by hand.

Unless told otherwise a run plans 100 orders/s for 10 s, borrows twice per order and holds for 25 ms.
"""

import json
import shutil
from datetime import UTC, datetime

from analysis.sections.assessment import assess
from analysis.sections.result_json import result_document
from analysis.session import read_session

START_S = 1_800_000_000
PLAN = "load: {rate: 100, duration: 10s}\n"


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def summary(iterations=1000, dropped=0, accepted=None, median_ms=50.0, whole_s=12, **metrics):
    """k6's --summary-export. It leaves out counters that never counted, as k6 does."""
    trend = {"avg": median_ms, "min": 1, "med": median_ms, "max": 4 * median_ms, "p(95)": 2 * median_ms}
    counts = {
        "iterations": iterations,
        "dropped_iterations": dropped,
        "orders_ok": iterations if accepted is None else accepted,
    }
    counters = {name: {"count": count, "rate": count / whole_s} for name, count in counts.items() if count}
    every = counters | {"http_req_duration": trend, "iteration_duration": trend} | metrics
    return json.dumps({"root_group": {"name": "", "groups": {}, "checks": {}}, "metrics": every})


def scrape(count, held_s, size=10, pool="Main", started_s=START_S - 100, labels="", extra=""):
    """Micrometer's text. `labels` goes in as typed, such as `application="shop",`."""
    tags = f'{{{labels}pool="{pool}"}}'
    start = f"process_start_time_seconds {started_s}\n" if started_s else ""
    return (
        f"hikaricp_connections_max{tags} {size}\n"
        f"hikaricp_connections_usage_seconds_count{tags} {count}\n"
        f"hikaricp_connections_usage_seconds_sum{tags} {held_s}\n{start}{extra}"
    )


def prometheus_range(*series):
    """A query_range reply from (labels, [(time_s, value), ...]) pairs."""
    result = [
        {"metric": labels, "values": [[time_s, str(value)] for time_s, value in points]} for labels, points in series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


class Folder:
    """A session folder. Run k (from 0) lasts 12 s from START_S + 60 k, and its load is the last 10."""

    def __init__(self, path, manifest=PLAN):
        self.path = path
        self._runs, self._count, self._held_s, self._used_kib = 0, 100, 1.0, 1000
        path.mkdir(parents=True, exist_ok=True)
        if manifest:
            self.write("session.yml", manifest)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def run(self, name, *, hold_ms=25, size=10, per_order=2, grows_kib=None, timed=True, **k6):
        """A folder with a summary, times, scrapes (unless `hold_ms` is None) and du (if `grows_kib` is given)."""
        sent = {"count": 5000 + self._runs, "rate": 400}  # no two real summaries are the same bytes
        self.write(f"{name}/summary.json", summary(**k6, data_sent=sent))
        start_s = START_S + 60 * self._runs
        self._runs += 1
        if timed:
            self.write(f"{name}/times.tsv", f"start\t{iso(start_s)}\nend\t{iso(start_s + 12)}\n")
        if hold_ms is not None:
            lent = round(per_order * k6.get("accepted", k6.get("iterations", 1000)))
            self.write(f"{name}/app-before.prom", scrape(self._count, self._held_s, size))
            self._count, self._held_s = self._count + lent, self._held_s + lent * hold_ms / 1000
            self.write(f"{name}/app-after.prom", scrape(self._count, self._held_s, size))
        if grows_kib is not None:
            self.write(f"{name}/du-before.txt", f"{self._used_kib}\t/var/lib/mysql\n")
            self._used_kib += grows_kib
            self.write(f"{name}/du-after.txt", f"{self._used_kib}\t/var/lib/mysql\n")
        return self

    def assess(self, *settings):
        return assessed(self.path, *settings)

    def result(self, *settings):
        return result(self.path, *settings)


def written(path, files):
    """A folder of these files, by name, with no manifest."""
    folder = Folder(path, None)
    for name, text in files.items():
        folder.write(name, text)
    return folder


def assessed(folder, *settings):
    return assess(read_session(folder, None, settings))


def result(folder, *settings):
    return result_document(assessed(folder, *settings))


def runs_of(document):
    return {run["id"]: run for run in document["runs"]}


def finding(document, code):
    """The one finding with this code."""
    (found,) = [one for one in document["findings"] if one["code"] == code]
    return found


def codes(document):
    return [one["code"] for one in document["findings"]]


def missing(run, field):
    """(state, reason) of an unknown value."""
    (entry,) = [one for one in run["missing"] if one["field"] == field]
    return entry["state"], entry["reason"]


def copied(source, target, *without):
    """A writable copy of a recording, without the files that match these patterns."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*without), copy_function=shutil.copyfile)
    for folder in [target, *(path for path in target.rglob("*") if path.is_dir())]:
        folder.chmod(0o755)
    return target
