"""The dialog that installs a published benchmark from the user's copy of its files, in place of a download."""

import os
import tempfile
from pathlib import Path

from nicegui import ui
from nicegui.events import MultiUploadEventArguments
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES
from builder.engine.benchmarks import catalog
from builder.web.golden.uploads import _finish
from builder.web.parts import box, dialog, hint
from builder.web.setup.fields import line
from builder.web.widgets import icon, text
from golden.catalog.origins import _DOWNLOADED_FILES


def install_from_files(name: str) -> None:
    wanted, uploaded = _DOWNLOADED_FILES[name], dict[str, bytes]()

    async def take(event: MultiUploadEventArguments) -> None:
        uploaded.update({Path(file.name).name: await file.read() for file in event.files})
        shown.text, folder.value = ", ".join(uploaded), ""
        picker.reset()

    async def submit() -> str:
        if typed := (folder.value or "").strip():
            await io_bound(catalog().add, name, Path(typed).expanduser())
        elif uploaded:
            await io_bound(_add_uploaded, name, uploaded)
        else:
            raise TeachbackError("Choose the files, or type their folder.")
        return f"/golden/{name}"

    with dialog(f"Add {name} from files", "wide") as form:
        with box("drop-zone"):
            icon("upload_file")
            shown = text("b", "Choose the files, or drop them here")
            hint(", ".join(wanted) + ", or a zip that holds them" * (len(wanted) > 1))
            picker = ui.upload(multiple=True, auto_upload=True, max_file_size=MAX_FILE_BYTES, on_multi_upload=take)
            picker.on_rejected(lambda: ui.notify(f"A file has at most {MAX_FILE_BYTES // 10**6} MB.", type="negative"))
        folder = line("Or their folder", advice="On the computer that runs Teachback")
        _finish(form, "Add and verify", submit)


def _add_uploaded(name: str, uploaded: dict[str, bytes]) -> None:
    """A zip stands for all the files, and so does any one file if the benchmark has only one."""
    whole = [file for file in uploaded if file.endswith(".zip") or len(_DOWNLOADED_FILES[name]) == 1]
    with tempfile.TemporaryDirectory() as scratch:
        for file, content in uploaded.items():
            Path(scratch, file).write_bytes(content)
        try:
            catalog().add(name, Path(scratch, *whole[-1:]))
        except TeachbackError as error:
            raise TeachbackError(str(error).replace(f"{scratch}{os.sep}", "").replace(scratch, "The upload")) from error
