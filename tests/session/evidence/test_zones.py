import pytest
from support import raw
from support.sessions import START_S, Folder, codes, finding, iso


def backlog(first_s, hours=0, step_s=5):
    """It is empty at the third sample."""
    rows = (f"{iso(first_s + 3600 * hours + step_s * n)},{depth}\n" for n, depth in enumerate([90, 40, 0, 0]))
    return "time,pending\n" + "".join(rows)


@pytest.mark.parametrize("name", ["m1/backlog.csv", "backlog.csv"])
@pytest.mark.parametrize(
    ("hours", "told"), [(1, "1 h ahead"), (9, "9 h ahead"), (5.5, "5.5 h ahead"), (-5, "5 h behind")]
)
def test_a_drain_in_local_time_is_neither_moved_nor_lost_in_silence(tmp_path, name, hours, told):
    document = Folder(tmp_path).run("m1").run("m2").write(name, backlog(START_S + 12, hours)).result()
    assert f"{name} are about {told}" in finding(document, "time_zone_needed")["message"]
    assert [(run["drain"] or {}).get("settled_s") for run in document["runs"]] == [None, None]


@pytest.mark.parametrize(("first_s", "step_s", "settled_s"), [(12, 5, 10), (1212, 5, 1210), (-3600, 3612, 3612)])
def test_sampling_that_begins_late_or_an_hour_early_is_believed(tmp_path, first_s, step_s, settled_s):
    document = Folder(tmp_path).run("m1").write("m1/backlog.csv", backlog(START_S + first_s, 0, step_s)).result()
    assert "time_zone_needed" not in codes(document)
    assert document["runs"][0]["drain"]["settled_s"] == settled_s


@pytest.mark.parametrize("hours", [-1, 9])
def test_raw_samples_put_a_runs_local_times_right(tmp_path, hours):
    local_s = raw.START_S + 3600 * hours
    folder = Folder(tmp_path).write("m1/samples.json", "".join(raw.iteration(n / 10, 20) for n in range(100)))
    folder.write("m1/times.tsv", f"start\t{iso(local_s)}\nend\t{iso(local_s + 10)}\n")
    document = folder.write("m1/backlog.csv", backlog(raw.START_S + 10)).result()
    assert "moved to the generator's clock" in finding(document, "time_zone_needed")["message"]
    assert document["runs"][0]["drain"]["settled_s"] == 10


@pytest.mark.parametrize(
    ("first_s", "hours", "placed_s"),
    [(0, 0, 0), (0, 9, 0), (-500, 9, -500), (-500, 5.5, -500), (900, 0, 900)],
)
def test_lists_of_sessions_are_moved_only_by_a_zone_in_which_they_meet_the_load(tmp_path, first_s, hours, placed_s):
    """Lists that were begun a quarter of an hour after the load show an idle database, and are not the load's."""
    times_s = [START_S + first_s + 3600 * hours + 260 * n for n in range(3)]
    lists = "".join(f"--- {iso(time_s)}\ndb\tstate\tcount\nshop\tupdating\t3\n" for time_s in times_s)
    (run,) = Folder(tmp_path).run("m1").write("m1/processlist.tsv", lists).assess().session.runs
    (sessions,) = run.series_of("mysql.threads")
    assert sessions.times_s[0] == START_S + placed_s
