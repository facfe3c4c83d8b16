"""Trying every source before any load, and saying what the run will be able to answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from analysis import phrases
from analysis.capture.disk import Space, space_in
from analysis.capture.service import has_hold_time
from analysis.capture.sources import Probe, Sources
from analysis.capture.steps import StepOutcome, attempt
from analysis.errors import InputError


class Outlook(NamedTuple):
    """What the manifest and the earlier runs lead us to expect of this run."""

    orders: float | None = None
    bytes_per_order: float | None = None
    usable_bytes: float | None = None
    has_warmup: bool = False


@dataclass(frozen=True)
class Preflight:
    """The sources that work, and their answers, which are also the run's opening readings."""

    sources: Sources
    outcomes: Mapping[Probe, StepOutcome]
    left_out: tuple[str, ...]
    space: Space | None


def preflight(sources: Sources, timeout_s: float, volume: str | None = None) -> Preflight:
    """Raises InputError if a source that was asked for fails."""
    steps = {probe: probe.step for probe in sources.probes}
    steps |= {watch.probe: watch.check or watch.probe.step for watch in sources.watches}
    outcomes = dict(zip(steps, attempt(steps.values(), timeout_s), strict=True))
    failures = {probe: outcome.failure for probe, outcome in outcomes.items() if outcome.failure}
    if fatal := {probe.what: why for probe, why in failures.items() if not probe.needs}:
        # One cause, such as a wrong password, fails several steps.
        causes = {why: [what for what in fatal if fatal[what] == why] for why in fatal.values()}
        lines = "".join(f"\n  {phrases.listed(whats)}: {why}." for why, whats in causes.items())
        raise InputError(f"The run was not started, because a source failed. Fix it or leave it out.{lines}")
    working = replace(
        sources,
        database=[probe for probe in sources.database if probe not in failures],
        during_load=[watch for watch in sources.during_load if watch.probe not in failures],
    )
    left_out = (f"{probe.what}: left out, for want of {probe.needs} ({why})." for probe, why in failures.items())
    space = space_in(outcomes[sources.disk].text, volume) if sources.disk else None
    return Preflight(working, outcomes, tuple(left_out), space)


def describe(checked: Preflight, outlook: Outlook) -> Iterator[str]:
    """Which sources answer, and which answers the run would lack."""
    sources = checked.sources
    named = [*sources.scrapes, *sources.database[:1], sources.disk, sources.backlog and sources.backlog.probe]
    yield from (f"{probe.what}: ok." for probe in named if probe)
    yield from checked.left_out
    missing = list(_missing_answers(checked, outlook))
    yield from missing or ["Load, pool, warm-up and disk can all be answered."]


def disk_outlook(space: Space, outlook: Outlook) -> tuple[bool | None, str]:
    """Whether the disk will hold the run, and the sentence that says so."""
    limits = [space.available_bytes, outlook.usable_bytes and max(0, outlook.usable_bytes - space.used_bytes)]
    free_bytes = min((limit for limit in limits if limit is not None), default=None)
    if free_bytes is None:
        return None, "Whether the disk will hold the run is unknown: du gives no size. Use df, or set disk.usable."
    free = f"{phrases.size(free_bytes)} free"
    if free_bytes == 0:
        return False, "The disk is full, and will not hold the run. Free some space or grow the volume."
    if not outlook.orders:
        return None, f"The disk has {free}. Set load.rate and load.duration to learn whether that holds the run."
    if not outlook.bytes_per_order:
        each = phrases.size(free_bytes // outlook.orders)
        return None, f"The disk has {free}. It will hold the run if an iteration costs under {each}."
    needed_bytes = outlook.orders * outlook.bytes_per_order
    figures = f"it needs about {phrases.size(needed_bytes)} of the {free}"
    if needed_bytes > free_bytes:
        return False, f"The disk will not hold the run: {figures}. Press Ctrl-C, and free space or grow the volume."
    return True, f"The disk will hold the run: {figures}."


def _missing_answers(checked: Preflight, outlook: Outlook) -> Iterator[str]:
    if not checked.sources.scrapes:
        yield "The pool answer will be missing. Give --metrics URL, or use `loadbook pull` afterwards."
    elif blind := [probe.what for probe in checked.sources.scrapes if not has_hold_time(checked.outcomes[probe].text)]:
        yield (
            f"The pool answer will be missing. {phrases.listed(blind)}: no HikariCP usage timer. "
            "Turn on the pool's metrics, or send one request if the pool starts lazily."
        )
    if not outlook.has_warmup:
        yield "The warm-up answer will be missing. Record warm-up runs first, with --until-warm."
    if not checked.sources.disk and checked.sources.sizes_database:
        yield "The disk answer will lack the room that is left, and the disk may fill. Give --disk or --disk-command."
    elif not checked.sources.disk:
        yield "The disk answer will be missing, and the disk may fill. Give --disk or --disk-command."
