"""`loadbook record`: run the user's load command, and save the evidence around it."""

import re
import shutil
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from analysis.cli.capture_options import with_options
from analysis.cli.options import ManifestFile, SessionFolder, Settings
from analysis.cli.terminal import COULD_NOT_TELL, FAILED, PASSED, say, warn
from analysis.errors import InputError

_EXIT_CODES = {"done": PASSED, "gave up": FAILED, "halted": COULD_NOT_TELL}
_ROLES = ("warmup", "measured", "control")


def _source(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Sources, all optional")


def _timing(help: str) -> Any:
    return typer.Option(metavar="DURATION", help=help, rich_help_panel="Timing")


def record(
    session: SessionFolder,
    command: Annotated[
        list[str],
        typer.Argument(metavar="-- COMMAND", help="k6, Locust or any other. In it, {run} stands for the run's folder."),
    ],
    run_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The run's id, or the first. Default: m1, m2…")
    ] = None,
    role: Annotated[str | None, typer.Option(metavar="ROLE", help="warmup, measured or control.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Runs of one group are compared.")] = None,
    until_warm: Annotated[
        bool, typer.Option("--until-warm", help="Make warm-up runs until the system is ready.")
    ] = False,
    repeat: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Make N valid runs, retrying invalid ones.")
    ] = None,
    metrics: Annotated[list[str] | None, _source("URL", "The service's metrics. Repeat per replica.")] = None,
    processes: Annotated[bool, _source("", "CPU and memory of this machine's processes.", "--processes")] = False,
    containers: Annotated[str | None, _source("COMMAND", "Prints docker stats --no-stream or kubectl top.")] = None,
    mysql: Annotated[str | None, _source("USER@HOST:PORT", "The password comes from MYSQL_PWD.")] = None,
    mysql_option_file: Annotated[str | None, _source("FILE", "A file with MySQL's login.")] = None,
    postgres: Annotated[str | None, _source("URL", "USER@HOST:PORT/DATABASE, with PGPASSWORD or ~/.pgpass.")] = None,
    disk: Annotated[str | None, _source("PATH", "The database's data directory.")] = None,
    disk_command: Annotated[str | None, _source("COMMAND", "Prints df -k or du -sk of the volume.")] = None,
    backlog_metric: Annotated[str | None, _source("NAME", "The gauge that counts queued work.")] = None,
    backlog_command: Annotated[str | None, _source("COMMAND", "Prints queued work as one number.")] = None,
    settle: Annotated[str | None, _timing("How long the backlog must stay at zero. Default: 10s.")] = None,
    interval: Annotated[str | None, _timing("The time between samples. Default: 1s.")] = None,
    step_timeout: Annotated[str | None, _timing("For one scrape, query or command. Default: 10s.")] = None,
    load_timeout: Annotated[str | None, _timing("For the load. Default: its duration and 10 minutes.")] = None,
    manifest_file: ManifestFile = None,
    settings: Settings = None,
) -> None:
    """Run a load and save a run's evidence: loadbook record SESSION --metrics URL -- k6 run script.js

    A login for the metrics comes from LOADBOOK_METRICS_TOKEN, or LOADBOOK_METRICS_USER and
    LOADBOOK_METRICS_PASSWORD.
    """
    from analysis.capture.interrupts import counting_interrupts
    from analysis.capture.load_command import LoadCommand
    from analysis.capture.recorder import Recorder
    from analysis.capture.series import Campaign
    from analysis.capture.sources import sources_of
    from analysis.cli.judge import SessionJudge
    from analysis.session.manifest.loading import load_manifest

    role = role and role.lower().replace("-", "")
    if role and role not in _ROLES:
        raise InputError(f"--role {role} is not one of {', '.join(_ROLES)}.")
    if until_warm and repeat and re.fullmatch(r"[wW]\d+", run_id or ""):
        raise InputError(f"With --repeat, --id names the first run after the warm-up, so it cannot be {run_id}.")
    if not shutil.which(command[0]):
        raise InputError("The program after -- was not found. End the line like this: -- k6 run script.js")
    options = {
        "metrics": metrics, "mysql": mysql, "mysql_option_file": mysql_option_file, "disk": disk,
        "disk_command": disk_command, "backlog_metric": backlog_metric, "backlog_command": backlog_command,
        "settle": settle, "interval": interval, "step_timeout": step_timeout, "load_timeout": load_timeout,
        "postgres": postgres, "processes": processes or None, "containers": containers,
    }  # fmt: skip
    manifest = with_options(load_manifest(session, manifest_file, settings or ()), session, options)
    sources = sources_of(manifest.capture, manifest.disk.path)

    # What --set says of the load is true of these runs alone, and no file would remember it.
    filed, load = load_manifest(session, manifest_file).load, manifest.load
    facts = {
        "group": group and " ".join(group.split()),
        "rate": load.rate_per_s if load.rate_per_s != filed.rate_per_s else None,
        "duration_s": load.duration_s if load.duration_s != filed.duration_s else None,
    }
    judge = SessionJudge(session, manifest_file, settings or [], manifest)
    script = sys.stdin.buffer.read() if "-" in command and not sys.stdin.isatty() else b""
    with counting_interrupts() as interrupts:
        recorder = Recorder(LoadCommand(command, script), manifest, interrupts, _tell)
        campaign = Campaign(session, sources, recorder, judge, _say, {key: fact for key, fact in facts.items() if fact})
        result = campaign.record(run_id, role, until_warm, repeat)
    raise typer.Exit(_EXIT_CODES[result])


def _tell(text: str) -> None:
    # A terminal that has gone away, or `| head`, must not cost the closing readings.
    with suppress(OSError):
        warn(text)


def _say(text: str) -> None:
    with suppress(OSError):
        say(text)
