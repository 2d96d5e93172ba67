"""The Benchmarks pages, and a paper's way through them to a scored contest."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from blocks.support.errors import TeachbackError
from builder.curation import drafts, review
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
from builder.reports.report import report
from builder.store import models, projects, runs
from builder.study.creation import create_run
from golden.catalog.decisions import Decision
from tests.browser.canvas import click_when_connected
from tests.browser.forms import outlook
from tests.builder.curation.paper import LOOK, MODULE, cloakroom, reply, write_pdf
from tests.support.contests import tiny_contest
from tests.support.endpoint import refuses, says
from tests.support.supchain import write_supchain

WORKER_MS = 300_000  # a worker imports PyTorch, perhaps on a busy machine
MARKUP = "<img src=x onerror=alert(1)>"


def upload(page, opener, path):
    page.goto("/golden")
    click_when_connected(page, page.get_by_role("button", name=opener))
    choose(page, path)


def choose(page, path):
    page.locator(".drop-zone input[type=file]").set_input_files(path)
    expect(page.locator(".drop-zone b")).to_have_text(path.name)


def paste(page, title, text):
    form = page.get_by_role("region", name=title)
    form.get_by_label("Reply").fill(text)
    click_when_connected(page, form.get_by_role("button", name="Send the reply"))


def begin_review(page):
    page.get_by_role("link", name="Review", exact=True).click()
    page.wait_for_url(re.compile("/review$"))
    page.wait_for_function("window.did_handshake")
    page.get_by_label("Reviewer").fill("a test")
    page.keyboard.press("Enter")


def press(page, key, then_item):
    page.keyboard.press(key)
    expect(page.get_by_role("heading", name=f"Item {then_item}", exact=True)).to_be_visible()


@pytest.mark.slow
def test_from_a_pdf_through_review_to_a_scored_contest(page, tmp_path, tiny_llama, request):
    upload(page, "Import a paper", write_pdf(tmp_path / "scan.pdf", [""]))
    page.get_by_label("Model", exact=True).fill("filed")
    page.get_by_text("Size and context").click()
    page.get_by_label("Items").fill("5")
    page.get_by_role("button", name="Read the paper").click()
    expect(page.get_by_role("alert")).to_contain_text("scan.pdf has little or no text")
    choose(page, write_pdf(tmp_path / "Cloakroom.pdf"))
    page.get_by_role("button", name="Read the paper").click()

    expect(page.get_by_role("group", name="Prompt")).to_contain_text("A cloakroom has four lockers")
    paste(
        page, "Write the draft", reply(rules=[{"rule": "Knock.", "passage": "Agents must always knock before opening"}])
    )
    expect(page.get_by_text("This passage is not in the paper").first).to_be_visible()
    paste(page, "Repair the draft", reply())
    expect(page.get_by_text("It cannot score a contest until")).to_be_visible()
    project = str(catalog().folder("cloakroom") / "project.json")
    small = {"method": "warm_start", "budget": 600, "limits": {"max_calls": 3}}
    contest = tiny_contest(tmp_path, tiny_llama, project=project, golden=["cloakroom"], **small)
    with pytest.raises(TeachbackError, match="until a person approves it"):
        create_run(contest)

    begin_review(page)
    expect(page.get_by_role("region", name="Item")).to_contain_text("open_locker(locker=")
    expect(page.get_by_role("region", name="Checks").locator(".passed")).to_have_count(4)
    expect(page.get_by_role("region", name="Source passages").locator("mark").first).to_have_text(LOOK)
    press(page, "a", then_item=2)
    page.keyboard.type("nrather a careless one\n")
    press(page, "r", then_item=3)
    page.keyboard.press("c")
    question = page.get_by_role("textbox", name="Question")
    question.fill(f"Good evening. {question.input_value()}")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("region", name="Item")).to_contain_text("Good evening.")
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "a", then_item=4)
    page.get_by_role("button", name="Correct the module").click()
    page.get_by_label("Module", exact=True).fill("x = 1")
    page.mouse.click(2, 400)  # outside the dialog
    page.get_by_role("button", name="Save the module").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("defines no class Environment")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Approve the benchmark").click()
    page.get_by_role("button", name="Approve this version").click()
    expect(page.get_by_text("by a test", exact=True)).to_be_visible()
    assert [(d.action, d.item, d.note, d.reviewer) for d in catalog().decisions("cloakroom")] == [
        ("approve", "1", "", "a test"),
        ("reject", "2", "rather a careless one", "a test"),
        ("correct", "3", "", "a test"),
        ("approve", "3", "", "a test"),
        ("approve", None, "", "a test"),
    ]

    run_id = create_run(contest).id
    request.addfinalizer(lambda: runs.get(run_id).status == "done" or lifecycle.cancel(run_id))
    lifecycle.launch(run_id)
    page.goto(f"/runs/{run_id}")
    expect(page.locator(".run-header .status")).to_have_text(re.compile("Finished|Failed"), timeout=WORKER_MS)
    scored = report(run_id)
    assert {row.student for row in scored.leaderboard if row.score is not None} == {"baseline", "filed"}, scored.error
    assert {row.student: row.score for row in scored.references} == {"do nothing": 0, "oracle": 1}
    expect(page.get_by_text("filed wrote the benchmark cloakroom and is also the author")).to_be_visible()


def test_an_endpoint_drafts_and_can_be_stopped_and_asked_again(page, tmp_path, endpoint):
    endpoint.script(says("Too late.", delay=600), refuses(400, "Out of credit."), says(reply()))
    models.save("stand-in", endpoint.settings())
    upload(page, "Import a paper", write_pdf(tmp_path / "hosted.pdf"))
    page.get_by_role("combobox", name="Drafted by").click()
    page.get_by_role("option", name="stand-in").click()
    page.get_by_text("Size and context").click()
    page.get_by_label("Items").fill("4")
    page.get_by_role("button", name="Read the paper").click()
    expect(page.get_by_text("The writer is stand-in.")).to_contain_text("tokens")  # its cap, before it is asked
    assert not endpoint.requests
    click_when_connected(page, page.get_by_role("button", name="Start the draft"))
    expect(page.get_by_text("stand-in is writing a draft.")).to_be_visible()
    while not endpoint.requests:
        page.wait_for_timeout(20)
    click_when_connected(page, page.get_by_role("button", name="Stop"))
    expect(page.get_by_text("Stopped. Every reply so far is saved.")).to_be_visible()
    assert len(endpoint.requests) == 1 and drafts.get("hosted").awaited
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("Out of credit.")
    models.save("stand-in", endpoint.settings().model_copy(update={"model": "corrected"}))
    click_when_connected(page, page.get_by_role("button", name="Continue"))
    expect(page.get_by_role("region", name="This version")).to_contain_text("Needs approval")
    assert endpoint.requests[-1]["model"] == catalog().origin("hosted").writer == "corrected"
    expect(page.get_by_role("link", name="Run a contest")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("heading", name="Benchmarks", exact=True)).to_be_visible()
    page.go_forward()

    page.goto("/runs/new?golden=hosted")
    page.get_by_role("checkbox", name="stand-in").click()
    expect(outlook(page).get_by_role("link", name="Review hosted")).to_be_visible()
    review.approve_benchmark(catalog().standing("hosted"), "a test")
    page.reload()
    expect(outlook(page)).to_contain_text("that hosted could detect")
    projects.remove(catalog().origin("hosted").project_id)
    page.goto("/golden/hosted")
    expect(page.get_by_role("link", name="Run a contest")).to_have_attribute("href", "/runs/new?golden=hosted")
    click_when_connected(page, page.get_by_role("button", name="Restore its project"))
    expect(page.get_by_role("link", name="Open its project")).to_be_visible()
    contest = f"/runs/new?golden=hosted&project={projects.every()[0].id}"
    expect(page.get_by_role("link", name="Run a contest")).to_have_attribute("href", contest)


@pytest.mark.release
def test_an_exam_is_drafted_for_a_project_from_a_pasted_reply(page):
    saved = projects.create(cloakroom())
    page.goto(f"/projects/{saved.id}/exam")
    click_when_connected(page, page.get_by_role("button", name="Start the draft"))
    expect(page.get_by_role("alert")).to_contain_text("Name the model")
    page.get_by_label("Model", exact=True).fill("a chat")
    page.get_by_label("Items").fill("4")
    page.get_by_role("button", name="Start the draft").click()
    expect(page.get_by_role("group", name="Prompt")).to_contain_text("Someone asks what a locker holds")
    click_when_connected(page, page.get_by_role("button", name="Change the writer"))
    page.get_by_label("Model", exact=True).fill("another chat")
    page.get_by_role("button", name="Use this writer").click()
    expect(page.get_by_text("The writer is another chat.")).to_be_visible()
    paste(page, "Write the draft", f"```python\n{MODULE}```")
    expect(page.get_by_role("region", name="This version")).to_contain_text("another chat")
    expect(page.get_by_role("link", name="Open its project")).to_have_attribute("href", f"/projects/{saved.id}")
    page.goto(f"/projects/{saved.id}/exam")
    expect(page.get_by_role("link", name="cloakroom-exam")).to_be_visible()
    expect(page.get_by_label("Name", exact=True)).to_have_value("cloakroom-exam-2")


def test_your_own_questions_are_added_shown_as_text_and_removed(page, tmp_path):
    (tmp_path / "quiz.csv").write_text("id,question,answer\n1,Capital of Peru?,\n")
    upload(page, "Add your own", tmp_path / "quiz.csv")
    page.get_by_role("button", name="Add and verify").click()
    expect(page.get_by_role("alert").last).to_have_text(re.compile(r"errorquiz.csv, line 2: it has no answer"))
    (tmp_path / "Capitals.csv").write_text(f"id,question,answer\n1,{MARKUP},Lima\n2,Capital of Chad?,N'Djamena\n")
    choose(page, tmp_path / "Capitals.csv")
    expect(page.get_by_role("region", name="As read")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Add and verify").click()
    expect(page.get_by_role("region", name="This version")).to_contain_text("2 of 2")
    begin_review(page)
    expect(page.locator(".question")).to_contain_text(MARKUP)
    press(page, "r", then_item=2)
    catalog().record("capitals", Decision(action="approve", basis=catalog().open("capitals").version, reviewer="r"))
    page.goto("/golden/capitals")
    click_when_connected(page, page.get_by_role("button", name="Remove"))
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("group", name="help-desk")).to_contain_text("300")
    expect(page.get_by_role("group", name="capitals")).to_have_count(0)

    upload(page, "Add your own", tmp_path / "Capitals.csv")
    page.get_by_role("button", name="Add and verify").click()
    expect(page.get_by_role("region", name="This version")).to_contain_text("2 of 2")
    expect(page.get_by_role("region", name="This version")).not_to_contain_text("Approved")
    assert catalog().decisions("capitals") == []


def test_every_excluded_question_is_listed_with_what_was_wrong(page, tmp_path):
    rows = [f"{n},Write {n} again.,{n}" for n in range(1, 206)] + ["a,Legs on a dog?,4", "b,On an ant?,6"]
    (tmp_path / "echo.csv").write_text("\n".join(["id,question,answer", *rows]))
    catalog().add("echo", tmp_path / "echo.csv")
    page.goto("/golden/echo")
    page.get_by_text("Why items are excluded").click()
    listed = page.get_by_role("list", name="Excluded items").get_by_role("listitem")
    expect(listed).to_have_count(200)
    click_when_connected(page, page.get_by_role("button", name="Show more"))
    expect(listed).to_have_count(205)
    expect(listed.last).to_contain_text(re.compile("Item 205.*Repeating the question earns 1.*The answer is 205"))
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    listed.last.get_by_role("link").click()
    expect(page.get_by_role("heading", name="Item 205", exact=True)).to_be_visible()


def test_supchain_bench_is_added_from_uploads_a_zip_or_a_folder(page, tmp_path):
    data = write_supchain(tmp_path / "repository" / "data")
    zipped, files = shutil.make_archive(tmp_path / "main", "zip", tmp_path / "repository"), sorted(data.iterdir())

    def choose_files(paths, last):
        page.locator(".drop-zone input[type=file]").set_input_files(paths)
        expect(page.locator(".drop-zone b")).to_contain_text(last)

    def in_two_goes():
        choose_files(files[1:], files[-1].name)
        page.get_by_role("button", name="Add and verify").click()
        expect(page.get_by_role("alert")).to_contain_text(f"The upload lacks {files[0].name}.")
        choose_files(files[:1], files[0].name)

    def by_folder():
        page.get_by_label("Or their folder").fill(str(data.parent))

    for give in (in_two_goes, lambda: choose_files(zipped, "main.zip"), by_folder):
        page.goto("/golden")
        row = page.get_by_role("group", name="supchain-bench")
        click_when_connected(page, row.get_by_role("button", name="From files"))
        give()
        page.get_by_role("button", name="Add and verify").click()
        expect(page.get_by_role("region", name="This version")).to_contain_text("4 of 4")
        expect(page.get_by_role("link", name="Run a contest")).to_have_attribute(
            "href", "/runs/new?golden=supchain-bench"
        )
        page.goto("about:blank")
        catalog().remove("supchain-bench")
