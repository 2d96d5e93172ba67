"""HTTP to an endpoint: its client, its secrets, and reading a reply's body in time."""

import json
import re
import threading
import weakref
from collections.abc import Iterator
from time import monotonic
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx2
import openai

from students.policies.hosted import anthropic
from students.policies.hosted.keys import is_secret, with_the_key
from students.policies.hosted.settings import Endpoint

CONNECT_SECONDS = 10
_UNREAD = {"X-Stainless-Raw-Response": "stream"}  # the client then leaves a reply's body for us to read
_OF_HTTP = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        endpoint.require_usable_address()
        key, secret_headers = endpoint.key(), endpoint.secret_headers()
        self._address = with_the_key(endpoint.base_url, key).rstrip("/") + "/"
        headers = {"Authorization": f"Bearer {key or 'none'}"}  # left to itself, the client sends OpenAI's key
        if endpoint.own_api == "anthropic":
            headers |= {"x-api-key": key or "", "anthropic-version": anthropic.VERSION}
        given = endpoint.headers | secret_headers
        headers = {n: v for n, v in headers.items() if n.lower() not in map(str.lower, given)} | given
        ours = {name.lower() for name in (*_OF_HTTP, *_UNREAD, *headers)}

        def only_ours(request: httpx2.Request) -> None:
            """The client adds headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and more, which are for OpenAI alone."""
            for name in set(request.headers) - ours:
                del request.headers[name]

        hooks = [] if urlsplit(self._address).hostname == "api.openai.com" else [only_ours]
        self.client = openai.OpenAI(
            base_url=self._address,
            api_key=key or "none",
            timeout=httpx2.Timeout(endpoint.timeout, connect=min(endpoint.timeout, CONNECT_SECONDS)),
            max_retries=0,
            default_headers=headers,
            http_client=(http := openai.DefaultHttpxClient(event_hooks={"request": hooks})),
        )
        weakref.finalize(self, http.close)
        secrets = [key or "", *(value.split()[-1] for value in secret_headers.values())]  # without any "Bearer"
        self._secrets = {secret: _spellings(secret) for secret in secrets if len(secret) >= 8}

    def post(self, path: str, body: bytes) -> httpx2.Response:
        """Send the body as it is. The client's own methods would walk every message against its types on each turn."""
        response: Any = self.client.post(
            urljoin(self._address, path), cast_to=str, content=body, options={"headers": _UNREAD}
        )
        return response.http_response

    def scrub(self, text: str, *, placeholders: bool = True) -> str:
        """The text without the secrets that a server quoted back. `placeholders` are keys such as `anything`."""
        for secret, spellings in self._secrets.items():
            if placeholders or is_secret(secret):
                text = spellings.sub("[key]", text)
        return text


def _spellings(secret: str) -> re.Pattern[str]:
    """A pattern for the secret as it is, or escaped as in JSON or a URL."""
    rest = (rf"(?:\\*{re.escape(c)}|(?i:\\+u{ord(c):04x}|%{ord(c):02x}))" for c in secret[1:])
    return re.compile(re.escape(secret[0]) + "".join(rest))


class Body:
    """A reply's body, which raises `TimeoutError` past `deadline` or once it is `abandoned`.

    The client's own time-out is for each read, so a reply that trickles would never meet it.
    """

    def __init__(self, response: httpx2.Response, deadline: float, abandoned: threading.Event) -> None:
        self._response, self.deadline, self._abandoned = response, deadline, abandoned
        kind = response.headers.get("content-type", "")
        self.is_stream = kind.startswith(("text/event-stream", "application/x-ndjson"))
        self._prefix = "data:" * kind.startswith("text/event-stream")  # of a line that holds an event

    def text(self) -> str:
        return "".join(self._pieces())

    def events(self) -> Iterator[dict[str, Any]]:
        """Yield the JSON of each event. Lines are split here so that keep-alive comments meet the deadline."""
        rest = ""
        for piece in self._pieces():
            *lines, rest = (rest + piece).split("\n")
            for line in lines:
                if line.startswith(self._prefix) and (data := line[len(self._prefix) :].strip()) not in ("", "[DONE]"):
                    yield json.loads(data)

    def _pieces(self) -> Iterator[str]:
        for piece in self._response.iter_text():
            if monotonic() > self.deadline or self._abandoned.is_set():
                raise TimeoutError
            yield piece
