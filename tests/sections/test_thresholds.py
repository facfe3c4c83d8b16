"""A limit is quoted as the user set it."""

import pytest
from support.printed import wrk
from support.sessions import written

from analysis.answers.capacity import figures as capacity_answer
from analysis.measures.thresholds import JudgedThreshold
from analysis.sections.capacity.limits import limit_named
from analysis.sections.thresholds import threshold_named


@pytest.mark.parametrize(
    ("on", "expression", "named"),
    [
        ("failed", "rate<0.0125", "failures < 1.25%"),
        ("failed", "rate<=0.07", "failures ≤ 7%"),
        ("latency", "p(95)<1250.5", "p95 < 1,250.5 ms"),
        ("dropped", "count==0", "drops = 0"),
        (None, "value>0.5", "own value>0.5"),
    ],
)
def test_a_threshold_is_not_rounded(on, expression, named):
    assert threshold_named(JudgedThreshold("own", expression, True, on=on)) == named


def test_nor_is_the_objective(tmp_path):
    folder = written(tmp_path, {"c10.txt": wrk("/", 100, 10), "c20.txt": wrk("/", 200, 20)})
    capacity = capacity_answer.figures(folder.assess("objective.failed=1.25%").measured)
    assert "failures ≤ 1.25%" in map(limit_named, capacity.judged_by.limits)
