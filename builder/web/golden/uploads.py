"""The dialogs that take a file: the user's own benchmark, and a paper."""

import os
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui
from nicegui.events import MultiUploadEventArguments
from nicegui.run import io_bound

from blocks.data import DATABASES, size_limit
from blocks.support.errors import TeachbackError
from blocks.support.files import validate
from blocks.support.tables import SUFFIXES
from builder.curation import drafts, importing, papers
from builder.engine.benchmarks import catalog
from builder.store import models
from builder.web.golden.exam import WriterFields
from builder.web.golden.preview import FIELDS, LayoutFields, draw_preview
from builder.web.live import Region
from builder.web.parts import box, dialog, finish, folded, hint, labelled
from builder.web.remedies import worded
from builder.web.setup.fields import line, number
from builder.web.widgets import button, icon, text
from golden.cases.reading import Cases
from golden.catalog.adding import Options, Outline, Reading, outline, read
from golden.catalog.registry import name_for


class DropZone:
    """A place to drop files, which lists those that it holds, each with a button that removes it."""

    def __init__(
        self,
        prompt: str,
        advice: str,
        suffixes: tuple[str, ...] = (),
        on_change: Callable[[], Awaitable[None]] | None = None,
        *,
        several: bool = False,
    ) -> None:
        self.files: dict[str, bytes] = {}
        self._prompt, self._on_change, self._several = prompt, on_change, several
        most = max(size_limit(f"file{suffix}") for suffix in suffixes or [""])
        refusal = f"Choose {'files' if several else 'one file'} of up to {most // 10**6} MB. {' '.join(suffixes)}"
        with box("drop-zone"):
            icon("upload_file")
            self._shown = text("b", prompt)
            hint(advice)
            self._picker = ui.upload(multiple=several, auto_upload=True, max_file_size=most, on_multi_upload=self._take)
            self._picker.on_rejected(lambda: ui.notify(refusal.strip(), type="negative"))
            self._picker.props["accept"] = ",".join(suffixes)
        self._removers: Region[list[str]] = Region(self._draw_removers)

    async def _take(self, event: MultiUploadEventArguments) -> None:
        taken = {Path(file.name).name: await file.read() for file in event.files}
        self._picker.reset()
        await self._hold(self.files | taken if self._several else taken)

    async def _hold(self, files: dict[str, bytes]) -> None:
        self.files, self._shown.text = files, ", ".join(files) or self._prompt
        self._removers.show(list(files))
        if self._on_change:
            await self._on_change()

    def _draw_removers(self, names: list[str]) -> None:
        async def remove(name: str) -> None:
            await self._hold({other: content for other, content in self.files.items() if other != name})

        if names:
            with box("cluster"):
                for name in names:
                    labelled(button(name, partial(remove, name), icon_name="close"), f"Remove {name}")


@contextmanager
def on_disk(files: Mapping[str, bytes]) -> Iterator[Path]:
    """Yield a folder that holds copies of these files. An error names them as the user knows them."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        try:
            yield Path(scratch)
        except TeachbackError as error:
            cause = str(error).replace(f"{scratch}{os.sep}", "").replace(scratch, "The upload")
            raise TeachbackError(cause, error.remedy) from error


class _Upload:
    """One file, and a name that follows the file's until the user types one."""

    def __init__(
        self, advice: str, suffixes: tuple[str, ...], on_file: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._on_file, self.file = on_file, ""
        self._zone = DropZone("Choose a file, or drop it here", advice, suffixes, self._changed)
        with box("fields") as self.fields:
            self.name = line("Name", advice="Small letters, digits and hyphens")

    async def _changed(self) -> None:
        follows, self.file = self.name.value in ("", name_for(self.file)), next(iter(self._zone.files), "")
        if follows:
            self.name.value = self.file and name_for(self.file)
        if self._on_file:
            await self._on_file()

    async def use(self, action: Callable[[str, Path], Any]) -> str:
        """Call `action` with the name and a copy of the file, and return the name."""
        name, file, files = (self.name.value or "").strip(), self.file, self._zone.files

        def with_file() -> None:
            with on_disk(files) as folder:
                action(name, folder / file)

        if not file:
            raise TeachbackError("Choose a file first.")
        await io_bound(with_file)
        return name


class _OwnBenchmark:
    """The dialog that adds the user's own benchmark, and shows how its file is read before it does."""

    def __init__(self) -> None:
        self._readings = 0  # begun so far, so that a slow one cannot replace a later one
        with dialog("Add your own benchmark", "wide") as form:
            advice = "Questions or tool test cases in CSV, JSON, Excel or Parquet; a SQLite database; or a module"
            self._upload = _Upload(advice, (*SUFFIXES, *DATABASES, ".py"), self._start_afresh)
            with self._upload.fields:
                self._writer = line("Written by", advice="The model, if one wrote it")
            self._layout = LayoutFields(self._show_as_read)
            self._for_tools: Region[bool] = Region(self._draw_tool_list)
            self._tools: DropZone | None = None
            self._preview: Region[Reading | str | None] = Region(draw_preview)
            hint("A module runs in the sandbox. A trusted class can be added only on the command line.")
            finish(form, "Add and verify", self._submit, FIELDS)

    def _draw_tool_list(self, wanted: bool) -> None:
        advice = "Optional: their schemas, in OpenAI's, Anthropic's or MCP's form"
        self._tools = None
        if wanted:
            with box("stack"):
                self._tools = DropZone("Choose a list of the tools", advice, (".json",), self._show_as_read)

    @contextmanager
    def _options(self, path: Path) -> Iterator[Options]:
        with on_disk(tools := self._tools.files if self._tools else {}) as folder:
            given = self._layout.options() if path.suffix.lower() in SUFFIXES else {}
            given |= {"tools": folder.joinpath(*tools) if tools else None, "writer": self._writer.value.strip() or None}
            yield validate(Options, given, "The form")

    async def _start_afresh(self) -> None:
        self._layout.reset()
        self._for_tools.show(False)
        await self._show_as_read()

    async def _show_as_read(self) -> None:
        offered, shown = [Outline([], {}, {})], list[Reading | TeachbackError | None]([None])

        def look(_: str, path: Path) -> None:
            with self._options(path) as options:
                if path.suffix.lower() in SUFFIXES:
                    offered.append(outline(path, options))
                    shown.append(read(path, options))

        self._readings = mine = self._readings + 1
        try:
            if self._upload.file:
                await self._upload.use(look)
        except TeachbackError as error:
            shown.append(error)
        if mine == self._readings:
            reading = shown[-1]
            self._layout.show(offered[-1], reading.remedy if isinstance(reading, TeachbackError) else None)
            self._for_tools.show(isinstance(reading, Cases) or bool(self._tools and self._tools.files))
            self._preview.show(worded(reading, FIELDS).message if isinstance(reading, TeachbackError) else reading)

    async def _submit(self) -> str:
        def add(name: str, path: Path) -> None:
            if name in catalog().names() or name in drafts.names():
                raise TeachbackError(f"The name {name} is taken. Choose another, or remove that benchmark first.")
            with self._options(path) as options:
                catalog().add(name, path, options)

        return f"/golden/{await self._upload.use(add)}"


def add_own() -> None:
    _OwnBenchmark()


async def import_paper() -> None:
    saved = await io_bound(models.every)

    def start(name: str, path: Path) -> None:
        settings = {"focus": focus.value, "context": context.value, "size": size.value}
        importing.start(name, path, writer.chosen(), **settings)

    async def submit() -> str:
        return f"/golden/{await upload.use(start)}/import"  # which gives the cost before a saved model is asked

    with dialog("Import a paper", "wide") as form:
        upload = _Upload("A PDF with text in it, Markdown or plain text", papers.SUFFIXES)
        writer = WriterFields(saved)
        focus = line("Focus", advice="Optional: which of the paper's tasks to take")
        with folded("Size and context"), box("fields"):
            size = number("Items", drafts.SIZE)
            context = number("Context", drafts.CONTEXT, "In tokens. A longer paper is read in parts")
        finish(form, "Read the paper", submit)
