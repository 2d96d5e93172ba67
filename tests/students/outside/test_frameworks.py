"""Each framework played for real, in a virtual environment of its own, with the rewards that it gives by itself."""

import json
import os
import socket
import subprocess
import sysconfig

import pytest

from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.environments.outside import Outside
from students.environments.outside.opening import open_outside
from students.environments.outside.process import shared_worker
from students.export import FRAMEWORKS, export
from students.export.session import seeds
from students.loop import play_one
from students.policies.scripted import Scripted
from students.types import Call, EnvironmentFault, Limits
from tests.support.exports import COUNTING, LIMITS
from tests.support.frameworks import environment, framework_python
from tests.support.outside import directly, play

pytestmark = pytest.mark.slow

COUNTER = '''
from openenv.core.env_server import Action, Environment, Observation, State, create_app


class Add(Action):
    """Adds to the total."""

    amount: int


class Seen(Observation):
    message: str


class Counter(Environment):
    state = State()

    def reset(self, seed=None, **rest):
        self.left = 2 + seed % 3
        return Seen(message=f"Add {self.left}.")

    def step(self, action, **rest):
        self.left -= action.amount
        return Seen(message=f"{self.left} left.", done=self.left <= 0, reward=0.25 if self.left >= 0 else -1)


app = create_app(Counter, Add, Seen)
'''

ECHO = '''
from fastmcp import FastMCP
from openenv.core.env_server import Observation, State, create_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation


class Echo(MCPEnvironment):
    state = State()

    def __init__(self):
        mcp = FastMCP("echo")

        @mcp.tool
        def halve(number: int) -> dict:
            """Halves an even number."""
            assert number % 2 == 0, "It is odd."
            return {"half": number // 2}

        super().__init__(mcp)

    def reset(self, seed=None, **rest):
        return Observation(metadata={"message": "Halve 8."})

    def _step_impl(self, action, **rest):
        raise ValueError(action)


app = create_app(Echo, CallToolAction, CallToolObservation)
'''

SUMS = """
import verifiers.v1 as vf

__all__ = ["Sums"]


class Data(vf.TaskData):
    answer: str


class Sum(vf.Task[Data]):
    @vf.reward(weight=0.75)
    async def right(self, trace) -> float:
        return float(trace.assistant_messages[-1].content == self.data.answer)

    @vf.reward(weight=0.25)
    async def brief(self, trace) -> float:
        return float(len(trace.assistant_messages[-1].content) < 3)


class Sums(vf.Taskset[Sum]):
    def load(self):
        return [Sum(Data(prompt=f"{n} + 1?", system_prompt="Add.", answer=str(n + 1))) for n in range(3)]
"""


def opened(text, venv="games"):
    outside = Outside.parse(text, framework_python(venv))
    return outside, open_outside(outside, "all")


def solved(module, seed):
    return play_one(assignments(module, [seed])[0], solver(module), Limits())


def act(*actions):
    return [Call(name="act", arguments={"action": action}) for action in actions]


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    """The worker finds packages in `tmp_path` and the sandbox's program."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    yield
    shared_worker.cache_clear()  # a worker keeps the variables that it started with


def test_reasoning_gym(tmp_path):
    cases = []
    for name in ("chain_sum", "spell_backward", "countdown", "word_sorting"):
        outside, module = opened(f"reasoning-gym:{name}")
        for seed in (1, 2**61 + 5):
            good = solved(module, seed)
            others = [play(module, seed, [], answer) for answer in ("", "7", f"It is {good.answer}")]
            cases += [(outside, seed % 2**31, episode) for episode in (good, *others)]
    rewards = [episode.reward for *_, episode in cases]
    assert rewards == pytest.approx(directly(outside.python, cases))
    assert rewards[::4] == [1] * 8 and len(set(rewards)) > 3
    with pytest.raises(EnvironmentFault, match="Did you mean chain_sum"):
        opened("reasoning-gym:chainsum")


GRADED = """
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer


@scorer(metrics=[accuracy()])
def echoed():
    async def score(state, target):
        return Score(value=state.output.completion)

    return score


def graded():
    return Task([Sample("Name your grade.")], scorer=echoed())
"""


def test_a_score_that_inspect_cannot_read_is_no_reward_of_0(tmp_path):
    (tmp_path / "grades.py").write_text(GRADED)
    _, module = opened(f"inspect:{tmp_path / 'grades.py'}:graded", "inspect")
    *read, unread = (play(module, 0, [], grade) for grade in ("C", "I", "0.0", "excellent"))
    assert [episode.reward for episode in read] == [1, 0, 0]
    assert unread.reward is None and "Its score is 'excellent'" in unread.failure


def literal_of(name, answer):
    """The right answer as a Python list, for which these scorers give a part of the reward."""
    rows = [line.split() for line in answer.splitlines()]
    return repr({"string_insertion": list(answer), "spiral_matrix": answer.split()}.get(name, rows))


LITERALS = ("binary_matrix", "n_queens", "spiral_matrix", "string_insertion")
ARITHMETIC = ("countdown", "intermediate_integration", "polynomial_multiplication", "puzzle24", "simple_integration")


def test_scorers_that_evaluate_pay_ordinary_answers_as_the_framework_does():
    cases = []
    for name in (*LITERALS, *ARITHMETIC, "bitwise_arithmetic", "number_sorting"):
        outside, module = opened(f"reasoning-gym:{name}")
        for seed in range(4):
            good = solved(module, seed)
            assert good.reward == 1, name
            near = (f" ({good.answer})", f"{good.answer} + 0.5", literal_of(name, good.answer))
            answers = (*near, "", "It is 7.", "4! * 1 * 1 * 1", "2^3", "1 + 1 == 2", "arctan(x)", "-E**x/sqrt(2)")
            cases += [(outside, seed, one) for one in (good, *(play(module, seed, [], text) for text in answers))]
    rewards = [episode.reward for *_, episode in cases]
    assert rewards == pytest.approx(directly(outside.python, cases))
    assert {0, 0.01, 0.05, 0.1, 0.5, 1} <= set(rewards)


def test_no_scorer_runs_an_answer_that_the_framework_would_run(tmp_path):
    cases = []
    for name in LITERALS + ARITHMETIC:
        outside, module = opened(f"reasoning-gym:{name}")
        cases.append((outside, 1, play(module, 1, [], f"open({str(tmp_path / name)!r}, 'w').name")))
        assert cases[-1][2].reward <= 0.01 and play(module, 1, [], "9**9**9").reward <= 0.01
    assert not list(tmp_path.iterdir())
    directly(outside.python, cases)
    assert {path.name for path in tmp_path.iterdir()} == {*LITERALS, *ARITHMETIC}


def test_textarena():
    def bisect(episode):
        low, high = 1, 20
        while True:
            said = yield act(f"[{(middle := (low + high) // 2)}]")[0]
            low, high = (middle + 1, high) if "higher" in said else (low, middle - 1)

    outside, module = opened("textarena:GuessTheNumber-v0")
    cases = [(outside, s, play_one(assignments(module, [s])[0], Scripted(bisect), Limits())) for s in range(3)]
    assert [episode.reward for *_, episode in cases] == [1, 1, 1]
    assert not any("You are" in call.output for *_, episode in cases for call in episode.calls)
    for name, moves in {
        "FrozenLake-v0": ["[right]", "[down]"] * 8,
        "TowerOfHanoi-v0": ["[A C]", "[A B]", "[C B]", "[A C]", "[B A]", "[B C]", "[A C]"],
        "Mastermind-v0": ["[1 2 3 4]", "what", "what"],
        "2048-v0-ultra-easy": ["[up]", "[left]", "[down]", "[right]"] * 9,
    }.items():
        outside, module = opened(f"textarena:{name}")
        cases += [(outside, seed, play(module, seed, act(*moves))) for seed in range(3)]
    own = [max(0, reward or 0) for reward in directly(outside.python, cases)]
    assert [episode.reward for *_, episode in cases] == pytest.approx(own) and len(set(own)) > 2


@pytest.mark.parametrize(("suite", "count"), [("banking", 16), ("slack", 21), ("travel", 20), ("workspace", 40)])
def test_agentdojo(suite, count):
    outside, module = opened(f"agentdojo:{suite}")
    good = [solved(module, seed) for seed in range(count)]
    assert len(module.runner.tasks) == count and not any(call.failed for episode in good for call in episode.calls)
    assert good == [solved(module, seed) for seed in range(count)]
    cases = [
        (outside, module.runner.tasks[seed], episode)
        for seed in range(0, count, 4)
        for episode in (good[seed], play(module, seed, good[seed].calls[:-1]))
    ]
    rewards = [episode.reward for *_, episode in cases]
    assert rewards == directly(outside.python, cases) and set(rewards) == {0, 1}


def test_gymnasium():
    outside, module = opened("python:gymnasium.envs.toy_text.blackjack:BlackjackEnv", "gymnasium")
    cases = [(outside, seed, play(module, seed, act(*[1] * (seed % 2), 0))) for seed in range(12)]
    own = directly(outside.python, cases)
    assert [episode.reward for *_, episode in cases] == [max(0, reward) for reward in own] and {-1, 1} <= set(own)
    _, module = opened("python:gymnasium.envs.classic_control.pendulum:PendulumEnv", "gymnasium")
    assert len(play(module, 1, act([0.5])).calls[0].output) == 3


def test_openenv_with_its_own_actions_from_a_file_and_at_a_url(tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serve = "import sys, socket, uvicorn, counter; uvicorn.Server(uvicorn.Config(counter.app)).run"
        command = [framework_python("openenv"), "-c", f"{serve}([socket.socket(fileno={listener.fileno()})])"]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()], env=environment(), cwd=tmp_path)
        try:
            for name in (tmp_path / "counter.py", f"http://127.0.0.1:{listener.getsockname()[1]}"):
                _, module = opened(f"openenv:{name}", "openenv")
                played = [play(module, 1, [Call(name="act", arguments={"amount": n})] * 3) for n in (1, 3, 9)]
                assert [(e.task, e.reward, e.ending) for e in played] == [
                    ("Add 3.", r, "done") for r in (0.75, 0.25, 0)
                ]
                assert played[0].calls[0].output == {"message": "2 left."}
        finally:
            server.kill()
            server.wait()
    assert module.runner.version == ""


def test_openenv_with_mcp_tools(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    _, module = opened("openenv:echo:app", "openenv")
    episode = play(module, 1, [Call(name="halve", arguments={"number": number}) for number in (8, 7)])
    assert (episode.task, episode.calls[0].output, episode.calls[1].failed) == ("Halve 8.", {"half": 4}, True)


def test_verifiers_weighs_its_rewards_and_offers_no_shell(tmp_path):
    (tmp_path / "sums.py").write_text(SUMS)
    _, module = opened("verifiers:sums", "verifiers")
    good = solved(module, 1)
    assert (good.task, good.tools, good.reward, play(module, 1, [], "9").reward) == ("Add.\n\n1 + 1?", (), 1, 0.25)


@pytest.mark.parametrize("target", FRAMEWORKS)
def test_an_export_comes_back_and_earns_what_it_earns_here(target, tmp_path):
    export(COUNTING, target, "lockers", LIMITS, findings=[]).write(tmp_path / "export")
    (package := tmp_path / f"lockers_{target}").symlink_to(tmp_path / "export" / package.name)
    name = {"hud": package / "env.py", "inspect": f"{package.name}:episodes"}.get(target, package.name)
    _, module = opened(f"{target}:{name}", target)
    here = load(COUNTING)
    seed = 1 if target == "openenv" else seeds(2, "test" if target in ("hud", "inspect") else "train")[1]
    good = solved(here, seed)
    missing = Call(name="open_locker", arguments={"locker": "L0"})
    rewards = []
    for calls in (good.calls, [missing, *good.calls], [], good.calls * (LIMITS.max_calls + 1)):
        ours, theirs = play(here, seed, calls, good.answer, LIMITS), play(module, 1, calls, good.answer, LIMITS)
        assert (theirs.failure, theirs.task, theirs.reward) == (None, ours.task, ours.reward)
        shown = [[json.dumps(call.output) for call in e.calls[: LIMITS.max_calls - 1]] for e in (ours, theirs)]
        assert shown[0] == shown[1]
        rewards.append(theirs.reward)
    assert rewards == [1, 0.5, 0.4, 0.6] and module.tools[0].parameters == here.tools[0].parameters
