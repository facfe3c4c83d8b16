"""A comparison uses a report's words for a report's figures, and draws each measure on its own axis."""

import pytest
from support.sessions import result

from analysis import compare_sessions
from analysis.sections.compare.names import name_of


def jtl(path, search_ms, search_fails):
    """Ten seconds in which /home and /search each get 100 requests. Every other search may fail."""
    rows = ["timeStamp,elapsed,label,responseCode,threadName,success,allThreads"]
    for n in range(100):
        is_ok = not (search_fails and n % 2)
        at_ms = 1_800_000_000_000 + 100 * n
        rows.append(f"{at_ms},50,/home,200,T 1-1,true,2")
        rows.append(f"{at_ms},{search_ms},/search,{200 if is_ok else 500},T 1-2,{str(is_ok).lower()},2")
    path.mkdir()
    (path / "run.jtl").write_text("\n".join(rows) + "\n")
    return path


@pytest.fixture
def sides(tmp_path):
    return jtl(tmp_path / "before", 90, False), jtl(tmp_path / "after", 45, True)


def test_throughput_counts_every_request(sides):
    after = {
        name_of(change.measure): change.after.mean
        for change in compare_sessions(*sides).result.decider.changes
        if change.after
    }
    assert after["throughput"] == pytest.approx(result(sides[1])["runs"][0]["requests"]["per_s"])
    assert after["throughput of successes"] == pytest.approx(0.75 * after["throughput"])


def test_an_endpoint_that_is_worse_by_its_failures_is_drawn_so_on_an_axis_of_failures(sides):
    plot = next(plot for plot in compare_sessions(*sides).exhibits.plots if plot.name == "endpoints")
    worse = {
        panel.x.title: [d.label for m in panel.marks if m.name == "worse" for d in m.data] for panel in plot.panels
    }
    assert worse == {"p95 latency (ms)": [], "Failed (%)": ["50%"]}
