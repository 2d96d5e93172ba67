"""The constraint never changes what a student was taught to write, whatever the inputs' types and the tokenizer."""

import json
import random
import re
from functools import cache

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from students.environments.authored import assignments, grouped, solver
from students.environments.contract import load
from students.loop import perform, play_one
from students.policies.decoding import Decoding
from students.policies.local.branches import BranchingPolicy
from students.policies.local.decode_state import DecodeState
from students.policies.local.weights import Weights
from students.rendering.formats import TextFormat
from students.rendering.renderer import Renderer
from students.types import Call, Episode, Limits, Parameter, Tool, Turn
from tests.support.families import ARCHITECTURES, TEMPLATES, family_of, tokenizer_for
from tests.support.modules import lockers

REAL = ["HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-4.0-350m"]
# Tokenizers that have learnt from calls, so that their tokens span quotes and brackets as real ones do.
MERGING = [f"{kind} {template}" for kind in ("bytes", "sentencepiece") for template in ("smollm2", "qwen2_5")]
FAMILIES = [name for name in TEMPLATES if family_of(name) in ARCHITECTURES]
QUICK = ("qwen3", "gemma", "mistral", "gptoss")
TOKENIZERS = [*REAL, *MERGING, *(pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in FAMILIES)]

TEXTS = ["", " ", "mon", "monday", "mon day", "12", "null", '"', "\\", '\\"', "\n", "\r\t\b\f", "\x00\x1f", "\x7f", "/"]
TEXTS += ["é", "東京", "📦", "\u2028", "'", '")', '", ', "}}", "]", "\\u0041", "Answer:", "  "]
TEXTS += ["<|im_end|>", "<|end_of_text|>", "<tool_call>", "</tool_call>", "</think>", "[INST]", "<s>"]
INTEGERS = [0, 1, 12, 120, -1, -12, 2**62, -(10**30)]
FLOATS = [0.0, -0.0, 0.5, -12.25, 1e-7, -2.5e-300, 1e16, 1.7e308, 0.00012345678901234567]
LIMITS = Limits(max_tokens=100_000)


def some_value(draw, schema, depth=0):
    """Draw a value that fits a JSON Schema."""
    if schema.get("nullable") and draw.random() < 0.3:
        return None
    if "enum" in schema:
        return draw.choice(schema["enum"])
    size = range(draw.randrange(4 - min(depth, 3)))
    match schema.get("type") or draw.choice(["string", "number", "boolean", "null", "array", "object"]):
        case "string":
            return "".join(draw.choices(TEXTS, k=draw.randint(1, 3)))
        case "integer":
            return draw.choice(INTEGERS)
        case "number":
            return draw.choice(INTEGERS + FLOATS)
        case "boolean":
            return draw.random() < 0.5
        case "array":
            return [some_value(draw, schema.get("items", {}), depth + 1) for _ in size]
        case "object":
            return {draw.choice(TEXTS): some_value(draw, {}, depth + 1) for _ in size}


def some_schema(draw):
    kind = draw.choice(["string", "integer", "number", "boolean", "object", "array", "array", "enum", "enum", "any"])
    schema = {"nullable": True} if draw.random() < 0.25 else {}
    if kind == "enum":
        pool = draw.choice([TEXTS, TEXTS[:6], INTEGERS, [True, False], [*TEXTS[:7], *INTEGERS[:3], True]])
        return schema | {"enum": draw.sample(pool, draw.randint(1, min(4, len(pool))))}
    if kind == "array":
        schema["items"] = some_schema(draw)
    return schema if kind == "any" else schema | {"type": kind}


def some_tool(draw, name):
    details = {key: some_schema(draw) for key in draw.sample(["day", "days", "d", "n", "título"], draw.randrange(5))}
    parameters = [
        Parameter(name=k, type=s.get("type", "any"), required=draw.random() < 0.6) for k, s in details.items()
    ]
    return Tool(name=name, parameters=tuple(parameters), details=details)


def some_call(draw, tools):
    tool = draw.choice(tools)
    given = [p for p in tool.parameters if p.required or draw.random() < 0.7]
    schemas = {p.name: {"nullable": not p.required} | tool.details[p.name] for p in draw.sample(given, len(given))}
    return Call(name=tool.name, arguments={name: some_value(draw, schema) for name, schema in schemas.items()})


def some_tools(draw):
    return tuple(some_tool(draw, name) for name in ("book", "book_all", "Answer"))


def merging_tokenizer(kind, template):
    draw = random.Random(0)
    calls = [some_call(draw, some_tools(draw)) for _ in range(300)]
    lines = [line for c in calls for line in (TextFormat(False).write(Turn(calls=[c])), c.model_dump_json())]
    special = ["<|im_start|>", "<|im_end|>"]
    options = {"vocab_size": 900, "max_token_length": 6, "special_tokens": special, "show_progress": False}
    core = Tokenizer(models.BPE())
    if kind == "bytes":
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        core.train_from_iterator(lines, trainers.BpeTrainer(initial_alphabet=core.pre_tokenizer.alphabet(), **options))
    else:  # as Llama 2's is: a space before the text, and a token for each byte of a character that it lacks
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        core.train_from_iterator(
            [line.encode("ascii", "ignore").decode() for line in lines], trainers.BpeTrainer(**options)
        )
        model = json.loads(core.to_str())["model"]
        vocabulary = model["vocab"] | {f"<0x{byte:02X}>": len(model["vocab"]) + byte for byte in range(256)}
        core.model = models.BPE(vocabulary, [tuple(pair) for pair in model["merges"]], byte_fallback=True)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        core.decoder = decoders.Sequence(steps)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>")
    tokenizer.add_tokens(["<tool_call>", "</tool_call>"])
    tokenizer.chat_template = TEMPLATES[template].read_text()
    return tokenizer


@cache
def dialect_of(name):
    if name in REAL:
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=True)
        except OSError:
            pytest.skip(f"{name} has not been downloaded")
    else:
        tokenizer = merging_tokenizer(*name.split()) if name in MERGING else tokenizer_for(name)
    return Renderer(tokenizer, len(tokenizer), Decoding(max_turn_tokens=10_000))


def typed(hint, aliases=""):
    """Load the lockers module with a second input, `x`, of this hint."""
    return load(
        lockers(
            "locker: str)", f"locker: str, {hint})", "THINGS = [", f"from typing import Literal\n{aliases}\nTHINGS = ["
        )
    )


class Accepting:
    def __init__(self, tools):
        self.tools = tools

    def call(self, name, arguments):
        return "accepted"


def as_json(call):
    """JSON tells `1` from `1.0` and from `true`, which Python's equality does not."""
    return json.dumps([call.name, call.arguments, call.fault], sort_keys=True)


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_student_that_repeats_a_demonstration_writes_its_very_tokens(name):
    dialect, draw = dialect_of(name), random.Random(name)
    lossless = dialect.decode(dialect.grammar.encode("".join(TEXTS[:19]))) == "".join(TEXTS[:19])
    assert lossless or name in FAMILIES
    for _ in range(25):
        episode = Episode(key="", task="Go.", tools=some_tools(draw))
        for turn in [*(Turn(calls=[some_call(draw, episode.tools)]) for _ in range(4)), Turn(text=draw.choice(TEXTS))]:
            shown = episode.model_copy(update={"turns": [turn]})
            whole, choices = dialect.demonstration(shown), dialect.demonstration(shown, choices_only=True)
            seat = DecodeState(dialect, LIMITS, 0)
            seat.begin(episode, thoughts=False)
            for target in choices.targets:
                assert not seat.fill()
                assert dialect.grammar.mask(seat.state)[whole.ids[target.position]], turn
                seat.write(whole.ids[target.position])
            assert seat.fill() and seat.tape.ids == whole.ids, turn
            assert [id(target.allowed) for target in seat.tape.targets] == [id(t.allowed) for t in choices.targets]
            assert len(whole.targets) == len(whole.ids) - seat.start
            if lossless:
                assert list(map(as_json, seat.finish(episode).calls)) == list(map(as_json, turn.calls))


@pytest.mark.parametrize("name", [*REAL, *MERGING])
def test_the_grammar_allows_just_the_calls_that_the_loop_accepts(name):
    grammar, draw, verdicts = dialect_of(name).grammar, random.Random(name), []
    for _ in range(60):
        tools = some_tools(draw)
        for call in (some_call(draw, others) for others in (tools, tools, some_tools(draw))):
            if call.arguments:
                call.arguments[draw.choice(list(call.arguments))] = some_value(draw, some_schema(draw))
            verdicts.append(perform(Accepting(tools), call) == "accepted")
            assert grammar.allows(grammar.spell(call, "", tools), tools) == verdicts[-1], call
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize("name", MERGING)
def test_any_way_through_the_grammar_is_a_call_that_the_loop_accepts(name):
    dialect, draw, calls = dialect_of(name), random.Random(name), []
    # After a stray byte, SentencePiece's decoder garbles the bytes next to it too, so the walk takes whole characters.
    whole = torch.tensor(["\ufffd" not in dialect.decode([token]) for token in range(len(dialect.tokenizer))])
    for _ in range(150):
        state, ids = dialect.grammar.start(tools := some_tools(draw), False), []
        while not state.final:
            allowed = (dialect.grammar.mask(state) & whole).nonzero()[:, 0].tolist()
            edges = [token for token in state.edges if whole[token] or not state.stay]
            ids.append(draw.choice(allowed if state.stay == "string" and draw.random() < 0.5 else edges))
            state = state.after(ids[-1])
        text = dialect.decode(ids)
        if not re.search(r"\de\+?[23]\d\d", text):  # a number too large for a float is read as a fault
            calls += [(tools, call, text) for call in dialect.read_turn(ids[:-1], tools).calls]
    assert len(calls) > 50
    assert [text for tools, call, text in calls if perform(Accepting(tools), call) != "accepted"] == []


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        (MERGING[0], ['book(day="', "mon", '", n=', "-12", ", rate=", "0.5", ", up=", "true", ")"]),
        (
            MERGING[1],
            ['<tool_call>\n{"name": "book", "arguments": {"day": "', "mon", '", "n": ', "-12", ', "rate": ', "0.5"]
            + [', "up": ', "true", "}}\n</tool_call>"],
        ),
    ],
)
def test_plain_values_are_cut_where_stored_adapters_learnt_them(name, pieces):
    grammar, call = (
        dialect_of(name).grammar,
        Call(name="book", arguments={"day": "mon", "n": -12, "rate": 0.5, "up": True}),
    )
    assert grammar.spell(call, "", ())[:-1] == [token for piece in pieces for token in grammar.encode(piece)]


@pytest.mark.parametrize("choices_only", [False, True])
@pytest.mark.parametrize("value", ["sun", 3, None])
def test_a_call_that_breaks_its_hint_is_refused_and_not_taught(value, choices_only):
    dialect, tools = dialect_of(MERGING[0]), typed("x: Day", 'Day = Literal["mon", "tue"]').tools
    bad, good = (Call(name="open_locker", arguments={"locker": "L1", "x": x}) for x in (value, "tue"))
    assert perform(Accepting(tools), bad) == {"error": """The argument 'x' must be one of "mon" | "tue"."""}
    both, alone = (
        dialect.demonstration(Episode(key="", tools=tools, turns=[Turn(calls=[c]) for c in calls]), choices_only)
        for calls in ([bad, good], [good])
    )
    assert [both.ids[t.position] for t in both.targets] == [alone.ids[t.position] for t in alone.targets] != []
    assert f"x={json.dumps(value)})" in dialect.decode(both.ids)


ALIASES = """
import typing
Day = Literal["mon", "tue"]
Rest: TypeAlias = typing.Literal["sun"]
Days = list[Day]
Tree = list["Tree"]
"""


@pytest.mark.parametrize(
    ("hint", "shown"),
    [
        ("x: Day", 'x: "mon" | "tue"'),
        ("x: 'Days'", 'x: array of ("mon" | "tue")'),
        ("x: Day | Rest | None", 'x: "mon" | "tue" | "sun" | null'),
        ("x: Literal[Rest, 1, True, None]", 'x: "sun" | 1 | true | null'),
        ("x: Annotated[Optional[Day], 'When.'] = None", 'x: "mon" | "tue"'),
        ("x: Optional[str] = None", "x"),
        ("x: Optional[str]", "x: string | null"),
        ("x: Sequence[int | None]", "x: array of (integer | null)"),
        ("x: Union[int, float]", "x: number"),
        ("x: tuple[str, int]", "x: array"),
        ("x: Tree", "x: array"),
        ("x: Dict[str, int]", "x: object"),
        ("x: Day | int", "x: any"),
        ("x: Literal['a', 0.5]", 'x: "a" | 0.5'),
        ("x: None", "x: any"),
        ("x", "x: any"),
    ],
)
def test_a_described_signature_shows_what_its_hints_allow(hint, shown):
    [system, _] = TextFormat(describe_tools=True).messages(Episode(key="", tools=typed(hint, ALIASES).tools))
    assert f"open_locker(locker, {shown}):" in system["content"]


def test_listing_an_inputs_choices_does_not_change_a_bare_prompt():
    listed, plain = (
        TextFormat(describe_tools=False).messages(Episode(key="", tools=typed(hint, ALIASES).tools))
        for hint in ("x: Day, y: Days", "x: str, y: list[str]")
    )
    assert listed == plain


def test_tools_that_differ_only_in_their_choices_get_grammars_of_their_own():
    grammar, call = dialect_of(MERGING[0]).grammar, Call(name="open_locker", arguments={"locker": "", "x": 1})
    variants = [typed(f"x: Literal['a', {value}]").tools for value in (1, True, 2)]
    assert [grammar.allows(grammar.spell(call, "", tools), tools) for tools in variants] == [True, False, False]


class Reciter:
    """A model that likes, at each position, the token that a demonstration has there."""

    def __init__(self, ids, size):
        self._ids, self._size = ids, size

    def logits(self, batch):
        rows = torch.zeros(len(batch), self._size)
        for row, (seen, ids) in zip(rows, batch, strict=True):
            seen.ids = [0]
            row[self._ids[min(len(ids), len(self._ids) - 1)]] = 9
        return rows


def branches_of(dialect, module):
    """Return the call that each fork towards another word makes, from a student that repeats the solution's call."""
    limits = Limits(max_calls=1)
    shown = dialect.demonstration(play_one(assignments(module, [1])[0], solver(module), limits))
    policy = BranchingPolicy(Weights(None, dialect), limits, Reciter(shown.ids, len(dialect.tokenizer)))
    trunk, *others = grouped(module, [1], 40)
    play_one(trunk, policy, limits)
    forks = [fork for fork in policy.forks[trunk.key] if fork.rank is not None]
    policy.starts = {other.key: fork for other, fork in zip(others, forks, strict=False)}
    return [(fork, play_one(other, policy, limits).calls) for other, fork in zip(others, forks, strict=False)]


@pytest.mark.parametrize("name", [*REAL, *MERGING])
@pytest.mark.parametrize(
    "choices", [["in_stock", "in_transit", "in", "in_stock_soon", "lost", "lost twice", ""], [12, 1, 120, -3]]
)
def test_branching_tries_each_other_choice_whole(name, choices):
    hint, given = f"locker: str, x: Literal{choices})", f'{{"x": {choices[0]!r}, "locker"'
    tried = branches_of(dialect_of(name), load(lockers("locker: str)", hint, '{"locker": re', f"{given}: re")))
    assert {(fork.text, call.arguments["x"]) for fork, [call] in tried} == {(str(x), x) for x in choices[1:]}


def test_branching_tries_described_words_in_a_string_that_may_be_null():
    changes = ("locker: str)", "locker: str, x: str | None)", '{"locker": re', '{"x": "what", "locker": re')
    tried = branches_of(dialect_of(MERGING[0]), load(lockers(*changes)))
    assert {fork.text for fork, _ in tried} == {"locker", "holds"}
