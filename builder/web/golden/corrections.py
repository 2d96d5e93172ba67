"""The review page's dialogs. Each gets a function that carries its decision out, or raises."""

from collections.abc import Awaitable, Callable

from nicegui import ui

from builder.curation.review import Card
from builder.web.parts import dialog, finish, hint
from builder.web.setup.fields import line
from builder.web.widgets import text
from students.environments.contract import MAX_SOURCE


def correct_item(card: Card, note: str, save: Callable[[str, str, str | None], Awaitable[None]]) -> ui.dialog:
    with dialog(f"Correct item {card.item.id}", "wide") as form:
        question = ui.textarea("Question", value=card.item.question).props("autogrow autofocus")
        answer = None if card.answer is None else line("Answer", card.answer)
        why = line("Why", note)
        hint("It is verified again, and the benchmark gets a new version.")
        _finish(form, "Save the correction", lambda: save(why.value, question.value, answer.value if answer else None))
    return form


def correct_module(source: str, save: Callable[[str, str], Awaitable[None]]) -> ui.dialog:
    with dialog("Correct the module", "wide module") as form:
        module = ui.textarea("Module", value=source).props(f"rows=22 spellcheck=false maxlength={MAX_SOURCE}")
        why = line("Why")
        hint("It is inspected and verified again. Every item may change, so all decisions so far become void.")
        _finish(form, "Save the module", lambda: save(module.value, why.value))
    return form


def approve_benchmark(name: str, tally: str, save: Callable[[str], Awaitable[None]]) -> ui.dialog:
    with dialog(f"Approve {name}?") as form:
        text("p", f"{tally} Your approval covers this version only: any change voids it.").classes("muted")
        note = line("Approval note").props("autofocus")
        _finish(form, "Approve this version", lambda: save(note.value))
    return form


def _finish(form: ui.dialog, label: str, save: Callable[[], Awaitable[None]]) -> None:
    finish(form, label, save, note="Ctrl+Enter saves").props("data-saves")
