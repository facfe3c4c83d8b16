"""Drawing a report's figures, which is most of its work. This process and the kernel take them from one queue."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.drawing.plot import Plot

if TYPE_CHECKING:
    from analysis.report.kernel import Kernel

_FORMATS = ("png", "svg")
"""Each costs a drawing of every figure. `loadbook figure` saves the others on request."""


class Figures:
    """Plots to draw above their `source`. `files` gets the pictures by path, and `errors` what failed by name."""

    def __init__(self, plots: Iterable[Plot], source: str) -> None:
        self._waiting, self._source = deque(plots), source
        self.files: dict[str, bytes] = {}
        self.errors: dict[str, Exception] = {}

    def draw(self) -> None:
        """Only one thread may do this at a time, since matplotlib's style is global."""
        for plot in self._taken():
            try:
                self.files.update(pictures_of(plot, self._source))
            except Exception as error:
                self.errors[plot.name] = error

    def draw_in(self, kernel: "Kernel", exchange: Path) -> None:
        """Have an idle kernel help, through the file `exchange`. What it cannot draw goes back in the queue."""
        for plot in self._taken():
            try:
                exchange.write_bytes(pickle.dumps((plot, self._source)))
                kernel.run_unseen(f"from {__name__} import answer; answer({str(exchange)!r})")
                self.files.update(pickle.loads(exchange.read_bytes()))
            except (RuntimeError, OSError):
                self._waiting.append(plot)
                return

    def _taken(self) -> Iterator[Plot]:
        with suppress(IndexError):
            while True:
                yield self._waiting.popleft()


def answer(exchange: str) -> None:
    """In the kernel: replace the plot in the file with its pictures."""
    file = Path(exchange)
    file.write_bytes(pickle.dumps(pictures_of(*pickle.loads(file.read_bytes()))))


def pictures_of(plot: Plot, source: str) -> dict[str, bytes]:
    from analysis.drawing.figure import figure

    drawing = figure(plot, source)
    return {f"figures/{plot.name}.{kind}": drawing.to_bytes(kind) for kind in _FORMATS}
