"""One duel: the replies that it waits for, how far it has got, and its results."""

from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from builder.web.duels.pipeline import pipeline
from builder.web.duels.shell import duel_frame, header, read_state
from builder.web.duels.training import candidates, draw_candidates
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, escaped_html
from builder.web.runs.replies import reply_form


@ui.page("/duels/{run_id}", response_timeout=PATIENCE)
async def duel_page(run_id: str) -> None:
    reported: tuple[object, ...] = ()

    async def refresh() -> None:
        nonlocal reported
        state = await io_bound(read_state, run_id)
        authors = await io_bound(candidates, state.record) if state.status == "done" else []
        replies.show({(attempt.lane, attempt.number): (attempt, []) for attempt in state.awaited})
        if (state.finished, authors) != reported:
            results.show(await io_bound(_results, run_id))
            lanes.move(target_index=-1 if state.status == "done" else 0)
            reported = state.finished, authors
        training.show(authors)
        show_header(state)
        show_pipeline(state)

    with duel_frame("Duel"):
        first = await io_bound(read_state, run_id)
        show_header = header(first, "Overview")
        replies = Keyed(reply_form).classes("stack")
        with box("stack"):
            with ui.element() as lanes:
                show_pipeline = pipeline(first)
            results: Region[str] = Region(lambda markup: markup and escaped_html(markup).classes("stack"))
            training = Region(partial(draw_candidates, run_id))
        await keep_fresh(refresh)


def _results(run_id: str) -> str:
    from builder.duel import report  # SciPy is slow to import
    from builder.reports import html

    return html.results(report.report(run_id)).strip()
