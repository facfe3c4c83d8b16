import os
import subprocess
import sys
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analysis.errors import InputError
from analysis.store import derived
from analysis.store.derived import read_stamp, write_tables
from analysis.store.place import scratch_folder


def write(folder, digest="one", value=1.5):
    write_tables(folder, {"runs": lambda: [{"run": "m1", "hold_ms": value}]}, digest, {"m1.json": "abc"})
    return folder / "runs.parquet"


def value_in(path):
    return pq.read_table(path)["hold_ms"][0].as_py()


def test_a_table_carries_its_format_and_sources_and_is_rebuilt_only_when_outdated(tmp_path):
    assert read_stamp(write(tmp_path)).items() >= {"format": 1, "sources": {"m1.json": "abc"}}.items()
    assert value_in(write(tmp_path, value=2.5)) == 1.5
    assert value_in(write(tmp_path, "two", 2.5)) == 2.5


@pytest.mark.parametrize(
    "spoil", [lambda data: b"", lambda data: data[:-20], lambda data: data[:30] + bytes(20) + data[50:]]
)
def test_a_damaged_table_is_rebuilt(tmp_path, spoil):
    path = write(tmp_path)
    path.write_bytes(spoil(path.read_bytes()))
    assert value_in(write(tmp_path)) == 1.5


def test_a_users_own_table_of_the_same_name_is_kept(tmp_path):
    pq.write_table(pa.table({"hold_ms": [9.5]}), tmp_path / "runs.parquet")
    with pytest.raises(InputError, match="is not a table that Loadbook wrote"):
        write(tmp_path)
    assert value_in(tmp_path / "runs.parquet") == 9.5


def test_a_newer_format_is_refused_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(derived, "FORMAT", 2)
        newer = write(tmp_path).read_bytes()
    with pytest.raises(InputError, match=r"is in format 2, and this Loadbook reads format 1\. Upgrade"):
        write(tmp_path)
    assert (tmp_path / "runs.parquet").read_bytes() == newer


@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"], ids=["fails", "is killed"])
def test_a_write_that_hits_a_size_limit_leaves_the_old_table_whole(tmp_path, handling):
    pytest.importorskip("resource")
    old = write(tmp_path).read_bytes()
    script = f"""
import pathlib, random, resource, signal
from analysis.store.derived import write_tables
signal.signal(signal.SIGXFSZ, signal.{handling})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
rows = [{{"hold_ms": random.random()}} for _ in range(9999)]
write_tables(pathlib.Path({str(tmp_path)!r}), {{"runs": lambda: rows}}, "two", {{}})
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert done.returncode < 0 if handling == "SIG_DFL" else "Cannot write to" in done.stderr
    assert (tmp_path / "runs.parquet").read_bytes() == old
    assert bool(list(tmp_path.glob(".*.partial"))) == (handling == "SIG_DFL")
    write(tmp_path)
    assert not list(tmp_path.glob(".*.partial"))


def test_a_killed_runs_scratch_folder_is_cleared_and_a_living_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = "import os\nfrom analysis.store.place import scratch_folder\nwith scratch_folder():\n    os._exit(1)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert len(list(tmp_path.glob("loadbook-*"))) == 1
    (tmp_path / "loadbook-notes").mkdir()
    with scratch_folder() as living, scratch_folder() as later:
        assert set(tmp_path.glob("loadbook-*")) == {living, later, tmp_path / "loadbook-notes"}
    assert list(tmp_path.glob("loadbook-*")) == [tmp_path / "loadbook-notes"]
