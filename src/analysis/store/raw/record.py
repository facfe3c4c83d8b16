"""What is known about one converted file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from analysis.errors import InputError
from analysis.readers.sample import K6_RUN, Reading

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Declaration:
    """What an NDJSON file says about a metric. CSV says nothing."""

    kind: str
    submetrics: tuple[Mapping[str, str], ...] = ()


@dataclass(frozen=True)
class RawSamples:
    """The raw samples of one k6 instance."""

    digest: str
    """XXH3-128 of the file as it is stored."""
    parquet: Path
    summary: Reading
    """What k6's own summary would hold, and under `K6_RUN` the clock times and the file's condition."""
    declared: Mapping[str, Declaration] = field(default_factory=dict)
    hidden_tags: tuple[str, ...] = ()
    """Tags whose values were left out, for being too many or for naming a secret."""

    def fact(self, stat: str) -> float | None:
        """One of the summary's `K6_RUN` stats."""
        return fact(self.summary, stat)


def fact(summary: Reading, stat: str) -> float | None:
    for sample in summary.samples:
        if (sample.metric, sample.stat) == (K6_RUN, stat) and isinstance(sample.value, float):
            return sample.value
    return None


def refuse_newer(version: object, path: Path) -> None:
    """Overwriting a later Loadbook's work would make the two convert the same file in turns."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer Loadbook (format {version}; this one reads {FORMAT_VERSION}). "
            f"Upgrade Loadbook, or delete {path.parent}, which is rebuilt from the session's files."
        )
