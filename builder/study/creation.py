"""Storing a new study, and an ordinary contest for each of its students and budgets."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from blocks.templates import open_project
from builder.contest import Contest, ExecutorName, read_contest
from builder.contest import creation as contests
from builder.contest.sizing import sized
from builder.contest.subject import Subject
from builder.engine.progress import Progress
from builder.engine.stages import LADDER, ChildRun, StageKind, of_kind
from builder.engine.status import _HELD, new_id, package_versions
from builder.store import deletion, runs
from builder.store.tables import Run

KIND = "study"
MOST_CONTESTS = 64

Entered = tuple[Contest, Project | None, str | None]  # the arguments with which a contest is created


def example() -> list[Contest]:
    """The study that the README reports: recorded authors in one shot and at the workbench, on two templates."""
    return [read_contest(path) for path in sorted(Path(__file__).with_name("example").glob("*.toml"))]


def create(entered: Sequence[Entered], name: str = "", executor: ExecutorName | None = None) -> Run:
    """The cap of the first contest holds for the whole study. If any contest is refused, nothing is stored."""
    entered = [(sized(c, project or open_project(c.project), waits=False), project, key) for c, project, key in entered]
    study_id, parts = new_id(), list[list[Run]]()
    grids = [list(product(c.students or [None], tuple(sorted(c.budgets)) or [None])) for c, _, _ in entered]
    if not 0 < sum(map(len, grids)) <= MOST_CONTESTS:
        raise TeachbackError(f"A study has from 1 to {MOST_CONTESTS} combinations of project, student and budget.")
    if any(contest.draft_only for contest, _, _ in entered):
        raise TeachbackError("draft_only trains no student, so it cannot go with a study.")
    try:
        for (contest, project, key), grid in zip(entered, grids, strict=True):
            parts.append([])
            spec = Subject.planned(contest, project or open_project(contest.project)).spec
            for student, budget in grid:
                one = {
                    "student": student or contest.student,
                    "budget": budget or contest.budget,
                    "students": (),
                    "budgets": (),
                    "study": study_id,
                }
                parts[-1].append(run := contests.create(contest.model_copy(update=one), project, key, executor))
                varied = [Path(student).name] if student and len(contest.students) > 1 else []
                varied += [f"{budget:,} tokens"] * (len(contest.budgets) > 1)
                runs.change(
                    run.id, name=", ".join([run.name, *varied]), status=_HELD, spec=spec, spec_hash=digest(spec)
                )
    except TeachbackError:
        for run in (run for part in parts for run in part):
            deletion.delete_run(run.id)
        raise
    first = entered[0][0].model_dump(mode="json")
    settings = {key: first[key] for key in ("cap", "authors", "golden", "hosted", "inspection", "judge", "user")}
    settings["contests"] = [contest.model_dump(mode="json") for contest, _, _ in entered]
    name = name or " and ".join(dict.fromkeys(part[0].name for part in parts))  # as they were before their suffixes
    study = runs.put(Run(id=study_id, kind=KIND, name=name, settings=settings, versions=package_versions()))
    for number, part in enumerate(parts):
        for place, run in enumerate(part):
            Progress(runs.stage(study_id, f"{number}.{place}", LADDER)).end(ChildRun(run=run.id))
    return study


def study_of(run_id: str) -> Run:
    if (run := runs.get(run_id)).kind != KIND:
        raise TeachbackError(f"Run {run_id} is a {run.kind}, not a study.")
    return run


def contests_by_project(study_id: str) -> list[list[Run]]:
    """Within a project, the first contest is the one whose authors write."""
    parts: dict[str, list[Run]] = {}
    for stage in of_kind(runs.stages(study_id), StageKind.LADDER):
        parts.setdefault(stage.lane.partition(".")[0], []).append(runs.get(ChildRun.of(stage).run or ""))
    return list(parts.values())
