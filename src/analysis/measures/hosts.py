"""Who used the CPU and the memory during a run: each process and container, and the host that they share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, cast

from analysis.measures.cpu import Cpu, cpu_in
from analysis.measures.faults import Fault
from analysis.measures.process_roles import with_roles
from analysis.readers.system.usage import USAGE_METRICS, SubjectKind
from analysis.session.model import Run, Series


@dataclass(frozen=True)
class Host:
    """One machine. Its shares are means, of all its cores."""

    name: str
    """Empty where no file names it."""
    cores: float | None
    used_share: float | None
    peak_share: float | None
    steal_share: float | None
    """Wanted, and given to another guest of the hypervisor. Only the rest of `used_share + steal_share` was free."""
    peak_memory_share: float | None
    in_load: bool
    """False for the mean of a whole file that could not be placed in time."""
    sources: tuple[str, ...]


class CpuUsage(NamedTuple):
    consumers: tuple[Cpu, ...]
    """Processes and containers. Sampled ones come busiest first."""
    hosts: tuple[Host, ...]


class _Subject(NamedTuple):
    kind: SubjectKind
    name: str
    host: str


class _Samples:
    """One subject's values by quantity."""

    def __init__(self) -> None:
        self.values: dict[str, list[float]] = {}
        self.sources: set[str] = set()
        self.in_load = True

    def add(self, series: Series, values: list[float], in_load: bool) -> None:
        """Of two files that give one quantity, the first is heard."""
        quantity = series.metric.partition(".")[2]
        if values and quantity not in self.values:
            self.values[quantity] = values
            self.sources.add(series.source)
            self.in_load &= in_load

    def mean(self, quantity: str) -> float | None:
        return fmean(self.values[quantity]) if quantity in self.values else None

    def peak(self, quantity: str) -> float | None:
        return max(self.values.get(quantity, ()), default=None)


def usage_in(run: Run, faults: Sequence[Fault] = (), only_limit_cores: float | None = None) -> CpuUsage:
    """CPU and memory during the run's load. Samples of 50%, 100% and 150% are a mean of one core and a peak of 1.5."""
    sampled = _sampled(run)
    hosts = [_host(subject.name, samples) for subject, samples in sampled.items() if subject.kind == "host"]
    consumers = [
        _consumer(subject, samples, sampled)
        for subject, samples in sampled.items()
        if subject.kind != "host" and any(map(any, samples.values.values()))
    ]
    consumers.sort(key=lambda cpu: -(cpu.used_cores or 0))
    counted = list(cpu_in(run, faults, only_limit_cores))
    return CpuUsage(with_roles(list(_each_once(counted, consumers)), run), tuple(hosts))


def _each_once(counted: Sequence[Cpu], sampled: Sequence[Cpu]) -> Iterator[Cpu]:
    """A container that has counters too takes only its peaks from the samples."""
    by_name = {cpu.target: cpu for cpu in sampled if cpu.kind == "container"}
    for cpu in counted:
        if twin := by_name.get(cpu.target):
            cpu = replace(cpu, peak_cores=twin.peak_cores, peak_memory_bytes=twin.peak_memory_bytes)
        yield cpu
    names = {cpu.target for cpu in counted}
    yield from (cpu for cpu in sampled if cpu.kind != "container" or cpu.target not in names)


def _sampled(run: Run) -> dict[_Subject, _Samples]:
    placed = [series for series in run.series if series.metric in USAGE_METRICS and run.load_span_s]
    unplaced = [series for series in run.unplaced if series.metric in USAGE_METRICS]
    # vmstat does not name its host, which is the one that the other samplers name if there is just one.
    named = {host for series in (*placed, *unplaced) if (host := dict(series.labels).get("host"))}
    usual_host = named.pop() if len(named) == 1 else ""
    found: dict[_Subject, _Samples] = defaultdict(_Samples)
    for series in placed:
        if values := _during(series, *run.load_span_s or (0, 0)):
            found[_subject(series, usual_host)].add(series, values, in_load=True)
    for series in unplaced:
        values = [value for value in series.values if value is not None]
        found[_subject(series, usual_host)].add(series, values, in_load=False)
    return found


def _during(series: Series, start_s: float, end_s: float) -> list[float]:
    """A sample is the mean since the one before, so it counts if the middle of that interval is in the span."""
    half_s = (series.step_s or 0) / 2
    return [value for _, value in series.between(start_s + half_s, end_s + half_s)]


def _subject(series: Series, usual_host: str) -> _Subject:
    kind, labels = cast(SubjectKind, series.metric.partition(".")[0]), dict(series.labels)
    host = labels.get("host", usual_host)
    # A table's rows for the processes of one command are not added up, since each may have its own times.
    name = " ".join(filter(None, [labels.get(kind), labels.get("pid") or labels.get("PID")]))
    return _Subject(kind, host if kind == "host" else name, host)


def _consumer(subject: _Subject, samples: _Samples, others: Iterable[_Subject]) -> Cpu:
    on_several = any(other.name == subject.name and other.host != subject.host for other in others)
    name = subject.name or "unnamed"
    is_process = subject.kind == "process"
    return Cpu(
        target=f"{subject.host}/{name}" if on_several else name,
        used_cores=samples.mean("cpu_cores"),
        limit_cores=None,
        used_share=samples.mean("cpu_share"),
        throttled_share=None,
        in_load=samples.in_load,
        kind=subject.kind,
        peak_cores=samples.peak("cpu_cores"),
        busiest_cores=(samples.mean("busiest_cores") or samples.mean("cpu_cores")) if is_process else None,
        waiting_cores=samples.mean("cpu_wait_cores"),
        peak_memory_bytes=samples.peak("rss_bytes"),
        sources=tuple(sorted(samples.sources)),
    )


def _host(name: str, samples: _Samples) -> Host:
    return Host(
        name=name,
        cores=samples.peak("cores"),
        used_share=samples.mean("cpu_share"),
        peak_share=samples.peak("cpu_share"),
        steal_share=samples.mean("steal_share"),
        peak_memory_share=samples.peak("memory_share"),
        in_load=samples.in_load,
        sources=tuple(sorted(samples.sources)),
    )
