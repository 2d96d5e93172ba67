import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from blocks.support.errors import TeachbackError
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.hosted.chat import Chat, EndpointFailure, KeyRefused
from students.policies.hosted.policy import HostedPolicy
from students.policies.hosted.spending import Cap, CapReached, Ledger, Spend
from students.types import Limits
from tests.support.endpoint import Response, refuses, says
from tests.support.modules import LOCKERS

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "sk-test-0123456789"
TRANSIENT = {
    "429": refuses(429),
    "500": refuses(500),
    "503": refuses(503),
    "time-out": says("late", delay=1.5),
    "empty": says("", usage=(9, 0)),
    "not a completion": Response({"choices": []}),
    "an error in a 200": Response({"error": {"message": "Provider down."}, **says("It is").body}),
    "finished by an error": says("It is", finish="error"),
    "a trickle": Response(says("late").body, drip=0.2),
}


def play(endpoint, count=1, **settings):
    policy = HostedPolicy(Chat(endpoint.settings(**settings)), Limits())
    return list(play_all(assignments(load(LOCKERS), range(count)), policy, Limits()))


@pytest.mark.parametrize("trouble", TRANSIENT.values(), ids=TRANSIENT)
def test_trouble_is_retried_and_then_is_our_failure_not_a_zero(endpoint, trouble):
    endpoint.script(trouble, says("fine"))
    assert Chat(endpoint.settings(timeout=1)).complete(HELLO).text == "fine"
    endpoint.script(trouble)
    [episode] = play(endpoint, retries=1, timeout=1)
    assert (episode.ending, episode.reward) == ("failed", None)
    assert "in 2 tries" in episode.failure


def test_requests_arrive_whole_over_one_connection(endpoint):
    chat, messages = Chat(endpoint.settings()), [{"role": "user", "content": 'Æ "箱" 📦\n'}]
    tools = [{"type": "function", "function": {"name": "shut", "parameters": {}}}]
    for _ in range(3):
        chat.complete(messages, tools, temperature=0, max_tokens=5)
    sent = {"model": "stand-in", "messages": messages, "tools": tools, "temperature": 0, "max_tokens": 5}
    assert (endpoint.requests, endpoint.connections) == ([sent] * 3, 1)


def test_retry_after_sets_the_wait(endpoint, monkeypatch):
    waits = []
    monkeypatch.setattr("students.policies.hosted.chat.sleep", waits.append)
    endpoint.script(refuses(429, Retry_After=7), says("fine"))
    Chat(endpoint.settings()).complete(HELLO)
    assert sum(waits) == 7


def test_a_401_names_the_variable_and_is_not_retried(endpoint, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    endpoint.script(refuses(401, f"Bad key {KEY}"))
    with pytest.raises(KeyRefused, match="LAB_KEY") as caught:
        play(endpoint, key_variable="LAB_KEY")
    assert KEY not in str(caught.value)
    assert endpoint.keys == [f"Bearer {KEY}"]


def test_a_key_that_a_server_quotes_back_is_removed(endpoint, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    chat = Chat(endpoint.settings(key_variable="LAB_KEY"))
    endpoint.script(says(f"You sent {KEY}"), refuses(400, f"Odd key {KEY}"))
    assert chat.complete(HELLO).text == "You sent [key]"
    with pytest.raises(EndpointFailure, match=r"Odd key \[key\]"):
        chat.complete(HELLO)


@pytest.mark.parametrize("slash", ["\\/", "\\u002F", "%2F", "\\\\\\/"])
def test_so_is_one_that_is_escaped(endpoint, monkeypatch, slash):
    monkeypatch.setenv("LAB_KEY", "sk/test/0123456789")
    chat = Chat(endpoint.settings(key_variable="LAB_KEY"))
    for response in (says("Got sk/test/0123456789"), refuses(400, "Got sk/test/0123456789")):
        endpoint.script(Response(json.dumps(response.body).replace("/", slash).encode(), response.status))
        try:
            said = chat.complete(HELLO).text
        except EndpointFailure as failure:
            said = str(failure)
        assert "Got [key]" in said


def test_a_placeholder_key_stays_in_a_reply(endpoint, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "anything")
    endpoint.script(says("if anything: pass"))
    assert Chat(endpoint.settings(key_variable="LAB_KEY")).complete(HELLO).text == "if anything: pass"


def test_a_reply_that_cannot_be_read_counts_against_the_cap(endpoint):
    endpoint.script(Response(b"<html>"))
    with pytest.raises(CapReached):
        Chat(endpoint.settings(max_reply_tokens=1000), Ledger(Cap(tokens=4000))).complete(HELLO)
    assert len(endpoint.requests) == 2


def test_keys_are_only_ever_named(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)
    Chat(endpoint.settings()).complete(HELLO)
    assert KEY not in endpoint.keys[0]
    with pytest.raises(TeachbackError, match="UNSET_KEY is not set"):
        Chat(endpoint.settings(key_variable="UNSET_KEY"))
    with pytest.raises(ValidationError, match="not the key"):
        endpoint.settings(key_variable=KEY)


def test_options_that_a_model_rejects_are_dropped_for_good(endpoint):
    def respond(request):
        if "temperature" in request:
            return refuses(400, "Unsupported value: 'temperature'")
        return refuses(400, "Use 'max_completion_tokens' instead") if "max_tokens" in request else says("fine")

    endpoint.respond = respond
    chat = Chat(endpoint.settings(retries=0))
    assert [chat.complete(HELLO, temperature=0, max_tokens=5).text for _ in range(2)] == ["fine", "fine"]
    assert len(endpoint.requests) == 4
    assert endpoint.requests[-1]["max_completion_tokens"] == 5


def test_a_reply_cut_off_ends_the_episode_out_of_tokens(endpoint):
    endpoint.script(says("It is", finish="length"))
    [episode] = play(endpoint)
    assert (episode.ending, episode.reward) == ("out_of_tokens", 0)


def test_odd_tool_calls_each_get_an_answer_under_an_id_of_ours(endpoint):
    odd = [("open_locker", '{"locker": "L1"}'), ("open_locker", ""), ("open_locker", '{"locker": '), ("shut", "{}")]
    endpoint.script(says(None, *odd), says("drum"))
    [episode] = play(endpoint)
    for call, cause in zip(
        episode.calls, ["KeyError", "needs the argument", "not valid JSON", "no tool named"], strict=True
    ):
        assert cause in call.output["error"]
    asked, *answers = endpoint.requests[1]["messages"][2:]
    ids = [call["id"] for call in asked["tool_calls"]]
    assert [answer["tool_call_id"] for answer in answers] == ids
    assert len(set(ids) - {""}) == 4
    assert [json.loads(call["function"]["arguments"]) for call in asked["tool_calls"]] == [{"locker": "L1"}, {}, {}, {}]


@pytest.mark.parametrize("form", ["native", "text"])
def test_a_model_can_win_in_either_format_within_its_concurrency(endpoint, form):
    def respond(request):
        last = request["messages"][-1]["content"]
        if "holds" in last:
            return says(json.loads(last)["holds"], delay=0.05)
        locker = last.split()[-1][:-1]
        call = ("open_locker", json.dumps({"locker": locker}))
        return says(None, call, delay=0.05) if "tools" in request else says(f'open_locker("{locker}")', delay=0.05)

    endpoint.respond = respond
    assert [episode.reward for episode in play(endpoint, 9, tool_calls=form, concurrency=3)] == [1] * 9
    assert ("tools" in endpoint.requests[0]) == (form == "native")
    assert 1 < endpoint.most_at_once <= 3


def test_concurrent_requests_never_pass_the_cap(endpoint):
    endpoint.script(says("fine", usage=(400, 100), delay=0.02))
    ledger = Ledger(Cap(cost=0.004))
    chat = Chat(endpoint.settings(input_price=1, output_price=2, max_reply_tokens=100, concurrency=8), ledger)
    with ThreadPoolExecutor(8) as threads:
        asked = [threads.submit(chat.complete, HELLO) for _ in range(20)]
    assert [type(future.exception()) for future in asked].count(CapReached) == 14
    assert (len(endpoint.requests), ledger.spent.tokens) == (6, 3000)
    assert ledger.spent.cost == pytest.approx(0.0036)


def test_dollars_hold_priced_models_and_tokens_hold_the_others(endpoint):
    endpoint.script(says("fine", usage=(400, 100)))
    ledger = Ledger(Cap(cost=1, tokens=1500))
    priced = Chat(endpoint.settings(input_price=1, output_price=2, max_reply_tokens=100), ledger)
    unpriced = Chat(endpoint.settings(max_reply_tokens=100), ledger)
    for chat in [priced] * 4 + [unpriced] * 2:
        chat.complete(HELLO)
    with pytest.raises(CapReached, match="1,500 tokens for models with no price: 1,000 are spent"):
        unpriced.complete(HELLO)
    priced.complete(HELLO)
    assert ledger.spent == Spend(3500, pytest.approx(0.003), 1000)
    with pytest.raises(CapReached, match="1,500 tokens: 3,500 are spent"):
        Chat(priced.endpoint, Ledger(Cap(tokens=1500), ledger.spent)).complete(HELLO)


ERROR = {"error": {"message": "Provider down."}}


@pytest.mark.parametrize(
    ("reply", "tokens"),
    [
        (Response(ERROR), 0),
        (Response(None, events=[ERROR]), 0),
        (Response(ERROR | {"usage": {"prompt_tokens": 30, "completion_tokens": 4}}), 34),
        (
            Response(None, events=[{"choices": [{"delta": {"content": "It"}}], "usage": {"prompt_tokens": 9}}, ERROR]),
            11,
        ),
    ],
)
def test_an_error_inside_a_200_is_charged_for_what_was_written(endpoint, reply, tokens):
    endpoint.script(reply)
    with pytest.raises(EndpointFailure, match="Provider down"):
        Chat(endpoint.settings(retries=0), ledger := Ledger()).complete(HELLO)
    assert ledger.spent.tokens == tokens


def test_a_cancel_abandons_a_request_that_hangs_and_charges_its_most(endpoint):
    arrived, released = threading.Event(), threading.Event()

    def hang(request):
        arrived.set()
        released.wait(30)
        return says("late")

    def interrupt():
        if arrived.is_set():
            raise InterruptedError

    endpoint.respond, ledger = hang, Ledger(interrupt=interrupt)
    with pytest.raises(InterruptedError):
        Chat(endpoint.settings(max_reply_tokens=1000), ledger).complete(HELLO)
    released.set()
    assert ledger.spent.tokens > 1000
