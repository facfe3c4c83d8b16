"""Other people's JMeter, Gatling and Locust files, each as a session of its own, against their known right values."""

import json
import shutil

import pytest
from support import shared
from support.sessions import assessed

from analysis.sections.result_json import result_document


def entries(tool):
    files = json.loads(shared("corpus/EXPECTED.json").read_text(encoding="utf-8"))["files"]
    return [entry for entry in files if entry["format"].startswith(tool)]


@pytest.mark.parametrize("tool", ["locust", "jmeter", "gatling"])
def test_each_file_gives_its_right_values(tmp_path, tool):
    for entry in entries(tool):
        folder = tmp_path / entry["file"]
        folder.mkdir(parents=True)
        shutil.copy(shared(f"corpus/{entry['file']}"), folder)
        assessment = assessed(folder)
        (run,) = assessment.measured.runs
        seen, expected = run.requests, entry["expected"]
        found = {
            "requests": seen.count,
            "failed": seen.failed,
            "mean_ms": seen.mean_ms,
            "p95_ms": seen.p95_ms,
            "max_ms": seen.latency.max_ms,
            "endpoints": len(seen.endpoints) or (expected.get("endpoints") and 0),
            "rate_per_s": seen.per_s if seen.count else 0,
            "duration_s": run.load.window_s,
            "max_users": run.workload.users,
            "error_records": sum(one.count for one in run.evidence.report.unsent),
        }
        wanted = {key: expected[key] for key in found.keys() & expected.keys()}
        close = {key: value and pytest.approx(value, rel=1e-4) for key, value in wanted.items()}
        if entry["format"] == "jmeter-summariser":
            close["duration_s"] = pytest.approx(wanted["duration_s"], abs=0.5)  # it prints whole seconds
        assert {key: found[key] for key in wanted} == close, entry["file"]
        by_name = {one.name: one for one in seen.endpoints}
        for name, own in expected.get("by_endpoint", {}).items():
            one = by_name[name]
            assert {"requests": one.count, "failed": one.failed, "p95_ms": one.p95_ms} == pytest.approx(own), name
        assert "k6" not in str(result_document(assessment)).replace(str(tmp_path), ""), entry["file"]
