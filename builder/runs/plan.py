"""Who takes part in a contest, and what its lanes and stages are called."""

from dataclasses import dataclass
from pathlib import Path

from blocks.files import digest
from builder.home import home
from builder.runs.contest import PLACEBO, POSITIVE, SHUFFLED, Contest
from students.training import methods

# Stages. The contest's lane has the first three, an environment's the next three, and a student's the rest.
PREFLIGHT, SCREEN, METHOD = "preflight", "leak screen", "method"
AUTHORING, TRAINABILITY = "authoring", "trainability"  # and SCREEN
WARM_START, GRPO = methods.WARM_START.name, methods.GRPO.name

TRAINING_STAGES = {name: tuple(phase.name for phase in phases) for name, phases in methods.METHODS.items()}


def held_out_stage(environment: str, after: str | None = None) -> str:
    """Play on an environment's held-out seeds, by the baseline or `after` a training stage."""
    return f"held-out after {after}" if after else f"held-out on {environment}"


def golden_stage(label: str) -> str:
    return f"golden {label}"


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
        return self.arm in (PLACEBO, POSITIVE, SHUFFLED)


def entries(contest: Contest) -> list[Entry]:
    authored = [
        Entry(author.name + f" #{draw + 1}" * (contest.environments > 1), author.name, draw)
        for author in contest.authors
        for draw in range(contest.environments)
    ]
    controls = ((PLACEBO, contest.controls.placebo), (POSITIVE, contest.controls.positive))
    return authored + [Entry(name, None) for name, wanted in controls if wanted]


def students(contest: Contest, accepted: list[str]) -> list[Student]:
    """For the accepted environments. Shuffled rewards use the first authored one."""
    arms = [
        (entry.name, entry.author or entry.name, entry.name) for entry in entries(contest) if entry.name in accepted
    ]
    if contest.controls.shuffled_rewards and arms and arms[0][1] not in (PLACEBO, POSITIVE):
        arms.append((SHUFFLED, SHUFFLED, arms[0][2]))
    return [
        Student(name + f" (seed {seed})" * (len(contest.seeds) > 1), arm, environment, seed)
        for name, arm, environment in arms
        for seed in contest.seeds
    ]


def adapter_folder(run_id: str, student: str, stage: str) -> Path:
    safe = "".join(c if c.isalnum() else "-" for c in student)
    return home("runs", run_id, "adapters", f"{safe}-{digest(student)[:6]}") / stage.lower().replace(" ", "-")
