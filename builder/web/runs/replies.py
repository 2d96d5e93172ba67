"""A pasted author's turn: the user takes the prompt to a chat and brings the reply back."""

from nicegui import background_tasks, ui
from nicegui.events import GenericEventArguments
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.engine import lifecycle
from builder.store import runs
from builder.store.tables import Attempt
from builder.web.frame import reporting_errors
from builder.web.parts import notice, panel
from builder.web.pasting import paste_boxes, pasted
from builder.web.runs import steering
from builder.web.runs.state import State, author_url

Awaited = tuple[Attempt, list[str]]  # with the errors that refused the attempt before it


def read_awaited(state: State) -> dict[tuple[str, int], Awaited]:
    awaited = {}
    for attempt in state.awaited:
        earlier = runs.attempts(attempt.run_id, attempt.lane)[attempt.number - 1].findings if attempt.number else None
        errors = [finding["message"] for finding in earlier or [] if finding["severity"] == "error"]
        awaited[attempt.lane, attempt.number] = attempt, errors
    return awaited


def reply_form(awaited: Awaited) -> None:
    attempt, errors = awaited
    page = ui.context.client.content  # outlives this form

    async def send(event: GenericEventArguments) -> None:
        with page, reporting_errors():
            await io_bound(_store, attempt, pasted(event.args))
            background_tasks.create(steering.see_inspected(attempt))

    title = f"{attempt.lane} needs {f'repair {attempt.number}' if errors else 'a reply'}"
    with panel(title).classes("attention"):
        if errors:
            more = f" (and {len(errors) - 1} more)" if errors[1:] else ""
            with notice(f"Inspection refused the last reply. {errors[0]}{more}", "warn"):
                ui.link("See the findings", author_url(attempt.run_id, attempt.environment))
        paste_boxes(attempt.prompt, "any chat", send, f"{attempt.run_id} {attempt.lane} {attempt.number}")


def _store(attempt: Attempt, reply: str) -> None:
    if runs.attempts(runs.get(attempt.run_id).id, attempt.lane)[attempt.number].reply is not None:
        raise TeachbackError("This prompt has already been answered.")
    lifecycle.paste_reply(attempt.run_id, attempt.lane, reply)
