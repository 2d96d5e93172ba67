"""What can follow a finished contest: growing it, settling a verdict that it left open, or running it again."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from nicegui import ui
from nicegui.run import io_bound

from builder.contest.growth import Growth, grow
from builder.engine import lifecycle
from builder.web.frame import reporting_errors
from builder.web.parts import box, dialog, hint, panel
from builder.web.runs.state import State
from builder.web.setup.choices import benchmark_offers, choices
from builder.web.setup.fields import checked, checked_name, line, number
from builder.web.widgets import button, link_button, text

if TYPE_CHECKING:
    from builder.reports.model import Advice  # which imports SciPy

LABELS = {"seeds": "More seeds", "environments": "More environments", "questions": "More questions"}


def draw_next_steps(state: State, advice: "Sequence[Advice]") -> None:
    run_id = state.run.id
    with panel("What next", "Growing makes a new run that keeps all of this one's work, and pays only for the rest."):
        for one in (one for one in advice if one.seconds is not None):
            with box("cluster"):
                text("p", one.text).classes("grow")
                growth = Growth(**one.model_dump(include=set(LABELS)))
                button("Settle it", partial(_start, run_id, growth), icon_name="play_arrow", primary=True)
        with box("cluster"):
            if state.contest.draft_only:
                button("Train and score students", partial(_start, run_id, Growth()), icon_name="school", primary=True)
            button("Grow this run", partial(_ask, state), icon_name="add")
            link_button("Run again", f"/runs/new?again={run_id}", icon_name="replay")


async def _start(run_id: str, growth: Growth) -> None:
    with reporting_errors():
        grown = await io_bound(grow, run_id, growth)
        await io_bound(lifecycle.launch, grown.id)
        ui.navigate.to(f"/runs/{grown.id}")


async def _ask(state: State) -> None:
    async def start() -> None:
        with reporting_errors():
            authors: list[dict[str, Any]] = [
                offered.models[n].model_dump() | {"kind": "endpoint", "name": n} for n in saved.value
            ]
            authors += [{"kind": "pasted", "name": checked_name(pasted.value)}] if (pasted.value or "").strip() else []
            values = {key: field.value or 0 for key, field in counts.items()}
            values |= {"authors": authors, "golden": [{"name": name, "sample": sample.value} for name in golden.value]}
            await _start(state.run.id, checked(Growth, values, LABELS | {"sample": "Their sample"}))

    offered, offers = await io_bound(lambda: (choices(), benchmark_offers()))
    taken = {one.name for one in (*state.contest.authors, *state.contest.golden)}
    with dialog("Grow this run", "wide") as form:
        with box("fields"):
            counts = {key: number(label, 0) for key, label in LABELS.items()}
        with box("fields"):
            saved = ui.select(
                [n for n in offered.models if n not in taken], label="More authors", multiple=True, value=[]
            )
            pasted = line("A pasted author", advice="Its name")
        with box("fields"):
            usable = [offer.name for offer in offers if not offer.obstacle and offer.name not in taken]
            golden = ui.select(usable, label="More benchmarks", multiple=True, value=[])
            sample = number("Their sample", None, "Empty for all their questions")
        hint("Each further look widens the intervals, so that they stay valid.")
        with box("cluster end"):
            button("Cancel", form.close)
            button("Grow", start, primary=True)
