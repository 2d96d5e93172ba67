"""Storing a new contest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from blocks.project import Project, dumps
from blocks.requirements import SpecRequirements, demands
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, read_text, validate
from builder.authoring.recordings import recording
from builder.contest import DEMONSTRATIONS, Contest, located
from builder.contest.controls import positive_control
from builder.contest.sizing import sized
from builder.contest.subject import Subject
from builder.engine.benchmarks import open_golden
from builder.engine.players import require_authors, require_student
from builder.engine.progress import Progress
from builder.engine.settings import ExecutorName
from builder.engine.stages import DemonstrationsResult
from builder.engine.status import new_id, package_versions, require_executor
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Run
from golden.benchmark import scoring_revision
from students.training.demonstrations import read_demonstrations
from students.training.methods import METHODS


def create(
    contest: Contest,
    project: Project | None = None,
    project_key: str | None = None,
    executor: ExecutorName | None = None,
    *,
    waits: bool = True,
    history: Mapping[str, Any] | None = None,
) -> Run:
    """Check what can be checked at once, and store the run. A `project` or `executor` replaces the contest's.

    Unless it `waits`, the run keeps the size with which it starts. `history` has fields of `StoredContest`.
    """
    contest = validate(Contest, dict(contest) | {"executor": executor}, "The contest") if executor else contest
    require_executor(contest.executor)
    subject = Subject.planned(contest, project)
    assert subject.project is not None
    project, text = subject.project, subject.spec
    contest = sized(contest, project, waits)
    _check_settings(contest, subject)
    shown = _demonstrations(contest)
    contest = contest.model_copy(update={"authors": tuple(located(author, Path()) for author in contest.authors)})
    benchmarks = {golden.name: open_golden(golden)[0] for golden in contest.golden}
    versions = package_versions() | {name: benchmark.version for name, benchmark in benchmarks.items()}
    scoring = {name: scoring_revision(benchmark) for name, benchmark in benchmarks.items()}
    contest = contest.model_copy(update={"scoring": scoring, **(history or {})})
    run = runs.put(
        Run(
            id=new_id(),
            name=contest.name or project.name,
            **contest.columns(),
            project=dumps(project),
            project_key=project_key or contest.project,
            spec=text,
            spec_hash=digest(text),
            versions=versions,
        )
    )
    if shown:
        key = StageKey(Lane(DEMONSTRATIONS), StageKind.DEMONSTRATIONS)
        Progress(runs.stage_at(run.id, key)).end(DemonstrationsResult(text=shown))
    return run


def check(contest: Contest, subject: Subject) -> None:
    """Refuse a contest that cannot run on the subject's project. Nothing is stored, asked or loaded."""
    _check_settings(contest, subject)
    _demonstrations(contest)


def _demonstrations(contest: Contest) -> str:
    """Return the text of the contest's demonstrations, once it has been read without error."""
    if not contest.demonstrations:
        return ""
    read_demonstrations(text := read_text(contest.demonstrations), str(contest.demonstrations))
    return text


def _check_settings(contest: Contest, subject: Subject) -> None:
    assert subject.project is not None
    train = train_settings(subject.project)
    method = METHODS.get(train.method)
    if method and not method.reads_reward and contest.controls.shuffled_rewards:
        readers = ", ".join(name for name, other in METHODS.items() if other.reads_reward)
        raise TeachbackError(f"{method.name} never reads the reward. Shuffled rewards need one of: {readers}.")
    if not contest.draft_only:
        require_student(train.student)
    if contest.tinker:
        phases = method.phases if method else ()
        contest.tinker.require(contest.decoding, contest.recipe, phases, contest.cap, contest.likelihood)
    _require_roles(contest, demands(subject.project))
    if contest.controls.positive:
        positive_control(subject.project)
    require_authors(contest.endpoints(), contest.authors, recording)
    subject.require_recordings()


def _require_roles(contest: Contest, asked: SpecRequirements) -> None:
    if asked.rubrics and not contest.judge:
        raise TeachbackError("The project has a Rubric block, so the contest needs a judge: a model that applies it.")
    for role, model, block, present in (
        ("judge", contest.judge, "Rubric", asked.rubrics),
        ("user", contest.user, "User", asked.user),
    ):
        if model and not present:
            raise TeachbackError(f"The contest names a {role}, but the project has no {block} block.")
