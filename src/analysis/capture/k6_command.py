"""The user's k6 command: what it reads from standard input, and which files it writes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.errors import InputError


@dataclass(frozen=True)
class K6Command:
    arguments: Sequence[str]
    script: bytes = b""
    """What every run gets on standard input, as in `k6 run - < script.js`."""

    def for_run(self, folder: Path) -> "K6Command":
        """With the run's folder in place of `{run}`."""
        return replace(self, arguments=[argument.replace("{run}", str(folder)) for argument in self.arguments])

    @property
    def summary_file(self) -> Path | None:
        """Where the user already sends the summary. Their flag would outrank our variable."""
        *_, path = os.environ.get("K6_SUMMARY_EXPORT"), *self._values("--summary-export")
        return Path(path) if path else None

    def check_outputs(self, folder: Path) -> None:
        """Refuse to let k6 overwrite the session's evidence, or leave a summary that would read as another run."""
        command, session = self.for_run(folder), folder.parent
        summary = command.summary_file
        if summary and is_inside(summary, session) and not is_inside(summary, folder):
            raise InputError(
                f"k6 would write {summary} into the session, where it would read as another run. "
                "Leave --summary-export out: the summary is saved with the run."
            )
        for output in command._values("--out", "-o"):
            file = Path(output.partition("=")[2])
            if file.is_file() and is_inside(file, session):
                raise InputError(
                    f"k6 would overwrite {file}. Give each run its own file: --out json={{run}}/samples.json.gz"
                )

    def _values(self, *flags: str) -> Iterator[str]:
        for argument, following in zip(self.arguments, [*self.arguments[1:], ""], strict=True):
            flag, equals, value = argument.partition("=")
            if flag in flags:
                yield value if equals else following


def is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
