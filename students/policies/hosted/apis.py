"""What each API's module gives `Chat`. All of them translate from and to the form of Chat Completions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from students.rendering.formats import Message

# The key under which an assistant's turn keeps what its server sent, such as signed or encrypted reasoning.
OUTPUT_ITEMS = "output_items"

# It is told the characters of thinking and of answer in each event that shows the model to be at work.
Count = Callable[[int, int], None]


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    tools: list[dict[str, Any]] | None
    temperature: float | None
    effort: str | None
    limit: int  # of the reply, in tokens
    stream: bool
    fills_context: bool = False  # the context has less room left than was asked for, so the server sets the limit

    @property
    def sent_limit(self) -> int | None:
        return None if self.fills_context else self.limit


class Api(Protocol):
    PATH: str  # from the endpoint's address

    def body(self, request: Request) -> dict[str, Any]:
        """Return the request's fields but the model's name. Those that are None are not sent."""

    def joined(self, events: Iterable[dict[str, Any]], count: Count) -> dict[str, Any] | None:
        """Return the reply that a stream's events add up to, or None if they stop early."""

    def as_chat_completion(self, reply: dict[str, Any]) -> dict[str, Any]: ...


def text_of(message: Message) -> str:
    """Return what a message says, without any thinking. Its `content` is a text or a list of parts."""
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(p["text"] for p in content if p.get("type") == "text")
