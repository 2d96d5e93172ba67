"""Reviewing a benchmark's items."""

from nicegui import ui
from nicegui.run import io_bound

from builder.engine.benchmarks import catalog
from builder.web.golden.queue import Queue
from builder.web.live import PATIENCE
from builder.web.parts import styled_frame


@ui.page("/golden/{name}/review", response_timeout=PATIENCE)
async def review_page(name: str, item: str | None = None) -> None:
    ui.add_head_html('<script type="module" src="/static/review-keys.js"></script>')
    with styled_frame(f"Review {name}", "/golden"):
        await Queue(await io_bound(lambda: catalog().standing(name))).show(item)
