"""What the Benchmarks pages share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nicegui import ui
from nicegui.run import io_bound

from builder.curation.summary import Approval
from builder.web.parts import confirm, styled_frame
from builder.web.widgets import Tone, badge

_APPROVALS: dict[Approval, tuple[str, Tone]] = {
    "awaited": ("Needs approval", "warn"),
    "void": ("Changed since approval", "warn"),
    "given": ("Approved", "good"),
}


@contextmanager
def golden_frame(title: str) -> Iterator[None]:
    with styled_frame(title, "/golden"):
        ui.add_head_html('<link rel="stylesheet" href="/static/golden.css">')
        yield


def approval_badge(approval: Approval) -> None:
    if approval in _APPROVALS:
        badge(*_APPROVALS[approval])


def ask_to_remove(name: str, remove: Callable[[str], None]) -> None:
    async def confirmed() -> None:
        await io_bound(remove, name)
        ui.navigate.to("/golden")

    confirm("Remove", name, "This cannot be undone. Finished runs keep their scores.", confirmed)
