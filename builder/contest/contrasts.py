"""Comparing a contest's arms. The run chooses its next look by these comparisons, and its report shows them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Literal

from pydantic import BaseModel

from builder.contest import CONTEST, PLACEBO, SHUFFLED, plan
from builder.contest.stored import StoredContest
from builder.engine.stages import AuthoringResult, PlayResult, PreflightResult, is_done, of_kind
from builder.store import episodes
from builder.store.keys import BASELINE, StageKind, golden_stage
from builder.store.tables import Stage
from golden.statistics import (
    ALPHA,
    LOOK_SHARES,
    Comparison,
    Rewards,
    Verdict,
    compare_despite_failures,
    filled,
    look_factor,
    variance_components,
)

ENVIRONMENTS_TO_JUDGE_AN_AUTHOR = 3

Scored = Mapping[str, float | None]  # one player's scores by question, with None for an episode that failed
Arm = Sequence[Sequence[Scored]]  # environments, each with a student for each seed


class Contrast(BaseModel):
    """All the students of one author, control or environment, against the baseline or another's."""

    golden: str
    first: str
    second: str
    about: Literal["authors", "students"]  # "authors" only with three or more environments each
    gain: float
    interval: tuple[float, float]
    level: float = 1 - ALPHA  # of that interval by itself
    verdict: Verdict
    withheld: bool = False
    one_seed: bool = False  # an arm has one student, so the gap may be the luck of training, and gets no verdict


class OpenQuestion(BaseModel):
    """An inconclusive verdict, with what its interval is made of."""

    contrast: Contrast
    questions: int
    parts: list[tuple[float, float]]  # variances and their degrees of freedom: the questions', then training's
    comparisons: int  # among which its confidence is shared


class Contrasts:
    """The comparisons that a contest's finished stages allow. A `suite` is the name of a stage of play."""

    def __init__(self, contest: StoredContest, stages: list[Stage]) -> None:
        self._contest, done = contest, [stage for stage in stages if is_done(stage)]
        self._stages = {(stage.lane, stage.name): stage for stage in done}
        play = of_kind(done, *PlayResult.kinds)
        outcomes = zip(play, episodes.outcomes_of(play), strict=True)
        self._played = {(stage.lane, stage.name): _counted(contest, stage, own) for stage, own in outcomes}
        self.scored, self._weights = cache(self._read_scores), cache(self._read_weights)
        self._arms = cache(self._group_arms)
        looks = PreflightResult.of(self._stages.get((CONTEST, StageKind.PREFLIGHT))).looks
        self._looks: dict[str, float] = {golden_stage(label): len(sizes) for label, sizes in looks.items()}
        self._grown: float = look_factor(contest.grown.look) * contest.grown.earlier_looks if contest.grown else 1
        for golden in contest.golden if contest.looks else ():
            self._looks[golden_stage(golden.label)] = 1 / LOOK_SHARES[contest.look - 1]
        self._sources = {s.lane: AuthoringResult.of(s).source for s in of_kind(done, StageKind.AUTHORING)}
        self.students = plan.students(contest, [stage.lane for stage in of_kind(done, StageKind.SCREEN)])

    def arms(self, golden: str) -> list[Contrast]:
        """Compare each author's, curriculum's and control's students with the baseline."""
        return self._against_baseline(golden, self._arms(golden_stage(golden)))

    def environments(self, golden: str) -> list[Contrast]:
        """Compare with the baseline the students of each environment that is only a part of its arm."""
        parts = self._by_environment(
            golden, [student for student in self.students if student.environment != student.arm]
        )
        return self._against_baseline(golden, parts)

    def comparisons(self, golden: str) -> list[Contrast]:
        """Compare the authors with each other. The intervals hold together."""
        arms = self._judged(golden)
        pairs = list(combinations([author.name for author in self._contest.authors if author.name in arms], 2))
        return [self._rivalry(golden, arms, a, b, len(pairs)) for a, b in pairs]

    def over_placebo(self, golden: str) -> list[Contrast]:
        arms = self._judged(golden)
        names = [author.name for author in self._contest.authors if author.name in arms and PLACEBO in arms]
        return [self._rivalry(golden, arms, name, PLACEBO) for name in names]

    def over_shuffled(self, golden: str) -> list[Contrast]:
        """Compare an environment's students with those that had its rewards shuffled. The gap is the reward's."""
        if SHUFFLED not in (arms := self._judged(golden)):
            return []
        used = {student.environment for student in self.students if student.arm == SHUFFLED}
        own = self._by_environment(golden, [student for student in self.students if student.environment in used])
        return [self._rivalry(golden, arms | own, name, SHUFFLED) for name in own]

    def contributions(self, golden: str) -> list[Contrast]:
        """Compare each curriculum's students with those that trained without one of its environments."""
        arms, found = self._judged(golden), []
        for name in (curriculum.name for curriculum in self._contest.curricula if curriculum.name in arms):
            fewer = [other for part in self._sources if (other := plan.without(name, part)) in arms]
            found += [self._rivalry(golden, arms, name, other, len(fewer)) for other in fewer]
        return found

    def open_question(self, golden: str, one_seed: bool = True) -> OpenQuestion | None:
        """Return the inconclusive verdict nearest to settled: between authors, or else against placebo or baseline.

        Unless `one_seed`, it passes over those that have no verdict for want of a second seed.
        """
        suite, authors = golden_stage(golden), {author.name for author in self._contest.authors}
        between, alone = self.comparisons(golden), [arm for arm in self.arms(golden) if arm.first in authors]
        for contrasts in (between, self.over_placebo(golden), alone):
            undecided = [c for c in contrasts if c.verdict == "inconclusive" and not c.withheld]
            if undecided := [c for c in undecided if one_seed or not c.one_seed]:
                nearest = max(undecided, key=lambda contrast: abs(contrast.gain))
                arms = self._arms(suite) | {BASELINE: [[self.scored(BASELINE, suite)]]}
                first, second = (
                    [[filled(s, None) for s in seeds] for seeds in arms[n]] for n in (nearest.first, nearest.second)
                )
                parts = variance_components(first, second, self._weights(suite))[2]
                shared = len(between) if contrasts is between else 1
                return OpenQuestion(
                    contrast=nearest, questions=len(self._weights(suite)), parts=parts, comparisons=shared
                )
        return None

    def divisor(self, suite: str) -> float:
        """Return what the chance of a false verdict is divided by, for the looks that the run and its family took."""
        return self._looks.get(suite, 1) * self._grown

    def _judged(self, golden: str) -> dict[str, Arm]:
        """Return the arms on a benchmark, once the baseline has played it."""
        return self._arms(suite) if self._weights(suite := golden_stage(golden)) else {}

    def _by_environment(self, golden: str, students: list[plan.Student]) -> dict[str, Arm]:
        """Return those of the students that are scored and are no control's, as an arm for each environment."""
        seeds = defaultdict(list)
        for student in students:
            if not student.is_control and (scored := self.scored(student.name, golden_stage(golden))):
                seeds[student.environment].append(scored)
        return {name: [scores] for name, scores in seeds.items()}

    def _against_baseline(self, golden: str, arms: Mapping[str, Arm]) -> list[Contrast]:
        if not self._rewards(BASELINE, suite := golden_stage(golden)):
            return []
        return [_contrast(golden, name, BASELINE, self._compare(arm, suite), arm) for name, arm in arms.items()]

    def _rivalry(
        self, golden: str, among: Mapping[str, Arm], first: str, second: str, comparisons: int = 1
    ) -> Contrast:
        """Compare two trained arms. With one student in either, training's luck is unknown, so there is no verdict."""
        suite, arms = golden_stage(golden), (among[first], among[second])
        judged = [among[name] for name in (first, second) if name != PLACEBO]  # the placebo is no author's
        contrast = _contrast(golden, first, second, self._between(*arms, suite, comparisons), *judged)
        if any(sum(map(len, arm)) == 1 for arm in arms):
            return contrast.model_copy(update={"verdict": "inconclusive", "one_seed": True})
        return contrast

    def _group_arms(self, suite: str) -> dict[str, Arm]:
        """Environments with the same source count as one, and so do their students of the same seed."""
        arms: dict[str, dict[str, dict[int, Scored]]] = defaultdict(lambda: defaultdict(dict))
        for student in self.students:
            if scored := self.scored(student.name, suite):
                source = self._sources.get(student.environment) or student.environment
                arms[student.arm][source].setdefault(student.seed, scored)
        return {name: [list(seeds.values()) for seeds in sources.values()] for name, sources in arms.items()}

    def _compare(self, arm: Arm, baseline_suite: str) -> Comparison:
        return self._between(arm, [[self.scored(BASELINE, baseline_suite)]], baseline_suite)

    def _between(self, first: Arm, second: Arm, suite: str, comparisons: int = 1) -> Comparison:
        return compare_despite_failures(first, second, self._weights(suite), comparisons * self.divisor(suite))

    def _outcomes(self, lane: str, suite: str) -> list[episodes.Outcome]:
        return self._played.get((lane, suite), [])

    def _read_scores(self, lane: str, suite: str) -> Scored:
        return {outcome.key: outcome.score for outcome in self._outcomes(lane, suite)}

    def _rewards(self, lane: str, suite: str) -> Rewards:
        return filled(self.scored(lane, suite), None)

    def _read_weights(self, suite: str) -> Rewards:
        return {outcome.key: 1.0 for outcome in self._outcomes(BASELINE, suite)}


def _counted(contest: StoredContest, stage: Stage, outcomes: list[episodes.Outcome]) -> list[episodes.Outcome]:
    """Leave out the golden questions whose answers some student was trained on. A try's key is `question/number`."""
    if not (seen := contest.seen_in_training and set(contest.seen_in_training.get(stage.key.golden, ()))):
        return outcomes
    return [o for o in outcomes if (o.key.rpartition("/")[0] if stage.kind == StageKind.SAMPLED else o.key) not in seen]


def _contrast(golden: str, first: str, second: str, comparison: Comparison, *arms: Arm) -> Contrast:
    enough = all(len(arm) >= ENVIRONMENTS_TO_JUDGE_AN_AUTHOR for arm in arms)
    figures = comparison.model_dump(exclude={"questions"})
    return Contrast(golden=golden, first=first, second=second, about="authors" if enough else "students", **figures)
