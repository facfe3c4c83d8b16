"""Other people's files, against the values that were worked out for them."""

import json
from collections import Counter

import pytest
from pytest import approx
from support import shared
from support.readings import stats, values

from analysis.readers import describe, read_file
from analysis.readers.sample import RUN_FACTS


def k6(readings):
    (reading,) = readings
    run = stats(reading, RUN_FACTS)
    plans = [s for s in reading.samples if s.metric == RUN_FACTS and s.labels]
    found = {name: stats(reading, name).get("count") for name in ("iterations", "dropped_iterations", "http_reqs")}
    return found | {
        "http_failed_requests": stats(reading, "http_req_failed").get("matches"),
        "http_req_duration_p95_ms": stats(reading, "http_req_duration").get("p(95)"),
        "http_req_duration_p99_ms": stats(reading, "http_req_duration").get("p(99)"),
        "http_req_duration_min_ms": stats(reading, "http_req_duration").get("min"),
        "grpc_req_duration_p95_ms": stats(reading, "grpc_req_duration").get("p(95)"),
        "thresholds": [threshold._asdict() for threshold in reading.thresholds],
        "duration_s": run.get("duration_ms", 0) / 1000,
        "k6_version": run.get("version"),
        "interrupted_iterations": run.get("interrupted"),
        "scenarios": list(dict.fromkeys(s.labels["scenario"] for s in plans)),
        "target_rate_per_s": sum(s.value for s in plans if s.stat == "planned_rate_per_s"),
        "planned_duration_s": sum(s.value for s in plans if s.stat == "planned_duration_s"),
    }


def scrape(readings):
    def pool(name):
        def value(metric):
            return values(readings[0], f"pool.{metric}", pool=name)[0]

        return {
            "pool": name,
            "usage_count": value("hold_count"),
            "usage_sum_s": value("hold_ms_sum") / 1000,
            "mean_hold_ms": value("hold_ms_sum") / value("hold_count"),
            "acquire_count": value("acquire_count"),
            "acquire_sum_s": value("acquire_ms_sum") / 1000,
            "pool_max": value("size"),
            "timeouts": value("timeouts"),
        }

    return {"pools": list(map(pool, sorted({s.labels["pool"] for s in readings[0].samples if "hikari" in s.metric})))}


def actuator(readings):
    (sample,) = readings[0].samples
    return {
        "metric": sample.metric,
        "value": sample.value,
        "pools": [sample.labels["pool"]],
        "usage_count": None,
    }


def hikari_log(readings):
    (log,) = readings
    return {
        "pool": log.samples[0].labels["pool"],
        "stats_lines": len(values(log, "pool.total")),
        "max_total": max(values(log, "pool.total")),
        "max_active": max(values(log, "pool.active")),
        "max_waiting": max(values(log, "pool.pending")),
        "timeout_lines": len(log.events),
        "pool_max": max(values(log, "pool.size"), default=None),
    }


def series(readings):
    samples = readings[0].samples
    times = sorted({s.time for s in samples})
    instances = {s.labels.get("instance") for s in samples}
    return {
        "series": len(samples) / len(times),
        **dict.fromkeys(["points_per_series", "rows"], len(times)),
        "step_s": times[1] - times[0],
        "first_timestamp_s": times[0],
        "max_by_instance": {i: max(s.value for s in samples if s.labels.get("instance") == i) for i in instances},
        "first_ram_used_bytes_approx": next(iter(values(readings[0], "RAM Used")), None),
        "first_swap_used_bytes": next(iter(values(readings[0], "SWAP Used")), None),
    }


def mysql_values(readings):
    printed = [{s.metric: s.value for s in r.printed or r.samples} for r in readings]
    true = [{s.metric: s.value for s in r.samples} for r in readings]
    return {
        **{"Binlog_bytes_written": None, "binlog_expire_logs_seconds": None},
        **true[0],
        **{f"{name}_as_printed": [snapshot[name] for snapshot in printed] for name in true[0]},
        **{f"{name}_true": [snapshot[name] for snapshot in true] for name in true[0]},
        "snapshots": len(readings),
        "relative": printed != true,
        "elapsed_s": true[-1].get("Uptime", 0) - true[0].get("Uptime", 0),
    }


def binary_logs(readings):
    logs = readings[0].samples
    return {
        "files": len(logs),
        "total_bytes": sum(s.value for s in logs),
        "last_file": logs[-1].labels["file"],
    }


def process_lists(readings):
    return {
        "snapshots": len(readings),
        "timestamps_s": [round(reading.time, 3) for reading in readings],
        "rows": [values(reading, "mysql.threads_seen")[0] for reading in readings],
        "commands": [{s.labels["command"]: s.value for s in r.samples if "command" in s.labels} for r in readings],
    }


def df(readings):
    root = {s.metric.removeprefix("disk."): s.value for s in readings[0].samples if s.labels["volume"] == "/"}
    return root | {"filesystems": len(values(readings[0], "disk.used_bytes"))}


def kafka(readings):
    (reading,) = readings
    lags = Counter()
    for sample in reading.samples:
        lags[sample.labels["group"]] += sample.value
    return {
        "partition_rows": len(reading.samples),
        "total_lag": lags.total(),
        "lag_by_group": dict(lags),
        "rows_lag_unknown": 0,
    }


def postgres_statements(readings):
    (reading,) = readings
    calls, times_ms = values(reading, "db.statement_calls"), values(reading, "db.statement_ms")
    means_ms = [round(time_ms / count, 3) for time_ms, count in zip(times_ms, calls, strict=True)]
    return {
        "statements": len(calls),
        "calls": sum(calls),
        "total_ms": sum(times_ms),
        "slowest_statement_mean_ms": max(means_ms),
        "top_statement_mean_ms": means_ms[times_ms.index(max(times_ms))],
    }


def postgres_exporter(readings):
    (reading,) = readings
    counters = ("xact_commit", "xact_rollback", "deadlocks", "numbackends")
    sessions = {state: sum(values(reading, "pg_stat_activity_count", state=state)) for state in ("idle", "active")}
    return {name: sum(values(reading, f"postgres.status.{name}")) for name in counters} | {
        "version": next(s.labels["short_version"] for s in reading.samples if s.metric == "pg_static"),
        "max_connections": values(reading, "postgres.variable.max_connections")[0],
        "sessions_by_state": sessions,
        "statement_series": len(values(reading, "db.statement_calls")),
    }


def gc_log(readings):
    (reading,) = readings
    pauses_ms = values(reading, "gc.pause_ms")
    (collector,) = values(reading, "gc.collector")
    return {
        "collector": collector,
        "pauses": len(pauses_ms),
        "pause_sum_ms": sum(pauses_ms),
        "max_pause_ms": max(pauses_ms),
    }


DERIVE = {
    "postgres-statements": postgres_statements,
    "postgres-exporter": postgres_exporter,
    "jvm-gc-log": gc_log,
    **dict.fromkeys(["k6-summary-export", "k6-handle-summary", "k6-machine-readable", "k6-console"], k6),
    **dict.fromkeys(["prometheus-api", "grafana-csv"], series),
    **dict.fromkeys(["mysql-status", "mysql-variables"], mysql_values),
    "hikari-prometheus": scrape,
    "hikari-actuator-json": actuator,
    "hikari-log": hikari_log,
    "mysql-binary-logs": binary_logs,
    "mysql-processlist": process_lists,
    "df": df,
    "kafka-consumer-groups": kafka,
}
# These describe the file's layout, or follow from values that are compared.
NOT_COMPARED = {
    *["result_type", "first_time", "rows_never_written", "must_not_appear_in_output"],
    *["block_bytes", "mount", "reserved_bytes", "use_percent"],
}


@pytest.mark.parametrize("file_format", DERIVE)
def test_expected_values(file_format):
    entries = json.loads(shared("corpus/EXPECTED.json").read_text(encoding="utf-8"))["files"]
    entries = [entry for entry in entries if entry["format"] == file_format]
    assert entries
    for entry in entries:
        readings = read_file(shared("corpus") / entry["file"]).readings
        assert {reading.format for reading in readings} == {file_format.replace("postgres-exporter", "prometheus-text")}
        found = DERIVE[file_format](readings)
        for key in entry["expected"].keys() - NOT_COMPARED:
            expected = entry["expected"][key]
            if key == "thresholds":
                assert sorted(found[key], key=str) == sorted(expected, key=str), entry["file"]
            elif key == "pools" and file_format == "hikari-prometheus":
                assert [pool.pop("pool") for pool in found[key]] == [pool.pop("pool") for pool in expected]
                assert found[key] == [approx(pool, rel=1e-4) for pool in expected], entry["file"]
            else:
                close = approx(expected, rel=1e-5) if isinstance(expected, float) or "approx" in key else expected
                assert found[key] == close, (entry["file"], key)
        assert "REDACTED" not in str(describe.as_document(readings))


def test_a_home_made_mysql_sample():
    readings = read_file(shared("sessions/peekcart-last/c1-mysql-sample.txt")).readings
    before, after = (reading for reading in readings if reading.phase)
    lists = [reading for reading in readings if reading.format == "mysql-processlist"]
    assert (after.time - before.time, len(lists)) == (83, 7)
    in_orders = [s for reading in lists for s in reading.samples if s.labels.get("db") == "peekcart_order"]
    assert sum(s.value for s in in_orders if "commit" in s.labels["state"]) == 35
    assert sum(s.value for s in in_orders) == 38
