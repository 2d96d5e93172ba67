"""From a blank canvas to a transcript, with a real worker and a tiny student."""

import re
import time
from itertools import cycle

import pytest
from playwright.sync_api import expect

from builder.contest import plan
from builder.engine import lifecycle
from builder.store import runs
from tests.browser.canvas import build_from_blank, click_when_connected, spec, wait_until_saved
from tests.browser.forms import choose, unfold
from tests.browser.staged import PAYS_ANYTHING
from tests.support.modules import LOCKERS, fenced
from tests.support.stages import stage_in

WORKER_MS = 300_000  # a worker imports PyTorch, perhaps on a busy machine
SETTINGS = {
    "Budget": 2000,
    "Tokens per turn": 16,
    "Held-out seeds": 2,
    "GRPO group size": 2,
    "Worker processes": 1,
    "Calls per episode": 4,
}


def describe_lockers(page):
    build_from_blank(page)
    page.get_by_label("Tool name").fill("open_locker")
    page.get_by_label("Input name").fill("locker")
    expect(spec(page)).to_contain_text("It takes locker")
    page.get_by_label("Overview", exact=True).and_(page.get_by_role("textbox")).fill("A mistake")
    expect(spec(page)).to_contain_text("A mistake")
    page.get_by_role("button", name="Undo").click()
    expect(spec(page)).not_to_contain_text("A mistake")
    wait_until_saved(page)
    page.reload()
    expect(spec(page)).to_contain_text("It takes locker")


def start_tiny_contest(page, student):
    page.get_by_text("Run a contest").click()
    choose(page, "Golden benchmarks", "supply-chain")
    unfold(page, "Samples", "Student:", "Controls", "Advanced")
    page.get_by_role("checkbox", name="Placebo").click()
    choose(page, "Method", "Warm start, then GRPO")
    page.get_by_label("Student model").fill(student)
    page.get_by_label("Training seeds").fill("1")
    page.get_by_label("Sample").fill("3")
    page.get_by_role("checkbox", name="Measure trainability").click()
    for label, value in SETTINGS.items():
        page.get_by_label(label, exact=True).fill(str(value))
    expect(page.get_by_role("region", name="Before you start")).to_contain_text("3 questions")
    page.get_by_role("button", name="Start the contest").click()
    page.wait_for_url(re.compile(r"/runs/\d"))
    return page.url.rsplit("/", 1)[1]


def paste(page, title, source):
    form = page.get_by_role("region", name=title)
    form.get_by_label("Reply").fill(fenced(source), timeout=WORKER_MS)
    form.get_by_role("button", name="Send the reply").click()
    expect(form).to_have_count(0)


def answer_times_in_training(page, run_id):
    """Seconds for each page asked for between the start of the warm start and the end of GRPO."""
    times, deadline = [], time.monotonic() + WORKER_MS / 1000
    addresses = cycle(("/", "/runs", f"/runs/{run_id}/author?lane=chat+1"))
    while not stage_in(run_id, "chat 1", phase=plan.GRPO).finished:
        assert time.monotonic() < deadline and runs.get(run_id).status != "failed", runs.get(run_id).error
        if stage_in(run_id, "chat 1", phase=plan.WARM_START).started_at:
            asked = time.monotonic()
            assert page.request.get(next(addresses)).ok
            times.append(time.monotonic() - asked)
        time.sleep(0.1)
    return times


@pytest.mark.release
def test_from_a_blank_canvas_to_a_transcript(page, server, tiny_llama, request):
    describe_lockers(page)
    run_id = start_tiny_contest(page, tiny_llama)
    request.addfinalizer(lambda: runs.get(run_id).status == "done" or lifecycle.cancel(run_id))
    status, lane = page.locator(".run-header .status"), page.get_by_role("region", name="Stages of chat 1")

    paste(page, "chat 1 needs a reply", PAYS_ANYTHING)
    expect(page.get_by_text("Inspection refused the last reply.")).to_be_visible(timeout=WORKER_MS)
    paste(page, "chat 1 needs repair 1", LOCKERS)

    expect(lane.locator("[data-state=done]", has_text="Authoring")).to_be_visible(timeout=WORKER_MS)
    page.get_by_role("button", name="Cancel run").click()
    expect(status).to_have_text("Cancelled", timeout=WORKER_MS)
    page.get_by_role("button", name="Resume").click()
    expect(status).to_have_text("Running", timeout=WORKER_MS)

    page.goto("about:blank")
    server.stop()
    server.start()
    page.goto(f"/runs/{run_id}")
    assert max(answer_times_in_training(page, run_id)) < 5

    expect(status).to_have_text("Finished", timeout=WORKER_MS)
    for curve in ("Warm start loss", "GRPO reward"):
        expect(lane.get_by_role("img", name=curve)).to_be_visible()
    expect(page.locator(".conclusion")).to_contain_text("No author's training clearly beat the baseline")
    page.get_by_role("navigation", name="This run").get_by_role("link", name="chat 1").click()
    expect(page.get_by_role("region", name="Trainability")).to_contain_text("Hint lift")

    page.get_by_role("link", name="Questions").click()
    click_when_connected(page, page.get_by_role("button", name="chat 1 on").first)
    for side in ("Left", "Right"):
        expect(page.get_by_role("region", name=f"{side} transcript").locator(".turns > *").first).to_be_visible()

    page.goto(f"/runs/new?project={runs.get(run_id).project_key}")
    choose(page, "Golden benchmarks", "supply-chain")
    expect(page.get_by_role("region", name="Before you start")).to_contain_text("scored on supply-chain once")
