"""Anthropic's and Ollama's own APIs, and the ways in which vendors end or refuse a reply. All are stand-ins."""

import pytest

from blocks.support.errors import TeachbackError
from builder.engine.players import require_student
from builder.engine.preflight import check_endpoint
from builder.engine.services import asking
from students.environments.contract import load
from students.policies.hosted.chat import Chat, ContextFull, NoCredit
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Ledger
from tests.students.test_vendors import HELLO, ignore, play
from tests.support import vendors
from tests.support.endpoint import Response, refuses, says
from tests.support.modules import LOCKERS

ROUTES = {"anthropic": "messages", "ollama": "../api/chat"}
TOOLS, ASK = [load(LOCKERS).tools[0].function_schema()], {"role": "user", "content": "What is in L7?"}


def chat_with(endpoint, vendor, ledger=None, **settings):
    endpoint.route, endpoint.respond = ROUTES[vendor], getattr(vendors, vendor)
    return Chat(endpoint.settings(preset=vendor, retries=0, **settings), ledger)


@pytest.mark.parametrize("vendor", ROUTES)
def test_a_model_wins_through_its_providers_own_api_whole_or_streamed(endpoint, vendor):
    chat = chat_with(endpoint, vendor, ledger := Ledger(), api="chat")  # as saved models have it
    first = chat.complete([ASK], TOOLS, on_progress=ignore)
    output = {"role": "tool", "tool_call_id": first.message["tool_calls"][0]["id"], "content": '{"holds": "drum"}'}
    assert first.calls[0].arguments == {"locker": "L7"}
    assert chat.complete([ASK, first.message, output], TOOLS, on_progress=ignore).text == "drum"
    assert ledger.spent.tokens == 240
    assert [(episode.failure, episode.reward) for episode in play(endpoint, preset=vendor)] == [(None, 1)] * 2
    assert Endpoint(preset=vendor, model="m").model_copy(update={"preset": None}).own_api == vendor


def test_anthropic_is_sent_the_effort_and_hidden_thinking_outlasts_the_time_out(endpoint):
    chat = chat_with(endpoint, "anthropic", reasoning_effort="low", timeout=0.6)
    endpoint.respond = lambda request: Response(None, events=vendors.anthropic(request).events, drip=0.06)
    assert chat.complete([ASK], TOOLS, on_progress=ignore).calls
    chat_with(endpoint, "anthropic", reasoning_effort="none").complete([ASK], TOOLS)
    low, none = endpoint.requests
    assert (low["output_config"], low["thinking"]["type"]) == ({"effort": "low"}, "adaptive")
    assert (none["thinking"], endpoint.headers[0]["anthropic-version"]) == ({"type": "disabled"}, "2023-06-01")


def test_an_effort_that_a_model_lacks_fails_the_preflight(endpoint):
    settings = chat_with(endpoint, "anthropic", reasoning_effort="low").endpoint
    endpoint.script(
        refuses(400, "adaptive thinking is not supported on this model"),
        refuses(400, "This model does not support the effort parameter."),
    )
    assert check_endpoint(settings).status == "error"
    assert all("output_config" in request for request in endpoint.requests)


def test_anthropic_is_asked_for_what_is_left_of_its_context(endpoint):
    chat, full = (
        chat_with(endpoint, "anthropic"),
        refuses(400, "`max_tokens` exceed context limit: 9000 + 16000 > 20000"),
    )
    endpoint.respond = lambda request: full if request["max_tokens"] > 11000 else vendors.anthropic(request)
    assert chat.complete([ASK], TOOLS).calls


def test_ollama_gets_a_context_that_holds_the_prompt_and_may_not_shorten_it(endpoint):
    long, chat = [ASK | {"content": "word " * 6000 + "L7?"}], chat_with(endpoint, "ollama", extra_body={"top_p": 0.5})
    for messages in (long, [ASK]):
        chat.complete(messages, max_tokens=100)
    assert [r["options"] for r in endpoint.requests] == [{"num_ctx": 16384, "num_predict": 100, "top_p": 0.5}] * 2
    with pytest.raises(ContextFull):
        chat_with(endpoint, "ollama", extra_body={"options": {"num_ctx": 4096}}).complete(long)


@pytest.mark.parametrize(
    "places",
    [({"index": 0, "id": "a"}, {"index": 0, "id": "b"}), ({"index": 0}, {"index": 0}), ({"id": ""}, {"id": ""})],
    ids=["ids at one index", "one index", "no index"],
)
def test_streamed_calls_are_told_apart_without_their_index(endpoint, places):
    pieces = []
    for number, place in enumerate(places):
        pieces.append(place | {"function": {"name": "open_locker", "arguments": '{"locker": '}})
        pieces.append({"index": place.get("index"), "function": {"arguments": f'"L{number}"}}'}})
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    endpoint.script(Response(None, events=[*chunks, {"choices": [{"finish_reason": "stop"}]}]))
    calls = Chat(endpoint.settings()).complete(HELLO, on_progress=ignore).calls
    assert [call.arguments for call in calls] == [{"locker": "L0"}, {"locker": "L1"}]


@pytest.mark.parametrize("ending", ["insufficient_system_resource", "abort", "content_filter", "unheard_of", None])
def test_an_interrupted_reply_is_our_failure_and_no_answer(endpoint, ending):
    endpoint.script(says("It is", finish=ending))
    [episode] = play(endpoint, 1, ledger=(ledger := Ledger()))
    assert (episode.ending, episode.reward, ledger.spent.tokens) == ("failed", None, 120)


def test_so_is_one_that_the_responses_api_filtered(endpoint):
    reply = vendors.openai_response({"model": "m"}, vendors.openai_message("It is"), cut_off=True)
    endpoint.script(Response(reply.body | {"incomplete_details": {"reason": "content_filter"}}))
    assert "content_filter" in play(endpoint, 1, api="responses")[0].failure


def test_a_judge_or_a_user_that_is_cut_off_has_not_replied(endpoint):
    endpoint.script(says("My order is number 12", finish="length"))
    with pytest.raises(TeachbackError, match="cut off"):
        asking(endpoint.settings())(HELLO, r"\S")


def test_a_temperature_that_the_user_set_is_never_dropped(endpoint):
    endpoint.respond = lambda request: refuses(400, "No 'temperature'.") if "temperature" in request else says("OK")
    check = check_endpoint(endpoint.settings(temperature=0.2))
    assert (check.status, "temperature" in check.message) == ("error", True)


def test_a_call_that_gemini_could_not_read_is_the_models_failed_call(endpoint):
    endpoint.script(says(None, finish="function_call_filter: MALFORMED_FUNCTION_CALL", usage=(9, 0)), says("drum"))
    [episode] = play(endpoint, 1)
    assert ([call.failed for call in episode.calls], episode.ending) == ([True], "answered")
    assert [message["role"] for message in endpoint.requests[1]["messages"][2:]] == ["assistant", "user"]


def test_gemini_gives_its_wait_in_the_body(endpoint, monkeypatch):
    monkeypatch.setattr("students.policies.hosted.chat.sleep", (waits := []).append)
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17s"}]
    error = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    endpoint.script(Response([{"error": error}], 429), says("fine"))
    Chat(endpoint.settings()).complete(HELLO)
    assert sum(waits) == 17


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(402, "This request requires more credits."),
        Response({"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}}, 429),
        refuses(400, "Your credit balance is too low to access the Anthropic API."),
        Response({"error": {"message": "Pay first.", "code": 402}}),
    ],
)
def test_an_empty_account_fails_the_preflight_and_stops_play(endpoint, refusal):
    endpoint.script(refusal)
    check = check_endpoint(endpoint.settings(), tools=True)
    assert (check.status, "too little credit" in check.message, len(endpoint.requests)) == ("error", True, 1)
    with pytest.raises(NoCredit):
        play(endpoint)


@pytest.mark.parametrize("status", [400, 404, 500])
def test_a_server_that_refuses_tools_fails_the_preflight(endpoint, status):
    endpoint.respond = lambda request: refuses(status, "No tools here.") if "tools" in request else says("Rain.")
    check = check_endpoint(endpoint.settings(), tools=True)
    assert (check.status, check.message.startswith("The server refuses tools.")) == ("error", True)


def test_a_flagged_prompt_fails_its_episode_and_is_not_blamed_on_the_key(endpoint):
    endpoint.script(refuses(403, 'm requires moderation on OpenAI. Your input was flagged for "harassment"'))
    assert "flagged the prompt" in play(endpoint, 1)[0].failure


def test_openais_variables_reach_no_other_server(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private-pass\nAuthorization: Bearer private-key")
    Chat(endpoint.settings()).complete(HELLO)
    assert "private" not in str(endpoint.headers[0])


@pytest.mark.parametrize(
    "extra",
    [
        {"token": "Zq83hTT0a91"},
        {"gateway": {"auth": {"value": "Zq83hTT0a91"}}},
        {"headers": [["X-Gate", "Bearer abc"]]},
        {"callback": "https://lab.example/hook?token=abc"},
        {"user": 'p\u00e4ss"word-0123'},
        {"note": "9f86d081884c7d659a2feaa0c55ad015"},
        {"tags": ["lab", "csk_Zq83hTT0a91LLxw7Kd2mPb"]},
        {"pass": "123e4567-e89b-12d3-a456-426614174000"},
        {"user_id": "the-second-KEY-of-all"},
    ],
)
def test_a_secret_in_extra_body_is_not_stored_and_a_record_that_has_one_opens(extra, monkeypatch):
    monkeypatch.setenv("LAB_PASSWORD", 'p\u00e4ss"word-0123')
    monkeypatch.setenv("LAB_API_KEY_2", "the-second-KEY-of-all")
    stored = Endpoint.model_validate({"base_url": "https://lab.example", "model": "m", "extra_body": extra})
    with pytest.raises(TeachbackError, match="hold a key"):
        stored.refuse_stored_secrets()
    plain = {"prompt_cache_key": "contest-0001", "eos_token": "<|im_end|>", "thinking": {"budget_tokens": 2000}}
    plain |= {"session_id": "9f86d081884c7d659a2feaa0c55ad015", "models": ["meta-llama/Llama-4-Scout-17B-16E-Instruct"]}
    stored.model_copy(update={"extra_body": plain}).refuse_stored_secrets()


def test_a_mistyped_student_folder_is_refused_without_loading_anything(tmp_path, monkeypatch):
    (tmp_path / "models" / "small").mkdir(parents=True)
    (tmp_path / "models" / "small" / "config.json").touch()
    monkeypatch.chdir(tmp_path)
    for sound in ("models/small", str(tmp_path / "models" / "small"), "Qwen/Qwen3-8B", "gpt2"):
        require_student(sound)
    for typed in ("models/smal", str(tmp_path / "models" / "smal")):
        with pytest.raises(TeachbackError, match=r"does not exist\. Did you mean .*small"):
            require_student(typed)
    with pytest.raises(TeachbackError, match=r"no config\.json"):
        require_student("models")
