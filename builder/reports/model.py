"""A run's results, as the command line prints them and the app shows them. Scores are fractions."""

from typing import Literal

from pydantic import BaseModel

from builder.contest.contrasts import Contrast
from builder.engine.stages import MethodResult
from builder.reports import page
from builder.reports.document import Document, Presentable, Sheet
from golden.statistics import ALPHA, Comparison, Verdict
from students.diagnosis import Diagnosis, Mistake, TaskKind

Interval = tuple[float, float]
Outcome = Literal["transferred", "learnt_nothing", "no_transfer", "format_only", "too_few_questions"]


class Explanation(BaseModel):
    outcome: Outcome
    text: str


class Measured(BaseModel):
    """A further measure that a benchmark reports beside its score."""

    value: float
    against_baseline: Comparison | None


class Row(BaseModel):
    """One player on one benchmark. `gain`, `interval` and `verdict` are against the baseline."""

    golden: str
    student: str
    kind: Literal["baseline", "student", "control", "scripted", "hosted"]
    author: str | None = None
    arm: str | None = None  # of a trained student: its author, its curriculum or its control
    environment: str | None = None
    seed: int | None = None
    score: float
    score_interval: Interval
    gain: float
    interval: Interval
    level: float = 1 - ALPHA  # of that interval
    verdict: Verdict
    measures: dict[str, Measured] = {}
    questions: int
    failed: int = 0  # episodes lost to our own failures. `score` is the mean of the others
    cut_short: int = 0  # episodes that a limit on calls or tokens ended. They are graded as they stand
    bounds: Interval | None = None  # the score if all of those had earned 0, and if all had earned 1
    withheld: bool = False  # failed episodes could change the verdict, so it stands as inconclusive
    ranked: bool = True  # False if this row's failed episodes could change its place
    adapter_effect: float | None = None
    explanation: Explanation | None = None


class Learning(BaseModel):
    """A student's mean reward on its own environment's held-out seeds. The verdict is on its final adapter."""

    student: str
    environment: str
    seeds: int
    baseline: float
    after_warm_start: float | None
    after_grpo: float | None
    gain: float
    interval: Interval
    level: float = 1 - ALPHA
    verdict: Verdict
    flat_groups: float | None  # the share of the reward phase's groups that had nothing to teach
    tokens: int
    episodes: int
    after: dict[str, float] = {}  # the mean reward after each phase of training, by the phase's name
    failed: int = 0  # of its final adapter's episodes
    withheld: bool = False
    reward_phase: str | None = None  # the phase that learnt from the reward, such as GRPO
    after_reward_phase: float | None = None
    over_warm_start: Comparison | None = None  # what that phase added to the warm start that it began from


class Harm(BaseModel):
    """What one arm's training did to the student's general skill. The verdict is on the general check."""

    arm: str
    drift: float | None  # from the untrained model, in nats a token, averaged over its students
    taken_back: int  # steps, of all its students
    baseline: float
    score: float
    gain: float
    interval: Interval
    level: float
    verdict: Verdict
    withheld: bool


class Advice(BaseModel):
    """What more would probably settle an inconclusive verdict. All three counts are 0 if nothing within reach would."""

    golden: str
    text: str
    questions: int = 0
    seeds: int = 0
    environments: int = 0
    seconds: float | None = None
    cost: float = 0.0


class Failure(BaseModel):
    author: str | None
    lane: str
    reason: str
    retry: bool = False  # it is ours or a server's, and a resume tries it again


class Remark(BaseModel):
    """A finding on an environment that was trained on."""

    environment: str
    check: str
    severity: str
    message: str
    overridden: bool = False


class Diagnosed(BaseModel):
    """What to change in one environment."""

    environment: str
    own: Diagnosis  # from the module and its own episodes, so its author may see it
    golden: dict[str, list[Mistake]] = {}  # its students' mistakes by benchmark, which only the user may see
    golden_tasks: dict[str, list[TaskKind]] = {}  # its students' scores by Task block, on benchmarks that name those
    without_items: list[str] = []  # the benchmarks whose questions were left out when the run was handed over


class Report(Presentable):
    run: str
    name: str
    status: str
    error: str | None
    spec_hash: str
    versions: dict[str, str]
    student: str
    method: str | None
    call_format: str | None
    tokens: int  # used at endpoints
    cost: float
    detectable: dict[str, float]  # by benchmark
    transfer: dict[str, Literal["near", "far"]]  # near, if the benchmark uses the project's tools
    leaderboard: list[Row]  # the baseline and the authors' students, best first within each benchmark
    references: list[Row]  # controls, hosted models and scripted policies
    learning: list[Learning]
    arms: list[Contrast]  # against the baseline, with the variation between environments and seeds
    comparisons: list[Contrast]  # authors against each other, corrected for their number
    failures: list[Failure]
    findings: list[Remark]
    conclusions: dict[str, str]  # one sentence by benchmark
    notes: list[str]
    over_placebo: list[Contrast] = []  # each author's students against the placebo's
    over_shuffled: list[Contrast] = []  # an environment's students against those that had its rewards shuffled
    phases: str | None = None  # a sentence on which phase of training produced the gain
    token_spread: str | None = None  # a sentence, if the students trained on tokens that differ by over 2%
    retry: bool = False  # whether a resume would try something that failed again
    calibration: str | None = None  # the latest run that calibrated these settings
    contributions: list[Contrast] = []  # each curriculum against itself without one environment
    advice: list[Advice] = []  # at most one for each benchmark
    curves: dict[str, dict[str, list[dict[str, float]]]] = {}  # the metrics of each step, by student and then phase
    answer: str | None = None  # who taught best on the first benchmark, how sure that is, and why
    harm: list[Harm] = []
    recipe: MethodResult | None = None  # what was measured as the run began
    environments: list[Contrast] = []  # against the baseline, where an author wrote several
    warnings: list[str] = []  # those of `notes` that could make the answer misleading
    diagnoses: list[Diagnosed] = []

    def document(self) -> Document:
        return page.document(self)

    def sheet(self) -> Sheet:
        return page.sheet(self.leaderboard + self.references)
