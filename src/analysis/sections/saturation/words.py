"""The saturation chapter in sentences."""

from collections.abc import Collection, Iterator

from analysis.answers.saturation import CpuReading, SaturationResult
from analysis.finding import Finding, about
from analysis.phrases import counted, listed, percent, percent_span, runs_named, sentence, size, span
from analysis.sections.words import Words


def tell(saturation: SaturationResult) -> Words:
    """The queue for a connection and the busiest CPU. A CPU at its limit comes first."""
    pool, cpus = [*_about_pool(saturation)], [*_about_cpu(saturation)]
    findings = (*_pool_findings(saturation), *_cpu_findings(saturation))
    if not (clauses := pool + cpus):
        return Words(
            known=False,
            title="Saturation is unknown",
            answer="Saturation was not measured.",
            todo="Export the pool's active and pending gauges, and container CPU, for the session.",
            missing="the pool's gauges and CPU use",
            findings=findings,
        )
    title = "The pool's queue and the CPUs" if pool else "CPU and memory"
    if saturation.cpu_at_limit:
        title = "A CPU was at its limit"
    elif saturation.queued_threads:
        title = f"Requests queued for a connection in {counted(len(saturation.queued_threads), 'run')}"
    answer = f"{sentence('; '.join(clauses))}."
    return Words(known=True, title=title, answer=answer, notes=tuple(_notes(saturation)), findings=findings)


def _about_pool(saturation: SaturationResult) -> Iterator[str]:
    if queued := saturation.queued_threads:
        yield f"on average {span(queued.values())} requests were waiting for a connection in {runs_named(queued)}"
    elif saturation.full_shares:
        yield _all_in_use(saturation, saturation.full_shares)
    elif watched := [run.id for run in saturation.runs if run.waiting_threads is not None]:
        yield f"no lasting queue for a connection formed in {runs_named(watched)}"
    elif in_use := [run.active_mean for run in saturation.runs if run.active_mean is not None]:
        yield f"{span(in_use)} connections were in use on average"


def _all_in_use(saturation: SaturationResult, runs: Collection[str]) -> str:
    shares = percent_span(saturation.full_shares[run] for run in runs)
    return f"every connection was in use in {shares} of the samples of {runs_named(runs)}"


def _where(reading: CpuReading) -> str:
    return f"({reading.target} in run {reading.run})"


def _about_cpu(saturation: SaturationResult) -> Iterator[str]:
    if used := saturation.used_share:
        yield f"CPU use reached {percent(used.peak.value)} of its limit {_where(used.peak)}"
    elif cores := saturation.used_cores:
        yield f"mean CPU use reached {counted(cores.peak.value, 'core')} {_where(cores.peak)}, with no limit on record"
    if throttled := saturation.throttled_share:
        share, where = throttled.peak.value, _where(throttled.peak)
        yield f"up to {percent(share)} of CPU periods were throttled {where}" if share else "no CPU was throttled"
    if not saturation.costs.empty:
        yield f"a request cost the service {span(saturation.heaviest_costs['ms_per_request'], 2)} ms of CPU"
    if (peak_bytes := saturation.costs["peak_memory_bytes"].max()) > 0:
        yield f"the service's memory peaked at {size(peak_bytes)}"
    elif (memory := saturation.peak_memory_bytes) and memory.peak.value:
        yield f"memory peaked at {size(memory.peak.value)} {_where(memory.peak)}"
    if shares := [host.used_share for run in saturation.runs for host in run.hosts if host.used_share is not None]:
        yield f"the host's CPU was {percent_span(shares)} busy"


def _notes(saturation: SaturationResult) -> Iterator[str]:
    samples = [row.gauge_samples for row in saturation.runs if row.gauge_samples]
    if saturation.sparse_gauges:
        yield f"The gauges have only {span(samples)} samples in a load window, so they can miss a short queue."
    if not all(cpu.in_load for run in saturation.runs for cpu in run.cpu):
        yield "Some CPU figures rest on readings from outside the load, so they include idle time and may run low."
    if any(row.cpu.kind == "process" and row.cpu.busiest_cores != row.cpu.used_cores for row in saturation.consumers):
        yield "The processes of one command are added up, so memory that they share is counted for each."


def _pool_findings(saturation: SaturationResult) -> Iterator[Finding]:
    full, queued = saturation.only_gauges_full, saturation.only_gauges_queued
    seen = [_all_in_use(saturation, full)] if full else []
    if queued:
        seen.append(f"threads were waiting for a connection in {runs_named(queued)}")
    if seen:
        fact = f"{sentence(listed(seen))}, so the pool was saturated."
        todo = "Measure hold time to learn its capacity."
        yield about(full + queued, "pool_full", "warning", fact, todo=todo)
    for run, sources in saturation.logged_timeouts.items():
        fact = f"The log shows {counted(len(sources), 'request')} giving up on a connection in run {run}."
        todo = "Find what kept the pool's connections busy."
        yield about([run], "pool_timeouts_logged", "warning", fact, sources, todo=todo)


def _cpu_findings(saturation: SaturationResult) -> Iterator[Finding]:
    for cpu, code, what in (
        (saturation.throttled_share, "cpu_throttled", "had up to {} of its CPU periods throttled"),
        (saturation.used_share, "cpu_at_limit", "used up to {} of its CPU limit"),
    ):
        if cpu and (over := cpu.over_limit):
            ids, targets = (
                list(dict.fromkeys(reading.run for reading in over)),
                dict.fromkeys(reading.target for reading in over),
            )
            who = f"{listed(targets, 3)} each" if len(targets) > 1 else listed(targets)
            fact = f"In {runs_named(ids)}, {who} {what.format(percent(max(over).value))}."
            todo = "Raise the CPU limit, or profile what uses it."
            yield about(ids, code, "warning", fact, todo=todo)
