"""Forms that keep their work, the workbench, the editor, growth, studies and housekeeping, in the app."""

import json
import re
from functools import partial

import pytest
from playwright.sync_api import expect

from blocks.settings import with_train
from blocks.templates import template
from builder.contest import Contest, comparing
from builder.contest.admission import admit
from builder.contest.stored import StoredContest
from builder.engine import lifecycle
from builder.engine.stages import PlayResult
from builder.store import locks, models, projects, runs
from builder.store.keys import StageKind
from builder.store.tables import Attempt, Stage
from builder.study.creation import create_run
from builder.web.setup.authors import saved_author
from students.policies.hosted.spending import Ledger
from tests.browser.canvas import click_when_connected
from tests.browser.forms import choose, outlook, rewrite, started, unfold
from tests.browser.staged import MARKUP, PAYS_ANYTHING, contest_of, finished_run, waiting_run
from tests.support.contests import execute_inline, tiny_contest
from tests.support.endpoint import says
from tests.support.modules import LOCKERS, fenced, lockers_project
from tests.support.workbench import StandIn


@pytest.fixture(autouse=True)
def no_run_left_going(home):
    yield
    for run in (run for run in runs.every() if run.status in ("queued", "running")):
        lifecycle.cancel(run.id)


@pytest.fixture(scope="module")
def finished(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEACHBACK_HOME", str(server.home))
        return finished_run(tmp_path_factory.mktemp("replies"), recipe={"rank": 4})


def test_a_half_filled_form_survives_and_its_options_make_a_study(page, tmp_path):
    (tmp_path / "own.jsonl").write_text(
        json.dumps({"messages": [{"role": r, "content": "Hi."} for r in ("user", "assistant")]})
    )
    project = projects.create(with_train(template("calculator"), budget=500)).id
    page.goto(f"/runs/new?project={project}&golden=deliveries")
    expect(outlook(page)).to_contain_text("that deliveries could detect")
    page.get_by_role("button", name="Add a pasted author").click()
    page.get_by_label("Pasted author").nth(1).fill("second")
    unfold(page, "Student:", "Authors at work", "More students and measures")
    page.get_by_role("checkbox", name="Workbench").click()
    for number in (1, 2):
        page.get_by_role("button", name="Add a curriculum").click()
        expect(page.get_by_label("Trains on")).to_have_count(number)
    page.get_by_role("checkbox", name="Leave one out").last.click()
    page.locator("input[type=file]").set_input_files(tmp_path / "own.jsonl")
    expect(page.get_by_label("Demonstrations")).to_have_value(re.compile("jsonl$"))
    page.get_by_role("button", name="Add a budget").click()
    page.get_by_label("Budget", exact=True).nth(1).fill("1000")
    for label, value in {"Drafts of each": "2", "Tries for pass@k": "4", "Replies": "1"}.items():
        page.get_by_label(label, exact=True).fill(value)
    expect(outlook(page)).to_contain_text("Replies must be at least 2.")
    page.get_by_label("Replies", exact=True).fill("3")
    expect(outlook(page)).to_contain_text("500 or 1,000 tokens")

    page.goto("/models")
    page.goto("/runs/new")
    expect(page.get_by_text("This is the form as you left it.")).to_be_visible()
    expect(page.get_by_label("Pasted author").nth(1)).to_have_value("second")
    page.get_by_role("button", name="Start the contest").click()
    contest = Contest.model_validate(started(page).settings["contests"][0])
    assert (contest.project, contest.budgets, contest.golden[0].name) == (project, (500, 1000), "deliveries")
    assert (contest.workbench.rounds, contest.drafts, contest.pass_at.tries) == (3, 2, 4) and contest.demonstrations
    assert [(c.author, c.leave_one_out) for c in contest.curricula] == [("chat 1", False), ("second", True)]
    page.goto("/runs/new")
    expect(outlook(page)).to_contain_text("could detect")
    expect(page.get_by_label("Pasted author")).to_have_count(1)


def test_a_pasted_reply_survives_a_reload_in_its_own_box(page):
    page.goto(f"/runs/{waiting_run('one', 'two')}")
    page.get_by_label("Reply", exact=True).first.fill(f"half {MARKUP}")
    page.reload()
    expect(page.get_by_label("Reply", exact=True).first).to_have_value(f"half {MARKUP}")
    expect(page.get_by_label("Reply", exact=True).last).to_have_value("")


def test_each_revision_is_a_diff_beside_its_evidence_and_the_playground_follows(page):
    contest, lab = contest_of({"kind": "pasted", "name": "chat"}, workbench={"rounds": 3}), StandIn()
    run = create_run(contest, lockers_project())

    def reply(text):
        admit(run, contest, Ledger(), lab=lab)
        lifecycle.paste_reply(run.id, "chat", text)
        admit(run, contest, Ledger(), lab=lab)

    reply(fenced(PAYS_ANYTHING) + "inspect()")
    page.goto(f"/runs/{run.id}/author?lane=chat")
    playground = page.get_by_role("region", name="Playground")
    expect(playground).to_contain_text("Round 1")
    reply(fenced(LOCKERS) + "submit()")
    second = page.get_by_role("region", name="Round 2")
    expect(second.get_by_label("Result of inspect()")).to_contain_text("Doing nothing earns 1.00")
    expect(second.get_by_label("Changes")).to_contain_text("+        return 1.0 if looked and right else 0.0")
    expect(playground).to_contain_text("Round 2")
    expect(second.get_by_text("handed in", exact=True)).to_be_visible()
    expect(page.get_by_role("region", name="Round 1").get_by_text("handed in", exact=True)).to_be_hidden()


def test_a_module_is_edited_inspected_played_compared_and_entered_under_ones_own_name(page, finished):
    page.goto(f"/runs/{finished}/author?lane=idle")
    page.get_by_role("link", name="Edit a copy").click()
    playground, module = (page.get_by_role("region", name=name, exact=True) for name in ("Playground", "Module"))
    expect(playground).to_contain_text("What is in locker")
    expect(module.locator(".cm-lineNumbers")).to_contain_text("12")
    rewrite(page, LOCKERS.replace("class Environment:", "class Environment"))
    page.get_by_role("button", name="Inspect").click()
    expect(page.get_by_role("group", name="Finding loads")).to_contain_text("SyntaxError")
    expect(playground.get_by_role("alert")).to_contain_text("cannot be played")
    rewrite(page, mine := LOCKERS.replace("What is in", "Tell me about"))
    expect(module).to_contain_text("The module has changed since it was inspected.")
    expect(module).not_to_contain_text("Inspection refuses it.")
    expect(playground).to_contain_text("Before your last change")
    page.reload()
    expect(playground).to_contain_text("Tell me about locker")

    editor = page.url
    page.get_by_role("button", name="Compare with the original").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 students")
    page.mouse.click(2, 400)  # outside the dialog
    page.get_by_role("button", name="Start the comparison").click()
    comparison = StoredContest.of(started(page))
    new, old = (author.paths[0].read_text() for author in comparison.authors)
    assert (new, old.strip(), comparison.reference, comparison.recipe.rank) == (mine, LOCKERS.strip(), "old", 4)

    page.goto(editor)
    expect(playground).to_contain_text("Tell me about locker")
    page.get_by_label("Your name").fill("my own")
    page.get_by_role("button", name="Enter it").click()
    expect(outlook(page)).to_contain_text("12 questions")
    page.get_by_role("button", name="Start the contest").click()
    entered = Contest.model_validate(started(page).settings)
    [author] = entered.authors
    assert (author.name, author.paths[0].read_text()) == ("my own", mine)
    assert (entered.name, entered.repairs) == ("my own's edit of idle, from Staged", 2)

    page.goto(editor)
    page.get_by_role("button", name="Back to the original").click()
    page.get_by_role("dialog").get_by_role("button", name="Discard").click()
    expect(playground).to_contain_text("What is in locker")


def test_the_editor_says_what_an_inspection_costs_and_an_entry_from_a_comparison_allows_repairs(page, endpoint):
    inspection = {"cheat": endpoint.settings(input_price=1, output_price=2).model_dump()}
    contest = contest_of({"kind": "pasted", "name": "chat"}, inspection=inspection, repairs=0)
    run = comparing.create(contest, lockers_project())
    runs.put(
        Attempt(run_id=run.id, lane="chat", environment="chat", number=0, prompt="", prompt_hash="", source=LOCKERS)
    )
    page.goto(f"/editor?run={run.id}&lane=chat")
    expect(page.get_by_role("region", name="Module", exact=True)).to_contain_text(re.compile(r"\$.* cheating model"))
    page.get_by_label("Your name").fill("me")
    page.get_by_role("button", name="Enter it").click()
    expect(page.get_by_label("Repairs")).to_have_value("2")


def test_a_draft_shows_its_cost_first_and_is_a_draft_when_run_again(page, endpoint):
    endpoint.script(says(fenced(LOCKERS)))
    models.save("drafter", endpoint.settings(input_price=1, output_price=2))
    page.goto(f"/projects/{projects.create(lockers_project()).id}")
    page.get_by_role("button", name="Draft", exact=True).click()
    expect(outlook(page)).to_contain_text("The run pauses at its cap of $")
    page.get_by_role("button", name="Start the draft").click()
    expect(page.get_by_role("region", name="First attempt")).to_contain_text("accepted", timeout=90_000)
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=60_000)
    expect(page.locator(".run-header")).to_contain_text("costing $")
    page.get_by_role("link", name="Questions").click()
    expect(page.get_by_text("No answers yet")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    click_when_connected(page, page.get_by_role("button", name="Train and score students"))
    choose(page, "More benchmarks", "supply-chain", close_with="Tab")
    expect(page.get_by_role("dialog")).to_contain_text("6 students")
    page.get_by_role("button", name="Not now").click()
    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_role("checkbox", name="Draft only")).to_be_checked()
    expect(outlook(page)).to_contain_text("None. It stops after inspection")
    models.remove("drafter")


def test_a_failed_run_is_run_again_with_its_corrected_model_and_compare_shows_the_difference(page, endpoint):
    author = endpoint.settings(temperature=0.5).model_dump() | {"kind": "endpoint", "name": "mine", "model": "typo"}
    failed = create_run(contest_of(author), lockers_project()).id
    runs.change(failed, status="failed", error="There is no model typo.")
    models.save("mine", saved := endpoint.settings())
    page.goto(f"/runs/{failed}")
    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_role("checkbox", name="mine")).to_be_checked()
    models.remove("mine")

    other = create_run(contest_of(saved_author("mine", saved), recipe={"rank": 4}), lockers_project()).id
    page.goto(f"/runs/compare?runs={failed},{other}")
    row = page.locator("tr.differs", has_text="Author “mine”").locator("td")
    expect(row).to_contain_text([re.compile(r"typo at .*temperature 0\.5"), f"{saved.model} at"])
    expect(page.locator("tr.differs", has_text="LoRA rank").locator("td")).to_have_text(["16", "4"])

    runs.change(other, status="running", cancel_requested=True)
    with locks.hold(other):
        page.goto(f"/runs/{other}")
        expect(page.get_by_text("Requests in flight get 5 seconds")).to_be_visible()


def test_a_part_resumes_only_with_its_whole_and_a_carried_setting_can_be_dropped(page):
    contest = contest_of({"kind": "pasted", "name": "chat"}, budgets=[200, 400], recipe={"rank": 4})
    lifecycle.cancel(study := create_run(contest, lockers_project()).id)
    runs.change(part := runs.children(study)[0].id, status="failed")
    page.goto(f"/runs/{part}")
    expect(page.get_by_role("button", name="Resume")).to_have_text(re.compile("Resume its study"))
    page.get_by_role("link", name="Its study").click()
    page.get_by_role("link", name="Run again").click()
    expect(outlook(page)).to_contain_text("200 or 400 tokens")
    unfold(page, "Authors at work")
    page.get_by_role("checkbox", name="Draft only").click()
    expect(outlook(page)).to_contain_text("cannot go with several student models or budgets")
    page.get_by_role("button", name="Use the default: LoRA rank").click()
    expect(page.get_by_role("region", name="Also set")).to_have_count(0)


def test_hosted_models_do_not_count_where_students_differ(page, finished, request):
    [able] = (stage for stage in runs.stages(finished, StageKind.GOLDEN) if stage.lane == "able")  # it alone differs
    request.addfinalizer(partial(runs.put, Stage(**able.model_dump())))
    runs.put(PlayResult(reference="hosted").store(able))
    page.goto(f"/runs/{finished}/questions")
    click_when_connected(page, page.get_by_role("checkbox", name="Only where students differ"))
    expect(page.get_by_text("No question splits them")).to_be_visible()


def test_a_run_opens_with_its_answer_and_is_run_again_grown_compared_renamed_and_deleted(page, finished):
    page.goto(f"/runs/{finished}")
    answer = page.get_by_role("region", name="The answer")
    expect(answer).to_contain_text(
        "One seed names no winner, but able's student beat the baseline on supply-chain (+100"
    )
    assert answer.bounding_box()["y"] < page.get_by_role("region", name="Leaderboard").bounding_box()["y"]
    page.get_by_role("link", name="Run again").click()
    expect(outlook(page)).to_contain_text("2 students")
    expect(page.get_by_role("region", name="Also set")).to_contain_text(re.compile(r"LoRA rank\s*4"))
    page.get_by_role("button", name="Start the contest").click()
    again, first = (Contest.model_validate(run.settings) for run in (started(page), runs.get(finished)))
    assert again.model_dump(exclude={"project"}) == first.model_dump(exclude={"project"})

    page.goto(f"/runs/{finished}")
    click_when_connected(page, page.get_by_role("button", name="Settle it"))
    expect(page.get_by_label("More seeds")).to_have_value("2")
    expect(page.get_by_role("dialog")).to_contain_text("6 students")
    page.get_by_role("button", name="Start", exact=True).click()
    grown = started(page, [finished])
    assert (grown.settings["seeds"], grown.history["grown"]["run"]) == ([0, 1, 2], finished)

    page.goto(f"/runs/compare?runs={finished},{grown.id}")
    expect(page.locator("tr.differs", has_text="Seeds")).to_contain_text("0, 1, 2")
    expect(page.locator("tr", has_text="Controls")).to_contain_text("None")
    page.goto("/standings")
    expect(page.get_by_role("row", name="able")).to_contain_text("+100.0")

    page.goto(f"/runs/{grown.id}")
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible(timeout=60_000)
    for action, then in (
        ("Rename", lambda: page.get_by_label("Name", exact=True).fill(MARKUP)),
        ("Delete", lambda: None),
    ):
        click_when_connected(page, page.get_by_role("button", name="Rename or delete this run"))
        page.locator(".q-menu").get_by_text(action).click()
        then()
        page.get_by_role("dialog").get_by_role("button", name=action).click()
        expect(page.get_by_role("heading", name=MARKUP if action == "Rename" else "Runs", exact=True)).to_be_visible()
    assert not runs.exists(grown.id) and runs.exists(finished)


def test_the_demos_report_is_one_click_from_the_home_page(page):
    page.goto("/")
    page.get_by_role("link", name="See a finished report").click()
    expect(page.get_by_role("region", name="The answer")).to_contain_text("clearly taught best")


@pytest.mark.slow
def test_a_study_shows_its_plot_and_its_contests(page, tmp_path, tiny_llama):
    settings = {"budget": None, "budgets": [200, 400], "method": "warm_start"}
    study = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **settings)).id)
    page.goto("/runs")
    page.locator(f'a[href="/studies/{study}"]').click()
    expect(page.get_by_role("region", name="The answer")).to_contain_text("at 400 tokens")
    expect(page.get_by_role("img", name="Gain against training tokens").locator("circle title")).to_have_count(2)
    page.get_by_role("link", name="Lockers, 200 tokens").click()
    expect(page.get_by_role("link", name="Its study")).to_be_visible()
