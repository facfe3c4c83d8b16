"""A run's course in sentences."""

from analysis.measures.inside.estimates import Estimate
from analysis.measures.inside.knee import Knee
from analysis.measures.inside.run import RunInside
from analysis.phrases import duration, number, percent, span


def headline(run: RunInside) -> str:
    """A run's course in a few words."""
    if run.knee:
        held = run.knee.held if run.knee.broke else None
        return f"In {run.id}, " + (f"the load held up to {number(held)} {run.knee.unit}" if held else "the load ramped")
    after = seconds(run.steady_from_s or 0)
    return {
        "flat": f"In {run.id}, latency was steady from the start",
        "warmup": f"In {run.id}, latency settled after {after}",
        "slowdown": f"In {run.id}, latency rose to a higher level after {after}",
        "no steady state": f"In {run.id}, latency never settled",
        "unknown": f"Run {run.id} is too short to tell whether latency settled",
    }[run.steady.kind]


def describe(run: RunInside) -> str:
    """A run's course in a sentence or two."""
    if run.knee:
        return _about_knee(run.id, run.knee)
    whole, steady = run.whole, run.steady_part
    if not whole:
        return f"Run {run.id} has no samples of {run.latency_metric}."
    if run.steady.kind == "unknown":
        return f"{headline(run)}. About {duration(run.needed_s)} of this load would do."
    if not steady:
        return f"{headline(run)}. {run.steady.reason}"
    told = f"{headline(run)}, at a median of {with_interval(steady.median_ms, ' ms')}"
    if steady is not whole:
        told += f", against {number(whole.median_ms.value)} ms for the whole run"
    if run.creep:
        way = "rose" if run.creep > 0 else "fell"
        told += f"; yet it {way} by {percent(abs(run.creep))} within that part, so a longer run may tell otherwise"
    return f"{told}."


def seconds(time_s: float) -> str:
    """`5.5 s`, or `0.25 s`: a bucket's edge is exact."""
    return f"{round(time_s, 2):,g} s"


def between(ends: tuple[float, float]) -> str:
    """`58.1–60.4`, with a digit or two more where the ends would read alike."""
    digits = next((digits for digits in (3, 4) if number(ends[0], digits) != number(ends[1], digits)), 3)
    return span(ends, digits)


def with_interval(estimate: Estimate, unit: str = "") -> str:
    """`59.3 ms (58.1–60.4)`."""
    interval = f" ({between(estimate.interval)})" if estimate.interval else ""
    return f"{number(estimate.value)}{unit}{interval}"


def _about_knee(run: str, knee: Knee) -> str:
    if knee.held and knee.broke:
        told = f"In {run}, {number(knee.held)} {knee.unit} held and {number(knee.broke)} broke."
    elif knee.held:
        told = f"Run {run} held {number(knee.held)} {knee.unit}, and the system was not seen to break."
    else:
        told = f"No load of run {run} is known to have held."
    if not knee.predicted_per_s:
        return told
    told += f" The pool's N/W allows {number(knee.predicted_per_s)} iterations/s"
    if knee.limit == "elsewhere":
        return f"{told}, so something else, or the hold time growing under load, set the limit."
    return f"{told}, which fits the pool being the limit." if knee.limit == "pool" else f"{told}."
