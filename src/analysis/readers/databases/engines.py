"""The databases that Loadbook knows. A new one is a module with an `Engine`, and an entry here."""

import copyreg
from collections.abc import Iterable

from analysis.readers.databases.engine import Engine
from analysis.readers.databases.mysql.engine import MYSQL
from analysis.readers.databases.postgres.engine import POSTGRES
from analysis.readers.output import Output
from analysis.readers.sample import Reading

ENGINES = [POSTGRES, MYSQL]
UNNAMED_ENGINE = Engine(
    key="unnamed",
    name="the database",
    readers=(),
    names={},
    volume="(?i)" + "|".join(engine.volume.removeprefix("(?i)") for engine in ENGINES),
)
"""Stands in where no file shows a database. Its advice names no vendor."""


def read(output: Output) -> list[Reading]:
    """The readings of the first database that knows this output."""
    return next(filter(None, (reader(output) for engine in ENGINES for reader in engine.readers)), [])


def engines_in(readings: Iterable[Reading]) -> list[Engine]:
    """The databases whose formats or metrics are among these readings."""
    names = {name for reading in readings for name in (reading.format, *[s.metric for s in reading.samples])}
    starts = {engine: (f"{engine.key}-", f"{engine.key}.") for engine in ENGINES}
    return [engine for engine in ENGINES if any(name.startswith(starts[engine]) for name in names)]


def engine_on_disk(readings: Iterable[Reading]) -> Engine:
    """The database whose write log is among the files that du listed, for a session that shows no other."""
    sizes = [sample for reading in readings if reading.format == "du" for sample in reading.samples]
    return next((engine for engine in ENGINES if any(map(engine.write_log.is_sized_by, sizes))), UNNAMED_ENGINE)


def _engine_called(key: str) -> Engine:
    return next(engine for engine in (*ENGINES, UNNAMED_ENGINE) if engine.key == key)


# A session is pickled for the notebooks' kernel, and must find the same engine there, not a copy.
copyreg.pickle(Engine, lambda engine: (_engine_called, (engine.key,)))
