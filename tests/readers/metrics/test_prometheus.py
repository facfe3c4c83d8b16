import json
from zoneinfo import ZoneInfo

import pytest
from pytest import approx
from support import LAB_ORDERS
from support.readings import FIXTURES, only, values

from analysis.readers.metrics.prometheus_text import parse_labels
from analysis.readers.vocabulary import translate

SCRAPE = (LAB_ORDERS / "m1" / "app-before.prom").read_text()


def ours(reading):
    translated = (translate(sample, reading.format) for sample in reading.samples)
    return {s.metric: (s.value, s.labels) for s in translated}


@pytest.mark.parametrize(
    "scrape",
    [
        'hikaricp_connections_usage_seconds_sum{pool="P",} 2.5E0\n'
        'hikaricp_connections_usage_seconds_count{pool="P",} 100.0\n',
        'hikaricp_connection_usage_millis_sum{pool="P"} 2500\nhikaricp_connection_usage_millis_count{pool="P"} 100\n',
        'db_client_connections_use_time_milliseconds_sum{pool_name="P"} 2500\n'
        'db_client_connections_use_time_milliseconds_count{pool_name="P"} 100\n',
        'db_client_connection_use_time_seconds_sum{db_client_connection_pool_name="P"} 2.5\n'
        'db_client_connection_use_time_seconds_count{db_client_connection_pool_name="P"} 100\n',
        '{"name": "hikaricp.connections.usage", "baseUnit": "milliseconds", '
        '"availableTags": [{"tag": "pool", '
        '"values": ["P"]}], "measurements": [{"statistic": "COUNT", "value": 100}, '
        '{"statistic": "TOTAL_TIME", "value": 2500}]}',
    ],
    ids=["Micrometer", "Hikari's tracker", "OpenTelemetry", "OpenTelemetry in seconds", "actuator"],
)
def test_every_exporter_gives_the_same_hold_time(read, scrape):
    assert ours(only(read(scrape))) == {
        "pool.hold_ms_sum": (2500, {"pool": "P"}),
        "pool.hold_count": (100, {"pool": "P"}),
    }


def test_opentelemetry_usage_counts_connections(read):
    line = 'db_client_connections_usage{pool_name="P",state="%s"} %d\n'
    found = ours(only(read(line % ("used", 7) + line % ("idle", 3))))
    assert found["pool.active"] == (7, {"pool": "P"})


def test_the_actuator_adds_pools_up_and_we_say_so(read):
    tags = [{"tag": "pool", "values": ["B", "A"]}]
    reply = {"name": "hikaricp.connections.max", "measurements": [{"statistic": "VALUE", "value": 30}]}
    reading = only(read(json.dumps(reply | {"availableTags": tags})))
    assert ours(reading) == {"pool.size": (30, {"pool": "A+B"})}
    assert "add up the pools" in reading.warnings[0]


def test_mysqld_exporter_speaks_like_show_status():
    reading = only(LAB_ORDERS / "mysqld-exporter.prom.gz")
    found = ours(reading)
    assert reading.format == "prometheus-text"
    assert found["mysql.status.com_commit"] == (
        *values(reading, "mysql_global_status_commands_total", command="commit"),
        {},
    )
    assert found["mysql.variable.log_bin"] == (1, {})


def test_openmetrics_times_exemplars_and_unknown_values(read):
    text = '# TYPE jobs counter\njobs_total{a="x # y}"} 5 1772359200.5 # {trace="1"} 1\n'
    text += "heap NaN 1772359200000\n# EOF"
    assert [tuple(sample) for sample in only(read(text)).samples] == [
        ("jobs_total", "value", {"a": "x # y}"}, 1772359200.5, 5),
        ("heap", "value", {}, 1772359200, None),
    ]


def test_instance_columns_become_one_label(read):
    reading = only(read('store\tstore-1\tjobs_total{kind="a"} 5.0\nstore\tstore-2\tjobs_total{kind="a"} 7.0\n'))
    assert values(reading, "jobs_total", instance="store/store-2") == [7]
    assert read('5\tstore\tjobs_total{kind="a"}\n7\tstore\tjobs_total{kind="b"}\n').state == "unknown"


def test_comments_do_not_part_a_scrape_but_phases_do(read):
    commented = SCRAPE.replace("# HELP process_", "# the JVM\n# HELP process_")
    assert only(read(commented)).samples == only(read(SCRAPE)).samples
    found = read(f"=== before ===\n{SCRAPE}=== after ===\n{SCRAPE}")
    assert [reading.phase for reading in found.readings] == ["before", "after"]


def test_replicas_under_headings_are_told_apart(read):
    reading = only(read(f"## before\n### store-1\n{SCRAPE}### store-2\n{SCRAPE}"))
    assert reading.phase == "before"
    assert [s.labels["instance"] for s in reading.samples if s.metric == "hikaricp_connections_max"] == [
        "store-1",
        "store-2",
    ]


def test_scrapes_appended_to_one_file_stay_apart(read):
    assert [len(reading.samples) for reading in read(SCRAPE * 2).readings] == [20, 20]


def test_a_scrape_saved_without_its_last_line_end_is_read(read):
    reading = only(read(SCRAPE.rstrip()))
    assert reading.samples == only(read(SCRAPE)).samples
    assert "process_uptime_seconds, with no line end" in reading.warnings[0]


def test_a_scrape_cut_in_the_usage_sum_is_unreadable(read):
    end = SCRAPE.index("} ", SCRAPE.index("hikaricp_connections_usage_seconds_sum")) + 4
    assert read(SCRAPE[:end]).reason.startswith("is cut short")


def test_a_broken_line_is_not_an_absent_series(read):
    assert "line 3 is not a metric" in read(SCRAPE.replace('"} 10.0', '"} 10,0', 1)).reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><head><title>502 Bad Gateway</title></head></html>", "error page"),
        ("curl: (7) Failed to connect to app port 8080\n", "curl: (7)"),
        ("404 page not found\n", "HTTP 404"),
        ('{"timestamp":"2026-03-01T10:00:00Z","status":401,"error":"Unauthorized","path":"/x"}', "HTTP 401"),
        ("ERROR 1045 (28000): Access denied for user 'root'\n", "ERROR 1045"),
        ("loadbook: step failed: no answer in 10 s\n", "no answer in 10 s"),
    ],
)
def test_a_saved_error_is_not_a_scrape(read, content, cause):
    found = read(content, "app-after.prom")
    assert (found.state, found.readings[0].format) == ("unreadable", "capture-failure")
    assert cause in found.reason


def reply(kind, result, **more):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}, **more})


def test_a_range_reply_gives_timed_samples():
    reading = only(LAB_ORDERS / "prometheus-range.json")
    labels = {"instance": "127.0.0.1:18081", "job": "order-service", "pool": "OrderPool"}
    assert reading.samples[0] == ("hikaricp_connections", "value", labels, 1798225054, 10)


def test_an_unnamed_series_goes_by_its_query(read):
    query = "sum(rate(jobs_total[1m30s]))"
    reading = only(read(reply("vector", [{"metric": {}, "value": [1772359200.5, "NaN"]}], query=query)))
    assert reading.samples == (
        (query, "value", {}, 1772359200.5, None),
        ("query.rate_window_s", "value", {"query": query}, None, 90),
    )


def test_an_empty_result_and_prometheus_own_warnings(read):
    reading = only(read(reply("matrix", [], query="up", warnings=["partial data"])))
    assert reading.samples == ()
    assert reading.warnings[0] == "Prometheus warned: partial data"
    assert reading.warnings[1].startswith("A query returned no series: up.")


def test_a_panel_dump_with_grafanas_rate_interval(read):
    series = [{"metric": {"kind": "a"}, "values": [[1772359200, "2"]]}]
    dump = {"rate_interval": "2m", "targets": [{"expr": "rate(x[$__rate_interval])", "result": series}]}
    reading = only(read(json.dumps(dump)))
    assert (reading.format, values(reading, "query.rate_window_s")) == ("grafana-panel", [120])


def test_grafana_legends_translate():
    reading = only(FIXTURES / "grafana.csv")
    assert values(reading, "pool.active", pool="Main", instance="a:8080") == [4, 10, None]
    assert reading.samples[0].time == 1772359200


def test_formatted_grafana_export_needs_a_zone(read):
    text = 'sep=;\r\n"Time";"Used";"Wait";"CPU"\r\n2026-03-01 19:00:00;1,5 GiB;250 ms;12,5%\r\n'
    reading = only(read(text, zone=ZoneInfo("Asia/Seoul")))
    assert [sample.value for sample in reading.samples] == approx([1.5 * 2**30, 0.25, 0.125])
    assert (reading.samples[0].time, reading.zoneless) == (1772359200, False)
    assert only(read(text)).zoneless


def test_grafana_six(read):
    reading = only(read('Series;Time;Value\n"up";2026-03-01T11:00:00+01:00;1\n"up";2026-03-01T11:00:15+01:00;null\n'))
    assert [(s.time, s.value) for s in reading.samples] == [(1772359200, 1), (1772359215, None)]


def test_numbered_samples_are_not_taken_for_replicas(read):
    readings = read(f"## before\n# sample 1\n{SCRAPE}# sample 2\n{SCRAPE}").readings
    assert [reading.samples for reading in readings] == [only(read(SCRAPE)).samples] * 2


def grafana_column(legend, cells):
    return f'"Time","{legend}"\n' + "".join(f"{1772359200000 + 5000 * at},{cell}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "counted"),
    [
        ([0, 300, 310, 290, 305, 0, 300, 295, 0], []),
        ([0, 300, 600, 900, 5, 300, 600, 900, 5], [0, 300, 600, 900, 5, 300, 600, 900, 5]),
        ([900, "1.23 K", "1.23 Mil"], []),
    ],
    ids=["a rate", "two restarts", "rounded"],
)
def test_a_panel_is_a_counter_only_where_its_values_are(read, cells, counted):
    reading = only(read(grafana_column("hikaricp_connections_usage_seconds_count", cells)))
    assert values(reading, "pool.hold_count") == counted
    assert bool(reading.warnings) == (counted != cells)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('a="b",', {"a": "b"}),
        (' a = "x,y}" , "c.d"="" ', {"a": "x,y}", "c.d": ""}),
        (r'a="\"q\"",b="\\n",c="1\n2"', {"a": '"q"', "b": r"\n", "c": "1\n2"}),
        ('__tenant__="t"', {"__tenant__": "t"}),
    ],
)
def test_labels_as_exporters_write_them(text, labels):
    assert parse_labels(text) == labels


@pytest.mark.parametrize("text", ["a=b", "a=", 'a="b"c="d"', 'a="b",,c="d"', 'a="b",a="c"', 'a="b'])
def test_labels_that_are_broken_or_repeated_damage_the_scrape(read, text):
    assert read(f"# TYPE hits_total counter\nhits_total{{{text}}} 1\n").state == "unreadable"
