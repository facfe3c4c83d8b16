"""The draft write-up: the chapters' facts in a reader's order, with every to-do moved to one list at the end."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.advised import Restated, advised
from analysis.drawing.plot import Plot
from analysis.drawing.table import Table
from analysis.finding import Finding
from analysis.report.exports import Exports
from analysis.sections.topics import Part
from analysis.sections.writeup import terms, tested
from analysis.workbook import ChapterView, Workbook

_MOST_ROWS = 20
_KINDS = {"error": "Problem", "warning": "Warning", "info": "Note"}


class Item(NamedTuple):
    label: str
    text: str


class Passage(NamedTuple):
    """One chapter, as the write-up tells it."""

    heading: str
    terms: str
    answer: str
    plots: Sequence[Plot]
    notes: Sequence[str]
    findings: Sequence[Item]
    tables: Sequence[Table]


@dataclass
class Draft:
    tested: Sequence[str]
    terms: Sequence[str]
    runs: Table | None
    passages: dict[Part, list[Passage]] = field(default_factory=lambda: defaultdict(list))
    unknowns: list[Item] = field(default_factory=list)
    """The main questions that have no evidence."""
    doubts: list[Item] = field(default_factory=list)
    """The findings of chapters that have no passage."""
    todos: list[Item] = field(default_factory=list)
    """Each labelled with the findings or passages that give its reason, the most pressing first."""


def draft(book: Workbook, made: Exports) -> Draft:
    """The write-up's content. It quotes only the figures and tables that were made."""
    measured = book.assessment.measured
    runs = tested.by_the_clock(measured) if len(measured.runs) > 1 else None
    found, writer = Draft(tested.described(measured), list(terms.of_runs(measured)), runs), _Writer(made)
    for part in ("happened", "why", "sure", "next"):
        for chapter in book.chapters:
            if chapter.topic.part == part and chapter.words.answered:
                passage = writer.passage(chapter)
                if passage.answer or passage.notes or passage.findings:
                    found.passages[chapter.topic.part].append(passage)
    for chapter in (chapter for chapter in book.chapters if not chapter.words.answered):
        found.doubts += writer.findings(chapter)
        if chapter.topic.leading:
            found.unknowns.append(Item(chapter.topic.label, writer.fact(chapter.answer, chapter.topic.label)))
    found.todos = writer.todos(book.assessment.findings)
    return found


class _Writer:
    """Takes the facts out of the chapters' words, and keeps their to-dos for the end."""

    def __init__(self, made: Exports) -> None:
        self._made = made
        self._numbered = 0
        self._reasons: dict[str, list[str]] = defaultdict(list)

    def passage(self, chapter: ChapterView) -> Passage:
        topic = chapter.topic
        answer = self.fact(chapter.answer, topic.label)
        # A plan's notes size the next session, which is no part of this one's story.
        notes = [] if topic.part == "next" else [self.fact(note, topic.label) for note in chapter.words.notes]
        quoted, made = topic.names.quoted, self._made
        return Passage(
            heading=topic.label,
            terms=terms.BY_CHAPTER.get(topic.name, ""),
            answer=answer,
            plots=[made.plots[name] for name in quoted.charts if f"figures/{name}.png" in made.files],
            notes=list(filter(None, notes)),
            findings=list(self.findings(chapter)),
            tables=[table for name in quoted.tables if (table := made.tables.get(name)) and _is_worth_quoting(table)],
        )

    def findings(self, chapter: ChapterView) -> Iterator[Item]:
        """Numbered through the whole write-up, less any that the answer has just said."""
        for finding in chapter.words.findings:
            if not advised(finding.message).fact or (isinstance(finding.message, Restated) and chapter.words.answered):
                self.fact(finding.message, chapter.topic.label)
                continue
            self._numbered += 1
            label = f"{_KINDS[finding.severity]} {self._numbered}"
            yield Item(label, self.fact(finding.message, label))

    def fact(self, text: str, reason: str) -> str:
        """The reader's part of the text. Its to-do is kept, under the place where the fact will stand."""
        parts = advised(text)
        if parts.todo and reason not in self._reasons[parts.todo]:
            self._reasons[parts.todo].append(reason)
        return parts.fact

    def todos(self, by_consequence: Sequence[Finding]) -> list[Item]:
        pressing = (advised(finding.message).todo for finding in by_consequence)
        ordered = dict.fromkeys([*filter(None, pressing), *self._reasons])
        return [Item(", ".join(self._reasons[todo]), todo) for todo in ordered]


def _is_worth_quoting(table: Table) -> bool:
    """One row says no more than the sentence before it, and nobody reads a long table in a write-up."""
    return 1 < len(table.rows) <= _MOST_ROWS
