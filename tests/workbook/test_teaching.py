"""The notebooks that work their answer out in view: they agree with the package, and run on little evidence."""

import ast
import json
from functools import cache

import pytest
from pytest import approx
from support import LAB_ORDERS, ONE_SPREADSHEET, ROOT
from support.raw import RECORDED
from support.sessions import Folder

from analysis import open_session

NAMES = ("load", "pool", "warmup", "disk")
opened = cache(open_session)


def taught(name, book, *edit):
    """What the cells under "Work it out" leave behind, after replacing `edit[0]` with `edit[1]` in them."""
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_bytes())["cells"]
    first = next(n for n, cell in enumerate(cells) if cell["source"][0].startswith("## Work it out"))
    names = {"book": book}
    for cell in cells[first:]:
        assert "workbook-only" in cell["metadata"]["tags"]
        if cell["cell_type"] == "code":
            source = "".join(cell["source"])
            *steps, last = ast.parse(source.replace(*edit) if edit else source).body
            exec(compile(ast.Module(steps, []), name, "exec"), names)
            shown = eval(ast.unparse(last), names)
            getattr(shown, "to_dict", getattr(shown, "to_html", str))()
    return names


def test_by_hand_a_restart_gives_a_believable_hold_time_that_the_package_voids():
    found = taught("pool", opened(LAB_ORDERS))
    runs = found["worked_out"]
    assert runs.hold_ms["restart"] == approx(32.2, abs=0.05) and "restarted" in runs.source["restart"]
    assert runs.loadbook_ms.isna().to_dict() == {run: run == "restart" for run in runs.index}
    assert runs.source["lost-scrape"] == "series"
    sound = runs.drop(["restart", "lost-scrape"])
    assert list(sound.hold_ms) == approx(list(sound.loadbook_ms))
    assert list(found["hold_times"](found["toy"]).hold_ms) == [25, 40]


@pytest.mark.parametrize("session", [LAB_ORDERS, ONE_SPREADSHEET])
def test_the_two_rules_of_warm_up_name_the_packages_runs(session):
    found, theirs = taught("warmup", opened(session)), opened(session).result["warmup"]
    assert (found["delivered"], found["settled"]) == (theirs["ready_after"], theirs["change_rule_after"])


@pytest.mark.parametrize(("limit", "run"), [(0.1, "w4"), (0.35, "w3")])
def test_a_looser_change_rule_does_what_the_notebook_says(limit, run):
    assert taught("warmup", opened(LAB_ORDERS), "change_limit = 0.05", f"change_limit = {limit}")["settled"] == run


@pytest.mark.parametrize(("session", "differs"), [(LAB_ORDERS, ["lost-scrape"]), (ONE_SPREADSHEET, ["c2r", "s1"])])
def test_costs_on_disk_differ_only_in_the_last_run_and_one_that_filled(session, differs):
    found = taught("disk", opened(session))
    runs = found["worked_out"].drop(differs)
    assert list(runs.bytes_each) == approx(list(runs.loadbook))
    assert found["bytes_each"] == approx(opened(session).result["disk"]["bytes_per_order"], rel=0.05)


def test_endpoints_and_the_tail_are_the_packages():
    book = opened(LAB_ORDERS)
    found, theirs = taught("load", book), book.endpoints.query("run == 'm1'").rename(columns={"p95_ms": "tail_ms"})
    assert found["worked_out"].to_numpy() == approx(theirs[list(found["worked_out"])].to_numpy())
    assert found["tail_ms"] == approx(book.runs.set_index("run").requests_p95_ms["m1"])


def test_the_capacity_of_a_real_ramp_is_the_packages(tmp_path):
    (tmp_path / "ramp.json.gz").write_bytes((RECORDED / "ramp.json.gz").read_bytes())
    (tmp_path / "session.yml").write_text("objective: {p95: 200ms, failed: 1%}")
    book = open_session(tmp_path)
    found, theirs = taught("load", book, "= 500, 0.01", "= 200, 0.01"), book.result["capacity"]
    assert (found["held"], found["broke"]) == (theirs["held"], theirs["broke"]) and theirs["broke"]


@pytest.fixture(scope="module")
def one_summary(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("bare"), manifest="").run("only", hold_ms=None, timed=False)
    return open_session(folder.path)


@pytest.mark.parametrize("name", NAMES)
def test_with_one_summary_the_toy_stands_in_and_says_so(name, one_summary, capsys):
    taught(name, one_summary)
    printed = capsys.readouterr().out
    assert "so the toy stands in" in printed and "None" not in printed and "nan" not in printed
