"""Setting up a contest, or the demo."""

from urllib.parse import urlencode

from nicegui import ui
from nicegui.run import io_bound

from builder.contest import Contest
from builder.contest.demo import demo_contest, demo_note
from builder.web.keeping import KeptForm
from builder.web.live import PATIENCE
from builder.web.parts import box, facts, hint, notice, panel, styled_frame
from builder.web.setup import methods, sections
from builder.web.setup.authors import _Authors
from builder.web.setup.benchmarks import benchmarks
from builder.web.setup.choices import Choices
from builder.web.setup.fields import checked, line, option
from builder.web.setup.launch import walkthrough
from builder.web.setup.outlook import launcher
from builder.web.setup.starts import Start, merged, start_of
from builder.web.setup.training_service import training_service
from builder.web.widgets import button, heading, link_button

DEMO_STEPS = (
    "Recorded model replies stand in for the authors.",
    "Inspection looks for reward hacks in them, and the leak screen for golden questions.",
    "A small student is downloaded, and one copy trains on each environment.",
    "The students and the untrained baseline are scored on questions that none of them saw.",
)


@ui.page("/runs/new", response_timeout=PATIENCE)
async def new_contest_page(project: str = "", demo: str = "") -> None:
    """The address may also name a `golden` benchmark, a run to do `again`, or a `duel` or `module` and `author`."""
    with styled_frame("New contest"):
        if demo:
            _demo(*await io_bound(lambda: (demo_contest(), demo_contest(placebo=True))))
            return
        query = dict(ui.context.client.request.query_params)
        _form(*await io_bound(start_of, query), urlencode(query))


def _form(offered: Choices, start: Start, query: str) -> None:
    def read() -> Contest:
        settings = merged(start, {"name": (name.value or "").strip(), "project": project.value})
        for section in parts:
            settings = merged(settings, section())
        return checked(Contest, settings, sections._LABELS)

    async def restore() -> None:
        left_at, values = await kept.stored()
        if values and left_at and not query:
            return ui.navigate.to(f"/runs/new?{left_at}")
        if values := values if left_at == query else {}:
            who.make_room(values)
        restored.visible = bool(values)
        return kept.restore(values)

    def start_afresh() -> None:
        kept.forget()
        ui.navigate.reload()

    with heading("New contest", "Authors write environments from one spec, and a student trains on each."):
        link_button("Run the demo instead", "/runs/new?demo=1")
    with box("with-aside"):
        with box("stack") as form:
            with notice("This is the form as you left it.") as restored:
                button("Start afresh", start_afresh)
            restored.visible, kept = False, KeptForm(form, "contest", query)
            with panel("Project"), box("fields"):
                project = ui.select(
                    offered.projects, label="Project", value=start.get("project") or next(iter(offered.projects))
                )
                name = line("Name of the run", start.get("name", ""), "Empty for the project's").props("maxlength=120")
            who = _Authors(offered, start)
            parts = [
                who.read,
                sections.student(start),
                benchmarks(project, start, restore),
                sections.controls(offered, start),
                methods.authoring(offered, start),
                methods.extras(start, who.read),
                training_service(start),
                sections.advanced(offered, start),
            ]
        launcher(read, "Start the contest", kept.forget)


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
