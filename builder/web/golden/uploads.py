"""The dialogs that take a file: the user's own benchmark, and a paper."""

import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from nicegui import ui
from nicegui.events import UploadEventArguments
from nicegui.run import io_bound

from blocks.data import DATABASES
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, validate
from builder.curation import drafts, importing, papers
from builder.engine.benchmarks import catalog
from builder.store import models
from builder.web.golden import drafting
from builder.web.golden.preview import draw_preview, layout_fields
from builder.web.live import Region
from builder.web.parts import box, busy, dialog, folded, hint, notice
from builder.web.setup.fields import line, number
from builder.web.widgets import button, icon, text
from golden.catalog.adding import Options, _reading
from golden.catalog.registry import name_for
from golden.quiz import files

PASTED = ""
SCORINGS = {
    "": "As the keys suggest",
    "exact": "Exact text",
    "numeric": "A number",
    "math": "Mathematics",
    "choice": "True or false",
}


class _Upload:
    """A drop zone, and a name that follows the file's until the user types one."""

    def __init__(
        self, advice: str, suffixes: tuple[str, ...], on_file: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._on_file = on_file
        self._file, self._content = "", b""
        refusal = f"Choose one file of up to {MAX_FILE_BYTES // 10**6} MB: {', '.join(suffixes)}."
        with box("drop-zone"):
            icon("upload_file")
            self._shown = text("b", "Choose a file, or drop it here")
            hint(advice)
            self._picker = ui.upload(auto_upload=True, max_file_size=MAX_FILE_BYTES, on_upload=self._take)
            self._picker.on_rejected(lambda: ui.notify(refusal, type="negative"))
            self._picker.props["accept"] = ",".join(suffixes)
        self.name = line("Name", advice="Small letters, digits and hyphens")

    async def _take(self, event: UploadEventArguments) -> None:
        if self.name.value in ("", name_for(self._file)):
            self.name.value = name_for(event.file.name)
        self._file, self._content = Path(event.file.name).name, await event.file.read()
        self._shown.text = self._file
        self._picker.reset()
        if self._on_file:
            await self._on_file()

    async def use(self, action: Callable[[str, Path], Any]) -> str:
        """Call `action` with the name and a copy of the file. Errors name the file as the user knows it."""
        name = (self.name.value or "").strip()

        def with_file() -> None:
            with tempfile.TemporaryDirectory() as scratch:
                (path := Path(scratch, self._file)).write_bytes(self._content)
                try:
                    action(name, path)
                except TeachbackError as error:
                    raise TeachbackError(str(error).replace(str(path), self._file)) from error

        if not self._file:
            raise TeachbackError("Choose a file first.")
        await io_bound(with_file)
        return name


def add_own() -> None:
    def add(name: str, path: Path) -> None:
        if name in catalog().names() or name in drafts.names():
            raise TeachbackError(f"The name {name} is taken. Choose another, or remove that benchmark first.")
        catalog().add(name, path, options(path))

    def options(path: Path) -> Options:
        given = {"scoring": scoring.value or None} | layout() if path.suffix.lower() in files.SUFFIXES else {}
        return validate(Options, given | {"writer": writer.value.strip() or None}, "The form")

    async def show_as_read() -> None:
        read: list[files._Reading | None] = []
        try:
            await upload.use(lambda name, path: read.append(_reading(path, options(path))))
        except TeachbackError as error:
            preview.show(str(error))
        else:
            preview.show(read[0])

    async def submit() -> str:
        return f"/golden/{await upload.use(add)}"

    with dialog("Add your own benchmark", "wide") as form:
        advice = "Questions and answers in CSV, JSON, Excel or Parquet; a SQLite database to ask about; or a module"
        upload = _Upload(advice, (*files.SUFFIXES, *DATABASES, ".py"), show_as_read)
        with box("fields"):
            scoring = ui.select(SCORINGS, label="Answers are", value="", on_change=show_as_read)
            scoring.props["hint"] = "Rows with options are scored as choices"
            writer = line("Written by", advice="The model, if one wrote it")
        layout = layout_fields(show_as_read)
        preview: Region[files._Reading | str | None] = Region(draw_preview)
        hint("A module runs in the sandbox. A trusted class can be added only on the command line.")
        _finish(form, "Add and verify", submit)


async def import_paper() -> None:
    saved = await io_bound(models.every)

    def start(name: str, path: Path) -> None:
        if model.value == PASTED and not writer.value.strip():
            raise TeachbackError(
                "Name the model that you will ask, so that a contest can warn if it is also an author."
            )
        settings = {"focus": focus.value, "context": context.value, "size": size.value}
        importing.start(name, path, saved.get(model.value) or writer.value, **settings)

    async def submit() -> str:
        name = await upload.use(start)
        if model.value != PASTED:
            drafting.work_on(name)
        return f"/golden/{name}/import"

    with dialog("Import a paper", "wide") as form:
        upload = _Upload("A PDF with text in it, Markdown or plain text", papers.SUFFIXES)
        with box("fields"):
            choices = {PASTED: "A chat that I paste from"} | {name: name for name in saved}
            model = ui.select(choices, label="Drafted by", value=PASTED)
            writer = line("Model", advice="The one that you will ask")
            writer.bind_visibility_from(model, "value", value=PASTED)
        focus = line("Focus", advice="Optional: which of the paper's tasks to take")
        with folded("Size and context"), box("fields"):
            size = number("Items", drafts.SIZE)
            context = number("Context", drafts.CONTEXT, "In tokens. A longer paper is read in parts")
        _finish(form, "Start the draft", submit)


def _finish(form: ui.dialog, label: str, submit: Callable[[], Awaitable[str]]) -> None:
    async def go() -> None:
        if "disabled" in starter.props:
            return
        fault.show("")
        try:
            with busy(starter):
                ui.navigate.to(await submit())
        except TeachbackError as error:
            fault.show(str(error))

    fault: Region[str] = Region(lambda message: message and notice(message, "bad"))
    with box("cluster end"):
        button("Cancel", form.close)
        starter = button(label, go, primary=True)
