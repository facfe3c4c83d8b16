"""A session's figures as `result.json`."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any

from analysis.answers import queues
from analysis.answers.bottleneck import figures as bottleneck
from analysis.answers.experiment import figures as experiment
from analysis.answers.history import figures as history
from analysis.answers.timeline.episodes import disturbed_runs
from analysis.measures.records import identity_of
from analysis.measures.resources.usage import resources_of
from analysis.measures.runs import MeasuredRun, Measurements
from analysis.sections.assessment import Assessment
from analysis.sections.bottleneck.evidence import evidence
from analysis.sections.history.keys import history_object
from analysis.sections.load.reasons import reason
from analysis.sections.result_keys import FORMAT, BottleneckAnswer, Missing, Result, Run
from analysis.sections.topics import CHAPTERS


def result_document(assessment: Assessment) -> dict[str, Any]:
    """Plain JSON values. An unknown one is null, and its run's `missing` says why."""
    session, measured = assessment.session, assessment.measured
    parts = {
        "format": FORMAT,
        "session": session.name,
        "title": session.title,
        "digest": session.digest,
        "verdict": assessment.verdict,
        "headline": assessment.headline,
        "answers": {chapter.name: words.told for chapter, words in assessment.leading},
        "runs": [_run(run, measured) for run in measured.runs],
        **{topic.name: topic.figures(measured) for topic in CHAPTERS if topic.name in Result.model_fields},
        "bottleneck": _bottleneck(bottleneck.figures(measured)),
        "experiment": _experiment(experiment.figures(measured)),
        "history": history_object(history.figures(measured)),
        "findings": assessment.findings,
        "guesses": session.guesses,
        "sources": session.sources,
    }
    return dict(plain(Result.model_validate(parts).model_dump()))


def pick(record: object, keys: tuple[str, ...]) -> dict[str, Any]:
    """The named attributes of a result."""
    return {key: getattr(record, key) for key in keys}


def plain(value: Any) -> Any:
    """The value with lists for tuples, null for NaN, and whole numbers without a decimal point."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return None if not isfinite(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value


def _experiment(found: experiment.Experiment) -> dict[str, Any] | None:
    if not found.variants:
        return None
    ranking = found.ranking
    return {
        "factors": [{"name": factor.name, "role": factor.role, "levels": factor.distinct} for factor in found.factors],
        "configurations": [
            {
                "id": str(variant.configuration),
                "factors": {name: level for name, level in variant.configuration.settings if level is not None},
                "runs": [run.id for run in variant.runs],
                "capacity": variant.capacity,
                "bottleneck": _bottleneck(variant.bottleneck),
            }
            for variant in found.variants
        ],
        "baseline": found.baseline,
        "best": ranking.best if ranking else None,
        "ties": ranking.ties if ranking else (),
    }


def _bottleneck(found: bottleneck.Bottleneck) -> dict[str, Any]:
    return pick(found, tuple(BottleneckAnswer.model_fields.keys() - {"evidence"})) | {"evidence": [*evidence(found)]}


def _run(run: MeasuredRun, measured: Measurements) -> Run:
    explained = {"load": run.load, "pool": run.pool, "disk": run.disk, "drain": run.drain}
    explained |= {"database": run.database}
    disturbed = disturbed_runs(measured).get(run.id)
    entry = Run.model_validate(
        {
            **pick(run.load, ("id", "role", "group", "verdict", "passed", "deviations", "thresholds")),
            "reason": reason(run.load),
            **explained,
            "factors": measured.levels_in(run),
            "configuration": str(run.configuration),
            **identity_of(run),
            "warm": run.warm,
            "requests": run.requests,
            **pick(run.requests, ("endpoints", "errors", "checks")),
            "workload": run.workload,
            "gauges": run.saturation,
            "counters": run.counters.counts,
            "cpu": run.saturation.cpu,
            "resources": resources_of(run, measured.faults),
            "queues": run.queues.drains,
            "closing_lag": run.drain.closing_lag,
            "messaging": [exchange for exchange in queues.figures(measured).exchanges if exchange.run == run.id],
            "episodes": disturbed.episodes if disturbed else [],
            "missing": [],
        }
    )
    entry.missing += _missing(run, entry, explained)
    return entry


def _missing(run: MeasuredRun, entry: Run, explained: Mapping[str, Any]) -> Iterator[Missing]:
    """Why each null is one. A row's `gaps` hold a reason for single fields, and under `*` for the rest."""
    for section, row in explained.items():
        for key, value in getattr(entry, section):
            if value is None and key != "hold_source":
                gap = row.gaps.get(key, row.gaps["*"])
                yield Missing(field=f"{section}.{key}", state=gap.state, reason=gap.reason)
    if gap := run.counters.gap:
        yield Missing(field="counters", state=gap.state, reason=gap.reason)
    for threshold in run.load.thresholds:
        if threshold.passed is None:
            yield Missing(field="thresholds", state="absent", reason=f"{threshold}: {threshold.reason}")
