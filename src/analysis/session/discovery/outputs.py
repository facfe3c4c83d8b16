"""Results that are outputs of one execution, whatever they are called, are one run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from analysis.readers.generators.generator import requests_in
from analysis.readers.generators.registry import (
    agree_exactly,
    agree_on_the_slowest,
    can_disagree,
    has_marks,
    same_execution,
)
from analysis.readers.sample import Reading
from analysis.session import names
from analysis.session.copies import repeats_requests
from analysis.session.discovery.owners import FoundRun, Owners

_HostsOf = Callable[[FoundRun, list[FoundRun]], Sequence[FoundRun]]
"""Given a run and all that are left, the others that it may be a part of."""


def _joined(runs: Iterable[FoundRun], guests: Iterable[FoundRun], hosts_of: _HostsOf) -> list[FoundRun]:
    """The runs, once each guest in turn has given its files to its host. One with several hosts stays a run."""
    kept = list(runs)
    for guest in guests:
        if len(hosts := hosts_of(guest, kept)) == 1:
            hosts[0].files += guest.files
            kept.remove(guest)
    return kept


def with_twins_joined(runs: Iterable[FoundRun]) -> list[FoundRun]:
    """Outputs in one folder that agree are one run, under the plainest of their names."""

    def twins(run: FoundRun, beside: list[FoundRun]) -> list[FoundRun]:
        found = _agreeing(run, beside[: beside.index(run)], same_execution)
        for closer in (agree_exactly, agree_on_the_slowest):
            found = _agreeing(run, found, closer) if len(found) > 1 else found
        return found

    by_home: dict[str, list[FoundRun]] = defaultdict(list)
    # Of a log's runs the last goes first, since its files replaced the others'.
    for run in sorted(runs, key=lambda run: (not run.stem, len(run.stem), -run.part_number, run.stem)):
        by_home[run.home].append(run)
    return [run for beside in by_home.values() for run in _joined(beside, beside, twins)]


def with_damaged_joined(runs: Sequence[FoundRun]) -> list[FoundRun]:
    """An empty `r3/orders.json` is part of the run beside it if `r1/orders.json` is part of r1."""
    sound = [run for run in runs if run.readings]
    owners = Owners(sound)
    usual = set().union(*(owners.patterns(run, run.files) for run in sound if len(run.files) > 1))

    def hosts(damaged: FoundRun, _: list[FoundRun]) -> list[FoundRun]:
        return [run for run in owners.of(damaged.files[0]) if usual & owners.patterns(run, damaged.files)]

    return _joined(runs, [run for run in runs if not run.readings], hosts)


def with_extracts_joined(runs: Sequence[FoundRun]) -> list[FoundRun]:
    """A log whose requests are all in another is of that one's run. Of two equal logs, the plainer name stays."""
    logged = sorted((run for run in runs if run.logs), key=_plainest_first)[::-1]
    logs = {run: run.logs for run in logged}

    def first_whole(run: FoundRun, kept: list[FoundRun]) -> list[FoundRun]:
        for other in (other for other in logged if other is not run):
            if all(any(repeats_requests(log, whole) for whole in logs[other]) for log in logs[run]) and other in kept:
                return [other]
        return []

    return _joined(runs, logged, first_whole)


def with_reports_joined(runs: Sequence[FoundRun]) -> list[FoundRun]:
    """A report that a tool made from a log is of the log's run, in whatever folder it was put."""
    logged = [run for run in runs if run.logs]
    reports = [run for run in runs if not run.logs and any(file.given_name != file.name for file in run.files)]
    consoles = [run for run in runs if not run.logs and run not in reports]

    def hosts(report: FoundRun, _: list[FoundRun]) -> list[FoundRun]:
        # With the log gone, a count is all that it shares with the console, so the names must agree too.
        namesakes = (run for run in consoles if names.words(names.stem(report.path)) == names.words(run.path))
        return _agreeing(report, logged, same_execution) or _agreeing(report, namesakes, _count_alike)

    def logs(console: FoundRun, _: list[FoundRun]) -> list[FoundRun]:
        return _agreeing(console, _agreeing(console, logged, same_execution), agree_on_the_slowest)

    # A tool's own log has no name but the tool's, and lies where the tool was started.
    return _joined(_joined(runs, reports, hosts), [run for run in consoles if not run.stem], logs)


def without_copies(runs: Sequence[FoundRun]) -> list[FoundRun]:
    """`latest/summary.json` that repeats a run is no run. Any other twin is the user's to settle."""
    kept = [run for run in runs if not run.is_named_as_a_copy]
    for run in sorted((run for run in runs if run.is_named_as_a_copy), key=lambda run: -len(run.files)):
        # A list of failures, empty or not, may well be the same in two runs.
        counted = [file.readings for file in run.files if any(map(has_marks, file.readings))]
        if not any(file.readings in counted for other in kept for file in other.files):
            kept.append(run)
    return [run for run in runs if run in kept]


def _agreeing(run: FoundRun, others: Iterable[FoundRun], agree: Callable[[Reading, Reading], bool]) -> list[FoundRun]:
    """Those that have an output which agrees with one of the run's. An execution writes each format once."""
    formats, readings = {file.format for file in run.files}, run.readings
    return [
        other
        for other in others
        if formats.isdisjoint(file.format for file in other.files)
        if any(agree(ours, theirs) for ours in readings for theirs in other.readings)
    ]


def _count_alike(one: Reading, other: Reading) -> bool:
    return not can_disagree(one, other) and requests_in(one) == requests_in(other) is not None


def _plainest_first(run: FoundRun) -> tuple[bool, bool, bool, int]:
    return any(log.is_part for log in run.logs), run.is_named_as_a_copy, not run.path, len(run.path)
