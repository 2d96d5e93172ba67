"""The review queue: one item at a time, and the keys that decide it."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from nicegui import ui
from nicegui.run import io_bound

from builder.curation import review
from builder.curation.summary import Approval, approval
from builder.web.frame import reporting_errors
from builder.web.golden import corrections, evidence
from builder.web.golden.shell import approval_badge
from builder.web.parts import box, hint, labelled
from builder.web.setup.fields import line
from builder.web.widgets import button, heading, link_button, text
from golden.adapters.module import ModuleBenchmark
from golden.benchmark import Item
from golden.catalog.standing import Standing

STRIP = 100  # items shown as squares at a time


class Queue:
    def __init__(self, standing: Standing) -> None:
        self._standing, self._name = standing, standing.benchmark.name
        self._order = [item.id for item in review.queue(standing)]  # fixed, so that a decision moves nothing
        self._busy = False  # keys pressed meanwhile would decide an item that nobody has seen
        with heading(f"Review {self._name}", "Approve, reject or correct each item."):
            self._reviewer = line("Reviewer", review.default_reviewer())
            if isinstance(standing.source, ModuleBenchmark):
                button("Correct the module", self._correct_module, icon_name="code")
            link_button("Overview", f"/golden/{self._name}")
            button("Approve the benchmark", self._approve_benchmark, icon_name="verified", primary=True)
        with box("review"):
            self._progress = box("stack progress")
            with labelled(box("card cluster review-bar", "section"), "Decide"):
                _keyed("a", "Approve", partial(self._decide, "approve")).classes("approve")
                _keyed("r", "Reject", partial(self._decide, "reject")).classes("reject")
                _keyed("c", "Correct", self._correct)
                self._note = ui.input(placeholder="A note for this decision (N)").classes("grow")
                labelled(self._note, "Note").props("data-key=n")
                _keyed("k", "Previous", partial(self._step, -1))
                _keyed("j", "Next", partial(self._step, 1))
            self._shown = box("review-item")

    async def show(self, id: str | None = None) -> None:
        """Without an id, the first item that waits."""
        standing, waiting = self._standing, review.waiting(self._standing)
        id = id if id in self._order else waiting[0].id if waiting else self._order[0]
        assert id is not None
        self._card, state = await io_bound(lambda: (review.card(standing, id), approval(standing)))
        with self._progress.clear():
            self._draw_progress(len(waiting), state)
        with self._shown.clear():
            evidence.item(self._card)
            evidence.grounds(self._card)

    def _draw_progress(self, waiting: int, state: Approval) -> None:
        standing, place = self._standing, self._order.index(self._card.item.id)
        with box("cluster").props("role=status"):
            text("b", f"{place + 1} of {len(self._order)}")
            hint(f"{waiting} waiting · version {standing.benchmark.version}")
            approval_badge(state)
            if standing.approval:
                hint(f"by {standing.approval.reviewer}")
        items, first = {item.id: item for item in standing.benchmark.items}, place - place % STRIP
        with box("strip"):
            for id in self._order[first : first + STRIP]:
                square = box(self._state(items[id]), "button").on("click", partial(self._go, id), args=[])
                square.props["title"] = square.props["aria-label"] = f"Item {id}: {self._state(items[id])}"
                square.props("tabindex=-1" + " aria-current=true" * (id == self._card.item.id))

    def _state(self, item: Item) -> str:
        if made := self._standing.decisions.get(item.id):
            return evidence.DECIDED[made.action][0].lower()
        return "excluded" if self._standing.verdicts[item.id].failed else "waiting"

    async def _go(self, id: str) -> None:
        if not self._busy:
            with reporting_errors():
                await self._change(lambda: self._standing, id)

    async def _step(self, by: int) -> None:
        await self._go(self._order[(self._order.index(self._card.item.id) + by) % len(self._order)])

    async def _decide(self, action: Literal["approve", "reject"]) -> None:
        if self._busy:
            return
        id, note, place = self._card.item.id, self._note.value, self._order.index(self._card.item.id)
        waiting = {item.id for item in review.waiting(self._standing)}
        following = next((n for n in self._order[place + 1 :] + self._order[:place] if n in waiting), id)
        with reporting_errors():
            await self._change(lambda: review.decide(self._standing, id, action, self._reviewer.value, note), following)

    def _correct(self) -> None:
        id = self._card.item.id

        async def save(note: str, question: str, answer: str | None) -> None:
            who = self._reviewer.value
            await self._change(lambda: review.correct(self._standing, id, who, note, question, answer), id)

        if not self._busy:
            corrections.correct_item(self._card, self._note.value, save)

    def _correct_module(self) -> None:
        async def save(module: str, note: str) -> None:
            await self._change(lambda: review.replace_module(self._name, module, self._reviewer.value, note), None)

        assert isinstance(self._standing.source, ModuleBenchmark)
        corrections.correct_module(self._standing.source.source, save)

    def _approve_benchmark(self) -> None:
        async def save(note: str) -> None:
            who = self._reviewer.value
            await self._change(lambda: review.approve_benchmark(self._standing, who, note), self._card.item.id)

        corrections.approve_benchmark(self._name, review.tally(self._standing), save)

    async def _change(self, act: Callable[[], Standing], then: str | None) -> None:
        self._busy = True
        try:
            self._standing = await io_bound(act)
            self._note.value = ""
            await self.show(then)
        finally:
            self._busy = False


def _keyed(key: str, label: str, action: Callable[[], Any]) -> ui.element:
    with button(label, action).props(f"data-key={key} aria-keyshortcuts={key}") as element:
        text("kbd", key.upper()).props("aria-hidden=true")
    return element
