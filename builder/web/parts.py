"""Larger parts for the pages about models and runs. Like `widgets`, they show their text as text."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from blocks.support.errors import TeachbackError
from builder.web.frame import frame, reporting_errors
from builder.web.remedies import FIELDS, Trouble, worded
from builder.web.widgets import Tone, button, icon, once, text

Element = TypeVar("Element", bound=ui.element)

SHEETS = ("results/results.css", "static/parts.css", "static/runs.css", "static/golden.css")
CHECK_TONES: dict[str, Tone] = {"ok": "good", "warning": "warn", "error": "bad"}
_ICONS = {"neutral": "info", "accent": "info", "good": "check_circle", "warn": "warning", "bad": "error"}


@contextmanager
def styled_frame(title: str, section: str = "/runs") -> Iterator[None]:
    for sheet in SHEETS:
        ui.add_head_html(f'<link rel="stylesheet" href="/{sheet}">')
    with frame(title, section):
        yield


def box(classes: str, tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def labelled(element: Element, label: str) -> Element:
    element.props["aria-label"] = label
    return element


def hint(words: str) -> TextElement:
    return text("p", words).classes("muted small")


def panel(title: str, lead: str = "") -> ui.element:
    """A card with a heading."""
    with labelled(box("card stack", "section"), title) as section, box("panel-head"):
        text("h2", title)
        if lead:
            hint(lead)
    return section


def notice(message: str, tone: Tone = "neutral") -> ui.element:
    with box(f"notice {tone}").props(f"role={'alert' if tone == 'bad' else 'status'}") as element:
        icon(_ICONS[tone])
        text("p", message)
    return element


def trouble(shown: Trouble, tone: Tone = "bad") -> None:
    """Show an error, with the link to its remedy if it has one."""
    with notice(shown.message, tone):
        if shown.link:
            ui.link(*shown.link)


def folded(title: str) -> ui.element:
    """The browser alone knows whether it is open, so no update closes it."""
    with box("folded", "details"):
        text("summary", title)
        return box("stack")


def folded_until_opened(title: str, draw: Callable[[], None]) -> None:
    """For content that is slow to draw and seldom read."""

    def fill() -> None:
        if not content.default_slot.children:
            with content:
                draw()

    with box("folded", "details").on("toggle", fill, args=[]):
        text("summary", title)
        content = box("stack")


def facts(values: Mapping[str, str]) -> None:
    with box("facts", "dl"):
        for name, value in values.items():
            text("dt", name)
            text("dd", value)


def verbatim(content: str, label: str) -> ui.element:
    return labelled(text("pre", content).classes("verbatim").props("tabindex=0 role=group"), label)


def copy_button(label: str, source: ui.element, *, primary: bool = False) -> None:
    copy = f"() => import('/static/copy.js').then((m) => m.copyText('{source.html_id}'))"
    button(label, icon_name="content_copy", primary=primary).on("click", js_handler=copy)


def escaped_html(markup: str) -> ui.element:
    """Only for the output of an autoescaping template or of Pygments, in which all foreign text is escaped."""
    return ui.html(markup, sanitize=False)


@contextmanager
def dialog(title: str, classes: str = "") -> Iterator[ui.dialog]:
    """Opened at once, outside any part of the page that is drawn again, and deleted when it closes.

    A click outside does not close it, since that would lose what was typed.
    """
    with ui.context.client.content, ui.dialog(value=True) as opened, ui.card().classes(f"dialog {classes}"):
        labelled(opened, title).props("no-backdrop-dismiss").on("hide", opened.delete, args=[])
        text("h2", title)
        yield opened


def confirm(verb: str, name: str, consequence: str, act: Callable[[], Awaitable[None]]) -> None:
    """Ask before something that cannot be undone."""

    async def confirmed() -> None:
        with reporting_errors(), busy(confirmer):
            await act()
            question.close()

    with dialog(f"{verb} “{name}”?") as question:
        text("p", consequence).classes("muted")
        with box("cluster end"):
            button("Cancel", question.close)
            confirmer = button(verb, confirmed).classes("danger")


def ask_name(noun: str, now: str, save: Callable[[str], Awaitable[None]]) -> None:
    @once
    async def rename() -> None:
        with reporting_errors():
            await save(name.value or "")
            question.close()

    with dialog(f"Rename the {noun}") as question:
        name = ui.input("Name", value=now).props("autofocus").on("keydown.enter", rename)
        with box("cluster end"):
            button("Cancel", question.close)
            button("Rename", rename, primary=True)


def finish(
    form: ui.dialog | None,
    label: str,
    submit: Callable[[], Awaitable[str | None]],
    fields: Mapping[str, str] = FIELDS,
    note: str = "",
) -> ui.element:
    """End a form with its buttons, and return the one that submits it. An error is shown above them.

    `submit` returns the address to go to, or None to close the dialog. `fields` are labels by option, for remedies.
    """

    async def go() -> None:
        fault.clear()
        try:
            with busy(starter):
                address = await submit()
        except TeachbackError as error:
            with fault:
                trouble(worded(error, fields))
            return
        if address:
            ui.navigate.to(address)
        elif form:
            form.close()

    fault = box("region")
    with box("cluster end"):
        if note:
            text("span", note).classes("muted small grow")
        if form:
            button("Cancel", form.close)
        starter = button(label, go, primary=True)
    return starter


@contextmanager
def busy(control: ui.element) -> Iterator[None]:
    control.props("disabled")
    try:
        yield
    finally:
        if not control.is_deleted:
            control.props(remove="disabled")


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
