"""From a session to its measurements."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from analysis.measures.agreement.law import Figures
from analysis.measures.agreement.laws import agreed, screened
from analysis.measures.alike import baseline_of, place
from analysis.measures.counters import born_in_export, measure_counters
from analysis.measures.database import measure_database
from analysis.measures.disk import measure_growth
from analysis.measures.drain import queues_of
from analysis.measures.factors import factors_of, pool_sizes
from analysis.measures.faults import Fault, find_faults
from analysis.measures.gauges import measure_gauges
from analysis.measures.load import judge_runs
from analysis.measures.pool import measure_pool
from analysis.measures.queues import slowest_drain
from analysis.measures.requests import measure_requests, prepare_requests
from analysis.measures.runs import Factor, MeasuredRun, Measurements
from analysis.measures.scripts import parted_by_requests
from analysis.measures.volume import read_volume
from analysis.measures.warmth import warmth_of_runs
from analysis.session.model import Session


def measure(session: Session) -> Measurements:
    """Each run's own figures first, and then what only the other runs can say of it."""
    session, screenings = screened(session)
    prepare_requests(session.runs)
    requested = {run.id: measure_requests(run) for run in session.runs}
    session = parted_by_requests(session, requested)
    volume = read_volume(session)
    faults, dismissed = find_faults(session, volume)
    loads = judge_runs(session, faults)
    cases = (
        Figures(session, run, load, *measure_pool(run, load, faults, {}), disk, volume, dismissed)
        for run, load, disk in zip(session.runs, loads, measure_growth(session, loads, volume, faults), strict=True)
    )
    pools, disks, checks = zip(*(agreed(case, faults, screenings) for case in cases), strict=True)
    born = set(born_in_export(session))
    runs = []
    for run, load, pool, disk in zip(session.runs, loads, pools, disks, strict=True):
        requests = requested[run.id]
        database, counters = measure_database(run, load, faults, requests), measure_counters(run, load, faults, born)
        saturation, queues = measure_gauges(session, run, pool, faults), queues_of(run)
        drain = slowest_drain(run, queues)
        runs.append(MeasuredRun(run, load, pool, disk, database, counters, saturation, queues, drain, requests))
    # Names are read once it is known which runs were cold, since a mishap's name is no setting.
    sizes = pool_sizes(runs)
    runs = _warmed(session, place(runs, [Factor("pool", "setting", sizes)] if sizes else []), faults)
    factors = tuple(factors_of(runs, session.manifest))
    runs = _warmed(session, place(runs, factors), faults)
    baseline = baseline_of(runs, session.manifest)
    return Measurements(session, faults, volume, tuple(runs), tuple(chain(*checks)), factors, baseline)


def _warmed(session: Session, runs: Sequence[MeasuredRun], faults: Sequence[Fault]) -> list[MeasuredRun]:
    warmths = warmth_of_runs(session, runs, faults)
    return [replace(run, warmth=warmth) for run, warmth in zip(runs, warmths, strict=True)]
