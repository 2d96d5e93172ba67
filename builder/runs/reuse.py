"""Taking a stage's outcome from an earlier run that did exactly the same work."""

import shutil
from functools import cache
from pathlib import Path

import golden
import students
from blocks.files import digest
from builder.runs import adapters, jobs
from builder.runs.lifecycle import package_versions
from builder.runs.plan import adapter_folder
from builder.store import episodes, runs
from builder.store.tables import Stage
from students.training.methods import PHASES


def fingerprint(*parts: object) -> str:
    """Of `parts` and of the code that acts on them."""
    return digest(repr((_versions(), code_digest(), parts)))


def adopt_earlier(stage: Stage) -> bool:
    """Copy the episodes, the curve and any adapter of a finished stage with this one's fingerprint."""
    for earlier in runs.finished_alike(stage.fingerprint or ""):
        if stage.name in PHASES:
            if (source := adapters.fetch(earlier.run_id, earlier.lane, earlier.name)) is None:
                continue
            shutil.copytree(source, adapter_folder(stage.run_id, stage.lane, stage.name), dirs_exist_ok=True)
            adapters.publish(stage.run_id, stage.lane, stage.name)
        episodes.clear(stage)
        episodes.copy(earlier, stage)
        stage.finished, stage.done, stage.curve = True, stage.total, earlier.curve
        stage.result = {"reused_from": earlier.run_id} | earlier.result
        runs.put(stage)
        return True
    return False


@cache
def code_digest() -> str:
    """Of the code that trains and plays, wherever it is installed."""
    files = [path for package in (students, golden, jobs) for path in sorted(Path(package.__path__[0]).rglob("*.py"))]
    return digest(repr([path.read_bytes() for path in files]))


_versions = cache(package_versions)
