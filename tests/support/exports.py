"""An environment whose reward shows state, errors and the call limit, and four ways to play it."""

from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.export.session import seeds
from students.loop import play_one
from students.policies.scripted import Scripted, recite
from students.types import Call, Limits
from tests.support.modules import lockers

COUNTING = lockers(
    "        self.wanted = ",
    "        self.opened = 0\n        self.wanted = ",
    "locker: str) -> dict:",
    "locker: str, knocks: int = 0) -> dict:",
    'return {"holds": self.lockers[locker]}',
    'self.opened += 1\n        return {"holds": self.lockers[locker], "opened": self.opened}',
    "1.0 if looked and right else 0.0",
    '(0.6 * min(1, self.opened) + 0.4 * right) / (1 + len([c for c in calls if "error" in c["output"]]))',
)
LIMITS = Limits(max_calls=6)
[SEED] = seeds(1, "test")


def episodes(*, unknown_tool=True, text_for_number="2"):
    """As played here: the reference, one with bad calls, a right answer with no call, and one past the call limit."""
    module = load(COUNTING)
    [assignment] = assignments(module, [SEED])
    reference = play_one(assignment, solver(module), LIMITS)
    [good] = reference.calls
    wrong = [{"locker": "L0"}, good.arguments | {"knocks": text_for_number}, good.arguments | {"force": True}]
    bad = [Call(name=good.name, arguments=arguments) for arguments in wrong] + [Call(name="pick_lock")] * unknown_tool
    scripts = [[good], [*bad, good], [], [good] * (LIMITS.max_calls + 1)]
    return [
        (
            calls,
            reference.answer,
            play_one(assignment, Scripted(lambda _, c=calls: recite(c, reference.answer)), LIMITS),
        )
        for calls in scripts
    ]
