"""A session's tables as Parquet, each with its format version and the digests of its sources."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analysis.errors import InputError
from analysis.store.atomic import locked, replacing

FORMAT = 1
_REVISION = 3
"""Raised when a table or a column is added, so that earlier tables are rebuilt. They can still be read."""
_CHECKSUM = ".checksum"
_GROUP_ROWS = 100_000

Rows: TypeAlias = Sequence[Mapping[str, Any]] | pd.DataFrame | pa.RecordBatchReader


def write_tables(
    folder: Path, tables: Mapping[str, Callable[[], Rows]], digest: str, sources: Mapping[str, str]
) -> None:
    """Write each table that is missing, damaged or made from other evidence. `sources` maps files to digests."""
    stamp = {
        "format": FORMAT,
        "revision": _REVISION,
        "loadbook": version("loadbook"),
        "digest": digest,
        "sources": dict(sources),
    }
    with locked(folder):
        paths = {folder / f"{name}.parquet": rows for name, rows in tables.items()}
        for path in [path for path in paths if read_stamp(path) != stamp]:
            with replacing(path) as partial:
                _write(partial, paths[path](), stamp)
        if not tables_are_current(folder, digest):
            with replacing(folder / _CHECKSUM) as partial:
                partial.write_bytes(_checksum(folder.glob("*.parquet"), digest))


def _write(path: Path, rows: Rows, stamp: Mapping[str, Any]) -> None:
    if isinstance(rows, pd.DataFrame):
        rows = pa.Table.from_pandas(rows, preserve_index=False).to_reader()
    batches = pa.Table.from_pylist(list(rows)).to_reader() if isinstance(rows, Sequence) else rows
    schema = batches.schema.with_metadata({"loadbook": json.dumps(stamp)})
    with (
        path.open("wb") as sink,
        pq.ParquetWriter(sink, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        group, length = [], 0
        for batch in batches:
            group.append(batch)
            length += len(batch)
            if length >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group, length = [], 0
        writer.write_table(pa.Table.from_batches(group, schema))


def tables_are_current(folder: Path, digest: str) -> bool:
    """Whether the tables are as they were written for this digest."""
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder.glob("*.parquet"), digest)
    except OSError:
        return False


def read_stamp(path: Path) -> dict[str, Any] | None:
    """Where a table came from, or None if it is missing or damaged."""
    try:
        with path.open("rb") as source:
            table = pq.ParquetFile(source, page_checksum_verification=True)
            for group in range(table.num_row_groups):
                table.read_row_group(group, use_threads=False)
        if b"loadbook" not in (table.schema_arrow.metadata or {}):
            raise InputError(f"{path} is not a table that Loadbook wrote, so it was left alone. Move it elsewhere.")
        stamp = dict(json.loads(table.schema_arrow.metadata[b"loadbook"]))
        newer = stamp["format"] > FORMAT
    except (OSError, pa.ArrowException, KeyError, TypeError, ValueError):
        return None
    if newer:
        raise InputError(
            f"{path} is in format {stamp['format']}, and this Loadbook reads format {FORMAT}. "
            f"Upgrade Loadbook, or delete {path.parent}: it is rebuilt from the session's files."
        )
    return stamp


def _checksum(paths: Iterable[Path], digest: str) -> bytes:
    contents = {path.name: sha256(path.read_bytes()).hexdigest() for path in paths}
    return sha256(
        json.dumps([FORMAT, _REVISION, version("loadbook"), digest, contents], sort_keys=True).encode()
    ).digest()
