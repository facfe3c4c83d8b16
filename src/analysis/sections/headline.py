"""The session in one sentence: its verdict, or for a ladder its capacity."""

from typing import Literal, NamedTuple

from analysis.answers.capacity.figures import Capacity
from analysis.answers.experiment.figures import Experiment
from analysis.answers.history.figures import History
from analysis.answers.load.figures import LoadResult
from analysis.sections.capacity import words as capacity_words
from analysis.sections.experiment import words as experiment_words
from analysis.sections.history import words as history_words
from analysis.sections.load import words as load_words

Tone = Literal["valid", "invalid", "unknown", "warning", "main", "plain"]
VERDICTS = {"pass": "Pass", "fail": "Fail", "unknown": "Cannot tell"}
_TONES: dict[str, Tone] = {"pass": "valid", "fail": "invalid", "unknown": "unknown"}


class Headline(NamedTuple):
    opening: str
    """A few words, such as `Pass` or `Holds 45 users`."""
    grounds: str
    tone: Tone
    is_verdict: bool = True
    """Otherwise it is a capacity, and the grounds continue the opening's sentence."""

    def __str__(self) -> str:
        return f"{self.opening}: {self.grounds}" if self.is_verdict else _joined(self.opening, self.grounds)


def headline(load: LoadResult, capacity: Capacity) -> Headline:
    """A ladder is meant to break, so it leads with its capacity. Its verdict follows, unless that is a plain pass.

    A failure that no broken step explains still comes first, and a crossed threshold is always told.
    """
    if capacity.verdict:
        opening, grounds = capacity_words.verdict_parts(capacity)
        return Headline(opening, _joined(grounds, load_words.crossed(load)), _TONES[capacity.verdict])
    broken = {step.run for step in capacity.steps if step.holds is False}
    is_explained = load.verdict == "pass" or (bool(broken) and broken >= set(load.decision.runs))
    if capacity.is_ladder and is_explained and (capacity.held or load.verdict == "pass"):
        opening, grounds = capacity_words.headline_parts(capacity)
        tone: Tone = "main" if capacity.held else "invalid" if capacity.breaking else "unknown"
        if load.verdict == "pass":
            return Headline(opening, _joined(grounds, load_words.crossed(load)), tone, is_verdict=False)
        return Headline(opening, _joined(grounds, load_words.headline(load)), _TONES[load.verdict], is_verdict=False)
    opening, grounds = load_words.headline_parts(load)
    if capacity.is_ladder and (capacity.held or capacity.breaking):
        grounds = _joined(grounds, " ".join(capacity_words.headline_parts(capacity)))
    return Headline(opening, grounds, _tone_of(load))


def _tone_of(load: LoadResult) -> Tone:
    """Green is for meeting the user's own limits. Without any, a p95 of a minute passes too."""
    if load.verdict != "pass":
        return _TONES[load.verdict]
    if load.marginal or load.failed_checks_share:
        return "warning"
    return "valid" if load_words.limits_applied(load) else "plain"


def experiment_headline(load: LoadResult, experiment: Experiment) -> Headline:
    """The ranking, with the verdict on `objective.load`, or else with the runs' verdict unless that is a pass."""
    ranked = f"{experiment_words.tell(experiment).title}."
    if verdict := experiment.verdict:
        return Headline(VERDICTS[verdict], _joined(experiment_words.required(experiment), ranked), _TONES[verdict])
    if load.verdict == "pass":
        return Headline(ranked, load_words.crossed(load), "main", is_verdict=False)
    return Headline(ranked, load_words.headline(load), _TONES[load.verdict], is_verdict=False)


def history_headline(history: History) -> Headline:
    return Headline(VERDICTS[history.verdict], f"{history_words.tell(history).title}.", _TONES[history.verdict])


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
