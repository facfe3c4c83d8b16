from dataclasses import replace

import pytest
from pytest import approx
from support import LAB_ORDERS, shared
from support.sessions import (
    PLAN,
    START_S,
    Folder,
    assessed,
    codes,
    finding,
    iso,
    missing,
    prometheus_range,
    result,
    runs_of,
)  # fmt: skip

from analysis.answers.queues import figures
from analysis.measures.drain import queues_of
from analysis.sections.queues.words import tell
from analysis.session import read_session

END_S = START_S + 12
HEADER = "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).run("m1")


def backlog(*points):
    return "time\tbacklog\n" + "".join(f"{END_S + at_s}\t{depth}\n" for at_s, depth in points)


def listing(*offsets, group="billing"):
    return HEADER + "".join(f"{group} placed {at} {one} - - -\n" for at, one in enumerate(offsets))


def timed(*listings):
    return "".join(f"## {iso(END_S + 10 * step)}\n{text}" for step, text in enumerate(listings, 1))


def queues_in(folder):
    return figures(folder.assess().measured)


def drain(folder):
    return folder.result()["runs"][0]["drain"]


def test_zeros_that_end_within_the_load_are_no_drain(folder):
    document = folder.write("m1/drain.tsv", backlog((-9, 0), (-8, 0), (-1, "-"), (10, "-"))).result()
    assert document["runs"][0]["drain"]["settled_s"] is None
    assert "no record of the backlog settling at zero after run m1" in finding(document, "drain_not_seen")["message"]
    assert [(one.peak, one.unfinished) for one in queues_in(folder).drains] == [(0, True)]


def test_a_backlog_that_rebounds_settles_at_its_last_zero(folder):
    folder.write("m1/drain.tsv", backlog((-8, 0), (-1, 90), (10, 40), (20, 0), (30, 12), (40, 0)))
    assert drain(folder) == {"peak": 90, "drain_per_s": 4, "first_zero_s": 20, "settled_s": 40}
    assert [(one.rebounded_from_s, one.confirmed) for one in queues_in(folder).drains] == [(20, False)]


def test_zero_that_was_never_seen_has_no_record(folder):
    document = folder.write("m1/drain.tsv", backlog((10, 40), (20, 1))).result()
    assert missing(document["runs"][0], "drain.settled_s")[1].startswith("no record")
    assert document["runs"][0]["drain"]["first_zero_s"] is None
    assert "drain_not_seen" in codes(document)


@pytest.mark.parametrize(
    ("points", "overruns"),
    [
        ([(10, 9), (990, 1), (1000, 0)], [(1000, True, False)]),
        ([(500, 9), (990, 1), (1000, 0)], [(1000, True, True)]),
        ([(10, 9), (1000, 0)], [(1000, False, False)]),
        ([(10, 9), (1000, 3)], [(1000, True, False)]),
        ([(10, 9), (900, 0)], []),
        ([(2000, 0)], []),
    ],
)
def test_a_drain_over_the_rule_is_flagged_as_surely_as_the_samples_allow(folder, points, overruns):
    queues = queues_in(folder.write("m1/drain.tsv", backlog(*points)))
    assert [(one.worst.took_s, one.certain, one.sampled_late) for one in queues.overruns] == overruns
    told = [one.message for one in tell(queues).findings if one.code == "slow_drain"]
    assert ["may outlast" not in message for message in told] == [certain for _, certain, _ in overruns]


def test_a_drain_that_outlasts_a_timer_is_flagged(folder):
    folder.write("session.yml", PLAN + "queues: {timers: {reservation expiry: 30s, payment expiry: 5m}}\n")
    document = folder.write("m1/drain.tsv", backlog((10, 9), (35, 2), (40, 0))).result()
    assert "outlasts the timer reservation expiry (30 s)" in finding(document, "drain_outlasts_timer")["message"]


def test_a_run_with_no_clock_is_timed_from_the_first_sample(tmp_path):
    folder = Folder(tmp_path).run("m1", timed=False).write("m1/drain.tsv", backlog((10, 9), (40, 0)))
    assert [(one.peak, one.settled_s, one.cleared_in_s) for one in queues_in(folder).drains] == [(9, None, 30)]
    assert missing(folder.result()["runs"][0], "drain.settled_s")[1] == "the run has no end time"


def test_in_one_listing_only_an_unwritten_partition_is_zero(folder):
    groups = listing("100 1350 1250", "- 0 -") + listing("5 5 0", "- 9 -", group="mailer")
    document = folder.write("m1/lag.txt", groups).result()
    lag = [{"group": "billing", "messages": 1250}, {"group": "mailer", "messages": None}]
    assert document["runs"][0]["closing_lag"] == lag
    assert "was 1,250 for billing and unknown for mailer" in finding(document, "lag_after_run")["message"]


@pytest.mark.parametrize("text", ["", "Consumer group 'billing' has no active members.\n" + HEADER])
def test_empty_output_is_unknown(folder, text):
    (run,) = folder.write("m1/lag-after.txt", text).result()["runs"]
    assert run["closing_lag"] == [] and missing(run, "drain.peak")[0] == "unreadable"


def test_timed_listings_skip_moments_with_a_dash_a_lost_partition_or_no_rows(folder):
    zero, busy = "9 9 0", "1 9 8"
    moments = [(busy, busy), (zero, "- 9 -"), (zero,), (), (zero, "7 9 2"), (zero, zero), (zero, "- 0 -")]
    folder.write("m1/lag.txt", timed(*(listing(*offsets) for offsets in moments)))
    assert drain(folder) == {"peak": 16, "drain_per_s": 0.32, "first_zero_s": 60, "settled_s": 60}
    assert folder.result()["runs"][0]["queues"][0]["confirmed"] is True


def test_listings_that_always_have_a_dash_say_so(folder):
    document = folder.write("m1/lag.txt", timed(*[listing("9 9 0", "- 9 -")] * 3)).result()
    assert missing(document["runs"][0], "drain.settled_s")[0] == "unreadable"
    assert "A dash is not zero" in finding(document, "queue_unknown")["message"]


def test_prometheus_lag_is_summed_over_partitions_and_cut_at_the_next_run(folder):
    def partition(number, depths, instance="exporter-1"):
        labels = {"consumergroup": "billing", "topic": "placed", "partition": number, "instance": instance}
        points = [(END_S + 10 * step, depth) for step, depth in enumerate(depths)]
        return {"__name__": "kafka_consumergroup_lag", **labels}, points

    first, second = [30, 10, 0, 0, 0, 5, 70, 0], [20, 20, -1, 0, 0, 5, 30, 0]
    export = prometheus_range(partition("0", first), partition("1", second), partition("0", first, "exporter-2"))
    runs = folder.run("m2").write("lag.json", export).result()["runs"]
    assert [(run["drain"]["peak"], run["drain"]["settled_s"]) for run in runs] == [(50, 30), (100, 10)]


def test_a_gauge_named_in_the_manifest_is_a_backlog(folder):
    folder.write("range.json", prometheus_range(({"__name__": "jobs_waiting"}, [(END_S + 5, 7), (END_S + 10, 0)])))
    assert folder.result("queues.backlog=jobs_waiting")["runs"][0]["drain"]["settled_s"] == 10


def test_without_evidence_it_says_what_to_collect(folder):
    queues = tell(queues_in(folder))
    assert not queues.known and "Sample the backlog" in queues.todo


def test_the_examples_backlogs():
    drains = [runs_of(result(LAB_ORDERS))[run]["drain"] for run in ("m1", "m3", "p20")]
    assert [one["peak"] for one in drains] == [1018, 1491, 1025]
    assert [one["first_zero_s"] for one in drains] == approx([11.7, 15.7, 10.7], abs=0.05)


def test_peekcart():
    queues = figures(assessed(shared("sessions/peekcart-last")).measured)
    drains = {(one.run, one.kind): one for one in queues.drains}
    first = drains["c1", "backlog"]
    assert (first.first_zero_s, first.settled_s, first.confirmed) == (154, 243, False)
    assert drains["c2", "lag"].cleared_in_s == 2540


@pytest.mark.parametrize("columns", ["total_pending", "pending_total", "pending_bytes", "oldest_pending_sec"])
def test_a_total_or_a_column_in_another_unit_is_not_added_to_the_backlogs(folder, columns):
    rows = f"time\torder_pending\tmail_pending\t{columns}\n{END_S + 5}\t30\t10\t40\n{END_S + 10}\t0\t0\t0\n"
    assert drain(folder.write("m1/drain.tsv", rows)) == {
        "peak": 40,
        "drain_per_s": 8,
        "first_zero_s": 10,
        "settled_s": 10,
    }


def test_a_runs_drain_is_its_slowest_backlog_before_any_lag(folder):
    folder.write("m1/quick.tsv", backlog((5, 9), (10, 0))).write("m1/slow.tsv", backlog((5, 7), (30, 0)))
    folder.write("m1/lag.tsv", backlog((5, 8), (90, 0)).replace("backlog", "lag"))
    assert (drain(folder)["peak"], drain(folder)["settled_s"]) == (7, 30)


def test_replicas_backlogs_add_up(folder):
    points = [(END_S + 5, 7), (END_S + 10, 0)]
    folder.write("range.json", prometheus_range(*(({"__name__": "jobs", "pod": pod}, points) for pod in "ab")))
    assert folder.result("queues.backlog=jobs")["runs"][0]["drain"]["peak"] == 14


def test_a_consumer_that_has_caught_up_is_no_finding(folder):
    assert not tell(queues_in(folder.write("m1/lag.txt", listing("5 5 0", "- 0 -")))).findings


def test_after_a_long_teardown_the_drain_counts_from_the_end_of_the_load(folder):
    (run,) = read_session(folder.write("m1/drain.tsv", backlog((5, 9), (40, 0))).path).runs
    assert [queues_of(replace(run, ended_s=END_S + late_s)).drains[0].settled_s for late_s in (1, 30)] == [39, 40]


def test_a_named_backlog_may_be_in_local_time(folder):
    rows = "".join(f"{iso(END_S + at_s).rstrip('Z')},{depth}\n" for at_s, depth in [(-1, 90), (10, 40), (20, 0)])
    document = folder.write("m1/jobs.csv", f"time,jobs_due\n{rows}").result("queues.backlog=jobs_due", "timezone=UTC")
    assert (document["runs"][0]["drain"]["peak"], document["runs"][0]["drain"]["first_zero_s"]) == (90, 20)
