"""Each exporter's names and units, mapped to ours. Methods know only the names on the left."""

from collections.abc import Mapping, Sequence

from analysis.readers.databases.engines import ENGINES
from analysis.readers.sample import Renaming, Sample
from analysis.readers.system.usage import USAGE_METRICS
from analysis.readers.topics import DF, DU, LAG, RESTARTS, SCRAPE, STATEMENTS, Topic

# Ours: {theirs: factor to our unit}. Where one process reports under two of these names, the earlier one is heard.
_Names = dict[str, dict[str, float]]

_OF_A_SCRAPE: _Names = {
    # Label `pool`. Any other label, such as `instance`, tells replicas apart.
    "pool.hold_ms_sum": {
        "hikaricp_connections_usage_seconds_sum": 1000,
        "hikaricp_connections_usage_milliseconds_sum": 1,  # Micrometer's OTLP registry
        "hikaricp_connection_usage_millis_sum": 1,
        "db_client_connections_use_time_milliseconds_sum": 1,
        "db_client_connections_use_time_sum": 1,
        "db_client_connection_use_time_seconds_sum": 1000,
    },
    "pool.hold_count": {
        "hikaricp_connections_usage_seconds_count": 1,
        "hikaricp_connections_usage_milliseconds_count": 1,
        "hikaricp_connection_usage_millis_count": 1,
        "db_client_connections_use_time_milliseconds_count": 1,
        "db_client_connections_use_time_count": 1,
        "db_client_connection_use_time_seconds_count": 1,
    },
    "pool.acquire_ms_sum": {
        "hikaricp_connections_acquire_seconds_sum": 1000,
        "hikaricp_connections_acquire_milliseconds_sum": 1,
        "hikaricp_connection_acquired_nanos_sum": 1e-6,
        "db_client_connections_wait_time_milliseconds_sum": 1,
        "db_client_connections_wait_time_sum": 1,
        "db_client_connection_wait_time_seconds_sum": 1000,
    },
    "pool.acquire_count": {
        "hikaricp_connections_acquire_seconds_count": 1,
        "hikaricp_connections_acquire_milliseconds_count": 1,
        "hikaricp_connection_acquired_nanos_count": 1,
        "db_client_connections_wait_time_milliseconds_count": 1,
        "db_client_connections_wait_time_count": 1,
        "db_client_connection_wait_time_seconds_count": 1,
    },
    "pool.timeouts": {
        "hikaricp_connections_timeout_total": 1,
        "hikaricp_connections_timeout": 1,
        "hikaricp_connection_timeout_total": 1,
        "db_client_connections_timeouts_total": 1,
        "db_client_connections_timeouts": 1,
        "db_client_connection_timeouts_total": 1,
        "db_client_connection_timeouts": 1,
    },
    "pool.size": {
        "hikaricp_connections_max": 1,
        "hikaricp_max_connections": 1,
        "db_client_connections_max": 1,
        "db_client_connection_max": 1,
    },
    "pool.active": {
        "hikaricp_connections_active": 1,
        "hikaricp_active_connections": 1,
        "db_client_connections_usage{used}": 1,
        "db_client_connection_count{used}": 1,
    },
    "pool.pending": {
        "hikaricp_connections_pending": 1,
        "hikaricp_pending_threads": 1,
        "db_client_connections_pending_requests": 1,
        "db_client_connection_pending_requests": 1,
    },
    # Connections open, in use or not.
    "pool.total": {"hikaricp_connections": 1},
    # Label `name`. Spring Boot has one for each data source, even where their pools share a name.
    "data_source.size": {"jdbc_connections_max": 1},
    "cpu.used_s": {"container_cpu_usage_seconds_total": 1},
    "cpu.used_share": {"process_cpu_usage": 1},
    "cpu.periods": {"container_cpu_cfs_periods_total": 1},
    "cpu.throttled_periods": {"container_cpu_cfs_throttled_periods_total": 1},
    "cpu.throttled_s": {"container_cpu_cfs_throttled_seconds_total": 1},
    "cpu.quota_us": {"container_spec_cpu_quota": 1},
    "cpu.period_us": {"container_spec_cpu_period": 1},
    "cpu.limit_cores": {},
    # Requests that the service answered, and those that it made. Label `uri` or `http_route`.
    "server.ms_sum": {
        "http_server_requests_seconds_sum": 1000,
        "http_server_requests_milliseconds_sum": 1,
        "http_server_request_duration_seconds_sum": 1000,
    },
    "server.count": {
        "http_server_requests_seconds_count": 1,
        "http_server_requests_milliseconds_count": 1,
        "http_server_request_duration_seconds_count": 1,
    },
    "client.ms_sum": {
        "http_client_requests_seconds_sum": 1000,
        "http_client_requests_milliseconds_sum": 1,
        "http_client_request_duration_seconds_sum": 1000,
    },
    # The web server's request threads, and the executors, which may do background work. Label `name`.
    "threads.busy": {"tomcat_threads_busy_threads": 1, "tomcat_threads_busy": 1, "jetty_threads_busy": 1},
    "threads.size": {
        "tomcat_threads_config_max_threads": 1,
        "tomcat_threads_config_max": 1,
        "jetty_threads_config_max": 1,
    },
    "executor.busy": {"executor_active_threads": 1},
    "executor.size": {"executor_pool_size_threads": 1},
    "executor.queued": {"executor_queued_tasks": 1},
    "gc.paused_ms": {
        "jvm_gc_collection_seconds_sum": 1000,  # the only one that exists before the first collection
        "jvm_gc_pause_seconds_sum": 1000,
        "jvm_gc_pause_milliseconds_sum": 1,
        "jvm_gc_duration_seconds_sum": 1000,
    },
    # What the old generation held after its last collection, and the most that it can hold.
    "gc.live_bytes": {"jvm_gc_live_data_size_bytes": 1},
    "gc.live_max_bytes": {"jvm_gc_max_data_size_bytes": 1},
    # A label names the area, such as `G1 Old Gen`.
    "memory.used_bytes": {"jvm_memory_used_bytes": 1, "jvm_memory_pool_bytes_used": 1, "jvm_memory_pool_used_bytes": 1},
    "memory.live_bytes": {
        "jvm_memory_used_after_last_gc_bytes": 1,
        "jvm_memory_pool_collection_used_bytes": 1,
    },
    "memory.max_bytes": {
        "jvm_memory_max_bytes": 1,
        "jvm_memory_limit_bytes": 1,
        "jvm_memory_pool_bytes_max": 1,
        "jvm_memory_pool_max_bytes": 1,
    },
}
_BY_TOPIC: dict[Topic, _Names] = {
    SCRAPE: _OF_A_SCRAPE,
    RESTARTS: {
        # Label `pod`.
        "process.restarts": {"kube_pod_container_status_restarts_total": 1},
    },
    DF: {
        # Label `volume`: df's mount point, or the claim's name.
        "disk.used_bytes": {"kubelet_volume_stats_used_bytes": 1},
        "disk.available_bytes": {"kubelet_volume_stats_available_bytes": 1},
        "disk.size_bytes": {"kubelet_volume_stats_capacity_bytes": 1},
    },
    # Label `text`, or `queryid` where `db.statement_text` has both.
    STATEMENTS: {"db.statement_calls": {}, "db.statement_ms": {}, "db.statement_text": {}},
    # Label `path`: a line of du.
    DU: {"disk.path_bytes": {}},
    # Labels `group`, `topic` and `partition`.
    LAG: {"queue.lag": {"kafka_consumergroup_lag": 1}},
}
VOCABULARY: _Names = {
    **{ours: theirs for names in _BY_TOPIC.values() for ours, theirs in names.items()},
    # The rest are about whatever their reading is about.
    "process.start_s": {
        "process_start_time_seconds": 1,
        "process_start_time": 1,
        "process_start_time_milliseconds": 1e-3,
    },
    "process.uptime_s": {"process_uptime_seconds": 1, "process_uptime": 1, "process_uptime_milliseconds": 1e-3},
    "process.up": {"up": 1},
    "process.cpu_ms": {
        "process_cpu_time_ns_total": 1e-6,
        "process_cpu_seconds_total": 1000,
        "jvm_cpu_time_seconds_total": 1000,
    },
    "process.cores": {"system_cpu_count": 1, "jvm_cpu_count": 1},
    **{name: {} for name in USAGE_METRICS},
    # A GC log: one point at the end of each pause. Label `kind`: young, full, remark and so on.
    "gc.pause_ms": {},
    "gc.heap_after_bytes": {},
    "gc.heap_size_bytes": {},
    "gc.heap_max_bytes": {},
    "gc.stall_ms": {},
    "gc.uptime_s": {},
    # Label `queue`.
    "queue.backlog": {},
    "mysql.binlog_bytes": {"mysql_binlog_size_bytes": 1},
    # Label `query`: the range that an exported query looks back over. `assumed`: the export does not record it.
    "query.rate_window_s": {},
    # A times file. Its other keys are carried along under their own names.
    "run.start_s": {},
    "run.end_s": {},
    "run.exit_code": {},
    "run.stopped_short": {},
    "run.rate_per_s": {},
    "run.duration_s": {},
    "run.role": {},
    "run.group": {},
}

_TOPICS = {ours: topic for topic, names in _BY_TOPIC.items() for ours in names}
_OURS = {theirs: (ours, factor) for ours, names in VOCABULARY.items() for theirs, factor in names.items()}
_LABELS = {
    "pool_name": "pool",
    "pool.name": "pool",
    "db.client.connection.pool.name": "pool",
    "db_client_connection_pool_name": "pool",
    "persistentvolumeclaim": "volume",
    "consumergroup": "group",
}
# OpenTelemetry counts used and idle connections under one name. `{used}` above picks by these labels.
_STATE_LABELS = ("state", "db_client_connection_state", "db.client.connection.state")
_SWITCHES = {"ON": 1.0, "YES": 1.0, "OFF": 0.0, "NO": 0.0}


def known_as(metric: str) -> str | None:
    """Our name for an exporter's metric, where the name alone settles it."""
    return _OURS[metric][0] if metric in _OURS else None


def exported_as(metric: str) -> str:
    """The usual exporter's name for a metric of ours."""
    for theirs, ours in (pair for engine in ENGINES for pair in engine.exporter_prefixes.items()):
        if metric.startswith(ours):
            return theirs + metric.removeprefix(ours)
    return next(iter(VOCABULARY.get(metric, ())), metric)


def is_ours(metric: str) -> bool:
    return metric in VOCABULARY or any(metric.startswith(f"{engine.key}.") for engine in ENGINES)


def is_used(metric: str) -> bool:
    """Whether a figure may rest on an exporter's metric: one that we have a name for, or any counter."""
    return is_ours(metric) or metric.endswith("_total") or bool(renaming(metric, {"state": "used"}))


def topic_of(metric: str) -> Topic | None:
    """What a metric of ours is about, where that does not depend on the reading that holds it."""
    return _TOPICS.get(metric) or next(filter(None, (engine.topic_of(metric) for engine in ENGINES)), None)


def renaming(metric: str, labels: Mapping[str, str], file_format: str = "") -> Renaming | None:
    """What we call a series. None where it keeps the name that it has."""
    for engine in ENGINES:
        if its_own := engine.rename(metric, labels, file_format):
            return its_own
        for theirs, ours in engine.exporter_prefixes.items():
            if metric.startswith(theirs):
                return Renaming(ours + metric.removeprefix(theirs), labels)
    if metric not in VOCABULARY:
        # The actuator and OpenTelemetry spell with dots what Prometheus spells with underscores.
        metric = metric.replace(".", "_")
    if metric.startswith("db_client_") and any(labels.get(key) == "used" for key in _STATE_LABELS):
        metric += "{used}"
        labels = {key: text for key, text in labels.items() if key not in _STATE_LABELS}
    if metric not in _OURS:
        return None
    ours, factor = _OURS[metric]
    return Renaming(ours, {_LABELS.get(key, key): text for key, text in labels.items()}, factor)


def in_our_unit(values: Sequence[float | None], ours: Renaming) -> Sequence[float | None]:
    if ours.metric == "queue.lag":
        # A negative lag is kafka_exporter's word for a partition with no committed offset.
        return tuple(None if value and value < 0 else value for value in values)
    return values if ours.factor == 1 else tuple(value and value * ours.factor for value in values)


def renamed(sample: Sample, ours: Renaming | None) -> Sample:
    """A setting that is switched on or off becomes 1 or 0."""
    _, stat, _, time, value = sample
    if not ours or stat != "value":
        return sample
    value = _SWITCHES.get(value.upper(), value) if isinstance(value, str) else in_our_unit([value], ours)[0]
    return Sample(ours.metric, stat, ours.labels, time, value)


def translate(sample: Sample, file_format: str) -> Sample:
    """The sample under our name, unit and labels. One that we have no name for comes back unchanged."""
    return renamed(sample, renaming(sample.metric, sample.labels, file_format))
