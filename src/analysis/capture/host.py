"""Sampling the processes of the machine that `record` runs on."""

import os
import time
from collections import defaultdict

import psutil

from analysis.readers.system.sysstat import process_name

PROCESS_COLUMNS = "process\tcpu_cores\tbusiest_cpu_cores\trss_bytes"
HOST_COLUMNS = "host_cpu_share\thost_cpu_steal_share\thost_memory_share"


class Processes:
    """Each sample is the CPU used since the one before, so the first has no rows."""

    def __init__(self) -> None:
        self._used_s: dict[psutil.Process, float] = {}
        self._at_s: float | None = None
        self._names: set[str] = set()

    def rows(self) -> str:
        """A row for each command that has used any CPU, with its processes added up."""
        earlier_s, self._used_s = self._used_s, {}
        earlier_at_s, self._at_s = self._at_s, time.monotonic()
        found: dict[str, list[tuple[float, int]]] = defaultdict(list)
        for process in psutil.process_iter(["name", "cmdline", "cpu_times", "memory_info"]):
            times, memory = process.info["cpu_times"], process.info["memory_info"]
            if times and memory and process.pid:  # on Windows, process 0 is the idle time
                self._used_s[process] = times.user + times.system
                found[_name(process)].append((self._used_s[process] - earlier_s.get(process, 0), memory.rss))
        if earlier_at_s is None:
            return ""
        self._names |= {name for name, own in found.items() if any(used_s for used_s, _ in own)}
        rows = []
        for name in sorted(self._names & found.keys()):
            cores = [used_s / (self._at_s - earlier_at_s) for used_s, _ in found[name]]
            rows.append(f"{name}\t{sum(cores):.4f}\t{max(cores):.4f}\t{sum(rss for _, rss in found[name])}\n")
        return "".join(rows)


def _name(process: psutil.Process) -> str:
    if process.pid == os.getpid():
        return "loadbook"
    # A kernel thread's name ends in its number and its task of the moment.
    program = (process.info["name"] or "unnamed").partition("/")[0].replace(" ", "-") or "unnamed"
    return process_name(" ".join([program, *(process.info["cmdline"] or [])[1:]])).replace('"', "")


class Machine:
    """As for processes, the first sample has no row."""

    def __init__(self) -> None:
        self._spent_s: dict[str, float] = {}

    def row(self) -> str:
        earlier_s, self._spent_s = self._spent_s, psutil.cpu_times()._asdict()
        # Linux counts a guest's time as user time too.
        grown_s = {key: self._spent_s[key] - spent_s for key, spent_s in earlier_s.items() if "guest" not in key}
        if not (total_s := sum(grown_s.values())):
            return ""
        idle, iowait, steal = (grown_s.get(key, 0) / total_s for key in ("idle", "iowait", "steal"))
        stolen = f"{steal:.4f}" if "steal" in grown_s else "-"
        return f"{max(0, 1 - idle - iowait - steal):.4f}\t{stolen}\t{psutil.virtual_memory().percent / 100:.4f}\n"
