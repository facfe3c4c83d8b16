"""Thresholds: k6's own as it judged them, and the manifest's, judged here on any metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.methods.differences import difference
from analysis.readers.sample import Threshold
from analysis.session.expression import parse_expression, split_metric
from analysis.session.model import Gap, K6Result, Labels, Run
from analysis.store.raw import statistic

_SYNONYMS = {"med": "p(50)", "p(50)": "med", "p(100)": "max", "p(0)": "min"}
_OFTEN_ZERO = ("http_req_blocked", "http_req_connecting", "http_req_tls_handshaking")


@dataclass(frozen=True)
class Judged:
    """One threshold in one run. `passed` is None when the evidence cannot tell, and `reason` says why."""

    metric: str
    expression: str
    passed: bool | None
    value: float | None = None
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.metric} {self.expression}".strip()


def judge_thresholds(
    run: Run, wanted: Mapping[str, Sequence[str]], known_counters: set[str], scrape_gap: Gap | None
) -> tuple[Judged, ...]:
    """k6 lets a threshold pass on no samples. Here that is unknown, as is a statistic that the files lack."""
    own = [_as_recorded(threshold, run.k6) for threshold in run.k6.thresholds] if run.k6 else []
    ours = []
    for name, texts in wanted.items():
        for text in texts:
            expression = parse_expression(text)
            value = _value(run, *split_metric(name), expression.stat, known_counters, scrape_gap)
            if isinstance(value, str):
                ours.append(Judged(name, text, None, reason=value))
            else:
                ours.append(Judged(name, text, expression.holds_for(value), value))
    return (*own, *ours)


def _as_recorded(threshold: Threshold, k6: K6Result) -> Judged:
    if threshold.passed and _is_empty(k6, *split_metric(threshold.metric)):
        return Judged(threshold.metric, threshold.expression, None, reason="k6 let it pass on no samples")
    return Judged(*threshold, reason="its outcome is not recorded" if threshold.passed is None else "")


def _is_empty(k6: K6Result, metric: str, tags: Labels) -> bool:
    stats = k6.stats.get((metric, tags), {})
    if "total" in stats or "count" in stats:
        return stats.get("total") == 0 or (stats.get("count") == 0 and "max" in stats)
    return bool(stats) and "value" not in stats and not any(stats.values()) and metric not in _OFTEN_ZERO


def _value(
    run: Run, metric: str, tags: Labels, stat: str, known_counters: set[str], scrape_gap: Gap | None
) -> float | str:
    """The statistic, or why it is unknown. A counter's rate divides by the load window."""
    stats = run.k6.stats.get((metric, tags), {}) if run.k6 else {}
    if run.k6 and _is_empty(run.k6, metric, tags):
        return "it has no samples"
    if not stats and not (run.raw and run.k6 and (metric, ()) in run.k6.stats):
        count = _count_elsewhere(run, metric, tags, known_counters, scrape_gap)
        if isinstance(count, str):
            return count
        stats = {"count": count}
    if stat == "rate" and "count" in stats and "total" not in stats:
        return stats["count"] / run.load_s if run.load_s else "a rate needs the load's duration; set `load.duration`"
    value = stats.get(stat, stats.get(_SYNONYMS.get(stat, "")))
    if value is None and run.k6 and len(run.raw) == run.k6.instances:
        value = statistic(run.raw, metric, dict(tags), stat)
    if value is None and run.k6 and run.k6.instances > 1:
        return f"{stat} of several k6 instances needs their raw samples (--out json)"
    return f"the files have no {stat} for it; add it to summaryTrendStats" if value is None else value


def _count_elsewhere(
    run: Run, metric: str, tags: Labels, known_counters: set[str], scrape_gap: Gap | None
) -> float | str:
    """k6 leaves out a counter that never counted. Any other name may be a counter in the scrapes."""
    if not tags and metric in known_counters and run.k6 and run.k6.stat("iterations", "count") is not None:
        return 0.0
    scrapes = run.bracket("scrape")
    if not any(side and metric in side.values for side in (scrapes.before, scrapes.after)):
        return "the files do not have that metric; check its name"
    growth = scrape_gap or difference(scrapes, metric, "scrape", lambda labels: set(tags) <= set(labels))
    return growth.reason if isinstance(growth, Gap) else sum(growth.values())
