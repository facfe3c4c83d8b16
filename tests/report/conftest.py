"""A real report costs ten seconds. Read `example_report`, or build with `stub_builder`, before you add one."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from filelock import FileLock
from playwright.sync_api import sync_playwright
from support import loadbook

from analysis.report import batch, build, compare, figures
from analysis.report.kernel import Executed


@pytest.fixture(scope="session")
def example_report(tmp_path_factory):
    """The folder that `loadbook example` writes, built once for all workers. Copy it before you change it."""
    own = tmp_path_factory.getbasetemp()
    cwd = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "example"
    cwd.mkdir(exist_ok=True)
    folder = cwd / "reports" / "lab-orders"
    with FileLock(cwd / "lock"):
        if not folder.exists():
            done = loadbook("example", cwd=cwd)
            assert (done.returncode, cwd / done.stdout.strip()) == (0, folder / "index.html"), done.stderr
    return folder


class IdleKernel:
    def run(self, notebook, *_):
        return Executed(notebook, None)

    def run_unseen(self, code):
        raise RuntimeError("it is idle")


@pytest.fixture
def stub_builder(monkeypatch):
    """Reports, comparisons and batches are written as ever, but in this process, with no cell run or figure drawn."""
    for module in (build, compare):
        monkeypatch.setattr(module, "Kernel", lambda *_: nullcontext(IdleKernel()))
    monkeypatch.setattr(figures, "pictures_of", lambda plot, _: {f"figures/{plot.name}.png": b"stub"})
    monkeypatch.setattr(batch, "ProcessPool", ThreadPoolExecutor)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page that may load nothing from outside its own address. Its `complaints` should stay empty."""
    contexts = []

    def opened(url, *, allowed="file:", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)  # a busy machine takes long to draw a whole report
        page.complaints, page.blocked = [], []
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.route(
            lambda address: not address.startswith(allowed),
            lambda route: (page.blocked.append(route.request.url), route.abort()),
        )
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
