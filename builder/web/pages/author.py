"""One environment of a run: how its author came to it, what was found in it, and a playground."""

from collections.abc import Callable
from dataclasses import replace

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.authoring.settings import OutsideAuthor
from builder.contest import plan
from builder.engine.environments import open_source, outside_sources
from builder.engine.services import services_of
from builder.engine.stages import AuthoringResult, TrainabilityResult
from builder.reports.artifacts import accepted_sources, trained_students
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Attempt
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, count, facts, hint, notice, panel, styled_frame
from builder.web.runs.attempts import Shown, attempt_card, attempt_name, draw_findings, draw_module, handed_in
from builder.web.runs.exporting import export_panel
from builder.web.runs.header import header
from builder.web.runs.playground import Playground
from builder.web.runs.record import draw_checks, leak_lines
from builder.web.runs.replies import read_awaited, reply_form
from builder.web.runs.state import author_url, editor_link, read_state
from students.environments.contract import Module
from students.environments.outside import Outside

CONTROL = "Control"


@ui.page("/runs/{run_id}/author", response_timeout=PATIENCE)
async def author_page(run_id: str, lane: str = "") -> None:
    known: dict[tuple[str, int], Attempt] = {}
    latest = [""]

    async def refresh() -> None:
        state, stored = await io_bound(lambda: (read_state(run_id), runs.attempts_on(run_id, lane)))
        show_header(state)
        replies.show(
            await io_bound(read_awaited, replace(state, awaited=[a for a in state.awaited if a.environment == lane]))
        )
        authoring, probe = (state.stage(lane, name) for name in (StageKind.AUTHORING, StageKind.TRAINABILITY))
        accepted = AuthoringResult.of(authoring)
        final = handed_in(stored, accepted)
        known.update({(attempt.lane, attempt.number): attempt for attempt in stored})
        attempts.show({(attempt.lane, attempt.number): (attempt, attempt is final) for attempt in reversed(stored)})
        failure.show(authoring.error if authoring else None)
        unprompted.show(accepted if outside or not entry.author else None)
        students = [s.name for s in trained_students(state.contest, state.stages) if s.environment == lane]
        exports.show(students if lane in accepted_sources(state.stages) else None)
        leaks.show(leak_lines(state, lane))
        shown = final or next((attempt for attempt in reversed(stored) if attempt.source), None)
        source, name = (shown.source, attempt_name(shown, at_workbench)) if shown else (accepted.source, lane)
        choice.show(accepted if accepted.drafts else None)
        editing.visible = bool(source) and not outside
        trainability.show((TrainabilityResult.of(probe), source, name) if probe and probe.finished else None)
        if source and source != latest[0]:  # it follows the author, and otherwise stays where the user put it
            latest[0] = source
            playground.offer(source, name) if outside else await playground.open(source, name)

    def open_module(source: str) -> Module:
        named = outside_sources(runs.get(run_id)) if outside else {}
        return open_source(source, services_of(run_id), named, "all")

    def draw_attempt(shown: Shown) -> Callable[[Shown], None]:
        attempt, override = shown[0], first.contest.inspection.override
        before = known.get((attempt.lane, attempt.number - 1))
        return attempt_card(attempt, attempt_name(attempt, at_workbench), playground, override, before)

    def draw_unprompted(result: AuthoringResult | None) -> None:
        if result and outside and (result.source or result.findings):
            with panel("Inspection", f"{outside.environment} is an outside environment, so it has no prompt."):
                draw_findings(result.findings, result.source, lane, playground)
                if not result.findings:
                    hint("Inspection found nothing wrong.")
        elif result and result.source:
            with panel(CONTROL, "This environment is Teachback's own, so it has no prompt."):
                draw_module(result.source, result.findings, CONTROL, playground)

    def draw_trainability(measured: tuple[TrainabilityResult, str | None, str] | None) -> None:
        if measured:
            result, source, name = measured
            with panel("Trainability", "The untrained student, sampling on this environment."):
                facts(
                    {
                        "Mean reward": f"{result.reward:.2f}",
                        "Groups with no spread": f"{result.flat_groups:.0%}",
                        "Hint lift": f"{result.hint_lift:+.2f}",
                    }
                )
                draw_findings(result.findings, source, name, playground)

    with styled_frame("Author"):
        first = await io_bound(read_state, run_id)
        entry = _entry(plan.entries(first.contest), lane)
        named = {author.name: author for author in first.contest.authors if isinstance(author, OutsideAuthor)}
        outside = named.get(entry.author or "")
        at_workbench = bool(first.contest.workbench and first.contest.workbench.serves(entry.author or ""))
        show_header = header(first, author_url(run_id, lane))
        replies = Keyed(reply_form).classes("stack")
        with box("halves top"):
            with box("stack"):
                failure: Region[str | None] = Region(lambda error: error and notice(error, "bad"))
                with box("cluster") as editing:
                    editor_link(run_id, lane)
                choice = Region(_draw_choice)
                exports: Region[list[str] | None] = Region(
                    lambda students: None if students is None else export_panel(run_id, lane, students, not outside)
                )
                attempts = Keyed(draw_attempt).classes("stack")
                unprompted, trainability = Region(draw_unprompted), Region(draw_trainability)
                with panel("Leak screen", "Its findings quote golden questions, and never go to a model."):
                    leaks = Region(draw_checks).classes("stack")
            playground = Playground(first.contest.limits, open_module, _warning(outside) if outside else "")
        await keep_fresh(refresh)


def _warning(author: OutsideAuthor) -> str:
    framework, _, name = author.environment.partition(":")  # `Outside.parse` would refuse a file that has moved
    return Outside(framework=framework, name=name).notice


def _draw_choice(result: AuthoringResult | None) -> None:
    if result:
        with panel(
            f"The best is {result.chosen}", "By inspection and by the untrained student's play, never by a benchmark."
        ):
            facts(
                {
                    draft.step.capitalize(): f"{count(draft.findings, 'finding')}, reward {draft.reward:.2f}, "
                    f"{draft.flat_groups:.0%} of groups with no spread, hint lift {draft.hint_lift:+.2f}"
                    for draft in result.drafts
                }
            )


def _entry(entries: list[plan.Entry], lane: str) -> plan.Entry:
    for entry in entries:
        if entry.name == lane:
            return entry
    raise TeachbackError(f"This run has no environment named “{lane}”.")
