"""What changed from night to night, and whether a regression still stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from analysis.answers.load.figures import Verdict
from analysis.formulas.dated_names import FEWEST_NIGHTS
from analysis.measures.nights import Night, is_unordered, series_of
from analysis.measures.records import Record, records_of
from analysis.measures.runs import Measurements, once

if TYPE_CHECKING:
    from analysis.answers.history.series import Change, Series

Cause = Literal["unordered", "regression", "latest_failed", "latest_undecided", "unconfirmed", "too_short", "steady"]
_VERDICTS: dict[Cause, Verdict] = {"regression": "fail", "latest_failed": "fail", "steady": "pass"}


@dataclass(frozen=True)
class History:
    """With no series, the runs are no history."""

    series: tuple["Series", ...] = ()
    is_ordered: bool = True
    unmatched: tuple[str, ...] = ()
    """The manifest's accepted changes that name no night."""

    @property
    def nights(self) -> list[Night]:
        return sorted((night for series in self.series for night in series.nights), key=lambda night: night.sitting)

    @property
    def sittings(self) -> int:
        return len({night.sitting for night in self.nights})

    @property
    def latest(self) -> list[Night]:
        """Those of the last sitting."""
        nights = self.nights
        return [night for night in nights if night.sitting == nights[-1].sitting]

    @property
    def current(self) -> list["Series"]:
        """The series that are still run: at the last sitting, or by turns with one that was."""
        last = self.latest
        since = min(series.nights[-2:][0].sitting for series in self.series if series.nights[-1] in last)
        going = [
            series
            for series in self.series
            if series.nights[-1] in last or (series.nights[-1].sitting > since and not series.needed)
        ]
        return [series for series in going if not all(night.is_gap for night in series.nights)] or going

    @property
    def changes(self) -> list["Change"]:
        """None can be told where the order of the runs is unknown."""
        found = [change for series in self.series for change in series.changes] if self.is_ordered else []
        return sorted(found, key=lambda change: change.night.sitting)

    @property
    def standing(self) -> list["Change"]:
        """The regressions that fail it. Those of a series that has ended can no longer be seen to be fixed."""
        current = [change for series in self.current for change in series.changes]
        return [change for change in self.changes if change.state == "standing" and change in current]

    @property
    def outliers(self) -> list[Night]:
        return sorted((own for series in self.series for own in series.outliers), key=lambda night: night.sitting)

    @property
    def reference(self) -> Night:
        """The night to hold the latest against: the last before a standing regression, or the first since a change."""
        if self.standing:
            return self.standing[-1].previous
        since = max((change.until.sitting for series in self.current for change in series.changes), default=0)
        nights = [night for series in self.current for night in series.nights if night not in series.outliers]
        usual = [night for night in nights if night.sitting >= since and not night.is_gap]
        return min(usual or nights, key=lambda night: night.sitting)

    @property
    def needed(self) -> int:
        return max(series.needed for series in self.current)

    @property
    def has_latest_failed(self) -> bool:
        """As `check` would judge it alone: a run that carried its load failed, or none carried it."""
        runs = [run for night in self.latest for run in night.runs]
        failed = [run for run in runs if run.passed is False]
        return len(failed) == len(runs) or any(run.verdict != "invalid" for run in failed)

    @property
    def is_latest_undecided(self) -> bool:
        runs = [run for night in self.latest for run in night.runs]
        is_gap = any(series.nights[-1].is_gap for series in self.current)
        return is_gap or any(run.verdict == "valid" and run.passed is None for run in runs)

    @property
    def cause(self) -> Cause:
        causes: dict[Cause, object] = {
            "unordered": not self.is_ordered,
            "regression": self.standing,
            "latest_failed": self.has_latest_failed,
            "latest_undecided": self.is_latest_undecided,
            "unconfirmed": any(series.unconfirmed for series in self.current),
            "too_short": self.needed,
        }
        return next((cause for cause, applies in causes.items() if applies), "steady")

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS.get(self.cause, "unknown")

    @property
    def is_long_enough(self) -> bool:
        """Whether any of it could be judged."""
        return self.is_ordered and any(not series.needed for series in self.series)


def history_of(records: Sequence[Record], accepted: Sequence[str] = ()) -> History:
    """The history of these runs, however short. `accepted` names the nights of regressions that are to pass."""
    from analysis.answers.history.series import judged, names  # most sessions never need the search

    series = series_of(records)
    searched = max(1, sum(len(nights) >= FEWEST_NIGHTS for nights in series))
    every_night = [night for nights in series for night in nights]
    return History(
        tuple(judged(nights, accepted, searched) for nights in series),
        not is_unordered(records),
        tuple(entry for entry in accepted if not any(names(entry, night) for night in every_night)),
    )


@once
def figures(measured: Measurements) -> History:
    """A folder is a history if one configuration was run at one load on enough nights to judge."""
    if len(measured.runs) < FEWEST_NIGHTS:
        return History()
    records = records_of(measured)
    settings = {run.id: _named_settings(measured, run.id) for run in measured.runs}
    for nights in series_of(records):
        alike = [settings[night.run] for night in nights]
        if max(map(alike.count, alike)) >= FEWEST_NIGHTS and not is_unordered(records):
            return history_of(records, measured.session.manifest.history.accept)
    return History()


def _named_settings(measured: Measurements, run: str) -> list[object]:
    """Its levels, less those that only number the runs, as a build's or a release's number does."""
    settings = (factor for factor in measured.factors if factor.role == "setting")
    numbering = ("variant", "v", "ver", "version", "release")
    return [
        factor.levels.get(run)
        for factor in settings
        if factor.name not in numbering or not any(map(str.isdigit, str(factor.levels.get(run))))
    ]
