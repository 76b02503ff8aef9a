import shutil

import pytest
from playwright.sync_api import sync_playwright

from agent_graph.views.run_page import run_page
from agent_graph.views.run_page.export import exported


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a run's export. No page may log an error, or ask for anything but itself."""
    faults = []
    tab = browser.new_page()
    file = tmp_path / "page.html"
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def opened(warrant, report):
        file.write_bytes(exported(run_page(warrant, report.run)))
        tab.goto(file.as_uri())
        return tab

    yield opened
    tab.close()
    assert faults == []
