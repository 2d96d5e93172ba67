"""The second half of a contest: choose one method, train every student, and only then evaluate."""

import math
from dataclasses import replace
from typing import Any

from blocks.errors import TeachbackError
from blocks.settings import Train
from builder.runs import _services, adapters, plan
from builder.runs.benchmarks import _as_begun, pack
from builder.runs.contest import BASELINE, CONTEST, PLACEBO, SHUFFLED, Contest, Golden
from builder.runs.contest._admission import _demonstrations_of
from builder.runs.jobs.work import Setting, Work
from builder.runs.plan import Student
from builder.runs.progress import Progress
from builder.runs.results.scores import Scores
from builder.runs.reuse import adopt_earlier, fingerprint
from builder.runs.stages import (
    _DEMONSTRATIONS,
    METHOD,
    TRAINABILITY,
    Machine,
    MethodResult,
    PlayResult,
    Result,
    StageKind,
    TrainabilityResult,
    TrainingResult,
    _sampled_stage,
    is_done,
    kind_of,
    of_kind,
)
from builder.runs.workers import Job, Workers
from builder.store import runs
from builder.store.tables import Run
from golden.statistics import _looks
from students.training.methods import METHODS, Method, automatic

TRAINABILITY_GROUPS = 4


class Training:
    def __init__(
        self, run: Run, contest: Contest, train: Train, machine: Machine, sources: dict[str, str], workers: Workers
    ) -> None:
        self._run, self._contest, self._train, self._sources, self._workers = run, contest, train, sources, workers
        self._setting = Setting(train.student, contest.decoding, contest.limits, contest.recipe, contest.tinker)
        self._machine, self._services = machine, _services.fingerprint(run.id)
        # What each student trains on, as fields of `Work`, by the name of its environment.
        self._material: dict[str, dict[str, Any]] = {name: {"source": source} for name, source in sources.items()}
        for name, weights in plan._mixtures(contest, list(sources)).items():
            self._material[name] = {"mixture": tuple((sources[part], weight) for part, weight in weights.items())}
        if contest.demonstrations:
            self._material[_DEMONSTRATIONS] = {"demonstrations": _demonstrations_of(run.id)}

    def run(self, score: bool = True) -> None:
        """Train the students, and then score them unless `score` is false."""
        method = self._choose_method()
        students = plan.students(self._contest, list(self._sources))
        training = {student: self._plan_training(student, method) for student in students}
        evaluation = [work for student in students for work in self._plan_evaluation(student, training[student])]
        evaluation += self._plan_baseline()
        self._reopen_lost_adapters([work for stages in training.values() for work in stages], evaluation)
        due = [[work for work in stages if self._is_due(work)] for stages in training.values()]
        self._workers.run([("learning:train", tuple(stages)) for stages in due if stages])
        broken = {work.lane: ended for stages in training.values() for work in stages if (ended := work.stage()).error}
        for stage in runs.stages(self._run.id):
            if stage.lane in broken and not stage.finished:
                Progress(stage).end(Result(retry=Result.of(broken[stage.lane]).retry), broken[stage.lane].error)
        if not score:
            return
        self._workers.run(self._evaluation_jobs([work for work in evaluation if self._is_due(work)]))
        while further := self._next_look(evaluation):
            self._workers.run(self._evaluation_jobs(further))
        for work in evaluation:
            self._prove_adapter(work)
        for work in (work for stages in training.values() for work in stages):
            adapters.fetch(work.run_id, work.lane, work.name)  # bring it home

    def _reopen_lost_adapters(self, training: list[Work], evaluation: list[Work]) -> None:
        """Train again where an adapter's files are gone and its student still has work to do."""
        unfinished = {work.lane for work in training + evaluation if not work.stage().finished}
        for work in (work for work in training if work.lane in unfinished):
            if is_done(stage := work.stage()) and adapters._intact(work.run_id, work.lane, work.name) is None:
                stage.finished = False
                runs.put(stage)

    def _next_look(self, evaluation: list[Work]) -> list[Work]:
        """If the contest may stop early, give each benchmark with an unsettled verdict more questions to play."""
        if not self._contest.stop_early:
            return []
        scores, further = Scores(self._contest, runs.stages(self._run.id)), []
        for golden in self._contest.golden:
            stages = {w: w.stage() for w in evaluation if w.name == plan.golden_stage(golden.label)}
            sizes = {stage.total for stage in stages.values() if not stage.error}
            later = [size for size in self._looks(golden) if size > min(sizes)]
            if later and (len(sizes) > 1 or not scores._is_settled(golden.label)):  # sizes differ after a kill here
                for work, stage in stages.items():
                    if not stage.error and stage.total < later[0]:
                        stage.finished, stage.total, stage.started_at = False, later[0], None
                        runs.put(stage)
                        further.append(self._at_look(work, golden))
        return further

    def _looks(self, golden: Golden) -> list[int]:
        questions = len(_as_begun(golden, self._run.versions[golden.name])[1])
        return _looks(questions) if self._contest.stop_early else [questions]

    def _at_look(self, work: Work, golden: Golden) -> Work:
        """The work of the look that its stage has reached."""
        if not self._contest.stop_early:
            return work
        total = work.stage().total
        played = max((size for size in self._looks(golden) if size < total), default=0)
        sample, shards = golden.model_copy(update={"sample": total}), math.ceil((total - played) / self._contest.shard)
        return replace(work, total=total, golden=sample, played=played, shards=shards)

    def _evaluation_jobs(self, due: list[Work]) -> list[Job]:
        """A job for each shard. The longest come first, so that the workers end together."""
        names = {work.golden.name for work in due if work.golden and self._workers.executor.remote}
        parcels = {name: pack(name, self._run.versions[name]) for name in names}
        return [
            ("_sampling:golden" if work.sampling else "scoring:golden", (shard, parcels.get(work.golden.name)))
            if work.golden
            else ("learning:held_out", (shard,))
            for work in sorted(due, key=lambda work: -work.total / work.shards)
            for shard in (replace(work, shard=number) for number in range(work.shards))
        ]

    def _choose_method(self) -> Method:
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
                method = automatic(all(TrainabilityResult.of(work.stage()).ready_for_grpo for work in probes)).name
            Progress(stage).end(MethodResult(method=method))
        return METHODS[MethodResult.of(stage).method or method]

    def _plan_training(self, student: Student, method: Method) -> list[Work]:
        material, stages = self._material[student.environment], list[Work]()
        method = METHODS["warm_start"] if "demonstrations" in material else method
        first = Work(self._run.id, student.name, method.phases[0].name, self._setting, 0, **material)
        if TrainingResult.of(first.stage()).source_hash not in (None, first._source_hash()):
            runs._forget_lane(self._run.id, student.name)  # a late author has changed what it trains on
            runs._forget_stage(self._run.id, BASELINE, plan.held_out_stage(student.arm))
        for phase, tokens in method.split(self._train.budget or 12_000, self._contest.recipe):
            details: dict[str, Any] = material | {"seed": student.seed, "phase": phase}
            details["shuffle_rewards"] = student.arm == SHUFFLED and phase.reads_reward
            stages.append(self._plan(student.name, phase.name, tokens, *stages[-1:], **details))
        return stages

    def _plan_evaluation(self, student: Student, training: list[Work]) -> list[Work]:
        material, count = self._material[student.environment], self._contest.recipe.held_out
        held_out = [
            self._plan_play(
                student.name, plan.held_out_stage(student.environment, trained.name), count, trained, **material
            )
            for trained in training
            if self._contest.play_held_out and "demonstrations" not in material
        ]
        return held_out + self._plan_golden(student.name, training[-1])

    def _plan_baseline(self) -> list[Work]:
        count = self._contest.recipe.held_out
        held_out = [
            self._plan_play(BASELINE, plan.held_out_stage(name), count, **material)
            for name, material in self._material.items()
            if self._contest.play_held_out and "demonstrations" not in material
        ]
        return held_out + self._plan_golden(BASELINE, None)

    def _plan_golden(self, lane: str, after: Work | None) -> list[Work]:
        works, contest = [], self._contest
        for golden in contest.golden:
            name, first = plan.golden_stage(golden.label), self._looks(golden)[0]
            details: dict[str, Any] = {"golden": golden, "version": self._run.versions[golden.name]}
            details["played"] = contest.grown.played.get(golden.label, 0) if contest.grown else 0
            work = self._plan_play(lane, name, first, after, likelihood=contest.likelihood, **details)
            works.append(self._at_look(work, golden))
            if sampling := contest.pass_at:
                name, tries = _sampled_stage(golden.label), first * sampling.tries
                works.append(self._plan_play(lane, name, tries, after, sampling=sampling, **details))
        return works

    def _plan_play(self, lane: str, name: str, total: int, after: Work | None = None, **details: Any) -> Work:
        return self._plan(lane, name, total, after, shards=math.ceil(total / self._contest.shard), **details)

    def _plan(self, lane: str, name: str, total: int, after: Work | None = None, **details: Any) -> Work:
        """Store the stage as waiting its turn. It starts from the adapter that `after` saves."""
        work = Work(self._run.id, lane, name, self._setting, total, revision=self._machine.revision, **details)
        if not (stage := work.stage()).finished:
            anonymous = replace(
                work, run_id="", lane="", name="held-out" if kind_of(name) is StageKind.HELD_OUT else name
            )
            if work.golden and self._contest.stop_early:  # where it stops depends on the run's other students
                anonymous = work
            stage.fingerprint = fingerprint(
                anonymous,
                self._machine.device,
                self._services if not work.golden else None,
                after and after.stage().fingerprint,
            )
            stage.total, stage.started_at, stage.seconds_left = max(stage.total, total), None, None
            runs.put(stage)
        return replace(work, adapter=plan.adapter_folder(after.run_id, after.lane, after.name)) if after else work

    def _is_due(self, work: Work) -> bool:
        stage = work.stage()
        return not stage.finished and not (self._contest.reuse and adopt_earlier(stage))

    def _prove_adapter(self, work: Work) -> None:
        """An adapter that was trained and changes no logit did not load; its scores would be the baseline's."""
        if work.adapter and PlayResult.of(work.stage()).adapter_effect == 0:
            trained = of_kind(runs.stages(work.run_id), StageKind.TRAINING)
            if any(TrainingResult.of(stage).had_gradient for stage in trained if stage.lane == work.lane):
                raise TeachbackError(
                    f"The adapter in {work.adapter} has no effect on the model, though it was trained."
                )
