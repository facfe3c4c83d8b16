"""What the name of a process or a container says of its part in a test."""

import re
from typing import Literal

ProcessRole = Literal["service", "database", "generator", "other"]

_KNOWN: dict[ProcessRole, str] = {
    # First, since `postgres-exporter` is no database.
    "other": (
        "exporter|prometheus|grafana|jaeger|zipkin|otel|collector|cadvisor|loki|fluent|influxdb|agent|"
        "kafka|zookeeper|rabbitmq|nats|redis|valkey|memcached|localstack|minio|nginx|haproxy|envoy|traefik|proxy|"
        "pidstat|vmstat|sar|sadc|mpstat|top|psql|curl|loadbook|sshd|systemd|bash|sh|sleep|kworker|ksoftirqd|"
        "docker|dockerd|containerd|kubelet|kube|coredns|etcd|cron|xz|gzip|bzip|zstd|tar|rsync"
    ),
    "generator": "k6|jmeter|apachejmeter|gatling|locust|wrk|hey|ab|oha|vegeta|autocannon|artillery|loadgen",
    "database": "postgres|postgresql|postmaster|mysql|mysqld|mariadb|mariadbd|mongo|mongod|mongodb|sqlservr|db",
}
_RUNTIMES = (
    "java|node|bun|deno|python|gunicorn|uvicorn|uwsgi|hypercorn|granian|daphne|ruby|puma|php|dotnet|beam|"
    "app|api|service|server|backend"
)


def role_named(name: str) -> ProcessRole | None:
    """The role of a well-known program, whose name may stand among other words: `shop-postgres-1`."""
    return next((role for role, programs in _KNOWN.items() if _names_one_of(programs, name)), None)


def is_a_runtime(name: str) -> bool:
    """Whether it is a program that services are run with, or a word for a service."""
    return _names_one_of(_RUNTIMES, name)


def _names_one_of(programs: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9])(?:{programs})\d*(?![a-z0-9])", name.lower()))
