"""A model's chat template, and what short probes of it show: its system role, and the text around a reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from jinja2 import TemplateError

from blocks.support.errors import TeachbackError
from students.rendering.formats import Message

_TODAY = date(2026, 1, 1)  # for templates that print the date, so that a prompt is the same on every day of a run
_NOW = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")
_NO_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)
_SYSTEM, _QUESTION, _THOUGHT, _REPLY = "§system", "§question", "§thought", "§reply"
_ASKED: list[Message] = [{"role": "user", "content": _QUESTION}]
_ANSWERED: list[Message] = [*_ASKED, {"role": "assistant", "content": _REPLY}]
_END_OF_THINKING = "\n</think>\n\n"


@dataclass(frozen=True)
class Frame:
    """The fixed text of a turn, after the generation prompt: `opening`, any thinking, `bridge`, and then the reply.

    For gpt-oss with thinking, the opening starts the analysis channel, and the bridge ends it and starts the final one.
    """

    opening: str = ""
    bridge: str = ""  # empty if the turn has no thinking


class ChatTemplate:
    def __init__(self, tokenizer: Any, thinking: bool) -> None:
        tokenizer.chat_template = tokenizer.chat_template or _NO_TEMPLATE
        self._tokenizer, self._thinking = tokenizer, thinking
        self.source = _NOW.sub(lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template())
        try:
            self.prompt, shown = self._apply(_ASKED), self._apply([*_ANSWERED, *_ASKED])
        except (TemplateError, TypeError) as error:
            raise TeachbackError(f"The student's chat template refuses a plain conversation: {error}") from error
        if _QUESTION not in self.prompt or _REPLY not in shown:
            raise TeachbackError("The student's chat template leaves out the text of a plain conversation.")
        try:
            self._has_system = _SYSTEM in self._apply([{"role": "system", "content": _SYSTEM}, *_ASKED])
        except TemplateError:
            self._has_system = False

    def render(self, messages: Sequence[Message], tools: list[dict[str, Any]] | None) -> str:
        """The conversation and the generation prompt. With no system role, the first user message takes that text."""
        if not self._has_system:
            system, user, *rest = messages
            messages = [user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]
        return self._apply(messages, tools=tools)

    @property
    def opens_thinking(self) -> bool:
        """Whether the generation prompt ends inside a thinking block."""
        return self.prompt.rstrip().endswith("<think>")

    def frame(self) -> Frame:
        if self._thinking:
            thoughtful = _ANSWERED[-1] | {"reasoning_content": _THOUGHT, "thinking": _THOUGHT}
            opening, thought, bridge = self._before_reply(thoughtful).partition(_THOUGHT)
            if thought:
                return Frame(opening, bridge)
            if self.opens_thinking:
                return Frame("", _END_OF_THINKING)
        opening = self._before_reply(_ANSWERED[-1])
        if self.opens_thinking and "</think>" not in opening:
            return Frame(_END_OF_THINKING)
        return Frame(re.sub(r"<think>\s*</think>\s*", "", opening))  # an empty block that the model need not write

    def end_of_turn(self) -> tuple[str, int]:
        """Any space after a reply, and the token that ends it. For GLM that is the start of the next message."""
        added = sorted((text for text in self._tokenizer.get_added_vocab() if text.strip()), key=len, reverse=True)
        for chat in (_ANSWERED, [*_ANSWERED, *_ASKED]):
            after = self._apply(chat, prompt=False).rpartition(_REPLY)[2].partition(_QUESTION)[0]
            if added and (match := re.search("|".join(map(re.escape, added)), after)):
                space = after[: match.start()]
                return space * space.isspace(), int(self._tokenizer.convert_tokens_to_ids(match[0]))
        if self._tokenizer.eos_token_id is None:
            raise TeachbackError("The student has no token that ends a turn, in its chat template or its tokenizer.")
        return "", int(self._tokenizer.eos_token_id)

    def _before_reply(self, reply: Message) -> str:
        """What the template puts between its generation prompt and the reply's text."""
        asked = self.prompt.rpartition(_QUESTION)[2]
        answered = self._apply([*_ASKED, reply], prompt=False).rpartition(_QUESTION)[2].partition(_REPLY)[0]
        return answered.removeprefix(asked) if answered.startswith(asked) else ""

    def _apply(self, messages: Sequence[Message], *, prompt: bool = True, tools: Any = None) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                list(messages),
                tools=tools,
                chat_template=self.source,
                tokenize=False,
                add_generation_prompt=prompt,
                enable_thinking=self._thinking,
                thinking=self._thinking,  # DeepSeek's name for it
            )
        )
