"""One request to an OpenAI-compatible endpoint: retried, bounded, counted, and with the key kept out of every text."""

import json
import re
import threading
from dataclasses import dataclass, field
from time import monotonic, sleep
from typing import Any

import httpx2
import openai

from blocks.errors import TeachbackError
from students.policies.endpoint_settings import Endpoint, _is_secret
from students.policies.formats import Message, call_from_json
from students.policies.spending import Ledger, Spend
from students.types import Call

FIRST_WAIT = 1.0  # seconds; it doubles with each retry
LONGEST_WAIT = 120.0
_CHECK_SECONDS = 0.25  # between looks at whether the run has been cancelled
TEMPLATE_TOKENS = 512  # an allowance for what a server's chat template adds to a prompt
_UNREAD = {"X-Stainless-Raw-Response": "stream"}  # the client then leaves a reply's body for us to read


class EndpointFailure(TeachbackError):
    """The endpoint gave no usable reply. That is our failure, and never a score of 0."""


class KeyRefused(EndpointFailure):
    """No retry will help."""


class ContextFull(EndpointFailure):
    """The conversation no longer fits the model."""


class _TryAgain(Exception):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


@dataclass
class Completion:
    text: str
    calls: list[Call] = field(default_factory=list)
    cut_off: bool = False
    prompt_tokens: int | None = None  # None if the server does not say
    reply_tokens: int | None = None


class Chat:
    """Safe to share between threads; at most `endpoint.concurrency` requests are in flight."""

    def __init__(self, endpoint: Endpoint, ledger: Ledger | None = None) -> None:
        self.endpoint, self._ledger, self._key = endpoint, ledger or Ledger(), endpoint.key()
        # Left without a key, the client would send OPENAI_API_KEY to a server that was never meant to have it.
        self._client = openai.OpenAI(
            base_url=endpoint._address(), api_key=self._key or "none", timeout=endpoint.timeout, max_retries=0
        )
        self._url = str(self._client.base_url.join("chat/completions"))
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._rejected: set[str] = set()

    def complete(
        self,
        messages: list[Message],
        tools: list[dict[str, Any]] | None = None,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
    ) -> Completion:
        """The endpoint's own `temperature` wins over the caller's."""
        request: dict[str, Any] = {"model": self.endpoint.model, "messages": messages} | (
            {"tools": tools} if tools else {}
        )
        temperature = temperature if self.endpoint.temperature is None else self.endpoint.temperature
        limit = min(self.endpoint.max_reply_tokens, max_tokens or self.endpoint.max_reply_tokens)
        tries = 0
        with self._slots:
            while True:
                try:
                    return self._send(request, temperature, limit)
                except _TryAgain as again:
                    if (tries := tries + 1) > self.endpoint.retries:
                        raise EndpointFailure(
                            f"{self.endpoint.model} gave no reply in {tries} tries: {again}"
                        ) from None
                    self._wait(min(LONGEST_WAIT, FIRST_WAIT * 2 ** (tries - 1) if again.wait is None else again.wait))

    def _wait(self, seconds: float) -> None:
        while seconds > 0:
            self._ledger._check()
            sleep(min(seconds, _CHECK_SECONDS))
            seconds -= _CHECK_SECONDS

    def _send(self, request: dict[str, Any], temperature: float | None, limit: int) -> Completion:
        options: dict[str, Any] = {"max_completion_tokens" if "max_tokens" in self._rejected else "max_tokens": limit}
        if temperature is not None and "temperature" not in self._rejected:
            options["temperature"] = temperature
        body = json.dumps(request | options).encode()
        most = self._price(len(body) + TEMPLATE_TOKENS, limit)  # a token is at least a byte
        with self._ledger.reserve(most) as bill:
            try:
                # `chat.completions.create` would walk every message against its types again on each turn.
                deadline = monotonic() + self.endpoint.timeout
                response: Any = self._client.post(self._url, cast_to=str, content=body, options={"headers": _UNREAD})
                bill.tokens, bill.cost = most.tokens, most.cost  # until its own counts can be read
                completion = self._read(_body_of(response, deadline))
            except (openai.APITimeoutError, TimeoutError):
                bill.tokens, bill.cost = most.tokens, most.cost  # the server may have finished, and charged
                raise _TryAgain(f"no answer within {self.endpoint.timeout:g} s.") from None
            except openai.APIConnectionError:
                raise _TryAgain(f"cannot connect to {self.endpoint.base_url}.") from None
            except openai.APIStatusError as error:
                self._rejected.add(self._rejected_option(error, options))
            else:
                used = (
                    most
                    if completion.prompt_tokens is None
                    else self._price(completion.prompt_tokens, completion.reply_tokens or 0)
                )
                bill.tokens, bill.cost = used.tokens, used.cost
                if not (completion.text.strip() or completion.calls or completion.reply_tokens):
                    raise _TryAgain("the reply was empty.")
                return completion
        return self._send(request, temperature, limit)

    def _rejected_option(self, error: openai.APIStatusError, options: dict[str, Any]) -> str:
        """The option that this model will not take. Any other refusal is raised."""
        status, said = error.status_code, self._scrub(error.response.text)[:400]
        if status in (401, 403):
            variable = self.endpoint.key_variable
            advice = f"Check the key in {variable}." if variable else "Name the key's variable in key_variable."
            raise KeyRefused(f"{self.endpoint.base_url} refused the key ({status}). {advice}") from None
        if status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            raise _TryAgain(f"{status} {said}", float(wait) if wait.replace(".", "", 1).isdecimal() else None) from None
        if "temperature" in options and "temperature" in said:
            return "temperature"
        if "context length" in said.lower().replace("_", " "):
            raise ContextFull(f"The conversation is too long for {self.endpoint.model}: {said}") from None
        if "max_tokens" in options and "max_completion_tokens" in said:
            return "max_tokens"
        raise EndpointFailure(f"{self.endpoint.model} refused the request ({status}): {said}") from None

    def _read(self, body: str) -> Completion:
        try:
            reply = json.loads(self._scrub(body) if _is_secret(self._key) else body)
            [choice, *_], usage = reply.get("choices") or [{}], reply.get("usage") or {}
            if (error := reply.get("error") or choice.get("error")) or choice.get("finish_reason") == "error":
                raise _TryAgain(f"the reply reports an error: {self._scrub(json.dumps(error or 'no details'))[:200]}")
            functions = [call["function"] for call in choice["message"].get("tool_calls") or []]
            return Completion(
                text=(choice["message"].get("content") or "").encode(errors="replace").decode(),
                calls=[call_from_json(str(f.get("name") or ""), f.get("arguments")) for f in functions],
                cut_off=choice.get("finish_reason") == "length",
                prompt_tokens=usage.get("prompt_tokens") or None,
                reply_tokens=usage.get("completion_tokens"),
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _TryAgain(f"the reply is not a chat completion: {self._scrub(body)[:200]}") from None

    def _price(self, prompt_tokens: int, reply_tokens: int) -> Spend:
        cost = (prompt_tokens * self.endpoint.input_price + reply_tokens * self.endpoint.output_price) / 1e6
        return Spend(prompt_tokens + reply_tokens, cost)

    def _scrub(self, text: str) -> str:
        """Servers quote keys back, perhaps escaped as in JSON or a URL."""
        if not self._key or len(self._key) < 8:
            return text
        spellings = (rf"(?:\\*{re.escape(c)}|(?i:\\+u{ord(c):04x}|%{ord(c):02x}))" for c in self._key[1:])
        return re.sub(re.escape(self._key[0]) + "".join(spellings), "[key]", text)


def _body_of(response: Any, deadline: float) -> str:
    """The client's own time-out is for each read, so a reply that trickles would never meet it."""
    pieces = []
    try:
        for piece in response.iter_text():
            pieces.append(piece)
            if monotonic() > deadline:
                raise TimeoutError
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except httpx2.HTTPError:
        raise _TryAgain("the reply broke off.") from None
    finally:
        response.close()
    return "".join(pieces)
