"""Every duel so far, and setting up a new one."""

from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from builder.duel.settings import EXAMPLE, Duel, read_duel
from builder.web.duels import form
from builder.web.duels.shell import duel_frame
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box
from builder.web.runs.listing import Listed, listed_in, run_row
from builder.web.setup.kept import kept_form
from builder.web.setup.launch import aside, launcher, walkthrough
from builder.web.widgets import empty_state, heading, link_button

EXAMPLE_STEPS = (
    "Recorded model replies stand in for two authors: a plan, its code, a review and a counter-move from each.",
    "Two small models are downloaded, and play every seed without and with the hint.",
    "You get the three rankings, and every pair of transcripts side by side.",
)


@ui.page("/duels", response_timeout=PATIENCE)
async def duels_page() -> None:
    async def refresh() -> None:
        listed = await io_bound(listed_in, "/duels")
        nothing.show(not listed)
        rows.show(listed)

    with duel_frame("Duels"):
        with heading("Duels", "Authors write environments that solvers should fail without a hint and win with it."):
            link_button("New duel", "/duels/new", icon_name="add", primary=True)
        nothing = Region(_advice)
        rows: Keyed[Listed] = Keyed(lambda listed: run_row(listed[0])).classes("card run-list")
        await keep_fresh(refresh)


@ui.page("/duels/new", response_timeout=PATIENCE)
async def new_duel_page(example: str = "") -> None:
    with duel_frame("New duel"):
        if example:
            _example(await io_bound(read_duel, EXAMPLE))
            return
        trained = await io_bound(form.students)
        with heading("New duel", "It needs no training, so it is the cheap way to choose whom to train on."):
            link_button("Run the example instead", "/duels/new?example=1")
        kept_form("duel", lambda _: {}, form.make, partial(form.draw, trained), form.launch)


def _advice(empty: bool) -> None:
    if empty:
        with empty_state("sports_kabaddi", "No duels yet", "The example takes a few minutes, with no key and no GPU."):
            link_button("Run the example duel", "/duels/new?example=1", icon_name="play_arrow", primary=True)


def _example(duel: Duel) -> None:
    with heading("The example duel", "On your own machine, with no key and no GPU."):
        link_button("Set up your own", "/duels/new")
    with box("with-aside"):
        walkthrough(EXAMPLE_STEPS)
        with aside():
            launcher("Start the example", lambda: duel, form.outlook, form.start)
