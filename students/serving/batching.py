"""A policy as a server's source of turns.

A client sends the whole conversation each time, but that has lost the tokens that the student wrote, and any text of
its that was neither a call nor an answer. So each reply's episode is kept, and a request that goes on from that reply
goes on with that episode, as it would in the episode loop.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from blocks.support.hashing import content_hash
from students.serving.wire import BadRequest, ChatRequest, CountedTurn
from students.types import Episode, Policy, Turn

if TYPE_CHECKING:
    from students.policies.local.decode_state import Seats

KEPT = 1024  # conversations that may yet go on
# What a policy cannot be asked to change, each with the values that ask for no change.
_FIXED: dict[str, tuple[object, ...]] = {
    "temperature": (0,),
    "tool_choice": ("auto", "none"),
    "response_format": ({"type": "text"},),
    "stop": ([],),
    "logprobs": (False,),
    "logit_bias": ({},),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
}


@dataclass
class _Asked:
    episode: Episode  # as the client sent it
    longest: int | None  # the reply's limit, in tokens
    reply: Future[Turn] = field(default_factory=Future)


class Batcher:
    """Answers requests from many threads with one policy, which plays them together, within a `with` block."""

    def __init__(self, policy: Policy, turn_tokens: Callable[[Episode], int | None] = lambda episode: None) -> None:
        """`turn_tokens` may give an episode's turns a lower limit than the policy's own."""
        self._policy, self._turn_tokens = policy, turn_tokens
        self._seats: Seats | None = getattr(policy, "seats", None)  # a policy that works in tokens has them
        self._queue: SimpleQueue[_Asked | None] = SimpleQueue()
        self._playing: dict[int, tuple[Episode, _Asked]] = {}
        self._kept: list[tuple[str, Episode]] = []  # each after the key of its conversation, oldest first
        self._held: dict[int, Episode] = {}  # those that the policy still holds, least recently played first
        self._thread = threading.Thread(target=self._play, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._queue.put(None)
        self._thread.join()

    def __call__(self, request: ChatRequest) -> Turn:
        for name, plain in _FIXED.items():
            if request.body.get(name) not in (None, *plain):
                raise BadRequest(f"The student decodes as it was scored, and takes no other {name}. Leave it out.")
        episode = request.episode()
        longest = min(filter(None, (request.max_tokens, self._turn_tokens(episode))), default=None)
        self._queue.put(asked := _Asked(episode, longest))
        return asked.reply.result()

    def _play(self) -> None:
        while True:
            while not self._playing or (len(self._playing) < self._policy.width and not self._queue.empty()):
                if (asked := self._queue.get()) is None:
                    return self._fail(list(self._playing), RuntimeError("The server has stopped."))
                self._admit(asked)
            try:
                for episode, turn in self._policy.advance([episode for episode, _ in self._playing.values()]):
                    self._answer(episode, turn)
            except Exception as error:
                self._fail(list(self._playing), error)

    def _admit(self, asked: _Asked) -> None:
        episode = self._continued(asked.episode) or asked.episode.model_copy(deep=True)
        self._playing[id(episode)] = episode, asked
        self._held[id(episode)] = self._held.pop(id(episode), episode)
        if len(self._held) > self._policy.width:
            self._policy.release(self._held.pop(next(key for key in self._held if key not in self._playing)))
        try:
            if self._seats:  # here, so that a prompt that cannot be rendered fails no other request
                self._seats.of(episode).longest = asked.longest
        except Exception as error:
            self._fail([id(episode)], error)

    def _continued(self, sent: Episode) -> Episode | None:
        """Return the kept episode that `sent` goes on from, with what has been said to it since."""
        key = _key(sent)
        if (place := next((n for n, (own, _) in enumerate(self._kept) if own == key), None)) is None:
            return None
        episode = self._kept.pop(place)[1]
        episode.turns[-1].follow_up = sent.turns[-1].follow_up
        for call, theirs in zip(episode.turns[-1].calls, sent.turns[-1].calls, strict=True):
            call.output = {"error": call.fault} if call.fault else theirs.output
        return episode

    def _answer(self, episode: Episode, turn: Turn) -> None:
        asked = self._playing[id(episode)][1]
        if turn.stuck or turn.cut_off or turn.failure is not None:
            self._held.pop(id(episode))
        else:
            episode.turns.append(turn.model_copy(deep=True))
            asked.episode.turns.append(turn)
            self._kept = [*self._kept[1 - KEPT :], (_key(asked.episode), episode)]
        if self._seats:
            read, written = self._seats.counts(episode)
            turn = CountedTurn(**dict(turn), prompt_tokens=read, reply_tokens=written)
        if id(episode) not in self._held:
            self._policy.release(episode)
        del self._playing[id(episode)]
        asked.reply.set_result(turn)

    def _fail(self, keys: list[int], error: Exception) -> None:
        for key in keys:
            episode, asked = self._playing.pop(key)
            asked.reply.set_exception(error)
            self._policy.release(self._held.pop(key, episode))


def _key(episode: Episode) -> str:
    """Hash a conversation as its client sees it, up to the end of the assistant's last turn."""
    said = [(turn.text.strip(), [(c.name or "unnamed", c.arguments) for c in turn.calls]) for turn in episode.turns]
    heard = [([call.output for call in turn.calls], turn.follow_up) for turn in episode.turns[:-1]]
    return content_hash([episode.instruction, episode.task, episode.tools, said, heard])
