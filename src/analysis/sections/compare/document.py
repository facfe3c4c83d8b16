"""`compare --json`: the keys named here are a contract. Add to them, and rename none."""

from typing import Any

from analysis.answers.compare.changes import Change
from analysis.answers.compare.figures import Comparison, EndpointChange
from analysis.answers.compare.sides import Side
from analysis.answers.compare.verdict import AtLoad
from analysis.formulas.change import CONFIDENCE
from analysis.sections.compare.changes import reason, why
from analysis.sections.compare.names import unit_of
from analysis.sections.compare.words import tell, why_left_out
from analysis.sections.history.keys import history_object
from analysis.sections.result_json import pick, plain

FORMAT = 1


def comparison_document(comparison: Comparison) -> dict[str, Any]:
    """Plain JSON values. Changes are shares, so 0.2 is +20%; an unknown value is null."""
    words, at = tell(comparison), comparison.decider
    document = {
        "format": FORMAT,
        "verdict": comparison.verdict,
        "headline": words.answer,
        "gate": at.gate.measure.key,
        "guards": [measure.key for measure in at.guarding],
        "decided_by": comparison.decided_by,
        "smallest_change": at.pair.smallest_change,
        "confidence": CONFIDENCE,
        "sides": [_side(side) for side in comparison.sides],
        "load": at.pair.load.amount,
        "loads": [_load(load) for load in comparison.loads],
        "unmatched_loads": [
            {**_load_of(side), "side": side.label, "runs": [run.id for run in side.runs]}
            for side in comparison.unmatched
        ],
        "measures": [_change(change) for change in at.changes],
        "endpoints": [_endpoint(endpoint) for endpoint in comparison.endpoints],
        "history": history_object(comparison.history),
        "findings": [pick(finding, ("code", "severity", "message", "run", "sources")) for finding in words.findings],
    }
    return dict(plain(document))


def _load_of(side: Side) -> dict[str, Any]:
    unit = "users" if side.load.is_users else f"{side.unit.plural}/s"
    return {"load": side.load.amount, "unit": unit, "variant": side.load.variant or None}


def _load(at: AtLoad) -> dict[str, Any]:
    return {
        **_load_of(at.pair.baseline),
        "verdict": at.verdict,
        "gate": at.gate.measure.key,
        "decided_by": at.decided_by,
        "scope": at.pair.scope,
        "compared_s": at.pair.cut_to_s,
        "runs": [side.distinct("id") for side in at.pair.sides],
        "measures": [_change(change) for change in at.guards],
    }


def _side(side: Side) -> dict[str, Any]:
    return {
        **pick(side, ("label", "session", "group", "digest")),
        **pick(side, ("valid_runs", "valid_share", "rejected_share", "rates_per_s", "pool_sizes")),
        "tried_runs": len(side.tried),
        "used": side.distinct("id"),
        "left_out": why_left_out(side),
    }


def _change(change: Change) -> dict[str, Any]:
    spreads = (change.before, change.after)
    return {
        "measure": change.measure.key,
        "unit": unit_of(change.measure, change.pair.baseline.unit),
        "baseline": change.before.mean if change.before else None,
        "candidate": change.after.mean if change.after else None,
        "runs": [spread.runs if spread else 0 for spread in spreads],
        **pick(change.shift, ("change", "interval", "difference_interval", "runs_needed")),
        "verdict": change.verdict,
        "reason": reason(change) or None,
    }


def _endpoint(endpoint: EndpointChange) -> dict[str, Any]:
    p95, failed = _change(endpoint.p95), _change(endpoint.failed)
    return {
        "name": endpoint.name,
        **{f"{side}_p95_ms": p95[side] for side in ("baseline", "candidate")},
        "change": p95["change"],
        "interval": p95["interval"],
        **{f"{side}_failed_share": failed[side] for side in ("baseline", "candidate")},
        "verdict": endpoint.decider.verdict,
        "reason": why(endpoint) or None,
    }
