"""Laws about a run's pool: its timer against its gauges, its size, and what the generator saw."""

from analysis.measures.agreement.law import Breach, Figures, Outcomes
from analysis.measures.counts import refused_share
from analysis.measures.differences import values_of, watched_span_s
from analysis.measures.failures import ALL_FAILED
from analysis.measures.growth import series_for, setting
from analysis.measures.pool_usage import Stuck
from analysis.phrases import counted, duration, listed, number
from analysis.readers.metrics.pools import ACTUATOR
from analysis.session.evidence.pools import its_pool, pool_key
from analysis.session.model import Run, Snapshot, instance_of, tool_in

_OVERREACH, _TAIL_S = 1.2, 3  # requests still queued when the load ends go on for a little while
_KEPT_BUSY = 0.8
"""Holds that ended explain a full pool if they fill this much of it. The rest allows for the window's edges."""
_ENDING_S = 5
_REGISTRY_STEP_S = 60
"""The usual step of a registry that resets its counts."""
_ROUND_TRIP_MS = 0.1
"""A query over a socket takes longer than this, so a shorter hold is likely in the wrong unit."""
_NEARLY_IDLE = 0.02
"""No lasting queue forms for a pool that is this idle."""
_LONGEST_HOLD_ITERATIONS = 10  # background work may hold a connection for longer than a request takes


def load_reached_it(case: Figures) -> Outcomes:
    """Where every request failed before the pool, the holds are only those of pollers and health checks."""
    if (lent := case.usage.total("pool.hold_count")) is None or case.load.iterations is None:
        return
    refused = refused_share(case.run, case.load)
    if refused is not None and refused > ALL_FAILED and lent < case.load.iterations / 2:
        seen = f"the load failed before it reached the pool, which lent only {counted(lent, 'connection')}"
        yield Breach(seen, "Find why the requests failed, and repeat it", case.usage.sources, voids="hold_time")
    else:
        yield None


def connections_come_back(case: Figures) -> Outcomes:
    """A hold is timed when it ends, so connections that leak or hang leave only the quick holds in the timer."""
    run, pool, usage = case.run, case.pool, case.usage
    held_ms, (held, sources) = usage.total("pool.hold_ms_sum"), _out_after(run)
    if held is None or held_ms is None or not (pool.size and run.load_s):
        return
    # Some generators quit with requests under way. After a rising load, only its end says how many those may be.
    busy = max(held_ms / 1000 / run.load_s, _busy_at_the_end(run))
    pending = _total(run, run.pair("scrape").after, "pool.pending")
    if pending or pool.timeouts:
        # A pool drops idle connections that do not answer, so only a few may be out. Then the waiting gives it away:
        # it goes on, or it took longer than the timed holds could have kept the whole pool busy.
        starved = (pending and pool.timeouts) or (pool.acquire_ms and held_ms < pool.size * pool.acquire_ms)
        stuck = held and (pool.size <= 2 * held or starved) and busy < _KEPT_BUSY * pool.size
    else:
        stuck = held > 2 * busy + 2 and pool.size <= 4 * held and not _came_back_later(case, held)
    if not stuck:
        yield None
        return
    out = f"{number(held)} of {number(pool.size)} connections had not come back"
    yield Breach(
        f"{out} by {listed(sources, 2)}, although the holds that ended kept only {number(busy, 2)} in use",
        "Quote no headroom. Look for a leak, a lock or a database that stopped answering",
        usage.sources + sources,
        voids="hold_time",
        reason=f"{out}, and {run.pool_kind.name} times only holds that end",
        kind=Stuck,
    )


def counts_are_whole(case: Figures) -> Outcomes:
    """Behind a step registry the actuator gives the last step's counts, which pass for few acquisitions an order."""
    asked = {source.path for source in case.session.sources if source.format == ACTUATOR}
    lent, accepted, length_s = case.usage.total("pool.hold_count"), case.load.accepted, case.load.window_s
    if not (lent and accepted and length_s and asked.issuperset(case.usage.sources)):
        return
    if length_s > _REGISTRY_STEP_S and lent < 0.9 * accepted:
        seen = (
            f"{listed(case.usage.sources, 3)} count {counted(lent, 'acquisition')} against "
            f"{tool_in([case.run])}'s {number(accepted)} accepted, as if they covered only a registry's last step"
        )
        advice = "Utilisation and demand are unknown: scrape /actuator/prometheus, whose counts never reset"
        yield Breach(seen, advice, case.usage.sources, voids="acquisitions")
    else:
        yield None


def at_most_full(case: Figures) -> Outcomes:
    """N connections have N seconds between them in each second of the load."""
    held_ms, size, load_s = case.usage.total("pool.hold_ms_sum"), case.pool.size, case.run.load_s
    if held_ms is None or not (size and load_s):
        return
    if held_ms / 1000 > _OVERREACH * size * (load_s + _TAIL_S):
        seen = (
            f"{listed(case.usage.sources, 4)} hold {duration(held_ms / 1000)} of connection time, more than a pool of "
            f"{size} has in a load of {duration(load_s)}, so they span other work too: the hold time is a blend, and "
            "demand is unknown"
        )
        advice = f"Scrape right before and after {tool_in([case.run])}, and check `load.duration`"
        yield Breach(seen, advice, case.usage.sources, voids="acquisitions")
    else:
        yield None


def typed_hold_fits(case: Figures) -> Outcomes:
    """A column in another unit is off by a thousand, which no other figure of the run bears out."""
    pool, report = case.pool, case.run.report
    if pool.hold_source != "table" or not pool.hold_ms:
        return
    per_s = pool.acquisitions_per_s or case.load.accepted_per_s
    busy = per_s * pool.hold_ms / 1000 / pool.size if per_s and pool.size else None
    iteration_ms = report.iteration_time.mean_ms if report else None
    if busy is not None and busy < _NEARLY_IDLE and pool.waiting_threads and pool.waiting_threads >= 1:
        against = "would leave the pool idle, yet threads were waiting for it"
    elif busy is not None and busy > (2 if pool.acquisitions_per_s else 10):
        against = f"would take many more connections than the pool's {pool.size}"
    elif report and iteration_ms and pool.hold_ms > _LONGEST_HOLD_ITERATIONS * iteration_ms:
        against = f"is far longer than a whole {report.unit} in {listed(report.sources, 2)}"
    elif pool.hold_ms < _ROUND_TRIP_MS:
        against = "is shorter than a round trip to a database"
    else:
        yield None
        return
    advice = "Give the column its unit under `tables` in the manifest, as in `hold_ms: {column: NAME, unit: s}`"
    seen = f"the hold time in {listed(pool.sources)}, read as milliseconds, {against}"
    yield Breach(seen, advice, pool.sources, voids="hold_time")


def one_pool_a_name(case: Figures) -> Outcomes:
    """Pools of one name share their timers, while the size is only the first one's."""
    run = case.run
    services = {service for service, _ in run.pool_keys}
    data_sources, pools = setting(run, "data_source.size"), setting(run, "pool.size")
    for process in {instance_of(labels) for labels in data_sources if pool_key(labels)[0] in services}:
        sizes, shown = (
            [size for labels, size in found.items() if instance_of(labels) == process and size > 0]
            for found in (data_sources, pools)
        )
        if 0 < len(shown) < len(sizes) and case.pool.hold_ms:
            seen = (
                f"{listed(case.pool.sources, 2)} show data sources of {listed(map(number, sizes))} connections, but "
                f"only {counted(len(shown), 'pool')}. If two pools share a name, their holds are added up, and the "
                "utilisation and headroom are neither one's"
            )
            yield Breach(seen, "Give each pool a name of its own, and repeat the run", case.pool.sources)
            return
        yield None


def _total(run: Run, scrape: Snapshot | None, metric: str) -> float | None:
    own = [value for labels, value in values_of(scrape, metric).items() if its_pool(run)(labels)]
    return sum(own) if own else None


def _busy_at_the_end(run: Run) -> float:
    """The connections that timed holds kept in use in the load's last seconds, as far as any series shows."""
    busy, end_s = 0.0, watched_span_s(run)[1]
    for series in series_for(run, "pool.hold_ms_sum", its_pool(run)):
        if len(points := series.between(end_s - max(_ENDING_S, 2 * (series.step_s or 0)), end_s)) > 1:
            (from_s, opening_ms), (to_s, closing_ms) = points[0], points[-1]
            busy += max(0, closing_ms - opening_ms) / 1000 / (to_s - from_s)
    return busy


def _out_after(run: Run) -> tuple[float | None, tuple[str, ...]]:
    """The connections in use at the closing scrape, else the fewest that a series shows until the next run."""
    closing = run.pair("scrape").after
    if closing or not run.load_span_s:
        return _total(run, closing, "pool.active"), closing.sources if closing else ()
    series = series_for(run, "pool.active", its_pool(run))
    later = [track.between(run.load_span_s[1], run.quiet_until_s) for track in series]
    # A range query repeats the latest scrape, so the first points may still be of the load.
    if not later or any(len(points) < 3 for points in later):
        return None, ()
    fewest = sum(min(value for _, value in points) for points in later)
    return fewest, tuple(dict.fromkeys(track.source for track in series))


def _came_back_later(case: Figures, held: float) -> bool:
    """Whether the same process had most of them back by the next run, as after a queue has drained."""
    ids = [run.id for run in case.session.runs]
    closing = case.run.pair("scrape").after
    for following in case.session.runs[ids.index(case.run.id) + 1 :][:1]:
        opening = following.pair("scrape").before
        still = _total(following, opening, "pool.active")
        same = values_of(opening, "process.start_s") == values_of(closing, "process.start_s")
        return same and still is not None and still < held / 2
    return False
