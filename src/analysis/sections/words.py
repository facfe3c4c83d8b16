"""What every topic gives back: its words and its exhibits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from analysis.finding import Finding, Severity

if TYPE_CHECKING:
    from analysis.drawing.plot import Plot
    from analysis.drawing.table import Table


@dataclass(frozen=True, kw_only=True)
class Words:
    """One question's answer in sentences. Each fact is in one field, and none repeats another."""

    known: bool
    title: str
    """The claim in a few words. It heads a section, and titles its figure."""
    answer: str
    """One or two sentences that support the title. Without evidence, why it is unknown."""
    todo: str = ""
    """The one next step that follows from the answer. Without evidence, how to collect it."""
    missing: str = ""
    """What the session lacks for an answer, as a short noun phrase: `disk readings`."""
    notes: tuple[str, ...] = ()
    """Detail, which is folded away."""
    findings: tuple[Finding, ...] = ()
    code: tuple[str, Severity] | None = None
    """Where the answer is itself a finding, its code and severity. Only programs get it twice."""
    run: str | None = None
    """The run that such a finding is about."""
    assumed: bool = False
    """There are runs to show, but the answer is taken on trust."""

    @property
    def told(self) -> str:
        """The claim and its support, for a reader who sees nothing else. Without evidence, what to collect."""
        return f"{self.title}. {self.answer}" if self.answered else f"{self.answer} {self.todo}".strip()

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        own = [Finding(*self.code, f"{self.title}.", self.run, todo=self.todo)] if self.code else []
        return (*own, *self.findings)

    @property
    def answered(self) -> bool:
        return self.known and not self.assumed


class Named(NamedTuple):
    charts: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()


class Names(NamedTuple):
    """Every chart and table that a chapter can show, whatever the evidence. `*` stands for a run."""

    charts: tuple[str, ...]
    tables: tuple[str, ...]
    quoted: Named = Named()
    """Those that a write-up includes."""


@dataclass(frozen=True)
class Exhibits:
    """What a chapter shows. `what_if` is the sentence that answers the what-ifs, if any were given."""

    plots: "Sequence[Plot]" = ()
    tables: "Sequence[Table]" = ()
    what_if: str = ""
    proof: "Plot | None" = None
    """One panel with no sliders that proves the answer, for the first screen. It is called `TOPIC-proof`."""
    on_request: "Sequence[Plot]" = ()
    """Plots that say too little for a report, and are drawn only when asked for."""
