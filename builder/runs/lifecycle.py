"""Creating, starting, cancelling and resuming runs. The command line and the app both come through here."""

import platform
import secrets
import subprocess
import sys
import time
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

from blocks import spec
from blocks.errors import TeachbackError
from blocks.extras import require_extra
from blocks.files import MAX_FILE_BYTES, digest, read_text, validate
from blocks.settings import train_settings, with_train
from blocks.templates import open_project
from blocks.tree import Project, dumps
from builder.authoring.recordings import recording
from builder.authoring.settings import FileAuthor, RecordedAuthor
from builder.home import home
from builder.runs.benchmarks import open_golden
from builder.runs.calibration.record import contests_of
from builder.runs.contest import Contest, ExecutorName
from builder.runs.controls import positive_control
from builder.runs.plan import AUTHORING
from builder.store import locks, runs
from builder.store.database import VARIABLE, is_shared
from builder.store.tables import Attempt, Run
from students.environments.contract import CONTRACT_VERSION
from students.policies.spending import Cap

PACKAGES = ("teachback", "torch", "transformers", "peft", "trl", "pydantic-monty")
START_SECONDS = 60  # a queued run whose worker has not appeared by then is shown as interrupted


def create(
    contest: Contest,
    project: Project | None = None,
    project_key: str | None = None,
    executor: ExecutorName | None = None,
) -> Run:
    """Check what can be checked at once, and store the run. A `project` or `executor` replaces the contest's."""
    contest = validate(Contest, dict(contest) | {"executor": executor}, "The contest") if executor else contest
    require_executor(contest.executor)
    project, text = _project_and_spec(contest, project or open_project(contest.project))
    if train_settings(project).method == "warm_start" and contest.controls.shuffled_rewards:
        raise TeachbackError(
            "Shuffled rewards need a method with GRPO or branching: a warm start never reads the reward."
        )
    if contest.controls.positive:
        positive_control(project)
    for author in contest.authors:
        if isinstance(author, RecordedAuthor):
            recording(author.recording)
        for path in author.paths if isinstance(author, FileAuthor) else ():
            read_text(path)
    versions = package_versions() | {golden.name: open_golden(golden)[0].version for golden in contest.golden}
    return runs.put(
        Run(
            id=new_id(),
            name=contest.name or project.name,
            settings=contest.model_dump(mode="json"),
            project=dumps(project),
            project_key=project_key or contest.project,
            spec=text,
            spec_hash=digest(text),
            versions=versions,
        )
    )


def _project_and_spec(contest: Contest, project: Project) -> tuple[Project, str]:
    """The project as it will be trained, and the spec that its authors read."""
    trained = with_train(project, student=contest.student, method=contest.method, budget=contest.budget)
    return trained, spec.render(project if contest.keep_spec else trained)


def new_id() -> str:
    return f"{time.strftime('%y%m%d')}-{secrets.token_hex(3)}"


def package_versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {
        "python": platform.python_version(),
        "contract": str(CONTRACT_VERSION),
    }


def status(run: Run) -> str:
    """The stored status, or `interrupted` when the run's worker is gone."""
    if run.status == "running" or (run.status == "queued" and time.time() - run.updated_at > START_SECONDS):
        if locks.is_held(run.id):
            return "running"
        now = runs.get(run.id).status  # it may have ended since `run` was read
        return "interrupted" if now == run.status else now
    return run.status


def launch(run_id: str) -> None:
    """Start or resume the run in a process of its own, which outlives the caller."""
    if status(runs.get(run_id)) in ("running", "done"):
        raise TeachbackError(f"Run {run_id} is already {runs.get(run_id).status}.")
    runs.change(run_id, status="queued", error=None, cancel_requested=False)
    with (home("runs", run_id) / "worker.log").open("ab") as log:
        command = [sys.executable, "-P", "-m", "builder.runs.execution", run_id]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def cancel(run_id: str) -> None:
    """Finished stages are kept, so the run can be resumed."""
    now = status(runs.get(run_id))
    if now == "done":
        raise TeachbackError(f"Run {run_id} has already finished.")
    runs.change(run_id, cancel_requested=True, **({} if now == "running" else {"status": "cancelled"}))
    for contest in contests_of(run_id).values():  # a calibration's
        if status(runs.get(contest)) in ("queued", "running"):
            cancel(contest)


def withdraw_cancel(run_id: str) -> None:
    """Before a resume, forget a cancellation that no worker saw."""
    if status(runs.get(run_id)) != "running":
        runs.change(run_id, cancel_requested=False)


def change_cap(run_id: str, *, cost: float | None = None, tokens: int | None = None) -> None:
    """None leaves that cap as it is. The change counts from the next resume."""
    settings = runs.get(run_id).settings
    cap = settings["cap"] | Cap(cost=cost, tokens=tokens).model_dump(exclude_none=True)
    if cost is not None and not _has_prices(settings):
        raise TeachbackError(
            "A cost cap needs input_price and output_price on the endpoints. Give a token cap instead."
        )
    runs.change(run_id, settings=settings | {"cap": cap})


def _has_prices(settings: dict[str, Any]) -> bool:
    """Whether some endpoint of a run of any kind has a price, or it has no endpoint."""
    players = [one for key in ("authors", "hosted", "solvers") for one in settings.get(key, ())]
    endpoints = [one for one in (*players, settings.get("inspection", {}).get("cheat")) if one and "base_url" in one]
    return not endpoints or any(one["input_price"] or one["output_price"] for one in endpoints)


def change_executor(run_id: str, executor: ExecutorName | None) -> None:
    """None leaves it as it is. The change counts from the next resume."""
    run = runs.get(run_id)
    if executor in (None, run.settings.get("executor", "local")):
        return
    if run.kind != "contest":
        raise TeachbackError(f"A {run.kind} runs on this machine alone.")
    contest = validate(Contest, run.settings | {"executor": executor}, "The contest")
    require_executor(contest.executor)
    runs.change(run_id, settings=run.settings | {"executor": executor})


def awaited_replies(run_id: str) -> list[Attempt]:
    """The prompts that wait for the user to paste a reply."""
    waiting = {
        s.result.get("lane", s.lane)  # a duel keeps each step's attempts in a lane of their own
        for s in runs.stages(run_id)
        if s.name == AUTHORING and s.result.get("awaiting") and not s.finished
    }
    return [attempt for attempt in runs.attempts(run_id) if attempt.reply is None and attempt.lane in waiting]


def paste_reply(run_id: str, lane: str, reply: str) -> None:
    """Store the reply. Resuming the run inspects it."""
    attempt = next((attempt for attempt in awaited_replies(run_id) if attempt.lane == lane), None)
    if attempt is None:
        raise TeachbackError(f"Run {run_id} is not waiting for a reply from {lane!r}.")
    if not reply.strip() or len(reply) > MAX_FILE_BYTES:
        raise TeachbackError("The reply is too long." if reply.strip() else "The reply is empty.")
    attempt.reply = reply
    runs.put(attempt)


def sole_worker(run_id: str) -> AbstractContextManager[None]:
    return locks.hold(run_id)


def require_executor(executor: ExecutorName) -> None:
    if executor == "ray":
        require_extra("ray", "ray", "The executor ray")
        if not is_shared():
            raise TeachbackError(
                f"The executor ray needs a PostgreSQL database that every node can reach. Set {VARIABLE} here and "
                "on each node."
            )
