"""An open session."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.drawing import text
from analysis.drawing.table import Table
from analysis.finding import Finding
from analysis.measures import time_tables
from analysis.measures.tabulation import figures_table
from analysis.sections import overview
from analysis.sections.assessment import Assessment
from analysis.sections.result_json import result_document
from analysis.sections.topics import CHAPTERS
from analysis.store.derived import write_tables
from analysis.store.place import DERIVED
from analysis.store.raw import Samples
from analysis.workbook import rows
from analysis.workbook.chapter import ChapterView
from analysis.workbook.plan import PlanView
from analysis.workbook.timeline import TimelineView, samples_of

_VIEWS: dict[str, type[ChapterView]] = {"timeline": TimelineView, "plan": PlanView}


class Workbook:
    """A load-test session with its answers. In a cell it shows the verdict and the answers that it has.

    Chapters  .requests  .load  .pool  .warmup  .disk, and the rest of .chapters; `book.pool?` says what each can do
    And why   .database  .saturation  .counters  .queues  .trust
    Next time .plan
    Frames    .runs  .figures  .endpoints  .seconds  .errors  .findings  .thresholds  .missing
              .samples  .series  .sources
    To read   .table()  .show_findings()
    Over time .timeline  .endpoint_seconds  .catalogue  .raw_samples(run)
    Values    .title  .verdict  .headline  .result

    Unknown values are missing in frames, never zero. Each frame is a fresh copy, yours to change.
    """

    timeline: TimelineView
    plan: PlanView

    if TYPE_CHECKING:

        def __getattr__(self, chapter: str) -> ChapterView: ...

    def __init__(self, assessment: Assessment) -> None:
        self.assessment, self.session = assessment, assessment.session
        self.title, self.verdict, self.headline = self.session.title, assessment.verdict, assessment.headline
        self._source = source = f"Source: {self.title}; Loadbook, digest {self.session.digest.rpartition(':')[2][:12]}."
        self.chapters = tuple(_VIEWS.get(topic.name, ChapterView)(topic, assessment, source, {}) for topic in CHAPTERS)
        for chapter in self.chapters:
            setattr(self, chapter.topic.name, chapter)

    @cached_property
    def result(self) -> dict[str, Any]:
        """Every number, as in `result.json`."""
        return result_document(self.assessment)

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run, in the order in which they ran: its verdict, times, requests, load, pool and the rest."""
        return rows.runs(self.assessment.measured)

    @property
    def figures(self) -> pd.DataFrame:
        """A row for each measure of each run, step, endpoint and counter: its value, or why that is unknown."""
        return figures_table(self.assessment.measured).copy()

    @property
    def endpoints(self) -> pd.DataFrame:
        """A row for each endpoint of each run: its requests, failures, latency and share of all request time."""
        return _frame(rows.endpoints(self.assessment.measured), rows.ENDPOINT_KEYS)

    @property
    def seconds(self) -> pd.DataFrame:
        """A row for each second of each run with raw samples. Past an hour of load, rows last `length_s`."""
        courses = {run.id: run.requests.course for run in self.assessment.measured.runs}
        frame: pd.DataFrame = time_tables.seconds(courses).to_pandas()
        return frame

    @property
    def endpoint_seconds(self) -> pd.DataFrame:
        """The table `requests`: a row for each endpoint in each second, with a histogram of its latency."""
        frame: pd.DataFrame = time_tables.requests(self.assessment.measured.runs).read_pandas()
        return frame

    @property
    def errors(self) -> pd.DataFrame:
        """Each run's failed requests, by endpoint and cause, with the second of the load at which the first came."""
        return _frame(rows.per_run(self.result, "errors"), ("run", "endpoint", "cause", "count", "first_s"))

    @property
    def findings(self) -> pd.DataFrame:
        """The findings, in order of consequence."""
        return _frame(self.result["findings"], ("severity", "code", "run", "message", "sources"))

    @property
    def thresholds(self) -> pd.DataFrame:
        """Each run's thresholds, and whether they held."""
        return _frame(rows.per_run(self.result, "thresholds"), ("run", "metric", "expression", "passed", "observed"))

    @property
    def missing(self) -> pd.DataFrame:
        """Why each unknown value is unknown: absent, unreadable or void, with the reason."""
        return _frame(rows.per_run(self.result, "missing"), ("run", "field", "state", "reason"))

    @property
    def samples(self) -> pd.DataFrame:
        """The evidence by run: the load tool's statistics, and readings whose `stat` is `before` or `after`."""
        return _frame(rows.samples(self.session), rows.SAMPLE_KEYS)

    @property
    def series(self) -> pd.DataFrame:
        """The evidence over time, such as Prometheus exports and backlogs: a row for each moment."""
        frame: pd.DataFrame = time_tables.series(time_tables.named_series(self.session)).read_pandas()
        return frame

    @property
    def catalogue(self) -> pd.DataFrame:
        """A row for each of `.series`: its subject, quantity, unit and limit, and whether it is a counter."""
        frame: pd.DataFrame = time_tables.catalogue(time_tables.named_series(self.session)).to_pandas()
        return frame

    @property
    def sources(self) -> pd.DataFrame:
        """Every file in the session's folder, and what became of it."""
        return _frame(self.result["sources"])

    def raw_samples(self, run: str) -> Samples:
        """A run's raw samples, not loaded until asked: `.frame(metric, start_s, end_s, **tags)` or `.sql(query)`."""
        return samples_of(self.session, run)

    def table(self) -> Table:
        """The runs' main figures, rounded for reading. `.runs` has them all, for pandas."""
        return overview.runs(self.assessment.measured)

    def show_findings(self) -> "_Findings":
        """The findings as a list to read, with their sources."""
        return _Findings(self.assessment.findings)

    def _repr_html_(self) -> str:
        return str(text.snippets().session(self.title, self.headline, self._answers()))

    def __repr__(self) -> str:
        return "\n".join([self.title, self.headline, *map(": ".join, self._answers())])

    def _answers(self) -> list[tuple[str, str]]:
        return [(chapter.label, words.answer) for chapter, words in self.assessment.answered]


def write_derived(book: Workbook, name: str | None = None) -> None:
    """Keep the main frames as Parquet in `data/derived/<name>/`. The name defaults to the session's."""
    session = book.session
    tables = {
        "runs": lambda: book.runs,
        "figures": lambda: book.figures,
        "findings": lambda: book.result["findings"],
        "samples": lambda: rows.samples(session),
        "series": lambda: time_tables.series(time_tables.named_series(session)),
        "catalogue": lambda: time_tables.catalogue(time_tables.named_series(session)).to_reader(),
        "requests": lambda: time_tables.requests(book.assessment.measured.runs),
    }
    folder = DERIVED / (name or session.name)
    write_tables(folder, tables, session.digest, {source.path: source.digest for source in session.sources})


class _Findings:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings

    def _repr_html_(self) -> str:
        return str(text.snippets().findings(self._findings)) if self._findings else repr(self)

    def __repr__(self) -> str:
        return "\n".join(f"{found.severity}: {found.message}" for found in self._findings) or "There are no findings."


def _frame(records: Sequence[rows.Row], columns: tuple[str, ...] | None = None) -> pd.DataFrame:
    frame = pd.DataFrame(records, columns=columns)
    # A figure that no run has is still a number, so that arithmetic on it gives missing values.
    empty = [name for name in frame if len(frame) and frame[name].isna().all() and name not in _TEXT]
    return frame.astype(dict.fromkeys(empty, float))


_TEXT = ("run", "format", "passed", "endpoint")
