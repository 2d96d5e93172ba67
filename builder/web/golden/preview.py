"""The first questions of an uploaded file as they were read, and the fields that change how it is read."""

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui

from builder.web.parts import box, folded, hint, labelled, notice, verbatim
from builder.web.setup.fields import line
from builder.web.widgets import text
from golden.quiz.files import _Reading

SHOWN = 2
ROLES = ("question", "answer", "options", "context")
ANSWERS = {
    "": "Work it out",
    "letter": "A letter",
    "text": "The option's text",
    "index0": "A position, from 0",
    "index1": "A position, from 1",
}


def layout_fields(on_change: Callable[[], Awaitable[None]]) -> Callable[[], dict[str, Any]]:
    """Returns a function that reads them as options of `golden add`."""
    with folded("Columns"), box("fields"):
        columns = {role: line(f"{role.capitalize()} column").props("debounce=600") for role in ROLES}
        answer_is = ui.select(ANSWERS, label="A choice's key is", value="")
    for field in (*columns.values(), answer_is):
        field.on_value_change(on_change)

    def read() -> dict[str, Any]:
        named = {role: field.value.strip() for role, field in columns.items() if (field.value or "").strip()}
        return {"columns": named or None, "answer_is": answer_is.value or None}

    return read


def draw_preview(reading: _Reading | str | None) -> None:
    """A string is why the file could not be read."""
    if isinstance(reading, str):
        notice(reading, "warn")
    elif reading:
        with labelled(box("stack", "section"), "As read"):
            hint(" ".join([f"{len(reading.questions):,} questions.", *reading.notes]))
            for question in reading.questions[:SHOWN]:
                verbatim(question.prompt(), "Question").classes("prose")
                text("p", f"Key: {question.answer}").classes("small")
