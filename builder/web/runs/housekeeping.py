"""The menu by which a run is renamed or deleted."""

from nicegui import ui
from nicegui.run import io_bound

from builder.engine import housekeeping
from builder.store import runs
from builder.web.frame import reporting_errors
from builder.web.parts import box, confirm, dialog, labelled
from builder.web.widgets import button, icon


def run_menu(run_id: str, noun: str) -> None:
    async def ask_name() -> None:
        async def rename() -> None:
            with reporting_errors():
                await io_bound(housekeeping.rename, run_id, name.value or "")
                question.close()

        with reporting_errors():
            now = await io_bound(runs.get, run_id)
            with dialog(f"Rename the {noun}") as question:
                name = ui.input("Name", value=now.name).props("autofocus").on("keydown.enter", rename)
                with box("cluster end"):
                    button("Cancel", question.close)
                    button("Rename", rename, primary=True)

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
            ui.menu_item("Rename", ask_name)
            ui.menu_item("Delete", ask_to_delete)
