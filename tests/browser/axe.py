"""Checking a page with axe-core, and for content that is too wide for a phone.

axe-core is fetched from npm on first use and kept in `.frameworks_cache/`.
"""

import shutil
import subprocess
import tarfile
from functools import cache

import pytest
from filelock import FileLock
from playwright.sync_api import Page, expect

from tests.support.frameworks import CACHE

VERSION = "4.14.1"
PHONE = {"width": 390, "height": 844}

RUN_AXE = """async () => {
  await Promise.allSettled(document.getAnimations().filter((a) => a instanceof CSSTransition).map((a) => a.finished));
  const exclude = [".q-uploader__header"]; // Quasar puts its file input inside a button
  const { violations } = await axe.run({ exclude }, { resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 160)} ${failureSummary.split("\\n")[1]}`));
}"""

# What sticks out of the window with nothing around it to clip it, leaderboards that would scroll sideways,
# and fields that are squeezed too narrow to type in.
FIND_OVERFLOW = """() => {
  const width = document.documentElement.clientWidth;
  const clipped = (element) =>
    element !== document.body && (getComputedStyle(element).overflowX !== "visible" || clipped(element.parentElement));
  const outside = (element) => element.getBoundingClientRect().right > width + 1;
  const outermost = [...document.body.querySelectorAll("*")].filter(
    (element) => outside(element) && !outside(element.parentElement) && !clipped(element.parentElement));
  const wide = document.documentElement.scrollWidth > width ? [...outermost, document.documentElement] : [];
  const boards = [...document.querySelectorAll(".standings")].filter(outside);
  const squeezed = [...document.querySelectorAll(".q-field")].filter((one) => one.offsetWidth && one.offsetWidth < 80);
  return [...wide, ...boards, ...squeezed].map((element) => element.outerHTML.slice(0, 160));
}"""


def violations(page: Page) -> list[str]:
    """What axe-core finds with all its default rules, in the light theme and in the dark one."""
    page.evaluate(f"() => {{ {_source()} }}")
    found = []
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        expect(page.locator(f"html[data-theme]:not([data-theme={theme}])")).to_have_count(0)
        found += [f"{theme}, {fault}" for fault in page.evaluate(RUN_AXE)]
    page.emulate_media(color_scheme="light")
    return found


def overflows(page: Page) -> list[str]:
    """The elements that are too wide at a phone's width."""
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    found = page.evaluate(FIND_OVERFLOW)
    page.set_viewport_size(size)
    return [f"does not fit a phone: {element}" for element in found]


@cache
def _source() -> str:
    archive = CACHE / f"axe-core-{VERSION}.tgz"
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "axe-core.lock"):
        if not archive.exists():
            if not (npm := shutil.which("npm")):
                pytest.skip("npm is not installed, so axe-core cannot be fetched.")
            subprocess.run([npm, "pack", "--silent", f"axe-core@{VERSION}"], cwd=CACHE, check=True)
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()
