"""The `loadbook` command. Each module is one subcommand, and imports its heavy parts only when it runs."""

import gc
import sys

_INTERRUPTED = 130


def main() -> None:
    """Run the command line. Bad input ends in its message and exit code 2, and Ctrl-C in 130, with no traceback."""
    gc.set_threshold(500_000)  # a session is many small records that all stay, so looking for garbage often is wasted
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # nor need Python look through them all as it exits


def __getattr__(name: str) -> object:
    """`app`, the Typer application, imported on first use."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from analysis.cli.commands import app

    return app


def _run() -> None:
    # Imported here, where Ctrl-C is already caught.
    from analysis.cli.commands import app
    from analysis.cli.terminal import BAD_INPUT, give_up_on, warn
    from analysis.errors import InputError

    try:
        app(prog_name="loadbook")
    except InputError as error:
        warn(f"loadbook: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:  # left alone it would exit 1, which a pipeline reads as a failed test
        give_up_on(sys.stdout)
        warn(f"loadbook: Cannot use {error.filename or 'a file or the output'}: {error.strerror or error}.")
        sys.exit(BAD_INPUT)
