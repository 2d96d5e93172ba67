"""Reading why a server refused a request. Servers say so only in prose, each in its own words."""

import re
from collections.abc import Collection

# A pattern for each optional field, in the order in which to try dropping them.
_UNWANTED = {
    "temperature": r"temperature",
    "thinking": r"adaptive thinking is not supported",  # the effort is still sent, and refused if it would be ignored
    "include": r"encrypted content is not supported|['\"]include\\?['\"]",
    "stream_options": r"stream_options",
    "stream": r"\bstream(ing)?\b",
    "max_tokens": r"max_completion_tokens",
}
_TOO_LONG = r"context[ _](length|size|window|limit)|prompt is too long|max_model_len|input token count"
_CONTEXT = (
    r"context length (?:is|of)(?: only)? (\d+)",  # vLLM, OpenAI, DeepSeek, OpenRouter, LM Studio
    r'"n_ctx": ?(\d+)',  # llama.cpp
    r"max_model_len\D{0,30}(\d+)",  # vLLM
    r"context limit: \d+ \+ \d+ > (\d+)",  # Anthropic
    r"tokens > (\d+) maximum",  # Anthropic
)
_LONGEST_REPLY = (
    r"supports at most (\d+) completion tokens",  # OpenAI
    r"> (\d+), which is the maximum allowed number of output tokens",  # Anthropic
    r"valid range of max_tokens is \[\d+, ?(\d+)\]",  # DeepSeek
)
_NO_CREDIT = r"insufficient_quota|credit balance is too low|insufficient (balance|credits)|key limit exceeded"


def no_credit(status: int, said: str) -> bool:
    """OpenAI says so with a 429, and Anthropic with a 400."""
    return status == 402 or _mentions(_NO_CREDIT, said)


def flagged(status: int, said: str) -> bool:
    """OpenRouter answers with a 403 when its moderation objects to a prompt."""
    return status == 403 and _mentions(r"moderation|flagged", said)


def wait_asked(header: str, said: str) -> float | None:
    """Return the seconds to wait, from a `Retry-After` header or from the body, where Gemini puts them."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)", header) or re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', said)
    return float(match[1]) if match else None


def from_an_api(said: str) -> bool:
    """A web page may be a proxy's, in an outage."""
    return not said.lstrip().startswith("<")


def wants_responses_api(said: str) -> bool:
    return "v1/responses" in said


def bad_key(status: int, said: str) -> bool:
    """Gemini answers a bad key with a 400."""
    return status in (401, 403) or _mentions(r"pass a valid API key", said)


def no_such_model(status: int, said: str) -> bool:
    """OpenRouter and DeepSeek answer an unknown model with a 400."""
    unknown = _mentions(r"model_not_found|not a valid model id|model not exist", said)
    return unknown or (status == 404 and from_an_api(said))


def unwanted_field(said: str, sent: Collection[str]) -> str | None:
    return next((name for name, pattern in _UNWANTED.items() if name in sent and _mentions(pattern, said)), None)


def too_long(said: str) -> bool:
    """Whether the prompt and the room asked for the reply do not fit the context together."""
    return _mentions(_TOO_LONG, said)


def context_size(said: str) -> int | None:
    return _number(_CONTEXT, said)


def room_left(said: str) -> int | None:
    """Return the tokens that the context has left after the prompt, where Anthropic's refusal gives both."""
    prompt, context = _number((r"context limit: (\d+) \+",), said), context_size(said)
    return context - prompt if prompt and context and context > prompt else None


def longest_reply(said: str) -> int | None:
    """The most tokens that the model can write, if the refusal is about that."""
    return _number(_LONGEST_REPLY, said)


def _mentions(pattern: str, said: str) -> bool:
    return bool(re.search(pattern, said, re.IGNORECASE))


def _number(patterns: tuple[str, ...], said: str) -> int | None:
    plain = said.replace("\\u003e", ">")  # as servers written in Go escape it
    return next((int(match[1]) for pattern in patterns if (match := re.search(pattern, plain))), None)
