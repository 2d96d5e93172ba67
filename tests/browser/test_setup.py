import pytest
from playwright.sync_api import expect

from blocks.project import Project
from blocks.templates import template
from builder.contest import Contest
from builder.contest.demo import demo_contest
from builder.contest.sizing import sized
from builder.contest.stored import StoredContest
from builder.engine import lifecycle
from builder.engine.benchmarks import detectable_gain
from builder.engine.settings import Golden
from builder.store import models, projects, runs
from tests.browser.canvas import click_when_connected
from tests.browser.forms import choose, outlook, started, unfold
from tests.browser.staged import MARKUP
from tests.support.endpoint import refuses, says
from tests.support.modules import lockers_project


@pytest.fixture(autouse=True)
def no_run_left_going(home):
    yield
    for run in runs.every():
        lifecycle.cancel(run.id)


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
    stored, demo = StoredContest.of(run), sized(demo_contest(), template("parcel-dispatch"))
    assert [author.name for author in stored.authors] == [author.name for author in demo.authors]
    assert stored.model_dump(exclude={"authors", "scoring"}) == demo.model_dump(exclude={"authors", "scoring"})
    assert [stored.id for stored in runs.every() if stored.name == run.name] == [run.id]


def test_every_option_reaches_the_run(page, endpoint, tmp_path):
    priced = endpoint.settings(input_price=1)
    models.save("priced", priced)
    project_id = projects.create(lockers_project()).id
    page.goto(f"/runs/new?project={project_id}")
    expect(outlook(page)).to_contain_text("Choose at least one author.")
    asked = page.locator(".with-aside").locator(".q-field:visible, .q-checkbox:visible")
    expect(asked).to_contain_text(["priced", "Golden benchmarks", "Minutes to wait"])
    expect(asked).to_have_count(3)
    expect(page.get_by_label("Minutes to wait")).to_be_in_viewport()
    page.get_by_role("checkbox", name="priced").click()
    expect(outlook(page)).to_contain_text("Choose at least one golden benchmark.")  # none has the project's tools
    choose(page, "Golden benchmarks", "supply-chain")
    unfold(page, "Samples", "Student:", "Controls", "Authors at work", "Advanced")
    page.get_by_role("checkbox", name="Shuffled rewards").click()
    page.get_by_label("Student model").fill(str(tmp_path / "mistyped"))
    expect(outlook(page)).to_contain_text("mistyped does not exist")
    typed = {"Student model": "a/b", "Environments per": 3, "Training seeds": 2, "Minutes to wait": 45, "Cost cap": 1.5}
    for label, value in (typed | {"Sample": 20}).items():
        page.get_by_label(label).fill(str(value))
    for label, option in {"Track": "react", "Hosted": "priced", "overrides": "echo", "Cheating": "priced"}.items():
        choose(page, label, option)
    golden = Golden(name="supply-chain", track="react", sample=20)
    for words in (f"{100 * detectable_gain(golden):.0f} points", "10 students", "scored on supply-chain:react"):
        expect(outlook(page)).to_contain_text(words)
    expect(outlook(page)).to_contain_text("for the cheating model")
    expect(outlook(page)).to_contain_text("The run pauses at its cap of $1.50")

    page.get_by_role("button", name="Start the contest").click()
    run = started(page)
    contest = Contest.model_validate(run.settings)
    assert (run.project_key, contest.golden, contest.environments, contest.seeds) == (project_id, (golden,), 3, (0, 1))
    assert (contest.cap.cost, contest.inspection.override, contest.inspection.cheat) == (1.5, ("echo",), priced)
    assert contest.wait == 45 and contest.controls.placebo and contest.controls.shuffled_rewards
    assert [entry.name for entry in (*contest.authors, *contest.hosted)] == ["priced", "priced hosted"]
    models.remove("priced")


def test_the_benchmark_follows_the_project_until_the_user_chooses_and_a_reload_keeps_the_choice(page):
    page.goto("/runs/new?project=calculator")
    expect(outlook(page)).to_contain_text("near transfer")
    expect(outlook(page)).not_to_contain_text("supply-chain")
    unfold(page, "Project:", "Samples")
    choose(page, "Project", "Order desk (template)")
    expect(outlook(page)).to_contain_text("supply-chain")
    page.get_by_label("Sample").fill("6")
    choose(page, "Project", "Arithmetic with a calculator (template)")
    for _ in ("as typed", "after a reload"):
        expect(outlook(page).locator(".power")).to_contain_text(["6 questions, far transfer"])
        expect(outlook(page)).to_contain_text("It adds seeds that fit")
        expect(page.get_by_role("group", name="supply-chain").get_by_label("Sample")).to_have_value("6")
        page.reload()
    page.get_by_role("button", name="Start afresh").click()
    expect(outlook(page)).to_contain_text("near transfer")


def test_a_benchmark_that_cannot_score_stays_chosen_and_links_to_its_remedy(page):
    page.goto("/runs/new?golden=gsm8k&project=deleted")
    expect(outlook(page)).to_contain_text("gsm8k")
    expect(outlook(page)).not_to_contain_text("teachback")
    expect(outlook(page).get_by_role("link", name="Open Benchmarks")).to_have_attribute("href", "/golden")
    page.get_by_role("button", name="Start the contest").click()
    toast = page.locator(".q-notification")
    for control in (toast.get_by_role("button", name="Close"), toast.get_by_role("link", name="Open Benchmarks")):
        expect(control).to_have_css("color", "rgb(255, 255, 255)")


def test_nothing_starts_at_a_cost_that_was_not_shown(page, endpoint):
    models.save("unpriced", endpoint.settings())
    saved, before = projects.create(lockers_project()), len(runs.every())
    page.goto(f"/projects/{saved.id}/draft")
    expect(outlook(page)).to_contain_text("The run pauses at its cap")
    projects.save(saved.id, template("order-desk"), saved.revision)  # its prompt is longer
    page.get_by_role("button", name="Start the draft").click()
    expect(page.locator(".q-notification")).to_contain_text("The cost has changed.")
    assert len(runs.every()) == before
    models.remove("unpriced")


def test_an_unfinished_project_does_not_start(page):
    page.goto(f"/runs/new?project={projects.create(Project()).id}")
    before = len(runs.every())
    choose(page, "Golden benchmarks", "supply-chain")
    expect(outlook(page)).to_contain_text("The project is not finished")
    page.get_by_role("button", name="Start the contest").click()
    expect(page.locator(".q-notification")).to_contain_text("The project is not finished")
    assert len(runs.every()) == before
