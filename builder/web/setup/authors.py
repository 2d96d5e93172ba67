"""The new-contest form's authors: saved models, chats that the user pastes from, and recordings."""

from collections.abc import Collection
from itertools import count
from typing import Any

from nicegui import ui

from blocks.support.errors import TeachbackError
from builder.engine.settings import as_endpoint
from builder.web.parts import box, folded, hint, labelled, panel
from builder.web.setup.choices import Choices
from builder.web.setup.fields import checked_name, line, number, option
from builder.web.setup.sections import Section
from builder.web.setup.starts import Start
from builder.web.widgets import button, icon

_PASTED = "Pasted author"
_ABOUT = {"file": "Modules that are already written.", "recorded": "A recorded model reply."}


def authors(offered: Choices, start: Start | None = None) -> Section:
    return _Authors(offered, start or {}).read


class _Authors:
    """Authors that the form could not make, such as files, are carried over from `start` with a box to tick."""

    def __init__(self, offered: Choices, start: Start) -> None:
        self._offered, self._numbers, given = offered, count(1), start.get("authors", ())
        self._pasted: dict[ui.input, ui.element] = {}
        chosen = {a["name"]: as_endpoint(a) for a in given if a["kind"] == "endpoint"}
        with panel("Authors", "Each gets the same spec and writes an environment."):
            self._carried = [
                (option(a["name"], _ABOUT[a["kind"]], value=True), a) for a in given if a["kind"] in _ABOUT
            ]
            self._saved = {
                name: option(name, f"{e.model} at {e.base_url}", value=e in chosen.values())
                for name, e in offered.models.items()
            }
            self._chats = box("stack region")
            with box("cluster"):
                button("Add a pasted author", lambda: self._add_pasted(), icon_name="content_paste")
                ui.link("Set up a model", "/models")
            with folded("Recorded replies"):
                hint("A recording fits any project that has its template's tools.")
                self._recorded = {name: ui.checkbox(name).props("dense") for name in offered.recordings}
            with box("fields"):
                advice = "Judging authors takes three"
                self._environments = number("Environments per author", start.get("environments", 1), advice)
        for name in [a["name"] for a in given if a["kind"] == "pasted"] or [""] * (not given and not offered.models):
            self._add_pasted(name)

    def make_room(self, kept: Collection[str]) -> None:
        """Have as many pasted authors as a kept form's fields had."""
        wanted = sum(f"/{_PASTED}/" in key for key in kept)
        for field in list(self._pasted)[wanted:]:
            self._pasted.pop(field).delete()
        for _ in range(wanted - len(self._pasted)):
            self._add_pasted()

    def read(self) -> dict[str, Any]:
        models = self._offered.models
        chosen = [author for tick, author in self._carried if tick.value]
        chosen += [
            models[n].model_dump() | {"kind": "endpoint", "name": n} for n, tick in self._saved.items() if tick.value
        ]
        chosen += [{"kind": "pasted", "name": checked_name(field.value)} for field in self._pasted]
        chosen += [{"kind": "recorded", "name": n, "recording": n} for n, tick in self._recorded.items() if tick.value]
        if not chosen:
            raise TeachbackError("Choose at least one author.")
        return {"authors": chosen, "environments": self._environments.value}

    def _add_pasted(self, name: str = "") -> None:
        with self._chats, box("cluster top") as row:
            advice = "You copy the prompt into any chat, and paste the reply"
            field = line(_PASTED, name or f"chat {next(self._numbers)}", advice).classes("grow")
            self._pasted[field] = row
            with labelled(box("icon-button", "button"), "Remove this author") as remover:
                remover.on("click", lambda: self._pasted.pop(field, row).delete(), args=[])
                icon("close")
