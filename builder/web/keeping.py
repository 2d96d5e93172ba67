"""Keeping what the user types in the browser's storage, so that a reload or another page loses nothing."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import ui
from nicegui.elements.choice_element import ChoiceElement
from nicegui.elements.mixins.value_element import ValueElement

from builder.web.parts import box, labelled

KEPT_DAYS = 14  # for a text that was never sent
WATCH_SECONDS = 0.25


class KeptForm:
    """The fields inside `form`, known by their labels. Only a form that the user has changed is kept."""

    def __init__(self, form: ui.element, name: str, query: str = "") -> None:
        self._form, self._key, self._query = form, json.dumps(f"teachback:form:{name}"), query
        self._kept: dict[str, Any] | None = None

    async def stored(self) -> tuple[str, dict[str, Any]]:
        """The query of the address at which a form was left unfinished, and its values."""
        with suppress(TimeoutError, ValueError, TypeError):
            query, values = json.loads(
                await self._form.client.run_javascript(f"localStorage.getItem({self._key})", timeout=60)
            )
            return str(query), dict(values)
        return self._query, {}

    def restore(self, values: dict[str, Any]) -> None:
        """Fill the fields in, and from now on keep them. A choice that is no longer offered is passed over."""
        for key, field in self._fields().items():
            if key in values and _fits(field, values[key]) and getattr(field, "enabled", True):
                field.value = values[key]
        self._kept = self._values()
        for field in self._fields().values():
            field.on_value_change(self._keep)
        with self._form:
            ui.timer(WATCH_SECONDS, self._keep)  # for fields that come and go

    def forget(self) -> None:
        self._kept = None
        self._form.client.run_javascript(f"localStorage.removeItem({self._key})")

    def _keep(self) -> None:
        if self._kept is not None and (values := self._values()) != self._kept:
            self._kept = values
            self._form.client.run_javascript(
                f"localStorage.setItem({self._key}, {json.dumps(json.dumps([self._query, values]))})"
            )

    def _values(self) -> dict[str, Any]:
        return {key: field.value for key, field in self._fields().items()}

    def _fields(self) -> dict[str, ValueElement[Any]]:
        fields, seen = {}, Counter[str]()
        for field in (element for element in self._form.descendants() if isinstance(element, ValueElement)):
            group = next((outer.props["aria-label"] for outer in field.ancestors() if "aria-label" in outer.props), "")
            seen[name := f"{group}/{field.props.get('label') or getattr(field, 'text', '')}"] += 1
            fields[f"{name}/{seen[name]}"] = field
        return fields


def _fits(field: ValueElement[Any], value: Any) -> bool:
    wanted = value if isinstance(value, list) else [value]
    return not isinstance(field, ChoiceElement) or all(one in field.options for one in wanted)


def kept_text(label: str, key: str, text: str = "") -> ui.element:
    """A box of plain text that the server never holds, so it may be long. `text` shows until the user has typed."""
    area = labelled(box("verbatim", "textarea"), label).props("spellcheck=false")
    name = json.dumps(f"teachback:text:{key}")
    area.on("input", js_handler=f"(e) => localStorage.setItem({name}, JSON.stringify([Date.now(), e.target.value]))")
    script = f"""
        for (const old of Object.keys(localStorage).filter((key) => key.startsWith("teachback:text:"))) {{
            const [typedAt] = JSON.parse(localStorage.getItem(old));
            if (Date.now() - typedAt > {KEPT_DAYS} * 864e5) localStorage.removeItem(old);
        }}
        const area = document.getElementById("{area.html_id}");
        if (area) area.value ||= JSON.parse(localStorage.getItem({name}))?.[1] ?? {json.dumps(text)};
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
