"""How to reach a hosted model."""

import json
import re
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx2
from pydantic import Field, field_validator, model_validator

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, suggest
from students.policies.hosted import keys
from students.policies.hosted.presets import PRESETS, Api, list_prices
from students.policies.hosted.spending import Spend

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
    reply_ceiling: int = Field(default=128_000, ge=1)  # the most tokens that an author gets after it is cut off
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
        return keys.without_the_key(values)

    _plain_url = field_validator("base_url")(keys.plain_url)
    _a_name_not_a_key = field_validator("key_variable")(keys.variable_name)

    @field_validator("extra_body")
    @classmethod
    def _only_extra_fields(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in body if name in (*_OUR_FIELDS, *_LIMIT_FIELDS)]:
            raise ValueError(f"cannot hold {taken[0]!r}, which Teachback sets itself")
        try:
            json.dumps(body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("must hold only JSON values") from None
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
            if keys.NAMES_A_SECRET.search(name) or value.strip().lower().startswith(("bearer ", "basic ")):
                raise ValueError(f"{name} seems to be secret, and would be stored; name a variable in header_variables")
            if not keys.fits_a_header(value):
                raise ValueError(f"the value of {name} must be one line of ASCII")
        return {name: value.strip() for name, value in headers.items()}

    @field_validator("header_variables")
    @classmethod
    def _names_not_secrets(cls, variables: dict[str, str]) -> dict[str, str]:
        if not all(map(keys.variable_name, variables.values())):
            raise ValueError("each header needs the name of an environment variable")
        return variables

    def spend(self, prompt_tokens: int, reply_tokens: int) -> Spend:
        """Return what a request of that size counts against a run's cap."""
        return Spend.at_prices((prompt_tokens, self.input_price), (reply_tokens, self.output_price))

    @property
    def own_api(self) -> Literal["anthropic", "ollama"] | None:
        """The provider whose own API is spoken in place of Chat Completions, known by its preset or its address."""
        place = urlsplit(self.base_url).netloc
        if self.preset == "anthropic" or place == "api.anthropic.com":
            return "anthropic"
        return "ollama" if self.preset == "ollama" or place.endswith(":11434") else None

    def key(self) -> str | None:
        return None if self.key_variable is None else keys.secret_in(self.key_variable, f"the key for {self.model}")

    def secret_headers(self) -> dict[str, str]:
        return {name: keys.secret_in(held, f"the header {name}") for name, held in self.header_variables.items()}

    def require_usable_address(self) -> None:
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

    def refuse_stored_secrets(self) -> None:
        """Call this before storing an endpoint. It is not a validator, for the same reason."""
        self.require_usable_address()
        keys.refuse_stored(self.model_dump())
