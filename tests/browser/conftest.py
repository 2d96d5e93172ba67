"""Ask for `page`: a Chromium tab pointed at a real server, so that `page.goto("/")` opens the app.

A test fails on any JavaScript error, any request to an outside host, and any traceback in the server's log.
Each test module has its own server and `TEACHBACK_HOME`, which the test's own process uses too.
"""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import VIEWPORT, launch_options
from tests.builder.web.server_process import Server

TIMEOUT_MS = 30_000
# Chromium logs these for refusals and outages, which tests cause on purpose.
NETWORK_NOISE = re.compile(r"Failed to load resource: (net::|.* status of (409|410|422))|WebSocket connection to")

expect.set_options(timeout=TIMEOUT_MS)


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
def browser(pytestconfig):
    """Per module, not per session: Playwright's event loop would break `asyncio.run` in the tests that follow."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(headless=not pytestconfig.getoption("--headed"), **launch_options())


@pytest.fixture
def context(browser, server):
    faults = []

    def check_address(url):
        if not url.replace("ws://", "http://", 1).startswith((f"{server.url}/", "data:", "blob:", "file:")):
            faults.append(f"Request to an outside host: {url}")

    def check_message(message):
        if message.type == "error" and not NETWORK_NOISE.match(message.text):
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
