"""What the disk's figures say, in sentences."""

from collections.abc import Iterator

from analysis.advised import Advised
from analysis.answers.disk.figures import MANY_RUNS, DiskResult, rounded_down
from analysis.answers.disk.what_if import Forecast, Reach
from analysis.phrases import counted, number, percent, sentence, size, span
from analysis.sections.disk.findings import findings
from analysis.sections.words import Words

_BASES = {
    "df": "df",
    "du": "du",
    "table": "a table",
    "database": "the size that the database reports",
    "series": "a series",
    None: "nowhere",
}
_NO_FORECAST = "A forecast needs the cost and the size of a run, and a recent reading of the disk."


def tell(disk: DiskResult) -> Words:
    """The answer, notes and findings."""
    title, answer = _answer(disk)
    return Words(
        known=disk.known, title=title, answer=answer, notes=tuple(_notes(disk)), findings=tuple(findings(disk))
    )


def tell_forecast(forecast: Forecast | None, words: Words) -> tuple[str, str]:
    """The title and the answer for a what-if."""
    if not forecast:
        return words.title, f"{_NO_FORECAST} {words.answer}"

    def told(reach: Reach) -> str:
        _, low, mean, high, fit = reach
        bounds = f" ({size(low)} to {size(high)})" if low < high else ""
        room = f"room for {fit:,.1f}" if fit else "no room left"
        return (
            size(mean) + bounds + (f", and {size(forecast.volume_bytes)} has {room}" if forecast.volume_bytes else "")
        )

    runs, fresh, onward = counted(forecast.runs, "full run"), forecast.fresh, forecast.onward
    answer = f"From the last reading, {runs} would take use to {told(onward)}."
    title = f"{counted(forecast.runs, 'more run')} would take use to {size(onward.mean_bytes)}"
    if forecast.volume_bytes:
        title += f", {'past' if forecast.overflows else 'within'} the volume's {size(forecast.volume_bytes)}"
    return title, f"{answer} On an emptied volume, a session of {runs} needs {told(fresh)}." if fresh else answer


def _answer(disk: DiskResult) -> tuple[str, str]:
    """The figure's title, and the answer in a sentence."""
    filled = f"; it filled in {disk.filled_in_run}" if disk.filled_in_run else ""
    if not disk.bytes_per_order:
        if gap := disk.cost_gap:
            unknown = f"{sentence(disk.unit.one)}'s cost on disk is unknown"
            return unknown, f"{unknown}: {gap.reason}."
        return "Disk use is unknown", (
            Advised(
                f"Disk use was not measured{filled.replace('; it', ', but the volume')}.",
                "Save `df -k` of the database's volume before and after each run.",
            )
        )
    cost = f"{sentence(disk.unit.one)} costs {number(disk.bytes_per_order)} bytes on disk"
    if disk.runs_that_fit is None or disk.orders_that_fit is None or not disk.usable_bytes:
        per_run = f", or {size(disk.bytes_per_run)} a run" if disk.bytes_per_run else ""
        need = "read the disk before the first run" if disk.usable_bytes else "set `disk.usable` or save `df -k`"
        return cost, Advised(f"{cost}{per_run}.", f"To learn how many runs fit, {need}.")
    orders = number(float(f"{disk.orders_that_fit:.3g}"))
    runs = runs_held(disk.runs_that_fit)
    holds = f"the {size(disk.usable_bytes)} volume holds about {orders} {disk.unit.plural}, or {runs} full runs"
    title = f"The volume holds {runs} full runs"
    return title + filled.replace("; it", ", and"), f"{cost}, so {holds}{filled}."


def runs_held(runs: float) -> str:
    """`5.7`, `454` or `over 3,000`."""
    return "over " * (runs > MANY_RUNS) + number(rounded_down(runs), 2)


def _notes(disk: DiskResult) -> Iterator[str]:
    """The range, the parts of the cost, and the forecast."""
    engine, basis = disk.engine, disk.volume.basis
    if disk.bytes_per_order_range and len(set(map(number, disk.bytes_per_order_range))) == 1:
        yield f"Every run cost the same for each {disk.unit}."
    elif disk.bytes_per_order_range:
        fit = f", which would fit {span(disk.runs_that_fit_range, 2)} runs" if disk.runs_that_fit_range else ""
        yield (
            f"Single runs cost {span(disk.bytes_per_order_range)} bytes {disk.unit.one}{fit}. Some scatter is usual, "
            f"since {engine.name} grows its files in steps."
        )
    elif disk.bytes_per_order:
        yield Advised(
            "The cost rests on one run and has no range.",
            f"{engine.name} grows its files in steps, so measure several runs.",
        )
    if disk.fixed_bytes is not None:
        yield f"{size(disk.fixed_bytes)} was in use before the first run. The readings come from {_BASES[basis]}."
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
    elif len(disk.closed_runs) == 1:
        yield "No reading shows what queues wrote after the load, so the cost may be too low."
    if disk.bytes_per_order_until_full:
        yield (
            f"The room ÷ the {disk.unit.plural} accepted up to and including {disk.filled_in_run} is "
            f"{number(disk.bytes_per_order_until_full)} bytes {disk.unit.one}: a lower bound, since writes had stopped."
        )
    if disk.opened_above_usable:
        yield "Later readings are above the usable size, so the volume must have been grown."
    if disk.fills_in_sight:
        bounds = (
            f" (run {span(disk.fills_in_run_range or ())} at the dearest and cheapest cost)"
            if len(set(disk.fills_in_run_range or ())) > 1
            else ""
        )
        yield (
            f"Counting on from the last reading, the volume fills in run {disk.fills_in_run_number:,}{bounds}; this "
            f"session had {len(disk.runs)}."
        )
