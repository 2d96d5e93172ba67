"""Taking a stage's outcome from an earlier run that did exactly the same work."""

import time
from functools import cache
from pathlib import Path

import golden
import students
from blocks.support.hashing import content_hash
from builder.engine import adapters, jobs
from builder.engine.copying import copy_stage
from builder.engine.failures import failed_episodes
from builder.engine.status import package_versions
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Stage


def fingerprint(*parts: object) -> str:
    """Of `parts` and of the code that acts on them."""
    return content_hash((_versions(), code_digest(), parts))


def adopt_earlier(stage: Stage) -> bool:
    """Copy the episodes, the curve and any adapter of a finished stage with this fingerprint and no failure."""
    for earlier in runs.finished_alike(stage.fingerprint or ""):
        if failed_episodes(earlier):
            continue
        if stage.kind == StageKind.TRAINING and not adapters.intact(earlier.run_id, earlier.lane, earlier.name):
            continue
        copy_stage(earlier, stage.run_id, stage.key, position=stage.position, started_at=None, updated_at=time.time())
        return True
    return False


@cache
def code_digest() -> str:
    """Of the code that trains and plays, wherever it is installed."""
    files = [path for package in (students, golden, jobs) for path in sorted(Path(package.__path__[0]).rglob("*.py"))]
    return content_hash([path.read_bytes() for path in files])


_versions = cache(package_versions)
