"""Findings of one kind about many runs, told as one."""

from collections.abc import Iterable, Iterator

from analysis.finding import Finding, about
from analysis.phrases import runs_named

_MOST_TOLD = 2
"""Two cases show whether they are alike. The tables have every run."""


def as_one(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One finding for each code and severity. It tells of the first cases, and names the other runs."""
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((finding.code, finding.severity), []).append(finding)
    for alike in kinds.values():
        facts, rest = [finding.fact for finding in alike[:_MOST_TOLD]], alike[_MOST_TOLD:]
        if rest:
            others = dict.fromkeys(finding.run for finding in rest if finding.run)
            facts.append(f"The like goes for {runs_named(others)}." if others else f"There are {len(alike)} in all.")
        runs = list(dict.fromkeys(finding.run for finding in alike if finding.run))
        sources = (source for finding in alike for source in finding.sources)
        yield about(runs, alike[0].code, alike[0].severity, " ".join(facts), sources, alike[0].todo)
