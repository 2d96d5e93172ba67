"""Several runs side by side."""

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.live import PATIENCE
from builder.web.parts import box, count, escaped_html, hint, notice, panel, styled_frame
from builder.web.runs.comparison import Comparison, Group, compare
from builder.web.widgets import empty_state, heading, link_button, text


@ui.page("/runs/compare", response_timeout=PATIENCE)
async def compare_page(runs: str = "") -> None:
    with styled_frame("Compare runs"):
        run_ids = list(dict.fromkeys(filter(None, runs.split(","))))
        if len(run_ids) < 2:
            raise TeachbackError("Tick two or more runs to compare them.")
        comparison = await io_bound(compare, run_ids)
        with heading("Compare runs", "Each gain and verdict is against that run's own baseline."):
            link_button("Choose other runs", "/runs")
        with box("stack"):
            for group in comparison.groups:
                _group(group)
            if not comparison.groups:
                empty_state("leaderboard", "No scores to compare", "None of these runs has been scored yet.")
            _settings(comparison)


def _group(group: Group) -> None:
    with panel(group.golden, f"Version {group.version[:12]}"):
        for caution in group.cautions:
            notice(caution, "warn")
        for standing in group.standings:
            with box("compared"):
                with box("cluster"):
                    with ui.element("h3"):
                        ui.link(standing.name, f"/runs/{standing.run}")
                    hint(f"Run {standing.run} · {count(standing.questions, 'question')}")
                text("p", standing.conclusion)
                escaped_html(standing.chart)


def _settings(comparison: Comparison) -> None:
    with panel("Set-up", "Rows that differ are highlighted."), box("scrolls"), box("figures settings", "table"):
        with ui.element("thead"), ui.element("tr"):
            ui.element("td")
            for run_id, name in comparison.names.items():
                text("th", f"{name} ({run_id})").props("scope=col")
        with ui.element("tbody"):
            for name, values in comparison.facts.items():
                with box("differs" if len(set(values)) > 1 else "", "tr"):
                    text("th", name).props("scope=row")
                    for value in values:
                        text("td", value)
