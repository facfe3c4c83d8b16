"""Factors, rankings and trials, on recordings and on sweeps that can be checked on paper."""

import random

import pytest
from support import LAB_ORDERS, loadbook, shared
from support.sessions import Folder, result, summary

from analysis import open_session
from analysis.errors import InputError


def sweep(path, runs, manifest=""):
    """Summaries of ten seconds of looping users, from {path: (users, requests a second, median ms)}."""
    folder = Folder(path, manifest)
    for at, (name, (users, per_s, median_ms)) in enumerate(runs.items()):
        count, gauge = round(10 * per_s), {"value": users, "min": users, "max": users}
        metrics = {
            "http_reqs": {"count": count, "rate": count / 10},
            "http_req_failed": {"passes": 0, "fails": count, "value": 0},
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
    assert (document["bottleneck"]["resource"], document["bottleneck"]["confirmed"]) == ("pool", True)


def test_one_configuration_is_no_experiment(tmp_path):
    document = sweep(tmp_path, {"baseline": (10, 10, 50), "peak": (20, 20, 50), "stress": (40, 40, 50)}).result()
    assert (document["experiment"], document["capacity"]["held"]) == (None, 40)


def test_a_numeric_setting_says_what_each_step_bought_and_a_stray_is_not_ranked(tmp_path):
    runs = {"threads_3": saturated(13), "threads_8": saturated(30), "threads_24": saturated(31), "trial": saturated(90)}
    book = open_session(sweep(tmp_path, runs).path)
    assert book.experiment.answer == (
        "8 threads carry 30 iterations/s, 2.3 times what 3 threads do. "
        "From 3 threads, going to 8 added 131% throughput and going to 24 added nothing."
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
    assert "variant moves throughput by a factor of 9, and workers by 2." in answer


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
