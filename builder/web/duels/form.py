"""The new-duel form, and the button that starts a duel."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from blocks.support.errors import TeachbackError
from blocks.support.files import validate
from builder.authoring.duels.prompts import DOMAINS
from builder.duel import plan
from builder.duel.creation import create
from builder.duel.settings import Duel, DuelDecoding, DuelLimits
from builder.engine import lifecycle
from builder.store import overview, runs
from builder.web.parts import box, facts, folded, hint, panel
from builder.web.setup.choices import Choices, project_named
from builder.web.setup.fields import checked_name, line, number, option
from builder.web.setup.launch import launch_panel
from students.training.methods import PHASES


def students() -> dict[str, dict[str, str]]:
    """Every trained student, by a label, as a solver's settings."""
    trained = overview.lanes_through(list(PHASES))
    return {
        f"{student}, of {run.name} ({run.id})": {
            "kind": "student",
            "name": f"{student[:40].replace('#', '').replace('(', '').replace(')', '')} {run.id}",
            "run": run.id,
            "student": student,
        }
        for run in runs.every()
        if run.kind == "contest"
        for student in trained.get(run.id, ())
    }


def form(offered: Choices, trained: dict[str, dict[str, str]]) -> Callable[[], Duel]:
    usual = {name: field.default for name, field in Duel.model_fields.items()}
    with panel("Subject", "Each author writes environments in every domain that you tick, or from one project."):
        with box("fields"):
            name = line("Name of the duel", usual["name"]).props("maxlength=120")
            project = ui.select({"": "Domains", **offered.projects}, label="Write from", value="")
        with box("stack").bind_visibility_from(project, "value", value=""):
            domains = {d: option(d.capitalize(), about.capitalize(), value=True) for d, about in DOMAINS.items()}
    with panel("Authors", "A saved model also plays every environment, its own too."):
        saved = {model: option(model, f"{e.model} at {e.base_url}") for model, e in offered.models.items()}
        pasted = line("Pasted authors", advice="Names, with commas. You take each prompt to a chat")
        ui.link("Set up a model", "/models")
    with panel("More solvers", "They play and do not write."):
        hosted = ui.select(list(offered.models), label="Saved models", multiple=True, value=[])
        local = line("Local models", advice="Hugging Face names or folders, with commas")
        pupils = ui.select(list(trained), label="Trained students", multiple=True, value=[])
        for chooser in (hosted, pupils):
            chooser.props("use-chips stack-label").set_enabled(bool(chooser.options))
        audience = line("What authors are told about the solvers", advice="Optional. Name no model")
    with panel("Play"):
        with box("fields"):
            environments = number("Environments", usual["environments"], "For each author and domain")
            seeds = number("Seeds", usual["seeds"], "The same for every solver")
            calls = number("Actions per episode", DuelLimits().max_calls)
        counter = option("Counter-move", "Authors see how solvers did, and revise once.", value=usual["counter_move"])
        with folded("Advanced: caps and limits"), box("fields"):
            cost, tokens = number("Cost cap", None, "Needs prices on the models"), number("Token cap", None)
            length = number("Tokens per episode", DuelLimits().max_tokens)
            turn = number("Tokens per turn", DuelDecoding().max_turn_tokens, "Of local solvers")

    def endpoint(model: str) -> dict[str, Any]:
        return offered.models[model].model_dump() | {"kind": "endpoint", "name": model}

    def read() -> Duel:
        authors = [endpoint(model) for model in saved if saved[model].value]
        authors += [{"kind": "pasted", "name": checked_name(chat)} for chat in _listed(pasted.value)]
        ticked = [domain for domain in domains if domains[domain].value]
        if not authors or not (ticked or project.value):
            raise TeachbackError(f"Choose at least one {'domain' if authors else 'author'}.")
        solvers = [endpoint(model) for model in hosted.value] + [trained[label] for label in pupils.value]
        for model in _listed(local.value):
            solvers.append({"kind": "local", "name": checked_name(model.rstrip("/").split("/")[-1]), "model": model})
        settings = {
            "name": (name.value or "").strip() or usual["name"],
            "authors": authors,
            "solvers": solvers,
            "audience": (audience.value or "").strip(),
            "environments": environments.value,
            "seeds": seeds.value,
            "counter_move": counter.value,
            "limits": {"max_calls": calls.value, "max_tokens": length.value},
            "decoding": {"max_turn_tokens": turn.value},
            "cap": {"cost": cost.value, "tokens": tokens.value},
        }
        subject = {"project": project.value} if project.value else {"domains": ticked}
        return validate(Duel, settings | subject, "Check the form")

    return read


def launcher(read: Callable[[], Duel], label: str) -> None:
    launch_panel(label, read, _sizes, _draw, _start)


def _sizes(duel: Duel) -> dict[str, int]:
    environments, solvers = len(plan.entries(duel)), len(duel.players())
    episodes = environments * solvers * duel.seeds * 2 * (1 + duel.counter_move)
    return {"Authors": len(duel.authors), "Solvers": solvers, "Environments": environments, "Episodes": episodes}


def _draw(sizes: dict[str, int]) -> None:
    facts({name: f"{size:,}" for name, size in sizes.items()})
    hint("Fewer, if environments are dropped or stay unrevised. You can cancel and resume at any time.")


def _start(duel: Duel) -> str:
    run = create(duel, project_named(duel.project) if duel.project else None)
    lifecycle.launch(run.id)
    return f"/duels/{run.id}"


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
