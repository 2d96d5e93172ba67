"""The new-duel form, which is a view of one duel value, and the button that starts a duel."""

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import ui

from blocks import spec
from blocks.support.errors import TeachbackError
from builder.authoring.duels.prompts import DOMAINS
from builder.duel import plan
from builder.duel.cost import estimate
from builder.duel.creation import create
from builder.duel.settings import Duel, LocalSolver, StudentSolver
from builder.engine import lifecycle
from builder.engine.players import require_student
from builder.store import overview, runs
from builder.web.parts import box, panel
from builder.web.runs.kinds import address_of
from builder.web.setup.authors import authors, players_choice, saved_author
from builder.web.setup.choices import Choices, project_named
from builder.web.setup.fields import checked, line, listed, option
from builder.web.setup.form import Form
from builder.web.setup.labels import LABELS
from builder.web.setup.launch import Outlook, launcher
from builder.web.setup.sections import caps
from students.training.methods import PHASES

Students = Mapping[str, dict[str, str]]

_USUAL = Duel.model_construct(authors=()).model_dump(mode="json")
_LABELS = LABELS | {
    "name": "Name of the duel",
    "local.name": "Local models",
    "audience": "What authors are told about the solvers",
    "environments": "Environments",
    "seeds": "Seeds",
    "counter_move": "Counter-move",
    "limits.max_calls": "Actions per episode",
}


def students() -> Students:
    """Return every trained student as a solver's settings, by a label."""
    trained = overview.lanes_through(list(PHASES))
    return {
        f"{student}, of {run.name} ({run.id})": {
            "kind": "student",
            "name": f"{student[:40].replace('#', '').replace('(', '').replace(')', '')} {run.id}",
            "run": run.id,
            "student": student,
        }
        for run in runs.every()
        for student in trained.get(run.id, ())
    }


def make(values: Mapping[str, Any]) -> Form:
    return Form(values, _USUAL, _LABELS)


def draw(trained: Students, form: Form, offered: Choices) -> None:
    with panel("Subject", "Each author writes environments in every domain that you tick, or from one project."):
        with box("fields"):
            form.line("name", empty=_USUAL["name"]).props("maxlength=120")
            project = ui.select({"": "Domains", **offered.projects}, label="Write from", value=form["project"] or "")
            form.bind(project, "project", lambda key: key or None)
        _domains(form).bind_visibility_from(project, "value", value="")
    with panel("Authors", "A saved model also plays every environment, its own too."):
        authors(form, offered, for_contest=False)
    with panel("More solvers", "They play and do not write."):
        saved = {name: saved_author(name, endpoint) for name, endpoint in offered.models.items()}
        with box("fields"):
            players_choice(form, "solvers", "Saved models", saved, "", "endpoint")
            players_choice(form, "solvers", "Trained students", trained, "", "student")
        _local_models(form)
        form.line("audience", "Optional. Name no model")
    with form.section("Play: environments, seeds and the counter-move"):
        with box("fields"):
            form.number("environments", "For each author and domain")
            form.number("seeds", "The same for every solver")
            form.number("limits.max_calls")
        form.option("counter_move", "Authors see how solvers did, and revise once.")
    with form.section("Advanced: caps and limits"), box("fields"):
        caps(form)
        form.number("limits.max_tokens")
        form.number("decoding.max_turn_tokens", "Of local solvers")


def launch(form: Form, forget: Callable[[], None]) -> None:
    def read() -> Duel:
        if not (form["authors"] and (form["domains"] or form["project"])):
            raise TeachbackError(f"Choose at least one {'domain' if form['authors'] else 'author'}.")
        return checked(Duel, form.values | ({"domains": _USUAL["domains"]} if form["project"] else {}), _LABELS)

    launcher("Start the duel", read, outlook, start, forget)


def outlook(duel: Duel) -> Outlook:
    for solver in duel.solvers:
        if isinstance(solver, LocalSolver):
            require_student(solver.model)
        elif isinstance(solver, StudentSolver) and not runs.exists(solver.run):
            raise TeachbackError(f"The run that trained {solver.name} has been deleted. Choose another solver.")
    environments, solvers = len(plan.entries(duel)), duel.players()
    episodes = environments * len(solvers) * duel.seeds * 2 * (1 + duel.counter_move)
    facts = {
        "Authors": ", ".join(author.name for author in duel.authors),
        "Solvers": ", ".join(solver.name for solver in solvers),
        "Environments": f"{environments:,}",
        "Episodes": f"{episodes:,} at most",
    }
    return Outlook(facts, estimate(duel, spec.render(project_named(duel.project)) if duel.project else ""))


def start(duel: Duel) -> str:
    lifecycle.launch((run := create(duel, project_named(duel.project) if duel.project else None)).id)
    return address_of(run)


def _domains(form: Form) -> ui.element:
    with box("stack") as part:
        ticks = {
            d: option(d.capitalize(), about.capitalize(), value=d in form["domains"]) for d, about in DOMAINS.items()
        }
    for tick in ticks.values():
        form.bind(tick, "domains", lambda _: [domain for domain in ticks if ticks[domain].value])
    return part


def _local_models(form: Form) -> None:
    def read(typed: str | None) -> list[dict[str, str]]:
        local = [{"kind": "local", "name": one.rstrip("/").split("/")[-1], "model": one} for one in listed(typed)]
        return [solver for solver in form["solvers"] if solver["kind"] != "local"] + local

    models = ", ".join(solver["model"] for solver in form["solvers"] if solver["kind"] == "local")
    form.bind(line("Local models", models, "Hugging Face names or folders, with commas"), "solvers", read)
