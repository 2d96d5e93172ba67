"""The new-contest form's golden benchmarks."""

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.frame import reporting_errors
from builder.web.parts import box, hint, labelled, panel
from builder.web.setup.choices import Offer, benchmark_offers, suited
from builder.web.setup.fields import number, option
from builder.web.setup.sections import Section
from builder.web.setup.starts import Start


def benchmarks(
    project: ui.select, start: Start | None = None, on_loaded: Callable[[], Awaitable[None]] | None = None
) -> Section:
    """The project's own is ticked, if it has one, until the user makes a choice of their own."""
    chosen = {golden["name"]: golden for golden in (start or {}).get("golden", ())}
    offers: list[Offer] = []
    rows: dict[str, tuple[ui.checkbox, Section]] = {}
    suggested: list[str] = []

    async def load() -> None:
        offers.extend(await io_bound(benchmark_offers))
        with section:
            rows.update({offer.name: _row(offer, chosen.get(offer.name)) for offer in offers})
        await suggest()
        if on_loaded:
            await on_loaded()
        loading.visible = False

    async def suggest() -> None:
        with reporting_errors():
            name = await io_bound(suited, project.value)
            if suggested == [other for other, (tick, _) in rows.items() if tick.value]:
                suggested[:] = [name] if name else []
                for other, (tick, _) in rows.items():
                    tick.value = other == name

    def read() -> dict[str, Any]:
        if loading.visible:
            raise TeachbackError("The benchmarks are still being opened.")
        if not (ticked := [row() for tick, row in rows.values() if tick.value]):
            raise TeachbackError("Choose at least one golden benchmark.")
        return {"golden": ticked}

    with panel("Golden benchmarks", "No author or student sees them before the scoring.") as section:
        loading = hint("Opening the benchmarks. The first time, each is verified…")
    ui.timer(0, load, once=True)
    project.on_value_change(suggest)
    return read


def _row(offer: Offer, start: Start | None = None) -> tuple[ui.checkbox, Section]:
    with labelled(box("choice"), offer.name).props("role=group"):
        tick = option(offer.name, offer.description, value=bool(start) and not offer.obstacle)
        if offer.obstacle:
            tick.disable()
            with box("small"):
                hint(offer.obstacle)
                ui.link("Open Benchmarks", "/golden")
            return tick, dict
        with box("cluster top").bind_visibility_from(tick, "value"):
            track = ui.select(list(offer.tracks), label="Track", value=(start or {}).get("track", offer.tracks[0]))
            sample = number(
                "Sample", (start or {}).get("sample"), f"Empty for as many of {offer.questions:,} as are needed"
            )
    return tick, lambda: {"name": offer.name, "track": track.value, "sample": sample.value}
