"""Running the user's load command under a watchdog, and keeping its console text and k6's summary."""

import json
import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from analysis import phrases
from analysis.capture import processes
from analysis.capture.credentials import hide, hide_in_json
from analysis.capture.interrupts import Interrupts
from analysis.capture.load_command import LoadCommand, is_inside
from analysis.capture.run_folder import RunFolder
from analysis.capture.steps import StepOutcome, failed
from analysis.units import parse_seconds

SETUP_ALLOWANCE_S = 600
UNANNOUNCED_LIMIT_S = 24 * 3600
_ECHO_PROGRESS_EVERY_S = 10
_ANNOUNCED = re.compile(r"max VUs, (\S+) max duration")
_PROGRESS_BAR = re.compile(r"\[ *\d+% \]")


class Limits(NamedTuple):
    """Without `timeout_s`, the command gets the duration in its banner or the plan, and time to set up and end."""

    timeout_s: float | None
    planned_s: float | None
    grace_s: float
    """How long it may take to stop when asked."""


class Ending(NamedTuple):
    """How the command ended. `stopped` says why, if it was we who ended it."""

    ended_s: float
    exit_code: int | None
    stopped: str | None
    summary: StepOutcome | None
    """k6's. None for another tool."""


def run_load(
    command: LoadCommand, folder: RunFolder, limits: Limits, interrupts: Interrupts, echo: Callable[[str], None]
) -> Ending:
    """Run the command to its end."""
    command = command.for_run(folder.path)
    # k6 writes setup_data into its summary, so that goes to a private folder outside the session first.
    with TemporaryDirectory(prefix="loadbook-") as private, TemporaryFile() as script:
        script.write(command.script)
        script.seek(0)
        summary_file = command.summary_file or Path(private, "summary.json")
        stale = _written_at(summary_file)
        try:
            process = processes.start(
                command.arguments, subprocess.STDOUT, command.variables(folder.path, summary_file), script
            )
        except OSError as error:
            why = f"{command.tool} did not start: {error.strerror}"
            return Ending(time.time(), None, why, failed(why) if command.tool == "k6" else None)
        assert process.stdout
        console_file = "k6.txt" if command.tool == "k6" else "console.txt"
        console = _Console(process.stdout, partial(folder.append, console_file), echo)
        try:
            stopped = _watch(process, console, limits, interrupts, command.tool)
            ended_s = time.time()
        finally:
            processes.kill(process)
        console.join(limits.grace_s)
        if _written_at(summary_file) in (None, stale):
            lack = failed(f"k6 wrote no summary, and exited with code {process.returncode}")
            summary = lack if command.tool == "k6" else None
        else:
            summary = without_secrets(summary_file.read_text(encoding="utf-8", errors="replace"))
            with suppress(OSError):  # a script that turned out to wrap k6
                (folder.path / console_file).rename(folder.path / "k6.txt")
            if is_inside(summary_file, folder.path):
                # Beside the saved copy it would count as a second k6 instance, and keep setup_data.
                with suppress(OSError):
                    summary_file.unlink()
    return Ending(ended_s, process.returncode, stopped, summary)


def without_secrets(summary_json: str) -> StepOutcome:
    """The summary without `setup_data`, where scripts keep logins, and without the script's source."""
    try:
        summary = json.loads(summary_json)
        summary.pop("setup_data", None)
        summary.get("config", {}).pop("script", None)
    except (ValueError, AttributeError, TypeError):
        return failed("k6's summary is cut short, or is not JSON")
    return StepOutcome(json.dumps(hide_in_json(summary), indent=2, ensure_ascii=False) + "\n")


class _Console(threading.Thread):
    """Saves the output line by line, and shows it without the progress that k6 gives a pipe every second."""

    def __init__(self, output: IO[bytes], save: Callable[[str], None], echo: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self._output, self._save, self._echo = output, save, echo
        self._progress_shown_at = time.monotonic()
        self.announced_s: float | None = None
        self.start()

    def run(self) -> None:
        for raw_line in self._output:
            line = hide(raw_line.decode(errors="replace"))
            self._save(line)
            if banner := _ANNOUNCED.search(line):
                with suppress(ValueError):
                    self.announced_s = parse_seconds(banner[1])
            if self._is_worth_showing(line):
                self._echo(line.rstrip())

    def _is_worth_showing(self, line: str) -> bool:
        if not line.startswith("running ("):
            return bool(line.strip()) and not _PROGRESS_BAR.search(line)
        if time.monotonic() - self._progress_shown_at < _ECHO_PROGRESS_EVERY_S:
            return False
        self._progress_shown_at = time.monotonic()
        return True


def limit_s(limits: Limits, announced_s: float | None) -> float:
    """How long the command may run."""
    expected_s = announced_s or limits.planned_s
    return limits.timeout_s or (expected_s + SETUP_ALLOWANCE_S if expected_s else UNANNOUNCED_LIMIT_S)


def _watch(
    process: processes.Process, console: _Console, limits: Limits, interrupts: Interrupts, tool: str
) -> str | None:
    started = time.monotonic()
    while process.poll() is None:
        allowed_s = limit_s(limits, console.announced_s)
        if interrupts.count or time.monotonic() - started > allowed_s:
            processes.interrupt(process)
            deadline = time.monotonic() + limits.grace_s
            while process.poll() is None and interrupts.count < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
            if interrupts.count:
                return "it was interrupted"
            return f"{tool} outlived its limit of {phrases.duration(allowed_s)}"
        time.sleep(0.1)
    return None


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None
