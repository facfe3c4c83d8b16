import inspect
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET, ROOT

import analysis
from analysis import InputError, open_session
from analysis.store.derived import read_stamp
from analysis.workbook.parameters import assignments, refuse_misspelt


@pytest.fixture
def book():
    return open_session(ONE_SPREADSHEET)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, analysis.cli; print({'pandas', 'altair', 'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_every_public_name_has_help_and_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert all(inspect.getdoc(getattr(analysis, name)) and f"`{name}" in reference for name in analysis.__all__)


def test_frames_keep_zero_and_unknown_apart():
    book = open_session()
    runs = book.runs.set_index("run")
    assert runs.loc["m1", "dropped"] == 0 and pd.isna(runs.loc["restart", "hold_ms"])
    assert book.missing.query("run == 'restart' and field == 'pool.hold_ms'")["state"].tolist() == ["void"]
    accepted = book.samples.query("run == 'm2' and metric == 'orders_accepted' and stat == 'count'")
    assert accepted["value"].tolist() == [2995]
    assert len(book.series) and str(book.series["time"].dt.tz) == "UTC"


def test_derived_tables_hold_the_frames_and_their_sources():
    book = open_session(LAB_ORDERS)
    path = Path("data/derived/lab-orders/runs.parquet")
    assert pd.read_parquet(path)["accepted"].tolist() == book.runs["accepted"].tolist()
    assert read_stamp(path)["digest"] == book.session.digest


def test_a_session_opens_where_nothing_can_be_written(caplog):
    Path("data").touch()
    assert open_session(ONE_SPREADSHEET).verdict == "pass"
    assert "The derived tables were not saved" in caplog.text


def test_a_pool_of_twelve(book):
    # 12 ÷ 28.74 ms is 417.5/s and 12 ÷ 26.38 ms is 454.9/s, against 170 × 2.1 = 357.
    assert book.pool.what_if(pool_size=12).answer == (
        "At 170 orders/s, a pool of 12 would meet demand in 7 of 7 runs, and be 85.5% busy at worst. Demand is 357 "
        "acquisitions/s, and the boundary is 33.6 ms. A pool of 12 was not measured: this assumes the same hold time."
    )
    assert book.pool.answer.startswith("The pool of 10")


def test_a_volume_for_ten_runs(book):
    # 213.5 MiB + 10 × 10,200 × 13,512 bytes is 1.49 GiB, and (2,048 − 213.5) ÷ 131.4 is 14.0.
    assert book.disk.what_if(volume="2Gi", runs=10).answer.endswith(
        "a session of 10 full runs needs 1.49 GiB (1.19 GiB to 2.75 GiB), and 2 GiB has room for 14.0."
    )


def test_a_chapters_help_lists_its_what_ifs(book):
    assert "acquisitions_per_order" in inspect.getdoc(book.pool) and "pool" in dir(book)


def test_a_chapter_without_evidence_says_what_to_collect():
    Path("lone").mkdir()
    Path("lone/runs.csv").write_text("run,iterations,dropped\nr1,100,0\n")
    pool = open_session("lone").pool
    assert pool.chart() is None and pool.frame().empty
    assert "the connection pool's metrics" in pool.what_if(pool_size=12).answer
    with pytest.raises(InputError, match="the connection pool's metrics"):
        pool.figure()


@pytest.mark.parametrize("settings", [{"load.rate": 170}, {"load": {"rate": 170}}, "load.rate=170", ["load.rate=170"]])
def test_settings_come_in_any_usual_shape(settings):
    assert assignments(settings) == ("load.rate=170",)


def test_a_notebooks_own_parameter_is_not_taken_for_a_misspelling():
    declared = "session = None\nlimit: int = 3"
    refuse_misspelt(["", declared, "# Parameters\nlimit = 4\nsettings = []\n"])
    with pytest.raises(InputError, match="Did you mean 'limit'"):
        refuse_misspelt(["", declared, "# Parameters\nlimt = 4\n"])
