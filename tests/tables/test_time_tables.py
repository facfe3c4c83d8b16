import numpy as np
import pandas as pd
import pytest
from support.raw import START_S, iteration

from analysis import open_session
from analysis.readers.meanings import meaning_of
from analysis.store.place import DERIVED
from analysis.tables.clock import per_step

UNKNOWN = float("nan")


@pytest.mark.parametrize(
    ("kind", "points", "expected"),
    [
        ("counter", {0: 10, 2: 30, 4: 90, 6: 5}, [10, 10, 30, 30, UNKNOWN, UNKNOWN]),
        ("counter", {0.5: 0, 1.5: 10, 2.5: 40}, [10, 20, 30, UNKNOWN, UNKNOWN, UNKNOWN]),
        ("gauge", {1: 4, 2: None, 3: 0}, [UNKNOWN, 4, UNKNOWN, 0, UNKNOWN, UNKNOWN]),
        ("gauge", {0: 2, 0.5: 4, 1: 7, 5: 9, 5.5: 9}, [3, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 9]),
    ],
    ids=["a reset", "between seconds", "a failed sample", "a long gap"],
)
def test_a_series_on_the_runs_clock(kind, points, expected):
    times_s, values = np.array(list(points), float), np.array(list(points.values()), float)
    each_second = per_step(START_S + times_s, values, START_S + np.arange(7.0), is_counter=kind == "counter")
    assert each_second.tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("metric", "meaning"),
    [
        ("pool.hold_ms_sum", ("pool", "hold_ms_sum", "ms", "counter")),
        ("pool.hold_count", ("pool", "hold_count", None, "counter")),
        ("process.cores", ("process", "cores", "cores", "gauge")),
        ("sent_bytes_total", (None, "sent_bytes_total", "bytes", "counter")),
        ("work_seconds_count", (None, "work_seconds_count", None, "counter")),
        ("go_sql_wait_duration_seconds_total", ("pool", "go_sql_wait_duration_seconds_total", "s", "counter")),
        ("thread_count", (None, "thread_count", None, None)),
    ],
)
def test_what_a_name_means(metric, meaning):
    assert meaning_of(metric, {"work_seconds_sum"}) == meaning


def test_the_tables_of_a_small_run(tmp_path):
    (tmp_path / "a").mkdir()
    home = "".join(iteration(n / 4, 10 if n % 2 else 100, name="home") for n in range(12))
    (tmp_path / "a/samples.json").write_text(home + iteration(1.1, 50, name="pay", status="500"))
    gauges = {"active": (1, 3), "max": (8, 8)}
    lines = (
        f'hikaricp_connections_{name}{{pool="p"}} {value} {(START_S + second) * 1000}\n'
        for name, values in gauges.items()
        for second, value in enumerate(values, 1)
    )
    (tmp_path / "a/gauges.prom").write_text("".join(lines))
    book = open_session(tmp_path)

    second = book.endpoint_seconds.query("second == 1").set_index("endpoint")
    assert second[["count", "failed"]].T.to_dict("list") == {"home": [4, 0], "pay": [1, 1]}
    assert list(second.latency_ms["home"]) == pytest.approx([10, 100], rel=0.01)
    assert list(second.latency_count["home"]) == [2, 2]
    assert book.endpoint_seconds.groupby("second")["count"].sum().tolist() == book.seconds.requests.tolist()

    active = book.catalogue.set_index("series").loc["pool.active{pool=p}"]
    assert (active.subject, active.quantity, active.kind, active.limit) == ("pool", "active", "gauge", 8)
    assert book.series.query("series == @active.name").value.tolist() == [1, 3]
    stored = {path.stem: len(pd.read_parquet(path)) for path in DERIVED.glob(f"{book.session.name}/*.parquet")}
    assert (stored["requests"], stored["series"], stored["catalogue"]) == (4, 4, 2)
