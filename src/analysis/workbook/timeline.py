"""The timeline, which is worked out only when it is looked at."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis import phrases
from analysis.answers.timeline.figures import seconds_of
from analysis.drawing.theme import Theme
from analysis.errors import InputError
from analysis.measures.histograms import means_and_quantiles
from analysis.sections.assessment import Assessment
from analysis.sections.timeline.exhibits import timeline_called
from analysis.sections.timeline.series_list import series_list
from analysis.sections.topics import Chapter
from analysis.sections.words import Words
from analysis.session.model import Session
from analysis.store.raw import Samples
from analysis.workbook.chapter import ChapterView

if TYPE_CHECKING:
    import altair as alt


class TimelineView(ChapterView):
    """What happened during a run, second by second.

    .chart()            the most telling run's latency, load and series; .figure() is the same in matplotlib
    .overlay("cache")   the same with any series, by a part of its name
    .aligned()          a frame with a row for each second, and a column for each series
    .table(name)        timeline-steady, timeline-episodes or timeline-moved; .frame(name) gives it to pandas
    .what_if(run="c7")  the same for another run
    .result             the method's frozen result, with every number
    """

    def __init__(self, topic: Chapter, assessment: Assessment, source: str, what_ifs: dict[str, Any]) -> None:
        super().__init__(topic, assessment, source, what_ifs)
        self.__doc__ = type(self).__doc__

    @cached_property
    def words(self) -> Words:
        """A failure here must not take the verdict with it. Asking for a chart or table raises it."""
        try:
            return super().words
        except Exception as error:
            answer = f"The raw samples could not be analysed ({type(error).__name__})."
            return Words(known=True, title="Not analysed", answer=answer)

    def chart(
        self, name: str | None = None, *, title: str | None = None, theme: Theme = "light"
    ) -> "alt.VConcatChart | None":
        from analysis.drawing.zoom import zoomable

        drawn = super().chart(name, title=title, theme=theme)
        if drawn is None:
            return None
        timeline = timeline_called(self.result, self._what_ifs.get("run"))
        if name != "timeline-proof" and (watched := self.result.series(timeline)).tracks:
            drawn.usermeta["series"] = series_list(watched, timeline.course)
        return zoomable(drawn)

    def overlay(self, *series: str, run: str | None = None) -> "alt.VConcatChart | None":
        """The chart with these series right under the latency. Each is a name, or words from one.

        >>> book.timeline.overlay("queue_depth", "cpu postgres")
        """
        return self.what_if(series=series, run=run or self._what_ifs.get("run")).chart()

    def aligned(self, run: str | None = None) -> pd.DataFrame:
        """A row for each second of the run, with a column for each series: a gauge's mean, or a counter's rate.

        A histogram NAME also gives `NAME_mean`, `NAME_p50`, `NAME_p95` and `NAME_p99`.
        """
        timeline = timeline_called(self.result, run or self._what_ifs.get("run"))
        watched = self.result.series(timeline)
        columns = {track.name: values for track, values in zip(watched.tracks, watched.values, strict=True)}
        frame = pd.concat(
            [seconds_of(timeline), pd.DataFrame(columns), pd.DataFrame(means_and_quantiles(watched))], axis=1
        )
        return frame.loc[:, ~frame.columns.duplicated()]


def samples_of(session: Session, run_id: str) -> Samples:
    sampled = {run.id: run for run in session.runs if run.raw}
    if sampled and str(run_id) not in sampled:
        raise InputError(f"Run {run_id!r} has no raw samples. Choose {phrases.listed(sampled, 20, 'or')}.")
    return Samples(sampled[str(run_id)].raw if sampled else ())
