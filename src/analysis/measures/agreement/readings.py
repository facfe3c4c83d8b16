"""Laws about a run's opening and closing readings: whose they are, and when they were taken."""

from itertools import combinations
from math import inf, isclose, remainder

from analysis.measures.agreement.law import Breach, Evidence, Outcomes
from analysis.measures.differences import values_of
from analysis.measures.faults import SLACK_S
from analysis.phrases import clock, duration, listed
from analysis.readers.sample import Labels
from analysis.readers.topics import Family
from analysis.session.model import Run, Session, Snapshot

_SAME_START_S = 0.002
"""A process that tells its uptime knows its start to the millisecond."""
_ZONE_STEP_S = 900
"""Time zones differ by whole quarters of an hour."""
ITS_OWN = "Put the run's own files in their place"


def times_are_the_generators(case: Evidence) -> Outcomes:
    """The stated times leave room for the generator's whole run, and for its own clock where it has one."""
    run, stated = case.run, times_files(*case)
    if not (stated and run.report and run.started_s is not None and run.ended_s is not None):
        return
    own, length_s = run.report.times, run.ended_s - run.started_s
    said, results = listed(stated), listed(run.report.sources, 3)
    advice, sources = "Whatever is cut to the run by the clock may be wrong: correct its times", run.report.sources
    if own.started_s is not None and not case.session.zoneless:
        fits = run.started_s - SLACK_S <= own.started_s <= run.ended_s
        seen = f"{said} has it start at {clock(run.started_s)}, and {results} at {clock(own.started_s)}"
        yield None if fits else Breach(seen, advice, stated + sources)
    if own.duration_s:
        seen = f"{said} gives it {duration(length_s)}, and {results} {duration(own.duration_s)}"
        yield None if length_s + SLACK_S >= 0.9 * own.duration_s else Breach(seen, advice, stated + sources)


def closing_is_later(case: Evidence) -> Outcomes:
    """An uptime falls only in a restart. That changes the start time, or leaves an uptime shorter than the run."""
    run = case.run
    length_s = (run.report and run.report.times.duration_s) or (run.window.length_s if run.window else inf)
    for family, metric in uptimes(run).items():
        pair = run.pair(family)
        starts_s = both(run, family, "process.start_s")
        for labels, (opened_s, closed_s) in both(run, family, metric).items():
            if labels in starts_s:
                swapped = closed_s < opened_s and isclose(*starts_s[labels], rel_tol=0, abs_tol=_SAME_START_S)
            else:
                swapped = closed_s > length_s and 0.8 * length_s <= opened_s - closed_s <= 2 * length_s + 60
            if swapped and pair.before and pair.after:
                seen = (
                    f"by their uptimes, {named(pair.after)} is {duration(opened_s - closed_s)} older than "
                    f"{named(pair.before)}: the files' names look swapped"
                )
                yield Breach(seen, "Swap them back, or check that both are this run's", pair.sources, family)
                break
            yield None


def one_process(case: Evidence) -> Outcomes:
    """Another start time is a restart only if it falls after the opening scrape was taken."""
    pair = case.run.pair("scrape")
    opened_s, closed_s = _taken_s(pair.before), _taken_s(pair.after)
    for labels, (old_s, new_s) in both(case.run, "scrape", "process.start_s").items():
        if pair.before and pair.after and labels in opened_s and labels in closed_s:
            if abs(new_s - old_s) > _SAME_START_S and max(old_s, new_s) < min(opened_s[labels], closed_s[labels]):
                seen = (
                    f"{named(pair.before)} and {named(pair.after)} are of different processes, which started "
                    f"{duration(abs(new_s - old_s))} apart"
                )
                yield Breach(seen, "Scrape each replica directly, not through a load balancer", pair.sources, "scrape")
                return
            yield None


def replicas_differ(case: Evidence) -> Outcomes:
    """`r1-2-before.prom` may be r1's second replica, or the same process at another time. Its start time tells."""
    pair = case.run.pair("scrape")
    for side in filter(None, (pair.before, pair.after)):
        starts_s = [values_of(side, "process.start_s")[labels] for labels in _taken_s(side)]
        if any(abs(first_s - other) < _SAME_START_S / 4 for first_s, other in combinations(starts_s, 2)):
            seen = f"{named(side)} would count as replicas, but by their start time they show one process"
            yield Breach(seen, "Keep one pair of scrapes for each process", pair.sources, "scrape")
            return
        if len(starts_s) > 1:
            yield None


def scrapes_enclose_the_load(case: Evidence) -> Outcomes:
    """A process's start time and uptime add up to the moment of its scrape."""
    session, run = case
    pair, span_s = run.pair("scrape"), run.load_span_s
    if session.zoneless or not (span_s and (moments_s := _scraped_s(run))):
        return
    (opened_s, closed_s), (start_s, end_s) = moments_s, span_s
    # A window that was inferred is late by the length of a teardown.
    first_s = start_s if run.started_s is None or (run.window and run.window.basis == "samples") else run.started_s
    length_s = end_s - start_s
    intrudes = opened_s < min(run.quiet_from_s, first_s) - SLACK_S or closed_s > max(run.quiet_until_s, end_s) + SLACK_S
    encloses = opened_s <= start_s + SLACK_S and closed_s >= first_s + length_s - SLACK_S
    is_short = closed_s - opened_s < 0.9 * (run.load_s or 0) - 1
    if encloses and not intrudes and not is_short:
        yield None
        return
    stated = times_files(*case)
    seen = (
        f"by their own clocks {listed(pair.sources, 4)} date from {_between(opened_s, closed_s)}, but "
        f"{f'by {listed(stated)} ' if stated else ''}the load ran from {_between(start_s, end_s)}"
    )
    sources = pair.sources + stated
    if not is_short and _is_clock_offset(session, run):
        yield Breach(seen, "That looks like a clock or a zone that is off: check it before quoting a series", sources)
    elif not intrudes and opened_s < end_s and closed_s > start_s:
        yield Breach(seen, "Scrape right before and after the load, to count all of it", sources, voids="acquisitions")
    else:
        yield Breach(seen, f"{ITS_OWN}, or correct its times", sources, "scrape")


def _is_clock_offset(session: Session, run: Run) -> bool:
    """Whether its scrapes are off by what a zone can be, or by as much as those of every other run."""
    offsets_s = {
        other.id: moments_s[0] - other.started_s
        for other in session.runs
        if other.started_s is not None and (moments_s := _scraped_s(other))
    }
    if run.id not in offsets_s:
        return False
    own_s = offsets_s[run.id]
    by_zone = abs(own_s) > _ZONE_STEP_S * 3 and abs(remainder(own_s, _ZONE_STEP_S)) < SLACK_S
    return by_zone or (len(offsets_s) > 1 and all(abs(one_s - own_s) < SLACK_S for one_s in offsets_s.values()))


def uptimes(run: Run) -> dict[Family, str]:
    """The metric by which each kind of reading tells its age."""
    return {"scrape": "process.uptime_s", "status": run.engine.metric("db.uptime_s")}


def both(run: Run, family: Family, metric: str) -> dict[Labels, tuple[float, float]]:
    """The opening and closing values of the series that have both."""
    before, after = (values_of(side, metric) for side in (run.pair(family).before, run.pair(family).after))
    return {labels: (value, after[labels]) for labels, value in before.items() if labels in after}


def _taken_s(scrape: Snapshot | None) -> dict[Labels, float]:
    starts_s, uptimes_s = (values_of(scrape, metric) for metric in ("process.start_s", "process.uptime_s"))
    return {labels: start_s + uptimes_s[labels] for labels, start_s in starts_s.items() if labels in uptimes_s}


def _scraped_s(run: Run) -> tuple[float, float] | None:
    """When it was scraped. Of several replicas, those furthest from its times."""
    opened_s, closed_s = (_taken_s(side).values() for side in (run.pair("scrape").before, run.pair("scrape").after))
    if not (opened_s and closed_s and run.load_span_s):
        return None
    start_s, end_s = run.load_span_s
    return max(opened_s, key=lambda at_s: abs(at_s - start_s)), max(closed_s, key=lambda at_s: abs(at_s - end_s))


def times_files(session: Session, run: Run) -> tuple[str, ...]:
    """The files that state when the run began and ended."""
    own = (source for source in session.sources if source.run == run.id)
    return tuple(source.path for source in own if source.format in ("times", "timestamp"))


def named(side: Snapshot) -> str:
    return listed(side.sources, 3)


def _between(start_s: float, end_s: float) -> str:
    return f"{clock(start_s).removesuffix(' UTC')} to {clock(end_s)}"
