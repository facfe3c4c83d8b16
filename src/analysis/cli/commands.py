"""The subcommands, and the options that come before one."""

from typing import Annotated

import typer

from analysis.cli import check, compare, example, figure, history, init, inspect, lab, plan, pull, record, report
from analysis.cli.terminal import say

app = typer.Typer(
    help="The workbook for the day after a load test.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    report.report,
    check.check,
    lab.lab,
    example.example,
    init.init,
    inspect.inspect,
    plan.plan,
    compare.compare,
    history.history,
    figure.figure,
    record.record,
    pull.pull,
):
    app.command()(command)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"loadbook {version('loadbook')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_say_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass
