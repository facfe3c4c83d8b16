"""The database's volume: its usable size, and its use before and after each run.

Readings of df, du, a table, a series and the server itself have different baselines, so a session uses one of them.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isclose
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from analysis.errors import InputError
from analysis.gap import Gap
from analysis.grouping import grouped
from analysis.measures.differences import values_of
from analysis.session.evidence.tables import AGREEMENT
from analysis.session.model import ORIGIN, ReadingPair, Run, Series, Session, Snapshot

_SHARED_VOLUME = 1.05
"""A file system's own records make df a few percent larger than du."""
_OTHER_WRITERS = 0.2
"""df and du are read at different moments, so their growth may differ by this much with one writer."""
_BYSTANDER = 0.1
"""A volume that moved by less than this share of what another did is not the database's."""

Basis = Literal["df", "du", "table", "series", "database"]


class Use(NamedTuple):
    """Bytes in use at a run's opening and closing readings."""

    before_bytes: float | None = None
    after_bytes: float | None = None
    sources: tuple[str, ...] = ()

    @property
    def readings_bytes(self) -> list[float]:
        """Those of the two that are known."""
        return [value for value in (self.before_bytes, self.after_bytes) if value is not None]


class Disagreement(NamedTuple):
    """Two sources' figures for the same bytes, of which the first is used, and the runs in which they differ."""

    used_bytes: float
    other_bytes: float
    runs: tuple[str, ...]
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Volume:
    name: str | None
    """Its mount point or claim, where df or a series names it."""
    usable_bytes: float | None
    basis: Basis | None
    """What the readings come from."""
    use: Mapping[str, Use]
    series: tuple[Series, ...]
    against_table: Disagreement | None
    against_du: Disagreement | None
    candidates: tuple[str, ...]
    """The volumes in the evidence, where none could be told to be the database's."""


def read_volume(session: Session) -> Volume:
    """Raw readings outrank a table, which fills their gaps only where it agrees with them."""
    path, lines = session.manifest.disk.path, _df_lines(session, "disk.used_bytes")
    used_bytes = {volume: [value for _, value in own] for volume, own in lines.items()}
    name = _choose_volume(session, used_bytes)
    series = tuple(
        series
        for series in session.series
        if series.metric == "disk.used_bytes" and dict(series.labels).get("volume", name) == name
    )
    runs, drain_s = session.runs, session.manifest.rules.max_drain_s
    candidates: dict[Basis, dict[str, Use]] = {
        "df": {run.id: _between(run.pair("df"), lambda df: df_bytes(df, "disk.used_bytes", name)) for run in runs},
        "du": {run.id: _between(run.pair("du"), lambda du: _du_bytes(du, path)) for run in runs},
        "table": {run.id: _from_table(run) for run in runs},
        "series": {run.id: _from_series(run, series, drain_s) for run in runs},
        "database": {run.id: _from_database(run, session.series, drain_s) for run in runs},
    }
    if session.engine.write_log.recycled and not path:
        # df and du see a recycled log grow by whole files, until it levels off: that is no cost of an order.
        candidates = {"database": candidates.pop("database"), **candidates}
    if path not in (None, name) and _runs_seen(candidates["du"].values())[0]:
        del candidates["df"]  # a folder on the volume was asked for
    # A source is worth the runs in which it saw growth: df -h, in steps of 0.1G, sees it in few.
    worth = {basis: _runs_seen(uses.values()) for basis, uses in candidates.items()}
    most = max(worth.values())
    basis = next((basis for basis, (grown, read) in worth.items() if read and 2 * grown >= most[0]), None)
    use = candidates[basis] if basis else {run.id: Use() for run in runs}
    against_table = None
    if basis in ("df", "du"):
        use, against_table = _with_table(use, candidates["table"])
    against_du = _other_writers(use, candidates["du"]) if basis == "df" else None
    if basis in ("du", "database"):
        use = _with_the_rest_of_the_volume(use, used_bytes.get(name or "", []))
    usable_bytes = session.manifest.disk.usable_bytes or _usable_bytes(session, name)
    unclear = tuple(sorted(lines)) if name is None else ()
    return Volume(name, usable_bytes, basis, use, series, against_table, against_du, unclear)


def _runs_seen(uses: Iterable[Use]) -> tuple[int, int]:
    """In how many runs use grew, and how many have an opening reading."""
    read = [use for use in uses if use.before_bytes is not None]
    ends = [max(use.after_bytes or 0, later.before_bytes or 0) for use, later in pairwise([*read, Use()])]
    return sum(end > (use.before_bytes or 0) for use, end in zip(read, ends, strict=True)), len(read)


def _other_writers(df: Mapping[str, Use], du: Mapping[str, Use]) -> Disagreement | None:
    """Their growth, if it differs: df sees all that is written to the volume, and du the database's folder alone."""
    by_df, by_du = (
        {run: after - before for run, (before, after, _) in uses.items() if before is not None and after is not None}
        for uses in (df, du)
    )
    both = tuple(run for run in by_df if run in by_du)
    df_growth, du_growth = sum(by_df[run] for run in both), sum(by_du[run] for run in both)
    if du_growth <= 0 or isclose(df_growth, du_growth, rel_tol=_OTHER_WRITERS):
        return None
    return Disagreement(df_growth, du_growth, both, df[both[0]].sources + du[both[0]].sources)


def _with_the_rest_of_the_volume(uses: dict[str, Use], by_df: Sequence[float]) -> dict[str, Use]:
    """du sees one folder. Where df shows far more in use, the rest takes room too, and is added to every reading."""
    by_du = [value for use in uses.values() for value in use.readings_bytes]
    if not by_df or min(by_df) <= max(by_du) * _SHARED_VOLUME:
        return uses
    rest_bytes = min(by_df) - min(by_du)
    return {
        run_id: Use(before and before + rest_bytes, after and after + rest_bytes, sources)
        for run_id, (before, after, sources) in uses.items()
    }


def missing_reading(run: Run) -> Gap:
    """Why a run's growth is unknown."""
    damaged = [*run.pair("df").damaged.values(), *run.pair("du").damaged.values()]
    damaged += [gap for name, gap in run.cell_gaps.items() if name.startswith("disk_")]
    advice = "Save `df -k` or `du -sk` of the data directory before and after each run"
    return damaged[0] if damaged else Gap("absent", f"it lacks an opening or closing disk reading. {advice}")


def _df_lines(session: Session, metric: str) -> dict[str, list[tuple[str, float]]]:
    """By volume, each line's file and bytes."""
    return grouped(
        (sample.labels["volume"], (source, sample.value))
        for source, sample in session.shared_samples
        if sample.metric == metric and "volume" in sample.labels and isinstance(sample.value, float)
    )


def _choose_volume(session: Session, used_bytes: Mapping[str, Sequence[float]]) -> str | None:
    """The one that holds `disk.path`, the only one, the one named for the database, or the only one that grew much."""
    if path := session.manifest.disk.path:
        holders = [name for name in used_bytes if name == path or PurePosixPath(path).is_relative_to(name)]
        listed_by_du = any(_by(run.pair("du").before, "disk.path_bytes", "path").get(path) for run in session.runs)
        if not holders and not listed_by_du and (used_bytes or any("du" in run.pairs for run in session.runs)):
            raise InputError(f"`disk.path` is {path!r}, which no df or du output lists. Copy it from one of them.")
        return max(holders, key=len, default=None)
    names = [name for name in used_bytes if re.search(session.engine.volume, name)] or list(used_bytes)
    if len(names) > 1:
        swings = {name: max(used_bytes[name]) - min(used_bytes[name]) for name in names}
        names = [name for name in names if swings[name] > _BYSTANDER * max(swings.values())]
    return names[0] if len(names) == 1 else None


def _usable_bytes(session: Session, name: str | None) -> float | None:
    """Used + Available, as the session began: a volume is sometimes grown along the way."""
    lines = (_df_lines(session, metric).get(name or "", []) for metric in ("disk.used_bytes", "disk.available_bytes"))
    used, available = (dict(reversed(own)) for own in lines)  # each file's first
    if len(used) == len(available) == 1:  # two exports of one volume
        return sum([*used.values(), *available.values()])
    return min((used[source] + available[source] for source in used.keys() & available.keys()), default=None)


def _by(snapshot: Snapshot | None, metric: str, label: str) -> dict[str, float]:
    return {dict(labels).get(label, ""): value for labels, value in values_of(snapshot, metric).items()}


def df_bytes(df: Snapshot | None, metric: str, volume: str | None) -> float | None:
    """One column of df's line for the volume."""
    return _by(df, metric, "volume").get(volume or "")


def _between(pair: ReadingPair, bytes_in: Callable[[Snapshot | None], float | None]) -> Use:
    return Use(bytes_in(pair.before), bytes_in(pair.after), pair.sources)


def _du_bytes(du: Snapshot | None, wanted: str | None) -> float | None:
    """Parents include their children, so only the outermost paths add up."""
    lines = [(dict(labels), value) for labels, value in values_of(du, "disk.path_bytes").items()]
    paths = {labels["path"]: value for labels, value in lines}
    if sum(labels["path"] == "." for labels, _ in lines) > 1:  # two such files were taken in two folders
        paths = {str(PurePosixPath(labels[ORIGIN], labels["path"])): value for labels, value in lines}
    if not paths or wanted in paths or "total" in paths:
        return paths.get(wanted or "", paths.get("total"))
    known = set(map(PurePosixPath, paths))
    return sum(value for path, value in paths.items() if known.isdisjoint(PurePosixPath(path).parents))


def _from_database(run: Run, series: Sequence[Series], drain_s: float) -> Use:
    """The sizes that the server reports. A query may repeat one size on every row, so each counts once."""
    pair, metric = run.pair("status"), run.engine.metric("db.size_bytes")
    sizes = (set(values_of(side, metric).values()) for side in (pair.before, pair.after))
    before, after = (sum(own) if own else None for own in sizes)
    if before or after:
        return Use(before, after, pair.sources)
    by_name = {dict(track.labels).get("datname"): track for track in series if track.metric == metric}
    uses = [_from_series(run, [series], drain_s) for series in by_name.values()]
    whole = [(before, after) for before, after, _ in uses if before is not None and after is not None]
    if not whole or len(whole) < sum(use.before_bytes is not None for use in uses):
        return Use()
    return Use(sum(ends[0] for ends in whole), sum(ends[1] for ends in whole), max(use.sources for use in uses))


def _from_table(run: Run) -> Use:
    sources = {cell.source for name, cell in run.cells.items() if name.startswith("disk_")}
    return Use(run.cell("disk_before_bytes"), run.cell("disk_after_bytes"), tuple(sorted(sources)))


def _from_series(run: Run, series: Sequence[Series], drain_s: float) -> Use:
    if run.started_s is None or run.ended_s is None or not run.load_span_s:
        return Use()
    for track in series:
        step_s = track.step_s or 0
        early = track.between(max(run.quiet_from_s, run.started_s - 2 * step_s), run.started_s)[-1:]
        before = early or track.between(run.started_s, run.load_span_s[0])[:1]
        after = track.between(run.ended_s, min(run.quiet_until_s, run.ended_s + drain_s))
        if before:
            return Use(before[0][1], max((value for _, value in after), default=None), (track.source,))
    return Use()


def _with_table(raw: Mapping[str, Use], table: Mapping[str, Use]) -> tuple[dict[str, Use], Disagreement | None]:
    pairs = [
        (run_id, ours, theirs)
        for run_id, use in raw.items()
        for ours, theirs in zip(use[:2], table[run_id][:2], strict=True)
        if isinstance(ours, float) and isinstance(theirs, float)
    ]
    if apart := [pair for pair in pairs if not isclose(pair[1], pair[2], rel_tol=AGREEMENT)]:
        run_id, ours, theirs = apart[0]
        runs = tuple(dict.fromkeys(pair[0] for pair in apart))
        return dict(raw), Disagreement(ours, theirs, runs, raw[run_id].sources + table[run_id].sources)
    filled = {
        run_id: Use(
            table[run_id].before_bytes if use.before_bytes is None else use.before_bytes,
            table[run_id].after_bytes if use.after_bytes is None else use.after_bytes,
            use.sources + table[run_id].sources,
        )
        for run_id, use in raw.items()
    }
    return filled if pairs else dict(raw), None
