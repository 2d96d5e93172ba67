"""The bench for people: edit an environment's module, inspect it, play it, and enter it in a contest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

from nicegui import ui
from nicegui.events import GenericEventArguments
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from builder.contest.subject import ALONE, Subject
from builder.duel.training import FROM_DUEL
from builder.engine.services import services_of
from builder.engine.shared_ledger import SharedLedger
from builder.engine.stages import AuthoringResult
from builder.store import runs
from builder.store.keys import StageKind
from builder.web.frame import reporting_errors
from builder.web.keeping import kept_text, send_text
from builder.web.live import PATIENCE, Region
from builder.web.parts import box, hint, notice, panel, styled_frame
from builder.web.runs.attempts import draw_findings
from builder.web.runs.playground import Playground
from builder.web.setup.fields import checked_name, line
from builder.web.setup.starts import keep_module
from builder.web.widgets import button, heading
from students.environments.contract import MAX_SOURCE
from students.environments.services import Services
from students.inspection.findings import Finding, errors
from students.types import Limits

YOURS = "Your module"


@dataclass(frozen=True)
class _Opened:
    source: str
    limits: Limits
    services: Services
    inspect: Callable[[str], list[Finding]]
    form: dict[str, str]  # the query for a new-contest form like its run


@ui.page("/bench", response_timeout=PATIENCE)
async def bench_page(run: str = "", lane: str = "") -> None:
    async def inspect(event: GenericEventArguments) -> None:
        with reporting_errors():
            source = _typed(event)
            findings.show("Inspecting…")
            findings.show((source, await io_bound(opened.inspect, source)))
            await playground.open(source, YOURS)

    async def play(event: GenericEventArguments) -> None:
        with reporting_errors():
            await playground.open(_typed(event), YOURS)
            playground.reveal()

    async def enter(event: GenericEventArguments) -> None:
        with reporting_errors():
            query = {"author": checked_name(name.value), "module": await io_bound(keep_module, _typed(event))}
            ui.navigate.to(f"/runs/new?{urlencode(opened.form | query)}")

    def draw(shown: tuple[str, list[Finding]] | str) -> None:
        if isinstance(shown, str):
            notice(shown)
            return
        notice(*(("Inspection refuses it.", "bad") if errors(shown[1]) else ("It passes inspection.", "good")))
        draw_findings(shown[1], shown[0], YOURS, playground)

    with styled_frame("Bench"):
        opened = await io_bound(_open, run, lane)
        heading("Bench", f"A copy of {lane}, from run {run}. Your changes stay in this browser until you enter it.")
        with box("halves top"):
            with box("stack"):
                with panel("Module"):
                    area = kept_text("Module", f"bench:{digest(run + lane)}", opened.source)
                    area.style("height: 60vh; max-height: none; white-space: pre; overflow: auto")
                    with box("cluster"):
                        send_text(button("Inspect", icon_name="search", primary=True), area, MAX_SOURCE, inspect)
                        send_text(button("Play", icon_name="sports_esports"), area, MAX_SOURCE, play)
                    findings: Region[tuple[str, list[Finding]] | str] = Region(draw).classes("stack")
                with panel("Enter it in a contest"):
                    with box("cluster top"):
                        name = line("Your name", advice="As it will appear on the leaderboard").classes("grow")
                        send_text(button("Enter it", icon_name="emoji_events"), area, MAX_SOURCE, enter)
                    hint("If you have seen the benchmark's questions, your students have an edge that no model's have.")
            playground = Playground(opened.limits, opened.services)
        ui.timer(0, lambda: playground.open(opened.source, lane), once=True)


def _typed(event: GenericEventArguments) -> str:
    if not isinstance(event.args, str):
        raise TeachbackError(f"The module is longer than the limit of {MAX_SOURCE:,} characters.")
    return event.args


def _open(run_id: str, lane: str) -> _Opened:
    """A refused environment opens too, as its author last wrote it."""
    run, services = runs.get(run_id), services_of(run_id)
    tried = [attempt.source for attempt in runs.attempts_on(run_id, lane) if attempt.source]
    if not (
        source := AuthoringResult.of(runs.stage(run_id, lane, StageKind.AUTHORING)).source or (tried and tried[-1])
    ):
        raise TeachbackError(f"Run {run_id} has no module for “{lane}”.")
    limits = Limits.model_validate(run.settings["limits"])
    if run.kind == "contest":
        inspect = partial(
            Subject.of(run).inspect, services=services_of(run_id, failure=None), ledger=SharedLedger(run_id)
        )
        return _Opened(source, limits, services, inspect, {"again": run_id})
    alone = Subject(ALONE.model_copy(update={"limits": limits}))
    return _Opened(source, limits, services, alone.inspect, {"project": FROM_DUEL + run_id})
