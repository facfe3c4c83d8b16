"""What is worth knowing about the volume, and what to do."""

from collections.abc import Iterator

from analysis.answers.disk.figures import DiskResult, Filling
from analysis.finding import Finding, about
from analysis.measures.volume import Volume
from analysis.phrases import listed, number, runs_named, sentence, size

_SIZE_IT = "Size the next volume with `loadbook plan`."


def findings(disk: DiskResult) -> Iterator[Finding]:
    """A volume that filled or is about to, use that did not grow under writes, and readings that disagree."""
    usable = disk.usable_bytes
    if disk.filling:
        yield _filled(disk.filling, disk.filled_in_run)
    elif disk.filled_in_run and usable:
        fact = (
            f"Disk use passed the usable {size(usable)} in or after run {disk.filled_in_run}, so either "
            "the volume filled then or `disk.usable` is too low."
        )
        yield Finding("disk_filled", "warning", fact, disk.filled_in_run, todo=_SIZE_IT)
    elif disk.nearly_full:
        fact = f"At this cost the volume fills in run {disk.fills_in_run_number}, and {len(disk.runs)} are done."
        todo = f"Grow it or purge the {disk.engine.write_log.name}s before running more."
        yield Finding("disk_nearly_full", "warning", fact, todo=todo)
    if disk.fixed_bytes and usable and disk.runs[0] in disk.opened_above_usable:
        fact = f"{size(disk.fixed_bytes)} was in use before the first run, more than the usable {size(usable)}."
        yield Finding("usable_too_small", "warning", fact, todo="Check `disk.usable`.")
    if (cost := disk.bytes_per_order) and disk.unit_is_unlikely:
        fact = f"{number(cost)} bytes {disk.unit.one} is unlikely. du states no unit and was read as KiB."
        todo = "If it ran with -b or -m, put its command on the first line of each file."
        yield Finding("du_unit_unlikely", "warning", fact, todo=todo)
    if flat := disk.flat_runs:
        ids, verb = [run.id for run in flat], "shrank" if all(run.growth_bytes for run in flat) else "did not grow"
        fact = (
            f"Disk use {verb} in {runs_named(ids)} although {disk.unit.plural} were accepted. That is a purge, reused "
            "space or a stale or rounded reading, not free writes, so it gives no cost of its own."
        )
        todo = "Check which path was measured, and save `df -k` rather than `-h`."
        yield about(ids, "disk_did_not_grow", "warning", fact, (name for run in flat for name in run.sources), todo)
    yield from _about_readings(disk.volume)


def _filled(filling: Filling, run: str | None) -> Finding:
    fault, place = filling
    if place == "inside":
        # The finding on the runs that it touched says when, and who is to blame.
        fact = f"The volume filled{f' in run {run}' if run else ''}."
        return Finding("disk_filled", "warning", fact, run, fault.sources, todo=_SIZE_IT)
    when = {
        "after": f"after the load window of {run} and before the next run",
        "before": f"during the setup of {run}",
        "maybe": f"possibly inside the load window of {run}",
        "no_run": "which falls in none of these runs",
    }[place]
    fact = f"{sentence(fault.description)}, {when}. That is a fault of the environment."
    return Finding("disk_filled", "error" if run else "warning", fact, run, fault.sources, todo=_SIZE_IT)


def _about_readings(volume: Volume) -> Iterator[Finding]:
    if apart := volume.against_table:
        fact = (
            f"The table's disk use disagrees with {volume.basis} in {listed(apart.runs)}: {size(apart.other_bytes)} "
            f"against {size(apart.used_bytes)} in {apart.runs[0]}. The figures from {volume.basis} are used."
        )
        yield Finding("table_disagrees", "warning", fact, apart.runs[0], apart.sources, "Check the table's unit.")
    if apart := volume.against_du:
        fact = (
            f"During the runs, df grew by {size(apart.used_bytes)} and du by {size(apart.other_bytes)}. The cost is "
            "taken from df."
        )
        todo = "If others write to the volume, set `disk.path` to the folder that du measured, to use that instead."
        yield Finding("df_and_du_disagree", "warning", fact, None, apart.sources, todo=todo)
    if names := volume.candidates:
        fact = f"The evidence shows several volumes ({listed(names, 4)})."
        yield Finding("volume_unclear", "warning", fact, todo="Set `disk.path` to the database's.")
