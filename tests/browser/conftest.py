"""Ask for `page`: a browser tab pointed at a real server, so that `page.goto("/")` opens the app.

A test fails on any JavaScript error, any request to an outside host, and any traceback in the server's log.
Each test module has its own server and `TEACHBACK_HOME`, which the test's own process uses too.
The canvas's tests also run in Firefox and WebKit, as slow tests. `--browser NAME` runs any test in one of them.
"""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import VIEWPORT, launch_options
from tests.builder.web.server_process import Server

TIMEOUT_MS = 30_000
# Chromium logs these for refusals and outages, which tests cause on purpose.
NETWORK_NOISE = re.compile(r"Failed to load resource: (net::|.* status of (409|410|422))|WebSocket connection to")

CANVAS_TESTS = {"test_autosave", "test_canvas", "test_data", "test_operations", "test_projects"}
EVERY_BROWSER = ["chromium", *(pytest.param(name, marks=pytest.mark.slow) for name in ("firefox", "webkit"))]
# What Playwright does not do in a stock Firefox, by the test that needs it.
BEYOND_BIDI = {
    "test_a_double_click_in_the_tray_adds_one_block": "send a double click",
    "test_a_save_whose_answer_is_lost_is_applied_once": "forward a request and drop its answer",
    "test_start_from_a_template_then_rename_copy_export_and_delete": "report a download that a script starts",
    "test_the_theme_follows_the_system_until_it_is_switched": "emulate a dark system",
}

expect.set_options(timeout=TIMEOUT_MS)


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc):
    """pytest-playwright makes a test for each browser in its `--browser` option."""
    with pytest.MonkeyPatch.context() as patch:
        if metafunc.definition.path.stem in CANVAS_TESTS and not metafunc.config.option.browser:
            patch.setattr(metafunc.config.option, "browser", EVERY_BROWSER)
        return (yield)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, verdicts = tmp_path_factory.mktemp("home"), tmp_path_factory.getbasetemp() / "verdicts"
    for folder in (home / "golden", verdicts):
        folder.mkdir(exist_ok=True)
    (home / "golden" / ".verdicts").symlink_to(verdicts)  # so that the built-in benchmarks are verified only once
    with Server(home) as running:
        yield running


@pytest.fixture(autouse=True)
def home(server, monkeypatch):
    monkeypatch.setenv("TEACHBACK_HOME", str(server.home))
    return server.home


@pytest.fixture(scope="module")
def browser(pytestconfig, browser_name):
    """Per module, not per session: Playwright's event loop would break `asyncio.run` in the tests that follow."""
    with sync_playwright() as playwright:
        engine = playwright[browser_name]
        if browser_name == "chromium":
            options = launch_options()
        elif browser_name == "firefox" and (stock := os.environ.get("STOCK_FIREFOX")):
            options = {"channel": "moz-firefox", "executable_path": stock}  # driven over WebDriver BiDi
        elif Path(engine.executable_path).exists():
            options = {}
        else:
            pytest.skip(f"Playwright's {browser_name} is not installed. Run: playwright install {browser_name}")
        yield engine.launch(headless=not pytestconfig.getoption("--headed"), **options)


@pytest.fixture
def context(browser, browser_name, server, request):
    if browser_name == "firefox" and os.environ.get("STOCK_FIREFOX") and request.node.originalname in BEYOND_BIDI:
        pytest.skip(f"In a stock Firefox, Playwright does not {BEYOND_BIDI[request.node.originalname]}.")
    faults = []

    def check_address(url):
        if not url.replace("ws://", "http://", 1).startswith((f"{server.url}/", "data:", "blob:", "file:")):
            faults.append(f"Request to an outside host: {url}")

    def check_message(message):
        wrong_address = message.location["url"].endswith("/nowhere")
        if message.type == "error" and not NETWORK_NOISE.match(message.text) and not wrong_address:
            faults.append(f"Console error: {message.text} ({message.location['url']})")

    context = browser.new_context(base_url=server.url, viewport=VIEWPORT)
    context.set_default_timeout(TIMEOUT_MS)
    context.on("request", lambda request: check_address(request.url))
    context.on("page", lambda page: page.on("websocket", lambda socket: check_address(socket.url)))
    context.on("console", check_message)
    context.on("weberror", lambda error: faults.append(f"JavaScript error: {error.error.stack or error.error}"))
    logged = len(server.log.read_text())
    yield context
    context.close()
    assert not faults, "\n".join(faults)
    assert "Traceback" not in server.log.read_text()[logged:], server.log.read_text()


@pytest.fixture
def page(context):
    return context.new_page()
