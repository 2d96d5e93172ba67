"""The endpoints that can write environments, play as references, or try to cheat."""

from collections.abc import Awaitable, Callable

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.store import models
from builder.web.live import PATIENCE, Keyed, Region
from builder.web.parts import box, busy, confirm, hint, labelled, styled_frame
from builder.web.setup.endpoint_form import edit_model, message_region, prices_in_words, try_out
from builder.web.widgets import badge, button, empty_state, heading, link_button, text
from students.policies.hosted.settings import Endpoint

Refresh = Callable[[], Awaitable[None]]


@ui.page("/models", response_timeout=PATIENCE)
async def models_page() -> None:
    async def refresh() -> None:
        saved = await io_bound(models.every)
        nothing.show(not saved)
        cards.show({entry: entry for entry in saved.items()})

    with styled_frame("Models", "/models"):
        with heading("Models", "Hosted or local models that write environments, or play as references."):
            button("Add a model", lambda: edit_model(refresh), icon_name="add", primary=True)
        nothing = Region(_advice)
        cards: Keyed[tuple[str, Endpoint]] = Keyed(lambda entry: _card(entry[0], entry[1], refresh)).classes("stack")
        hint("Teachback stores the name of a key's variable, never the key. Set it before you start Teachback.")
        await refresh()


def _advice(empty: bool) -> None:
    if empty:
        advice = "Add a provider's model, or any OpenAI-compatible server. With no key, paste a reply from any chat."
        with empty_state("hub", "No models yet", advice):
            link_button("Start a contest without one", "/runs/new")


def _card(name: str, endpoint: Endpoint, refresh: Refresh) -> None:
    async def test() -> None:
        with busy(tester):
            await try_out(endpoint, outcome)

    with labelled(box("card stack", "section"), name):
        with box("cluster"):
            with box("grow panel-head").style("flex-basis: 260px"):
                with box("cluster"):
                    text("h2", name)
                    _key_badge(endpoint)
                text("p", f"{endpoint.model} at {endpoint.base_url}").classes("muted mono")
                if endpoint.input_price or endpoint.output_price:
                    hint(prices_in_words(endpoint.input_price, endpoint.output_price))
            tester = button("Test", test, icon_name="bolt")
            button("Change", lambda: edit_model(refresh, name, endpoint))
            button("Remove", lambda: _ask_to_remove(name, refresh))
        outcome = message_region()


def _key_badge(endpoint: Endpoint) -> None:
    try:
        badge(*((f"{endpoint.key_variable} is set", "good") if endpoint.key() else ("No key", "neutral")))
    except TeachbackError:
        badge(f"{endpoint.key_variable} is not set", "warn")


def _ask_to_remove(name: str, refresh: Refresh) -> None:
    async def remove() -> None:
        await io_bound(models.remove, name)
        await refresh()

    confirm("Remove", name, "Runs that used it keep their own copy of its settings.", remove)
