"""The workbench and the best of several drafts, with the student's part played by a stand-in."""

import json

import pytest

from builder.authoring.actions import actions_in, as_reply
from builder.authoring.recordings import RecordedReply, Recording
from builder.contest import Contest, plan
from builder.contest.admission import admit
from builder.engine.stages import AuthoringResult
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run, example
from students.policies.hosted.spending import Ledger
from students.types import Call
from tests.support.endpoint import says
from tests.support.modules import LOCKERS, fenced, graded_by, lockers_project
from tests.support.workbench import StandIn

REVISED, BROKEN = LOCKERS + "\n# revised\n", graded_by("1.0")
RETURNS = {"kind": "recorded", "name": "recorded", "recording": "returns-one-shot"}


def written(author, lab, **settings):
    values = {"authors": [author], "golden": [{"name": "deliveries", "sample": 2}], "controls": {"placebo": False}}
    contest = Contest.model_validate(values | settings)
    run = create_run(contest, lockers_project())
    return run, admit(run, contest, Ledger(), lab=lab), runs.attempts(run.id)


def filed(folder, *replies):
    for number, reply in enumerate(replies):
        (folder / f"a{f'.repair{number}' * bool(number)}.md").write_text(reply)
    return {"kind": "file", "name": "a", "path": str(folder / "a.md")}


def test_an_author_revises_on_evidence_within_its_budget(tmp_path, monkeypatch):
    own = 'run(seed=3, calls=[{"name": "open_locker", "arguments": {"locker": "L0"}}], answer="drum")'
    replies = (
        fenced(BROKEN) + "train()\nsubmit()",
        "Too generous.\n" + fenced(LOCKERS) + f"- `solve()`\nwatch()\n{own}\ntrain()\ntrain()",
        fenced(REVISED) + "submit()",
    )
    lab, bench = StandIn(), {"rounds": 5, "trials": 1}
    _, sources, (first, second, third) = written(filed(tmp_path, *replies), lab, workbench=bench)
    assert sources["a"].endswith("# revised\n") and lab.trained == [second.source]
    assert "Doing nothing earns 1.00" in second.prompt and "only a module that passes inspection" in second.prompt
    for words in ("Too generous.", "Reward 1", "No idea.", "KeyError", "0.50 after 200 tokens", "No trial trainings"):
        assert words in third.prompt
    assert "you have 0 left" in third.prompt and second.source in third.prompt and third.evidence == []

    # A recording carries the evidence, so it replays on any machine and trains nothing.
    replies = [RecordedReply(prompt=a.prompt, reply=a.reply, evidence=a.evidence) for a in (first, second, third)]
    kept = Recording(
        label="recorded model reply", writer="stand-in", tools={"open_locker": ["locker"]}, replies=replies
    )
    monkeypatch.setattr("builder.authoring.recordings.read_text", lambda path: kept.model_dump_json())
    recorded = {"kind": "recorded", "name": "a", "recording": "calculator-a"}
    assert written(recorded, lab, workbench=bench)[1] == sources and len(lab.trained) == 1


def test_when_the_rounds_run_out_the_last_sound_revision_counts(tmp_path):
    author = filed(tmp_path, fenced(LOCKERS) + "inspect()", fenced(BROKEN) + "train()")
    lab = StandIn()
    _, sources, attempts = written(author, lab, workbench={"rounds": 2})
    assert sources == {"a": attempts[0].source} and lab.trained == [] and "your last reply" in attempts[1].prompt


def test_an_endpoint_works_by_tool_calls(endpoint):
    write = ("write_module", json.dumps({"source": LOCKERS}))
    endpoint.script(says("First.", write, ("train", "{}")), says("", ("submit", "{}")))
    author = endpoint.settings().model_dump() | {"kind": "endpoint", "name": "a"}
    _, sources, attempts = written(author, StandIn(), workbench={})
    assert sources["a"].strip() == LOCKERS.strip() and [a.reply_tokens for a in attempts] == [20, 20]
    offered = [tool["function"]["name"] for tool in endpoint.requests[0]["tools"]]
    assert offered == ["write_module", "run", "inspect", "solve", "watch", "train", "submit"]
    assert "0.25 after 100 tokens" in endpoint.requests[1]["messages"][0]["content"]


def test_an_author_is_told_of_all_that_was_not_done(tmp_path):
    replies = (
        fenced(LOCKERS) + "run_tests()",
        fenced("def solve(task, call):\n    return ''\n") + "submit()",
        "inspect()\n" * 6 + "watch()",
        "submit()",
    )
    _, sources, attempts = written(filed(tmp_path, *replies), StandIn(), workbench={"rounds": 5})
    told = [attempt.evidence[-1]["text"] for attempt in attempts[:3]]
    for text, words in zip(told, ("no such action", "the module stays as it was", "at most 6"), strict=True):
        assert words in text and text in attempts[3].prompt
    assert sources == {"a": attempts[0].source}


def test_actions_are_read_outside_the_module_only():
    calls = [Call(name="write_module", arguments={"source": "def f():\n    pass\nsolve()\n"}), Call(name="watch")]
    assert [call.name for call in actions_in(as_reply("I will train() later.", calls))] == ["watch"]
    assert [call.name for call in actions_in("```\ninspect()\n```\n**submit()**")] == ["inspect", "submit"]


def test_the_best_draft_is_chosen_on_inspection_and_trainability(tmp_path):
    paths = [tmp_path / f"{n}.py" for n in range(3)]
    for path, source in zip(paths, (LOCKERS, REVISED, BROKEN + "# revised"), strict=True):
        path.write_text(source)
    run, sources, attempts = written({"kind": "file", "name": "a", "path": paths}, StandIn(), drafts=3, repairs=0)
    result = AuthoringResult.of(runs.stage(run.id, "a", StageKind.AUTHORING))
    assert (result.chosen, [d.step for d in result.drafts]) == ("draft 2", ["draft 1", "draft 2"])
    assert sources["a"] == attempts[1].source and len(attempts) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workbench": {"authors": ["b"]}}, "no author 'b'"),
        ({"curricula": [{"name": "mix", "environments": {"a #2": 1}}]}, "no environment 'a #2'"),
        ({"curricula": [{"name": "mix"}]}, "an author or its environments"),
        ({"budget": 5, "budgets": [5]}, "not both"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Contest.model_validate({"authors": [{"kind": "pasted", "name": "a"}]} | settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "contest", [*example(), Contest(project="returns", authors=[RETURNS], golden=["returns-desk"])]
)
def test_the_recordings_of_the_study_and_of_the_returns_desk_are_accepted(contest):
    contest, lab = contest.model_copy(update={"budgets": ()}), StandIn()
    sources = admit(create_run(contest), contest, Ledger(), lab=lab)
    assert list(sources) == [entry.name for entry in plan.entries(contest)] and lab.trained == []
