"""Who takes part in a contest, and what its lanes are called.

The contest's own lane has the leak screen, the preflight and the method. An environment's has authoring, the leak
screen and trainability. A student's has its training and its play.
"""

from collections import Counter
from dataclasses import dataclass

from blocks.settings import Train
from builder.contest import _DEMONSTRATIONS, PLACEBO, POSITIVE, SHUFFLED, Contest
from builder.engine.adapters import adapter_folder as adapter_folder
from builder.engine.stages import AUTHORING as AUTHORING
from builder.engine.stages import METHOD as METHOD
from builder.engine.stages import PREFLIGHT as PREFLIGHT
from builder.engine.stages import SCREEN as SCREEN
from builder.engine.stages import TRAINABILITY as TRAINABILITY
from builder.engine.stages import StageKind, of_kind
from builder.engine.stages import golden_stage as golden_stage
from builder.engine.stages import held_out_stage as held_out_stage
from builder.store.tables import Stage
from students.training import methods

WARM_START, GRPO = methods.WARM_START.name, methods.GRPO.name
TRAINING_STAGES = {name: tuple(phase.name for phase in method.phases) for name, method in methods.METHODS.items()}


@dataclass(frozen=True)
class Entry:
    """An environment. Its name is its lane."""

    name: str
    author: str | None  # None for a control
    draw: int = 0


@dataclass(frozen=True)
class Student:
    """A trained student. Its name is its lane, which is its environment's when there is one seed."""

    name: str
    arm: str  # its author, or the name of its control
    environment: str
    seed: int

    @property
    def is_control(self) -> bool:
        return self.arm in (PLACEBO, POSITIVE, SHUFFLED, _DEMONSTRATIONS)


def entries(contest: Contest) -> list[Entry]:
    authored = [
        Entry(contest._environment_name(author.name, draw), author.name, draw)
        for author in contest.authors
        for draw in range(contest.environments)
    ]
    controls = ((PLACEBO, contest.controls.placebo), (POSITIVE, contest.controls.positive))
    return authored + [Entry(name, None) for name, wanted in controls if wanted and not contest.draft_only]


def students(contest: Contest, accepted: list[str]) -> list[Student]:
    """The students that these accepted environments give. Shuffled rewards use the first authored one."""
    arms = [
        (entry.name, entry.author or entry.name, entry.name) for entry in entries(contest) if entry.name in accepted
    ]
    if contest.controls.shuffled_rewards and arms and arms[0][1] not in (PLACEBO, POSITIVE):
        arms.append((SHUFFLED, SHUFFLED, arms[0][2]))
    arms += [(name, name, name) for name in _mixtures(contest, accepted)]
    arms += [(_DEMONSTRATIONS,) * 3] if contest.demonstrations else []
    return [
        Student(name + f" (seed {seed})" * (len(contest.seeds) > 1), arm, environment, seed)
        for name, arm, environment in arms
        for seed in contest.seeds
    ]


def token_budget(train: Train, stages: list[Stage]) -> int | None:
    """Return each student's budget: the Train block's, or else the measured one, or None before training is planned."""
    planned = Counter[str]()
    for stage in of_kind(stages, StageKind.TRAINING):
        planned[stage.lane] += stage.total
    return train.budget or max(planned.values(), default=None)


def _mixtures(contest: Contest, accepted: list[str]) -> dict[str, dict[str, float]]:
    """The weight of each accepted environment in each curriculum, and in each of its leave-one-out copies, by name."""
    mixtures = {}
    for curriculum in contest.curricula:
        own = curriculum.environments or {e.name: 1.0 for e in entries(contest) if e.author == curriculum.author}
        if weights := {name: weight for name, weight in own.items() if name in accepted}:
            mixtures[curriculum.name] = weights
        for left in weights if curriculum.leave_one_out and len(weights) > 1 else ():
            mixtures[_without(curriculum.name, left)] = {name: w for name, w in weights.items() if name != left}
    return mixtures


def _without(curriculum: str, environment: str) -> str:
    return f"{curriculum}, without {environment}"


def _prompts_expected(contest: Contest, author: str) -> int:
    """Return the most prompts that the author can be sent for one environment."""
    bench = contest.workbench
    return contest.drafts * (bench.rounds if bench and bench.serves(author) else contest.repairs + 1)
