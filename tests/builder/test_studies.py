"""Curricula, studies, growth and the standing table, end to end with a tiny student."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from blocks.project import dumps
from blocks.support.errors import TeachbackError
from builder.contest.growth import Growth, grow
from builder.engine import housekeeping, lifecycle
from builder.engine.formats import to_text
from builder.engine.stages import of_kind
from builder.reports.artifacts import student_bundle
from builder.reports.report import report
from builder.reports.standings import standings
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.study import report as _report
from builder.study.creation import contests_by_project, create, create_run
from golden.statistics import pass_at
from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.training.curriculum import Curriculum
from students.training.demonstrations import read_demonstrations
from students.types import Episode
from tests.benchmarks.calibration import false_alarms
from tests.support.contests import Inline, execute_inline, tiny_contest
from tests.support.domains import JUDGED, changed, judged_project
from tests.support.endpoint import refuses, says
from tests.support.modules import LOCKERS, fenced, lockers
from tests.support.stages import stage_in

QUICK = {
    "method": "warm_start",
    "budget": 200,
    "likelihood": 0,
    "golden": [{"name": "deliveries", "sample": 2}],
    "decoding": {"max_turn_tokens": 8, "max_idle_calls": 1},
    "recipe": {"held_out": 2, "group_size": 2},
}
CHAT = {
    "messages": [
        {"role": "user", "content": "What is in locker L7?"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "open_locker", "arguments": '{"locker": "L7"}'}}]},
        {"role": "tool", "content": '{"holds": "drum"}'},
        {"role": "assistant", "content": "drum"},
    ]
}
LEVELLED = lockers(
    "seed: int)",
    "seed: int, level: int = 1)",
    "range(10, 100)",
    "range(10**level, 10**level + 9)",
    "TOOLS =",
    "LEVELS = 3\nTOOLS =",
)


def other_author(folder, name="other", wording="Say what is in"):
    (folder / f"{name}.py").write_text(lockers("What is in", wording))
    return {"kind": "file", "name": name, "path": str(folder / f"{name}.py")}


def tasks(module, count=200):
    opened = [assignment.open() for assignment in assignments(module, seeds("test", count))]
    found = [world.task() for world in opened]
    for world in opened:
        world.close()
    return found


def test_a_curriculum_mixes_by_weight():
    mixed = Curriculum([(load(LOCKERS), 3), (load(lockers("What is in", "Say what is in")), 1)]).module
    assert 0.15 < np.mean([task.startswith("Say") for task in tasks(mixed, 80)]) < 0.35


def test_training_settles_at_the_hardest_level_whose_rewards_spread():
    curriculum, rewards = Curriculum([(load(LEVELLED), 1)], climbing=True), {1: (1, 1), 2: (0, 1), 3: (0, 0)}
    level, played = 1, []
    for seed in range(60):
        level = len(tasks(curriculum.module, 1)[0].split("L")[-1]) - 2
        played.append(curriculum.observe([Episode(key=f"{seed}/{n}", reward=r) for n, r in enumerate(rewards[level])]))
        assert played[-1] == {"level": level}
    assert played.count({"level": 1}) == 3 and played.count({"level": 2}) >= 2.5 * played.count({"level": 3}) > 0
    assert {len(task) for task in tasks(load(LEVELLED), 12)} == {22, 23, 24}


def test_demonstrations_are_read_in_both_call_formats_and_golden_ones_refused():
    text = [CHAT["messages"][0], {"role": "assistant", "content": 'open_locker(locker="L7")'}]
    text += [{"role": "user", "content": '{"holds": "drum"}'}, {"role": "assistant", "content": "Answer: drum"}]
    native, plain = read_demonstrations(f"{json.dumps(CHAT)}\n\n{json.dumps({'messages': text})}").episodes
    assert (native.calls, native.answer, native.tools) == (plain.calls, "drum", plain.tools) and plain.answer == "drum"
    for line, cause in ((CHAT | {"golden": True}, "marked golden"), ({"messages": CHAT["messages"][:1]}, "line 1")):
        with pytest.raises(TeachbackError, match=cause):
            read_demonstrations(json.dumps(line))


def test_pass_at_k_is_the_chance_that_a_draw_of_k_holds_a_success():
    assert [round(pass_at(k, [1, 0, 0, 0]), 6) for k in (1, 2, 4)] == [0.25, 0.5, 1]
    assert pass_at(2, [0, 0.5, 0]) == 0


def test_growing_until_there_is_a_verdict_finds_few_false_ones():
    assert false_alarms(150, questions=160, looks=4) <= 0.075


@pytest.mark.release
def test_curricula_demonstrations_and_sampling_then_growth_pays_only_for_the_new(tmp_path, tiny_llama, monkeypatch):
    (tmp_path / "own.jsonl").write_text(json.dumps(CHAT))
    contest = tiny_contest(tmp_path, tiny_llama, **QUICK)
    settings = {
        "authors": [*contest.authors, other_author(tmp_path)],
        "curricula": [{"name": "mix", "environments": {"filed": 2, "other": 1}, "leave_one_out": True}],
        "demonstrations": tmp_path / "own.jsonl",
        "pass_at": {"tries": 2},
    }
    first = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **QUICK | settings)).id)
    found = report(first)
    mixtures = {"mix", "mix, without filed", "mix, without other"}
    assert {row.student for row in found.leaderboard} == {"baseline", "filed", "other", *mixtures}
    assert {c.second for c in found.contributions} == mixtures - {"mix"}
    [shown] = [row for row in found.references if row.kind == "control"]
    assert shown.student == "demonstrations" and {"pass@1", "pass@2"} <= shown.measures.keys()
    assert json.loads(to_text(first, "json"))["curves"]["mix"]["warm start"][0]["loss"] > 0
    chats = [json.loads(line) for line in to_text(first, "chat").splitlines()]
    assert mixtures <= {chat["environment"] for chat in chats} and not any("sampled" in c["suite"] for c in chats)
    assert b"Say what" in student_bundle(first, "mix").files["environment.txt"]
    assert found.answer.startswith("Nobody clearly") and "2 more seeds would show" in found.advice[0].text

    with pytest.raises(TeachbackError, match="adds nothing"):
        grow(first, Growth())
    second = grow(first, Growth(authors=[other_author(tmp_path, "late", "Tell me what is in")], questions=1)).id
    played, add = [], episodes.add
    monkeypatch.setattr(
        episodes, "add", lambda stage, *rest: (played.append((stage.lane, stage.name)), add(stage, *rest))
    )
    housekeeping.delete(first)
    executor = Inline.install(monkeypatch)
    from builder.engine.execution import execute

    execute(second)
    assert [job[1][0].lane for job in executor.jobs if job[0] == "learning:train"] == ["late"]
    assert [played.count((lane, "golden deliveries")) for lane in ("baseline", "mix", "oracle", "late")] == [1, 1, 1, 3]
    assert played.count(("filed", "sampled deliveries")) == 2
    grown = report(second)
    assert {row.questions for row in grown.leaderboard} == {3} and any("look 2" in note for note in grown.notes)
    assert [run.id for run in runs.every()] == [second] and not (tmp_path / "home" / "runs" / first).exists()
    [table] = standings()
    assert {row.author: row.interval for row in table.rows}.items() < {
        arm.first: arm.interval for arm in grown.arms
    }.items()
    assert [(row.environments, row.students) for row in table.rows] == [(1, 1)] * 3


def test_a_contest_with_no_budget_reports_the_one_that_it_trained_on(tmp_path, tiny_llama):
    run = create_run(tiny_contest(tmp_path, tiny_llama, **QUICK | {"budget": None}))
    execute_inline(run.id)
    [trained] = of_kind(runs.stages(run.id), StageKind.TRAINING)
    assert f"| Budget | {trained.total:,} tokens |" in student_bundle(run.id, "filed").files["README.md"].decode()
    assert [table.budget for table in standings()] == [None]


def test_metrics_reach_tensorboard(tmp_path, tiny_llama):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    contest = tiny_contest(tmp_path, tiny_llama, **QUICK | {"recipe": {"held_out": 2, "report_to": ["tensorboard"]}})
    run = execute_inline(create_run(contest).id)
    [folder] = (tmp_path / "home" / "runs" / run / "metrics").glob("filed-*/warm-start")
    logged = [scalar.value for scalar in events.EventAccumulator(str(folder)).Reload().Scalars("train/loss")]
    assert logged == pytest.approx([step["loss"] for step in report(run).curves["filed"]["warm start"]])


def test_a_tracker_that_is_not_installed_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackio", None)
    run = create_run(tiny_contest(tmp_path, "a/student", recipe={"report_to": ["trackio"]}))
    with pytest.raises(TeachbackError, match="pip install trackio"):
        execute_inline(run.id)


@pytest.mark.slow
def test_a_second_seed_and_environment_keep_the_first_ones_work(tmp_path, tiny_llama, monkeypatch):
    from builder.engine.execution import execute

    paths = [str(tmp_path / "reply.md"), other_author(tmp_path)["path"]]
    author = {"kind": "file", "name": "filed", "path": paths}
    draft = tiny_contest(tmp_path, tiny_llama, **QUICK, authors=[author], draft_only=True)
    executor = Inline.install(monkeypatch)
    execute(drafted := create_run(draft).id)
    assert executor.jobs == [] and runs.get(drafted).status == "done"
    execute(first := grow(drafted, Growth()).id)
    executor.jobs.clear()
    execute(second := grow(first, Growth(seeds=1, environments=1)).id)
    trained = {job[1][0].lane for job in executor.jobs if job[0] == "learning:train"}
    assert trained == {"filed #1 (seed 1)", "filed #2 (seed 0)", "filed #2 (seed 1)"}
    assert len(report(second).learning) == 4 and student_bundle(second, "filed #1 (seed 0)").files
    assert [(row.environments, row.students, len(row.runs)) for row in standings()[0].rows] == [(2, 4, 2)]


@pytest.mark.release
def test_a_study_writes_once_and_scores_only_when_all_have_trained(
    tmp_path, tiny_llama, tiny_qwen3, endpoint, monkeypatch
):
    from builder.engine.execution import execute

    endpoint.script(says(fenced(LOCKERS)))
    authors = [endpoint.settings().model_dump() | {"kind": "endpoint", "name": "hosted"}, other_author(tmp_path)]
    grid = {"budget": None, "budgets": [400, 200], "students": [tiny_llama, tiny_qwen3]}
    study = create_run(tiny_contest(tmp_path, None, **QUICK | grid, authors=authors))
    executor = Inline.install(monkeypatch)
    execute(study.id)
    jobs = [job[0] for job in executor.jobs]
    assert jobs.count("learning:train") == 8 and "learning:train" not in jobs[jobs.index("scoring:golden") :]
    assert sum("Here is what to build" in str(request) for request in endpoint.requests) == 1
    found = _report.report(study.id)
    assert (found.status, len(found.points), len(found.conclusions)) == ("done", 8, 2) and found.tokens > 0
    assert [sentence.endswith("not established.") for sentence in found.rankings] == [True, True]
    assert len(ElementTree.fromstring(to_text(study.id, "svg")).findall(".//{*}title")) == 8
    assert len(to_text(study.id, "csv").splitlines()) == 9 and "Gain against tokens" in to_text(study.id, "html")
    with pytest.raises(TeachbackError, match="a part of the study"):
        housekeeping.delete(contests_by_project(study.id)[0][0].id)
    housekeeping.delete(study.id)
    assert runs.every() == []


def test_a_study_keeps_its_contests_warnings_and_both_conclusions_on_one_project(tmp_path, tiny_llama, played):
    plain = tiny_contest(tmp_path, tiny_llama, **QUICK | {"budget": 40})
    waived = tiny_contest(tmp_path, tiny_llama, **QUICK | {"budget": 40}, inspection={"override": ["silence"]})
    found = _report.report(execute_inline(create([(plain, None, None), (waived, None, None)]).id))
    assert ["(contest file 1)" in found.conclusions[0], "(contest file 2)" in found.conclusions[1]] == [True, True]
    [warning] = found.warnings
    assert "(contest file 2)" in warning and "overrode these inspection checks: silence" in warning
    assert any(note.startswith("There was only one training seed") for note in found.notes)
    assert [(point.students, point.level) for point in found.points] == [(1, 0.95)] * 2
    found.points[0].level = found.points[1].level = 0.9875
    assert "(98.75% interval)" in found._repr_html_()


@pytest.mark.release
def test_a_judges_replies_are_stored_capped_and_its_outage_is_ours(tmp_path, tiny_llama, endpoint):
    def contest(**changes):
        made = tiny_contest(
            tmp_path, tiny_llama, **QUICK | {"method": "grpo", "judge": endpoint.settings(retries=0)} | changes
        )
        (tmp_path / "lockers.json").write_text(dumps(judged_project()))
        asks = changed(JUDGED, "answer) if looked and right else 0.0", "answer[:3]) * (looked and right)")
        (tmp_path / "reply.md").write_text(asks)
        return made

    with pytest.raises(TeachbackError, match="needs a judge"):
        create_run(contest(judge=None))
    endpoint.script(says('{"score": 10}'))
    run = create_run(contest(cap={"tokens": 3000}))
    with pytest.raises(TeachbackError, match="Stopped at the cap"):
        execute_inline(run.id)
    assert runs.get(run.id).tokens <= 3000

    lifecycle.change_cap(run.id, tokens=10**7)
    inspected = lambda: stage_in(run.id, "filed", StageKind.AUTHORING).finished  # noqa: E731
    endpoint.respond = lambda request: refuses(500) if inspected() else says('{"score": 10}')
    execute_inline(run.id)
    [failure] = [failure for failure in report(run.id).failures if failure.lane == "filed"]
    assert failure.retry and "gave no reply" in failure.reason

    endpoint.script(says('{"score": 10}'))
    answered = len(endpoint.requests)
    execute_inline(run.id)
    assert report(run.id).failures == [] and len(of_kind(runs.stages(run.id), StageKind.TRAINING)) == 1
    asked = [str(request["messages"]) for request in endpoint.requests[answered:]]
    assert len(asked) == len(set(asked)) > 0 and runs.get(run.id).tokens >= 120 * len(asked)
