import sys
import threading
import time

import psutil
import pytest

from students.environments import sandbox
from students.environments.authored import assignments, solver
from students.environments.contract import load, seeds
from students.environments.sandbox import Sandbox
from students.loop import play_all, play_one
from students.policies.scripted import Scripted, recite
from students.types import Call, EnvironmentFault, Limits, Parameter, Turn
from tests.support.modules import LOCKERS, lockers

OPEN = 'return {"holds": self.lockers[locker]}'


def play(source, *calls, answer="", limits=None):
    return play_one(assignments(load(source), [1])[0], Scripted(lambda _: recite(calls, answer)), limits or Limits())


def opens(locker="L1"):
    return Call(name="open_locker", arguments={"locker": locker})


def test_tool_schemas_come_from_hints_and_docstrings():
    [tool] = load(lockers("locker: str)", "locker: str, n: int | None = None, *, tags: list[str], any=0)")).tools
    assert tool.description == "Shows what a locker holds."
    assert tool.parameters == (
        Parameter(name="locker"),
        Parameter(name="n", type="integer", required=False),
        Parameter(name="tags", type="array"),
        Parameter(name="any", type="any", required=False),
    )


def test_solve_plays_through_the_loop():
    module = load(LOCKERS)
    episodes = list(play_all(assignments(module, seeds("test", 5)), solver(module), Limits()))
    assert [(e.ending, e.reward, len(e.calls)) for e in episodes] == [("answered", 1, 1)] * 5


@pytest.mark.parametrize(
    "call",
    [
        Call(name="grade", arguments={"calls": [], "answer": ""}),
        Call(name="open_locker"),
        Call(name="open_locker", arguments={"locker": "L1", "more": 1}),
        Call(name="open_locker", fault="Broken JSON."),
        opens(5),
        opens("'); 1/0 #"),
    ],
)
def test_a_bad_call_gives_exactly_an_error_and_play_goes_on(call):
    episode = play(LOCKERS, call)
    assert list(episode.calls[0].output) == ["error"]
    assert (episode.ending, episode.reward) == ("answered", 0)


def test_the_call_limit_and_done_end_an_episode_and_it_is_graded():
    cut = play(LOCKERS, *[opens()] * 5, answer="late", limits=Limits(max_calls=3))
    assert (cut.ending, len(cut.calls), cut.answer, cut.reward) == ("out_of_turns", 3, "", 0)
    done = play(lockers("    def task(", "    def done(self):\n        return True\n\n    def task("), opens(), opens())
    assert (done.ending, len(done.calls), done.reward) == ("done", 1, 0)


@pytest.mark.parametrize(
    ("body", "limit"), [("while True: pass", "time limit"), ("return len('x' * 10**10)", "memory limit")]
)
def test_a_runaway_tool_fails_the_episode_and_earns_no_zero(body, limit):
    episode = play(lockers(OPEN, body), opens())
    assert (episode.ending, episode.reward) == ("failed", None)
    assert limit in episode.failure


def test_a_huge_output_becomes_an_error():
    assert "limit of 20,000" in play(lockers(OPEN, "return 'x' * 30000"), opens()).calls[0].output["error"]


def test_the_sandbox_has_no_files_variables_or_clock(tmp_path, monkeypatch):
    monkeypatch.setenv("A_SECRET", "hidden")
    (path := tmp_path / "secret.txt").write_text("hidden")
    for code in (f"open({str(path)!r}).read()", "import os\nos.environ['A_SECRET']", "import time\ntime.time()"):
        with pytest.raises(EnvironmentFault):
            Sandbox(code)


def test_printing_does_not_reach_standard_output(capfd):
    assert play(lockers(OPEN, f"print('noise')\n        {OPEN}"), opens()).ending == "answered"
    assert capfd.readouterr().out == ""


def test_many_episodes_can_be_live_at_once():
    class Wide:
        width, seen = 24, 0

        def advance(self, episodes):
            self.seen = max(self.seen, len(episodes))
            return [(episodes[0], Turn(text="none"))]

        def release(self, episode):
            pass

    assert len(list(play_all(assignments(load(LOCKERS), range(30)), policy := Wide(), Limits()))) == 30
    assert policy.seen == 24


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux does the sandbox count processor time")
def test_time_spent_waiting_for_a_processor_does_not_count(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 1.0)
    with sandbox.Sandbox("def work():\n    return sum([n % 7 for n in range(700_000)])") as box:
        worker = psutil.Process(box._session.worker_pid)

        busy = sum(worker.cpu_times()[:2])

        def starve():
            while sum(worker.cpu_times()[:2]) == busy and not answered.is_set():
                time.sleep(0.001)
            worker.suspend()
            time.sleep(2.5)
            worker.resume()

        answered, starving = threading.Event(), threading.Thread(target=starve)
        starving.start()
        try:
            assert box.value("work()") == 2_100_000
        finally:
            answered.set()
            starving.join()
