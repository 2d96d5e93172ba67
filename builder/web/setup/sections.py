"""The new-contest form's folded sections. Each draws the fields for some of the form's value."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from nicegui import ui
from nicegui.run import io_bound

from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from builder.authoring.budget import Workbench
from builder.web.parts import box, count, hint
from builder.web.setup import benchmarks
from builder.web.setup.authors import model_choice, players_choice
from builder.web.setup.choices import Choices, own_benchmarks, project_named
from builder.web.setup.fields import line, listed, number, option
from builder.web.setup.form import Form, remove_button
from builder.web.setup.labels import METHODS, in_words
from builder.web.widgets import button
from students.inspection import OVERRIDABLE


def project(form: Form, offered: Choices) -> None:
    """The project's own benchmark follows it, until the user makes a choice of their own."""
    labels = offered.projects | {"": "None: the environments bring their own tools"}

    async def choose(key: str) -> None:
        before = form["project"]
        form.set("project", key)
        title.text = f"Project: {labels[key]}"
        old, new = await io_bound(lambda: (own_benchmarks(before), own_benchmarks(key)))
        if form["golden"] == old and form["project"] == key:
            form.set("golden", new)

    form.shows("project", "project_key")
    with form.section(f"Project: {labels[form['project']]}", unfolded=bool(offered.deleted)) as title, box("fields"):
        ui.select(labels, label="Project", value=form["project"], on_change=lambda event: choose(event.value))
        form.line("name", "Empty for the project's").props("maxlength=120")


def questions(form: Form) -> None:
    with form.section("Samples and tracks", unfolded=benchmarks.is_adjusted(form)):
        benchmarks.samples_and_tracks(form)


def student(form: Form) -> None:
    with form.section("Student: model, budget, method and seeds"):
        hint("An empty field keeps the project's Train block. Several models or budgets make a study.")
        with box("halves top"):
            _one_or_several(form, "student", partial(line, advice="A Hugging Face name, or a folder"), "Add a model")
            _one_or_several(form, "budget", partial(number, advice="Training tokens for each student"), "Add a budget")
        with box("fields"):
            method = ui.select({"": "As in the project", **METHODS}, label="Method", value=form["method"] or "")
            form.bind(method, "method", lambda chosen: chosen or None)
            _seeds(form)


def controls(form: Form, offered: Choices) -> None:
    with form.section("Controls: placebo, shuffled rewards and hosted models"):
        hint("They show what a gain is worth. Each trained control costs one more student per seed.")
        form.option("controls.placebo", "The same budget on an unrelated environment.")
        form.option("controls.shuffled_rewards", "The first author's environment, its rewards mixed up.")
        form.option("controls.positive", "A sound environment of ours, for the order desk's tools.")
        # The suffix lets one model be both an author and a reference.
        hosted = {n: e.model_dump(mode="json") | {"name": f"{n[:52]} hosted"} for n, e in offered.models.items()}
        advice = f"They play the benchmarks untrained. You have {count(len(hosted), 'model')}"
        players_choice(form, "hosted", form.labels["hosted"], hosted, advice)


def authoring(form: Form, offered: Choices) -> None:
    def draw_budget() -> None:
        if form["workbench"]:
            with box("fields"):
                for key in ("rounds", "trials", "trial_budget"):
                    form.number(f"workbench.{key}")
                only = line("Only for", ", ".join(form["workbench.authors"] or ()), "Authors' names. Empty for all")
                form.bind(only, "workbench.authors", lambda typed: listed(typed) or None)

    with form.section("Authors at work: workbench, drafts, judge and user"):
        with box("fields"):
            form.number("environments", "Three or more, to rank the authors themselves")
            form.number("repairs", "For each environment")
            form.number("drafts", "The best is kept, by inspection and trainability")
        form.option("draft_only", "Stop once the environments are inspected, and train nobody.")
        advice = "Each author can run and inspect its module, watch the student and order short trainings, then revise."
        tick = option("Workbench", advice, value=bool(form["workbench"]))
        form.bind(tick, "workbench", lambda wanted: Workbench().model_dump() if wanted else None)
        form.redrawn(draw_budget, lambda: bool(form["workbench"]))
        with box("fields"):
            model_choice(form, "judge", offered, "It applies the project's Rubric blocks")
            model_choice(form, "user", offered, "None leaves it to each module's script")
            model_choice(form, "inspection.reviewer", offered, "It acts out the Good and Bad answers")


def advanced(form: Form, offered: Choices) -> None:
    with form.section("Advanced: caps, inspection and limits"):
        with box("fields"):
            caps(form)
        advice = "Errors of these checks will not block training. The run says so"
        form.several("inspection.override", {check: check for check in OVERRIDABLE}, advice)
        model_choice(
            form, "inspection.cheat", offered, "It reads each environment and tries to be paid without the work"
        )
        form.option("inspection.trainability", "The student's reward spread and hint lift.")
        with box("fields"):
            for path in ("limits.max_calls", "limits.max_tokens", "recipe.held_out", "recipe.group_size"):
                form.number(path)
            form.number("decoding.max_turn_tokens", "Empty to measure it")
            form.number("workers", "Empty to suit the machine")


def caps(form: Form) -> None:
    form.number("cap.cost", "In dollars. Empty for the high estimate")
    form.number("cap.tokens", "Empty for the high estimate")


def _seeds(form: Form) -> None:
    seeds, advice = form["seeds"], "Empty for three, and more if they are needed"
    if isinstance(seeds, list):
        advice = advice if seeds == list(range(len(seeds))) else f"They came as {in_words(seeds)}"
        seeds = len(seeds) or None
    form.bind(number(form.labels["seeds"], seeds, advice), "seeds", lambda typed: [] if typed is None else typed)


def _one_or_several(form: Form, key: str, field: Callable[[str, Any], ui.input | ui.number], adding: str) -> None:
    """Draw a field for each of the values of `student` or `students`, or of `budget` or `budgets`."""

    def values() -> list[Any]:
        return list(form[f"{key}s"] or [form[key]])

    def put(new: list[Any]) -> None:
        form.values[key] = None if new[1:] else new[0]
        form.set(f"{key}s", new if new[1:] else [])

    def change(index: int, typed: Any) -> None:
        put([*values()[:index], (typed.strip() or None) if isinstance(typed, str) else typed, *values()[index + 1 :]])

    def remove(index: int) -> None:
        put(values()[:index] + values()[index + 1 :])

    async def add() -> None:
        own = await io_bound(_from_train_block, form["project"], key)
        first, *rest = values()
        put([first or own, *rest, None])

    def draw() -> None:
        for index, value in enumerate(shown := values()):
            with box("cluster top nowrap"):
                entry = field(form.labels[key], value).classes("grow")
                entry.on_value_change(lambda event, index=index: change(index, event.value))
                if shown[1:]:
                    remove_button(f"Remove this {key}", partial(remove, index))

    form.shows(key, f"{key}s")
    with box("stack"):
        form.redrawn(draw, lambda: len(values()))
        with box("cluster"):
            button(adding, add, icon_name="add")


def _from_train_block(project_key: str, key: str) -> Any:
    with suppress(TeachbackError):  # the outlook says what is wrong with the project
        return getattr(train_settings(project_named(project_key)), key)
    return None
