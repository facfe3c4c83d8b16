"""Can the measurement be believed? The environment, the load generator, the procedure and the exports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.methods.faults import Fault
from analysis.methods.finding import Chapter, Finding, about
from analysis.methods.load import same_rate
from analysis.methods.queues import Drain
from analysis.methods.run_load import EXIT_CODES, RunLoad
from analysis.methods.run_pool import RunPool
from analysis.methods.timeline import Mark, Span, marks_of, spans_of
from analysis.phrases import clock, counted, duration, listed, number, runs_named, sentence, span
from analysis.session.model import Series, Session


@dataclass(frozen=True, kw_only=True)
class TrustResult(Chapter):
    """`known` says whether the runs have a clock, and so a timeline."""

    spans: tuple[Span, ...]
    marks: tuple[Mark, ...]


def assess_trust(
    session: Session,
    loads: Sequence[RunLoad],
    pools: Sequence[RunPool],
    faults: Sequence[Fault],
    drains: Sequence[Drain],
) -> TrustResult:
    """Faults of the environment are kept apart from failures of the system, and deviations change no verdict."""
    spans = tuple(spans_of(session, loads, drains))
    gaps = [one for one in spans if one.kind == "gap"]
    deviations = [event for event in session.events if event.kind == "deviation"]
    findings = (
        *_about_faults(session, loads, faults),
        *(Finding(doubt.code, "warning", doubt.message, doubt.run, doubt.sources) for doubt in session.doubts),
        *_about_k6(session, loads, pools),
        *_about_procedure(session, loads, pools, gaps),
        *_about_exports(session, faults),
    )
    touched = [load.id for load in loads if load.faults]
    seen = [
        *([counted(len(faults), "fault") + " of the environment"] if faults else []),
        *([counted(len(gaps), "long silent gap")] if gaps else []),
        *([counted(len(deviations), "recorded deviation")] if deviations else []),
    ]
    if spans:
        length = duration(max(one.end_s for one in spans) - min(one.start_s for one in spans))
        title = f"The session took {length}, " + (f"with {listed(seen)}" if seen else "with no fault on record")
        effect = (
            f"; a fault touched the load of {runs_named(touched)}"
            if touched
            else "; no fault fell inside a load window"
            if faults
            else ""
        )
        answer = f"{title}{effect}."
    else:
        title = "The runs have no times"
        answer = "The runs have no times, so faults and gaps cannot be placed. Save when k6 starts and ends."
    return TrustResult(
        known=bool(spans),
        title=title,
        answer=answer,
        notes=tuple(f"{sentence(fault.description)}." for fault in faults[:6]),
        findings=findings,
        spans=spans,
        marks=tuple(sorted(marks_of(session, faults), key=lambda mark: mark.time_s)),
    )


def _about_faults(session: Session, loads: Sequence[RunLoad], faults: Sequence[Fault]) -> Iterator[Finding]:
    for run, load in zip(session.runs, loads, strict=True):
        if load.faults:
            fault = load.faults[0]
            where = "inside" if fault.place(run) == "inside" else "perhaps inside"
            message = (
                f"{sentence(fault.description)}, {where} the load window of run {run.id}. The run says nothing about "
                "the system's capacity: find the cause, warm up again and repeat it."
            )
            yield Finding("environment_fault", "error", message, run.id, fault.sources)
    for fault in faults:
        if fault.kind != "disk_full" and not any(
            load.faults for load in loads if fault in load.faults or fault.run == load.id
        ):
            advice = (
                "The system counts as cold until the next valid run."
                if fault.kind == "restart"
                else "No verdict changes."
            )
            message = f"{sentence(fault.description)}, outside every load window. {advice}"
            yield Finding("fault_between_runs", "info", message, fault.run, fault.sources)


def _about_k6(session: Session, loads: Sequence[RunLoad], pools: Sequence[RunPool]) -> Iterator[Finding]:
    starved: dict[str, float] = {}
    exits: dict[int, list[str]] = defaultdict(list)
    for run, load in zip(session.runs, loads, strict=True):
        used, limit = (run.k6.stat(metric, "max") if run.k6 else None for metric in ("vus", "vus_max"))
        if used and limit and used >= max(limit, run.k6.facts.get("max_vus", 0) if run.k6 else 0) and load.dropped:
            starved[run.id] = limit
        if run.exit_code and (run.exit_code != 99 or not load.faults):
            exits[run.exit_code].append(run.id)
    if starved:
        queueing = all(
            pool.saturated or load.faults for pool, load in zip(pools, loads, strict=True) if pool.id in starved
        )
        advice = (
            "The pool was saturated or the service down, so more VUs would only have queued."
            if queueing
            else "The drops may be the load generator's limit rather than the system's; `loadbook plan` sizes the VUs."
        )
        message = (
            f"k6 had all of its {span(starved.values())} VUs in use in {runs_named(starved)}, and dropped iterations. "
            f"{advice}"
        )
        yield about(list(starved), "out_of_vus", "info" if queueing else "warning", message)
    for code, ids in exits.items():
        message = f"k6 exited with {code} in {runs_named(ids)}: {EXIT_CODES.get(code, 'it failed or was killed')}."
        advice = "" if code == 99 else " Read its console output."
        yield about(ids, "k6_exit", "info" if code == 99 else "warning", message + advice)
    if empty := {load.id: one for load in loads for one in load.thresholds if "no samples" in one.reason}:
        message = (
            f"The threshold {next(iter(empty.values()))} had no samples in {runs_named(empty)}. k6 lets that pass; "
            "here it is unknown. Check the metric's name and tags, and that the script reaches it."
        )
        yield about(list(empty), "threshold_without_samples", "warning", message)


def _about_procedure(
    session: Session, loads: Sequence[RunLoad], pools: Sequence[RunPool], gaps: Sequence[Span]
) -> Iterator[Finding]:
    rules = session.manifest.rules
    if (warmups := sum(load.role == "warmup" for load in loads)) > rules.max_warmups:
        message = (
            f"The session had {counted(warmups, 'warm-up run')}, and the rules allow {rules.max_warmups}. Say so in "
            "the write-up."
        )
        yield Finding("too_many_warmups", "warning", message)
    measured = [(load, pool.size) for load, pool in zip(loads, pools, strict=True) if load.role == "measured"]
    retried: dict[str | None, list[str]] = defaultdict(list)
    for position, (load, size) in enumerate(measured):
        later = measured[position + 1 :] if load.verdict == "invalid" else ()
        if any((other.group, its_size) == (load.group, size) and same_rate(load, other) for other, its_size in later):
            retried[load.group].append(load.id)
    for ids in retried.values():
        if len(ids) > rules.max_retries:
            message = (
                f"The invalid {runs_named(ids)} were followed by another try, and the rules allow "
                f"{counted(rules.max_retries, 'retry', 'retries')}. Retrying until a run is valid flatters the "
                "result: report every attempt."
            )
            yield about(ids, "too_many_retries", "warning", message)
    for gap in gaps:
        message = (
            f"Nothing is on record for {duration(gap.end_s - gap.start_s)} after run {gap.run}, from "
            f"{clock(gap.start_s)}. Caches may have cooled, or a step may have hung: say what happened, and give "
            "every step a timeout."
        )
        yield Finding("silent_gap", "info", message, gap.run)
    noted = {note: load for load in loads for note in load.deviations}
    for note in dict.fromkeys(
        event.note or "A deviation was recorded." for event in session.events if event.kind == "deviation"
    ):
        touched = noted.get(note)
        beside = f" beside run {touched.id}, which stays {touched.verdict}" if touched else ""
        yield Finding("deviation", "info", f"A deviation is recorded{beside}: {note}", touched.id if touched else None)


def _about_exports(session: Session, faults: Sequence[Fault]) -> Iterator[Finding]:
    shortest_s = min((run.window.length_s for run in session.runs if run.window), default=None)
    wide = {
        source: sample.value
        for source, sample in session.loose
        if sample.metric == "query.rate_window_s"
        and isinstance(sample.value, float)
        and shortest_s
        and sample.value > shortest_s
    }
    if wide and shortest_s:
        message = (
            f"The rate window of {duration(max(wide.values()))} in {listed(wide, 3)} is longer than the load of "
            f"{duration(shortest_s)}, so its rates are flattened. Do not quote them; export the raw counters."
        )
        yield Finding("rate_window_too_long", "warning", message, None, tuple(wide))
    if stale := dict(_stale(session, faults)):
        series, how = next(iter(stale.items()))
        others = f", as do {len(stale) - 1} more series" if len(stale) > 1 else ""
        message = (
            f"In {series.source}, {series.metric} {how}{others}. It is stale there, not steady: check the scrape "
            "target."
        )
        yield about([], "stale_series", "warning", message, (one.source for one in stale))


def _stale(session: Session, faults: Sequence[Fault]) -> Iterator[tuple[Series, str]]:
    """Prometheus repeats a series' last sample for five minutes, and then drops the series."""
    ends_s: dict[str, float] = defaultdict(float)
    for series in session.series:
        ends_s[series.source] = max(ends_s[series.source], series.times_s[-1])
    restarts_s = [fault.latest_s for fault in faults if fault.kind == "restart" and fault.latest_s]
    for run in session.runs:
        if not run.load_span_s or any(fault.place(run) in ("inside", "maybe") for fault in faults):
            continue
        start_s, end_s = run.load_span_s
        for series in run.series:
            if series.metric in (
                "pool.hold_count",
                "mysql.status.questions",
                "mysql.status.uptime",
                "process.up",
            ):
                values = [value for _, value in series.between(start_s, end_s)]
                moved = len(set(series.values)) > 1
                if series.metric == "process.up" and values and not any(values):
                    yield series, f"says that the target was down throughout run {run.id}"
                elif series.metric != "process.up" and moved and len(values) > 3 and len(set(values[-4:])) == 1:
                    yield series, f"stands still at {number(values[-1])} during run {run.id}"
    last_load_s = max((run.load_span_s[1] for run in session.runs if run.load_span_s), default=0)
    for series in session.series:
        last_s, margin_s = series.times_s[-1], 3 * (series.step_s or 0)
        explained = any(abs(last_s - at_s) <= margin_s + 300 for at_s in restarts_s)
        if (
            margin_s
            and last_s + margin_s < min(ends_s[series.source], last_load_s)
            and not explained
            and "." in series.metric
        ):
            yield series, f"stops at {clock(last_s)} while the rest of the export goes on"
