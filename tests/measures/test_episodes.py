"""An episode is judged by all of its requests together, and not only second by second."""

import pytest

from analysis.measures.episodes import Episode
from analysis.readers.generators.report import Latency
from analysis.store.raw.course import Stretch


@pytest.mark.parametrize(
    ("during", "is_as_usual"),
    [(Latency(500, 55, 2950), True), (Latency(500, 900, 2950), False), (Latency(), False)],
)
def test_a_stretch_that_is_no_slower_taken_whole_is_no_episode(during, is_as_usual):
    usual = Stretch(0, 60, latency=Latency(480, 52, 3070))
    flags = {"is_slow": True, "is_failing": False, "frozen_s": 0, "has_ended": True}
    episode = Episode(from_s=60, to_s=70, during=Stretch(60, 70, latency=during), usual=usual, **flags)
    assert episode.is_as_usual == is_as_usual
