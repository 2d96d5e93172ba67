"""Renaming and deleting runs of any kind."""

from blocks.support.errors import TeachbackError
from builder.engine.status import run_status
from builder.home import home
from builder.store import deletion, runs

MAX_NAME = 120


def rename(run_id: str, name: str) -> None:
    runs.get(run_id)
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise TeachbackError(f"A run's name has 1 to {MAX_NAME} characters.")
    runs.change(run_id, name=name.strip())


def disk_use(run_id: str) -> int:
    """The bytes in the folders of the run and of its parts, which are mostly adapters."""
    folders = [home("runs") / each for each in (run_id, *(child.id for child in runs.children(run_id)))]
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


def delete(run_id: str) -> None:
    """A study or a calibration goes with its contests. Another run's unfinished work must not depend on it."""
    doomed = [*runs.children(run_id), runs.get(run_id)]
    if (whole := runs.whole(run_id)).id != run_id:
        raise TeachbackError(f"Run {run_id} is a part of the {whole.kind} {whole.id}. Delete that instead.")
    if any(run_status(run) in ("queued", "running") for run in doomed):
        raise TeachbackError(f"Run {run_id} is running. Cancel it first.")
    for other in (other for other in runs.every() if other.id not in {run.id for run in doomed}):
        if other.status != "done" and any(run.id in str(_inputs(other.settings)) for run in doomed):
            raise TeachbackError(
                f"The unfinished {other.kind} {other.id} still reads from run {run_id}. Finish or delete that first."
            )
    for run in doomed:
        deletion.delete_run(run.id)
    deletion.shrink()


def _inputs(settings: dict[str, object]) -> list[object]:
    """Where a run may name another's files: a duel's environments as authors, or a contest's students as solvers."""
    return [settings.get("authors"), settings.get("solvers")]
