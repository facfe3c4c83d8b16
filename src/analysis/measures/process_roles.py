"""Whose each process or container is: the service's, a database's, the load generator's or another's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from analysis.measures.cpu import Cpu
from analysis.readers.system.programs import ProcessRole, is_a_runtime, role_named
from analysis.session.model import Run

_MIN_SHARE_OF_BUSIEST = 0.05
"""A process that does less than this of what the busiest unknown one does is no rival for being the service."""


def with_roles(consumers: Sequence[Cpu], run: Run) -> tuple[Cpu, ...]:
    """By the manifest, else by a well-known name. The service is found among the rest, or left unknown."""
    stated = {cpu.target: _stated(cpu.target, run) for cpu in consumers}
    project = _project([cpu.target for cpu in consumers if cpu.kind == "container"])
    roles = {name: role or role_named(name.rpartition("/")[2].removeprefix(project)) for name, role in stated.items()}
    rest = [cpu for cpu in consumers if not roles[cpu.target] and (cpu.kind != "table" or is_a_runtime(cpu.target))]
    if "service" in stated.values():
        roles |= dict.fromkeys((cpu.target for cpu in rest), "other")
    else:
        roles |= dict.fromkeys((cpu.target for cpu in _of_the_service(rest)), "service")
    return tuple(replace(cpu, role=roles[cpu.target]) for cpu in consumers)


def _stated(name: str, run: Run) -> ProcessRole | None:
    names = (name, name.rpartition("/")[2])
    patterns = run.process_roles.items()
    return next((role for pattern, role in patterns if any(fnmatchcase(own, pattern) for own in names)), None)


def _project(containers: Sequence[str]) -> str:
    """What Compose puts before every container's name, which says nothing of any one: `k6-demo-`."""
    shared = re.fullmatch(r"(\S+[_-])[a-z]\S*[_-]\d+(?: \1[a-z]\S*[_-]\d+)+", " ".join(containers))
    return shared[1] if shared else ""


def _of_the_service(unknown: Sequence[Cpu]) -> list[Cpu]:
    """Every container. Of a host's processes, the only one at work, or the busiest if it alone is a runtime."""
    processes = [cpu for cpu in unknown if cpu.kind == "process"]
    least_cores = _MIN_SHARE_OF_BUSIEST * max((cpu.used_cores or 0 for cpu in processes), default=0)
    at_work = [cpu for cpu in processes if (cpu.used_cores or 0) >= least_cores]
    containers = [cpu for cpu in unknown if cpu.kind != "process"]
    for likely in (at_work, [cpu for cpu in at_work if is_a_runtime(cpu.target)]):
        if len({cpu.target.rpartition("/")[2] for cpu in likely}) == 1 and at_work[0] in likely:
            return containers + likely
    return containers
