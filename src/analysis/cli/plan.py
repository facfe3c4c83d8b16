"""`loadbook plan`: sizes the next session."""

from pathlib import Path
from typing import Annotated

import typer

from analysis.cli.options import AsJson, ManifestFile, Settings
from analysis.cli.terminal import COULD_NOT_TELL, say, say_json, wrapped
from analysis.errors import InputError

_FIGURES = "Without a session, or to override it"
_JSON_KEYS = (
    "rate_per_s", "duration_s", "pool_size", "runs", "retries", "utilisation", "max_orders_per_s",
    "max_orders_per_s_range", "boundary_hold_ms", "pool_size_needed", "vus", "setup_s", "setup_times_out",
    "volume_bytes", "disk_needed_bytes", "disk_needed_bytes_range", "runs_that_fit", "fills_in_run_number",
    "session_s", "cost", "threads", "users", "predicted_per_s", "predicted_per_s_range", "predicted_mean_ms",
    "limited_by", "threads_needed",
)  # fmt: skip


def plan(
    context: typer.Context,
    session: Annotated[Path | None, typer.Argument(metavar="[SESSION]", help="A past session's folder.")] = None,
    rate: Annotated[str | None, typer.Option(help="Iterations per second.")] = None,
    duration: Annotated[str | None, typer.Option(help="Of one run's load, as in 60s.")] = None,
    pool_size: Annotated[int | None, typer.Option(help="Connections, over all replicas.")] = None,
    threads: Annotated[int | None, typer.Option(help="Request threads, over all replicas.")] = None,
    users: Annotated[int | None, typer.Option(help="Looping users, in place of a rate.")] = None,
    runs: Annotated[int | None, typer.Option(help="Runs, warm-ups included. The allowed retries are added.")] = None,
    volume: Annotated[str | None, typer.Option(help="The usable size of the volume, as in 10Gi.")] = None,
    utilisation: Annotated[str | None, typer.Option(help="How busy the pool may be. Default: 80%.")] = None,
    price_per_hour: Annotated[str | None, typer.Option(help="What the environment costs.")] = None,
    hold_ms: Annotated[str | None, typer.Option(help="Mean hold time.", rich_help_panel=_FIGURES)] = None,
    acquisitions_per_order: Annotated[
        str | None, typer.Option(help="Borrows by one iteration.", rich_help_panel=_FIGURES)
    ] = None,
    bytes_per_order: Annotated[str | None, typer.Option(help="As in 13kB.", rich_help_panel=_FIGURES)] = None,
    iteration_p95: Annotated[str | None, typer.Option(help="As in 800ms.", rich_help_panel=_FIGURES)] = None,
    as_json: AsJson = False,
    manifest: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Forecast throughput, and size the next session: pool, users, disk and time. Exits 3 if nothing can be sized."""
    from analysis.answers.plan.figures import make_plan
    from analysis.answers.plan.inputs import PlanInputs
    from analysis.measures.measuring import measure
    from analysis.sections.plan.words import tell
    from analysis.sections.result_json import pick, plain
    from analysis.sections.result_keys import FORMAT
    from analysis.session import read_session

    if session is None and (manifest or settings):
        raise InputError("--manifest and --set describe a past session. Give its folder too.")
    if session is None and not (rate or hold_ms):
        raise InputError("Give a past session's folder, or figures such as --rate 170 --duration 60s. See --help.")
    past = measure(read_session(session, manifest, settings or ())) if session else None
    result = make_plan(past, **{name: context.params[name] for name in PlanInputs.model_fields})
    words = tell(result)
    if as_json:
        told = {"answer": words.told, "assumptions": words.assumptions, "checklist": words.checklist}
        say_json(plain({"format": FORMAT, **pick(result, _JSON_KEYS), **told}))
    else:
        say(wrapped("", words.told, 0))
        for heading, bullet, lines in (
            ("", "-", words.details),
            ("Assumptions\n", "-", words.assumptions),
            ("Before the session\n", "[ ]", words.checklist),
        ):
            if lines:
                say(f"\n{heading}" + "\n".join(wrapped(bullet, line, len(bullet) + 1) for line in lines))
    if not (result.known or result.session_s):
        raise typer.Exit(COULD_NOT_TELL)
