"""Every run so far, wherever it was started."""

import math
from collections.abc import Callable
from urllib.parse import urlencode

from nicegui import ui
from nicegui.run import io_bound

from builder.store import runs
from builder.store.tables import Run
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, labelled, styled_frame
from builder.web.runs.state import _address_of, status_badge, status_of
from builder.web.widgets import ago, button, empty_state, heading, icon, link_button, text

Listed = tuple[Run, str]  # with its status

PAGE_SIZE = 40
_ICONS = {"contest": "emoji_events", "duel": "sports_kabaddi", "calibration": "straighten", "study": "show_chart"}


@ui.page("/runs", response_timeout=PATIENCE)
async def runs_page() -> None:
    picked: list[str] = []

    async def refresh() -> None:
        every = [run for run in await io_bound(runs.every) if not run.parent]  # its page lists those
        pager.max = max(1, math.ceil(len(every) / PAGE_SIZE))
        pager.visible, number = pager.max > 1, pager.value or 1
        shown = every[(number - 1) * PAGE_SIZE :][:PAGE_SIZE]
        listed = await io_bound(lambda: {run.id: (run, status_of(run)) for run in shown})
        nothing.show(not every)
        if number == pager.value:
            rows.show(listed)

    def pick(run_id: str, wanted: bool) -> None:
        picked[:] = [other for other in picked if other != run_id] + [run_id] * wanted
        comparer.props(remove="disabled") if len(picked) > 1 else comparer.props("disabled")

    def compare() -> None:
        ui.navigate.to(f"/runs/compare?{urlencode({'runs': ','.join(picked)})}")

    with styled_frame("Runs"):
        with heading("Runs", "From the app and from the command line. Tick two or more contests to compare them."):
            comparer = button("Compare", compare, icon_name="compare_arrows").props("disabled")
            link_button("Standings", "/standings", icon_name="leaderboard")
            link_button("New contest", "/runs/new", icon_name="add", primary=True)
        nothing = Region(_advice)
        rows: Keyed[Listed] = Keyed(lambda listed: run_row(listed[0], pick, listed[0].id in picked))
        rows.classes("card run-list")
        pager = labelled(ui.pagination(1, 1, on_change=refresh), "Pages of runs").props("max-pages=9")
        pager.style("margin-top: 16px")
        await keep_fresh(refresh)


def _advice(empty: bool) -> None:
    if empty:
        with empty_state("emoji_events", "No runs yet", "The demo shows the whole pipeline, with no key and no GPU."):
            link_button("Run the demo contest", "/runs/new?demo=1", icon_name="play_arrow", primary=True)


def run_row(
    run: Run, pick: Callable[[str, bool], None] | None = None, ticked: bool = False
) -> Callable[[Listed], None]:
    authors, benchmarks = (", ".join(one["name"] for one in run.settings.get(key, ())) for key in ("authors", "golden"))
    subjects = ", ".join(subject["name"] for subject in run.settings.get("subjects", ()))
    about = {"contest": f"{authors} on {benchmarks}", "duel": f"Duel: {authors}", "calibration": f"Flaws in {subjects}"}
    about |= {"study": f"Study: {about['contest']}"} | (
        {"contest": f"Draft by {authors}"} if run.settings.get("draft_only") else {}
    )
    with box("run-row"):
        if pick and run.kind == "contest":
            tick = ui.checkbox(value=ticked, on_change=lambda event: pick(run.id, bool(event.value))).props("dense")
            labelled(tick, f"Compare {run.name}, run {run.id}")
        else:
            icon(_ICONS[run.kind]).classes("muted").style("margin-right: 7px; font-size: 20px")
        with box("grow"):
            name = ui.link(run.name, _address_of(run))
            text("p", about[run.kind]).classes("muted small")
        text("span", run.id).classes("muted mono optional")
        started = text("span", "").classes("muted small optional")
        status = Region(status_badge)

    def show(listed: Listed) -> None:
        name.text = listed[0].name
        started.text = ago(run.created_at)
        status.show(listed[1])

    return show
