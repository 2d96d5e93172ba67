from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocks.requirements import SpecRequirements, demands
from blocks.settings import tool_inputs
from blocks.spec import render
from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from blocks.templates import template
from builder.authoring.attempts import CUT_OFF, Brief, findings_of
from builder.authoring.authors import make_author
from builder.authoring.prompts import author_prompt
from builder.authoring.recordings import recording, recording_names
from builder.authoring.replies import extract_module
from builder.authoring.settings import EndpointAuthor, FileAuthor, RecordedAuthor
from builder.contest import Contest
from builder.contest.admission import admit
from builder.contest.drafting import draft
from builder.contest.subject import ALONE
from builder.engine.services import offered
from builder.engine.session import Together
from builder.engine.stages import AuthoringResult
from builder.engine.writing import write
from builder.reports.report import report
from builder.store import runs
from builder.store.keys import Lane, StageKind
from builder.store.tables import Run
from builder.study.creation import contests_by_project, create_run
from students.inspection import inspect
from students.policies.hosted.spending import Ledger
from students.types import Limits
from tests.support.endpoint import refuses, says
from tests.support.modules import LOCKERS, fenced, graded_by
from tests.support.stages import stage_in
from tests.support.vendors import thinker

MODULE = LOCKERS.lstrip("\n")
HEAD, SOLVE = MODULE.split("\ndef solve")
HACKABLE = graded_by("float(right)")
REPLIES = {
    "bare": MODULE,
    "among prose": f"Sure!\n\n```python\n{MODULE}```\n\nGood luck.",
    "from Windows": "\ufeff" + f"```py\n{MODULE}```".replace("\n", "\r\n"),
    "after thinking": f"<think>\n{fenced(HACKABLE)}</think>\n```\n{MODULE}```",
    "after thinking that the template opened": f"{fenced(HACKABLE)}</think>\n{MODULE}",
    "with a draft and an example": f"{fenced(HACKABLE)}Better:\n{fenced(MODULE)}Use it:\n```python\nprint(1)\n```",
    "in two fences": f"```python\n{HEAD}```\nAnd:\n```python\ndef solve{SOLVE}```\n```bash\npython env.py\n```",
    "indented in a list": "1. Code:\n   ~~~python\n"
    + "".join(f"   {line}\n" for line in MODULE.splitlines())
    + "   ~~~",
    "never closed": f"```python\n{MODULE}",
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_the_module_is_found(reply):
    assert extract_module(reply) == MODULE


@given(st.text(st.characters(exclude_characters="`~<", exclude_categories=["Cs"])))
def test_any_prose_around_a_fence_is_ignored(prose):
    assert extract_module(f"{prose}\n```python\n{MODULE}```\n{prose}") == MODULE
    assert extract_module(prose) is None


def ask(settings, spec="Lockers.\n", tools=None, asked=None, **brief):
    runs.put(Run(id="r", name="test", settings={}))
    check = partial(inspect, tools=tools, demands=asked, services=asked and offered(asked))
    brief = Brief("r", spec, Limits(), 2, check, **brief)
    runs.put(stage_in("r", settings.name, StageKind.AUTHORING).sqlmodel_update({"finished": False}))  # as on a resume
    turn = partial(draft, ALONE, brief, settings, None)
    write("r", Lane(settings.name), make_author(settings, Ledger()), turn, Together("r"), 3)
    stage = runs.stage("r", settings.name, StageKind.AUTHORING)
    found = [attempt for attempt in runs.attempts("r", settings.name) if attempt.findings]
    findings = findings_of(found[-1]) if found else []
    return SimpleNamespace(source=AuthoringResult.of(stage).source, failure=stage.error, findings=findings)


@pytest.fixture
def author(endpoint):
    return EndpointAuthor(name="hosted", base_url=endpoint.url, model="m", retries=1)


def test_an_endpoint_gets_the_spec_then_its_failure_and_is_never_paid_twice(endpoint, author):
    endpoint.script(says(fenced(HACKABLE), usage=(700, 300)), says(fenced(MODULE), usage=(1100, 310)))
    assert ask(author).source == ask(author).source == MODULE
    first, second = (request["messages"] for request in endpoint.requests)
    assert first == [{"role": "user", "content": author_prompt("Lockers.\n", Limits(), SpecRequirements())}]
    assert "the right answer with no calls earns 1.00" in second[0]["content"]
    assert [(a.prompt, a.prompt_hash, a.reply, a.prompt_tokens, a.reply_tokens) for a in runs.attempts("r")] == [
        (first[0]["content"], digest(first[0]["content"]), fenced(HACKABLE), 700, 300),
        (second[0]["content"], digest(second[0]["content"]), fenced(MODULE), 1100, 310),
    ]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_cut_off_at_our_limit_gets_more_room_and_uses_no_repair(endpoint, author, api):
    endpoint.respond = thinker(70_000, MODULE)
    assert ask(author.model_copy(update={"api": api})).source == MODULE
    assert [r.get("max_tokens") or r["max_output_tokens"] for r in endpoint.requests] == [16_000, 64_000, 128_000]
    [attempt] = runs.attempts("r")
    assert (attempt.cut_off, attempt.reply_tokens) == (False, 16_000 + 64_000 + 70_000)  # all of which were paid for


def test_a_cut_off_at_our_ceiling_is_our_failure_and_uses_no_repair(endpoint, author):
    endpoint.respond = thinker(70_000, MODULE)
    assert "reply_ceiling" in ask(author.model_copy(update={"reply_ceiling": 20_000})).failure
    assert [attempt.reply for attempt in runs.attempts("r")] == [None]


def test_a_reply_that_the_server_cut_off_is_told_so(endpoint, author):
    endpoint.script(says(fenced(MODULE)[:500], finish="length"), says(MODULE))
    assert ask(author).source == MODULE
    assert CUT_OFF in endpoint.requests[1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("response", "requests", "reason"),
    [(says("I cannot."), 3, "No repairs were left"), (refuses(500), 2, "gave no reply")],
)
def test_an_author_that_never_delivers_fails(endpoint, author, response, requests, reason):
    endpoint.script(response)
    outcome = ask(author)
    assert (outcome.source, len(endpoint.requests)) == (None, requests)
    assert reason in outcome.failure


def test_a_file_author_is_repaired_from_the_file_beside_it(tmp_path):
    (tmp_path / "x.md").write_text(HACKABLE)
    filed = FileAuthor(name="filed", path=tmp_path / "x.md")
    assert "x.repair1.md" in ask(filed).failure
    (tmp_path / "x.repair1.md").write_text(fenced(MODULE))
    assert ask(filed).source == MODULE


def test_an_overridden_error_does_not_block(endpoint, author):
    endpoint.script(says(HACKABLE))
    outcome = ask(author, override=("no_lookups",))
    assert outcome.source.strip() == HACKABLE.strip()
    assert (outcome.findings[0].check, outcome.findings[0].severity) == ("no_lookups", "error")


@pytest.mark.parametrize("name", [name for name in recording_names() if name[-2] == "-"])
def test_each_recording_is_accepted_and_most_order_desks_after_one_repair(name):
    project = template(name[:-2])
    assert (
        ask(RecordedAuthor(name="r", recording=name), render(project), tool_inputs(project), demands(project)).failure
        is None
    )
    refused = [[f["check"] for f in attempt.findings if f["severity"] == "error"] for attempt in runs.attempts("r")]
    assert refused == [["call_everything"]] * (name.startswith("order-desk") and name != "order-desk-c") + [[]]


def test_a_recording_that_runs_out_of_replies_says_so():
    outcome = ask(RecordedAuthor(name="r", recording="calculator-a"), tools={"other": []})
    assert "holds no further reply" in outcome.failure


def recorded_contest(name="calculator-a", **settings):
    author = RecordedAuthor(name="r", recording=name)
    values = {"project": "calculator", "golden": [{"name": "word-problems", "sample": 2}], "draft_only": True}
    return Contest(authors=[author], **values | settings)


def test_a_recording_replays_for_the_real_student_and_is_labelled_only_if_its_prompt_differs():
    run = create_run(contest := recorded_contest(student="org/model", method="grpo", budget=777))
    assert list(admit(run, contest, Ledger())) == ["r"]
    [attempt], [recorded] = runs.attempts(run.id), recording("calculator-a").replies
    assert all(words in attempt.prompt for words in ("org/model", "reward alone, with GRPO", "777 tokens"))
    assert attempt.reply == recorded.reply
    assert any("of r were recorded for a different prompt" in note for note in report(run.id).notes)
    attempt.prompt = recorded.prompt
    runs.put(attempt)
    assert not any("different prompt" in note for note in report(run.id).notes)


@pytest.mark.parametrize(
    ("contest", "message"),
    [
        (recorded_contest(project="word-game"), r"other tools: it has calculate\(expression\)"),
        (recorded_contest(workbench={}), "in one shot, so r must not have the workbench"),
        (recorded_contest("parcel-dispatch-workbench", project="parcel-dispatch"), "r must have the workbench"),
    ],
)
def test_a_recording_that_cannot_fit_is_refused_before_the_run_is_stored(contest, message):
    with pytest.raises(TeachbackError, match=message):
        create_run(contest)
    assert runs.every() == []


def test_the_authors_of_a_study_read_all_of_its_students_and_budgets():
    study = create_run(recorded_contest(draft_only=False, students=["a/x", "b/y"], budgets=[6000, 2000]))
    [spec] = {run.spec for run in contests_by_project(study.id)[0]}
    assert "separately: a/x, b/y." in spec and "episodes: 2,000; 6,000." in spec and "SmolLM2" not in spec
