"""Storing a new study, and an ordinary contest for each of its students and budgets."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from builder.contest import Contest, read_contest
from builder.contest import creation as contests
from builder.contest.sizing import as_asked, sized
from builder.contest.subject import Subject, project_of
from builder.engine.children import adopt
from builder.engine.settings import ExecutorName
from builder.engine.stages import ChildRun, of_kind
from builder.engine.status import HELD, new_id, package_versions
from builder.store import deletion, runs
from builder.store.keys import Lane, StageKind
from builder.store.tables import Run
from students.policies.hosted.spending import Cap

KIND = "study"
MOST_CONTESTS = 64

Entered = tuple[Contest, Project | None, str | None]  # the arguments with which a contest is created


def example() -> list[Contest]:
    """The study that the README reports: recorded authors in one shot and at the workbench, on two templates."""
    return [read_contest(path) for path in sorted(Path(__file__).with_name("example").glob("*.toml"))]


def create(
    entered: Sequence[Entered],
    name: str = "",
    executor: ExecutorName | None = None,
    history: Mapping[str, Any] | None = None,
) -> Run:
    """The lowest cap of any contest holds for the whole study. If any contest is refused, nothing is stored."""
    entered = [(as_asked(sized(c, p or project_of(c), waits=False)), p, key) for c, p, key in entered]
    study_id, parts = new_id(), list[list[Run]]()
    grids = [list(product(c.students or [None], tuple(sorted(c.budgets)) or [None])) for c, _, _ in entered]
    if not 0 < sum(map(len, grids)) <= MOST_CONTESTS:
        raise TeachbackError(f"A study has from 1 to {MOST_CONTESTS} combinations of project, student and budget.")
    if any(contest.draft_only for contest, _, _ in entered):
        raise TeachbackError("draft_only trains no student, so it cannot go with a study.")
    cap = _lowest_cap([contest for contest, _, _ in entered])
    try:
        for (contest, project, key), grid in zip(entered, grids, strict=True):
            parts.append([])
            spec = Subject.planned(contest, project).spec
            for student, budget in grid:
                one = {
                    "student": student or contest.student,
                    "budget": budget or contest.budget,
                    "students": (),
                    "budgets": (),
                }
                child = contest.model_copy(update=one)
                parts[-1].append(run := contests.create(child, project, key, executor, waits=False, history=history))
                varied = [Path(student).name] if student and len(contest.students) > 1 else []
                varied += [f"{budget:,} tokens"] if len(contest.budgets) > 1 else []
                runs.change(run.id, name=", ".join([run.name, *varied]), status=HELD, spec=spec, spec_hash=digest(spec))
    except BaseException:
        for run in (run for part in parts for run in part):
            deletion.delete_run(run.id)
        raise
    first = entered[0][0].model_dump(mode="json")
    settings = {key: first[key] for key in ("authors", "golden")} | {"cap": cap.model_dump()}
    settings["contests"] = [contest.model_dump(mode="json") for contest, _, _ in entered]
    name = name or " and ".join(dict.fromkeys(part[0].name for part in parts))  # as they were before their suffixes
    study = runs.put(Run(id=study_id, kind=KIND, name=name, settings=settings, versions=package_versions()))
    for number, part in enumerate(parts):
        for place, run in enumerate(part):
            adopt(study_id, Lane(str(number), place, name=f"{number}.{place}"), run.id)
    return study


def _lowest_cap(contests: Sequence[Contest]) -> Cap:
    caps = [contest.cap.model_dump(exclude_none=True) for contest in contests]
    if any("cost" in cap for cap in caps) and any(cap.keys() == {"tokens"} for cap in caps):
        raise TeachbackError(  # beside a cost, `tokens` would hold only the models that have no price
            "A study has one cap, but one of its contests caps dollars and another every token. Use one kind for all."
        )
    return Cap(**{key: min((cap[key] for cap in caps if key in cap), default=None) for key in Cap.model_fields})


def create_run(
    contest: Contest,
    project: Project | None = None,
    project_key: str | None = None,
    executor: ExecutorName | None = None,
    history: Mapping[str, Any] | None = None,
) -> Run:
    """Store a contest as a run, which is a study if the contest lists students or budgets."""
    if contest.students or contest.budgets:
        return create([(contest, project, project_key)], contest.name, executor, history)
    return contests.create(contest, project, project_key, executor, history=history)


def contests_by_project(study_id: str) -> list[list[Run]]:
    """Within a project, the first contest is the one whose authors write."""
    parts: dict[str, list[Run]] = {}
    for stage in of_kind(runs.stages(study_id), StageKind.CHILD):
        parts.setdefault(stage.key.lane.author, []).append(runs.get(ChildRun.of(stage).run or ""))
    return list(parts.values())
