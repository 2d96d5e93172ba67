"""One model's way of talking: its tokenizer and chat template, with the call format that suits them."""

import re
from typing import Any

from students.policies.decoding import Decoding
from students.policies.formats import CALL_OPEN, CallFormat, NativeFormat, TextFormat
from students.policies.grammar import Grammar
from students.policies.tape import Tape
from students.types import Episode

# Weights in a demonstration. The decision to stop calling is one token an episode, and a student that misses it runs
# on to the call limit. A long answer's wording would drown it, so it counts for no more than this many tokens.
STOPPING = 3.0
ANSWER_TOKENS = 12

_NO_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)


class Dialect:
    def __init__(self, tokenizer: Any, vocabulary_size: int, decoding: Decoding) -> None:
        self.tokenizer, self.decoding = tokenizer, decoding
        tokenizer.chat_template = tokenizer.chat_template or _NO_TEMPLATE
        template = tokenizer.get_chat_template()
        self.tagged = CALL_OPEN in tokenizer.get_added_vocab() and CALL_OPEN + '\\n{"name"' in template
        self.format: CallFormat = NativeFormat() if self.tagged else TextFormat(decoding.describe_tools)
        special = [entry.content for entry in tokenizer.added_tokens_decoder.values() if entry.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self.end_of_turn = self._find_end_of_turn()
        self.grammar = Grammar(tokenizer, vocabulary_size, self.end_of_turn, self.format.syntax, self.tagged)

    @property
    def name(self) -> str:
        return "native" if self.tagged else "text"

    def context(self, episode: Episode) -> str:
        """What the model reads before its next turn."""
        messages = [
            message | {"content": self._as_text(message["content"])} for message in self.format.messages(episode)
        ]
        return str(
            self.tokenizer.apply_chat_template(
                messages,
                tools=self.format.schemas(episode),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=self.decoding.thinking,
            )
        )

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def demonstration(self, episode: Episode, choices_only: bool = False) -> Tape:
        """A scripted episode, as if this model had written each of its turns.

        With `choices_only`, the targets are those that constrained decoding would ask the model for, under its masks.
        """
        tape, so_far = Tape(), episode.model_copy(update={"turns": []})
        for turn in episode.turns:
            tape.read(self.context(so_far), self.grammar.encode)
            ids = self.grammar.spell(next(iter(turn.calls), None), self._as_text(turn.text), episode.tools)
            wording = min(1.0, ANSWER_TOKENS / len(ids))
            constrained = choices_only and self.decoding.constrained
            masks = self.grammar.choices(ids, episode.tools) if constrained else dict.fromkeys(range(len(ids)))
            for position, token in enumerate(ids):
                if position in masks:
                    tape.learn(token, masks[position], weight=1.0 if turn.calls else wording if position else STOPPING)
                else:
                    tape.ids.append(token)
            tape.text += self.decode(ids)
            so_far.turns.append(turn.model_copy(update={"raw": self.decode(ids[:-1])}))
        return tape

    def _as_text(self, text: str) -> str:
        """Break up anything that spells a special token, so that a tool's output cannot end its own message."""
        return self._special.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _find_end_of_turn(self) -> int:
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "§"}]
        match = self._special.search(self.tokenizer.apply_chat_template(chat, tokenize=False).rpartition("§")[2])
        return int(self.tokenizer.convert_tokens_to_ids(match[0]) if match else self.tokenizer.eos_token_id)
