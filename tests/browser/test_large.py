import pytest
from playwright.sync_api import expect

from builder.store import episodes, runs
from builder.store.tables import Run
from builder.web.pages.runs import PAGE_SIZE
from tests.browser.canvas import click_when_connected
from tests.support.stock import contest_of, stock

pytestmark = pytest.mark.slow


def test_many_students_get_shorter_pages_of_questions(page):
    [run_id] = stock(contest_of(4, seeds=list(range(6)), golden=[{"name": "supply-chain", "sample": 40}]), trained_on=1)
    page.goto(f"/runs/{run_id}/questions")
    rows = page.locator(".question-grid tbody tr")
    first = rows.first.locator("small").inner_text()
    shown = rows.count()
    assert 20 <= shown < 40
    click_when_connected(page, page.get_by_label("Pages of questions").get_by_text("2"))
    expect(rows).to_have_count(40 - shown)
    expect(rows.first.locator("small")).not_to_have_text(first)


def test_a_large_contest_opens_before_its_scores_and_pages_its_questions(page, home):
    large = contest_of(2, seeds=[0, 1, 2], golden=[{"name": "supply-chain", "sample": 60}], recipe={"held_out": 24})
    [run_id] = stock(large, trained_on=40)
    (home / "runs" / run_id / "tally.json").unlink()
    assert "Working out the scores" in page.goto(f"/runs/{run_id}").text()
    expect(page.get_by_role("rowheader", name="author 2", exact=True).first).to_be_visible()

    page.goto(f"/runs/{run_id}/questions")
    click_when_connected(page, page.get_by_label("Pages of questions").get_by_text("2"))
    expect(page.locator(".question-grid tbody tr")).to_have_count(20)
    row = page.locator(".question-grid tbody tr").nth(3)
    key, player = row.locator("small").inner_text(), "author 2 (seed 1)"
    row.get_by_role("button", name=f"{player} on").click()
    task = episodes.get(run_id, player, "golden supply-chain", key).body["task"]
    expect(page.get_by_role("dialog")).to_contain_text(task)
    expect(page.get_by_role("region", name="Right transcript")).to_contain_text(player)


def test_ticks_last_across_pages_of_runs(page):
    for number in range(PAGE_SIZE + 1):
        runs.put(Run(id=f"run-{number:03}", name="Listed", status="done", settings={}, created_at=number))
    page.goto("/runs")
    expect(page.locator(".run-row")).to_have_count(PAGE_SIZE)
    click_when_connected(page, page.get_by_role("checkbox", name="run-010"))
    page.get_by_label("Pages of runs").get_by_text("2").click()
    page.get_by_role("checkbox", name="run-000").click()
    page.get_by_label("Pages of runs").get_by_text("1").click()
    expect(page.get_by_role("checkbox", name="run-010")).to_be_checked()
    expect(page.get_by_role("button", name="Compare")).to_be_enabled()
