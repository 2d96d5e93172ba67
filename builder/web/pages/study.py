"""One study: its answer, its plot, and the contests that it is made of."""

from nicegui import ui
from nicegui.run import io_bound

from builder.engine.children import seconds_left_in
from builder.engine.kinds import run_of_kind
from builder.engine.progress import duration
from builder.engine.session import has_work
from builder.engine.status import run_status
from builder.store import runs
from builder.store.tables import Run
from builder.study.creation import contests_by_project
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, escaped_html, styled_frame
from builder.web.runs.listing import Listed, run_row
from builder.web.runs.masthead import Masthead
from builder.web.runs.replies import read_awaited, reply_form
from builder.web.runs.state import State, read_state, status_of
from builder.web.widgets import text


@ui.page("/studies/{run_id}", response_timeout=PATIENCE)
async def study_page(run_id: str) -> None:
    reported: list[object] = []

    async def refresh() -> None:
        study, status, due, states = await io_bound(_read, run_id)
        stages = [stage for state in states for stage in state.stages]
        left = seconds_left_in(study, stages) if status == "running" else None
        awaited = await io_bound(lambda: {(s.run.id, key): one for s in states for key, one in read_awaited(s).items()})
        spends, time_left = any(state.contest.endpoints() for state in states), duration(left) if left else ""
        masthead.show(study, status, awaits_reply=bool(awaited), spends=spends, time_left=time_left, failures=due)
        replies.show(awaited)
        rows.show({state.run.id: (state.run, state.status) for state in states})
        if reported != [now := [state.status for state in states]]:
            reported[:] = [now]
            results.show(await io_bound(_markup, run_id))

    with styled_frame("Study"):
        address = f"/studies/{run_id}"
        masthead = Masthead(await io_bound(_study, run_id), {address: "Overview"}, address)
        replies = Keyed(reply_form).classes("stack")
        with box("stack"):
            results: Region[str] = Region(lambda markup: escaped_html(markup).classes("stack"))
            text("h2", "Its contests")
            rows: Keyed[Listed] = Keyed(lambda listed: run_row(listed[0])).classes("card run-list")
        await keep_fresh(refresh)


def _read(run_id: str) -> tuple[Run, str, bool, list[State]]:
    study = runs.get(run_id)
    states = [read_state(run.id) for part in contests_by_project(run_id) for run in part]
    return study, status_of(study), run_status(study) == "done" and has_work(study), states


def _markup(run_id: str) -> str:
    from builder.reports import html  # SciPy is slow to import
    from builder.study import report

    return html.results(report.report(run_id))


def _study(run_id: str) -> Run:
    return run_of_kind(run_id, "study")
