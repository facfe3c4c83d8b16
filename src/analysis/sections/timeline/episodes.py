"""Episodes in sentences. They are all that `check` says of the timeline."""

from collections.abc import Mapping

from analysis.answers.timeline.episodes import Disturbed
from analysis.finding import Severity, about
from analysis.measures.episodes import Episode
from analysis.measures.run_series import Moved
from analysis.phrases import listed, number, percent
from analysis.sections.words import Words

CODE = "episode"
MOST_NAMED = 3
"""Of the series that moved with an episode."""


def tell(disturbed: Mapping[str, Disturbed]) -> Words:
    """The gravest run's episodes. The other runs that had any share one finding."""
    if not disturbed:
        return Words(known=False, title="No episode", answer="")
    first, *others = disturbed.values()
    findings = []
    if others:
        ids = [other.run.id for other in others]
        also = f" There were episodes in {listed(ids[1:])} too." if ids[1:] else ""
        findings.append(about(ids, CODE, _severity(others[0]), f"{claim(others[0])}.{also}"))
    return Words(
        known=True,
        title=claim(first),
        answer=support(first),
        todo=_todo(first),
        findings=tuple(findings),
        code=(CODE, _severity(first)),
        run=first.run.id,
    )


def claim(disturbed: Disturbed) -> str:
    """`Run a froze from 27 to 35 s`, or `Run a slowed down 3 times, worst from 41 to 48 s`."""
    worst, count = disturbed.worst, len(disturbed.episodes)
    fate = "froze" if worst.is_freeze else "had a burst of errors" if worst.is_failing else "slowed down"
    times = "" if count == 1 else " twice, worst" if count == 2 else f" {count} times, worst"
    if len({(episode.is_freeze, episode.is_failing) for episode in disturbed.episodes}) > 1:
        fate, times = f"had {count} episodes, and {fate}", ""
    return f"Run {disturbed.run.id} {fate}{times} {when(worst)}"


def support(disturbed: Disturbed) -> str:
    """What users saw in the worst episode, and what moved with it."""
    return f"{felt(disturbed.worst)} {company(disturbed.worst, disturbed)}"


def when(episode: Episode) -> str:
    start = f"{episode.from_s:,g}"
    return f"from {start} to {episode.to_s:,g} s" if episode.has_ended else f"from {start} s to the end"


def felt(episode: Episode) -> str:
    """`Nothing finished for 5 s, and p95 was 5,790 ms against the usual 16.5 ms.`"""
    parts = [f"nothing finished for {episode.frozen_s:,g} s"] if episode.frozen_s else []
    if episode.is_failing and episode.failed_share is not None:
        usual = episode.usual_failed_share
        parts.append(
            f"{percent(episode.failed_share)} of requests failed against {percent(usual) if usual else 'none'}"
        )
        parts[-1] += " otherwise"
    if episode.is_slow and (rise := episode.rise):
        parts.append(f"{rise.statistic} was {number(rise.during_ms)} ms against the usual {number(rise.usual_ms)} ms")
    text = ", and ".join(parts) or "latency left its usual band"
    return f"{text if text.startswith('p95') else text[0].upper() + text[1:]}."


def company(episode: Episode, disturbed: Disturbed) -> str:
    """What moved with it, which is no proof of a cause."""
    if not disturbed.series_count:
        return "No series of the system covers this run."
    if episode.leads:
        return f"It moved with {changes(episode)}."
    if episode.moved:
        return f"Only series that restate it moved with it, such as {episode.moved[0].track.label}."
    return f"No series moved with it, of {number(disturbed.series_count)} watched."


def changes(episode: Episode) -> str:
    """The first few series that moved with it, each from its usual level to its level then."""
    return listed(map(_change, episode.leads[:MOST_NAMED]))


def _change(moved: Moved) -> str:
    # What is a thousandth of the other end reads better as zero than as 0.000312.
    least = max(abs(moved.usual), abs(moved.during)) / 1000
    usual, during = (number(value if abs(value) > least else 0, 2) for value in (moved.usual, moved.during))
    return f"{moved.track.label} ({usual} to {during}{'/s' if moved.track.is_rate else ''})"


def _todo(disturbed: Disturbed) -> str:
    worst = disturbed.worst
    if worst.leads:
        return (
            f"Find out what changed {worst.leads[0].track.label} at {worst.from_s:,g} s, and repeat the run without it."
        )
    return f"Look in the service's logs for a pause, a checkpoint or a lock {worst.from_s:,g} s into the load."


def _severity(disturbed: Disturbed) -> Severity:
    return "warning" if disturbed.is_measured else "info"
