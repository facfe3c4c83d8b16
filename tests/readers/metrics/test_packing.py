"""The quick way of reading scrapes must give just what reading them line by line gives."""

import gzip
import random

import pytest
from support import shared
from support.sessions import START_S, iso

from analysis.readers import files, read_file
from analysis.readers.metrics.packing import Packer
from analysis.readers.metrics.unpacking import unpacked, with_samples
from analysis.readers.parsing import limits
from analysis.readers.translation import translated

LINES = [
    "# TYPE a_total counter",
    'a_total{uri="/a b",} {}',
    'a_total{uri="/x?id=1"} {}',
    'a_total{uri="/x?id=2"} {}',
    'level{token="1"} {}',
    'level{token="2"} {}',
    'hikaricp_connections_max{pool="p"} {}',
    '{"dotted.name","a.b"="c"} {}',
    "bare {}",
    "",
]
ODDITIES = [
    "stamped {} 1800000000000",
    'traced_total {} # {trace_id="a b"} 0.5 1800000000.1',
    "curl: (7) Failed to connect",
    "app-1\tcolumned {}",
    'cut{a="b',
    "valueless_name",
    "worded_name many",
    "bare {}",
    "  indented {}",
    "# a remark",
    "# EOF",
]
HEADINGS = ["## {time}", "## app-{n} {time}", "## before", "## after", "{time}", "### app-{n}", "TS {time_s}"]


def random_file(seed):
    draw = random.Random(seed)
    parts, kinds = [], draw.sample(HEADINGS, 2)
    for step in range(draw.randint(1, 6)):
        lines = [line for line in LINES if draw.random() < 0.9]
        for odd in draw.sample(ODDITIES, draw.choice([0, 0, 0, 1])):
            lines.insert(draw.randint(0, len(lines)), odd)
        time_s = START_S + step // 2
        heading = draw.choice(kinds).format(time=iso(time_s), time_s=time_s, n=step % 2)
        values = ["1", "2.5E3", "-0.5", "NaN", "+Inf"]
        parts += [heading] * (seed % 5 > 0) + [line.replace(" {}", f" {draw.choice(values)}") for line in lines]
    return "\n".join(parts) + draw.choice(["\n", "\n", "\n", ""])


def assert_alike(path):
    slow, quick = read_file(path), read_file(path, None, Packer())
    assert (quick.state, quick.digest, quick.reason) == (slow.state, slow.digest, slow.reason)
    assert tuple(map(with_samples, quick.readings)) == slow.readings, path.read_text()
    return any(reading.packed for reading in quick.readings)


@pytest.mark.parametrize("block_bytes", [2**20, 100])
def test_odd_files_are_read_alike_both_ways(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(files, "_BLOCK_BYTES", block_bytes)
    packed = 0
    for seed in range(200):
        (tmp_path / "app.prom").write_text(random_file(seed))
        packed += assert_alike(tmp_path / "app.prom")
    assert packed > 150


def test_real_scrapes_are_read_alike_both_ways():
    paths = [*shared("corpus/spring-prometheus").iterdir(), *shared("sessions/shop-gc").glob("*/app-*")]
    assert all(map(assert_alike, paths))


def test_a_log_gives_a_column_for_each_series_in_clock_order(tmp_path):
    scrapes = {0: "a{b='c'} 1\n", 30: "a{b='c'} 3\nborn_total 1\n", 15: "a{b='c'} NaN\n", 45: "a{b='c'} 4\n"}
    text = "".join(f"## {iso(START_S + at_s)}\n{lines}" for at_s, lines in scrapes.items())
    (tmp_path / "log").write_text(text.replace("'", '"'))
    first, last = unpacked(read_file(tmp_path / "log", None, Packer()).readings)
    assert (first.samples[0].value, last.samples[0].value) == (1, 4)
    assert {one.metric: ([t - START_S for t in one.times_s], tuple(one.values)) for one in first.columns} == {
        "a": ([0, 15, 30, 45], (1, None, 3, 4)),
        "born_total": ([30], (1,)),
    }


@pytest.fixture
def long_log(tmp_path, monkeypatch):
    """Twice the size that a file may have, with one scrape that failed."""
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    scrape = "".join(f'bucket{{le="{n}",more="{"x" * 200}"}} 1\n' for n in range(100))
    parts = [f"## {iso(START_S + n)}\n" + ("curl: (7) No\n" if n == 50 else f"{scrape}up {n}\n") for n in range(100)]
    (tmp_path / "log.gz").write_bytes(gzip.compress("".join(parts).encode()))
    return tmp_path / "log.gz"


def test_a_log_of_scrapes_may_pass_the_limit_on_files(long_log):
    first, failed, _ = unpacked(read_file(long_log, None, Packer("up".__eq__)).readings)
    assert [tuple(one.values) for one in first.columns] == [tuple(n for n in range(100) if n != 50)]
    assert "curl" in failed.problem


@pytest.mark.parametrize(("limit", "told"), [("SCRAPES", "9 scrapes"), ("SCRAPED_VALUES", "9 values")])
def test_a_log_has_limits_of_its_own(long_log, monkeypatch, limit, told):
    monkeypatch.setattr(limits, limit, 9)
    assert f"limit of {told}" in read_file(long_log, None, Packer()).reason


def test_a_log_that_is_cut_short_says_so(long_log):
    long_log.write_bytes(long_log.read_bytes()[:-100])
    assert "cut short" in read_file(long_log, None, Packer()).reason


def test_translating_a_series_once_gives_what_translating_each_sample_gives(tmp_path):
    lines = [
        'hikaricp_connections_usage_seconds_sum{pool_name="p"} 2.5',
        'db_client_connections_usage{state="used"} 3',
        'kafka_consumergroup_lag{consumergroup="a"} -1',
        'kafka_consumergroup_lag{consumergroup="b"} 7',
        "mysql_global_status_uptime NaN",
        "own_total 0",
    ]
    (tmp_path / "app.prom").write_text("\n".join(lines) + "\n")
    (slow,), (quick,) = (unpacked(read_file(tmp_path / "app.prom", None, one).readings) for one in (None, Packer()))
    assert translated(quick) == translated(slow)
    assert [one.value for one in translated(quick).samples] == [2500, 3, None, 7, None, 0]
