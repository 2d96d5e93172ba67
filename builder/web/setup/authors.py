"""A form's authors, and its fields that choose a saved model for a role."""

from collections.abc import Collection, Mapping
from functools import partial
from itertools import count
from typing import Any

from nicegui import ui

from builder.engine.settings import as_endpoint
from builder.web.parts import box, hint, notice
from builder.web.setup.choices import Choices
from builder.web.setup.fields import chips, option
from builder.web.setup.form import Form
from builder.web.setup.labels import in_words, label_of
from builder.web.widgets import button, text
from students.policies.hosted.settings import Endpoint

Author = dict[str, Any]

_AS_IT_CAME = "(as it came)"  # the option for an endpoint that is none of the saved models, which no name can be


def authors(form: Form, offered: Choices, *, for_contest: bool = True, taken: Collection[str] = ()) -> None:
    """Draw a box to tick for each saved model, a row for each other author, and the buttons that add one.

    A new author gets none of the names that are `taken`.
    """
    saved = {name: saved_author(name, endpoint) for name, endpoint in offered.models.items()}

    def add(author: Author) -> None:
        form.set("authors", [*(one for one in form["authors"] if one["name"] != author["name"]), author])

    def add_named(kind: str, stem: str, **more: str) -> None:
        used = [*taken, *(one["name"] for one in form["authors"])]
        add({"kind": kind, "name": next(name for n in count(1) if (name := f"{stem} {n}") not in used)} | more)

    def tick(author: Author, wanted: bool) -> None:
        if wanted != (author in form["authors"]):
            add(author) if wanted else form.set("authors", [one for one in form["authors"] if one != author])

    def draw_rows() -> None:
        for name, box_to_tick in ticks.items():
            box_to_tick.value = saved[name] in form["authors"]
        for index, author in enumerate(form["authors"]):
            if author not in saved.values():
                with box("cluster top nowrap"):
                    _row(form, f"authors.{index}")
                    form.remover("authors", index, "Remove this author")

    form.shows("authors")
    ticks = {
        name: option(name, described(e), value=saved[name] in form["authors"]) for name, e in offered.models.items()
    }
    for name, box_to_tick in ticks.items():
        box_to_tick.on_value_change(lambda event, name=name: tick(saved[name], bool(event.value)))
    form.redrawn(draw_rows, lambda: [_shape(author) for author in form["authors"]])
    with box("cluster"):
        button("Add a pasted author", lambda: add_named("pasted", "chat"), icon_name="content_paste")
        if for_contest:
            with button("Add another kind", icon_name="add"), ui.menu():
                ui.menu_item("An outside environment", lambda: add_named("outside", "outside", environment=""))
                for name in offered.recordings:
                    recorded = {"kind": "recorded", "name": name, "recording": name}
                    ui.menu_item(f"The recording {name}", partial(add, recorded))
        ui.link("Set up a model", "/models")


def saved_author(name: str, endpoint: Endpoint) -> Author:
    return endpoint.model_dump(mode="json") | {"kind": "endpoint", "name": name}


def described(endpoint: Endpoint) -> str:
    """Say which model an endpoint serves, where, and with what else that is not the default."""
    more = endpoint.model_dump(mode="json", exclude_defaults=True, exclude={"model", "base_url", "preset"})
    details = [f"{label_of(key).lower()} {in_words(value)}" for key, value in more.items()]
    return ", ".join([f"{endpoint.model} at {endpoint.base_url}", *details])


def model_choice(form: Form, path: str, offered: Choices, advice: str) -> None:
    """Draw a field that gives one role to a saved model, or to none."""
    endpoints: dict[str, Any] = {"": None} | {name: e.model_dump(mode="json") for name, e in offered.models.items()}
    labels = {name: name or "None" for name in endpoints}
    if form[path] not in endpoints.values():
        endpoints[_AS_IT_CAME], labels[_AS_IT_CAME] = form[path], described(as_endpoint(form[path]))
    chosen = next(name for name, endpoint in endpoints.items() if endpoint == form[path])
    field = ui.select(labels, label=label_of(path, form.labels), value=chosen)
    form.bind(field, path, endpoints.get).props["hint"] = advice


def players_choice(
    form: Form, path: str, label: str, offered: Mapping[str, Author], advice: str, kind: str | None = None
) -> None:
    """Draw a field that fills a list from the players `offered` by their labels. It leaves other kinds as they are."""

    def own(player: Author) -> bool:
        return kind is None or player["kind"] == kind

    options = dict(offered)
    for player in (one for one in form[path] if own(one) and one not in offered.values()):
        about = described(as_endpoint(player)) if "base_url" in player else "no longer offered"
        options[f"{player['name']} ({about})"] = player
    chosen = [name for name, player in options.items() if player in form[path]]
    field = chips(label, {name: name for name in options}, chosen, advice)
    field.set_enabled(bool(options))
    form.bind(field, path, lambda names: [one for one in form[path] if not own(one)] + [options[n] for n in names])


def _shape(author: Author) -> object:
    """What the author's row cannot change. Typing in a row must not draw it again."""
    return author["kind"] if author["kind"] in ("pasted", "outside") else author


def _row(form: Form, path: str) -> None:
    author = form[path]
    if author["kind"] == "pasted":
        advice = "You copy the prompt into any chat, and paste the reply"
        form.line(f"{path}.name", advice, label="Pasted author").classes("grow")
    elif author["kind"] == "outside":
        _outside(form, path)
    else:
        with box("grow"):
            text("b", author["name"])
            hint(about_author(author))


def about_author(author: Author) -> str:
    """Say what stands behind an author's name."""
    match author["kind"]:
        case "endpoint":
            return described(as_endpoint(author))
        case "recorded":
            return f"The recorded reply {author['recording']}"
        case "outside":
            return f"The outside environment {author['environment']}"
        case "file":
            return f"Already written: {in_words(author['path'])}"
    return "Replies pasted from a chat"


def _outside(form: Form, path: str) -> None:

    with box("stack grow"):
        with box("fields"):
            form.line(f"{path}.name", label=form.labels["outside.name"])
            advice = "FRAMEWORK:NAME, such as reasoning-gym:leg_counting"
            form.line(f"{path}.environment", advice, label=form.labels["outside.environment"])
            advice = "A virtual environment that has the framework. Empty for Teachback's"
            form.line(f"{path}.python", advice, label=form.labels["outside.python"], empty=None)
        if skipped := form[f"{path}.skip"]:
            hint(f"It skips the tasks {in_words(skipped)}.")
        notice("An outside environment is your own trusted code. It runs with your rights and no sandbox.", "warn")
