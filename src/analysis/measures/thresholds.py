"""Thresholds: the script's own as its generator judged them, and the manifest's, judged here on any metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isclose
from statistics import fmean
from typing import Literal

from analysis.gap import Gap
from analysis.measures.differences import Keep
from analysis.measures.faults import Fault
from analysis.measures.growth import Counters, gauge, growth, series_for
from analysis.phrases import listed
from analysis.readers.generators.report import LoadReport
from analysis.readers.parsing.credentials import HIDDEN
from analysis.readers.sample import Labels, Sample
from analysis.readers.vocabulary import translate
from analysis.session.manifest.expression import Expression, expression_in, parse_expression, split_metric
from analysis.session.model import Run
from analysis.store.raw import statistic

Subject = Literal["latency", "failed", "dropped"]
_SYNONYMS = {"med": "p(50)", "p(50)": "med", "p(100)": "max", "p(0)": "min"}
_STATS = frozenset(("count", "rate", "value", "avg", "min", "med", "max"))


@dataclass(frozen=True)
class JudgedThreshold:
    """One threshold in one run. `passed` is None when the evidence cannot tell; `reason` says why."""

    metric: str
    expression: str
    passed: bool | None
    value: float | None = None
    reason: str = ""
    cause: str | None = None
    """`no_samples`, or `not_recorded` for one of the script's."""
    on: Subject | None = None
    """What it limits, if that is a figure of the whole run that every generator has."""

    @property
    def observed(self) -> float | None:
        return self.value

    def __str__(self) -> str:
        return f"{self.metric} {self.expression}".strip()


def judge_thresholds(
    run: Run, wanted: Mapping[str, Sequence[str]], known_counters: set[str], faults: Sequence[Fault]
) -> tuple[JudgedThreshold, ...]:
    """The script's thresholds, then the manifest's. No samples give unknown, as does a statistic that files lack."""
    judged = _as_recorded(run.report) if run.report else []
    declared = [] if judged else _declared_in_samples(run)
    for name, texts in (*declared, *wanted.items()):
        key = split_metric(name)
        for text in texts:
            expression = parse_expression(text)
            if run.report and key in run.report.unsampled:
                judged.append(JudgedThreshold(name, text, None, reason="it has no samples", cause="no_samples"))
            elif isinstance(value := _value(run, *key, expression.stat, known_counters, faults), str):
                judged.append(JudgedThreshold(name, text, None, reason=value))
            else:
                judged.append(JudgedThreshold(name, text, expression.holds_for(value), value))
    return tuple(replace(threshold, on=_subject(threshold.metric, run.report)) for threshold in judged)


def _declared_in_samples(run: Run) -> list[tuple[str, list[str]]]:
    """By metric. Raw samples state the script's thresholds, but not how they ended."""
    if not (run.raw and run.report and run.report.omits_thresholds):
        return []
    return [(name, list(filter(expression_in, own.thresholds))) for name, own in run.raw[0].declared.items()]


def _subject(metric: str, report: LoadReport | None) -> Subject | None:
    if not report:
        return None
    subjects: dict[str, Subject] = {
        report.latency_metric: "latency",
        report.failures_metric: "failed",
        report.drops_metric: "dropped",
    }
    return subjects.get(metric)


def _as_recorded(report: LoadReport) -> list[JudgedThreshold]:
    reasons = {"no_samples": f"{report.tool} let it pass on no samples", "not_recorded": "its outcome is not recorded"}
    judged = []
    for metric, expression, passed, cause in report.thresholds:
        test = expression_in(expression)
        value = _recorded(report, metric, test.stat) if test else None
        # Where a shell mangled the tick, the figure beside it still tells, unless it was rounded onto the limit.
        if cause == "not_recorded" and test and value is not None and _is_clear(value, test):
            judged.append(JudgedThreshold(metric, expression, test.holds_for(value), value))
        else:
            judged.append(JudgedThreshold(metric, expression, passed, value, reasons.get(cause or "", ""), cause))
    return judged


def _is_clear(value: float, expression: Expression) -> bool:
    return expression.stat == "count" or not value or not isclose(value, expression.limit, rel_tol=0.011)


def _recorded(report: LoadReport, name: str, stat: str) -> float | None:
    """The figure that the generator judged, if its outputs hold it."""
    metric, tags = split_metric(name)
    stats = {} if (metric, tags) in report.unsampled else report.metrics.get((metric, tags), {})
    return stats.get(stat, stats.get(_SYNONYMS.get(stat, "")))


def _value(
    run: Run, metric: str, tags: Labels, stat: str, known_counters: set[str], faults: Sequence[Fault]
) -> float | str:
    """The statistic, or why it is unknown. A counter's rate divides by the load window."""
    if any(HIDDEN in text for _, text in tags):
        return "its tag holds a secret, which is not kept; tag the requests with a plain name"
    metrics = run.report.metrics if run.report else {}
    stats = metrics.get((metric, tags), {})
    report = run.report if stats or (run.raw and (metric, ()) in metrics) else None
    if not report:
        never = not tags and run.report and run.report.never_counted(metric, known_counters)
        found = {"count": 0.0} if never else _exported(run, metric, tags, stat, faults)
        if isinstance(found, str):
            return found
        stats = found
    if stat == "rate" and "count" in stats and "total" not in stats:
        return stats["count"] / run.load_s if run.load_s else "a rate needs the load's duration; set `load.duration`"
    value = stats.get(stat, stats.get(_SYNONYMS.get(stat, "")))
    if value is None and report and len(run.raw) == report.instances:
        value = statistic(run.raw, metric, dict(tags), stat)
    if value is not None:
        return value
    if report and report.instances > 1:
        return f"{stat} of several {report.tool} instances needs {report.advice.raw_samples}"
    is_trend = stats.keys().isdisjoint(("rate", "value")) and stat not in ("rate", "value")
    others = f"use {listed(sorted(stats.keys() & _STATS), last='or')}"
    advice = report.advice.on_statistic if report and is_trend else others
    return f"the files have no {stat} for it; {advice}"


def _exported(run: Run, metric: str, tags: Labels, stat: str, faults: Sequence[Fault]) -> Mapping[str, float] | str:
    """A Prometheus metric, in its own unit: a counter's growth over the run, or a gauge's samples in the load."""
    ours, _, labels, _, factor = translate(Sample(metric, "value", dict(tags), None, 1.0), "")
    unit = float(factor or 1)

    def is_meant(its: Labels) -> bool:
        return labels.items() <= set(its)

    if stat in ("count", "rate"):
        grown = _growth(run, ours, is_meant, faults)
        return grown if isinstance(grown, str) else {"count": grown / unit}
    if metric.endswith(("_total", "_count", "_sum")):
        return "a counter of Prometheus' has only count and rate; check its name"
    values = [value / unit for value in gauge(run, ours, is_meant).samples]
    if not values:
        return "the files have no sample of that metric during the load; check its name"
    return {"min": min(values), "max": max(values), "avg": fmean(values)}


def _growth(run: Run, metric: str, is_meant: Keep, faults: Sequence[Fault]) -> float | str:
    is_exported = bool(series_for(run, metric, is_meant))
    if not (is_exported or any(map(is_meant, run.scraped_series.get(metric, ())))):
        return "the files do not have that metric; check its name"
    grown = growth(run, faults, Counters([metric], keep=is_meant))
    if not isinstance(grown, Gap):
        return sum(grown.amounts[metric].values()) if grown.whole else "its series does not cover the whole run"
    # A counter that the service showed in another run, and that good scrapes lack in this one, never counted.
    sides = (run.pair("scrape").before, run.pair("scrape").after)
    are_good = all(side and any(name.endswith("_total") for name in side.values) for side in sides)
    never = grown.state == "absent" and are_good and metric.endswith("_total") and not is_exported
    return 0.0 if never else grown.reason
