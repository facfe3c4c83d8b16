"""The plan for the next session, which also works before there has been one."""

from functools import cached_property
from typing import Any

from analysis.answers.plan.figures import make_plan
from analysis.drawing import text
from analysis.sections.assessment import Assessment
from analysis.sections.plan.exhibits import present
from analysis.sections.plan.words import PlanWords, tell
from analysis.sections.topics import CHAPTERS, Chapter
from analysis.sections.words import Exhibits
from analysis.workbook.chapter import ChapterView
from analysis.workbook.parameters import cells_run


class PlanView(ChapterView):
    """What the next session needs. In a cell it shows the answer, and each figure with its range.

    .chart()                  what each pool size would carry, with sliders; .figure() is for write-ups
    .table()                  the plan's figures; .frame() gives them to pandas
    .what_if(...)             the plan under other wishes: rate, duration, pool_size, threads, users, utilisation,
                              runs, volume, price_per_hour, hold_ms, acquisitions_per_order, bytes_per_order,
                              iteration_p95
    .result                   every number, under the keys of `loadbook plan --json`
    """

    words: PlanWords

    def __init__(self, topic: Chapter, assessment: Assessment | None, source: str, what_ifs: dict[str, Any]) -> None:
        self.topic = topic
        self._past, self._source, self._what_ifs = assessment, source, what_ifs
        self._figures = make_plan(assessment.measured if assessment else None, **what_ifs)
        self.words = tell(self._figures)

    @cached_property
    def exhibits(self) -> Exhibits:
        return present(self._figures, self.words)

    def what_if(self, **assumptions: Any) -> "PlanView":
        """The plan under other wishes, which `book.plan?` lists.

        >>> book.plan.what_if(rate=250, runs=8, volume="10Gi")
        """
        return PlanView(self.topic, self._past, self._source, self._what_ifs | assumptions)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        if self._past and not self._what_ifs:
            return super()._repr_mimebundle_()
        return {"text/html": str(text.snippets().chapter(self.words.told, self.words.details))}, {}

    def __repr__(self) -> str:
        return "\n".join([self.words.told, *self.words.details])


def plan(**wishes: Any) -> PlanView:
    """Size a first session from figures alone. With a past one, use `open_session(folder).plan.what_if(...)`.

    rate, duration                   iterations a second, and the length of one run's load
    hold_ms, acquisitions_per_order  for the pool, with pool_size and utilisation
    iteration_p95                    for the users
    bytes_per_order                  for the disk, with runs and volume
    price_per_hour                   for the cost

    Values are numbers, or text such as "60s", "10Gi" and "80%". Bad ones raise InputError.

    >>> plan(rate=170, duration="60s", hold_ms=27, acquisitions_per_order=2.1, pool_size=10)
    """
    if cells_run() is not None:
        from analysis.drawing.interactive import show_offline

        show_offline()
    topic = next(topic for topic in CHAPTERS if topic.name == "plan")
    return PlanView(topic, None, "Source: Loadbook, from the figures given.", wishes)
