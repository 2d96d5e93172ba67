import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from students.rendering.formats import MAX_NESTING, NativeFormat, TextFormat, call_from_json, to_json
from students.types import Call, Parameter, Tool, Turn

TOOLS = (Tool(name="find", parameters=(Parameter(name="id"), Parameter(name="deep", type="boolean", required=False))),)
TEXT = TextFormat(describe_tools=False)


@pytest.mark.parametrize(
    "raw",
    [
        'find(id="A1", deep=true)',
        "find('A1', True)",
        'Thought: I need it.\nAction: find(id="A1", deep=true)',
        '<think>find(id="no")</think>\n```python\nfind(id="A1", deep=True)\n```',
        '`find("A1", deep=true)`\r\nAnswer: too early',
    ],
)
def test_calls_as_models_write_them(raw):
    assert TEXT.read(raw, TOOLS).calls == [Call(name="find", arguments={"id": "A1", "deep": True})]


@pytest.mark.parametrize(
    ("raw", "answer"),
    [
        ("Answer: 4\nfind(id='x')", "4\nfind(id='x')"),
        ("It is lost (sorry).", "It is lost (sorry)."),
        ("item(s) lost", "item(s) lost"),
    ],
)
def test_answers(raw, answer):
    assert TEXT.read(raw, TOOLS) == Turn(text=answer, raw=raw)


@pytest.mark.parametrize("raw", ['find(id="A1"', "find(id=open('x'))", "find(id={1, 2})", "find(id=1e999)"])
def test_a_broken_call_is_a_fault_and_is_never_run(raw):
    [call] = TEXT.read(raw, TOOLS).calls
    assert (call.name, call.arguments, bool(call.fault)) == ("find", {}, True)


def test_tagged_calls():
    raw = 'Looking.<tool_call>\n{"name": "find", "arguments": {"id": "A"}}\n</tool_call>'
    raw += '\n<tool_call>{"name": </tool_call>'
    turn = NativeFormat().read(raw, TOOLS)
    assert (turn.text, turn.calls[0], bool(turn.calls[1].fault)) == (
        "Looking.",
        Call(name="find", arguments={"id": "A"}),
        True,
    )


_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(_values)
def test_a_written_call_reads_back(value):
    turn = Turn(calls=[Call(name="find", arguments={"id": value})])
    assert TEXT.read(TEXT.write(turn), TOOLS).calls == turn.calls


def calls_with(value):
    """The call `find(id=value)`, its value given as text, by each way that a call arrives."""
    return [
        *TEXT.read(f"find(id={value})", TOOLS).calls,
        *NativeFormat().read(f'<tool_call>{{"name": "find", "arguments": {{"id": {value}}}}}</tool_call>', TOOLS).calls,
        call_from_json("find", f'{{"id": {value}}}'),
    ]


@given(_values, st.sampled_from([to_json, json.dumps]))
@example("\N{PACKAGE}", json.dumps)
def test_every_format_reads_a_json_value_alike(value, spell):
    assert calls_with(spell(value)) == [Call(name="find", arguments={"id": value})] * 3


@pytest.mark.parametrize(
    "value", ['"\\ud83d"', "NaN", "1e999", "[" * 400 + "]" * 400, "[" * MAX_NESTING + "1" + "]" * MAX_NESTING], ids=len
)
def test_a_value_that_cannot_be_stored_is_a_fault(value):
    assert [(call.name, call.arguments, bool(call.fault)) for call in calls_with(value)] == [("find", {}, True)] * 3


@given(st.lists(st.sampled_from([*'[]{}":,-1e', "NaN", "null", '"a"', '"\\ud83d"', '"\\ud83d\\udce6"', "9" * 30])))
def test_any_value_gives_a_call_that_can_be_stored(pieces):
    for call in [*calls_with("".join(pieces)), call_from_json("\ud83d", None)]:
        assert Call.model_validate_json(call.model_dump_json()) == call


@given(st.lists(st.sampled_from(["find(", ")", '"', "=", "\n", "<tool_call>", "</think>", "{", "Answer:"]) | st.text()))
def test_any_text_reads_as_a_turn_that_can_be_stored(pieces):
    for form in (TEXT, NativeFormat()):
        turn = form.read("".join(pieces), TOOLS)
        assert Turn.model_validate_json(turn.model_dump_json()) == turn
