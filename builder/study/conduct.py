"""A study's plan: every environment is written, then every student trained, and only then is any one scored."""

from functools import partial
from typing import Literal

from blocks.support.errors import TeachbackError
from builder.contest import conduct as contest
from builder.engine import lifecycle, session
from builder.engine.playing import Cancelled
from builder.engine.settings import stored_endpoints, stored_settings
from builder.engine.stages import Result, StageKind, of_kind
from builder.store import runs
from builder.store.tables import Attempt, Run, Stage
from builder.study.creation import contests_by_project
from students.policies.hosted.spending import Cap


def conduct(own: session.Session) -> str:
    """Take the study as far as it goes, and return the status in which it ends."""
    parts = contests_by_project(own.run.id)
    every = [run for part in parts for run in part]
    advance = partial(_advance, own, every)
    while waiting := [first for first, *_ in parts if advance(first, "written") == "waiting"]:
        if all(lifecycle.awaited_replies(run.id) for run in waiting):  # otherwise some were pasted in the meantime
            return "waiting"
    for first, *others in parts:
        _share_environments(first, others)
    for until in ("trained", "scored"):
        for run in every:
            advance(run, until)
    return "done"


def _advance(own: session.Session, every: list[Run], run: Run, until: Literal["written", "trained", "scored"]) -> str:
    """The contest gets what the others have left of the study's cap, and the study's corrected addresses."""
    others = [runs.get(other.id) for other in every if other.id != run.id]
    tokens, cost = sum(other.tokens for other in others), sum(other.cost for other in others)
    cap, settings = Cap(**stored_settings(own.run)["cap"]), runs.get(run.id).settings
    left = {"tokens": cap.tokens and max(0, cap.tokens - tokens), "cost": cap.cost and max(0.0, cap.cost - cost)}
    addresses = {(one.get("name"), one["model"]): one["base_url"] for one in stored_endpoints(own.run.settings)}
    for one in stored_endpoints(settings):
        one["base_url"] = addresses.get((one.get("name"), one["model"]), one["base_url"])
    runs.change(run.id, settings=settings | {"cap": left})
    lifecycle.withdraw_cancel(run.id)
    own.threads.check()
    try:
        session.conduct(run.id, partial(contest.conduct, until=until))
    finally:
        run = runs.get(run.id)
        runs.change(own.run.id, tokens=tokens + run.tokens, cost=cost + run.cost)
    if run.status == "cancelled":
        raise Cancelled
    return run.status


def _share_environments(first: Run, others: list[Run]) -> None:
    written = of_kind(runs.stages(first.id), StageKind.AUTHORING)
    if down := next((stage for stage in written if Result.of(stage).retry), None):
        raise TeachbackError(f"{down.lane} could not be written, and every arm needs it. {down.error}")
    for other in others:
        for attempt in runs.attempts(first.id):
            runs.put(Attempt.model_validate(attempt.model_dump() | {"run_id": other.id}))
        for stage in written:
            runs.put(Stage.model_validate(stage.model_dump() | {"run_id": other.id}))
