"""The first questions of an uploaded file as they were read, and the fields that change how it is read."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from nicegui import ui

from blocks.support.errors import Remedy, SetOption
from builder.web.parts import box, hint, labelled, notice, verbatim
from builder.web.widgets import text
from golden.catalog.adding import Outline, Reading

SHOWN = 2
ROLES = {
    "question": "Question",
    "answer": "Right answer",
    "options": "Options",
    "wrong": "Wrong answers",
    "context": "Context",
    "id": "Id",
    "calls": "Expected calls",
    "tools": "Tools",
    "results": "Tools' results",
    "state": "Starting state",
}
SCORINGS = {
    "": "As the keys suggest",
    "exact": "Exact text",
    "numeric": "A number",
    "math": "Mathematics",
    "choice": "True or false",
}
ANSWERS = {
    "": "Work it out",
    "letter": "A letter",
    "text": "The option's text",
    "index0": "A position, from 0",
    "index1": "A position, from 1",
}
FIELDS = {"sheet": "Sheets", "column": "Columns", "scoring": "Answers are", "answer_is": "A choice's key is"}


class LayoutFields:
    """The sheets to read, and each role's columns. A role shows what was inferred until the user changes it."""

    def __init__(self, on_change: Callable[[], Awaitable[None]]) -> None:
        self._on_change = on_change
        self._chosen: dict[str, list[str]] = {}
        self._sheets = ui.select([], label=FIELDS["sheet"], multiple=True).props("stack-label use-chips")
        with box("folded", "details") as self._fold:
            text("summary", FIELDS["column"])
            with box("fields"):
                self._roles = {
                    role: ui.select({}, label=label, multiple=True).props("stack-label use-chips")
                    for role, label in ROLES.items()
                }
                self._scoring = ui.select(SCORINGS, label=FIELDS["scoring"], value="")
                self._answer_is = ui.select(ANSWERS, label=FIELDS["answer_is"], value="")
        # This event comes from the user alone, and not when `show` sets a value.
        for role, field in self._roles.items():
            field.on("update:model-value", partial(self._choose, role), args=[])
        self._sheets.on("update:model-value", self._choose_sheets, args=[])
        for field in (self._scoring, self._answer_is):
            field.on("update:model-value", on_change, args=[])
        self.reset()

    def reset(self) -> None:
        self._chosen, self._sheets.value, self._scoring.value, self._answer_is.value = {}, [], "", ""
        self.show(Outline([], {}, {}), None)

    def options(self) -> dict[str, Any]:
        """Return what the user has chosen, as options of `golden add`."""
        given = {"columns": dict(self._chosen), "sheets": self._sheets.value}
        given |= {name: field.value for name, field in self._for_questions().items() if field.visible}
        return {name: value for name, value in given.items() if value}

    def show(self, offered: Outline, remedy: Remedy | None) -> None:
        """Offer a file's sheets and columns. The fields unfold if the remedy for an error is among them."""
        self._sheets.set_options(offered.sheets)
        self._sheets.visible, self._fold.visible = len(offered.sheets) > 1, bool(offered.columns or self._chosen)
        if isinstance(remedy, SetOption) and remedy.name != "sheet":
            self._fold.props("open")
        if not offered.columns:  # the fields stay as they are, so that a choice that caused this can be undone
            return
        for role, field in self._roles.items():
            field.set_options(offered.columns, value=self._chosen.get(role, list(offered.roles.get(role, ()))))
            field.visible = role in (*offered.roles, *self._chosen, "calls")
        for field in self._for_questions().values():
            field.visible = "calls" not in offered.roles

    def _for_questions(self) -> dict[str, ui.select]:
        return {"scoring": self._scoring, "answer_is": self._answer_is}

    async def _choose(self, role: str) -> None:
        self._chosen[role] = list(self._roles[role].value)
        await self._on_change()

    async def _choose_sheets(self) -> None:
        self._chosen = {}  # another sheet may have other columns
        await self._on_change()


def draw_preview(reading: Reading | str | None) -> None:
    """Show the notes on a reading and its first questions. A string is why the file could not be read."""
    if isinstance(reading, str):
        notice(reading, "warn")
    elif reading:
        with labelled(box("stack", "section"), "As read"):
            with box("panel-head"):
                text("b", reading.summary())
                for note in reading.notes:
                    hint(note)
            for shown in reading.first(SHOWN):
                verbatim(shown["question"], "Question").classes("prose")
                text("p", f"Key: {shown['answer']}").classes("small")
