import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pyarrow.parquet as pq
import pytest
from support import LAB_ORDERS
from support.raw import iteration, stats

from analysis.errors import InputError
from analysis.store.raw import Samples, cache, open_raw, summarise_file
from analysis.store.raw.record import FORMAT_VERSION


def saved(path, took_ms=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(iteration(0, took_ms) + iteration(1, took_ms))
    return path


@pytest.fixture
def source(tmp_path):
    return saved(tmp_path / "session" / "samples.json")


def opened(source):
    return open_raw(source, "k6-ndjson", source.parents[1] / "derived")


def slowest_ms(raw):
    assert Samples([raw]).frame("http_req_duration").value.max() == stats(raw.summary, "http_req_duration")["max"]
    return stats(raw.summary, "http_req_duration")["max"]


def in_a_new_process(source, code, **options):
    start = "import sys, pathlib; from analysis.store.raw import *; p = pathlib.Path(sys.argv[1])\n"
    return subprocess.run([sys.executable, "-c", start + code, source], capture_output=True, text=True, **options)


def test_opening_again_needs_no_data_library(source):
    first = opened(source)
    code = """raw = open_raw(p, "k6-ndjson", p.parents[1] / "derived")
print(raw.digest, {"duckdb", "numpy", "pandas", "pyarrow"} & set(sys.modules))"""
    assert in_a_new_process(source, code).stdout == f"{sha256(source.read_bytes()).hexdigest()} set()\n"
    assert opened(source) == first == pickle.loads(pickle.dumps(first))
    assert pq.read_metadata(first.parquet).metadata[b"digest"] == first.digest.encode()
    assert list(source.parent.iterdir()) == [source]


def test_a_conversion_with_another_kind_of_digest_is_rebuilt(source):
    first = opened(source)
    note = json.loads(first.parquet.with_suffix(".json").read_text())
    cache._write_note(first.parquet.with_suffix(".json"), note["key"][:2], note["content"] | {"digest": "xxh3"})
    assert opened(source) == first


def test_converting_needs_no_home(source):
    code = "print(bool(summarise_file(p).samples))"
    done = in_a_new_process(source, code, env={**os.environ, "HOME": str(source / "no")})
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_a_change_that_keeps_size_and_time_is_seen(source):
    before, first = source.stat(), opened(source)
    os.utime(saved(source, 20), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.stat().st_size == before.st_size
    assert slowest_ms(opened(source)) == 20
    assert opened(source).digest != first.digest


def test_sessions_of_one_name_keep_their_own_data(tmp_path):
    sources = [saved(tmp_path / str(took_ms) / "session" / "samples.json", took_ms) for took_ms in (10, 20)]
    assert [slowest_ms(raw) for raw in [open_raw(path, "k6-ndjson", tmp_path) for path in sources]] == [
        10,
        20,
    ]


@pytest.mark.parametrize(
    ("suffix", "spoil"),
    [
        (".parquet", lambda content: content[:100]),
        (".parquet", lambda content: content[:10] + bytes(100) + content[110:]),
        (".json", lambda content: content[:100]),
        (".json", lambda content: content.replace(b"10.0", b"99.0")),
        (".json", lambda content: content.replace(b'"format": %d' % FORMAT_VERSION, b'"format": 0')),
    ],
)
def test_damaged_or_outdated_derived_data_is_rebuilt(source, suffix, spoil):
    path = opened(source).parquet.with_suffix(suffix)
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    assert slowest_ms(opened(source)) == 10
    assert path.read_bytes() != spoiled


@pytest.mark.parametrize("suffix", [".json", ".parquet"])
def test_a_newer_format_is_refused(source, suffix):
    path = opened(source).parquet.with_suffix(suffix)
    if suffix == ".json":
        path.write_text(json.dumps({"format": 99}))
    else:
        pq.write_table(pq.read_table(path).replace_schema_metadata({"format": "99"}), path)
    with pytest.raises(InputError, match=r"newer Loadbook \(format 99"):
        opened(source)


def test_odd_paths(tmp_path):
    folder = tmp_path / ("it's [a] 부하 value=1 {}" + ('"*?' if os.name == "posix" else ""))
    assert slowest_ms(opened(saved(folder / "session" / "[x] 'y'.json"))) == 10


def test_two_at_once_get_the_same(source):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(opened, [source, source])
    assert first == second


def test_a_failed_write_keeps_what_was_there(source):
    pytest.importorskip("resource")
    folder = opened(source).parquet.parent
    before = {path: path.read_bytes() for path in folder.iterdir()}
    source.write_bytes((LAB_ORDERS / "w1" / "samples.json.gz").read_bytes())
    code = """import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
open_raw(p, "k6-ndjson", p.parents[1] / "derived")"""
    assert "InputError: Cannot write to" in in_a_new_process(source, code).stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_only_a_big_file_shows_progress(source, capsys, monkeypatch):
    summarise_file(source)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(cache, "_PROGRESS_FROM_BYTES", 100)
    summarise_file(source)
    assert "Converting samples.json" in capsys.readouterr().err
