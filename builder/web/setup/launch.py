"""The last step before anything starts: its outlook, worked out from the very value that will run, and a button."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.frame import reporting_errors
from builder.web.live import Region
from builder.web.parts import box, busy, count, facts, hint, labelled, notice, panel, trouble
from builder.web.remedies import Trouble, worded
from builder.web.widgets import button, text

Settings = TypeVar("Settings")

CHECK_SECONDS = 0.4


@dataclass(frozen=True)
class Power:
    """What one benchmark could show."""

    golden: str
    questions: int
    transfer: str
    detectable: float
    times_scored: str | None


@dataclass(frozen=True)
class Outlook:
    facts: dict[str, str]
    cost: str | None = None  # with the cap, in words. None if nothing is paid for
    warnings: list[str] = field(default_factory=list)
    benchmarks: list[Power] = field(default_factory=list)


def launcher(
    label: str,
    read: Callable[[], Settings],
    forecast: Callable[[Settings], Outlook],
    start: Callable[[Settings], str],
    on_started: Callable[[], None] = lambda: None,
) -> None:
    """Keep the outlook of whatever `read` gives up to date, above a button. `start` returns the run's address.

    The button starts nothing whose cost is not the one on screen.
    """
    seen: list[tuple[Settings, Outlook | Trouble]] = []

    def outlook_of(settings: Settings) -> Outlook | Trouble:
        try:
            return forecast(settings)
        except TeachbackError as error:
            return worded(error)

    async def follow() -> None:
        try:
            settings = read()
        except TeachbackError as error:
            seen.clear()
            shown.show(worded(error))
            return
        if not seen or seen[0][0] != settings:
            seen[:] = [(settings, await io_bound(outlook_of, settings))]
            shown.show(seen[0][1])

    async def go() -> None:
        told = seen[0][1].cost if seen and isinstance(seen[0][1], Outlook) else None
        with reporting_errors(), busy(starter):
            outlook = await io_bound(forecast, settings := read())
            seen[:] = [(settings, outlook)]
            shown.show(outlook)
            if outlook.cost not in (told, None):
                raise TeachbackError("The cost has changed. Check it, and then start again.")
            address = await io_bound(start, settings)
            on_started()
            ui.navigate.to(address)

    with labelled(Region(_draw), "Outlook").classes("stack outlook").props("role=status tabindex=0") as shown:
        hint("Working it out…")
    starter = button(label, go, icon_name="play_arrow", primary=True).classes("large")
    ui.timer(CHECK_SECONDS, follow)


def aside() -> ui.element:
    """The panel for a `launcher` beside a form."""
    return panel("Before you start").classes("launch")


def walkthrough(steps: Iterable[str]) -> ui.element:
    with panel("What will happen") as section, box("walkthrough", "ol"):
        for step in steps:
            text("li", step)
    return section


def _draw(shown: Outlook | Trouble) -> None:
    if isinstance(shown, Trouble):
        trouble(shown, "warn")
        return
    if shown.cost:  # it comes first, so that it is never scrolled out of view
        notice(shown.cost).classes("cost")
    for warning in shown.warnings:
        notice(warning, "warn")
    facts(shown.facts)
    for power in shown.benchmarks:
        with box("power"):
            text("b", f"{100 * power.detectable:.0f} points")
            text("p", f"is about the smallest gain that {power.golden} could detect.")
            hint(f"{count(power.questions, 'question')}, {power.transfer} transfer.")
            hint(power.times_scored or f"This project has never been scored on {power.golden}.")
