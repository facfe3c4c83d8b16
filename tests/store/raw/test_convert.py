import csv
import gzip
import io
import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.raw import RECORDED, iteration, point, stats

from analysis.readers.raw import blocks
from analysis.readers.sample import RUN_FACTS
from analysis.store.raw import summarise_file

NDJSON = gzip.decompress((RECORDED / "first.json.gz").read_bytes())
CSV = gzip.decompress((RECORDED / "first-unix_micro.csv.gz").read_bytes())


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "samples").write_bytes(content)
        return summarise_file(Path(folder) / "samples")


def figures(reading):
    return {(s.metric, s.stat, *s.labels.items()): s.value for s in reading.samples}


@pytest.fixture(scope="module")
def clean():
    return {"ndjson": figures(read(NDJSON)), "csv": figures(read(CSV))}


def rewritten(content, **options):
    return "".join(json.dumps(json.loads(line), **options) + "\n" for line in content.splitlines()).encode()


def by_a_spreadsheet(content):
    out = io.StringIO()
    rows = list(csv.reader(io.StringIO(content.decode())))
    rows = [[name.upper() for name in rows[0]], *([*r[:2], r[2].replace(".", ","), *r[3:]] for r in rows[1:])]
    csv.writer(out, delimiter=";", quoting=csv.QUOTE_ALL).writerows([["Friday's test"], [], *rows, [""] * len(rows[0])])
    return out.getvalue().encode("utf-8-sig")


@pytest.mark.parametrize(
    ("kind", "save"),
    [
        ("ndjson", lambda content: content.replace(b"\n", b"\r\n\r\n")),
        ("ndjson", lambda content: content.decode().encode("utf-16")),
        ("ndjson", lambda content: content.decode().encode("utf-8-sig").rstrip()),
        ("ndjson", lambda content: gzip.compress(content[:5000]) + gzip.compress(content[5000:])),
        ("ndjson", rewritten),
        ("ndjson", lambda content: rewritten(content, sort_keys=True, separators=(",", ":"))),
        ("ndjson", lambda content: b"".join(reversed(content.splitlines(keepends=True)))),
        ("csv", lambda content: content.replace(b"\n", b"\r\n\r\n")),
        ("csv", lambda content: content + content.splitlines(keepends=True)[0]),
        ("csv", lambda content: content.replace(b"sold, ", b"sold,\n")),
        ("csv", by_a_spreadsheet),
        ("csv", lambda content: content.replace(b"\n", b"\r")),
        ("csv", lambda content: content.replace(b",true,", b",TRUE,")),
    ],
)
def test_however_it_was_saved_the_figures_are_the_same(kind, save, clean):
    reading = read(save(NDJSON if kind == "ndjson" else CSV))
    assert (figures(reading), reading.warnings) == (pytest.approx(clean[kind], rel=1e-12), ())


@pytest.mark.parametrize("kind", ["ndjson", "csv"])
def test_block_boundaries_change_nothing(kind, clean, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 9973)
    assert figures(read(NDJSON if kind == "ndjson" else CSV)) == pytest.approx(clean[kind], rel=1e-12)


@pytest.mark.parametrize("content", [NDJSON, CSV], ids=["ndjson", "csv"])
def test_a_cut_last_line_is_a_warning(content):
    whole, cut = stats(read(content), RUN_FACTS), read(content[:-20])
    assert {stat: stats(cut, RUN_FACTS)[stat] for stat in ("points", "cut_short", "damaged_lines")} == {
        "points": whole["points"] - 1,
        "cut_short": 1,
        "damaged_lines": 0,
    }
    assert len(cut.warnings) == 1
    assert "The last line is cut short, as when k6 is killed." in cut.warnings[0]


@settings(max_examples=12)
@given(st.booleans(), st.booleans(), st.floats(0, 0.99))
def test_any_cut_keeps_every_whole_line_before_it(as_csv, packed, share):
    content = CSV if as_csv else NDJSON
    content = gzip.compress(content) if packed else content
    content = content[: int(len(content) * share)]
    try:
        run = stats(read(content), RUN_FACTS)
    except ValueError:
        assert len(content) < 1000
        return
    assert run["damaged_lines"] == 0
    if packed:
        assert run["cut_short"] == 1
    else:
        lines = content.split(b"\n")[:-1]
        assert run["points"] - sum(not re.match(rb'\{"type|metric_name', line) for line in lines) in (0, 1)


GOOD = point("http_reqs", 0, 1, scenario="buy").encode()
DAMAGE = [
    GOOD[:70] + b"\n",
    GOOD[:-10] + GOOD,
    GOOD[:-1] + GOOD,
    b"\0" * 500 + b"\n",
    b"\xff\xfe\xfd,,,,,\n",
    b'time="12:00" level=warning msg="a, b, c, d, e"\n',
    GOOD.replace(b'"value":1', b'"value":null'),
    GOOD.replace(b'"value":1', b'"value":NaN'),
    GOOD.replace(b'"value":1', b'"valve":1'),
    GOOD.replace(b"2026-", b"2O26-"),
    GOOD.replace(b"2026-", b"9026-"),
    GOOD.replace(b"http_reqs", b"http\xffreqs"),
    GOOD.replace(b'{"scenario":"buy"}', b"[1]"),
    GOOD.replace(b"Point", b"Paint"),
    b'{"type":"Metric","data":7}\n',
    b"[" * 100_000 + b"\n",
]


@pytest.mark.parametrize("line", DAMAGE, ids=range(len(DAMAGE)))
def test_a_damaged_line_is_counted_and_costs_no_other(line):
    reading = read(GOOD * 3 + line + GOOD * 2)
    assert (stats(reading, "http_reqs")["count"], stats(reading, RUN_FACTS)["damaged_lines"]) == (5, 1)
    assert reading.warnings[0].startswith("Left out 1 damaged line and read 5 samples")


def test_damaged_csv_rows_are_counted(clean):
    header, first, *rest = CSV.splitlines(keepends=True)
    name, time, value, tags = first.split(b",", 3)
    damage = [
        first[:30] + b"\n",
        b",".join([name, b"1.79E+15", value, tags]),
        b",".join([name, time, b"", tags]),
    ]
    run = stats(read(b"".join([header, first, *damage, *rest])), RUN_FACTS)
    assert (run["damaged_lines"], run["points"]) == (3, clean["csv"][RUN_FACTS, "points"])


def test_a_stray_quote_in_csv_costs_one_row(clean):
    header, first, *rest = CSV.splitlines(keepends=True)
    run = stats(read(b"".join([header, first, b'vus,1790000000,1,"oops\n', *rest])), RUN_FACTS)
    assert (run["damaged_lines"], run["points"]) == (1, clean["csv"][RUN_FACTS, "points"])


def test_a_broken_gzip_stream_says_that_the_rest_is_lost():
    reading = read(gzip.compress(iteration(0, 5).encode()) + b"\x1f\x8b\x08\0\0\0\0\0\0\0\xff\xff")
    assert "the rest is lost" in reading.warnings[0]
    assert (stats(reading, RUN_FACTS)["cut_short"], stats(reading, "iterations")["count"]) == (1, 1)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "holds no samples"),
        (NDJSON.splitlines(keepends=True)[0], "holds no samples"),
        (CSV.splitlines(keepends=True)[0], "holds no samples"),
        (GOOD[:50], "cut short before its first sample"),
        (b"one\ntwo\n", r"none of its lines \(2\)"),
        (GOOD + b"x" * 11 * 2**20, "line longer than 8 MiB"),
        (gzip.compress(GOOD)[:-8] + b"\0" * 8, "wrong gzip checksum"),
        (gzip.compress((b"x" * 2**16 + b"\n") * 2**8) * 40, "unpacks to more than 500 times"),
    ],
    ids=range(8),
)
def test_a_file_with_nothing_to_trust_says_why(content, reason):
    with pytest.raises(ValueError, match=reason):
        read(content)
