"""docs/walkthrough.md, as written, with its recorded replies: in a browser, and then from a terminal.

The student is the real one. Only the contest's size is set, so that the test takes minutes.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from builder.reports.report import report
from builder.store import runs
from tests.browser.canvas import choose_file, click_when_connected, wait_until_saved
from tests.browser.forms import outlook, unfold
from tests.browser.test_benchmarks import begin_review, paste
from tests.browser.test_handing_over import bundle_of, upload
from tests.builder.web.server_process import REPOSITORY, Server

DOCS, REPLIES = REPOSITORY / "docs", REPOSITORY / "tests" / "fixtures" / "walkthrough"
PAGE = (DOCS / "walkthrough.md").read_text()
TASK = dict(re.findall(r"^\| (Question|Good answer) \| (.*) \|$", PAGE, re.MULTILINE))
RUN_MS = 1_800_000


def fenced_in(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_has_its_pictures_and_its_task_is_the_one_that_was_recorded():
    pictures = re.findall(r"\]\((images/.+?)\)", PAGE)
    assert len(pictures) == 4 and all((DOCS / picture).exists() for picture in pictures)
    assert len(TASK) == 2 and all(text in (REPLIES / "author-prompt.txt").read_text() for text in TASK.values())


def to_the_form(page, picture=lambda name: None):
    page.goto("/")
    choose_file(page.get_by_role("button", name="From your tools"), DOCS / "library-tools.json")
    for label, text in TASK.items():
        page.get_by_label(label, exact=True).and_(page.get_by_role("textbox")).fill(text)
    wait_until_saved(page)
    canvas = page.url
    picture("canvas")
    page.get_by_text("Draft an exam").click()
    page.wait_for_url(re.compile("/exam$"))
    page.wait_for_function("window.did_handshake")
    page.get_by_label("Model", exact=True).fill("my chat")
    page.get_by_role("button", name="Start the draft").click()
    paste(page, "Write the draft", (REPLIES / "exam-reply.md").read_text())
    expect(page.get_by_role("region", name="This version")).to_contain_text("200 of 200", timeout=RUN_MS)
    begin_review(page)
    page.get_by_role("button", name="Approve the benchmark").click()
    page.get_by_role("button", name="Approve this version").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.goto(canvas)
    page.get_by_text("Run a contest").click()
    expect(outlook(page)).to_contain_text("library-tools-exam")
    picture("form")


def to_the_verdict(page, picture=lambda name: None):
    click_when_connected(page, page.get_by_role("button", name="Start the contest"))
    expect(page.get_by_role("region", name="chat 1 needs a reply")).to_be_visible(timeout=RUN_MS)
    picture("reply")
    paste(page, "chat 1 needs a reply", (REPLIES / "author-reply.md").read_text())
    expect(page.locator(".run-header .status")).to_have_text(re.compile("Finished|Failed"), timeout=RUN_MS)
    expect(page.get_by_role("region", name="The answer")).to_contain_text("chat 1")
    picture("verdict")
    return page.url.rsplit("/", 1)[1]


def to_a_second_home(page, browser, run_id, folder):
    bundle = bundle_of(page, run_id, folder / "run.zip")
    with Server(folder / "colleague") as second, browser.new_context(base_url=second.url) as context:
        upload(theirs := context.new_page(), bundle)
        expect(theirs.get_by_role("region", name="The answer")).to_contain_text(report(run_id).answer)


@pytest.mark.slow
def test_in_a_browser_from_a_tool_list_to_a_second_home(page, browser, tmp_path):
    to_the_form(page)
    unfold(page, "Samples", "Student:", "Controls")
    page.get_by_role("checkbox", name="Placebo").click()
    for label, value in {"Sample": 8, "Training seeds": 2, "Budget": 1000}.items():
        page.get_by_label(label).first.fill(str(value))
    expect(outlook(page)).to_contain_text("8 questions")
    to_a_second_home(page, browser, to_the_verdict(page), tmp_path)


def in_a_terminal(folder, size=""):
    """Follow the page's commands in `folder`, with `size` atop the contest file. Return the run and the output."""

    def shell(commands, **variables):
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(["sh", "-ec", commands], cwd=folder, env=os.environ | variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return " ".join(done.stdout.decode().split())

    new, prompts, contest, hand_over = fenced_in("sh")
    shutil.copy(DOCS / "library-tools.json", folder)
    shell(new)
    project = json.loads((folder / "library.json").read_text())
    [task] = [block for block in project["blocks"] if block["kind"] == "task"]
    question, scoring = task["children"]
    question["values"]["text"], scoring["children"][0]["values"]["text"] = TASK.values()
    (folder / "library.json").write_text(json.dumps(project))
    (folder / "library.toml").write_text(size + fenced_in("toml")[0])
    shell(prompts)
    assert TASK["Question"] in (folder / "prompt.txt").read_text()
    for recorded, name in (("exam-reply.md", "exam.md"), ("author-reply.md", "reply.md")):
        shutil.copy(REPLIES / recorded, folder / name)
    printed = shell(contest)
    return (run := runs.every()[0]), printed, shell(hand_over, RUN=run.id)


@pytest.mark.release
def test_from_a_terminal_the_second_home_prints_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "home"))
    size = 'budget = 1000\nseeds = [0, 1]\ngolden = [{name = "library-exam", sample = 8}]\ncontrols.placebo = false\n'
    run, printed, theirs = in_a_terminal(tmp_path, size)
    assert run.status == "done" and all(report(run.id).answer in output for output in (printed, theirs))
