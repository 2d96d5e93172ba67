"""A duel's review queue."""

from collections.abc import Callable
from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from builder.duel.review import Decision, Instance, decide, queue
from builder.web.duels.shell import duel_frame, environment_url, header, read_state
from builder.web.frame import reporting_errors
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, count, hint, labelled
from builder.web.widgets import badge, button, empty_state, text

ACTIONS: dict[Decision, str] = {"kept": "Keep", "excluded": "Exclude"}


@ui.page("/duels/{run_id}/review", response_timeout=PATIENCE)
async def duel_review_page(run_id: str) -> None:
    reported: tuple[object, ...] = ()

    async def refresh() -> None:
        nonlocal reported
        show_header(state := await io_bound(read_state, run_id))
        if state.finished != reported:
            found = await io_bound(queue, state.record)
            summary.show((len(found), sum(instance.decision is None for instance in found)))
            rows.show({(instance.environment, instance.seed): instance for instance in found})
            reported = state.finished

    async def choose(instance: Instance, decision: Decision) -> None:
        with reporting_errors():
            await io_bound(decide, run_id, instance.environment, instance.seed, decision)
            await refresh()

    def row(instance: Instance) -> Callable[[Instance], None]:
        name = f"{instance.environment}, seed {instance.seed}"
        with labelled(box("run-row"), name).props("role=group"):
            with box("grow"):
                ui.link(name, environment_url(run_id, instance.environment, instance.seed))
                why = text("p", "").classes("muted small")
            decided: Region[Decision | None] = Region(lambda d: d and badge(d, "good" if d == "kept" else "bad"))
            for decision, label in ACTIONS.items():
                button(label, partial(choose, instance, decision))

        def show(now: Instance) -> None:
            why.text = f"Nobody won it {now.unwon}."
            decided.show(now.decision)

        return show

    with duel_frame("Review"):
        show_header = header(await io_bound(read_state, run_id), "Review")
        with box("stack"):
            summary: Region[tuple[int, int]] = Region(lambda counts: _summary(*counts))
            rows = Keyed(row).classes("card run-list")
        await keep_fresh(refresh)


def _summary(instances: int, undecided: int) -> None:
    if not instances:
        empty_state("task_alt", "Nothing to review", "An instance comes here when nobody wins it in some condition.")
        return
    text("h2", f"{count(instances, 'instance')} that nobody won in some condition, {undecided:,} undecided")
    hint("They count until you exclude them. Exclude one that is unfair, not one that is merely hard.")
