"""A team's test cases as a tool benchmark."""

import json
from pathlib import Path

import pytest

from blocks.support.errors import TeachbackError
from builder.engine.benchmarks import catalog
from golden.benchmark import verified
from golden.cases.benchmark import ToolCases
from golden.catalog.adding import Options, read
from golden.catalog.registry import Catalog
from golden.catalog.verification import play, reference_scores
from students.policies.scripted import Scripted, recite
from students.types import Call
from tests.builder.duels.test_duels import teachback

SAMPLE = Path(__file__).parents[1] / "fixtures" / "cases" / "questions" / "tool-cases.jsonl"


def schema(name, /, **inputs):
    properties = {key: {"type": kind} for key, kind in inputs.items()}
    return {"name": name, "parameters": {"type": "object", "properties": properties, "required": list(inputs)[:1]}}


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


TOOLS = [
    schema("get_order", order="string"),
    schema("refund", payment_id="string", amount="number", note="string"),
]
FIND, REFUND = call("get_order", order="A7"), call("refund", payment_id="pay9", amount=12, note="Broken on arrival")
CASE = {
    "request": "Refund order A7.",
    "tools": TOOLS,
    "expected_calls": [FIND | {"result": {"payment": "pay9", "total": 12}}, REFUND],
}


def written(tmp_path, *cases):
    (path := tmp_path / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


def benchmark_of(tmp_path, *cases):
    return ToolCases("own", read(written(tmp_path, *cases), Options()).cases)


def played(benchmark, *calls, answer="Done.", item=0):
    return play(benchmark, benchmark.items[item], Scripted(lambda _: recite([Call(**one) for one in calls], answer)))


def test_cases_with_a_starting_state_can_be_passed_by_looking_things_up_and_not_by_guessing(home):
    result = teachback("golden", "add", "calendar", "--from", SAMPLE, "--json")
    assert result["verified"] == 2 and result["first"][0]["answer"].endswith('cancel_event(event_id="E101")')
    assert any(note.endswith('returned by its lookups: person_id "P2" in c2.') for note in result["inferred"])
    benchmark = catalog().open("calendar")
    assert reference_scores(benchmark) == {"do nothing": 0, "guess a call": 0, "call every tool": 0, "oracle": 1}

    def cancel(_):
        events = yield Call(name="find_person", arguments={"name": "rosa"})
        yield Call(name="cancel_event", arguments={"event_id": next(iter(events))})
        return "It is off."

    def book(_):
        person = yield Call(name="find_person", arguments={"name": "Sam"})
        yield Call(name="create_event", arguments=person | {"day": "wed", "hour": 11})
        return "It is on."

    assert [play(benchmark, i, Scripted(s))[1] for i, s in zip(benchmark.items, (cancel, book), strict=True)] == [1, 1]
    assert played(benchmark, answer="Cancelled.")[1] == 0


def refund(**changes):
    return call("refund", **REFUND["arguments"] | changes)


@pytest.mark.parametrize(
    ("calls", "score"),
    [
        ([FIND, REFUND], 1),
        ([call("get_order", order="B1"), FIND, refund(amount=12.0, note="It came in pieces")], 1),
        ([FIND, refund(colour="red"), REFUND], 1),  # the loop refuses the first, so it does nothing
        ([FIND, refund(colour="red")], 0),
        ([REFUND], 0),
        ([FIND, refund(amount=120)], 0),
        ([FIND, refund(note=" ")], 0),
        ([FIND, REFUND, REFUND], 0),
        ([FIND, refund(payment_id="pay8"), REFUND], 0),
        ([*(call("get_order", order=f"A{n}") for n in range(8)), REFUND], 0),
    ],
)
def test_an_episode_passes_with_the_expected_calls_and_no_other_action(tmp_path, calls, score):
    assert played(benchmark_of(tmp_path, CASE), *calls)[1] == score


@pytest.mark.parametrize(
    "results",
    [
        {},
        {"expected_calls": [FIND, REFUND], "tool_results": [FIND | {"output": {"payment": "pay9", "total": 12}}]},
        {
            "expected_calls": [{"type": "function", "function": FIND | {"arguments": '{"order": "A7"}'}}, REFUND],
            "tools": [
                TOOLS[0] | {"results": [{"arguments": {"order": "A7"}, "result": {"payment": "pay9", "total": 12}}]},
                {"type": "function", "function": TOOLS[1]},
            ],
        },
    ],
)
def test_a_result_is_given_only_for_its_arguments_wherever_it_is_written(tmp_path, results):
    episode, score = played(benchmark_of(tmp_path, CASE | results), call("get_order", order="B1"), FIND, REFUND)
    assert [one.failed for one in episode.calls] == [True, False, False] and score == 1
    assert episode.calls[1].output == {"payment": "pay9", "total": 12}


def test_a_case_that_nobody_could_pass_is_not_verified_and_one_that_wants_no_call_is(tmp_path):
    hidden = CASE | {"id": "hidden", "expected_calls": [FIND | {"result": {"total": 12}}, REFUND]}
    absent = CASE | {"id": "absent", "expected_calls": [call("ship", order="A7")]}
    chat = CASE | {"id": "chat", "request": "Hello!", "expected_calls": []}
    benchmark = Catalog(tmp_path / "golden").add("own", written(tmp_path, CASE | {"id": "a"}, chat, hidden, absent))
    assert {item.id: item.excluded for item in benchmark.items} == {
        "a": None,
        "chat": None,
        "absent": "It expects a call to ship, which is not among its tools.",
        "hidden": 'It needs the payment_id "pay9", which neither its request nor a tool gives.',
    }
    assert len(verified(benchmark)) == 2 and reference_scores(benchmark)["do nothing"] == 0
    assert [played(benchmark, *calls, answer="Hello.", item=1)[1] for calls in ([], [FIND])] == [1, 0]


def test_a_date_can_be_expected_only_where_the_case_gives_its_year(tmp_path):
    requests = ("Book tomorrow.", "It is 2 May 2024. Book tomorrow.")
    cases = [{"id": text, "request": text, "expected_calls": [call("book", day="2024-05-03")]} for text in requests]
    assert [bool(item.excluded) for item in benchmark_of(tmp_path, *cases).items] == [True, False]


def test_a_lookup_is_known_by_its_verb_in_any_case(tmp_path):
    names = ["GET_ORDER", "getOrder", "get_and_refund", "forget"]
    [case] = benchmark_of(tmp_path, {"request": "Hello!", "tools": names, "expected_calls": []}).cases.values()
    assert case.lookups == ("GET_ORDER", "getOrder")


def test_an_answer_that_a_lookup_gives_must_be_in_the_reply(tmp_path):
    asked = {"request": "What did A7 cost?", "answer": "12", "expected_calls": CASE["expected_calls"][:1]}
    benchmark = benchmark_of(tmp_path, CASE | asked)
    assert [played(benchmark, FIND, answer=text)[1] for text in ("It cost $12.", "120", "12.5", "Done.")] == [
        1,
        0,
        0,
        0,
    ]


def test_a_state_that_no_lookup_returns_is_shown_with_the_request(tmp_path):
    case = {"request": "Stop the fan.", "state": {"D4": "fan"}, "expected_calls": [call("home.stop", device_id="D4")]}
    episode, score = played(benchmark_of(tmp_path, case), call("home_stop", device_id="D4"))
    assert (episode.task, score) == ('Stop the fan.\n\nThe state now: {"D4": "fan"}', 1)


def test_tools_are_described_by_a_file_or_a_list_beside_the_cases_and_a_spreadsheet_can_hold_the_calls(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": TOOLS}))
    (tmp_path / "cases.csv").write_text('Request,Expected calls\nWhere is A7?,"get_order(order=""A7"")"\n')
    both = {"tools": TOOLS, "cases": [{"request": "Where is A7?", "expected_calls": [FIND]}]}
    (tmp_path / "both.json").write_text(json.dumps(both))
    [case] = read(tmp_path / "cases.csv", Options(tools=tmp_path / "tools.json")).cases
    assert [len(tool.parameters) for tool in case.tools] == [1, 3] and str(case.expected[0]) == 'get_order(order="A7")'
    assert read(tmp_path / "both.json", Options()).cases == [case]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"expected_calls": None}, "it has no expected calls"),
        ({"expected_calls": [{"name": "refund", "argumnets": {"amount": 1}}]}, "the call to refund has 'argumnets'"),
        ({"expected_calls": '[{"name": '}, ".* is not valid JSON"),
        ({"expected_calls": [{"arguments": {}}]}, "a call has no name"),
        ({"expected_calls": [FIND]}, "an earlier case has the same request"),
        ({"tools": [{"name": "refund", "parameters": ["amount"]}]}, "the inputs of the tool refund are not"),
    ],
)
def test_a_case_that_cannot_be_read_is_refused_with_its_line(tmp_path, change, said):
    with pytest.raises(TeachbackError, match=f"cases.jsonl, line 2: {said}"):
        benchmark_of(tmp_path, CASE, CASE | change)
