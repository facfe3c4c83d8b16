import shutil

import pytest
from playwright.sync_api import sync_playwright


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
