"""Ctrl-C as a request to stop, so that the closing readings are still taken."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A cancelled CI job sends SIGTERM, and a dropped SSH session SIGHUP.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupts:
    """How often we have been asked to stop."""

    count = 0
    _last_at = float("-inf")

    def note(self, *_: object) -> None:
        # A wrapper such as make or timeout passes on the signal that the terminal has already sent us.
        if time.monotonic() - self._last_at > 0.5:
            self.count += 1
            self._last_at = time.monotonic()


@contextmanager
def counting_interrupts() -> Iterator[Interrupts]:
    """While the block runs, signals to stop are only counted. Under nohup, SIGHUP stays ignored."""
    interrupts = Interrupts()
    wanted = [number for number in _SIGNALS if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, interrupts.note) for number in wanted}
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
