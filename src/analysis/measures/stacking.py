"""The runs of several files or folders as one list."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from analysis.formulas.dated_names import commit_in, numbers_in
from analysis.measures.nights import series_of
from analysis.measures.records import Record


class Source(NamedTuple):
    """The runs of one file or folder."""

    path: Path
    session: str
    records: Sequence[Record]


def stacked(sources: Sequence[Source]) -> list[Record]:
    """The runs of all, under ids that tell them apart. A source of one night lends that night its own name."""
    records: dict[str, Record] = {}
    for source, label in zip(sources, _labels(sources), strict=True):
        name = label if numbers_in(label) else f"{label}/{source.session}"
        own = [run for run in source.records if run.role == "measured"]
        is_one_night = len(own) == 1 or not any(nights[-1].sitting for nights in series_of(own))
        for at, run in enumerate(own):
            if is_one_night:
                marks = {"id": f"{label}/{run.id}" if at else label, "name": name, "saved_in": label}
                run = run.model_copy(update=marks | {"commit": run.commit or commit_in(name)})
            # A later result of a growing folder holds the earlier nights again.
            is_other = run.id in records and records[run.id].load != run.load
            key = f"{label}/{run.id}" if is_other else run.id
            records[key] = run.model_copy(update={"id": key, "saved_in": label}) if is_other else run
    return list(records.values())


def _labels(sources: Sequence[Source]) -> list[str]:
    """Each path less the folders and the file's name that all share."""
    if len(sources) == 1:
        return [sources[0].session]
    parts = [Path(os.path.abspath(source.path)).parts for source in sources]  # noqa: PTH100 (links keep their names)
    parts = [(*own[:-1], own[-1].removesuffix(".json")) for own in parts]
    parts = [own[:-1] if own[-1] == "result" else own for own in parts]
    start = len(os.path.commonprefix([own[:-1] for own in parts]))  # noqa: RUF071 (tuples, not paths)
    end = len(os.path.commonprefix([own[:start:-1] for own in parts]))  # noqa: RUF071
    return ["/".join(own[start : len(own) - end]) for own in parts]
