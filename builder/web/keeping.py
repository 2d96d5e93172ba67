"""Keeping what the user types in the browser's storage, so that a reload or another page loses nothing."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import ui

from builder.web.parts import box, labelled

KEPT_DAYS = 14  # for a text that was never sent


class Kept:
    """One JSON value in the storage of the browser that has the current page."""

    def __init__(self, name: str) -> None:
        self._client, self._key = ui.context.client, json.dumps(f"teachback:{name}")

    async def read(self) -> Any:
        """Return the value, or None if there is none."""
        with suppress(TimeoutError, ValueError, TypeError):
            return json.loads(await self._client.run_javascript(f"localStorage.getItem({self._key})", timeout=60))
        return None

    def write(self, value: Any) -> None:
        self._client.run_javascript(f"localStorage.setItem({self._key}, {json.dumps(json.dumps(value))})")

    def forget(self) -> None:
        self._client.run_javascript(f"localStorage.removeItem({self._key})")


def kept_text(label: str, key: str) -> ui.element:
    """A box of plain text that the server never holds, so it may be long."""
    area = labelled(box("verbatim", "textarea"), label).props("spellcheck=false")
    name = json.dumps(f"teachback:text:{key}")
    area.on("input", js_handler=f"(e) => localStorage.setItem({name}, JSON.stringify([Date.now(), e.target.value]))")
    script = f"""
        for (const old of Object.keys(localStorage).filter((key) => key.startsWith("teachback:text:"))) {{
            const [typedAt] = JSON.parse(localStorage.getItem(old));
            if (Date.now() - typedAt > {KEPT_DAYS} * 864e5) localStorage.removeItem(old);
        }}
        const area = document.getElementById("{area.html_id}");
        if (area) area.value ||= JSON.parse(localStorage.getItem({name}))?.[1] ?? "";
    """
    ui.timer(0, lambda: area.client.run_javascript(script), once=True)
    return area


def send_text(control: ui.element, area: ui.element, limit: int, handler: Callable[..., Any]) -> ui.element:
    """A click gives `handler` an event whose `args` are the area's text, or False if that is longer than `limit`."""
    read = f"""() => {{
        const text = document.getElementById('{area.html_id}').value;
        emit(text.length > {limit} ? false : text);
    }}"""
    return control.on("click", handler, js_handler=read)
