"""Reports on awkward sessions, with the user's own notebooks and with parts that fail."""

import csv
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support import LAB_ORDERS, ONE_SPREADSHEET, loadbook
from support.sessions import Folder

from analysis import InputError, open_session
from analysis.report import Request, build_report, cells, figures, notebooks
from analysis.report.kernel import Kernel
from analysis.resources import NOTEBOOKS

MARKUP = "</script><img src=x onerror=alert(1)>"
NAMES = [MARKUP, "=1+1", "$x^$ 주문", "../up 'a' \"b\""]
OPEN = "from analysis import open_session\nbook = open_session(session, manifest=manifest, settings=settings)"


def write_notebook(path, title, *cells):
    parameters = new_code_cell("session = None\nmanifest = None\nsettings = None", metadata={"tags": ["parameters"]})
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=[new_markdown_cell(f"# {title}"), parameters, *cells]), path)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """One report with odd names, the user's own and edited notebooks, and two that fail."""
    cwd = tmp_path_factory.mktemp("awkward")
    session = cwd / "부하 {test} 1"
    shutil.copytree(ONE_SPREADSHEET, session)
    with (session / "runs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    for row, name in zip(rows[-4:], NAMES, strict=True):
        row[0] = name
    with (session / "runs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    own_chart = "import altair as alt\nalt.Chart(book.runs).mark_point().encode(x='hold_ms', y='dropped')"
    fragile = new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]})
    write_notebook(cwd / "mine/extra.ipynb", "My question", new_code_cell(OPEN), fragile, new_code_cell(own_chart))
    write_notebook(cwd / "mine/warmup.ipynb", "Warm?", new_code_cell("open(session + '/absent.txt')"))
    write_notebook(cwd / "mine/dies.ipynb", "Dies", new_code_cell("import os\nos._exit(1)"))
    plain_chart = "import altair as alt\nalt.Chart(alt.Data(values=[{'a': 1}])).mark_point().encode(x='a:Q')"
    shown = [plain_chart, "print('\\x1b[31mred')", OPEN, "book.pool.chart()", "book.pool.table()"]
    shown += [f"book.pool.what_if(rate=321).{part}()" for part in ("chart", "table")]
    write_notebook(cwd / "mine/what-if.ipynb", "What if", *map(new_code_cell, shown))
    pool = nbformat.read(NOTEBOOKS / "pool.ipynb", as_version=4)
    for cell in pool.cells:
        cell.source = cell.source.replace("pool_size=12", "pool_size=17")
        cell.source = cell.source.replace("settings = None", 'settings = {"load.rate": 170}')
    nbformat.write(pool, cwd / "mine/pool.ipynb")
    other = Folder(cwd / "other").run("m1", hold_ms=44).path
    theirs = new_code_cell(f"from analysis import open_session\nopen_session({str(other)!r}).pool")
    nbformat.write(new_notebook(cells=[theirs]), cwd / "mine/theirs.ipynb")
    done = loadbook(
        *("report", session, "--notebook", "mine", "--set", f"title={MARKUP}"),
        *("--set", "capture.metrics=http://user:hunter2@localhost/"),
        cwd=cwd,
    )
    assert done.stdout, done.stderr
    return done, (cwd / done.stdout.strip()).parent


def test_failures_are_named_and_the_rest_stands(awkward, visit):
    done, folder = awkward
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert json.loads((folder / "result.json").read_bytes())["verdict"] == "pass"
    page = visit((folder / "index.html").as_uri())
    page.wait_for_selector("html[data-drawn]", state="attached")
    notice = page.inner_text("#summary > .failure")
    assert "The Warm-up section failed, in warmup.ipynb: FileNotFoundError" in notice
    assert "The dies section failed" in notice and "ZeroDivisionError" in notice
    assert page.inner_text("#chapter-extra h2") == "My question"
    assert page.locator("#chapter-extra .chart svg .mark-symbol path").count() == 10
    assert page.locator("#chapter-disk .chart svg").count() == 1

    assert MARKUP in page.inner_text("#summary .eyebrow") and not page.locator("img").count()
    assert page.locator("#runs tbody th").all_text_contents()[-4:] == NAMES
    assert "$x^$ 주문" in page.locator("#chapter-load svg text").all_text_contents()
    assert page.complaints == page.blocked == []


def test_a_users_what_if_takes_neither_the_files_nor_the_downloads_of_a_chapter(awkward, visit):
    _, folder = awkward
    page = visit((folder / "index.html").as_uri())
    page.wait_for_selector("html[data-drawn]", state="attached")
    section = page.locator("#chapter-what-if")
    assert section.locator(".chart .view > svg").count() == 3 and section.locator("pre").inner_text().strip() == "red"
    assert [chart.locator(".downloads").count() for chart in section.locator(".chart").all()] == [0, 1, 0]
    assert [table.locator(".downloads").count() for table in section.locator("div.table").all()] == [1, 0]
    assert (folder / "tables/pool.csv").read_bytes().decode("utf-8-sig") == open_session(
        next(folder.parents[1].glob("부하*"))
    ).pool.table().csv()


@pytest.fixture
def told_and_shown(awkward):
    done, folder = awkward
    return done.stderr, (folder / "index.html").read_text(encoding="utf-8")


def test_another_sessions_chapter_keeps_its_own_text(told_and_shown):
    assert "44 ms" in told_and_shown[1].partition('id="chapter-theirs"')[2]


def test_an_edited_what_if_is_shown_and_edited_settings_get_a_notice(told_and_shown):
    told, page = told_and_shown
    assert "a pool of 17 would" in page
    assert "pool.ipynb (load.rate) were not used" in told and "were not used" in page


def test_a_notebook_with_no_parameters_gets_a_warning(told_and_shown):
    told, page = told_and_shown
    assert "theirs.ipynb has no cell tagged" in told and "has no cell tagged" in page


def test_notebooks_use_the_reports_reading_and_make_none_of_their_own(awkward):
    cwd = awkward[1].parents[1]
    assert (cwd / "data" / "derived").exists()
    assert [path.name for path in cwd.glob("mine/data/derived/*")] == ["other"]  # which theirs.ipynb opens


def test_names_stay_text_and_secrets_and_paths_stay_out(awkward):
    _, folder = awkward
    assert "'=1+1" in (folder / "tables/runs.csv").read_text(encoding="utf-8")
    assert "<img" not in (folder / "report.md").read_text(encoding="utf-8")
    assert not [path for path in folder.rglob("*.*") if b"hunter2" in path.read_bytes()]
    for name in ("index.html", "report.md", "result.json"):
        assert str(folder.parents[1]) not in (folder / name).read_text(encoding="utf-8")


def test_a_lone_summary_reported_on_in_place_gives_the_same_short_report_twice():
    shutil.copy(LAB_ORDERS / "m1" / "summary.json", ".")
    results = []
    for _ in range(2):
        outcome = build_report(Request(Path()))
        results.append((outcome, outcome.page.with_name("result.json").read_bytes()))
    assert results[0] == results[1] and not outcome.failures
    written = outcome.page.read_text(encoding="utf-8")
    assert 'id="chapter-pool"' not in written and '<section id="chapter-load">' in written
    assert not list(outcome.page.parent.glob("figures/pool.*"))


def test_a_figure_that_fails_costs_only_itself(stub_builder, monkeypatch):
    stub = figures.pictures_of
    monkeypatch.setattr(
        figures, "pictures_of", lambda plot, source: 1 / 0 if plot.name == "pool" else stub(plot, source)
    )
    outcome = build_report(Request(ONE_SPREADSHEET))
    assert outcome.failures == ("The pool figure could not be drawn: ZeroDivisionError: division by zero",)
    written = [
        (outcome.page.parent / name).exists() for name in ("figures/disk.png", "tables/pool.csv", "figures/pool.png")
    ]
    assert written == [True, True, False]


def test_the_kernel_draws_the_same_bytes_as_this_process(tmp_path):
    plots = open_session(ONE_SPREADSHEET).disk.exhibits.plots
    here, there = figures.Figures(plots, "Source"), figures.Figures(plots, "Source")
    with Kernel() as kernel:
        here.draw()
        there.draw_in(kernel, tmp_path / "figure")
    assert here.files == there.files and "figures/disk.svg" in there.files


def test_a_missing_session_exits_2_and_writes_nothing():
    done = loadbook("report", "nowhere")
    assert (done.returncode, done.stdout) == (2, "")
    assert "nowhere does not exist" in done.stderr and not Path("reports").exists()


def test_what_is_no_notebook_is_refused():
    with pytest.raises(InputError, match=r"There is no notebook at absent\.ipynb"):
        notebooks.choose([Path("absent.ipynb")])
    Path("cut.ipynb").write_text('{"cells": [')
    with pytest.raises(InputError, match="is not a readable notebook"):
        notebooks.choose([Path("cut.ipynb")])[-1].read()


def test_errors_lose_their_folders_and_keep_their_ratios():
    assert cells.without_paths("No file: '/home/a b/x.json' at 3/4") == "No file: 'x.json' at 3/4"
    assert cells.without_paths(r"No file: C:\Users\a\x.json") == "No file: x.json"
