"""Driving the real `loadbook` command against the stack."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from demo.programs import HERE, what_is_missing
from demo.stack import Stack, running_stack

RATE, DURATION_S = 120, 15  # as in session.yml
LOADBOOK = [sys.executable, "-m", "analysis"]


@contextmanager
def demo_stack(*, warm: bool = False) -> Iterator[Stack]:
    """The stack, for a person at a terminal: whatever ends the demo also stops the servers."""
    if missing := what_is_missing():
        raise SystemExit(missing)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print("Starting MySQL, the order service and Prometheus.", flush=True)
    try:
        with running_stack(warm=warm) as stack:
            yield stack
    except KeyboardInterrupt:
        raise SystemExit("Interrupted. The servers are stopped.") from None
    except RuntimeError as error:
        raise SystemExit(str(error)) from None


def new_session(name: str) -> Path:
    """A fresh session folder with the demo's manifest."""
    session = HERE / "sessions" / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    session.mkdir(parents=True)
    shutil.copy(HERE / "session.yml", session)
    return session


def record(stack: Stack, session: Path, *options: str, rate: int = RATE) -> None:
    """Record, showing the preflight and the verdicts. k6's own output is in each run's k6.txt."""
    planned = ["--set", f"load.rate={rate}"]
    command = [*LOADBOOK, "record", str(session), *options, *planned, *stack.sources]
    process = subprocess.Popen(
        [*command, "--", *stack.k6(rate, DURATION_S)],
        env=stack.environment,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        complaints = process.communicate()[1]
    except KeyboardInterrupt:
        process.terminate()
        process.communicate()
        raise
    # Exit code 1 is runs that stayed invalid, as they may on a busy machine. That is still worth a report.
    if process.returncode not in (0, 1):
        raise RuntimeError("\n".join(["Recording failed:", *complaints.splitlines()[-10:]]))
