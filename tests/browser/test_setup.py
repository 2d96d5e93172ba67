import re

import pytest
from playwright.sync_api import expect

from blocks.project import Project
from blocks.templates import template
from builder.contest import Contest
from builder.contest.demo import demo_contest
from builder.contest.sizing import sized
from builder.engine import lifecycle
from builder.engine.benchmarks import detectable_gain
from builder.engine.settings import Golden
from builder.store import models, projects, runs
from tests.browser.canvas import click_when_connected
from tests.browser.staged import MARKUP
from tests.support.endpoint import refuses, says
from tests.support.modules import lockers_project


@pytest.fixture(autouse=True)
def no_run_left_going(home):
    yield
    for run in runs.every():
        lifecycle.cancel(run.id)


def started(page):
    page.wait_for_url(re.compile(r"/runs/\d"))
    return runs.get(page.url.rsplit("/", 1)[1])


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_have_count(0)


def test_a_model_is_added_tested_renamed_and_removed(page, endpoint):
    page.goto("/models")
    click_when_connected(page, page.get_by_role("button", name="Add a model"))
    form = page.get_by_role("dialog")
    for label, value in {"Name": "mine", "Endpoint": endpoint.url, "Model": "m", "Key's variable": "sk-abc"}.items():
        form.get_by_label(label, exact=True).fill(value)
    form.get_by_role("button", name="Save").click()
    expect(form).to_contain_text("not the key")
    form.get_by_label("Key's variable").fill("UNSET_TEST_KEY")
    form.get_by_role("button", name="Test").click()
    expect(form).to_contain_text("UNSET_TEST_KEY is not set")

    form.get_by_label("Key's variable").fill("")
    endpoint.script(refuses(400, MARKUP))
    form.get_by_role("button", name="Test").click()
    expect(form).to_contain_text(MARKUP)
    form.get_by_role("button", name="Save").click()
    endpoint.script(says("", ("get_weather", '{"city": "Oslo"}')))
    card = page.get_by_role("region", name="mine")
    card.get_by_role("button", name="Test").click()
    expect(card).to_contain_text("It answers and calls tools.")

    card.get_by_role("button", name="Change").click()
    form.get_by_label("Name", exact=True).fill("ours")
    form.get_by_role("button", name="Save").click()
    expect(card).to_have_count(0)
    assert {name: saved.base_url for name, saved in models.every().items()} == {"ours": endpoint.url}
    page.get_by_role("button", name="Remove").click()
    form.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("No models yet")).to_be_visible()


def test_the_demo_starts_with_the_second_click(page):
    page.goto("/")
    page.get_by_role("link", name="Run the demo contest").click()
    page.get_by_role("button", name="Start the demo").dblclick()
    run = started(page)
    lifecycle.cancel(run.id)
    assert Contest.model_validate(run.settings) == sized(demo_contest(), template("parcel-dispatch"))
    assert [stored.id for stored in runs.every() if stored.name == run.name] == [run.id]


def test_every_option_reaches_the_run(page, endpoint, tmp_path):
    priced = endpoint.settings(input_price=1)
    models.save("priced", priced)
    project_id = projects.create(lockers_project()).id
    page.goto(f"/runs/new?project={project_id}")
    outlook = page.get_by_role("region", name="Before you start")
    expect(outlook).to_contain_text("Choose at least one author.")
    expect(page.get_by_role("checkbox", name="Placebo")).to_be_checked()
    for name in ("priced", "Shuffled rewards"):
        page.get_by_role("checkbox", name=name).click()
    expect(outlook).to_contain_text("Choose at least one golden benchmark.")  # none has the project's tools
    page.get_by_role("checkbox", name="supply-chain").click()
    expect(page.get_by_label("Cost cap")).to_be_hidden()
    page.get_by_text("Advanced").click()
    for label, value in {
        "Student model": tmp_path,
        "Environments per": 3,
        "Training seeds": 2,
        "Minutes to wait": 45,
        "Cost cap": 1.5,
    }.items():
        page.get_by_label(label).fill(str(value))
    page.get_by_role("group", name="supply-chain").get_by_label("Sample").fill("20")
    for label, option in {"Track": "react", "Hosted": "priced", "overrides": "echo", "Cheating": "priced"}.items():
        choose(page, label, option)
    golden = Golden(name="supply-chain", track="react", sample=20)
    expect(outlook).to_contain_text(f"{100 * detectable_gain(golden):.0f} points")
    expect(outlook).to_contain_text("10 students")
    expect(outlook).to_contain_text("never been scored on supply-chain:react")

    page.get_by_role("button", name="Start the contest").click()
    run = started(page)
    contest = Contest.model_validate(run.settings)
    assert (run.project_key, contest.golden, contest.environments, contest.seeds) == (project_id, (golden,), 3, (0, 1))
    assert (contest.cap.cost, contest.inspection.override, contest.inspection.cheat) == (1.5, ("echo",), priced)
    assert contest.wait == 45 and contest.controls.placebo and contest.controls.shuffled_rewards
    assert [entry.name for entry in (*contest.authors, *contest.hosted)] == ["priced", "priced hosted"]
    models.remove("priced")


def test_the_benchmark_follows_the_project_until_the_user_chooses(page):
    page.goto("/runs/new?project=calculator")
    outlook = page.get_by_role("region", name="Before you start")
    expect(outlook).to_contain_text("near transfer")
    expect(outlook).not_to_contain_text("supply-chain")
    choose(page, "Project", "Order desk (template)")
    expect(outlook).to_contain_text("supply-chain")
    page.get_by_role("checkbox", name="secret-word").click()
    choose(page, "Project", "Arithmetic with a calculator (template)")
    expect(outlook.locator(".power")).to_contain_text(["far transfer"] * 2)


def test_an_unfinished_project_does_not_start(page):
    page.goto(f"/runs/new?project={projects.create(Project()).id}")
    before = len(runs.every())
    page.get_by_role("checkbox", name="supply-chain").click()
    expect(page.get_by_role("region", name="Before you start")).to_contain_text("The project is not finished")
    page.get_by_role("button", name="Start the contest").click()
    expect(page.locator(".q-notification")).to_contain_text("The project is not finished")
    assert len(runs.every()) == before
