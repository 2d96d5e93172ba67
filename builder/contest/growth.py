"""Growing a finished contest into a new run, which starts with all the old one's work and pays only for the rest."""

import shutil
from dataclasses import replace
from pathlib import Path

from pydantic import Field, field_validator

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, read_toml, validate
from builder.authoring.lanes import step_lane
from builder.authoring.recordings import recording
from builder.authoring.settings import AuthorSettings
from builder.contest import BASELINE, CONTEST, Contest, Golden, _bare_names, _beside, plan
from builder.contest.sizing import more_seeds
from builder.contest.subject import Subject
from builder.engine import adapters
from builder.engine.benchmarks import _forget_opened, open_golden, open_pinned
from builder.engine.players import require_authors
from builder.engine.stages import PREFLIGHT, PreflightResult, StageKind, _sampled_stage, kind_of, result_of
from builder.engine.status import new_id, package_versions
from builder.store import episodes, runs
from builder.store.tables import Attempt, Run, Stage


class Growth(Strict):
    """What to add to a finished run. The counts are additions, not totals."""

    authors: tuple[AuthorSettings, ...] = ()
    golden: tuple[Golden, ...] = ()
    seeds: int = Field(default=0, ge=0, le=32)
    environments: int = Field(default=0, ge=0)  # for each author
    questions: int = Field(default=0, ge=0)  # of each benchmark that has them left

    _golden_by_name = field_validator("golden", mode="before")(_bare_names)


def read_growth(path: Path) -> Growth:
    growth = read_toml(Growth, path)
    return growth.model_copy(update={"authors": _beside(path, growth.authors)})


def grow(run_id: str, growth: Growth) -> Run:
    """Store the grown run, which is not yet started. The old one stays as it is."""
    old, stages = runs.get(run_id), runs.stages(run_id)
    if old.kind != "contest" or old.status != "done":
        raise TeachbackError(
            f"Only a finished contest can grow, and run {run_id} is a {old.kind} that is {old.status}."
        )
    before = Contest._of(old)
    after = _grown(old, before, growth, stages)
    require_authors(after.endpoints(), growth.authors, recording)
    replace(Subject.of(old), contest=after.model_copy(update={"authors": growth.authors})).require_recordings()
    versions = old.versions | package_versions() | {g.name: open_golden(g)[0].version for g in growth.golden}
    same = old.model_dump(include={"name", "project", "project_key", "spec", "spec_hash"})
    # Until it has everything it shows as failed, so that a kill here leaves nothing that looks whole.
    settings, cut = after.model_dump(mode="json"), "It was stopped while it was being grown. Delete it, and grow again."
    new = runs.put(Run(id=new_id(), settings=settings, versions=versions, status="failed", error=cut, **same))
    names = _Names(before, after)
    played = after.grown.played if after.grown else {}
    longer = [g.label for g in after.golden if g.label in played and g.sample != played[g.label]]
    reopened = {name(label) for label in longer for name in (plan.golden_stage, _sampled_stage)}
    for stage in stages:
        if not _is_due_again(stage, growth) and (place := names.of(stage)):
            _copy(stage, new.id, *place, more_questions=stage.name in reopened)
    for attempt in runs.attempts(run_id):
        runs.put(Attempt.model_validate(attempt.model_dump() | {"run_id": new.id, "lane": names.of_attempt(attempt)}))
    runs.change(new.id, status="queued", error=None)
    return runs.get(new.id)


def _grown(run: Run, contest: Contest, growth: Growth, stages: list[Stage]) -> Contest:
    preflight = PreflightResult.of(runs.stage(run.id, CONTEST, PREFLIGHT))
    totals = {stage.name: stage.total for stage in stages if stage.lane == BASELINE}
    played = {
        g.label: totals[plan.golden_stage(g.label)] for g in contest.golden if plan.golden_stage(g.label) in totals
    }
    _forget_opened()
    available = {
        g.label: len(open_pinned(g.model_copy(update={"sample": None}), run.versions[g.name])[1])
        for g in contest.golden
    }
    samples = {label: min(available[label], number + growth.questions) for label, number in played.items()}
    if not contest.draft_only and samples == played and growth.model_copy(update={"questions": 0}) == Growth():
        raise TeachbackError("That adds nothing" + (": every question has been played." if growth.questions else "."))
    wider = contest.model_copy(update={"environments": contest.environments + growth.environments})
    names = {e.name: wider._environment_name(e.author, e.draw) for e in plan.entries(contest) if e.author}
    earlier = contest.grown.earlier_looks if contest.grown else max(map(len, preflight.looks.values()), default=1)
    changes = {
        "authors": (*contest.authors, *growth.authors),
        "golden": (
            *(g.model_copy(update={"sample": samples.get(g.label, g.sample)}) for g in contest.golden),
            *growth.golden,
        ),
        "seeds": more_seeds(contest, growth.seeds),
        "curricula": [
            dict(c) | {"environments": {names[n]: w for n, w in c.environments.items()}} for c in contest.curricula
        ],
        "looks": contest.looks if contest.draft_only else None,
        "draft_only": False,
        "study": None,
        "grown": None
        if contest.draft_only
        else {
            "run": run.id,
            "look": contest.look + 1,
            "earlier_looks": earlier,
            "played": played,
            "revision": preflight.machine.revision if preflight.machine else "",
        },
    }
    if not changes["golden"]:
        raise TeachbackError("The project has no benchmark of its own. Add a golden benchmark to score on.")
    return validate(Contest, dict(wider) | changes, "The grown contest")


class _Names:
    """What the old run's lanes and stages are called in the new, where a second seed or environment brings numbers."""

    def __init__(self, before: Contest, after: Contest) -> None:
        old, new = ({(e.author or e.name, e.draw): e.name for e in plan.entries(c)} for c in (before, after))
        self.environments = {name: new[key] for key, name in old.items()}
        mixed, mixing = plan._mixtures(before, list(old.values())), plan._mixtures(after, list(new.values()))
        renamed = self.environments | {c.name: c.name for c in before.curricula}
        renamed |= {
            plan._without(c.name, name): plan._without(c.name, renamed[name])
            for c in before.curricula
            for name in old.values()
        }
        self._changed = {  # the curricula that have gained an environment, and so train again
            name
            for name, weights in mixed.items()
            if mixing.get(renamed[name]) != {renamed[k]: w for k, w in weights.items()}
        }
        self._renamed = renamed
        self._students = {}
        for student in plan.students(before, list(old.values())):
            stem = student.name.removesuffix(f" (seed {student.seed})")
            seed = f" (seed {student.seed})" * (len(after.seeds) > 1)
            self._students[student.name] = None if stem in self._changed else renamed.get(stem, stem) + seed

    def of(self, stage: Stage) -> tuple[str, str] | None:
        """The stage's lane and name, or None if its work does not carry over."""
        if kind_of(stage.name) in (
            StageKind.AUTHORING,
            StageKind.SCREEN,
            StageKind.TRAINABILITY,
            StageKind.DEMONSTRATIONS,
        ):
            return self.environments.get(stage.lane, stage.lane), stage.name
        played_on = next((name for name in self._renamed if stage.name == plan.held_out_stage(name)), None)
        if played_on:
            return None if played_on in self._changed else (stage.lane, plan.held_out_stage(self._renamed[played_on]))
        return (lane, stage.name) if (lane := self._students.get(stage.lane, stage.lane)) else None

    def of_attempt(self, attempt: Attempt) -> str:
        lane, _, step = attempt.lane.partition(" · ")
        return step_lane(self.environments[lane], step)


def _is_due_again(stage: Stage, growth: Growth) -> bool:
    """The machine is checked afresh, and a new benchmark needs its own leak screen."""
    kind = kind_of(stage.name)
    return not stage.finished or kind is StageKind.PREFLIGHT or (kind is StageKind.SCREEN and bool(growth.golden))


def _copy(stage: Stage, run_id: str, lane: str, name: str, more_questions: bool) -> None:
    copy = Stage.model_validate(stage.model_dump() | {"run_id": run_id, "lane": lane, "name": name})
    result = result_of(stage)
    result.model_copy(update={"reused_from": result.reused_from or stage.run_id}).store(copy)
    if kind_of(name) is StageKind.TRAINING and (folder := adapters.fetch(stage.run_id, stage.lane, stage.name)):
        shutil.copytree(folder, adapters.adapter_folder(run_id, lane, name))
        adapters.publish(run_id, lane, name)
    if more_questions and not stage.error:
        copy.finished, copy.started_at, copy.result = False, None, {}
    episodes.copy(stage, runs.put(copy))
