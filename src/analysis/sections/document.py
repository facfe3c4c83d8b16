"""A session as one document, in which each fact has one place. The terminal, the page and the draft are its views."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from analysis.finding import Finding
from analysis.sections.assessment import OF_A_HISTORY, Assessment
from analysis.sections.summary import Summary, summary_of
from analysis.sections.topics import OUTLINE, Section
from analysis.sections.words import Words


class Passage(NamedTuple):
    """What one topic says. The topic's name identifies its answer, and a finding's code identifies that."""

    topic: str
    words: Words


@dataclass(frozen=True)
class Part:
    """A section that has evidence."""

    section: Section
    passages: tuple[Passage, ...]
    """Those of its topics that have evidence. The first leads."""

    @property
    def heading(self) -> str:
        return self.passages[0].words.title if self.passages else self.section.label


@dataclass(frozen=True)
class Document:
    summary: Summary
    parts: tuple[Part, ...]
    """The last is always the evidence."""
    strays: tuple[Finding, ...]
    """The findings of topics that have no passage. They stand with the evidence."""
    unknowns: tuple[Passage, ...]
    """The main questions that have no evidence, each with how to collect it."""
    todos: tuple[str, ...]
    """Every next step but the summary's, the most pressing first."""


def document_of(assessment: Assessment, *, whole: bool = True) -> Document:
    """The document. Unless it is to be `whole`, it leaves out the topics that only a report works out."""
    words = assessment.all_words if whole else assessment.words
    if assessment.history:
        words = {name: words[name] for name in OF_A_HISTORY}
    summary = summary_of(assessment)
    words = {name: _less(told, summary.warning) for name, told in words.items()}
    parts = [
        Part(
            section,
            tuple(Passage(name, words[name]) for name in section.topics if name in words and words[name].answered),
        )
        for section in OUTLINE
    ]
    shown = [part for part in parts if part.passages or part is parts[-1]]
    steps = [finding.todo for finding in assessment.findings]
    steps += [finding.todo for told in words.values() for finding in told.findings]
    steps += [passage.words.todo for part in shown for passage in part.passages]
    return Document(
        summary=summary,
        parts=tuple(shown),
        strays=tuple(finding for told in words.values() if not told.answered for finding in told.findings),
        unknowns=tuple(
            Passage(topic.name, told)
            for topic, told in assessment.leading
            if told.todo and not told.answered and topic.name in words
        ),
        todos=tuple(step for step in dict.fromkeys(steps) if step and step != summary.next_step),
    )


def _less(words: Words, placed: Finding | None) -> Words:
    return replace(words, findings=tuple(finding for finding in words.findings if finding != placed))
