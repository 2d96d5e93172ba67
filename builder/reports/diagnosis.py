"""A finished contest's diagnoses. Replaying its modules takes seconds, so they are kept in a file."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from blocks.project import loads
from blocks.requirements import demands
from blocks.support.atomic import write_atomically
from builder.contest import plan
from builder.contest.stored import StoredContest
from builder.engine.services import offered
from builder.engine.stages import AuthoringResult, is_done, of_kind
from builder.home import home
from builder.reports.model import Diagnosed
from builder.reports.page import ORACLE
from builder.reports.tally import fingerprint
from builder.store import episodes
from builder.store.keys import Lane, StageKind
from builder.store.tables import Run, Stage
from students.diagnosis import Mistake, by_task_block, diagnose, group_mistakes
from students.environments.contract import Module, load
from students.types import EnvironmentFault, Episode

MOST_READ = 200  # episodes of one stage


class _Kept(BaseModel):
    fingerprint: str
    diagnoses: list[Diagnosed]


def diagnoses(run: Run, contest: StoredContest, stages: list[Stage]) -> list[Diagnosed]:
    """Diagnose each environment of an author that had students."""
    path, current = home("runs", run.id) / "diagnosis.json", fingerprint(contest, stages)
    with suppress(OSError, ValidationError):
        if (kept := _Kept.model_validate_json(path.read_bytes())).fingerprint == current:
            return kept.diagnoses
    done = [stage for stage in stages if is_done(stage)]
    found = [one for entry in plan.entries(contest) if entry.author and (one := _diagnosed(run, contest, entry, done))]
    with suppress(OSError):  # a full disk costs only time
        write_atomically(path, _Kept(fingerprint=current, diagnoses=found).model_dump_json())
    return found


def _diagnosed(run: Run, contest: StoredContest, entry: plan.Entry, done: list[Stage]) -> Diagnosed | None:
    students = {
        student.name
        for student in plan.students(contest, [entry.name])
        if student.environment == entry.name and student.arm == entry.author
    }
    own = [stage for stage in done if stage.lane in students]
    if not (last := {stage.lane: stage for stage in of_kind(own, StageKind.TRAINING)}):
        return None
    held_out = [s for s in of_kind(own, StageKind.HELD_OUT) if s.lane in last and s.key.phase == last[s.lane].key.phase]
    curves = [[step["reward"] for step in stage.curve if step.get("reward") is not None] for stage in last.values()]
    found = diagnose(_module(run, contest, entry, done), contest.limits, _read(held_out), curves)
    played = of_kind(own, StageKind.GOLDEN)
    oracle = [stage for stage in of_kind(done, StageKind.GOLDEN) if stage.key.lane == Lane(ORACLE)]
    scored = {choice.label: _scored(contest, choice.label, played) for choice in contest.golden}
    golden = {label: _mistakes(label, one, oracle) for label, one in scored.items()}
    return Diagnosed(
        environment=entry.name,
        own=found,
        golden={k: v for k, v in golden.items() if v is not None},
        golden_tasks={label: kinds for label, one in scored.items() if (kinds := by_task_block(one))},
        without_items=[k for k, v in golden.items() if v is None],
    )


def _module(run: Run, contest: StoredContest, entry: plan.Entry, done: list[Stage]) -> Module | None:
    """Load an environment that runs in the sandbox. A report never starts the user's own trusted code."""
    if any(author.name == entry.author and author.kind == "outside" for author in contest.authors):
        return None
    written = next((stage for stage in of_kind(done, StageKind.AUTHORING) if stage.lane == entry.name), None)
    with suppress(EnvironmentFault):  # an earlier release's sandbox accepted it
        return load(AuthoringResult.of(written).source or "", offered(demands(loads(run.project))))
    return None


def _scored(contest: StoredContest, golden: str, played: list[Stage]) -> list[Episode]:
    """Return the episodes on one benchmark that count in its score."""
    own, unscored = _read([s for s in played if s.key.golden == golden]), contest.seen_in_training.get(golden, ())
    return [episode for episode in own if episode.key not in unscored and episode.reward is not None]


def _mistakes(golden: str, own: list[Episode], oracle: list[Stage]) -> list[Mistake] | None:
    """Group the mistakes on one benchmark. None if the run was imported without its questions."""
    if own and not any(episode.task for episode in own):
        return None
    solutions = {e.key: e for e in _read([stage for stage in oracle if stage.key.golden == golden]) if e.reward == 1}
    return group_mistakes(own, solutions)


def _read(stages: list[Stage]) -> list[Episode]:
    """Return the first episodes of each stage, each with its score as its reward."""
    keys = (sorted(scores)[:MOST_READ] for scores in episodes.scores_of(stages))
    rows = (row for stage, own in zip(stages, keys, strict=True) for row in episodes.of_stage(stage, own))
    return [Episode.model_validate(row.body | {"reward": row.score}) for row in rows]
