"""A phase of training that a kill or an outage sets back only to its last checkpoint."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from blocks.support.atomic import write_atomically
from students.backends.tinker.adapter import Saved, download
from students.backends.tinker.learner import TinkerLearner
from students.backends.tinker.service import Refused, Service, Trainer
from students.rendering.renderer import Renderer
from students.training.learner import Course, Train
from students.training.recipe import OnStep, Step

KEPT_SECONDS = 14 * 24 * 3600  # for checkpoints within a phase. Its last is kept for good


class _Checkpoint(BaseModel):
    """The file beside an unfinished adapter's folder."""

    work: str  # a hash of what is being trained
    state: str  # its path on the service
    steps: list[Step]


def train_with_checkpoints(
    service: Service,
    dialect: Renderer,
    train: Train,
    course: Course,
    work: str,
    start: Path | None,
    folder: Path,
    on_step: OnStep,
) -> TinkerLearner:
    """Train from the adapter in `start`, or a new one, and download the result to `folder`.

    If this `work` has a checkpoint, its steps are reported again, and training goes on from there.
    """
    file = folder.with_name(folder.name + ".checkpoint.json")
    trainer, taken = _resumed(service, file, work) or (None, [])
    if trainer is None:
        rank, seed = course.recipe.rank, course.seed
        trainer = service.trainer_from(Saved.beside(start).state) if start else service.new_trainer(rank, seed)
    learner = TinkerLearner(service, trainer, dialect)

    def keep(state: str) -> str:
        write_atomically(file, _Checkpoint(work=work, state=state, steps=taken).model_dump_json())
        return state

    for step in taken:
        on_step(step)
    for step in train(learner, replace(course, taken=list(taken))):
        taken.append(step)
        on_step(step)
        if len(taken) % service.settings.checkpoint_steps == 0:
            keep(learner.trainer.save_state(KEPT_SECONDS)())
    download(service, learner.trainer, keep(learner.trainer.save_state()()), folder)
    file.unlink()
    return learner


def _resumed(service: Service, file: Path, work: str) -> tuple[Trainer, list[Step]] | None:
    """Resume from this work's checkpoint. Return None if there is none, here or on the service."""
    with suppress(FileNotFoundError, ValidationError, Refused):
        if (last := _Checkpoint.model_validate_json(file.read_bytes())).work == work:
            return service.trainer_from(last.state, with_optimizer=True), last.steps
    return None
