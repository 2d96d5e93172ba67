"""One run: the replies that it waits for, its results so far, and its pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nicegui import app, ui
from nicegui.run import io_bound

from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, escaped_html, hint, styled_frame
from builder.web.runs.growing import draw_next_steps
from builder.web.runs.header import header
from builder.web.runs.lanes import pipeline
from builder.web.runs.record import record
from builder.web.runs.replies import read_awaited, reply_form
from builder.web.runs.state import State, read_state

if TYPE_CHECKING:
    from builder.reports.model import Advice  # which imports SciPy


@app.on_startup
async def _import_statistics() -> None:
    """SciPy takes half a second, which is better spent before anyone asks for results."""
    await io_bound(import_module, "builder.reports.html")


@ui.page("/runs/{run_id}", response_timeout=PATIENCE)
async def run_page(run_id: str) -> None:
    reported: tuple[object, ...] = ()
    unshown: list[State] = []

    async def refresh() -> None:
        nonlocal reported
        opening = bool(unshown)
        state = unshown.pop() if opening else await io_bound(read_state, run_id)
        replies.show(await io_bound(read_awaited, state))
        if state.finished != reported:
            markup, *advice = await io_bound(_results, state, patient=not opening)
            next_steps.show(advice if state.status == "done" else None)
            results.show(markup)
            outcome.move(target_index=0 if state.status == "done" else 1)
            reported = () if markup is None else state.finished
        for show in (show_header, show_pipeline, show_record):
            show(state)

    with styled_frame("Run"):
        first = await io_bound(read_state, run_id)
        unshown.append(first)
        show_header = header(first, f"/runs/{run_id}")
        replies = Keyed(reply_form).classes("stack")
        with box("stack"):
            show_pipeline = pipeline(first.contest, run_id)
            with box("stack region") as outcome:
                results = Region(_draw_results)
                next_steps: Region[list[Any] | None] = Region(
                    lambda advice: None if advice is None else draw_next_steps(first, *advice)
                )
            show_record = record(first)
        await keep_fresh(refresh)


def _draw_results(markup: str | None) -> None:
    if markup is None:
        with box("card").props("role=status"):
            hint("Working out the scores…")
    elif markup:
        escaped_html(markup).classes("stack")


def _results(state: State, patient: bool) -> "tuple[str | None, list[Advice], bool]":
    """Return the results as markup, their advice, and whether the run's settings have been calibrated.

    The markup is None if it would take long and the caller is not `patient`.
    """
    if not any(stage.finished and stage.fingerprint for stage in state.stages) and state.status != "done":
        return "", [], True
    from builder.reports import html, report, tally  # SciPy is slow to import

    if not patient and not tally.is_at_hand(state.run.id, state.stages):
        return None, [], True
    found = report.report(state.run.id, state.stages)
    return html.results(found).strip(), found.advice, found.calibration is not None
