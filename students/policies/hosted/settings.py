"""How to reach a hosted model."""

import json
import os
import re
from typing import Any, Literal
from urllib.parse import quote, urlsplit

import httpx2
from pydantic import Field, field_validator, model_validator

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, suggest
from students.policies.hosted.presets import PRESETS, Api, list_prices
from students.policies.hosted.spending import Spend

_KEY = "{key}"  # stands for the key in an address
_LIKE_A_KEY = re.compile(r"""[/" ]((sk|pk|rk|gsk|hf|xai|key)[-_]|AIza)[\w-]{12,}""")
_NAMES_A_SECRET = re.compile(r"auth(?!or\b)|cookie|secret|password|credential|(key|token)$", re.IGNORECASE)
_SECRET_FIELD = re.compile(r'"[\w-]*(api[-_]?key|secret|password|authorization|access[-_]token)":', re.IGNORECASE)
# The episode loop and the cap depend on these fields of a request.
_OUR_FIELDS = ("model", "messages", "input", "tools", "stream", "n")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Endpoint(Strict):
    """An OpenAI-compatible chat endpoint. It holds the name of the key's variable, never the key."""

    base_url: str
    model: str = Field(min_length=1)
    key_variable: str | None = None  # None for a server that needs no key
    tool_calls: Literal["native", "text"] = "native"  # "text" for servers that ignore `tools`
    temperature: float | None = Field(default=None, ge=0, le=2)  # None: the server's own for authors, 0 for play
    max_reply_tokens: int = Field(default=16_000, ge=1)  # thinking included
    input_price: float = Field(default=0, ge=0)  # dollars per million tokens. Left out, it is the list price, if known
    output_price: float = Field(default=0, ge=0)
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=600, gt=0)  # seconds for one request, or between the pieces of a streamed reply
    retries: int = Field(default=4, ge=0, le=10)
    preset: str | None = None  # a provider, which gives the address, the key's variable, the API and the prices
    api: Api = "chat"  # Chat Completions, until the server asks for the Responses API
    reasoning_effort: Effort | None = None  # None for the model's own
    reply_ceiling: int = Field(
        default=128_000, ge=1
    )  # an author that is cut off gets more room, up to this many tokens
    extra_body: dict[str, Any] = {}  # fields added to every request
    headers: dict[str, str] = {}  # these are stored, so they hold no secrets
    header_variables: dict[str, str] = {}  # for each secret header, the environment variable that holds its value

    def __hash__(self) -> int:
        return hash((self.base_url, self.model))

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_its_provider(cls, values: Any) -> Any:
        """A preset's key goes only to the preset's own address, unless `key_variable` names it."""
        if not isinstance(values, dict):
            return values
        if (name := values.get("preset")) is not None:
            if (preset := PRESETS.get(str(name))) is None:
                raise ValueError(f"unknown preset {name!r}. {suggest(str(name), list(PRESETS))}")
            values = {"base_url": preset.base_url, "api": preset.api} | values
            if str(values["base_url"]).rstrip("/") == preset.base_url:
                values = {"key_variable": preset.key_variable} | values
        if not values.keys() >= {"input_price", "output_price"} and (
            prices := list_prices(name, str(values.get("base_url")).strip(), str(values.get("model")))
        ):
            values = {"input_price": prices[0], "output_price": prices[1]} | values
        return values

    @model_validator(mode="before")
    @classmethod
    def _without_the_key(cls, values: Any) -> Any:
        """Some gateways take the key in the path. It is put back for each request."""
        if isinstance(values, dict) and isinstance(url := values.get("base_url"), str):
            key = os.environ.get(str(values.get("key_variable")), "").strip()
            if _is_secret(key) and len(key) >= 8:
                return values | {"base_url": url.replace(key, _KEY).replace(quote(key, safe=""), _KEY)}
        return values

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must start with http:// or https://")
        if parts.username or parts.password or parts.query:
            raise ValueError("must hold no password or query; put the key in an environment variable")
        return url.strip()

    @field_validator("key_variable")
    @classmethod
    def _a_name_not_a_key(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("must be the name of an environment variable in capitals, like MY_API_KEY, not the key")
        return name or None

    @field_validator("extra_body")
    @classmethod
    def _only_extra_fields(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in body if name in (*_OUR_FIELDS, *_LIMIT_FIELDS)]:
            raise ValueError(f"cannot hold {taken[0]!r}, which Teachback sets itself")
        try:
            text = json.dumps(body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("must hold only JSON values") from None
        if _SECRET_FIELD.search(text):
            raise ValueError("seems to hold a key, which would be stored")
        return body

    @field_validator("headers", "header_variables")
    @classmethod
    def _header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[A-Za-z0-9_-]+", name) for name in headers):
            raise ValueError("a header's name has only letters, digits, - and _")
        return headers

    @field_validator("headers")
    @classmethod
    def _plain_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if _NAMES_A_SECRET.search(name) or value.strip().lower().startswith(("bearer ", "basic ")):
                raise ValueError(f"{name} seems to be secret, and would be stored; name a variable in header_variables")
            if not _fits_a_header(value):
                raise ValueError(f"the value of {name} must be one line of ASCII")
        return {name: value.strip() for name, value in headers.items()}

    @field_validator("header_variables")
    @classmethod
    def _names_not_secrets(cls, variables: dict[str, str]) -> dict[str, str]:
        if not all(map(cls._a_name_not_a_key, variables.values())):
            raise ValueError("each header needs the name of an environment variable")
        return variables

    def spend(self, prompt_tokens: int, reply_tokens: int) -> Spend:
        """Return what a request of that size counts against a run's cap."""
        return Spend.at_prices((prompt_tokens, self.input_price), (reply_tokens, self.output_price))

    def key(self) -> str | None:
        return None if self.key_variable is None else _secret_in(self.key_variable, f"the key for {self.model}")

    def _secret_headers(self) -> dict[str, str]:
        return {name: _secret_in(variable, f"the header {name}") for name, variable in self.header_variables.items()}

    def _address(self) -> str:
        self._require_usable_address()
        return self.base_url.replace(_KEY, quote(self.key() or "", safe=""))

    def _require_usable_address(self) -> None:
        """This is not a validator, because an endpoint that was stored with such an address must still open."""
        parts = urlsplit(self.base_url)
        try:
            _ = parts.port
        except ValueError:
            raise TeachbackError("The port in the endpoint's address must be a number from 0 to 65535.") from None
        try:
            (parts.hostname or "").encode("idna")
            httpx2.URL(self.base_url)
        except (UnicodeError, httpx2.InvalidURL):
            raise TeachbackError("The endpoint's address has no valid host name, or a stray character.") from None

    def _refuse_key_in_address(self) -> None:
        """Call this before storing an endpoint. It catches a key in the address, the headers or the extra fields."""
        self._require_usable_address()
        named = (self.key_variable, *self.header_variables.values())
        keys = [
            value.strip()
            for name, value in os.environ.items()
            if (name.endswith(("KEY", "TOKEN")) or name in named) and len(value) >= 12 and _is_secret(value.strip())
        ]
        if _LIKE_A_KEY.search(urlsplit(self.base_url).path) or any(key in self.base_url for key in keys):
            raise TeachbackError(
                f"The address of {self.model} seems to hold a key, which would be stored. Write {_KEY} in its place, "
                "and name the key's variable in key_variable."
            )
        extras = json.dumps([self.headers, self.extra_body])
        if _LIKE_A_KEY.search(extras) or any(key in extras for key in keys):
            raise TeachbackError(
                f"The headers or extra fields of {self.model} seem to hold a key, which would be stored. "
                "Put it in an environment variable, and name that in header_variables."
            )


def _secret_in(variable: str, purpose: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise TeachbackError(f"The variable {variable} is not set. It should hold {purpose}.")
    if not _fits_a_header(secret):
        raise TeachbackError(f"The variable {variable} must hold one line of ASCII: {purpose}.")
    return secret


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _is_secret(key: str | None) -> bool:
    """Local servers take stand-ins like `anything` or `not-needed`, which may occur in an author's reply."""
    return not re.fullmatch(r"[a-z_-]{0,19}", key or "")
