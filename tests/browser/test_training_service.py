import re

import pytest
from playwright.sync_api import expect

from builder.contest.stored import StoredContest
from builder.engine import lifecycle
from builder.store import runs
from tests.browser.forms import choose, unfold
from tests.support.tinker_service import free_port


@pytest.mark.slow
def test_a_contest_is_sent_to_a_training_service(page):
    page.goto("/runs/new")
    form, address = page.locator("details", has_text="Training service"), f"http://127.0.0.1:{free_port()}"
    unfold(page, "Training service")
    expect(form.get_by_label("Train price")).to_be_hidden()
    choose(page, "Students train", "On another Tinker API server")
    form.get_by_label("Server address").fill(address)
    form.get_by_label("Train price").fill("0.4")
    form.get_by_label("Key's variable").fill("tml-secret")
    before = page.get_by_role("region", name="Before you start")
    expect(before).to_contain_text("not the key")
    form.get_by_label("Key's variable").fill("")
    expect(before).to_contain_text("for the training service")
    page.get_by_role("button", name="Start the contest").click()
    page.wait_for_url(re.compile(r"/runs/\d"))
    lifecycle.cancel(run_id := page.url.rsplit("/", 1)[1])
    contest = StoredContest.of(runs.get(run_id))
    assert (contest.tinker.base_url, contest.tinker.key_variable, contest.tinker.train_price) == (address, None, 0.4)
    contest.tinker.require(contest.decoding, contest.recipe)
