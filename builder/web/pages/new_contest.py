"""Setting up a contest, or the demo."""

from collections.abc import Callable, Mapping

from nicegui import ui
from nicegui.run import io_bound

from builder.contest import Contest
from builder.contest.demo import demo_contest
from builder.web.live import PATIENCE
from builder.web.parts import box, facts, hint, panel, styled_frame
from builder.web.runs import copies
from builder.web.setup import sections
from builder.web.setup.authors import authors
from builder.web.setup.benchmarks import benchmark_choice
from builder.web.setup.choices import Choices
from builder.web.setup.extras import extras
from builder.web.setup.fields import option
from builder.web.setup.form import Form
from builder.web.setup.kept import kept_form
from builder.web.setup.launch import aside, launcher, walkthrough
from builder.web.setup.outlook import outlook
from builder.web.setup.starts import Start, start_of
from builder.web.setup.training_service import training_service
from builder.web.setup.value import USUAL, Setup
from builder.web.widgets import heading, link_button

DEMO_STEPS = (
    "Recorded model replies stand in for the authors.",
    "Inspection looks for reward hacks in them, and the leak screen for golden questions.",
    "A small student is downloaded, and one copy trains on each environment.",
    "The students and the untrained baseline are scored on questions that none of them saw.",
)


@ui.page("/runs/new", response_timeout=PATIENCE)
async def new_contest_page(demo: str = "") -> None:
    """The address may name a `project`, a `golden` benchmark, a run to do `again`, a `duel` or an edited `module`."""
    with styled_frame("New contest"):
        if demo:
            _demo(*await io_bound(lambda: (demo_contest(), demo_contest(placebo=True))))
            return

        with heading("New contest", "Authors write environments from one spec, and a student trains on each."):
            link_button("Run the demo instead", "/runs/new?demo=1")
        kept_form("contest", _start, lambda values: Form(values, USUAL), _draw, _launch)


def _start(query: Mapping[str, str]) -> Start:
    return copies.entered(query) if "module" in query else start_of(query)


def _draw(form: Form, offered: Choices) -> None:
    def offer_exam() -> None:
        if form["project"] in offered.saved and not form["golden"]:
            ui.link("No benchmark fits? Draft an exam for this project", f"/projects/{form['project']}/exam")

    sections.project(form, offered)
    with panel("Authors", "Each gets the same spec and writes an environment."):
        authors(form, offered)
    with panel("Scoring"):
        with box("fields"):
            benchmark_choice(form, offered)
            form.number("wait", "While there is time, an unsettled run adds seeds and questions")
        form.redrawn(offer_exam, lambda: (form["project"], bool(form["golden"])))
    sections.questions(form)
    sections.student(form)
    sections.controls(form, offered)
    sections.authoring(form, offered)
    extras(form)
    training_service(form)
    sections.advanced(form, offered)


def _launch(form: Form, forget: Callable[[], None]) -> None:
    launcher("Start the contest", lambda: Setup.read(form.values), outlook, Setup.start, forget)


def _demo(quick: Contest, with_placebo: Contest) -> None:
    def read() -> Setup:
        return Setup(**dict(with_placebo if placebo and placebo.value else quick))

    with heading("The demo contest", "The whole pipeline on your own machine, with no key and no GPU."):
        link_button("Set up your own", "/runs/new")
    with box("with-aside"):
        with walkthrough(DEMO_STEPS):
            facts({"Benchmarks": ", ".join(golden.label for golden in quick.golden)})
            advice = "Students trained on an unrelated environment. Slower, but more telling."
            placebo = None if quick.controls.placebo else option("Add a placebo", advice)
            if len(quick.golden) == 1:
                hint(
                    "One author is a copy of the other that never draws half of its tasks, so the right order is known."
                )
                ui.link("For two recorded authors, install SupChain-Bench", "/golden").classes("small")
            hint("On a CPU it takes a while. You can close this tab, and cancel or resume it at any time.")
        with aside():
            launcher("Start the demo", read, outlook, Setup.start)
