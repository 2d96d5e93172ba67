"""A page that is one form, whose value the browser keeps over a reload or a visit to another page."""

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.frame import dead_end
from builder.web.keeping import Kept
from builder.web.parts import box, hint, notice
from builder.web.setup.choices import Choices, choices
from builder.web.setup.form import Form
from builder.web.setup.launch import aside
from builder.web.widgets import button

Values = Mapping[str, Any]


def kept_form(
    name: str,
    start: Callable[[Mapping[str, str]], Values],
    make: Callable[[Values], Form],
    draw: Callable[[Form, Choices], None],
    launch: Callable[[Form, Callable[[], None]], None],
) -> None:
    """Show the form as it was left, unless the address asks for another start. Only a changed form is kept.

    `start` gives the first values for the address's query. `launch` gets a function that forgets the kept form.
    """
    query, kept = dict(ui.context.client.request.query_params), Kept(f"value:{name}")

    def start_afresh() -> None:
        kept.forget()
        ui.navigate.reload()

    async def build() -> None:
        left = await kept.read()
        left = left if left and query in ({}, left["query"]) else None
        try:
            form = make(left["values"] if left else await io_bound(start, query))
            offered = await io_bound(choices, form["project"])
        except TeachbackError as error:
            with page.clear().classes(replace=""):
                dead_end(error, "/runs")
            return
        with page.clear():
            with box("stack"):
                if left:
                    with notice("This is the form as you left it."):
                        button("Start afresh", start_afresh)
                draw(form, offered)
                form.others()
            with aside():
                launch(form, kept.forget)
        form.watch(lambda: kept.write({"query": left["query"] if left else query, "values": form.values}))

    with box("with-aside") as page:
        hint("Opening the form. The first time, the project's benchmark is verified…")
    ui.timer(0, build, once=True)
