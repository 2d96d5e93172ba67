"""A small sound environment, and a project that describes it."""

from blocks.operations import edit, insert, new_block
from blocks.project import Project

LOCKERS = '''
import random
import re

TOOLS = ["open_locker"]
HINT = "Open the locker that the task names, and say what is inside."
THINGS = ["apple", "boot", "candle", "drum", "easel", "flute", "globe", "hammer", "kettle", "lamp", "mirror", "rope"]


class Environment:
    def __init__(self, seed: int):
        rng = random.Random(seed)
        self.lockers = {"L" + str(n): rng.choice(THINGS) for n in rng.sample(range(10, 100), 4)}
        self.wanted = rng.choice(list(self.lockers))

    def task(self) -> str:
        return "What is in locker " + self.wanted + "?"

    def open_locker(self, locker: str) -> dict:
        """Shows what a locker holds."""
        return {"holds": self.lockers[locker]}

    def grade(self, calls: list[dict], answer: str) -> float:
        looked = any([c["arguments"] == {"locker": self.wanted} for c in calls])
        right = [thing for thing in THINGS if thing in answer] == [self.lockers[self.wanted]]
        return 1.0 if looked and right else 0.0


def solve(task: str, call) -> str:
    return call("open_locker", {"locker": re.findall(r"L\\d+", task)[0]})["holds"]
'''


def lockers(*changes):
    """The sound module with each `old, new` pair replaced."""
    source = LOCKERS
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def graded_by(expression):
    return lockers("1.0 if looked and right else 0.0", expression)


def fenced(source):
    return f"Here is the module.\n\n```python\n{source}```\n"


def lockers_project(question="Someone asks what a locker holds."):
    tool = new_block("tool")
    project = Project(name="Lockers", blocks=(new_block("environment"), tool, new_block("task"), new_block("train")))
    project = insert(project, new_block("input"), tool.id)
    words = {"tool": "open_locker", "input": "locker", "question": question, "good": "opens the locker first"}
    for block in list(project.root.walk()):
        for field, value in block.values.items():
            if not value:
                project = edit(project, block.id, field, words.get(block.kind, "Lockers"))
    return project
