"""Reading a session's files, with its scrapes parsed once and, past what memory holds, cut to the metrics in use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.readers import read_file
from analysis.readers.metrics.conventions import family_of, is_an_exporters, sense_of
from analysis.readers.metrics.packing import Packer
from analysis.readers.metrics.unpacking import unpacked
from analysis.readers.parsing import limits
from analysis.readers.sample import FileReading
from analysis.readers.vocabulary import is_used
from analysis.session import names
from analysis.session.manifest.expression import split_metric
from analysis.session.manifest.keys import Manifest
from analysis.session.scrape_files import as_logs
from analysis.store.scrapes import ScrapeStore, can_be_kept, stamp_of

FEW_VALUES = 500_000
"""Scrapes that hold no more than this in all are read whole, and not kept. More would take many seconds to unpack."""


def read_files(paths: Sequence[Path], folder: Path, manifest: Manifest, derived: Path) -> list[FileReading]:
    """What each file holds. Opening and closing scrapes keep the metrics that no figure uses only if they are few."""
    named = {*manifest.queues.backlog, *manifest.metrics, *(split_metric(name)[0] for name in manifest.thresholds)}

    def is_wanted(metric: str) -> bool:
        is_named = metric in named or family_of(metric) in named
        return is_named or is_used(metric) or bool(sense_of(metric)) or is_an_exporters(metric)

    whole, in_use = Packer(), Packer(is_wanted)
    store = ScrapeStore(derived, folder, [sorted(named), str(manifest.zone)])
    kept = store.load()
    stamps = [stamp_of(path) for path in paths]
    contents, scraped = [], 0
    for path, stamp in zip(paths, stamps, strict=True):
        is_cut = scraped > limits.SCRAPED_VALUES or names.phase(path.name)
        content = kept[stamp] if stamp in kept else read_file(path, manifest.zone, in_use if is_cut else whole)
        if limits.SCRAPED_UNIT in content.reason and not is_cut:
            content = read_file(path, manifest.zone, in_use)
        contents.append(content)
        scraped += sum(reading.packed.seen for reading in content.readings if reading.packed)
    to_keep = {
        stamp: content for stamp, content in zip(stamps, contents, strict=True) if stamp and can_be_kept(content)
    }
    if scraped > FEW_VALUES and to_keep.keys() != kept.keys():
        store.save(to_keep)
    if scraped <= FEW_VALUES:
        contents = [
            read_file(path, manifest.zone, whole) if _is_cut(content) else content
            for path, content in zip(paths, contents, strict=True)
        ]
    joined = as_logs(dict(zip(paths, contents, strict=True)), manifest.zone)
    return [replace(content, readings=unpacked(content.readings)) for content in joined.values()]


def _is_cut(content: FileReading) -> bool:
    return any(reading.packed and len(reading.packed.values) < reading.packed.seen for reading in content.readings)
