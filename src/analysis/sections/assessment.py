"""Everything that the chapters say about one session."""

from dataclasses import dataclass
from functools import cached_property

from analysis.answers.capacity import figures as capacity
from analysis.answers.experiment import figures as experiment
from analysis.answers.history.figures import History
from analysis.answers.history.figures import figures as history_figures
from analysis.answers.lead import lead_of
from analysis.answers.load import figures as load
from analysis.answers.load.figures import Verdict
from analysis.answers.timeline.episodes import disturbed_runs
from analysis.finding import Finding
from analysis.measures.measuring import measure
from analysis.measures.runs import Measurements
from analysis.sections.headline import Headline, experiment_headline, headline, history_headline
from analysis.sections.timeline import episodes
from analysis.sections.topics import CHAPTERS, Chapter
from analysis.sections.words import Words
from analysis.session.model import Session

OF_A_HISTORY = ("history", "trust")
"""The topics that a history is told by. The others would take its nights for repeats."""
_SEVERITIES = ("error", "warning", "info")
_LEADING = (
    "generator_out_of_sockets",
    "bottleneck",
    "pool_saturated",
    "still_warming",
    "run_failed",
    "environment_fault",
    "disk_filled",
    "episode",
    "drift",
    "run_undecided",
    "marginal",
)


@dataclass(frozen=True)
class Assessment:
    measured: Measurements

    @property
    def session(self) -> Session:
        return self.measured.session

    @property
    def history(self) -> History | None:
        """If the runs are one. It is then all that is told of them: see `document_of`."""
        found = history_figures(self.measured)
        return found if found.series else None

    @property
    def verdict(self) -> Verdict:
        """A history's, else by `objective.load` if there is one, and else by the runs."""
        if self.history:
            return self.history.verdict
        required = experiment.figures(self.measured).verdict or capacity.figures(self.measured).verdict
        return required or load.figures(self.measured).verdict

    @property
    def banner(self) -> Headline:
        if self.history:
            return history_headline(self.history)
        found = experiment.figures(self.measured)
        if found.verdict or lead_of(self.measured) == "experiment":
            return experiment_headline(load.figures(self.measured), found)
        told = headline(load.figures(self.measured), capacity.figures(self.measured))
        if lead_of(self.measured) == "timeline":
            return told._replace(grounds=f"{told.grounds} {self.words['timeline'].title}.")
        return told

    @property
    def headline(self) -> str:
        return str(self.banner)

    @property
    def marginal(self) -> bool:
        """Whether the same load gave both valid and invalid runs."""
        return not self.history and bool(load.figures(self.measured).marginal)

    @cached_property
    def words(self) -> dict[str, Words]:
        """By chapter, for those that `check` covers. Of the timeline, it covers the episodes."""
        checked = {chapter.name: chapter.words(self.measured) for chapter in CHAPTERS if chapter.checked}
        return checked | {"timeline": episodes.tell(disturbed_runs(self.measured))}

    @cached_property
    def all_words(self) -> dict[str, Words]:
        """By chapter, with those that only a report works out."""
        return self.words | {chapter.name: chapter.words(self.measured) for chapter in CHAPTERS if not chapter.checked}

    @property
    def leading(self) -> list[tuple[Chapter, Words]]:
        """The chapters whose answers stand beside the verdict."""
        return [(chapter, self.words[chapter.name]) for chapter in CHAPTERS if chapter.leading]

    @property
    def answered(self) -> list[tuple[Chapter, Words]]:
        """The leading chapters that have evidence."""
        told = [(chapter, words) for chapter, words in self.leading if words.answered]
        return [(chapter, words) for chapter, words in told if not self.history or chapter.name in OF_A_HISTORY]

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Every chapter's, in order of consequence. A fault that kept the session from a verdict outranks the rest."""
        leading = ("environment_fault", *_LEADING) if self.verdict == "unknown" else _LEADING

        def consequence(finding: Finding) -> tuple[int, int]:
            return _SEVERITIES.index(finding.severity), (*leading, finding.code).index(finding.code)

        topics = OF_A_HISTORY if self.history else self.words
        found = (finding for topic in topics for finding in self.words[topic].all_findings)
        return tuple(sorted(found, key=consequence))


def assess(session: Session) -> Assessment:
    """The session, measured. Each chapter is worked out when it is first asked for."""
    return Assessment(measure(session))
