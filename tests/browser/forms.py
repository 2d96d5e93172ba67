"""Filling in the app's forms."""

import re

from playwright.sync_api import expect

from builder.engine import lifecycle
from builder.store import runs


def outlook(page):
    return page.get_by_role("region", name="Before you start")


def unfold(page, *titles):
    for title in titles:
        page.locator("summary", has_text=title).click()


def choose(page, label, option, close_with="Escape"):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press(close_with)
    expect(page.get_by_role("listbox")).to_have_count(0)


def rewrite(page, source):
    """Replace the text in the editor."""
    page.get_by_role("textbox", name="Module").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)


def started(page, before=()):
    """Return the run whose page the browser reaches, after cancelling it."""
    page.wait_for_url(lambda url: bool(re.search(r"/(runs|studies)/\d", url)) and url.rsplit("/", 1)[1] not in before)
    lifecycle.cancel(run_id := page.url.rsplit("/", 1)[1])
    return runs.get(run_id)
