from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import LAB_ORDERS, ONE_SPREADSHEET, shared
from support.sessions import PLAN, Folder, assessed, copied, scrape

from analysis.answers.bottleneck.pool_model import Background, Cost, PoolModel
from analysis.answers.plan.figures import make_plan, vus_needed
from analysis.answers.pool.figures import figures as pool_figures
from analysis.errors import InputError
from analysis.measures.measuring import measure
from analysis.sections.plan.words import tell

SUSTAINED_BY_POOL_5 = (1746 - 40) / 20
POOL = {"hold_ms": 24.5, "acquisitions_per_order": 2}


def plan_for(past=None, **wishes):
    return make_plan(past and past.measured, **wishes)


def only(*runs):
    return "runs=[" + ", ".join(f"{{id: {run}, files: {run}}}" for run in runs) + "]"


def test_figures_alone_size_everything():
    plan = plan_for(
        rate=160, duration="1m", pool_size=10, runs=8, iteration_p95="500ms", bytes_per_order="10kB",
        volume="480MB", price_per_hour=6, **POOL,
    )  # fmt: skip
    # An order holds 2 × 25 ms. Ten runs, with the retries, of 9,600 orders.
    assert (plan.max_orders_per_s, plan.max_orders_per_s_range) == (200, approx((10_000 / 51, 10_000 / 49)))
    assert (plan.boundary_hold_ms, plan.pool_size_needed, plan.vus) == (31.25, 10, 150)
    assert (plan.disk_needed_bytes, plan.runs_that_fit, plan.session_s, plan.cost) == (960e6, 5, 600, 1)
    assert plan.volume_suffices is False
    assert plan.setup_times_out is None


@pytest.mark.parametrize(
    ("rate", "p95_s", "vus"), [(170, 1.639, 450), (100, 1, 150), (100, 1.001, 200), (1, 0.001, 50)]
)
def test_vus_are_rounded_up_to_fifty(rate, p95_s, vus):
    assert vus_needed(rate, p95_s) == vus


def test_what_cannot_be_sized_is_unknown_and_says_what_it_needs():
    plan = plan_for(rate=170, iteration_p95=1)
    assert (plan.max_orders_per_s, plan.pool_size_needed, plan.disk_needed_bytes, plan.session_s) == (None,) * 4
    assert sum("is unknown: it needs" in note for note in tell(plan).notes) == 2
    assert not plan_for().known


@pytest.mark.parametrize(
    ("wishes", "message"),
    [({"rate": 0}, "rate"), ({"rate": "nan"}, "rate"), ({"volume": "lots"}, "not a size"),
     ({"utilisation": 80}, "share"), ({"pool": 3}, "no setting called 'pool'"), ({"hold_ms": 20}, "acquisitions")],
)  # fmt: skip
def test_bad_wishes_are_refused_with_the_cause(wishes, message):
    with pytest.raises(InputError, match=message):
        plan_for(**wishes)


def test_one_measured_size_is_assumed_to_hold_and_a_test_is_proposed(tmp_path):
    plan = plan_for(Folder(tmp_path).run("m1", hold_ms=24.5).assess(), pool_size=15)
    assert plan.max_orders_per_s == approx(300) and not plan.model.repeated
    assert [plan.model.size_to_try(size) for size in (15, 10)] == [15, 20]


def test_several_sizes_give_how_hold_time_changes(tmp_path):
    past = Folder(tmp_path).run("m1", hold_ms=19.5).run("m2", hold_ms=29.5, size=20).assess()
    # 40 ms an order at 10 and 60 ms at 20, so 50 ms at 15 and 80 ms at 30.
    assert [plan_for(past, pool_size=size).max_orders_per_s for size in (5, 15, 30)] == approx([125, 300, 375])
    assert [plan_for(past).model.is_outside(size) for size in (9, 10, 20, 30)] == [True, False, False, True]
    assert plan_for(past, rate=450).pool_size_needed is None


@given(st.dictionaries(st.integers(1, 30), st.integers(5, 200), min_size=1, max_size=4), st.integers(1, 500))
def test_the_size_needed_is_the_smallest_that_stays_within_the_utilisation(costs_ms, rate):
    costs = {size: Cost(cost, cost, cost) for size, cost in costs_ms.items()}
    model = PoolModel(costs, 2, biased=True, background=Background(5, 0.3))
    fitting = (size for size in range(1, 3000) if rate * model.cost_at(size)[0] / 1000 + 0.3 <= 0.8 * size + 1e-9)
    needed = model.size_needed(rate, 0.8)
    assert next(fitting, None) == (needed if needed and needed < 3000 else None)


def test_background_work_is_measured_between_runs(tmp_path):
    folder = Folder(tmp_path).run("m1", hold_ms=None).run("m2", hold_ms=None)
    # A poller borrows 5 times a second for 100 ms, so half a connection; an order twice for 25 ms.
    count, held_s = 0, 0
    steps = {"m1/app-before": (0, 0), "m1/app-after": (1000, 10), "m2/app-before": (0, 48), "m2/app-after": (1000, 10)}
    for name, (orders, seconds) in steps.items():
        count, held_s = count + 2 * orders + 5 * seconds, held_s + 0.049 * orders + 0.4975 * seconds
        folder.write(f"{name}.prom", scrape(count, held_s))
    plan = plan_for(folder.assess(), pool_size=5)
    assert plan.model.background[:2] == approx((5, 0.5))
    assert (plan.model.acquisitions_per_order, plan.max_orders_per_s) == approx((2, 90))


def test_background_work_is_fitted_across_rates(tmp_path):
    rates = {"a": 50, "b": 100, "c": 150}
    runs = ", ".join(f"{{id: {run}, files: {run}, load: {{rate: {rate}}}}}" for run, rate in rates.items())
    folder = Folder(tmp_path, f"{PLAN}runs: [{runs}]\n")
    for run, rate in rates.items():
        folder.run(run, iterations=10 * rate, per_order=2 + 20 / rate, timed=False)
    model = plan_for(folder.assess()).model
    assert (model.background.per_s, model.acquisitions_per_order) == approx((20, 2))


def test_setup_grows_with_the_vus_and_is_held_to_k6s_timeout(tmp_path):
    vus = {"vus_max": {"value": 50, "min": 50, "max": 50}}
    past = Folder(tmp_path).run("m1", whole_s=35, timed=False, **vus).assess()
    plans = [plan_for(past, iteration_p95=p95_s) for p95_s in (0.1, 1)]
    assert [(plan.vus, plan.setup_s, plan.setup_times_out) for plan in plans] == [
        (50, approx(25), False), (150, approx(75), True),
    ]  # fmt: skip
    assert [plan.limits.setup_timeout_s for plan in plans] == [None, 150]


def test_a_generator_with_no_setup_limit_is_not_held_to_k6s(tmp_path):
    session = Folder(tmp_path).run("m1", whole_s=130, timed=False).assess().session
    runs = tuple(replace(run, report=replace(run.report, tool="Other", setup_limit=None)) for run in session.runs)
    plan = make_plan(measure(replace(session, runs=runs)))
    assert (plan.setup_s, plan.setup_times_out, plan.limits.setup_timeout_s) == (approx(120), None, None)
    assert "k6" not in repr(tell(plan))


def test_disk_counts_retries_and_what_was_there_before(tmp_path):
    past = Folder(tmp_path).run("m1", grows_kib=2000).run("m2", grows_kib=4000).assess("rules.max_retries=1")
    plan = plan_for(past, runs=4, volume="10000KiB")
    assert (plan.disk_needed_bytes, *plan.disk_needed_bytes_range) == approx(
        [1024 * kib for kib in (16_000, 11_000, 21_000)]
    )
    assert (plan.runs_that_fit, plan.session_s) == approx((3, 5 * (2 + 10 + 48)))


def test_the_checklist_has_the_sessions_numbers():
    plan = plan_for(assessed(LAB_ORDERS))
    past = plan.hindsight
    assert (past.unscraped_runs, past.restarts, past.warmups_needed) == (("restart", "lost-scrape"), 1, 4)
    assert plan.limits.scrape_s == 5


@pytest.mark.parametrize("session", [LAB_ORDERS, ONE_SPREADSHEET])
def test_the_boundary_is_the_pool_chapters(session):
    past = assessed(session)
    assert plan_for(past).boundary_hold_ms == approx(pool_figures(past.measured).boundary_hold_ms)


def test_back_test_one_run_predicts_the_pool_of_five(tmp_path):
    past = assessed(copied(LAB_ORDERS / "m1", tmp_path / "m1"), "load.accepted=orders_accepted")
    predicted = plan_for(past, pool_size=5).max_orders_per_s
    assert predicted == approx(SUSTAINED_BY_POOL_5, rel=0.03)
    assert predicted == approx(83.8, abs=0.05)  # as published in docs/planning.md


def test_back_test_the_range_from_the_warm_runs_at_ten_contains_it():
    plan = plan_for(assessed(LAB_ORDERS, only("w4", "m1", "m2", "m3", "m4", "m5")), pool_size=5)
    assert list(plan.model.costs) == [10]
    assert plan.max_orders_per_s_range[0] < SUSTAINED_BY_POOL_5 < plan.max_orders_per_s_range[1]
    assert plan.max_orders_per_s_range == approx((65.4, 92.3), abs=0.05)


@pytest.mark.parametrize("whole", [False, True])
def test_back_test_four_runs_predict_within_one_that_the_disk_fills_in_the_seventh(whole):
    session = shared("sessions/peekcart-last") if whole else ONE_SPREADSHEET
    runs = ", ".join(f"{{id: w{n}, role: warmup{f', files: warmup/w{n}*' * whole}}}" for n in range(1, 5))
    past = assessed(session, f"runs=[{runs}]")
    bytes_per_order = plan_for(past).disk_basis.bytes_per_order
    assert bytes_per_order == approx((544.57 - 213.52) * 2**20 / (4819 + 6967 + 9284))  # nothing later
    assert plan_for(past).fills_in_run_number == plan_for(past, rate=170, volume="957.4MiB").fills_in_run_number == 6


def test_the_first_peekcart_session_calls_for_450_vus():
    plan = plan_for(assessed(shared("sessions/peekcart-first")))
    assert (plan.vus, plan.setup_times_out, plan.max_orders_per_s) == (450, True, None)


def stepped(tmp_path, **each_by_run):
    """Runs whose rate is in their name, as `r100`."""
    runs = ", ".join(f"{{id: {run}, files: {run}, load: {{rate: {run[1:]}}}}}" for run in each_by_run)
    folder = Folder(tmp_path, f"{PLAN}runs: [{runs}]\n")
    for run, each in each_by_run.items():
        folder.run(run, iterations=10 * int(run[1:]), timed=False, **each)
    return folder.assess()


def test_a_stepped_load_is_sized_by_its_busiest_run(tmp_path):
    past = stepped(tmp_path, r40={"hold_ms": 9.5}, r80={"hold_ms": 19.5}, r120={"hold_ms": 39.5})
    plan = plan_for(past, rate=200)
    # At 120 a second an order holds 2 × 40 ms; at 40 it held 2 × 10, which would promise 500 orders/s.
    assert (plan.max_orders_per_s, plan.pool_size_needed) == (approx(125), 20)
    assert plan.max_orders_per_s_range == approx((10_000 / 81, 10_000 / 19))


def test_noise_across_rates_is_no_background_work(tmp_path):
    past = stepped(tmp_path, r50={"per_order": 2}, r100={"per_order": 2.1}, r150={"per_order": 1.95})
    assert plan_for(past).model.background.per_s == 0


def test_the_boundary_needs_no_hold_time(tmp_path):
    plan = plan_for(rate=170, pool_size=10, acquisitions_per_order=2.1)
    assert (plan.known, plan.boundary_hold_ms) == (True, approx(10_000 / 357))
    past = Folder(tmp_path).run("m1", hold_ms=None).assess("pool.size=10", "pool.acquisitions_per_order=2")
    assert (plan_for(past).boundary_hold_ms, plan_for(past).max_orders_per_s) == (50, None)
    lacking = [note.partition("it needs ")[2] for note in tell(plan_for(past)).notes if "is unknown" in note]
    assert lacking == ["a hold time.", "the bytes per order."]


def test_looping_users_have_no_boundary_from_the_past_sessions_rate(tmp_path):
    past = Folder(tmp_path).run("m1", hold_ms=24.5).assess()
    assert (plan_for(past).boundary_hold_ms, plan_for(past, users=5, rate=50).boundary_hold_ms) == (50, 100)
    looping = plan_for(past, users=5)
    assert (looping.rate_per_s, looping.boundary_hold_ms, looping.max_orders_per_s) == (None, None, approx(200))


def test_setup_is_part_of_the_session_even_where_the_vus_are_unknown(tmp_path):
    plan = plan_for(Folder(tmp_path).run("m1", whole_s=130, timed=False).assess(), runs=3)
    assert (plan.setup_s, plan.setup_times_out, plan.session_s) == (approx(120), True, approx(5 * 130))


def test_a_rate_that_no_pool_carries_is_in_the_answer(tmp_path):
    past = Folder(tmp_path).run("m1", hold_ms=19.5).run("m2", hold_ms=29.5, size=20).assess()
    assert tell(plan_for(past, rate=450)).answer.endswith("No pool size carries that rate with room to spare.")


def test_figures_too_small_to_multiply_are_refused():
    with pytest.raises(InputError, match="rate"):
        plan_for(rate=1e-300, hold_ms=1, acquisitions_per_order=1e-300, pool_size=1)


def test_vus_go_by_the_slowest_valid_run(tmp_path):
    folder = Folder(tmp_path).run("m1", median_ms=200).run("m2", median_ms=600)
    plan = plan_for(folder.run("m3", median_ms=4000, iterations=800, dropped=200).assess())
    assert (plan.iteration_p95_s, plan.vus) == (1.2, 200)


def test_cold_and_faulted_runs_size_nothing(tmp_path):
    folder = Folder(tmp_path).run("w1", hold_ms=90, iterations=500, dropped=500).run("w2", hold_ms=24.5)
    past = folder.run("m1", hold_ms=45).assess("events=[{run: m1, kind: fault}]")
    assert plan_for(past).max_orders_per_s == approx(200)
    folder = Folder(tmp_path / "other").run("m1", median_ms=600, iterations=800, dropped=200).run("m2", median_ms=4000)
    assert plan_for(folder.assess("events=[{run: m2, kind: fault}]")).iteration_p95_s == 1.2


def test_the_next_runs_are_like_the_measured_ones_and_fewer_vus_shorten_no_setup(tmp_path):
    folder = Folder(tmp_path)
    for run in ("w1", "w2", "m1"):
        folder.run(run, whole_s=35, timed=False, vus_max={"value": 500, "min": 500, "max": 500})
    warmups = ", ".join(f"{{id: {run}, role: warmup, files: {run}, load: {{duration: 5s}}}}" for run in ("w1", "w2"))
    plan = plan_for(folder.assess(f"runs=[{warmups}, {{id: m1, files: m1}}]"))
    assert (plan.duration_s, plan.vus, plan.setup_s) == (10, 50, approx(30))


@pytest.mark.parametrize(("rate", "word"), [(196, "enough"), (200, "marginal"), (205, "too little")])
def test_a_rate_inside_the_range_is_marginal(rate, word):
    assert plan_for(rate=rate, pool_size=10, **POOL).pool_fit == word


def test_the_figures_carry_the_truncation_the_retries_and_the_load():
    plan = plan_for(rate=100, duration="2m", pool_size=10, runs=4, bytes_per_order="1kB", volume="60MB", **POOL)
    assert (plan.boundary_hold_ms, plan.recorded_boundary_ms) == (50, 49.5)
    assert (plan.runs_that_fit, plan.volume_suffices, plan.limits.probe_failures) == (5, False, 13)


def test_a_hold_time_that_fell_with_size_is_not_taken_to_go_on_falling(tmp_path):
    past = Folder(tmp_path).run("m1", hold_ms=29.5).run("m2", hold_ms=24.5, size=20).assess()
    assert plan_for(past, pool_size=40).max_orders_per_s == approx(800)


@pytest.mark.parametrize(("lent_in_pauses", "per_s"), [((480, 96), 2), ((4800, 4800), 0)])
def test_background_work_is_the_quietest_pause_unless_all_were_busy(tmp_path, lent_in_pauses, per_s):
    folder, count = Folder(tmp_path), 0
    for run, lent in zip(("m1", "m2", "m3"), (0, *lent_in_pauses), strict=True):
        count += lent + 2000
        folder.run(run, hold_ms=None).write(f"{run}/app-before.prom", scrape(count - 2000, (count - 2000) / 40))
        folder.write(f"{run}/app-after.prom", scrape(count, count / 40))
    assert plan_for(folder.assess()).model.background.per_s == per_s


def test_a_size_that_was_run_once_varies_as_the_others_do(tmp_path):
    past = Folder(tmp_path).run("m1", hold_ms=20).run("m2", hold_ms=29).run("m3", hold_ms=24.5, size=20).assess()
    assert plan_for(past, pool_size=20).max_orders_per_s_range == approx((20_000 / 60, 20_000 / 40))


def test_an_unknown_duration_gives_no_made_up_timeout():
    assert plan_for(rate=100, **POOL).limits == (None,) * 5


def test_a_typical_run_that_falls_short_is_not_called_marginal(tmp_path):
    plan = plan_for(Folder(tmp_path).run("m1", hold_ms=39.5).run("m2", hold_ms=69.5).assess())
    # An order holds 2 × 55 ms on average, and 2 × 70.5 ms at worst.
    assert (plan.max_orders_per_s, *plan.max_orders_per_s_range) == approx((10_000 / 110, 10_000 / 141, 10_000 / 79))
    assert (plan.pool_fit, plan.pool_size_needed, plan.slowest_utilisation) == ("probably too little", 14, 1)
