"""The first screen: the answer, the figures and charts that prove it, and the next step."""

from dataclasses import dataclass

from analysis.sections.assessment import Assessment
from analysis.sections.headline import Tone
from analysis.sections.key_figures import KeyFigure, key_figures


@dataclass(frozen=True, kw_only=True)
class Summary:
    about: str
    """The session, its runs, its tools and its date."""
    title: str
    """The answer."""
    verdict: str
    """`Pass`, `Fail` or `Cannot tell`, as the exit code has it."""
    tone: Tone
    lead: str
    """What the verdict was judged against, with any threshold that was crossed."""
    figures: tuple[KeyFigure, ...]
    """At most four."""
    proofs: tuple[str, ...]
    """The topics whose `Exhibits.proof` prove the title, best first. The first two that have one are drawn."""
    caution: str
    """The gravest finding that could change the answer, if there is one."""
    next_step: str
    missing: str
    """What the session lacks, in one line."""


def summary_of(assessment: Assessment) -> Summary:
    banner, figures = assessment.banner, key_figures(assessment.measured)
    return Summary(
        about=assessment.session.title,
        title=banner.opening,
        verdict={"pass": "Pass", "fail": "Fail", "unknown": "Cannot tell"}[assessment.verdict],
        tone=banner.tone,
        lead=banner.grounds,
        figures=figures.figures[:4] if figures else (),
        proofs=("capacity", "bottleneck", "pool", "requests"),
        caution="",
        next_step=next((finding.todo for finding in assessment.findings if finding.todo), ""),
        missing="",
    )
