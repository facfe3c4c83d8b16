from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from support import shared
from support.raw import START_S, iteration

from analysis import InputError, open_session
from analysis.cli.printout import printout
from analysis.measures.episodes import episodes_in, signals_of
from analysis.measures.running_totals import course_from
from analysis.readers.sample import Tick
from analysis.readers.symptoms import restates_the_symptom

COLUMNS = ["datname", "application_name", "state", "wait_event_type", "wait_event"]


def frozen_run(folder):
    """Forty seconds at 10 requests a second. Those that arrive from 20 to 26 s all finish then."""
    lines = (iteration(n / 10, (26 - n / 10) * 1000 + 20 if 200 <= n < 260 else 20) for n in range(400))
    folder.mkdir()
    (folder / "samples.json").write_text("".join(lines))
    return folder


def with_metrics(folder):
    def values(second):
        stuck_s = min(max(second - 20, 0), 6)
        return {"retries_total": 5 * stuck_s, "outbox": second % 7, "http_requests_in_flight": stuck_s % 6 * 10}

    lines = (f"{name} {value} {(START_S + s) * 1000}\n" for s in range(41) for name, value in values(s).items())
    (folder / "metrics.prom").write_text("".join(lines))
    return folder


def sessions(second):
    locked = [["shop", "shop", "active", "Lock", "relation"], ["shop", "export", "idle in transaction", "", ""]]
    return [["shop", "shop", "idle", "", ""], *(locked if 20 <= second < 26 else [])]


def as_csv(second, moment):
    header = f"sampled_at,{','.join(COLUMNS)}\n" if not second else ""
    return header + "".join(f"{moment:%F %T.%f}+00,{','.join(row)}\n" for row in sessions(second))


def as_watched(second, moment):
    rows = "".join(f" {' | '.join(row)}\n" for row in sessions(second))
    table = f" {' | '.join(COLUMNS)}\n------+------\n{rows}({len(sessions(second))} rows)\n"
    return f"      {moment:%a %b %d %T %Y} (every 1s)\n\n{table}\n"


def test_a_freeze_leads_check_and_the_notebook_ranks_alike(tmp_path):
    book = open_session(with_metrics(frozen_run(tmp_path / "a")).parent)
    (episode,) = book.result["runs"][0]["episodes"]
    assert (episode["from_s"], episode["to_s"], episode["frozen_s"]) == (20, 27, 6)
    assert episode["usual_p95_ms"] == pytest.approx(20, rel=0.01)
    ranked = [moved["series"] for moved in episode["moved"]]
    assert (
        ranked == ["retries_total", "http_requests_in_flight"] == book.timeline.frame("timeline-moved").series.tolist()
    )
    printed = " ".join(printout(book.assessment, verbose=False).split())
    assert "Run a froze from 20 to 27 s." in printed and "It moved with retries_total (0 to 4.3/s)." in printed
    assert [found["run"] for found in book.result["findings"] if found["code"] == "episode"] == ["a"]


def test_any_series_is_drawn_under_the_latency_or_given_as_a_column(tmp_path):
    timeline = open_session(with_metrics(frozen_run(tmp_path / "a")).parent).timeline
    assert timeline.exhibits.plots[0].panels[1].y.title == "retries_total, per second"
    assert timeline.overlay("OUTB").vconcat[1].layer[0].encoding.x["field"] == "x"
    assert timeline.what_if(series=["OUTB"]).exhibits.plots[0].panels[1].y.title == "outbox"
    assert timeline.aligned().retries_total[19:22].round().tolist() == [0, 5, 5]
    with pytest.raises(InputError, match="No series of this run is called 'heap'"):
        timeline.overlay("heap")


@pytest.mark.parametrize(("written", "offset_h"), [(as_csv, 0), (as_watched, 0), (as_watched, 5.5)])
def test_the_databases_sessions_are_series(tmp_path, written, offset_h):
    lists = (written(s, datetime.fromtimestamp(START_S + s + 3600 * offset_h, UTC)) for s in range(40))
    (frozen_run(tmp_path / "a") / "activity.txt").write_text("".join(lists))
    (episode,) = open_session(tmp_path).result["runs"][0]["episodes"]
    assert {moved["series"] for moved in episode["moved"]} == {
        "postgres.sessions{application_name=shop, db=shop, state=Lock: relation}",
        "postgres.sessions{application_name=export, db=shop, state=idle in transaction}",
    }


@pytest.mark.parametrize(
    ("name", "planted_s", "culprit"),
    [
        ("go-table-lock", [26.8, 33.9], "Lock"),
        ("node-cache-flush", [32.9, 40.9], "cache_misses_total"),
        ("python-cpu-neighbour", [15.9, 23.1, 40.9, 47], "cpu_cores{host=app-1, process=xz}"),
        ("node-healthy", [], ""),
    ],
)
def test_recorded_episodes(name, planted_s, culprit):
    episodes = [own for run in open_session(shared(f"sessions/{name}")).result["runs"] for own in run["episodes"]]
    assert [own[end] for own in episodes for end in ("from_s", "to_s")] == pytest.approx(planted_s, abs=1.5)
    for own in episodes:
        assert culprit in own["moved"][0]["series"]
        assert not any("outbox" in moved["series"] for moved in own["moved"])


def test_running_totals_show_a_freeze_of_looping_users():
    """Ten users at 50 ms a request. From 20 to 26 s their requests hang."""
    ticks, requests, took_ms = [], 0, 0
    for second in range(41):
        ticks.append(Tick(START_S + second, 10, requests, 0, took_ms))
        if not 20 <= second < 26:
            requests, took_ms = requests + 200, took_ms + 10_000 + 60_000 * (second == 26)
    course = course_from(ticks)
    run = SimpleNamespace(workload=SimpleNamespace(model="closed"), evidence=SimpleNamespace(rate_per_s=None))
    (episode,) = episodes_in(course, signals_of(run, course))
    assert (episode.from_s, episode.to_s, episode.frozen_s) == (20, 27, 6)


def test_which_names_restate_the_symptom():
    symptoms = ["http_request_duration_seconds_sum", "server.ms_sum", "go_sql_wait_count_total", "pool.active"]
    others = ["http_client_duration_seconds_sum", "client.ms_sum", "pool.size", "gc.paused_ms", "cache_misses_total"]
    assert list(filter(restates_the_symptom, symptoms + others)) == symptoms
