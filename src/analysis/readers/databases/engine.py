"""A database vendor's facts: all that the layers above may know of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analysis.readers.output import Output
from analysis.readers.sample import Reading, Renaming, Sample
from analysis.readers.topics import STATUS, WRITE_LOG, Topic

Wait = Literal["commit", "lock", "executing"]
Variables = Mapping[str, float | str | None]
Neutral = Literal[
    # Counters since the server started.
    "db.commits", "db.statements", "db.deletes", "db.fsyncs", "db.lock_waits", "db.lock_wait_ms",
    "db.buffer_pool_waits", "db.log_waits", "db.uptime_s", "db.active_ms", "db.idle_in_transaction_ms",
    # Transactions in the write log, where `db.commits` misses statements that commit by themselves.
    "db.logged_commits",
    # Executions of prepared statements, where the list of statements may leave them out.
    "db.prepared_statements",
    # When the server started and the counters were last reset, and the size of each database.
    "db.start_s", "db.reset_s", "db.size_bytes",
    # The write log's size, whole and by the label `file`.
    "db.log_bytes", "db.log_file_bytes",
    # Threads at work: as a gauge, and in one list by the labels `db` and `state`. Each list has one count of all.
    "db.threads_running", "db.threads", "db.threads_seen",
]  # fmt: skip


class Retention(NamedTuple):
    """How the server keeps its write log. None is a setting that was not saved."""

    on: bool | None = None
    expiry_s: float | None = None
    """Zero means for ever."""
    rotation_bytes: float | None = None


class WriteLog(NamedTuple):
    """The log that every write adds to, in the vendor's words."""

    name: str = "write log"
    short_name: str = "write log"
    listing: str = "the write log"
    switch: str = "its setting"
    purge: str = "a purge"
    settings: tuple[str, ...] = ()
    """The variables that `retention` rests on."""
    retention: Callable[[Variables], Retention] = lambda _: Retention()
    recycled: bool = False
    """Its files are used again, so what is written to it is not what the disk grows by."""
    file_name: re.Pattern[str] | None = None

    def is_sized_by(self, sample: Sample) -> bool:
        """Whether the sample is du's size for one of its files."""
        path = sample.labels.get("path", "") if sample.metric == "disk.path_bytes" else ""
        return bool(path and self.file_name and self.file_name.search(path))


class Terms(NamedTuple):
    """What the vendor calls the things that advice names."""

    status: str = "the database's status counters"
    thread_list: str = "its list of sessions"
    thread: str = "thread"
    thread_sample: str = "process list"
    schema: str = "schema"
    statement_list: str = "its list of statements"
    list_whole: str = "Save the whole list, with no LIMIT."
    """Advice for a list of statements that lacks some."""
    uptime: str = "the uptime"
    reset: str = "a reset"
    storage: str = "The database"
    buffer_pool: str = "buffer pool"
    log_buffer: str = "log buffer"
    lock_tables: str = "the database's lock tables"
    commits: str = ""
    """A sentence on what counts as a commit, where that would surprise."""


@dataclass(frozen=True, eq=False)
class Engine:
    """One kind of database. A figure whose counter is not in `names` stays unknown."""

    key: str
    """Starts its formats' names (`KEY-`) and its metrics' (`KEY.status.` for counters, `KEY.variable.`)."""
    name: str
    readers: Sequence[Callable[[Output], list[Reading]]]
    names: Mapping[Neutral, str]
    volume: str
    """A pattern for the mount point or claim that holds its data."""
    wait_of: Callable[[str], Wait] = lambda _: "executing"
    """What a thread in this state is waiting for."""
    idle_state: str | None = None
    """The state of a session that holds a transaction open and runs nothing, if its lists show one."""
    blind_state: str | None = None
    """The state of a session at work in a list that does not say what it waits for."""
    hides_locks: Callable[[str], bool] = lambda _: True
    """Whether a thread in this state may be waiting for a row lock without saying so."""
    times_commits: bool = True
    """The time that it lists for COMMIT includes the wait for the disk."""
    timer_range_ms: float | None = None
    """Where a statement's total time wraps round to zero."""
    lag_s: float = 0
    """How long its counters may take to show a session's last work."""
    rename: Callable[[str, Mapping[str, str], str], Renaming | None] = lambda *_: None
    """The engine's own name, if it has another, for a metric with these labels from a file of this format."""
    exporter_prefixes: Mapping[str, str] = field(default_factory=dict)
    """How its exporter's names start, and ours for the same metrics."""
    exported: Sequence[str] = ()
    """The exporter's series that are worth saving, as Prometheus selectors."""
    write_log: WriteLog = field(default_factory=WriteLog)
    terms: Terms = field(default_factory=Terms)

    def metric(self, neutral: Neutral) -> str:
        """The name that a session's samples have for this. Where the engine has none, one that no sample has."""
        return self.names.get(neutral, neutral)

    def lacks(self, neutral: Neutral) -> bool:
        """Whether it is known to have no such counter. Of an unnamed database, nothing is known."""
        return bool(self.names) and neutral not in self.names

    def topic_of(self, metric: str) -> Topic | None:
        """What one of its metrics is about, in whichever file it stands."""
        if metric in (self.metric("db.log_bytes"), self.metric("db.log_file_bytes")):
            return WRITE_LOG
        return STATUS if metric.startswith(f"{self.key}.status.") else None

    @property
    def variable_prefix(self) -> str:
        return f"{self.key}.variable."

    @property
    def collect(self) -> str:
        """What to save, as advice."""
        status, threads = self.terms.status, self.terms.thread_list
        return f"Save {status} before and after each run, and {threads} a few times during it"
