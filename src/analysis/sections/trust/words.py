"""Whether the measurement can be believed, in sentences."""

from analysis.answers.trust.figures import TrustResult
from analysis.phrases import counted, duration, listed
from analysis.sections.trust.findings import findings_of
from analysis.sections.words import Words
from analysis.session.model import tool_in


def tell(trust: TrustResult) -> Words:
    """Whether the sources agree, and what befell the session. The findings have each case."""
    checked = [law for law in trust.laws if law.held or law.broken]
    broken = [law for law in checked if law.broken]
    title = "The sources agree" if checked else "No figure has a second source"
    agreement = f"{len(checked) - len(broken)} of {counted(len(checked), 'cross-check')} passed." if checked else ""
    if trust.has_overruled_source:
        agreement = f"A figure was set aside for a better source's. {agreement}".strip()
    if broken or trust.has_overruled_source:
        title = "Some sources disagree"
    return Words(
        known=bool(trust.spans or checked),
        title=title,
        answer=f"{agreement} {_course(trust)}".strip(),
        todo=f"Save when {tool_in(trust.measured.session.runs)} starts and ends." if trust.length_s is None else "",
        findings=tuple(findings_of(trust)),
    )


def _course(trust: TrustResult) -> str:
    if trust.length_s is None:
        return "The runs have no times, so faults and gaps cannot be placed."
    tally = {
        "environment fault": trust.measured.faults,
        "silent gap": trust.silent_gaps,
        "deviation": [event for event in trust.measured.session.events if event.kind == "deviation"],
    }
    seen = listed(counted(len(found), noun) for noun, found in tally.items() if found)
    return f"The session took {duration(trust.length_s)}, with {seen or 'no fault on record'}."
