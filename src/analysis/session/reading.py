"""Reading a session's files, with its scrapes parsed once and, where they are many, cut to the metrics in use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.readers import read_file
from analysis.readers.metrics.packing import Packer
from analysis.readers.metrics.unpacking import unpacked
from analysis.readers.sample import FileReading
from analysis.readers.vocabulary import is_used
from analysis.session.manifest.expression import split_metric
from analysis.session.manifest.keys import Manifest
from analysis.store.scrapes import ScrapeStore, can_be_kept, stamp_of

FEW_VALUES = 500_000
"""Scrapes that hold no more than this in all are read whole, and not kept. More would take many seconds to unpack."""


def read_files(paths: Sequence[Path], folder: Path, manifest: Manifest, derived: Path) -> list[FileReading]:
    """What each file holds. Scrapes keep the metrics that no figure uses only if they hold few values."""
    named = {*manifest.queues.backlog, *(split_metric(name)[0] for name in manifest.thresholds)}
    packer = Packer(lambda metric: metric in named or is_used(metric))
    store = ScrapeStore(derived, folder, [sorted(named), str(manifest.zone)])
    kept = store.load()
    stamps = [stamp_of(path) for path in paths]
    contents = [
        kept[stamp] if stamp in kept else read_file(path, manifest.zone, packer)
        for path, stamp in zip(paths, stamps, strict=True)
    ]
    scraped = sum(reading.packed.seen for content in contents for reading in content.readings if reading.packed)
    to_keep = {
        stamp: content for stamp, content in zip(stamps, contents, strict=True) if stamp and can_be_kept(content)
    }
    if scraped > FEW_VALUES and to_keep.keys() != kept.keys():
        store.save(to_keep)
    if scraped <= FEW_VALUES:
        whole = Packer()
        contents = [
            read_file(path, manifest.zone, whole) if _is_cut(content) else content
            for path, content in zip(paths, contents, strict=True)
        ]
    return [replace(content, readings=unpacked(content.readings)) for content in contents]


def _is_cut(content: FileReading) -> bool:
    return any(reading.packed and len(reading.packed.values) < reading.packed.seen for reading in content.readings)
