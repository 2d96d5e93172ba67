"""Comparing a run's finished stages."""

from collections import defaultdict
from functools import cache, cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from builder.runs import plan
from builder.runs.contest import BASELINE, CONTEST, PLACEBO, Contest
from builder.runs.plan import GRPO, WARM_START, Student
from builder.runs.results.explain import Evidence, explain
from builder.runs.results.model import Contrast, Explanation, Learning, Measured, Row
from builder.store import episodes
from builder.store.tables import Stage
from golden.statistics import Arm, Comparison, Rewards, compare, score, score_interval
from students.training.methods import PHASES

ENVIRONMENTS_TO_JUDGE_AN_AUTHOR = 3


class Scores:
    def __init__(self, contest: Contest, stages: list[Stage]) -> None:
        self._contest = contest
        self._stages = {(s.lane, s.name): s for s in stages if s.finished and not s.error}
        evaluations = {key: s for key, s in self._stages.items() if s.name not in PHASES}
        self._played = dict(zip(evaluations, episodes.outcomes_of(list(evaluations.values())), strict=True))
        self._rewards, self._weights = cache(self._read_rewards), cache(self._read_weights)
        self._column = cache(self._read_column)
        self._arms, self._placebo = cache(self._group_arms), cache(self._compare_placebo)
        preflight = self._stages.get((CONTEST, plan.PREFLIGHT))
        looks = preflight.result.get("looks", {}) if preflight else {}
        self._looks = {plan.golden_stage(label): len(sizes) for label, sizes in looks.items()}
        self.students = plan.students(contest, [lane for lane, name in self._stages if name == plan.SCREEN])

    def rows(self, golden: str) -> list[Row]:
        """Best first, and none until the baseline has been scored."""
        suite = plan.golden_stage(golden)
        if not self._rewards(BASELINE, suite):
            return []
        students = {student.name: student for student in self.students}
        rows = []
        for (lane, name), stage in self._stages.items():
            if name != suite or not (rewards := self._rewards(lane, suite)):
                continue
            versus = self._compare([[rewards]], suite)
            details: dict[str, Any] = {"kind": stage.result.get("reference", "baseline"), "interval": versus.interval}
            if lane == BASELINE:
                details["interval"] = (0, 0)
            elif student := students.get(lane):
                details |= {"kind": "control", "environment": student.environment, "seed": student.seed}
                if not student.is_control:
                    details |= {
                        "kind": "student",
                        "author": student.arm,
                        "explanation": self._explain(student, suite, versus),
                    }
            weights = self._weights(suite)
            rows.append(
                Row(
                    golden=golden,
                    student=lane,
                    score=score(rewards, weights),
                    score_interval=score_interval(rewards, weights),
                    gain=versus.gain,
                    verdict=versus.verdict,
                    questions=len(rewards),
                    failed=len(self._outcomes(lane, suite)) - len(rewards),
                    measures=self._measures(lane, suite),
                    adapter_effect=stage.result.get("adapter_effect"),
                    **details,
                )
            )
        return sorted(rows, key=lambda row: (-row.score, [-m.value for m in row.measures.values()], row.student))

    def unscored(self) -> list[Stage]:
        """Finished evaluations in which every episode failed."""
        failed = {key for run_id in {s.run_id for s in self._stages.values()} for key in episodes.ungraded(run_id)}
        return [stage for key, stage in self._stages.items() if key in failed]

    def arms(self, golden: str) -> list[Contrast]:
        suite = plan.golden_stage(golden)
        if not self._rewards(BASELINE, suite):
            return []
        return [
            _contrast(golden, name, BASELINE, self._compare(arm, suite), arm) for name, arm in self._arms(suite).items()
        ]

    def comparisons(self, golden: str) -> list[Contrast]:
        suite = plan.golden_stage(golden)
        arms = self._arms(suite)
        pairs = list(combinations([author.name for author in self._contest.authors if author.name in arms], 2))
        weights = self._weights(suite)
        if not weights:
            return []
        return [
            _contrast(golden, a, b, self._between(arms[a], arms[b], suite, len(pairs)), arms[a], arms[b])
            for a, b in pairs
        ]

    def _over_placebo(self, golden: str) -> list[Contrast]:
        suite = plan.golden_stage(golden)
        arms = self._arms(suite)
        if PLACEBO not in arms or not self._weights(suite):
            return []
        return [
            _contrast(golden, name, PLACEBO, self._between(arms[name], arms[PLACEBO], suite), arms[name])
            for name in (author.name for author in self._contest.authors)
            if name in arms
        ]

    def _is_settled(self, golden: str) -> bool:
        """Whether every verdict on the authors is in: against the baseline, the placebo and one another."""
        authors = {author.name for author in self._contest.authors}
        contrasts = [arm for arm in self.arms(golden) if arm.first in authors]
        contrasts += self._over_placebo(golden) + self.comparisons(golden)
        return bool(contrasts) and all(contrast.verdict != "inconclusive" for contrast in contrasts)

    def learning(self) -> list[Learning]:
        rows = []
        for student in self.students:
            if (versus := self._held_out.get(student.name)) is None:
                continue
            means = {
                after: self._mean(student.name, plan.held_out_stage(student.environment, after)) for after in PHASES
            }
            trained = {
                name: self._stages[student.name, name].result for name in means if (student.name, name) in self._stages
            }
            rewarded = next((name for name in trained if PHASES[name].reads_reward), None)
            rows.append(
                Learning(
                    student=student.name,
                    environment=student.environment,
                    seeds=versus.questions,
                    baseline=self._mean(BASELINE, plan.held_out_stage(student.environment)) or 0.0,
                    after_warm_start=means[WARM_START],
                    after_grpo=means[GRPO],
                    reward_phase=rewarded,
                    after_reward_phase=means[rewarded] if rewarded else None,
                    over_warm_start=self._over_warm_start(student) if rewarded else None,
                    flat_groups=trained[rewarded].get("flat_groups") if rewarded else None,
                    tokens=sum(result["tokens"] for result in trained.values()),
                    episodes=sum(result["episodes"] for result in trained.values()),
                    **versus.model_dump(exclude={"questions"}),
                )
            )
        return rows

    def _over_warm_start(self, student: Student) -> Comparison | None:
        before = self._rewards(student.name, plan.held_out_stage(student.environment, WARM_START))
        after = self._rewards(student.name, self._final_suite(student))
        return compare([[after]], [[before]], dict.fromkeys(before, 1.0)) if before else None

    @cached_property
    def _held_out(self) -> dict[str, Comparison]:
        compared = {}
        for student in self.students:
            after, before = (
                self._rewards(student.name, self._final_suite(student)),
                plan.held_out_stage(student.environment),
            )
            if after and self._rewards(BASELINE, before):
                compared[student.name] = self._compare([[after]], before)
        return compared

    def _measures(self, lane: str, suite: str) -> dict[str, Measured]:
        measured = {}
        for name in sorted({name for outcome in self._outcomes(lane, suite) for name in outcome.measures}):
            values, weights = (self._column(lane, suite, name, part) for part in ("value", "weight"))
            versus = compare([[values]], [[self._column(BASELINE, suite, name, "value")]], weights)
            paired = versus if lane != BASELINE and versus.questions else None
            measured[name] = Measured(value=score(values, weights), against_baseline=paired)
        return measured

    def _final_suite(self, student: Student) -> str:
        *_, last = WARM_START, *(name for name in PHASES if (student.name, name) in self._stages)
        return plan.held_out_stage(student.environment, last)

    def _explain(self, student: Student, suite: str, versus: Comparison) -> Explanation | None:
        if student.name not in self._held_out:
            return None
        plays = ((student.name, self._final_suite(student)), (BASELINE, plan.held_out_stage(student.environment)))
        after, before = (fmean(outcome.valid_calls > 0 for outcome in self._outcomes(*key)) for key in plays)
        placebo = self._arms(suite).get(PLACEBO)
        against = (
            (
                self._between([[self._rewards(student.name, suite)]], placebo, suite),
                self._placebo(suite),
            )
            if placebo
            else ()
        )
        return explain(Evidence(versus, self._held_out[student.name], after - before, *against))

    def _compare_placebo(self, suite: str) -> Comparison:
        return self._compare(self._arms(suite)[PLACEBO], suite)

    def _group_arms(self, suite: str) -> dict[str, Arm]:
        """Environments with the same source count as one, and so do their students of the same seed."""
        arms: dict[str, dict[str, dict[int, Rewards]]] = defaultdict(lambda: defaultdict(dict))
        for student in self.students:
            if rewards := self._rewards(student.name, suite):
                written = self._stages.get((student.environment, plan.AUTHORING))
                source = written.result["source"] if written else student.environment
                arms[student.arm][source].setdefault(student.seed, rewards)
        return {name: [list(seeds.values()) for seeds in sources.values()] for name, sources in arms.items()}

    def _compare(self, arm: Arm, baseline_suite: str) -> Comparison:
        return self._between(arm, [[self._rewards(BASELINE, baseline_suite)]], baseline_suite)

    def _between(self, first: Arm, second: Arm, suite: str, comparisons: int = 1) -> Comparison:
        return compare(first, second, self._weights(suite), comparisons * self._looks.get(suite, 1))

    def _outcomes(self, lane: str, suite: str) -> list[episodes.Outcome]:
        return self._played.get((lane, suite), [])

    def _read_column(self, lane: str, suite: str, measure: str, part: str) -> Rewards:
        return {o.key: o.measures[measure][part] for o in self._outcomes(lane, suite) if measure in o.measures}

    def _read_rewards(self, lane: str, suite: str) -> Rewards:
        return {outcome.key: outcome.score for outcome in self._outcomes(lane, suite) if outcome.score is not None}

    def _read_weights(self, suite: str) -> Rewards:
        return {outcome.key: 1.0 for outcome in self._outcomes(BASELINE, suite)}

    def _mean(self, lane: str, suite: str) -> float | None:
        return fmean(rewards.values()) if (rewards := self._rewards(lane, suite)) else None


def _contrast(golden: str, first: str, second: str, comparison: Comparison, *arms: Arm) -> Contrast:
    enough = all(len(arm) >= ENVIRONMENTS_TO_JUDGE_AN_AUTHOR for arm in arms)
    figures = comparison.model_dump(exclude={"questions"})
    return Contrast(golden=golden, first=first, second=second, about="authors" if enough else "students", **figures)
