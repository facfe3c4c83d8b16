"""A file for each scrape, named by its time."""

from datetime import UTC, datetime

import pytest
from support.sessions import PLAN, START_S, Folder

from analysis.measures.time_tables import catalogue, named_series
from analysis.session import read_session

SCRAPE = """# TYPE handles_total gauge
handles_total {n}
# TYPE jobs counter
jobs {n}
# TYPE work_seconds histogram
work_seconds_bucket{{le="+Inf"}} {n}
work_seconds_sum {n}
work_seconds_count {n}
"""


def session_with(tmp_path, *patterns):
    folder = Folder(tmp_path / "session", PLAN).run("m1")
    for pattern in patterns:
        for second in range(1, 5):
            name = datetime.fromtimestamp(START_S + second, UTC).strftime(pattern.replace("%s", str(START_S + second)))
            folder.write(name, SCRAPE.format(n=second) + f"own_gauge {len(pattern)}\n")
    return read_session(folder.path)


@pytest.mark.parametrize(
    "pattern",
    ["m1/%s.prom", "m1/all/app-%s000.txt", "m1/%Y%m%dT%H%M%SZ.prom", "scrapes/%Y-%m-%dT%H-%M-%SZ", "m1/%F_%H%M%S.prom"],
)
def test_they_are_one_series_of_their_run(tmp_path, pattern):
    session = session_with(tmp_path, pattern)
    (jobs,) = session.runs[0].series_of("jobs")
    assert jobs.between(0, 2e9) == [(START_S + second, second) for second in range(1, 5)]
    assert {source.use for source in session.sources} == {"used"}
    assert len(session.sources) == len([path for path in tmp_path.glob("session/*/**/*") if path.is_file()])


def test_two_targets_stay_apart(tmp_path):
    assert len(session_with(tmp_path, "m1/app-%s.prom", "m1/db-%s.prom").runs[0].series_of("jobs")) == 2


def test_a_type_line_outranks_a_name(tmp_path):
    rows = catalogue(named_series(session_with(tmp_path, "m1/%s.prom"))).to_pylist()
    assert {row["quantity"]: row["kind"] for row in rows} == {
        "handles_total": "gauge",
        "jobs": "counter",
        "own_gauge": None,
        "work_seconds_bucket": "histogram",
        "work_seconds_sum": "counter",
        "work_seconds_count": "counter",
    }
