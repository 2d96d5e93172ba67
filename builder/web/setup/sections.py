"""The sections of the new-contest form. Each returns a function that reads its part of the contest's settings."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from blocks.kinds import KINDS
from blocks.support.errors import TeachbackError
from builder.contest import Contest, Controls, Inspection
from builder.engine.settings import as_endpoint
from builder.web.parts import box, count, folded, panel
from builder.web.setup.choices import Choices
from builder.web.setup.fields import line, number, option
from builder.web.setup.starts import Start, value_at
from students.inspection import OVERRIDABLE

Section = Callable[[], dict[str, Any]]

METHODS = KINDS["method"].fields[0].choices
MAX_SEEDS = 32
_LABELS = {  # of the form's fields, by their settings
    "cap.cost": "Cost cap",
    "cap.tokens": "Token cap",
    "repairs": "Repairs",
    "limits.max_calls": "Calls per episode",
    "limits.max_tokens": "Tokens per episode",
    "decoding.max_turn_tokens": "Tokens per turn",
    "recipe.held_out": "Held-out seeds",
    "recipe.group_size": "GRPO group size",
    "workers": "Worker processes",
    "environments": "Environments per author",
    "budgets": "Further token counts",
    "students": "Student model",
    "drafts": "Drafts of each",
    "workbench.rounds": "Replies",
    "workbench.trials": "Trial trainings",
    "workbench.trial_budget": "Tokens per trial",
    "curricula": "Curriculum",
    "curricula.environments": "Mixed curriculum",
    "pass_at": "Tries for pass@k",
    "wait": "Minutes to wait",
    "input_price": "Input price",
    "output_price": "Output price",
}
_ADVICE = {
    "cap.cost": "Needs prices on the models",
    "cap.tokens": "For all endpoints together",
    "repairs": "For each environment",
    "decoding.max_turn_tokens": "Empty to measure it",
    "workers": "Empty to suit the machine",
}


def student(start: Start | None = None) -> Section:
    at = partial(value_at, start or {})
    students, budgets, old_seeds = (
        at("students") or [at("student") or ""],
        at("budgets") or [at("budget")],
        at("seeds", []),
    )
    with panel("Student", "Every student starts from this model. An empty field keeps the project's Train block."):
        model = line(
            "Student model", ", ".join(students), "A Hugging Face name, or a folder. Several, with commas, make a study"
        )
        with box("fields"):
            method = ui.select({"": "As in the project", **METHODS}, label="Method", value=at("method") or "")
            budget = number("Budget", budgets[0], "Training tokens for each student")
            seeds = number("Training seeds", len(old_seeds) or None, "Empty for three, and more if they are needed")
            advice = "While there is time, an unsettled run adds seeds and questions"
            wait = number(_LABELS["wait"], at("wait", Contest.model_fields["wait"].default), advice)
        further = line(
            "Further token counts",
            ", ".join(map(str, budgets[1:])),
            "With commas. They make a study of gain against tokens",
        )

    def read() -> dict[str, Any]:
        if seeds.value is not None and seeds.value not in range(1, MAX_SEEDS + 1):
            raise TeachbackError(f"Training seeds must be a whole number from 1 to {MAX_SEEDS}.")
        names, more = _words(model), _words(further)
        return {
            "student": names[0] if len(names) == 1 else None,
            "students": names if len(names) > 1 else [],
            "method": method.value or None,
            "budget": None if more else budget.value,
            "budgets": [budget.value] * bool(budget.value) + more if more else [],
            "seeds": old_seeds if seeds.value == len(old_seeds) else list(range(int(seeds.value or 0))),
            "wait": wait.value,
        }

    return read


def controls(offered: Choices, start: Start | None = None) -> Section:
    at = partial(value_at, start or {})
    with panel("Controls", "They show what a gain is worth. Each trained control costs one more student per seed."):
        arms = {
            name: option(label, advice, value=at(f"controls.{name}", getattr(Controls(), name)))
            for name, label, advice in (
                ("placebo", "Placebo", "The same budget on an unrelated environment."),
                ("shuffled_rewards", "Shuffled rewards", "The first author's environment, its rewards mixed up."),
                ("positive", "Positive control", "A sound environment of ours, for the order desk's tools."),
            )
        }
        chosen = [_name_of(offered, stored) for stored in at("hosted", ())]
        hosted = ui.select(list(offered.models), label="Hosted reference models", multiple=True, value=chosen)
        hosted.props("use-chips stack-label").set_enabled(bool(offered.models))
        hosted.props["hint"] = f"They play the benchmarks untrained. You have {count(len(offered.models), 'model')}"
    return lambda: {
        "controls": {name: arm.value for name, arm in arms.items()},
        # The suffix lets one model be both an author and a reference.
        "hosted": [offered.models[name].model_dump() | {"name": f"{name[:52]} hosted"} for name in hosted.value],
    }


def advanced(offered: Choices, start: Start | None = None) -> Section:
    at, usual = partial(value_at, start or {}), Contest.model_construct(authors=()).model_dump()

    def numbers(*paths: str) -> dict[str, ui.number]:
        with box("fields"):
            return {
                path: number(_LABELS[path], at(path, value_at(usual, path)), _ADVICE.get(path, "")) for path in paths
            }

    with box("card"), folded("Advanced: caps, inspection and limits"):
        fields = numbers("cap.cost", "cap.tokens", "repairs")
        override = ui.select(
            list(OVERRIDABLE), label="Inspection overrides", multiple=True, value=list(at("inspection.override", ()))
        )
        override.props('use-chips stack-label hint="Errors of these checks will not block training. The run says so"')
        advice = "It reads each environment and tries to be paid without the work"
        cheat = _model_choice(offered, "Cheating model", at("inspection.cheat"), advice)
        trainability = option(
            "Measure trainability",
            "The student's reward spread and hint lift.",
            value=at("inspection.trainability", Inspection().trainability),
        )
        fields |= numbers(
            "limits.max_calls",
            "limits.max_tokens",
            "decoding.max_turn_tokens",
            "recipe.held_out",
            "recipe.group_size",
            "workers",
        )

    def read() -> dict[str, Any]:
        rules = {
            "override": override.value,
            "cheat": offered.models.get(cheat.value),
            "trainability": trainability.value,
        }
        settings: dict[str, Any] = {"inspection": rules}
        for path, field in fields.items():
            table, _, key = path.rpartition(".")
            (settings.setdefault(table, {}) if table else settings)[key] = field.value
        return settings

    return read


def _model_choice(offered: Choices, label: str, stored: dict[str, Any] | None, advice: str) -> ui.select:
    field = ui.select(
        {"": "None", **{name: name for name in offered.models}},
        label=label,
        value=_name_of(offered, stored) if stored else "",
    )
    field.props["hint"] = advice
    return field


def _name_of(offered: Choices, stored: dict[str, Any]) -> str:
    return next(name for name, endpoint in offered.models.items() if endpoint == as_endpoint(stored))


def _words(field: ui.input) -> list[str]:
    """What a field lists, with commas between. A comma inside a number, as in 48,000, is none."""
    listed = re.sub(r"(?<=\d),(?=\d{3}\b)", "", field.value or "")
    return [word.strip() for word in listed.split(",") if word.strip()]
