"""What is stored of a run of any kind: its id, its versions, its status and the replies that it waits for."""

import platform
import secrets
import time
from importlib.metadata import version

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from builder.engine.settings import ExecutorName
from builder.engine.stages import AuthoringResult
from builder.store import locks, runs
from builder.store.database import VARIABLE, is_shared
from builder.store.keys import StageKind
from builder.store.tables import Attempt, Run
from students.environments.contract import CONTRACT_VERSION

PACKAGES = ("teachback", "torch", "transformers", "peft", "pydantic-monty")
START_SECONDS = 60  # a queued run whose worker has not appeared by then is shown as interrupted
HELD = "held"  # the status of a contest that waits for the rest of its study


def new_id() -> str:
    return f"{time.strftime('%y%m%d')}-{secrets.token_hex(3)}"


def package_versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {
        "python": platform.python_version(),
        "contract": str(CONTRACT_VERSION),
    }


def run_status(run: Run) -> str:
    """The stored status, or `interrupted` when the run's worker is gone."""
    if run.status == "running" or (run.status == "queued" and time.time() - run.updated_at > START_SECONDS):
        if locks.is_held(run.id):
            return "running"
        now = runs.get(run.id).status  # it may have ended since `run` was read
        return "interrupted" if now == run.status else now
    return run.status


def awaited_replies(run_id: str) -> list[Attempt]:
    """The prompts that wait for the user to paste a reply."""
    written = runs.stages(run_id, StageKind.AUTHORING)
    waiting = {stage.lane for stage in written if not stage.finished and AuthoringResult.of(stage).awaiting}
    return [attempt for attempt in runs.unanswered_attempts(run_id) if attempt.environment in waiting]


def require_executor(executor: ExecutorName) -> None:
    if executor == "ray":
        require_extra("ray", "ray", "The executor ray")
        if not is_shared():
            raise TeachbackError(
                f"The executor ray needs a PostgreSQL database that every node can reach. Set {VARIABLE} here and "
                "on each node."
            )
