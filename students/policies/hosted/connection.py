"""HTTP to an endpoint: its client, its secrets, and reading a reply's body in time."""

import json
import re
import threading
from collections.abc import Iterator
from time import monotonic
from typing import Any

import httpx2
import openai

from students.policies.hosted.settings import Endpoint, _is_secret

CONNECT_SECONDS = 10
_UNREAD = {"X-Stainless-Raw-Response": "stream"}  # the client then leaves a reply's body for us to read


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        key, secret_headers = endpoint.key(), endpoint._secret_headers()
        self.client = openai.OpenAI(
            base_url=endpoint._address(),
            api_key=key or "none",  # with no key, the client would send OPENAI_API_KEY to a server not meant to have it
            timeout=httpx2.Timeout(endpoint.timeout, connect=min(endpoint.timeout, CONNECT_SECONDS)),
            max_retries=0,
            default_headers=endpoint.headers | secret_headers,
        )
        secrets = [key or "", *(value.split()[-1] for value in secret_headers.values())]  # without any "Bearer"
        self._secrets = {secret: _spellings(secret) for secret in secrets if len(secret) >= 8}

    def post(self, path: str, body: bytes) -> httpx2.Response:
        """Send the body as it is. The client's own methods would walk every message against its types on each turn."""
        response: Any = self.client.post(path, cast_to=str, content=body, options={"headers": _UNREAD})
        return response.http_response

    def scrub(self, text: str, *, placeholders: bool = True) -> str:
        """The text without the secrets that a server quoted back. `placeholders` are keys such as `anything`."""
        for secret, spellings in self._secrets.items():
            if placeholders or _is_secret(secret):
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
        self.is_stream = response.headers.get("content-type", "").startswith("text/event-stream")

    def text(self) -> str:
        return "".join(self._pieces())

    def events(self) -> Iterator[dict[str, Any]]:
        """The JSON of each server-sent event. Lines are split here so that keep-alive comments meet the deadline."""
        rest = ""
        for piece in self._pieces():
            *lines, rest = (rest + piece).split("\n")
            for line in lines:
                if line.startswith("data:") and (data := line.removeprefix("data:").strip()) not in ("", "[DONE]"):
                    yield json.loads(data)

    def _pieces(self) -> Iterator[str]:
        for piece in self._response.iter_text():
            if monotonic() > self.deadline or self._abandoned.is_set():
                raise TimeoutError
            yield piece
