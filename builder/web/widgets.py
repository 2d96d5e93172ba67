"""Small parts that pages are built from. All of them show their text as text, never as HTML."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Self

from nicegui import helpers, ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import UiEventArguments

Tone = Literal["neutral", "accent", "good", "warn", "bad"]

_LEAVING_SECONDS = 30  # after this, a page that was to be left has evidently stayed


def text(tag: str, content: str) -> TextElement:
    return TextElement(tag=tag, text=content)


def icon(name: str) -> TextElement:
    """A Material icon, hidden from screen readers."""
    return text("i", name).classes("icon").props("aria-hidden=true")


def heading(title: str, lead: str = "") -> ui.element:
    """A page's heading. Use it in a `with` to put actions on its right."""
    with ui.element("div").classes("page-heading"):
        with ui.element("div"):
            text("h1", title)
            if lead:
                text("p", lead)
        return ui.element("div").classes("cluster")


def badge(label: str, tone: Tone = "neutral") -> TextElement:
    return text("span", label).classes(f"badge {tone}")


def empty_state(icon_name: str, title: str, advice: str) -> ui.element:
    """What to do when there is nothing to show. Use it in a `with` to add a button."""
    with ui.element("div").classes("empty-state") as state:
        icon(icon_name)
        text("h2", title)
        text("p", advice)
    return state


def once(action: Callable[..., Any]) -> Callable[[UiEventArguments], Awaitable[None] | None]:
    """An event handler that ignores its event while `action` is running, or is taking the browser to another page.

    Every `button` has it. Give it to any other control that creates or pays. `static/presses.js` drops double clicks.
    """
    busy_until = 0.0

    def handle(event: UiEventArguments) -> Awaitable[None] | None:
        nonlocal busy_until
        if time.monotonic() < busy_until:
            return None
        result = action(event) if helpers.expects_arguments(action) else action()
        if helpers.should_await(result):
            busy_until = math.inf
            return finish(result, event)
        release(event)
        return None

    async def finish(result: Awaitable[Any], event: UiEventArguments) -> None:
        try:
            await result
        finally:
            release(event)

    def release(event: UiEventArguments) -> None:
        nonlocal busy_until
        leaving = any(kind == "open" for _, kind, _ in event.client.outbox.messages)
        busy_until = time.monotonic() + _LEAVING_SECONDS * leaving

    return handle


class _Button(ui.element):
    """A button whose click handlers, whenever they are added, run one press at a time."""

    def __init__(self) -> None:
        super().__init__("button")
        self.props["type"] = "button"

    def on(self, type: str, handler: Any = None, *args: Any, **options: Any) -> Self:
        return super().on(type, once(handler) if handler and type == "click" else handler, *args, **options)


def button(
    label: str, on_click: Callable[..., Any] | None = None, *, icon_name: str = "", primary: bool = False
) -> ui.element:
    element = _dress(_Button(), label, icon_name, primary)
    return element.on("click", on_click, args=[]) if on_click else element


def link_button(label: str, target: str, *, icon_name: str = "", primary: bool = False) -> ui.element:
    return _dress(ui.link(target=target), label, icon_name, primary)


def ago(moment: float) -> str:
    """A time in seconds since the epoch, as `3 hours ago`."""
    for unit, seconds in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int((time.time() - moment) // seconds)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


def _dress(element: ui.element, label: str, icon_name: str, primary: bool) -> ui.element:
    with element.classes("button primary" if primary else "button"):
        if icon_name:
            icon(icon_name)
        text("span", label)
    return element
