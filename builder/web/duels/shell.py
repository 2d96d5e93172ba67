"""What every page about a duel shares: its frame, its addresses, and its heading."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from nicegui import ui

from builder.duel.record import Record
from builder.engine.failures import failed_stages
from builder.engine.status import awaited_replies
from builder.store import runs
from builder.store.tables import Attempt
from builder.web.parts import styled_frame
from builder.web.runs.masthead import Masthead
from builder.web.runs.state import status_of

TABS = {"Overview": "", "Environments": "/environments", "Review": "/review"}


@dataclass(frozen=True)
class State:
    status: str
    record: Record
    awaited: list[Attempt]
    failed: bool = False  # whether it is done but for failures, which a resume would try again

    @property
    def finished(self) -> tuple[object, ...]:
        """Changes whenever the results may have."""
        return self.status, [stage.updated_at for stage in self.record.stages.values() if stage.finished]


def read_state(run_id: str) -> State:
    status = status_of(runs.get(run_id))  # before the stages, so that a finished duel has them all
    record = Record(run_id)
    failed = status == "done" and bool(failed_stages(list(record.stages.values())))
    return State(status, record, awaited_replies(run_id), failed)


def environment_url(run_id: str, name: str, seed: int | None = None) -> str:
    return f"/duels/{run_id}/environment?{urlencode({'name': name} | ({'seed': seed} if seed else {}))}"


@contextmanager
def duel_frame(title: str) -> Iterator[None]:
    with styled_frame(title, "/duels"):
        ui.add_head_html('<link rel="stylesheet" href="/static/duels.css">')
        yield


def header(first: State, tab: str) -> Callable[[State], None]:
    run = first.record.run
    tabs = {f"/duels/{run.id}{path}": label for label, path in TABS.items()}
    masthead = Masthead(run, tabs, f"/duels/{run.id}{TABS.get(tab, '/')}")

    def show(state: State) -> None:
        record = state.record
        masthead.show(
            record.run,
            state.status,
            awaits_reply=bool(state.awaited),
            spends=bool(record.duel.endpoints()),
            failures=state.failed,
        )

    show(first)
    return show
