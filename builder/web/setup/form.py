"""A form as a view of one value. A field shows and sets the setting at a dotted path, and holds nothing of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.elements.mixins.value_element import ValueElement

from builder.web.parts import box, hint, labelled, panel
from builder.web.setup import fields
from builder.web.setup.labels import LABELS, flattened, in_words, label_of
from builder.web.widgets import button, icon, text

Field = TypeVar("Field", bound=ValueElement[Any])


class Form:
    """`values` are settings in JSON's types, which need not be valid yet. `usual` has the default of each."""

    def __init__(self, values: Mapping[str, Any], usual: Mapping[str, Any], labels: Mapping[str, str] = LABELS) -> None:
        self.values, self._usual, self.labels = deepcopy(_merged(usual, values)), usual, labels
        self._shown: list[str] = []  # the paths that have fields
        self._watchers: list[Callable[[], object]] = []

    def __getitem__(self, path: str) -> Any:
        return _at(self.values, path)

    def set(self, path: str, value: Any) -> None:
        table, _, key = path.rpartition(".")
        holder: Any = self[table] if table else self.values
        holder[int(key) if isinstance(holder, list) else key] = deepcopy(value)
        self._tell()

    def watch(self, watcher: Callable[[], object]) -> None:
        """Call `watcher` after every change."""
        self._watchers.append(watcher)

    def shows(self, *paths: str) -> None:
        """Declare that these settings, and all inside them, are on the page."""
        self._shown += paths

    def bind(self, field: Field, path: str, read: Callable[[Any], Any] = lambda value: value) -> Field:
        """Have the field set `path` to what `read` makes of its value."""
        self.shows(path)
        return field.on_value_change(lambda event: self.set(path, read(event.value)))

    def number(self, path: str, advice: str = "") -> ui.number:
        return self.bind(fields.number(label_of(path, self.labels), self[path], advice), path)

    def line(self, path: str, advice: str = "", *, label: str = "", empty: str | None = "") -> ui.input:
        field = fields.line(label or label_of(path, self.labels), self[path] or "", advice)
        return self.bind(field, path, lambda typed: (typed or "").strip() or empty)

    def option(self, path: str, advice: str) -> ui.checkbox:
        return self.bind(fields.option(label_of(path, self.labels), advice, value=self[path]), path)

    def several(self, path: str, options: Mapping[str, str], advice: str = "") -> ui.select:
        return self.bind(fields.chips(label_of(path, self.labels), options, self[path], advice), path)

    def redrawn(self, draw: Callable[[], None], shape: Callable[[], object]) -> None:
        """Draw a part whose fields come and go, and draw it again whenever `shape` gives something new."""
        part, drawn = box("stack region"), list[object]()

        def follow() -> None:
            if drawn != [now := deepcopy(shape())]:
                drawn[:] = [now]
                with part.clear():
                    draw()

        follow()
        self.watch(follow)

    def remover(self, path: str, index: int, label: str) -> None:
        """Draw a button that removes one entry of a list."""
        remove_button(label, lambda: self.set(path, self[path][:index] + self[path][index + 1 :]))

    @contextmanager
    def section(self, title: str, *, unfolded: bool = False) -> Iterator[TextElement]:
        """Fold fields away under a title, which this yields. They start unfolded if any is not at its default."""
        first = len(self._shown)
        with box("card form-section"), box("folded", "details") as fold:
            summary = text("summary", title)
            with box("stack"):
                yield summary
        if unfolded or any(_within(path, self._shown[first:]) for path in self._changed()):
            fold.props("open")

    def others(self) -> None:
        """Show every setting that has no field and is not at its default. Call this after all the fields."""

        def unshown() -> dict[str, Any]:
            return {path: value for path, value in self._changed().items() if not _within(path, self._shown)}

        def draw() -> None:
            if found := unshown():
                with panel("Also set", "These came with the form, which has no fields for them."):
                    for path, value in found.items():
                        with box("cluster"):
                            with box("grow"):
                                text("b", label := label_of(path, self.labels))
                                hint(in_words(value))
                            labelled(button("Use the default", partial(self._reset, path)), f"Use the default: {label}")

        self.redrawn(draw, unshown)

    def _reset(self, path: str) -> None:
        table, _, key = path.rpartition(".")
        del (self[table] if table else self.values)[key]
        self.values = deepcopy(_merged(self._usual, self.values))
        self._tell()

    def _tell(self) -> None:
        for watcher in self._watchers:
            watcher()

    def _changed(self) -> dict[str, Any]:
        return {path: value for path, value in flattened(self.values) if value != _at(self._usual, path)}


def remove_button(label: str, remove: Callable[[], object]) -> None:
    with labelled(box("icon-button", "button"), label).on("click", remove, args=[]):
        icon("close")


def _at(values: Any, path: str) -> Any:
    for key in path.split("."):
        values = values[int(key)] if isinstance(values, list) else (values or {}).get(key)
    return values


def _within(path: str, tables: list[str]) -> bool:
    return any(f"{path}.".startswith(f"{table}.") for table in tables)


def _merged(usual: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    tables = [key for key, value in values.items() if isinstance(value, dict) and isinstance(usual.get(key), dict)]
    return {**usual, **values} | {key: _merged(usual[key], values[key]) for key in tables}
