"""Parts of a page that follow the database without disturbing what the user is typing or has opened.

Whatever reads the database, the sandbox or an endpoint goes through `io_bound`, so the event loop never waits for it.
"""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar

from nicegui import ui

from blocks.support.errors import TeachbackError
from builder.web.frame import dead_end

Value = TypeVar("Value")

POLL_SECONDS = 1.5
_FAILURES_SHOWN = 2  # refreshes in a row. One alone may have met a run as it was being deleted from a list
PATIENCE = 120  # seconds for a page to load: the first one imports SciPy, perhaps while students train on every core


class Region(ui.element, Generic[Value]):
    """Drawn again only when its value changes."""

    def __init__(self, draw: Callable[[Value], Any], tag: str = "div") -> None:
        super().__init__(tag)
        self.classes("region")
        self._draw = draw
        self._shown: list[Value] = []

    def show(self, value: Value) -> None:
        if self._shown != [value] and not self.is_deleted:
            self._shown = [value]
            with self.clear():
                self._draw(value)


class Keyed(ui.element, Generic[Value]):
    """A child for each key, built once. `build` may return a function, which gets that key's every value."""

    def __init__(self, build: Callable[[Value], Callable[[Value], None] | None]) -> None:
        super().__init__()
        self.classes("region")
        self._build = build
        self._children: dict[Hashable, tuple[ui.element, Callable[[Value], None] | None]] = {}

    def show(self, values: Mapping[Any, Value]) -> None:
        for key in self._children.keys() - values.keys():
            self._children.pop(key)[0].delete()
        for index, (key, value) in enumerate(values.items()):
            if key not in self._children:
                with self, ui.element() as child:
                    self._children[key] = child, self._build(value)
                child.move(target_index=index)
            if update := self._children[key][1]:
                update(value)


async def keep_fresh(refresh: Callable[[], Awaitable[None]]) -> None:
    """Refresh now, and then for as long as the page is open.

    While refreshes fail, as they do once the page's run is deleted, the reason takes the place of the page.
    """
    page, failures = ui.context.slot.parent, 0

    async def again() -> None:
        nonlocal failures
        try:
            await refresh()
            failures = 0
            reason.clear()
        except TeachbackError as error:
            if (failures := failures + 1) == _FAILURES_SHOWN:
                with reason:
                    dead_end(error)
        page.visible = failures < _FAILURES_SHOWN

    await refresh()
    with ui.context.client.content:
        reason = ui.element().classes("page region")
        ui.timer(POLL_SECONDS, again, immediate=False)
