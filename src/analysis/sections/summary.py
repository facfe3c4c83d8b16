"""The first screen: the answer, the figures and charts that prove it, and the next step."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from analysis.answers import requests as requests_answer
from analysis.answers.capacity import figures as capacity_answer
from analysis.answers.experiment import figures as experiment_answer
from analysis.answers.history import figures as history_answer
from analysis.answers.lead import Lead, lead_of
from analysis.answers.load import figures as load_answer
from analysis.finding import Finding
from analysis.measures.runs import Measurements
from analysis.phrases import counted, duration, listed, number, sentence
from analysis.readers.files import UNKNOWN_FORMAT
from analysis.sections.assessment import Assessment
from analysis.sections.capacity.limits import limit_named, load_named
from analysis.sections.experiment import words as experiment_words
from analysis.sections.headline import VERDICTS, Tone
from analysis.sections.history import words as history_words
from analysis.sections.key_figures import KeyFigure, key_figures
from analysis.sections.load import words as load_words
from analysis.session.manifest.keys import Role

_PROOFS: dict[Lead, tuple[str, ...]] = {
    "history": ("history",),
    "experiment": ("experiment",),
    "bottleneck": ("capacity", "bottleneck", "timeline"),
    "pool": ("pool", "bottleneck", "requests"),
    "capacity": ("capacity", "requests", "timeline"),
    "timeline": ("timeline",),
    "requests": ("timeline", "requests", "capacity"),
    "verdict": ("timeline", "requests", "capacity"),
}
_ROLES: dict[Role, str] = {"measured": "run", "warmup": "warm-up", "control": "control"}
_VERDICT_CODES = ("run_failed", "run_undecided", "marginal", "stopped_short", "pool_saturated")
_TRYING_MS = 10_000
"""Few users wait this long, so a pass that did not judge latency should not be left at that."""
_MOST_CAUTION_WORDS = 36
"""A longer finding would take a third of the first screen. It stays in its section."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    about: str
    """The session, its runs, its tools and its date."""
    title: str
    """The answer."""
    is_ranking: bool
    """The title ranks variants, and the verdict is about their runs."""
    has_required_load: bool
    """The verdict is then on `objective.load`, whatever became of the runs."""
    verdict: str
    """`Pass`, `Fail` or `Cannot tell`, as the exit code has it. A ladder that passed has only a capacity."""
    tone: Tone
    lead: str
    """What the verdict was judged against, with any threshold that was crossed."""
    figures: tuple[KeyFigure, ...]
    """At most four."""
    proofs: tuple[str, ...]
    """The topics whose `Exhibits.proof` prove the title, best first. The first two that have one are drawn."""
    warning: Finding | None
    """The gravest finding that is not an answer. This is its place, so its section leaves it out."""
    next_step: str
    missing: str
    """What the session lacks, in one line."""

    @property
    def badge(self) -> str:
        """The verdict beside the title.

        A bare `Pass` would seem to approve of any p95, and `Fail` above a ranking to be said of its winner.
        """
        if self.tone == "plain":
            return f"{self.verdict}, latency not judged"
        is_of_the_runs = self.is_ranking and not self.has_required_load
        return "Some runs failed" if is_of_the_runs and self.verdict == VERDICTS["fail"] else self.verdict

    @property
    def caution(self) -> str:
        return self.warning.fact if self.warning else ""


def summary_of(assessment: Assessment) -> Summary:
    measured, banner = assessment.measured, assessment.banner
    lead = lead_of(measured)
    warning = _gravest(assessment, lead)
    is_only_capacity = not banner.is_verdict and assessment.verdict == "pass"
    is_side_by_side = lead in ("verdict", "requests") and bool(requests_answer.figures(measured).side_by_side)
    return Summary(
        about=_about(measured),
        title=_title(assessment, lead),
        is_ranking=lead == "experiment",
        has_required_load=bool(capacity_answer.figures(measured).required),
        verdict="" if is_only_capacity else banner.opening if banner.is_verdict else VERDICTS[assessment.verdict],
        tone=banner.tone,
        lead=_grounds(assessment, lead),
        figures=key_figures(measured, lead),
        proofs=("requests",) if is_side_by_side else _PROOFS[lead],
        warning=warning,
        next_step=_next_step(assessment, lead, warning),
        missing=_missing(assessment),
    )


def _about(measured: Measurements) -> str:
    session = measured.session
    tools = [run.report.tool for run in session.runs if run.report]
    tools += [run.evidence.engine.name for run in measured.runs if run.database.engine]
    parts = [session.title, _runs_counted(measured), ", ".join(dict.fromkeys(tools))]
    if history := history_answer.figures(measured).nights:
        parts.append(f"{history_words.when(history[0])} to {history_words.when(history[-1])}")
    elif started_s := min((run.started_s for run in session.runs if run.started_s), default=None):
        day = datetime.fromtimestamp(started_s, session.manifest.zone or UTC)
        parts.append(f"{day.day} {day:%B %Y}")
    return " · ".join(filter(None, parts))


def _runs_counted(measured: Measurements) -> str:
    """`9 runs and 4 warm-ups`, so that the first count is the one that the verdict is out of."""
    roles = Counter(run.load.role for run in measured.runs)
    return listed(counted(roles[role], noun) for role, noun in _ROLES.items() if roles[role])


def _title(assessment: Assessment, lead: Lead) -> str:
    if lead == "verdict":
        return sentence(load_words.grounds(load_answer.figures(assessment.measured)))
    return assessment.words[lead].title


def _grounds(assessment: Assessment, lead: Lead) -> str:
    """The verdict's grounds, less what the title has said."""
    if assessment.history:
        return history_words.grounds(assessment.history)
    load, capacity = load_answer.figures(assessment.measured), capacity_answer.figures(assessment.measured)
    experiment, parts = experiment_answer.figures(assessment.measured), []
    if lead == "experiment":
        required = sentence(experiment_words.required(experiment)) if experiment.verdict else ""
        why = [load_words.crossed(load)]
        if not experiment.verdict and load.verdict != "pass":
            is_long = load.decision.cause == "run_failed" and len(load.decision.runs) > 1
            why.insert(0, f"{load_words.failures(load) if is_long else sentence(load_words.grounds(load))}.")
        return " ".join(filter(None, [required, *why, experiment_words.inferred(experiment)]))
    if capacity.is_ladder and lead != "capacity" and not requests_answer.figures(assessment.measured).side_by_side:
        parts.append(_bracket(capacity, names_its_limit=not load_words.crossed(load)))
    if capacity.verdict:
        parts += [_required(capacity), load_words.crossed(load)]
    elif lead == "verdict" or (load.verdict == "pass" and len(load.measured) == 1 and not capacity.is_ladder):
        parts.append(load_words.limits(load))
    elif assessment.banner.is_verdict or load.verdict != "pass":
        parts += [f"{sentence(load_words.grounds(load))}.", load_words.limits(load)]
    else:
        parts.append(load_words.crossed(load))
    return " ".join(filter(None, parts))


def _bracket(capacity: capacity_answer.Capacity, *, names_its_limit: bool) -> str:
    """`It held at 10/s and broke at 70/s.`"""
    is_of_scaling = capacity.only_stopped_scaling
    fates = [
        f"{fate} {load_named(capacity, load)}" if capacity.unit == "users" else f"{fate} {number(load)}/s"
        for fate, load in (
            ("held at", capacity.held),
            ("stopped scaling by" if is_of_scaling else "broke at", capacity.broke),
        )
        if load is not None
    ]
    limit = capacity.binding if names_its_limit and not is_of_scaling else None
    against = f", judged by {limit_named(limit)}" if limit else ""
    return f"It {listed(fates)}{against}." if fates else ""


def _required(capacity: capacity_answer.Capacity) -> str:
    outcome = {"pass": "held", "fail": "did not hold"}.get(capacity.verdict or "", "has yet to be tried")
    return f"The objective of {load_named(capacity, capacity.required)} {outcome}." if capacity.required else ""


def _gravest(assessment: Assessment, lead: Lead) -> Finding | None:
    """Findings that give the verdict's own grounds are no news here."""
    own = {finding for words in assessment.words.values() for finding in words.findings}
    if lead != "timeline":
        own.update(assessment.words["timeline"].all_findings)
    news = (found for found in assessment.findings if found in own and found.code not in _VERDICT_CODES)
    grave = (finding for finding in news if finding.severity != "info")
    return next((finding for finding in grave if len(finding.fact.split()) <= _MOST_CAUTION_WORDS), None)


def _next_step(assessment: Assessment, lead: Lead, warning: Finding | None) -> str:
    """What removes the limit, else what mends the verdict or the warning, else what would find a limit."""
    words = assessment.words
    if lead in ("history", "experiment", "timeline"):
        return words[lead].todo
    cause = words["bottleneck"].todo if words["bottleneck"].answered and lead != "verdict" else ""
    errors = [finding.todo for finding in assessment.findings if finding.severity == "error"]
    undecided = [finding.todo for finding in assessment.findings if assessment.verdict == "unknown"]
    steps = [cause, *errors, *undecided, _on_a_slow_pass(assessment), warning.todo if warning else ""]
    steps.append(words["capacity"].todo)
    return next(filter(None, steps), "")


def _on_a_slow_pass(assessment: Assessment) -> str:
    seen = requests_answer.figures(assessment.measured)
    is_slow = any((p95_ms := run.requests.p95_ms) and p95_ms > _TRYING_MS for run in seen.judged)
    advice = f"Requests took over {duration(_TRYING_MS / 1000)}. If that is too slow, set `objective.p95` to judge it."
    return advice if is_slow and assessment.banner.tone == "plain" else ""


def _missing(assessment: Assessment) -> str:
    lacking = dict.fromkeys(words.missing for _, words in assessment.leading if not words.answered and words.missing)
    sources = assessment.session.sources
    is_all_read = not any(source.note == UNKNOWN_FORMAT or source.use == "unreadable" for source in sources)
    where = "in this folder" if is_all_read else "in the files read"
    return f"Not {where}: {listed(lacking)}." if lacking and not assessment.history else ""
