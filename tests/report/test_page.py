"""The example's report, made by the real command and opened in Chromium with no network."""

import json
import re
from itertools import combinations
from pathlib import Path

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from support import LAB_ORDERS, ROOT
from support.firefox import evaluate_in_firefox

from analysis import open_session
from analysis.cli.figure import figure as save_figure
from analysis.sections.document import document_of

CORE = ("load", "pool", "warmup", "disk")
PHONE = {"width": 360, "height": 700}
BOXES = "texts => texts.filter(t => t.getAttribute('opacity') != 0).map(t => t.getBoundingClientRect().toJSON())"


@pytest.fixture
def folder(example_report):
    return example_report


@pytest.fixture
def show(visit, folder):
    def shown(path=folder / "index.html", **options):
        page = visit(path.absolute().as_uri(), **options)
        page.wait_for_selector("html[data-drawn]", state="attached")
        return page

    return shown


def alone(name):
    """The example's chart as a page of its own."""
    save_figure(LAB_ORDERS, name, Path(f"{name}.html"))
    return Path(f"{name}.html")


def numbers(text):
    return re.findall(r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?", text.replace("−", "-"))


def test_the_folder_holds_what_a_write_up_needs(folder):
    assert (folder.parents[1] / "data/raw/lab-orders/session.yml").exists()
    pictures = [{path.stem for path in folder.glob(f"figures/*.{kind}")} for kind in ("png", "svg", "*")]
    assert pictures[0] == pictures[1] == pictures[2] >= {"pool", "warmup", "disk"}
    assert {path.suffix for path in folder.glob("tables/*")} == {".csv"}
    links = re.findall(r"\]\(([^)]+)\)", (folder / "report.md").read_text(encoding="utf-8"))
    assert {"figures/pool-proof.png", "index.html"} <= set(links) and all((folder / link).exists() for link in links)
    assert json.loads((folder / "result.json").read_bytes()) == open_session(LAB_ORDERS).result


def test_each_sections_notebook_ran_without_an_error(folder):
    names = {part.section.name for part in document_of(open_session(LAB_ORDERS).assessment).parts}
    assert {path.stem for path in folder.glob("notebooks/*")} == names
    for name in names:
        cells = [cell for cell in nbformat.read(folder / f"notebooks/{name}.ipynb", 4).cells if "outputs" in cell]
        while "workbook-only" in cells[-1].metadata.get("tags", ()):
            assert cells.pop().execution_count is None  # closing lessons are kept, and cost the report nothing
        assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
        assert not [output for cell in cells for output in cell.outputs if output.output_type == "error"]


def test_nothing_to_be_shared_names_a_path_of_this_machine(folder):
    for name in ("index.html", "report.md", "result.json"):
        written = (folder / name).read_text(encoding="utf-8")
        assert str(folder.parents[1]) not in written and str(ROOT) not in written


def test_the_first_screen_has_the_answer_its_proof_and_the_next_step(show):
    page, summary = (
        show(viewport={"width": 1280, "height": 800}),
        document_of(open_session(LAB_ORDERS).assessment).summary,
    )
    assert page.inner_text("h1") == summary.title and "marginal pass" in page.inner_text(".verdict")
    assert page.locator(".key-figures dt").all_inner_texts() == [figure.label for figure in summary.figures]
    assert page.locator(".proofs .chart svg").count() in (1, 2)
    next_step = page.locator(".next").bounding_box()
    assert next_step["y"] + next_step["height"] < 800
    assert page.locator("nav").evaluate("nav => nav.scrollWidth <= nav.clientWidth && nav.offsetWidth < 200")
    assert page.locator("nav a").count() == page.locator("main > section").count() + 1
    assert "This was a test of one load" in page.text_content("#unknowns")
    assert all(page.locator(f"#chapter-{name} .chart svg .role-mark path").count() > 10 for name in CORE)
    assert "open_session" not in page.inner_text("body")
    assert page.complaints == page.blocked == []


def test_the_first_printed_page_holds_the_whole_summary(show):
    page = show(viewport={"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    summary = page.locator("#summary").bounding_box()
    assert summary["y"] + summary["height"] < 1000
    assert page.locator("main > section").first.evaluate("section => getComputedStyle(section).breakInside") == "auto"


@pytest.mark.slow
def test_every_chart_draws_in_firefox_too(folder, tmp_path):
    marks = """new Promise(done => setInterval(() => "drawn" in document.documentElement.dataset && done(JSON.stringify(
        [...document.querySelectorAll("figure.chart")].map(chart => chart.querySelectorAll(".role-mark path").length)
    )), 100))"""
    counts = json.loads(evaluate_in_firefox((folder / "index.html").as_uri(), marks, tmp_path))
    assert len(counts) > 5 and min(counts) > 0


def test_the_pool_sliders_work_by_keyboard_and_agree_with_python(show):
    page, pool = show(alone("pool")), open_session(LAB_ORDERS).pool
    readout = page.locator(".readout")

    def agrees(**assumptions):
        wanted = pool.what_if(**assumptions).answer
        met, share, state = re.search(r"in (\d+) of 6 runs, and be (\S+)% (\w+)", wanted).groups()
        verdict = readout.locator("> *").first.inner_text()
        expected = [assumptions["pool_size"], int(met), 6, float(share)]
        assert [float(each) for each in numbers(verdict)] == pytest.approx(expected, abs=0.06) and state in verdict

    agrees(pool_size=10)
    assert "not measured" not in readout.inner_text()
    curve = page.locator(".mark-line path").last.get_attribute("d")
    for _ in range(2):
        page.get_by_label("Pool size").press("ArrowRight")
    agrees(pool_size=12)
    assert "A pool of 12 was not measured: this assumes the same hold time." in readout.inner_text()
    assert page.locator(".mark-line path").last.get_attribute("d") != curve
    page.get_by_label("Target rate").fill("200")
    page.get_by_label("Acquisitions per order").fill("2.5")
    agrees(pool_size=12, rate=200, acquisitions_per_order=2.5)
    page.get_by_label("common").press("ArrowRight")
    agrees(pool_size=12, rate=200, demand="own")
    assert page.complaints == page.blocked == []


def test_the_disk_sliders_agree_with_python(show):
    page = show(alone("disk"))
    assert "No volume size is set" in page.inner_text(".readout")
    page.get_by_label("Volume (MiB)").fill("1000")
    page.get_by_label("Planned runs", exact=False).last.fill("12")
    wanted = numbers(open_session(LAB_ORDERS).disk.what_if(volume="1000Mi", runs=12).answer)
    expected = [float(each) for each in wanted if each != "1,000"]
    assert [float(each) for each in numbers(page.inner_text(".readout"))] == pytest.approx(expected, rel=0.002)


def test_the_title_and_the_downloads_follow_the_sliders(show):
    figure = (page := show()).locator("#chapter-pool .chart").first
    measured = figure.locator("figcaption").inner_text()
    figure.get_by_label("Pool size").fill("16")
    figure.get_by_label("Target rate").fill("200")
    assert "pool of 16" in figure.locator("figcaption").inner_text()
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            figure.get_by_label(f"{kind} of pool").click()
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert saved["pool-what-if.png"].startswith(b"\x89PNG")
    assert b"pool of 16" in saved["pool-what-if.svg"] and b"demand 406/s" in saved["pool-what-if.svg"]
    title = json.loads(figure.locator("script").text_content())["title"]["text"]
    assert title[0].encode() not in saved["pool-what-if.svg"]
    figure.get_by_label("Pool size").fill("10")
    figure.get_by_label("Target rate").fill("150")
    assert figure.locator("figcaption").inner_text() == measured and page.complaints == []


def test_a_point_has_a_tooltip_with_its_units(show):
    page = show(alone("load"))
    page.locator(".role-mark.mark-rect path").nth(2).hover(force=True)
    assert "Accepted" in page.inner_text("#vg-tooltip-element")


@pytest.mark.parametrize("options", [{"viewport": PHONE, "color_scheme": "dark"}, {"color_scheme": "light"}])
def test_it_fits_the_screen_labels_stay_apart_and_axe_finds_nothing_serious(show, options):
    page = show(**options)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for name in CORE:
        chart = page.locator(f"#chapter-{name} .chart svg").first
        top = chart.evaluate("svg => svg.getBoundingClientRect().top")
        boxes = chart.locator(".role-mark text, .role-legend text, .role-axis-title text").evaluate_all(BOXES)
        assert min(box["top"] for box in boxes) >= top - 1, name
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across < 1 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 2, name
    page.evaluate("document.querySelectorAll('details:not(.lengthy)').forEach(details => details.open = true)")
    violations = Axe().run(page).response["violations"]
    assert [
        (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
    ] == []


def test_paper_is_light_even_from_a_dark_screen(show):
    page = show(alone("load"), color_scheme="dark")
    ink = "getComputedStyle(document.querySelector('.role-axis-title text')).fill"
    assert page.evaluate(ink) == "rgb(169, 178, 190)"
    page.emulate_media(media="print")
    assert page.evaluate(ink) == "rgb(90, 100, 114)"
