"""Short ways to ask what a reader found."""

from analysis.readers import read_file
from analysis.readers.vocabulary import translate
from support import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "readers"


def fixture_text(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


def only(found):
    """The one reading of a file that was read, given as a path or as what became of it."""
    found = found if hasattr(found, "state") else read_file(found)
    assert found.state == "read", found.reason
    (reading,) = found.readings
    return reading


def values(reading, metric, stat="value", **labels):
    """Of the samples that have this name, theirs or ours, and at least these labels."""
    ours = (translate(sample, reading.format) for sample in reading.samples)
    for samples in (reading.samples, ours):
        matching = [s.value for s in samples if s[:2] == (metric, stat) and labels.items() <= s.labels.items()]
        if matching:
            return matching
    return []


def stats(reading, metric, **labels):
    """A k6 metric's statistics, for exactly these labels."""
    return {s.stat: s.value for s in reading.samples if s.metric == metric and s.labels == labels}
