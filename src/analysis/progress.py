"""Progress of long steps, on standard error: a bar in a terminal or notebook, plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and what is happening now."""


@contextmanager
def progress() -> Iterator[Advance]:
    """Show one step's progress while the block runs."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield _lines()
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, doing: bar.update(task, completed=done, description=doing)


def _lines() -> Advance:
    last = ""

    def advance(done: float, doing: str) -> None:
        nonlocal last
        if doing != last:
            print(f"[{done:4.0%}] {doing}", file=sys.stderr, flush=True)
        last = doing

    return advance
