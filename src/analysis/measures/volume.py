"""The database's volume: its usable size, and its use before and after each run.

Readings of df, du, a table, a series and the server itself have different baselines, so a session uses one of them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isclose
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from analysis.errors import InputError
from analysis.gap import Gap
from analysis.measures.differences import values_of
from analysis.readers.sample import Labels
from analysis.session.evidence.tables import AGREEMENT
from analysis.session.model import ORIGIN, Run, Series, Session, Snapshot

_SHARED_VOLUME = 1.05
"""A file system's own records make df a few percent larger than du."""
_OTHER_WRITERS = 0.2
"""df and du are read at different moments, so their growth may differ by this much with one writer."""

Basis = Literal["df", "du", "table", "series", "database"]


class Use(NamedTuple):
    """Bytes in use at a run's opening and closing readings."""

    before_bytes: float | None = None
    after_bytes: float | None = None
    sources: tuple[str, ...] = ()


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
    names = {volume for _, volume, _ in _df_lines(session, "disk.used_bytes")}
    name = _choose_volume(session, names)
    series = tuple(
        series
        for series in session.series
        if series.metric == "disk.used_bytes" and dict(series.labels).get("volume", name) == name
    )
    runs, drain_s = session.runs, session.manifest.rules.max_drain_s
    candidates: dict[Basis, dict[str, Use]] = {
        "df": {run.id: _from_pair(run, "df", name) for run in runs},
        "du": {run.id: _from_pair(run, "du", session.manifest.disk.path) for run in runs},
        "table": {run.id: _from_table(run) for run in runs},
        "series": {run.id: _from_series(run, series, drain_s) for run in runs},
        "database": {run.id: _from_database(run, session.series, drain_s) for run in runs},
    }
    if session.engine.write_log.recycled and not session.manifest.disk.path:
        # df and du see a recycled log grow by whole files, until it levels off: that is no cost of an order.
        candidates = {"database": candidates.pop("database"), **candidates}
    if session.manifest.disk.path not in (None, name) and _runs_seen(candidates["du"].values())[0]:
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
        use = _with_the_rest_of_the_volume(
            use, [used for _, volume, used in _df_lines(session, "disk.used_bytes") if volume == name]
        )
    usable_bytes = session.manifest.disk.usable_bytes or _usable_bytes(session, name)
    unclear = tuple(sorted(names)) if name is None else ()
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
    df_bytes, du_bytes = sum(by_df[run] for run in both), sum(by_du[run] for run in both)
    if du_bytes <= 0 or isclose(df_bytes, du_bytes, rel_tol=_OTHER_WRITERS):
        return None
    return Disagreement(df_bytes, du_bytes, both, df[both[0]].sources + du[both[0]].sources)


def _with_the_rest_of_the_volume(uses: Mapping[str, Use], df_bytes: Sequence[float]) -> dict[str, Use]:
    """du sees one folder. Where df shows far more in use, the rest takes room too, and is added to every reading."""
    du_bytes = [value for use in uses.values() for value in (use.before_bytes, use.after_bytes) if value is not None]
    if not df_bytes or min(df_bytes) <= max(du_bytes) * _SHARED_VOLUME:
        return dict(uses)
    rest_bytes = min(df_bytes) - min(du_bytes)
    return {
        run_id: Use(
            use.before_bytes and use.before_bytes + rest_bytes,
            use.after_bytes and use.after_bytes + rest_bytes,
            use.sources,
        )
        for run_id, use in uses.items()
    }


def missing_reading(run: Run) -> Gap:
    """Why a run's growth is unknown."""
    damaged = [*run.pair("df").damaged.values(), *run.pair("du").damaged.values()]
    damaged += [gap for name, gap in run.cell_gaps.items() if name.startswith("disk_")]
    advice = "Save `df -k` or `du -sk` of the data directory before and after each run"
    return damaged[0] if damaged else Gap("absent", f"it lacks an opening or closing disk reading. {advice}")


def _df_lines(session: Session, metric: str) -> list[tuple[str, str, float]]:
    return [
        (source, sample.labels["volume"], sample.value)
        for source, sample in session.shared_samples
        if sample.metric == metric and "volume" in sample.labels and isinstance(sample.value, float)
    ]


def _choose_volume(session: Session, names: set[str]) -> str | None:
    """The one that holds `disk.path`, the only one, the one named for the database, or the only one that grew much."""
    if path := session.manifest.disk.path:
        holders = [name for name in names if name == path or PurePosixPath(path).is_relative_to(name)]
        listed_by_du = any(_on(run.pair("du").before, "disk.path_bytes", "path").get(path) for run in session.runs)
        if not holders and not listed_by_du and (names or any("du" in run.pairs for run in session.runs)):
            raise InputError(f"`disk.path` is {path!r}, which no df or du output lists. Copy it from one of them.")
        return max(holders, key=len, default=None)
    fitting = {name for name in names if re.search(session.engine.volume, name)} or names
    if len(fitting) == 1:
        return fitting.pop()
    swings = dict.fromkeys(fitting, 0.0)
    for name in fitting:
        readings = [value for _, volume, value in _df_lines(session, "disk.used_bytes") if volume == name]
        swings[name] = max(readings) - min(readings)
    grown = [name for name, swing in swings.items() if swing > 0.1 * max(swings.values())]
    return grown[0] if len(grown) == 1 else None


def _usable_bytes(session: Session, name: str | None) -> float | None:
    """Used + Available, as the session began: a volume is sometimes grown along the way."""
    used, available = (
        {source: value for source, volume, value in reversed(_df_lines(session, metric)) if volume == name}
        for metric in ("disk.used_bytes", "disk.available_bytes")
    )
    if len(used) == len(available) == 1:  # two exports of one volume
        return sum([*used.values(), *available.values()])
    return min((used[source] + available[source] for source in used.keys() & available.keys()), default=None)


def _on(snapshot: Snapshot | None, metric: str, label: str) -> dict[str, float]:
    def named(labels: Labels) -> str:
        return dict(labels).get(label, "")

    return {named(labels): value for labels, value in values_of(snapshot, metric).items()}


def available_bytes(snapshot: Snapshot | None, volume: Volume) -> float | None:
    """What df said was left."""
    return _on(snapshot, "disk.available_bytes", "volume").get(volume.name or "")


def _from_pair(run: Run, tool: str, name: str | None) -> Use:
    pair = run.pair("df" if tool == "df" else "du")
    before, after = (
        _on(side, "disk.used_bytes", "volume").get(name or "") if tool == "df" else _du_total(_du_paths(side), name)
        for side in (pair.before, pair.after)
    )
    return Use(before, after, pair.sources)


def _du_paths(snapshot: Snapshot | None) -> dict[str, float]:
    """Two files that both say `.` were taken in two folders."""
    lines = [(dict(labels), value) for labels, value in values_of(snapshot, "disk.path_bytes").items()]
    apart = sum(labels["path"] == "." for labels, _ in lines) > 1
    return {
        str(PurePosixPath(labels[ORIGIN], labels["path"])) if apart else labels["path"]: value
        for labels, value in lines
    }


def _du_total(paths: Mapping[str, float], wanted: str | None) -> float | None:
    """Parents include their children, so only the outermost paths add up."""
    if not paths or (wanted in paths or "total" in paths):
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
