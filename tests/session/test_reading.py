"""Many scrapes are cut to the metrics in use, and kept in the store. Neither may change a result."""

import os
import shutil
import time
from pathlib import Path

import pytest
from support import shared
from support.sessions import PLAN, START_S, Folder, iso, result, scrape

from analysis import open_session, readers
from analysis.readers.metrics.packing import Packer
from analysis.readers.parsing import limits
from analysis.session import read_session, reading


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FEW_VALUES", 0)
    folder = Folder(tmp_path / "session", PLAN).run("m1")
    log = (f"## {iso(START_S + n)}\n{scrape(100 * n, n, extra=f'depth {n}' + chr(10))}" for n in range(2, 13))
    folder.write("m1/app-during.prom", "".join(log) + f"## {iso(START_S + 13)}\ncurl: (7) No\n")
    time.sleep(0.03)  # a file that has only just been written is not kept
    return folder


def store():
    (path,) = Path("data/derived").glob("*/scrapes/*.bin")
    return path


def test_a_second_reading_parses_no_scrape(folder, monkeypatch):
    first, read = folder.result(), Packer.read
    monkeypatch.setattr(Packer, "read", lambda self, text: pytest.fail(text) if read(self, text) else None)
    assert folder.result() == first


def test_a_changed_scrape_is_read_again_though_its_size_and_time_are_as_they_were(folder):
    assert folder.result()["runs"][0]["pool"]["size"] == 10
    for path in folder.path.glob("m1/*.prom"):
        status = path.stat()
        path.write_text(path.read_text().replace("} 10\n", "} 20\n").replace("} 10.0\n", "} 20.0\n"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    time.sleep(0.03)
    assert folder.result()["runs"][0]["pool"]["size"] == 20


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"\1"])
def test_a_damaged_store_is_rebuilt(folder, damage):
    first, whole = folder.result(), store().read_bytes()
    store().write_bytes(damage(whole))
    assert (folder.result(), store().read_bytes()) == (first, whole)


def test_what_other_readers_kept_is_not_believed(folder, monkeypatch):
    folder.result()
    before = store().read_bytes()
    Path("vocabulary.py").write_text("# of another release")
    monkeypatch.setattr(readers, "__file__", "vocabulary.py")
    folder.result()
    assert store().read_bytes() != before


def test_a_store_that_cannot_be_written_costs_only_time(folder):
    first, place = folder.result(), store().parent
    shutil.rmtree(place)
    place.touch()
    assert folder.result() == first


def test_the_store_holds_no_secret(folder):
    counter = 'calls_total{uri="/a?key=hunter2",password="hunter2",url="jdbc:mysql://me:hunter2@db/shop"} 1\n'
    failed = f"## {iso(START_S + 3)}\ncurl: (7) Failed to connect to http://me:hunter2@app/metrics\n"
    folder.write("m1/other.prom", "".join(f"## {iso(START_S + n)} token=hunter2\n{counter}" for n in range(3)) + failed)
    time.sleep(0.03)
    folder.result()
    assert b"calls_total" in store().read_bytes()
    assert b"hunter2" not in store().read_bytes()


def test_a_metric_that_the_manifest_comes_to_name_is_read_after_all(folder, monkeypatch):
    monkeypatch.setattr(limits, "SCRAPED_VALUES", 11 * (len(read_session(folder.path).series) - 1))
    store().unlink()
    folder.write(
        "m1/app-during.prom", (folder.path / "m1/app-during.prom").read_text().replace("depth", "idle 0\ndepth")
    )
    monkeypatch.setattr(limits, "SCRAPED_VALUES", limits.SCRAPED_VALUES + 11)
    assert "depth" not in {one.metric for one in folder.assess().session.series}
    folder.write("session.yml", PLAN + "thresholds: {depth: max<5}\n")
    assert folder.result()["runs"][0]["thresholds"][0]["observed"] == 12


def test_a_log_keeps_every_metric_for_check_and_workbook_alike(folder):
    assert "depth" in {series.metric for run in read_session(folder.path).runs for series in run.series}
    assert open_session(folder.path).series.query("metric == 'depth'")["value"].tolist() == list(range(2, 13))


@pytest.mark.parametrize("name", ["shop-gc", "shop-dependency", "shop-leak", "peekcart-last"])
def test_no_result_rests_on_a_metric_that_is_cut(name, monkeypatch):
    monkeypatch.setattr(reading, "FEW_VALUES", 10**9)
    whole = result(shared(f"sessions/{name}"))
    monkeypatch.setattr(reading, "FEW_VALUES", 0)
    assert result(shared(f"sessions/{name}")) == result(shared(f"sessions/{name}")) == whole
