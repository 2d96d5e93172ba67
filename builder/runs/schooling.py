"""The second half of a contest: choose one method, train every student, and only then evaluate."""

import math
from dataclasses import replace
from typing import Any

from blocks.errors import TeachbackError
from blocks.settings import Train
from builder.runs import adapters, plan
from builder.runs.benchmarks import open_golden, pack
from builder.runs.contest import BASELINE, CONTEST, PLACEBO, SHUFFLED, Contest
from builder.runs.jobs.work import Setting, Work
from builder.runs.plan import METHOD, TRAINABILITY, TRAINING_STAGES, WARM_START, Student
from builder.runs.preflight import Machine
from builder.runs.progress import Progress
from builder.runs.reuse import adopt_earlier, fingerprint
from builder.runs.workers import Job, Workers
from builder.store import runs
from builder.store.tables import Run

TRAINABILITY_GROUPS = 4


class Schooling:
    def __init__(
        self, run: Run, contest: Contest, train: Train, machine: Machine, sources: dict[str, str], workers: Workers
    ) -> None:
        self._run, self._contest, self._train, self._sources, self._workers = run, contest, train, sources, workers
        self._setting = Setting(train.student, contest.decoding, contest.limits, contest.recipe)
        self._hardware = (machine.device, machine.revision)

    def run(self) -> None:
        method = self._choose_method()
        students = plan.students(self._contest, list(self._sources))
        training = {student: self._plan_training(student, method) for student in students}
        evaluation = [work for student in students for work in self._plan_evaluation(student, training[student])]
        evaluation += self._plan_baseline()
        due = [[work for work in stages if self._is_due(work)] for stages in training.values()]
        self._workers.run([("learning:train", tuple(stages)) for stages in due if stages])
        broken = {work.lane: error for stages in training.values() for work in stages if (error := work.stage().error)}
        for stage in runs.stages(self._run.id):
            if stage.lane in broken and not stage.finished:
                Progress(stage).finish(error=broken[stage.lane])
        self._workers.run(self._evaluation_jobs([work for work in evaluation if self._is_due(work)]))
        for work in evaluation:
            self._prove_adapter(work)
        for work in (work for stages in training.values() for work in stages):
            adapters.fetch(work.run_id, work.lane, work.name)  # bring it home

    def _evaluation_jobs(self, due: list[Work]) -> list[Job]:
        """Longest first."""
        names = {work.golden.name for work in due if work.golden and self._workers.executor.remote}
        parcels = {name: pack(name, self._run.versions[name]) for name in names}
        return [
            ("scoring:golden", (shard, parcels.get(work.golden.name)))
            if work.golden
            else ("learning:held_out", (shard,))
            for work in sorted(due, key=lambda work: -work.total / work.shards)
            for shard in (replace(work, shard=number) for number in range(work.shards))
        ]

    def _choose_method(self) -> str:
        """Every student trains the same way, so `auto` skips the warm start only if no environment needs one."""
        method, contest = self._train.method, self._contest
        measured = (
            [lane for lane in self._sources if lane != PLACEBO]
            if method == "auto" or contest.inspection.trainability
            else []
        )
        episodes = 2 * TRAINABILITY_GROUPS * contest.recipe.group_size
        probes = [self._plan(lane, TRAINABILITY, episodes, source=self._sources[lane]) for lane in measured]
        self._workers.run([("learning:trainability", (work,)) for work in probes if self._is_due(work)])
        stage = runs.stage(self._run.id, CONTEST, METHOD)
        if not stage.finished:
            if method == "auto":
                method = "grpo" if all(work.stage().result["ready_for_grpo"] for work in probes) else "warm_start_grpo"
            Progress(stage).finish(method=method)
        return str(stage.result["method"])

    def _plan_training(self, student: Student, method: str) -> list[Work]:
        names, budget = TRAINING_STAGES[method], self._contest.recipe.spent(self._train.budget)
        first = max(1, round(budget * self._contest.recipe.warm_start_share)) if len(names) > 1 else budget
        stages: list[Work] = []
        for name, tokens in zip(names, (first, max(1, budget - first)), strict=False):
            shuffled = student.arm == SHUFFLED and name != WARM_START
            source = self._sources[student.environment]
            stages.append(
                self._plan(
                    student.name, name, tokens, *stages[-1:], source=source, seed=student.seed, shuffle_rewards=shuffled
                )
            )
        return stages

    def _plan_evaluation(self, student: Student, training: list[Work]) -> list[Work]:
        source, count = self._sources[student.environment], self._contest.recipe.held_out
        held_out = [
            self._plan_play(
                student.name, plan.held_out_stage(student.environment, trained.name), count, trained, source=source
            )
            for trained in training
        ]
        return held_out + self._plan_golden(student.name, training[-1])

    def _plan_baseline(self) -> list[Work]:
        count = self._contest.recipe.held_out
        held_out = [
            self._plan_play(BASELINE, plan.held_out_stage(name), count, source=source)
            for name, source in self._sources.items()
        ]
        return held_out + self._plan_golden(BASELINE, None)

    def _plan_golden(self, lane: str, after: Work | None) -> list[Work]:
        return [
            self._plan_play(lane, plan.golden_stage(g.label), len(open_golden(g)[1]), after, golden=g)
            for g in self._contest.golden
        ]

    def _plan_play(self, lane: str, name: str, total: int, after: Work | None = None, **details: Any) -> Work:
        return self._plan(lane, name, total, after, shards=math.ceil(total / self._contest.shard), **details)

    def _plan(self, lane: str, name: str, total: int, after: Work | None = None, **details: Any) -> Work:
        """Store the stage as waiting its turn. It starts from the adapter that `after` saves."""
        work = Work(self._run.id, lane, name, self._setting, total, **details)
        stage = work.stage()
        if stage.fingerprint is None:
            kind = name if work.golden or name in (TRAINABILITY, *TRAINING_STAGES["warm_start_grpo"]) else "held-out"
            version = work.golden and self._run.versions[work.golden.name]
            anonymous = replace(work, run_id="", lane="", name=kind)
            stage.total, stage.fingerprint = (
                total,
                fingerprint(anonymous, version, self._hardware, after and after.stage().fingerprint),
            )
        if not stage.finished:
            stage.started_at = stage.seconds_left = None
            runs.put(stage)
        return replace(work, adapter=plan.adapter_folder(after.run_id, after.lane, after.name)) if after else work

    def _is_due(self, work: Work) -> bool:
        stage = work.stage()
        return not stage.finished and not (self._contest.reuse and adopt_earlier(stage))

    def _prove_adapter(self, work: Work) -> None:
        """An adapter that was trained and changes no logit did not load; its scores would be the baseline's."""
        if work.adapter and work.stage().result.get("adapter_effect") == 0:
            trained = (runs.stage(work.run_id, work.lane, name) for name in TRAINING_STAGES["warm_start_grpo"])
            if any(stage.result.get("had_gradient") for stage in trained):
                raise TeachbackError(
                    f"The adapter in {work.adapter} has no effect on the model, though it was trained."
                )
