"""Each vendor's behaviour, over HTTP against a stand-in. Nothing here is sent to a preset's own address."""

import json
import subprocess
import sys

import pytest
from openai.types.responses import Response as OpenAIResponse
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from blocks.support.errors import TeachbackError
from blocks.support.files import validate
from students.environments.authored import assignments
from students.environments.contract import load
from students.export import export
from students.loop import play_all
from students.policies.hosted.chat import Chat, EndpointFailure, KeyRefused
from students.policies.hosted.model_list import model_names
from students.policies.hosted.policy import HostedPolicy
from students.policies.hosted.presets import PRESETS
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Ledger
from students.rendering.formats import TextFormat
from students.types import Episode, Limits, Parameter, Tool
from tests.support import vendors
from tests.support.endpoint import Response, refuses, says
from tests.support.modules import LOCKERS, lockers

HELLO = [{"role": "user", "content": "Hello"}]
SECRET = "sk-test-0123456789abcdef"
VENDORS = [vendors.openai_reasoner, vendors.gemini, vendors.deepseek, vendors.in_parts]
RICH = lockers(
    "locker: str)",
    "locker: str, side: 'Literal[\"left\", \"right\"]' = 'left', rows: list[list[int]] | None = None, tags: list = [])",
    'holds."""',
    'holds.\n\n        Args:\n            locker (str): Its number,\n                like L1.\n        """',
)


def play(endpoint, count=2, source=LOCKERS, ledger=None, **settings):
    policy = HostedPolicy(Chat(endpoint.settings(concurrency=1, retries=0, **settings), ledger), Limits())
    return list(play_all(assignments(load(source), range(count)), policy, Limits()))


def ignore(thought, written):
    pass


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_model_that_wants_its_turns_back_can_win(endpoint, vendor):
    endpoint.respond = vendor
    assert [(episode.failure, episode.reward) for episode in play(endpoint)] == [(None, 1)] * 2


@pytest.mark.parametrize("on_progress", [None, ignore], ids=["whole", "streamed"])
@pytest.mark.parametrize("vendor", VENDORS)
def test_a_caller_can_append_the_message_and_go_on(endpoint, vendor, on_progress):
    endpoint.respond, chat = vendor, Chat(endpoint.settings(retries=0))
    tools, messages = [load(LOCKERS).tools[0].function_schema()], [{"role": "user", "content": "What is in L7?"}]
    first = chat.complete(messages, tools, on_progress=on_progress)
    assert [call.arguments for call in first.calls] == [{"locker": "L7"}]
    [call] = first.message["tool_calls"]
    messages += [first.message, {"role": "tool", "tool_call_id": call["id"], "content": '{"holds": "drum"}'}]
    assert chat.complete(json.loads(json.dumps(messages)), tools, on_progress=on_progress).text == "drum"


def test_the_responses_api_is_chosen_by_one_refusal_or_by_the_preset(endpoint):
    endpoint.respond = vendors.openai_reasoner
    play(endpoint)
    assert endpoint.paths == ["chat/completions"] + ["responses"] * 5
    endpoint.paths.clear()
    play(endpoint, 1, preset="openai", reasoning_effort="high", extra_body={"reasoning": {"summary": "auto"}})
    sent = endpoint.requests[-1]
    assert set(endpoint.paths) == {"responses"}
    assert (sent["reasoning"], sent["store"]) == ({"effort": "high", "summary": "auto"}, False)
    assert [(tool["name"], tool["strict"]) for tool in sent["tools"]] == [("open_locker", False)]
    assert sent.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    OpenAIResponse.model_validate(vendors.openai_reasoner(sent).body | {"usage": None})


def test_a_model_without_reasoning_is_not_asked_for_it_again(endpoint):
    fine = vendors.openai_response({"model": "m"}, vendors.openai_message("fine"))
    endpoint.script(refuses(400, "Encrypted content is not supported with this model."), fine)
    assert Chat(endpoint.settings(api="responses")).complete(HELLO).text == "fine"
    assert ["include" in request for request in endpoint.requests] == [True, False]


def test_an_id_that_comes_again_in_a_later_turn_is_replaced(endpoint):
    endpoint.respond, chat = vendors.chat_turn, Chat(endpoint.settings())
    first = chat.complete(HELLO).message
    second = chat.complete([*HELLO, first, *HELLO]).message
    assert first["tool_calls"][0]["id"] == "call_theirs" != second["tool_calls"][0]["id"]


def test_thinking_that_only_the_total_counts_is_charged(endpoint):
    endpoint.respond, ledger = vendors.gemini, Ledger()
    play(endpoint, 1, ledger=ledger, input_price=2, output_price=10)
    assert (ledger.spent.tokens, ledger.spent.cost) == (2 * 1120, pytest.approx(2 * (100 * 2 + 1020 * 10) / 1e6))


@pytest.mark.parametrize("wording", vendors.CONTEXT_REFUSALS.values(), ids=vendors.CONTEXT_REFUSALS)
def test_a_request_is_fitted_to_a_context_of_4096_after_one_refusal(endpoint, wording):
    endpoint.respond = vendors.with_context(4096, wording)
    assert [episode.reward for episode in play(endpoint)] == [1, 1]
    assert len(endpoint.requests) == 5


def test_a_larger_context_keeps_our_limit_wherever_it_fits(endpoint):
    chat = Chat(endpoint.settings())
    for prompt in (5000, 300):
        endpoint.respond = vendors.with_context(8192, prompt=prompt)
        chat.complete(HELLO, max_tokens=4096)
    assert [request.get("max_tokens") for request in endpoint.requests] == [4096, None, 4096]


@pytest.mark.parametrize(("context", "ending", "reward"), [(4096, "out_of_tokens", 0), (2048, "failed", None)])
def test_a_full_context_is_scored_only_if_it_held_a_whole_episode(endpoint, context, ending, reward):
    endpoint.respond = vendors.with_context(context, prompt=context)
    assert [(episode.ending, episode.reward) for episode in play(endpoint, 1)] == [(ending, reward)]


@pytest.mark.parametrize(
    "wording",
    [
        "max_tokens is too large: 16000. This model supports at most 8192 completion tokens",
        "max_tokens: 16000 > 8192, which is the maximum allowed number of output tokens for m",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    ],
)
def test_a_models_own_longest_reply_is_learnt_and_is_not_our_limit(endpoint, wording):
    endpoint.script(refuses(400, wording), says("It is", finish="length", usage=(100, 8192)))
    reply = Chat(endpoint.settings()).complete(HELLO)
    assert (endpoint.requests[-1]["max_tokens"], reply.cut_off, reply.at_our_limit) == (8192, True, False)


def test_a_stream_reports_progress_outlasts_the_time_out_and_loses_a_split_key(endpoint, monkeypatch):
    monkeypatch.setenv("LAB_KEY", SECRET)
    reply, seen = says(text := f"a\u2028b 箱 {SECRET}"), []
    reply.body["choices"][0]["message"]["reasoning_content"] = "Let me think."
    endpoint.script(Response(None, events=vendors.as_stream(reply).events, drip=0.1))
    chat = Chat(endpoint.settings(key_variable="LAB_KEY", timeout=1, retries=0))
    completion = chat.complete(HELLO, on_progress=lambda *counts: seen.append(counts))
    assert (completion.text, completion.reply_tokens) == ("a\u2028b 箱 [key]", 20)
    assert seen == sorted(seen) and {(5, 0), (13, 5), (13, len(text))} <= set(seen)


WHOLE = vendors.as_stream(says("fine")).events
BROKEN = {
    "it stops early": Response(None, events=WHOLE[:3]),
    "an error arrives": Response(None, events=[*WHOLE[:3], {"error": {"message": "Provider down."}}]),
    "only keep-alives": Response(None, events=[": PROCESSING"] * 100 + WHOLE, drip=0.1),
    "no streaming": refuses(400, "Your organization must be verified to stream this model."),
    "no counts": refuses(400, "Unknown parameter: 'stream_options'."),
}


@pytest.mark.parametrize("trouble", BROKEN.values(), ids=BROKEN)
def test_a_stream_that_breaks_or_is_refused_is_asked_for_again(endpoint, trouble):
    endpoint.script(trouble, says("again"))
    assert Chat(endpoint.settings(timeout=1)).complete(HELLO, on_progress=ignore).text == "again"
    assert ("stream_options" in endpoint.requests[1]) == (trouble.status == 200)


def test_a_stream_that_ignores_the_limit_is_stopped(endpoint):
    endpoint.script(vendors.as_stream(says("x" * 600)))
    with pytest.raises(EndpointFailure, match="past its limit"):
        Chat(endpoint.settings()).complete(HELLO, max_tokens=2, on_progress=ignore)


def test_a_strict_server_gets_items_choices_and_descriptions(endpoint):
    endpoint.respond = vendors.strict_about_schemas
    assert [episode.reward for episode in play(endpoint, 1, RICH)] == [1]
    function = endpoint.requests[0]["tools"][0]["function"]
    assert function["description"] == "Shows what a locker holds."
    assert function["parameters"]["properties"] == {
        "locker": {"type": "string", "description": "Its number, like L1."},
        "side": {"type": "string", "enum": ["left", "right"]},
        "rows": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}},
        "tags": {"type": "array", "items": {}},
    }


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        ("Optional[List[str]]", {"type": "array", "items": {"type": "string"}, "nullable": True}),
        ("tuple[float, ...]", {"type": "array", "items": {"type": "number"}}),
        ("Literal[-1, 2] | None", {"type": "integer", "enum": [-1, 2], "nullable": True}),
        ("list[Literal['a']]", {"type": "array", "items": {"type": "string", "enum": ["a"]}}),
        ("Annotated[int, 'How many.']", {"type": "integer", "description": "How many."}),
        ("int | str", {}),
        ("Literal[THINGS]", {}),
    ],
)
def test_a_hint_becomes_a_schema(hint, schema):
    [tool] = load(lockers("locker: str)", f'locker: "{hint}")')).tools
    assert tool.function_schema()["function"]["parameters"]["properties"] == {"locker": schema}


@pytest.mark.slow
def test_the_trl_export_carries_the_same_schema(tmp_path):
    source = RICH.replace("like L1.", "like L1. Returns: no (choices: any)")
    (package := export(source, "trl", "rich")).write(tmp_path)
    code = f"from {package.name}.env import Environment as E; from transformers.utils import get_json_schema as s; "
    ran = subprocess.run(
        [sys.executable, "-c", code + "import json; print(json.dumps(s(E().open_locker)))"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        check=True,
    )
    theirs = json.loads(ran.stdout)["function"]["parameters"]["properties"]
    assert theirs["locker"]["description"] == "Its number, like L1. Returns no (choices any)"
    for name, schema in load(source).tools[0].function_schema()["function"]["parameters"]["properties"].items():
        assert theirs[name] | {"description": ""} == schema | {"description": ""}


def test_sphinx_fields_describe_arguments_too():
    [tool] = load(lockers('holds."""', 'holds.\n\n        :param locker: Its number.\n        """')).tools
    assert (tool.summary, tool.details["locker"]["description"]) == ("Shows what a locker holds.", "Its number.")


def test_text_prompts_show_the_details_and_reprs_leave_them_out():
    [tool] = load(RICH).tools
    [system, _] = TextFormat(describe_tools=True).messages(Episode(key="", tools=(tool,)))
    assert system["content"].endswith(
        'open_locker(locker, side: "left" | "right", rows: array of array of integer, tags: array): '
        "Shows what a locker holds. Args: locker (str): Its number, like L1."
    )
    assert repr(tool) == repr(Tool(name=tool.name, description=tool.description, parameters=tool.parameters))
    assert Parameter(name="rows", type="array", required=False) in set(tool.parameters)


def test_effort_fields_and_headers_are_sent_and_secrets_are_only_named(endpoint, monkeypatch):
    monkeypatch.setenv("GATE", f"Bearer {SECRET}")
    extras = {"extra_body": {"top_k": 5}, "headers": {"X-Title": "Lab"}, "header_variables": {"Gate-Auth": "GATE"}}
    settings = endpoint.settings(reasoning_effort="low", **extras)
    endpoint.script(says(f"You sent {SECRET}"))
    assert Chat(settings).complete(HELLO).message["content"] == "You sent [key]"
    [request], [headers] = endpoint.requests, endpoint.headers
    assert (request["reasoning_effort"], request["top_k"]) == ("low", 5)
    assert (headers["X-Title"], headers["Gate-Auth"]) == ("Lab", f"Bearer {SECRET}")
    assert SECRET not in settings.model_dump_json()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"headers": {"Authorization": "abc"}}, "header_variables"),
        ({"headers": {"x-api-key": "abc"}}, "header_variables"),
        ({"headers": {"X-Gate": "Bearer abc"}}, "header_variables"),
        ({"headers": {"X-Gate": SECRET}}, "header_variables"),
        ({"headers": {"X-Gate": "Zq83hTT0a91LLx"}}, "header_variables"),
        ({"headers": {"X-Title": "a\nb"}}, "one line"),
        ({"header_variables": {"X-Gate": SECRET}}, "not the key"),
        ({"extra_body": {"provider": {"api_key": "abc"}}}, "hold a key"),
        ({"extra_body": {"user": SECRET}}, "hold a key"),
        ({"model": "Zq83hTT0a91LLx"}, "model of {key} seems"),
        ({"model": "sk-proj-Zq83hTT0b91LLxw7Kd2mPb"}, "model of {key} seems"),
        ({"extra_body": {"max_tokens": 10**6}}, "sets itself"),
        ({"extra_body": {"top_p": float("nan")}}, "JSON values"),
        ({"preset": "antropic"}, "Did you mean 'anthropic'"),
        ({"base_url": "http://127.0.0.1:80a/v1"}, "port"),
        ({"base_url": "http://127.0.0.1:99999/v1"}, "port"),
        ({"base_url": "http://a..example/v1"}, "host name"),
    ],
)
def test_bad_settings_are_refused_before_they_are_stored(monkeypatch, changes, message):
    monkeypatch.setenv("LAB_TOKEN", "Zq83hTT0a91LLx")
    values = {"base_url": "https://lab.example", "model": "m"} | changes
    with pytest.raises(TeachbackError, match=message) as caught:
        validate(Endpoint, values, "x").refuse_stored_secrets()
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("preset", "model", "prices"),
    [
        ("openai", "gpt-4o", (2.5, 10)),
        ("anthropic", "claude-haiku-4-5", (1, 5)),
        ("gemini", "models/gemini-2.5-flash", (0.3, 2.5)),
        ("openrouter", "openai/gpt-4o", (2.5, 10)),
        ("openai", "no-such-model", (0, 0)),
        ("ollama", "gpt-4o", (0, 0)),
    ],
)
def test_list_prices_follow_the_preset_or_the_address(preset, model, prices):
    for where in ({"preset": preset}, {"base_url": PRESETS[preset].base_url}):
        found = Endpoint(model=model, **where)
        assert (found.input_price, found.output_price) == prices


def test_what_is_given_wins_over_the_preset_and_its_key_stays_with_its_address():
    own = Endpoint(preset="openai", model="gpt-4o", input_price=0)
    assert (own.input_price, own.output_price, own.key_variable) == (0, 10, "OPENAI_API_KEY")
    assert Endpoint.model_validate(own.model_dump(mode="json")) == own
    assert Endpoint(preset="openai", model="gpt-4o", base_url="https://proxy.example").key_variable is None


def test_models_are_listed_as_each_server_wants(endpoint, monkeypatch):
    def listing(*names):
        return Response({"data": [{"id": name} for name in names]})

    def anthropic(headers):
        return listing("b", "a") if headers["x-api-key"] == SECRET and headers["anthropic-version"] else refuses(401)

    monkeypatch.setenv("LAB_KEY", SECRET)
    endpoint.list_models = anthropic
    assert model_names(endpoint.settings(preset="anthropic", key_variable="LAB_KEY")) == ["a", "b"]
    with pytest.raises(KeyRefused):
        model_names(endpoint.settings())
    endpoint.list_models = lambda headers: listing("models/gemini-x")
    assert model_names(endpoint.settings(preset="gemini")) == ["gemini-x"]
    endpoint.list_models = lambda headers: Response(b"<html>")
    with pytest.raises(EndpointFailure, match="not with a list"):
        model_names(endpoint.settings())
