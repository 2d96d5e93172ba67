"""What every page shares: the navigation, the theme, and the way errors are shown.

    @ui.page("/runs")
    def runs() -> None:
        with frame("Runs", section="/runs"):
            with heading("Runs", "Every contest so far."):
                link_button("New contest", "/runs/new", primary=True)

Tokens and classes are in `static/app.css`, small parts in `widgets.py`. Tailwind is off.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request, Response
from nicegui import Client, app, ui

from blocks.support.errors import TeachbackError
from builder.web.remedies import Link, worded
from builder.web.widgets import icon, link_button, text

NAVIGATION = {
    "/": "Projects",
    "/runs": "Runs",
    "/duels": "Duels",
    "/calibration": "Calibration",
    "/golden": "Benchmarks",
    "/models": "Models",
}


def install() -> None:
    """Set up what holds for all pages. Called once, before the server starts."""
    ui.add_head_html(
        '<script src="/static/theme.js"></script><script type="module" src="/static/presses.js"></script>'
        '<link rel="stylesheet" href="/static/app.css">',
        shared=True,
    )
    app.config.vue_config_script += "\napplyTheme();"
    app.config.quasar_config["loadingBar"] = {"skipHijack": True}  # screen readers get no name for it
    for control in (ui.input, ui.textarea, ui.number, ui.select):
        control.default_props("outlined dense")
    ui.button.default_props("unelevated no-caps")
    app.exception_handler(404)(_not_found)


@contextmanager
def frame(title: str, section: str = "/", *, full: bool = False) -> Iterator[None]:
    """The page around its content. `full` gives it the whole window. A `TeachbackError` replaces the content."""
    ui.page_title(f"{title} · Teachback")
    with ui.element("header").classes("topbar"):
        with ui.link(target="/").classes("brand"):
            ui.element("img").props('src=/static/logo.svg alt=""')
            text("span", "Teachback")
        with ui.element("nav").props("aria-label=Main"):
            for path, label in NAVIGATION.items():
                ui.link(label, path).props("aria-current=page" if path == section else "")
        switch = ui.element("button").classes("icon-button theme-switch").on("click", js_handler="() => switchTheme()")
        with switch.props(
            'aria-label="Switch between light and dark" title="Switch between light and dark" data-repeats'
        ):
            icon("dark_mode").classes("when-light")
            icon("light_mode").classes("when-dark")
    with ui.element("div").classes("page-full" if full else "page") as content:
        try:
            yield
        except TeachbackError as error:
            content.clear().classes(replace="page")
            dead_end(error, section or "/")


def dead_end(error: TeachbackError, section: str = "/") -> None:
    """Say why a page cannot be shown, with a link to the remedy or else back to the page's `section`."""
    reason, link = worded(error)
    _no_page("error_outline", "This page cannot be shown", reason, link or _back_to(section))


def _back_to(section: str) -> Link:
    return Link(f"Back to {NAVIGATION.get(section, 'Projects')}", section)


def _no_page(icon_name: str, title: str, reason: str, link: Link) -> None:
    with ui.element("div").classes("empty-state"):
        icon(icon_name)
        text("h1", title)
        text("p", reason)
        link_button(*link)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn a `TeachbackError` in an event handler into a notification."""
    client = ui.context.client  # outlives the element whose handler this is
    try:
        yield
    except TeachbackError as error:
        message, link = worded(error)
        actions = [{"label": link.label, "href": link.address, "noCaps": True}] if link else []
        with client:
            ui.notify(message, type="negative", multi_line=True, close_button="Close", timeout=15_000, actions=actions)


async def _not_found(request: Request, _error: Exception) -> Response:
    with Client(ui.page(""), request=request) as client, frame("Not found", section=""):
        _no_page("explore_off", "There is no such page", "The address may be mistyped or out of date.", _back_to("/"))
    return client.build_response(request, 404)
