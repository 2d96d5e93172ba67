"""A duel's environments, and one of them with its paired transcripts."""

from typing import TYPE_CHECKING

from nicegui import ui
from nicegui.run import io_bound

from builder.duel.plan import PLAY, REPLAY
from builder.duel.record import Record
from builder.web.duels.history import draw_history, read_steps
from builder.web.duels.shell import duel_frame, environment_url, header, read_state
from builder.web.duels.transcripts import plays
from builder.web.live import PATIENCE, Region, keep_fresh
from builder.web.parts import box, hint, labelled
from builder.web.runs.exporting import export_panel
from builder.web.runs.state import editor_link
from builder.web.widgets import Tone, badge, link_button, text

if TYPE_CHECKING:
    from builder.duel.report import Outcome

TONES: dict[str, Tone] = {"being written": "accent", "dropped": "bad", "unrevised": "neutral", "revised": "good"}


@ui.page("/duels/{run_id}/environments", response_timeout=PATIENCE)
async def environments_page(run_id: str) -> None:
    reported: tuple[object, ...] = ()

    async def refresh() -> None:
        nonlocal reported
        show_header(state := await io_bound(read_state, run_id))
        if state.finished != reported:
            table.show(await io_bound(_outcomes, state.record))
            reported = state.finished

    with duel_frame("Environments"):
        show_header = header(await io_bound(read_state, run_id), "Environments")
        table: Region[list[Outcome]] = Region(lambda outcomes: _table(run_id, outcomes)).classes("card scrolls")
        await keep_fresh(refresh)


@ui.page("/duels/{run_id}/environment", response_timeout=PATIENCE)
async def environment_page(run_id: str, name: str = "", seed: int = 1, before: bool = False) -> None:
    async def refresh() -> None:
        show_header(await io_bound(read_state, run_id))

    with duel_frame("Environment"):
        state = await io_bound(read_state, run_id)
        record, entry = state.record, state.record.entry(name)
        show_header = header(state, "Environments")
        scored = record.scored.get(name)
        version = record.versions(PLAY).get(name) if before else scored
        revised = bool(version and version.round == REPLAY)
        with box("stack"):
            with box("cluster spread"):
                text("h2", name)
                if scored and scored.round == REPLAY:
                    other = environment_url(run_id, name, seed) + "&before=1" * revised
                    link_button(f"See it {'before' if revised else 'after'} the counter-move", other)
            if version:
                await plays(record, version, seed)
                export_panel(run_id, version.lane)
                with box("cluster"):
                    editor_link(run_id, version.lane)
            for lane in (entry.name, entry.revision):
                if record.authoring(lane):
                    title = "How it was written" if lane == entry.name else "Its counter-move"
                    draw_history(title, record, lane, await io_bound(read_steps, record, lane))
        await keep_fresh(refresh)


def _outcomes(record: Record) -> "list[Outcome]":
    from builder.duel.report import outcome  # SciPy is slow to import

    return [outcome(record, entry) for entry in record.entries.values()]


def _table(run_id: str, outcomes: "list[Outcome]") -> None:
    with labelled(box("figures", "table"), "Environments"):
        with ui.element("thead"), ui.element("tr"):
            for title in ("Environment", "State", "Difficulty", "Hint lift"):
                text("th", title).props("scope=col").classes("number" if title in ("Difficulty", "Hint lift") else "")
        with ui.element("tbody"):
            for one in outcomes:
                with ui.element("tr"):
                    with ui.element("th").props("scope=row"):
                        ui.link(one.environment, environment_url(run_id, one.environment))
                    with ui.element("td"):
                        badge(one.state, TONES[one.state])
                    for name, form in (("difficulty", "{:.1f}%"), ("hint_lift", "{:+.1f}")):
                        values = (getattr(scores, name, None) for scores in (one.before, one.after))
                        shown = " → ".join(form.format(100 * value) for value in values if value is not None)
                        text("td", shown or "–").classes("number")
    if any(one.after for one in outcomes):
        hint("An arrow leads from before the counter-move to after it.")
