"""From six sessions on, the latest is judged against the nights since the last change."""

import pytest
from support.sessions import Folder, summary

from analysis import compare_sessions

QUIET = [100, 102, 99, 101, 98, 100]
SLOW = [120, 121, 119]


def builds(path, medians_ms, manifest="load: {rate: 100, duration: 10s}"):
    folder = Folder(path, manifest)
    for number, median_ms in enumerate(medians_ms, 1):
        folder.write(f"build-{number}.json", summary(median_ms=median_ms + 0.25))
    return [path / f"build-{number}.json" for number in range(1, len(medians_ms) + 1)]


@pytest.mark.parametrize(
    ("medians_ms", "verdict", "decided_by", "baseline"),
    [
        ([*QUIET, *SLOW], "worse", "history", 6),
        ([*QUIET, 200], "cannot tell", "history", 1),
        ([40, *QUIET], "no material change", "history", 2),  # the first night was an outlier
        ([300, 303, 298, *QUIET, 150], "cannot tell", "history", 4),  # an old gain hides no new loss
        ([100, 101, 200], "worse", "gate", 1),
    ],
)
def test_the_verdict_and_the_baseline(tmp_path, medians_ms, verdict, decided_by, baseline):
    view = compare_sessions(*builds(tmp_path, medians_ms))
    assert (view.verdict, view.document["decided_by"]) == (verdict, decided_by)
    assert view.words.title == f"build-{len(medians_ms)}.json against build-{baseline}.json"


def test_a_regression_passes_if_it_is_too_small_or_accepted_and_a_gate_decides_alone(tmp_path):
    files = builds(tmp_path, [*QUIET, *SLOW])
    view = compare_sessions(*files)
    assert "Worse: p95 rose 20% in run build-7, and stayed there." in view.answer
    assert view.what_if(smallest_change="30%").verdict == "no material change"
    assert view.what_if(gate="latency_median_ms").document["decided_by"] == "gate"
    (tmp_path / "session.yml").write_text("history: {accept: [build-7]}")
    assert compare_sessions(*files).verdict == "no material change"
