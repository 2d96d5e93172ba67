"""A user's own demonstrations, read from a file of chats, for a warm start to imitate in place of a module's."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blocks.support.chats import Message, messages_of, output_of, tools_of
from blocks.support.errors import TeachbackError
from blocks.support.files import json_lines, parse_json
from blocks.support.tables import listed
from students.environments.contract import Module
from students.rendering.formats import ANSWER, TextFormat, split_thinking
from students.tool_schemas import as_call, tool_from_schema, tools_from_calls
from students.types import INSTRUCTION, Call, Episode, Turn

_TEXT_FORMAT = TextFormat(describe_tools=False)
# What the text format adds to a system prompt. A student's own format is put in its place.
_HOW_TO_CALL = _TEXT_FORMAT.messages(Episode(key="", instruction=""))[0]["content"].strip()


@dataclass(frozen=True)
class Demonstrations(Module):
    """Episodes that take a module's place in a warm start. They can be played nowhere."""

    episodes: tuple[Episode, ...] = ()
    notes: tuple[str, ...] = ()  # what was left out or changed in reading them, for the user

    def shuffled(self, seed: int) -> Iterator[Episode]:
        """Yield the demonstrations for ever, in a new order each time round."""
        draw = random.Random(seed)
        while True:
            yield from draw.sample(self.episodes, len(self.episodes))


def read_demonstrations(text: str, origin: str = "The demonstrations") -> Demonstrations:
    """Read chats in OpenAI's, Anthropic's or ShareGPT's form, one to a line or in a JSON list."""
    episodes, changes = [], defaultdict(list)
    unit = "chat" if text.lstrip().startswith("[") else "line"
    for number, chat in enumerate(parse_json(text, origin), 1) if unit == "chat" else json_lines(text, origin):
        said: list[str] = []
        try:
            episode = _episode(str(number), chat, said)
        except TeachbackError as error:
            raise error.within(f"{origin}, {unit} {number}") from error
        if any(turn.imitated for turn in episode.turns):
            episodes.append(episode)
        else:
            said = ["A chat whose every reply has the weight 0 is left out"]
        for change in dict.fromkeys(said):
            changes[change].append(number)
    if not episodes:
        raise TeachbackError(f"{origin} holds no demonstration.")
    notes = tuple(f"{change}: {unit}{'s' * (len(where) > 1)} {listed(where)}." for change, where in changes.items())
    return Demonstrations("", "", (), "", False, episodes=tuple(episodes), notes=notes)


def _episode(key: str, chat: Any, said: list[str]) -> Episode:
    """The chat as an episode. Each thing that is changed on the way is added to `said`."""
    messages = messages_of(chat)
    if chat.get("golden"):
        raise TeachbackError("this episode is marked golden, and must not be trained on.")
    if isinstance(chat.get("score"), int | float) and chat["score"] < 1:
        said.append("A chat with a score below 1 is imitated like the others")
    system, in_text, _ = "\n\n".join(m.text for m in messages if m.role == "system").partition(_HOW_TO_CALL)
    opening = next((n for n, message in enumerate(messages) if message.role == "user"), len(messages))
    if any(message.role == "system" for message in messages[opening:]):
        said.append("A system message within a chat is moved to its start")
    if any(message.role != "system" for message in messages[:opening]):
        said.append("What is said before the user's first message is left out")
    rest = [message for message in messages[opening:] if message.role != "system"]
    task, turns = _user_text(rest, said), []
    while rest:
        turns += _turns(rest, bool(in_text), said)
        if (follow_up := _user_text(rest, said)) and rest:
            turns[-1].follow_up = follow_up
        elif follow_up:
            said.append("A last message that has no reply is left out")
    if not task or not turns:
        raise TeachbackError("expected a task from the user, and then the assistant's reply.")
    episode = Episode(key=key, instruction=system.strip() or INSTRUCTION, task=task, turns=turns, answer=turns[-1].text)
    episode.ending, episode.reward, described = "answered", 1, tuple(map(tool_from_schema, tools_of(chat)))
    undescribed = (call for call in episode.calls if call.name not in {tool.name for tool in described})
    episode.tools = described + tools_from_calls(undescribed)
    return episode


def _user_text(rest: list[Message], said: list[str]) -> str:
    """Take the user's messages from the front of `rest`."""
    texts = []
    while rest and rest[0].role == "user":
        texts.append(rest.pop(0).text)
    said += ["The user's messages in a row are joined"] * (len(texts) > 1)
    return "\n\n".join(texts)


def _turns(rest: list[Message], in_text: bool, said: list[str]) -> list[Turn]:
    """Take the assistant's next message from the front of `rest`, with its outputs. Each call makes a turn."""
    if (message := rest.pop(0)).role != "assistant":
        raise TeachbackError("a tool's output follows no call.")
    thinking, text = split_thinking(message.text)
    said += ["Thinking is left out"] * bool(thinking or message.has_thinking)
    made = [(written.id, as_call(written)) for written in message.calls]
    if not made and rest and rest[0].role != "assistant":
        written = _TEXT_FORMAT.read(text, ())
        answered_in_json = "\n" not in text and output_of(rest[0].text) != rest[0].text  # as a person would not
        if written.calls and (in_text or rest[0].role == "tool" or answered_in_json):
            made, text, rest[0].role = [("", written.calls[0])], written.text, "tool"
        elif in_text and ANSWER not in text:
            raise TeachbackError("one of the assistant's calls cannot be read.")
    if not made and not (rest and rest[0].role == "assistant"):
        if not text:
            raise TeachbackError("one of the assistant's messages is empty.")
        return [Turn(text=text.removeprefix(ANSWER).strip(), imitated=message.imitated)]
    said += ["What the assistant says before a call, or before its next message, is left out"] * bool(text)
    calls = _with_outputs(made, rest, said)
    said += ["Calls that were made together are imitated one after another"] * (len(calls) > 1)
    return [Turn(calls=[call], imitated=message.imitated) for call in calls]


def _with_outputs(calls: list[tuple[str, Call]], rest: list[Message], said: list[str]) -> list[Call]:
    """Give each call its output, from the front of `rest`: by its id, or else by its tool's name or its order."""
    if calls and not rest:  # a chat may end with the call that it teaches
        said += ["Of last calls that have no outputs, only the first is imitated"] * (len(calls) > 1)
        return [calls[0][1]]
    waiting = list(calls)
    alone = len(calls) > 1 and [m.role == "tool" for m in rest[:2]] in ([True], [True, False]) and not rest[0].answers
    if alone and isinstance(outputs := output_of(rest[0].text), list) and len(outputs) == len(calls):
        del rest[0]  # ShareGPT lists them in one message
        return [call.model_copy(update={"output": output}) for (_, call), output in zip(calls, outputs, strict=True)]
    while waiting and rest and rest[0].role == "tool":
        output = rest.pop(0)
        fitting = [one for one in waiting if output.answers in ("", one[0], one[1].name)]
        if not (fitting := fitting or [one for one in waiting if not one[0]]):
            raise TeachbackError(f"the output for {output.answers!r} answers none of the calls before it.")
        waiting = [one for one in waiting if one is not fitting[0]]
        fitting[0][1].output = output_of(output.text)
    if waiting:
        raise TeachbackError(f"the call to {waiting[0][1].name} is not followed by its output.")
    return [call for _, call in calls]
