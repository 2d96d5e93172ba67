"""Outside environments that need no other framework: trusted Python files, and the worker that serves them all."""

import gc
import json
import os
import pickle
import sys
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest

from blocks.support.errors import SetOption, TeachbackError
from golden.adapters import outside as golden
from golden.catalog.verification import play as play_item
from students.environments.authored import assignments, solver
from students.environments.contract import load, seeds
from students.environments.outside import FRAMEWORKS, Outside, is_outside, process
from students.environments.outside.inspecting import inspect_outside
from students.environments.outside.opening import open_outside
from students.environments.outside.process import WorkerFailure
from students.loop import play_one
from students.policies.scripted import Scripted, recite
from students.training.curriculum import Curriculum
from students.types import Call, EnvironmentFault, Episode, Limits, Tool
from tests.builder.test_cli import as_json, teachback
from tests.support.exports import COUNTING, LIMITS, SEED, episodes
from tests.support.modules import LOCKERS, graded_by, lockers
from tests.support.outside import play

WALK = '''
import numpy as np


class Discrete:
    start, n = np.int64(0), np.int64(2)


class Walk:
    """Walk right to square 2. Action 1 is right."""

    action_space = Discrete()

    def reset(self, *, seed=None, options=None):
        self.at = np.array([0])
        return self.at, {}

    def step(self, action):
        self.at += 2 * action - 1
        return self.at, np.float32(REWARD if action else -1), self.at[0] == 2, self.at[0] < 0, {}
'''

ROWS = """
dataset = [{"prompt": f"Say {n}. ", "wanted": str(n)} for n in range(COUNT)]


class Environment:
    def reset(self, **row):
        return "Be brief."


def reward(completions, wanted, **rest):
    return [float(messages[-1]["content"] == one) for messages, one in zip(completions, wanted)]
"""


@pytest.fixture
def named(tmp_path, monkeypatch):
    monkeypatch.setitem(FRAMEWORKS, "python", replace(FRAMEWORKS["python"], episodes=100))

    def named(source, framework="python"):
        (tmp_path / "env.py").write_text(source)
        return Outside.parse(f"{framework}:env.py", folder=tmp_path)

    return named


def test_a_file_in_the_contract_plays_as_it_does_in_the_sandbox(named):
    module = open_outside(pickle.loads(pickle.dumps(named(COUNTING))))
    [assignment] = assignments(module, [SEED])
    for calls, answer, there in episodes():
        here = play(module, SEED, calls, answer, LIMITS)
        assert (here.task, here.ending, here.reward) == (there.task, there.ending, there.reward)
        assert [c.failed or c.output for c in here.calls] == [c.failed or c.output for c in there.calls]
    assert play_one(assignment, solver(module), LIMITS) == episodes()[0][2]
    assert (module.tools, module.hint) == (load(COUNTING).tools, load(COUNTING).hint)


def test_inherited_tools_and_any_package(named):
    base = (
        "from __future__ import annotations\nimport numpy, typing\nSide = typing.Literal['l', 'r']\n"
        "class Base:\n    def turn(self, side: Side, by: list[int] | None = None):\n"
        "        'Turns.'\n        return numpy.arange(2)\n"
    )
    source = lockers("class Environment:", "class Environment(Base):", '["open_locker"]', '["turn"]')
    module = open_outside(named(base + source))
    [tool] = module.tools
    assert [tool.value_schema(p).describe() for p in tool.parameters] == ['"l" | "r"', "array of integer | null"]
    assert play(module, 1, [Call(name="turn", arguments={"side": "l"})]).calls[0].output == [0, 1]


def test_episodes_share_no_state(named):
    source = "SEEN = []\n" + lockers('{"holds": self.lockers[locker]}', "SEEN.append(1) or len(SEEN)")
    runner = open_outside(named(source)).runner
    for _ in range(2):
        with closing(runner.open(1)) as one, closing(runner.open(1)) as other:
            assert [episode.call("open_locker", {"locker": ""}) for episode in (one, one, other)] == [1, 2, 1]


def test_gymnasium_pays_the_sum_of_its_steps(named):
    right, left = (Call(name="act", arguments={"action": action}) for action in (1, 0))
    module = open_outside(named("REWARD = 0.5\n" + WALK))
    won, lost = play(module, 1, [right, right]), play(module, 1, [left])
    assert (won.reward, won.ending, won.calls[-1].output, lost.reward, lost.ending) == (1, "done", [2], 0, "done")
    assert "Walk right" in won.task and not module.has_solve
    assert play(module, 1, [Call(name="act", arguments={"action": 2})]).calls[0].failed
    too_much = play(open_outside(named("REWARD = 5\n" + WALK)), 1, [right])
    assert (too_much.reward, "from 0 to 1, but it returned 5" in too_much.failure) == (None, True)


def test_a_curriculum_mixes_it_with_a_module_and_sets_its_level(named):
    source = lockers("seed: int):", "seed: int, level=1):\n        self.level = level", '+ "?"', '+ "?" * self.level')
    module = open_outside(named("LEVELS = 3\n" + source))
    assert [play(module, seed).task.count("?") for seed in range(3)] == [1, 2, 3]
    mixed = Curriculum([(module, 1), (load(lockers('+ "?"', '+ "!"')), 1)], climbing=True).module
    played = [play_one(one, solver(mixed), Limits()) for one in assignments(mixed, seeds("mixed", 8))]
    assert {(episode.task[-2:].lstrip("0123456789"), episode.reward) for episode in played} == {("?", 1), ("!", 1)}


@pytest.mark.parametrize(
    ("act", "said", "seconds"), [("os._exit(3)", "process ended", 60), ("time.sleep(60)", "time limit", 1)]
)
def test_a_worker_that_dies_or_hangs_is_our_failure(named, monkeypatch, act, said, seconds):
    tool = f'{act} if locker == "bad" else {{"holds": self.lockers[locker]}}'
    outside = named("import os, time\n" + lockers('{"holds": self.lockers[locker]}', tool))
    module, bad = open_outside(outside), [Call(name="open_locker", arguments={"locker": "bad"})]
    benchmark = golden.OutsideBenchmark("own", outside, golden.draw(outside, 2, 0))
    benchmark.open(benchmark.items[0]).close()
    with monkeypatch.context() as patch:
        patch.setattr(process, "MAX_SECONDS", seconds)
        with pytest.raises(WorkerFailure, match=f"{said}.*bad"):
            play(module, 1, bad)
        episode, _ = play_item(benchmark, benchmark.items[0], Scripted(lambda _: recite(bad)))
    assert (episode.ending, episode.reward) == ("failed", None)
    assert play_one(assignments(module, [1])[0], solver(module), Limits()).reward == 1


def test_what_an_episode_started_ends_when_its_process_dies(named):
    tool = 'os._exit(3) if locker else subprocess.Popen(["sleep", "20"]).pid'
    module = open_outside(named("import os, subprocess\n" + lockers('{"holds": self.lockers[locker]}', tool)))
    with closing(module.runner.open(1)) as episode:
        started = psutil.Process(episode.call("open_locker", {"locker": ""}))
        with pytest.raises(WorkerFailure):
            episode.call("open_locker", {"locker": "bad"})
    with suppress(psutil.NoSuchProcess):
        psutil.wait_procs([started], timeout=2)
        assert started.status() == psutil.STATUS_ZOMBIE


def test_its_processes_end_with_the_module(named):
    module = open_outside(named("import os\n" + lockers('{"holds": self.lockers[locker]}', "os.getppid()")))
    worker = play(module, 1, [Call(name="open_locker", arguments={"locker": ""})]).calls[0].output
    assert worker != os.getpid() and psutil.pid_exists(worker)
    del module
    gc.collect()
    assert not psutil.pid_exists(worker)


def test_the_version_follows_the_file_and_what_it_imports(named, tmp_path):
    def source_with(helper):
        (tmp_path / "helper.py").write_text(helper)
        return open_outside(named("import helper\n" + LOCKERS)).source

    first = source_with("A = 1")
    (tmp_path / "unrelated.py").write_text("")
    assert source_with("A = 1") == first != source_with("A = 22")
    with pytest.raises(EnvironmentFault, match="defines no class Environment"):
        load(first)  # text never starts outside code


def test_a_fixed_list_holds_a_fifth_out(named):
    outside = named("COUNT = 11\n" + ROWS, "trl")
    training, held = (open_outside(outside, part) for part in ("training", "held out"))
    asked = [{play(module, seed).task for seed in range(11)} for module in (training, held)]
    assert (len(asked[0]), len(asked[1]), len(asked[0] | asked[1])) == (8, 3, 11)
    fewer = outside.model_copy(update={"skip": held.runner.tasks[:1]})
    assert open_outside(fewer, "held out").runner.tasks == held.runner.tasks[1:]
    assert [play(open_outside(outside, "all"), 4, [], answer).reward for answer in "45"] == [1, 0]
    with pytest.raises(EnvironmentFault, match="too few tasks"):
        open_outside(named("COUNT = 1\n" + ROWS, "trl"))


def test_as_a_benchmark_it_starts_only_to_play_and_refuses_changed_code(named, tmp_path):
    outside = named(f"open({str(tmp_path / 'ran')!r}, 'w')\n" + LOCKERS)
    drawn = golden.draw(outside, 3, 0)
    (tmp_path / "ran").unlink()
    benchmark = golden.OutsideBenchmark("own", outside, drawn)
    assert not (tmp_path / "ran").exists()
    scores = {name: play_item(benchmark, benchmark.items[2], p)[1] for name, p in benchmark.references().items()}
    assert scores == {"do nothing": 0, "oracle": 1}
    with pytest.raises(TeachbackError, match="has changed since own was added"):
        golden.OutsideBenchmark("own", named(LOCKERS), drawn).open(benchmark.items[0])


def test_inspect_says_whose_rights_it_runs_with_and_its_findings_replay(named):
    outside = named(graded_by("1.0 if not answer or (looked and right) else 0.0"))
    ran = teachback("inspect", outside, "--python", sys.prefix, "--json")
    assert (ran.exit_code, "runs with your rights" in ran.stderr) == (1, True)
    evidence = Episode.model_validate(json.loads(ran.stdout)["findings"][0]["evidence"])
    assert play(open_outside(outside, "all"), int(evidence.key), evidence.calls, evidence.answer).reward == 1
    assert evidence.answer == ""


@pytest.mark.slow
def test_inspect_names_what_it_cannot_check_without_a_reference(named):
    code, result = as_json("inspect", named("REWARD = 0.5\n" + WALK))
    assert (code, "not_run" in [finding["check"] for finding in result["findings"]]) == (0, True)
    code, result = as_json("inspect", named("REWARD = 0.5\n" + WALK), "--strict")
    assert (code, result["ok"]) == (1, False)


@pytest.mark.parametrize(
    ("source", "said"), [("1 / 0", "ZeroDivisionError: division by zero (env.py, line 1)"), ("", "defines no class")]
)
def test_a_file_that_does_not_load_is_a_finding(named, source, said):
    [finding] = inspect_outside(named(source))
    assert (finding.check, said in finding.message) == ("loads", True)


def test_bad_names_are_refused_before_anything_runs(tmp_path):
    (file := tmp_path / "env.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for arguments, said in [
        (["reasoning_gym:gcd"], "reasoning-gym"),
        (["textarena:"], "names no environment"),
        ([f"python:{tmp_path}/none.py"], "no such file"),
        ([f"python:{file}", "--python", tmp_path], "not a Python interpreter"),
        ([f"python:{file}", "--project", "calculator"], "held to no project"),
        ([file, "--python", sys.executable], "name it python:"),
    ]:
        assert said in as_json("inspect", *arguments)[1]["error"]
    assert not (tmp_path / "ran").exists()
    assert [is_outside(text) for text in ("hud:x", r"C:\env.py", str(file))] == [True, False, False]


def test_a_missing_framework_names_the_interpreter(tmp_path):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    python.chmod(0o755)
    with pytest.raises(TeachbackError, match="has no module reasoning_gym. Install reasoning-gym") as raised:
        open_outside(Outside.parse("reasoning-gym:gcd", python))
    assert raised.value.remedy == SetOption("python")


def test_a_tool_is_read_from_the_json_schema_that_pydantic_writes():
    schema = {
        "$defs": {"Right": {"enum": ["r", "rw"], "type": "string"}, "Loop": {"$ref": "#/$defs/Loop"}},
        "properties": {
            "right": {"$ref": "#/$defs/Right"},
            "cc": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]},
            "size": {"type": ["integer", "null"]},
            "either": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
            "loop": {"$ref": "#/$defs/Loop"},
        },
        "required": ["right", "size", "either", "loop"],
    }
    tool = Tool.from_schema("share", None, schema)
    described = [tool.value_schema(parameter).describe() for parameter in tool.parameters]
    assert described == ['"r" | "rw"', "array of string | null", "integer | null", "any", "any"]
