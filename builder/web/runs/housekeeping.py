"""The menu by which a run is renamed or deleted."""

from nicegui import ui
from nicegui.run import io_bound

from builder.engine import housekeeping
from builder.store import runs
from builder.web.frame import reporting_errors
from builder.web.parts import ask_name, box, confirm, labelled
from builder.web.widgets import icon


def run_menu(run_id: str, noun: str) -> None:
    async def ask_to_rename() -> None:
        with reporting_errors():
            now = await io_bound(runs.get, run_id)
            ask_name(noun, now.name, lambda name: io_bound(housekeeping.rename, run_id, name))

    async def ask_to_delete() -> None:
        async def delete() -> None:
            await io_bound(housekeeping.delete, run_id)
            ui.navigate.to("/runs")

        with reporting_errors():
            now, size = await io_bound(lambda: (runs.get(run_id), housekeeping.disk_use(run_id)))
            lost = f"Its replies, episodes and {size / 1e6:,.0f} MB of files go for good."
            confirm("Delete", now.name, f"{lost} Runs that reused its work keep their copies.", delete)

    with labelled(box("icon-button", "button"), f"Rename or delete this {noun}"):
        icon("more_horiz")
        with ui.menu():
            ui.menu_item("Rename", ask_to_rename)
            ui.menu_item("Delete", ask_to_delete)
