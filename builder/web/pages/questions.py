"""A run's grid of golden questions by students."""

import math
from dataclasses import replace

from nicegui import ui
from nicegui.run import io_bound

from builder.store.keys import golden_stage
from builder.web.frame import reporting_errors
from builder.web.live import PATIENCE, Region, keep_fresh
from builder.web.parts import box, hint, labelled, styled_frame
from builder.web.runs.grid import Grid, draw_grid, read_scores, with_details
from builder.web.runs.header import header
from builder.web.runs.side_by_side import open_transcripts
from builder.web.runs.state import State, read_state
from builder.web.widgets import empty_state

PAGE_SIZE = 40
PAGE_CELLS = 800  # a contest of many students gets shorter pages, since the browser lays out every cell
LEGEND = (
    "A tick is full success. A fraction counts the facts retrieved; all of them and no tick means that it hit a limit. "
    "Click a cell for its transcript."
)


@ui.page("/runs/{run_id}/questions", response_timeout=PATIENCE)
async def questions_page(run_id: str) -> None:
    state: State
    grid = Grid([], [], [])
    read_for: tuple[object, ...] = ()

    async def refresh() -> None:
        nonlocal grid, read_for, state
        state, label = await io_bound(read_state, run_id) if read_for else state, golden.value
        show_header(state)
        if read_for != (state.finished, label):
            fresh = await io_bound(read_scores, state, label)
            if label == golden.value:
                grid, read_for = fresh, (state.finished, label)
                await arrange()

    async def arrange() -> None:
        students = [player for player in grid.players if player not in grid.references]
        wanted = [q for q in grid.questions if not split.value or len(set(map(q.scores.get, students)) - {None}) > 1]
        size = min(PAGE_SIZE, math.ceil(PAGE_CELLS / max(1, len(grid.players))))
        pager.max = max(1, math.ceil(len(wanted) / size))
        pager.visible, pager.value = pager.max > 1, min(pager.value or 1, pager.max)
        asked = grid, split.value, pager.value
        shown = await io_bound(with_details, state, golden.value, wanted[(pager.value - 1) * size :][:size])
        if asked == (grid, split.value, pager.value):
            table.show((replace(grid, questions=shown), bool(grid.questions)))

    async def open_cell(key: str, player: str) -> None:
        with page, reporting_errors():
            await open_transcripts(run_id, golden_stage(golden.value), key, grid.players, player)

    def draw(shown: tuple[Grid, bool]) -> None:
        part, any_played = shown
        if part.questions:
            draw_grid(part, open_cell)
        elif any_played:
            empty_state("done_all", "No question splits them", "The students and the baseline fared alike on each.")
        else:
            empty_state("grid_on", "No answers yet", "Students meet the benchmark only after all training has ended.")

    with styled_frame("Questions"):
        state, page = await io_bound(read_state, run_id), ui.context.client.content
        show_header = header(state, f"/runs/{run_id}/questions")
        labels = [choice.label for choice in state.contest.golden] or ["None"]
        with box("card stack"):
            with box("cluster spread"):
                golden = ui.select(labels, label="Benchmark", value=labels[0], on_change=refresh).classes("roomy")
                hint(LEGEND)
                split = ui.checkbox("Only where students differ", on_change=arrange).props("dense")
            table = Region(draw)
            pager = labelled(ui.pagination(1, 1, on_change=arrange), "Pages of questions").props("max-pages=9")
        await keep_fresh(refresh)
