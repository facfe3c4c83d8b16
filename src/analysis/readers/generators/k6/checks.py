"""The checks that k6 lists on the console, in the layouts before and since 1.0."""

import re
from collections.abc import Iterator, Sequence

from analysis.readers.sample import Check

_PASSED = re.compile(r"✓ (?!.*\.\.: )(.+)")
# The counts are told by their shape, because a code page may have mangled the arrow and the ticks.
_COUNTS = re.compile(r"\S{1,3}\s+\d+% \S{1,3} \S{1,3} (\d{1,15}) / \S{1,3} (\d{1,15})")


def listed_checks(lines: Sequence[str]) -> Iterator[Check]:
    """Those in the lines of the totals. k6 prints counts only under a check that failed."""
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if counts := _COUNTS.fullmatch(below):
            yield Check(line.partition(" ")[2], float(counts[1]), float(counts[2]))
        elif passed := _PASSED.fullmatch(line):
            yield Check(passed[1], None, 0)
