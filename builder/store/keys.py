"""What identifies a stage. The names that people read are made from a key, and never parsed back into one."""

from dataclasses import dataclass, field
from enum import StrEnum

BASELINE = "baseline"  # the lane of the untrained student, which plays every golden item of a run


class StageKind(StrEnum):
    """What a stage does. Where a lane has only one stage of a kind, the value is also that stage's name."""

    PREFLIGHT = "preflight"
    SCREEN = "leak screen"
    METHOD = "method"
    DEMONSTRATIONS = "demonstrations"
    AUTHORING = "authoring"
    TRAINABILITY = "trainability"
    TRAINING = "training"
    HELD_OUT = "held-out"
    GENERAL = "general check"
    GOLDEN = "golden"
    SAMPLED = "sampled"  # several tries at each golden question
    PLAY = "play"  # this and the next two are a duel's
    REPLAY = "replay"
    REVIEW = "review"
    CHILD = "contest"  # one of the contests of a study or a calibration
    SUMMARY = "calibration summary"


@dataclass(frozen=True)
class Lane:
    """Whose stages these are: the run's own, an environment's, a student's or a reference's.

    Its name shows only what tells it from the run's other lanes, so it may change when a run grows. The rest does not.
    """

    author: str  # or the name of a control, a curriculum, a reference or a solver
    draw: int = 0  # which of the author's environments
    seed: int | None = None  # of a student's training
    without: "Lane | None" = None  # the environment that a curriculum leaves out
    domain: str = ""  # this and the next are a duel's
    revision: bool = False
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.author)


@dataclass(frozen=True)
class StageKey:
    lane: Lane
    kind: StageKind
    phase: str = ""  # of training, or the one after which a student plays its held-out seeds
    golden: str = ""  # the benchmark's label
    on: Lane | None = None  # the environment whose held-out seeds the baseline plays
    seed: int | None = None  # that is under review

    @property
    def name(self) -> str:
        match self.kind:
            case StageKind.TRAINING:
                return self.phase
            case StageKind.HELD_OUT:
                return held_out_stage(self.on.name if self.on else "", self.phase)
            case StageKind.GOLDEN:
                return golden_stage(self.golden)
            case StageKind.SAMPLED:
                return sampled_stage(self.golden)
            case StageKind.REVIEW:
                return f"review of seed {self.seed}"
        return self.kind.value


def held_out_stage(environment: str, after: str | None = None) -> str:
    """The name of play on an environment's held-out seeds, by the baseline or `after` a phase of training."""
    return f"held-out after {after}" if after else f"held-out on {environment}"


def golden_stage(label: str) -> str:
    return f"golden {label}"


def sampled_stage(label: str) -> str:
    return f"sampled {label}"


def step_lane(environment: str, step: str) -> str:
    """The name under which one step of an environment's dialogue keeps its attempts."""
    return f"{environment} · {step}" if step else environment
