"""One typed result for each kind of stage. Only this module reads or writes the JSON in which a result is stored."""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel

from builder.store.keys import StageKind
from builder.store.tables import Stage
from students.inspection.findings import Finding, Severity, errors


def of_kind(stages: list[Stage], *kinds: StageKind) -> list[Stage]:
    return [stage for stage in stages if stage.kind in kinds]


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
    host_memory_needed: float | None = None  # by one worker, where several can share a GPU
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
        stage.result = self.as_stored()
        return stage

    def as_stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=self.model_fields_set)

    @classmethod
    def _require_kind(cls, stage: Stage) -> None:
        if stage.kind not in cls.kinds:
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


class DemonstrationsResult(Result):
    kinds = (StageKind.DEMONSTRATIONS,)

    text: str = ""  # the user's file, as it was when the run began


class AuthoringResult(Result):
    kinds = (StageKind.AUTHORING,)

    source: str | None = None  # the accepted module
    findings: list[Finding] = []
    design: str | None = None  # from a duel author's plan
    steps: list[str] = []  # of a duel's dialogue, so far
    awaiting: bool = False  # a pasted reply
    drafts: list[Draft] = []
    chosen: str | None = None  # the step that wrote the accepted draft, if there were several

    @property
    def failed_checks(self) -> list[str]:
        """The checks that found an error. In an accepted module, these were overridden."""
        return sorted({finding.check for finding in errors(self.findings)})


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
    failed: int = 0  # episodes that got no score


class ReviewResult(Result):
    kinds = (StageKind.REVIEW,)

    decision: Literal["kept", "excluded"] | None = None


class ChildRun(Result):
    kinds = (StageKind.CHILD,)

    run: str | None = None


class SummaryResult(Result):
    """What other contests' reports quote of a calibration."""

    kinds = (StageKind.SUMMARY,)

    run: str = ""
    golden: str = ""
    pairs: int = 0
    right: float = 0.0
    false_wins: float | None = None


RESULTS: dict[str, type[Result]] = {kind: result for result in Result.__subclasses__() for kind in result.kinds}


def result_of(stage: Stage) -> Result:
    return RESULTS[stage.kind].of(stage)


def is_done(stage: Stage | None) -> bool:
    """Whether the stage has ended, and was neither refused nor failed."""
    return bool(stage and stage.finished and not stage.error)
