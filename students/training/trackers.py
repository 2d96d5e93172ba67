"""Sending a phase's metrics to experiment trackers, through transformers' integrations."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from students.training.recipe import OnStep, Step


@contextmanager
def tracking(trackers: Sequence[str], folder: Path) -> Iterator[OnStep]:
    """Yield a function that logs a step. The last two parts of `folder` name the student and the phase."""
    if not trackers:
        yield lambda step: None
        return
    from transformers import TrainerControl, TrainerState, TrainingArguments  # these are slow to import
    from transformers.integrations import get_reporting_integration_callbacks

    os.environ["TENSORBOARD_LOGGING_DIR"] = str(folder)  # the only way to tell its integration
    name = f"{folder.parent.name}/{folder.name}"
    arguments = TrainingArguments(output_dir=str(folder), run_name=name, report_to=list(trackers), use_cpu=True)
    callbacks = [callback() for callback in get_reporting_integration_callbacks(list(trackers))]
    state, control = TrainerState(), TrainerControl()

    def tell(event: str, **more: object) -> None:
        for callback in callbacks:
            getattr(callback, event)(arguments, state, control, model=None, processing_class=None, **more)

    def log(step: Step) -> None:
        state.global_step += 1
        tell("on_log", logs=step.metrics | {"tokens": step.tokens})

    tell("on_train_begin")
    try:
        yield log
    finally:
        tell("on_train_end")
