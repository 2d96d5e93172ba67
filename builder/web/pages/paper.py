"""A benchmark being drafted: what its writer is doing, or the prompt that waits for a pasted reply."""

import json

from nicegui import ui
from nicegui.events import GenericEventArguments
from nicegui.run import io_bound

from builder.curation import drafts, fitting, importing
from builder.curation.drafts import Draft
from builder.engine.benchmarks import catalog
from builder.web.frame import reporting_errors
from builder.web.golden import drafting
from builder.web.golden.exam import ask_for_writer, exam_form
from builder.web.golden.shell import ask_to_remove
from builder.web.live import PATIENCE, Region, keep_fresh
from builder.web.parts import box, hint, notice, panel, styled_frame
from builder.web.pasting import paste_boxes, pasted
from builder.web.widgets import button, heading, text


@ui.page("/projects/{project_id}/exam", response_timeout=PATIENCE)
async def exam_page(project_id: str) -> None:
    with styled_frame("Draft an exam", "/golden"):
        await exam_form(project_id)


@ui.page("/golden/{name}/import", response_timeout=PATIENCE)
async def paper_page(name: str) -> None:
    async def refresh() -> None:
        activity = drafting.activity(name)
        if activity.doing:
            shown.show((None, activity))
        elif draft := await io_bound(_unfinished, name):
            shown.show((draft, activity))
        else:
            leave()

    def leave() -> None:
        """The benchmark's page takes this one's place in the history, or Back would return here and leave again."""
        ui.run_javascript(f"location.replace({json.dumps(f'/golden/{name}')})")

    with styled_frame(f"Draft {name}", "/golden"):
        if (draft := await io_bound(_unfinished, name)) is None:
            return leave()
        what = (
            f"an exam from the spec of {draft.file}"
            if draft.project
            else f"a project and a benchmark from {draft.file}"
        )
        with heading(
            f"{'Draft' if draft.project else 'Import'} {name}",
            f"A model drafts {what}. Code checks it, and then you do.",
        ):
            button("Discard", lambda: ask_to_remove(name, _discard))
        shown: Region[tuple[Draft | None, drafting.Activity]] = Region(lambda state: _draw(name, *state)).classes(
            "stack"
        )
        return await keep_fresh(refresh)


def _unfinished(name: str) -> Draft | None:
    return None if name not in drafts.names() and name in catalog().names() else importing.current(name)


def _discard(name: str) -> None:
    drafting.stop(name)
    drafts.discard(name)
    drafting.forget(name)


def _draw(name: str, draft: Draft | None, activity: drafting.Activity) -> None:
    if draft is None:
        with box("card working").props("role=status"):
            ui.spinner(size="24px")
            text("p", f"{activity.doing} You may leave this page.")
            button("Stop", lambda: io_bound(drafting.stop, name), icon_name="stop")
        return
    if activity.error:
        notice(activity.error, "bad")
    if activity.stopped:
        notice(activity.stopped)
    if draft.failures:
        notice("The last draft was refused.\n" + "\n".join(f"• {failure}" for failure in draft.failures), "warn")
    with box("cluster"):
        cap = fitting.promise(fitting.cap(draft)) if draft.endpoint else ""
        spent = f"So far it has used {draft.spent.tokens:,} tokens." if draft.spent.tokens else ""
        hint(f"The writer is {draft.writer}. {cap} {spent}".strip())
        button("Change the writer", lambda: ask_for_writer(draft))
    if draft.endpoint or not draft.awaited:
        label = "Ask for a repair" if draft.failures else "Continue" if draft.spent.tokens else "Start the draft"
        with box("cluster"):
            button(label, lambda: drafting.work_on(draft.name), primary=True)
    else:
        _paste_form(draft, draft.awaited)


def _paste_form(draft: Draft, awaited: drafts.Exchange) -> None:
    def send(event: GenericEventArguments) -> None:
        with reporting_errors():
            reply = pasted(event.args)
            if "disabled" not in sender.props:  # a double click must not answer the next prompt too
                sender.props("disabled")
                drafting.work_on(draft.name, reply)

    reading = f"Read part {len(draft.exchanges)} of {len(fitting.parts(draft))}" if awaited.reading else ""
    with panel(reading or ("Repair the draft" if draft.failures else "Write the draft")):
        sender = paste_boxes(awaited.prompt, draft.writer, send)
