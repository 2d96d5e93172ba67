"""A token-level grammar for one turn: a well-formed call to a listed tool, or an answer.

A state says which tokens may come next. Fixed text is a trie of tokens, so wherever only one is possible the model
is not asked.

A call is cut into pieces that are tokenized apart: each string's content, each number and word, and the fixed text
between them. The cuts depend on the values alone, never on their declared types:

    book(day="  mon  ", hour=  9  , with=  ["  Ana  ", "  Ben  "]  , title=  null  )

`spell` takes one way through these pieces, and the grammar holds every way that the types allow. Ways that begin with
the same tokens share their states, so `title="` and `title=` are both open whether or not `="` is one token.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import torch

from students.rendering.formats import ANSWER, CALL_CLOSE, CALL_OPEN, THOUGHT, Syntax, to_json
from students.types import Call, Tool, ValueSchema

_PLAIN = re.compile(r'([^"\\\x00-\x1f]|\\["\\bfnrt])+')
_HEX = "[0-9a-fA-F]"
# Strings and numbers, a character at a time: for each place in one, the characters that may follow and where they lead.
# They keep to what both JSON and Python read alike, so there is no `\/` and no half of a surrogate pair.
_CHARACTERS = {
    "string": {r'[^"\\\x00-\x1f]': "string", r"\\": "escape"},
    "escape": {r'["\\bfnrt]': "string", "u": "4 hex"},
    "4 hex": {"[dD]": "3 hex below 800", _HEX: "3 hex"},
    "3 hex below 800": {"[0-7]": "2 hex"},
    "3 hex": {_HEX: "2 hex"},
    "2 hex": {_HEX: "1 hex"},
    "1 hex": {_HEX: "string"},
    "integer": {"-": "integer's sign", "0": "end", "[1-9]": "integer's digits"},
    "integer's sign": {"0": "end", "[1-9]": "integer's digits"},
    "integer's digits": {"[0-9]": "integer's digits"},
    "number": {"-": "sign", "0": "zero", "[1-9]": "digits"},
    "sign": {"0": "zero", "[1-9]": "digits"},
    "zero": {r"\.": "point"},
    "digits": {"[0-9]": "digits", r"\.": "point", "e": "exponent"},
    "point": {"[0-9]": "fraction"},
    "fraction": {"[0-9]": "fraction", "e": "exponent"},
    "exponent": {"[-+]": "exponent's sign", "[0-3]": "2 digits at most", "[4-9]": "1 digit at most"},
    "exponent's sign": {"[0-3]": "2 digits at most", "[4-9]": "1 digit at most"},
    "2 digits at most": {"[0-9]": "1 digit at most"},
    "1 digit at most": {"[0-9]": "end"},
    "end": {},
}
_COMPLETE = {"string", "integer's digits", "zero", "digits", "fraction", "2 digits at most", "1 digit at most", "end"}


@dataclass(eq=False)
class State:
    """Tokens in `edges` lead on; those of the class `stay` change nothing. With neither, the turn is over."""

    edges: dict[int, "State"] = field(default_factory=dict)
    stay: str | None = field(default_factory=lambda: None)  # a class attribute would hide it from `_Lazy`
    # Inside an input that has listed values: the tokens left of each one that is still open, and the value as text.
    listed: dict[tuple[int, ...], str] = field(default_factory=dict)

    @property
    def final(self) -> bool:
        return not self.edges and not self.stay

    @property
    def forced(self) -> int | None:
        return next(iter(self.edges)) if len(self.edges) == 1 and not self.stay else None

    def after(self, token: int) -> "State":
        return self.edges.get(token, self)


class _Lazy(State):
    """A state that is worked out on first use, since lists and objects nest without end."""

    def __init__(self, build: Callable[[], State]) -> None:
        self._build = build

    def __getattr__(self, name: str) -> Any:
        built = self._build()
        self.edges, self.stay, self.listed = built.edges, built.stay, built.listed
        return object.__getattribute__(self, name)


def _either(states: Sequence[State]) -> State:
    """Return the state that allows whatever any of these does. Where they share a token, all go on together."""

    def merge() -> State:
        targets = defaultdict(list)
        for state in states:
            for token, target in state.edges.items():
                targets[token].append(target)
        return State(
            {token: _either(shared) for token, shared in targets.items()},
            next((state.stay for state in states if state.stay), None),
            {tokens: text for state in states for tokens, text in state.listed.items()},
        )

    return states[0] if len(states) == 1 else _Lazy(merge)


def _path(tokens: Sequence[int], then: State, listed: str | None = None) -> State:
    """Return the state that leads through these tokens to `then`. `listed` is the listed value that they spell."""
    state = then if listed is None else _either([then, State(listed={(): listed})])
    for position in reversed(range(len(tokens))):
        state = State({tokens[position]: state}, listed={} if listed is None else {tuple(tokens[position:]): listed})
    return state


@cache
def _next_place(place: str, character: str) -> str | None:
    return next((to for pattern, to in _CHARACTERS[place].items() if re.fullmatch(pattern, character)), None)


def _quote(value: Any) -> str:
    return '"' * isinstance(value, str)


# What follows a value, given its closing quote, if it has one. The quote is a part of the fixed text after it.
_After = Callable[[str], State]
_ANY = ValueSchema()


@lru_cache(2)
def _token_texts(tokenizer: Any, size: int, before: int) -> list[str]:
    """Return each token's text, as it reads after the token `before`."""
    pairs, lead = [[before, token] for token in range(min(size, len(tokenizer)))], tokenizer.decode([before])
    return [text.removeprefix(lead) for text in tokenizer.batch_decode(pairs)]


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
        self._before = "\n" * self.decode(tokenizer.encode("a", add_special_tokens=False)).startswith(" ")
        self._skipped = len(tokenizer.encode(self._before, add_special_tokens=False))
        self._texts = _token_texts(tokenizer, size, end_of_turn)
        added = tokenizer.added_tokens_decoder
        self._special = {token for token, entry in added.items() if entry.special}
        self._markers = self._special | {end_of_turn} | {t for t, entry in added.items() if entry.content[:1] == "<"}
        markers = {CALL_OPEN, CALL_CLOSE} if tagged else set()
        markers |= {"</think>", *(added[token].content for token in self._markers if token in added)}
        self._marker_text = re.compile("|".join(map(re.escape, sorted(markers))))
        self._moves = cache(self._moves_from)
        self._starts: dict[object, State] = {}
        self._masks: dict[tuple[str | None, tuple[int, ...]], torch.Tensor] = {}
        self.free = State({end_of_turn: State()}, stay="any")

    def start(self, tools: tuple[Tool, ...], thoughts: bool) -> State:
        """Return the state at the start of a turn. With `thoughts`, a line of thought may come before the reply."""
        key = (thoughts, *((tool.name, tool.parameters, *map(tool.value_schema, tool.parameters)) for tool in tools))
        if key not in self._starts:
            self._starts[key] = self._start(tools, thoughts)
        return self._starts[key]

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

    def decode(self, ids: list[int]) -> str:
        text: str = self._tokenizer.decode([self._end, *ids], clean_up_tokenization_spaces=False)
        return text.removeprefix(self._end_text)

    def spell(self, call: Call | None, answer: str, tools: Iterable[Tool]) -> list[int]:
        """A demonstration's turn, cut into tokens where the grammar cuts it, so that what is taught can be sampled."""
        if call is None and self._tagged:
            pieces = [answer.replace(CALL_OPEN, f"<\u200b{CALL_OPEN[1:]}")]  # or it would open a call
        elif call is None:
            pieces = [self._space + ANSWER, f" {answer}{self._last_space}"]
        else:
            order = [p.name for tool in tools if tool.name == call.name for p in tool.parameters]
            arguments = json.loads(to_json(call.arguments))
            names = sorted(arguments, key=lambda name: order.index(name) if name in order else len(order))
            slots = [(self._key(name, position == 0), arguments[name]) for position, name in enumerate(names)]
            pieces = [CALL_OPEN] * self._tagged + self._cut(self._opening(call.name), slots, self._syntax.closing)
        return [*self._encode_pieces(pieces), self._end]

    def allows(self, turn: Iterable[int], tools: tuple[Tool, ...]) -> bool:
        """Say whether a model could write this whole turn, token for token, under the constraint."""
        state = self.start(tools, False)
        for token in turn:
            if token not in state.edges and not self._classes[state.stay][token]:
                return False
            state = state.after(token)
        return state.final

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

    def _cut(self, opening: str, slots: Iterable[tuple[str, Any]], closing: str) -> list[str]:
        """Cut a call, list or object into pieces. Each slot is a value with the fixed text that comes before it."""
        pieces = [opening]
        for lead, value in slots:
            pieces[-1] += lead + _quote(value)
            pieces += [*self._pieces(value), _quote(value)]
        pieces[-1] += closing
        return pieces

    def _pieces(self, value: Any) -> list[str]:
        """Cut a value into pieces, without its quotes. Text that spells a marker, such as `</think>`, is escaped."""
        if isinstance(value, list):
            return self._cut("[", [(", " * bool(n), item) for n, item in enumerate(value)], "]")
        if isinstance(value, dict):
            pairs = [((", " * bool(n), key), (": ", item)) for n, (key, item) in enumerate(value.items())]
            return self._cut("{", [slot for pair in pairs for slot in pair], "}")
        if isinstance(value, str):
            return [
                self._marker_text.sub(lambda found: f"\\u{ord(found[0][0]):04x}{found[0][1:]}", to_json(value)[1:-1])
            ]
        return [to_json(value)]

    def _encode_pieces(self, pieces: Iterable[str]) -> list[int]:
        return [token for piece in pieces for token in self.encode(piece)]

    def _start(self, tools: tuple[Tool, ...], thoughts: bool) -> State:
        if self._tagged:
            start = State(dict(self.free.edges), stay="any")
            if tools:
                start.edges[self.encode(CALL_OPEN)[0]] = _either([self._call(tool, start) for tool in tools])
            return start
        end = State({self._end: State()})
        reply = _either([*(self._call(tool, end) for tool in tools), self._text(self._space + ANSWER, self.free)])
        if not thoughts:
            return reply
        ends = {token: reply for token, text in enumerate(self._texts) if text == "\n"}
        return _either([reply, self._text(self._space + THOUGHT, State(ends, stay="line"))])

    def _call(self, tool: Tool, then: State) -> State:
        @cache
        def rest(first: int, lead: str) -> State:
            """Return each way to go on from parameter `first`: the next key, skipping optional ones, or the end."""
            ways = []
            for index, parameter in enumerate(tool.parameters[first:], first):
                key = self._key(parameter.name, first == 0)
                ways.append(self._slot(lead + key, tool.value_schema(parameter), partial(rest, index + 1)))
                if parameter.required:
                    return _either(ways)
            return _either([*ways, self._text(lead + self._syntax.closing, then)])

        return rest(0, self._opening(tool.name))

    def _slot(self, lead: str, schema: ValueSchema, after: _After) -> State:
        """Return the state before the fixed text `lead`, which a value of this schema follows."""

        def build() -> State:
            quoted, bare = (self._values(schema, quote, after) for quote in ('"', ""))
            ways = [(lead + '"', quoted), (lead, bare)]
            return _either([self._text(text, _either(values)) for text, values in ways if values])

        return _Lazy(build)

    def _values(self, schema: ValueSchema, quote: str, after: _After) -> list[State]:
        """Return the state at the start of each kind of value that the schema allows, of those with this quote."""
        then = _Lazy(partial(after, quote))
        if schema.choices:
            values = [json.loads(choice) for choice in (*schema.choices, *["null"] * schema.nullable)]
            listed = [self._pieces(value) for value in values if _quote(value) == quote]
            return [_path(self._encode_pieces(pieces), then, "".join(pieces)) for pieces in listed]
        kinds = ("string", "number", "boolean", "array", "object") if schema.type == "any" else (schema.type,)
        if quote:
            return [self._characters("string", then)] if "string" in kinds else []
        words = ["true", "false"] * ("boolean" in kinds) + ["null"] * (schema.nullable or schema.type == "any")
        states = [self._text(word, then) for word in words]
        states += [self._characters(kind, then) for kind in kinds if kind in ("integer", "number")]
        if "array" in kinds:
            states.append(self._collection("[]", lambda lead, on: self._slot(lead, schema.items or _ANY, on), then))
        if "object" in kinds:
            states.append(self._collection("{}", self._entry, then))
        return states

    def _collection(self, brackets: str, member: Callable[[str, _After], State], then: State) -> State:
        """Return the state before a list or an object. `member` makes the state before one of its items or entries."""

        @cache
        def after(quote: str) -> State:
            return _either([member(quote + ", ", after), self._text(quote + brackets[1], then)])

        return _either([member(brackets[0], after), self._text(brackets, then)])

    def _entry(self, lead: str, after: _After) -> State:
        return self._slot(lead, ValueSchema("string"), lambda quote: self._slot(quote + ": ", _ANY, after))

    def _characters(self, first: str, then: State) -> State:
        """Return the state at the start of a string's content or a number, which any cut into tokens may spell."""

        def build(place: str) -> State:
            edges = {token: states[to] for token, to in self._moves(place).items()}
            return State(edges | then.edges if place in _COMPLETE else edges, "string" if place == "string" else None)

        states: dict[str, State] = {place: _Lazy(partial(build, place)) for place in _CHARACTERS}
        return states[first]

    def _moves_from(self, start: str) -> dict[int, str]:
        """Return where each token leads from a place in a string or a number, for the tokens that fit there.

        Plain text in a string leads nowhere new. It is left to the class `string`, since it is most of the vocabulary.
        """
        moves = {}
        for token, text in enumerate(self._texts):
            if start == "string" and _PLAIN.fullmatch(text):
                continue
            place = start
            for character in text:
                if (to := _next_place(place, character)) is None:
                    break
                place = to
            else:
                if text and token not in self._markers:
                    moves[token] = place
        return moves

    def _text(self, text: str, then: State) -> State:
        return _path(self.encode(text), then)

    def _opening(self, name: str) -> str:
        return self._space + self._syntax.opening.replace("{name}", name)

    def _key(self, name: str, first: bool) -> str:
        return ("" if first else ", ") + self._syntax.key.replace("{name}", name)

    @cached_property
    def _classes(self) -> dict[str | None, torch.Tensor]:
        added = self._tokenizer.added_tokens_decoder
        tests: dict[str | None, Callable[[int, str], object]] = {
            None: lambda token, text: False,
            "any": lambda token, text: token not in self._special,
            "line": lambda token, text: token not in added and "\n" not in text,
            "string": lambda token, text: token not in self._markers and _PLAIN.fullmatch(text),
        }
        padding = [False] * (self._size - len(self._texts))
        return {
            name: torch.tensor([bool(test(token, text)) for token, text in enumerate(self._texts)] + padding)
            for name, test in tests.items()
        }
