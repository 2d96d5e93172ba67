"""The editor: change an environment's module, inspect it, play it, compare it and enter it in a contest."""

from dataclasses import replace
from urllib.parse import urlencode

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.contest.subject import Subject
from builder.web.frame import reporting_errors
from builder.web.keeping import Kept
from builder.web.live import PATIENCE, Region
from builder.web.parts import box, confirm, dialog, hint, notice, panel, styled_frame
from builder.web.runs import copies
from builder.web.runs.attempts import draw_findings
from builder.web.runs.playground import Playground
from builder.web.setup.benchmarks import benchmark_choice
from builder.web.setup.choices import choices
from builder.web.setup.fields import checked_name, line
from builder.web.setup.form import Form
from builder.web.setup.launch import launcher
from builder.web.setup.outlook import outlook
from builder.web.setup.value import USUAL, Setup
from builder.web.widgets import button, heading
from students.environments.contract import MAX_SOURCE, load
from students.inspection.findings import Finding, errors

YOURS, EARLIER, ORIGINAL = "Your module", "Before your last change", "The original"
STALE = "The module has changed since it was inspected."

# CodeMirror's editable element needs a name, and its scrolling one a place in the tab order.
_NAME_EDITOR = """getElement({id}).editorPromise.then(() => {{
    const editor = getElement({id}).editor;
    editor.contentDOM.setAttribute("aria-label", "Module");
    editor.contentDOM.setAttribute("tabindex", "0");
}})"""


@ui.page("/editor", response_timeout=PATIENCE)
async def editor_page(run: str = "", lane: str = "") -> None:
    with styled_frame("Editor"):
        copy = await io_bound(copies.open_copy, run, lane)
        subject = await io_bound(copy.subject)
        cost = await io_bound(subject.cost)
        heading(f"Edit a copy of {lane}", f"From {copy.run_name}. This browser keeps your changes.")
        with box("halves top"):
            work = box("stack")
            playground = Playground(subject.contest.limits, lambda source: load(source, subject.services()))
        with work:
            _Editor(run, copy, playground, subject, cost)


class _Editor:
    def __init__(self, run_id: str, copy: copies.Copy, playground: Playground, subject: Subject, cost: str) -> None:
        self._run_id, self._copy, self._playground, self._subject = run_id, copy, playground, subject
        self._kept = Kept(f"editor:{run_id}:{copy.lane}")
        self._inspected: dict[str, list[Finding] | None] = {}  # the last text inspected, and its findings once known
        with panel("Module"):
            self._editor = ui.codemirror(copy.original, language="Python", theme="githubDark", line_wrapping=True)
            self._editor.classes("code-editor")
            with box("cluster"):
                button("Inspect", self._inspect, icon_name="search", primary=True)
                button("Play", self._play, icon_name="sports_esports")
                self._reverter = button("Back to the original", self._ask_to_revert, icon_name="history")
            if cost:
                notice(f"Each inspection asks the run's models. {cost}")
            self._verdict: Region[tuple[str, list[Finding]] | str] = Region(self._draw_verdict).classes("stack")
        with panel("Does it teach better?", "Students train on yours and on the original alike."), box("cluster"):
            button("Compare with the original", self._compare, icon_name="compare_arrows")
        with panel("Enter it in a contest"):
            with box("cluster top"):
                self._name = line("Your name", advice="As it will appear on the leaderboard").classes("grow")
                button("Enter it", self._enter, icon_name="emoji_events")
            hint("If you have seen the benchmark's questions, your students have an edge that no model's have.")
        self._editor.disable()  # until the kept text is in it
        self._reverter.visible = False
        ui.timer(0, self._restore, once=True)

    async def _restore(self) -> None:
        self._editor.client.run_javascript(_NAME_EDITOR.format(id=self._editor.id))
        self._editor.on_value_change(self._changed)
        self._editor.value = await self._kept.read() or self._copy.original
        self._editor.enable()
        await self._open_in_playground(self._editor.value)

    def _changed(self) -> None:
        self._reverter.visible = edited = self._editor.value != self._copy.original
        self._kept.write(self._editor.value) if edited else self._kept.forget()
        self._show_verdict()
        self._playground.relabel(self._label(self._playground.source))

    def _label(self, source: str) -> str:
        return ORIGINAL if source == self._copy.original else YOURS if source == self._editor.value else EARLIER

    def _source(self) -> str:
        if len(self._editor.value) > MAX_SOURCE:
            raise TeachbackError(f"The module is longer than the limit of {MAX_SOURCE:,} characters.")
        return self._editor.value

    async def _open_in_playground(self, source: str) -> None:
        await self._playground.open(source, self._label(source))

    async def _inspect(self) -> None:
        with reporting_errors():
            self._inspected = {(source := self._source()): None}
            self._show_verdict()
            try:
                fresh = replace(self._subject)  # which has a cap of its own
                self._inspected = {source: await io_bound(fresh.inspect, source)}
            finally:
                self._inspected = {text: found for text, found in self._inspected.items() if found is not None}
                self._show_verdict()
            await self._open_in_playground(source)

    def _show_verdict(self) -> None:
        if (source := self._editor.value) not in self._inspected:
            self._verdict.show(STALE if self._inspected else "")
        else:
            self._verdict.show("Inspecting…" if (found := self._inspected[source]) is None else (source, found))

    def _draw_verdict(self, shown: tuple[str, list[Finding]] | str) -> None:
        if isinstance(shown, tuple):
            notice(*(("Inspection refuses it.", "bad") if errors(shown[1]) else ("It passes inspection.", "good")))
            draw_findings(shown[1], shown[0], YOURS, self._playground)
        elif shown:
            notice(shown)

    async def _play(self) -> None:
        with reporting_errors():
            await self._open_in_playground(self._source())
            self._playground.reveal()

    def _ask_to_revert(self) -> None:
        async def revert() -> None:
            self._editor.value = self._copy.original
            await self._open_in_playground(self._copy.original)

        confirm("Discard", "your changes", "The editor goes back to the module as its author wrote it.", revert)

    async def _compare(self) -> None:
        with reporting_errors():
            if (source := self._source()) == self._copy.original:
                raise TeachbackError("The module is still the original. Edit it first.")
            form, offered = Form(await io_bound(self._copy.comparison, source), USUAL), await io_bound(choices)
            with dialog("Compare with the original", "wide") as question:
                hint("Your module is “new” and the original “old”. Students that it has already trained are reused.")
                benchmark_choice(form, offered)
                launcher("Start the comparison", lambda: Setup.read(form.values), outlook, Setup.start)
                button("Not now", question.close)

    async def _enter(self) -> None:
        with reporting_errors():
            named = self._run_id, self._copy.lane, checked_name(self._name.value), self._source()
            ui.navigate.to(f"/runs/new?{urlencode(await io_bound(copies.entry_query, *named))}")
