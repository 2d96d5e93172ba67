"""Vendors' behaviours, as `respond` functions for `FakeEndpoint`. Each one wins the lockers task in two turns.

The refusals are worded as the vendors word them. Anthropic's and Ollama's replies follow their own types.
"""

import json

from tests.support.endpoint import Response, refuses, says

SIGNATURE = {"google": {"thought_signature": "EjQKMgEM"}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAAB"}


def move(last):
    """The locker to open and the answer to give, one of them None, after a message with this text."""
    return (None, json.loads(last)["holds"]) if "holds" in last else (last.split()[-1][:-1], None)


def chat_turn(request, usage=(100, 20), call=None, **fields):
    """A reply that plays lockers, with more `fields` in its message and more in its `call`."""
    locker, answer = move(request["messages"][-1]["content"])
    response = says(answer, *[("open_locker", json.dumps({"locker": locker}))] * bool(locker), usage=usage)
    message = response.body["choices"][0]["message"]
    message |= fields
    for one in message["tool_calls"] or ():
        one |= {"id": "call_theirs"} | (call or {})
    return response


def assistant_turns(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def as_stream(response):
    """The same completion in chunks of five characters, with its counts in a last chunk that has no choices."""
    choice = response.body["choices"][0]
    message, deltas = choice["message"], [{"role": "assistant", "content": None}]
    for key in ("reasoning_content", "content"):
        text = message.get(key) or ""
        deltas += [{"role": "assistant", key: text[n : n + 5]} for n in range(0, len(text), 5)]
    for index, call in enumerate(message["tool_calls"] or ()):
        arguments = call["function"]["arguments"]
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        pieces = (arguments[n : n + 5] for n in range(0, len(arguments), 5))
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
    chunks = [{"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]})
    return Response(
        None, events=[": keep-alive", *chunks, {"choices": [], "usage": response.body["usage"]}, "data: [DONE]"]
    )


def openai_response(request, *output, cut_off=False, reply_tokens=20):
    """A reply of the Responses API, streamed if that was asked for."""
    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "status": "incomplete" if cut_off else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": list(output),
        "usage": {"input_tokens": 100, "output_tokens": reply_tokens, "total_tokens": 100 + reply_tokens},
    }
    if not request.get("stream"):
        return Response(body)
    texts = [part["text"] for item in output if item["type"] == "message" for part in item["content"]]
    events = [{"type": "response.created"}, *({"type": "response.output_text.delta", "delta": text} for text in texts)]
    events.append({"type": f"response.{body['status']}", "response": body})
    return Response(None, events=[f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events])


def openai_message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content} | fields


def openai_reasoner(request):
    """It takes tools only on the Responses API, no temperature, and no call without the reasoning that led to it."""
    if "messages" in request:
        return refuses(
            400,
            f"Function tools with reasoning_effort are not supported for {request['model']} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        )
    if "temperature" in request:
        return refuses(400, "Unsupported parameter: 'temperature' is not supported with this model.")
    items = request["input"]
    for before, item in zip([{}, *items], items, strict=False):
        if item.get("type") == "function_call" and before != REASONING:
            return refuses(
                400, "Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item."
            )
        if item.get("type") == "function_call_output" and item["call_id"] != before.get("call_id"):
            return refuses(400, f"No tool call found for function call output with call_id {item['call_id']}.")
    encrypted = "reasoning.encrypted_content" in request.get("include", ())
    reasoning = REASONING | {"status": None} | ({} if encrypted else {"encrypted_content": None})
    locker, answer = move(items[-1].get("output") or items[-1]["content"])
    if answer:
        return openai_response(request, reasoning, openai_message("Hm. ", phase="commentary"), openai_message(answer))
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "open_locker"}
    return openai_response(request, reasoning, call | {"arguments": json.dumps({"locker": locker})})


def gemini(request):
    """It wants each call's signature back, and counts 1,000 tokens of thinking in the total alone."""
    if any(call.get("extra_content") != SIGNATURE for turn in assistant_turns(request) for call in turn["tool_calls"]):
        error = {"code": 400, "message": "Function call is missing a thought_signature in functionCall parts."}
        return Response([{"error": error}], 400)
    response = chat_turn(request, call={"extra_content": SIGNATURE})
    response.body["usage"]["total_tokens"] += 1000
    if not request.get("stream"):
        return response
    [choice] = response.body["choices"]  # each call comes whole, with no index
    chunk = {"choices": [{"delta": choice["message"], "finish_reason": "stop"}], "usage": response.body["usage"]}
    return Response(None, events=[chunk, "data: [DONE]"])


def anthropic(request):
    """The Messages API. It wants its signed thinking back, and sends only pings while it thinks."""
    thinking = {"type": "thinking", "thinking": "", "signature": "EqQB"}
    known = {"model", "max_tokens", "messages", "system", "tools", "thinking", "output_config", "stream"}
    if extra := sorted(request.keys() - known):
        return refuses(400, f"{extra[0]}: Extra inputs are not permitted")
    if any(turn["content"][0] != thinking for turn in assistant_turns(request)):
        return refuses(400, "Expected `thinking` or `redacted_thinking`, but found `tool_use`.")
    assert all(tool.keys() == {"name", "description", "input_schema"} for tool in request["tools"])
    [last] = request["messages"][-1]["content"]
    assert last["type"] == "text" or last["tool_use_id"] == "toolu_1"
    locker, answer = move(last.get("text") or last["content"])
    call = {"type": "tool_use", "id": "toolu_1", "name": "open_locker", "input": {"locker": locker}}
    block, ending = ({"type": "text", "text": answer}, "end_turn") if answer else (call, "tool_use")
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20}
    if not request.get("stream"):
        return Response({"type": "message", "content": [thinking, block], "stop_reason": ending, "usage": usage})
    whole, kind, key = (answer, "text", "text") if answer else (json.dumps(call["input"]), "input_json", "partial_json")
    pieces = [{"type": f"{kind}_delta", key: piece} for piece in ("", whole[:3], whole[3:])]
    events = [
        {"type": "message_start", "message": {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": thinking | {"signature": ""}},
        *[{"type": "ping"}] * 12,
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "EqQB"}},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "content_block_start",
            "index": 1,
            "content_block": block | ({"text": ""} if answer else {"input": {}}),
        },
        *({"type": "content_block_delta", "index": 1, "delta": piece} for piece in pieces),
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
    return Response(None, events=[f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events])


def ollama(request):
    """Its own API. A prompt past the context loses its start unless `truncate` is false. A token is three bytes."""
    prompt = len(json.dumps(request["messages"])) // 3
    if prompt > request["options"].get("num_ctx", 4096):
        assert request["truncate"] is False
        return Response({"error": "the prompt is longer than the context length currently available"}, 400)
    calls = [call for turn in assistant_turns(request) for call in turn["tool_calls"]]
    assert all(isinstance(call["function"]["arguments"], dict) for call in calls)
    assert all(turn["tool_name"] == "open_locker" for turn in request["messages"] if turn["role"] == "tool")
    locker, answer = move(request["messages"][-1]["content"])
    call = {"id": "call_x", "function": {"index": 0, "name": "open_locker", "arguments": {"locker": locker}}}
    message = {"role": "assistant", "content": answer or ""} | ({} if answer else {"tool_calls": [call]})
    end = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20}
    if request.get("stream") is False:
        return Response(end | {"message": message})
    lines = [{"message": {"content": "", "thinking": "Hm."}}, {"message": message}, end | {"message": {"content": ""}}]
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    return Response(body, headers={"Content-Type": "application/x-ndjson"})


def deepseek(request):
    if any(turn.get("reasoning_content") != "I should look." for turn in assistant_turns(request)):
        return refuses(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    response = chat_turn(request, reasoning_content="I should look.")
    return as_stream(response) if request.get("stream") else response


def in_parts(request):
    """Its `content` is a list of parts, with thinking among them, and it wants that back."""
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "I should look."}]}
    if any(turn["content"] != [thinking] for turn in assistant_turns(request)):
        return refuses(400, "The turn has been changed.")
    answer = move(request["messages"][-1]["content"])[1] or ""
    return chat_turn(request, content=[thinking, *({"type": "text", "text": letter} for letter in answer)])


CONTEXT_REFUSALS = {
    "vLLM 0.9": "This model's maximum context length is {context} tokens. However, you requested {total} tokens "
    "({prompt} in the messages, {limit} in the completion). Please reduce the length of the messages or completion.",
    "vLLM 0.11": "'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum context length "
    "is {context} tokens and your request has {prompt} input tokens ({limit} > {context} - {prompt}).",
    "vLLM 0.20": "This model's maximum context length is {context} tokens. However, you requested {limit} output "
    "tokens and your prompt contains at least {least} input tokens, for a total of at least {over} tokens.",
    "Anthropic": "input length and `max_tokens` exceed context limit: {prompt} + {limit} > {context}",
}


def with_context(context, wording=CONTEXT_REFUSALS["vLLM 0.11"], prompt=300):
    """A server that refuses a request whose prompt and reply limit do not fit its context together."""

    def respond(request):
        limit = request.get("max_tokens") or request.get("max_completion_tokens") or 1
        if prompt + limit <= context:
            return chat_turn(request, usage=(prompt, 20))
        sizes = {"total": prompt + limit, "least": context - limit + 1, "over": context + 1}
        return refuses(400, wording.format(context=context, prompt=prompt, limit=limit, **sizes))

    return respond


def strict_about_schemas(request):
    def sound(schema):
        return schema.get("type") != "array" or ("items" in schema and sound(schema["items"]))

    for function in (tool["function"] for tool in request["tools"]):
        if not all(map(sound, function["parameters"]["properties"].values())):
            return refuses(400, f"Invalid schema for function '{function['name']}': array schema missing items.")
    return chat_turn(request)


def thinker(needed, answer):
    """An author that streams its answer only if it has room for `needed` tokens, and otherwise only thinks."""

    def respond(request):
        limit = request.get("max_output_tokens") or request["max_tokens"]
        cut_off, used = limit < needed, min(limit, needed)
        if "input" in request:
            output = [REASONING] if cut_off else [REASONING, openai_message(answer)]
            return openai_response(request, *output, cut_off=cut_off, reply_tokens=used)
        counted = request["stream_options"]["include_usage"]
        response = says(
            None if cut_off else answer, finish="length" if cut_off else "stop", usage=counted and (100, used)
        )
        response.body["choices"][0]["message"]["reasoning_content"] = "Let me think."
        return as_stream(response)

    return respond
