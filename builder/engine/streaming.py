"""How much of an author's reply has arrived. An authoring stage keeps that as the one point of its curve."""

from contextlib import suppress
from time import monotonic

from blocks.support.errors import TeachbackError
from builder.store import runs
from builder.store.tables import Stage

SAVE_SECONDS = 1.0


class Streaming:
    """Records the reply in a stage, at most once a second."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._due = stage, 0.0

    def record(self, thought: int, written: int) -> None:
        if monotonic() >= self._due or (written and not self._stage.curve[0]["written"]):
            self._stage.curve, self._due = [{"thought": thought, "written": written}], monotonic() + SAVE_SECONDS
            with suppress(TeachbackError):  # a busy database must not cost a reply that is being paid for
                runs.put(self._stage)

    def clear(self) -> None:
        if self._stage.curve:
            self._stage.curve, self._due = [], 0.0
            runs.put(self._stage)


def streamed(stage: Stage) -> str:
    """What the stage's author is doing, such as "writing, 1,200 characters". It is empty if no reply is arriving."""
    match stage.curve:
        case [{"thought": thought, "written": written}]:
            size = int(written or thought)
            return ("writing" if written else "thinking") + f", {size:,} characters" * bool(size)
    return ""
