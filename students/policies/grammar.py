"""A token-level grammar for one turn: a well-formed call to a listed tool, or an answer.

A state says which tokens may come next. Fixed text is a trie of tokens, so wherever only one is possible the model
is not asked. Strings and numbers are constrained; after a list or an object opens, the rest of the call is free.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import torch

from students.policies.formats import ANSWER, CALL_OPEN, THOUGHT, Syntax, to_json
from students.types import Call, Tool

_STRING = re.compile(r'([^"\\\x00-\x1f]|\\["\\nt])+')
_WHOLE = {"integer": r"-?(0|[1-9][0-9]{0,17})", "number": r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?"}


@dataclass(eq=False)
class State:
    """Tokens in `edges` lead on; those of the class `stay` change nothing. With neither, the turn is over."""

    edges: dict[int, "State"] = field(default_factory=dict)
    stay: str | None = None

    @property
    def final(self) -> bool:
        return not self.edges and not self.stay

    @property
    def forced(self) -> int | None:
        return next(iter(self.edges)) if len(self.edges) == 1 and not self.stay else None

    def after(self, token: int) -> "State":
        return self.edges.get(token, self)


class _Number(State):
    """A state inside a number. Its edges depend on the digits so far, so they are worked out on first use."""

    def __init__(self, pattern: str, text: str, digits: dict[int, str], then: State) -> None:
        self.stay, self._parts = None, (pattern, text, digits, then)

    @cached_property
    def edges(self) -> dict[int, State]:  # type: ignore[override]
        pattern, text, digits, then = self._parts
        edges: dict[int, State] = {
            token: _Number(pattern, text + piece, digits, then)
            for token, piece in digits.items()
            if re.fullmatch(pattern, text + piece) or re.fullmatch(pattern, text + piece + "0")
        }
        return edges | then.edges if re.fullmatch(pattern, text) else edges


class Grammar:
    """The turns that one tokenizer can write. In the text format, each stands between the two `spaces`."""

    def __init__(
        self,
        tokenizer: Any,
        size: int,
        end_of_turn: int,
        syntax: Syntax,
        tagged: bool,
        spaces: tuple[str, str] = ("", ""),
    ) -> None:
        self._tokenizer, self._size, self._end = tokenizer, size, end_of_turn
        self._tagged, (self._space, self._last_space) = tagged, spaces
        self._syntax = replace(syntax, closing=syntax.closing + self._last_space)
        # SentencePiece adds a space at the start of a text, and drops it again. Ours are pieces of a longer text, so
        # they are decoded behind a token, and encoded behind a line break.
        self._end_text: str = tokenizer.decode([end_of_turn])
        self._before = "\n" * self._decode(tokenizer.encode("a", add_special_tokens=False)).startswith(" ")
        self._skipped = len(tokenizer.encode(self._before, add_special_tokens=False))
        pairs = [[end_of_turn, token] for token in range(min(size, len(tokenizer)))]
        self._texts = [text.removeprefix(self._end_text) for text in tokenizer.batch_decode(pairs)]
        self._digits = {token: text for token, text in enumerate(self._texts) if re.fullmatch(r"[-.0-9]+", text)}
        self._masks: dict[tuple[str | None, tuple[int, ...]], torch.Tensor] = {}
        self.free = State({end_of_turn: State()}, stay="any")
        self.start: Callable[[tuple[Tool, ...], bool], State] = cache(self._start)

    def mask(self, state: State) -> torch.Tensor:
        """True for each token that may follow. Equal masks are one shared tensor."""
        key = (state.stay, tuple(state.edges))
        if key not in self._masks:
            mask = self._classes[state.stay].clone()
            mask[list(state.edges)] = True
            self._masks[key] = mask
        return self._masks[key]

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(self._before + text, add_special_tokens=False))[self._skipped :]

    def _decode(self, ids: list[int]) -> str:
        text: str = self._tokenizer.decode([self._end, *ids], clean_up_tokenization_spaces=False)
        return text.removeprefix(self._end_text)

    def spell(self, call: Call | None, answer: str, tools: Iterable[Tool]) -> list[int]:
        """A demonstration's turn, cut into tokens where the grammar cuts it, so that what is taught can be sampled."""
        if call is None:
            pieces = [answer] if self._tagged else [self._space + ANSWER, f" {answer}{self._last_space}"]
        else:
            order = [p.name for tool in tools if tool.name == call.name for p in tool.parameters]
            names = sorted(call.arguments, key=lambda name: order.index(name) if name in order else len(order))
            pieces = [CALL_OPEN] * self._tagged + [self._opening(call.name)]
            for position, name in enumerate(names):
                value, quote = to_json(call.arguments[name]), '"' * isinstance(call.arguments[name], str)
                pieces[-1] += self._key(name, position == 0) + quote
                pieces += [value[1:-1] if quote else value, quote]
            pieces[-1] += self._syntax.closing
        return [token for piece in pieces for token in self.encode(piece)] + [self._end]

    def choices(self, turn: Iterable[int], tools: tuple[Tool, ...]) -> dict[int, torch.Tensor]:
        """The mask at each position where the model would be asked, up to any token that it could not write."""
        state, masks = self.start(tools, False), {}
        for position, token in enumerate(turn):
            if not (mask := self.mask(state))[token]:
                break
            if state.forced is None:
                masks[position] = mask
            state = state.after(token)
        return masks

    def _start(self, tools: tuple[Tool, ...], thoughts: bool) -> State:
        start = State(dict(self.free.edges), stay="any") if self._tagged else State()
        calls = State() if self._tagged else start
        after_call = start if self._tagged else State({self._end: State()})
        for tool in tools:
            self._arguments(calls, tool, 0, self._opening(tool.name), after_call, {})
        if self._tagged:
            start.edges |= {self.encode(CALL_OPEN)[0]: calls} if tools else {}
            return start
        self._add(start, self._space + ANSWER, self.free)
        if thoughts:
            ends = {token: State(dict(start.edges)) for token, text in enumerate(self._texts) if text == "\n"}
            self._add(start, self._space + THOUGHT, State(ends, stay="line"))
        return start

    def _arguments(self, trie: State, tool: Tool, first: int, lead: str, end: State, values: dict[int, State]) -> None:
        """Add to `trie` each way to go on from parameter `first`: the next key, skipping optional ones, or the end."""
        for index in range(first, len(tool.parameters)):
            parameter = tool.parameters[index]
            quote = '"' * (parameter.type == "string")
            if index not in values:
                then = State()
                self._arguments(then, tool, index + 1, quote, end, values)
                values[index] = self._value(parameter.type, then)
            self._add(trie, lead + self._key(parameter.name, first == 0) + quote, values[index])
            if parameter.required:
                return
        self._add(trie, lead + self._syntax.closing, end)

    def _value(self, kind: str, then: State) -> State:
        if kind == "string":
            return State(then.edges, stay="string")
        if kind in _WHOLE:
            return _Number(_WHOLE[kind], "", self._digits, then)
        if kind == "boolean":
            words = State()
            self._add(words, "true", then)
            self._add(words, "false", then)
            return words
        return self.free

    def _opening(self, name: str) -> str:
        return self._space + self._syntax.opening.replace("{name}", name)

    def _key(self, name: str, first: bool) -> str:
        return ("" if first else ", ") + self._syntax.key.replace("{name}", name)

    def _add(self, trie: State, text: str, then: State) -> None:
        *path, last = self.encode(text)
        for token in path:
            trie = trie.edges.setdefault(token, State())
        trie.edges[last] = then

    @cached_property
    def _classes(self) -> dict[str | None, torch.Tensor]:
        added = self._tokenizer.added_tokens_decoder
        special = {token for token, entry in added.items() if entry.special}
        tests: dict[str | None, Callable[[int, str], object]] = {
            None: lambda token, text: False,
            "any": lambda token, text: token not in special,
            "line": lambda token, text: token not in added and "\n" not in text,
            "string": lambda token, text: token not in added and _STRING.fullmatch(text),
        }
        padding = [False] * (self._size - len(self._texts))
        return {
            name: torch.tensor([bool(test(token, text)) for token, text in enumerate(self._texts)] + padding)
            for name, test in tests.items()
        }
