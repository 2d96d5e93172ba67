"""A run as it stands at one moment."""

from dataclasses import dataclass
from urllib.parse import urlencode

from builder.contest.stored import StoredContest
from builder.engine.failures import failed_stages
from builder.engine.kinds import run_of_kind
from builder.engine.status import awaited_replies, run_status
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Attempt, Run, Stage
from builder.web.widgets import Tone, badge, link_button

STATUSES: dict[str, tuple[str, Tone]] = {
    "queued": ("Starting", "accent"),
    "running": ("Running", "accent"),
    "cancelling": ("Cancelling", "warn"),
    "waiting": ("Waiting for you", "warn"),
    "paused": ("Paused at its cap", "warn"),
    "held": ("Waiting for its study", "neutral"),
    "done": ("Finished", "good"),
    "failed": ("Failed", "bad"),
    "cancelled": ("Cancelled", "neutral"),
    "interrupted": ("Interrupted", "warn"),
}


@dataclass(frozen=True)
class State:
    run: Run
    contest: StoredContest
    status: str  # a key of STATUSES
    stages: list[Stage]
    awaited: list[Attempt]
    failed: bool = False  # whether it is done but for failures, which a resume would try again

    @property
    def finished(self) -> tuple[object, ...]:
        """Changes whenever the results may have."""
        return self.status, [stage.updated_at for stage in self.stages if stage.finished]

    def stage(self, lane: str, name: str) -> Stage | None:
        return next((stage for stage in self.stages if (stage.lane, stage.name) == (lane, name)), None)


def read_state(run_id: str) -> State:
    run = run_of_kind(run_id, "contest")
    status = status_of(run)  # before the stages, so that a finished run has them all
    stages = runs.stages(run_id)
    authoring = any(stage.name == StageKind.AUTHORING and not stage.finished for stage in stages)
    awaited = awaited_replies(run_id) if authoring else []
    return State(run, StoredContest.of(run), status, stages, awaited, status == "done" and bool(failed_stages(stages)))


def status_of(run: Run) -> str:
    status = run_status(run)
    return "cancelling" if status == "running" and run.cancel_requested else status


def status_badge(status: str) -> None:
    badge(*STATUSES[status]).classes("status")


def editor_link(run_id: str, lane: str) -> None:
    link_button("Edit a copy", f"/editor?{urlencode({'run': run_id, 'lane': lane})}", icon_name="edit")


def author_url(run_id: str, lane: str) -> str:
    return f"/runs/{run_id}/author?{urlencode({'lane': lane})}"
