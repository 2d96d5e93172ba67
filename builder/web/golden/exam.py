"""The forms that begin an exam for a project, and that change who writes a draft."""

import itertools

from nicegui import ui
from nicegui.run import io_bound

from blocks.checks import require_complete
from blocks.project import Project, dumps, loads
from builder.curation import drafts, fitting, importing
from builder.curation.drafts import Draft
from builder.engine.benchmarks import catalog
from builder.store import models, projects
from builder.web.golden import drafting
from builder.web.parts import box, dialog, finish, hint, panel
from builder.web.setup.fields import line, number
from builder.web.widgets import heading, link_button, text
from golden.catalog.registry import name_for
from students.policies.hosted.settings import Endpoint

_PASTED = ""


class WriterFields:
    def __init__(self, saved: dict[str, Endpoint], draft: Draft | None = None) -> None:
        self._saved, chosen = saved, draft.saved_as if draft and draft.saved_as in saved else _PASTED
        choices = {_PASTED: "A chat that I paste from"} | {name: name for name in saved}
        with box("fields"):
            self.model = ui.select(choices, label="Drafted by", value=chosen)
            self._pasted = line("Model", draft.writer if draft else "", "The one that you will ask")
            self._pasted.bind_visibility_from(self.model, "value", value=_PASTED)

    def chosen(self) -> Endpoint | str:
        return self._saved.get(self.model.value) or str(self._pasted.value or "")


async def exam_form(project_id: str) -> None:
    def start() -> str:
        chosen, writer = (name.value or "").strip(), fields.chosen()
        now = loads(projects.get(project_id).body)
        importing.start_exam(chosen, now, writer, size.value, project_id)
        if not isinstance(writer, str):
            drafting.work_on(chosen)
        return f"/golden/{chosen}/import"

    def show_cap() -> None:
        cap.text = "" if isinstance(writer := fields.chosen(), str) else _promise(project, writer)

    project, saved, earlier, free = await io_bound(_read, project_id)
    lead = "A model writes test questions from the spec, in a world and in words of its own. No author sees them."
    with heading(f"An exam for {project.name}", lead):
        link_button("Back to the project", f"/projects/{project_id}")
    if earlier:
        with panel("Its exams"), box("cluster"):
            for exam, address in earlier.items():
                ui.link(exam, address)
    with panel("Draft an exam", "Code verifies the draft. Once you have reviewed and approved it, contests use it."):
        fields = WriterFields(saved)
        fields.model.on_value_change(show_cap)
        hint("Choose a model that will not be an author: its own students could have an edge.")
        with box("fields"):
            name, size = line("Name", free, "Small letters, digits and hyphens"), number("Items", drafts.EXAM_SIZE)
        cap = text("p", "")
        finish(None, "Start the draft", lambda: io_bound(start))


async def ask_for_writer(draft: Draft) -> None:
    def change() -> str:
        importing.change_writer(draft.name, fields.chosen())
        drafting.forget(draft.name)
        return f"/golden/{draft.name}/import"

    saved = await io_bound(models.every)
    with dialog("Change the writer", "wide") as form:
        fields = WriterFields(saved, draft)
        finish(form, "Use this writer", lambda: io_bound(change))


def _read(project_id: str) -> tuple[Project, dict[str, Endpoint], dict[str, str], str]:
    """Return the project, the saved models, the address of each of its exams, and a free name for another."""
    require_complete(project := loads(projects.get(project_id).body))
    earlier = {name: f"/golden/{name}" for name in catalog().exams_of(project.name)}
    earlier |= {name: f"/golden/{name}/import" for name in drafts.names() if drafts.get(name).project_id == project_id}
    stem, taken = f"{name_for(f'{project.name}.json')[:38]}-exam", {*catalog().names(), *drafts.names()}
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return project, models.every(), earlier, next(name for name in names if name not in taken)


def _promise(project: Project, endpoint: Endpoint) -> str:
    draft = Draft(name="", file=project.name, project=dumps(project), writer=endpoint.model, endpoint=endpoint)
    return fitting.promise(fitting.cap(draft))
