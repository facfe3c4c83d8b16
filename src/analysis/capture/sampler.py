"""Repeating one reading in the background, and saving each sample as it comes."""

import threading
import time

from analysis.capture.run_folder import RunFolder, stamp
from analysis.capture.sources import Watch
from analysis.capture.steps import StepOutcome, attempt

THINNED_EVERY_BYTES = 5 << 20
"""The time between samples doubles each time that this much is saved, so that a soak's file can still be read."""


class Sampler(threading.Thread):
    """Samples from `start` until `stop`. One that hangs delays no other."""

    def __init__(self, watch: Watch, folder: RunFolder, timeout_s: float) -> None:
        super().__init__(daemon=True)
        self.watch = watch
        self.samples: list[tuple[float, StepOutcome]] = []
        """When each was asked for, in Unix seconds. Only a series keeps its text here."""
        self._folder, self._timeout_s = folder, timeout_s
        self._stopping = threading.Event()

    def stop(self) -> None:
        """Take no further sample. `join` waits for the one under way, which has its timeout."""
        self._stopping.set()

    def run(self) -> None:
        started = time.monotonic()
        saved_bytes = 0
        while True:
            asked_s = time.time()
            [outcome] = attempt([self.watch.probe.step], self._timeout_s)
            self._folder.append(self.watch.probe.file, record := self._record(asked_s, outcome))
            saved_bytes += len(record)
            self.samples.append((asked_s, outcome if self.watch.column else outcome._replace(text="")))
            every_s = self.watch.every_s * 2 ** (saved_bytes // THINNED_EVERY_BYTES)
            if self._stopping.wait(every_s - (time.monotonic() - started) % every_s):
                return

    def _record(self, time_s: float, outcome: StepOutcome) -> str:
        if self.watch.columns:
            header = "" if self.samples else f"time\t{self.watch.columns}\n"
            return header + "".join(f"{stamp(time_s)}\t{row}\n" for row in outcome.text.splitlines())
        if not self.watch.column:
            return f"## sample {len(self.samples) + 1} {stamp(time_s)}\n{outcome.saved}"
        header = "" if self.samples else f"time\t{self.watch.column}\tfailure\n"
        return f"{header}{stamp(time_s)}\t{outcome.text or '-'}\t{outcome.failure or ''}\n"
