"""The diagnosis has the last word over the chapters that it builds on, which cannot ask it."""

from dataclasses import replace

from analysis.answers.bottleneck.figures import figures
from analysis.measures.runs import Measurements
from analysis.sections.words import Words

_ASK_FOR_USERS = ("too_few_preallocated",)


def without_overruled(words: Words, measured: Measurements) -> Words:
    """The words, less any finding that asks for more users where they would only queue."""
    kept = tuple(one for one in words.findings if not (one.code in _ASK_FOR_USERS and figures(measured).saturated))
    return replace(words, findings=kept)
