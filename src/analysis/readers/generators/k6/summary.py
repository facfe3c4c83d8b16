"""k6's three JSON summaries. Only named parts are read, so `setup_data` and the script stay in the file."""

import re
from collections.abc import Iterator

from analysis.readers.documents import Document, mapping, objects
from analysis.readers.generators.tally import unix_s
from analysis.readers.parsing.cells import finite
from analysis.readers.parsing.redact import redact
from analysis.readers.sample import RUN_FACTS, Check, Reading, Sample, Threshold

_STAT = re.compile(r"count|rate|value|avg|min|med|max|matches|total|passes|fails|p\(?[\d.]+\)?")


def read(document: Document) -> list[Reading]:
    # `handleSummary()` often saves its data beside the script's own settings.
    nested = [own for own in map(mapping, document.values()) if "root_group" in own]
    if "metrics" not in document and len(nested) == 1:
        (document,) = nested
    results = mapping(document.get("results"))
    if any("values" in metric for metric in objects(results.get("metrics"))):
        return [_machine_readable(document, results)]
    metrics = {name: mapping(metric) for name, metric in mapping(document.get("metrics")).items()}
    if "root_group" not in document and not {"iterations", "http_reqs", "data_sent"} & metrics.keys():
        return []
    shape = "k6-handle-summary" if any("values" in m for m in metrics.values()) else "k6-summary-export"
    samples = [s for name, m in metrics.items() for s in _samples(name, mapping(m.get("values", m)))]
    if not samples:
        return [Reading(shape, problem="is a k6 summary with no metrics; see whether k6 started the test")]
    duration_ms = finite(mapping(document.get("state")).get("testRunDurationMs")) or _duration_ms(samples)
    thresholds = [
        Threshold(name, expression, _passed(outcome))
        for name, metric in metrics.items()
        for expression, outcome in mapping(metric.get("thresholds")).items()
    ]
    samples += run_facts(duration_ms=duration_ms)
    return [_reading(shape, samples, thresholds, _checks(document.get("root_group")))]


def split_name(name: str) -> tuple[str, dict[str, str]]:
    """`http_reqs{status:200}` as its metric and tags. A tag's value may hold colons and spaces."""
    metric, _, tags = name.partition("{")
    # A secret may hold commas, and its pieces would pass for tags.
    pairs = (tag.partition(":") for tag in redact(tags.removesuffix("}")).split(",") if tag.strip())
    return metric.strip(), {key.strip(" \"'"): value.strip(" \"'") for key, _, value in pairs}


def stat_name(key: str) -> str:
    """`p95` in k6's usual spelling, `p(95)`."""
    return re.sub(r"^p([\d.]+)$", r"p(\1)", key)


def run_facts(**facts: float | str | None) -> list[Sample]:
    known = {stat: value if isinstance(value, str) else finite(value) for stat, value in facts.items()}
    return [Sample(RUN_FACTS, stat, {}, None, value) for stat, value in known.items() if value is not None]


def _machine_readable(document: Document, results: Document) -> Reading:
    metrics = objects(results.get("metrics")) + objects(mapping(results.get("checks")).get("metrics"))
    samples = [s for m in metrics for s in _samples(str(m.get("name", "")), mapping(m.get("values")))]
    about = mapping(document.get("metadata"))
    duration_s = finite(mapping(document.get("config")).get("duration"))
    ended_s = unix_s(about.get("generated_at") or about.get("generatedAt"))
    version = about.get("k6_version") or about.get("k6Version")
    facts = run_facts(
        duration_ms=duration_s and duration_s * 1000,
        started_s=ended_s - duration_s if ended_s and duration_s else None,
        ended_s=ended_s,
        version=version if isinstance(version, str) else None,
    )
    return _reading("k6-machine-readable", samples + facts, [], _counted(mapping(results.get("checks")).get("results")))


def _checks(root_group: object) -> list[Check]:
    """Those of a group and of all the groups within it."""
    groups = [mapping(root_group)]
    for group in groups:
        groups += _members(group.get("groups"))
    return [check for group in groups for check in _counted(group.get("checks"))]


def _counted(checks: object) -> list[Check]:
    return [
        Check(str(check.get("name", "")), finite(check.get("passes")), finite(check.get("fails")))
        for check in _members(checks)
    ]


def _members(held: object) -> list[Document]:
    """An export keeps them by name, and the other summaries in a list."""
    return objects(list(held.values()) if isinstance(held, dict) else held)


def _reading(shape: str, samples: list[Sample], thresholds: list[Threshold], checks: list[Check]) -> Reading:
    for s in samples:
        # An unreadable count of dropped iterations must not pass for an absent one, which means zero.
        counted = s.stat == "count" and s.metric in ("iterations", "dropped_iterations")
        if counted and not (isinstance(s.value, float) and s.value >= 0):
            return Reading(shape, problem=f"is damaged: the count of {s.metric} is not a count")
    return Reading(shape, tuple(samples), tuple(thresholds), checks=tuple(checks))


def _samples(name: str, values: Document) -> Iterator[Sample]:
    metric, tags = split_name(name)
    stats = {stat_name(key): finite(value) for key, value in values.items() if _STAT.fullmatch(key)}
    if metric == "dropped_iterations":
        stats.setdefault("count", None)
    if "passes" in stats:
        # `passes` counts the samples that were true: for http_req_failed, the failures.
        matches, others = stats["passes"], stats.get("fails")
        total = None if matches is None or others is None else matches + others
        stats = {"matches": matches, "total": total, "rate": stats.get("rate", stats.get("value"))}
    return (Sample(metric, stat, tags, None, value) for stat, value in stats.items())


def _passed(outcome: object) -> bool | None:
    """In an export, true means failed."""
    if isinstance(outcome, bool):
        return not outcome
    ok = mapping(outcome).get("ok")
    return ok if isinstance(ok, bool) else None


def _duration_ms(samples: list[Sample]) -> float | None:
    """Every counter's rate is its count over the whole run."""
    whole = {(s.metric, s.stat): s.value for s in samples if not s.labels and isinstance(s.value, float)}
    for metric in ["iterations", *sorted({metric for metric, _ in whole})]:
        count, rate = whole.get((metric, "count")), whole.get((metric, "rate"))
        if count and rate:
            return finite(count / rate * 1000)
    return None
