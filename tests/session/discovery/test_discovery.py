import gzip
import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LAB_ORDERS, ONE_SPREADSHEET, loadbook
from support.sessions import START_S, Folder, codes, copied, finding, missing, result, runs_of, scrape, summary

from analysis.errors import InputError
from analysis.session import folder as folder_module

BEFORE, AFTER = scrape(0, 0), scrape(2000, 50)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "s", None)


def holds(document):
    return {run["id"]: run["pool"]["hold_ms"] for run in document["runs"]}


@pytest.mark.parametrize(
    ("k6", "before", "after"),
    [
        ("{}/summary.json", "{}/app-before.prom", "{}/app-after.prom"),
        ("{}/orders.json", "{}/metrics/pre.txt", "{}/metrics/post.txt"),
        ("runs/{}/k6/summary.json", "runs/{}/before/app.prom", "runs/{}/after/app.prom"),
        ("{}.json", "{}-before.prom", "{}-after.prom"),
        ("k6-summary_{}.json", "Hikari_START_{}.txt", "Hikari_END_{}.txt"),
        ("k6/{}.summary.json", "scrapes/{}.before.prom", "scrapes/{}.after.prom"),
        ("{}.json", "{}/app-before-20270115T080000Z.prom", "{}/app-after-20270115T080012Z.prom"),
    ],
)
@pytest.mark.parametrize("ids", [("r1", "r2", "r10"), ("after-fix", "fix", "주문 a")])
def test_layouts_that_harnesses_leave(folder, k6, before, after, ids):
    for n, run_id in enumerate(ids, 1):
        folder.write(k6.format(run_id), summary()).write(before.format(run_id), BEFORE)
        folder.write(after.format(run_id), scrape(2000, 20 * n))
    assert list(holds(folder.result()).items()) == list(zip(ids, [10, 20, 30], strict=True))


def test_retries_that_share_names_keep_distinct_ids_in_clock_order(folder):
    for n, place in enumerate(["bad/try1/", "bad/try2/", ""]):
        folder.write(f"{place}m1.json", summary(iterations=900 + n))
        folder.write(f"{place}m1-times.tsv", f"t0\t{START_S + 60 * n}\nt1\t{START_S + 60 * n + 12}\n")
    iterations = [(run["id"], run["load"]["iterations"]) for run in folder.result()["runs"]]
    assert iterations == [("try1/m1", 900), ("try2/m1", 901), ("m1", 902)]


def test_roles_and_groups_come_from_names_and_verdicts_never_do(folder):
    for name in ["warmup/a", "W2", "invalid/lock-r1", "control-r1"]:
        folder.write(f"{name}.json", summary())
    assert [(run["id"], run["role"], run["group"], run["verdict"]) for run in folder.result()["runs"]] == [
        ("a", "warmup", None, "valid"),
        ("W2", "warmup", None, "valid"),
        ("control-r1", "control", "control", "valid"),
        ("lock-r1", "measured", "lock", "valid"),
    ]


def test_a_summary_console_text_and_raw_samples_are_one_run_whatever_their_names(folder):
    for old, new in {"summary.json": "orders.json", "k6.txt": "stdout.log", "samples.json.gz": "dump.json.gz"}.items():
        folder.write(new, (LAB_ORDERS / "m1" / old).read_bytes())
    (run,) = folder.result()["runs"]
    assert (run["load"]["planned"], run["load"]["iterations"], run["load"]["window_s"]) == (3000, 3001, 20)


@pytest.mark.parametrize(
    "names", [("summary-1.json", "summary-2.json"), ("node-1/summary.json", "node-2/summary.json")]
)
def test_k6_instances_add_their_counts_and_never_average_percentiles(folder, names):
    folder.write("m1/app-before.prom", BEFORE).write("m1/app-after.prom", AFTER)
    folder.write(f"m1/{names[0]}", summary(600, 4, median_ms=10)).write(f"m1/{names[1]}", summary(390, 6, median_ms=90))
    document = folder.result("thresholds.http_req_duration=p(95)<500")
    (run,) = document["runs"]
    assert (run["load"]["iterations"], run["load"]["dropped"], run["load"]["latency_p95_ms"]) == (990, 10, None)
    assert (run["thresholds"][0]["passed"], document["verdict"]) == (None, "unknown")


@pytest.mark.parametrize(
    ("labels", "lasted_s", "iterations"),
    [
        (("10", "50"), None, [600, 390]),
        (("1", "2"), 30, [600, 390]),
        (("10", "50"), 13, [990]),
        (("a", "b"), None, [990]),
    ],
)
@pytest.mark.parametrize("name", ["summary-{}.json", "summary-node-{}.json"])
def test_numbered_results_are_added_up_only_if_they_ran_at_once(folder, name, labels, lasted_s, iterations):
    """Each lasts 12 s. Readings may as well enclose two runs in a row, and 10 and 50 count no two generators."""
    folder.write("m1/app-before.prom", BEFORE).write("m1/app-after.prom", AFTER)
    if lasted_s:
        folder.write("m1/times.tsv", f"start\t{START_S}\nend\t{START_S + lasted_s}\n")
    for label, count in zip(labels, (600, 390), strict=True):
        folder.write(f"m1/{name.format(label)}", summary(count))
    assert [run["load"]["iterations"] for run in folder.result()["runs"]] == iterations


def test_a_lost_instance_leaves_the_counts_unknown_rather_than_low(folder):
    folder.write("m1/summary-node1.json", summary(500)).write("m1/summary-node2.json", summary(500)[:150])
    assert missing(folder.result()["runs"][0], "load.iterations")[0] == "unreadable"


def test_a_copy_of_a_summary_is_not_a_second_instance(folder):
    folder.write("m1/summary.json", summary()).write("m1/summary (copy).json", summary())
    assert folder.result("runs=[{id: m1, files: m1}]")["runs"][0]["load"]["iterations"] == 1000


def test_a_stale_console_log_is_left_out_with_a_finding(folder):
    document = (
        folder.write("m1/summary.json", summary()).write("m1/k6.txt", (LAB_ORDERS / "m1/k6.txt").read_bytes()).result()
    )
    assert document["runs"][0]["load"]["iterations"] == 1000
    assert "m1/k6.txt does not agree with m1/summary.json" in finding(document, "outputs_disagree")["message"]


def test_unnamed_scrapes_are_ordered_by_uptime_or_else_reported(folder):
    folder.write("m1/summary.json", summary()).write("m1/a.prom", AFTER).write("m1/b.prom", BEFORE)
    assert "which of m1/a.prom and m1/b.prom came before" in finding(folder.result(), "ambiguous_pairing")["message"]
    folder.write("m1/a.prom", AFTER + "process_uptime_seconds 50\n").write(
        "m1/b.prom", BEFORE + "process_uptime_seconds 38\n"
    )
    assert holds(folder.result()) == {"m1": 25}


def test_a_file_that_fits_two_runs_goes_to_neither(folder):
    folder.write("a/m1.json", summary()).write("b/m1.json", summary()).write("b/m2.json", summary())
    document = folder.write("scrapes/m1-after.prom", AFTER).result()
    assert "could belong to a/m1 or b/m1" in finding(document, "ambiguous_pairing")["message"]


def test_scrapes_that_name_no_run_are_reported_and_not_just_ignored(folder):
    folder.write("r1.json", summary()).write("r2.json", summary())
    document = folder.write("before.prom", BEFORE).write("after.prom", AFTER).result()
    assert holds(document) == {"r1": None, "r2": None}
    assert finding(document, "ambiguous_pairing")["sources"] == ["after.prom", "before.prom"]


def test_a_run_that_left_only_its_times_is_still_a_run(folder):
    document = folder.run("m1").write("m2/times.tsv", f"start\t{START_S + 60}\nend\t-\n").result()
    assert [run["verdict"] for run in document["runs"]] == ["valid", "unknown"]


@pytest.mark.parametrize(
    ("counters", "accepted"),
    [
        ({"checkoutSuccess": 990, "checkout_failed": 10}, 990),
        ({"not_accepted": 10}, 1000),
        ({"orders_incomplete": 0}, 1000),
        ({"orders_completed": 990, "orders_incomplete": 0, "items_replaced": 0}, 990),
        ({"items_created": 2500}, 1000),
        ({"cart_ok": 995, "pay_ok": 990}, 1000),
    ],
)
def test_the_accepted_counter_is_guessed_only_when_one_fits(folder, counters, accepted):
    document = folder.write(
        "m1.json", summary(accepted=0, **{name: {"count": n, "rate": n / 12} for name, n in counters.items()})
    ).result()
    assert document["runs"][0]["load"]["accepted"] == accepted
    assert any("`load.accepted`" in guess for guess in document["guesses"])


def test_times_with_no_zone_are_not_matched_to_zoned_ones_without_the_manifest(folder):
    folder.run("m1").write("backlog.csv", "time,backlog\n2027-01-15 17:00:13,40\n2027-01-15 17:00:20,0\n")
    assert "Set `timezone`" in finding(folder.result(), "time_zone_needed")["message"]
    assert folder.result("timezone=Asia/Seoul")["runs"][0]["drain"]["first_zero_s"] == 8


def test_strays_are_listed_as_unused_and_change_nothing(folder):
    clean = folder.run("m1").result()
    folder.write("notes.md", "# Notes\n").write("m1/heap.bin", random.Random(1).randbytes(5000)).write("empty.json", "")
    (folder.path / "m1/loop").symlink_to(folder.path)
    (folder.path / "self").symlink_to("self")
    os.mkfifo(folder.path / "pipe")
    with (folder.path / "huge.log").open("wb") as huge:
        huge.truncate(3 << 30)
    document = folder.result()
    unused = [source["path"] for source in document["sources"] if source["use"] == "unused"]
    assert unused == ["empty.json", "huge.log", "m1/heap.bin", "m1/loop", "notes.md", "pipe", "self"]
    assert document | {"sources": None} == clean | {"sources": None}


def test_too_many_files_are_refused(folder, monkeypatch):
    monkeypatch.setattr(folder_module, "MAX_FILES", 3)
    with pytest.raises(InputError, match="more than 3 files"):
        folder.run("m1").result()


def test_our_own_output_is_not_evidence(folder, monkeypatch):
    monkeypatch.chdir(folder.run("m1").path)
    first = folder.result()
    folder.write("reports/s/.loadbook-report", "").write("reports/s/tables/runs.csv", "run,accepted\nghost,1\n")
    assert folder.write("data/derived/s/runs.parquet", "PAR1").result() == first


def test_the_digest_follows_content_and_settings(folder):
    digests = {
        folder.run("m1").result()["digest"],
        folder.result("load.rate=5")["digest"],
        folder.result("rules.max_dropped=2%")["digest"],
    }
    assert len(digests | {folder.write("m1/summary.json", summary(999)).result()["digest"]}) == 4


def test_a_gzipped_file_reads_like_a_plain_one(folder):
    folder.write("m1.json.gz", gzip.compress(summary().encode())).write(
        "m1-before.prom.gz", gzip.compress(BEFORE.encode())
    )
    assert holds(folder.write("m1-after.prom", AFTER).result()) == {"m1": 25}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = (
        Folder(tmp_path_factory.mktemp("recorded") / "s")
        .run("w1", grows_kib=700)
        .run("m1", grows_kib=900, iterations=900, dropped=100)
    )
    return {
        str(path.relative_to(folder.path)): path.read_bytes() for path in sorted(folder.path.rglob("*.*"))
    }, folder.result()


@given(random=st.randoms(use_true_random=False))
def test_listing_order_timestamps_and_location_change_nothing(tmp_path_factory, recorded, random):
    files, expected = recorded
    folder = Folder(tmp_path_factory.mktemp("elsewhere") / "s", None)
    for name in random.sample(sorted(files), len(files)):
        os.utime(folder.write(name, files[name]).path / name, (0, random.randrange(2**31)))
    assert folder.result() == expected


@given(data=st.data())
def test_cutting_a_file_short_never_raises_nor_makes_a_zero_or_a_pass(tmp_path_factory, recorded, data):
    files, whole = recorded
    cut = data.draw(st.sampled_from(sorted(set(files) - {"session.yml"})))
    folder = Folder(tmp_path_factory.mktemp("cut") / "s", None)
    for name, content in files.items():
        folder.write(name, content[: data.draw(st.integers(0, len(content) - 1))] if name == cut else content)
    document = folder.result()
    assert document["verdict"] != "pass"
    for run_id, run in runs_of(document).items():
        for section, key in [("load", "accepted"), ("load", "dropped"), ("pool", "hold_ms"), ("disk", "growth_bytes")]:
            right = runs_of(whole)[run_id][section][key]
            assert run[section][key] in (None, right) or "file_warning" in codes(document)


@pytest.mark.parametrize("source", [LAB_ORDERS, ONE_SPREADSHEET, None])
def test_init_writes_a_manifest_that_gives_the_same_result(tmp_path, source):
    if source:
        session = copied(source, tmp_path / "s", "session.yml", "samples*")
    else:
        session = Folder(tmp_path / "s", None).run("주문 [1]: #a").run("null").write("x 'y\".json", summary()).path
    before = result(session)
    assert loadbook("init", session).returncode == 0
    written = (session / "session.yml").read_text(encoding="utf-8")
    assert json.dumps(result(session) | {"guesses": None}) == json.dumps(before | {"guesses": None})
    again = loadbook("init", session)
    assert (again.returncode, (session / "session.yml").read_text(encoding="utf-8")) == (2, written)


@pytest.mark.parametrize("stamp", ["20261218-14{}{}", "2026-12-18_14-{}-{}", "2026-12-18T14.{}.{}Z"])
def test_files_pair_although_each_name_has_its_own_time(tmp_path, stamp):
    folder = Folder(tmp_path)
    for minute, name, held_s in ((10, "run1", 50), (20, "run2", 60)):
        folder.write(f"{stamp.format(minute, '00')}_{name}_k6.json", summary(median_ms=held_s))
        folder.write(f"{stamp.format(minute, '01')}_{name}_hikari_before.txt", scrape(100 * minute, 10 * minute))
        folder.write(
            f"{stamp.format(minute, '13')}_{name}_hikari_after.txt", scrape(100 * minute + 2000, 10 * minute + held_s)
        )
    assert [run["pool"]["hold_ms"] for run in folder.result()["runs"]] == [25, 30]


@pytest.mark.parametrize(
    ("start", "end", "text"),
    [
        ("m1/start.txt", "m1/end.txt", "Fri Jan 15 09:00:{:02} CET 2027"),
        ("m1_start_time", "m1_end_time", "18000000{:02}"),
        ("m1/k6-started-at.txt", "m1/m1.end", "2027-01-15T17:00:{:02}+09:00"),
    ],
)
def test_a_time_alone_in_a_file_bounds_the_run_that_its_name_says(tmp_path, start, end, text):
    folder = Folder(tmp_path).run("m1", timed=False).write("m1/drain-end.txt", f"{text.format(50)}\n")
    session = folder.write(start, text.format(0)).write(end, f"{text.format(12)}\n").assess().session
    assert (session.runs[0].started_s, session.runs[0].ended_s) == (START_S, START_S + 12)
    assert [source.path for source in session.sources if source.use != "used"] == ["m1/drain-end.txt"]
