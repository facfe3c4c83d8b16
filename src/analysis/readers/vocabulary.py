"""Each exporter's names and units, mapped to ours. Methods know only the names on the left."""

from analysis.readers.sample import Sample

# Ours: {theirs: factor to our unit}
VOCABULARY: dict[str, dict[str, float]] = {
    # Label `pool`. Any other label, such as `instance`, tells replicas apart.
    "pool.hold_ms_sum": {"hikaricp_connections_usage_seconds_sum": 1000},
    "pool.hold_count": {"hikaricp_connections_usage_seconds_count": 1},
    "pool.acquire_ms_sum": {"hikaricp_connections_acquire_seconds_sum": 1000},
    "pool.acquire_count": {"hikaricp_connections_acquire_seconds_count": 1},
    "pool.timeouts": {"hikaricp_connections_timeout_total": 1},
    "pool.size": {"hikaricp_connections_max": 1},
    "pool.active": {"hikaricp_connections_active": 1},
    "pool.pending": {"hikaricp_connections_pending": 1},
    "process.start_s": {"process_start_time_seconds": 1},
    "process.uptime_s": {"process_uptime_seconds": 1},
    "process.up": {"up": 1},
    # Label `pod`.
    "process.restarts": {"kube_pod_container_status_restarts_total": 1},
    "cpu.used_s": {"container_cpu_usage_seconds_total": 1},
    "cpu.used_share": {"process_cpu_usage": 1},
    "cpu.periods": {"container_cpu_cfs_periods_total": 1},
    "cpu.throttled_periods": {"container_cpu_cfs_throttled_periods_total": 1},
    "cpu.quota_us": {"container_spec_cpu_quota": 1},
    "cpu.period_us": {"container_spec_cpu_period": 1},
    "cpu.limit_cores": {},
    # Label `volume`: df's mount point, or the claim's name.
    "disk.used_bytes": {"kubelet_volume_stats_used_bytes": 1},
    "disk.available_bytes": {"kubelet_volume_stats_available_bytes": 1},
    # Label `path`: a line of du.
    "disk.path_bytes": {},
    # Label `queue`.
    "queue.backlog": {},
    # Labels `group`, `topic` and `partition`.
    "queue.lag": {"kafka_consumergroup_lag": 1},
    # Label `file`.
    "mysql.binlog_file_bytes": {},
    "mysql.binlog_bytes": {"mysql_binlog_size_bytes": 1},
    # Labels `db` and `state`: threads at work in one snapshot of the process list.
    "mysql.threads": {},
    # A times file. Its other keys are carried along under their own names.
    "run.start_s": {},
    "run.end_s": {},
    "run.exit_code": {},
    "run.stopped_short": {},
}
# MySQL's status and variables become `mysql.status.<name>` and `mysql.variable.<name>`, in lower case and
# with ON and OFF as 1 and 0.

_OURS = {theirs: (ours, factor) for ours, names in VOCABULARY.items() for theirs, factor in names.items()}


def translate(sample: Sample, file_format: str) -> Sample:
    """The sample under our name, unit and labels. One that we have no name for comes back unchanged."""
    if sample.metric not in _OURS:
        return sample
    ours, factor = _OURS[sample.metric]
    value = sample.value * factor if isinstance(sample.value, float) else sample.value
    return sample._replace(metric=ours, value=value)
