import json

import httpx2
import openai
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file

from blocks.support.errors import TeachbackError
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.hosted.chat import Chat
from students.policies.hosted.policy import HostedPolicy
from students.policies.hosted.settings import Endpoint
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_weights
from students.serving.batching import Batcher
from students.serving.merging import require_fit, save_merged
from students.serving.server import ChatServer
from students.types import Call, Limits, Turn
from tests.support.modules import LOCKERS, lockers

ASK = {"role": "user", "content": "What is in L7?"}
TOOLS = [tool.function_schema() for tool in load(LOCKERS).tools]
CALLED = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "open_locker", "arguments": "{}"}}]}


def hosted(server, limits):
    return HostedPolicy(Chat(Endpoint(base_url=server.url, model="student", retries=0)), limits)


def outcomes(policy, limits, source=LOCKERS):
    episodes = play_all(assignments(load(source), range(6)), policy, limits)
    return {e.key: ([(t.text, t.calls) for t in e.turns], e.answer, e.ending, e.reward) for e in episodes}


def prefers_calls(weights):
    """Random weights would answer at once, so the token that opens a call is favoured."""
    opening = weights.dialect.grammar.encode("<tool_call>" if weights.dialect.tagged else "open_locker(")[0]
    choose = LocalPolicy._choose

    class Calling(LocalPolicy):
        def _choose(self, seat, logits):
            logits = logits.clone()
            logits[opening] += 100 * (len(seat.tape.ids) == seat.start)
            logits[weights.dialect.end_of_turn] += 200 * (len(seat.tape.ids) - seat.start > 8)
            for closing in ('"', "}", ")"):
                logits[weights.dialect.grammar.encode(closing)[0]] += 100 * (len(seat.tape.ids) - seat.start > 50)
            choose(self, seat, logits)

    return Calling


@pytest.mark.parametrize("student", ["tiny_llama", "tiny_qwen3"])
def test_a_served_student_plays_token_for_token_as_it_does_here(student, request):
    weights = load_weights(request.getfixturevalue(student), Decoding(max_turn_tokens=128, batch=8))
    source = lockers("locker: str)", "locker: str, side: 'Literal[\"left\", \"right\"]' = 'left')")
    limits, tapes = Limits(max_calls=3), []

    class Taped(prefers_calls(weights)):
        def release(self, episode):
            tapes.append([segment.ids for segment in self.seats.release(episode).tape.segments])
            super().release(episode)

    here = outcomes(Taped(weights, limits), limits, source)
    own, tapes = sorted(tapes), []
    with Batcher(policy := Taped(weights, limits)) as respond, ChatServer(respond) as server:
        assert outcomes(hosted(server, limits), limits, source) == here
    tapes += [[segment.ids for segment in seat.tape.segments] for seat in policy.seats._live.values()]
    assert sorted(tapes) == own
    assert max(len(turns) for turns, *_ in here.values()) > 1


class Recorded:
    """A policy that gives these turns in order, and keeps what it was shown."""

    width = 1

    def __init__(self, *turns):
        self.turns, self.shown = list(turns), []

    def advance(self, episodes):
        self.shown.append(episodes[0].model_copy(deep=True))
        if isinstance(turn := self.turns.pop(0), Exception):
            raise turn
        return [(episodes[0], turn)]

    def release(self, episode):
        pass


def test_an_unreadable_call_is_run_by_no_client_and_the_student_is_told_what_it_was_told_in_training():
    fault = "The call could not be read."
    policy = Recorded(Turn(calls=[Call(name="open_locker", fault=fault)], raw="open_locker(L7"), Turn(text="drum"))
    with Batcher(policy) as respond, ChatServer(respond) as server:
        [episode] = play_all(assignments(load(LOCKERS), [0]), hosted(server, Limits()), Limits())
    [turn] = policy.shown[1].turns
    assert episode.calls[0].fault and episode.answer == "drum"
    assert (turn.raw, turn.calls[0].output) == ("open_locker(L7", {"error": fault})


def test_a_student_that_goes_round_in_circles_ends_stuck_as_it_does_here():
    with Batcher(Recorded(Turn(stuck=True))) as respond, ChatServer(respond) as server:
        [episode] = play_all(assignments(load(LOCKERS), [0]), hosted(server, Limits()), Limits())
    assert (episode.ending, episode.turns) == ("stuck", [])


def test_openais_client_streams_calls_and_goes_on_with_the_conversation_after_a_failure():
    call = Call(name="open_locker", arguments={"locker": "L7"})
    policy = Recorded(Turn(calls=[call]), MemoryError("full"), Turn(text="drum"), Turn(text="No."))
    with Batcher(policy) as respond, ChatServer(respond, "mine") as server:
        client, messages = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0), [ASK]
        assert [model.id for model in client.models.list()] == ["mine"]
        with client.chat.completions.stream(model="mine", messages=messages, tools=TOOLS) as stream:
            [asked] = (first := stream.get_final_completion().choices[0].message).tool_calls
        assert json.loads(asked.function.arguments) == call.arguments
        messages += [first, {"role": "tool", "tool_call_id": asked.id, "content": '{"holds": "drum"}'}]
        with pytest.raises(openai.InternalServerError, match="full"):
            client.chat.completions.create(model="mine", messages=messages, tools=TOOLS)
        answer = client.chat.completions.create(model="mine", messages=messages, tools=TOOLS).choices[0].message
        messages += [answer, {"role": "user", "content": [{"type": "text", "text": "Anything else?"}]}]
        client.chat.completions.create(model="mine", messages=messages, tools=TOOLS)
    looked, answered = policy.shown[-1].turns
    assert (looked.calls[0].output, answered.text, answered.follow_up) == ({"holds": "drum"}, "drum", "Anything else?")


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        ({"messages": [ASK], "temperature": 0.7}, {}, 400, "no other temperature"),
        ({"messages": [ASK], "max_tokens": 0}, {}, 400, "max_tokens"),
        ({"messages": [ASK, CALLED, ASK]}, {}, 400, "followed by a tool message"),
        ({"messages": [ASK, {"role": "tool", "tool_call_id": "a"}]}, {}, 400, "tool_call_id"),
        ({"messages": [ASK | {"content": [{"type": "image_url"}]}]}, {}, 400, "must be text"),
        ({"messages": []}, {}, 400, "start with the user"),
        ([], {}, 400, "must be JSON with"),
        ({"messages": [ASK]}, {"Content-Type": "text/plain"}, 415, "application/json"),
        ({"messages": [ASK]}, {"Host": "pages.example"}, 403, "only as 127.0.0.1"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(body, headers, status, cause):
    with Batcher(Recorded()) as respond, ChatServer(respond) as server:
        reply = httpx2.post(f"{server.url}/chat/completions", json=body, headers=headers, trust_env=False)
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True)


def test_a_reply_keeps_to_the_clients_limit_and_reports_its_tokens(tiny_llama):
    policy = LocalPolicy(load_weights(tiny_llama, Decoding(constrained=False)), Limits())
    with Batcher(policy) as respond, ChatServer(respond) as server:
        reply = Chat(Endpoint(base_url=server.url, model="student")).complete([ASK], max_tokens=3)
        with pytest.raises(TeachbackError, match="Cannot listen"):
            ChatServer(respond, port=server.server_port)
    assert (reply.reply_tokens, reply.cut_off, reply.prompt_tokens > 20) == (3, True, True)


def test_merged_weights_give_the_adapters_logits(tiny_llama, tmp_path):
    bare, ids = load_weights(tiny_llama, Decoding()).model, torch.tensor([[5, 6, 7]])
    untrained = bare(ids).logits
    trained = get_peft_model(bare, LoraConfig(target_modules=["q_proj", "up_proj"], init_lora_weights=False)).eval()
    trained.save_pretrained(adapter := tmp_path / "adapter")
    require_fit(tiny_llama, adapter)
    save_merged(tiny_llama, adapter, tmp_path / "merged")
    merged = load_weights(str(tmp_path / "merged"), Decoding()).model
    torch.testing.assert_close(merged(ids).logits, trained(ids).logits, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(merged(ids).logits, untrained, atol=1e-2)
    assert not merged.use_kernels  # which on a GPU would be fetched from the Hub
    save_file({"base_model.model.unembed.lora_A.weight": torch.ones(1)}, adapter / "adapter_model.safetensors")
    with pytest.raises(TeachbackError, match="trains unembed"):
        require_fit(tiny_llama, adapter)
