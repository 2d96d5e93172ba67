"""The standing table of authors, and the example report that a new install can show at once."""

from importlib.resources import files

from nicegui import ui
from nicegui.run import io_bound

from builder.web.live import PATIENCE
from builder.web.parts import escaped_html, styled_frame
from builder.web.widgets import empty_state, heading, link_button


@ui.page("/standings", response_timeout=PATIENCE)
async def standings_page() -> None:
    with styled_frame("Standings"):
        heading("Standings", "Each author over all finished contests that trained alike, on one benchmark.")
        if markup := await io_bound(_standings):
            escaped_html(markup).classes("stack")
        else:
            with empty_state("leaderboard", "No standings yet", "They appear once a contest has finished."):
                link_button("New contest", "/runs/new", primary=True)


@ui.page("/example", response_timeout=PATIENCE)
async def example_page() -> None:
    with styled_frame("The demo's report"):
        with heading("The demo's report", "Saved from one run of the demo on two cores. Yours will differ a little."):
            link_button("Run the demo contest", "/runs/new?demo=1", icon_name="play_arrow", primary=True)
        escaped_html(await io_bound(_example)).classes("stack")


def _standings() -> str:
    from builder.reports import html, standings  # SciPy is slow to import

    return html.cards(standings.document(tables)) if (tables := standings.standings()) else ""


def _example() -> str:
    from builder.reports import html, model

    return html.results(
        model.Report.model_validate_json(files("builder.contest").joinpath("demo-report.json").read_bytes())
    )
