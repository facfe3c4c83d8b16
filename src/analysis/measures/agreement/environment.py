"""Laws about what surrounds the pool: the service's requests, the disk, and faults."""

from analysis.measures.agreement.law import Breach, Figures, Outcomes
from analysis.measures.growth import Counters, Growth, growth
from analysis.measures.probes import is_probe
from analysis.phrases import counted, listed, number, size
from analysis.readers.sample import Labels
from analysis.readers.vocabulary import known_as
from analysis.session.evidence.pools import pool_key

_SERVED = known_as("http_server_requests_seconds_count") or "http_server_requests_seconds_count"
_OTHER_TRAFFIC, _PROBES = 1.25, 50
"""Redirects and retries may add a quarter to what was sent, and health checks a few dozen requests."""
_SMALLEST_DATABASE_BYTES = 2**20
"""Even an empty database is larger, so a smaller figure is likely in another unit."""
_SMALLEST_WRITE_BYTES = 100
"""A row with its index and log entries takes more than this."""


def same_requests(case: Figures) -> Outcomes:
    """The service's count is the generator's, less those that failed on the way, plus a few probes."""
    run, report = case.run, case.run.report
    services = {service for service, _ in run.pool_keys}

    def is_of_the_load(labels: Labels) -> bool:
        return not is_probe(labels) and (not services or pool_key(labels)[0] in services)

    grown = growth(run, case.load.faults, Counters([_SERVED], keep=is_of_the_load))
    if not (isinstance(grown, Growth) and grown.whole and report and (sent := report.requests.total)):
        return
    served = sum(grown.amounts[_SERVED].values())
    seen = (
        f"the service counts {counted(served, 'request')} in {listed(grown.sources, 2)}, and {report.tool} "
        f"{number(sent)} in {listed(report.sources, 2)}"
    )
    sources = grown.sources + report.sources
    if served > _OTHER_TRAFFIC * sent + _PROBES:
        advice = "Other traffic is in the service's figures: check that the files are of one run"
        yield Breach(seen, advice, sources)
    elif served * _OTHER_TRAFFIC + _PROBES < sent - (report.requests.failed or 0):
        advice = "The service's figures cover only that part of the load: scrape every replica"
        yield Breach(seen, advice, sources, severity="info")
    else:
        yield None


def disk_is_in_bytes(case: Figures) -> Outcomes:
    """A table's KiB or MiB, read as bytes, give a tiny database in which a write costs next to nothing."""
    disk, usable = case.disk, case.volume.usable_bytes
    if not disk.bytes_per_order or disk.before_bytes is None:
        return
    is_tiny = disk.before_bytes < max(_SMALLEST_DATABASE_BYTES, usable / 1000 if usable else 0)
    if case.volume.basis in ("table", "series") and is_tiny and disk.bytes_per_order < _SMALLEST_WRITE_BYTES:
        volume = f" on a volume of {size(usable)}" if usable else ""
        seen = f"the disk use in {listed(disk.sources)} is too small{volume} to be in bytes, so its unit is missing"
        advice = "Give it under `tables` in the manifest, as in `disk_before_bytes: {column: NAME, unit: MiB}`"
        yield Breach(seen, advice, disk.sources, voids="order_cost")
    else:
        yield None


def faults_show(case: Figures) -> Outcomes:
    """Another service's restart, or a full table on a disk with room, is not held against the run."""
    yield from (None for _ in case.load.faults)
    advice = "It is not held against the run. If the load depended on it, record a fault under `events`"
    touching = [fault for fault in case.dismissed if fault.place(case.run) in ("inside", "maybe")]
    for fault in {fault.kind: fault for fault in reversed(touching)}.values():
        if fault.kind == "disk_full":
            against = f"{listed(case.disk.sources, 2) or 'the disk readings'} show room, so it met a limit of its own"
        else:
            against = "it is neither the database's nor one that reports a pool"
        seen = f"{listed(fault.sources, 2)} says that {fault.description}, but {against}"
        yield Breach(seen, advice, fault.sources, severity="info")
