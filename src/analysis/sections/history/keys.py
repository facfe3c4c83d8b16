"""A history as the `history` object of `result.json`, `loadbook history` and `loadbook compare`."""

from typing import Any

from analysis.answers.history.figures import History
from analysis.sections.result_keys import HistoryAnswer


def history_object(history: History) -> dict[str, Any] | None:
    if not history.series:
        return None
    numbers = {night: number for number, series in enumerate(history.series) for night in series.nights}
    points = [
        {"run": night.run, "time": night.time, "commit": night.commit, "series": numbers[night], "gap": night.is_gap}
        for night in history.nights
    ]
    changes = [
        {
            "run": change.night.run,
            "direction": change.direction,
            "measures": change.measures,
            "kind": "creep" if change.is_creep else "step",
            "until": change.until.run,
            "state": change.state,
            "commit_before": change.previous.commit,
            "commit": change.night.commit,
        }
        for change in history.changes
    ]
    answer = {
        "points": points,
        "changes": changes,
        "outliers": [night.run for night in history.outliers],
        "unconfirmed": [series.nights[-1].run for series in history.current if series.unconfirmed],
        "runs_needed": history.needed,
        "verdict": history.verdict,
    }
    return HistoryAnswer.model_validate(answer).model_dump()
