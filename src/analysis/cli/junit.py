"""A session's rules as JUnit XML: a test case per rule and run.

The file agrees with the exit code. Only what decides the session is a failure, or an error when it cannot be told;
a run that merely does not count, such as a cold warm-up, is skipped with its reason.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

from analysis.answers.history.figures import History
from analysis.report.ledger import write_named
from analysis.sections.assessment import Assessment
from analysis.sections.headline import history_headline
from analysis.sections.history.words import changed
from analysis.sections.load.reasons import worded

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OUTCOMES = {"pass": None, "fail": "failure", "unknown": "error"}
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write_junit(assessment: Assessment, path: Path) -> None:
    """Write the file, making its folder if needed."""
    if assessment.history:
        write_history_junit(assessment.history, assessment.session.title, path)
        return
    suite = ElementTree.Element("testsuite", name=_text(assessment.session.title))
    outcome = _OUTCOMES[assessment.verdict]
    _case(suite, "session", "verdict", outcome, assessment.headline)
    for run in (measured.load for measured in assessment.measured.runs):
        decides = run.role == "measured" and outcome
        for rule in run.rules:
            counts = run.verdict == "valid" or rule is run.delivery
            broken = {False: "failure", None: "error"}[rule.held] if not rule.held else None
            excused = broken and not (decides and counts and broken == outcome and not run.faults)
            _case(suite, f"run.{run.id}", rule.name, "skipped" if excused else broken, worded(rule.cause))
    _write(suite, path)


def write_history_junit(history: History, title: str, path: Path) -> None:
    """A case for the verdict, and one for each regression. One that no longer decides is skipped."""
    suite = ElementTree.Element("testsuite", name=_text(title))
    _case(suite, "history", "verdict", _OUTCOMES[history.verdict], str(history_headline(history)))
    for change in history.changes:
        if change.direction == "worse":
            outcome = "failure" if change in history.standing else "skipped"
            _case(suite, "history", f"change in {change.night.run}", outcome, f"{changed(history, change)}.")
    _write(suite, path)


def _write(suite: ElementTree.Element, path: Path) -> None:
    totals = {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in _TOTALS.items()}
    suite.attrib |= {"tests": str(len(suite)), **totals}
    root = ElementTree.Element("testsuites", suite.attrib)
    root.append(suite)
    ElementTree.indent(root)
    write_named(path, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True), "--junit")


def _case(suite: ElementTree.Element, group: str, name: str, outcome: str | None, message: str) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=_text(group), name=_text(name))
    if outcome:
        ElementTree.SubElement(case, outcome, message=_text(message))


def _text(text: str) -> str:
    return _NOT_XML.sub("", text)
