"""Each kind of record is deleted, and then every page and action that referred to it is tried."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from builder.contest.admission import admit
from builder.contest.stored import StoredContest
from builder.duel import training
from builder.duel.creation import create
from builder.engine import housekeeping
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.store import models, projects, runs
from builder.study.creation import create_run
from students.policies.hosted.spending import Ledger
from tests.browser.canvas import click_when_connected
from tests.browser.forms import choose, outlook, rewrite
from tests.browser.staged import contest_of, finished_run, waiting_run
from tests.support import duels
from tests.support.modules import LOCKERS, lockers_project


@pytest.mark.release
def test_a_run_behind_a_form_an_edited_copy_and_other_tabs(page, tmp_path):
    run_id = finished_run(tmp_path)
    page.goto(again := f"/runs/new?again={run_id}")
    page.get_by_label("Minutes to wait").fill("7")
    editor, second = page.context.new_page(), page.context.new_page()
    editor.goto(f"/editor?run={run_id}&lane=idle")
    expect(editor.get_by_role("region", name="Playground")).to_contain_text("What is in locker")
    rewrite(editor, LOCKERS.replace("What is in", "Tell me about"))
    second.goto(f"/runs/{run_id}")
    click_when_connected(second, second.get_by_role("button", name="Rename or delete this run"))
    housekeeping.delete(run_id)

    second.locator(".q-menu").get_by_text("Rename").click()
    expect(second.locator(".q-notification")).to_contain_text("There is no run")
    expect(second.locator(".empty-state")).to_contain_text("There is no run")
    expect(second.locator(".run-header")).to_be_hidden()

    page.goto("/models")
    for address in ("/runs/new", again):
        page.goto(address)
        expect(outlook(page)).to_contain_text("2 students")
        expect(page.get_by_label("Minutes to wait")).to_have_value("7")
    page.go_back()
    expect(outlook(page)).to_contain_text("2 students")
    page.go_back()
    expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()

    editor.reload()
    expect(editor.get_by_role("region", name="Playground")).to_contain_text("Tell me about locker")
    editor.get_by_label("Your name").fill("me")
    editor.get_by_role("button", name="Enter it").click()
    expect(outlook(editor)).to_contain_text("1 student,")

    for address in ("", "/questions", "/author?lane=idle"):
        assert "There is no run" in page.request.get(f"/runs/{run_id}{address}").text()
    for address in ("download/html", "export/bundle", "export/student?name=able", "export/environment?lane=a&to=hud"):
        assert page.request.get(f"/runs/{run_id}/{address}").status == 404


@pytest.mark.release
def test_a_project_and_a_saved_model_behind_a_form_and_a_run(page, endpoint):
    project = projects.create(lockers_project()).id
    models.save("mine", endpoint.settings())
    run = create_run(contest_of({"kind": "pasted", "name": "chat"}), lockers_project(), project)
    page.goto(f"/runs/new?project={project}&golden=supply-chain")
    page.get_by_role("checkbox", name="mine").click()
    expect(outlook(page)).to_contain_text("could detect")
    projects.remove(project)
    models.remove("mine")

    page.get_by_role("button", name="Start the contest").click()
    expect(page.locator(".q-notification")).to_contain_text("no such project")
    page.reload()
    expect(outlook(page)).to_contain_text("no such project")
    expect(page.get_by_role("region", name="Authors")).to_contain_text(f"at {endpoint.url}")
    choose(page, "Project", "Order desk (template)")
    expect(outlook(page)).to_contain_text("near transfer")

    page.goto(f"/runs/new?again={run.id}")
    expect(page.locator("summary", has_text="Project:")).to_contain_text("Lockers (as it was run)")
    expect(outlook(page)).to_contain_text("could detect")
    assert "no such project" in page.request.get(f"/projects/{project}/draft").text()


def test_a_run_that_waits_for_a_reply(page):
    page.goto(f"/runs/{(run_id := waiting_run('chat'))}")
    page.get_by_label("Reply", exact=True).fill("Too late")
    page.wait_for_function("window.did_handshake")
    housekeeping.delete(run_id)
    page.get_by_role("button", name="Send the reply").dispatch_event("click")
    expect(page.locator(".q-notification")).to_contain_text("There is no run")


@pytest.mark.release
def test_a_benchmark_behind_a_form_and_a_run(page, tmp_path):
    (tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"What is {n} + {n}?,{2 * n}\n" for n in range(9)))
    catalog().add("quiz", tmp_path / "quiz.csv")
    run_id = create_run(contest_of({"kind": "pasted", "name": "chat"}, golden=["quiz"]), lockers_project()).id
    runs.change(run_id, status="done")
    catalog().remove("quiz")
    for address in (f"/runs/{run_id}/questions", f"/runs/compare?runs={run_id},{waiting_run('a')}", f"/runs/{run_id}"):
        page.goto(address)
        expect(page.locator(".card").first).to_be_visible()
    click_when_connected(page, page.get_by_role("button", name="Grow this run"))
    expect(page.get_by_role("dialog").locator(".notice")).to_contain_text("quiz")
    page.goto(f"/runs/new?again={run_id}")
    expect(outlook(page).locator(".notice")).to_contain_text("quiz")
    choose(page, "Golden benchmarks", "quiz")
    expect(outlook(page)).to_contain_text("Choose at least one golden benchmark")


@pytest.mark.release
def test_a_duel_behind_a_contest_and_a_form(page, endpoint):
    endpoint.respond = duels.models(duels.ladder)
    execute(duel := create(duels.duel(endpoint.url, counter_move=False)).id)
    contest = training.send(duel, "model-2", golden=["secret-word"], seeds=[0], controls={"placebo": False})
    admit(contest, StoredContest.of(contest), Ledger())
    runs.change(contest.id, status="done")
    page.goto(f"/runs/new?{urlencode({'duel': duel, 'author': 'model-2'})}")
    choose(page, "Golden benchmarks", "secret-word")
    expect(outlook(page)).to_contain_text("could detect")
    housekeeping.delete(duel)

    for address in ("/runs/new", f"/runs/new?again={contest.id}"):
        page.goto(address)
        expect(outlook(page)).to_contain_text(re.compile("1 environment, by model-2.*could detect", re.DOTALL))
    page.goto(f"/editor?run={contest.id}&lane=model-2")
    expect(page.get_by_role("region", name="Playground").locator(".task")).to_be_visible()
    for address in ("", "/environments", "/review"):
        assert "There is no run" in page.request.get(f"/duels/{duel}{address}").text()
