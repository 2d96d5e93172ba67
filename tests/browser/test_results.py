import csv
import json

import pytest
from playwright.sync_api import expect

from builder.engine import lifecycle
from builder.engine.progress import Progress
from builder.store import runs
from builder.store.keys import StageKind
from tests.browser.axe import overflows
from tests.browser.canvas import click_when_connected
from tests.browser.staged import MARKUP, QUESTIONS, finished_run, waiting_run
from tests.support.stages import stage_in


@pytest.fixture(scope="module")
def finished(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEACHBACK_HOME", str(server.home))
        return finished_run(tmp_path_factory.mktemp("replies"), name=MARKUP)


def assert_markup_is_text(page):
    expect(page.get_by_text(MARKUP).first).to_be_visible()
    assert page.locator("#injected").count() == 0
    assert page.evaluate("window.pwned") is None


def test_the_leaderboard_draws_scores_and_explains_them(page, finished):
    page.goto(f"/runs/{finished}")
    board = page.get_by_role("region", name="Leaderboard on supply-chain")
    expect(board.locator(".conclusion")).to_contain_text("Training on able beat the baseline")
    expect(board).to_contain_text("far transfer")
    expect(board.get_by_role("rowheader")).to_have_text(["able", "idle"])
    evidence = page.get_by_role("region", name="Every player on supply-chain")
    expect(evidence.get_by_role("table")).to_have_count(0)
    evidence.locator("summary").click()
    for words in ("Needed calls", "Transferred", "Learnt nothing", "able over idle", "about 50 points"):
        expect(evidence).to_contain_text(words)
    able = evidence.locator("tbody tr").first
    track, bar, whisker, line = (
        able.locator(f".{n}").bounding_box() for n in ("track", "bar", "whisker", "baseline-line")
    )
    assert bar["width"] == pytest.approx(track["width"], abs=2)
    assert whisker["width"] / track["width"] == pytest.approx(0.24, abs=0.01)  # Wilson's, for 12 of 12
    assert line["x"] == pytest.approx(track["x"], abs=2)
    expect(page.get_by_role("region", name="What to change")).to_contain_text("a call left out: open_locker")
    expect(page.get_by_role("img", name="Warm start loss: from 2.00 to 0.50")).to_have_count(2)
    expect(page.locator(".step[data-state=pending]")).to_have_count(0)
    expect(page.get_by_role("region", name="Notes")).to_contain_text("There was no placebo")
    expect(page.get_by_role("region", name="Checks")).to_contain_text("Nearly full.")
    expect(page.get_by_role("region", name="Set-up", exact=True)).to_contain_text("1,234")
    assert_markup_is_text(page)


def test_a_real_winner_fits_the_first_screen_and_a_phone(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto("/example")
    board = page.get_by_role("region", name="Leaderboard on deliveries")
    expect(board.get_by_role("rowheader")).to_contain_text(["recorded", "narrowed copy", "placebo"])
    expect(board.locator(".dot")).to_have_count(9)
    expect(board.locator(".conclusion")).to_be_in_viewport(ratio=1)
    assert overflows(page) == []


def test_a_cell_opens_transcripts_beside_the_baseline(page, finished):
    page.goto(f"/runs/{finished}/questions")
    expect(page.get_by_role("button", name="idle on")).to_have_count(QUESTIONS)
    click_when_connected(page, page.get_by_role("button", name="able on").first)
    left, right = (page.get_by_role("region", name=f"{side} transcript") for side in ("Left", "Right"))
    expect(left.locator(".said")).to_contain_text(MARKUP)
    expect(right.locator(".call").first).to_contain_text("query_buyer_and_related(order_id=")
    assert left.locator(".missed span").all_inner_texts() == right.locator(".retrieved span").all_inner_texts() != []
    assert_markup_is_text(page)

    right.get_by_label("Player").click()
    page.get_by_role("option", name="idle").click()
    expect(right).to_contain_text("no full success")


def test_evidence_replays_and_the_environment_can_be_played(page, finished):
    page.goto(f"/runs/{finished}/author?lane=able")
    first, repair, playground = (
        page.get_by_role("region", name=n) for n in ("First attempt", "Repair 1", "Playground")
    )
    outcome = playground.get_by_role("group", name="Outcome")
    expect(first).to_contain_text("refused")
    click_when_connected(page, first.get_by_role("group", name="Finding silence").get_by_role("button", name="Replay"))
    expect(outcome).to_contain_text("Reward 1.00")
    expect(outcome).to_contain_text("0 calls")

    first.get_by_text("Evidence: reward 1.00").first.click()
    expect(first.locator(".task")).to_have_text(playground.locator(".task").text_content())

    repair.get_by_text("Source", exact=True).click()
    expect(repair.locator(".source .k").first).to_have_text("class")
    repair.get_by_role("button", name="Play this module").click()
    expect(outcome).to_have_count(0)
    playground.get_by_role("button", name="Answer").click()
    expect(outcome).to_contain_text("Reward 0.00")
    playground.get_by_role("button", name="Take back").click()
    playground.get_by_label("locker").fill(playground.locator(".task p").inner_text().split()[-1].rstrip("?"))
    playground.get_by_role("button", name="Call").click()
    playground.get_by_label("Your answer").fill(json.loads(playground.locator("samp").inner_text())["holds"])
    playground.get_by_role("button", name="Answer").click()
    expect(outcome).to_contain_text("Reward 1.00")

    playground.get_by_label("Seed").fill("many")
    playground.get_by_role("button", name="Restart").click()
    expect(playground.get_by_role("alert")).to_contain_text("whole number")
    assert_markup_is_text(page)
    assert overflows(page) == []


def test_downloads(page, finished, tmp_path):
    page.goto(f"/runs/{finished}")
    files = {}
    for form in ("CSV", "JSON", "HTML"):
        expect(page.get_by_role("menu")).to_have_count(0)
        click_when_connected(page, page.get_by_role("button", name="Download"))
        with page.expect_download() as download:
            page.get_by_text(f"({form})").click()
        files[form] = tmp_path / download.value.suggested_filename
        download.value.save_as(files[form])
    assert next(csv.DictReader(files["CSV"].read_text().splitlines()))["student"] == "able"
    assert json.loads(files["JSON"].read_text())["run"] == finished

    requests = []
    page.goto("about:blank")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(files["HTML"].as_uri())
    expect(page.locator(".conclusion")).to_contain_text("Training on able beat the baseline")
    expect(page.locator(".bar").first).to_be_visible()
    assert requests == [files["HTML"].as_uri()]
    assert_markup_is_text(page)


def test_comparing_keeps_benchmark_versions_apart(page, finished, tmp_path):
    other = finished_run(tmp_path, name="Second")
    page.goto("/runs")
    for run_id in (finished, other):
        expect(page.get_by_role("button", name="Compare")).to_be_disabled()
        click_when_connected(page, page.get_by_role("checkbox", name=run_id))
    page.get_by_role("button", name="Compare").click()
    groups = page.get_by_role("region", name="supply-chain")
    expect(groups.locator(".standings")).to_have_count(2)
    expect(groups).to_have_count(1)
    expect(groups).not_to_contain_text("not comparable")
    assert_markup_is_text(page)

    runs.change(other, versions=runs.get(other).versions | {"supply-chain": "older"})
    page.reload()
    expect(groups).to_contain_text(["not comparable"] * 2)


def test_updates_keep_what_is_typed_and_opened(page):
    run_id = waiting_run("first", "second")
    page.goto(f"/runs/{run_id}")
    form = page.get_by_role("region", name="first needs a reply")
    click_when_connected(page, form.get_by_role("button", name="Send the reply"))
    expect(page.get_by_text("The reply is empty.")).to_be_visible()
    page.get_by_text("The spec", exact=True).click()
    form.get_by_label("Reply").fill("half a reply")

    Progress(stage_in(run_id, "second", StageKind.AUTHORING)).finish()
    Progress(stage_in(run_id, "second", StageKind.SCREEN)).finish(
        "Copied.", findings=[{"message": "It quotes item 7."}]
    )
    expect(page.get_by_role("region", name="Checks")).to_contain_text("It quotes item 7.")
    expect(page.get_by_role("region", name="second needs a reply")).to_have_count(0)
    expect(form.get_by_label("Reply")).to_have_value("half a reply")
    expect(form.get_by_label("Reply")).to_be_focused()
    expect(page.get_by_role("group", name="The spec")).to_be_visible()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    form.get_by_role("button", name="Copy the prompt").click()
    expect(page.get_by_text("Copied", exact=True)).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == runs.attempts(run_id, "first")[0].prompt


def test_a_stopped_run_says_why_and_resumes_with_a_higher_cap(page):
    run_id = waiting_run("chat")
    runs.change(run_id, status="running")
    page.goto(f"/runs/{run_id}")
    expect(page.locator(".status")).to_have_text("Interrupted")

    lifecycle.change_cap(run_id, tokens=10)
    runs.change(run_id, status="paused", error=f"Stopped at the cap. {MARKUP}", versions={"supply-chain": "older"})
    assert_markup_is_text(page)
    page.get_by_role("button", name="Resume").click()
    page.get_by_label("Token cap").fill("5000")
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("region", name="Set-up", exact=True)).to_contain_text("of at most 5,000")
    expect(page.get_by_text("has changed since this run began")).to_be_visible(timeout=120_000)  # a worker did start


def test_a_run_made_elsewhere_appears_and_a_wrong_address_says_so(page, finished):
    page.goto("/runs")
    click_when_connected(page, page.get_by_role("checkbox", name=finished))
    expect(page.locator(".run-row", has_text=waiting_run("chat"))).to_contain_text("Waiting for you")
    expect(page.get_by_role("checkbox", name=finished)).to_be_checked()

    for address, words in {
        "/runs/nothing": "There is no run",
        f"/runs/{finished}/author?lane=nobody": "no environment named",
        f"/runs/compare?runs={finished}": "two or more",
        "/runs/new?project=gone": "no such project",
    }.items():
        page.goto(address)
        expect(page.locator(".empty-state")).to_contain_text(words)
    assert page.request.get("/runs/nothing/download/csv").status == 404
