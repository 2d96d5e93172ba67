"""Authoring stages, for any plan: each holds one dialogue, and ends as done, refused, failed or waiting."""

from collections.abc import Callable

from builder.authoring.authors import Author, NoReply, Outage
from builder.authoring.dialogue import Awaiting, Dialogue, Refused, RunLog, step_lane
from builder.engine.progress import Progress
from builder.engine.session import Together
from builder.engine.stages import AUTHORING, AuthoringResult
from builder.engine.status import awaited_replies
from builder.engine.streaming import Streaming
from builder.store import runs

MAX_THREADS = 16

Turn = Callable[[Dialogue], AuthoringResult]


def write(run_id: str, lane: str, author: Author, turn: Turn, threads: Together, steps: int, draw: int = 0) -> None:
    """Take the lane's authoring as far as it goes. `steps` is how many prompts it is expected to need."""
    stage = runs.stage(run_id, lane, AUTHORING)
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
        RunLog(run_id, lane), author, before_step, draw, on_progress=streaming.record, on_reply=streaming.clear
    )
    try:
        progress.end(with_steps(turn(dialogue)))
    except Awaiting:
        runs.put(with_steps(AuthoringResult(awaiting=True, lane=step_lane(lane, dialogue.steps[-1]))).store(stage))
    except Outage as outage:
        streaming.clear()
        progress.end(with_steps(AuthoringResult(retry=True)), str(outage))
    except (Refused, NoReply) as refusal:
        progress.end(with_steps(AuthoringResult()), str(refusal))


def until_written(run_id: str, take_turns: Callable[[], bool]) -> bool:
    """Call `take_turns` until it says that every lane has ended. False if the run must wait for a pasted reply."""
    while not take_turns():
        if awaited_replies(run_id):  # otherwise they were pasted in the meantime
            return False
    return True
