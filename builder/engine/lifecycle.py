"""Starting, cancelling and resuming runs of any kind. The command line and the app both come through here."""

import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import MAX_FILE_BYTES, suggest, validate
from builder.engine.estimates import describe
from builder.engine.kinds import kind_of
from builder.engine.session import fix_cap, has_work
from builder.engine.settings import ExecutorName, as_endpoint, lacks_prices, stored_endpoints
from builder.engine.shared_ledger import cap_of
from builder.engine.status import awaited_replies, require_executor, run_status
from builder.home import home
from builder.store import episodes, runs
from builder.store.tables import Run
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap


def outlook(run_id: str) -> list[str]:
    """What to tell the user before a run starts, such as what it should cost. This also fixes the cap that it names."""
    fix_cap(run_id)
    run = runs.whole(run_id)
    kind = kind_of(run)
    return kind.outlook(run) + list(filter(None, [describe([] if run.tokens else kind.uses(run), cap_of(run))]))


def launch(run_id: str) -> None:
    """Start or resume the run in a process of its own, which outlives the caller. A part resumes its whole."""
    if (whole := runs.whole(run_id)).id != run_id:
        if run_status(whole) not in ("queued", "running"):
            launch(whole.id)
        return
    if run_status(run := runs.get(run_id)) == "running" or not has_work(run):
        raise TeachbackError(f"Run {run_id} is already {run.status}.")
    runs.change(run_id, status="queued", error=None, cancel_requested=False)
    with (home("runs", run_id) / "worker.log").open("ab") as log:
        command = [sys.executable, "-P", "-m", "builder.engine.execution", run_id]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def cancel(run_id: str) -> None:
    """Finished stages are kept, so the run can be resumed."""
    now = run_status(runs.get(run_id))
    if now == "done":
        raise TeachbackError(f"Run {run_id} has already finished.")
    runs.change(run_id, cancel_requested=True, **({} if now == "running" else {"status": "cancelled"}))
    for child in runs.children(run_id):
        if run_status(child) in ("queued", "running"):
            cancel(child.id)


def withdraw_cancel(run_id: str) -> None:
    """Before a resume, forget a cancellation that no worker saw."""
    if run_status(runs.get(run_id)) != "running":
        runs.change(run_id, cancel_requested=False)


def change_cap(run_id: str, *, cost: float | None = None, tokens: int | None = None) -> None:
    """Change a run's caps from its next resume. None leaves that cap as it is."""
    if changes := Cap(cost=cost, tokens=tokens).model_dump(exclude_none=True):
        whole = runs.whole(run_id)
        _set_cap(whole, Cap(**whole.settings.get("cap", {}) | changes), whole.cap and whole.cap | changes)


def replace_cap(run_id: str, cap: Cap) -> None:
    """Replace a run's caps from its next resume. Unlike in `change_cap`, None lifts that cap."""
    _set_cap(runs.whole(run_id), cap, cap.model_dump())


def _set_cap(run: Run, asked: Cap, in_force: dict[str, Any] | None) -> None:
    if lacks_prices(asked, map(as_endpoint, stored_endpoints(run.settings))) and not run.settings.get("tinker"):
        raise TeachbackError("A cost cap needs prices on the endpoints, and they have none.", SetOption("max_tokens"))
    runs.change(run.id, settings=run.settings | {"cap": asked.model_dump()}, cap=in_force)


def correct_endpoints(run_id: str, corrections: Mapping[str, Mapping[str, str]]) -> None:
    """Correct the `base_url` or the `model` of the run's endpoints, by their names, from the next resume.

    A model can be corrected only while it has done no work, since its work would then pass for another model's.
    """
    whole = runs.whole(run_id)
    family = [whole, *runs.children(whole.id)]
    named = [one for run in family for one in stored_endpoints(run.settings) if "name" in one]
    if unknown := sorted(corrections.keys() - (names := dict.fromkeys(one["name"] for one in named))):
        raise TeachbackError(f"Run {run_id} has no endpoint {unknown[0]!r}. {suggest(unknown[0], list(names))}")
    for stored in (one for one in named if one["name"] in corrections):
        name = stored["name"]
        changed = validate(Endpoint, dict(as_endpoint(stored)) | dict(corrections[name]), f"The endpoint {name}")
        changed.refuse_stored_secrets()
        if changed.model != stored["model"] and any(_has_worked(run.id, name) for run in family):
            raise TeachbackError(f"{name} has already replied as {stored['model']}. Run again to use another model.")
        stored.update(base_url=changed.base_url, model=changed.model)
    for run in family if corrections else ():
        runs.change(run.id, settings=run.settings)


def _has_worked(run_id: str, name: str) -> bool:
    own = [stage for stage in runs.stages(run_id) if stage.key.lane.author == name]
    replies = (attempt.reply for stage in own for attempt in runs.attempts_on(run_id, stage.lane))
    scores = (score for played in episodes.scores_of(own) for score in played.values())
    return any(one is not None for one in (*replies, *scores))


def change_executor(run_id: str, executor: ExecutorName | None) -> None:
    """Change where a run's jobs go from its next resume. None leaves it as it is."""
    run = runs.get(run_id)
    if executor in (None, run.settings.get("executor", "local")):
        return
    if not kind_of(run).on_cluster:
        raise TeachbackError(f"A {run.kind} runs on this machine alone.")
    require_executor(executor)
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
