"""Recorded model replies, unedited, each with the prompt that it answered."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, read_text, suggest
from builder.authoring.replies import extract_module
from builder.store.tables import Attempt


class RecordedReply(Strict):
    """One reply. Replies of the same draw and step are replayed in the order in which they are listed."""

    draw: int = 0  # which of the author's environments it is about
    step: str | None = None  # a duel's plan, code, review or counter; a contest's dialogue has only one step
    prompt: str
    reply: str
    evidence: list[dict[str, Any]] | None = None  # what the workbench then told it, on which its next reply depends


class Recording(Strict):
    """What one model replied as the author of a contest or a duel."""

    label: str
    writer: str  # equal for recordings of one model
    tools: dict[str, list[str]] = {}  # in a contest: the inputs of each of the project's tools
    domain: str | None = None  # in a duel
    replies: list[RecordedReply]
    counter_moves: list[RecordedReply] = []  # the replies of a duel's second turn

    @property
    def draws(self) -> int:
        return 1 + max(reply.draw for reply in self.replies)

    @property
    def at_workbench(self) -> bool:
        return self.replies[0].evidence is not None

    def answered_other_prompts(self, attempts: Iterable[Attempt]) -> bool:
        """Whether a run with these attempts replayed any reply to a prompt other than the one that it answered."""
        answered = {(one.prompt, one.reply) for one in (*self.replies, *self.counter_moves)}
        replies = {reply for _, reply in answered}
        return any(one.reply in replies and (one.prompt, one.reply) not in answered for one in attempts)


def find_reply(replies: Iterable[RecordedReply], draw: int, step: str, number: int) -> RecordedReply | None:
    """Return the reply to a step's prompt of this number, counting from 0, if one was recorded."""
    own = [reply for reply in replies if reply.draw == draw and reply.step in (None, step)]
    return own[number] if number < len(own) else None


def recording_names() -> list[str]:
    return sorted(path.stem for path in Path(__file__).parent.glob("*.json"))


def recording(name: str) -> Recording:
    if name not in recording_names():
        raise TeachbackError(f"There is no recording {name!r}. {suggest(name, recording_names())}")
    return Recording.model_validate_json(read_text(Path(__file__).with_name(f"{name}.json")))


def recorded_module(name: str) -> str:
    """The source in a recording's last reply, which is the one that was accepted."""
    return extract_module(recording(name).replies[-1].reply) or ""
