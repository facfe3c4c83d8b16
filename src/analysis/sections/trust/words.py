"""The trust chapter in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised, Aside
from analysis.answers.trust.figures import TrustResult
from analysis.phrases import counted, duration, listed, number, runs_named
from analysis.sections.trust.findings import findings_of
from analysis.sections.words import Words


def tell(trust: TrustResult) -> Words:
    """The answer, notes and findings. `known` says whether there is a timeline or a check to show."""
    title, answer = _answer(trust)
    findings = tuple(findings_of(trust))
    # The findings themselves stand at the top of a report.
    doubts = len([finding for finding in findings if finding.severity != "info"])
    note = Aside(
        f"The findings have {counted(doubts, 'warning')} about the measurement, to read before quoting a figure."
    )
    notes = (*_about_agreement(trust), *([note] if doubts else []))
    known = bool(trust.spans) or any(law.held or law.broken for law in trust.laws)
    return Words(known=known, title=title, answer=answer, notes=notes, findings=findings)


def _about_agreement(trust: TrustResult) -> Iterator[str]:
    ran = [law for law in trust.laws if law.held or law.broken]
    broken = [law for law in ran if law.broken]
    if ran:
        outcome = f"{len(broken)} of them found a disagreement" if broken else "none found a disagreement"
        yield f"Of {len(trust.laws)} checks of one source against another, {len(ran)} could run, and {outcome}."
    else:
        yield "No figure has a second source here, so none could be checked against another."
    if moved := trust.sensitivity:
        # The pool's own finding has it in full.
        yield Aside(
            f"Which runs the pool could carry rests on the manifest's {moved.stated:g} acquisitions. At the measured "
            f"{number(moved.measured)}, {runs_named(moved.would_meet or moved.would_fall_short)} would change sides."
        )


def _answer(trust: TrustResult) -> tuple[str, str]:
    if trust.length_s is None:
        title = "The runs have no times"
        return title, Advised(
            f"{title}, so faults and gaps cannot be placed.", f"Save when {trust.tool} starts and ends."
        )
    tally = {
        "environment fault": trust.faults,
        "silent gap": [one for one in trust.spans if one.kind == "gap"],
        "deviation": [event for event in trust.session.events if event.kind == "deviation"],
    }
    seen = listed(counted(len(found), noun) for noun, found in tally.items() if found)
    took = f"The session took {duration(trust.length_s)}, with {seen or 'no fault on record'}."
    if trust.disrupted:
        touched = runs_named(one.run for one in trust.disrupted)
        title = f"A fault touched the load of {touched}"
        return title, f"{took} The system is not blamed for {touched}, whose load a fault touched."
    title = "No fault is on record inside a load window"
    return title, f"{took} No fault fell inside a load window." if trust.faults else took
