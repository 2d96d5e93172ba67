"""The new-contest form's section on what else is trained and measured."""

from typing import Any

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.files import read_text
from builder.web.frame import reporting_errors
from builder.web.golden.uploads import DropZone, on_disk
from builder.web.parts import box, hint, labelled
from builder.web.setup.fields import line, listed, number
from builder.web.setup.form import Form
from builder.web.setup.starts import keep
from builder.web.widgets import button
from students.training.demonstrations import read_demonstrations

TRACKERS = {"wandb": "Weights & Biases", "tensorboard": "TensorBoard", "trackio": "Trackio"}


def extras(form: Form) -> None:
    def count_tries(tries: float | None) -> dict[str, Any] | None:
        return None if tries is None else (form["pass_at"] or {}) | {"tries": tries}

    with form.section("More students and measures: curricula, demonstrations, pass@k"):
        _curricula(form)
        _demonstrations(form)
        with box("fields"):
            tries = number(form.labels["pass_at"], form["pass_at.tries"], "Empty for greedy play alone")
            tries.on_value_change(lambda event: form.set("pass_at", count_tries(event.value)))
            form.shows("pass_at.tries")
            form.several("recipe.report_to", TRACKERS)


def _curricula(form: Form) -> None:
    def add() -> None:
        taken = [curriculum["author"] for curriculum in form["curricula"]]
        author = next((one["name"] for one in form["authors"] if one["name"] not in taken), None)
        name = f"all of {author[:52]}" if author else f"mixed {len(taken) + 1}"
        new: dict[str, Any] = {"name": name, "author": author, "environments": {}, "leave_one_out": False}
        form.set("curricula", [*form["curricula"], new])

    def draw() -> None:
        for index in range(len(form["curricula"])):
            with labelled(box("cluster top nowrap"), f"Curriculum {index + 1}").props("role=group"):
                _curriculum(form, f"curricula.{index}")
                form.remover("curricula", index, "Remove this curriculum")

    form.shows("curricula")
    form.redrawn(draw, lambda: len(form["curricula"]))
    with box("cluster"):
        button("Add a curriculum", add, icon_name="add")


def _curriculum(form: Form, path: str) -> None:
    def read(typed: str) -> None:
        parts = [part.partition("=") for part in listed(typed)]
        weights = {name.strip(): weight.strip() or "1" for name, _, weight in parts}
        alone = len(parts) == 1 and "=" not in typed
        form.set(
            path, form[path] | {"author": typed.strip() if alone else None, "environments": {} if alone else weights}
        )

    mixed = ", ".join(f"{name} = {weight}" for name, weight in form[f"{path}.environments"].items())
    with box("fields grow"):
        form.line(f"{path}.name", "One student trains on several environments", label="Curriculum")
        advice = "An author, or environments with weights: chat 1 = 2, chat 2 = 1"
        line("Trains on", form[f"{path}.author"] or mixed, advice).on_value_change(lambda e: read(e.value or ""))
        leaves = ui.checkbox("Leave one out", value=form[f"{path}.leave_one_out"])
        form.bind(leaves, f"{path}.leave_one_out").tooltip("Also train without each environment in turn")


def _demonstrations(form: Form) -> None:
    async def take() -> None:
        path.value = notes.text = ""
        with reporting_errors():
            if zone.files:
                path.value, notes.text = await io_bound(_keep_demonstrations, zone.files)

    path = form.line("demonstrations", "A file of your own chats, for one more control", empty=None)
    zone = DropZone("Or choose that file here", "Chat JSON Lines", on_change=take)
    notes = hint("").classes("region")


def _keep_demonstrations(files: dict[str, bytes]) -> tuple[str, str]:
    """Return the path of the file's copy, and notes on what will be left out of it."""
    [name] = files
    with on_disk(files) as folder:
        content = read_text(folder / name)
    notes = read_demonstrations(content, name).notes
    return keep(content, ".jsonl"), " ".join(notes)
