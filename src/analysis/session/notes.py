"""What is noticed while a session is put together."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.session.model import FileWarning


@dataclass
class Notes:
    guesses: list[str] = field(default_factory=list)
    doubts: list[FileWarning] = field(default_factory=list)

    def guess(self, sentence: str) -> None:
        self.guesses.append(sentence)

    def doubt(self, code: str, message: str, run: str | None = None, sources: Iterable[str] = ()) -> None:
        self.doubts.append(FileWarning(code, message, run, tuple(sources)))
