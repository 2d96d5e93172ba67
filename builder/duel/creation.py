"""Storing a new duel. From then on `builder.engine.lifecycle` treats it as any other run."""

from pathlib import Path

from blocks import spec
from blocks.checks import require_complete
from blocks.project import Project, dumps, loads
from blocks.requirements import demands
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, suggest
from blocks.templates import open_project
from builder.authoring.duels.recordings import recording
from builder.duel.settings import KIND, Duel, LocalSolver, StudentSolver
from builder.engine import adapters, status
from builder.engine.players import require_authors, require_student
from builder.engine.stages import is_done, of_kind
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run


def create(duel: Duel, project: Project | None = None) -> Run:
    """Check what can be checked at once. A `project` given here stands for the one that the duel names."""
    project = project or (open_project(duel.project) if duel.project else None)
    if project:
        require_complete(project)
        asked = demands(project)
        for block, service, present in (("Data", "data", asked.data), ("Rubric", "judge", asked.rubrics)):
            if present:
                raise TeachbackError(
                    f"{project.name} has a {block} block, and a duel supplies no {service}. A contest does."
                )
    require_authors(duel.endpoints(), duel.authors, recording)
    for solver in duel.solvers:
        if isinstance(solver, StudentSolver):
            weights_of(solver)
        elif isinstance(solver, LocalSolver):
            require_student(solver.model)
    text = spec.render(project) if project else ""
    return runs.put(
        Run(
            id=status.new_id(),
            kind=KIND,
            name=duel.name,
            settings=duel.model_dump(mode="json"),
            project=dumps(project) if project else "",
            spec=text,
            spec_hash=digest(text),
            versions=status.package_versions(),
        )
    )


def trained_students(run_id: str) -> dict[str, str]:
    """The last training stage of each student of a contest whose training is over."""
    last = {stage.lane: stage for stage in of_kind(runs.stages(run_id), StageKind.TRAINING)}
    return {lane: stage.name for lane, stage in last.items() if is_done(stage)}


def weights_of(solver: LocalSolver | StudentSolver) -> tuple[str, Path | None]:
    """The model, and its adapter."""
    if isinstance(solver, LocalSolver):
        return solver.model, None
    run, trained = runs.get(solver.run), trained_students(solver.run)
    if solver.student not in trained:
        advice = suggest(solver.student, list(trained))
        raise TeachbackError(f"Run {run.id} has no trained student {solver.student!r}. {advice}")
    place = (run.id, solver.student, trained[solver.student])
    if (adapter := adapters.fetch(*place)) is None:
        raise TeachbackError(f"The adapter of {solver.student} is no longer in {adapters.adapter_folder(*place)}.")
    return train_settings(loads(run.project)).student, adapter
