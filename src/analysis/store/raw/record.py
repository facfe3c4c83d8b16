"""What is known about one converted file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.readers.generators.generator import Facts, facts_of
from analysis.readers.raw.format import Declaration
from analysis.readers.sample import Reading

FORMAT_VERSION = 3


@dataclass(frozen=True)
class RawSamples:
    """The raw samples of one instance of a load generator."""

    digest: str
    """SHA-256 of the file as it is stored."""
    parquet: Path
    summary: Reading
    """What the generator's own summary would hold, and under `RUN_FACTS` the clock times and the file's condition."""
    declared: Mapping[str, Declaration] = field(default_factory=dict)
    hidden_tags: tuple[str, ...] = ()
    """Tags whose values were left out, for being too many or for naming a secret."""
    breaks_us: tuple[int, ...] = ()
    """The times at which another run begins, in a file that holds several."""
    span_us: tuple[int, int] | None = None
    """The part of the file that this record stands for, if not all."""
    shift_us: int = 0
    """What its times lack of being UTC."""
    worked_out: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """What was built from its stored answers, which several measures ask for."""

    def fact(self, stat: str) -> float | None:
        """One of the summary's `RUN_FACTS` stats."""
        return self._facts.get(stat)

    @cached_property
    def _facts(self) -> Facts:
        return facts_of(self.summary)


def refuse_newer(version: object, path: Path) -> None:
    """Overwriting a later Loadbook's work would make the two convert the same file in turns."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer Loadbook (format {version}; this one reads {FORMAT_VERSION}). "
            f"Upgrade Loadbook, or delete {path.parent}, which is rebuilt from the session's files."
        )
