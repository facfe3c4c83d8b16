"""What the disk's figures say, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.answers.disk.figures import MANY_RUNS, DiskResult, rounded_down
from analysis.answers.disk.what_if import Forecast, Reach
from analysis.phrases import counted, number, percent, sentence, size, span
from analysis.sections.disk.findings import findings
from analysis.sections.words import Words

_BASES = {"table": "a table", "database": "the size that the database reports", "series": "a series"}
"""df and du go by their own names."""
_NO_FORECAST = "A forecast needs the cost and the size of a run, and a recent reading of the disk."


def tell(disk: DiskResult) -> Words:
    """The answer, notes and findings."""
    return replace(_answer(disk), notes=tuple(_notes(disk)), findings=tuple(findings(disk)))


def tell_forecast(forecast: Forecast | None, words: Words) -> tuple[str, str]:
    """The title and the answer for a what-if."""
    if not forecast:
        return words.title, f"{_NO_FORECAST} {words.title}."

    def told(reach: Reach) -> str:
        _, low, mean, high, fit = reach
        bounds = f" ({size(low)} to {size(high)})" if low < high else ""
        room = f"room for {fit:,.1f}" if fit else "no room left"
        held = f", and {size(forecast.volume_bytes)} has {room}" if forecast.volume_bytes else ""
        return f"{size(mean)}{bounds}{held}"

    runs, fresh, onward = counted(forecast.runs, "full run"), forecast.fresh, forecast.onward
    answer = f"From the last reading, {runs} would take use to {told(onward)}."
    title = f"{counted(forecast.runs, 'more run')} would take use to {size(onward.mean_bytes)}"
    if forecast.volume_bytes:
        title += f", {'past' if forecast.overflows else 'within'} the volume's {size(forecast.volume_bytes)}"
    return title, f"{answer} On an emptied volume, a session of {runs} needs {told(fresh)}." if fresh else answer


def _answer(disk: DiskResult) -> Words:
    if not disk.bytes_per_order:
        if gap := disk.cost_gap:
            title = f"{sentence(disk.unit.one)}'s cost on disk is unknown"
            return Words(known=disk.known, title=title, answer=f"{sentence(gap.reason)}.")
        return Words(
            known=disk.known,
            title="Disk use is unknown",
            answer="Disk use was not measured.",
            todo="Save `df -k` of the database's volume before and after each run.",
            missing="disk readings",
        )
    cost = f"{sentence(disk.unit.one)} costs {number(disk.bytes_per_order)} bytes on disk"
    if disk.runs_that_fit is None or disk.orders_that_fit is None or not disk.usable_bytes:
        answer = f"That is {size(disk.bytes_per_run)} a run." if disk.bytes_per_run else "A run's size is unknown."
        need = "read the disk before the first run" if disk.usable_bytes else "set `disk.usable` or save `df -k`"
        return Words(known=disk.known, title=cost, answer=answer, todo=f"To learn how many runs fit, {need}.")
    orders = number(float(f"{disk.orders_that_fit:.3g}"))
    answer = f"{cost}, so its {size(disk.usable_bytes)} has room for about {orders} {disk.unit.plural}."
    return Words(known=disk.known, title=f"The volume holds {runs_held(disk.runs_that_fit)} full runs", answer=answer)


def runs_held(runs: float) -> str:
    """`5.7`, `454` or `over 3,000`."""
    held = number(rounded_down(runs), 2)
    return f"over {held}" if runs > MANY_RUNS else held


def _notes(disk: DiskResult) -> Iterator[str]:
    """The range, the parts of the cost, and the forecast."""
    engine, basis = disk.engine, disk.volume.basis
    if disk.bytes_per_order_range:
        fit = f", which would fit {span(disk.runs_that_fit_range, 2)} runs" if disk.runs_that_fit_range else ""
        yield f"Single runs cost {span(disk.bytes_per_order_range)} bytes {disk.unit.one}{fit}."
    elif disk.bytes_per_order:
        yield f"The cost rests on one run and has no range. {engine.name} grows its files in steps, so measure several."
    if basis and disk.fixed_bytes is not None:
        source = _BASES.get(basis, basis)
        yield f"{size(disk.fixed_bytes)} was in use before the first run. The readings come from {source}."
    if basis == "du" and disk.usable_bytes:
        yield "du sees the data directory alone. Anything else on the volume is counted only where df showed it."
    if engine.write_log.recycled and basis:
        counted_in = "is not in that size" if basis == "database" else "may be part of this growth"
        yield f"The {engine.write_log.short_name} {counted_in}. It levels off, but needs room of its own."
    if disk.binlog_share is not None:
        yield f"{sentence(engine.write_log.name)}s make up {percent(disk.binlog_share)} of the growth."
    if log := disk.log_files:
        yield (
            f"By {log.source}, {engine.write_log.name}s took {size(log.total_bytes)}, with {size(log.largest_bytes)} "
            f"in {log.largest} alone."
        )
    if share := disk.late_share:
        yield f"{percent(share)} of the growth came after a run's closing reading, and is counted with that run."
    elif disk.closed_runs == 1:
        yield "No reading shows what queues wrote after the load, so the cost may be too low."
    if disk.bytes_per_order_until_full:
        yield (
            f"The room ÷ the {disk.unit.plural} accepted up to and including {disk.filled_in_run} is "
            f"{number(disk.bytes_per_order_until_full)} bytes {disk.unit.one}: a lower bound, since writes had stopped."
        )
    if disk.opened_above_usable:
        yield "Later readings are above the usable size, so the volume must have been grown."
    if disk.fills_in_sight:
        extremes = disk.fills_in_run_range
        bounds = f" (run {span(extremes)} at the dearest and cheapest cost)" if extremes else ""
        yield f"Counting on from the last reading, the volume fills in run {disk.fills_in_run_number:,}{bounds}."
