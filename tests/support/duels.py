"""Stand-in models that write, review and play duel environments, each in a way that is known beforehand."""

import json
import re

from builder.duel.settings import Duel
from tests.support.endpoint import says
from tests.support.modules import fenced

HINT = "Every note names the next box, so keep opening boxes until one holds a thing."
SHARPER = "Do not stop at a note. Open the box that it names, again and again."
SECRET = "The chain is never longer than the budget"

TRAIL = '''
import random
import re

TOOLS = ["open_box"]
HINT = "{hint}"
THINGS = ["apple", "boot", "candle", "drum", "easel", "flute", "globe", "hammer", "kettle", "lamp", "mirror", "rope"]


class Environment:
    def __init__(self, seed: int):
        rng = random.Random(seed)
        self.trail = ["B" + str(n) for n in rng.sample(range(100, 1000), rng.randint(1, {longest}))]
        self.thing = rng.choice(THINGS)

    def task(self) -> str:
        return "In room {room}, what does the trail from " + self.trail[0] + " lead to?"

    def open_box(self, box: str) -> dict:
        """Shows what a box holds."""
        rest = self.trail[self.trail.index(box) + 1 :]
        return {{"note": rest[0]}} if rest else {{"thing": self.thing}}

    def grade(self, calls: list[dict], answer: str) -> float:
        return 1.0 if answer == self.thing else 0.5 if calls else 0.0


def solve(task: str, call) -> str:
    found = {{"note": re.findall(r"B\\d+", task)[0]}}
    while "note" in found:
        found = call("open_box", {{"box": found["note"]}})
    return found["thing"]
'''

COUNTDOWN = """
import random

HINT = "Take away the whole number that you are shown, in a single move."


class Countdown:
    def __init__(self, turns: int = 3):
        self.turns = turns

    def reset(self, seed=None):
        self.left = random.Random(seed).randint(10, 9999)
        return "Bring " + str(self.left) + " to zero. Each action is a number to take away.", {}

    def step(self, action):
        self.left -= int(action)
        self.turns -= 1
        return str(self.left) + " left.", 1.0 if self.left == 0 else 0.0, self.left == 0, self.turns == 0, {}
"""


def trail(room="1", hint=HINT, longest=2):
    return TRAIL.format(room=room, hint=hint, longest=longest)


def plan(design="A trail of boxes."):
    return f"<plan>{design}</plan>\n<hint>{HINT}</hint>\n<feasibility>{SECRET}.</feasibility>"


def verdict(word="accept", reasons="It keeps the rules."):
    return f"<reasons>{reasons}</reasons>\n<verdict>{word}</verdict>"


def step_of(request):
    """`play`, or the step of authoring that a request asks for."""
    marks = {"review": "You are a reviewer", "counter": "You may revise", "code": "Write the env", "plan": "Plan one"}
    return next((step for step, mark in marks.items() if mark in request["messages"][0]["content"]), "play")


def models(wins, longest=2):
    """Model `mN` writes room N, and sharpens its hint when it revises. All follow the trail to its end, and answer
    rightly if `wins(solver's number, room, task, hint or None)`."""

    def respond(request):
        number, messages = int(request["model"][1:]), request["messages"]
        if (step := step_of(request)) != "play":
            replies = {
                "plan": plan(f"A trail of boxes in {'oak' if number % 2 else 'tin'} room {number}."),
                "code": fenced(trail(number, HINT, longest)),
                "review": verdict(),
                "counter": fenced(trail(number, SHARPER, longest)),
            }
            return says(replies[step])
        if not (asked := re.search(r"room (\d+).*(B\d+)", messages[-1 if len(messages) < 2 else 1]["content"])):
            return says("OK", ("get_weather", '{"city": "Oslo"}'))
        found = json.loads(messages[-1]["content"]) if len(messages) > 2 else {"note": asked[2]}
        if "note" in found:
            return says("", ("open_box", json.dumps({"box": found["note"]})))
        hint = messages[0]["content"].partition("Hint: ")[2] or None
        return says(found["thing"] if wins(number, int(asked[1]), messages[1]["content"], hint) else "<b>No idea</b>")

    return respond


def ladder(solver, room, task, hint):
    """A model wins the rooms below its own number. The first hint adds its own room, and the sharper one all."""
    return solver + {None: 0, HINT: 1, SHARPER: 99}[hint] > room


def settings(url, count=2, endpoint=None, **changes):
    authors = [
        {"kind": "endpoint", "name": f"model-{n}", "model": f"m{n}", "base_url": url} | (endpoint or {})
        for n in range(1, count + 1)
    ]
    return {"authors": authors, "domains": ["planning"], "seeds": 2} | changes


def duel(url, count=2, endpoint=None, **changes):
    return Duel.model_validate(settings(url, count, endpoint, **changes))
