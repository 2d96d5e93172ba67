"""What heads the pages of every kind of run: its status, what can be done to it, its files and its tabs."""

from collections.abc import Mapping

from nicegui import ui
from nicegui.run import io_bound

from builder.engine import lifecycle
from builder.store.tables import Run
from builder.web.frame import reporting_errors
from builder.web.live import Region
from builder.web.parts import box, labelled, notice
from builder.web.runs import steering
from builder.web.runs.downloads import Download
from builder.web.runs.housekeeping import run_menu
from builder.web.runs.resuming import ask_and_resume, correctable
from builder.web.runs.state import _address_of, status_badge
from builder.web.widgets import ago, button, text
from students.policies.hosted.spending import Cap

ADVICE = {
    "cancelled": "This run was cancelled. Resuming keeps every stage that had finished.",
    "interrupted": "This run's worker stopped without finishing. Resuming keeps every stage that had finished.",
}


class Masthead:
    """`tabs` are labels by address, and `current` is the address of the page that it stands on."""

    def __init__(self, run: Run, downloads: Mapping[str, Download], tabs: Mapping[str, str], current: str) -> None:
        self._noun = noun = "run" if run.kind == "contest" else run.kind
        ui.page_title(f"{run.name} · Teachback")
        with box("stack run-header"):
            with box("page-heading"):
                with box("grow"):
                    with box("cluster"):
                        self._name = text("h1", run.name)
                        self._status = Region(status_badge).props("role=status")
                    self._summary = text("p", "")
                with box("cluster"):
                    self._actions: Region[tuple[str, bool, bool]] = Region(lambda now: _actions(run.id, noun, *now))
                    self._actions.classes("cluster")
                    with button("Download", icon_name="file_download"), ui.menu():
                        for form, download in downloads.items():
                            ui.menu_item(download.label).props(f"href={_address_of(run)}/download/{form} download")
                    run_menu(run.id, noun)
            with labelled(box("tabs", "nav"), f"This {noun}"):
                for address, label in tabs.items():
                    ui.link(label, address).props("aria-current=page" if address == current else "")
        self._trouble: Region[tuple[str, str | None]] = Region(lambda now: _trouble(*now))

    def show(
        self, run: Run, status: str, *, awaits_reply: bool, spends: bool, time_left: str = "", failures: bool = False
    ) -> None:
        parts = [f"{self._noun.capitalize()} {run.id}", f"started {ago(run.created_at)}"]
        if time_left:
            parts.append(f"about {time_left} left")
        if spends:
            parts.append(f"{run.tokens:,} endpoint tokens, costing {run.cost:.4f}")
        self._name.text = run.name
        self._summary.text = " · ".join(parts)
        self._status.show(status)
        self._actions.show((status, awaits_reply, failures))
        self._trouble.show((status, run.error))


def _trouble(status: str, error: str | None) -> None:
    if status == "failed":
        notice(error or "The run failed.", "bad")
    elif status in ADVICE:
        notice(ADVICE[status])


def _actions(run_id: str, noun: str, status: str, awaits_reply: bool, failures: bool) -> None:
    async def cancel() -> None:
        with page, reporting_errors():
            await io_bound(lifecycle.cancel, run_id)

    async def resume() -> None:
        with page, reporting_errors():
            now = await io_bound(correctable, run_id)
            if now.moved or (status in ("failed", "done") and (now.cap != Cap() or now.addresses)):
                ask_and_resume(run_id, now)
            else:
                await io_bound(steering.resume, run_id)

    page = ui.context.client.content  # outlives these buttons
    if status in ("queued", "running", "waiting"):
        button(f"Cancel {noun}", cancel, icon_name="stop")
    if status in steering.STOPPED and not (status == "waiting" and awaits_reply):
        button("Resume", resume, icon_name="play_arrow", primary=True)
    elif status == "done" and failures:
        button("Retry what failed", resume, icon_name="replay", primary=True)
