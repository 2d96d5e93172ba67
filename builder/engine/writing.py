"""Authoring stages, for any plan: each holds one dialogue, and ends as done, refused, failed or waiting."""

import threading
from collections.abc import Callable, Mapping
from functools import partial

from builder.authoring.authors import Author, NoReply, Outage
from builder.authoring.dialogue import Awaiting, Dialogue, Refused, RunLog
from builder.engine.progress import Progress
from builder.engine.session import Together
from builder.engine.stages import AuthoringResult
from builder.engine.status import awaited_replies
from builder.engine.streaming import Streaming
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind

MAX_THREADS = 16
PASTE_SECONDS = 0.5  # between checks for a pasted reply

Turn = Callable[[Dialogue], AuthoringResult]


def write(run_id: str, lane: Lane, author: Author, turn: Turn, threads: Together, steps: int) -> None:
    """Take the lane's authoring as far as it goes. `steps` is how many prompts it is expected to need."""
    stage = runs.stage_at(run_id, StageKey(lane, StageKind.AUTHORING))
    if stage.finished:
        return
    progress = Progress(stage, steps)
    streaming = Streaming(stage)

    def with_steps(result: AuthoringResult) -> AuthoringResult:
        return result.model_copy(update={"steps": dialogue.steps}) if any(dialogue.steps) else result

    def before_step(taken: list[str]) -> None:
        threads.check()
        with_steps(AuthoringResult()).store(stage).total = max(steps, len(taken))
        progress.advance(len(taken) - 1)

    dialogue = Dialogue(
        RunLog(run_id, lane.name),
        author,
        before_step,
        lane.draw,
        on_progress=streaming.record,
        on_reply=streaming.clear,
    )
    try:
        progress.end(with_steps(turn(dialogue)))
    except Awaiting:
        runs.put(with_steps(AuthoringResult(awaiting=True)).store(stage))
    except Outage as outage:
        streaming.clear()
        progress.end(with_steps(AuthoringResult(retry=True)), str(outage))
    except (Refused, NoReply) as refusal:
        progress.end(with_steps(AuthoringResult()), str(refusal))


def write_all(run_id: str, writers: Mapping[str, Callable[[], None]], threads: Together) -> None:
    """Call each lane's writer. While some lanes are still at work, take up the replies that are pasted for others."""
    busy, idle = set(writers), threading.Event()

    def first_turn(lane: str) -> None:
        try:
            writers[lane]()
        finally:
            busy.remove(lane)
            if not busy:
                idle.set()

    def take_up_pasted() -> None:
        while not idle.wait(PASTE_SECONDS):
            threads.check()
            resting, unanswered = writers.keys() - busy.copy(), {a.environment for a in awaited_replies(run_id)}
            for stage in runs.stages(run_id, StageKind.AUTHORING):
                if stage.lane in resting - unanswered and not stage.finished:
                    writers[stage.lane]()

    if writers:
        threads.run([take_up_pasted, *(partial(first_turn, lane) for lane in writers)], MAX_THREADS + 1)


def until_written(run_id: str, take_turns: Callable[[], bool]) -> bool:
    """Call `take_turns` until it says that every lane has ended. False if the run must wait for a pasted reply."""
    while not take_turns():
        if awaited_replies(run_id):  # otherwise they were pasted in the meantime
            return False
    return True
