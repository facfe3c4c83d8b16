"""What `record` asks of the analysis between runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis import phrases
from analysis.answers.disk.figures import figures as disk_figures
from analysis.capture.preflight import Outlook
from analysis.capture.series import RunOutcome
from analysis.errors import InputError
from analysis.gap import Gap
from analysis.sections.assessment import Assessment, assess
from analysis.sections.load.reasons import reason
from analysis.session import read_session
from analysis.session.manifest.keys import Manifest


@dataclass
class SessionJudge:
    """Reads the session as `check` does, so that both give one verdict."""

    folder: Path
    manifest_file: Path | None
    settings: Sequence[str]
    manifest: Manifest
    _latest: Assessment | None = None

    def verdict(self, run_id: str) -> RunOutcome:
        try:
            self._latest = assessment = self._assess()
        except InputError as error:
            return RunOutcome("unknown", False, f"{run_id}: saved, but not judged. {error}")
        # Discovery may shorten a folder's name, so the run is told by its files.
        run = next((run for run in assessment.measured.runs if f"{run_id}/times.tsv" in run.evidence.files), None)
        if run is None:
            advice = "Add it to the manifest's `runs`, or remove that list."
            return RunOutcome("unknown", False, f"{run_id}: saved, but not part of the session. {advice}")
        load, pool = run.load, run.pool
        outcome = "valid, but failed" if load.verdict == "valid" and load.passed is False else load.verdict
        names_a_file = isinstance(load.cause, Gap) and load.cause.state == "unreadable"
        facts = [reason(load) if names_a_file else phrases.sentence(reason(load))]
        if load.accepted is not None:
            facts.append(f"{phrases.number(load.accepted)} accepted")
        if pool.hold_ms is not None:
            facts.append(f"hold time {phrases.number(pool.hold_ms)} ms")
        return RunOutcome(
            # Repeating a run that did nothing, as when the script has an error, would change nothing.
            load.verdict if load.iterations else "unknown",
            ready=load.delivered,
            sentence=f"{run_id}: {outcome}. {'; '.join(facts)}.",
            lacks_result=isinstance(load.cause, Gap) and load.cause.state == "absent" and load.iterations is None,
        )

    def outlook(self) -> Outlook:
        load, usable_bytes = self.manifest.load, self.manifest.disk.usable_bytes
        orders = load.rate_per_s and load.duration_s and load.rate_per_s * load.duration_s
        try:
            earlier = self._latest or self._assess()
        except InputError:  # No run yet.
            return Outlook(orders, usable_bytes=usable_bytes)
        disk = disk_figures(earlier.measured)
        return Outlook(
            orders or disk.orders_per_run,
            # The dearest run so far: a warning too many costs less than a full disk.
            max(disk.bytes_per_order_range or (), default=disk.bytes_per_order),
            usable_bytes,
            has_warmup=any(run.role == "warmup" for run in earlier.session.runs),
        )

    def _assess(self) -> Assessment:
        return assess(read_session(self.folder, self.manifest_file, self.settings))
