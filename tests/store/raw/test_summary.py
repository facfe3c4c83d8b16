import gzip
import json

import numpy as np
import pytest
from support import LAB_ORDERS, shared
from support.raw import RECORDED, START_S, iteration, point, stats

from analysis.readers.generators.k6.summary import split_name
from analysis.readers.sample import RUN_FACTS
from analysis.store.raw import Samples, merged_summary, open_raw, statistic, summarise_file

CSV_TIMES = ["unix", "unix_milli", "unix_micro", "unix_nano", "rfc3339", "rfc3339_nano"]


def summary_of(text, tmp_path):
    (tmp_path / "samples").write_text(text, encoding="utf-8")
    return summarise_file(tmp_path / "samples")


def k6_says(path):
    """k6's own summary, without rates per second, which divide by a time that no sample shows."""
    for name, figures in json.loads(path.read_text(encoding="utf-8"))["metrics"].items():
        if "passes" in figures:
            total = figures["passes"] + figures["fails"]
            yield *split_name(name), {"matches": figures["passes"], "total": total, "rate": figures["value"]}
        elif figures.get("count") != 0:
            left_out = ("rate", "thresholds", "p(99.9)")
            yield *split_name(name), {stat: value for stat, value in figures.items() if stat not in left_out}


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    derived = tmp_path_factory.mktemp("derived")
    return [open_raw(RECORDED / f"{name}.json.gz", "k6-ndjson", derived) for name in ("first", "second")]


@pytest.mark.parametrize(
    ("samples", "summary", "load_s"),
    [
        (LAB_ORDERS / "w1/samples.json.gz", LAB_ORDERS / "w1/summary.json", 20),
        (LAB_ORDERS / "m1/samples.json.gz", LAB_ORDERS / "m1/summary.json", 20),
        (RECORDED / "first.json.gz", RECORDED / "first-summary.json", 2),
        (RECORDED / "ramp.json.gz", RECORDED / "ramp-summary.json", 29.887),
    ],
)
def test_every_figure_equals_k6s_own(samples, summary, load_s):
    ours = summarise_file(samples)
    for metric, tags, theirs in k6_says(summary):
        found = stats(ours, metric, **tags)
        assert {stat: found.get(stat) for stat in theirs} == pytest.approx(theirs, rel=1e-9), metric
    run = stats(ours, RUN_FACTS)
    assert run["load_ended_s"] - run["load_started_s"] == pytest.approx(load_s, abs=1e-3)
    assert run["load_started_s"] - run["started_s"] > 0.99  # setup sleeps
    assert (run["cut_short"], run["damaged_lines"], ours.warnings) == (0, 0, ())


@pytest.mark.parametrize("unit", CSV_TIMES)
def test_csv_in_every_time_format_agrees_with_ndjson(unit, instances):
    ours, ndjson = summarise_file(RECORDED / f"first-{unit}.csv.gz"), instances[0].summary
    assert (ours.format, ours.warnings) == ("k6-csv", ())
    for metric in ("http_req_duration", "http_req_failed", "checks", "sale_ms", "vus"):
        assert stats(ours, metric) == pytest.approx(stats(ndjson, metric), abs=1e-6)
    for metric, stat in (("sold", "count"), ("iterations", "count"), ("lucky", "rate")):
        assert stats(ours, metric)[stat] == stats(ndjson, metric)[stat]
    whole_seconds = unit in ("unix", "rfc3339")
    assert stats(ours, RUN_FACTS)["whole_seconds"] == whole_seconds
    for stat in ("load_started_s", "load_ended_s"):
        assert abs(stats(ours, RUN_FACTS)[stat] - stats(ndjson, RUN_FACTS)[stat]) < (1 if whole_seconds else 0.002)


@pytest.mark.parametrize(
    ("file", "iterations", "requests", "p95_ms", "points"),
    [
        ("k6-ndjson/contacts.json.gz", 161, 322, 125.292686, 3582),
        ("k6-csv/2021-no-metadata-column.csv", 1, 3, 6.9257, 35),
    ],
)
def test_files_from_other_k6_versions(file, iterations, requests, p95_ms, points):
    ours = summarise_file(shared(f"corpus/{file}"))
    assert (stats(ours, "iterations")["count"], stats(ours, "http_reqs")["count"]) == (iterations, requests)
    assert stats(ours, "http_req_duration")["p(95)"] == pytest.approx(p95_ms)
    assert stats(ours, RUN_FACTS)["points"] == points


def test_instances_merge_into_true_percentiles(instances):
    values = [
        line["data"]["value"]
        for name in ("first", "second")
        for line in map(json.loads, gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()).splitlines())
        if (line["type"], line["metric"]) == ("Point", "sale_ms")
    ]
    merged = merged_summary(instances)
    assert stats(merged, "sale_ms")["p(95)"] == pytest.approx(np.percentile(values, 95))
    assert stats(merged, "sold")["count"] == len(values)
    assert stats(merged, "vus_max")["max"] == 12  # six each
    assert merged_summary(instances[::-1]) == merged


def test_any_percentile_of_any_submetric(instances):
    theirs = json.loads((RECORDED / "first-summary.json").read_text(encoding="utf-8"))["metrics"]
    ours = statistic(instances[:1], "http_req_duration", {"scenario": "buy"}, "p(99.9)")
    assert ours == pytest.approx(theirs["http_req_duration{scenario:buy}"]["p(99.9)"])
    assert statistic(instances, "http_req_failed", {"group": "::catalogue"}, "rate") == 1
    assert statistic(instances, "http_reqs", {"group": "::setup"}, "count") == 2


@pytest.mark.parametrize(
    ("metric", "tags", "stat"),
    [
        ("nothing", {}, "count"),
        ("sale_ms", {"scenario": "no' OR '1'='1"}, "p(95)"),
        ("sold", {}, "p(95)"),
        ("sale_ms", {}, "p(101)"),
        ("http_reqs", {"name": "http://shop/orders/123456"}, "count"),
    ],
)
def test_a_figure_that_cannot_be_had_is_none(instances, metric, tags, stat):
    assert statistic(instances, metric, tags, stat) is None


def test_the_clock_starts_with_the_first_iteration_and_rates_divide_by_it(tmp_path):
    summary = summary_of("".join(iteration(n, 1000) for n in range(4)), tmp_path)
    run = stats(summary, RUN_FACTS)
    assert (run["started_s"], run["duration_ms"], stats(summary, "http_reqs")["rate"]) == (START_S, 4000, 1)


def test_a_rate_of_tagged_samples_is_per_second(tmp_path):
    lines = [point("http_reqs", n, 1, status="500" if n < 2 else "200") for n in range(5)]
    (tmp_path / "a.json").write_text("".join(lines))
    assert statistic([open_raw(tmp_path / "a.json", "", tmp_path)], "http_reqs", {"status": "500"}, "rate") == 0.5


def test_a_gauge_ends_at_its_latest_value(tmp_path):
    lines = point("vus", 2, 5) + point("vus", 0, 1) + point("vus", 1, 9)
    assert stats(summary_of(lines, tmp_path), "vus") == {"value": 5, "min": 1, "max": 9}


def test_the_damage_of_instances_adds_up(tmp_path):
    for n in (1, 2):
        (tmp_path / f"{n}.json").write_text(iteration(n, 5) + "noise\n" * n)
    parts = [open_raw(tmp_path / f"{n}.json", "", tmp_path) for n in (1, 2)]
    assert stats(merged_summary(parts), RUN_FACTS)["damaged_lines"] == 3


def test_counters_add_values_not_lines(tmp_path):
    assert (
        stats(summary_of(point("iterations", 0, 2) + point("iterations", 1, 3), tmp_path), "iterations")["count"] == 5
    )


def test_an_undeclared_metric_of_whole_numbers_gets_no_count(tmp_path):
    (tmp_path / "a.csv").write_text("metric_name,timestamp,metric_value\nitems,1790000000,2\nitems,1790000001,3\n")
    raw = open_raw(tmp_path / "a.csv", "k6-csv", tmp_path)
    assert "count" not in stats(raw.summary, "items")
    assert "what kind of metric items is" in raw.summary.warnings[0]
    assert statistic([raw], "items", {}, "count") == 5  # only a counter takes `count` in a threshold
    assert Samples([raw]).frame("items").value.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("lines", "window_s"),
    [
        # One start a second for ten seconds: the last is at 9 s, and takes 4 s more.
        ([iteration(n, 4000) for n in range(10)], (0, 10)),
        # Drops go on after the last start.
        ([iteration(0, 100), *(point("dropped_iterations", n / 2, 1) for n in range(1, 11))], (0, 5)),
        # Every VU runs once.
        ([iteration(n / 1000, 3000 - n) for n in range(10)], (0, 3)),
        # Five VUs loop three times in step. The last wave starts at 3 s, and is a third of the load.
        ([iteration(1.5 * wave + vu / 1000, 1500) for wave in range(3) for vu in range(5)], (0, 4.5)),
        # A pause between two scenarios is no wave.
        ([iteration(n / 10, 500) for n in (*range(20), *range(60, 80))], (0, 8)),
        # Before 0.54, setup had an iteration_duration too.
        (
            [point("iteration_duration", -1, 5000, group="::setup"), *(iteration(n, 9) for n in range(4))],
            (0, 4),
        ),
    ],
)
def test_the_load_window(lines, window_s, tmp_path):
    run = stats(summary_of("".join(lines), tmp_path), RUN_FACTS)
    assert (run["load_started_s"] - START_S, run["load_ended_s"] - START_S) == pytest.approx(window_s, abs=1e-3)


def test_a_run_that_never_left_setup_has_no_window(tmp_path):
    lines = [point("http_reqs", n, 1, group="::setup") for n in range(3)]
    assert "load_started_s" not in stats(summary_of("".join(lines), tmp_path), RUN_FACTS)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([], 0),
        ([point("data_sent", 9, 0, scenario="buy")] * 3, 3),
        # Every VU was looping, and one was cut off.
        ([point("data_sent", 9, 0, scenario="buy"), point("vus", 1, 1), point("vus_max", 1, 1)], None),
        ([point("data_sent", 9, 0, scenario="buy"), point("vus", 1, 1), point("vus_max", 1, 2)], 1),
        # Not at the end, or of a scenario whose iterations were not saved.
        ([point("data_sent", 1, 0, scenario="buy")], None),
        ([point("data_sent", 9, 0, scenario="other")], None),
    ],
)
def test_iterations_that_k6_cut_off_are_counted(more, expected, tmp_path):
    lines = [iteration(n, 0) + point("data_sent", n, 80, scenario="buy") for n in range(5)]
    lines.append(point("data_sent", 10, 80, group="::teardown"))
    assert stats(summary_of("".join(lines + more), tmp_path), RUN_FACTS).get("interrupted") == expected
