"""What is known of each kind of connection pool, whichever exporter reports it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from analysis.readers.metrics.conventions import POOL_LABELS, sense_of
from analysis.readers.sample import Reading
from analysis.readers.vocabulary import translate

ACTUATOR = "hikari-actuator-json"
"""The format whose counts may cover only a registry's last step."""
ASKED_FORMATS = (ACTUATOR, "prometheus-api")
"""Replies about a pool that a scrape may show too."""
POOL_WORDS = "hikari(cp)?"
"""A pattern for the words in a file's name that name a kind of pool, and no service."""


class PoolKind(NamedTuple):
    """`timer_step_ms` is the unit to which it cuts each hold before adding it up; 0 where it is not known to."""

    name: str
    timer_step_ms: float
    metrics: str = "the connection pool's metrics"
    """What to save, as part of a sentence."""
    size_metric: str = "the pool's maximum size"

    @property
    def hold_bias_ms(self) -> float:
        """How much too low its mean hold time is recorded."""
        return self.timer_step_ms / 2


HIKARI = PoolKind(
    "Hikari",
    timer_step_ms=1,
    metrics="the service's HikariCP metrics",
    size_metric="hikaricp_connections_max",
)
OTHER_POOL = PoolKind("the pool", timer_step_ms=0)
UNNAMED_POOL = PoolKind("the pool", timer_step_ms=1)
"""Where nothing says which pool it is. A typed hold time may have been cut to whole milliseconds, so allow for that."""


class PoolKinds(NamedTuple):
    """What a session's files show of its pools."""

    exact: Collection[str]
    """The names of those that only other libraries' names report, and that no label ties to Hikari."""
    shows_hikari: bool

    def of(self, pools: Iterable[str]) -> PoolKind:
        """The kind of the pool that goes by these names."""
        if all(pool in self.exact for pool in pools):
            return OTHER_POOL
        return HIKARI if self.shows_hikari else UNNAMED_POOL


def pool_kinds(readings: Collection[Reading]) -> PoolKinds:
    """Hikari cuts its holds behind OpenTelemetry too. There its default name or its instrumentation's scope tells."""
    neutral, hikari = set[str](), set[str]()
    of_services = (reading for reading in readings if not reading.topic or reading.topic.subject == "service")
    for sample in (sample for reading in of_services for sample in reading.samples):
        if sample.metric.startswith(("db_client_", "db.client.", "hikaricp")):
            is_hikari = "hikari" in " ".join([sample.metric, *sample.labels.values()]).lower()
            (hikari if is_hikari else neutral).add(translate(sample, "").labels.get("pool", ""))
        elif (sense := sense_of(sample.metric)) and sense.metric.startswith("pool."):
            neutral.add(next((sample.labels[key] for key in POOL_LABELS if key in sample.labels), ""))
    is_logged = any(reading.format.startswith("hikari-") for reading in readings)
    return PoolKinds(neutral - hikari, bool(hikari) or is_logged)


def in_own_names(readings: Iterable[Reading]) -> bool:
    """Whether they report a pool in the names of its own library, rather than in OpenTelemetry's."""
    return any(sample.metric.startswith("hikaricp") for reading in readings for sample in reading.samples)
