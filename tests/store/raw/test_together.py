"""Small files are queried together, and each gets the answers that it would alone."""

import subprocess
import sys

from support.raw import iteration

from analysis.store.raw import cache, convert_together, open_raw
from analysis.store.raw.requests import sample_together, sampled_requests, timed_by

HEADER = "timeStamp,elapsed,label,responseCode,threadName,success,allThreads\n"


def jtl(run):
    outcomes = ("200,T 1-1,true", f"50{run},T 1-1,false")
    rows = (
        f"{1_800_000_000_000 + 60_000 * run + 100 * n},{10 * run + n},/p{n % 2},{outcomes[n < run]},1\n"
        for n in range(30)
    )
    return HEADER + "".join(rows)


def test_runs_that_are_queried_together_keep_their_own_figures(tmp_path, monkeypatch):
    texts = [jtl(0), jtl(2), *("".join(iteration(n / 10, took_ms) for n in range(20)) for took_ms in (20, 70))]
    paths = [tmp_path / f"run{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    (empty := tmp_path / "empty.jtl").write_text(HEADER)

    def asked(derived):
        raws = [open_raw(path, "", tmp_path / derived) for path in paths]
        trends = [None, None, *[("iteration_duration", {})] * 2]
        return [(raw, raw.fact("started_s"), 3, trend) for raw, trend in zip(raws, trends, strict=True)]

    def figures(runs):
        sampled = [(raw, sampled_requests([raw], start_s, load_s), trend) for raw, start_s, load_s, trend in runs]
        return [(raw.summary, own, trend and timed_by([raw], own.course, *trend)[0]) for raw, own, trend in sampled]

    alone = figures(asked("alone"))
    convert_together([empty, *paths], tmp_path / "together")
    monkeypatch.setattr(cache, "summarise", None)  # from here on, nothing may be worked out for one file
    monkeypatch.setattr(cache, "over", None)
    sample_together(asked("together"))
    assert figures(asked("together")) == alone
    assert [requests.whole.failed for _, requests, _ in alone[:2]] == [0, 2]
    assert [latency.median_ms for *_, latency in alone[2:]] == [20, 70]


FORKING = """
from multiprocessing import get_context
from pathlib import Path
from analysis.store.raw import open_raw

def rows(name):
    return open_raw(Path(name), "", Path("derived")).fact("rows")

first = rows("a.jtl")
with get_context("fork").Pool(1) as pool:
    print(first, pool.apply_async(rows, ["b.jtl"]).get(30))
"""


def test_a_forked_process_queries_on_an_engine_of_its_own(tmp_path):
    for run, name in enumerate(("a.jtl", "b.jtl")):
        (tmp_path / name).write_text(jtl(run))
    assert subprocess.check_output([sys.executable, "-c", FORKING], cwd=tmp_path, text=True) == "30.0 30.0\n"
