"""The kinds of author, behind one protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from builder.authoring.actions import as_reply
from builder.authoring.recordings import RecordedReply, find_reply, recording
from builder.authoring.settings import EndpointAuthor, FileAuthor, RecordedAuthor, Writer
from students.policies.hosted.chat import Chat, Completion, EndpointFailure
from students.policies.hosted.spending import Ledger
from students.types import Tool

_GROWTH = 4  # how many times more room an author gets after our limit has cut it off


@dataclass(frozen=True)
class Request:
    prompt: str
    draw: int = 0  # which of the author's environments
    step: str = ""
    attempt: int = 0  # 0 for the step's first prompt, then each repair
    # While a reply streams in, this is told the characters of thinking and of answer so far.
    on_progress: Callable[[int, int], None] = field(default=lambda thought, written: None, compare=False)
    tools: tuple[Tool, ...] = ()  # that an endpoint may call in place of naming them in its text


class NoReply(TeachbackError):
    """This author will not answer this prompt."""


class Outage(NoReply):
    """The author could not be reached. That says nothing about the author, so it is asked again later."""


class Author(Protocol):
    def write(self, request: Request) -> Completion | None:
        """The reply, or None if it will come later, from the user. Raises `NoReply`."""


def make_author(settings: Writer, ledger: Ledger) -> Author:
    if isinstance(settings, EndpointAuthor):
        return _FromEndpoint(settings, ledger)
    if isinstance(settings, FileAuthor):
        return _FromFile(settings)
    if isinstance(settings, RecordedAuthor):
        return FromRecording(recording(settings.recording).replies)
    return _FromUser()


class _FromEndpoint:
    """A reply that our own limit cuts off says nothing about the author, so it is asked for again with more room."""

    def __init__(self, settings: EndpointAuthor, ledger: Ledger) -> None:
        self._limit, self._ceiling = settings.max_reply_tokens, max(settings.max_reply_tokens, settings.reply_ceiling)
        self._chat = Chat(settings.model_copy(update={"max_reply_tokens": self._ceiling}), ledger)

    def write(self, request: Request) -> Completion:
        messages = [{"role": "user", "content": request.prompt}]
        offered = request.tools if self._chat.endpoint.tool_calls == "native" else ()
        schemas = [tool.function_schema() for tool in offered] or None
        lost = 0, 0  # the prompt and reply tokens of tries that were cut off, which were paid for too
        while True:
            limit = self._limit
            try:
                reply = self._chat.complete(messages, schemas, max_tokens=limit, on_progress=request.on_progress)
            except EndpointFailure as failure:
                raise Outage(str(failure)) from failure
            used = lost[0] + (reply.prompt_tokens or 0), lost[1] + (reply.reply_tokens or 0)
            reply, lost = replace(reply, prompt_tokens=used[0], reply_tokens=used[1]) if any(lost) else reply, used
            if not reply.at_our_limit:
                return replace(reply, text=as_reply(reply.text, reply.calls)) if reply.calls else reply
            if limit == self._ceiling:
                raise Outage(
                    f"{self._chat.endpoint.model} was cut off at our ceiling of {limit:,} tokens, thinking included. "
                    "Start a run with a higher reply_ceiling or a lower reasoning_effort."
                )
            self._limit = max(self._limit, min(self._ceiling, limit * _GROWTH))  # its later prompts start from here


class _FromFile:
    def __init__(self, settings: FileAuthor) -> None:
        self._paths = settings.paths

    def write(self, request: Request) -> Completion:
        if request.draw >= len(self._paths):
            raise NoReply(f"No file is given for environment {request.draw + 1}.")
        path = self._paths[request.draw]
        try:
            return Completion(
                read_text(path.with_stem(f"{path.stem}.repair{request.attempt}") if request.attempt else path)
            )
        except TeachbackError as error:
            raise NoReply(str(error)) from error


class FromRecording:
    """Replays recorded replies by draw and step, whatever the prompt is."""

    def __init__(self, replies: Sequence[RecordedReply]) -> None:
        self._replies = replies

    def write(self, request: Request) -> Completion:
        if found := find_reply(self._replies, request.draw, request.step, request.attempt):
            return Completion(found.reply)
        if any(reply.draw == request.draw for reply in self._replies):
            raise NoReply("The recording holds no further reply.")
        raise NoReply(f"The recording holds no reply for environment {request.draw + 1}.")


class _FromUser:
    def write(self, request: Request) -> None:
        return None
