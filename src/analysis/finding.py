"""A finding: something worth knowing, under a code that programs can rely on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """Something worth knowing, and what to do about it. `run` is set when it is about exactly one run."""

    code: str
    severity: Severity
    fact: str
    run: str | None = None
    sources: tuple[str, ...] = ()
    todo: str = ""

    @property
    def message(self) -> str:
        return f"{self.fact} {self.todo}".strip()


def about(
    runs: Sequence[str], code: str, severity: Severity, fact: str, sources: Iterable[str] = (), todo: str = ""
) -> Finding:
    """One finding for several runs, so that a long session does not repeat itself."""
    return Finding(code, severity, fact, runs[0] if len(runs) == 1 else None, tuple(dict.fromkeys(sources)), todo)
