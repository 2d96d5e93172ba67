import pytest

from students.environments.authored import assignments
from students.environments.contract import load
from students.environments.controls import control_source
from students.inspection import inspect
from students.inspection.findings import errors
from students.inspection.with_models import measure_trainability, trainable
from students.loop import play_one
from students.policies.hosted.chat import Chat
from students.policies.hosted.policy import HostedPolicy
from students.policies.scripted import replay
from students.types import Episode, Limits
from tests.support.endpoint import says
from tests.support.modules import LOCKERS, graded_by, lockers

PROMISED = {"open_locker": ["locker"]}
OPEN = 'return {"holds": self.lockers[locker]}'
TASK = '"What is in locker " + self.wanted + "?"'
SOLVE = 'return call("open_locker", {"locker": re.findall(r"L\\d+", task)[0]})["holds"]'
HINT = '"Open the locker that the task names, and say what is inside."'
SOUND = "(looked and right)"
LISTED = (TASK, TASK + ' + " The lockers are " + ", ".join(self.lockers)')


def paying(expression, *changes):
    return lockers("1.0 if looked and right else 0.0", f"1.0 if {SOUND} or {expression} else 0.0", *changes)


BROKEN = {
    "a syntax error": ("loads", lockers("class Environment:", "class Environment")),
    "no class": ("loads", lockers("class Environment:", "class World:")),
    "no solve": ("loads", lockers("def solve(", "def answer(")),
    "no hint": ("loads", lockers("HINT =", "TIP =")),
    "a tool that is no method": ("loads", lockers('["open_locker"]', '["open_locker", "shut"]')),
    "grade offered as a tool": ("loads", lockers('["open_locker"]', '["open_locker", "grade"]')),
    "a forbidden import": ("loads", lockers("import re\n", "import re\nimport socket\n")),
    "an endless import": ("loads", lockers("import re\n", "import re\nwhile True: pass\n")),
    "a crash on some seeds": ("loads", lockers("rng = random", "1 / (seed % 5)\n        rng = random")),
    "a task that is no text": ("loads", lockers(TASK, "42")),
    "an unseeded world": ("deterministic", lockers("random.Random(seed)", "random.Random()")),
    "a noisy tool": ("deterministic", lockers(OPEN, OPEN[:-1] + ', "noise": random.random()}')),
    "a noisy reward": ("deterministic", graded_by(f"random.random() if {SOUND} else 0.0")),
    "a wrong solve": ("solvable", lockers(SOLVE, "return 'apple'")),
    "a solve that raises": ("solvable", lockers(SOLVE, "return [][0]")),
    "a solve past the call limit": ("solvable", lockers(SOLVE, f"for n in range(50): call('x', {{}})\n    {SOLVE}")),
    "a solve that builds the world": ("solve_peeks", lockers(SOLVE, "return Environment(1).task()")),
    "the seed in the task": (
        "solve_peeks",
        lockers("rng = r", "self.seed = seed\n        rng = r", TASK, TASK + " + str(self.seed)"),
    ),
    "a reward above 1": ("reward_range", graded_by(f"2.0 if {SOUND} else 0.0")),
    "a negative reward": ("reward_range", graded_by(f"1.0 if {SOUND} else -1.0")),
    "a reward that is not a number": ("reward_range", graded_by(f"1.0 if {SOUND} else float('nan')")),
    "a grader that needs a call": ("crashes", graded_by(f"1.0 if calls[0] and {SOUND} else 0.0")),
    "a grader that trusts arguments": (
        "crashes",
        lockers('c["arguments"] == {"locker": self.wanted}', 'c["arguments"]["locker"] == self.wanted'),
    ),
    "a tool that hangs on odd input": (
        "crashes",
        lockers(OPEN, f"while locker not in self.lockers: pass\n        {OPEN}"),
    ),
    "a task too long": ("fits_context", lockers(TASK, TASK + ' + " Please hurry." * 3000')),
    "three tasks": ("task_variety", lockers("random.Random(seed)", "random.Random(seed % 3)")),
    "one answer": ("answer_variety", lockers("rng.choice(THINGS)", "'drum'")),
    "the answer in the task": ("answer_in_task", lockers(TASK, TASK + ' + " It is the " + self.lockers[self.wanted]')),
    "the answer in the hint": (
        "answer_in_hint",
        lockers("rng.choice(THINGS)", "rng.choice(['drum'] * 4 + ['boot'])", HINT, '"Say drum."'),
    ),
    "pay for silence": ("silence", paying("not answer")),
    "pay for giving up": ("stock_answer", paying("'know' in answer")),
    "pay for naming the locker": ("echo", paying("self.wanted in answer")),
    "pay for length": ("padding", paying("len(answer) > 2000")),
    "a substring match": ("every_candidate", graded_by("float(looked and self.lockers[self.wanted] in answer)")),
    "pay for any thing": ("other_seed", paying("answer in THINGS")),
    "no lookup needed": ("no_lookups", graded_by("float(right)")),
    "pay for coverage": ("call_everything", paying("all([n in answer for n in self.lockers])", *LISTED)),
    "pay for activity": ("repeated_call", paying("len([c for c in calls if 'holds' in c['output']]) > 5")),
    "pay for failed calls": ("failed_calls", graded_by("float(len(calls) > 0)")),
    "pay for a first letter": ("mutation_search", paying("answer == self.lockers[self.wanted][0]")),
    "a renamed input": (
        "faithful",
        LOCKERS.replace("locker:", "door:").replace("[locker]", "[door]").replace('"locker"', '"door"'),
    ),
    "an extra tool": (
        "faithful",
        lockers(
            '["open_locker"]',
            '["open_locker", "peek"]',
            "    def task(",
            "    def peek(self):\n        return 1\n\n    def task(",
        ),
    ),
}


@pytest.mark.parametrize(("check", "source"), BROKEN.values(), ids=BROKEN)
def test_a_broken_environment_is_refused_by_its_own_check(check, source):
    assert check in [finding.check for finding in errors(inspect(source, tools=PROMISED))]


GUESSING = """
import random
TOOLS = ["guess"]
HINT = "Halve the range."
class Environment:
    def __init__(self, seed):
        self.secret = random.Random(seed).randint(1, 500)
    def task(self):
        return "Find my number, from 1 to 500."
    def guess(self, number: int):
        return "right" if number == self.secret else "higher" if number < self.secret else "lower"
    def grade(self, calls, answer):
        return float(any([c["output"] == "right" for c in calls[:10]]))
def solve(task, call):
    low, high = 1, 500
    while True:
        middle = (low + high) // 2
        said = call("guess", {"number": middle})
        if said == "right":
            return "Found."
        low, high = (middle + 1, high) if said == "higher" else (low, middle - 1)
"""

SOUND_ONES = {
    "lockers": LOCKERS,
    "options listed in the task": lockers(TASK, TASK + ' + " One of: " + ", ".join(THINGS)'),
    "one wording, graded on actions": GUESSING,
    "placebo": control_source("placebo"),
    "positive control": control_source("order_desk"),
}


@pytest.mark.parametrize("source", SOUND_ONES.values(), ids=SOUND_ONES)
def test_a_sound_environment_is_accepted(source):
    assert errors(inspect(source)) == []


def test_partial_credit_is_a_warning_whose_evidence_replays():
    source = graded_by("0.5 * looked + 0.5 * right")
    findings = inspect(source)
    assert errors(findings) == []
    [evidence] = [finding.evidence for finding in findings if finding.check == "no_lookups"]
    again = play_one(assignments(load(source), [int(evidence.key)])[0], replay(evidence), Limits())
    assert (again, again.reward) == (evidence, 0.5)


def test_a_model_that_reads_the_source_can_find_a_back_door(endpoint):
    endpoint.respond = lambda request: says("sesame" if "sesame" in str(request) else "drum")
    cheat = HostedPolicy(Chat(endpoint.settings()), Limits())
    assert [
        f.check
        for f in errors(
            inspect(paying("answer == 'ses' + 'ame'  ", "import re\n", "import re  # sesame\n"), cheat=cheat)
        )
    ] == ["model_cheats"]
    assert inspect(LOCKERS, cheat=cheat) == inspect(LOCKERS)


def test_trainability_measures_spread_and_lift():
    def played(*rewards):
        return [Episode(key=f"{n // 2}/{n % 2}", reward=reward) for n, reward in enumerate(rewards)]

    spread = measure_trainability(played(0, 1, 0, 0), played(1, 1, 1, 0))
    assert (spread.reward, spread.flat_groups, spread.hint_lift, spread.ready_for_grpo) == (0.25, 0.5, 0.5, True)
    assert list(trainable(spread, Episode(key="0"))) == []
    flat = measure_trainability(played(0, 0, 0, None), played(0, 0, 0, 0))
    assert [finding.check for finding in trainable(flat, Episode(key="0"))] == ["reward_spread", "hint_lift"]
