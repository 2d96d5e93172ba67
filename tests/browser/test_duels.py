"""Duels in the app, from the form to paired transcripts and a contest."""

import re

import pytest
from playwright.sync_api import expect

from builder.duel.creation import create
from builder.duel.training import contests
from builder.engine import lifecycle
from builder.engine.execution import execute
from builder.store import models as saved
from builder.store import runs
from students.policies.hosted.settings import Endpoint
from tests.browser.canvas import click_when_connected
from tests.browser.forms import choose, outlook, unfold
from tests.support.duels import SHARPER, duel, ladder, models, plan


@pytest.mark.release
def test_a_duel_from_the_form_to_a_contest(page, endpoint):
    endpoint.respond = models(ladder)
    for n in (1, 2):
        saved.save(f"model-{n}", Endpoint(base_url=endpoint.url, model=f"m{n}"))
    page.goto("/")
    page.get_by_role("link", name="Duels", exact=True).click()
    page.get_by_role("link", name="New duel").click()
    expect(page.get_by_text("Choose at least one author.")).to_be_visible()
    page.get_by_label("Name of the duel").fill("<i>Ladder</i>")
    for name in (
        "model-1",
        "model-2",
        "Symbolic reasoning",
        "Causal diagnosis",
        "Adversarial strategy",
        "Dynamic control",
    ):
        page.get_by_role("checkbox", name=name).click()
    unfold(page, "Play:")
    page.get_by_label("Seeds").fill("2")
    expect(outlook(page)).to_contain_text(re.compile(r"Episodes\s*32"))
    page.reload()
    expect(page.get_by_label("Seeds")).to_have_value("2")
    expect(outlook(page)).to_contain_text(re.compile(r"The run pauses at its cap.*Episodes\s*32", re.DOTALL))
    page.get_by_role("button", name="Start the duel").click()

    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=90_000)
    run_id = page.url.rsplit("/", 1)[1]
    expect(page.get_by_role("heading", name="<i>Ladder</i>")).to_be_visible()
    for ranking, best in (("Solve", "50.0%"), ("Difficulty", "100.0%"), ("Hint lift", r"\+100.0")):
        first = page.get_by_role("region", name=ranking, exact=True).locator("tbody tr").first
        expect(first).to_contain_text(re.compile(rf"model-2\s+{best}"))
    expect(page.get_by_role("region", name="Head to head").locator("td.up")).to_contain_text("+100.0")
    assert len(page.request.get(f"/duels/{run_id}/download/plays").text().splitlines()) == 16

    page.get_by_role("link", name="Review").click()
    instance = page.get_by_role("group", name="model-2 · planning, seed 2")
    instance.get_by_role("button", name="Exclude").click()
    expect(instance).to_contain_text("excluded")
    assert len(page.request.get(f"/duels/{run_id}/download/plays").text().splitlines()) == 12
    instance.get_by_role("link").click()
    page.get_by_role("button", name="model-2, seed 1: lost without the hint, won with it").click()
    expect(page.get_by_role("heading", name="model-2 on seed 1")).to_be_visible()
    expect(page.get_by_role("region", name="Without the hint")).to_contain_text("<b>No idea</b>")
    expect(page.get_by_role("region", name="With the hint")).to_contain_text("won")
    expect(page.locator(".said.hint")).to_contain_text(SHARPER)
    page.get_by_role("link", name="See it before the counter-move").click()
    expect(page.get_by_role("button", name="model-1, seed 1: lost without the hint, lost with it")).to_be_visible()

    page.goto("/runs")
    page.get_by_role("link", name="<i>Ladder</i>").click()
    page.get_by_role("link", name="Send to a contest: model-2").click()
    expect(page.get_by_role("region", name="Authors")).to_contain_text(re.compile(r"model-2\s*Already written"))
    expect(page.get_by_role("region", name="Before you start")).to_contain_text("Choose at least one golden benchmark")
    choose(page, "Golden benchmarks", "secret-word")
    page.get_by_role("button", name="Start the contest").click()
    page.wait_for_url(re.compile(r"/runs/\d"))
    [contest] = contests(run_id)
    assert [golden["name"] for golden in contest.settings["golden"]] == ["secret-word"]
    lifecycle.cancel(contest.id)
    expect(page.get_by_role("heading", name="model-2, from <i>Ladder</i>")).to_be_visible()


def test_a_pasted_author_is_answered_in_the_app(page, endpoint):
    endpoint.respond = models(ladder)
    solver = {"kind": "endpoint", "name": "solver", "model": "m2", "base_url": endpoint.url}
    execute(run_id := create(duel(endpoint.url, authors=[{"kind": "pasted", "name": "chat"}], solvers=[solver])).id)
    page.goto(f"/duels/{run_id}")
    page.get_by_label("Reply", exact=True).fill(plan())
    page.get_by_role("button", name="Send the reply").click()
    expect(page.get_by_role("heading", name="chat · planning · code needs a reply")).to_be_visible(timeout=60_000)
    page.get_by_role("button", name="Cancel duel").click()
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible()
    page.goto(f"/duels/{run_id}/environment?name=nothing")
    expect(page.get_by_text("This duel has no environment 'nothing'")).to_be_visible()


def test_what_failed_is_retried_at_the_corrected_address_and_model_with_the_cap_emptied(page, endpoint):
    endpoint.respond = models(ladder)
    settings = duel(endpoint.url, endpoint={"retries": 0}, counter_move=False, cap={"tokens": 10**6})
    moved = settings.authors[1].model_copy(update={"base_url": endpoint.url.replace("/v1", "/v0"), "model": "typo"})
    execute(run_id := create(settings.model_copy(update={"authors": (settings.authors[0], moved)})).id)
    for n in (1, 2):
        saved.save(f"model-{n}", Endpoint(base_url=endpoint.url, model=f"m{n}"))
    page.goto(f"/duels/{run_id}")
    expect(page.get_by_role("region", name="Play", exact=True)).to_contain_text("0 of 4, 4 failed")
    click_when_connected(page, page.get_by_role("button", name="Retry what failed"))
    expect(page.get_by_label("Address of model-2")).to_have_value(endpoint.url)
    expect(page.get_by_label("Model of model-2")).to_have_value("m2")
    page.get_by_label("Token cap").fill("")
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("region", name="Head to head")).to_be_visible(timeout=90_000)
    assert runs.get(run_id).settings["cap"] == {"cost": None, "tokens": None}
