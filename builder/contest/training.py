"""The second half of a contest: measure one recipe, train every student, and only then evaluate."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from blocks.settings import Train
from blocks.support.errors import TeachbackError
from builder.contest import CONTEST, DEMONSTRATIONS, PLACEBO, SHUFFLED, plan
from builder.contest.admission import demonstrations_of
from builder.contest.plan import Student
from builder.contest.recipe import applied, recipe_for
from builder.contest.stored import StoredContest
from builder.engine import adapters, services
from builder.engine.adapters import adapter_folder
from builder.engine.benchmarks import open_pinned, pack
from builder.engine.environments import outside_sources
from builder.engine.jobs.work import Setting, Work
from builder.engine.progress import Progress
from builder.engine.reuse import adopt_earlier, fingerprint
from builder.engine.stages import (
    Machine,
    MethodResult,
    PlayResult,
    PreflightResult,
    Result,
    TrainingResult,
    is_done,
    of_kind,
)
from builder.engine.workers import Job, Workers
from builder.store import runs
from builder.store.keys import BASELINE, Lane, StageKey, StageKind, held_out_stage
from builder.store.tables import Run
from students.environments import general
from students.training.methods import METHODS, Method

TRAINABILITY_GROUPS = 4


class Training:
    def __init__(
        self,
        run: Run,
        contest: StoredContest,
        train: Train,
        machine: Machine,
        sources: dict[str, str],
        workers: Workers,
    ) -> None:
        self._run, self._contest, self._train, self._sources, self._workers = run, contest, train, sources, workers
        self._setting = Setting(train.student, contest.decoding, contest.limits, contest.recipe, contest.tinker)
        self._machine, self._services = machine, services.fingerprint(run.id)
        self._recipe = MethodResult()  # until it is measured
        # What each student trains on, as fields of `Work`, by the name of its environment.
        self._material: dict[str, dict[str, Any]] = {name: {"source": source} for name, source in sources.items()}
        outside = outside_sources(run)
        # What is served at an address may have changed unseen.
        self._reuses = contest.reuse and not any("://" in one.name for one in outside.values())
        self._lanes = {entry.name: entry.lane for entry in plan.entries(contest)}
        for lane, weights in plan.curricula(contest, list(sources)).items():
            self._lanes[lane.name] = lane
            self._material[lane.name] = {"mixture": tuple((sources[part.name], w) for part, w in weights.items())}
        for material in self._material.values():
            own = [source for source, _ in material.get("mixture", [(material.get("source"), 1)])]
            material["outside"] = {source: outside[source] for source in own if source in outside}
        if contest.demonstrations:
            self._lanes[DEMONSTRATIONS] = Lane(DEMONSTRATIONS)
            self._material[DEMONSTRATIONS] = {"demonstrations": demonstrations_of(run.id)}

    def run(self, score: bool = True) -> None:
        """Train the students, and then score them unless `score` is false."""
        self._measure_trainability()
        self._recipe = recipe_for(self._run, self._contest, self._train, self._setting, self._surveyed(), self._workers)
        self._setting, method = applied(self._recipe, self._setting), METHODS[self._recipe.method or ""]
        students = plan.students(self._contest, list(self._sources))
        self._level_trainers(students)
        training = {student: self._plan_training(student, method) for student in students}
        evaluation = [work for student in students for work in self._plan_evaluation(student, training[student])]
        evaluation += self._plan_baseline()
        self._reopen_lost_adapters([work for stages in training.values() for work in stages], evaluation)
        due = [[work for work in stages if self._is_due(work)] for stages in training.values()]
        # The baseline's play on our own questions fills the wait for the last student. It opens no benchmark.
        meanwhile = [work for work in evaluation if work.lane == BASELINE and not work.golden and self._is_due(work)]
        self._workers.run([("learning:train", tuple(own)) for own in due if own] + self._evaluation_jobs(meanwhile))
        broken = {work.lane: ended for stages in training.values() for work in stages if (ended := work.stage()).error}
        for stage in runs.stages(self._run.id):
            if stage.lane in broken and not stage.finished:
                Progress(stage).end(Result(retry=Result.of(broken[stage.lane]).retry), broken[stage.lane].error)
        if not score:
            return
        self._workers.run(self._evaluation_jobs([work for work in evaluation if self._is_due(work)]))
        for work in evaluation:
            self._prove_adapter(work)
        for work in (work for stages in training.values() for work in stages):
            adapters.fetch(work.run_id, work.lane, work.name)  # bring it home

    def _reopen_lost_adapters(self, training: list[Work], evaluation: list[Work]) -> None:
        """Train again where an adapter's files are gone and its student still has work to do."""
        unfinished = {work.lane for work in training + evaluation if not work.stage().finished}
        for work in (work for work in training if work.lane in unfinished):
            if is_done(stage := work.stage()) and adapters.intact(work.run_id, work.lane, work.name) is None:
                stage.finished = False
                runs.put(stage)

    def _level_trainers(self, students: list[Student]) -> None:
        """Students are compared only if one release trained them all. One that stored no drift is an earlier one's."""
        training = of_kind(runs.stages(self._run.id), StageKind.TRAINING)
        untrained = {s.name for s in students} - {s.lane for s in training} or [s for s in training if not s.finished]
        for lane in {s.lane for s in training if untrained and is_done(s) and TrainingResult.of(s).drift is None}:
            runs.forget_lane(self._run.id, lane)

    def _evaluation_jobs(self, due: list[Work]) -> list[Job]:
        """A job for each shard. The longest come first, so that the workers end together."""
        names = {work.golden.name for work in due if work.golden and self._workers.executor.remote}
        parcels = {name: pack(name, self._run.versions[name]) for name in names}
        return [
            ("sampling:golden" if work.sampling else "scoring:golden", (shard, parcels.get(work.golden.name)))
            if work.golden
            else ("learning:general_check" if work.key.kind is StageKind.GENERAL else "learning:held_out", (shard,))
            for work in sorted(due, key=lambda work: -work.total / work.shards)
            for shard in (replace(work, shard=number) for number in range(work.shards))
        ]

    def _measure_trainability(self) -> None:
        measured = [lane for lane in self._sources if lane != PLACEBO and self._contest.inspection.trainability]
        episodes = 2 * TRAINABILITY_GROUPS * self._contest.recipe.group_size
        probes = [
            self._plan(StageKey(self._lanes[name], StageKind.TRAINABILITY), episodes, **self._material[name])
            for name in measured
        ]
        self._workers.run([("learning:trainability", (work,)) for work in probes if self._is_due(work)])

    def _surveyed(self) -> dict[str, Work]:
        """The work on which the recipe is measured, by environment. A curriculum adds nothing to its parts."""
        work = partial(Work, self._run.id, setting=self._setting, total=0, revision=self._machine.revision)
        return {
            name: work(StageKey(self._lanes[name], StageKind.METHOD), **material)
            for name, material in self._material.items()
            if "mixture" not in material
        }

    def _plan_training(self, student: Student, method: Method) -> list[Work]:
        material, stages = self._material[student.environment], list[Work]()
        method = METHODS["warm_start"] if "demonstrations" in material else method
        key = partial(StageKey, student.lane, StageKind.TRAINING)
        first = Work(self._run.id, key(method.phases[0].name), self._setting, 0, **material)
        if TrainingResult.of(first.stage()).source_hash not in (None, first.material_hash()):
            runs.forget_lane(self._run.id, student.name)  # a late author has changed what it trains on
            runs.forget_stage(self._run.id, BASELINE, held_out_stage(student.arm))
        for phase, tokens in method.split(self._train.budget or self._recipe.budget or 0, self._setting.recipe):
            details: dict[str, Any] = material | {"seed": student.seed, "phase": phase}
            details["rate"] = self._recipe.rates.get(phase.name)
            details["shuffle_rewards"] = student.arm == SHUFFLED and phase.reads_reward
            stages.append(self._plan(key(phase.name), tokens, *stages[-1:], **details))
        return stages

    def _plan_evaluation(self, student: Student, training: list[Work]) -> list[Work]:
        material, count = self._material[student.environment], self._contest.recipe.held_out
        held_out = [
            self._plan_play(replace(trained.key, kind=StageKind.HELD_OUT), count, trained, **material)
            for trained in training
            if "demonstrations" not in material
        ]
        return [
            *held_out,
            self._plan_general(student.lane, training[-1]),
            *self._plan_golden(student.lane, training[-1]),
        ]

    def _plan_baseline(self) -> list[Work]:
        lane, count = Lane(BASELINE), self._contest.recipe.held_out
        held_out = [
            self._plan_play(StageKey(lane, StageKind.HELD_OUT, on=self._lanes[name]), count, **material)
            for name, material in self._material.items()
            if "demonstrations" not in material
        ]
        return [*held_out, self._plan_general(lane, None), *self._plan_golden(lane, None)]

    def _plan_general(self, lane: Lane, after: Work | None) -> Work:
        setting = self._with_turns(min(self._contest.decoding.turn_tokens, general.TURN_TOKENS))
        return self._plan_play(StageKey(lane, StageKind.GENERAL), len(general.GENERAL_CHECK), after, setting=setting)

    def _plan_golden(self, lane: Lane, after: Work | None) -> list[Work]:
        """The measured limit on a turn fits the project's own tasks. Any other benchmark keeps the usual one."""
        works, contest = [], self._contest
        transfer = PreflightResult.of(runs.stage(self._run.id, CONTEST, StageKind.PREFLIGHT)).transfer
        for golden in contest.golden:
            version, near = self._run.versions[golden.name], transfer[golden.label] == "near" and golden.track == "bare"
            details: dict[str, Any] = {"golden": golden, "version": version}
            details["setting"] = self._setting if near else self._with_turns(contest.decoding.max_turn_tokens)
            details["played"] = contest.played_before.get(golden.label, 0)
            key, questions = StageKey(lane, StageKind.GOLDEN, golden=golden.label), len(open_pinned(golden, version)[1])
            works.append(self._plan_play(key, questions, after, likelihood=contest.likelihood, **details))
            if sampling := contest.pass_at:
                key, tries = replace(key, kind=StageKind.SAMPLED), questions * sampling.tries
                works.append(self._plan_play(key, tries, after, sampling=sampling, **details))
        return works

    def _with_turns(self, tokens: int | None) -> Setting:
        return replace(self._setting, decoding=self._setting.decoding.model_copy(update={"max_turn_tokens": tokens}))

    def _plan_play(self, key: StageKey, total: int, after: Work | None = None, **details: Any) -> Work:
        if is_done(stage := runs.stage_at(self._run.id, key)) and stage.total < total:  # a look has added to it
            stage.finished, stage.result = False, {}
            runs.put(stage)
        return self._plan(key, total, after, shards=math.ceil(total / self._contest.shard), **details)

    def _plan(self, key: StageKey, total: int, after: Work | None = None, **details: Any) -> Work:
        """Store the stage as waiting its turn. It starts from the adapter that `after` saves."""
        setting = details.pop("setting", self._setting)
        work = Work(self._run.id, key, setting, total, revision=self._machine.revision, **details)
        if not (stage := work.stage()).finished:
            untracked = replace(setting, recipe=setting.recipe.model_copy(update={"report_to": ()}))
            stage.fingerprint = fingerprint(
                replace(work, run_id="", key=StageKey(Lane(""), key.kind), setting=untracked),
                self._machine.device,
                self._services if not work.golden and key.kind is not StageKind.GENERAL else None,
                after and after.stage().fingerprint,
            )
            stage.total, stage.started_at, stage.seconds_left = max(stage.total, total), None, None
            runs.put(stage)
        return replace(work, adapter=adapter_folder(after.run_id, after.lane, after.name)) if after else work

    def _is_due(self, work: Work) -> bool:
        stage = work.stage()
        return not stage.finished and not (self._reuses and adopt_earlier(stage))

    def _prove_adapter(self, work: Work) -> None:
        """An adapter that was trained and changes no logit did not load; its scores would be the baseline's."""
        if work.adapter and PlayResult.of(work.stage()).adapter_effect == 0:
            trained = of_kind(runs.stages(work.run_id), StageKind.TRAINING)
            if any(TrainingResult.of(stage).had_gradient for stage in trained if stage.lane == work.lane):
                raise TeachbackError(
                    f"The adapter in {work.adapter} has no effect on the model, though it was trained."
                )
