"""Each threshold of the walk, from just below and just above. The light step runs at 10 a second, the heavy at 100."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from analysis.answers.bottleneck.case import Case
from analysis.answers.bottleneck.diagnosis import diagnose
from analysis.measures.resources.processors import Processors
from analysis.measures.resources.resource import Resource
from analysis.measures.resources.usage import Usage

RUN = SimpleNamespace(pool=SimpleNamespace(stuck=False, saturated=False))


def step(per_s, *, hold=20, wait=0, rest=0, outside=0, think=0, pool=0.1, queue=0, cpu=0.1, gc=0.0, **more):
    """Times are in ms, and `pool`, `cpu`, `gc`, `loop` and `host` are shares of use."""
    rows = [Resource("pool", hold, 4, pool, queue), Resource("service_cpu", 5, 1, cpu), Resource("gc", 0, 1, gc)]
    rows += [Resource(name, None, 1, more.pop(key)) for key, name in SHARES.items() if key in more]
    rows += [Resource(name, more.pop(key)) for key, name in TIMES.items() if key in more]
    server = hold + wait + rest + sum(row.ms_per_iteration for row in rows if row.resource == "dependency")
    return Usage(
        of=RUN,
        step=None,
        per_s=per_s,
        requests=1,
        iteration_ms=server + outside + think,
        client_ms=server + outside,
        server_ms=server,
        acquire_ms=wait,
        idle_ms=None,
        most_hold_ms=None,
        processors=Processors(**more),
        resources={row.resource: row for row in rows},
    )


SHARES = {"loop": "event_loop", "host": "host_cpu"}
TIMES = {"locks": "database_locks", "statements": "database_statements", "calls": "dependency"}
QUEUED = {"pool": 1, "queue": 9, "wait": 300}
SLOW = {"rest": 200}
LOCKED = QUEUED | {"hold": 120, "locks": 100}
STARVED = SLOW | {"host": 1, "main_user": "other"}
# The rest of the light step and of the heavy one, then the figure, and a value on each side with its cause.
# A question mark is a cause that is not confirmed.
EDGES = [
    ({}, QUEUED, "hold", (24.9, "pool"), (25.1, "unknown?")),
    ({}, QUEUED, "pool", (0.74, "pool?"), (0.76, "pool")),
    ({}, QUEUED | {"queue": 0}, "pool", (0.89, "pool?"), (0.91, "pool")),
    ({}, QUEUED | {"queue": 0}, "pool", (0.49, "unknown?"), (0.51, "pool?")),
    ({}, QUEUED | {"pool": 0.8}, "queue", (0.99, "pool?"), (1.01, "pool")),
    ({"pool": 0.76}, QUEUED, "pool", (0.94, "pool?"), (0.96, "pool")),
    ({}, QUEUED, "cpu", (0.94, "pool"), (0.96, "service_cpu")),
    ({}, LOCKED, "locks", (49, "unknown?"), (51, "database_locks")),
    ({}, QUEUED | {"locks": 9}, "hold", (29.9, "database_locks?"), (30.1, "database_locks")),
    ({}, LOCKED, "cpu", (0.89, "database_locks"), (0.91, "service_cpu")),
    ({}, LOCKED, "gc", (0.49, "database_locks"), (0.51, "gc")),
    ({}, LOCKED, "throttled_share", (0.49, "database_locks"), (0.51, "service_cpu")),
    ({}, SLOW, "gc", (0.14, "unknown?"), (0.16, "gc?")),
    ({}, QUEUED | {"pool": 0.6}, "gc", (0.29, "pool?"), (0.31, "gc?")),
    ({}, SLOW, "cpu", (0.64, "unknown?"), (0.66, "service_cpu?")),
    ({}, SLOW, "cpu", (0.79, "service_cpu?"), (0.81, "service_cpu")),
    ({}, SLOW, "running_cores", (0.79, "unknown?"), (0.81, "service_cpu?")),
    ({}, SLOW, "running_cores", (1.05, "service_cpu?"), (1.06, "unknown?")),
    ({}, SLOW, "throttled_share", (0.24, "unknown?"), (0.26, "service_cpu?")),
    ({}, SLOW | {"host": 0.3}, "loop", (0.79, "event_loop?"), (0.81, "event_loop")),
    ({}, SLOW | {"host": 0.3, "loop": 1}, "cpu", (0.49, "event_loop"), (0.51, "service_cpu")),
    ({}, SLOW | {"loop": 1}, "host", (0.89, "event_loop"), (0.91, "event_loop?")),
    ({}, STARVED, "host", (0.89, "unknown?"), (0.91, "host_cpu?")),
    ({}, STARVED | {"cpu": 0.95, "running_cores": 0.47}, "waiting_cores", (0.46, "service_cpu"), (0.48, "host_cpu")),
    ({}, {"outside": 200, "main_user": "generator"}, "host", (0.89, "request_threads?"), (0.91, "load_generator")),
    ({}, {"rest": 100}, "outside", (99, "unknown?"), (101, "request_threads?")),
    ({}, {}, "rest", (4.9, "load_generator"), (5.1, "unknown?")),
    ({"think": 980}, {"think": 980}, "rest", (199, "load_generator?"), (201, "unknown?")),
    ({"calls": 100}, {"rest": 20}, "calls", (124, "unknown?"), (126, "dependency?")),
    ({"calls": 100}, {}, "calls", (149, "dependency?"), (151, "dependency")),
]


@pytest.mark.parametrize(("light", "heavy", "figure", "below", "above"), EDGES)
def test_each_side_of_a_threshold(light, heavy, figure, below, above):
    for value, expected in (below, above):
        broke = step(100, **heavy | {figure: value})
        cause = diagnose(Case(broke, step(10, **light), broke, dropped=True, slow=True))
        assert cause.resource + ("" if cause.confirmed else "?") == expected, value


@pytest.mark.parametrize(("hold", "resource"), [(8.9, "unknown"), (9.1, "pool")])
def test_an_untimed_wait_beside_a_steady_hold_is_suspected_once_a_connection_is_always_in_use(hold, resource):
    def seen_by_the_database(usage):
        rows = {name: row for name, row in usage.resources.items() if name != "pool"}
        return replace(usage, resources=rows, idle_ms=hold, acquire_ms=None)

    light, heavy = map(seen_by_the_database, (step(10, hold=hold), step(100, hold=hold, wait=300)))
    assert diagnose(Case(heavy, light, heavy, dropped=True, slow=True))[:2] == (resource, False)


@pytest.mark.parametrize(("sent_all", "resource"), [(False, "load_generator"), (True, "unknown")])
def test_a_generator_that_dropped_nothing_is_not_blamed(sent_all, resource):
    heavy = step(100)
    assert diagnose(Case(heavy, step(10), heavy, dropped=True, slow=True, sent_all=sent_all)).resource == resource
