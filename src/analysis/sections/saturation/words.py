"""The saturation chapter in sentences."""

from collections.abc import Collection, Iterator

from analysis.advised import Advised
from analysis.answers.saturation import CpuReading, SaturationResult
from analysis.finding import Finding, about
from analysis.phrases import counted, listed, percent, percent_span, runs_named, sentence, span
from analysis.sections.words import Words

_COLLECT = "Export the pool's active and pending gauges, and container CPU, for the session"


def tell(saturation: SaturationResult) -> Words:
    """The answer, notes and findings."""
    pool_title, about_pool = _about_pool(saturation)
    parts = [*filter(None, [about_pool]), *_about_cpu(saturation)]
    return Words(
        known=bool(parts),
        title=pool_title or (sentence(parts[0]) if parts else "Saturation is unknown"),
        answer=f"{sentence('; '.join(parts))}." if parts else Advised("Saturation was not measured.", f"{_COLLECT}."),
        notes=tuple(_notes(saturation)) if parts else (),
        findings=(*_pool_findings(saturation), *_cpu_findings(saturation)),
    )


def _about_pool(saturation: SaturationResult) -> tuple[str, str]:
    """A title and a clause, both empty without evidence."""
    rows = saturation.runs
    watched = [row.id for row in rows if row.waiting_threads is not None]
    if queued := saturation.queued_threads:
        named = f"all {len(rows)} runs" if len(queued) == len(rows) > 2 else runs_named(queued)
        title = f"Threads queued for a connection in {len(queued)} of {counted(len(watched), 'run')}"
        return title, f"on average {span(queued.values())} threads were waiting for a connection in {named}"
    if full := saturation.full_shares:
        return f"The pool was mostly full in {counted(len(full), 'run')}", _all_in_use(saturation, full)
    if watched:
        title = "No run had a lasting queue for a connection"
        return title, f"no lasting queue for a connection formed in {runs_named(watched)}"
    in_use = [row.active_mean for row in rows if row.active_mean is not None]
    clause = f"{span(in_use)} connections were in use on average" if in_use else ""
    return clause, clause


def _all_in_use(saturation: SaturationResult, runs: Collection[str]) -> str:
    shares = percent_span(saturation.full_shares[run] for run in runs)
    return f"every connection was in use in {shares} of the samples of {runs_named(runs)}"


def _where(reading: CpuReading) -> str:
    return f"({reading.target} in run {reading.run})"


def _about_cpu(saturation: SaturationResult) -> Iterator[str]:
    if used := saturation.used_share:
        yield f"CPU use reached {percent(used.peak.value)} of its limit {_where(used.peak)}"
    elif cores := saturation.used_cores:
        yield f"CPU use reached {counted(cores.peak.value, 'core')} {_where(cores.peak)}, with no limit on record"
    if throttled := saturation.throttled_share:
        share, where = throttled.peak.value, _where(throttled.peak)
        yield f"up to {percent(share)} of CPU periods were throttled {where}" if share else "no CPU was throttled"


def _notes(saturation: SaturationResult) -> Iterator[str]:
    samples = [row.gauge_samples for row in saturation.runs if row.gauge_samples]
    if saturation.sparse_gauges:
        yield f"The gauges have only {span(samples)} samples in a load window, so they can miss a short queue."
    if samples and not saturation.hold_known:
        yield "Gauges show that a pool was full, not why, nor what size would do. That takes the hold time."
    cpus = [cpu for row in saturation.runs for cpu in row.cpu]
    if not cpus and saturation.typed_cpu:
        typed = listed(f"{name} as {span(values)}" for name, values in saturation.typed_cpu.items())
        yield Advised(
            f"A table gives {typed}, with no limit to hold that against.",
            "Export the containers' CPU limits and throttling, to rule CPU out.",
        )
    elif not cpus:
        yield Advised(
            "No container's CPU use or throttling was found.", "Export CPU use and throttling, to rule CPU out."
        )
    elif not all(cpu.in_load for cpu in cpus):
        yield (
            Advised(
                f"Some CPU figures rest on readings from outside the load, so their mean includes {saturation.tool}'s "
                "setup or idle time, and may run low.",
                "Sample the CPU at least twice within each load.",
            )
        )


def _pool_findings(saturation: SaturationResult) -> Iterator[Finding]:
    full, queued = saturation.only_gauges_full, saturation.only_gauges_queued
    seen = [
        *([_all_in_use(saturation, full)] if full else []),
        *([f"threads were waiting for a connection in {runs_named(queued)}"] if queued else []),
    ]
    if seen:
        message = Advised(
            f"{sentence(listed(seen))}, so the pool was saturated.", "Measure hold time to learn its capacity."
        )
        yield about(full + queued, "pool_full", "warning", message)
    for run, sources in saturation.logged_timeouts.items():
        message = Advised(
            f"The log shows {counted(len(sources), 'request')} giving up on a connection in run {run}.",
            "Find what kept the pool's connections busy.",
        )
        yield about([run], "pool_timeouts_logged", "warning", message, sources)


def _cpu_findings(saturation: SaturationResult) -> Iterator[Finding]:
    for cpu, code, what in (
        (saturation.throttled_share, "cpu_throttled", "had up to {} of its CPU periods throttled"),
        (saturation.used_share, "cpu_at_limit", "used up to {} of its CPU limit"),
    ):
        if cpu and (over := cpu.over_limit):
            ids, targets = list(dict.fromkeys(one.run for one in over)), dict.fromkeys(one.target for one in over)
            who = f"{listed(targets, 3)} each" if len(targets) > 1 else listed(targets)
            message = Advised(
                f"In {runs_named(ids)}, {who} {what.format(percent(max(over).value))}.",
                "A thread that waits for CPU keeps its connection, so raise the limit before enlarging the pool.",
            )
            yield about(ids, code, "warning", message)
