"""What the Benchmarks pages share."""

from collections.abc import Callable

from nicegui import ui
from nicegui.run import io_bound

from builder.curation.summary import Approval
from builder.web.parts import confirm
from builder.web.widgets import Tone, badge

_APPROVALS: dict[Approval, tuple[str, Tone]] = {
    "awaited": ("Needs approval", "warn"),
    "void": ("Changed since approval", "warn"),
    "given": ("Approved", "good"),
}


def approval_badge(approval: Approval) -> None:
    if approval in _APPROVALS:
        badge(*_APPROVALS[approval])


def ask_to_remove(name: str, remove: Callable[[str], None]) -> None:
    async def confirmed() -> None:
        await io_bound(remove, name)
        ui.navigate.to("/golden")

    confirm("Remove", name, "This cannot be undone. Finished runs keep their scores.", confirmed)
