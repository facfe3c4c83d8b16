"""The laws, and how they are applied: in order, each to what the earlier ones left standing."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.measures.agreement import environment, pool, readings, runs
from analysis.measures.agreement.law import Case, Check, Evidence, Figures, Law
from analysis.measures.disk import RunDisk
from analysis.measures.faults import Fault
from analysis.measures.pool import RunPool, measure_pool
from analysis.session.model import ReadingPair, Session

_CLOCK = "Scrapes with the process's start time and uptime"
OF_EVIDENCE = (
    Law("duplicate_result", "No two runs give the same result", "Two runs' results", runs.results_differ),
    Law("result_unpaired", "A result and the other files of its run go together", "Two runs",
        runs.results_meet_their_files),
    Law("runs_overlap", "One load runs at a time", "Two runs with times", runs.loads_take_turns),
    Law("times_disagree", "A run's stated times are its generator's", "A run's times and its length",
        readings.times_are_the_generators),
    Law("readings_swapped", "A closing reading is later than the opening one", "Readings with an uptime",
        readings.closing_is_later),
    Law("different_processes", "Both scrapes are of one process", _CLOCK, readings.one_process),
    Law("ambiguous_pairing", "Replicas are different processes", "Scrapes of several replicas",
        readings.replicas_differ),
    Law("readings_misplaced", "A scrape's own clock falls where its name says", f"{_CLOCK}, and the run's times",
        readings.scrapes_enclose_the_load),
    Law("readings_span_runs", "A run's readings enclose no other run", "Two runs with times and uptimes",
        runs.readings_span_one_run),
    Law("readings_out_of_order", "Uptimes and disk use rise from run to run", "Readings of two runs",
        runs.readings_rise),
    Law("duplicate_readings", "No two runs have the same readings", "Readings of two runs", runs.readings_differ),
    Law("results_swapped", "No run's counters match another's result instead", "Counters of two runs",
        runs.results_are_their_own),
)  # fmt: skip
OF_FIGURES = (
    Law("requests_disagree", "The service and the generator count the same requests", "The service's request timer",
        environment.same_requests),
    Law("pool_not_reached", "The load reached the pool", "The pool's usage timer", pool.load_reached_it),
    Law("connections_not_returned", "What is borrowed comes back", "The connections in use after the load",
        pool.connections_come_back),
    Law("counts_incomplete", "The actuator's counts cover the whole load", "The actuator's replies",
        pool.counts_are_whole),
    Law("scrapes_span_more", "A pool is at most 100% busy", "The pool's usage timer and size", pool.at_most_full),
    Law("hold_time_implausible", "A typed hold time fits the latency and the waiting", "A hold time from a table",
        pool.typed_hold_fits),
    Law("pools_share_a_name", "Each data source has a pool of its own", "The data sources' sizes",
        pool.one_pool_a_name),
    Law("disk_unit_unlikely", "A database takes megabytes, and a write more than a few bytes", "Disk readings",
        environment.disk_is_in_bytes),
    Law("times_out_of_order", "The runs' times are in the order of their disk use",
        "Three runs with times and disk readings", runs.times_follow_the_disk),
    Law("fault_elsewhere", "A fault shows in what it is charged to", "A restart or a full table",
        environment.faults_show),
)  # fmt: skip


def screened(session: Session) -> tuple[Session, list[Check]]:
    """The session without the readings that break a law, and every check that was made."""
    runs, checks = [], []
    for run in session.runs:
        left = run
        for law in OF_EVIDENCE:
            checks.append(_check(law, Evidence(session, left)))
            for breach in checks[-1].breaches:
                if breach.strikes:
                    left = replace(left, pairs={**left.pairs, breach.strikes: ReadingPair(damaged={"": breach.gap})})
        runs.append(left)
    return replace(session, runs=tuple(runs)), checks


def agreed(
    case: Figures, faults: Sequence[Fault], earlier: Sequence[Check]
) -> tuple[RunPool, RunDisk, tuple[Check, ...]]:
    """A run's pool and disk without the figures that break a law, and all of its checks."""
    checks = [check for check in earlier if check.run == case.run.id]
    case = _without_what_is_void(case, checks, faults)
    for law in OF_FIGURES:
        checks.append(_check(law, case))
        if checks[-1].breaches:
            case = _without_what_is_void(case, checks, faults)
    return case.pool, case.disk, tuple(checks)


def _without_what_is_void(case: Figures, checks: Sequence[Check], faults: Sequence[Fault]) -> Figures:
    void = {breach.voids: breach.gap for check in checks for breach in check.breaches if breach.voids}
    if gap := void.get("order_cost"):
        disk = replace(case.disk, bytes_per_order=None, gaps={**case.disk.gaps, "bytes_per_order": gap})
        case = case._replace(disk=disk)
    if of_the_pool := {figure: gap for figure, gap in void.items() if figure != "order_cost"}:
        row, usage = measure_pool(case.run, case.load, faults, of_the_pool)
        case = case._replace(pool=row, usage=usage)
    return case


def _check(law: Law[Case], case: Case) -> Check:
    outcomes = list(law.examine(case))
    breaches = tuple(filter(None, outcomes))
    return Check(law, case.run.id, "broken" if breaches else "held" if outcomes else "untested", breaches)
