"""The sections of the new-contest form. Each returns a function that reads its part of the contest's settings."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from blocks.errors import TeachbackError
from blocks.kinds import KINDS
from builder.runs.contest import Contest, Controls, Inspection
from builder.web.parts import box, count, folded, panel
from builder.web.setup.choices import Choices
from builder.web.setup.fields import line, number, option
from students.environments.inspection import OVERRIDABLE
from students.policies.decoding import Decoding
from students.training.recipe import Recipe
from students.types import Limits

Section = Callable[[], dict[str, Any]]

METHODS = KINDS["method"].fields[0].choices
MAX_SEEDS = 32


def student() -> Section:
    with panel("Student", "Every student starts from this model. An empty field keeps the project's Train block."):
        model = line("Student model", advice="A Hugging Face name, or a folder")
        with box("fields"):
            method = ui.select({"": "As in the project", **METHODS}, label="Method", value="")
            budget = number("Budget", None, "Training tokens for each student")
            seeds = number("Training seeds", 1, "More show how much is luck")

    def read() -> dict[str, Any]:
        if seeds.value not in range(1, MAX_SEEDS + 1):
            raise TeachbackError(f"Training seeds must be a whole number from 1 to {MAX_SEEDS}.")
        return {
            "student": (model.value or "").strip() or None,
            "method": method.value or None,
            "budget": budget.value,
            "seeds": list(range(int(seeds.value))),
        }

    return read


def controls(offered: Choices) -> Section:
    with panel("Controls", "They show what a gain is worth. Each trained control costs one more student per seed."):
        arms = {
            "placebo": option("Placebo", "The same budget on an unrelated environment.", value=Controls().placebo),
            "shuffled_rewards": option("Shuffled rewards", "The first author's environment, its rewards mixed up."),
            "positive": option("Positive control", "A sound environment of ours, for the order desk's tools."),
        }
        hosted = ui.select(list(offered.models), label="Hosted reference models", multiple=True, value=[])
        hosted.props("use-chips stack-label").set_enabled(bool(offered.models))
        hosted.props["hint"] = f"They play the benchmarks untrained. You have {count(len(offered.models), 'model')}"
    return lambda: {
        "controls": {name: arm.value for name, arm in arms.items()},
        # The suffix lets one model be both an author and a reference.
        "hosted": [offered.models[name].model_dump() | {"name": f"{name[:52]} hosted"} for name in hosted.value],
    }


def advanced(offered: Choices) -> Section:
    with box("card"), folded("Advanced: caps, inspection and limits"):
        with box("fields"):
            cost = number("Cost cap", None, "Needs prices on the models")
            tokens = number("Token cap", None, "For all endpoints together")
            repairs = number("Repairs", Contest.model_fields["repairs"].default, "For each environment")
        override = ui.select(list(OVERRIDABLE), label="Inspection overrides", multiple=True, value=[])
        override.props('use-chips stack-label hint="Errors of these checks will not block training. The run says so"')
        cheat = ui.select({"": "None", **{name: name for name in offered.models}}, label="Cheating model", value="")
        cheat.props('hint="It reads each environment and tries to be paid without the work"')
        trainability = option(
            "Measure trainability",
            "The student's reward spread and hint lift. The automatic method measures them regardless.",
            value=Inspection().trainability,
        )
        stop_early = option("Stop early", "Play no more questions once every verdict is settled. Intervals are wider.")
        with box("fields"):
            calls = number("Calls per episode", Limits().max_calls)
            length = number("Tokens per episode", Limits().max_tokens)
            turn = number("Tokens per turn", Decoding().max_turn_tokens)
            held_out = number("Held-out seeds", Recipe().held_out)
            group = number("GRPO group size", Recipe().group_size)
            workers = number("Worker processes", None, "Empty to suit the machine")
    return lambda: {
        "cap": {"cost": cost.value, "tokens": tokens.value},
        "repairs": repairs.value,
        "stop_early": stop_early.value,
        "inspection": {
            "override": override.value,
            "cheat": offered.models.get(cheat.value),
            "trainability": trainability.value,
        },
        "limits": {"max_calls": calls.value, "max_tokens": length.value},
        "decoding": {"max_turn_tokens": turn.value},
        "recipe": {"held_out": held_out.value, "group_size": group.value},
        "workers": workers.value,
    }
