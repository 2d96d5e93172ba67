"""A run as a row of a list."""

from collections.abc import Callable

from nicegui import ui

from builder.store.tables import Run
from builder.web.live import Region
from builder.web.parts import box, labelled
from builder.web.runs.kinds import KINDS, address_of, in_section
from builder.web.runs.state import status_badge, status_of
from builder.web.widgets import ago, icon, text

Listed = tuple[Run, str]  # with its status


def listed_in(section: str) -> dict[str, Listed]:
    return {run.id: (run, status_of(run)) for run in in_section(section)}


def run_row(
    run: Run, pick: Callable[[str, bool], None] | None = None, ticked: bool = False
) -> Callable[[Listed], None]:
    kind = KINDS[run.kind]
    with box("run-row"):
        if pick and kind.comparable:
            tick = ui.checkbox(value=ticked, on_change=lambda event: pick(run.id, bool(event.value))).props("dense")
            labelled(tick, f"Compare {run.name}, run {run.id}")
        else:
            icon(kind.icon).classes("muted").style("margin-right: 7px; font-size: 20px")
        with box("grow"):
            name = ui.link(run.name, address_of(run))
            text("p", kind.about(run) + " · imported" * bool(run.history.get("imported"))).classes("muted small")
        text("span", run.id).classes("muted mono optional")
        started = text("span", "").classes("muted small optional")
        status = Region(status_badge)

    def show(listed: Listed) -> None:
        name.text = listed[0].name
        started.text = ago(run.created_at)
        status.show(listed[1])

    return show
