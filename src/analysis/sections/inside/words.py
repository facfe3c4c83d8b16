"""The chapter on raw samples in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from analysis.advised import Advised, Aside
from analysis.answers.inside import MOST_CHARTED, EndToEnd, InsideFigures, Skipped
from analysis.finding import Finding, about
from analysis.measures.inside.run import RunInside
from analysis.phrases import counted, listed, number, percent
from analysis.sections.inside.course import describe, headline, seconds
from analysis.sections.words import Words

_COLLECT = "To see each run second by second, run k6 with `--out json=samples.json.gz` and keep that file."
_MOST_TOLD = 4


def tell(figures: InsideFigures) -> Words:
    """The course of the runs with most to show, with notes and findings on all of them."""
    runs, told = figures.runs, figures.most_telling(_MOST_TOLD)
    skipped = [_about_skipped(run) for run in figures.skipped[:_MOST_TOLD]]
    if not runs:
        answer: str = Advised(" ".join(skipped or ["No run has raw samples."]), _COLLECT)
        return Words(known=False, title="No raw samples", answer=answer)
    notes = [*_caveats(figures), *skipped]
    if figures.end_to_end:
        notes.insert(0, _about_end_to_end(figures.end_to_end))
    if figures.has_uncharted:
        notes.append(
            Aside(f"The {MOST_CHARTED} runs with most to show are charted; `book.inside.what_if(run=...)` charts any.")
        )
    answer = " ".join(map(describe, told))
    if len(runs) > len(told):
        tally = ", ".join(f"{course}: {count}" for course, count in Counter(run.course for run in runs).most_common())
        answer = f"{len(runs)} runs have raw samples ({tally}). {answer}"
    elif len(runs) == 1 and runs[0].knee:
        answer = Aside(answer)  # it is the session's capacity
    findings = tuple(_findings(figures))
    return Words(known=True, title=headline(told[-1]), answer=answer, notes=tuple(notes), findings=findings)


def end_to_end_headline(across: EndToEnd) -> str:
    run, into_s = across.steady_from or ("", 0)
    where = f"{seconds(into_s)} into {run}" if into_s else f"at the start of {run}"
    return {
        "flat": "latency held one level",
        "warmup": f"latency settled {where}",
        "slowdown": f"latency rose to a higher level {where}",
        "no steady state": "latency never settled",
        "unknown": "the runs are too short to judge",
    }[across.steady.kind]


def _about_skipped(run: Skipped) -> str:
    why = {
        "instances_missing": f"only {run.sampled_instances} of its {run.instances} k6 instances saved raw samples",
        "no_load": "its samples hold no load, or too little to time",
    }
    return f"Run {run.id} has no timeline: {why[run.cause]}."


def _about_end_to_end(across: EndToEnd) -> str:
    told = f"With {listed(across.runs)} laid end to end, {end_to_end_headline(across)}."
    changed_in, into_s = across.steady_from or ("", 0)
    if into_s and changed_in in across.flat_alone:
        told += " The step is too small to show in that run alone."
    if across.left_out and across.steady.kind != "flat":
        told += f" That leaves out {listed(across.left_out)}, so a change may have happened there."
    if rates := across.unlike_rates_per_s:
        told += f" They offered from {number(rates[0])} to {number(rates[1])} iterations/s, so their loads differ."
    return told


def _caveats(figures: InsideFigures) -> Iterator[str]:
    if other := [run for run in figures.runs if run.id in figures.lacking_trend]:
        yield (
            f"The raw samples of {listed(figures.lacking_trend)} lack the trend {figures.lacking_trend[other[0].id]}, "
            f"so latency there is {other[0].latency_metric}."
        )
    if coarse := [run.id for run in figures.runs if run.whole_seconds]:
        yield (
            Advised(
                f"The raw samples of {listed(coarse)} are timed to whole seconds, which blurs the start and end of the "
                "load.",
                "Set K6_CSV_TIME_FORMAT=unix_micro next time.",
            )
        )
    if cut := figures.damaged:
        yield f"The raw samples of {listed(cut)} are cut short or damaged, so a dip there may be the file's."
    if figures.interrupted:
        yield (
            f"k6 cut off unfinished iterations at the end of {listed(figures.interrupted)}. They are missing from the "
            "timeline and the percentiles, and the load may have lasted longer than is shown."
        )
    if filtered := [run.id for run in figures.runs if not any(moment.offered for moment in run.timeline.moments)]:
        yield f"The raw samples of {listed(filtered)} time no iteration, so the load offered there is unknown."
    if figures.unsampled:
        yield Advised(f"{counted(len(figures.unsampled), 'other run')} saved no raw samples.", _COLLECT)


def _findings(figures: InsideFigures) -> Iterator[Finding]:
    def finding(some: Sequence[RunInside], code: str, fact: str, todo: str = "") -> Finding:
        others = [run.id for run in some[1:]]
        also = f" The same goes for {listed(others)}." if others else ""
        severe = any(run.load.role == "measured" for run in some)
        sources = (source for run in some for source in run.sources)
        message = Advised(fact + also, todo)
        return about([run.id for run in some], code, "warning" if severe else "info", message, sources)

    if figures.flattered:
        most = figures.flattered[0]
        first = f", beginning {seconds(most.run.first_drop_s)} in" if most.run.first_drop_s else ""
        message = (
            f"Run {most.run.id} dropped {percent(most.dropped_share)} of its iterations{first}, so its percentiles "
            f"look better than users would have found them: its p95 of {number(most.p95_ms)} ms vouches for only "
            f"{percent(most.vouched_share)} of the planned load."
        )
        yield finding([one.run for one in figures.flattered], "dropped_flatter_latency", message)
    if stalling := [run for run in figures.runs if run.stalls]:
        stalls = stalling[0].stalls
        worst = max(stalls, key=lambda stall: stall.slowest_ms)
        times = f" {len(stalls)} times, worst" if len(stalls) > 1 else ""
        message = (
            f"Run {stalling[0].id} stalled{times} from {number(worst.from_s)} to {number(worst.to_s)} s, when a "
            f"request took up to {number(worst.slowest_ms)} ms."
        )
        yield finding(stalling, "stall", message, "Look for a garbage collection, a checkpoint or a lock then.")
    if late := figures.settled_late:
        todo = "Quote the steady part, or warm the system up for longer."
        yield finding(late, "warmup_inside_run", describe(late[0]), todo)
    if unsettled := figures.unsettled:
        todo = "Its percentiles depend on how long it ran, so try a longer run."
        yield finding(unsettled, "not_steady", describe(unsettled[0]), todo)
