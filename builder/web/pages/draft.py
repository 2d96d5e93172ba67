"""From a project to one drafted and inspected environment, with no student and no contest."""

from collections.abc import Mapping

from nicegui import ui
from nicegui.run import io_bound

from builder.contest import Contest
from builder.engine import lifecycle
from builder.study.creation import create_run
from builder.web.frame import reporting_errors
from builder.web.live import PATIENCE
from builder.web.parts import box, hint, panel, styled_frame
from builder.web.runs.state import author_url
from builder.web.setup.choices import choices, project_named
from builder.web.setup.fields import checked
from builder.web.setup.sections import _model_choice
from builder.web.widgets import button, heading

PASTED = "chat"


@ui.page("/projects/{project_id}/draft", response_timeout=PATIENCE)
async def draft_page(project_id: str) -> None:
    async def start(name: str | None) -> None:
        with reporting_errors():
            author = (
                offered.models[name].model_dump() | {"kind": "endpoint", "name": name}
                if name
                else {"kind": "pasted", "name": PASTED}
            )
            ui.navigate.to(await io_bound(_start, project_id, author, judge and offered.models.get(judge.value)))

    with styled_frame("Draft an environment", "/"):
        offered, project = await io_bound(lambda: (choices(), project_named(project_id)))
        heading(
            "Draft an environment",
            f"One author writes it for “{project.name}”, and it is inspected. Nothing is trained.",
        )
        with panel("Who writes it?"):
            judged = any(block.kind == "rubric" for block in project.root.walk())
            judge = _model_choice(offered, "Judge", None, "It applies the project's rubrics") if judged else None
            with box("cluster"):
                for name in offered.models:
                    button(name, lambda name=name: start(name), icon_name="hub", primary=True)
                button("A chat that I paste from", lambda: start(None), icon_name="content_paste")
            hint("Afterwards you can play it, edit it, export it, or train students on it.")


def _start(project_id: str, author: Mapping[str, object], judge: object) -> str:
    project = project_named(project_id)
    settings = {"name": f"Draft of {project.name}", "project": project_id, "authors": [author], "judge": judge}
    settings["draft_only"] = True
    run = create_run(checked(Contest, settings, {}), project, project_key=project_id)
    lifecycle.launch(run.id)
    return author_url(run.id, str(author["name"]))
