"""The last step before a contest or a duel starts."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.frame import reporting_errors
from builder.web.live import Region
from builder.web.parts import box, busy, hint, notice, panel
from builder.web.widgets import button, text

Settings = TypeVar("Settings")
Forecast = TypeVar("Forecast")

CHECK_SECONDS = 0.4


def launch_panel(
    label: str,
    read: Callable[[], Settings],
    forecast: Callable[[Settings], Forecast],
    draw: Callable[[Forecast], None],
    start: Callable[[Settings], str],
    on_started: Callable[[], None] = lambda: None,
) -> None:
    """The forecast for whatever `read` gives, kept up to date, and a button. `start` returns the run's address."""
    seen: list[Settings] = []
    started: list[str] = []

    def forecast_or_fault(settings: Settings) -> Forecast | str:
        try:
            return forecast(settings)
        except TeachbackError as error:
            return str(error)

    def draw_or_warn(value: Forecast | str) -> None:
        if isinstance(value, str):
            notice(value, "warn")
        else:
            draw(value)

    async def follow() -> None:
        try:
            if seen != [settings := read()]:
                seen[:] = [settings]
                shown.show(await io_bound(forecast_or_fault, settings))
        except TeachbackError as error:
            seen.clear()
            shown.show(str(error))

    async def go() -> None:
        if not started and "disabled" not in starter.props:  # a double click must not start two runs
            with reporting_errors(), busy(starter):
                started.append(await io_bound(start, read()))
        if started:
            on_started()
            ui.navigate.to(started[0])

    with panel("Before you start").classes("sticky"):
        with Region(draw_or_warn).classes("stack outlook").props("aria-live=polite") as shown:
            hint("Working it out…")
        starter = button(label, go, icon_name="play_arrow", primary=True).classes("large")
    ui.timer(CHECK_SECONDS, follow)


def walkthrough(steps: Iterable[str]) -> ui.element:
    with panel("What will happen") as section, box("walkthrough", "ol"):
        for step in steps:
            text("li", step)
    return section
