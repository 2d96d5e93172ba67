"""Who takes part in a contest, and what its lanes are called.

The contest's own lane has the leak screen, the preflight and the method. An environment's has authoring, the leak
screen and trainability. A student's has its training and its play.
"""

from collections import Counter
from dataclasses import dataclass, replace

from blocks.settings import Train
from builder.contest import DEMONSTRATIONS, PLACEBO, POSITIVE, SHUFFLED, Contest
from builder.engine.stages import of_kind
from builder.store.keys import Lane, StageKind
from builder.store.tables import Stage
from students.training import methods

WARM_START, GRPO = methods.WARM_START.name, methods.GRPO.name


@dataclass(frozen=True)
class Entry:
    """An environment."""

    name: str
    author: str | None  # None for a control
    draw: int = 0

    @property
    def lane(self) -> Lane:
        return Lane(self.author or self.name, self.draw, name=self.name)


@dataclass(frozen=True)
class Student:
    """A trained student. With one seed, it has its environment's name."""

    lane: Lane
    arm: str  # its author, or the name of its control or its curriculum
    environment: str
    seed: int

    @property
    def name(self) -> str:
        return self.lane.name

    @property
    def is_control(self) -> bool:
        return self.arm in (PLACEBO, POSITIVE, SHUFFLED, DEMONSTRATIONS)


def entries(contest: Contest) -> list[Entry]:
    authored = [
        Entry(contest.environment_name(author.name, draw), author.name, draw)
        for author in contest.authors
        for draw in range(contest.environments)
    ]
    controls = ((PLACEBO, contest.controls.placebo), (POSITIVE, contest.controls.positive))
    return authored + [Entry(name, None) for name, wanted in controls if wanted and not contest.draft_only]


def students(contest: Contest, accepted: list[str]) -> list[Student]:
    """The students that these accepted environments give. Shuffled rewards use the first authored one."""
    arms = [(entry.lane, entry.lane.author, entry.name) for entry in entries(contest) if entry.name in accepted]
    if contest.controls.shuffled_rewards and arms and arms[0][1] not in (PLACEBO, POSITIVE):
        arms.append((Lane(SHUFFLED), SHUFFLED, arms[0][2]))
    arms += [(lane, lane.name, lane.name) for lane in curricula(contest, accepted)]
    arms += [(Lane(DEMONSTRATIONS), DEMONSTRATIONS, DEMONSTRATIONS)] if contest.demonstrations else []
    several = len(contest.seeds) > 1
    return [
        Student(replace(lane, seed=seed, name=lane.name + f" (seed {seed})" * several), arm, environment, seed)
        for lane, arm, environment in arms
        for seed in contest.seeds
    ]


def token_budget(train: Train, stages: list[Stage]) -> int | None:
    """Return each student's budget: the Train block's, or else the measured one, or None before training is planned."""
    planned = Counter[str]()
    for stage in of_kind(stages, StageKind.TRAINING):
        planned[stage.lane] += stage.total
    return train.budget or max(planned.values(), default=None)


def curricula(contest: Contest, accepted: list[str]) -> dict[Lane, dict[Lane, float]]:
    """The weight of each accepted environment in each curriculum, and in each of its leave-one-out copies."""
    lanes, found = {entry.name: entry.lane for entry in entries(contest)}, {}
    for curriculum in contest.curricula:
        own = curriculum.environments or {e.name: 1.0 for e in entries(contest) if e.author == curriculum.author}
        if weights := {lanes[name]: weight for name, weight in own.items() if name in accepted}:
            found[Lane(curriculum.name)] = weights
        for left in weights if curriculum.leave_one_out and len(weights) > 1 else ():
            fewer = Lane(curriculum.name, without=left, name=without(curriculum.name, left.name))
            found[fewer] = {lane: weight for lane, weight in weights.items() if lane != left}
    return found


def mixtures(contest: Contest, accepted: list[str]) -> dict[str, dict[str, float]]:
    """The same as `curricula`, by name."""
    return {lane.name: {one.name: w for one, w in own.items()} for lane, own in curricula(contest, accepted).items()}


def without(curriculum: str, environment: str) -> str:
    return f"{curriculum}, without {environment}"


def prompts_expected(contest: Contest, author: str) -> int:
    """Return the most prompts that the author can be sent for one environment."""
    bench = contest.workbench
    return contest.drafts * (bench.rounds if bench and bench.serves(author) else contest.repairs + 1)
