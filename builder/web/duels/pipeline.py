"""How far a duel has got: a lane for each of its phases, with a step for each author or solver."""

from collections.abc import Callable

from builder.duel.plan import PLAY, READY_MADE, REPLAY
from builder.duel.settings import KIND
from builder.engine.failures import failed_episodes, failed_stages
from builder.engine.progress import duration
from builder.store.keys import StageKind
from builder.store.tables import Stage
from builder.web.duels.shell import State
from builder.web.live import Region
from builder.web.parts import box, hint, labelled
from builder.web.runs.lanes import Picture, Step, draw_picture
from builder.web.widgets import text


def pipeline(first: State) -> Callable[[State], None]:
    phases: list[tuple[str, str, str, Callable[[State], list[Step]]]] = [
        (
            "Set-up",
            "Keys and memory",
            "",
            lambda state: [_stage("Preflight", state, KIND, StageKind.PREFLIGHT)],
        ),
        ("Authoring", "Plan, code, review", "tool", lambda state: _authors(state, revising=False)),
        ("Play", "Without and with hints", "task", lambda state: _solvers(state, PLAY)),
        ("Counter-move", "One revision each", "tool", lambda state: _authors(state, revising=True)),
        ("Replay", "Of the revisions", "task", lambda state: _solvers(state, REPLAY)),
    ]
    regions = []
    with box("card lanes"):
        for name, role, family, steps in phases[: None if first.record.duel.counter_move else 3]:
            with labelled(box("lane", "section"), name).props(f'data-family="{family}"'):
                with box("lane-head"):
                    text("h3", name)
                    hint(role)
                regions.append((Region(draw_picture).classes("stack"), steps))

    def show(state: State) -> None:
        for region, steps in regions:
            region.show(Picture(steps(state), [], []))

    return show


def _authors(state: State, *, revising: bool) -> list[Step]:
    record, steps = state.record, []
    for author in record.duel.authors:
        own = [entry for entry in record.entries.values() if entry.author == author.name]
        if revising:
            dropped = {e.name for e in own if (stage := record.authoring(e.name)) and stage.error}
            own = [entry for entry in own if entry.domain != READY_MADE and entry.name not in dropped]
        stages = [record.authoring(entry.revision if revising else entry.name) for entry in own]
        steps += [_author(author.name, stages, state, "revised" if revising else "accepted")] if stages else []
    return steps


def _author(name: str, stages: list[Stage | None], state: State, word: str) -> Step:
    begun = [stage for stage in stages if stage]
    ended = [stage for stage in begun if stage.finished]
    good, share = sum(not stage.error for stage in ended), len(ended) / len(stages)
    detail = f"{good} of {len(stages)} {word}"
    if failed := len(failed_stages(ended)):
        return Step(name, "failed", f"{detail}, {failed} failed", share)
    if share == 1:
        return Step(name, "done" if good or word == "revised" else "failed", detail, 1)
    if {stage.lane for stage in begun} & {attempt.environment for attempt in state.awaited}:
        return Step(name, "awaiting", "needs your reply", share)
    return Step(name, _activity(state), detail, share) if begun else Step(name, "pending")


def _solvers(state: State, round: str) -> list[Step]:
    return [_stage(solver, state, solver, round) for solver in state.record.solvers]


def _stage(label: str, state: State, lane: str, name: str) -> Step:
    stage = state.record.stages.get((lane, name))
    if stage is None or not stage.started_at:
        return Step(label, "pending", "not needed" if state.status == "done" else "")
    counted = f"{stage.done:,} of {stage.total:,}" if name != StageKind.PREFLIGHT else ""
    if failed := failed_episodes(stage):
        return Step(label, "failed", f"{stage.total - failed:,} of {stage.total:,}, {failed:,} failed", 1)
    if stage.finished:
        return Step(label, "failed" if stage.error else "done", counted, 1)
    left = f" · {duration(stage.seconds_left)} left" if stage.seconds_left and state.status == "running" else ""
    return Step(label, _activity(state), counted + left, stage.done / max(1, stage.total))


def _activity(state: State) -> str:
    return "active" if state.status in ("running", "cancelling") else "paused"
