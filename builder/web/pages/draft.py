"""From a project to one drafted and inspected environment, with no student and no contest."""

from nicegui import ui
from nicegui.run import io_bound

from blocks.requirements import demands
from builder.web.live import PATIENCE
from builder.web.parts import box, hint, panel, styled_frame
from builder.web.runs.state import author_url
from builder.web.setup.authors import model_choice, saved_author
from builder.web.setup.choices import choices, project_named
from builder.web.setup.form import Form
from builder.web.setup.launch import aside, launcher
from builder.web.setup.outlook import outlook
from builder.web.setup.value import USUAL, Setup
from builder.web.widgets import heading

PASTED = {"A chat that I paste from": {"kind": "pasted", "name": "chat"}}


@ui.page("/projects/{project_id}/draft", response_timeout=PATIENCE)
async def draft_page(project_id: str) -> None:
    with styled_frame("Draft an environment", "/"):
        offered, project = await io_bound(lambda: (choices(), project_named(project_id)))
        writers = {name: saved_author(name, endpoint) for name, endpoint in offered.models.items()} | PASTED
        first = next(iter(writers))
        values = {"name": f"Draft of {project.name}", "project": project_id, "authors": [writers[first]]}
        form = Form(values | {"draft_only": True}, USUAL)
        lead = f"One author writes it for “{project.name}”, and it is inspected. Nothing is trained."
        heading("Draft an environment", lead)
        with box("with-aside"):
            with panel("Who writes it?"):
                form.bind(ui.select(list(writers), label="Author", value=first), "authors", lambda n: [writers[n]])
                if demands(project).rubrics:
                    model_choice(form, "judge", offered, "It applies the project's rubrics")
                hint("Afterwards you can play it, edit it, export it, or train students on it.")
            with aside():
                launcher("Start the draft", lambda: Setup.read(form.values), outlook, _start)


def _start(setup: Setup) -> str:
    return author_url(setup.launch().id, setup.authors[0].name)
