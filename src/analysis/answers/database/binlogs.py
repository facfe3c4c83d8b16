"""What the settings of the database's write log mean for the disk during a session."""

from dataclasses import dataclass
from itertools import pairwise

from analysis.measures.differences import values_of
from analysis.measures.runs import Measurements
from analysis.readers.databases.engine import Retention
from analysis.session.model import Session

_DAY_S = 86400


@dataclass(frozen=True)
class KeptLog:
    """A write log that is on, or may be."""

    surely_on: bool
    expiry_s: float | None
    rotation_bytes: float | None
    written_bytes: float
    """Summed over the runs that show it."""
    never_rotates: bool
    """One file may grow larger than the volume."""
    purged: bool
    filled_the_disk: bool
    """The volume filled, and nothing could be purged."""
    deletes_between_runs: float
    sources: tuple[str, ...]


def retention_of(session: Session) -> Retention:
    """How the write log is kept, by the settings in whichever files hold them."""
    prefix = session.engine.variable_prefix
    known = (
        sample for _, sample in session.shared_samples if sample.metric.startswith(prefix) and sample.value is not None
    )
    return session.engine.write_log.retention({sample.metric.removeprefix(prefix): sample.value for sample in known})


def kept_log(measured: Measurements) -> KeptLog | None:
    """The log's fate, unless it is off or unknown. A purge needs both an expiry and a rotation within the session."""
    on, expiry_s, rotation_bytes = retention_of(measured.session)
    if on is False or (on is None and expiry_s is None and not rotation_bytes):
        return None
    session, usable_bytes = measured.session, measured.volume.usable_bytes
    written = sum(filter(None, (run.disk.binlog_growth_bytes or run.disk.binlog_bytes for run in measured.runs)))
    never_rotates = bool(rotation_bytes and usable_bytes and rotation_bytes > usable_bytes)
    purged = bool(expiry_s and expiry_s < _length_s(session) and not never_rotates)
    settings = {session.engine.variable_prefix + name for name in session.engine.write_log.settings}
    return KeptLog(
        surely_on=bool(on or written),
        expiry_s=expiry_s,
        rotation_bytes=rotation_bytes,
        written_bytes=written,
        never_rotates=never_rotates,
        purged=purged,
        filled_the_disk=not purged and any(run.disk.filled for run in measured.runs),
        deletes_between_runs=_deletes_between_runs(session),
        sources=tuple(source for source, sample in session.shared_samples if sample.metric in settings),
    )


def _length_s(session: Session) -> float:
    """A session with no clock is taken to last a day at most."""
    first_s, last_s = session.runs[0].started_s, session.runs[-1].ended_s
    return _DAY_S if first_s is None or last_s is None else last_s - first_s


def _deletes_between_runs(session: Session) -> float:
    deletes = 0.0
    for earlier, later in pairwise(session.runs):
        readings = earlier.pair("status").after, later.pair("status").before
        old, new = (values_of(reading, session.engine.metric("db.deletes")) for reading in readings)
        deletes += max([0, *(new[server] - old[server] for server in old.keys() & new.keys())])
    return deletes
