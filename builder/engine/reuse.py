"""Taking a stage's outcome from an earlier run that did exactly the same work."""

import shutil
from functools import cache
from pathlib import Path

import golden
import students
from blocks.support.files import digest
from builder.engine import adapters, jobs
from builder.engine.adapters import adapter_folder
from builder.engine.failures import failed_episodes
from builder.engine.stages import StageKind, kind_of, result_of
from builder.engine.status import package_versions
from builder.store import episodes, runs
from builder.store.tables import Stage


def fingerprint(*parts: object) -> str:
    """Of `parts` and of the code that acts on them."""
    return digest(repr((_versions(), code_digest(), parts)))


def adopt_earlier(stage: Stage) -> bool:
    """Copy the episodes, the curve and any adapter of a finished stage with this fingerprint and no failure."""
    for earlier in runs.finished_alike(stage.fingerprint or ""):
        if failed_episodes(earlier):
            continue
        if kind_of(stage.name) is StageKind.TRAINING:
            if (source := adapters._intact(earlier.run_id, earlier.lane, earlier.name)) is None:
                continue
            shutil.copytree(source, adapter_folder(stage.run_id, stage.lane, stage.name), dirs_exist_ok=True)
            adapters.publish(stage.run_id, stage.lane, stage.name)
        episodes.clear(stage)
        episodes.copy(earlier, stage)
        stage.finished, stage.done, stage.curve = True, stage.total, earlier.curve
        result = result_of(earlier)
        runs.put(result.model_copy(update={"reused_from": result.reused_from or earlier.run_id}).store(stage))
        return True
    return False


@cache
def code_digest() -> str:
    """Of the code that trains and plays, wherever it is installed."""
    files = [path for package in (students, golden, jobs) for path in sorted(Path(package.__path__[0]).rglob("*.py"))]
    return digest(repr([path.read_bytes() for path in files]))


_versions = cache(package_versions)
