"""GRPO with no warm start, on the default student. Run: python -m tests.benchmarks.grpo_alone"""

import tempfile
from pathlib import Path

from blocks.kinds import DEFAULT_STUDENT
from golden.statistics import compare
from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_weights
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.training import grpo

DOORS = """
import random

TOOLS = ["open_left", "open_right"]
HINT = "Open the door that the task names."
SIGNS = {"left": "open_left", "right": "open_right"}


class Environment:
    def __init__(self, seed: int):
        rng = random.Random(seed)
        self.side = rng.choice(list(SIGNS))
        self.room = rng.randint(100, 999)

    def task(self) -> str:
        return "You are in room " + str(self.room) + ". Open the " + self.side + " door."

    def open_left(self) -> dict:
        return {"opened": "left"}

    def open_right(self) -> dict:
        return {"opened": "right"}

    def grade(self, calls: list[dict], answer: str) -> float:
        return float(len(calls) > 0 and calls[0]["name"] == SIGNS[self.side])


def solve(task: str, call) -> str:
    call(SIGNS[task.split()[-2]], {})
    return "Done."
"""
BUDGET, HELD_OUT = 12_000, 48
DECODING, LIMITS = Decoding(max_turn_tokens=8), Limits(max_calls=1)


def held_out(adapter=None):
    policy = LocalPolicy(load_weights(DEFAULT_STUDENT, DECODING, adapter), LIMITS)
    return {e.key: e.reward for e in play_all(assignments(load(DOORS), seeds("held out", HELD_OUT)), policy, LIMITS)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, recipe = Path(scratch, "adapter"), Recipe(grpo_rate=2e-4, group_size=8, layers=15)
        before = held_out()
        grpo(
            load_weights(DEFAULT_STUDENT, DECODING),
            load(DOORS),
            BUDGET,
            recipe,
            LIMITS,
            0,
            folder,
            lambda step: print(step.tokens, step.metrics, flush=True),
        )
        after = held_out(folder)
    print(f"held-out reward: {sum(before.values()) / HELD_OUT:.2f} before, {sum(after.values()) / HELD_OUT:.2f} after")
    print(compare([[after]], [[before]], dict.fromkeys(before, 1.0)))
