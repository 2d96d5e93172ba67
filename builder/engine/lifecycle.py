"""Creating, starting, cancelling and resuming runs. The command line and the app both come through here."""

import subprocess
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager

from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, suggest, validate
from builder.calibration.record import contests_of
from builder.contest import Contest, ExecutorName, creation
from builder.engine.session import has_work
from builder.engine.settings import as_endpoint, lacks_prices, stored_endpoints, stored_settings
from builder.engine.status import PACKAGES as PACKAGES
from builder.engine.status import START_SECONDS as START_SECONDS
from builder.engine.status import awaited_replies as awaited_replies
from builder.engine.status import new_id as new_id
from builder.engine.status import package_versions as package_versions
from builder.engine.status import require_executor as require_executor
from builder.engine.status import status as status
from builder.home import home
from builder.store import locks, runs
from builder.store.tables import Run
from builder.study import creation as _studies
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap


def create(
    contest: Contest,
    project: Project | None = None,
    project_key: str | None = None,
    executor: ExecutorName | None = None,
) -> Run:
    """Check what can be checked at once, and store the run. A `project` or `executor` replaces the contest's.

    A contest that lists students or budgets becomes a study.
    """
    if contest.students or contest.budgets:
        return _studies.create([(contest, project, project_key)], contest.name, executor)
    return creation.create(contest, project, project_key, executor)


def launch(run_id: str) -> None:
    """Start or resume the run in a process of its own, which outlives the caller. A study's part resumes the study."""
    if (study := runs.get(run_id).settings.get("study")) and status(runs.get(run_id)) != "running":
        if status(runs.get(study)) not in ("queued", "running"):
            launch(study)
        return
    if status(run := runs.get(run_id)) == "running" or not has_work(run):
        raise TeachbackError(f"Run {run_id} is already {run.status}.")
    runs.change(run_id, status="queued", error=None, cancel_requested=False)
    with (home("runs", run_id) / "worker.log").open("ab") as log:
        command = [sys.executable, "-P", "-m", "builder.engine.execution", run_id]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def cancel(run_id: str) -> None:
    """Finished stages are kept, so the run can be resumed."""
    now = status(runs.get(run_id))
    if now == "done":
        raise TeachbackError(f"Run {run_id} has already finished.")
    runs.change(run_id, cancel_requested=True, **({} if now == "running" else {"status": "cancelled"}))
    for contest in contests_of(run_id).values():  # a calibration's or a study's
        if status(runs.get(contest)) in ("queued", "running"):
            cancel(contest)


def withdraw_cancel(run_id: str) -> None:
    """Before a resume, forget a cancellation that no worker saw."""
    if status(runs.get(run_id)) != "running":
        runs.change(run_id, cancel_requested=False)


def change_cap(run_id: str, *, cost: float | None = None, tokens: int | None = None) -> None:
    """Change a run's caps from its next resume. None leaves that cap as it is."""
    changes = Cap(cost=cost, tokens=tokens).model_dump(exclude_none=True)
    replace_cap(run_id, Cap(**stored_settings(runs.get(run_id))["cap"] | changes))


def replace_cap(run_id: str, cap: Cap) -> None:
    """Replace a run's caps from its next resume. Unlike in `change_cap`, None lifts that cap."""
    settings = runs.get(run_id).settings
    if lacks_prices(cap, map(as_endpoint, stored_endpoints(settings))):
        raise TeachbackError(
            "A cost cap needs input_price and output_price on the endpoints. Give a token cap instead."
        )
    runs.change(run_id, settings=settings | {"cap": cap.model_dump()})


def change_addresses(run_id: str, addresses: Mapping[str, str]) -> None:
    """Give the run's endpoints of these names a corrected `base_url`. The change counts from the next resume."""
    settings = runs.get(run_id).settings
    names = [stored["name"] for stored in stored_endpoints(settings) if "name" in stored]
    if unknown := sorted(addresses.keys() - names):
        raise TeachbackError(f"Run {run_id} has no endpoint {unknown[0]!r}. {suggest(unknown[0], names)}")
    for stored in stored_endpoints(settings):
        if (name := stored.get("name", "")) in addresses:
            changed = validate(
                Endpoint, dict(as_endpoint(stored)) | {"base_url": addresses[name]}, f"The endpoint {name}"
            )
            changed._refuse_key_in_address()
            stored["base_url"] = changed.base_url
    runs.change(run_id, settings=settings)


def change_executor(run_id: str, executor: ExecutorName | None) -> None:
    """Change where a run's jobs go from its next resume. None leaves it as it is."""
    run = runs.get(run_id)
    if executor in (None, run.settings.get("executor", "local")):
        return
    if run.kind != "contest":
        raise TeachbackError(f"A {run.kind} runs on this machine alone.")
    contest = validate(Contest, stored_settings(run) | {"executor": executor}, "The contest")
    require_executor(contest.executor)
    runs.change(run_id, settings=run.settings | {"executor": executor})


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
