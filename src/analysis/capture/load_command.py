"""The user's load command: which tool it is, what it reads from standard input, and which files it writes."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from analysis.errors import InputError


@dataclass(frozen=True)
class LoadCommand:
    arguments: Sequence[str]
    script: bytes = b""
    """What every run gets on standard input, as in `k6 run - < script.js`."""

    def for_run(self, folder: Path) -> "LoadCommand":
        """With the run's folder in place of `{run}`."""
        return replace(self, arguments=[argument.replace("{run}", str(folder)) for argument in self.arguments])

    @property
    def tool(self) -> Literal["k6", "Locust", "the command"]:
        """By the first argument that names one, as in `python -m locust` and `docker run grafana/k6`."""
        names = (re.search(r"(?<![a-z])(k6|locust)", Path(argument).name.lower()) for argument in self.arguments)
        named = next(filter(None, names), None)
        return "the command" if not named else "k6" if named[1] == "k6" else "Locust"

    def variables(self, folder: Path, summary_file: Path) -> dict[str, str]:
        """What tells k6 and Locust where to write. Every command gets both, since a script may wrap either."""
        return {
            "K6_SUMMARY_EXPORT": str(summary_file),
            "LOCUST_CSV": str(folder.absolute() / "locust"),
            "LOCUST_CSV_FULL_HISTORY": "true",
            "LOCUST_ONLY_SUMMARY": "true",
        }

    @property
    def summary_file(self) -> Path | None:
        """Where the user already sends the summary. Their flag would outrank our variable."""
        *_, path = os.environ.get("K6_SUMMARY_EXPORT"), *self._values("--summary-export")
        return Path(path) if path else None

    def check_outputs(self, folder: Path) -> None:
        """Refuse to overwrite the session's evidence, or leave a result that would read as another run."""
        command, session = self.for_run(folder), folder.parent
        summary = command.summary_file
        if summary and is_inside(summary, session) and not is_inside(summary, folder):
            raise InputError(
                f"k6 would write {summary} into the session, where it would read as another run. "
                "Leave --summary-export out: the summary is saved with the run."
            )
        *_, prefix = None, *command._values("--csv")  # the user's flag would outrank our variable
        if prefix and self.tool == "Locust" and not is_inside(Path(prefix).parent, folder):
            raise InputError(
                f"Locust would write {prefix}_stats.csv outside the run's folder. "
                "Leave --csv out: its tables are saved with the run."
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
