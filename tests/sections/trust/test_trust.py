import json

import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET, shared
from support.readings import fixture_text
from support.sessions import PLAN, START_S, Folder, assessed, codes, finding, iso, prometheus_range, scrape

from analysis.answers.trust.figures import figures
from analysis.measures.exports import too_long_rate_window
from analysis.sections.trust.words import tell

ALL_VUS = {"vus": {"value": 50, "min": 1, "max": 50}, "vus_max": {"value": 50, "min": 50, "max": 50}}
USES = {"__name__": "hikaricp_connections_usage_seconds_count", "pool": "Main", "instance": "a"}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def trust_in(folder, *overrides):
    return figures(folder.assess(*overrides).measured)


def times(start_s, length_s=12, **more):
    rows = {"start": iso(START_S + start_s), "end": iso(START_S + start_s + length_s), **more}
    return "".join(f"{key}\t{value}\n" for key, value in rows.items())


def test_a_healthy_session_has_nothing_to_doubt(folder):
    trust = trust_in(folder.run("m1").run("m2", median_ms=51))
    assert (trust.length_s, tell(trust).findings) == (72, ())
    assert tell(trust).title == "The sources agree"
    assert [(one.kind, one.start_s - START_S, one.end_s - START_S) for one in trust.spans] == [
        ("setup", 0, 2), ("load", 2, 12), ("setup", 60, 62), ("load", 62, 72),
    ]  # fmt: skip


@pytest.mark.parametrize(("hold_ms", "severity", "advice"), [(10, "warning", "generator's"), (62, "info", "queued")])
def test_running_out_of_vus_is_the_generators_limit_unless_the_pool_was_full(folder, hold_ms, severity, advice):
    found = finding(folder.run("m1", hold_ms=hold_ms, iterations=800, dropped=200, **ALL_VUS).result(), "out_of_vus")
    assert found["severity"] == severity and advice in found["message"]
    assert trust_in(folder).out_of_users == ({"m1": 50}, "system" if severity == "info" else None)


def test_busy_vus_that_dropped_nothing_are_no_finding(folder):
    assert "out_of_vus" not in codes(folder.run("m1", **ALL_VUS).result())


def test_a_threshold_on_no_samples_does_not_pass(folder):
    empty = {"avg": 0, "min": 0, "med": 0, "max": 0, "p(95)": 0, "thresholds": {"p(95)<100": False}}
    document = folder.run("m1", checkout_ms=empty).result()
    assert "checkout_ms p(95)<100 had no samples in run m1" in finding(document, "threshold_without_samples")["message"]
    assert document["runs"][0]["passed"] is None


@pytest.mark.parametrize(
    ("code", "words", "severity"),
    [
        (99, "thresholds were crossed", "info"),
        (100, "setup timed out", "warning"),
        (137, "it failed or was killed", "warning"),
    ],
)
def test_exit_codes_are_put_in_words(folder, code, words, severity):
    found = finding(folder.run("m1").write("m1/times.tsv", times(0, k6_exit=code)).result(), "generator_exit")
    assert found["message"].startswith(f"k6 exited with {code} in run m1: {words}.") and found["severity"] == severity


def test_a_long_gap_is_silent_unless_a_drain_fills_it(folder):
    folder.run("m1").run("m2").write("m2/times.tsv", times(1212))
    assert "for 20 min after run m1, from 08:00:12 UTC" in finding(folder.result(), "silent_gap")["message"]
    folder.write("m1/drain.tsv", f"time\tbacklog\n{START_S + 20}\t5\n{START_S + 612}\t0\n")
    assert [one.kind for one in trust_in(folder).spans] == ["setup", "load", "drain", "setup", "load"]


def test_warmups_and_retries_are_held_to_the_rules(folder):
    for run in ("w1", "w2"):
        folder.run(run)
    for run in ("m1", "m2", "m3"):
        folder.run(run, iterations=800, dropped=200)
    assert not {"too_many_warmups", "too_many_retries"} & set(codes(folder.result()))
    trust = trust_in(folder.run("m4"), "rules.max_warmups=1")
    facts = {found.code: found.fact for found in tell(trust).findings}
    assert facts["too_many_warmups"] == "The session had 2 warm-up runs; the rules allow 1."
    assert facts["too_many_retries"].startswith("Another try followed runs m1, m2 and m3,")


def test_a_fault_of_the_environment_outranks_the_systems_failures(folder):
    folder.run("m1", hold_ms=62, iterations=800, dropped=200).run("m2")
    folder.write("m2/app-after.prom", scrape(5, 1, started_s=START_S + 65))
    document = folder.result()
    assert (document["findings"][0]["code"], document["findings"][0]["run"]) == ("environment_fault", "m2")
    assert [(mark.kind, mark.time_s) for mark in trust_in(folder).marks] == [("restart", START_S + 65)]


def test_a_fault_between_runs_and_a_deviation_change_no_verdict(folder):
    events = [
        {"at": iso(START_S + 30), "kind": "fault", "note": "A node was drained."},
        {"run": "m1", "note": "Smaller node."},
        {"run": "m2", "note": "Smaller node."},
        {"at": iso(START_S + 500), "note": "Exported late."},
    ]
    document = folder.run("m1").run("m2").write("session.yml", f"{PLAN}events: {json.dumps(events)}\n").result()
    assert [(run["verdict"], run["deviations"]) for run in document["runs"]] == [("valid", ["Smaller node."])] * 2
    assert [found["message"] for found in document["findings"] if found["code"] == "deviation"] == [
        "A deviation is recorded beside runs m1 and m2: Smaller node.",
        "A deviation is recorded: Exported late.",
    ]
    assert finding(document, "fault_between_runs")["message"].endswith("outside every load window.")


def panel(query, result, **more):
    return json.dumps({"title": "Orders", "targets": [{"expr": query, "result": result}], **more})


@pytest.mark.parametrize(
    ("window", "more", "warned"),
    [("1m", {}, True), ("10s", {}, False), ("$__rate_interval", {"rate_interval": "1m"}, True)],
)
def test_a_rate_window_longer_than_the_load(folder, window, more, warned):
    series = [{"metric": {}, "values": [[START_S + 5, "3"]]}]
    document = folder.run("m1").write("panel.json", panel(f"rate(orders_total[{window}])", series, **more)).result()
    assert ("rate_window_too_long" in codes(document)) == warned


@pytest.mark.parametrize("export", [prometheus_range(), panel("orders_total", [])])
def test_a_query_with_no_series_is_no_data(folder, export):
    message = finding(folder.run("m1").write("export.json", export).result(), "file_warning")["message"]
    assert "returned no series" in message and "not zero" in message


def with_export(folder, *series):
    """One run, whose load lasts from 0 to 120 s."""
    folder.write("session.yml", "load: {rate: 10, duration: 120s}\n").run(
        "m1", hold_ms=None, iterations=1200, whole_s=120
    )
    return folder.write("m1/times.tsv", times(0, 120)).write("range.json", prometheus_range(*series)).result()


def sampled(value_at, until_s=150):
    return [(START_S + at, value_at(at)) for at in range(-30, until_s)]


UPTIME = sampled(lambda at: 99 + at)


def test_a_counter_that_stands_still_under_load_is_stale(folder):
    document = with_export(folder, (USES, sampled(lambda at: 100 + min(at, 45) // 15)))
    assert "stands still at 103 during run m1." in finding(document, "stale_series")["message"]


def test_a_step_finer_than_the_scrapes_or_an_idle_second_pool_is_not_stale(folder):
    idle = USES | {"pool": "Reports"}, sampled(lambda at: min(at, -20) + 30)
    assert "stale_series" not in codes(
        with_export(folder, (USES, sampled(lambda at: 100 + 50 * ((at + 31) // 15))), idle)
    )


@pytest.mark.parametrize(
    ("series", "how"),
    [
        (({"__name__": "retries_total"}, sampled(lambda at: 1, until_s=41)), "stops at 08:00:40 UTC"),
        (({"__name__": "up"}, sampled(lambda at: 0)), "was down throughout run m1"),
        (({"__name__": "mysql_global_status_uptime"}, UPTIME[:20] + UPTIME[-20:]), "has no point during"),
    ],
)  # fmt: skip
def test_a_series_that_stops_or_a_target_that_is_down(folder, series, how):
    document = with_export(folder, (USES, sampled(lambda at: 100 + at)), series)
    assert how in finding(document, "stale_series")["message"]


def test_runs_with_no_times_have_no_timeline():
    trust = figures(assessed(ONE_SPREADSHEET).measured)
    assert trust.length_s is None and "Save when the load generator starts and ends" in tell(trust).todo


def test_the_example_has_one_restart_and_nothing_stale():
    trust = figures(assessed(LAB_ORDERS).measured)
    assert [mark.kind for mark in trust.marks] == ["restart"]
    assert [one.code for one in tell(trust).findings] == ["environment_fault", "unreadable_file", "out_of_vus"]


def test_peekcart():
    trust = figures(assessed(shared("sessions/peekcart-last")).measured)
    assert [mark.kind for mark in trust.marks] == ["deviation", "disk_full", "deviation"]
    assert [one.run for one in trust.spans if one.kind == "gap"] == ["c2r"]
    first = figures(assessed(shared("sessions/peekcart-first")).measured)
    assert [(one.code, one.severity) for one in tell(first).findings] == [("out_of_vus", "warning")]


@pytest.mark.parametrize(("step_s", "window_s"), [(15, 60), (120, 135)])
def test_grafanas_rate_interval_is_worked_out_where_the_export_lacks_it(folder, step_s, window_s):
    series = [{"metric": {}, "values": [[START_S + step_s * at, "3"] for at in range(3)]}]
    folder.run("m1").write("panel.json", panel("rate(orders_total[$__rate_interval])", series))
    assert too_long_rate_window(folder.assess().session) == (window_s, True, 10, ("panel.json",))


def test_a_stale_series_goes_by_its_exporters_name(folder):
    document = with_export(folder, (USES, sampled(lambda at: 100 + min(at, 45) // 15)))
    assert "hikaricp_connections_usage_seconds_count of a stands still" in finding(document, "stale_series")["message"]


def test_every_fault_in_a_load_is_told(folder):
    events = [{"at": iso(START_S + at), "kind": "fault", "note": note} for at, note in ((4, "DNS"), (8, "eviction"))]
    document = folder.run("m1").write("session.yml", f"{PLAN}events: {json.dumps(events)}\n").result()
    assert all(note in finding(document, "environment_fault")["message"] for note in ("DNS", "eviction"))


def test_drops_with_vus_to_spare_are_not_blamed_on_the_generator(folder):
    spare = ALL_VUS | {"vus": {"value": 9, "min": 1, "max": 30}}
    assert "out_of_vus" not in codes(folder.run("m1", hold_ms=10, iterations=800, dropped=200, **spare).result())


def test_runs_at_other_rates_are_no_retries(folder):
    rates = (110, 120, 130, 140)
    for rate in rates:
        folder.run(f"r{rate}", iterations=800, dropped=10 * rate - 800)
    runs = ", ".join(f"{{id: r{rate}, files: r{rate}, load: {{rate: {rate}}}}}" for rate in rates)
    assert "too_many_retries" not in codes(folder.result(f"runs=[{runs}]"))


def test_a_run_that_the_manifest_leaves_out_is_no_silent_gap(folder):
    folder.run("m1").run("m2").run("m3").write("m2/times.tsv", times(600)).write("m3/times.tsv", times(1212))
    assert "silent_gap" not in codes(folder.result("runs=[{id: m1, files: m1}, {id: m3, files: m3}]"))


def test_a_rate_window_is_held_against_the_shortest_load(folder):
    folder.run("m1").run("m2").write("panel.json", panel("rate(x[8s])", [{"metric": {}, "values": [[START_S, "3"]]}]))
    assessment = folder.assess("runs=[{id: m1, files: m1}, {id: m2, files: m2, load: {duration: 5s}}]")
    window = too_long_rate_window(assessment.session)
    assert (window.length_s, window.load_s) == (8, 5)


def test_one_missed_scrape_is_no_stale_series(folder):
    assert "stale_series" not in codes(with_export(folder, ({"__name__": "up"}, sampled(lambda at: int(at != 50)))))


@pytest.mark.parametrize(("most", "flagged"), [(60, True), (200, False)])
def test_vus_that_k6_could_still_have_added_are_not_run_out_of(tmp_path, most, flagged):
    console = fixture_text("k6-old.txt").replace("maxVUs: 20-60", f"maxVUs: 20-{most}")
    assert ("out_of_vus" in codes(Folder(tmp_path, None).write("m1.txt", console).result())) == flagged


def test_a_sweep_is_not_warned_of_retries_or_of_too_few_users():
    found = {found.code: found.severity for found in assessed(shared("sessions/sweep-pool")).findings}
    assert "too_many_retries" not in found and found["out_of_vus"] == "info"


def test_repeats_that_all_fell_short_flatter_nothing(folder):
    for run in ("m1", "m2", "m3", "m4", "m5"):
        folder.run(run, iterations=800, dropped=200)
    assert not trust_in(folder).excess_retries
