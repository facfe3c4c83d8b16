"""The questions that Loadbook answers, and the sections of the report in which they stand.

A topic called NAME has its decisions in `answers/NAME`, and in `sections/NAME/`:

    words.py     tell(figures)                           its `Words`, with no arithmetic
    exhibits.py  present(figures, words, *, what_ifs)    its `Exhibits`; the docstring is the help for what-ifs
                 NAMES                                   what they may be called

A section called NAME is the notebook `notebooks/NAME.ipynb`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from analysis.measures.runs import Measurements
from analysis.sections.words import Exhibits, Names, Words


@dataclass(frozen=True)
class Chapter:
    """A question's place in the workbook. Its modules are imported on first use, so that `check` starts fast."""

    name: str
    label: str
    question: str
    leading: bool = False
    """Its answer is on the first screen, in `check` and in `result.json`."""
    checked: bool = True
    """Its findings are the session's. Otherwise it is worked out only when it is looked at."""

    def figures(self, measured: Measurements) -> Any:
        module = import_module(f"analysis.answers.{self.name}")
        # A large answer is a package, whose `figures` module brings its parts together.
        return (import_module(".figures", module.__name__) if hasattr(module, "__path__") else module).figures(measured)

    def words(self, measured: Measurements) -> Words:
        words: Words = self._module("words").tell(self.figures(measured))
        return words

    @property
    def present(self) -> Callable[..., Exhibits]:
        present: Callable[..., Exhibits] = self._module("exhibits").present
        return present

    @property
    def names(self) -> Names:
        names: Names = self._module("exhibits").NAMES
        return names

    def _module(self, part: str) -> Any:
        return import_module(f"{__package__}.{self.name}.{part}")


CHAPTERS = (
    Chapter("history", "History", "What changed from night to night, and when?", leading=True),
    Chapter("experiment", "Experiment", "Which variant is best, and how much does each hold?", leading=True),
    Chapter("requests", "Requests", "What did users see?", leading=True),
    Chapter("load", "Load", "Which runs carried their load?", leading=True),
    Chapter("capacity", "Capacity", "How much load holds, and where does it break?", leading=True),
    Chapter("bottleneck", "Bottleneck", "What limits it, and what would removing that buy?", leading=True),
    Chapter("pool", "Pool", "Could the connection pool carry it?", leading=True),
    Chapter("warmup", "Warm-up", "When was the system warm?", leading=True),
    Chapter("disk", "Disk", "What does the load cost on disk, and how many runs fit?", leading=True),
    Chapter("database", "Database", "What did the database do, and where did its time go?"),
    Chapter("saturation", "Saturation", "Was the pool or a CPU at its limit?"),
    Chapter("counters", "Counters", "How often did the application meet trouble?"),
    Chapter("queues", "Queues", "Did the queues drain, and the messages arrive?"),
    Chapter("timeline", "Timeline", "What happened during the run?", checked=False),
    Chapter("trust", "Trust", "Can the measurement be believed?"),
    Chapter("plan", "Plan", "What does the next session need?", checked=False),
)


class Section(NamedTuple):
    """A part of the report, and a notebook. The first of its topics that has evidence leads it."""

    name: str
    label: str
    topics: tuple[str, ...]


OUTLINE = (
    Section("history", "History", ("history",)),
    Section("experiment", "Experiment", ("experiment",)),
    Section("load", "Load", ("capacity", "requests", "load")),
    Section("bottleneck", "Bottleneck", ("bottleneck", "database", "saturation", "counters", "queues")),
    Section("timeline", "Timeline", ("timeline",)),
    Section("pool", "Pool", ("pool",)),
    Section("warmup", "Warm-up", ("warmup",)),
    Section("disk", "Disk", ("disk",)),
    Section("plan", "Next test", ("plan",)),
    Section("evidence", "Evidence", ("trust",)),
)
