"""A phase of training that a kill or an outage sets back only to its last checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from students._tinker.adapter import Saved, download
from students._tinker.service import NotFound, Service, Trainer
from students.training.recipe import OnStep, Step

KEPT_SECONDS = 14 * 24 * 3600  # for checkpoints within a phase. Its last is kept for good

# A trainer and the steps that it has taken, to the steps that are left.
Steps = Callable[[Trainer, list[Step]], Iterator[Step]]


class _Checkpoint(BaseModel):
    """The file beside an unfinished adapter's folder."""

    work: str  # a hash of what is being trained
    state: str  # its path on the service
    steps: list[Step]


def train_with_checkpoints(
    service: Service, steps: Steps, work: str, rank: int, seed: int, start: Path | None, folder: Path, on_step: OnStep
) -> None:
    """Train from the adapter in `start`, or a new one, and download the result to `folder`.

    If this `work` has a checkpoint, its steps are reported again, and training goes on from there.
    """
    file = folder.with_name(folder.name + ".checkpoint.json")
    trainer, taken = _resumed(service, file, work) or (None, [])
    trainer = trainer or (service.trainer_from(Saved.beside(start).state) if start else service.new_trainer(rank, seed))

    def keep(state: str) -> str:
        partial = file.with_suffix(".partial")
        partial.write_text(_Checkpoint(work=work, state=state, steps=taken).model_dump_json(), encoding="utf-8")
        partial.replace(file)
        return state

    for step in taken:
        on_step(step)
    for step in steps(trainer, list(taken)):
        taken.append(step)
        on_step(step)
        if len(taken) % service.settings.checkpoint_steps == 0:
            keep(trainer.save_state(KEPT_SECONDS))
    download(service, trainer, keep(trainer.save_state()), folder)
    file.unlink()


def _resumed(service: Service, file: Path, work: str) -> tuple[Trainer, list[Step]] | None:
    """Resume from this work's checkpoint. Return None if there is none, here or on the service."""
    with suppress(FileNotFoundError, ValidationError, NotFound):
        if (last := _Checkpoint.model_validate_json(file.read_bytes())).work == work:
            return service.trainer_from(last.state, with_optimizer=True), last.steps
    return None
