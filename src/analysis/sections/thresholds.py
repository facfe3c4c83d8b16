"""Thresholds as a write-up gives them, whatever the script calls their metrics."""

import re

from analysis.measures.load import AppliedRule
from analysis.measures.thresholds import JudgedThreshold
from analysis.phrases import as_set, number, percent
from analysis.session.manifest.expression import Expression, expression_in

_SIGNS = {"<=": "≤", ">=": "≥", "===": "=", "==": "="}
_STATISTICS = {"avg": "mean", "med": "median"}
_TIMED = re.compile(r"^\w*_duration(\{|$)")
"""A load generator keeps a metric of this name in milliseconds."""


def sign_of(test: Expression) -> str:
    return _SIGNS.get(test.operator, test.operator)


def statistic_of(test: Expression) -> str:
    """`p95`, `mean` or `median`."""
    return _STATISTICS.get(test.stat, test.stat).replace("(", "").replace(")", "")


def rule_named(rule: AppliedRule) -> str:
    return threshold_named(rule.cause) if isinstance(rule.cause, JudgedThreshold) else rule.name


def threshold_named(threshold: JudgedThreshold) -> str:
    """`p95 < 500 ms`, `failures < 1%` or `drops ≤ 30`. One on any other metric stays as it was typed."""
    if test := expression_in(threshold.expression):
        match threshold.on, test.stat:
            case ("failed", "rate"):
                return f"failures {sign_of(test)} {as_set(100 * test.limit)}%"
            case ("dropped", "count"):
                return f"drops {sign_of(test)} {as_set(test.limit)}"
            case ("latency", stat) if stat != "count":
                return f"{statistic_of(test)} {sign_of(test)} {as_set(test.limit)} ms"
    return str(threshold)


def amount(threshold: JudgedThreshold, value: float) -> str:
    """A value of what it limits, with the unit where that is known."""
    if threshold.expression.startswith("count"):
        return number(value)
    if threshold.on == "failed":
        return percent(value)
    return f"{number(value)} ms" if threshold.on == "latency" or _TIMED.search(threshold.metric) else number(value)
