"""The live pipeline: a lane for the contest, for each environment, and for everyone else who plays."""

from collections.abc import Callable
from dataclasses import dataclass

from nicegui import ui

from builder.contest import CONTEST, SHUFFLED, Contest, plan
from builder.engine.failures import failed_episodes
from builder.engine.progress import duration, seconds_left
from builder.engine.stages import Result
from builder.engine.streaming import streamed
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Stage
from builder.web.live import Region
from builder.web.parts import box, hint, labelled, notice
from builder.web.runs import markup
from builder.web.runs.curves import Curve, curves, draw_curve
from builder.web.runs.state import State, author_url
from builder.web.widgets import text

ICONS = {
    "done": "check_circle",
    "failed": "error",
    "active": "timelapse",
    "awaiting": "content_paste",
    "paused": "pause_circle",
    "pending": "radio_button_unchecked",
}


@dataclass(frozen=True)
class Lane:
    name: str
    role: str
    family: str  # its colour
    members: tuple[str, ...]  # the stored lanes that it shows: an environment's, then its students'
    expected: tuple[str, ...]  # steps to show until its own are planned
    has_page: bool = False


@dataclass(frozen=True)
class Step:
    label: str
    state: str  # a key of ICONS
    detail: str = ""
    share: float = 0


@dataclass(frozen=True)
class Picture:
    steps: list[Step]
    curves: list[Curve]
    errors: list[str]


def lanes(contest: Contest) -> list[Lane]:
    entries, later = plan.entries(contest), () if contest.draft_only else ("training", "scoring")
    students = plan.students(contest, [entry.name for entry in entries])
    found = [
        Lane(
            "Set-up",
            "Before any training",
            "",
            (CONTEST,),
            (StageKind.SCREEN, *(StageKind.PREFLIGHT, StageKind.METHOD) * bool(later)),
        )
    ]
    for entry in entries:
        own = [student.name for student in students if student.environment == entry.name and student.arm != SHUFFLED]
        role, family = ("Author", "tool") if entry.author else ("Control", "train")
        steps = (StageKind.AUTHORING, StageKind.SCREEN, *later)
        found.append(Lane(entry.name, role, family, tuple(dict.fromkeys([entry.name, *own])), steps, has_page=True))
    if not later:
        return found
    shown = {member for lane in found for member in lane.members}
    for arm in dict.fromkeys(student.arm for student in students if student.name not in shown):
        members = [student for student in students if student.arm == arm]
        role = "Control" if members[0].is_control else "Curriculum"
        found.append(Lane(arm, role, "train", tuple(student.name for student in members), later))
    found.append(Lane(BASELINE, "Untrained", "", (BASELINE,), ("scoring",)))
    return found + [Lane(model.name, "Reference", "train", (model.name,), ("scoring",)) for model in contest.hosted]


def picture(lane: Lane, state: State) -> Picture:
    stages = [stage for member in lane.members for stage in state.stages if stage.lane == member]
    errors = list(dict.fromkeys(stage.error for stage in stages if stage.error))
    steps = [_step(stage, lane, state) for stage in stages]
    begun, expected = {stage.name for stage in stages}, () if errors or state.status == "done" else lane.expected
    if begun <= {*expected, StageKind.TRAINABILITY}:
        steps += [Step(name.capitalize(), "pending") for name in expected if name not in begun]
    return Picture(steps, [curve for stage in stages for curve in curves(stage, _label(stage, lane))], errors)


def _label(stage: Stage, lane: Lane) -> str:
    name = stage.name[0].upper() + stage.name[1:]
    return name if stage.lane == CONTEST else name + stage.lane.removeprefix(lane.name)


def _step(stage: Stage, lane: Lane, state: State) -> Step:
    label = _label(stage, lane)
    if stage.error:
        return Step(label, "failed", "failed" if Result.of(stage).retry else "refused", 1)
    if failed := failed_episodes(stage):
        return Step(label, "failed", f"{failed:,} of {stage.total:,} failed", 1)
    if stage.finished:
        return Step(label, "done", "reused" if Result.of(stage).reused_from else "", 1)
    if stage.name == StageKind.AUTHORING and any(attempt.environment == stage.lane for attempt in state.awaited):
        return Step(label, "awaiting", "needs your reply")
    if not stage.started_at:
        return Step(label, "pending")
    share = stage.done / max(1, stage.total)
    if state.status not in ("running", "cancelling"):
        return Step(label, "paused", "stopped", share)
    if stage.name == StageKind.AUTHORING:
        attempt = f"repair {stage.done}" if stage.done else "first attempt"
        attempt = f"reply {stage.done + 1}" if state.contest.workbench or state.contest.drafts > 1 else attempt
        return Step(label, "active", " · ".join(filter(None, (attempt, streamed(stage)))), share)
    left = f" · {duration(stage.seconds_left)} left" if stage.seconds_left else ""
    return Step(label, "active", f"{share:.0%}{left}", share)


def pipeline(contest: Contest, run_id: str) -> Callable[[State], None]:
    shown = []
    with box("card lanes"):
        for lane in lanes(contest):
            with labelled(box("lane", "section"), f"Stages of {lane.name}").props(f'data-family="{lane.family}"'):
                with box("lane-head"):
                    with ui.element("h3"):
                        ui.link(lane.name, author_url(run_id, lane.name)) if lane.has_page else text("span", lane.name)
                    hint(lane.role)
                    left = text("p", "").classes("small")
                shown.append((lane, left, Region(draw_picture).classes("stack")))

    def show(state: State) -> None:
        for lane, left, region in shown:
            seconds = seconds_left(state.stages, lane.members) if state.status == "running" else None
            left.text = f"About {duration(seconds)} of work left" if seconds else ""
            region.show(picture(lane, state))

    return show


def draw_picture(shown: Picture) -> None:
    markup.draw("steps", shown.steps, ICONS)
    for error in shown.errors:
        notice(error, "bad")
    if shown.curves:
        with box("curves"):
            for curve in shown.curves:
                draw_curve(curve)
