"""Setting up a contest, or the demo."""

from nicegui import ui
from nicegui.run import io_bound

from blocks.files import validate
from builder.runs.contest import Contest
from builder.runs.demo import demo_contest, demo_note
from builder.web.live import PATIENCE
from builder.web.parts import box, facts, hint, panel, styled_frame
from builder.web.setup import sections
from builder.web.setup.authors import authors
from builder.web.setup.benchmarks import benchmarks
from builder.web.setup.choices import Choices, choices, project_named
from builder.web.setup.fields import line, option
from builder.web.setup.launch import walkthrough
from builder.web.setup.outlook import launcher
from builder.web.widgets import heading, link_button

DEMO_STEPS = (
    "Recorded model replies stand in for the authors.",
    "Inspection looks for reward hacks in them, and the leak screen for golden questions.",
    "A small student is downloaded, and one copy trains on each environment.",
    "The students and the untrained baseline are scored on questions that none of them saw.",
)


@ui.page("/runs/new", response_timeout=PATIENCE)
async def new_contest_page(project: str = "", demo: str = "") -> None:
    with styled_frame("New contest"):
        if demo:
            _demo(*await io_bound(lambda: (demo_contest(), demo_contest(placebo=True))))
            return
        if project:
            await io_bound(project_named, project)  # says so if it has been deleted
        _form(await io_bound(choices), project)


def _form(offered: Choices, project_key: str) -> None:
    def read() -> Contest:
        settings = {"name": (name.value or "").strip(), "project": project.value}
        for section in parts:
            settings |= section()
        return validate(Contest, settings, "Check the form")

    with heading("New contest", "Authors write environments from one spec, and a student trains on each."):
        link_button("Run the demo instead", "/runs/new?demo=1")
    with box("with-aside"):
        with box("stack"):
            with panel("Project"), box("fields"):
                project = ui.select(
                    offered.projects, label="Project", value=project_key or next(iter(offered.projects))
                )
                name = line("Name of the run", advice="Empty for the project's").props("maxlength=120")
            parts = [
                authors(offered),
                sections.student(),
                benchmarks(project),
                sections.controls(offered),
                sections.advanced(offered),
            ]
        launcher(read, "Start the contest")


def _demo(quick: Contest, with_placebo: Contest) -> None:
    with heading("The demo contest", "The whole pipeline on your own machine, with no key and no GPU."):
        link_button("Set up your own", "/runs/new")
    with box("with-aside"):
        with walkthrough(DEMO_STEPS):
            facts(
                {
                    "Authors": ", ".join(author.name for author in quick.authors),
                    "Benchmarks": ", ".join(golden.label for golden in quick.golden),
                }
            )
            hint(demo_note(quick))
            advice = "Students trained on an unrelated environment. Slower, but more telling."
            placebo = option("Add a placebo", advice, value=quick.controls.placebo)
            placebo.set_enabled(not quick.controls.placebo)
            if len(quick.golden) == 1:
                ui.link("Install SupChain-Bench", "/golden").classes("small")
            hint("On a CPU it takes a while. You can close this tab, and cancel or resume it at any time.")
        launcher(lambda: with_placebo if placebo.value else quick, "Start the demo")
