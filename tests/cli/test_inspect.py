import json

import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET, loadbook
from support.readings import FIXTURES


def inspected(path):
    result = loadbook("inspect", path, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_samples_keep_their_names_and_say_ours():
    document = inspected(LAB_ORDERS / "m1" / "app-after.prom")
    assert (document["format"], document["thresholds"], document["warnings"]) == ("hikari-prometheus", [], [])
    assert {
        "metric": "hikaricp_connections_max",
        "stat": "value",
        "labels": {"pool": "OrderPool"},
        "time": None,
        "value": 10,
        "output": 0,
        "known_as": "pool.size",
    } in document["samples"]


def test_raw_samples_are_shown_as_their_summary():
    document = inspected(LAB_ORDERS / "m1" / "samples.json.gz")
    counts = {s["metric"]: s["value"] for s in document["samples"] if s["stat"] == "count" and not s["labels"]}
    assert (document["format"], counts["iterations"]) == ("k6-ndjson", 3001)


def test_a_table_shows_how_its_cells_are_taken():
    document = inspected(ONE_SPREADSHEET / "runs.csv")
    first = dict(zip(document["header"], document["rows"][0], strict=True))
    assert (first["run"], first["hold_ms"], first["acquisitions_per_s"]) == ("w1", 54.93, None)


def test_text_names_each_output():
    assert loadbook("inspect", FIXTURES / "gathered.txt").stdout.startswith(
        "mysql-status, before, 2026-03-01T10:00:00Z, 2 samples\n"
        "  Com_commit  1000  (mysql.status.com_commit)\n"
        "  Uptime  500  (mysql.status.uptime)\n"
        "\n"
        "mysql-processlist, 2026-03-01T10:00:20Z, 2 samples\n"
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nothing.json", "does not exist"),
        ("m1", "is a folder"),
        ("README.md", "is a note, a script or a settings file"),
        ("lost-scrape/app-after.prom", "is empty"),
    ],
)
def test_what_cannot_be_inspected_exits_2_with_the_cause(name, cause):
    result = loadbook("inspect", LAB_ORDERS / name)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
