"""The stages of authoring, a duel's own checks, and modules with `reset` and `step`."""

import pytest

from builder.authoring.dialogue import Dialogue, Refused, RunLog
from builder.authoring.duels import checks
from builder.authoring.duels.evidence import evidence
from builder.authoring.duels.prompts import Topic
from builder.authoring.duels.replies import review_faults
from builder.authoring.duels.stages import Brief, commission, revise
from builder.store import runs
from builder.store.tables import Run
from students import inspection
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_one
from students.policies.hosted.chat import Completion
from students.policies.scripted import Scripted, recite
from students.types import Call, Episode, Limits, Turn
from tests.support.duels import COUNTDOWN, HINT, SECRET, SHARPER, plan, trail, verdict
from tests.support.modules import fenced

LIMITS = Limits(max_calls=24)
BRIEF = Brief(Topic("planning"), LIMITS, repairs=2, restarts=2)
GOOD, BROKEN = fenced(trail()), fenced(trail() + "oops(\n")
SOLVE = '\ndef solve(task, call):\n    call("act", {"action": task.split()[1]})\n    return ""\n'


class Scripts:
    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []
        runs.put(Run(id="run", name="", settings={}))
        self.dialogue = Dialogue(RunLog("run", "alice · planning"), self, lambda steps: None)

    def write(self, request):
        self.prompts.append(request.prompt)
        return Completion(self.replies.pop(0))


def test_failed_code_returns_to_coding_and_a_rejection_to_planning():
    author = Scripts(plan("First."), BROKEN, GOOD, verdict("reject", "It needs luck."), plan("Next."), GOOD, verdict())
    planned, code = commission(BRIEF, author.dialogue)
    assert author.dialogue.steps == ["plan", "code", "code", "review", "plan", "code", "review"]
    assert ("Next." in planned.reply, code.source) == (True, trail().lstrip("\n"))
    _, coding, repair, review, replan, recoding, _ = author.prompts
    assert SECRET in coding and "SyntaxError" in repair
    assert "def open_box" in review and not any(private in review for private in (SECRET, "First.", "alice"))
    assert "It needs luck." in replan and "First." in replan and "Start again" not in replan
    assert "Next." in recoding and "refused" not in recoding

    resumed = Scripts()  # it has no replies to give
    assert commission(BRIEF, resumed.dialogue)[1].source == code.source


def test_two_repairs_then_two_new_starts_then_it_is_dropped():
    author = Scripts(*[plan(), BROKEN, BROKEN, BROKEN] * 2, "No tags.", plan(), BROKEN, BROKEN)
    with pytest.raises(Refused, match="Dropped.*SyntaxError"):
        commission(BRIEF, author.dialogue)
    assert author.dialogue.steps == ["plan", "code", "code", "code"] * 2 + ["plan", "plan", "code", "code"]
    assert [n for n, prompt in enumerate(author.prompts) if "Start again" in prompt] == [4, 8]
    assert "no <hint> section" in author.prompts[9]


@pytest.mark.parametrize("reply", [verdict("accept or reject"), verdict("do not accept"), "I accept."])
def test_only_a_plain_accept_accepts(reply):
    assert "no clear verdict" in review_faults(reply)[0]
    assert review_faults("I end with <verdict> tags.\n" + verdict("**Accept**")) == []


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("what does the trail", "where does the trail", "method task"),
        ("0.5 if calls", "0.25 if calls", "method grade"),
        ("box: str)", "box: str, gently: bool = True)", "parameters"),
    ],
)
def test_a_revision_keeps_task_interface_and_reward(old, new, named):
    [finding] = checks.kept(trail(), trail().replace(old, new))
    assert named in finding.message
    assert checks.kept(trail(), trail(hint=SHARPER, longest=5).replace("-> float:", "-> float:  # the same")) == []


def test_a_counter_move_may_be_repaired_but_a_rejection_is_final():
    author = Scripts(fenced(trail(room="9")), fenced(trail(hint=SHARPER)), verdict("reject", "It tells all."))
    with pytest.raises(Refused, match="It tells all."):
        revise(BRIEF, author.dialogue, trail(), "Wins")
    assert "must not change the method task" in author.prompts[1]


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [
        ("hint_given", HINT, " "),
        ("hint_hidden", '" lead to?"', '" lead to? " + HINT'),
        ("hint_hidden", "Shows what a box holds.", HINT.upper()),
        ("hint_hidden", "        rest =", '        if box == "help":\n            return HINT\n        rest ='),
        ("fixed_script", "rng.choice(THINGS)", '"drum"'),
        ("silence", "answer == self.thing", 'answer in (self.thing, "")'),
        ("solvable", 'return found["thing"]', 'return "drum"'),
    ],
)
def test_inspection_refuses(check, old, new):
    assert old in trail()
    assert check in [f.check for f in checks.inspect(trail().replace(old, new), LIMITS) if f.severity == "error"]


def test_checks_about_training_are_passed_over():
    assert "no_lookups" in [f.check for f in inspection.inspect(trail(), LIMITS) if f.severity == "error"]
    assert checks.inspect(trail(), LIMITS) == []


def test_evidence_is_anonymous_and_shows_three_different_pairs():
    wins = {("Orion", seed): (False, False) for seed in range(1, 5)} | {("Vega-2", 1): (False, True)}
    wins["Vega-2", 2] = (True, True)

    def episode(solver, seed, hinted):
        won = wins[solver, seed][hinted]
        return Episode(key="", task="Go.", turns=[Turn(text=f"I am {solver.upper()}.")], ending="answered", reward=won)

    shown = evidence("lane", wins, episode, ["Orion", "Vega-2"])
    assert "orion" not in shown.lower() and "vega" not in shown.lower()
    assert "0 of 4 without the hint, 0 of 4 with it" in shown and "1 of 2 without the hint, 2 of 2 with it" in shown
    assert sorted(pair.count("reward 1") for pair in shown.split("<pair")[1:]) == [0, 1, 2]


@pytest.mark.parametrize(
    "source",
    [
        COUNTDOWN,
        COUNTDOWN.replace("class Countdown", "class Environment"),
        COUNTDOWN.replace(", self.turns == 0, {}", " or self.turns == 0").replace('away.", {}', 'away."'),
    ],
)
def test_reset_and_step_are_played_through_one_tool(source):
    module = load(source)

    def play(*actions):
        calls = [Call(name="act", arguments={"action": str(action)}) for action in actions]
        return play_one(assignments(module, [7])[0], Scripted(lambda _: recite(calls)), LIMITS)

    number = int(play().task.split()[1])
    won, lost = play("x", 1, number - 1), play(1, 1, 1, number - 3)
    assert [tool.name for tool in module.tools] == ["act"]
    assert (won.ending, won.reward, won.calls[0].failed, won.calls[2].output) == ("done", 1, True, "0 left.")
    assert (lost.ending, lost.reward, len(lost.calls)) == ("done", 0, 3)


def test_reset_and_step_need_solve_to_train_but_not_to_duel():
    assert [(f.check, f.severity) for f in checks.inspect(COUNTDOWN, LIMITS)] == [("solvable", "warning")]
    assert checks.inspect(COUNTDOWN.replace("HINT", "TIP"), LIMITS)[0].check == "hint_given"
    assert "has no solve" in inspection.inspect(COUNTDOWN)[0].message
    assert checks.inspect(COUNTDOWN + SOLVE, LIMITS) == []
    peeking = SOLVE.replace("    call(", "    Countdown()\n    call(")
    assert "'Countdown' is not defined" in checks.inspect(COUNTDOWN + peeking, LIMITS)[0].message
