"""The kinds of stage, and one typed result for each kind.

A stage is stored as a name and a JSON object. Only this module reads either: `kind_of` tells the kind from the name,
and a result's `of` and `store` convert the object.
"""

from enum import Enum
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel

from builder.store.tables import Stage
from students.inspection.findings import Finding, Severity

PREFLIGHT, SCREEN, METHOD = "preflight", "leak screen", "method"
AUTHORING, TRAINABILITY, GENERAL = "authoring", "trainability", "general check"
PLAY, REPLAY = "play", "replay"  # a duel's rounds
LADDER, SUMMARY = "contest", "calibration summary"  # in the lane of each environment that a calibration tests
_DEMONSTRATIONS = "demonstrations"
_HELD_OUT, _GOLDEN, _SAMPLED, _REVIEW = "held-out ", "golden ", "sampled ", "review of seed "  # these begin a name


class StageKind(Enum):
    """What a stage does. Each value is the name under which it is stored, or the beginning of that name."""

    PREFLIGHT = PREFLIGHT
    SCREEN = SCREEN
    METHOD = METHOD
    AUTHORING = AUTHORING
    TRAINABILITY = TRAINABILITY
    TRAINING = ""  # each phase of a method has a name of its own
    HELD_OUT = _HELD_OUT
    GENERAL = GENERAL
    GOLDEN = _GOLDEN
    SAMPLED = _SAMPLED  # several tries at each golden question
    DEMONSTRATIONS = _DEMONSTRATIONS
    PLAY = PLAY
    REPLAY = REPLAY
    REVIEW = _REVIEW
    LADDER = LADDER
    SUMMARY = SUMMARY


_BY_NAME = {kind.value: kind for kind in StageKind}
_BY_PREFIX = (StageKind.HELD_OUT, StageKind.GOLDEN, StageKind.SAMPLED, StageKind.REVIEW)


def kind_of(name: str) -> StageKind:
    return _BY_NAME.get(name) or next((k for k in _BY_PREFIX if name.startswith(k.value)), StageKind.TRAINING)


def of_kind(stages: list[Stage], *kinds: StageKind) -> list[Stage]:
    return [stage for stage in stages if kind_of(stage.name) in kinds]


def held_out_stage(environment: str, after: str | None = None) -> str:
    """The name of play on an environment's held-out seeds, by the baseline or `after` a training stage."""
    return f"{_HELD_OUT}after {after}" if after else f"{_HELD_OUT}on {environment}"


def golden_stage(label: str) -> str:
    return f"{_GOLDEN}{label}"


def _sampled_stage(label: str) -> str:
    return f"{_SAMPLED}{label}"


def review_stage(seed: int | str) -> str:
    return f"{_REVIEW}{seed}"


class Check(BaseModel):
    """One line of a preflight."""

    name: str
    status: Literal["ok", "warning", "error"]  # an error stops a run before it starts
    message: str


class Machine(BaseModel):
    """What a worker found out about the student and the hardware."""

    device: str = "cpu"
    device_memory: float | None = None  # bytes free on a GPU
    parameters: int = 0
    memory_needed: float = 1.0  # by one worker, in bytes
    download: float = 0.0  # bytes still to fetch
    context: int | None = None
    call_format: str
    revision: str = ""  # of the student's files
    memory_least: float | None = None  # on a GPU: with less, it cannot start
    slow_path: str | None = None  # why the student runs without the packed products, if it does


class Result(BaseModel):
    """What any stage stores. Each field has a default, which is its value until the stage gives it one."""

    kinds: ClassVar[tuple[StageKind, ...]] = tuple(StageKind)

    reused_from: str | None = None  # the run that did the work
    retry: bool = False  # its error is ours or a server's, so it is no result, and a resume tries it again

    @classmethod
    def of(cls, stage: Stage | None) -> Self:
        if stage:
            cls._require_kind(stage)
        return cls.model_validate(stage.result if stage else {})

    def store(self, stage: Stage) -> Stage:
        """Put this result in the stage's row, which the caller saves."""
        self._require_kind(stage)
        stage.result = self._as_stored()
        return stage

    def _as_stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=self.model_fields_set)

    @classmethod
    def _require_kind(cls, stage: Stage) -> None:
        if kind_of(stage.name) not in cls.kinds:
            raise TypeError(f"The stage {stage.name!r} has no result of type {cls.__name__}.")


class PreflightResult(Result):
    kinds = (StageKind.PREFLIGHT,)

    checks: list[Check] = []
    machine: Machine | None = None  # this and the next three are a contest's, and those are keyed by benchmark
    transfer: dict[str, Literal["near", "far"]] = {}
    detectable: dict[str, float] = {}
    looks: dict[str, list[int]] = {}  # after how many questions it could stop, where those were fixed beforehand
    room: int = 1  # how many of a duel's local solvers fit in memory at once
    revisions: dict[str, str] = {}  # of a duel's local solvers' files, by solver


class Leak(Finding):
    check: str = "leak"
    severity: Severity = "error"


class ScreenResult(Result):
    kinds = (StageKind.SCREEN,)

    findings: list[Leak] = []


class MethodResult(Result):
    kinds = (StageKind.METHOD,)

    method: str | None = None
    # The rest was measured as the run began. None where the user set it, or where it does not apply.
    success: float | None = None  # the share of the authors' tasks that the untrained student solved
    budget: int | None = None
    warm_start_share: float | None = None
    rates: dict[str, float] = {}  # by phase
    max_turn_tokens: int | None = None
    max_idle_calls: int | None = None
    environments: list[str] = []  # those that it was measured on
    episode_tokens: int | None = None  # what one of their episodes costs a budget. This and the next time the run
    workers: int | None = None


class Draft(BaseModel):
    """One of several drafts that passed inspection, with what the choice between them went by."""

    step: str
    findings: int
    ready_for_grpo: bool
    reward: float
    flat_groups: float
    hint_lift: float


class _DemonstrationsResult(Result):
    kinds = (StageKind.DEMONSTRATIONS,)

    text: str = ""  # the user's file, as it was when the run began


class AuthoringResult(Result):
    kinds = (StageKind.AUTHORING,)

    source: str | None = None  # the accepted module
    findings: list[Finding] = []
    overridden: list[str] = []  # the checks whose errors the user accepted
    design: str | None = None  # from a duel author's plan
    steps: list[str] = []  # of a duel's dialogue, so far
    awaiting: bool = False  # a pasted reply
    lane: str | None = None  # where the awaited attempt is stored, if not in the stage's own lane
    drafts: list[Draft] = []
    chosen: str | None = None  # the step that wrote the accepted draft, if there were several


class TrainabilityResult(Result):
    kinds = (StageKind.TRAINABILITY,)

    reward: float = 0.0
    flat_groups: float = 1.0
    hint_lift: float = 0.0
    ready_for_grpo: bool = False
    findings: list[Finding] = []


class TrainingResult(Result):
    kinds = (StageKind.TRAINING,)

    tokens: int = 0
    steps: int = 0
    episodes: int = 0
    flat_groups: float | None = None
    had_gradient: bool = False
    drift: float | None = None  # from the untrained model, in nats a token
    taken_back: int = 0  # steps that moved the student too far
    source_hash: str | None = None  # of the module that it trained on


class PlayResult(Result):
    kinds = (
        StageKind.HELD_OUT,
        StageKind.GENERAL,
        StageKind.GOLDEN,
        StageKind.SAMPLED,
        StageKind.PLAY,
        StageKind.REPLAY,
    )

    adapter_effect: float | None = None
    reference: Literal["scripted", "hosted"] | None = None
    failed: int | None = None  # episodes that got no score. None if they were not counted


class ReviewResult(Result):
    kinds = (StageKind.REVIEW,)

    decision: Literal["kept", "excluded"] | None = None


class ChildRun(Result):
    kinds = (StageKind.LADDER,)

    run: str | None = None  # the contest in which the copies meet


class SummaryResult(Result):
    """What other contests' reports quote of a calibration."""

    kinds = (StageKind.SUMMARY,)

    run: str = ""
    golden: str = ""
    pairs: int = 0
    right: float = 0.0
    false_wins: float | None = None


RESULTS: dict[StageKind, type[Result]] = {kind: result for result in Result.__subclasses__() for kind in result.kinds}


def result_of(stage: Stage) -> Result:
    return RESULTS[kind_of(stage.name)].of(stage)


def is_done(stage: Stage | None) -> bool:
    """Whether the stage has ended, and was neither refused nor failed."""
    return bool(stage and stage.finished and not stage.error)
