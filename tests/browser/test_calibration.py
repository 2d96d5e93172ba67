import pytest
from playwright.sync_api import expect

from builder.engine import lifecycle
from tests.support.ladders import staged_calibration


@pytest.mark.slow
def test_a_ladder_is_listed_drawn_and_downloaded(page):
    run_id = staged_calibration()
    page.goto("/")
    page.get_by_role("link", name="Calibration", exact=True).click()
    page.get_by_role("link", name="Quick calibration").click()
    expect(page.get_by_role("region", name="Summary")).to_contain_text("57% of 7 pairs")
    ladder = page.get_by_role("region", name="Copies of parcel-dispatch-d")
    expect(ladder.get_by_role("row").filter(has_text="noisy")).to_contain_text("not seen")
    expect(ladder).to_contain_text("Smallest flaws seen: narrow from 50%.")
    assert page.request.get(f"/calibration/{run_id}/download/json").json()["pairs"] == 7
    expect(page.get_by_role("region", name="Contests")).to_contain_text("10 of 10 students scored")
    page.get_by_role("link", name="parcel-dispatch-d").click()
    expect(page.get_by_role("heading", name="Quick calibration: parcel-dispatch-d")).to_be_visible()


def test_a_calibration_starts_from_the_page(page):
    page.goto("/calibration")
    expect(page.get_by_role("region", name="Before you start")).to_contain_text("24 students")
    page.get_by_role("button", name="Start the calibration").click()
    expect(page.get_by_role("heading", name="Quick calibration of the defaults")).to_be_visible()
    expect(page.get_by_role("region", name="Contests")).to_contain_text("0 of 24 students scored")
    expect(page.get_by_role("region", name="Settings under test")).to_contain_text("Student model")
    page.get_by_role("button", name="Cancel calibration").click()
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible(timeout=90_000)
    assert lifecycle.runs.get(page.url.rsplit("/", 1)[1]).status == "cancelled"
