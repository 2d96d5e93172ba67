"""One request to an endpoint: retried, bounded, counted, and with the key kept out of every text."""

import json
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from time import monotonic, sleep
from typing import Any

import httpx2
import openai

from blocks.support.errors import TeachbackError
from students.policies.hosted import anthropic, chat_completions, ollama, refusals, responses
from students.policies.hosted.apis import Api, Request, text_of
from students.policies.hosted.connection import Body, Connection
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import CHECK_SECONDS, Ledger, Spend
from students.rendering.formats import Message, call_from_json
from students.types import Call

FIRST_WAIT = 1.0  # seconds; it doubles with each retry
LONGEST_WAIT = 120.0

TEMPLATE_TOKENS = 512  # an allowance for what a server's chat template adds to a prompt
_LONGEST_TOKEN = 256  # characters. A stream with more than this for each token allowed is ignoring the limit
_APIS: dict[str, Api] = {"chat": chat_completions, "responses": responses, "anthropic": anthropic, "ollama": ollama}
# The endings of a reply that the model itself decided, in each server's words. Any other is an interruption.
_FINISHED = (
    "stop",
    "tool_calls",
    "function_call",
    "completed",
    "end_turn",
    "stop_sequence",
    "tool_use",
    "eos",
    "eos_token",
)
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_BAD_CALL = "malformed_function_call"  # Gemini's, for a call that it could not read, and does not send
_FILTERED = ("content_filter", "refusal")  # interruptions that would come again

_OnProgress = Callable[[int, int], None]  # it is told the characters of thinking and of answer so far


class EndpointFailure(TeachbackError):
    """The endpoint gave no usable reply. That is our failure, and never a score of 0."""


class KeyRefused(EndpointFailure):
    """The server refused the key, so no retry will help."""


class NoCredit(KeyRefused):
    """The key's account cannot pay for the request."""


class RequestRefused(EndpointFailure):
    """The server is up, and will not take the request as it is."""


class NoSuchModel(EndpointFailure):
    """The server has no model of that name, or serves nothing at that address."""


class ContextFull(EndpointFailure):
    """The conversation no longer fits the model."""

    context: int | None = None  # the model's context in tokens, if the server says


class _TryAgain(Exception):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class _ReportedError(_TryAgain):
    """The reply is an error or was interrupted, though its status was 200. `final` is raised in place of a retry."""

    def __init__(self, reason: str, used: tuple[int | None, int], final: EndpointFailure | None = None) -> None:
        super().__init__(reason)
        self.final = final
        self.used = used  # the tokens of the prompt, if the server says, and of what was written before the error


@dataclass
class Completion:
    text: str
    calls: list[Call] = field(default_factory=list)
    cut_off: bool = False
    prompt_tokens: int | None = None  # None if the server does not say
    reply_tokens: int | None = None  # thinking included
    # The assistant's turn, to append to the conversation. Its `tool_calls` have ids, and are in the order of `calls`.
    message: Message = field(default_factory=dict)
    at_our_limit: bool = False  # it was cut off by the limit that we set, not by the model's own or by its context


class Chat:
    """Asks one endpoint, and learns from its refusals how it wants to be asked.

    It is safe to share between threads; at most `endpoint.concurrency` requests are in flight.
    """

    def __init__(self, endpoint: Endpoint, ledger: Ledger | None = None) -> None:
        self.endpoint, self._ledger, self._connection = endpoint, ledger or Ledger(), Connection(endpoint)
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._api = _APIS[endpoint.own_api or endpoint.api]
        self._ollama_context = 0  # the largest yet asked for, since each change loads the model again
        self._rejected: set[str] = set()  # optional fields that the server will not take
        self._context: int | None = None  # this and the next are in tokens, once a refusal has told them
        self._longest_reply: int | None = None

    def complete(
        self,
        messages: list[Message],
        tools: list[dict[str, Any]] | None = None,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        on_progress: _OnProgress | None = None,
    ) -> Completion:
        """The model's next turn. The endpoint's own `temperature` wins over the caller's.

        With `on_progress` the reply is streamed, and it is told the characters of thinking and of answer so far.
        """
        temperature = temperature if self.endpoint.temperature is None else self.endpoint.temperature
        limit = min(self.endpoint.max_reply_tokens, max_tokens or self.endpoint.max_reply_tokens)
        request = Request(messages, tools, temperature, self.endpoint.reasoning_effort, limit, on_progress is not None)
        tries = 0
        with self._slots:
            while True:
                try:
                    return self._send(request, on_progress)
                except _TryAgain as again:
                    if (tries := tries + 1) > self.endpoint.retries:
                        raise EndpointFailure(
                            f"{self.endpoint.model} gave no reply in {tries} tries: {again}"
                        ) from None
                    self._wait(min(LONGEST_WAIT, FIRST_WAIT * 2 ** (tries - 1) if again.wait is None else again.wait))

    def _wait(self, seconds: float) -> None:
        while seconds > 0:
            self._ledger.check()
            sleep(min(seconds, CHECK_SECONDS))
            seconds -= CHECK_SECONDS

    def _send(self, request: Request, on_progress: _OnProgress | None) -> Completion:
        limit = min(request.limit, self._longest_reply or request.limit)
        fills_context = request.fills_context or (self._context is not None and self._context <= limit)
        stream, api = request.stream and "stream" not in self._rejected, self._api
        request = replace(request, limit=limit, fills_context=fills_context, stream=stream)
        fields = self._fields(api, request)
        body = json.dumps(fields).encode()
        longest_prompt = len(body) + TEMPLATE_TOKENS  # a token is at least a byte
        most, abandoned = self.endpoint.spend(longest_prompt, limit), threading.Event()

        def exchange() -> Completion:
            deadline = monotonic() + self.endpoint.timeout
            with closing(self._connection.post(api.PATH, body)) as got:
                return self._receive(api, Body(got, deadline, abandoned), request, on_progress)

        with self._ledger.reserve(most) as bill:
            bill.set(most)  # the server may finish and charge, though we never read its counts
            try:
                completion = self._ledger.attend(exchange)
            except _ReportedError as error:
                prompt, written = error.used
                bill.set(self.endpoint.spend(prompt or (longest_prompt if written else 0), min(written, limit)))
                raise error.final or error from None
            except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError) as error:
                if isinstance(error.__cause__, httpx2.ConnectTimeout):
                    bill.set(Spend())
                    raise _TryAgain(f"cannot connect to {self.endpoint.base_url}.") from None
                raise _TryAgain(f"no answer within {self.endpoint.timeout:g} s.") from None
            except openai.APIConnectionError:
                bill.set(Spend())
                raise _TryAgain(f"cannot connect to {self.endpoint.base_url}.") from None
            except httpx2.HTTPError:
                raise _TryAgain("the reply broke off.") from None
            except openai.APIStatusError as error:
                bill.set(Spend())
                request = self._adapted(request, fields, error.response)
            else:
                if completion.prompt_tokens is not None:
                    bill.set(self.endpoint.spend(completion.prompt_tokens, completion.reply_tokens or 0))
                if not (completion.text.strip() or completion.calls or completion.reply_tokens or completion.cut_off):
                    raise _TryAgain("the reply was empty.")
                return completion
            finally:
                abandoned.set()
        return self._send(request, on_progress)

    def _fields(self, api: Api, request: Request) -> dict[str, Any]:
        """Return the request's body, without the fields that the server has refused."""
        fields = {"model": self.endpoint.model} | {k: v for k, v in api.body(request).items() if v is not None}
        if "max_tokens" in self._rejected and "max_tokens" in fields:
            fields["max_completion_tokens"] = fields["max_tokens"]
        for name, extra in self.endpoint.extra_body.items():
            ours = fields.get(name)
            fields[name] = ours | extra if isinstance(ours, dict) and isinstance(extra, dict) else extra
        if api is ollama:
            self._ollama_context = max(self._ollama_context, ollama.context_for(len(json.dumps(fields)), request.limit))
            fields = ollama.with_options(fields, self._ollama_context)
        return {name: value for name, value in fields.items() if name not in self._rejected}

    def _adapted(self, request: Request, sent: dict[str, Any], refusal: httpx2.Response) -> Request:
        """The request to send in place of one that was refused. A refusal that no change would mend is raised."""
        endpoint, status, said = self.endpoint, refusal.status_code, self._connection.scrub(refusal.text)[:8000]
        shown = said[:400]
        chosen = {*endpoint.extra_body, *["temperature"] * (endpoint.temperature is not None)}  # so never dropped
        if refusals.flagged(status, said):
            raise EndpointFailure(f"{endpoint.base_url} flagged the prompt, and did not send it on: {shown}") from None
        if refusals.no_credit(status, said):
            raise _no_credit(endpoint, shown) from None
        if refusals.bad_key(status, said):
            raise key_refused(endpoint, status) from None
        if status in (408, 409, 429) or status >= 500:
            wait = refusals.wait_asked(refusal.headers.get("retry-after", ""), said)
            raise _TryAgain(f"{status} {shown}", wait) from None
        if "messages" in sent and refusals.wants_responses_api(said):
            self._api = responses
        elif refusals.no_such_model(status, said):
            message = f"{endpoint.base_url} has no model {endpoint.model}, or is the wrong address ({status}): {shown}"
            raise NoSuchModel(message) from None
        elif (longest := refusals.longest_reply(said)) and longest < request.limit:
            self._longest_reply = longest
        elif refusals.too_long(said):
            self._context = refusals.context_size(said) or self._context
            if request.fills_context:
                full = ContextFull(f"The conversation is too long for {endpoint.model}: {shown}")
                full.context = self._context
                raise full from None
            # Only the server can count the prompt's tokens. Given no limit, it allows what is left of the context.
            return replace(request, fills_context=True, limit=refusals.room_left(said) or request.limit)
        elif unwanted := refusals.unwanted_field(said, sent.keys() - chosen):
            self._rejected.add(unwanted)
        else:
            kind = RequestRefused if refusals.from_an_api(said) else EndpointFailure
            raise kind(f"{endpoint.model} refused the request ({status}): {shown}") from None
        return request

    def _receive(self, api: Api, body: Body, request: Request, on_progress: _OnProgress | None) -> Completion:
        text = ""
        try:
            text = json.dumps(self._join(api, body, request, on_progress)) if body.is_stream else body.text()
            reply = json.loads(self._connection.scrub(text, placeholders=False))
            return self._read(api.as_chat_completion(reply), request)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _TryAgain(f"the reply is not a chat completion: {self._connection.scrub(text)[:200]}") from None

    def _join(self, api: Api, body: Body, request: Request, on_progress: _OnProgress | None) -> dict[str, Any]:
        """A streamed reply, whole. It may take any time so long as it keeps coming."""
        thought = written = 0

        def count(more_thought: int, more_written: int) -> None:
            nonlocal thought, written
            thought, written = thought + more_thought, written + more_written
            if thought + written > _LONGEST_TOKEN * request.limit:
                raise EndpointFailure(f"{self.endpoint.model} went on past its limit of {request.limit:,} tokens.")
            body.deadline = monotonic() + self.endpoint.timeout
            if on_progress:
                on_progress(thought, written)

        if (reply := api.joined(body.events(), count)) is None:
            raise _TryAgain("the reply broke off.")
        return reply

    def _read(self, reply: dict[str, Any], request: Request) -> Completion:
        [choice, *_], usage = reply.get("choices") or [{}], reply.get("usage") or {}
        prompt_tokens, reply_tokens = usage.get("prompt_tokens") or None, usage.get("completion_tokens")
        if prompt_tokens and usage.get("total_tokens"):  # Gemini counts thinking in the total alone
            reply_tokens = max(reply_tokens or 0, usage["total_tokens"] - prompt_tokens)
        message, ending = choice.get("message") or {}, str(choice.get("finish_reason") or "no reason").lower()
        used = prompt_tokens, reply_tokens or chat_completions.bytes_written(message)
        if error := reply.get("error") or choice.get("error"):
            said = self._connection.scrub(json.dumps(error))[:400]
            status = error.get("code") if isinstance(error, dict) else None
            final = _no_credit(self.endpoint, said) if refusals.no_credit(status or 200, said) else None
            raise _ReportedError(f"the reply reports an error: {said}", used, final)
        if _BAD_CALL in ending:
            turn = {"role": "assistant", "content": text_of(message) or "(A call that could not be read.)"}
            return Completion("", [Call(name="", fault="The call could not be read.")], False, *used, turn)
        if ending not in (*_FINISHED, *_CUT_OFF):
            reason = f"the server interrupted the reply ({ending[:80]})."
            final_failure = EndpointFailure(f"{self.endpoint.model} gave no reply: {reason}")
            raise _ReportedError(reason, used, final_failure if ending.startswith(_FILTERED) else None)
        cut_off = ending in _CUT_OFF
        functions = [call["function"] for call in message.get("tool_calls") or []]
        ours = not request.fills_context and request.limit != self._longest_reply
        return Completion(
            text=text_of(message).encode(errors="replace").decode(),
            calls=[call_from_json(str(f.get("name") or ""), f.get("arguments")) for f in functions],
            cut_off=cut_off,
            prompt_tokens=prompt_tokens,
            reply_tokens=reply_tokens,
            message=chat_completions.to_send_back(message, request.messages),
            # A reply that stops well short of the limit met another one, which some servers apply without a word.
            at_our_limit=cut_off and ours and (not reply_tokens or reply_tokens >= 0.9 * request.limit),
        )


def _no_credit(endpoint: Endpoint, said: str) -> NoCredit:
    return NoCredit(f"The account at {endpoint.base_url} has too little credit: {said}")


def key_refused(endpoint: Endpoint, status: int) -> KeyRefused:
    variable = endpoint.key_variable
    advice = f"Check the key in {variable}." if variable else "Name the key's variable in key_variable."
    return KeyRefused(f"{endpoint.base_url} refused the key ({status}). {advice}")
