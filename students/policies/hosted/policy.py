"""A policy that asks an endpoint, with one request in flight for each episode."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from students.policies.hosted.chat import Chat, ContextFull, EndpointFailure, KeyRefused
from students.rendering.formats import CallFormat, Message, NativeFormat, TextFormat, split_thinking
from students.types import Episode, Limits, Turn


class HostedPolicy:
    """Plays episodes on an endpoint. What every request would meet, such as a refused key or the cap, is raised."""

    def __init__(self, chat: Chat, limits: Limits) -> None:
        self._chat, self._limits = chat, limits
        self._native = chat.endpoint.tool_calls == "native"
        self._format: CallFormat = NativeFormat() if self._native else TextFormat(describe_tools=True)
        self.width = chat.endpoint.concurrency
        self._threads = ThreadPoolExecutor(self.width)
        self._asked: dict[int, Future[tuple[Turn, Message]]] = {}
        self._said: dict[int, list[Message]] = {}  # each episode's assistant turns, as the server sent them

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        for episode in episodes:
            if id(episode) not in self._asked:
                self._asked[id(episode)] = self._threads.submit(self._turn, episode)
        done, _ = wait(self._asked.values(), return_when=FIRST_COMPLETED)
        turns = []
        for episode in episodes:
            if self._asked[id(episode)] in done:
                turn, message = self._asked.pop(id(episode)).result()
                self._said.setdefault(id(episode), []).append(message)
                turns.append((episode, turn))
        return turns

    def release(self, episode: Episode) -> None:
        self._asked.pop(id(episode), None)
        self._said.pop(id(episode), None)

    def _turn(self, episode: Episode) -> tuple[Turn, Message]:
        messages, most = self._format.messages(episode), self._limits.max_tokens
        if self._native:
            messages = _as_they_came(messages, self._said.get(id(episode), []))
        try:
            reply = self._chat.complete(messages, self._format.schemas(episode), temperature=0, max_tokens=most)
        except KeyRefused:
            raise
        except ContextFull as full:
            if full.context and full.context < most:  # other players would have had room to go on
                small = f"The server's context of {full.context:,} tokens is below the episode's limit of {most:,}."
                return Turn(failure=small), {}
            return Turn(cut_off=True), {}
        except EndpointFailure as failure:
            return Turn(failure=str(failure)), {}
        if reply.message.get("stuck"):  # only a served student says so
            return Turn(stuck=True), {}
        if self._native or any(call.fault for call in reply.calls):
            turn = Turn(text=split_thinking(reply.text)[1], calls=reply.calls, raw=reply.text)
        else:
            turn = self._format.read(reply.text, episode.tools)
        turn.cut_off = reply.cut_off or (reply.prompt_tokens or 0) > most
        return turn, reply.message


def _as_they_came(messages: list[Message], said: list[Message]) -> list[Message]:
    """The conversation with the server's own assistant turns in place of ours, and its ids on the tools' outputs."""
    theirs, conversation = iter(said), []
    ids: list[str] = []
    for message in messages:
        if message["role"] == "assistant":
            turn = next(theirs, message)
            ids = [call["id"] for call in turn.get("tool_calls", ())]
            conversation.append(turn)
        elif message["role"] != "tool":
            conversation.append(message)
        elif ids:
            conversation.append(message | {"tool_call_id": ids.pop(0)})
        else:  # the server kept back a call that it could not read, so there is no id to answer
            conversation.append({"role": "user", "content": message["content"]})
    return conversation
