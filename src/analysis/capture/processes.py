"""Starting the user's commands so that they, and whatever they start, can be stopped."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from analysis.capture.credentials import child_environment
from analysis.capture.steps import StepError, too_slow

Process = subprocess.Popen[bytes]
_running: set[Process] = set()


def start(
    command: str | Sequence[str],
    stderr: int,
    variables: Mapping[str, str] | None = None,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
) -> Process:
    """Start a command; a string goes to the shell as typed. End it with `kill`.

    It gets its own process group, so that Ctrl-C reaches only us. k6 drops its summary on a second signal.
    """
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**child_environment(), **(variables or {})},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    _running.add(process)
    return process


def interrupt(process: Process) -> None:
    """Do to it what Ctrl-C would."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.send_signal(signal.CTRL_BREAK_EVENT)
        else:
            os.killpg(process.pid, signal.SIGINT)


def kill(process: Process) -> None:
    """End it and everything it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):
        process.wait(2)
    _running.discard(process)


def output_of(command: str, timeout_s: float) -> str:
    """What a shell command prints. Raises StepError if it fails, hangs or prints nothing."""
    process = start(command, stderr=subprocess.PIPE)
    try:
        printed, complaint = (part.decode(errors="replace") for part in process.communicate(timeout=timeout_s))
    except subprocess.TimeoutExpired:
        raise StepError(too_slow(timeout_s)) from None
    finally:
        kill(process)
    if process.returncode == 0 and printed.strip():
        return printed
    what = f"exited with code {process.returncode}" if process.returncode else "printed nothing"
    raise StepError(": ".join([f"the command {what}", *complaint.strip().splitlines()[-1:]]))


@atexit.register
def _kill_all() -> None:
    """A step that we gave up on may still have a command running."""
    for process in list(_running):
        kill(process)
