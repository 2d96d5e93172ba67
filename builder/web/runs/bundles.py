"""The dialogs that hand a run over to another machine, and take one in."""

from pathlib import Path
from tempfile import TemporaryDirectory

from nicegui import ui
from nicegui.events import UploadEventArguments
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.home import home
from builder.store import runs
from builder.web.live import Region
from builder.web.parts import box, dialog, hint, trouble
from builder.web.remedies import Trouble, worded
from builder.web.runs.kinds import address_of
from builder.web.setup.fields import option
from builder.web.widgets import button, icon, link_button, text


def ask_to_hand_over(run_id: str) -> None:
    def draw(golden: bool) -> None:
        address = f"/runs/{run_id}/export/bundle" + "?golden=1" * golden
        link_button("Download the bundle", address, icon_name="file_download", primary=True)

    with dialog("Hand this run over", "wide") as question:
        hint("One file holds the project, replies, modules, episodes and adapters, with no keys and no paths.")
        advice = "Whoever has the file can then read the questions. Without them it has only the scores."
        tick = option("Include the golden items", advice)
        with box("cluster end"):
            button("Close", question.close)
            link = Region(draw)
        link.show(False)
        tick.on_value_change(lambda event: link.show(bool(event.value)))


def ask_to_import() -> None:
    async def take(event: UploadEventArguments) -> None:
        from builder.bundles.reading import import_bundle

        fault.show(None)
        prompt.text = "Importing…"
        try:
            with TemporaryDirectory(dir=home(), prefix=".upload-") as scratch:
                await event.file.save(path := Path(scratch, Path(event.file.name).name))
                ui.navigate.to(address_of(await io_bound(lambda: runs.get(import_bundle(path)))))
        except TeachbackError as error:
            fault.show(worded(error))
            prompt.text = "Choose another bundle"
            picker.reset()

    with dialog("Import a run", "wide") as question:
        with box("drop-zone"):
            icon("upload_file")
            prompt = text("b", "Choose a bundle, or drop it here")
            hint("Importing runs no code, and a damaged bundle changes nothing.")
            picker = ui.upload(auto_upload=True, on_upload=take)
        fault: Region[Trouble | None] = Region(lambda shown: trouble(shown) if shown else None)
        with box("cluster end"):
            button("Cancel", question.close)
