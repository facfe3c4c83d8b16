import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from support.raw import RECORDED, START_S, iteration, point, stats

from analysis.readers.generators.generator import Generator
from analysis.readers.generators.registry import GENERATORS
from analysis.readers.raw.format import Parsed, RawFormat
from analysis.store.raw import Samples, open_raw
from analysis.store.raw.requests import Cut, timed_in


def opened(lines, tmp_path):
    (tmp_path / "samples").write_text("".join(lines))
    return open_raw(tmp_path / "samples", "", tmp_path / "derived")


def rows(raw, query):
    found = Samples([raw]).sql(query).astype(object)
    return found.where(found.notna(), None).values.tolist()


def test_a_request_is_one_row_with_its_outcome(tmp_path):
    lines = [
        iteration(0, 20, name="http://shop:8080/orders/17?key=x", method="GET"),
        iteration(1, 30, name="pay", status="503", error_code="1503"),
        point("http_req_duration", 2, 40, url="https://shop", status="0", error="timeout", error_code="1050"),
    ]
    query = "SELECT elapsed_s, endpoint, latency_ms, ok, status, error FROM requests ORDER BY time"
    assert rows(opened(lines, tmp_path), query) == [
        [0.02, "GET /orders/{id}", 20, True, "200", None],
        [1.03, "pay", 30, False, "503", "1503"],
        [2, "/", 40, None, "0", "timeout"],
    ]


def test_outcomes_that_no_tag_tells_apart_are_counted_but_given_to_no_request(tmp_path):
    lines = [point("http_req_duration", 0, 5) + point("http_req_failed", 0, failed) for failed in (0, 0, 1)]
    raw = opened(lines, tmp_path)
    assert rows(raw, "SELECT ok FROM requests") == [[None]] * 3
    assert rows(raw, "SELECT count_if(NOT ok) FROM outcomes") == [[1]]


@pytest.mark.parametrize("file", ["first.json.gz", "first-unix.csv.gz"])
def test_the_views_agree_with_k6s_own_summary(file, tmp_path):
    k6 = json.loads((RECORDED / "first-summary.json").read_text(encoding="utf-8"))["metrics"]
    raw = open_raw(RECORDED / file, "", tmp_path)
    assert rows(raw, "SELECT count(*), count(ok), count_if(NOT ok) FROM requests") == [
        [k6["http_reqs"]["count"], k6["http_reqs"]["count"], k6["http_req_failed"]["passes"]]
    ]
    assert rows(raw, "SELECT count(*) FROM iterations WHERE stage IS NULL") == [[k6["iterations"]["count"]]]
    assert rows(raw, "SELECT max(active), max(allocated) FROM users") == [[k6["vus"]["max"], k6["vus_max"]["max"]]]
    assert rows(raw, "SELECT sum(sent_bytes), sum(received_bytes) FROM traffic") == [
        [k6["data_sent"]["count"], k6["data_received"]["count"]]
    ]


def read_toy(blocks, _file_facts):
    log = pd.read_csv(io.BytesIO(b"".join(blocks)), names=["time_us", "value", "tags"], skiprows=1)
    yield Parsed(pa.Table.from_pandas(log.assign(metric="elapsed")), len(log), toy_tags)


def toy_tags(text):
    return dict(zip(("name", "status"), text.split(), strict=True))


REQUESTS = "value AS latency_ms, name, endpoint, status, status = 'OK' AS ok, NULL AS error FROM tagged"
TOY_SAMPLES = RawFormat(
    named=lambda head: "toy-log" if head.startswith(b"toy\n") else None,
    read=read_toy,
    views={
        "requests": REQUESTS,
        "outcomes": "ok, name, endpoint, status FROM requests",
        "iterations": "latency_ms AS took_ms FROM requests",
        "drops": "0 AS dropped FROM tagged WHERE false",
        "users": "0 AS active, 0 AS allocated FROM tagged WHERE false",
    },
    kinds={"trend": "elapsed"},
    request_metric="elapsed",
)
TOY = Generator(name="Toy", formats=("toy-log",), noise_words=("toy",), marks=dict, report=None, raw=TOY_SAMPLES)


def test_another_generator_needs_one_record_and_one_registration(tmp_path, request):
    GENERATORS.append(TOY)
    request.addfinalizer(lambda: GENERATORS.remove(TOY))
    lines = [f"{(START_S + n) * 10**6 + 100_000},100,buy {'KO' if n == 3 else 'OK'}\n" for n in range(4)]
    raw = opened(["toy\n", *lines], tmp_path)
    assert (raw.summary.format, stats(raw.summary, "elapsed")["count"]) == ("toy-log", 4)
    assert (raw.fact("load_started_s"), raw.fact("load_ended_s")) == pytest.approx((START_S, START_S + 4), abs=1e-3)
    assert raw.fact("interrupted") is None
    (steps,) = timed_in([raw], START_S, "elapsed", {}, [Cut(0, 2)])
    assert [(step.from_s, step.requests, step.latency.median_ms) for step in steps.values()] == [
        (0, 2, 100),
        (2, 2, 100),
    ]
