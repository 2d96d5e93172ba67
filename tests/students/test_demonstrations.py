"""A user's chats as demonstrations."""

import json
from pathlib import Path

import pytest

from blocks.support.errors import TeachbackError
from students.policies.decoding import Decoding
from students.rendering.formats import NativeFormat, TextFormat
from students.rendering.renderer import Renderer
from students.training.demonstrations import read_demonstrations
from students.types import INSTRUCTION
from tests.support.families import tokenizer_for

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "chats"
OPEN = {"name": "open_shed", "arguments": {"shed": "S11"}}


def case(name):
    return read_demonstrations((CASES / f"{name}.jsonl").read_text()).episodes


def chat(*messages, **fields):
    return json.dumps({"messages": [{"role": role, "content": text} for role, text in messages]} | fields)


def shared(*messages):
    return {"conversations": [{"from": role, "value": text} for role, text in messages]}


def course(episode):
    return episode.task, [(call.arguments["shed"], call.output) for call in episode.calls], episode.answer


def test_outputs_go_to_their_calls_by_id():
    assert course(case("results-out-of-order")[0])[1] == [("S11", "rake"), ("S22", "hose")]


def test_a_system_prompt_reaches_the_student_in_either_format():
    first, second = case("system-prompts")
    assert NativeFormat().messages(first)[0]["content"] == "The caller rents shed S11."
    assert TextFormat(False).messages(second)[0]["content"].startswith("The caller rents shed S22.")


def test_tools_as_text_and_content_in_parts_are_read():
    [described], [in_parts] = case("tools-as-text"), case("content-parts")
    assert course(described) == course(in_parts) == ("What is in shed S11?", [("S11", "rake")], "A rake.")
    assert (described.tools[0].description, in_parts.instruction) == ("Shows what a shed holds.", INSTRUCTION)


@pytest.mark.parametrize(
    "written",
    [
        shared(
            ("system", "Be brief."),
            ("human", "S11?"),
            ("function_call", json.dumps(OPEN)),
            ("observation", "rake"),
            ("gpt", "A rake."),
        ),
        shared(
            ("human", "S11?"),
            ("gpt", f"<tool_call>\n{json.dumps(OPEN)}\n</tool_call>"),
            ("tool", "<tool_response>\nrake\n</tool_response>"),
            ("gpt", "A rake."),
        )
        | {"system": "Be brief."},
        json.loads(
            chat(
                ("developer", "Be brief."),
                ("user", "S11?"),
                ("assistant", [{"type": "tool_use", "id": "t", "name": "open_shed", "input": {"shed": "S11"}}]),
                ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "rake"}]),
                ("assistant", "A rake."),
            )
        ),
    ],
)
def test_other_forms_give_the_same_episode_as_lines_or_as_a_list(written):
    for text in (json.dumps(written), json.dumps([written], indent=1)):
        [episode] = read_demonstrations(text).episodes
        assert (episode.instruction, *course(episode)) == ("Be brief.", "S11?", [("S11", "rake")], "A rake.")


@pytest.mark.parametrize("code", ['Try this:\nprint("rake")', 'open_shed(shed="S11")'])
def test_several_user_turns_are_kept_and_code_in_a_reply_is_no_call(code):
    [episode] = read_demonstrations(
        chat(("user", "How?"), ("assistant", code), ("user", "Why?"), ("assistant", "So."))
    ).episodes
    assert [(turn.text, turn.follow_up, turn.calls) for turn in episode.turns] == [
        (code, "Why?", []),
        ("So.", None, []),
    ]


@pytest.mark.parametrize("form", [TextFormat(True), NativeFormat()])
def test_our_own_export_reads_back_as_it_was(form):
    [episode, _] = case("system-prompts")
    read = read_demonstrations(json.dumps({"messages": form.messages(episode), "tools": form.schemas(episode)}))
    assert (read.episodes, read.notes) == ((episode,), ())


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning", "thinking"])
def test_thinking_beside_a_reply_is_noted(key):
    messages = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "!", key: "Hm."}]
    assert read_demonstrations(json.dumps({"messages": messages})).notes == ("Thinking is left out: line 1.",)


def test_what_is_left_out_is_noted_with_its_lines():
    talk = chat(
        ("assistant", "Hello."), ("user", "S11?"), ("assistant", "<think>Hm.</think>A rake."), ("user", "Thanks.")
    )
    unweighted = json.dumps(
        {"messages": [{"role": "user", "content": "?"}, {"role": "assistant", "content": "!", "weight": 0}]}
    )
    read = read_demonstrations("\n".join([talk, unweighted, talk]))
    assert [episode.answer for episode in read.episodes] == ["A rake."] * 2
    assert read.notes == (
        "What is said before the user's first message is left out: lines 1 and 3.",
        "Thinking is left out: lines 1 and 3.",
        "A last message that has no reply is left out: lines 1 and 3.",
        "A chat whose every reply has the weight 0 is left out: line 2.",
    )


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (chat(("user", "?"), ("assistant", "!"), golden=True), "marked golden"),
        (chat(("user", "?")), "expected a task from the user, and then"),
        (chat(("user", "?"), ("narrator", "!")), "a message is from 'narrator'"),
        (chat(("user", [{"type": "image_url"}]), ("assistant", "!")), "a part of the type 'image_url'"),
        (chat(("user", "?"), ("tool", "rake")), "a tool's output follows no call"),
        (json.dumps(shared(("human", "?"), ("function_call", OPEN), ("gpt", "!"))), "not followed by its output"),
        ((CASES / "content-parts.jsonl").read_text().replace('_id": "a"', '_id": "b"'), "answers none of the calls"),
        ('{"mesages": []}', "Did you mean 'messages'"),
        ("3", "expected an object"),
    ],
)
def test_a_chat_that_cannot_be_read_is_refused_with_its_line(line, said):
    with pytest.raises(TeachbackError, match=f"line 2: .*{said}"):
        read_demonstrations(f"\n{line}")


def test_a_turn_of_weight_0_is_context_only():
    [episode] = case("weight-zero")
    tokenizer = tokenizer_for("qwen2_5")
    tape = Renderer(tokenizer, len(tokenizer), Decoding()).demonstration(episode)
    learnt = tokenizer.decode([part.ids[target.position] for part in tape.segments for target in part.targets])
    assert "S99" in tokenizer.decode(tape.ids) and "S99" not in learnt and "S11" in learnt
