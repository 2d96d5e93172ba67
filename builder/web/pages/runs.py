"""Every run so far, wherever it was started."""

import math
from urllib.parse import urlencode

from nicegui import ui
from nicegui.run import io_bound

from builder.store import runs
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import labelled, styled_frame
from builder.web.runs.bundles import ask_to_import
from builder.web.runs.listing import Listed, run_row
from builder.web.runs.state import status_of
from builder.web.widgets import button, empty_state, heading, link_button

PAGE_SIZE = 40


@ui.page("/runs", response_timeout=PATIENCE)
async def runs_page() -> None:
    picked: list[str] = []

    async def refresh() -> None:
        every = [run for run in await io_bound(runs.every) if not run.parent]  # its page lists those
        pager.max = max(1, math.ceil(len(every) / PAGE_SIZE))
        pager.visible, number = pager.max > 1, pager.value or 1
        shown = every[(number - 1) * PAGE_SIZE :][:PAGE_SIZE]
        listed = await io_bound(lambda: {run.id: (run, status_of(run)) for run in shown})
        for gone in set(picked) - {run.id for run in every}:
            pick(gone, False)
        nothing.show(not every)
        if number == pager.value:
            rows.show(listed)

    def pick(run_id: str, wanted: bool) -> None:
        picked[:] = [other for other in picked if other != run_id] + [run_id] * wanted
        comparer.props(remove="disabled") if len(picked) > 1 else comparer.props("disabled")

    def compare() -> None:
        ui.navigate.to(f"/runs/compare?{urlencode({'runs': ','.join(picked)})}")

    with styled_frame("Runs"):
        with heading("Runs", "Tick two or more contests to compare them."):
            comparer = button("Compare", compare, icon_name="compare_arrows").props("disabled")
            button("Import", ask_to_import, icon_name="upload_file")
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
