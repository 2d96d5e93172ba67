"""Each player's figures in a contest: its row on a benchmark, what it learnt, and what harm it took."""

from collections import defaultdict
from functools import cache, cached_property
from statistics import fmean
from typing import Any

from builder.contest import PLACEBO
from builder.contest.contrasts import Contrasts
from builder.contest.plan import GRPO, WARM_START, Student
from builder.contest.stored import StoredContest
from builder.engine.stages import PlayResult, TrainingResult, of_kind
from builder.reports.explain import Evidence, explain
from builder.reports.model import Explanation, Harm, Learning, Measured, Row
from builder.store import episodes
from builder.store.keys import BASELINE, StageKind, golden_stage, held_out_stage, sampled_stage
from builder.store.tables import Stage
from golden.statistics import (
    Comparison,
    Rewards,
    compare,
    compare_despite_failures,
    filled,
    pass_at,
    score,
    score_interval,
)
from students.training.methods import PHASES

_LIMITED = ("out_of_turns", "out_of_tokens", "stuck")


class Scores(Contrasts):
    def __init__(self, contest: StoredContest, stages: list[Stage]) -> None:
        super().__init__(contest, stages)
        self._column, self._placebo = cache(self._read_column), cache(self._compare_placebo)
        self._training: dict[str, dict[str, TrainingResult]] = defaultdict(dict)  # by student, then by phase in order
        for stage in of_kind(list(self._stages.values()), StageKind.TRAINING):
            self._training[stage.lane][stage.name] = TrainingResult.of(stage)

    def rows(self, golden: str) -> list[Row]:
        """The best come first, going by the least that each could have scored. None until the baseline is scored."""
        suite = golden_stage(golden)
        if not self._rewards(BASELINE, suite):
            return []
        students = {student.name: student for student in self.students}
        lanes = [lane for lane, name in self._played if name == suite and self._rewards(lane, suite)]
        if self._contest.grown:  # a new benchmark's leak screen may have refused an environment that had students
            lanes = [n for n in lanes if n in (BASELINE, *students) or PlayResult.of(self._stages[n, suite]).reference]
        rows = [self._row(golden, lane, students.get(lane)) for lane in lanes]
        spans = {row.student: row.bounds or (row.score, row.score) for row in rows}
        for row in (row for row in rows if row.bounds):
            (least, most), others = spans[row.student], (span for name, span in spans.items() if name != row.student)
            row.ranked = not any(low <= most and high >= least for low, high in others)
        return sorted(rows, key=lambda r: (-spans[r.student][0], [-m.value for m in r.measures.values()], r.student))

    def _row(self, golden: str, lane: str, student: Student | None) -> Row:
        suite = golden_stage(golden)
        scored, rewards, played = (
            self.scored(lane, suite),
            self._rewards(lane, suite),
            PlayResult.of(self._stages[lane, suite]),
        )
        versus, weights = self._compare([[scored]], suite), dict.fromkeys(scored, 1.0)
        worst, best = filled(scored, 0), filled(scored, 1)
        details: dict[str, Any] = versus.model_dump(exclude={"questions"}) | {"kind": played.reference or "baseline"}
        if lane == BASELINE:
            details |= {"gain": 0, "interval": (0, 0), "verdict": "inconclusive", "withheld": False}
        elif student:
            details |= {"kind": "control", "arm": student.arm, "environment": student.environment, "seed": student.seed}
            if not student.is_control:
                details |= {
                    "kind": "student",
                    "author": student.arm,
                    "explanation": self._explain(student, suite, versus),
                }
        return Row(
            golden=golden,
            student=lane,
            score=score(rewards, weights),
            score_interval=(score_interval(worst, weights)[0], score_interval(best, weights)[1]),
            questions=len(rewards),
            failed=len(scored) - len(rewards),
            cut_short=sum(outcome.ending in _LIMITED for outcome in self._outcomes(lane, suite)),
            bounds=(score(worst, weights), score(best, weights)) if len(rewards) < len(scored) else None,
            measures=self._measures(lane, suite) | self._passes(lane, golden),
            adapter_effect=played.adapter_effect,
            **details,
        )

    def unscored(self) -> list[Stage]:
        """Finished evaluations in which every episode failed."""
        failed = {key for run_id in {s.run_id for s in self._stages.values()} for key in episodes.ungraded(run_id)}
        return [stage for key, stage in self._stages.items() if key in failed]

    def harm(self) -> list[Harm]:
        """Compare each arm with the baseline on the general check. The intervals hold together."""
        baseline, arms, found = self._mean(BASELINE, StageKind.GENERAL), self._arms(StageKind.GENERAL), []
        for name, arm in arms.items() if baseline is not None else ():
            trained = [list(self._training[s.name].values()) for s in self.students if s.arm == name]
            drifts = [own[-1].drift for own in trained if own and own[-1].drift is not None]
            versus = self._between(arm, [[self.scored(BASELINE, StageKind.GENERAL)]], StageKind.GENERAL, len(arms))
            found.append(
                Harm(
                    arm=name,
                    drift=fmean(drifts) if drifts else None,
                    taken_back=sum(phase.taken_back for own in trained for phase in own),
                    baseline=baseline or 0.0,
                    score=(baseline or 0.0) + versus.gain,
                    **versus.model_dump(exclude={"questions"}),
                )
            )
        return found

    def learning(self) -> list[Learning]:
        rows = []
        for student in self.students:
            if (versus := self._held_out.get(student.name)) is None:
                continue
            trained = self._training[student.name]
            means = {name: self._mean(student.name, held_out_stage(student.environment, name)) for name in trained}
            rewarded = next((name for name in trained if name in PHASES and PHASES[name].reads_reward), None)
            rows.append(
                Learning(
                    student=student.name,
                    environment=student.environment,
                    seeds=len(final := self.scored(student.name, self._final_suite(student))),
                    failed=list(final.values()).count(None),
                    baseline=self._mean(BASELINE, held_out_stage(student.environment)) or 0.0,
                    after={name: mean for name, mean in means.items() if mean is not None},
                    after_warm_start=means.get(WARM_START),
                    after_grpo=means.get(GRPO),
                    reward_phase=rewarded,
                    after_reward_phase=means[rewarded] if rewarded else None,
                    over_warm_start=self._over_warm_start(student) if rewarded else None,
                    flat_groups=trained[rewarded].flat_groups if rewarded else None,
                    tokens=sum(result.tokens for result in trained.values()),
                    episodes=sum(result.episodes for result in trained.values()),
                    **versus.model_dump(exclude={"questions"}),
                )
            )
        return rows

    def _over_warm_start(self, student: Student) -> Comparison | None:
        before = self.scored(student.name, held_out_stage(student.environment, WARM_START))
        after = self.scored(student.name, self._final_suite(student))
        return compare_despite_failures([[after]], [[before]], dict.fromkeys(before, 1.0)) if before else None

    @cached_property
    def _held_out(self) -> dict[str, Comparison]:
        compared = {}
        for student in self.students:
            after, before = self._final_suite(student), held_out_stage(student.environment)
            if self._rewards(student.name, after) and self._rewards(BASELINE, before):
                compared[student.name] = self._compare([[self.scored(student.name, after)]], before)
        return compared

    def _measures(self, lane: str, suite: str) -> dict[str, Measured]:
        measured, failed = {}, any(None in self.scored(player, suite).values() for player in (lane, BASELINE))
        for name in sorted({name for outcome in self._outcomes(lane, suite) for name in outcome.measures}):
            values, weights = (self._column(lane, suite, name, part) for part in ("value", "weight"))
            versus = compare([[values]], [[self._column(BASELINE, suite, name, "value")]], weights, self.divisor(suite))
            paired = versus if lane != BASELINE and versus.questions and not failed else None
            measured[name] = Measured(value=score(values, weights), against_baseline=paired)
        return measured

    def _passes(self, lane: str, golden: str) -> dict[str, Measured]:
        """pass@1, pass@k for all the tries, and the powers of two between. Questions with a failed try are left out."""
        own, baseline = (self._tries(player, golden) for player in (lane, BASELINE))
        most, measured = len(next(iter(own.values()), ())), {}
        for k in sorted({k for k in (*(2**n for n in range(7)), most) if 0 < k <= most}):
            values, before = ({key: pass_at(k, scores) for key, scores in one.items()} for one in (own, baseline))
            weights = dict.fromkeys(values, 1.0)
            versus = compare([[values]], [[before]], weights, self.divisor(golden_stage(golden)))
            paired = versus if lane != BASELINE and versus.questions else None
            measured[f"pass@{k}"] = Measured(value=score(values, weights), against_baseline=paired)
        return measured

    def _tries(self, lane: str, golden: str) -> dict[str, list[float]]:
        tries = defaultdict(list)
        for key, earned in self._rewards(lane, sampled_stage(golden)).items():
            tries[key.rpartition("/")[0]].append(earned)
        wanted = self._contest.pass_at and self._contest.pass_at.tries
        return {key: scores for key, scores in tries.items() if len(scores) == wanted}

    def _final_suite(self, student: Student) -> str:
        *_, last = WARM_START, *self._training[student.name]
        return held_out_stage(student.environment, last)

    def _explain(self, student: Student, suite: str, versus: Comparison) -> Explanation | None:
        if student.name not in self._held_out or versus.withheld or self._held_out[student.name].withheld:
            return None
        plays = ((student.name, self._final_suite(student)), (BASELINE, held_out_stage(student.environment)))
        after, before = (fmean(outcome.valid_calls > 0 for outcome in self._outcomes(*key)) for key in plays)
        placebo = self._arms(suite).get(PLACEBO)
        against = (
            (
                self._between([[self.scored(student.name, suite)]], placebo, suite),
                self._placebo(suite),
            )
            if placebo
            else ()
        )
        return explain(Evidence(versus, self._held_out[student.name], after - before, *against))

    def _compare_placebo(self, suite: str) -> Comparison:
        return self._compare(self._arms(suite)[PLACEBO], suite)

    def _read_column(self, lane: str, suite: str, measure: str, part: str) -> Rewards:
        return {o.key: o.measures[measure][part] for o in self._outcomes(lane, suite) if measure in o.measures}

    def _mean(self, lane: str, suite: str) -> float | None:
        return fmean(rewards.values()) if (rewards := self._rewards(lane, suite)) else None
