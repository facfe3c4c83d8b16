"""Scraping one replica of the service."""

import math
import re
import threading
import time
from collections import defaultdict
from itertools import accumulate

from analysis.capture.credentials import hide_in_labels
from analysis.capture.steps import StepError
from analysis.capture.web import Endpoint
from analysis.readers.topics import SCRAPE
from analysis.readers.vocabulary import VOCABULARY, topic_of

# Parsing the labels of a whole scrape each second would cost far more.
_AFTER_NAME = r"(?:\{.*\})?[ \t]+([-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|NaN|Inf))(?=\s|$)"
_SAMPLE = re.compile(rf"^([a-zA-Z_:][\w:]*){_AFTER_NAME}", re.MULTILINE)


def exported_names(ours: str) -> list[str]:
    """What exporters call one of our metrics, without the label that some need to tell it."""
    return [name.partition("{")[0] for name in VOCABULARY[ours]]


_OF_THE_SERVICE = [ours for ours in VOCABULARY if topic_of(ours) is SCRAPE or ours.startswith("process.")]
_SAMPLED = {name for ours in _OF_THE_SERVICE for name in exported_names(ours)}
_MOST_OTHER_LINES = 400
"""About 30 kB a sample. With more, a run of a few minutes would already be sampled less often."""


def has_hold_time(scrape: str) -> bool:
    """Whether the scrape has a pool's usage timer under a standard name."""
    return not {line[1] for line in _SAMPLE.finditer(scrape)}.isdisjoint(exported_names("pool.hold_count"))


def samples_in(scrape: str) -> str:
    """The lines to save each second: every metric that we have a name for, and then the smallest of the others."""
    metrics: dict[str, list[str]] = defaultdict(list)
    for line in _SAMPLE.finditer(scrape):
        metrics[line[1]].append(line[0] + "\n")
    others = [name for name in metrics if name not in _SAMPLED and not name.endswith(("_created", "_info"))]
    others.sort(key=lambda name: len(metrics[name]))
    lines_so_far = accumulate(len(metrics[name]) for name in others)
    kept = _SAMPLED | {name for name, lines in zip(others, lines_so_far, strict=True) if lines <= _MOST_OTHER_LINES}
    return "".join(line for name, lines in metrics.items() if name in kept for line in lines)


class Replica:
    """One metrics URL. Samplers that ask within `fresh_s` of each other share a scrape."""

    def __init__(self, url: str, timeout_s: float, fresh_s: float) -> None:
        self._endpoint = Endpoint(url, "METRICS", timeout_s)
        self.shown = self._endpoint.shown
        self._timeout_s, self._fresh_s = timeout_s, fresh_s
        self._latest, self._latest_at = "", -math.inf
        self._lock = threading.Lock()

    def scrape(self) -> str:
        """All its metrics, as it serves them now."""
        return hide_in_labels(self._get())

    def _get(self) -> str:
        status, text = self._endpoint.get()
        if status != 200:
            raise StepError(self._endpoint.refusal(status))
        if text.lstrip().startswith(("<", "{")) or not _SAMPLE.search(text):
            raise StepError("the reply holds no Prometheus metrics. Spring serves them at /actuator/prometheus")
        return text

    def samples(self) -> str:
        """What is worth saving of a recent scrape."""
        if lines := samples_in(self._recent_scrape()):
            return hide_in_labels(lines)
        raise StepError("the scrape has none of them")

    def total(self, metric: str) -> float:
        """One gauge, summed over its labels."""
        values = list(map(float, re.findall(rf"(?m)^{re.escape(metric)}{_AFTER_NAME}", self._recent_scrape())))
        if not values:
            raise StepError(f"{self.shown} has no metric called {metric}")
        if not math.isfinite(sum(values)):
            raise StepError(f"{metric} is not a number at {self.shown}")
        return sum(values)

    def _recent_scrape(self) -> str:
        if not self._lock.acquire(timeout=self._timeout_s):
            raise StepError("the scrape before this one has not ended")
        try:
            if time.monotonic() - self._latest_at > self._fresh_s:
                self._latest, self._latest_at = self._get(), time.monotonic()
            return self._latest
        finally:
            self._lock.release()
