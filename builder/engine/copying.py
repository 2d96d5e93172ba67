"""Copying a stage's work into another run, for reuse, growth and the contests of a study."""

import shutil
from typing import Any

from builder.engine import adapters
from builder.engine.stages import result_of
from builder.store import episodes, runs
from builder.store.keys import StageKey, StageKind, step_lane
from builder.store.tables import Attempt, Stage


def copy_stage(source: Stage, run_id: str, key: StageKey, **changes: Any) -> Stage:
    """Copy the stage with its episodes, and its adapter or its attempts. `changes` replace columns of the copy.

    The copy's own row is written last, so that a kill leaves nothing that looks finished.
    """
    copy = Stage.model_validate(source.model_dump() | Stage.identity(run_id, key))
    result = result_of(source)
    result.model_copy(update={"reused_from": result.reused_from or source.run_id}).store(copy)
    if source.kind == StageKind.TRAINING and (folder := adapters.fetch(source.run_id, source.lane, source.name)):
        shutil.copytree(folder, adapters.adapter_folder(run_id, copy.lane, copy.name), dirs_exist_ok=True)
        adapters.publish(run_id, copy.lane, copy.name)
    for attempt in runs.attempts_on(source.run_id, source.lane) if source.kind == StageKind.AUTHORING else ():
        place = {"run_id": run_id, "environment": copy.lane, "lane": step_lane(copy.lane, attempt.step)}
        runs.put(Attempt.model_validate(attempt.model_dump() | place))
    episodes.clear(copy)
    episodes.copy(source, copy)
    return runs.put(copy.sqlmodel_update(changes))
