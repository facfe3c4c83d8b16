import json

import pytest
from pytest import approx
from support import ONE_SPREADSHEET, ROOT, loadbook


def test_json_has_the_contracts_keys_and_the_manual_lists_them_all():
    done = loadbook("plan", ONE_SPREADSHEET, "--pool-size", 12, "--runs", 8, "--volume", "2Gi", "--json")
    plan = json.loads(done.stdout)
    assert (done.returncode, done.stderr, plan["vus"]) == (0, "", None)
    assert plan["max_orders_per_s_range"][0] < plan["max_orders_per_s"] < plan["max_orders_per_s_range"][1]
    assert (plan["boundary_hold_ms"], plan["pool_size_needed"]) == (approx(12_000 / 357), 13)
    before, each_run = 213.52 * 2**20, 13_512 * 10_200
    assert plan["disk_needed_bytes"] == approx(before + 10 * each_run, rel=0.001)
    assert plan["runs_that_fit"] == approx((2**31 - before) / each_run, rel=0.001)
    assert plan["assumptions"]
    manual = (ROOT / "docs" / "planning.md").read_text(encoding="utf-8")
    assert [key for key in plan if f"`{key}`" not in manual] == []


def test_flags_alone_give_a_plan_and_a_checklist():
    done = loadbook("plan", "--rate", 170, "--duration", "60s", "--iteration-p95", "1.639s", "--price-per-hour", 9)
    assert done.returncode == 0
    assert done.stdout.startswith("A test at 170 iterations/s needs 450 users.")
    assert "costs 1.05." in done.stdout and done.stdout.count("[ ] ") == 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "Give a past session's folder"), (["--rate", "fast"], "'fast' is not a number"),
     (["--rate", 5, "--set", "pool.size=3"], "Give its folder too"), (["nowhere"], "does not exist")],
)  # fmt: skip
def test_bad_input_exits_2_with_its_cause(arguments, cause):
    done = loadbook("plan", *arguments)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr


def test_too_little_to_size_exits_3():
    assert loadbook("plan", "--rate", 170).returncode == 3
