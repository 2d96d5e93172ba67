"""One model's way of talking: its tokenizer and chat template, with the call format that suits them."""

import json
import re
from collections.abc import Mapping
from typing import Any

import torch

from blocks.support.errors import TeachbackError
from students.policies.decoding import Decoding
from students.rendering.chat_template import ChatTemplate, Frame
from students.rendering.formats import CALL_OPEN, CallFormat, Message, NativeFormat, TextFormat, split_thinking
from students.rendering.grammar import Grammar, State
from students.rendering.tokenized import TokenizedEpisode
from students.types import Episode, Tool, Turn

# Weights in a demonstration. The decision to stop calling is one token an episode, and a student that misses it runs
# on to the call limit. A long answer's wording would drown it, so it counts for no more than this many tokens.
STOPPING = 3.0
ANSWER_TOKENS = 12


class Renderer:
    """Turns episodes into one model's tokens, and its tokens into turns. It refuses a template that cannot work."""

    def __init__(self, tokenizer: Any, vocabulary_size: int, decoding: Decoding) -> None:
        self.tokenizer, self.decoding = tokenizer, decoding
        self._template = template = ChatTemplate(tokenizer, decoding.thinking)
        self.tagged = CALL_OPEN in tokenizer.get_added_vocab() and CALL_OPEN + '\\n{"name"' in template.source
        self.format: CallFormat = NativeFormat() if self.tagged else TextFormat(decoding.describe_tools)
        last_space, self.end_of_turn = template.end_of_turn()
        added = tokenizer.added_tokens_decoder
        special = [entry.content for token, entry in added.items() if entry.special or token == self.end_of_turn]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        # In the native format a turn starts free, so the model can open and close its own thinking.
        frame = Frame() if self.tagged and not template.opens_thinking else template.frame()
        self._opening, self._bridge = frame.opening.rstrip(" "), frame.bridge.lstrip()
        # A space before the reply, as Mistral's template has, belongs to the reply's first token.
        probe = tokenizer.decode(self._encode(template.prompt + frame.opening + frame.bridge + "A"))
        self._spaces = ("", "") if self.tagged else (" " * probe.endswith(" A"), last_space)
        self.grammar = Grammar(
            tokenizer, vocabulary_size, self.end_of_turn, self.format.syntax, self.tagged, self._spaces
        )
        self._bridge_ids = self.grammar.encode(self._bridge)
        self._marks_thinking = bool(self._bridge) and self._bridge_ids[0] in added
        if self._bridge and not self._marks_thinking and decoding.constrained and not self.tagged:
            raise TeachbackError(
                "The student has no single token that ends its thinking, so a constraint cannot tell where its reply "
                "starts. Turn off decoding.thinking or decoding.constrained."
            )

    @property
    def name(self) -> str:
        return "native" if self.tagged else "text"

    def context(self, episode: Episode) -> str:
        """What the model reads before its next turn."""
        messages = [self._for_template(message) for message in self.format.messages(episode)]
        return self._template.render(messages, self.format.schemas(episode)) + self._opening

    def decode(self, ids: list[int]) -> str:
        return self.grammar.decode(ids)

    def demonstration(self, episode: Episode, choices_only: bool = False) -> TokenizedEpisode:
        """A scripted episode, as if this model had written each of its turns.

        With `choices_only`, the targets are those that constrained decoding would ask the model for, under its masks.
        A call that the constraint rules out, and so the episode loop refuses, stays in the context but has no targets.
        """
        tape, so_far = TokenizedEpisode(), episode.model_copy(update={"turns": []})
        for turn in episode.turns:
            self.add_prompt(tape, so_far)
            tape.ids.extend(self._bridge_ids)  # a script has no thinking to learn from
            ids = self.grammar.spell(next(iter(turn.calls), None), self._as_text(turn.text), episode.tools)
            wording = min(1.0, ANSWER_TOKENS / len(ids))
            masks = self._taught(ids, episode.tools, choices_only) if turn.imitated else {}
            for position, token in enumerate(ids):
                if position in masks:
                    tape.learn(token, masks[position], weight=1.0 if turn.calls else wording if position else STOPPING)
                else:
                    tape.ids.append(token)
            tape.text += self.decode(self._bridge_ids + ids)
            so_far.turns.append(turn.model_copy(update={"raw": self._reply(ids[:-1])}))
        return tape

    def _taught(self, ids: list[int], tools: tuple[Tool, ...], choices_only: bool) -> Mapping[int, torch.Tensor | None]:
        """Return the positions of a demonstrated turn that are learnt from, each with its mask if it has one."""
        if self.decoding.constrained and not self.grammar.allows(ids, tools):
            return {}
        if self.decoding.constrained and choices_only:
            return self.grammar.choices(ids, tools)
        return dict.fromkeys(range(len(ids)))

    def add_prompt(self, tape: TokenizedEpisode, episode: Episode) -> None:
        """Put the context of the episode's next turn on its tape."""
        tape.read(self.context(episode), self._encode, self._encode_after_turn)

    def start_state(self, tools: tuple[Tool, ...], thoughts: bool) -> State:
        """The grammar's state at the start of a turn."""
        state = self.grammar.start(tools, thoughts) if self.decoding.constrained else self.grammar.free
        if self._marks_thinking:
            for token in reversed(self._bridge_ids):
                state = State({token: state})
            state.stay = "any"
        return state

    def read_turn(self, ids: list[int], tools: tuple[Tool, ...]) -> Turn:
        """The turn that the model wrote. Its thinking is kept in `<think>` tags, whatever marks its template uses."""
        text = self._reply(ids)
        if not self._bridge:
            return self.format.read(text, tools)
        mark = self._bridge if self._marks_thinking else self._bridge.rstrip()
        thought, ended, reply = text.partition(mark)
        return self.format.read(f"<think>{thought}" + f"</think>{reply}" * bool(ended), tools)

    def _reply(self, ids: list[int]) -> str:
        """A turn's text, without the spaces that the template puts around it."""
        return self.decode(ids).removeprefix(self._spaces[0]).removesuffix(self._spaces[1])

    def _for_template(self, message: Message) -> Message:
        """Templates take a call's arguments as an object, and thinking in a field of its own."""
        message = message | {"content": self._as_text(message["content"])}
        if message["role"] == "assistant" and self._bridge and not self.tagged:
            thought, reply = split_thinking(message["content"])
            message |= {"content": reply, "reasoning_content": thought}
        if calls := message.get("tool_calls"):
            message["tool_calls"] = [
                call | {"function": call["function"] | {"arguments": json.loads(self._as_text(arguments))}}
                for call in calls
                for arguments in [call["function"]["arguments"]]
            ]
        return message

    def _as_text(self, text: str) -> str:
        """Break up anything that spells a special token, so that a tool's output cannot end its own message."""
        return self._special.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _encode_after_turn(self, text: str) -> list[int]:
        """SentencePiece cuts the start of a text differently from what follows a turn's last token."""
        ids = self._encode(self.decode([self.end_of_turn]) + text)
        return ids[ids.index(self.end_of_turn) + 1 :]
