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
    Chapter("history", "History", leading=True),
    Chapter("experiment", "Experiment", leading=True),
    Chapter("requests", "Requests", leading=True),
    Chapter("load", "Load", leading=True),
    Chapter("capacity", "Capacity", leading=True),
    Chapter("bottleneck", "Bottleneck", leading=True),
    Chapter("pool", "Pool", leading=True),
    Chapter("warmup", "Warm-up", leading=True),
    Chapter("disk", "Disk", leading=True),
    Chapter("database", "Database"),
    Chapter("saturation", "Saturation"),
    Chapter("counters", "Counters"),
    Chapter("queues", "Queues"),
    Chapter("timeline", "Timeline", checked=False),
    Chapter("trust", "Trust"),
    Chapter("plan", "Plan", checked=False),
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
