"""The `loadbook` command. Each module is one subcommand, and imports its heavy parts only when it runs."""

import sys

import typer

from analysis.cli import check, compare, example, figure, init, inspect, lab, plan, pull, record, report
from analysis.cli.terminal import BAD_INPUT, warn
from analysis.errors import InputError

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
    figure.figure,
    record.record,
    pull.pull,
):
    app.command()(command)


def main() -> None:
    """Run the command line. Bad input ends in its message and exit code 2, with no traceback."""
    try:
        app(prog_name="loadbook")
    except InputError as error:
        warn(f"loadbook: {error}")
        sys.exit(BAD_INPUT)
