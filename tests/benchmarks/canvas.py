"""How fast the server starts and how fast a drop is: python -m tests.benchmarks.canvas [--blocks N]

A start lasts from launching the process, with an empty data folder, until the home page has been served.
A drop lasts from the release of the mouse button until the frame that shows the new tree has been drawn.
The exit status is 1 if the slowest start takes 5 s or the slowest drop 100 ms.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from blocks.project import Block, Project
from tests.browser.canvas import blocks, hold, label, open_project, saved_project, tray
from tests.browser.chromium import VIEWPORT, launch_options
from tests.builder.web.server_process import Server

STARTS = 5
DROPS = 10  # of each sort

# A message posted from an animation frame arrives once that frame's style, layout and paint are done.
TIME_NEXT_DROP = """() => {
  window.drop = new Promise((resolve) => addEventListener("pointerup", ({ timeStamp }) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now() - timeStamp);
    port2.postMessage(null);
  }), { once: true }));
}"""
NEXT_FRAME = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def large_project(size: int) -> Project:
    def tool(n: int) -> Block:
        text = {"text": "Looks up one record by its id and says where it stands."}
        inputs = [Block(kind="input", values={"name": f"id_{n}_{i}", "text": "a record"}) for i in range(2)]
        children = [Block(kind="goal", values=text), *inputs, Block(kind="output", values=text)]
        return Block(kind="tool", values={"name": f"tool_{n}"}, children=children)

    return Project(name="Benchmark", blocks=[tool(n) for n in range(size // 5)])


def time_start(home: Path) -> float:
    began = time.perf_counter()
    with Server(home):
        return time.perf_counter() - began


def time_drops(page: Page, size: int) -> dict[str, list[float]]:
    open_project(page, large_project(size))
    first, second = blocks(page, "tool").nth(0), blocks(page, "tool").nth(1)
    sorts = {
        "a new block from the tray": (tray(page, "input"), label(first.locator("[data-kind=output]"))),
        "a detail to another parent": (label(first.locator("[data-kind=input]")), label(second.locator(".block"))),
        "a main block up its column": (label(second), label(first)),
    }
    timings: dict[str, list[float]] = {sort: [] for sort in sorts}
    for _ in range(DROPS):
        for sort, (source, target) in sorts.items():
            before = saved_project(page)
            hold(page, source, target)
            page.evaluate(NEXT_FRAME)
            page.evaluate(TIME_NEXT_DROP)
            page.mouse.up()
            timings[sort].append(page.evaluate("window.drop"))
            assert saved_project(page) != before, f"Dropping {sort} changed nothing."
            page.get_by_role("button", name="Undo").click()
    return timings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=500)
    size = parser.parse_args().blocks
    with tempfile.TemporaryDirectory() as folder:
        starts = [time_start(Path(folder, f"start-{n}")) for n in range(STARTS)]
        os.environ["TEACHBACK_HOME"] = folder
        with Server(Path(folder)) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(**launch_options())
            drops = time_drops(browser.new_page(base_url=server.url, viewport=VIEWPORT), size)

    print(f"{os.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")
    print(f"Start to first page: median {statistics.median(starts):.2f} s, slowest {max(starts):.2f} s")
    for sort, times in drops.items():
        print(f"Drop at {size} blocks, {sort}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
    return int(max(starts) >= 5 or max(map(max, drops.values())) >= 100)


if __name__ == "__main__":
    sys.exit(main())
