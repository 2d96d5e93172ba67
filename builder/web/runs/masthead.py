"""What heads the pages of every kind of run: its status, what can be done to it, its files and its tabs."""

from collections.abc import Mapping
from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from builder.engine import lifecycle
from builder.engine.session import GRACE_SECONDS
from builder.store import runs
from builder.store.tables import Run
from builder.web.frame import reporting_errors
from builder.web.live import Region
from builder.web.parts import box, dollars, labelled, notice
from builder.web.runs import steering
from builder.web.runs.bundles import ask_to_hand_over
from builder.web.runs.housekeeping import run_menu
from builder.web.runs.kinds import KINDS, address_of
from builder.web.runs.resuming import resume_or_ask
from builder.web.runs.state import status_badge
from builder.web.widgets import ago, button, link_button, text

ADVICE = {
    "cancelling": f"Requests in flight get {GRACE_SECONDS} seconds to finish, and are then abandoned.",
    "cancelled": "This run was cancelled. Resuming keeps every stage that had finished.",
    "interrupted": "This run's worker stopped without finishing. Resuming keeps every stage that had finished.",
}
_GOING = ("queued", "running", "cancelling")


class Masthead:
    """`tabs` are labels by address, and `current` is the address of the page that it stands on."""

    def __init__(self, run: Run, tabs: Mapping[str, str], current: str) -> None:
        self._run, self._kind, whole = run, KINDS[run.kind], runs.whole(run.id)
        self._whole = f"its {KINDS[whole.kind].noun}" if run.parent else ""
        tabs = {**tabs, address_of(whole): self._whole.capitalize()} if run.parent else tabs
        ui.page_title(f"{run.name} · Teachback")
        with box("stack run-header"):
            with box("page-heading"):
                with box("grow"):
                    with box("cluster"):
                        self._name = text("h1", run.name)
                        self._status = Region(status_badge).props("role=status")
                    self._summary = text("p", "")
                with box("cluster"):
                    self._actions: Region[tuple[str, bool, bool]] = Region(lambda now: self._draw_actions(*now))
                    self._actions.classes("cluster")
                    with button("Download", icon_name="file_download"), ui.menu():
                        for form, download in self._kind.downloads.items():
                            ui.menu_item(download.label).props(f"href={address_of(run)}/download/{form} download")
                        ui.menu_item("Bundle, for another machine…", partial(ask_to_hand_over, whole.id))
                    run_menu(run.id, self._kind.noun)
            with labelled(box("tabs", "nav"), f"This {self._kind.noun}"):
                for address, label in tabs.items():
                    ui.link(label, address).props("aria-current=page" if address == current else "")
        self._trouble: Region[tuple[str, str | None]] = Region(lambda now: _trouble(*now))

    def show(
        self, run: Run, status: str, *, awaits_reply: bool, spends: bool, time_left: str = "", failures: bool = False
    ) -> None:
        parts = [f"{self._kind.noun.capitalize()} {run.id}", f"started {ago(run.created_at)}"]
        if time_left:
            parts.append(f"about {time_left} left")
        if spends:
            parts.append(f"{run.tokens:,} endpoint tokens" + f", costing {dollars(run.cost)}" * bool(run.cost))
        self._name.text = run.name
        self._summary.text = " · ".join(parts)
        self._status.show(status)
        self._actions.show((status, awaits_reply, failures))
        self._trouble.show((status, run.error))

    def _draw_actions(self, status: str, awaits_reply: bool, failures: bool) -> None:
        """A part of a study or a calibration is cancelled and resumed with its whole, and its buttons say so."""

        async def cancel() -> None:
            with page, reporting_errors():
                await io_bound(lifecycle.cancel, self._run.parent or self._run.id)

        async def resume() -> None:
            with page, reporting_errors():
                await resume_or_ask(self._run.id, status)

        page = ui.context.client.content  # outlives these buttons
        if status in ("queued", "running", "waiting"):
            button(f"Cancel {self._whole or self._kind.noun}", cancel, icon_name="stop")
        if status in steering.STOPPED and not (status == "waiting" and awaits_reply):
            button(f"Resume {self._whole}".strip(), resume, icon_name="play_arrow", primary=True)
        elif status == "done" and failures:
            button("Retry what failed", resume, icon_name="replay", primary=True)
        if self._kind.first_contest and status not in (*_GOING, "waiting"):
            link_button("Run again", f"/runs/new?again={self._run.id}", icon_name="replay")


def _trouble(status: str, error: str | None) -> None:
    if status == "failed":
        notice(error or "The run failed.", "bad")
    elif status == "paused":
        notice(f"{error or 'It has reached its cap.'} Resume lets you raise the cap.", "warn")
    elif status in ADVICE:
        notice(ADVICE[status])
