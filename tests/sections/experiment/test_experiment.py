"""Factors, rankings and trials, on recordings and on sweeps that can be checked on paper."""

import json
import random

import pytest
from support import LAB_ORDERS, loadbook, shared
from support.sessions import Folder, result, scrape, summary

from analysis import open_session
from analysis.errors import InputError
from analysis.resources import EXAMPLES


def sweep(path, runs, manifest="", failed_shares=None):
    """Summaries of ten seconds of looping users, from {path: (users, requests a second, median ms)}."""
    folder = Folder(path, manifest)
    for at, (name, (users, per_s, median_ms)) in enumerate(runs.items()):
        count, gauge = round(10 * per_s), {"value": users, "min": users, "max": users}
        failed = round(count * (failed_shares or {}).get(name, 0))
        metrics = {
            "http_reqs": {"count": count, "rate": count / 10},
            "http_req_failed": {"passes": failed, "fails": count - failed, "value": failed / count},
            "iteration_duration": dict.fromkeys(("avg", "min", "med", "max"), 1000 * users / per_s),
            "data_sent": {"count": 5000 + at, "rate": 500},
            "vus": gauge,
            "vus_max": gauge,
        }
        folder.write(f"{name}.json", summary(count, accepted=0, median_ms=median_ms, whole_s=10, **metrics))
    return folder


def saturated(per_s, users=50):
    return users, per_s, 1000 * users / per_s


def capacities(document):
    found = document["experiment"]["configurations"]
    return {own["id"]: (own["capacity"]["held"], own["capacity"]["broke"]) for own in found}


def test_a_sweep_of_pool_by_rate_by_repeat():
    document = result(shared("sessions/sweep-pool"))
    experiment = document["experiment"]
    assert experiment["factors"] == [
        {"name": "pool", "role": "setting", "levels": [2, 4, 8]},
        {"name": "rate", "role": "load", "levels": [8, 18, 36]},
        {"name": "rep", "role": "repeat", "levels": [1, 2]},
    ]
    assert list(capacities(document).items()) == [("pool=8", (36, None)), ("pool=4", (18, 36)), ("pool=2", (8, 18))]
    assert (experiment["best"], experiment["baseline"], experiment["ties"]) == ("pool=8", "pool=2", [])
    found = document["bottleneck"]
    assert (found["resource"], found["confirmed"], found["configuration"]) == ("pool", True, "pool=2")


@pytest.mark.parametrize(("load", "verdict"), [(36, "pass"), (50, "unknown")])
def test_an_experiment_passes_when_some_configuration_holds_the_load(load, verdict):
    assert result(shared("sessions/sweep-pool"), f"objective.load={load}")["verdict"] == verdict


@pytest.mark.parametrize("clean", ["rep1", "rep3"])
def test_quick_failures_win_nothing_whichever_repeat_was_free_of_them(tmp_path, clean):
    """Each run has 100 successes a second. Two of three runs of `hasty` fail as many requests again."""
    repeats = ("rep1", "rep2", "rep3")
    runs = {f"careful/{rep}": (50, 100, 80) for rep in repeats}
    runs |= {f"hasty/{rep}": (50, 100 if rep == clean else 200, 30) for rep in repeats}
    failed_shares = {f"hasty/{rep}": 0.5 for rep in repeats if rep != clean}
    assert result(sweep(tmp_path, runs, failed_shares=failed_shares).path)["experiment"]["best"] is None


def test_two_servers_have_a_capacity_each():
    document = result(shared("cases/two-servers"))
    assert capacities(document) == {"reactive": (200, None), "blocking": (25, 100)}
    assert 40 <= document["capacity"]["ceiling_per_s"] < 50


def test_loads_that_one_side_lacks_decide_nothing():
    experiment = result(shared("cases/unequal-loads"))["experiment"]
    assert (experiment["best"], sorted(experiment["ties"]), experiment["baseline"]) == (
        None,
        ["after", "before"],
        "before",
    )


def test_the_examples_pool_sizes_confirm_the_pool():
    document = result(LAB_ORDERS)
    assert [own["id"] for own in document["experiment"]["configurations"]] == ["pool=20", "pool=10", "pool=5"]
    assert document["experiment"]["best"] == "pool=20"  # ten connections did as well on average, but broke once
    assert (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("pool", True)


def test_one_configuration_is_no_experiment(tmp_path):
    document = sweep(tmp_path, {"baseline": (10, 10, 50), "peak": (20, 20, 50), "stress": (40, 40, 50)}).result()
    assert (document["experiment"], document["capacity"]["held"]) == (None, 40)


def test_a_numeric_setting_says_what_each_step_bought_and_a_stray_is_not_ranked(tmp_path):
    runs = {"threads_3": saturated(13), "threads_8": saturated(30), "threads_24": saturated(31), "trial": saturated(90)}
    book = open_session(sweep(tmp_path, runs).path)
    assert book.experiment.answer == (
        "8 threads carry 30 iterations/s, 2.3 times what 3 threads do. "
        "Going from 3 threads to 8 added 131% throughput and from 8 threads to 24 made no clear difference."
    )
    assert book.result["experiment"]["ties"] == ["threads=24", "threads=8"]
    assert book.runs.set_index("run")["threads"].dropna().to_dict() == {
        "threads_3": 3,
        "threads_8": 8,
        "threads_24": 24,
    }


def test_of_two_settings_it_says_which_matters_more(tmp_path):
    runs = {
        f"{name}/{workers}workers": saturated(rate * workers**0.5)
        for name, rate in (("go", 90), ("py", 10))
        for workers in (1, 4)
    }
    answer = sweep(tmp_path, runs).result()["answers"]["experiment"]
    assert "the choice of go or py moves throughput by a factor of 9, and workers by 2." in answer


def test_machines_that_each_had_their_own_load_are_no_ladder(tmp_path):
    document = sweep(tmp_path, {"m5.large": (60, 60, 50), "m5.4xlarge": (200, 200, 50)}).result()
    assert (len(capacities(document)), document["experiment"]["best"]) == (2, None)


def test_a_larger_pool_that_bought_nothing_is_cleared(tmp_path):
    runs = {
        f"pool={size}/{users}u": (users, min(users, 30), 1000 * users / min(users, 30))
        for size in (4, 16)
        for users in (10, 90)
    }
    found = sweep(tmp_path, runs).result()["bottleneck"]
    assert found["resource"] == "unknown" and "pool" not in found["not_ruled_out"]


def test_the_manifest_states_a_pattern_and_a_baseline(tmp_path):
    folder = sweep(tmp_path, {"x2y": saturated(10), "x4y": saturated(20)})
    experiment = folder.result("experiment.pattern=x{cores}y", "experiment.baseline.cores=4")["experiment"]
    assert (experiment["factors"][0]["name"], experiment["baseline"]) == ("cores", "cores=4")
    with pytest.raises(InputError, match="Their paths are x2y and x4y"):
        folder.result("experiment.pattern=cores-{cores}")


def test_init_writes_the_factors_and_changes_no_answer(tmp_path):
    folder = sweep(
        tmp_path,
        {f"{name}/{users}u": saturated(rate, users) for name, rate in (("go", 90), ("py", 10)) for users in (5, 50)},
    )
    before = folder.result()
    loadbook("init", tmp_path)
    assert "factors: {u: 50, variant: go}" in (tmp_path / "session.yml").read_text()
    after = folder.result()
    assert (after["experiment"], after["digest"]) == (before["experiment"], before["digest"])


@pytest.mark.parametrize("seed", range(5))
def test_renaming_levels_changes_no_ranking(tmp_path, seed):
    rng = random.Random(seed)
    rates, orders = [rng.uniform(10, 100) for _ in range(5)], []
    for attempt in "ab":
        names = rng.sample(["ant", "bee", "cat", "dog", "eel", "fox"], len(rates))
        experiment = sweep(tmp_path / attempt, dict(zip(names, map(saturated, rates), strict=True))).result()[
            "experiment"
        ]
        order = [names.index(own["id"]) for own in experiment["configurations"]]
        orders.append((order, names.index(experiment["best"]), [names.index(tie) for tie in experiment["ties"]]))
    assert orders[0] == orders[1]


@pytest.mark.parametrize(("variants", "repeats", "noise"), [(2, 1, 0.03), (3, 3, 0.08)])
def test_true_repeats_yield_no_winner(tmp_path, variants, repeats, noise):
    rng, draws, winners = random.Random(1), 40, 0
    for draw in range(draws):
        names = [f"{name}/rep{n}" for name in ("ant", "bee", "cat")[:variants] for n in range(repeats)]
        runs = {name: saturated(100 * rng.lognormvariate(0, noise)) for name in names}
        winners += sweep(tmp_path / str(draw), runs).result()["experiment"]["best"] is not None
    assert winners <= 0.05 * draws


def test_the_sweep_example_confirms_the_pool_with_no_metrics_and_advises_no_experiment():
    words = open_session(EXAMPLES["pool-sweep"]).bottleneck.words
    assert words.title.startswith("With pool 2: the connection pool caps")
    assert words.answer.startswith("Throughput followed the size")
    assert words.todo == "Use a pool of 4, which held this load."


def test_choices_are_ranked_at_each_level_of_a_condition(tmp_path):
    rates = {"10ms/old": 100, "10ms/new": 200, "500ms/old": 10, "500ms/new": 40}
    folder = sweep(tmp_path, {name: saturated(rate) for name, rate in rates.items()})
    assert open_session(folder.path).experiment.words.title == (
        "new beats old at 10 ms and 500 ms, with 2–4 times the throughput"
    )
    assert folder.result("experiment.conditions=[]")["experiment"]["best"] == "ms=10 new"
    with pytest.raises(InputError, match="settings are"):
        folder.result("experiment.conditions=[speed]")


def test_a_winner_that_changes_with_the_condition_is_no_winner(tmp_path):
    rates = {"10ms/old": 200, "10ms/new": 100, "500ms/old": 10, "500ms/new": 40}
    book = open_session(sweep(tmp_path, {name: saturated(rate) for name, rate in rates.items()}).path)
    assert book.experiment.words.title == "The best variant depends on ms: old with 10 ms and new with 500 ms"


def test_variants_that_never_met_at_a_load_are_ranked_apart(tmp_path):
    runs = {"ant": saturated(10, 1), "bee": saturated(20, 1), "cat": saturated(90, 5), "dog": saturated(30, 5)}
    ranking = open_session(sweep(tmp_path, runs).path).experiment.frame()
    assert ranking[["variant", "among", "rank"]].to_numpy().tolist() == [
        ["bee", "1 user", 1],
        ["ant", "1 user", 2],
        ["cat", "5 users", 1],
        ["dog", "5 users", 2],
    ]


def test_variants_that_do_not_differ_say_what_was_compared_and_how_far_each_went(tmp_path):
    runs = {"ant/10u": (10, 10, 50), "ant/20u": (20, 20, 50), "bee/10u": (10, 10.1, 50)}
    words = open_session(sweep(tmp_path, runs).path).experiment.words
    assert words.title == "No clear difference between ant and bee under the loads that they share"
    assert "0% of requests failed" in words.answer and "20 users for ant and 10 users for bee" in words.answer
    assert words.notes == ("These loads have no comparable run of another variant: ant at 20 users.",)


def test_a_run_named_by_a_time_keeps_the_folders_that_tell_it_apart(tmp_path):
    runs = {"b200/stress/03062025030058": 30, "b200/stress/04062025030058": 31, "h100/stress/03062025025848": 5}
    document = sweep(tmp_path, {f"{name}/summary": saturated(rate) for name, rate in runs.items()}).result()
    assert {run["id"] for run in document["runs"]} == {name.replace("/stress", "") for name in runs}
    assert list(capacities(document)) == ["b200", "h100"]


def test_a_numbered_trial_run_does_not_hide_the_settings_name(tmp_path):
    runs = {"run1": saturated(9), **{f"run_workers_{count}": saturated(10 * count) for count in (1, 2, 4)}}
    assert sweep(tmp_path, runs).result()["experiment"]["best"] == "workers=4"


def test_lines_and_the_table_show_the_range_of_repeats():
    chapter = open_session(EXAMPLES["pool-sweep"]).experiment
    (panel,) = chapter.exhibits.proof.panels
    lines = {mark.name: [(round(dot.x), round(dot.y)) for dot in mark.data] for mark in panel.marks if mark.name}
    assert list(lines) == ["pool 8", "pool 4", "pool 2"] and lines["pool 2"] == [(8, 8), (18, 12), (36, 12)]
    assert any(mark.kind == "spans" for mark in panel.marks)
    slowest = chapter.frame().iloc[-1]
    assert (slowest["rank"], slowest.bottleneck, slowest.latency_range) == (3, "connection pool", "2,636–2,719")


def test_many_variants_at_one_load_are_sorted_bars(tmp_path):
    runs = {
        f"{first}{second}x": saturated(10 * 1.2 ** (5 * at + to))
        for at, first in enumerate("abc")
        for to, second in enumerate("klmno")
    }
    exhibits = open_session(sweep(tmp_path, runs).path).experiment.exhibits
    assert exhibits.plots[0].panels[0].y.names == list(reversed(runs))
    assert len(exhibits.proof.panels[0].y.names) == 8


def test_a_second_setting_gives_a_panel_for_each_level(tmp_path):
    runs = {
        f"{name}/{workers}workers/{users}u": saturated(min(users, rate * workers), users)
        for name, rate in (("go", 9), ("py", 3))
        for workers in (1, 2, 4)
        for users in (2, 50)
    }
    panels = open_session(sweep(tmp_path, runs).path).experiment.exhibits.plots[0].panels
    assert [panel.subtitle for panel in panels] == ["go", "py"]
    assert [mark.name for mark in panels[1].marks if mark.name] == ["4 workers", "2 workers", "1 worker"]


def test_names_that_do_not_line_up_give_way_to_their_folders(tmp_path):
    stems = {
        "bare": "50-app-bare",
        "mesh/plain": "50-app-1.2-mesh-l4-run",
        "mesh/auth": "50-app-mesh-l7auth",
        "mesh/strict": "50-app-mesh-l4auth",
        "proxy/auth": "50-app-proxy-l4auth",
        "proxy/plain": "50-app-proxy-default",
        "proxy/strict": "50-app-proxy-l7auth",
        "side": "50-app-side",
        "tunnel": "50-app-tunnel",
    }
    runs = {
        f"{folder}/{stem}-rep-{repeat}": saturated(100 / (at + 1))
        for at, (folder, stem) in enumerate(stems.items())
        for repeat in (1, 2)
    }
    assert list(capacities(sweep(tmp_path, runs).result())) == list(stems)


def test_one_burst_is_compared_as_whole_runs(tmp_path):
    def period(from_s, length_s, sent, failed=0):
        counters = {"vusers.created": sent, "http.requests": sent, "http.codes.200": sent - failed}
        times = dict.fromkeys(("mean", "median", "p95"), 10)
        return {
            "counters": counters | {"errors.ETIMEDOUT": failed},
            "summaries": {"http.response_time": times},
            "firstMetricAt": (1.7e9 + from_s) * 1000,
            "lastMetricAt": (1.7e9 + from_s + length_s) * 1000,
        }

    folder = Folder(tmp_path, "")
    for name, counts, failed in (("1server", (500, 500, 2500, 2500), 0), ("2servers", (500, 500, 1500, 3500), 3000)):
        periods = [period(10 * at, 10, sent, failed if at == 3 else 0) for at, sent in enumerate(counts)]
        folder.write(f"{name}.json", json.dumps({"aggregate": period(0, 40, 6000, failed), "intermediate": periods}))
    title = open_session(tmp_path).experiment.words.title
    assert title == "1 server carries 150 successful requests/s, 2 times what 2 servers do"


def test_checks_that_pass_under_no_load_break_none(tmp_path):
    folder = sweep(tmp_path, {"10u": (10, 10, 50), "20u": (20, 20, 50)})
    for name, count in (("10u.json", 100), ("20u.json", 200)):
        document = json.loads((tmp_path / name).read_text())
        passes = {"status": count, "has id": 0, "has owner": 0}
        checks = {check: {"name": check, "passes": good, "fails": count - good} for check, good in passes.items()}
        document["root_group"] = {"name": "", "groups": {}, "checks": checks}
        document["metrics"]["checks"] = {"passes": count, "fails": 2 * count, "value": 1 / 3}
        folder.write(name, json.dumps(document))
    document = folder.result()
    assert (document["verdict"], document["capacity"]["held"]) == ("fail", 20)


def test_the_number_of_replicas_is_a_factor_from_the_evidence(tmp_path):
    folder = Folder(tmp_path)
    for run, pods in (("m1", "a"), ("m2", "ab")):
        folder.write(f"{run}/summary.json", summary(1000, median_ms=50 + len(pods)))
        for at, pod in enumerate(pods):
            folder.write(f"{run}/pod-{pod}-before.prom", scrape(100 + at, 1, started_s=1e9 + at))
            folder.write(f"{run}/pod-{pod}-after.prom", scrape(1100 + at, 26, started_s=1e9 + at))
    assert {"name": "replicas", "role": "setting", "levels": [1, 2]} in folder.result()["experiment"]["factors"]
